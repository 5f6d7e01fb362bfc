"""Which records are a person's own, and what erasing that person does to each kind."""

from typing import Any

from msgspec import msgpack

from tutee.service import teaching_log
from tutee.store import Edit, Store

BY_NAME = "teacher"  # calibrations and notes, whose key is the name
OPINIONS = ("feedback signal", "feedback choice")  # deleted
SIGNED = ("task notebook", "practice", "demos")  # the robot's skills rest on these: the name goes
KINDS = (teaching_log.KIND, BY_NAME, *OPINIONS, *SIGNED)


class Erasure:
    def __init__(self, person: str) -> None:
        self.found = False
        self._name = person.casefold()

    def concerns(self, teacher: str) -> bool:
        return teacher.casefold() == self._name

    def erase_from(self, store: Store) -> list[Edit]:
        """Returns the edits that it made to the entries."""
        edits, made_changes = store.redact(KINDS, self._rewritten, self.concerns)
        self.found |= made_changes
        return edits

    def own_records(self, store: Store) -> dict[str, list[Any]]:
        """By kind, the entries that erasing would delete."""
        return {
            kind: [
                record
                for key, body in store.entries(kind).items()
                if self._owns(kind, key, record := msgpack.decode(body))
            ]
            for kind in (BY_NAME, *OPINIONS)
        }

    def _owns(self, kind: str, key: str, record: Any) -> bool:
        return self.concerns(key if kind == BY_NAME else record.get("teacher", ""))

    def _rewritten(self, kind: str, key: str, body: bytes) -> bytes | None:
        record, kept = msgpack.decode(body), None
        if kind == teaching_log.KIND:
            notes = msgpack.decode(body, type=list[teaching_log.LogEntry])
            others = [note for note in notes if not self.concerns(note.teacher)]
            kept = msgpack.encode(others) if len(others) < len(notes) else body
        elif kind in SIGNED:
            kept = (
                body if (unsigned := self._unsigned(record)) == record else msgpack.encode(unsigned)
            )
        elif not self._owns(kind, key, record):
            kept = body
        self.found |= kept is not body
        return kept

    def _unsigned(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._unsigned(each) for each in value]
        if not isinstance(value, dict):
            return value
        return {
            key: "" if key == "teacher" and self.concerns(str(each)) else self._unsigned(each)
            for key, each in value.items()
        }
