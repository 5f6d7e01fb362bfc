"""Finds the gripper's column, and scales it from 0 closed to 1 open."""

import re
from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import Column
from tutee.formats.options import ReadOptions
from tutee.formats.units import kind_of_unit
from tutee.formats.vocabulary import (
    SIDES,
    is_commanded,
    is_gripper,
    is_other_quantity,
    is_part_of_pose,
)

GRIPPER_FRACTION = "gripper_fraction"  # the name that tutee writes
# Values when closed and when open, from the makers' URDFs and the data sets' recorders.
KNOWN_RANGES = {
    GRIPPER_FRACTION: (0.0, 1.0),
    r"(panda|fer|fr3)_finger_joint\d": (0.0, 0.04),
    r"robotiq_85_left_knuckle_joint": (0.8, 0.0),
    r"robot_state/gripper_position": (1.0, 0.0),  # DROID
}
OPEN_WORDS = {"open", "opened", "opening", "openness", "aperture"}
CLOSED_WORDS = {"close", "closed", "closure", "closedness"}
GIVE_RANGE = "Give its values when closed and when open, as in --gripper 0,0.08."


def find_gripper(columns: Sequence[Column], arm_column: Column) -> Column | None:
    """The measured one, of the arm that `arm_column` belongs to."""
    side = _side(arm_column)
    found = [
        column
        for column in columns
        if is_gripper(column.name)
        and column.may_be_position
        and not (is_other_quantity(column.name) or is_part_of_pose(column.name))
        and not (side and _side(column) and side != _side(column))
    ]
    found.sort(key=lambda column: (is_commanded(column.name), _known_range(column) is None))
    return next((column for column in found if not np.isnan(column.load()).all()), None)


def read_opening(
    column: Column, options: ReadOptions, notes: list[str]
) -> tuple[Array | None, str]:
    """The opening, and its scale in words. A wrong scale would drop or crush what is held."""
    values = column.load()
    least, most = np.nanmin(values), np.nanmax(values)
    ends = options.gripper or _known_range(column)
    if not ends and (full := _full_scale(column, least, most)):
        ends = (0.0, full) if CLOSED_WORDS.isdisjoint(column.words) else (full, 0.0)
        if (OPEN_WORDS | CLOSED_WORDS).isdisjoint(column.words):
            notes.append(
                f"{column.name} was assumed to be 0 when closed and {full:g} when open. If it is "
                f"{most:.3g} when closed and 0 when open, give --gripper {most:.3g},0."
            )
    if ends:
        opening = np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)
        return opening, f"gripper, {ends[0]:g} closed to {ends[1]:g} open"
    if most - least <= 0.02 * abs(most):
        notes.append(
            f"{column.name} was left out: it never moves, and its scale is unknown. {GIVE_RANGE}"
        )
        return None, "left out: a gripper that never moves"
    raise InputError(
        f"{column.name} runs from {least:.3g} to {most:.3g}, and nothing says how far open that "
        f"is. {GIVE_RANGE}"
    )


def _side(column: Column) -> str:
    """Which of two arms it belongs to. The side in "left_finger" is a finger's."""
    name = re.sub(r"(left|right)_?(inner_|outer_)?(finger|knuckle)", "", column.name.lower())
    found = re.search("|".join([*sorted(SIDES), r"robot\d"]), name)
    return found[0] if found else ""


def _known_range(column: Column) -> tuple[float, float] | None:
    known = (ends for pattern, ends in KNOWN_RANGES.items() if re.search(pattern, column.name))
    return column.gripper_range or next(known, None)


def _full_scale(column: Column, least: float, most: float) -> float | None:
    """100 for percentages, 1 for fractions, and None for what may be metres or radians."""
    if kind_of_unit(column.unit) == "share":
        return 100.0
    if column.unit or not {"joint", "width", "qpos"}.isdisjoint(column.words):
        return None
    return 1.0 if least > -0.05 and most < 1.05 and not 0 < most < 0.15 else None
