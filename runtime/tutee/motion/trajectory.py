"""A motion as it was recorded or rolled out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tutee._native.recording_stats import size_of
from tutee.arrays import Array
from tutee.errors import InputError

POSE_NAMES = ("x", "y", "z", "qw", "qx", "qy", "qz")


def is_pose(names: Sequence[str]) -> bool:
    return len(names) == len(POSE_NAMES) and set(names) == set(POSE_NAMES)


class Trajectory:
    """Positions over time, kept as given: NaN and repeated stamps are for `fit` to clean.

    time       (samples,) seconds
    positions  (samples, dimensions) radians or metres
    names      one per dimension; x y z with qw qx qy qz, in any order, make it a pose
    gripper    (samples,) 0 closed to 1 open
    effort     (samples, dimensions) external torque or force
    objects    name -> (7,) pose of an object in the base frame, as the motion began
    keyframes  the times that the teacher marked
    """

    def __init__(
        self,
        time: ArrayLike,
        positions: ArrayLike,
        names: Sequence[str] | None = None,
        *,
        gripper: ArrayLike | None = None,
        effort: ArrayLike | None = None,
        objects: Mapping[str, ArrayLike] | None = None,
        keyframes: Sequence[float] = (),
    ) -> None:
        self.time = _numbers("time", time)
        self.positions = _numbers("positions", positions)
        if self.positions.ndim == 1:
            self.positions = self.positions[:, None]
        if self.positions.ndim != 2 or self.time.shape != self.positions.shape[:1]:
            raise InputError(
                f"time has shape {self.time.shape} and positions {self.positions.shape}. "
                "Give one time for each row of positions."
            )
        samples, dimensions = self.positions.shape
        self.names = [f"j{i}" for i in range(dimensions)] if names is None else list(names)
        if len(self.names) != dimensions or len(set(self.names)) != dimensions:
            raise InputError(
                f"positions has {dimensions} columns, and the names are {self.names}. "
                "Give each column one name of its own."
            )
        self.gripper = None if gripper is None else _numbers("gripper", gripper, (samples,))
        self.effort = None if effort is None else _numbers("effort", effort, (samples, dimensions))
        self.objects = {
            name: _numbers(f"the pose of {name}", pose, (len(POSE_NAMES),))
            for name, pose in (objects or {}).items()
        }
        self.keyframes = tuple(_numbers("keyframes", keyframes).ravel().tolist())

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Trajectory":
        """Some of the samples, chosen by a slice, a mask or indices."""
        return self.replace(
            time=self.time[rows],
            positions=self.positions[rows],
            gripper=None if self.gripper is None else self.gripper[rows],
            effort=None if self.effort is None else self.effort[rows],
        )

    def replace(self, **changes: Any) -> "Trajectory":
        """A trajectory like this one, but for the given fields."""
        return Trajectory(**vars(self) | changes)

    def __repr__(self) -> str:
        return f"Trajectory({len(self)} samples of {' '.join(self.names)}, {self.duration:.3g} s)"

    @property
    def duration(self) -> float:
        return size_of(self.time[:, None])

    @property
    def is_pose(self) -> bool:
        return is_pose(self.names)


def _numbers(what: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    try:
        array = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers only, in rows of one length.") from error
    if shape is not None and array.shape != shape:
        raise InputError(f"{what} has shape {array.shape}; it needs {shape}.")
    return array
