"""The tasks that there are: creating, changing and removing them, and saving their progress."""

import asyncio
import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

from msgspec import Meta, Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Number, Vector
from tutee.service.core.events import Events
from tutee.service.core.names import look_up, spelled
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teacher
from tutee.service.plans.macros import Macros
from tutee.service.tasks.pupil import Pupil, make_arbiter
from tutee.service.tasks.records import Definition, Notebook, Records
from tutee.store import Edit
from tutee.tasks import Progress

MAX_TASKS = 100
HEAD_START = 0.2  # seconds in which the first requests do not compete with learning

Names = Annotated[list[Name], Meta(max_length=256)]
Budget = Annotated[float, Meta(gt=0, lt=1)]


class Created(Struct):
    task: str


class Roster:
    def __init__(self, storage: Storage, macros: Macros, events: Events) -> None:
        self.records = records = Records(storage)
        self.pupils = {name: Pupil(name, d, records) for name, d in records.definitions.items()}
        self._by_key = {pupil.definition.key: pupil for pupil in self.pupils.values()}
        self._storage, self._macros = storage, macros
        self.on_remove: list[Callable[[Pupil], Iterable[Edit]]] = []  # what else goes with a task
        self._teacher = ""
        events.subscribe(Teacher, self._follow_teacher)
        records.definitions.watch(self._follow_definition)
        records.lessons.watch(self._follow_lesson)

    def find(self, task: str) -> Pupil:
        return self.pupils[look_up(task, self.pupils, "task")]

    @method("task.create")
    async def create(
        self,
        task: Name,
        features: Names,
        actions: Names,
        motions: Names | None = None,
        max_error: Budget = 0.02,
        tolerance: Number | Vector | None = None,
        rest: Vector | None = None,
        learner: Name = "committee",
        gate: Name = "budget",
        seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0,
    ) -> Created:
        """Defines a decision task. `motions` are those of the actions that the daemon runs, as
        skills or macros; a client carries out the others. With a `tolerance`, the actions are
        continuous outputs, which are at `rest` (zero by default) when nobody leads."""
        definition = Definition(
            key=secrets.token_hex(4),
            features=features,
            actions=actions,
            motions=motions or [],
            tolerance=tolerance,
            rest=rest,
            max_error=max_error,
            learner=learner,
            gate=gate,
            seed=seed,
        )
        self._check(definition)
        async with self._storage.lock:
            if (name := spelled(task, self.pupils)) in self.pupils:
                raise InputError(
                    f"There is a task called {name} already. Remove it, or choose another name.",
                    "name_taken",
                )
            if len(self.pupils) >= MAX_TASKS:
                raise InputError(f"There are {MAX_TASKS} tasks. Remove one first.", "too_large")
            await self._storage.commit(
                f"creating the task {name}",
                self.records.notebooks.edit(definition.key, Notebook(Progress(), self._teacher)),
                self.records.definitions.edit(name, definition),
                subject=name,
            )
        return Created(name)

    @method("task.configure")
    async def configure(
        self,
        task: Name,
        max_error: Budget | None = None,
        learner: Name | None = None,
        gate: Name | None = None,
    ) -> None:
        """Changes a task's error budget, learner or gate. It keeps its examples."""
        changes = {"max_error": max_error, "learner": learner, "gate": gate}
        async with self._storage.lock:
            pupil = self.find(task)
            given = {key: value for key, value in changes.items() if value is not None}
            definition = structs.replace(pupil.definition, **given)
            make_arbiter(definition, Progress())
            edit = self.records.definitions.edit(pupil.name, definition)
            await self._storage.commit(f"configuring {pupil.name}", edit)

    @method("task.remove")
    async def remove(self, task: Name) -> None:
        """Removes a task and its examples. `history.undo` brings it back, until a purge."""
        records = self.records
        async with self._storage.lock:
            pupil = self.find(task)
            await pupil.flush()
            await self._storage.commit(
                f"removing the task {pupil.name}",
                *self._belongings(pupil),
                records.definitions.edit(pupil.name, None),  # last, so an undo finds the others
                kind="remove",
                subject=pupil.name,
            )

    def refuse_rename(self, old: str, _new: str) -> list[Edit]:
        """A task's examples name its actions, and its clients do too."""
        for name, definition in self.records.definitions.items():
            if old.casefold() in map(str.casefold, definition.motions):
                raise InputError(
                    f"{old} is an action of the task {name}. Remove that first, or keep the name.",
                    "in_use",
                )
        return []

    def refuse_undo(self, edits: Sequence[Edit]) -> None:
        """A task may not go while its examples or feedback stay behind."""
        edited = {(edit.kind, edit.key) for edit in edits}
        for edit in edits:
            if edit.kind == self.records.definitions.kind and edit.body is None:
                pupil = self.pupils[edit.key]
                left = {each[:2] for each in self._belongings(pupil)} - edited
                if any(kind not in self._storage.autosaved for kind, _ in left):
                    raise TuteeError(
                        "conflict",
                        f"{pupil.name} has been taught since. Undo that first, or remove the task.",
                    )

    async def load_all(self) -> None:
        """Learns the stored examples, a task at a time."""
        pupils = list(self.pupils.values())
        for pupil in pupils:
            pupil.autosave.mark()  # to reserve ids
            await pupil.autosave.try_flush()
        await asyncio.sleep(HEAD_START)
        for pupil in pupils:
            await pupil.load()
        await asyncio.Future()  # the daemon ends when a chore returns

    async def close(self) -> None:
        for pupil in list(self.pupils.values()):
            await pupil.close()

    def _belongings(self, pupil: Pupil) -> list[Edit]:
        """The edits that remove all that is stored under a task's key."""
        return [
            *(self.records.lessons.edit(key, None) for key in pupil.lesson_keys),
            *(edit for belongings in self.on_remove for edit in belongings(pupil)),
            self.records.notebooks.edit(pupil.definition.key, None),
        ]

    def _check(self, definition: Definition) -> None:
        make_arbiter(definition, Progress())
        actions, is_continuous = definition.actions, definition.tolerance is not None
        if len({action.casefold() for action in actions}) < len(actions):
            raise InputError("Two actions differ only in letter case. Rename one of them.")
        if definition.rest and not (is_continuous and len(definition.rest) == len(actions)):
            raise InputError("`rest` goes with a `tolerance`, and has a value for each output.")
        for motion in definition.motions:
            if is_continuous or motion not in actions:
                raise InputError(f"The motion {motion} must be one of the task's named actions.")
            if not self._macros.knows(motion):
                raise InputError(
                    f"There is no skill or macro called {motion}. Teach it first.", "unknown_skill"
                )

    def _follow_definition(self, name: str) -> None:
        definition, pupil = self.records.definitions.get(name), self.pupils.get(name)
        if pupil and definition:
            pupil.redefine(definition)
        elif definition:
            self.pupils[name] = self._by_key[definition.key] = Pupil(name, definition, self.records)
        elif pupil:
            pupil.removed = True
            del self.pupils[name], self._by_key[pupil.definition.key]

    def _follow_teacher(self, event: Teacher) -> None:
        self._teacher = event.teacher
        for pupil in self.pupils.values():
            pupil.meet(event.teacher)

    def _follow_lesson(self, key: str) -> None:
        if pupil := self._by_key.get(key.partition("/")[0]):
            pupil.notice(key)
