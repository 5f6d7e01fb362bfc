"""Playing skills: plan, ask if in doubt, execute, check the outcome, and remember it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.motion.outcome import Verdict
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name, Seconds, Speed, Vector
from tutee.service.arm.control import Control
from tutee.service.arm.execution import ArmTakenError, Watcher
from tutee.service.arm.executor import Executor
from tutee.service.arm.gripper import Grasp
from tutee.service.arm.run import MotionFailedError, Run, Started
from tutee.service.arm.state import RobotState, Ticks
from tutee.service.core.events import Events
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.failure_questions import FailureQuestions
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.force_consent import ForceConsent
from tutee.service.skills.frame_choice import FrameChoice
from tutee.service.skills.invocation import Aim, SkillInvocation, SkillRequest, StandIns, Vias
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.outcome_watch import MakeWatch, OutcomeWatch
from tutee.service.skills.outcomes import Expected, Outcomes
from tutee.service.skills.skill_planner import SkillMotion, SkillPlanner
from tutee.service.skills.target_tracker import MakeTracker
from tutee.service.skills.targets import StartAgainError, TargetFinder
from tutee.text import subject, the

GRIPPER_ARRIVED = 0.01  # of its stroke
MAY_PRESS = 'It has learned no force. If it should press there, say "press with ten newtons".'
RETRIED = "It missed its grasp, and tried once more."
MISSES = ("missed_grasp", "missed_goal")  # the causes after which the arm is free, and at rest
TURNED = "The hand is turned another way than was shown, which does the same and has more room."
UNCHECKED = "{} was out of sight at the end, so the result was not checked."
NOTABLY_SLOWED = 1.01  # times


class SkillTaken(NamedTuple):
    """An event: a person took the arm while a skill played as it was taught."""

    version: SkillVersion
    taken: ArmTakenError
    objects: dict[str, Array]


@dataclass
class _Playing:
    """One motion of a run, over all its attempts."""

    invocations: list[SkillInvocation]
    expected: Expected
    may_retry: bool
    approved: dict[str, Array] | None = None  # the places of an attempt that missed its grasp


@dataclass(eq=False)
class Playback:
    """Owns which skill each run is playing."""

    _control: Control
    _executor: Executor
    _library: SkillLibrary
    _skill_planner: SkillPlanner
    _familiarity: Familiarity
    _consent: ForceConsent
    _frames: FrameChoice
    _finder: TargetFinder
    _make_tracker: MakeTracker
    _actions: ActionRecorder
    _outcomes: Outcomes
    _make_watch: MakeWatch
    _failure_questions: FailureQuestions
    _events: Events
    _playing: dict[Run, _Playing] = field(default_factory=dict)

    @method("skill.play")
    async def start(
        self,
        skill: Name,
        goal: Vector | None = None,
        speed: Speed = 1.0,
        duration: Seconds | None = None,
        via: Vias | None = None,
        at: Name | None = None,
        objects: StandIns | None = None,
        *,
        token: MotionToken,
    ) -> Started:
        """Goes gently to the skill's start, and plays it; an unfamiliar request asks first.

        `via` is [phase, position] pairs. `at` aims it at an object, and `objects` puts other
        objects in place of those that it was taught with.
        """
        request = SkillRequest(skill, goal, speed, duration, via, at, objects)
        return await self.start_chain([request], token=token)

    @method("skill.chain")
    async def start_chain(
        self,
        steps: Annotated[list[SkillRequest], Meta(min_length=1, max_length=50)],
        *,
        token: MotionToken,
    ) -> Started:
        """Plays skills as one motion, blending each into the next. Steps are as `skill.play`."""
        what = ", then ".join(self._library.find(step.skill)[0] for step in steps)
        return await self._executor.start(token, what, partial(self.play_alone, requests=steps))

    @method("run.retarget")
    async def retarget(self, goal: Vector, *, token: MotionToken) -> None:
        """Moves the goal of the skill that is playing. An unfamiliar one is refused."""
        self._control.check(token)
        execution = self._executor.moving()
        if not (playing := self._playing.get(execution.run)) or not execution.on_last_leg:
            raise TuteeError("not_playing", "The goal can move only once the skill has begun.")
        invocation = playing.invocations[-1]
        position = invocation.position(goal)
        decision = self._familiarity.judge(invocation.version, Aim(position))
        if decision.cause == "novel":
            raise InputError(f"{decision.reason} Stop, and ask with that goal.", "unfamiliar")
        await execution.retarget(position)
        playing.expected = Expected()

    async def play_alone(self, run: Run, requests: Sequence[SkillRequest]) -> None:
        """A run that is nothing but these skills. If one misses, it asks whether to go on there."""
        left = [await self._skill_planner.invocation(each) for each in requests]
        try:
            run.summary.achieved = await self._play_in_turn(run, left, may_retry=True)
        except MotionFailedError as error:
            if error.cause in MISSES:
                again = partial(self.play_alone, requests=requests[-len(left) :])
                outdated = partial(self._library.outdated, *(each.version for each in left))
                self._failure_questions.ask(run, error, again, outdated)
            raise

    async def play(
        self, run: Run, requests: Sequence[SkillRequest], may_retry: bool = True
    ) -> None:
        """The part of a longer run that plays these skills. With `may_retry`, a missed grasp is
        tried once more."""
        invocations = [await self._skill_planner.invocation(each) for each in requests]
        await self._play_in_turn(run, invocations, may_retry)

    async def play_trial(self, run: Run, invocation: SkillInvocation) -> None:
        """Plays it once, and leaves its outcome for the teacher to judge."""
        await self._play(run, _Playing([invocation], Expected(), may_retry=False))

    async def _play_in_turn(
        self, run: Run, left: list[SkillInvocation], may_retry: bool
    ) -> bool | None:
        """Takes each from the list once it has played. True if every outcome was seen."""
        achieved = []
        with run.assuming(partial(self._library.outdated, *(each.version for each in left))):
            for blended in list(_motions(left)):
                is_alone = len(blended) == 1
                expected = await self._outcomes.expected(blended[0]) if is_alone else Expected()
                async with self._actions.recording(blended):
                    verdict = await self._play(run, _Playing(blended, expected, may_retry))
                if verdict.achieved is False:
                    raise MotionFailedError(verdict.cause, verdict.text)
                achieved += [verdict.achieved] if expected.outcome.goals else []
                del left[: len(blended)]
        return (bool(achieved) and all(achieved)) or None

    async def _play(self, run: Run, playing: _Playing) -> Verdict:
        self._playing[run], version = playing, playing.invocations[-1].version
        run.summary.skill, run.summary.version = version.name, version.number
        try:
            while True:
                with suppress(StartAgainError):
                    return await self._attempt(run, playing)
                playing.may_retry = False  # it has had its retry, or has stopped to ask
        finally:
            del self._playing[run]

    async def _attempt(self, run: Run, playing: _Playing) -> Verdict:
        places, motion = await self._approved_motion(run, playing)
        last = motion.invocations[-1]
        shifted = last.shifted(places)
        offsets = {n: by for n in places if (by := np.subtract(shifted[n], places[n])).any()}
        expects_grasp = playing.expected.outcome.may_grasp and all(
            each.version.fit.expects_grasp for each in motion.invocations
        )
        watch = self._make_watch(playing.expected, expects_grasp, offsets)
        try:
            await self._execute(run, last, motion, places, watch)
        except MotionFailedError as error:
            may_retry = playing.may_retry and watch.may_retry and error.cause == "missed_grasp"
            if may_retry and places and await watch.sees_afresh(places) and not run.wants_pause:
                playing.approved = places
                run.summary.notes.append(RETRIED)
                raise StartAgainError from error
            await self._remember(run, motion, Verdict(False))
            self._explain(run, motion, error)
            raise
        verdict = Verdict(None)
        if playing.expected.outcome.goals:
            verdict = await watch.verdict(self._familiarity.leeway(last.version))
            if verdict.achieved is None and (stale := watch.out_of_sight()):
                run.summary.notes.append(UNCHECKED.format(subject(stale[0])))
        await self._remember(run, motion, verdict)
        return verdict

    async def _approved_motion(
        self, run: Run, playing: _Playing
    ) -> tuple[dict[str, Array], SkillMotion]:
        """Where its targets are, and the motion for that."""
        for each in playing.invocations:
            await self._consent.ask(run, each.version)
            if not (each.request.at or each.request.objects):
                await self._frames.ask(run, each.version)
            run.summary.notes += self._skill_planner.force_notes(each.version)
        places = await self._finder.find(run, playing.invocations[-1].targets)
        motion = await self._skill_planner.motion(playing.invocations, places)
        if (slowed := motion.plan.slowed) > NOTABLY_SLOWED:
            run.summary.notes.append(f"Slowed {slowed:.3g} times, to keep within the limits.")
        if (alone := motion.aims[-1].alone) is not None:
            run.summary.notes.append(f"Here it goes as in demonstration {alone + 1} alone.")
        if motion.invocations[-1].turns is not None:
            run.summary.notes.append(TURNED)
        if room := motion.invocations[-1].room:
            run.summary.notes.append(f"It makes way for what is in {the(room[0])} already.")
        run.summary.notes = list(dict.fromkeys(run.summary.notes))  # each attempt adds them
        run.summary.confidence = motion.confidence
        is_same_scene = playing.approved and not self._finder.moved_from(playing.approved)
        for question in motion.questions:
            if not (is_same_scene and question.confidence is not None):
                await self._executor.ask(run, question, partial(self._finder.moved_from, places))
        return places, motion

    def _explain(self, run: Run, motion: SkillMotion, error: MotionFailedError) -> None:
        """Tells whoever can put it right."""
        first, last, aim = motion.invocations[0], motion.invocations[-1], motion.aims[0]
        if error.cause == "collision" and last.version.may_hide_force:
            run.summary.notes.append(MAY_PRESS)
        # Only a skill as it was taught can be corrected: otherwise the paths do not line up.
        is_as_taught = first is last and aim.goal is None and not first.request.via
        if (
            isinstance(error, ArmTakenError)
            and is_as_taught
            and first.alone is None
            and first.turns is None
            and not any(motion.plan.bends)
            and error.leg == motion.plan.legs - 1
        ):
            self._events.publish(SkillTaken(first.version, error, aim.objects))

    async def _execute(
        self,
        run: Run,
        last: SkillInvocation,
        motion: SkillMotion,
        places: dict[str, Array],
        watch: OutcomeWatch,
    ) -> None:
        execution = self._executor.prepare(run, motion.plan)
        execution.caution = motion.pace_at(0)

        def note_grasp(grasp: Grasp) -> None:
            if run is self._executor.current:  # others may use the gripper during a pause
                watch.note_grasp(grasp)

        def slow_where_unsure(_now: RobotState) -> None:
            execution.caution = motion.pace_at(run.summary.phase)

        def note_pause(_now: RobotState) -> None:
            watch.may_retry &= not execution.has_paused

        watchers: list[Watcher] = [slow_where_unsure, note_pause, watch.check_grasp]
        with ExitStack() as subscriptions:
            subscriptions.enter_context(self._events.subscribed(Grasp, note_grasp))
            subscriptions.enter_context(self._events.subscribed(Ticks, watch.note_ticks))
            if places:
                tracker = self._make_tracker(execution, last, places)
                subscriptions.enter_context(self._events.subscribed(Grasp, tracker.note_grasp))
                watchers.append(tracker.watch)
            await self._executor.execute(execution, *watchers)
            end = self._control.latest
            if abs(end.gripper - end.gripper_command) > GRIPPER_ARRIVED:
                await self._executor.grip(run, end.gripper_command)
            watch.check_grasp(self._control.latest)

    async def _remember(self, run: Run, motion: SkillMotion, verdict: Verdict) -> None:
        has_failed = verdict.achieved is False
        for invocation, aim in zip(motion.invocations, motion.aims, strict=True):
            ratio = verdict.ratio if has_failed else 0.0
            await self._familiarity.remember(
                run.summary.run, invocation.version, aim, not has_failed, ratio
            )


def _motions(invocations: list[SkillInvocation]) -> Iterator[list[SkillInvocation]]:
    """A skill that is aimed at objects plays alone, planned for where they are by then."""
    for is_aimed, group in groupby(invocations, key=lambda each: bool(each.targets)):
        skills = list(group)
        yield from ([each] for each in skills) if is_aimed else [skills]
