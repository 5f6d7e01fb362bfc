"""The store's tables, and the migrations that bring an older store up to them."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from tutee.config.files import replace_file
from tutee.store.blobs import NOUNS, BlobTables
from tutee.store.entries import EntryTable
from tutee.store.journal import Difference, Journal
from tutee.store.records import Blob, ChangeKind, Edit, Label

APPLICATION_ID = int.from_bytes(b"tute")

BLOB_TABLES = [
    f"CREATE TABLE {table} (id INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB NOT NULL)"
    for table in NOUNS
]
TABLES = [
    "CREATE TABLE entries (kind TEXT, key TEXT, checksum INTEGER, body BLOB,"
    " PRIMARY KEY (kind, key))",
    "CREATE TABLE totals (kind TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID",
    "CREATE TABLE blob_checksums (source TEXT, id INTEGER, checksum INTEGER,"
    " PRIMARY KEY (source, id)) WITHOUT ROWID",
    "CREATE TABLE changes (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, summary TEXT, kind TEXT,"
    " subject TEXT, teacher TEXT, series INTEGER, undone INTEGER, reverted_by INTEGER,"
    " contents INTEGER, checksum INTEGER)",
    "CREATE INDEX changes_by_series ON changes (series)",
    "CREATE TABLE edits (change INTEGER, kind TEXT, key TEXT, before BLOB, after BLOB)",
    "CREATE INDEX edits_of_change ON edits (change)",
]


def create(path: Path) -> None:
    """The file appears whole, so an empty one can only be damage."""
    with closing(sqlite3.connect(":memory:")) as db:
        for statement in (*BLOB_TABLES, *TABLES):
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")
        replace_file(path, db.serialize())


def _from_format_1(db: sqlite3.Connection) -> None:
    """Adds checksums, files a skill's runs under its version, and makes undos into changes."""
    for table in ("entries", "changes", "edits"):
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in TABLES:
        db.execute(statement)
    entries, blobs = EntryTable(db), BlobTables(db)
    # A renamed skill may have left older runs under its old name, so present names come last.
    query = (
        "SELECT kind, key, body FROM old_entries"
        " ORDER BY key IN (SELECT key FROM old_entries WHERE kind = 'skill')"
    )
    entries.write(Edit(kind, _key(kind, key, body), body) for kind, key, body in db.execute(query))
    for source in NOUNS:
        for number in blobs.numbers(source):
            blobs.add_checksum(Blob(source, number, [blobs.read_unchecked(source, number) or b""]))

    journal, undone = Journal(db, entries), []
    for number, at, summary, is_undone in db.execute("SELECT * FROM old_changes ORDER BY id"):
        query = "SELECT kind, key, before, after FROM old_edits WHERE change = ? ORDER BY rowid"
        differences = [Difference(*each) for each in db.execute(query, (number,))]
        row = journal.append(_label(summary, differences), at, differences)
        if is_undone:
            undone.append((row, differences))
    for row, differences in reversed(undone):
        inverse = [Difference(kind, key, after, before) for kind, key, before, after in differences]
        label = Label(f"undoing {row.summary}", "undo", row.subject)
        journal.mark([row], True, journal.append(label, row.at, inverse).id)
    for table in ("entries", "changes", "edits"):
        db.execute(f"DROP TABLE old_{table}")


def _key(kind: str, key: str, body: bytes) -> str:
    if kind in ("experience", "trials"):
        with suppress(msgspec.DecodeError, KeyError, TypeError):  # loading it names the damage
            return str(msgspec.msgpack.decode(body)["version"])
    return key


def _label(summary: str, differences: list[Difference]) -> Label:
    """Format 1 kept only the summary."""
    streams: dict[str, ChangeKind] = {
        "a second of leading ": "leading",
        "an answer about ": "answer",
    }
    for prefix, kind in streams.items():
        if summary.startswith(prefix):
            return Label(summary, kind, summary.removeprefix(prefix))
    if any(
        each.kind in ("feedback signal", "feedback choice") and each.after for each in differences
    ):
        return Label(summary, "feedback", summary.partition(" for ")[2])
    named = ("skill", "macro", "place", "phrasing", "task", "teacher")
    subject = next((each.key for each in differences if each.kind in named), "")
    if not any(each.after for each in differences):
        return Label(summary, "remove", subject)
    taught = ("teaching ", "defining ", "showing ", "remembering ", "the phrase ")
    return Label(summary, "teach" if summary.startswith(taught) else "edit", subject)


MIGRATIONS: tuple[Callable[[sqlite3.Connection], None], ...] = (_from_format_1,)
FORMAT = 1 + len(MIGRATIONS)
