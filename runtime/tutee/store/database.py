"""An open store, and the transactions on its entries, blobs and journal."""

import errno
import math
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from tutee.errors import TuteeError
from tutee.store import schema
from tutee.store.blobs import BlobTables
from tutee.store.copies import connect_to_existing, kept_copy, snapshot
from tutee.store.entries import EntryTable
from tutee.store.errors import DamageError, store_errors
from tutee.store.journal import Journal, Reversal
from tutee.store.records import Blob, Blobs, Change, Edit, Label

RESERVE = 2**19  # bytes of disk that new data leaves, so that forgetting and purging still work
MAX_FORMATS = 64  # a higher number in the header is damage, and no newer format
SMALL = 2**12  # bytes of an entry that may use the reserve


class Store:
    """Owns the connection. Each method is one transaction, on disk when it returns, and checks
    what it reads against its checksums. One thread may use it at a time.

    A store of an older format is migrated, after a copy is kept if `keep_old` is set.
    """

    def __init__(self, path: Path, keep_old: bool = True) -> None:
        self.path = path
        with store_errors(path):
            if not path.exists():
                schema.create(path)
            self._db = connect_to_existing(path)
            self._entries, self._blobs = EntryTable(self._db), BlobTables(self._db)
            self._journal = Journal(self._db, self._entries)
            try:
                self._open(keep_old)
            except BaseException:
                self._db.close()
                raise

    def _open(self, keep_old: bool) -> None:
        version = format_of(self._db, self.path)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA secure_delete = FAST")  # or deleting would need as much room again
        self._db.execute(f"PRAGMA journal_size_limit = {4 * 2**20}")
        if version < schema.FORMAT:
            check_structure(self._db)  # or the migration would give the damage a checksum
            if keep_old:
                snapshot(self.path, kept_copy(self.path, f"format-{version}"))
            with self._transaction():
                for migrate in schema.MIGRATIONS[version - 1 :]:
                    migrate(self._db)
                self._db.execute(f"PRAGMA user_version = {schema.FORMAT}")
        check_tables(self._db)

    def close(self) -> None:
        self._db.close()

    def kinds(self) -> list[str]:
        """Every kind of entry that it has ever held."""
        with store_errors(self.path):
            return self._entries.kinds()

    def entries(self, kind: str) -> dict[str, bytes]:
        with self._transaction("DEFERRED"):
            return self._entries.of_kind(kind)

    def blob(self, table: Blobs, number: int) -> bytes | None:
        with self._transaction("DEFERRED"):
            return self._blobs.read(table, number)

    def next_blob(self, table: Blobs) -> int:
        with store_errors(self.path):
            return self._blobs.next_number(table)

    def commit(
        self, edits: Collection[Edit], label: Label | None = None, blobs: Collection[Blob] = ()
    ) -> Change | None:
        """With a label, the undoable edits are journalled as one change."""
        large = [edit.body for edit in edits if edit.body and len(edit.body) > SMALL]
        if size := sum(map(len, [*large, *(part for blob in blobs for part in blob.parts)])):
            self._check_room(size)
        undoable = [edit for edit in edits if edit.undoable]
        with self._transaction():
            for blob in blobs:
                self._blobs.add(blob)
            change = self._journal.record(label, undoable) if label and undoable else None
            self._entries.write(edits)
        return change

    def changes(
        self, limit: int, before: int | None = None, subject: str | None = None
    ) -> list[Change]:
        with self._transaction("DEFERRED"):
            return self._journal.recent(limit, before, subject)

    def past_values(self, kind: str, key: str) -> list[bytes]:
        with self._transaction("DEFERRED"):
            return self._journal.past_values(kind, key)

    def plan_undo(
        self, change: int | None = None, teacher: str = "", unchecked: Collection[str] = ()
    ) -> Reversal:
        with self._transaction("DEFERRED"):
            return self._journal.plan_undo(change, teacher, unchecked)

    def plan_redo(
        self, change: int | None = None, teacher: str = "", unchecked: Collection[str] = ()
    ) -> Reversal:
        with self._transaction("DEFERRED"):
            return self._journal.plan_redo(change, teacher, unchecked)

    def reverse(self, reversal: Reversal, teacher: str = "", also: Collection[Edit] = ()) -> Change:
        """Writes a planned undo or redo. It keeps whatever it overwrites, as any change does."""
        with self._transaction():
            change = self._journal.reverse(reversal, teacher)
            self._entries.write([*reversal.edits, *also])
        return change

    def purge(self, keep: Mapping[Blobs, set[int]], edits: Collection[Edit] = ()) -> int:
        """Drops the journal and the blobs that are not kept, for good. Returns the bytes freed."""
        size = self._size()
        with self._transaction():
            self._journal.clear()
            self._entries.write(edits)
            for table, kept in keep.items():
                for number in set(self._blobs.numbers(table)) - kept:
                    self._blobs.remove(table, number)
        self.scrub()
        return size - self._size()

    def redact(
        self,
        kinds: Collection[str],
        rewrite: Callable[[str, str, bytes], bytes | None],
        is_erased: Callable[[str], bool],
    ) -> tuple[list[Edit], bool]:
        """Rewrites the entries and the journal of these kinds, and the demonstrations as the kind
        "demos". Returns the edits that it made, and whether an erased teacher had made a change."""
        with self._transaction():
            for number in self._blobs.numbers("demos"):
                body = self._blobs.read("demos", number) or b""
                if (new := rewrite("demos", str(number), body)) != body:
                    self._blobs.remove("demos", number)
                    self._blobs.add(Blob("demos", number, [new or b""]))
            found = self._journal.rewrite(kinds, rewrite, is_erased)
            edits = [
                Edit(kind, key, new, undoable=False)
                for kind in kinds
                for key, body in self._entries.of_kind(kind).items()
                if (new := rewrite(kind, key, body)) != body
            ]
            self._entries.write(edits)
        self.scrub()
        return edits, found

    def scrub(self) -> None:
        """Leaves no trace of what was deleted, if the disk has room to rewrite the file."""
        # On a full disk the file cannot be rewritten smaller, but the room inside it is free again.
        with suppress(sqlite3.OperationalError):
            self._db.execute("VACUUM")
        with suppress(sqlite3.OperationalError):
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _check_room(self, size: int) -> None:
        """New data is written twice: to SQLite's log, and from there into the file."""

        def fits() -> bool:
            pages = self._db.execute("SELECT * FROM pragma_freelist_count, pragma_page_size")
            growth = max(0, size - math.prod(pages.fetchone()))
            unwritten = max(0, self._size() - self.path.stat().st_size)
            return size + growth + unwritten + RESERVE <= shutil.disk_usage(self.path).free

        with store_errors(self.path):
            if not fits():
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                if not fits():
                    raise OSError(errno.ENOSPC, "no room")

    def _size(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self._db.execute(query).fetchone()[0])

    @contextmanager
    def _transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        with store_errors(self.path), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield


def format_of(db: sqlite3.Connection, path: Path) -> int:
    ((owner, version, page),) = db.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_size"
    )
    if owner != schema.APPLICATION_ID or not 0 < version < MAX_FORMATS:
        raise DamageError("it is not a tutee store")
    if path.stat().st_size % page:
        raise DamageError("it was cut short")
    if version > schema.FORMAT:
        raise TuteeError(
            "bad_store",
            f"{path} has format {version}, and this tutee reads up to {schema.FORMAT}. "
            "Upgrade tutee. If no newer one used it, it is damaged: run `tutee restore BACKUP`.",
        )
    return int(version)


def check_tables(db: sqlite3.Connection) -> None:
    query = "SELECT sql FROM sqlite_master WHERE sql NOT NULL AND name != 'sqlite_sequence'"
    if {sql for (sql,) in db.execute(query)} != {*schema.BLOB_TABLES, *schema.TABLES}:
        raise DamageError("its tables are not the ones that tutee makes")


def check_structure(db: sqlite3.Connection) -> None:
    if db.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')").fetchall():
        raise DamageError("it holds code that tutee did not put there")
    if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise DamageError(" ".join(verdict.split()))
