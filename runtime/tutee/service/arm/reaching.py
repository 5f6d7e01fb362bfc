"""Reaching towards an object, straight or in a way that shows early which one is meant."""

import time
from contextlib import suppress
from typing import Annotated

import numpy as np
from msgspec import Meta

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.planning import MotionStep, Planner
from tutee.planning.legibility import legible_paths
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name
from tutee.service.arm.executor import Executor
from tutee.service.arm.moves import MoveSpeed
from tutee.service.arm.run import Run, Started
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.names import spelled
from tutee.world import Scene

TRIED = 12  # bowed paths, before it goes straight
RIVALS = 16  # the nearest other objects, which an observer could take for the goal
MOVED = 0.02  # metres, by which the object may shift before the reach begins or resumes
TRACKING = 0.002  # metres, within which the arm must be able to follow a path
ROUNDING = 0.01  # radians


class Reaching:
    def __init__(self, executor: Executor, planner: Planner, surroundings: Surroundings) -> None:
        self._executor, self._planner, self._surroundings = executor, planner, surroundings

    @method("robot.reach")
    async def start(
        self,
        to: Name,
        legible: bool = False,
        among: Annotated[list[Name], Meta(max_length=RIVALS)] | None = None,
        above: Annotated[float, Meta(ge=0, le=1)] = 0.1,
        speed: MoveSpeed = 1.0,
        *,
        token: MotionToken,
    ) -> Started:
        """Moves the tool to `above` metres over an object, keeping its orientation. A `legible`
        path curves away from the objects in `among`, which by default are all those in view."""
        world = self._surroundings.world
        name, offset = spelled(to, world.objects), np.array([0, 0, above])

        def over(each: str) -> Array:
            return np.asarray(
                world.locate(spelled(each, world.objects), time.monotonic())[:3] + offset
            )

        async def script(run: Run) -> None:
            goal, scene = over(name), self._surroundings.scene
            rivals = (among or world.visible(time.monotonic())) if legible else ()
            others = [over(each) for each in rivals if spelled(each, world.objects) != name]
            others.sort(key=lambda other: float(np.linalg.norm(other - goal)))

            def has_moved() -> str | None:
                pose = world.visible(time.monotonic()).get(name)
                is_off = pose is not None and np.linalg.norm(pose[:3] + offset - goal) > MOVED
                return f"{name} has moved" if is_off else None

            def steps(here: Array) -> list[MotionStep]:
                pose = np.append(goal, self._planner.kinematics.forward(here)[3:])
                straight = self._planner.move_tool(here, pose, speed)
                if not others:
                    return [straight]
                if bowed := self._bowed(here, pose, np.array(others[:RIVALS]), speed, scene):
                    return [bowed]
                run.summary.notes.append("No clearer way is free, so it goes straight.")
                return [straight]

            with run.assuming(has_moved):
                await self._executor.move(run, steps)

        return await self._executor.start(token, f"reaching for {name}", script)

    def _bowed(
        self, here: Array, goal: Array, others: Array, speed: float, scene: Scene
    ) -> MotionStep | None:
        """The most legible way that the arm can take."""
        planner = self._planner
        paths = legible_paths(planner.kinematics.forward(here)[:3], goal[:3], others)[:-1]
        for path in paths[:: len(paths) // TRIED + 1]:
            # Each pose is held for a few ticks, so that the inverse kinematics settles on it.
            poses = np.hstack([path, np.tile(goal[3:], (len(path), 1))]).repeat(8, axis=0)
            joints, errors = (each[7::8] for each in planner.kinematics.follow(poses, here))
            if errors.max() < TRACKING:
                with suppress(TuteeError):
                    step = planner.move_through(np.vstack([here, joints[1:]]), speed, ROUNDING)
                    planner.plan(here, [step], scene)
                    return step
        return None
