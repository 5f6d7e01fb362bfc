"""Tells a camera's jitter from an object's motion.

The estimate is the mean of as many of the latest sightings as agree within their own noise: all
of them for an object at rest, and few for one that moves. Exact sightings are followed exactly.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.world import poses

WINDOWS = (1, 2, 4, 8, 16, 32)  # sightings that may be averaged
# Standard errors by which each window's mean may differ from a longer one's. A lone sighting gets
# more, since it may be a bad frame.
AGREEMENT = (4.5, 2.8, 2.5, 2.5, 2.5)
FEWEST = 6  # sightings that show their own noise
REPEAT = 0.25  # seconds after which a pose that has not changed counts as a new sighting
SIGNIFICANT = 2.0  # standard errors by which an estimate must differ, to replace the one in use


class Noise(NamedTuple):
    """Root mean square lengths of a sighting's error."""

    negligible: float
    assumed: float  # until it shows
    most: float  # more than this is motion


METRES, RADIANS = Noise(0.001, 0.003, 0.015), Noise(0.01, 0.05, 0.2)


def steady_pose(sightings: Sequence[Array], symmetry: int = 1) -> Array:
    """Where an object is now, from its poses in the order that they were seen."""
    recent = np.array(sightings)[-WINDOWS[-1] :]
    if len(recent) < FEWEST or (recent == recent[-1]).all():
        return np.asarray(recent[-1])
    place, _ = _estimate(recent[:, :3], METRES)
    turn, _ = _estimate_turn(poses.nearest_equivalent(recent, recent[-1], symmetry)[:, 3:])
    return np.concatenate([place, turn])


class PoseFilter:
    """Owns one object's recent sightings, and a `pose` that changes only when it has moved."""

    def __init__(self, pose: Array, symmetry: int = 1, sightings: Sequence[Array] = ()) -> None:
        self.pose, self._symmetry = pose, symmetry
        self._recent = deque(
            poses.nearest_equivalent(np.array(sightings), pose, symmetry) if sightings else (),
            WINDOWS[-1],
        )

    def add(self, sighting: Array) -> bool:
        """Returns whether `pose` has changed."""
        self._recent.append(poses.nearest_equivalent(sighting, self.pose, self._symmetry))
        recent, pose = np.array(self._recent), self.pose.copy()
        place, least = _estimate(recent[:, :3], METRES)
        if math.dist(place, pose[:3]) > least:
            pose[:3] = place
        if (recent[:, 3:] != pose[3:]).any():
            turn, least = _estimate_turn(recent[:, 3:])
            if abs(turn @ pose[3:]) < math.cos(least / 2):
                pose[3:] = turn
        self.pose, before = pose, self.pose
        return bool((pose != before).any())


def _estimate_turn(quaternions: Array) -> tuple[Array, float]:
    signs = np.where(quaternions @ quaternions[-1] < 0, -2.0, 2.0)  # a chord is half the angle
    mean, least = _estimate(signs[:, None] * quaternions, RADIANS)
    return mean / math.hypot(*mean), least


def _estimate(values: Array, scale: Noise) -> tuple[Array, float]:
    """The present value of these rows, and the least change of it that is not noise."""
    noise, sums = _noise(values, scale), np.cumsum(values[::-1], axis=0)
    counts = sorted({min(count, len(values)) for count in WINDOWS})
    means, best = [(sums[count - 1] / count).tolist() for count in counts], 0
    while best + 1 < len(counts) and all(
        math.dist(mean, means[best + 1]) <= most * noise * (1 / count - 1 / counts[best + 1]) ** 0.5
        for mean, count, most in zip(means[: best + 1], counts, AGREEMENT, strict=False)
    ):
        best += 1
    return np.array(means[best]), max(SIGNIFICANT * noise / counts[best] ** 0.5, scale.negligible)


def _noise(values: Array, scale: Noise) -> float:
    """From second differences, to which smooth motion adds little."""
    steps = values[1:] - values[:-1]
    if len(values) < FEWEST:
        return scale.assumed if steps.any(axis=1).all() else 0.0
    squares = np.sort(np.square(steps[1:] - steps[:-1]).sum(axis=1))
    noise = 1.15 * math.sqrt(squares[len(squares) // 2] / 6)  # a median is below the mean square
    return noise if noise < scale.most else 0.0
