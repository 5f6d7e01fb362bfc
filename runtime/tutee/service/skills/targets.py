"""Finds the objects that a skill is aimed at, and watches them while it plays."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion import start_controller
from tutee.service.arm.execution import Execution
from tutee.service.arm.executor import Executor
from tutee.service.arm.gripper import Grasp
from tutee.service.arm.run import Run
from tutee.service.arm.state import RobotState
from tutee.service.arm.surroundings import Surroundings, moved
from tutee.service.core.background import Background
from tutee.service.core.questions import Premise, Question
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.invocation import SkillInvocation
from tutee.world import Kinematics, poses

LOOK_EVERY = 0.05  # seconds
JUMP = 0.05  # metres between two looks, however slow the camera is


class StartAgainError(Exception):
    """The teacher wants the skill planned afresh, for where its targets are now."""


class TargetFinder:
    """Finds a skill's objects, and asks when they cannot be trusted."""

    def __init__(self, surroundings: Surroundings, executor: Executor) -> None:
        self._surroundings, self._executor = surroundings, executor

    def locate(self, names: Iterable[str], steady_since: float = math.inf) -> dict[str, Array]:
        return {name: self._surroundings.locate(name, steady_since) for name in names}

    async def find(
        self, run: Run, names: list[str], problem: str | None = None
    ) -> dict[str, Array]:
        """Where the objects are. While one cannot be trusted, this asks, and a no ends the run."""
        while True:
            if problem:
                text = f"{problem} Go on with {run.summary.what}, as things stand now?"
                question = Question(text=text, reason=problem)
                await self._executor.ask(run, question, self._stay(names))
            try:
                return self.locate(names)
            except TuteeError as error:
                problem = str(error)

    def moved_from(self, places: dict[str, Array]) -> str | None:
        now = self._surroundings.snapshot().objects
        gone = (name for name in places if name not in now or moved(places[name], now[name]))
        return next((f"the {name} has moved, or is out of sight" for name in gone), None)

    def _stay(self, names: list[str]) -> Premise:
        """A premise: no target that is in view as the question is asked moves afterwards."""
        seen = self._surroundings.snapshot().objects

        def changed() -> str | None:
            now = self._surroundings.snapshot().objects
            gone = (n for n in names if n in seen and n in now and moved(seen[n], now[n]))
            return next((f"the {name} has moved again" for name in gone), None)

        return changed


class TargetTracker:
    """Owns where one motion's targets were last seen. A goal that drifts is followed. Any other
    change brings the arm to rest, and asks."""

    def __init__(
        self,
        finder: TargetFinder,
        familiarity: Familiarity,
        kinematics: Kinematics,
        background: Background,
        execution: Execution,
        invocation: SkillInvocation,
        places: dict[str, Array],
    ) -> None:
        self._finder, self._familiarity = finder, familiarity
        self._kinematics, self._background = kinematics, background
        self._execution, self._invocation = execution, invocation
        self._places = dict(places)  # that the motion is planned for
        self._seen = dict(places)
        self._watched = set(places)
        self._has_gripped = False
        self._looked, self._since = 0.0, time.monotonic()
        self._following: asyncio.Task[None] | None = None
        self._problem: str | None = None

    def watch(self, state: RobotState) -> None:
        if self._problem or state.time - self._looked < LOOK_EVERY:
            return
        self._looked = state.time
        try:
            now = self._finder.locate(self._watched, self._since)
        except TuteeError as error:
            self._interrupt(str(error))
            return
        before, self._seen = self._seen, now
        for name, pose in now.items():
            if poses.distance(before[name], pose)[0] > JUMP:
                self._interrupt(f"The {name} has jumped to another place.")
                return
        has_drifted = any(moved(self._places[name], pose) for name, pose in now.items())
        is_free = not self._following or self._following.done()
        if has_drifted and is_free and self._execution.on_last_leg:
            following = self._follow(self._places | now)
            self._following = self._background.start("Following a target", following)

    def note_grasp(self, grasp: Grasp) -> None:
        """What the gripper closes on is carried, and often hidden, from then on."""
        if grasp.stage == "closed" and self._watched and self._execution.run.has_arm:
            tool = self._kinematics.forward(grasp.state.measured)
            away = {n: poses.distance(self._places[n], tool)[0].item() for n in self._watched}
            self._watched.remove(min(away, key=away.__getitem__))
            self._has_gripped = True

    async def _follow(self, places: dict[str, Array]) -> None:
        invocation = self._invocation
        names = " and ".join(n for n in places if moved(self._places[n], places[n]))
        try:
            aim = invocation.aim(places)
            if (decision := self._familiarity.judge(invocation.version, aim)).ask:
                raise TuteeError("unfamiliar", decision.reason)
            goal = aim.goal if invocation.goal_target else self._goal_that_follows(places)
            await self._execution.retarget(np.asarray(goal))
            self._places = places
        except TuteeError as error:
            self._interrupt(f"The {names} has moved. {error}")

    def _goal_that_follows(self, places: dict[str, Array]) -> Array:
        """The goal for the new places, if moving the goal is all that they call for."""
        old, new = (self._end(each) for each in (self._places, places))
        drift = max(poses.distance(self._places[n], places[n])[0] for n in places)
        if np.linalg.norm(new[:3] - old[:3]) < drift / 2:
            raise TuteeError("target_moved", "The motion passes by it, and cannot follow it.")
        return new

    def _end(self, places: dict[str, Array]) -> Array:
        controller = start_controller(self._invocation.step(self._invocation.aim(places)).program)
        controller.step(2 * controller.duration)
        return np.array(controller.position)

    def _interrupt(self, problem: str) -> None:
        if self._execution.is_playing and not self._problem:
            self._problem = problem
            self._execution.pause(self._ask)

    async def _ask(self) -> None:
        now = await self._finder.find(self._execution.run, list(self._watched), self._problem)
        self._problem, self._since, self._seen = None, time.monotonic(), now
        if not any(moved(self._places[name], pose) for name, pose in now.items()):
            return
        if self._has_gripped:
            raise TuteeError(
                "stopped", "A target has moved, and starting again would drop the load."
            )
        raise StartAgainError


MakeTracker = Callable[[Execution, SkillInvocation, dict[str, Array]], TargetTracker]
