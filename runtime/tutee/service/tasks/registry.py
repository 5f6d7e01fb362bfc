"""The tasks that there are: creating, changing and removing them, and saving their progress."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Number, Vector
from tutee.service.arm.control import Stopped
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.names import look_up, spelled
from tutee.service.core.storage import Entries, Storage
from tutee.service.core.teachers import Teacher
from tutee.service.plans.commands import PlanCommands
from tutee.service.tasks.records import SavedProgress, TaskDefinition, TaskRecords, task_key
from tutee.service.tasks.session import TaskSession, make_arbiter
from tutee.store import Edit
from tutee.tasks import Progress

MAX_TASKS = 100
HEAD_START = 0.2  # seconds in which the first requests do not compete with learning

Names = Annotated[list[Name], Meta(max_length=256)]
Budget = Annotated[float, Meta(gt=0, lt=1)]


class TaskCreated(Struct):
    task: str


class TaskRegistry:
    """Owns a session for each stored task. It follows every commit, undo and redo.

    `dependents` are the other kinds of entry that are stored under a task's key, and go with it.
    """

    def __init__(
        self,
        records: TaskRecords,
        dependents: Sequence[Entries[Any]],
        plan_commands: PlanCommands,
        storage: Storage,
        events: Events,
        background: Background,
    ) -> None:
        self.sessions: dict[str, TaskSession] = {}  # by name
        self._by_key: dict[str, TaskSession] = {}
        self._records, self._plan_commands, self._storage = records, plan_commands, storage
        self._new_session = partial(TaskSession, records, storage, background)
        self._dependents = (records.batches, *dependents, records.progress)
        self._teacher = ""
        for name in records.definitions:
            self._follow_definition(name)
        events.subscribe(Teacher, self._follow_teacher)
        events.subscribe(Stopped, self._cancel_approvals)
        records.definitions.watch(self._follow_definition)
        records.batches.watch(self._follow_batch)

    def find(self, task: str) -> TaskSession:
        return self.sessions[look_up(task, self.sessions, "task")]

    def find_continuous(self, task: str, advice: str) -> TaskSession:
        session = self.find(task)
        if not session.definition.is_continuous:
            raise InputError(f"{session.name} has named actions. {advice}")
        return session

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
    ) -> TaskCreated:
        """Defines a decision task. `motions` lists the actions that the daemon runs as skills or
        plans; a client carries out the others. With a `tolerance`, the actions are continuous
        outputs, whose value is `rest` (zero by default) when neither the teacher nor the task
        steers."""
        definition = TaskDefinition(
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
            if (name := spelled(task, self.sessions)) in self.sessions:
                raise InputError(
                    f"There is a task called {name} already. Remove it, or choose another name.",
                    "name_taken",
                )
            if len(self.sessions) >= MAX_TASKS:
                raise InputError(f"There are {MAX_TASKS} tasks. Remove one first.", "too_large")
            await self._storage.commit(
                f"creating the task {name}",
                self._records.progress.edit(
                    definition.key, SavedProgress(Progress(), self._teacher)
                ),
                self._records.definitions.edit(name, definition),
                subject=name,
            )
        return TaskCreated(name)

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
            session = self.find(task)
            given = {key: value for key, value in changes.items() if value is not None}
            definition = structs.replace(session.definition, **given)
            make_arbiter(definition, Progress())
            edit = self._records.definitions.edit(session.name, definition)
            await self._storage.commit(f"configuring {session.name}", edit)

    @method("task.remove")
    async def remove(self, task: Name) -> None:
        """Removes a task and its examples. `history.undo` brings it back, until a purge."""
        async with self._storage.lock:
            session = self.find(task)
            await session.flush()
            await self._storage.commit(
                f"removing the task {session.name}",
                *self._removal_edits(session),
                # Last, so that an undo finds the others.
                self._records.definitions.edit(session.name, None),
                kind="remove",
                subject=session.name,
            )

    def refuse_rename(self, old: str, _new: str) -> list[Edit]:
        """Refuses to rename a task's motion, since its examples and clients use the name."""
        for name, definition in self._records.definitions.items():
            if old.casefold() in map(str.casefold, definition.motions):
                raise InputError(
                    f"{old} is an action of the task {name}. Remove that first, or keep the name.",
                    "in_use",
                )
        return []

    def refuse_undo(self, edits: Sequence[Edit]) -> None:
        """Refuses an undo that would remove a task and leave its examples or feedback."""
        edited = {(edit.kind, edit.key) for edit in edits}
        for edit in edits:
            if edit.kind == self._records.definitions.kind and edit.body is None:
                session = self.sessions[edit.key]
                left = {each[:2] for each in self._removal_edits(session)} - edited
                if any(kind not in self._storage.autosaved for kind, _ in left):
                    raise TuteeError(
                        "conflict",
                        f"{session.name} has been taught since. Undo that first, or remove the "
                        "task.",
                    )

    async def load_all(self) -> None:
        """Learns the stored examples, a task at a time."""
        sessions = list(self.sessions.values())
        for session in sessions:
            session.autosave.mark()  # to reserve ids
            await session.autosave.try_flush()
        await asyncio.sleep(HEAD_START)
        for session in sessions:
            await session.load()

    async def erase_teacher(self, is_erased: Callable[[str], bool]) -> None:
        """Takes a teacher's name off the tasks, and stores all that is waiting to be stored."""
        for session in list(self.sessions.values()):
            if is_erased(session.teacher):
                session.set_teacher("")
            await session.flush()

    async def close(self) -> None:
        for session in list(self.sessions.values()):
            await session.close()

    def _removal_edits(self, session: TaskSession) -> list[Edit]:
        """The edits that remove all that is stored under a task's key."""
        own = session.definition.own
        return [entries.edit(key, None) for entries in self._dependents for key in own(entries)]

    def _check(self, definition: TaskDefinition) -> None:
        make_arbiter(definition, Progress())
        actions, is_continuous = definition.actions, definition.is_continuous
        if len({action.casefold() for action in actions}) < len(actions):
            raise InputError("Two actions differ only in letter case. Rename one of them.")
        if definition.rest and not (is_continuous and len(definition.rest) == len(actions)):
            raise InputError("`rest` goes with a `tolerance`, and has a value for each output.")
        for motion in definition.motions:
            if is_continuous or motion not in actions:
                raise InputError(f"The motion {motion} must be one of the task's named actions.")
            if not self._plan_commands.knows(motion):
                raise InputError(
                    f"There is no skill or macro called {motion}. Teach it first.", "unknown_skill"
                )

    def _follow_definition(self, name: str) -> None:
        definition, session = self._records.definitions.get(name), self.sessions.get(name)
        if session and definition:
            session.redefine(definition)
        elif definition:
            self.sessions[name] = self._by_key[definition.key] = self._new_session(name, definition)
        elif session:
            session.removed = True
            del self.sessions[name], self._by_key[session.definition.key]

    def _follow_teacher(self, event: Teacher) -> None:
        self._teacher = event.teacher
        for session in self.sessions.values():
            session.set_teacher(event.teacher)

    def _cancel_approvals(self, _stop: Stopped) -> None:
        for session in self.sessions.values():
            session.cancel_approval()

    def _follow_batch(self, key: str) -> None:
        if session := self._by_key.get(task_key(key)):
            session.follow_batch(key)
