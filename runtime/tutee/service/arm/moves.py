"""Plain moves: to joints, to a pose, by an offset, or to a place that has a name."""

from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.planning import JointGoal, MotionStep, Planner
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name, Point, Pose, Vector
from tutee.service.arm.executor import Executor
from tutee.service.arm.goals import check_joint_count, tool_goal
from tutee.service.arm.places import NamedPlaces
from tutee.service.arm.run import Run, Started
from tutee.service.core.events import Events
from tutee.service.core.names import look_up
from tutee.service.core.questions import Question

MoveSpeed = Annotated[float, Meta(ge=0.01, le=4)]  # 1 is gentle: a quarter of the limits


class PlaceReached(NamedTuple):
    place: str


class Moves:
    def __init__(
        self, executor: Executor, planner: Planner, places: NamedPlaces, events: Events
    ) -> None:
        self._executor, self._planner = executor, planner
        self._places, self._events = places, events

    @method("robot.move")
    async def start_move(
        self,
        positions: Vector | None = None,
        pose: Pose | None = None,
        speed: MoveSpeed = 1.0,
        *,
        token: MotionToken,
    ) -> Started:
        """Moves gently to joint `positions`, around any obstacles. Or moves the tool in a straight
        line to a `pose`."""
        planner = self._planner

        def steps(here: Array) -> list[MotionStep | JointGoal]:
            if positions is not None and pose is None:
                check_joint_count(positions, planner.robot.joints)
                return [JointGoal(np.array(positions), speed)]
            if pose is not None and positions is None:
                goal = tool_goal(pose, planner.kinematics.forward(here))
                return [planner.move_tool(here, goal, speed)]
            raise InputError("Give either `positions` or `pose`.", "bad_params")

        return await self._executor.start(
            token, "a move", partial(self._executor.move, steps=steps)
        )

    @method("robot.nudge")
    async def start_nudge(
        self, offset: Point, speed: MoveSpeed = 1.0, *, token: MotionToken
    ) -> Started:
        """Moves the tool by metres in the base frame: x forward, y left, z up."""
        script = partial(self.nudge, offset=offset, speed=speed)
        return await self._executor.start(token, "a nudge", script)

    @method("place.go")
    async def start_go_to(
        self, place: Name, speed: MoveSpeed = 1.0, *, token: MotionToken
    ) -> Started:
        """Moves gently to a remembered place."""
        script = partial(self.go_to, place=place, speed=speed)
        return await self._executor.start(token, f"going to {place}", script)

    async def nudge(self, run: Run, offset: list[float], speed: float = 1.0) -> None:
        def steps(here: Array) -> list[MotionStep]:
            goal = self._planner.kinematics.forward(here)
            goal[:3] += offset
            return [self._planner.move_tool(here, goal, speed)]

        await self._executor.move(run, steps)

    async def go_to(self, run: Run, place: str, speed: float = 1.0) -> None:
        place = look_up(place, self._places.entries, "place")
        found, robot = self._places.entries[place], self._planner.robot
        if len(found.positions) != len(robot.joints):
            raise InputError(
                f"{place} was remembered on {found.robot}, which has {len(found.positions)} joints."
                " Guide this arm there, and remember it again.",
                "joint_mismatch",
            )
        with run.assuming(
            lambda: None if self._places.entries.get(place) == found else f"{place} has changed"
        ):
            if found.robot != robot.identity:
                reason = f"It was remembered on {found.robot}, and this is {robot.identity}."
                question = Question.because(reason, f"Go to {place}, slowly?")
                await self._executor.ask(run, question)
                speed = min(speed, 0.5)
            goal = np.array(found.positions)
            excused = self._places.excuses(found)
            await self._executor.move(run, lambda _: [JointGoal(goal, speed, excused)])
        self._events.publish(PlaceReached(place))
