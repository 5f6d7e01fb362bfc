"""Adding labelled rows to a task, and taking examples back."""

import asyncio
from typing import Annotated

from msgspec import Meta, Raw, Struct, msgpack

from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Id, Name
from tutee.service.core.storage import Entries, Storage
from tutee.service.tasks.records import GivenAction, State, decode_batch
from tutee.service.tasks.registry import TaskRegistry
from tutee.tasks import Example

MAX_ROWS = 200_000  # in one request


class ExamplesAdded(Struct):
    examples: int


class ExamplesWithdrawn(Struct):
    examples: int
    last: Example


class TaskExamples:
    def __init__(self, tasks: TaskRegistry, batches: Entries[Raw], storage: Storage) -> None:
        self._tasks, self._batches, self._storage = tasks, batches, storage

    @method("task.teach")
    async def teach(
        self,
        task: Name,
        states: Annotated[list[State], Meta(min_length=1, max_length=MAX_ROWS)],
        actions: Annotated[list[GivenAction], Meta(max_length=MAX_ROWS)],
        wait: bool = True,
    ) -> ExamplesAdded:
        """Adds labelled rows: all of them, or none. It replies once they are stored and, unless
        `wait` is false, learned."""
        session = self._tasks.find(task)
        spelling = {name.casefold(): name for name in session.definition.actions}
        actions = [spelling.get(a.casefold(), a) if isinstance(a, str) else a for a in actions]
        examples = await session.teach(states, actions)
        if wait:
            await session.learning.wait()
        return ExamplesAdded(len(examples))

    @method("task.examples", Access.VIEW)
    async def list_latest(
        self, task: Name, limit: Annotated[int, Meta(ge=1, le=MAX_ROWS)] = 100
    ) -> list[Example]:
        """A task's latest examples, oldest first."""
        session = self._tasks.find(task)
        async with session.ready():
            return session.arbiter.examples[-limit:]

    @method("task.undo")
    async def undo(self, task: Name, example: Id | None = None) -> ExamplesWithdrawn:
        """Takes back one example, or else the task's latest answer or import."""
        session, batches = self._tasks.find(task), self._batches
        await session.streamed.flush()
        async with self._storage.lock:
            stored = {key: batches[key] for key in session.definition.own(batches)}
            key, gone, kept = await asyncio.to_thread(_split, stored, example)
            edit = batches.edit(key, Raw(msgpack.encode(kept)) if kept else None)
            summary = f"taking back teaching from {session.name}"
            await self._storage.commit(summary, edit, kind="remove", subject=session.name)
        return ExamplesWithdrawn(len(gone), gone[-1])

    @method("task.matters")
    async def set_matters(self, task: Name, feature: Name, matters: bool) -> None:
        """Says whether a feature matters. One that does not is left out of learning."""
        await self._tasks.find(task).set_matters(feature, matters)


def _split(stored: dict[str, Raw], example: int | None) -> tuple[str, list[Example], list[Example]]:
    """The key of the batch to change, what goes from it, and what stays."""
    batches = {key: decode_batch(batch) for key, batch in stored.items()}
    if example is None and batches:
        latest = max(batches, key=lambda key: batches[key][-1].id)
        return latest, batches[latest], []
    for key, examples in batches.items():
        if gone := [each for each in examples if each.id == example]:
            return key, gone, [each for each in examples if each.id != example]
    raise TuteeError(
        "unknown_example", "There is no such example to take back. task.examples lists them."
    )
