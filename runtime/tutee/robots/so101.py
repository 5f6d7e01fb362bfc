"""The SO-101 follower arm."""

import math
import struct
from typing import Annotated

from msgspec import Meta

from tutee._native.driver_io import Command, Mode, Reading
from tutee.config.settings import Section
from tutee.robots import feetech
from tutee.robots.bodies.so101 import so101_body
from tutee.robots.description import Axis, Limits, RestRegion, Robot, chain_urdf, fingerprint
from tutee.robots.driver import DriverError, PolledDriver, locate
from tutee.robots.grasp import GraspSense
from tutee.robots.so101_calibration import JOINTS, NAMES, read_calibration
from tutee.robots.so101_effort import EffortEstimate
from tutee.robots.so101_servos import Servos, ServoState
from tutee.world.body import Body

RATE = 100
# A point on each joint's axis, and its direction. At zero the forearm points forward, level.
GEOMETRY = [
    ((0.03884, 0, 0.0624), (0, 0, -1)),
    ((0.06923, 0, 0.1166), (0, 1, 0)),
    ((0.09723, 0, 0.22917), (0, 1, 0)),
    ((0.23213, 0, 0.23437), (0, 1, 0)),
    ((0.29323, -0.00018, 0.23437), (-1, 0, 0)),
]
TIP, TIP_ROLL = (0.39136, 0, 0.22647), 0.0487  # of the fixed jaw
MAX_ANGLE = 2.74  # radians; the wrist's roll is calibrated as a full turn, but has stops
ALARM_TICKS = 20  # the servos now and then report one wild temperature or voltage

# From TORQUE_ENABLE on: on, acceleration, position, time, speed (0 is the most), torque limit.
# All are sent with every goal, because a servo that has lost power forgets them.
GOAL = struct.Struct("<BBHHHH")
FULL_ACCELERATION, FULL_TORQUE = 254, 1000

# What LeRobot stores in a follower. The factory's P of 32 shakes, and its replies wait 0.5 ms.
SERVO_SETTINGS = {feetech.RETURN_DELAY: b"\0", feetech.GAINS: bytes([16, 32, 0])}  # P, D, I
GRIPPER_SETTINGS = {  # so that a stalled gripper does not burn out
    feetech.MAX_TORQUE: struct.pack("<H", 500),  # thousandths
    feetech.MAX_CURRENT: struct.pack("<H", 250),  # of 6.5 mA
    feetech.OVERLOAD_TORQUE: bytes([25]),  # per cent
}

# Folded, the arm rests on itself and on the table. The model then has them overlap by 2 cm: the
# calibrated zeros are a few degrees off the drawing's, and the joints have play.
REST = RestRegion(
    lower=[-math.pi, -math.pi, math.radians(80), -math.pi, -math.pi],
    upper=[math.pi, math.radians(-85), math.pi, math.pi, math.pi],
    depth=0.025,
    folding=0.02,
)

Volts = Annotated[float, Meta(ge=4, le=14)]


class So101(PolledDriver):
    """Owns the servo bus, the servos' newest states, and whether the arm has been left limp."""

    range_margin = 0.03  # a servo takes a goal outside its range to the nearest end
    reading_advice = "Run `tutee calibrate`, and take each joint to both its ends"

    class Settings(Section, frozen=True):
        port: Annotated[str, Meta(min_length=1)]
        calibration: str
        grip_effort: Annotated[float, Meta(ge=0.05, le=0.5)] = 0.25
        hottest: Annotated[int, Meta(ge=30, le=70)] = 65
        volts: tuple[Volts, Volts] = (4.5, 13.5)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._motors = read_calibration(locate(settings.calibration))
        self._servos: Servos | None = None
        self._sense = GraspSense(1 / RATE)
        self._grip_goal = math.nan
        self._limp = False
        self._effort = EffortEstimate()
        ends = [motor.travel / 2 for motor in self._motors[:-1]]
        upper = [min(end, MAX_ANGLE) for end in ends]
        axes = [
            Axis(name, *place, -end, end)
            for name, place, end in zip(JOINTS, GEOMETRY, ends, strict=True)
        ]
        self.robot = Robot(
            model="SO-101",
            joints=list(JOINTS),
            limits=Limits([-end for end in upper], upper, [2.0] * 5, [10.0] * 5, [200.0] * 5),
            rate_hz=RATE,
            urdf=chain_urdf(axes, TIP, (TIP_ROLL, 0, 0)),
            tool="tool",
            lag=0.06,
            tolerance=0.04,
            sag=0.16,  # the servos have no integrator
            floats=False,
            has_gripper=True,
            simulated=False,
            calibration=fingerprint(self._motors),
            force_limit=10.0,
            contact_force=6.0,
            effort_teaches=False,
            rest=REST,
        )

    def body(self) -> Body:
        return so101_body(self.robot.kinematics(), self._motors[-1].travel)

    def connect(self) -> None:
        self._servos = servos = Servos(self._settings.port, self._motors)
        servos.check_calibration()
        servos.use_one_turn()
        if servos.ids[-1] not in servos.powered():  # the power was off, so it grips nothing
            self._grip_goal = math.nan
        for ids, settings in ((servos.ids, SERVO_SETTINGS), (servos.ids[-1:], GRIPPER_SETTINGS)):
            for address, value in settings.items():
                servos.configure(address, dict.fromkeys(ids, value))
        acceleration = bytes([FULL_ACCELERATION])
        servos.bus.write(feetech.MAX_ACCELERATION, dict.fromkeys(servos.ids, acceleration))
        self._states, self._alarm_ticks = servos.wait_for_states(), 0
        if self._alarm():
            raise DriverError(self._alarm())

    def read(self, reading: Reading) -> bool:
        assert self._servos
        if not (states := self._servos.states()):
            return False
        self._states = states
        self._alarm_ticks = self._alarm_ticks + 1 if self._alarm() else 0
        if self._alarm_ticks >= ALARM_TICKS:
            raise DriverError(self._alarm())
        reading.positions, reading.gripper = self._servos.pose(states)
        reading.effort = self._effort.estimate(reading.positions, states[:-1])
        reading.grip = self._sense(reading.gripper, self._grip_goal)
        return True

    def write(self, command: Command) -> None:
        assert self._servos
        *arm, gripper = self._motors
        goals = {}
        self._effort.note(command)
        if command.mode == Mode.GUIDE:  # no goals: each would turn its servo's torque back on
            self._servos.release([motor.id for motor in arm])
            self._limp = True
        elif command.mode != Mode.OFF or self._limp:  # a limp arm is caught where it is
            for motor, angle in zip(arm, command.positions, strict=True):
                goals[motor.id] = _goal(motor.steps(angle / motor.travel + 0.5), 1.0)
            self._limp = False
        if command.mode != Mode.OFF and not math.isnan(command.gripper):
            self._grip_goal = command.gripper
            goals[gripper.id] = _goal(gripper.steps(command.gripper), self._settings.grip_effort)
        if goals:
            self._servos.bus.write(feetech.TORQUE_ENABLE, goals)

    def close(self) -> None:
        servos, self._servos = self._servos, None
        if servos:
            servos.close()

    def vitals(self) -> dict[str, float]:
        assert self._servos
        return {
            "celsius": max(state.celsius for state in self._states),
            "volts": min(state.volts for state in self._states),
            "skipped_packets": self._servos.skipped,
        }

    def _alarm(self) -> str:
        return next(filter(None, map(self._servo_alarm, NAMES, self._states)), "")

    def _servo_alarm(self, name: str, state: ServoState) -> str:
        low, high = self._settings.volts
        if state.celsius > self._settings.hottest:
            return f"{name} is at {state.celsius} °C. Support the arm, switch it off, let it cool"
        if not low <= state.volts <= high:
            return f"{name} has {state.volts:g} V, not {low:g} to {high:g}. Check the power supply"
        # A gripper that holds something is stalled by design.
        alarms = state.alarms & ~feetech.OVERLOAD if name == "gripper" else state.alarms
        if raised := [alarm for bit, alarm in feetech.ALARMS.items() if alarms & bit]:
            return f"{name} reports {' and '.join(raised)}. Support the arm, switch it off and on"
        return ""


def _goal(steps: int, effort: float) -> bytes:
    return GOAL.pack(1, FULL_ACCELERATION, steps, 0, 0, round(effort * FULL_TORQUE))
