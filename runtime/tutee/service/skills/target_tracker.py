"""Takes a skill along with its objects while it plays, and asks when it cannot."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion.correction import Shift
from tutee.motion.curves import lengths
from tutee.motion.path_shift import TUNING
from tutee.planning import Planner
from tutee.planning.shifting import CorrectedPlan, PlanShifter
from tutee.service.arm.execution import Execution
from tutee.service.arm.gripper import Grasp
from tutee.service.arm.state import RobotState
from tutee.service.arm.surroundings import DRIFT, Surroundings, moved
from tutee.service.core.background import Background
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.invocation import SkillInvocation
from tutee.service.skills.targets import StartAgainError, TargetFinder
from tutee.text import subject, the
from tutee.world import poses
from tutee.world.occlusion import Occlusion

JUMP = 0.05  # metres between two sightings, however slow the camera is
MIN_LEAD, MAX_LEAD = 0.04, 1.0  # seconds that a correction gets, to be checked and to arrive
FORCE_TURN = 0.15  # radians by which the direction of a force may come to be wrong


class TargetTracker:
    """Owns one motion's correction, and where its targets were last seen.

    What drifts, jitters or slips is followed. A target that jumps or is lost, or a shifted path
    that fails its checks, brings the arm to rest and asks.
    """

    def __init__(
        self,
        finder: TargetFinder,
        familiarity: Familiarity,
        surroundings: Surroundings,
        planner: Planner,
        background: Background,
        execution: Execution,
        invocation: SkillInvocation,
        places: dict[str, Array],
    ) -> None:
        self._finder, self._familiarity, self._world = finder, familiarity, surroundings.world
        self._kinematics, self._background = planner.kinematics, background
        self._execution, self._invocation = execution, invocation
        self._shift = invocation.path_shift(places, self._world)
        self._shifter = PlanShifter(planner, execution.plan, places)
        self._correction = self._shifter.none
        self._followed = self._judged = self._approved = self._shift.places
        self._seen = {name: self._world.recent(name)[-1:] or [places[name]] for name in places}
        self._looked, self._since = -math.inf, time.monotonic()
        self._occlusion = Occlusion(self._world)
        self._tool = np.zeros(3)  # its place, at the last look
        self._lead = MIN_LEAD
        self._has_gripped = False
        self._following: asyncio.Task[None] | None = None
        self._problem: str | None = None
        execution.before_moving = self._check_at_rest

    @property
    def places(self) -> dict[str, Array]:
        """Where the path takes each target to rest, or to have rested until it was handled."""
        return self._followed

    def watch(self, state: RobotState) -> None:
        if self._problem or (now := time.monotonic()) - self._looked < TUNING.look:
            return
        self._looked, tool = now, self._kinematics.forward(state.measured)
        self._tool = tool[:3]
        self._shift.note_tool(now, self._execution.run.summary.phase, tool)
        try:
            for name in self._seen:
                self._look_at(name, now)
            if self._following and not self._following.done():
                return
            if self._following:
                self._following.result()  # a fault in following must end the run
            if shift := self._shift.next_shift():
                following = self._follow(shift, self._shift.places)
                self._following = self._background.start("Following a target", following)
            else:
                self._execution.stop_waiting()
        except TuteeError as error:
            self._interrupt(str(error))

    def note_grasp(self, grasp: Grasp) -> None:
        self._has_gripped |= grasp.stage == "closed" and self._execution.run.has_arm

    async def _check_at_rest(self) -> None:
        """No motion begins or goes on towards a target that has gone stale or jumped meanwhile."""
        now = time.monotonic()
        try:
            for name in (each for each in self._seen if not self._shift.is_handled(each)):
                if self._looked == -math.inf:
                    self._world.locate(name, now)
                else:
                    self._look_at(name, now)
        except TuteeError as error:
            if not self._execution.has_paused:
                raise StartAgainError from error
            self._problem = str(error)
            await self._ask()

    def _look_at(self, name: str, now: float) -> None:
        """What the tool handles is often hidden, and the skill's outcome is what judges it."""
        if self._shift.is_handled(name):
            with suppress(TuteeError):
                self._shift.see(name, self._world.locate(name, now), self._world.objects[name].at)
            return
        self._occlusion.note(name, self._shift.gap(name), now)
        try:
            pose = self._world.locate(name, now, steady_since=self._since)
        except TuteeError as error:
            if error.code == "stale_object" and self._occlusion.explains(name, self._tool, now):
                return
            raise
        recent, last = self._world.recent(name), self._seen[name][-1]
        old = [row for row, each in enumerate(recent) if np.array_equal(each, last)]
        self._seen[name] = seen = [last, *recent[old[-1] + 1 if old else 0 :]]
        if lengths(np.diff(seen, axis=0)[:, :3]).max(initial=0) > JUMP:
            raise TuteeError("jumping_object", f"{subject(name)} has jumped to another place.")
        self._shift.see(name, pose, self._world.objects[name].at)

    async def _follow(self, shift: Shift, places: dict[str, Array]) -> None:
        try:
            if reason := self._unfamiliar(places):
                raise TuteeError("unfamiliar", reason)
            await self._correct(shift, places)
        except TuteeError as error:
            self._shift.dismiss(shift)
            if shift.metres.max() < DRIFT:  # the path that was checked is near enough
                return
            if names := [n for n in places if moved(self._followed[n], places[n])]:
                self._interrupt(f"The {' and the '.join(names)} moved. {error}")
            else:
                self._interrupt(f"It cannot keep up with {' and '.join(map(the, places))}. {error}")

    async def _correct(self, shift: Shift, places: dict[str, Array]) -> None:
        """If control cannot take it yet, the next look tries again."""
        execution, began = self._execution, time.monotonic()
        self._check_forces(shift)
        async with execution.steering:
            since, clock = execution.clock_after(0), execution.clock_after(self._lead)
            before = CorrectedPlan(execution.plan, self._correction)
            after = await asyncio.to_thread(self._shifter.corrected, before, shift, clock, since)
            is_taken = await execution.correct(after.plan, clock)
        needed = 2 * (time.monotonic() - began)
        self._lead = min(max(needed, 0.8 * self._lead, MIN_LEAD), MAX_LEAD)
        if is_taken:
            self._correction, self._followed = after.correction, places
            self._shift.follow(shift)

    def _check_forces(self, shift: Shift) -> None:
        """Their directions were turned with the objects at planning, and stay so."""
        if (skill := self._invocation.version.skill).contacts:
            forces = skill.force(np.linspace(0, 1, len(shift.offsets)))
            turned = poses.rotate(poses.from_rotation_vectors(shift.offsets[:, 3:]), forces)
            if (lengths(turned - forces) > FORCE_TURN * lengths(forces)).any():
                raise TuteeError("target_moved", "The skill would press in the wrong direction.")

    def _unfamiliar(self, places: dict[str, Array]) -> str | None:
        """A yes to a doubtful scene also holds for those close to it."""
        if not any(moved(self._judged[name], pose) for name, pose in places.items()):
            return None
        judge, invocation = self._familiarity.judge, self._invocation
        decision = judge(invocation.version, invocation.aim(places))
        is_close = all(math.dist(self._approved[n][:3], places[n][:3]) < JUMP for n in places)
        if decision.ask and not (
            is_close and judge(invocation.version, invocation.aim(self._approved)).ask
        ):
            return decision.reason
        self._judged = places
        return None

    def _interrupt(self, problem: str) -> None:
        if self._execution.is_playing and not self._problem:
            self._problem = problem
            self._execution.pause(self._ask)

    async def _ask(self) -> None:
        """With the arm at rest. A yes takes the targets to be where they now are."""
        shift, problem = self._shift, self._problem
        if self._following:
            await asyncio.wait([self._following])
        while problem:
            resting = [name for name in self._seen if not shift.is_handled(name)]
            now = await self._finder.find(self._execution.run, resting, problem)
            for name, pose in now.items():
                shift.place(name, pose)
                self._seen[name] = self._world.recent(name)[-1:]
            places = shift.places
            if not any(moved(self._followed[name], places[name]) for name in resting):
                break
            if not self._has_gripped and len(resting) == len(places):
                raise StartAgainError
            reason = self._unfamiliar(places)
            problem = reason if reason and reason not in problem else None
            if not problem:
                await self._go_on(places)
        self._problem, self._since = None, time.monotonic()

    async def _go_on(self, places: dict[str, Array]) -> None:
        self._judged = self._approved = places
        try:
            if shift := self._shift.next_shift():
                await self._correct(shift, places)
        except TuteeError as error:
            raise TuteeError(
                "stopped", f"A target has moved, and starting again would drop the load. {error}"
            ) from error


MakeTracker = Callable[[Execution, SkillInvocation, dict[str, Array]], TargetTracker]
