"""Finds demonstrations that go round a known object on different sides, however close they are.

One demonstration is moved into the other's scene. They are on different sides if the object stands
between them: a blend of the two comes much nearer to it than either does. An object of unknown size
may be a post.
"""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import lengths
from tutee.motion.demo_set import DemoSet
from tutee.motion.object_frames import ObjectFrames
from tutee.motion.skill_record import SetAside
from tutee.motion.tracks import ObjectShape
from tutee.world import poses
from tutee.world.scene import box_bounds

NEARER = 0.4  # of the nearer path's clearance
MIN_CLEARANCE = 0.002  # metres; a path that comes nearer touches the object or passes over it
# A post of unknown size is this tall. Above its lower part, passing over it by chance is as likely
# as going round, so a path must keep further off to count.
POST, POST_LOWER, POST_CLEARANCE = 0.35, 0.1, 0.012
HAND = 0.05  # metres above an object in which the hand, or its load, may still hit it
FORK = 2.5  # times their usual distance, by which two paths have parted on purpose
POINTS, BLENDS = 300, 17


class _Solid(NamedTuple):
    """A box in an object's frame, and how far from it a path must stay to have gone round it."""

    lower: Array
    upper: Array
    clearance: float

    def gaps(self, points: Array) -> Array:
        return lengths(points - points.clip(self.lower, self.upper))


def other_ways_round(
    demo_set: DemoSet, frames: ObjectFrames | None, handled: Collection[str | None] = ()
) -> list[SetAside]:
    """Of aligned demonstrations with x y z. The way shown most often, or else first, is kept.
    The `handled` objects are grasped, pushed or put at, and so are not in the way."""
    between = _objects_between(demo_set, frames, handled)
    # Each demonstration leads the group of those that agree with it and with each other.
    everyone = range(len(demo_set.demos) if between else 0)
    groups = [[first] for first in everyone]
    for group in groups:
        for other in everyone:
            if other not in group and not any(frozenset((other, i)) in between for i in group):
                group.append(other)
    kept = max(groups, key=len, default=[])
    names = {index: name for pair, name in between.items() for index in pair if index not in kept}
    return [
        SetAside(
            index,
            f"It takes another route, round the other side of {name}. An average of the two would "
            "hit that. To use it, teach it as a skill of its own.",
            name,
        )
        for index, name in sorted(names.items())
    ]


def _objects_between(
    demo_set: DemoSet, frames: ObjectFrames | None, handled: Collection[str | None]
) -> dict[frozenset[int], str]:
    """For each pair of demonstrations that an object parts, its name."""
    demos = demo_set.demos
    names = set.intersection(*(set(demo.objects) for demo in demos)) - set(handled)
    if len(demos) < 2 or not names or not {"x", "y", "z"} <= set(demos[0].names):
        return {}
    columns = [demos[0].names.index(name) for name in "xyz"]
    rows = slice(None, None, max(demo_set.warped_times.shape[1] // POINTS, 1))
    paths = demo_set.paths()[:, rows, columns]
    alike = frames.normalised[:, rows, columns] if frames else paths
    between: dict[frozenset[int], str] = {}
    for name in sorted(names):
        seen = np.array([poses.as_pose(d.objects[name], f"The pose of {name}") for d in demos])
        shape = next((demo.shapes[name] for demo in demos if name in demo.shapes), ObjectShape())
        # A tool that is meant to touch it misses its origin either way by chance.
        fork = FORK if frames and name in frames.names and not shape.size else 0
        parted = np.zeros((len(demos), len(demos)), bool)  # by whose scene, and the other
        for own, pose in enumerate(poses.invert(seen)):
            here = poses.transform(pose, alike + (paths[own] - alike[own]))
            for solid in _solids(shape):
                parted[own] |= _parted_from(own, here, solid, fork)
        # What may be no post at all must stand between them in both scenes.
        parted = parted | parted.T if shape.size else parted & parted.T
        for pair in combinations(range(len(demos)), 2):
            if parted[pair]:
                between.setdefault(frozenset(pair), name)
    return between


def _solids(shape: ObjectShape) -> list[_Solid]:
    if shape.size:
        lower, upper = box_bounds(shape.size)
        return [_Solid(lower, np.add(upper, [0, 0, above]), MIN_CLEARANCE) for above in (0, HAND)]
    posts = (0, MIN_CLEARANCE), (POST_LOWER, MIN_CLEARANCE), (POST, POST_CLEARANCE)
    up = np.array([0.0, 0, 1])
    return [_Solid(-top / 3 * up, top * up, clearance) for top, clearance in posts]


def _parted_from(own: int, paths: Array, solid: _Solid, fork: float) -> np.ndarray:
    """For each of (demonstrations, phases, 3) paths, whether the solid parts it from that one."""
    gaps, across = solid.gaps(paths), paths - paths[own]
    clearances, apart = np.minimum(gaps.min(axis=1), gaps[own].min()), lengths(across)
    near = gaps + gaps[own] < apart + 2 * NEARER * clearances[:, None]
    parted = np.zeros(len(paths), bool)
    for other in np.flatnonzero(near.any(axis=1) & (clearances > solid.clearance)):
        usual = max(np.quantile(apart[other], 0.3), *apart[other, [0, -1]], MIN_CLEARANCE)
        rows = near[other] & (apart[other] > fork * usual)
        # The blend that comes nearest to a thin object lies where the clearances put it.
        nearest = (gaps[own] / (gaps[own] + gaps[other]))[rows]
        shares = np.vstack([nearest, np.linspace(0 * nearest, 1 + 0 * nearest, BLENDS)])
        blends = paths[own, rows] + shares[..., None] * across[other, rows]
        parted[other] = solid.gaps(blends).min(initial=np.inf) < NEARER * clearances[other]
    return parted
