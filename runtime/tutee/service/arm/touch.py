"""Guarded moves: the tool creeps along a straight line until it meets a force."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.planning import MotionPlan, MotionStep, Planner
from tutee.planning.collision import CollisionError
from tutee.planning.scene_model import Pair
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Point
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import MotionFailedError, Run, Started
from tutee.world import Scene

FORCE, DISTANCE = 5.0, 0.3  # newtons and metres, unless they are given
MOST_FORCE = 0.8  # of the force limit, which leaves room for friction and overshoot
SHORTEST = 0.001  # metres
INTO_SURFACE = 0.003  # metres by which the tool's point, or any link, may enter what is declared
MAX_LEAD = 0.03  # metres by which the hand's shape may go ahead of that point

Newtons = Annotated[float, Meta(ge=1, le=1e4)]
Distance = Annotated[float, Meta(ge=SHORTEST, le=2)]


class GuardedMoves:
    def __init__(self, control: Control, executor: Executor, planner: Planner) -> None:
        self._control, self._executor, self._planner = control, executor, planner

    @method("robot.touch")
    async def start(
        self,
        direction: Point,
        force: Newtons = FORCE,
        distance: Distance = DISTANCE,
        *,
        token: MotionToken,
    ) -> Started:
        """Moves the tool slowly along a `direction` in the base frame, until it presses with
        `force` newtons. After `distance` metres without that, the run ends as `no_contact`."""
        script = partial(self.touch, direction=direction, force=force, distance=distance)
        return await self._executor.start(token, "a guarded move", script)

    async def touch(
        self, run: Run, direction: Sequence[float], force: float = FORCE, distance: float = DISTANCE
    ) -> None:
        self._check(direction, force)
        unit = np.array(direction) / np.abs(direction).max()
        unit /= np.linalg.norm(unit)
        plan, reached, refusal = await self._longest_plan(unit, distance)
        execution = self._executor.prepare(run, plan, can_pause=False)
        execution.guard = [force, *unit]
        try:
            await self._executor.execute(execution)
        except MotionFailedError as error:
            if error.cause != "no_contact":
                raise
            message = (
                f"It felt something, but the force would not settle at {force:g} N. "
                "Move the tool clear, and touch something that keeps still."
            )
            raise MotionFailedError("no_contact", message) from error
        if not execution.has_touched:
            why = f" It could go no further: {refusal}" if refusal else ""
            message = f"It met no force of {force:g} N within {reached * 1000:.0f} mm.{why}"
            raise MotionFailedError("no_contact", message)
        run.summary.achieved = True

    def _check(self, direction: Sequence[float], force: float) -> None:
        robot = self._control.robot
        if not any(direction):
            raise InputError("`direction` is zero. Give one such as [0, 0, -1].", "bad_params")
        if force > MOST_FORCE * robot.force_limit:
            raise InputError(
                f"{force:g} N is too near the force limit of {robot.force_limit:g} N. Ask for at "
                f"most {MOST_FORCE * robot.force_limit:g} N, or raise [limits] force.",
                "force_limit",
            )
        if self._control.latest.wrench is None:
            raise TuteeError(
                "unsupported",
                f"The {robot.model} reports no effort, so it cannot feel a touch. "
                "docs/contact.md says what each driver needs.",
            )

    async def _longest_plan(self, unit: Array, distance: float) -> tuple[MotionPlan, float, str]:
        """The surface is probably nearer than the end of the arm's reach or of the workspace, so
        those only shorten the move. Gives the plan, its length, and what shortened it."""

        def steps(here: Array, length: float) -> list[MotionStep]:
            goal = self._planner.kinematics.forward(here)
            goal[:3] += length * unit
            return [replace(self._planner.move_tool(here, goal), excused=dict(excused))]

        excused: dict[Pair, float] = {}
        plan, refusal = None, None
        allowed, refused, length = 0.0, distance, distance
        while refused - allowed > SHORTEST / 2:
            try:
                plan, allowed = await self._executor.plan(partial(steps, length=length)), length
            except InputError as error:
                pair = error.pair if isinstance(error, CollisionError) else None
                if pair and pair[1].kind != "link" and pair not in excused:
                    excused[pair] = INTO_SURFACE + self._lead(pair[0], unit)
                    continue
                refusal, refused = error, length
            length = (allowed + refused) / 2
        if plan is None:
            assert refusal
            raise refusal
        return plan, allowed, str(refusal or "")

    def _lead(self, link: str, unit: Array) -> float:
        """Metres by which a part of the hand reaches beyond the tool's point. Its shape is larger
        than the part, and would end the move before anything was touched."""
        model, now = self._planner.collisions.model(Scene()).body, self._control.latest
        if not any(part.name == link and model.is_on_hand(part) for part in model.parts):
            return 0.0
        spheres = model.body.placed_spheres([*now.commanded, now.opening])[link]
        ahead = (spheres[:, :3] - self._planner.kinematics.forward(now.commanded)[:3]) @ unit
        return float(np.clip((ahead + spheres[:, 3]).max(), 0, MAX_LEAD))
