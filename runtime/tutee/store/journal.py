"""The journal: every change to what was taught, with each entry as it was before and after.

Only a purge or an erasure takes anything out. An undo is a new change, which writes the old values
back and can itself be undone. A change can be taken back while its entries are as it left them.
Streamed changes form a series, which is listed as one change under the id of its first.
The caller provides the transaction.
"""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tutee.errors import TuteeError
from tutee.store.entries import EntryTable
from tutee.store.errors import DamageError
from tutee.store.records import STREAMED, Change, ChangeKind, Edit, Label, checksum

SERIES_GAP = 60.0  # seconds without a streamed change, which end its series
ORDINARY = "kind NOT IN ('undo', 'redo')"


class Row(NamedTuple):
    id: int
    at: float
    summary: str
    kind: ChangeKind
    subject: str
    teacher: str
    series: int
    undone: int = 0
    reverted_by: int = 0  # the undo or redo that last set `undone`
    contents: int = 0  # the checksum of its differences


class Difference(NamedTuple):
    kind: str
    key: str
    before: bytes | None
    after: bytes | None


class Reversal(NamedTuple):
    """An undo or a redo that has been checked, and is ready to be written."""

    kind: ChangeKind
    change: Change  # that it takes back or brings back
    rows: list[Row]  # of that change
    edits: list[Edit]
    undo: Row | None  # that a redo cancels


class Journal:
    def __init__(self, db: sqlite3.Connection, entries: EntryTable) -> None:
        self._db, self._entries = db, entries

    def record(self, label: Label, edits: Iterable[Edit]) -> Change:
        """Call it before the edits are written."""
        after = {(edit.kind, edit.key): edit.body for edit in edits}
        differences = [Difference(*at, self._entries.get(*at), new) for at, new in after.items()]
        row = self.append(label, time.time(), differences)
        return _change([row])

    def append(self, label: Label, at: float, differences: Sequence[Difference]) -> Row:
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'changes'"
        (number,) = self._db.execute(query).fetchone()
        return self.write(Row(number, at, *label, self._series(label, at) or number), differences)

    def write(self, row: Row, differences: Sequence[Difference]) -> Row:
        self._db.execute("DELETE FROM edits WHERE change = ?", (row.id,))
        self._db.executemany(
            "INSERT INTO edits VALUES (?, ?, ?, ?, ?)", ((row.id, *each) for each in differences)
        )
        return self._put(row._replace(contents=_contents(differences)))

    def recent(self, limit: int, before: int | None, subject: str | None) -> list[Change]:
        """Newest first. A series counts once, and is undone when all of it is."""
        query = (
            "SELECT series, max(id), count(*), sum(NOT undone) FROM changes"
            " WHERE series < coalesce(?, 1e18) AND subject = coalesce(?, subject)"
            " GROUP BY series ORDER BY series DESC LIMIT ?"
        )
        found = self._db.execute(query, (before, subject, limit)).fetchall()
        return [
            _change(self._rows("id = ?", last), standing or count, not standing)
            for _, last, count, standing in found
        ]

    def past_values(self, kind: str, key: str) -> list[bytes]:
        """What an entry has held, oldest first."""
        return [
            each.after
            for row in self._touching(kind, key)
            for each in self.differences(row)
            if each[:2] == (kind, key) and each.after
        ]

    def plan_undo(self, number: int | None, teacher: str, unchecked: Collection[str]) -> Reversal:
        """Without a number, the latest change that is `teacher`'s or nobody's; anyone's for "".
        Entries of the `unchecked` kinds go along with a change even if they have moved on."""
        if number is None:
            rows = [self._latest(ORDINARY, teacher, "undo")]
            if rows[0].kind == "leading":  # nobody means only its last second
                rows = self._rows("series = ? AND NOT undone", rows[0].series)
        elif (row := self._find(number)).kind == "undo":
            return self._plan_redo(row, unchecked)
        elif row.kind == "redo":
            rows = self._rows("reverted_by = ?", number)
        else:
            rows = self._rows("(series = ? OR id = ?) AND NOT undone", number, number)
        if not rows:
            raise TuteeError("nothing_to_undo", f"Change {number} has been undone already.")
        return Reversal("undo", _change(rows), rows, self._inverse(rows, rows, unchecked), None)

    def plan_redo(self, number: int | None, teacher: str, unchecked: Collection[str]) -> Reversal:
        """`number` is of the change to bring back, or of its undo."""
        if number is None:
            return self._plan_redo(self._latest("kind = 'undo'", teacher, "redo"), unchecked)
        if (row := self._find(number)).kind != "undo":
            rows = self._rows(f"(series = ? OR id = ?) AND undone AND {ORDINARY}", number, number)
            if not rows:
                raise TuteeError("nothing_to_redo", f"Change {number} has not been undone.")
            row = self._find(max(each.reverted_by for each in rows))
        return self._plan_redo(row, unchecked)

    def reverse(self, reversal: Reversal, teacher: str) -> Change:
        """Call it before the reversal's edits are written."""
        kind, change = reversal.kind, reversal.change
        label = Label(f"{kind}ing {change.summary}", kind, change.subject, teacher)
        made = self.record(label, reversal.edits)
        self.mark(reversal.rows, kind == "undo", made.id)
        if reversal.undo:
            self.mark([reversal.undo], True, 0)
        return made

    def mark(self, rows: Iterable[Row], undone: bool, reverted_by: int) -> None:
        for row in rows:
            self._put(row._replace(undone=int(undone), reverted_by=reverted_by))

    def rewrite(
        self,
        kinds: Collection[str],
        rewritten: Callable[[str, str, bytes], bytes | None],
        is_erased: Callable[[str], bool],
    ) -> bool:
        """Rewrites the values of these kinds, and takes erased teachers' names off their changes.
        Returns whether it found such a name."""
        found = False
        for row in self.all():
            old, new = self.differences(row), []
            for each in old:
                kind, key, *sides = each
                if kind in kinds:
                    before, after = (side and rewritten(kind, key, side) for side in each[2:])
                    each = Difference(kind, key, before, after)
                if each.before or each.after or not any(sides):
                    new.append(each)
            is_theirs = bool(row.teacher) and is_erased(row.teacher)
            found |= is_theirs
            if not new:
                self._db.execute("DELETE FROM edits WHERE change = ?", (row.id,))
                self._db.execute("DELETE FROM changes WHERE id = ?", (row.id,))
            elif is_theirs or new != old:
                self.write(row._replace(teacher="") if is_theirs else row, new)
        return found

    def clear(self) -> None:
        self._db.execute("DELETE FROM edits")
        self._db.execute("DELETE FROM changes")

    def all(self) -> Iterator[Row]:
        return map(checked_row, self._db.execute("SELECT * FROM changes ORDER BY id").fetchall())

    def differences(self, row: Row) -> list[Difference]:
        query = "SELECT kind, key, before, after FROM edits WHERE change = ? ORDER BY rowid"
        found = [Difference(*each) for each in self._db.execute(query, (row.id,))]
        is_typed = all(isinstance(side, bytes | None) for each in found for side in each[2:])
        if not is_typed or _contents(found) != row.contents:
            raise DamageError(f"change {row.id} of the history does not match its checksum")
        return found

    def _plan_redo(self, undo: Row, unchecked: Collection[str]) -> Reversal:
        if undo.undone or not (rows := self._rows("reverted_by = ?", undo.id)):
            raise TuteeError("nothing_to_redo", f"Change {undo.id} has been undone already.")
        return Reversal("redo", _change(rows), rows, self._inverse([undo], rows, unchecked), undo)

    def _inverse(
        self, rows: list[Row], originals: list[Row], unchecked: Collection[str]
    ) -> list[Edit]:
        before: dict[tuple[str, str], bytes | None] = {}
        after = {}
        for row in rows:
            for kind, key, old, new in self.differences(row):
                before.setdefault((kind, key), old)
                after[kind, key] = new
        for (kind, key), left in after.items():
            if kind not in unchecked and (now := self._entries.get(kind, key)) != left:
                raise self._conflict(originals, kind, key, now)
        return [Edit(*at, body) for at, body in before.items()]

    def _conflict(self, wanted: list[Row], kind: str, key: str, now: bytes | None) -> TuteeError:
        """Names the change that stands in the way: a later one, or the undo of an earlier one."""
        first = wanted[0]
        writers = [
            row
            for row in self._touching(kind, key)
            if not row.undone
            and row.kind != "redo"
            and row not in wanted
            and any(each[:2] == (kind, key) and each.after == now for each in self.differences(row))
        ]

        def rank(row: Row) -> tuple[bool, int]:
            if row.kind == "undo":
                return bool(self._rows("reverted_by = ? AND id < ?", row.id, first.id)), row.id
            return row.id > first.id or bool(first.undone), row.id

        what = f"Change {first.series}, {_change(wanted).summary}, is followed by"
        if not writers:
            return TuteeError("conflict", f"{what} others to the same thing. Undo those first.")
        other = max(writers, key=rank)
        by = f" by {other.teacher}" if other.teacher else ""
        return TuteeError("conflict", f"{what} {other.summary}{by}. Undo change {other.id} first.")

    def _series(self, label: Label, at: float) -> int | None:
        """The series that a streamed change continues. Any other kind of change ends them all."""
        if label.kind not in STREAMED:
            return None
        query = "SELECT series, at, kind, subject, teacher FROM changes ORDER BY id DESC"
        for series, then, *alike in self._db.execute(query):
            if alike[0] not in STREAMED or abs(at - then) > SERIES_GAP:
                break
            if tuple(alike) == label[1:]:
                return int(series)
        return None

    def _latest(self, which: str, teacher: str, verb: str) -> Row:
        query = f"SELECT id, teacher FROM changes WHERE {which} AND NOT undone ORDER BY id DESC"
        whose = ""
        for number, theirs in self._db.execute(query):
            if not teacher or theirs.casefold() in ("", teacher.casefold()):
                return self._find(number)
            whose = f" of {teacher}'s. For another's change, give its id from `tutee history`"
        raise TuteeError(f"nothing_to_{verb}", f"There is nothing to {verb}{whose}.")

    def _find(self, number: int) -> Row:
        if rows := self._rows("id = ?", number):
            return rows[0]
        raise TuteeError(
            "unknown_change", f"There is no change {number}. `tutee history` lists them."
        )

    def _touching(self, kind: str, key: str) -> list[Row]:
        return self._rows("id IN (SELECT change FROM edits WHERE kind = ? AND key = ?)", kind, key)

    def _rows(self, where: str, *values: object) -> list[Row]:
        query = f"SELECT * FROM changes WHERE {where} ORDER BY id"
        return [checked_row(each) for each in self._db.execute(query, values)]

    def _put(self, row: Row) -> Row:
        marks = ", ".join("?" * (len(row) + 1))
        self._db.execute(f"REPLACE INTO changes VALUES ({marks})", (*row, _row_checksum(row)))
        return row


def checked_row(columns: Sequence[Any]) -> Row:
    if _row_checksum(row := Row(*columns[:-1])) != columns[-1]:
        raise DamageError(f"change {row.id} of the history does not match its checksum")
    return row


def _row_checksum(row: Row) -> int:
    return checksum("\0".join(map(str, row)))


def _contents(differences: Iterable[Difference]) -> int:
    return sum(
        checksum(
            f"{kind}\0{key}\0{before and len(before)}\0{after is None}",
            [before or b"", after or b""],
        )
        for kind, key, before, after in differences
    )


def _change(rows: Sequence[Row], count: int = 0, undone: bool = False) -> Change:
    last, count = rows[-1], count or len(rows)
    summary = last.summary + f", and {count - 1} like it" * (count > 1)
    return Change(
        last.series, last.at, last.kind, last.subject, summary, last.teacher, count, undone
    )
