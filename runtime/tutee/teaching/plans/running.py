"""Runs plans on the arm, and keeps the place of one that did not finish."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from tutee.errors import TuteeError
from tutee.plans import steps as s
from tutee.plans.execution import Bookmark, Executor
from tutee.plans.graph import Graph, graph_of
from tutee.plans.recovery import Trouble
from tutee.plans.situation import Looks
from tutee.protocol.methods import Access, method
from tutee.teaching.events import Events
from tutee.teaching.plans.body import LESSON, ArmBody, Limbs
from tutee.teaching.plans.shelves import Shelves, Unfinished
from tutee.teaching.questions import Question
from tutee.teaching.run import Run
from tutee.teaching.runs import Script, Started

LAST = "last"
MOST_NAMED = 5
MOST_FAMILIAR = 500


class Position(Struct):
    what: str
    run: str | None = None  # nil unless it is running
    step: str | None = None
    it: str | None = None  # the thing that a loop is at


class Progress(Position, kw_only=True):
    graph: Graph
    can_resume: bool


class Runner:
    def __init__(self, limbs: Limbs, shelves: Shelves, events: Events) -> None:
        self._limbs, self._shelves, self._events = limbs, shelves, events
        self._archive = shelves.archive
        self._stored = self._archive.shelf("unfinished", Unfinished)
        self._familiar = self._archive.shelf("familiar", list[str])
        self.unfinished = self._stored.get(LAST)
        self.handled: Looks | None = None  # the thing that the last plan was last at
        self._shown = self.unfinished  # the plan whose graph `plan.progress` gives
        self._position = Position(self.unfinished.what if self.unfinished else "")
        self._last_run: str | None = None
        self._body: ArmBody | None = None
        self._saving: asyncio.Task[None] | None = None
        self._live: dict[Run, Unfinished] = {}  # the current run and the paused one
        shelves.steps.on_change.append(self._end_outdated)

    @property
    def is_running(self) -> bool:
        return self._position.run is not None

    @property
    def can_resume(self) -> bool:
        """A place in a plan means nothing once that has been changed or forgotten."""
        work = self.unfinished
        return work is not None and self._is_current(work) and not self.is_running

    @property
    def trouble(self) -> Trouble | None:
        """That the teacher is showing the way out of."""
        is_open = self._body and LESSON in self._limbs.witness.transcripts
        return self._body.trouble if self._body and is_open else None

    async def start(self, what: str, steps: s.Steps, plans: Sequence[str]) -> Started:
        """`steps` are written out, from these `plans`."""
        work = Unfinished(what, steps, self._shelves.as_they_are(plans), Bookmark())
        return await self._start(work, partial(self._perform, work, False))

    async def resume(self, work: Unfinished, is_meant: bool) -> Started:
        """After another run or a restart, "continue" may mean something else, so it asks first."""
        runs = self._limbs.runs
        is_meant = is_meant or [each.run for each in runs.list_recent()[-1:]] == [self._last_run]

        async def script(run: Run) -> None:
            if not is_meant:
                reason = f"{work.what} was not the last thing that I did."
                await self._limbs.ask(run, Question(text=f"Go on with {work.what}?", reason=reason))
            await self._perform(work, True, run)

        return await self._start(work, script)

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

    async def close(self) -> None:
        if self._saving:
            await self._saving

    async def _start(self, work: Unfinished, script: Script) -> Started:
        async def followed(run: Run) -> None:
            if not self._is_current(work):  # since it waited for the arm
                raise TuteeError("changed", f"{work.what} has just changed. Ask again.")
            self._live[run] = work
            try:
                await script(run)
            finally:
                del self._live[run]

        return await self._limbs.runs.start(work.what, followed)

    def _is_current(self, work: Unfinished) -> bool:
        return work.plans == self._shelves.as_they_are(work.plans)

    def _end_outdated(self, plan: str) -> None:
        """Steps that were edited, undone or forgotten must not go on to move the arm."""
        for run, work in list(self._live.items()):
            if self._is_current(work) or run.ended.is_set():
                continue
            if run.has_arm:
                self._limbs.arm.stop()
            else:
                self._limbs.runs.cancel(run, "stopped", f"{plan} has changed.")

    async def _perform(self, work: Unfinished, is_resumed: bool, run: Run) -> None:
        witness = self._limbs.witness
        is_lone = len(work.steps) == 1 and isinstance(work.steps[0], s.Action) and not work.plans
        # What is said to show the way out of trouble must not take the troubled plan's place.
        is_kept = is_resumed or bool(work.plans) or not (is_lone or self.trouble)
        jobs = [self._shelves.jobs[name] for name in work.plans if name in self._shelves.jobs]
        steps = [step for _, step in s.walk(work.steps)]
        on_step = partial(self._reach, work, run) if is_kept else lambda _: asyncio.sleep(0)
        body = ArmBody(self._limbs, run, on_step, is_lone)
        executor = Executor(
            body,
            [recovery for job in jobs for recovery in job.recoveries],
            await witness.affordances(any(isinstance(step, s.Put) for step in steps)),
            work.bookmark,
            run.summary.notes,
        )
        if not is_kept:
            await executor.run(work.steps)
            return
        witness.transcripts.pop(LESSON, None)
        self._body, self._shown, self.unfinished, self.handled = body, work, work, None
        self._shelves.last = next(iter(work.plans), self._shelves.last)
        self._last_run = run.summary.run
        self._move_to(Position(work.what, run.summary.run))
        try:
            await self._get_bearings(run, work)
            await executor.run(work.steps)
            self.unfinished = None
        finally:
            if self._position.run in (None, run.summary.run):  # unless another took over
                step = self._position.step if self.unfinished else None
                self._move_to(Position(work.what, None, step))
                self._saving = asyncio.create_task(self._store())

    async def _reach(self, work: Unfinished, run: Run, step: str) -> None:
        """The step is on disk as begun before it moves, so that no restart repeats it unasked."""
        it = next(filter(None, (mark.it for mark in reversed(work.bookmark.marks.values()))), None)
        if it:
            self.handled = self._limbs.senses.look().looks.get(it, self.handled)
        self._move_to(Position(work.what, run.summary.run, step, it))
        await self.keep(work)

    async def _get_bearings(self, run: Run, work: Unfinished) -> None:
        """Asks if there are kinds of thing in view that a job was not taught among."""
        for name in work.plans:
            if not (job := self._shelves.jobs.get(name)) or not job.kinds:
                continue
            approved = self._familiar.get(name, [])
            kinds = {looks.kind for looks in self._limbs.senses.look().looks.values()}
            if strange := sorted(kinds - {*job.kinds, *approved}):
                reason = (
                    f"I did not learn {name} with any {' or '.join(strange[:MOST_NAMED])} there."
                )
                await self._limbs.ask(run, Question(text=f"{reason} Go on?", reason=reason))
                approved = [*approved, *strange][-MOST_FAMILIAR:]
                await self._archive.note(self._familiar.edit(name, approved, undoable=False))

    def _move_to(self, position: Position) -> None:
        self._position = position
        self._events.publish("plan", position)

    async def _store(self) -> None:
        await self._archive.note(self._stored.edit(LAST, self.unfinished, undoable=False))
