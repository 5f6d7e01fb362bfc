"""Runs plans on the arm, and keeps the checkpoint of one that did not finish."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct, field, structs

from tutee.errors import TuteeError
from tutee.plans import steps as s
from tutee.plans.checkpoint import Checkpoint
from tutee.plans.doubts import warning_among
from tutee.plans.goal_check import GoalCheck
from tutee.plans.graph import PlanGraph, graph_of
from tutee.plans.interpreter import Interpreter
from tutee.plans.recovery import Recovery
from tutee.plans.things import Appearance
from tutee.plans.wording import Wording
from tutee.protocol.methods import Access, MotionToken, method
from tutee.service.arm.executor import Executor
from tutee.service.arm.places import Place
from tutee.service.arm.run import MotionFailedError, Run, Started
from tutee.service.arm.runs import Script
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import Question
from tutee.service.core.storage import Storage
from tutee.service.plans.arm_environment import ArmEnvironment
from tutee.service.plans.library import UNTRAINED, PlanLibrary
from tutee.service.plans.recovery_recorder import RecoveryRecorder
from tutee.service.plans.signals import Signals
from tutee.service.skills.affordances import AffordanceMemory
from tutee.service.skills.library import SkillEntry
from tutee.service.skills.situation_observer import SituationObserver

LAST = "last"
MAX_NAMED = 5
MAX_FAMILIAR = 500


class UnfinishedRun(Struct):
    """A run that may be continued."""

    what: str
    steps: s.Steps  # expanded
    plans: dict[str, list[s.Step]]  # that they came from, the outermost first, as those were
    checkpoint: Checkpoint = field(name="bookmark")
    skills: dict[str, int] = {}  # the version of each that it may play, as it began
    places: dict[str, list[float]] = {}  # likewise


class PlanPosition(Broadcast):
    topic = "plan"
    what: str
    run: str | None = None  # nil unless it is running
    step: str | None = None
    it: str | None = None  # the thing that a loop is at


class PlanProgress(PlanPosition, kw_only=True):
    graph: PlanGraph
    can_resume: bool


class PlanRunner:
    """Owns the plan that is running, or ran last, and its checkpoint."""

    def __init__(
        self,
        executor: Executor,
        make_environment: Callable[..., ArmEnvironment],
        library: PlanLibrary,
        skills: Mapping[str, SkillEntry],
        places: Mapping[str, Place],
        observer: SituationObserver,
        affordances: AffordanceMemory,
        recovery: RecoveryRecorder,
        signals: Signals,
        say: Wording,
        storage: Storage,
        events: Events,
        background: Background,
    ) -> None:
        self._executor, self._make_environment = executor, make_environment
        self._library, self._skills, self._places = library, skills, places
        self._observer, self._affordances, self._recovery = observer, affordances, recovery
        self._storage, self._events, self._background = storage, events, background
        self._signals, self._say = signals, say
        self._stored = storage.entries("unfinished", UnfinishedRun)
        self._familiar = storage.entries("familiar", list[str])
        self._unfinished = self._stored.get(LAST)
        self._handled: Appearance | None = None
        self._shown = self._unfinished  # the plan whose graph `plan.progress` gives
        self._position = PlanPosition(self._unfinished.what if self._unfinished else "")
        self._last_run: str | None = None
        self._live: dict[Run, UnfinishedRun] = {}  # the current run and the paused one
        library.steps.watch(self._end_outdated)
        background.on_close(self._store)

    @property
    def is_running(self) -> bool:
        return self._position.run is not None

    @property
    def can_resume(self) -> bool:
        """A checkpoint means nothing once its plan has been changed or forgotten."""
        work = self._unfinished
        return work is not None and self._is_current(work) and not self.is_running

    @property
    def last_handled(self) -> Appearance | None:
        """The thing that the last plan was last at."""
        return self._handled

    async def start(
        self, token: MotionToken, what: str, steps: s.Steps, plans: Sequence[str]
    ) -> Started:
        """`steps` are expanded, from these `plans`."""
        # A wait that comes first follows whatever the arm did last.
        begun = (run.began_at or -math.inf for run in self._executor.recent.list_all())
        checkpoint = Checkpoint(acted_at=max(begun, default=-math.inf))
        work = self._pinned(UnfinishedRun(what, steps, self._library.steps_of(plans), checkpoint))
        return await self._start(token, work, partial(self._perform, work, False))

    @method("plan.resume")
    async def resume(self, *, token: MotionToken) -> Started:
        """Continues the plan that was stopped, even by a restart. If a step had failed, what was
        shown since then becomes its recovery. It asks first if a skill or a place has changed."""
        if not (work := self._unfinished) or not self.can_resume:
            raise TuteeError("nothing_to_resume", "No plan is waiting to be continued.")
        await self._executor.claim_arm(token)
        failure = self._recovery.failure
        recovery = await self._recovery.finish(next(iter(work.plans), None))
        if failure and recovery and recovery.finish:
            work.checkpoint.skip(failure)
        reason, newest_run = None, self._executor.recent.last_id
        if change := self._what_changed(work):
            reason = f"Since it stopped, {change}."
        elif not failure and not (self._last_run and self._last_run == newest_run):
            # After another run or a restart, "continue" may mean something else.
            reason = f"{work.what} was not the last thing that I did."
        work = self._pinned(work)

        async def script(run: Run) -> None:
            if reason:
                text = f"{reason if change else ''} Go on with {work.what}?".strip()
                await self._executor.ask(run, Question(text=text, reason=reason))
            await self._perform(work, True, run)

        return await self._start(token, work, script)

    def open_run(self) -> UnfinishedRun | None:
        """The run that is going on or can be continued, to give to `amend_rest`."""
        return self._unfinished if self.is_running or self.can_resume else None

    async def amend_rest(self, work: UnfinishedRun, amend: Callable[[s.Steps], s.Steps]) -> None:
        """Lets "continue" go on with what is left of a run, whose plan has been amended so."""
        rest = tuple(step for n, step in s.numbered(work.steps) if not _is_over(step, work, n))
        plans = self._library.steps_of(work.plans)
        checkpoint = structs.replace(work.checkpoint, marks={}, expected={}, waited_at={})
        work = structs.replace(work, steps=amend(rest), plans=plans, checkpoint=checkpoint)
        self._recovery.discard()
        await self._keep(work)

    @method("plan.progress", Access.VIEW)
    def progress(self) -> PlanProgress | None:
        """The plan that is running, or ran last, as a graph; "plan" events follow its step."""
        if not self._shown:
            return None
        at, graph = self._position, graph_of(self._shown.steps, self._say)
        return PlanProgress(*structs.astuple(at), graph=graph, can_resume=self.can_resume)

    async def _start(self, token: MotionToken, work: UnfinishedRun, script: Script) -> Started:
        async def followed(run: Run) -> None:
            if not self._is_current(work):  # since it waited for the arm
                raise TuteeError("changed", f"{work.what} has just changed. Ask again.")
            self._live[run] = work
            try:
                with run.assuming(partial(self._what_changed, work)):
                    await script(run)
            except BaseException:  # nothing is left to clear what it has set
                self._signals.clear(work.checkpoint.signals)
                raise
            finally:
                del self._live[run]

        return await self._executor.start(token, work.what, followed)

    def _recoveries(self, work: UnfinishedRun) -> list[Recovery]:
        return [each for name in work.plans for each in self._library.training(name).recoveries]

    def _pinned(self, work: UnfinishedRun) -> UnfinishedRun:
        """With every skill and place that it may use, as each is now."""
        lists = [work.steps, *(recovery.steps for recovery in self._recoveries(work))]
        steps = [step for each in lists for _, step in s.walk(each)]
        skills = {step.name for step in steps if isinstance(step, s.Run)}
        places = {step.place for step in steps if isinstance(step, s.GoTo)}
        if any(isinstance(step, s.Put) for step in steps):  # which may choose any skill
            skills |= self._skills.keys()
        return structs.replace(
            work,
            skills={name: self._version(name) for name in skills},
            places={name: self._positions(name) for name in places},
        )

    def _what_changed(self, work: UnfinishedRun) -> str | None:
        for name, version in work.skills.items():
            if self._version(name) != version:
                return f"{name} has changed"
        for name, positions in work.places.items():
            if self._positions(name) != positions:
                return f"the place {name} has changed"
        return None

    def _version(self, skill: str) -> int:
        """0 for one that is missing, so that teaching it later counts as a change."""
        return self._skills[skill].version if skill in self._skills else 0

    def _positions(self, place: str) -> list[float]:
        return self._places[place].positions if place in self._places else []

    def _is_current(self, work: UnfinishedRun) -> bool:
        return work.plans == self._library.steps_of(work.plans)

    def _end_outdated(self, plan: str) -> None:
        """Steps that were edited, undone or forgotten must not go on to move the arm."""
        for run, work in list(self._live.items()):
            if not self._is_current(work):
                self._executor.abort(run, f"{plan} has changed.")

    async def _perform(self, work: UnfinishedRun, is_resumed: bool, run: Run) -> None:
        is_single_action = (
            len(work.steps) == 1 and isinstance(work.steps[0], s.Action) and not work.plans
        )
        # What is said to show the way out of a failure must not take the failed plan's place.
        is_kept = is_resumed or bool(work.plans) or not (is_single_action or self._recovery.failure)
        steps = [step for _, step in s.walk(work.steps)]
        hooks = (partial(self._begin_step, work, run), self._recovery.begin) if is_kept else ()
        environment = self._make_environment(run, is_single_action, *hooks)
        training = self._library.training(work.what) if work.what in work.plans else UNTRAINED
        interpreter = Interpreter(
            environment,
            self._recoveries(work),
            await self._affordances.model(any(isinstance(step, s.Put) for step in steps)),
            work.checkpoint,
            run.summary.notes,
            [doubt for name in work.plans for doubt in self._library.training(name).doubts],
            [training.checked_end],
            self._say,
            states=training.states,
        )
        if not is_kept:
            self._report(run, await interpreter.run(work.steps))
            return
        self._recovery.discard()
        self._shown, self._unfinished, self._handled = work, work, None
        if work.plans:
            self._library.mark_used(next(iter(work.plans)))
        self._last_run = run.summary.run
        self._set_position(PlanPosition(work.what, run.summary.run))
        try:
            await self._ask_about_new_kinds(run, work)
            await self._ask_about_warnings(run, work, is_resumed)
            await environment.offer_signals(work.checkpoint.signals)
            check = await interpreter.run(work.steps)
            self._unfinished = None
            self._report(run, check)
        finally:
            if self._position.run in (None, run.summary.run):  # unless another took over
                step = self._position.step if self._unfinished else None
                self._set_position(PlanPosition(work.what, None, step))
                self._background.start("Saving a plan's checkpoint", self._store())

    async def _begin_step(self, work: UnfinishedRun, run: Run, step: str) -> None:
        """The step is on disk as begun before it moves, so that no restart repeats it unasked."""
        if it := work.checkpoint.it:
            self._handled = self._observer.observe().appearances.get(it, self._handled)
        self._set_position(PlanPosition(work.what, run.summary.run, step, it))
        await self._keep(work)

    async def _ask_about_new_kinds(self, run: Run, work: UnfinishedRun) -> None:
        """Asks if there are kinds of thing in view that a plan was not taught among."""
        for name in work.plans:
            if not (taught := self._library.training(name).kinds):
                continue
            approved = self._familiar.get(name, [])
            if new := sorted(self._observer.observe().kinds - {*taught, *approved}):
                reason = self._say(
                    "new_kinds", name=name, kinds=self._say.listed("or", new[:MAX_NAMED])
                )
                await self._executor.ask(
                    run, Question(text=self._say("ask_go_on", reason=reason), reason=reason)
                )
                approved = [*approved, *new][-MAX_FAMILIAR:]
                await self._storage.note(self._familiar.edit(name, approved, undoable=False))

    async def _ask_about_warnings(self, run: Run, work: UnfinishedRun, is_resumed: bool) -> None:
        """Asks before it begins a plan that does not explain its own demonstrations."""
        has_begun = is_resumed and work.checkpoint.began_at is not None
        for name in () if has_begun else work.plans:
            if warning := warning_among(self._library.training(name).doubts):
                reason = warning.worded(self._say)
                text = self._say("unsure_plan", name=name, assumption=reason)
                await self._executor.ask(run, Question(text=text, reason=reason))

    def _report(self, run: Run, check: GoalCheck) -> None:
        if check.problems:
            problems = self._say.listed("semicolon", check.problems[:MAX_NAMED])
            raise MotionFailedError("missed_goal", self._say("missed_goal", problems=problems))
        if check.achieved:
            run.summary.achieved = True

    def _set_position(self, position: PlanPosition) -> None:
        self._position = position
        self._events.publish(position)

    async def _keep(self, work: UnfinishedRun) -> None:
        """Makes this the run that "continue" goes on with."""
        self._unfinished = self._shown = work
        await self._store()

    async def _store(self) -> None:
        if self._unfinished or LAST in self._stored:
            await self._storage.note(self._stored.edit(LAST, self._unfinished, undoable=False))


def _is_over(step: s.Step, work: UnfinishedRun, number: str) -> bool:
    """A loop that moves things is never over: it looks again, and skips what is done."""
    return work.checkpoint[number].done and not (isinstance(step, s.Each) and s.lifts(step))
