"""Commands to the arm itself: enable, stop, guide, grip."""

import asyncio
import time
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from tutee._native.link import Opcode
from tutee._native.machine import EVENTS, Event
from tutee._native.signals import Grip
from tutee.control.handle import INERT, TOLD_TO_STOP, Control
from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Fraction, Seconds, Vector
from tutee.teaching.events import Events
from tutee.teaching.runs import Runs

GRIPPER_STILL = 0.15  # seconds without movement after which the gripper has finished
LONGEST_GRIP = 5.0


class State(Struct):
    state: str
    reason: str


class Gripped(Struct):
    gripper: float
    grip: str  # grasped, empty or unknown


class Arm:
    def __init__(self, control: Control, runs: Runs, events: Events) -> None:
        self._control = control
        self._runs = runs
        control.on_change.append(lambda condition: events.publish("state", State(*condition)))

    @method("robot.enable")
    async def enable(self) -> State:
        """Lets the robot move, from the pose that it is in. Also recovers from a fault."""
        control = self._control
        await control.settle()
        if control.condition.state in INERT and not control.latest["healthy"]:
            await self._recover()
        if not await control.order(Opcode.ENABLE) and control.condition.state in INERT:
            raise TuteeError("fault", f"The robot cannot be enabled: {control.condition.reason}.")
        return State(*control.condition)

    @method("robot.disable")
    async def disable(self) -> State:
        """Brakes, and takes no more motion until it is enabled. The arm stays up."""
        self._control.void_requests()
        self._runs.halt(EVENTS[Event.DISABLE_ASKED][1])
        await self._control.order(Opcode.DISABLE)
        await self._control.settle()
        return State(*self._control.condition)

    @method("robot.stop", Access.STOP)
    def stop(self) -> None:
        """Brakes and holds. Ends runs, guiding and questions about motion; keeps a recording."""
        self._control.brake()
        self._control.void_requests()
        self._runs.halt(TOLD_TO_STOP)

    @method("robot.guide")
    async def guide(self, holding: bool = False) -> State:
        """Lets a person move the arm. One that would drop needs `holding`: someone has it."""
        await self._control.settle()
        self._runs.require("holding", "guiding")
        if not (holding or self._control.robot.floats):
            raise TuteeError(
                "hold_the_arm",
                "This arm goes limp when it is guided. Take hold of it, and say that you are "
                "holding it (`holding`, or `--holding`).",
            )
        if self._control.condition.state != "guiding":
            await self._runs.claim_arm()
            await self._control.order(Opcode.GUIDE_ARM)
        return State(*self._control.condition)

    @method("robot.gripper")
    async def grip(self, opening: Fraction) -> Gripped:
        """Moves the gripper, 0 closed to 1 open, and replies when it has come to rest."""
        control = self._control
        if not control.robot.has_gripper:
            raise TuteeError("unsupported", f"The {control.robot.model} has no gripper.")
        await control.settle()
        self._runs.require("holding", "guiding")
        if not await control.order(Opcode.GRIP, opening):
            raise TuteeError("stopped", f"The gripper did not move: {control.condition.reason}.")
        await gripper_at_rest(control)
        control.check_not_stopped()
        return Gripped(float(control.latest["gripper"]), Grip(control.latest["grip"]).name.lower())

    @method("sim.push")
    def push(self, positions: Vector, seconds: Seconds = 2.0) -> None:
        """A hand takes the simulated arm to these positions, and lets go after `seconds`.

        It moves an arm that is guided or disabled, and blocks or drags one that is moving.
        """
        robot = self._control.robot
        if not robot.simulated:
            raise TuteeError("unsupported", f"The {robot.model} is real. Use your own hand.")
        check_joint_count(positions, robot.joints)
        self._control.child.link.push_hand(positions, seconds)

    async def _recover(self) -> None:
        await self._control.order(Opcode.RECOVER)
        # The driver connects between two ticks, so a few more of them tell how that went.
        for _ in range(10):
            if (await self._control.until(lambda ticks: ticks["time"] > 0))["healthy"]:
                return


async def gripper_at_rest(control: Control) -> None:
    deadline, before = time.monotonic() + LONGEST_GRIP, np.inf
    while time.monotonic() < deadline and (
        control.latest["grip"] == Grip.MOVING or abs(control.latest["gripper"] - before) > 0.005
    ):
        before = control.latest["gripper"]
        await asyncio.sleep(GRIPPER_STILL)


def check_joint_count(positions: Sequence[float], joints: Sequence[str]) -> None:
    if len(positions) != len(joints):
        raise InputError(
            f"{len(positions)} values were given for {len(joints)} joints: {', '.join(joints)}."
        )
