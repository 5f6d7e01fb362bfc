"""Reads what is still sound in a damaged store, and makes a new store of it."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tutee.store import schema
from tutee.store.blobs import NOUNS, BlobTables
from tutee.store.copies import connect_to_existing
from tutee.store.entries import EntryTable, is_sound
from tutee.store.errors import DamageError, store_errors
from tutee.store.journal import Journal, checked_row
from tutee.store.records import Blob, Edit

PAGE = 4096  # bytes, as in every store that tutee makes
UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, DamageError)

Place = tuple[str, str]  # an entry's kind and key


def sound_entries(store: Path) -> dict[Place, bytes]:
    with store_errors(store), _opened_leniently(store) as db:
        return _entries(db)[0]


def salvage(store: Path, new: Path) -> list[str]:
    """Writes a new store. Returns the names of what it found and had to leave out."""
    with store_errors(store), _opened_leniently(store) as old:
        schema.create(new)
        with closing(connect_to_existing(new)) as db, db:
            db.execute("BEGIN")
            sound, damaged = _entries(old)
            latest = _copy_journal(old, db)
            # The journal holds a second copy of each entry that a change wrote.
            bodies = {place: body for place, body in latest.items() if body} | sound
            EntryTable(db).write(Edit(*place, body) for place, body in bodies.items())
            lost = [f"the {kind} {key!r}" for kind, key in damaged if (kind, key) not in bodies]
            return lost + _copy_blobs(old, db)


@contextmanager
def _opened_leniently(store: Path) -> Iterator[sqlite3.Connection]:
    """A copy, in whole pages and with a sound header, since SQLite refuses anything else."""
    with TemporaryDirectory(prefix=".salvage-", dir=store.parent) as scratch:
        schema.create(fresh := Path(scratch, "fresh"))
        header, copy = fresh.read_bytes()[:100], Path(scratch, "copy")
        copy.touch()
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{store}{suffix}", f"{copy}{suffix}")
        with copy.open("r+b") as file:
            file.truncate(max(1, -(-copy.stat().st_size // PAGE)) * PAGE)
            file.write(header[:28] + bytes(4) + header[32:])  # no page count: it is the file's size
        with closing(connect_to_existing(copy)) as db:
            with suppress(*UNREADABLE):
                # Passes over a table that it cannot parse.
                db.execute("PRAGMA writable_schema = ON")
            yield db


def _rows(db: sqlite3.Connection, table: str, columns: str = "*") -> list[Any]:
    """From each end of a table up to the first page that cannot be read."""
    found = {}
    for order in ("ASC", "DESC"):
        with suppress(*UNREADABLE):
            for rowid, *row in db.execute(
                f"SELECT rowid, {columns} FROM {table} ORDER BY rowid {order}"
            ):
                found[rowid] = row
            break
    return list(found.values())


def _is_format_1(db: sqlite3.Connection) -> bool:
    return ["edits_by_change"] in _rows(db, "sqlite_master", "name")


def _entries(db: sqlite3.Connection) -> tuple[dict[Place, bytes], list[Place]]:
    if _is_format_1(db):
        return {(kind, key): body for kind, key, body in _rows(db, "entries")}, []
    sound, damaged = {}, []
    for kind, key, stored, body in (row for row in _rows(db, "entries") if len(row) == 4):
        if is_sound(kind, key, body, stored):
            sound[kind, key] = body
        else:
            damaged.append((kind, key))
    return sound, damaged


def _copy_journal(old: sqlite3.Connection, new: sqlite3.Connection) -> dict[Place, bytes | None]:
    """Returns each entry as the last sound change left it."""
    source, copy, latest = Journal(old, EntryTable(old)), Journal(new, EntryTable(new)), {}
    if _is_format_1(old):
        return {}
    for columns in sorted(_rows(old, "changes"), key=lambda row: row[0] or 0):
        with suppress(*UNREADABLE, TypeError):
            differences = source.differences(row := checked_row(columns))
            copy.write(row, differences)
            latest.update({(kind, key): after for kind, key, _, after in differences})
    return latest


def _copy_blobs(old: sqlite3.Connection, new: sqlite3.Connection) -> list[str]:
    source, copy, lost = BlobTables(old), BlobTables(new), []
    read = source.read_unchecked if _is_format_1(old) else source.read
    used = dict(_rows(old, "sqlite_sequence"))
    for table, noun in NOUNS.items():
        for (number,) in _rows(old, table, "rowid"):
            try:
                copy.add(Blob(table, number, [read(table, number) or b""]))
            except UNREADABLE:
                lost.append(f"{noun} {number}")
        # Entries may still refer to a lost blob, so its number must never be used again.
        highest = used.get(table) if isinstance(used.get(table), int) else int(time.time())
        last = max(highest or 0, copy.next_number(table) - 1)
        new.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        new.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))
    return lost
