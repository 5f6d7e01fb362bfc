"""A motion as it was recorded or rolled out."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from tutee._native.recording_stats import size_of
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.tracks import ObjectShape, Track, Tracks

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
    tracks     name -> (samples, 7) its poses throughout, with NaN where it was not seen
    shapes     name -> its size and symmetry, where those are known
    keyframes  the times that the teacher marked

    An object may be given as (samples, 7). That becomes its track, and its first pose is kept.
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
        tracks: Mapping[str, ArrayLike] | None = None,
        shapes: Mapping[str, ObjectShape | Mapping[str, Any]] | None = None,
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
        self.objects, self.tracks = _read_objects(objects or {}, tracks or {}, samples)
        self.shapes = {
            name: _read_shape(name, shape)
            for name, shape in (shapes or {}).items()
            if name in self.objects
        }
        self.keyframes = tuple(_numbers("keyframes", keyframes).ravel().tolist())

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Trajectory":
        """Some of the samples, chosen by a slice, a mask or indices."""
        objects, tracks = dict(self.objects), self.tracks
        if tracks:
            tracks = tracks.take(chosen := np.arange(len(self))[rows])
            for name, track in self.tracks.changes.items() if chosen[:1].any() else ():
                if (pose := track.last_seen(chosen[0])) is not None:
                    objects[name] = pose
        return self.replace(
            objects=objects,
            tracks=tracks,
            time=self.time[rows],
            positions=self.positions[rows],
            gripper=None if self.gripper is None else self.gripper[rows],
            effort=None if self.effort is None else self.effort[rows],
        )

    def replace(self, **changes: Any) -> "Trajectory":
        """A trajectory like this one, but for the given fields.

        New `objects` take the place of the tracks too. Tracks follow new samples by their times.
        """
        if "objects" in changes:
            changes.setdefault("tracks", None)
        elif self.tracks and np.size(time := changes.get("time", self.time)) != len(self):
            changes.setdefault("tracks", self.tracks_at(time))
        return Trajectory(**vars(self) | changes)

    def tracks_at(self, time: ArrayLike) -> Tracks:
        """The tracks at other times, on the clock of a trajectory whose time rises."""
        return self.tracks.take((np.searchsorted(self.time, time, "right") - 1).clip(0))

    def __repr__(self) -> str:
        return f"Trajectory({len(self)} samples of {' '.join(self.names)}, {self.duration:.3g} s)"

    @property
    def duration(self) -> float:
        return size_of(self.time[:, None])

    @property
    def is_pose(self) -> bool:
        return is_pose(self.names)


def _read_objects(
    objects: Mapping[str, ArrayLike], tracks: Mapping[str, ArrayLike], samples: int
) -> tuple[dict[str, Array], Tracks]:
    given = {name: _numbers(f"the pose of {name}", each) for name, each in objects.items()}
    firsts = {name: each for name, each in given.items() if each.shape == (len(POSE_NAMES),)}
    whole: dict[str, ArrayLike] = {name: given[name] for name in given if name not in firsts}
    changes: dict[str, Track] = {}
    if isinstance(tracks, Tracks) and tracks.samples == samples:
        changes |= tracks.changes
    else:
        whole |= tracks
    for name, values in whole.items():
        if (poses := _numbers(f"the track of {name}", values)).shape != (samples, len(POSE_NAMES)):
            raise InputError(
                f"the pose of {name} has shape {poses.shape}; it needs (7,), or ({samples}, 7) for "
                "one at each sample."
            )
        changes[name] = Track.of(np.arange(samples), poses)
    for name, (_, poses) in changes.items():
        if name not in firsts and len(seen := poses[np.isfinite(poses).all(axis=1)]):
            firsts[name] = seen[0]
    return firsts, Tracks(samples, {name: changes[name] for name in changes if name in firsts})


def _read_shape(name: str, shape: ObjectShape | Mapping[str, Any]) -> ObjectShape:
    fields = msgspec.structs.asdict(shape) if isinstance(shape, ObjectShape) else shape
    try:
        plain = msgspec.to_builtins(fields, enc_hook=lambda value: np.asarray(value).tolist())
        return msgspec.convert(plain, ObjectShape)
    except msgspec.ValidationError as error:
        raise InputError(
            f"The shape of {name} is wrong: {error}. Give its size, hollow and symmetry."
        ) from error


def _numbers(what: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    try:
        array = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers only, in rows of one length.") from error
    if shape is not None and array.shape != shape:
        raise InputError(f"{what} has shape {array.shape}; it needs {shape}.")
    return array
