"""Playing skills: plan, ask if the request is unfamiliar, execute, and remember how it went."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Annotated, NamedTuple

from msgspec import Meta

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name, Seconds, Speed, Vector
from tutee.service.arm.control import Control
from tutee.service.arm.execution import ArmTakenError, Watcher
from tutee.service.arm.executor import Executor
from tutee.service.arm.gripper import Grasp
from tutee.service.arm.run import MotionFailedError, Run, Started
from tutee.service.arm.state import RobotState
from tutee.service.core.events import Events
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.force_consent import ForceConsent
from tutee.service.skills.invocation import Aim, SkillInvocation, SkillRequest, StandIns, Vias
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.skill_planner import SkillMotion, SkillPlanner
from tutee.service.skills.target_tracker import MakeTracker
from tutee.service.skills.targets import StartAgainError, TargetFinder

GRIPPER_ARRIVED = 0.01  # of its stroke
MAY_PRESS = 'It has learned no force. If it should press there, say "press with ten newtons".'
NOTABLY_SLOWED = 1.01  # times


class SkillTaken(NamedTuple):
    """An event: a person took the arm while a skill played as it was taught."""

    version: SkillVersion
    taken: ArmTakenError
    objects: dict[str, Array]


@dataclass(eq=False)
class Playback:
    """Owns which skill each run is playing."""

    _control: Control
    _executor: Executor
    _library: SkillLibrary
    _skill_planner: SkillPlanner
    _familiarity: Familiarity
    _consent: ForceConsent
    _finder: TargetFinder
    _make_tracker: MakeTracker
    _actions: ActionRecorder
    _events: Events
    _playing: dict[Run, SkillInvocation] = field(default_factory=dict)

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
        return await self._executor.start(token, what, partial(self.play, requests=steps))

    @method("run.retarget")
    async def retarget(self, goal: Vector, *, token: MotionToken) -> None:
        """Moves the goal of the skill that is playing. An unfamiliar one is refused."""
        self._control.check(token)
        execution = self._executor.moving()
        if not (invocation := self._playing.get(execution.run)) or not execution.on_last_leg:
            raise TuteeError("not_playing", "The goal can move only once the skill has begun.")
        position = invocation.position(goal)
        decision = self._familiarity.judge(invocation.version, Aim(position))
        if decision.cause == "novel":
            raise InputError(f"{decision.reason} Stop, and ask with that goal.", "unfamiliar")
        await execution.retarget(position)

    async def play(self, run: Run, requests: Sequence[SkillRequest]) -> None:
        """The part of a run that plays these skills."""
        invocations = [await self._skill_planner.invocation(each) for each in requests]
        with run.assuming(partial(self._library.outdated, *(x.version for x in invocations))):
            # A skill that is aimed at objects plays alone, planned for where they are by then.
            for is_aimed, group in groupby(invocations, key=lambda each: bool(each.targets)):
                for blended in ([each] for each in group) if is_aimed else [list(group)]:
                    async with self._actions.recording(blended):
                        await self.play_blended(run, blended)

    async def play_blended(self, run: Run, invocations: list[SkillInvocation]) -> None:
        """Plays them as one motion."""
        last = self._playing[run] = invocations[-1]
        run.summary.skill, run.summary.version = last.version.name, last.version.number
        try:
            while True:
                with suppress(StartAgainError):
                    return await self._attempt(run, invocations)
        finally:
            del self._playing[run]

    async def _attempt(self, run: Run, invocations: list[SkillInvocation]) -> None:
        first, last = invocations[0], invocations[-1]
        for each in invocations:
            await self._consent.ask(run, each.version)
            notes = self._skill_planner.force_notes(each.version)
            run.summary.notes += [note for note in notes if note not in run.summary.notes]
        places = await self._finder.find(run, last.targets)
        motion = await self._skill_planner.motion(invocations, places)
        if (slowed := motion.plan.slowed) > NOTABLY_SLOWED:
            run.summary.notes.append(f"Slowed {slowed:.3g} times, to keep within the limits.")
        run.summary.confidence = motion.confidence
        for question in motion.questions:
            await self._executor.ask(run, question, partial(self._finder.moved_from, places))
        try:
            await self._execute(run, invocations, motion, places)
        except MotionFailedError as error:
            await self._remember(invocations, motion, succeeded=False)
            if error.cause == "collision" and last.version.may_hide_force:
                run.summary.notes.append(MAY_PRESS)
            # Only a skill as it was taught can be corrected: otherwise the paths do not line up.
            aim = motion.aims[0]
            is_as_taught = first is last and aim.goal is None and not first.request.via
            if (
                isinstance(error, ArmTakenError)
                and is_as_taught
                and not any(motion.plan.bends)
                and error.leg == motion.plan.legs - 1
            ):
                self._events.publish(SkillTaken(first.version, error, aim.objects))
            raise
        await self._remember(invocations, motion, succeeded=True)

    async def _execute(
        self,
        run: Run,
        invocations: list[SkillInvocation],
        motion: SkillMotion,
        places: dict[str, Array],
    ) -> None:
        execution = self._executor.prepare(run, motion.plan)
        execution.caution = motion.pace_at(0)
        grasps: list[str] = []
        expects_grasp = all(each.version.fit.expects_grasp for each in invocations)

        def note_grasp(grasp: Grasp) -> None:
            if run is self._executor.current:  # others may use the gripper during a pause
                grasps.append(grasp.stage)

        def slow_where_unsure(_now: RobotState) -> None:
            execution.caution = motion.pace_at(run.summary.phase)

        def check_grasp(_now: RobotState) -> None:
            if expects_grasp and "closed" in grasps and grasps[-1] == "empty":
                raise MotionFailedError("missed_grasp", "The gripper closed on nothing.")

        watchers: list[Watcher] = [slow_where_unsure, check_grasp]
        with ExitStack() as subscriptions:
            subscriptions.enter_context(self._events.subscribed(Grasp, note_grasp))
            if places:
                tracker = self._make_tracker(execution, invocations[-1], places)
                subscriptions.enter_context(self._events.subscribed(Grasp, tracker.note_grasp))
                watchers.append(tracker.watch)
            await self._executor.execute(execution, *watchers)
            end = self._control.latest
            if abs(end.gripper - end.gripper_command) > GRIPPER_ARRIVED:
                await self._executor.grip(run, end.gripper_command)
            check_grasp(self._control.latest)

    async def _remember(
        self, invocations: list[SkillInvocation], motion: SkillMotion, succeeded: bool
    ) -> None:
        for invocation, aim in zip(invocations, motion.aims, strict=True):
            await self._familiarity.remember(invocation.version, aim, succeeded)
