"""Moves the gripper, and is the one place that detects a grasp."""

import math
from typing import Literal, NamedTuple

from tutee._native.driver_io import Grip
from tutee._native.shared_memory import Opcode
from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.control import Control
from tutee.service.arm.run import RunSummary
from tutee.service.arm.state import RobotState, Ticks
from tutee.service.core.events import Events
from tutee.world.body import GRIPPED

STILL_FOR = 0.15  # seconds without movement after which the gripper has finished
STILL_WITHIN = 0.005  # of its stroke
PRESSING = 0.02  # of its stroke, by which a command is narrower than the fingers that it squeezes
LONGEST_STROKE = 5.0  # seconds

Stage = Literal["closed", "grasped", "empty", "released"]
SENSED: dict[Grip, Stage] = {Grip.GRASPED: "grasped", Grip.EMPTY: "empty"}


class Grasp(NamedTuple):
    """An event. The fingers close; if they can sense it, they find something or nothing; and
    they release."""

    stage: Stage
    state: RobotState


class Gripper:
    """Owns the stage that the present grasp has reached."""

    def __init__(self, control: Control, events: Events) -> None:
        self.stage: Stage = "closed" if control.latest.is_closed else "released"
        self._control, self._events = control, events
        self._moves = self._holds = 0  # how many are under way; how many there have been
        self._turned_at = control.latest.gripper  # the narrowest of a grasp, or the widest since
        self._was_left = control.latest.is_closed  # perhaps by a run before the restart
        events.subscribe(Ticks, self._detect)
        events.subscribe(RunSummary, self._note_run)

    @property
    def has_left_load(self) -> bool:
        """Whether the fingers feel a load that they had when a run was cut short."""
        return self._was_left and self._control.latest.grip == Grip.GRASPED

    async def move(self, token: MotionToken, opening: float) -> bool:
        """Returns when the fingers are at rest: False if `hold` cut the movement short."""
        control, holds = self._control, self._holds
        if not control.robot.has_gripper:
            raise TuteeError("unsupported", f"The {control.robot.model} has no gripper.")
        self._moves += 1
        try:
            await control.settle()
            control.require("holding", "guiding")
            if holds == self._holds and not await control.order(token, Opcode.GRIP, opening):
                reason = control.condition.reason
                raise TuteeError("stopped", f"The gripper did not move: {reason}.")
            await self._come_to_rest()
        finally:
            self._moves -= 1
        control.check(token)
        return holds == self._holds

    def hold(self) -> bool:
        """Halts a `move`, unless the fingers grip already. False if there is none."""
        if self._moves:
            self._holds += 1
            self._control.hold_gripper()
        return bool(self._moves)

    async def _come_to_rest(self) -> None:
        """It counts ticks, since a reading also stays the same while control is stalled."""
        control, before = self._control, math.inf
        with control.feed() as next_ticks:
            for _ in range(round(LONGEST_STROKE / STILL_FOR)):
                now = control.latest
                if now.grip != Grip.MOVING and not abs(now.gripper - before) > STILL_WITHIN:
                    return
                before, count = now.gripper, 0
                while count < STILL_FOR * control.robot.rate_hz:
                    count += len(await next_ticks())

    def _detect(self, _ticks: Ticks) -> None:
        now = self._control.latest
        is_closed = self._is_closed(now)
        if is_closed == (self.stage == "released"):
            self._turned_at = now.gripper
            self._reach("closed" if is_closed else "released")
        if is_closed and (sensed := SENSED.get(now.grip, self.stage)) != self.stage:
            self._reach(sensed)

    def _is_closed(self, now: RobotState) -> bool:
        """Fingers may also let go, and close again, without passing half way."""
        if self.stage == "released":
            self._turned_at = max(now.gripper, self._turned_at)
            is_closing = min(now.gripper, now.gripper_command) < self._turned_at - GRIPPED
            return now.is_closed and (is_closing or now.grip in SENSED)
        self._turned_at = min(now.gripper, self._turned_at)
        is_pressing = now.grip in SENSED or now.gripper_command < now.gripper - PRESSING
        return now.is_closed and (is_pressing or not now.gripper > self._turned_at + GRIPPED)

    def _note_run(self, run: RunSummary) -> None:
        """One that missed its goal was not cut short, and has asked about its load itself."""
        if run.has_ended and run.outcome != "done" and run.cause != "missed_goal":
            self._was_left |= self.stage == "grasped"

    def _reach(self, stage: Stage) -> None:
        self._was_left &= stage != "released"
        self.stage = stage
        self._events.publish(Grasp(stage, self._control.latest))
