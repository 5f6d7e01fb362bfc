"""Plain moves: to joints, to a pose, by an offset, or to a place that has a name."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.planning import Step
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Point, Pose, Vector
from tutee.teaching.archive import Archive
from tutee.teaching.arm import check_joint_count
from tutee.teaching.names import look_up, spelled
from tutee.teaching.performance import Performance, Stage
from tutee.teaching.questions import Question
from tutee.teaching.run import Run
from tutee.teaching.runs import Started
from tutee.world.poses import as_pose

MoveSpeed = Annotated[float, Meta(ge=0.01, le=4)]  # 1 is gentle: a quarter of the limits


class Place(Struct):
    positions: list[float]
    robot: str


def tool_goal(values: list[float], otherwise: Array) -> Array:
    """A pose. If the values are only x y z, it has the orientation of `otherwise`."""
    return np.array([*values, *otherwise[3:]]) if len(values) == 3 else as_pose(values, "The goal")


class Moves:
    def __init__(self, stage: Stage, archive: Archive) -> None:
        self.places = archive.shelf("place", Place)
        self.on_reached: list[Callable[[str], None]] = []  # told the place
        self._stage, self._planner = stage, stage.planner
        self._archive = archive

    @method("robot.move")
    async def move(
        self, positions: Vector | None = None, pose: Pose | None = None, speed: MoveSpeed = 1.0
    ) -> Started:
        """Moves gently to joint `positions`, or takes the tool straight to a `pose`."""
        planner = self._planner

        def step(here: Array) -> Step:
            if positions is not None and pose is None:
                check_joint_count(positions, planner.robot.joints)
                return planner.move(here, np.array(positions), speed)
            if pose is not None and positions is None:
                return planner.move_tool(
                    here, tool_goal(pose, planner.kinematics.forward(here)), speed
                )
            raise InputError("Give either `positions` or `pose`.", "bad_params")

        return await self._stage.runs.start("a move", partial(self._perform, step))

    @method("robot.nudge")
    async def nudge(self, offset: Point, speed: MoveSpeed = 1.0) -> Started:
        """Moves the tool by metres in the base frame: x forward, y left, z up."""
        script = partial(self.perform_nudge, offset=offset, speed=speed)
        return await self._stage.runs.start("a nudge", script)

    @method("place.go")
    async def go(self, place: Name, speed: MoveSpeed = 1.0) -> Started:
        """Moves gently to a remembered place."""
        script = partial(self.perform_go, place=place, speed=speed)
        return await self._stage.runs.start(f"going to {place}", script)

    @method("place.remember")
    async def remember(self, place: Name) -> None:
        """Remembers where the arm is."""
        control, name = self._stage.control, spelled(place, self.places)
        edit = self.places.edit(name, Place(control.positions.tolist(), control.robot.identity))
        await self._archive.commit(f"remembering the place {name}", edit, kind="teach")

    @method("place.forget")
    async def forget(self, place: Name) -> None:
        """Removes a place."""
        name = look_up(place, self.places, "place")
        edit = self.places.edit(name, None)
        await self._archive.commit(f"forgetting the place {name}", edit, kind="remove")

    @method("place.list", Access.VIEW)
    def list_places(self) -> dict[str, Place]:
        """Every place, by name."""
        return dict(self.places)

    async def perform_nudge(self, run: Run, offset: list[float], speed: float = 1.0) -> None:
        def step(here: Array) -> Step:
            goal = self._planner.kinematics.forward(here)
            goal[:3] += offset
            return self._planner.move_tool(here, goal, speed)

        await self._perform(step, run)

    async def perform_go(self, run: Run, place: str, speed: float = 1.0) -> None:
        place = look_up(place, self.places, "place")
        found, robot = self.places[place], self._planner.robot
        if len(found.positions) != len(robot.joints):
            raise InputError(
                f"{place} was remembered on {found.robot}, which has {len(found.positions)} joints."
                " Guide this arm there, and remember it again.",
                "joint_mismatch",
            )
        if found.robot != robot.identity:
            reason = f"It was remembered on {found.robot}, and this is {robot.identity}."
            await self._stage.runs.ask(
                run,
                Question(text=f"{reason} Go to {place}, slowly?", reason=reason),
                lambda: None if self.places.get(place) == found else f"{place} has changed",
            )
            speed = min(speed, 0.5)
        await self._perform(
            lambda at: self._planner.move(at, np.array(found.positions), speed), run
        )
        for listener in self.on_reached:
            listener(place)

    async def _perform(self, step: Callable[[Array], Step], run: Run) -> None:
        plan = await self._stage.plan(lambda here: [step(here)])
        await Performance(self._stage, run, plan).play()
