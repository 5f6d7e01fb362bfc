"""Adding labelled rows to a task, and taking examples back."""

import asyncio
from typing import Annotated

from msgspec import Meta, Raw, Struct, msgpack

from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Id, Name
from tutee.service.tasks.records import GivenAction, State, unpack_lesson
from tutee.service.tasks.roster import Roster
from tutee.tasks import Example

MAX_ROWS = 200_000  # in one request


class Added(Struct):
    examples: int


class Withdrawn(Struct):
    examples: int
    last: Example


class Examples:
    def __init__(self, roster: Roster) -> None:
        self._roster, self._records = roster, roster.records

    @method("task.teach")
    async def teach(
        self,
        task: Name,
        states: Annotated[list[State], Meta(min_length=1, max_length=MAX_ROWS)],
        actions: Annotated[list[GivenAction], Meta(max_length=MAX_ROWS)],
        wait: bool = True,
    ) -> Added:
        """Adds labelled rows: all of them, or none. It replies once they are stored and, unless
        `wait` is false, learned."""
        pupil = self._roster.find(task)
        spelling = {name.casefold(): name for name in pupil.definition.actions}
        actions = [spelling.get(a.casefold(), a) if isinstance(a, str) else a for a in actions]
        examples = await pupil.teach(states, actions)
        if wait:
            await pupil.learned()
        return Added(len(examples))

    @method("task.examples", Access.VIEW)
    async def list_latest(
        self, task: Name, limit: Annotated[int, Meta(ge=1, le=MAX_ROWS)] = 100
    ) -> list[Example]:
        """A task's latest examples, oldest first."""
        pupil = self._roster.find(task)
        async with pupil.attentive():
            return pupil.arbiter.examples[-limit:]

    @method("task.undo")
    async def undo(self, task: Name, example: Id | None = None) -> Withdrawn:
        """Takes back one example, or else the task's latest answer or import."""
        pupil, lessons = self._roster.find(task), self._records.lessons
        await pupil.led.flush()
        async with self._records.storage.lock:
            stored = {key: lessons[key] for key in pupil.lesson_keys}
            key, gone, kept = await asyncio.to_thread(_split, stored, example)
            edit = lessons.edit(key, Raw(msgpack.encode(kept)) if kept else None)
            summary = f"taking back teaching from {pupil.name}"
            await self._records.storage.commit(summary, edit, kind="remove", subject=pupil.name)
        return Withdrawn(len(gone), gone[-1])

    @method("task.matters")
    async def set_matters(self, task: Name, feature: Name, matters: bool) -> None:
        """Says whether a feature matters. One that does not is left out of learning."""
        await self._roster.find(task).set_matters(feature, matters)


def _split(stored: dict[str, Raw], example: int | None) -> tuple[str, list[Example], list[Example]]:
    """The key of the lesson to change, what goes from it, and what stays."""
    lessons = {key: unpack_lesson(lesson) for key, lesson in stored.items()}
    if example is None and lessons:
        latest = max(lessons, key=lambda key: lessons[key][-1].id)
        return latest, lessons[latest], []
    for key, examples in lessons.items():
        if gone := [each for each in examples if each.id == example]:
            return key, gone, [each for each in examples if each.id != example]
    raise TuteeError(
        "unknown_example", "There is no such example to take back. task.examples lists them."
    )
