"""The Franka Research 3, under joint impedance control at 1 kHz through pylibfranka.

Control is by torque, so that guiding and stiffness need no change of mode, and a late tick is no
discontinuity. While it is disabled there is no control at all, and the robot holds itself.
"""

import math
import re
import socket
from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
import pylibfranka
from msgspec import Meta
from pylibfranka import RobotMode

from tutee._native.driver_io import Command, Mode, Reading
from tutee._native.impedance import ImpedanceController
from tutee.config.settings import Section
from tutee.errors import InputError
from tutee.robots.bodies.franka import franka_body
from tutee.robots.description import FORCE_LIMIT, Axis, Limits, Robot, chain_urdf, fingerprint
from tutee.robots.driver import DriverError, PolledDriver, ordinary_priority
from tutee.robots.franka_hand import Hand
from tutee.world.body import Body

RATE = 1000
PORT = 1337
OLDEST_SDK = (0, 21, 3)  # older ones abort the process if the robot rejects a stop in a reflex

# The robot allows less speed near the end of a joint's travel. These ranges stop short by enough
# that braking at ACCELERATION from VELOCITY stays under that curve.
AXES = [
    Axis("fr3_joint1", (0, 0, 0.333), (0, 0, 1), -2.69, 2.69),
    Axis("fr3_joint2", (0, 0, 0.333), (0, 1, 0), -1.67, 1.67),
    Axis("fr3_joint3", (0, 0, 0.649), (0, 0, 1), -2.80, 2.80),
    Axis("fr3_joint4", (0.0825, 0, 0.649), (0, -1, 0), -2.92, -0.28),
    Axis("fr3_joint5", (0, 0, 1.033), (0, 0, 1), -2.79, 2.79),
    Axis("fr3_joint6", (0, 0, 1.033), (0, -1, 0), 0.72, 4.34),
    Axis("fr3_joint7", (0.088, 0, 1.033), (0, 0, -1), -3.00, 3.00),
]
FLANGE = np.array([0.088, 0, 0.926])  # with every joint at zero; it then points down
HAND_TIP, HAND_TURN = (0.0, 0.0, 0.1034), math.pi / 4
VELOCITY = [1.5, 1.5, 1.5, 1.5, 2.5, 2.5, 2.5]
ACCELERATION = [5.0, 2.5, 3.5, 4.0, 10.0, 5.5, 10.0]
JERK = 200.0  # times the arm's inertia, this stays under the robot's 1000 N·m/s

NO_EFFORT = [math.nan] * 7
REFLEX_MARGIN = 0.9  # of the robot's own threshold, so that the force limit acts before a reflex

HAND_POLL_TICKS = 10  # the Hand reports less often than this

USER_STOPPED = (
    "it is in the mode User Stopped. Release its stop button, choose Execution in place of "
    "Programming in Desk, and check that no Watchman safety rule forbids FCI. Then run "
    "`tutee enable`"
)
MODE_PROBLEMS = {
    RobotMode.UserStopped: USER_STOPPED,
    RobotMode.Reflex: "a reflex has stopped it. Clear what it met, then run `tutee enable`",
    RobotMode.Other: "it is not ready. Unlock its joints and activate FCI in Desk",
}

Offset = Annotated[float, Meta(ge=-1, le=1)]
Threshold = Annotated[float, Meta(gt=0, le=100)]


class Franka(PolledDriver):
    """Owns libfranka's connection, its torque control while the arm is enabled, and the Hand."""

    keeps_time = True

    class Settings(Section, frozen=True):
        host: Annotated[str, Meta(min_length=1)]
        hand: bool = True
        grip_force: Annotated[float, Meta(gt=0, le=70)] = 30.0
        tool: tuple[Offset, Offset, Offset] | None = None
        payload: Annotated[float, Meta(ge=0, le=3)] = 0.0
        payload_centre: tuple[Offset, Offset, Offset] = HAND_TIP
        collision_torque: Annotated[tuple[Threshold, ...], Meta(min_length=7, max_length=7)] = (
            *(30.0, 30.0, 25.0, 25.0),
            *(10.0, 10.0, 8.0),
        )
        collision_force: Threshold = 40.0
        collision_moment: Threshold = 20.0

    def __init__(self, settings: Settings) -> None:
        sdk = version("pylibfranka")
        if tuple(map(int, re.findall(r"\d+", sdk))) < OLDEST_SDK:
            raise InputError(
                f"pylibfranka {sdk} can abort during a reflex. Run "
                "`pip install 'pylibfranka>=0.21.3'`.",
                "bad_config",
            )
        self._settings = settings
        self._tool = settings.tool or (HAND_TIP if settings.hand else (0.0, 0.0, 0.0))
        self._arm: Any = None
        self._control: Any = None
        self._state: Any = None  # that has not been answered yet
        self._hand: Hand | None = None
        self._ticks = 0
        tip = FLANGE + np.multiply(self._tool, (1, -1, -1))
        lower, upper = [axis.lower for axis in AXES], [axis.upper for axis in AXES]
        self.robot = Robot(
            model="Franka FR3",
            joints=[axis.name for axis in AXES],
            limits=Limits(lower, upper, VELOCITY, ACCELERATION, [JERK] * 7),
            rate_hz=RATE,
            urdf=chain_urdf(AXES, tip, (math.pi, 0, HAND_TURN * settings.hand)),
            tool="tool",
            lag=0.0,
            tolerance=0.04,
            floats=True,
            has_gripper=settings.hand,
            simulated=False,
            calibration=fingerprint(self._tool, settings.hand),
            force_limit=min(FORCE_LIMIT, REFLEX_MARGIN * settings.collision_force),
        )

    def body(self) -> Body:
        return franka_body(self.robot.kinematics(), self._settings.hand)

    def connect(self) -> None:
        settings = self._settings
        try:  # libfranka would wait a minute for a robot that is switched off
            socket.create_connection((settings.host, PORT), timeout=1).close()
        except OSError as error:
            raise DriverError(
                f"{settings.host} does not answer ({error.strerror or error}). Switch the robot "
                "on, check its cable, and activate FCI in Desk"
            ) from None
        try:
            with ordinary_priority():  # this also undoes libfranka's own rise to priority 99
                self._arm = pylibfranka.Robot(settings.host, pylibfranka.RealtimeConfig.kIgnore)
        except Exception as error:  # pylibfranka has no class for a version mismatch
            if "incompatible" in str(error).lower():
                raise DriverError(f"it needs system version 5.9 or later ({error})") from None
            raise
        if self._arm.read_once().robot_mode == RobotMode.Reflex:
            self._arm.automatic_error_recovery()
        self._check_tool(self._idle_state())
        self._configure()
        self._dynamics = self._arm.load_model()
        if settings.hand:
            self._hand = Hand(settings.host, settings.grip_force)
            self._hand.connect()

    def read(self, reading: Reading) -> bool:
        self._state, self._reading = None, reading
        if hand := self._hand:
            if self._ticks % HAND_POLL_TICKS == 0:
                self._poll_hand(hand)
            self._ticks += 1
            reading.gripper, reading.grip = hand.opening, hand.grip
        try:
            state = self._control.readOnce()[0] if self._control else self._idle_state()
        except pylibfranka.ControlException as error:
            self._control = None
            if self._arm.read_once().robot_mode == RobotMode.UserStopped:
                raise DriverError(USER_STOPPED) from None
            raise DriverError(f"{error}. Clear the cause, then run `tutee enable`") from None
        except pylibfranka.NetworkException as error:
            raise DriverError(f"the link is lost ({error}). Check its cable and Desk") from None
        self._state, reading.positions = state, state.q
        external = state.tau_ext_hat_filtered
        if self._control and external[1] == state.tau_J[1]:  # a simulator that estimates nothing
            reading.effort = NO_EFFORT
        else:  # libfranka gives the measured torque less its model's: that on the surroundings
            reading.effort = [-torque for torque in external]
        return True

    def write(self, command: Command) -> None:
        state, self._state = self._state, None
        if state is None or command.mode == Mode.OFF:
            self._control = None  # libfranka ends the motion, and the robot holds itself
        elif self._control is None:
            self._controller = ImpedanceController(self._dynamics, RATE)
            self._control = self._arm.start_torque_control()
        else:
            torques = self._controller.torques(state, self._reading, command)
            self._control.writeOnce(pylibfranka.Torques(torques))
        if self._hand:
            self._hand.write(command.gripper)

    def close(self) -> None:
        hand, self._hand = self._hand, None
        if hand:
            hand.close()
        self._control = self._state = self._arm = None

    def _poll_hand(self, hand: Hand) -> None:
        try:
            hand.poll()
        except OSError as error:
            raise DriverError(f"the link to the Hand is lost ({error}). Check its cable") from None

    def _idle_state(self) -> Any:
        state = self._arm.read_once()
        if state.robot_mode in MODE_PROBLEMS:
            raise DriverError(MODE_PROBLEMS[state.robot_mode])
        return state

    def _check_tool(self, state: Any) -> None:
        """The floor and the speed cap guard the tool, so it must be where Desk has it."""
        theirs = state.F_T_EE[12:15]
        if math.dist(theirs, self._tool) > 0.002:
            raise DriverError(
                f"Desk has the tool at {[round(value, 4) for value in theirs]} m from the flange, "
                f"and tutee at {list(self._tool)}. Set [robot] tool, or correct it in Desk"
            )

    def _configure(self) -> None:
        settings = self._settings
        inertia = 0.4 * settings.payload * 0.05**2 * np.eye(3)  # as of a ball of 5 cm radius
        self._arm.set_load(settings.payload, settings.payload_centre, inertia.ravel().tolist())
        torques = settings.collision_torque
        forces = [settings.collision_force] * 3 + [settings.collision_moment] * 3
        self._arm.set_collision_behavior(torques, torques, forces, forces)
