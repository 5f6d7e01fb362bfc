"""Damage to a store or a backup is noticed, and what is sound can be saved."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tutee import TuteeError
from tutee.store import Blob, Edit, Label, Store, schema
from tutee.store.backup_file import back_up
from tutee.store.checking import damage_in
from tutee.store.restoring import repair, stage

PLACES = {f"place {n}": b"position %d " % n * 20 for n in range(40)}
FORMAT_BYTE = 63  # a flip here may read as a newer format, which is refused too
DEMO = bytes(range(256)) * 40


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "store"
    with closing(Store(path)) as store:
        store.commit([Edit("place", *entry) for entry in PLACES.items()], Label("remembering"))
        store.commit([Edit("obstacle", "lamp", b"a sphere")], blobs=[Blob("demos", 1, [DEMO])])
    return path


def contents(path):
    with closing(Store(path)) as store:
        undo = store.plan_undo()
        return store.entries("place"), store.entries("obstacle"), store.blob("demos", 1), undo.edits


def flipped(data, at, rng):
    return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]


def places_to_flip(data, rng, count):
    """Headers of pages, where a bit can hide whole rows, as often as their contents."""
    heads = [page + at for page in range(0, len(data), 4096) for at in range(16)]
    used = [at for at, byte in enumerate(data) if byte]
    return rng.sample([*range(100), *heads], count) + rng.sample(used, count)


def test_a_flipped_bit_in_a_store_is_noticed_or_changes_nothing(sound, tmp_path):
    rng, data, expected = random.Random(0), sound.read_bytes(), contents(sound)
    for number, at in enumerate(places_to_flip(data, rng, 150)):
        (path := tmp_path / str(number)).write_bytes(flipped(data, at, rng))
        try:
            assert contents(path) == expected, at
        except TuteeError:
            assert at == FORMAT_BYTE or damage_in(path), at


def test_a_backup_with_any_bit_flipped_or_any_end_cut_off_is_refused(sound, tmp_path):
    back_up(sound, backup := tmp_path / "backup")
    rng, data = random.Random(0), backup.read_bytes()
    anywhere = [*places_to_flip(data, rng, 20), *rng.sample(range(len(data)), 20), len(data) - 1]
    cuts = [data[:-by] for by in (1, 51, 512, 4096 + 51, len(data))]
    for spoilt in [*(flipped(data, at, rng) for at in anywhere), *cuts]:
        backup.write_bytes(spoilt)
        with pytest.raises(TuteeError, match="cannot be used"):
            stage(backup, tmp_path / "store")
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kept", [0, 100, 4096, -4096, -512, -1])
def test_a_store_that_was_cut_short_is_not_opened_and_can_be_repaired(sound, tmp_path, kept):
    (path := tmp_path / "store").write_bytes(cut := sound.read_bytes()[:kept])
    with pytest.raises(TuteeError, match=r"is damaged.*tutee repair"):
        Store(path)
    assert path.read_bytes() == cut
    (repaired,) = repair(path)
    assert (damage_in(path), repaired.kept.read_bytes()) == (None, cut)
    with closing(Store(path)) as store:
        assert store.entries("place") == (PLACES if kept < 0 else {})
        assert store.next_blob("demos") > 1


def test_a_repair_takes_an_entry_from_the_history_and_names_what_it_cannot(sound, tmp_path):
    shutil.copy(sound, path := tmp_path / "store")
    with closing(sqlite3.connect(path)) as db:
        db.executescript("UPDATE entries SET body = x'00' WHERE key IN ('place 3', 'lamp')")
    assert "'lamp' does not match" in damage_in(path)
    with pytest.raises(TuteeError, match="lamp"):
        back_up(path, tmp_path / "backup")
    assert repair(path)[0].lost == ["the obstacle 'lamp'"]
    assert contents(path)[:3] == (PLACES, {}, DEMO)


def test_a_repair_leaves_a_sound_store_whatever_bit_was_flipped(sound, tmp_path):
    rng, data = random.Random(1), sound.read_bytes()
    for number, at in enumerate(places_to_flip(data, rng, 30)):
        (folder := tmp_path / str(number)).mkdir()
        (path := folder / "store").write_bytes(flipped(data, at, rng))
        if at != FORMAT_BYTE:
            repair(path)
            with closing(Store(path)) as store:
                assert store.entries("place").items() <= PLACES.items(), at


def test_a_migration_that_fails_changes_nothing(sound, tmp_path, monkeypatch):
    def fail(db):
        db.execute("DELETE FROM entries")
        db.execute("DELETE FROM nowhere")

    shutil.copy(sound, path := tmp_path / "store")
    with monkeypatch.context() as later:
        later.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, fail))
        later.setattr(schema, "FORMAT", schema.FORMAT + 1)
        with pytest.raises(TuteeError, match="nowhere"):
            Store(path)
    assert contents(path) == contents(sound)


def test_no_statement_needs_a_newer_sqlite_than_3_34(tmp_path):
    with closing(Store(tmp_path / "store")) as store:
        store._db.set_trace_callback((said := []).append)
        store.commit([Edit("skill", "a", b"1")], Label("teaching"), [Blob("demos", 1, [DEMO])])
        store.reverse(store.plan_undo())
        store.purge({"demos": set()})
    newer = ("RETURNING", "DROP COLUMN", "MATERIALIZED", "STRICT", "->", "DISTINCT FROM")
    assert said
    assert [word for word in newer if word in " ".join(said).upper()] == []
