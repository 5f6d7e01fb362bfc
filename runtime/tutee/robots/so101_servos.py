"""The six servos of an SO-101, leader or follower."""

import struct
from collections.abc import Mapping
from typing import NamedTuple

from tutee.robots import feetech
from tutee.robots.driver import DriverError
from tutee.robots.feetech import STEPS, Bus, Replies, signed
from tutee.robots.so101_calibration import NAMES, ServoCalibration

MAX_FAILED_READS = 8  # in a row
STATE = struct.Struct("<H2xHBB")  # from POSITION on: steps, load, tenths of a volt, °C
LIMITS = struct.Struct("<HH")
OFFSET_AND_MODE = struct.Struct("<HB")  # from HOMING_OFFSET on; mode 0 follows positions


class ServoState(NamedTuple):
    steps: int
    load: float  # the share of its voltage that the motor is given, either way
    volts: float
    celsius: int
    alarms: int


class Servos:
    """Owns an open bus, and the count of its bad replies. It never changes the torque unasked."""

    def __init__(self, port: str, motors: list[ServoCalibration] | None = None) -> None:
        self.bus = Bus(port)
        self.motors = motors or []
        self.ids = [motor.id for motor in self.motors] or list(range(1, len(NAMES) + 1))
        self.skipped = 0  # readings with a missing or corrupt reply
        self._failures = 0  # in a row

    def states(self) -> list[ServoState] | None:
        """None if a reply was missing or corrupt. A run of those is an error."""
        if not (replies := self._try_read(feetech.POSITION, STATE.size)):
            return None
        states = []
        for name, (alarms, registers) in zip(NAMES, replies.values(), strict=True):
            steps, load, tenths, celsius = STATE.unpack(registers)
            if steps >= STEPS:  # the sign bit too
                raise DriverError(
                    f"{name} reports step {signed(steps, feetech.POSITION_SIGN)}, outside its one "
                    "turn. Support the arm, and switch it off and on"
                )
            duty = load % feetech.LOAD_SIGN / 1000
            states.append(ServoState(steps, duty, tenths / 10, celsius, alarms))
        return states

    def wait_for_states(self) -> list[ServoState]:
        while not (states := self.states()):
            pass
        return states

    def pose(self, states: list[ServoState]) -> tuple[list[float], float]:
        """The joints' angles, and the gripper's opening."""
        *arm, opening = (m.fraction(s.steps) for m, s in zip(self.motors, states, strict=True))
        angles = [(each - 0.5) * m.travel for each, m in zip(arm, self.motors, strict=False)]
        return angles, min(max(opening, 0.0), 1.0)

    def use_one_turn(self) -> None:
        """Clears the bit with which an STS3215 counts turns, and may report a turn too many."""
        phases = self._read(feetech.PHASE, 1)
        counting = [servo for servo, (phase,) in phases.items() if phase & feetech.MULTI_TURN]
        if not counting:
            return
        if self.powered().intersection(counting):
            self.wait_for_states()  # if a powered servo's position changed, it would chase its goal
        self.configure(
            feetech.PHASE, {s: bytes([phases[s][0] & ~feetech.MULTI_TURN]) for s in counting}
        )

    def check_calibration(self) -> None:
        """With another offset or mode, or narrower limits, a goal would be another motion."""
        limits = map(LIMITS.unpack, self._read(feetech.POSITION_LIMITS, LIMITS.size).values())
        for name, motor, found, (low, high) in zip(
            NAMES, self.motors, self._offsets_and_modes(), limits, strict=True
        ):
            if found != (motor.homing_offset, 0) or low > motor.range_min or high < motor.range_max:
                raise DriverError(
                    f"{name} is not set up as the calibration file says. The file may be another "
                    "arm's. Name the right one, or run `tutee calibrate`"
                )

    def offsets(self) -> list[int]:
        """What each servo subtracts from its encoder's count."""
        return [offset for offset, _ in self._offsets_and_modes()]

    def powered(self) -> set[int]:
        """The servos whose torque is on."""
        return {servo for servo, on in self._read(feetech.TORQUE_ENABLE, 1).items() if any(on)}

    def release(self, ids: list[int]) -> None:
        self.bus.write(feetech.TORQUE_ENABLE, dict.fromkeys(ids, b"\0"))

    def store_calibration(self, motors: list[ServoCalibration]) -> None:
        """The torque must be off."""
        limits = {m.id: LIMITS.pack(m.range_min, m.range_max) for m in motors}
        offsets = {m.id: feetech.unsigned(m.homing_offset, feetech.OFFSET_SIGN) for m in motors}
        self.configure(feetech.POSITION_LIMITS, limits)
        self.configure(
            feetech.HOMING_OFFSET, {s: OFFSET_AND_MODE.pack(word, 0) for s, word in offsets.items()}
        )
        self.motors = motors

    def configure(self, address: int, values: Mapping[int, bytes]) -> None:
        """Sets registers in EEPROM, which wears, so only those that differ are written."""
        size = len(next(iter(values.values())))

        def differing() -> dict[int, bytes]:
            found = self._read(address, size)
            return {servo: value for servo, value in values.items() if found[servo] != value}

        if not (changes := differing()):
            return
        for register, data in (
            (feetech.LOCK, dict.fromkeys(changes, b"\0")),
            (address, changes),
            (feetech.LOCK, dict.fromkeys(changes, b"\1")),
        ):
            self.bus.write(register, data)
            self._read(feetech.LOCK, 1)  # waits, as a servo does not listen while it writes
        if refused := differing():
            name = NAMES[self.ids.index(next(iter(refused)))]
            raise DriverError(f"{name} did not store register {address}. Check the power supply")

    def close(self) -> None:
        self.bus.close()

    def _offsets_and_modes(self) -> list[tuple[int, int]]:
        found = self._read(feetech.HOMING_OFFSET, OFFSET_AND_MODE.size).values()
        return [
            (signed(offset, feetech.OFFSET_SIGN), mode)
            for offset, mode in map(OFFSET_AND_MODE.unpack, found)
        ]

    def _read(self, address: int, size: int) -> dict[int, bytes]:
        while not (replies := self._try_read(address, size)):
            pass
        return {servo: registers for servo, (_, registers) in replies.items()}

    def _try_read(self, address: int, size: int) -> Replies | None:
        replies = self.bus.read(self.ids, address, size)
        if len(replies) == len(self.ids):
            self._failures = 0
            return replies
        self.skipped, self._failures = self.skipped + 1, self._failures + 1
        if self._failures < MAX_FAILED_READS:
            return None
        lost = [name for name, servo in zip(NAMES, self.ids, strict=True) if servo not in replies]
        raise DriverError(
            f"no valid reply came from {', '.join(lost) if replies else 'any servo'}, "
            f"{MAX_FAILED_READS} times in a row. Check the arm's power supply, and the cables "
            "between its servos"
        )
