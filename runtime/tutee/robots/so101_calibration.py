"""An SO-101's calibration, in LeRobot's format: reading it, and finding it from a sweep."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from tutee.errors import InputError
from tutee.robots.driver import DriverError
from tutee.robots.feetech import STEPS

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
NAMES = (*JOINTS, "gripper")
MIDDLE = STEPS // 2 - 1
# In steps. The gripper travels about 1400, and no joint but the roll more than about 2700.
MIN_TRAVEL, MAX_TRAVEL = 500, 3400
SEAM_MARGIN = 10  # steps from where the position wraps between 4095 and 0

Step = Annotated[int, Meta(ge=0, lt=STEPS)]


class ServoCalibration(msgspec.Struct, frozen=True):
    """A joint's zero is the middle of its range."""

    id: Annotated[int, Meta(ge=0, le=253)]
    drive_mode: int  # 1 if it turns the other way
    homing_offset: Annotated[int, Meta(ge=-MIDDLE, le=MIDDLE)]  # the servo subtracts this
    range_min: Step
    range_max: Step

    @property
    def travel(self) -> float:
        """Radians, from one end to the other."""
        return (self.range_max - self.range_min) * math.tau / STEPS

    def fraction(self, steps: int) -> float:
        """0 at the low end, and 1 at the high."""
        fraction = (steps - self.range_min) / (self.range_max - self.range_min)
        return 1 - fraction if self.drive_mode else fraction

    def steps(self, fraction: float) -> int:
        fraction = 1 - fraction if self.drive_mode else fraction
        steps = round(self.range_min + fraction * (self.range_max - self.range_min))
        return min(max(steps, 0), STEPS - 1)


def read_calibration(path: Path) -> list[ServoCalibration]:
    """In the order of NAMES."""
    try:
        motors = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, ServoCalibration])
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", error)
    else:
        if not (problem := _problem(motors)):
            return [motors[name] for name in NAMES]
    raise InputError(
        f"The calibration {path} cannot be used: {problem}. Name this arm's file from LeRobot, or "
        "run `tutee calibrate`.",
        "bad_config",
    )


def calibrate(ids: Sequence[int], sweep: Iterable[Sequence[int]]) -> list[ServoCalibration]:
    """From the encoders' counts, with no offset, while each joint is taken to both its ends.

    Each offset puts the middle of the travel at MIDDLE, so the position never wraps inside it. The
    roll is not swept: its zero is the first sample.
    """
    counts = np.unwrap(np.array(list(sweep)), period=STEPS, axis=0)
    motors = []
    for name, servo, column in zip(NAMES, ids, counts.T.tolist(), strict=True):
        low, high = min(column), max(column)
        if name == "wrist_roll":
            low, high = column[0] - MIDDLE, column[0] - MIDDLE + STEPS - 1
        elif high - low < MIN_TRAVEL:
            raise DriverError(f"{name} hardly moved. Start again, and take it to both its ends")
        elif high - low > MAX_TRAVEL:
            raise DriverError(
                f"{name} turned {(high - low) * 360 / STEPS:.0f}°, which is more than it can. "
                "Check that its horn is tight and that the ids run from the base outwards"
            )
        # The register cannot hold 2048. That offset is one step less, which is 0.09°.
        offset = min((low + high) // 2 % STEPS - MIDDLE, MIDDLE)
        range_min = MIDDLE - (high - low) // 2
        motors.append(ServoCalibration(servo, 0, offset, range_min, range_min + high - low))
    return motors


def _problem(motors: dict[str, ServoCalibration]) -> str:
    if missing := [name for name in NAMES if name not in motors]:
        return f"it lacks {', '.join(missing)}"
    if len({motors[name].id for name in NAMES}) < len(NAMES):
        return "two motors have the same id"
    for name in NAMES:
        low, high = motors[name].range_min, motors[name].range_max
        if high - low < MIN_TRAVEL:
            return f"it leaves {name} almost no range"
        at_seam = low < SEAM_MARGIN or high >= STEPS - SEAM_MARGIN or high - low > MAX_TRAVEL
        if at_seam and name != "wrist_roll":
            return (
                f"the range of {name}, {low} to {high}, meets the place where its position wraps "
                "from 4095 to 0, so its ends and its zero are wrong"
            )
    return ""
