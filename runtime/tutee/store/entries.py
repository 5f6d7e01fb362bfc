"""The table of entries: small values under (kind, key).

Each row has a checksum, and each kind has the total of its rows' checksums, which shows a row
that has gone missing. The caller provides the transaction.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from typing import Any

from tutee.store.errors import DamageError
from tutee.store.records import Edit, checksum


class EntryTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def kinds(self) -> list[str]:
        query = "SELECT kind FROM totals UNION SELECT kind FROM entries"
        return [kind for (kind,) in self._db.execute(query)]

    def of_kind(self, kind: str) -> dict[str, bytes]:
        query = "SELECT key, body, checksum FROM entries WHERE kind = ?"
        found, total = {}, 0
        for key, body, stored in self._db.execute(query, (kind,)):
            found[key] = _checked(kind, key, body, stored)
            total += stored
        row = self._db.execute("SELECT total FROM totals WHERE kind = ?", (kind,)).fetchone()
        if (total,) != (row or (0,)):
            raise DamageError(f"an entry of the kind {kind!r} is missing")
        return found

    def get(self, kind: str, key: str) -> bytes | None:
        row = self._row(kind, key, "body, checksum")
        return _checked(kind, key, *row) if row else None

    def write(self, edits: Iterable[Edit]) -> None:
        totals: Counter[str] = Counter()
        for kind, key, body, _ in edits:
            (old,) = self._row(kind, key, "checksum") or (0,)
            if body is None:
                new = 0
                self._db.execute("DELETE FROM entries WHERE kind = ? AND key = ?", (kind, key))
            else:
                new = checksum(f"{kind}\0{key}", [body])
                self._db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (kind, key, new, body))
            totals[kind] += new - old
        self._db.executemany(
            "INSERT INTO totals VALUES (?, ?)"
            " ON CONFLICT (kind) DO UPDATE SET total = total + excluded.total",
            totals.items(),
        )

    def _row(self, kind: str, key: str, columns: str) -> Any:
        query = f"SELECT {columns} FROM entries WHERE kind = ? AND key = ?"
        return self._db.execute(query, (kind, key)).fetchone()


def is_sound(kind: object, key: object, body: object, stored: object) -> bool:
    return isinstance(body, bytes) and checksum(f"{kind}\0{key}", [body]) == stored


def _checked(kind: str, key: str, body: bytes, stored: int) -> bytes:
    if not is_sound(kind, key, body, stored):
        raise DamageError(f"the {kind} {key!r} does not match its checksum")
    return body
