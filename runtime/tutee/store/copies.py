"""Copies of a store's file."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tutee.config.files import move_durably
from tutee.store.errors import DamageError, store_errors

SMALLEST_PAGE = 512  # bytes


def connect_to_existing(store: Path) -> sqlite3.Connection:
    """SQLite would take an empty file for a new database, and pad a page that was cut short."""
    if not (size := store.stat().st_size):
        raise DamageError("it is empty")
    if size % SMALLEST_PAGE:
        raise DamageError("it was cut short, or is no tutee store")
    address = f"{store.absolute().as_uri()}?mode=rw"
    db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    db.text_factory = lambda text: text.decode(errors="replace")  # its checksum will name it
    return db


def snapshot(store: Path, copy: Path) -> None:
    """A compact copy of a store as it is at one moment. Writers carry on meanwhile."""
    draft = copy.with_name(f".{copy.name}.new")
    with store_errors(store):
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        try:
            with closing(connect_to_existing(store)) as reader:
                reader.execute("VACUUM INTO ?", (str(draft),))
            move_durably(draft, copy)
        finally:
            draft.unlink(missing_ok=True)


def kept_copy(store: Path, label: str) -> Path:
    """Where a store is kept before it is migrated or replaced."""
    (folder := store.with_name("backups")).mkdir(mode=0o700, exist_ok=True)
    return folder / f"{label}.sqlite"
