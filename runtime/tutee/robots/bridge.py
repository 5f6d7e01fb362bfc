"""Any program that trades states for commands over ZeroMQ is a robot. See docs/bridge.md."""

import math
import os
import time
from typing import Annotated, Any, Literal

import msgspec
import zmq
from msgspec import Meta

from tutee._native.driver_io import Command, Grip, Mode, Reading
from tutee.robots.driver import DriverError, PolledDriver, locate
from tutee.robots.urdf_arm import UrdfArmSettings, read_urdf
from tutee.world.body import Body

CONNECT_TIMEOUT = 500  # milliseconds, for a program to send its first state
MAX_MESSAGE_SIZE = 1 << 16  # bytes
MAX_MESSAGES = 16  # in a tick, so that a flood cannot hold up the loop
OVERDUE = 2.5  # times the usual interval between states
LONGEST_WAIT = 0.08  # seconds since the last state; at 0.1 the loop takes the robot for silent
INTERVAL_GAIN = 0.05  # of the running mean of those intervals

Value = Annotated[float, Meta(ge=-1e6, le=1e6)]


class State(msgspec.Struct, forbid_unknown_fields=True):
    positions: list[Value] = []
    effort: list[Value] | None = None
    gripper: Annotated[float, Meta(ge=0, le=1)] | None = None
    grip: Literal["unknown", "moving", "grasped", "empty"] = "unknown"
    fault: str = ""


class Bridge(PolledDriver):
    """Owns a socket file, whose permissions keep other users out, and the one program's address.

    A command is only ever the answer to a state, so none can wait in a queue and arrive late.
    """

    class Settings(UrdfArmSettings, frozen=True, kw_only=True):
        socket: Annotated[str, Meta(pattern=r"^(?![a-z]+://).")]
        urdf: str
        name: str = "bridged arm"
        gripper: bool = False
        group: bool = False

    def __init__(self, settings: Settings) -> None:
        self._settings, self._path = settings, locate(settings.socket)
        self._context: zmq.Context[Any] | None = None
        self._unanswered = False  # whether a state awaits its answer
        self.robot = settings.robot(settings.name, read_urdf(settings.urdf), settings.gripper)
        self._is_moving = False
        self._heard_at, self._interval = -math.inf, 1 / settings.rate_hz

    def body(self) -> Body:
        return self._settings.body(self.robot, self._settings.urdf, {})

    def connect(self) -> None:
        if self._path.exists() and not self._path.is_socket():  # binding would delete it
            raise DriverError(f"{self._path} is not a socket. Set [robot] socket to a new path")
        self._context = zmq.Context()  # its thread inherits the loop's priority, as it should
        self._socket = self._context.socket(zmq.ROUTER)
        self._socket.maxmsgsize, self._socket.hwm = MAX_MESSAGE_SIZE, MAX_MESSAGES
        umask = os.umask(0o117 if self._settings.group else 0o177)
        try:
            self._socket.bind(f"ipc://{self._path}")
        finally:
            os.umask(umask)
        if not self._socket.poll(CONNECT_TIMEOUT):
            raise DriverError(
                f"no program is sending states to {self._path}. Start it, then run `tutee enable`"
            )
        # The first sender is the robot, until the next fault. Its first state may be an old one.
        self._program = self._socket.recv_multipart()[0]
        self._socket.poll(CONNECT_TIMEOUT)

    def read(self, reading: Reading) -> bool:
        state, self._unanswered = None, False
        self._wait_if_overdue()
        for _ in range(MAX_MESSAGES):
            if not self._socket.poll(0):
                break
            sender, *_, message = self._socket.recv_multipart()
            if sender == self._program:
                state, self._unanswered = self._decode(message), True
        if state is None:
            return False
        before, self._heard_at = self._heard_at, time.monotonic()
        interval = min(self._heard_at - before, OVERDUE * self._interval)
        self._interval += INTERVAL_GAIN * (interval - self._interval)
        reading.positions = state.positions
        reading.effort = state.effort or [math.nan] * len(state.positions)
        reading.gripper = math.nan if state.gripper is None else state.gripper
        reading.grip = Grip[state.grip.upper()]
        return True

    def write(self, command: Command) -> None:
        self._is_moving = command.mode == Mode.TRACK
        if self._unanswered:
            self._unanswered = False
            answer = {
                "mode": Mode(command.mode).name.lower(),
                "positions": command.positions,
                "velocities": command.velocities,
                "stiffness": command.stiffness,
                "gripper": None if math.isnan(command.gripper) else command.gripper,
                "hand": command.hand,
            }
            self._socket.send_multipart([self._program, msgspec.msgpack.encode(answer)])

    def close(self) -> None:
        context, self._context = self._context, None
        if context:
            context.destroy(linger=50)

    def _wait_if_overdue(self) -> None:
        """Holds the loop while the program stalls. It can be sent nothing meanwhile, and a motion
        that went on would reach it as a jump, which feels like a blow."""
        silence = time.monotonic() - self._heard_at
        if self._is_moving and OVERDUE * self._interval < silence < LONGEST_WAIT:
            self._socket.poll(round(1000 * (LONGEST_WAIT - silence)))

    def _decode(self, message: bytes) -> State:
        try:
            state = msgspec.msgpack.decode(message, type=State)
        except msgspec.DecodeError as error:
            raise DriverError(f"the program sent a state that cannot be read: {error}") from None
        if state.fault:
            raise DriverError(state.fault[:500])
        for values in (state.positions, state.effort or state.positions):
            if len(values) != len(joints := self.robot.joints):
                raise DriverError(f"the program sent {len(values)} values for {', '.join(joints)}")
        return state
