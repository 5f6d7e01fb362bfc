"""Reads all of a store, without changing it, to find damage."""

from contextlib import closing
from pathlib import Path

from tutee.store import schema
from tutee.store.blobs import NOUNS, BlobTables
from tutee.store.copies import connect_to_existing
from tutee.store.database import check_structure, check_tables, format_of
from tutee.store.entries import EntryTable
from tutee.store.errors import DamagedStoreError, store_errors
from tutee.store.journal import Journal


def damage_in(store: Path) -> str | None:
    """The first thing that is wrong with it. A store of format 1 has no checksums to check."""
    if not store.exists():
        return "it is missing"
    try:
        with store_errors(store), closing(connect_to_existing(store)) as db:
            db.execute("BEGIN")  # one moment of a store that may be in use
            version = format_of(db, store)
            check_structure(db)
            if version < schema.FORMAT:
                for table in ("entries", "changes", "edits", *NOUNS):
                    db.execute(f"SELECT * FROM {table} LIMIT 0")
                return None
            check_tables(db)
            entries, blobs = EntryTable(db), BlobTables(db)
            for kind in entries.kinds():
                entries.of_kind(kind)
            for source in NOUNS:
                for number in blobs.numbers(source):
                    blobs.check(source, number)
            journal = Journal(db, entries)
            for row in journal.all():
                journal.differences(row)
    except DamagedStoreError as error:
        return error.damage
    return None


def check(store: Path) -> None:
    if damage := damage_in(store):
        raise DamagedStoreError(store, damage)
