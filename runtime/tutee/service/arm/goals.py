"""Goals as clients give them: joint positions, or the tool's pose."""

from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world.poses import as_pose


def check_joint_count(positions: Sequence[float], joints: Sequence[str]) -> None:
    if len(positions) != len(joints):
        raise InputError(
            f"{len(positions)} values were given for {len(joints)} joints: {', '.join(joints)}."
        )


def tool_goal(values: list[float], otherwise: Array) -> Array:
    """A pose. If the values are only x y z, it has the orientation of `otherwise`."""
    return np.array([*values, *otherwise[3:]]) if len(values) == 3 else as_pose(values, "The goal")
