"""One task's arbiter, kept in step with the store. It learns on a worker thread."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from msgspec import Raw, msgpack, structs

from tutee.errors import InputError, TuteeError
from tutee.service.core.autosave import Autosave, WriteBuffer
from tutee.service.core.background import Background
from tutee.service.core.storage import Storage
from tutee.service.tasks.learning_job import LearningJob
from tutee.service.tasks.records import (
    SavedProgress,
    State,
    TaskDefinition,
    TaskRecords,
    decode_batch,
)
from tutee.store import ChangeKind
from tutee.tasks import Arbiter, Decision, Example, Progress
from tutee.tasks.reasons import format_value

WATCH_LAPSES = 300.0  # seconds without a word, after which a teacher is no longer watching
WAIT_UP_TO = 3000  # examples, up to which a decision waits for the last answer to be learned
MAX_WAIT = 0.5  # seconds, for that
FEATURES_SAID = 6  # in a question
RECENT = 1024  # decisions that can still be corrected
SAVE_EVERY = 5.0  # seconds, for progress
STORE_AFTER = 1.0  # seconds, for what a streaming teacher shows
RESERVED_IDS = 100_000  # more than can be used between two saves, so a crash reuses none


def make_arbiter(definition: TaskDefinition, progress: Progress) -> Arbiter:
    arbiter = Arbiter(
        definition.features,
        definition.actions,
        definition.seed,
        max_error=definition.max_error,
        tolerance=definition.tolerance,
        learner=definition.learner,
        gate=definition.gate,
        progress=structs.replace(progress, matters=definition.matters),
    )
    arbiter.replay((), learn=False)  # takes up the approvals in `progress`
    return arbiter


class TaskSession:
    """Owns one task's arbiter, its recent decisions, and whether a teacher is watching it."""

    def __init__(
        self,
        records: TaskRecords,
        storage: Storage,
        background: Background,
        name: str,
        definition: TaskDefinition,
    ) -> None:
        saved = records.progress.get(definition.key) or SavedProgress(Progress())
        self.name, self.definition, self.teacher = name, definition, saved.teacher
        self.arbiter = make_arbiter(definition, saved.progress)
        self.recent: dict[int, Decision] = {}
        self.decided_at: dict[int, float] = {}  # Unix time, of each recent decision
        self.answers: dict[int, Example] = {}  # to those that the teacher has answered
        self.removed = False
        self.learning = LearningJob(background, self._learn)
        self.autosave = Autosave(f"The progress of {name}", SAVE_EVERY, self._save_progress)
        # Examples that `answer_unstored` gave while a teacher led.
        self.streamed = WriteBuffer(f"The leading of {name}", STORE_AFTER, self._save_streamed)
        self._reserved = RESERVED_IDS
        self._records, self._storage = records, storage
        self._watched_until = -math.inf
        self._held: dict[str, Raw] = {}  # the batches that the arbiter has
        self._stale: set[str] = set()  # keys at which the store may differ from those
        self._size = 0  # examples
        self._loaded = False
        # Held while a thread hands the arbiter examples in bulk, so that the loop never blocks.
        self._arbiter_lock = asyncio.Lock()

    # Deciding

    @asynccontextmanager
    async def ready(self, up_to_date: bool = True) -> AsyncIterator[None]:
        """Holds the arbiter. If the task is small, it first waits for answers to be learned."""
        await self.load()
        if up_to_date and self.learning.is_running and self._size <= WAIT_UP_TO:
            await self.learning.wait(MAX_WAIT)
        async with self._arbiter_lock:
            self.check_exists()
            yield

    def decide(
        self, state: State, revise: Callable[[Decision], Decision] | None = None
    ) -> Decision:
        self.arbiter.watched = self.watched
        decision = self.arbiter.decide(state, revise)
        self.recent[decision.id], self.decided_at[decision.id] = decision, time.time()
        self.autosave.mark()
        if len(self.recent) > RECENT:
            oldest = next(iter(self.recent))
            del self.recent[oldest], self.decided_at[oldest]
            self.answers.pop(oldest, None)
        return decision

    def describe(self, decision: Decision) -> str:
        """The most relevant features of the decision's state, in words."""
        values = dict(zip(self.definition.features, decision.state, strict=True))
        relevance = self.arbiter.relevance
        chief = sorted(values, key=lambda name: -relevance[name])[:FEATURES_SAID]
        return ", ".join(
            f"{name} {'missing' if value is None else format_value(value)}"
            for name, value in values.items()
            if name in chief
        )

    @property
    def watched(self) -> bool:
        return time.monotonic() < self._watched_until

    def watch(self, watching: bool) -> None:
        self._watched_until = time.monotonic() + WATCH_LAPSES if watching else -math.inf
        self.cancel_approval()

    def extend_watch(self) -> None:
        """A teacher who was watching has just spoken, and so still is."""
        if self.watched:
            self._watched_until = time.monotonic() + WATCH_LAPSES

    def cancel_approval(self) -> None:
        """The last action will not count as approved, since the teacher may not have seen it."""
        self.arbiter.watched = False  # until the next decision

    def set_teacher(self, teacher: str) -> None:
        """The same teacher, named again after a restart, keeps the trust that was earned."""
        self.watch(False)
        if teacher.casefold() != self.teacher.casefold():
            self.teacher = teacher
            self.autosave.mark()
            self.arbiter.change_teacher()

    # Teaching. What these return is on disk.

    async def answer(self, decision: Decision, action: Any) -> Example | None:
        await self.load()
        async with self._arbiter_lock:
            example = self.answer_unstored(decision, action)
        if example:
            await self._store(decision.id, [example], f"an answer about {self.name}", "answer")
        return example

    def answer_unstored(self, decision: Decision, action: Any) -> Example | None:
        """As `answer`, but the caller stores the example, by adding it to `streamed`."""
        self.check_exists()
        example = self.arbiter.answer(decision, action, learn=False)
        self._size += example is not None
        if example and decision.id in self.recent:
            self.answers[decision.id] = example
        self.autosave.mark()
        self.extend_watch()
        self.learning.start()
        return example

    async def teach(self, states: Sequence[State], actions: Sequence[Any]) -> list[Example]:
        await self.load()
        async with self._arbiter_lock:
            self.check_exists()
            examples = await asyncio.to_thread(self.arbiter.teach, states, actions, learn=False)
            self._size += len(examples)
        self.learning.start()
        count = f"{len(examples)} example{'s' * (len(examples) != 1)}"
        await self._store(examples[0].id, examples, f"adding {count} to {self.name}", "teach")
        return examples

    async def _store(
        self, number: int, examples: list[Example], summary: str, kind: ChangeKind
    ) -> None:
        """Stores examples that the arbiter has, in place of any batch with this number."""
        key = f"{self.definition.key}/{number}"
        replaced = self._held.get(key)
        self._held[key] = batch = Raw(msgpack.encode(examples))
        if replaced:
            self._withdraw(decode_batch(replaced))
        try:
            edit = self._records.batches.edit(key, batch)
            await self._storage.commit(summary, edit, kind=kind, subject=self.name)
        finally:
            self.follow_batch(key)  # if it was not stored, it is unlearned

    async def set_matters(self, feature: str, matters: bool) -> None:
        await self.load()
        records = self._records
        async with self._storage.lock, self._arbiter_lock:
            self.check_exists()
            self.arbiter.set_matters(feature, matters, learn=False)
            told = self.definition.matters | {feature: matters}
            self.definition = structs.replace(self.definition, matters=told)
            try:
                edit = records.definitions.edit(self.name, self.definition)
                await self._storage.commit(f"saying whether {feature} matters", edit)
            finally:
                self.redefine(records.definitions[self.name])
                self.learning.start()

    async def flush(self) -> None:
        await self.streamed.flush()
        await self.autosave.flush()

    async def close(self) -> None:
        await self.streamed.close()
        self._reserved = 0  # no more decisions follow
        self.autosave.mark()
        await self.autosave.close()

    async def _save_progress(self) -> None:
        progress = await asyncio.to_thread(self.arbiter.progress)
        progress.next_id += self._reserved
        saved = SavedProgress(progress, self.teacher)
        if not self.removed:
            edit = self._records.progress.edit(self.definition.key, saved, undoable=False)
            await self._storage.commit("", edit)

    async def _save_streamed(self, examples: list[Example]) -> None:
        """If this fails, the arbiter keeps the examples, and the buffer offers them again."""
        if self.removed:
            return
        key = f"{self.definition.key}/{examples[0].id}"
        self._held[key] = batch = Raw(msgpack.encode(examples))
        edit, summary = self._records.batches.edit(key, batch), f"a second of leading {self.name}"
        try:
            await self._storage.commit(summary, edit, kind="leading", subject=self.name)
        except TuteeError:
            self._held.pop(key, None)
            raise

    # Following the store

    def check_exists(self) -> None:
        if self.removed:
            raise TuteeError("unknown_task", f"The task {self.name} has just been removed.")

    async def load(self) -> None:
        """Returns once the stored examples have been learned."""
        while not self._loaded:
            await asyncio.shield(self.learning.start())

    def follow_batch(self, key: str) -> None:
        """A batch may have been added, undone or redone."""
        if self._records.batches.get(key) != self._held.get(key):
            self._stale.add(key)
            self.learning.start()

    def redefine(self, definition: TaskDefinition) -> None:
        if definition != self.definition:
            self.definition, self._loaded = definition, False
            self.learning.start()

    async def _learn(self) -> None:
        while not self.removed:
            if not self._loaded:
                await self._reload()
            elif not (self._stale or self.arbiter.needs_learning):
                return
            if self.arbiter.needs_learning:
                await asyncio.to_thread(self.arbiter.learn)
            if self._stale:
                await self._catch_up()
                if not self._size:  # the first example settled each feature's kind, and is gone
                    self._loaded = False
        self._loaded = True

    async def _reload(self) -> None:
        definition = self.definition
        async with self._arbiter_lock:
            self.arbiter = make_arbiter(definition, self.arbiter.progress())
            self._held, self._size = {}, 0
        self._stale.update(definition.own(self._records.batches))
        await self._catch_up()
        if self.arbiter.needs_learning:
            await asyncio.to_thread(self.arbiter.learn)
        self._loaded = definition == self.definition

    async def _catch_up(self) -> None:
        async with self._arbiter_lock:
            keys, self._stale = self._stale, set()
            await asyncio.to_thread(self._exchange, keys)

    def _exchange(self, keys: set[str]) -> None:
        before: list[Example] = []
        after: list[Example] = []
        for key in keys:
            if held := self._held.pop(key, None):
                before += decode_batch(held)
            if stored := self._records.batches.get(key):
                after += decode_batch(stored)
                self._held[key] = stored
        staying = {example.id for example in after}
        self._withdraw([example for example in before if example.id not in staying])
        self._size += len(staying - {example.id for example in before})
        self.arbiter.replay(after, learn=False)

    def _withdraw(self, examples: list[Example]) -> None:
        self._size -= len(examples)
        for example in examples:
            with suppress(InputError):  # a second answer to a decision has withdrawn it already
                self.arbiter.undo(example.id, learn=False)
