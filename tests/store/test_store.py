"""The store's file: its copies, its replacement and a full disk."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tutee import TuteeError
from tutee.store import Blob, Edit, Label, Store, restoring
from tutee.store.copies import snapshot
from tutee.store.restoring import stage, take_staged


def store_with(path, **entries):
    with closing(Store(path)) as store:
        store.commit([Edit("skill", *entry) for entry in entries.items()], Label("teaching"))
    return path


def add_demo(store, body):
    store.commit([], blobs=[Blob("demos", number := store.next_blob("demos"), [body])])
    return number


def entries_in(path):
    with closing(Store(path)) as store:
        return store.entries("skill")


def test_a_snapshot_of_an_open_store_has_its_entries_blobs_and_history(tmp_path):
    with closing(Store(tmp_path / "store?#")) as store:
        number = add_demo(store, b"shown")
        store.commit([Edit("skill", "a", b"1")], Label("teaching"))
        snapshot(store.path, tmp_path / "copy")
    with closing(Store(tmp_path / "copy")) as copy:
        assert (copy.entries("skill"), copy.blob("demos", number)) == ({"a": b"1"}, b"shown")
        assert copy.plan_undo().change.summary == "teaching"


def altered(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text("time,j0\n0,1\n"),
        lambda path: path.write_bytes(path.read_bytes()[:-5000]),
        lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"x")),
        lambda path: altered(path, "PRAGMA application_id = 1"),
        lambda path: altered(path, "PRAGMA user_version = 99"),
        lambda path: altered(path, "DROP TABLE demos"),
        lambda path: altered(path, "CREATE TRIGGER t AFTER INSERT ON demos BEGIN SELECT 1; END"),
    ],
)
def test_a_bad_backup_is_refused_and_leaves_nothing(tmp_path, spoil):
    store = store_with(tmp_path / "store", a=b"1")
    spoil(backup := store_with(tmp_path / "backup", b=bytes(20_000)))
    with pytest.raises(TuteeError) as refusal:
        stage(backup, store)
    assert refusal.value.code == "bad_backup"
    take_staged(store)
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
    assert entries_in(store) == {"a": b"1"}


def test_a_crash_while_replacing_loses_neither_store(tmp_path, monkeypatch):
    store = store_with(tmp_path / "store", old=b"1")
    kept = stage(store_with(tmp_path / "backup", new=b"2"), store)

    def move_and_crash(source, destination):
        source.replace(destination)
        raise KeyboardInterrupt

    with monkeypatch.context() as crashing:
        crashing.setattr(restoring, "move_durably", move_and_crash)
        with pytest.raises(KeyboardInterrupt):
            take_staged(store)
    take_staged(store)
    assert (entries_in(store), entries_in(kept)) == ({"new": b"2"}, {"old": b"1"})


def fill_and_free(folder):
    with closing(Store(folder / "store")) as store:
        stored = []
        with pytest.raises(TuteeError, match="tutee purge"):
            stored.extend(add_demo(store, bytes(100_000)) for _ in range(100))
        store.commit([Edit("skill", "a", None)], Label("forgetting"))
        store.purge({"demos": set(stored[3:])})
        add_demo(store, bytes(100_000))
        assert store.blob("demos", stored[-1]) == bytes(100_000)


def test_purging_makes_room_on_a_disk_that_the_store_has_filled(tmp_path):
    """On a small tmpfs, in a mount namespace of the test's own."""
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=3m none "$0" && exec "$@"']
    if subprocess.run([*mount, tmp_path, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    code = f"import sys, pathlib, {__name__} as t; t.fill_and_free(pathlib.Path(sys.argv[1]))"
    subprocess.run([*mount, tmp_path, sys.executable, "-c", code, tmp_path], check=True)
