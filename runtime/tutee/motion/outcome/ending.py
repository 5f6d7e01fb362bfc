"""How things stood before and after one demonstration or run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from tutee.arrays import Array
from tutee.motion.canonical import to_canonical
from tutee.motion.curves import lengths
from tutee.motion.tracks import ObjectShape
from tutee.motion.trajectory import Trajectory
from tutee.world.body import closed_below

# These stand among the objects' names, which never hold a control character.
TOOL, LOAD = "\0tool", "\0load"  # the load is whatever was in the hand as the motion began
AT_REST = 0.25  # seconds over which an object's sightings are averaged
NO_SHAPE = ObjectShape()

T = TypeVar("T")


@dataclass(frozen=True)
class Ending:
    """start     name -> (7,) pose as the motion began
    end       name -> (7,) pose afterwards, of only what was seen then; TOOL is among them
    noise     the standard deviation of one sighting along an axis, in metres
    holding   whether the fingers hold something, if they can tell
    let_go    the tool's x y z each time that the gripper opened
    inferred  the objects whose end was not seen, and is where the hand left them
    """

    start: Mapping[str, Array]
    end: Mapping[str, Array]
    shapes: Mapping[str, ObjectShape] = field(default_factory=dict)
    noise: float = 0.0
    holding: bool | None = None
    let_go: tuple[Array, ...] = ()
    inferred: frozenset[str] = frozenset()

    @classmethod
    def of(cls, motion: Trajectory, holding: bool | None = None) -> Self:
        """From a clean recording of the tool's pose, with the objects' tracks."""
        (motion,) = to_canonical([motion])
        start, end = {**motion.objects, TOOL: motion.positions[0]}, {TOOL: motion.positions[-1]}
        noises = [0.0]
        for name, (rows, track) in motion.tracks.changes.items():
            seen = np.asarray(np.isfinite(track).all(axis=1))
            noises.append(noise_in(track[seen]))
            if seen[-1]:
                is_recent = motion.time[rows] >= motion.time[-1] - AT_REST
                is_recent[-1] = True
                end[name] = resting_pose(track[seen & is_recent])
        openings = np.ones(1) if motion.gripper is None else motion.gripper
        closed = openings < closed_below(openings)
        let_go = motion.positions[np.flatnonzero(closed[:-1] & ~closed[1:]), :3]
        return cls(start, end, motion.shapes, max(noises), holding, tuple(let_go))

    def latest(self, name: str) -> Array:
        """An object that was not seen again is taken to have stayed."""
        return self.end[name] if name in self.end else self.start[name]

    def shape(self, name: str) -> ObjectShape:
        return self.shapes.get(name, NO_SHAPE)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """`names` gives, for each new name, the object that has it from now on."""

        def with_names(values: Mapping[str, T]) -> dict[str, T]:
            kept = {name: value for name, value in values.items() if name not in names}
            return kept | {new: values[old] for new, old in names.items() if old in values}

        start, end = with_names(self.start), with_names(self.end)
        return replace(self, start=start, end=end, shapes=with_names(self.shapes))


def resting_pose(sightings: Array) -> Array:
    """One pose for the (count, 7) last ones: without their noise, if the object is at rest."""
    middle = np.median(sightings[:, :3], axis=0)
    is_still = lengths(middle - sightings[-1, :3]) <= 4 * noise_in(sightings)
    return np.concatenate([middle, sightings[-1, 3:]]) if is_still else np.array(sightings[-1])


def noise_in(sightings: Array) -> float:
    """From third differences, which smooth motion hardly enters. Their variance is 20 times the
    noise's, and the median of a normal's size is 0.674 of its deviation."""
    if len(sightings) < 5:
        return 0.0
    return float(np.median(np.abs(np.diff(sightings[:, :3], 3, axis=0))) / (0.674 * 20**0.5))
