"""The tables of blobs: large values that never change, which entries refer to by number.

They pass through SQLite's blob interface, because a bound parameter or a fetched column is copied
with the GIL held, and would keep a stop waiting. The caller provides the transaction.
"""

import sqlite3
from collections.abc import Iterable
from functools import partial

from tutee.store.errors import DamageError
from tutee.store.records import Blob, Blobs, checksum

CHUNK = 2**20
NOUNS: dict[Blobs, str] = {"demos": "demonstration", "versions": "version"}


class BlobTables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def numbers(self, table: Blobs) -> list[int]:
        query = f"SELECT id FROM {table} UNION SELECT id FROM blob_checksums WHERE source = ?"
        return [number for (number,) in self._db.execute(query, (table,))]

    def next_number(self, table: Blobs) -> int:
        """No number is used twice, even after a purge."""
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = ?"
        return int(self._db.execute(query, (table,)).fetchone()[0])

    def read(self, table: Blobs, number: int) -> bytes | None:
        body = self.read_unchecked(table, number)
        self._compare(table, number, None if body is None else [body])
        return body

    def check(self, table: Blobs, number: int) -> None:
        """A chunk at a time, since even freeing a long demonstration holds the GIL for 6 ms."""
        if not self._exists(table, number):
            return self._compare(table, number, None)
        with self._db.blobopen(table, "body", number, readonly=True) as blob:
            return self._compare(table, number, iter(partial(blob.read, CHUNK), b""))

    def read_unchecked(self, table: Blobs, number: int) -> bytes | None:
        if not self._exists(table, number):
            return None
        with self._db.blobopen(table, "body", number, readonly=True) as blob:
            return blob.read()

    def add(self, blob: Blob) -> None:
        table, number, parts = blob
        size = sum(map(len, parts))
        self._db.execute(f"INSERT INTO {table} VALUES (?, zeroblob(?))", (number, size))
        with self._db.blobopen(table, "body", number) as row:
            for part in parts:
                row.write(part)
        self.add_checksum(blob)

    def add_checksum(self, blob: Blob) -> None:
        table, number, parts = blob
        row = table, number, checksum(f"{table}\0{number}", parts)
        self._db.execute("INSERT INTO blob_checksums VALUES (?, ?, ?)", row)

    def remove(self, table: Blobs, number: int) -> None:
        self._db.execute(f"DELETE FROM {table} WHERE id = ?", (number,))
        self._db.execute("DELETE FROM blob_checksums WHERE source = ? AND id = ?", (table, number))

    def _exists(self, table: Blobs, number: int) -> bool:
        return bool(self._db.execute(f"SELECT 1 FROM {table} WHERE id = ?", (number,)).fetchone())

    def _compare(self, table: Blobs, number: int, parts: Iterable[bytes] | None) -> None:
        """With no parts, the blob is absent, and so must its checksum be."""
        query = "SELECT checksum FROM blob_checksums WHERE source = ? AND id = ?"
        stored = self._db.execute(query, (table, number)).fetchone()
        if stored != (None if parts is None else (checksum(f"{table}\0{number}", parts),)):
            raise DamageError(f"{NOUNS[table]} {number} does not match its checksum")
