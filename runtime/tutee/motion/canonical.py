"""The canonical coordinates, which every model works in.

Joints are taken as they are. A pose becomes x y z qw qx qy qz, with a quaternion whose sign never
flips. That has no singularity, so a turn of any size keeps the direction it was shown in, and a
model can treat all seven numbers alike; the controller restores the quaternion's unit length.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.curves import interpolate
from tutee.motion.trajectory import POSE_NAMES, Trajectory, is_pose

GRIPPER_IDLE = 0.05  # of its range: a gripper that moves less has not acted
LARGEST = 1e12  # no position is this large in any unit, and squares of it still add up


def canonical_names(names: Sequence[str]) -> list[str]:
    return list(POSE_NAMES if is_pose(names) else names)


def to_canonical(demos: Sequence[Trajectory]) -> list[Trajectory]:
    """Clean demonstrations in one order of columns, with quaternions that start on one side."""
    names = canonical_names(demos[0].names)
    canonical: list[Trajectory] = []
    for index, demo in enumerate(demos):
        if set(demo.names) != set(names):
            raise InputError(
                f"Demonstration {index} has the columns {demo.names}, and the first has "
                f"{demos[0].names}. Fit only recordings of the same joints together."
            )
        if demo.names != names:
            order = [demo.names.index(name) for name in names]
            effort = None if demo.effort is None else demo.effort[:, order]
            demo = demo.replace(positions=demo.positions[:, order], names=names, effort=effort)
        if canonical and demo.is_pose and demo.positions[0, 3:] @ canonical[0].positions[0, 3:] < 0:
            demo = demo.replace(positions=demo.positions * [1, 1, 1, -1, -1, -1, -1])
        canonical.append(demo)
    return canonical


def read_position(
    what: str, values: ArrayLike, columns: Sequence[int], pose: bool, near: Array | None = None
) -> Array:
    """A caller's position, checked and made canonical, with its quaternion on `near`'s side."""
    try:
        position = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        position = np.empty(0)
    if position.shape != (len(columns),) or not np.abs(position).max() < LARGEST:
        raise InputError(f"The {what} is {values!r}. Give {len(columns)} finite numbers.")
    position = position.take(columns)
    if pose:
        length = np.linalg.norm(position[3:])
        if not 0.5 < length < 2:
            raise InputError(
                f"The {what}'s quaternion has length {length:.3g}, so it is no orientation. "
                "Give a unit quaternion, in the skill's order of columns."
            )
        position[3:] /= -length if near is not None and position[3:] @ near[3:] < 0 else length
    return position


def resample(demo: Trajectory, count: int) -> Array:
    """A clean demonstration's positions at `count` even phases."""
    return interpolate(np.linspace(0, demo.time[-1], count), demo.time, demo.positions)


def gripper_of(demo: Trajectory) -> Array | None:
    """A clean demonstration's gripper at even phases, or None if it never opened or closed."""
    if demo.gripper is None or np.ptp(demo.gripper) < GRIPPER_IDLE:
        return None
    count = int(np.clip(100 * demo.time[-1], 500, 10_000))
    phases: Array = np.linspace(0, demo.time[-1], count)
    return np.interp(phases, demo.time, demo.gripper)
