"""The backup file: a store with one more table, which encloses the stores of studies and their
trials, followed by a seal: the text "tutee backup sha256" and the SHA-256 of all before it."""

import hashlib
import os
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import msgspec

from tutee.config.files import replace_file
from tutee.store.blobs import CHUNK
from tutee.store.checking import check, damage_in
from tutee.store.copies import SMALLEST_PAGE, connect_to_existing, snapshot
from tutee.store.database import format_of
from tutee.store.errors import DamagedStoreError, DamageError, store_errors
from tutee.store.trials import Trial, Trials

MARK = b"tutee backup sha256"
SEAL = len(MARK) + hashlib.sha256().digest_size  # bytes

Owner = Trial | str  # of an enclosed store: a trial, or the study whose snapshot it is


def back_up(store: Path, backup: Path) -> None:
    """Refuses to copy damage, so that a backup which was made can be restored."""
    scratch = backup.with_name(f".{backup.name}.enclosure")
    try:
        _checked_snapshot(store, backup)
        with store_errors(store):
            with closing(connect_to_existing(backup)) as db:
                db.execute("CREATE TABLE enclosures (owner BLOB, store BLOB)")
                for path, owner in Trials(store).stores().items():
                    _checked_snapshot(path, scratch)
                    _enclose(db, owner, scratch)
            with backup.open("r+b") as file:
                file.write(MARK + hashlib.file_digest(file, "sha256").digest())
    except BaseException:
        backup.unlink(missing_ok=True)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def unpack(backup: Path, folder: Path) -> dict[Owner, Path]:
    """Checks a backup, and turns it into a plain store. The stores that it enclosed go into
    `folder`. A plain store, such as one that a restore replaced, is taken as it is."""
    enclosed: dict[Owner, Path] = {}
    with store_errors(backup):
        was_sealed = _unseal(backup)
        with closing(connect_to_existing(backup)) as db:
            version = format_of(db, backup)
            if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'enclosures'").fetchall():
                if version > 1 and not was_sealed:
                    raise DamageError("it was cut short, or changed by another program")
                for row, owner in db.execute("SELECT rowid, owner FROM enclosures").fetchall():
                    path = enclosed[msgspec.json.decode(owner, type=Owner)] = folder / str(row)
                    with db.blobopen("enclosures", "store", row, readonly=True) as blob:
                        replace_file(path, iter(partial(blob.read, CHUNK), b""))
                    if damage := damage_in(path):
                        raise DamageError(f"in a study's store, {damage}")
                db.execute("DROP TABLE enclosures")
    check(backup)
    return enclosed


def _checked_snapshot(store: Path, copy: Path) -> None:
    snapshot(store, copy)
    if damage := damage_in(copy):
        raise DamagedStoreError(store, damage)


def _enclose(db: sqlite3.Connection, owner: Owner, store: Path) -> None:
    values = msgspec.json.encode(owner), store.stat().st_size
    row = db.execute("INSERT INTO enclosures VALUES (?, zeroblob(?))", values).lastrowid
    assert row
    with store.open("rb") as file, db.blobopen("enclosures", "store", row) as blob:
        for chunk in iter(partial(file.read, CHUNK), b""):
            blob.write(chunk)


def _unseal(backup: Path) -> bool:
    size = backup.stat().st_size - SEAL
    if size < 0 or size % SMALLEST_PAGE:
        return False
    with backup.open("r+b") as file:
        seal = os.pread(file.fileno(), SEAL, size)
        file.truncate(size)
        if seal != MARK + hashlib.file_digest(file, "sha256").digest():
            raise DamageError("it does not match its checksum")
    return True
