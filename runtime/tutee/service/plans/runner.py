"""Executor plans on the arm, and keeps the place of one that did not finish."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from msgspec import structs

from tutee.errors import TuteeError
from tutee.plans import steps as s
from tutee.plans.graph import Graph, graph_of
from tutee.plans.interpreter import Checkpoint, Interpreter
from tutee.plans.recovery import Failure, Recovery
from tutee.plans.situation import Appearance
from tutee.protocol.methods import Access, MotionToken, method
from tutee.service.arm.executor import Executor, Script
from tutee.service.arm.places import Place
from tutee.service.arm.run import Run, Started
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import Question
from tutee.service.plans.arm_actions import LESSON, ArmBody
from tutee.service.plans.library import PlanLibrary, Unfinished
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.library import Entry
from tutee.service.skills.situations import Situations

LAST = "last"
MOST_NAMED = 5
MOST_FAMILIAR = 500


class Position(Broadcast):
    topic = "plan"
    what: str
    run: str | None = None  # nil unless it is running
    step: str | None = None
    it: str | None = None  # the thing that a loop is at


class Progress(Position, kw_only=True):
    graph: Graph
    can_resume: bool


class Runner:
    """Owns the plan that is running, or ran last, and its place."""

    def __init__(
        self,
        executor: Executor,
        make_body: Callable[[Run, Callable[[str], Awaitable[None]], bool], ArmBody],
        library: PlanLibrary,
        skills: Mapping[str, Entry],
        places: Mapping[str, Place],
        situations: Situations,
        actions: ActionRecorder,
        events: Events,
        background: Background,
    ) -> None:
        self._executor, self._make_body, self._library = executor, make_body, library
        self._skills, self._places = skills, places
        self._situations, self._actions = situations, actions
        self._events, self._background = events, background
        self._storage = library.storage
        self._stored = self._storage.entries("unfinished", Unfinished)
        self._familiar = self._storage.entries("familiar", list[str])
        self.unfinished = self._stored.get(LAST)
        self.handled: Appearance | None = None  # the thing that the last plan was last at
        self._shown = self.unfinished  # the plan whose graph `plan.progress` gives
        self._position = Position(self.unfinished.what if self.unfinished else "")
        self._last_run: str | None = None
        self._body: ArmBody | None = None
        self._live: dict[Run, Unfinished] = {}  # the current run and the paused one
        library.steps.watch(self._end_outdated)
        background.on_close(self._store)

    @property
    def is_running(self) -> bool:
        return self._position.run is not None

    @property
    def can_resume(self) -> bool:
        """A place in a plan means nothing once that has been changed or forgotten."""
        work = self.unfinished
        return work is not None and self._is_current(work) and not self.is_running

    @property
    def failure(self) -> Failure | None:
        """That the teacher is showing the way out of."""
        is_open = self._body and LESSON in self._actions.transcripts
        return self._body.failure if self._body and is_open else None

    async def start(
        self, token: MotionToken, what: str, steps: s.Steps, plans: Sequence[str]
    ) -> Started:
        """`steps` are written out, from these `plans`."""
        work = self._pinned(Unfinished(what, steps, self._library.as_they_are(plans), Checkpoint()))
        return await self._start(token, work, partial(self._perform, work, False))

    async def resume(self, token: MotionToken, work: Unfinished, is_meant: bool) -> Started:
        """It asks first if a skill or a place has changed since; and after another run or a
        restart, since "continue" may then mean something else."""
        reason = None
        if change := self._what_changed(work):
            reason = f"Since it stopped, {change}."
        elif not is_meant and (self._last_run or "") != self._executor.recent.last_id:
            reason = f"{work.what} was not the last thing that I did."
        work = self._pinned(work)

        async def script(run: Run) -> None:
            if reason:
                text = f"{reason if change else ''} Go on with {work.what}?".strip()
                await self._executor.ask(run, Question(text=text, reason=reason))
            await self._perform(work, True, run)

        return await self._start(token, work, script)

    async def keep(self, work: Unfinished) -> None:
        """Makes this the run that "continue" goes on with."""
        self.unfinished = self._shown = work
        await self._store()

    @method("plan.progress", Access.VIEW)
    def progress(self) -> Progress | None:
        """The plan that is running, or ran last, as a graph; "plan" events follow its step."""
        if not self._shown:
            return None
        at, graph = self._position, graph_of(self._shown.steps)
        return Progress(at.what, at.run, at.step, at.it, graph=graph, can_resume=self.can_resume)

    async def _start(self, token: MotionToken, work: Unfinished, script: Script) -> Started:
        async def followed(run: Run) -> None:
            if not self._is_current(work):  # since it waited for the arm
                raise TuteeError("changed", f"{work.what} has just changed. Ask again.")
            self._live[run] = work
            try:
                with run.assuming(partial(self._what_changed, work)):
                    await script(run)
            finally:
                del self._live[run]

        return await self._executor.start(token, work.what, followed)

    def _recoveries(self, work: Unfinished) -> list[Recovery]:
        jobs = (self._library.jobs[name] for name in work.plans if name in self._library.jobs)
        return [recovery for job in jobs for recovery in job.recoveries]

    def _pinned(self, work: Unfinished) -> Unfinished:
        """With every skill and place that it may use, as each is now."""
        lists = [work.steps, *(recovery.steps for recovery in self._recoveries(work))]
        steps = [step for each in lists for _, step in s.walk(each)]
        skills = {step.name for step in steps if isinstance(step, s.Run)} & self._skills.keys()
        places = {step.place for step in steps if isinstance(step, s.GoTo)} & self._places.keys()
        if any(isinstance(step, s.Put) for step in steps):  # which may choose any skill
            skills = set(self._skills)
        return structs.replace(
            work,
            skills={name: self._skills[name].version for name in skills},
            places={name: self._places[name].positions for name in places},
        )

    def _what_changed(self, work: Unfinished) -> str | None:
        for name, version in work.skills.items():
            if name not in self._skills or self._skills[name].version != version:
                return f"{name} has changed"
        for name, positions in work.places.items():
            if name not in self._places or self._places[name].positions != positions:
                return f"the place {name} has changed"
        return None

    def _is_current(self, work: Unfinished) -> bool:
        return work.plans == self._library.as_they_are(work.plans)

    def _end_outdated(self, plan: str) -> None:
        """Steps that were edited, undone or forgotten must not go on to move the arm."""
        for run, work in list(self._live.items()):
            if not self._is_current(work):
                self._executor.abort(run, f"{plan} has changed.")

    async def _perform(self, work: Unfinished, is_resumed: bool, run: Run) -> None:
        actions = self._actions
        is_lone = len(work.steps) == 1 and isinstance(work.steps[0], s.Action) and not work.plans
        # What is said to show the way out of trouble must not take the troubled plan's place.
        is_kept = is_resumed or bool(work.plans) or not (is_lone or self.failure)
        steps = [step for _, step in s.walk(work.steps)]
        on_step = partial(self._reach, work, run) if is_kept else lambda _: asyncio.sleep(0)
        body = self._make_body(run, on_step, is_lone)
        interpreter = Interpreter(
            body,
            self._recoveries(work),
            await actions.affordances(any(isinstance(step, s.Put) for step in steps)),
            work.checkpoint,
            run.summary.notes,
        )
        if not is_kept:
            await interpreter.run(work.steps)
            return
        actions.transcripts.pop(LESSON, None)
        self._body, self._shown, self.unfinished, self.handled = body, work, work, None
        self._library.last = next(iter(work.plans), self._library.last)
        self._last_run = run.summary.run
        self._move_to(Position(work.what, run.summary.run))
        try:
            await self._get_bearings(run, work)
            await interpreter.run(work.steps)
            self.unfinished = None
        finally:
            if self._position.run in (None, run.summary.run):  # unless another took over
                step = self._position.step if self.unfinished else None
                self._move_to(Position(work.what, None, step))
                self._background.start("Saving the place in a plan", self._store())

    async def _reach(self, work: Unfinished, run: Run, step: str) -> None:
        """The step is on disk as begun before it moves, so that no restart repeats it unasked."""
        it = next(
            filter(None, (mark.it for mark in reversed(work.checkpoint.marks.values()))), None
        )
        if it:
            self.handled = self._situations.observe().appearances.get(it, self.handled)
        self._move_to(Position(work.what, run.summary.run, step, it))
        await self.keep(work)

    async def _get_bearings(self, run: Run, work: Unfinished) -> None:
        """Asks if there are kinds of thing in view that a job was not taught among."""
        for name in work.plans:
            if not (job := self._library.jobs.get(name)) or not job.kinds:
                continue
            approved = self._familiar.get(name, [])
            kinds = {
                appearance.kind for appearance in self._situations.observe().appearances.values()
            }
            if strange := sorted(kinds - {*job.kinds, *approved}):
                reason = (
                    f"I did not learn {name} with any {' or '.join(strange[:MOST_NAMED])} there."
                )
                await self._executor.ask(run, Question(text=f"{reason} Go on?", reason=reason))
                approved = [*approved, *strange][-MOST_FAMILIAR:]
                await self._storage.note(self._familiar.edit(name, approved, undoable=False))

    def _move_to(self, position: Position) -> None:
        self._position = position
        self._events.publish(position)

    async def _store(self) -> None:
        if self.unfinished or LAST in self._stored:
            await self._storage.note(self._stored.edit(LAST, self.unfinished, undoable=False))
