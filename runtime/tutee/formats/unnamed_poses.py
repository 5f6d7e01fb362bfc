"""Tells from their values whether columns without telling names are a tool's pose."""

from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import NAME_THE_COLUMNS, Column

WITH_ANGLES = "x,y,z,rx,ry,rz"


def check_for_pose(columns: Sequence[Column], notes: list[str]) -> None:
    """Refuses what looks like a pose, which would play as joint angles, and notes what may be."""
    if len(columns) < 6:
        return
    loaded = [column.load() for column in columns[:16]]
    values = np.column_stack([each[:: len(each) // 500 + 1] for each in loaded])
    values = values[(np.abs(values) < 1e6).all(axis=1) & values.any(axis=1)]
    if not len(values):
        return
    for first in (3, 0):
        norms = np.linalg.norm(values[:, first : first + 4], axis=1)
        turns = np.ptp(values[:, first : first + 4], axis=0).any() or first == 3
        if len(columns) >= 7 and turns and np.quantile(np.abs(norms - 1), 0.9) < 0.005:
            raise _refusal("four of them make a unit quaternion", "x,y,z,qx,qy,qz,qw")

    place, angles = values[:, :3], values[:, 3:6]
    distance, radius = np.linalg.norm(place, axis=1), np.linalg.norm(place[:, :2], axis=1)
    largest = np.abs(angles).max()
    # Three joints in degrees seldom come to 250 together, and a tool is seldom nearer in mm.
    in_millimetres = 250 < distance.min() <= distance.max() < 3000 and largest <= 360
    in_metres = distance.max() < 1.5 and place[:, 2].min() > -0.2 and radius.max() > 0.2
    radians = angles if largest <= 2 * np.pi else np.radians(angles)
    # A Franka's bent elbow, its fourth joint, passes for a roll of up to 165°.
    may_be_elbow = len(columns) == 7 and -2.9 < np.median(radians[:, 0]) < 0
    may_be_elbow = may_be_elbow and np.median(np.abs(radians[:, 1])) < 1
    if (in_metres or in_millimetres) and not may_be_elbow and _points_down(radians):
        raise _refusal("they fit a place in reach, with the tool down", WITH_ANGLES)
    if in_millimetres and np.abs(place).max() > 360:
        raise _refusal("they fit a place in millimetres, and three angles", WITH_ANGLES)
    if len(columns) == 6 and radius.min() > 0.2 and place[:, 2].min() > 0 and distance.max() < 1.2:
        if np.median(np.linalg.norm(angles, axis=1)) > 2.3:
            raise _refusal("they fit a place in reach, with the tool turned over", WITH_ANGLES)
        notes.append(
            "Its names do not say what the columns are. They were read as joints, but the first "
            "three also fit a place in reach. If they are the tool's pose, name them, as in "
            f"--columns t,{WITH_ANGLES}."
        )


def _points_down(angles: Array) -> bool:
    """Whether the tool's z is mostly within 45° of down, as a rotation vector or roll and pitch."""
    size = np.maximum(np.linalg.norm(angles, axis=1), 1e-9)
    as_vector = np.cos(size) + (angles[:, 2] / size) ** 2 * (1 - np.cos(size))
    as_euler = np.where(np.abs(angles[:, 0]) > 2.3, np.cos(angles[:, 0]) * np.cos(angles[:, 1]), 1)
    return bool(min(np.median(as_vector), np.median(as_euler)) < -0.7)


def _refusal(reason: str, names: str) -> InputError:
    return InputError(
        f"Its names do not say what the columns are, and they look like a tool's pose: {reason}. "
        f"If so, name them in their order, as in --columns t,{names}, with no t if there is no "
        f"time column. If they are joints: {NAME_THE_COLUMNS}",
        "ambiguous_columns",
    )
