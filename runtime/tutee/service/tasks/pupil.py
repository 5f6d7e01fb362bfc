"""One task's arbiter, kept in step with the store. It learns on a worker thread."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

from msgspec import Raw, msgpack, structs

from tutee.errors import InputError, TuteeError
from tutee.service.core.autosave import Autosave, WriteBuffer
from tutee.service.tasks.records import Definition, Notebook, Records, State, unpack_lesson
from tutee.store import ChangeKind
from tutee.tasks import Arbiter, Decision, Example, Progress

log = logging.getLogger(__name__)

QUIET = 300.0  # seconds without a word, after which a teacher is no longer watching
CHEAP = 3000  # examples, up to which a decision waits for the last answer to be learned
LONGEST_WAIT = 0.5  # seconds, for that
RECENT = 1024  # decisions that can still be corrected
SAVE_EVERY = 5.0  # seconds, for progress
STORE_AFTER = 1.0  # seconds, for what a streaming teacher shows
RESERVED_IDS = 100_000  # more than can be used between two saves, so a crash reuses none


def make_arbiter(definition: Definition, progress: Progress) -> Arbiter:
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


class Adviser(Protocol):
    """Learns the same task from feedback, and has the last word on its decisions."""

    async def ready(self) -> None: ...
    def revise(self, decision: Decision) -> Decision: ...
    async def judge(self, value: float, at: float) -> object: ...


class Pupil:
    def __init__(self, name: str, definition: Definition, records: Records) -> None:
        notebook = records.notebooks.get(definition.key) or Notebook(Progress())
        self.name, self.definition, self.teacher = name, definition, notebook.teacher
        self.arbiter = make_arbiter(definition, notebook.progress)
        self.recent: dict[int, Decision] = {}
        self.adviser: Adviser | None = None
        self.removed = False
        self.autosave = Autosave(f"The progress of {name}", SAVE_EVERY, self._save_progress)
        # Examples that `hear` gave while a teacher led.
        self.led = WriteBuffer(f"The leading of {name}", STORE_AFTER, self._save_led)
        self._reserved = RESERVED_IDS
        self._records = records
        self._watched_until = -math.inf
        self._held: dict[str, Raw] = {}  # the lessons that the arbiter has
        self._stale: set[str] = set()  # keys at which the store may differ from those
        self._unlearning: set[int] = set()  # examples withdrawn since learning last began
        self._size = 0  # examples
        self._loaded = False
        # Held while a thread hands the arbiter examples in bulk, so that the loop never blocks.
        self._turn = asyncio.Lock()
        self._studying: asyncio.Task[None] | None = None

    # Deciding

    @asynccontextmanager
    async def attentive(self, up_to_date: bool = True) -> AsyncIterator[None]:
        """Inside, the arbiter is free, and knows the latest answers if that comes cheap."""
        await self.load()
        if self.adviser:
            await self.adviser.ready()
        if up_to_date and self.is_learning and self._size <= CHEAP:
            await self.learned(LONGEST_WAIT)
        async with self._turn:
            self.check_exists()
            yield

    def decide(self, state: State) -> Decision:
        self.arbiter.watched = self.watched
        decision = self.arbiter.decide(state, self.adviser.revise if self.adviser else None)
        self.recent[decision.id] = decision
        self.autosave.mark()
        if len(self.recent) > RECENT:
            del self.recent[next(iter(self.recent))]
        return decision

    @property
    def watched(self) -> bool:
        return time.monotonic() < self._watched_until

    def watch(self, watching: bool) -> None:
        self._watched_until = time.monotonic() + QUIET if watching else -math.inf
        self.expect_no_approval()

    def keep_watch(self) -> None:
        """A teacher who was watching has just spoken, and so still is."""
        if self.watched:
            self._watched_until = time.monotonic() + QUIET

    def expect_no_approval(self) -> None:
        """Silence says nothing of the last action, which the teacher may not have seen."""
        self.arbiter.watched = False  # until the next decision

    def meet(self, teacher: str) -> None:
        """The same teacher, named again after a restart, keeps the trust that was earned."""
        self.watch(False)
        if teacher.casefold() != self.teacher.casefold():
            self.teacher = teacher
            self.autosave.mark()
            self.arbiter.change_teacher()

    # Teaching. What these return is on disk.

    async def answer(self, decision: Decision, action: Any) -> Example | None:
        await self.load()
        async with self._turn:
            example = self.hear(decision, action)
        if example:
            await self._keep(decision.id, [example], f"an answer about {self.name}", "answer")
        return example

    def hear(self, decision: Decision, action: Any) -> Example | None:
        """The half of `answer` that stores nothing. Add its example to `led`."""
        self.check_exists()
        example = self.arbiter.answer(decision, action, learn=False)
        self._size += example is not None
        self.autosave.mark()
        self.keep_watch()
        self._study_soon()
        return example

    async def teach(self, states: Sequence[State], actions: Sequence[Any]) -> list[Example]:
        await self.load()
        async with self._turn:
            self.check_exists()
            examples = await asyncio.to_thread(self.arbiter.teach, states, actions, learn=False)
            self._size += len(examples)
        self._study_soon()
        count = f"{len(examples)} example{'s' * (len(examples) != 1)}"
        await self._keep(examples[0].id, examples, f"adding {count} to {self.name}", "teach")
        return examples

    async def _keep(
        self, number: int, examples: list[Example], summary: str, kind: ChangeKind
    ) -> None:
        """Stores examples that the arbiter has, in place of any lesson with this number."""
        key = f"{self.definition.key}/{number}"
        replaced = self._held.get(key)
        self._held[key] = lesson = Raw(msgpack.encode(examples))
        if replaced:
            self._withdraw(unpack_lesson(replaced))
        try:
            edit = self._records.lessons.edit(key, lesson)
            await self._records.storage.commit(summary, edit, kind=kind, subject=self.name)
        finally:
            self.notice(key)  # if it was not stored, it is unlearned

    async def set_matters(self, feature: str, matters: bool) -> None:
        await self.load()
        records = self._records
        async with records.storage.lock, self._turn:
            self.check_exists()
            self.arbiter.set_matters(feature, matters, learn=False)
            told = self.definition.matters | {feature: matters}
            self.definition = structs.replace(self.definition, matters=told)
            try:
                edit = records.definitions.edit(self.name, self.definition)
                await records.storage.commit(f"saying whether {feature} matters", edit)
            finally:
                self.redefine(records.definitions[self.name])
                self._study_soon()

    async def flush(self) -> None:
        await self.led.flush()
        await self.autosave.flush()

    async def close(self) -> None:
        await self.led.close()
        self._reserved = 0  # no more decisions follow
        self.autosave.mark()
        await self.autosave.close()

    async def _save_progress(self) -> None:
        progress = await asyncio.to_thread(self.arbiter.progress)
        progress.next_id += self._reserved
        notebook = Notebook(progress, self.teacher)
        if not self.removed:
            edit = self._records.notebooks.edit(self.definition.key, notebook, undoable=False)
            await self._records.storage.commit("", edit)

    async def _save_led(self, examples: list[Example]) -> None:
        """If this fails, the arbiter keeps the examples, and the buffer offers them again."""
        if self.removed:
            return
        key = f"{self.definition.key}/{examples[0].id}"
        self._held[key] = lesson = Raw(msgpack.encode(examples))
        edit, summary = self._records.lessons.edit(key, lesson), f"a second of leading {self.name}"
        try:
            await self._records.storage.commit(summary, edit, kind="leading", subject=self.name)
        except TuteeError:
            self._held.pop(key, None)
            raise

    # Following the store

    @property
    def lesson_keys(self) -> list[str]:
        prefix = f"{self.definition.key}/"
        return [key for key in self._records.lessons if key.startswith(prefix)]

    @property
    def is_learning(self) -> bool:
        return self._studying is not None and not self._studying.done()

    def check_exists(self) -> None:
        if self.removed:
            raise TuteeError("unknown_task", f"The task {self.name} has just been removed.")

    async def load(self) -> None:
        """Returns once the stored examples have been learned."""
        while not self._loaded:
            self._study_soon()
            assert self._studying
            await asyncio.shield(self._studying)

    async def learned(self, timeout: float | None = None) -> None:
        if self._studying:
            await asyncio.wait([self._studying], timeout=timeout)

    def notice(self, key: str) -> None:
        """A lesson may have been added, undone or redone."""
        if self._records.lessons.get(key) != self._held.get(key):
            self._stale.add(key)
            self._study_soon()

    def redefine(self, definition: Definition) -> None:
        if definition != self.definition:
            self.definition, self._loaded = definition, False
            self._study_soon()

    def _study_soon(self) -> None:
        if not self.is_learning:
            self._studying = asyncio.create_task(self._study())
            self._studying.add_done_callback(_report)

    async def _study(self) -> None:
        while not self.removed:
            if not self._loaded:
                await self._start_afresh()
            elif not (self._stale or self.arbiter.needs_learning):
                return
            if self.arbiter.needs_learning:
                self._unlearning.clear()
                await asyncio.to_thread(self.arbiter.learn)
            if self._stale:
                await self._catch_up()
                if not self._size:  # the first example settled each feature's kind, and is gone
                    self._loaded = False
        self._loaded = True

    async def _start_afresh(self) -> None:
        definition = self.definition
        async with self._turn:
            self.arbiter = make_arbiter(definition, self.arbiter.progress())
            self._held, self._size = {}, 0
        self._stale.update(self.lesson_keys)
        await self._catch_up()
        if self.arbiter.needs_learning:
            await asyncio.to_thread(self.arbiter.learn)
        self._loaded = definition == self.definition

    async def _catch_up(self) -> None:
        async with self._turn:
            keys, self._stale = self._stale, set()
            await asyncio.to_thread(self._exchange, keys)

    def _exchange(self, keys: set[str]) -> None:
        before: list[Example] = []
        after: list[Example] = []
        for key in keys:
            if held := self._held.pop(key, None):
                before += unpack_lesson(held)
            if stored := self._records.lessons.get(key):
                after += unpack_lesson(stored)
                self._held[key] = stored
        staying = {example.id for example in after}
        self._withdraw([example for example in before if example.id not in staying])
        self._size += len(staying - {example.id for example in before})
        if staying & self._unlearning:  # or else the withdrawal would outlast the redo
            self.arbiter.learn()
        self.arbiter.replay(after, learn=False)

    def _withdraw(self, examples: list[Example]) -> None:
        self._size -= len(examples)
        for example in examples:
            self._unlearning.add(example.id)
            with suppress(InputError):  # a second answer to a decision has withdrawn it already
                self.arbiter.undo(example.id, learn=False)


def _report(studying: asyncio.Task[None]) -> None:
    if not studying.cancelled() and (error := studying.exception()):
        log.error("A task could not be learned", exc_info=error)
