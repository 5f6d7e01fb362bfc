"""The log of teaching: who showed, corrected, answered and rated what, and how the robot did."""

import time
from typing import Literal

import msgspec
from msgspec import Struct

from tutee.protocol.methods import method
from tutee.protocol.types import Name, Number
from tutee.service.arm.run import RunSummary
from tutee.service.core.autosave import WriteBuffer
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import Question, QuestionClosed
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.skills.library import SkillTaught
from tutee.service.skills.recorder import RecordingStatus
from tutee.service.tasks.decisions import Decided
from tutee.service.tasks.feedback.session import FeedbackGiven
from tutee.service.tasks.questions import DecisionCorrected
from tutee.store import Edit, Store

KIND = "log"  # of the store's entries; each is a page of the log
WRITE_EVERY = 2.0  # seconds
PAGES_KEPT = 5000  # outside a trial

EntryKind = Literal[
    "demonstration",  # value: how many
    "correction",
    "feedback",
    "question",
    "teaching",  # value: seconds spent recording, or before an answer
    "run",  # value: 1 if it succeeded
    "action",  # value: how many the robot chose by itself
    "rating",  # subject: the scale
]


class LogEntry(Struct, array_like=True):
    at: float  # Unix time
    teacher: str
    kind: EntryKind
    subject: str
    value: float


def read_log(store: Store) -> list[LogEntry]:
    decode = msgspec.msgpack.Decoder(list[LogEntry]).decode
    return [entry for _, page in sorted(store.entries(KIND).items()) for entry in decode(page)]


def _uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class TeachingLog:
    """Owns the log entries that are not yet written, and the start times of open questions and of
    the recording. If it `rotates`, only the latest pages are kept."""

    def __init__(
        self,
        storage: Storage,
        teachers: Teachers,
        events: Events,
        background: Background,
        rotates: bool,
    ) -> None:
        self._rotates = rotates
        self._storage, self._teachers = storage, teachers
        self._pages = storage.entries("log pages", int)
        self._entries = WriteBuffer("The log of teaching", WRITE_EVERY, self._write_page)
        self._since: dict[str, float] = {}  # when each open question, and the recording, began
        # Times are counted from this, so that setting the clock distorts no learning curve.
        self._booted = time.time() - _uptime()
        teachers.known.update(entry.teacher for entry in read_log(storage.store))
        events.subscribe(Broadcast, self._follow)
        background.on_close(self._entries.close)

    @method("study.rate")
    async def rate(self, scale: Name, value: Number) -> None:
        """Logs the present teacher's rating on a scale, such as workload or trust."""
        rating = self._stamped("rating", scale, value)
        await self._entries.flush()
        async with self._entries.lock:  # not through the buffer, which would keep a refused rating
            await self._write_page([rating])

    async def flush(self) -> None:
        await self._entries.flush()

    async def _write_page(self, entries: list[LogEntry]) -> None:
        page = self._pages.get("count", 0) + 1
        edits = [Edit(KIND, f"{page:012}", msgspec.msgpack.encode(entries), undoable=False)]
        if self._rotates:
            edits.append(Edit(KIND, f"{page - PAGES_KEPT:012}", None, undoable=False))
        await self._storage.commit("", self._pages.edit("count", page, undoable=False), *edits)

    def _follow(self, event: Broadcast) -> None:
        match event:
            case SkillTaught() if event.revised:
                self._add("correction", event.skill)
            case SkillTaught():
                self._add("demonstration", event.skill, len(event.demos))
            case DecisionCorrected():
                self._count("correction", event.task)
            case FeedbackGiven():
                self._count("feedback", event.task)
            case Decided() if event.by == "policy":
                self._count("action", event.task)
            case RecordingStatus() if event.state == "on":
                self._since.setdefault(event.topic, time.monotonic())
            case RecordingStatus():
                self._spent(event.topic, counts=True)
            case Question():
                self._since[event.question] = time.monotonic()
                self._count("question", event.task or "")
            case QuestionClosed():
                self._spent(event.question, counts=event.lapsed is None)
            case RunSummary() if event.outcome in ("done", "stopped", "fault") and event.began_at:
                self._add("run", event.what, event.outcome == "done")

    def _spent(self, key: str, counts: bool) -> None:
        if (since := self._since.pop(key, None)) and counts:
            self._count("teaching", "", time.monotonic() - since)

    def _add(self, kind: EntryKind, subject: str, value: float = 1) -> None:
        self._entries.add(self._stamped(kind, subject, value))

    def _stamped(self, kind: EntryKind, subject: str, value: float) -> LogEntry:
        return LogEntry(
            self._booted + _uptime(), self._teachers.current, kind, subject, float(value)
        )

    def _count(self, kind: EntryKind, subject: str, value: float = 1) -> None:
        """Adds to a waiting entry of the same kind and subject, since a task decides very often."""
        for entry in self._entries.waiting:
            if (entry.teacher, entry.kind, entry.subject) == (
                self._teachers.current,
                kind,
                subject,
            ):
                entry.value += value
                return
        self._add(kind, subject, value)
