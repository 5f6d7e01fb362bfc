"""Tells a camera's jitter from an object's motion.

The estimate is the mean of as many of the latest sightings as agree within their own noise: all
of them for an object at rest, and few for one that moves. Exact sightings are followed exactly.
One that is far from the last counts only if the next bears it out.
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
FAR_METRES, FAR_RADIANS, FAR_NOISES = 0.02, 0.3, 4.0  # the largest step that is believed at once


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
    place, _ = _estimate(recent[:, :3], METRES, _noise(recent[:, :3], METRES))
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
        self._doubted: Array | None = None
        self._far = FAR_METRES

    def add(self, sighting: Array) -> bool:
        """Returns whether `pose` has changed."""
        last = self._recent[-1] if self._recent else self.pose
        sighting = poses.nearest_equivalent(sighting, self.pose, self._symmetry)
        doubted, self._doubted = self._doubted, None
        if (step := self._step(last, sighting)) > 1:
            if doubted is None or self._step(doubted, sighting) > 0.75 * step:
                self._doubted = sighting
                return False
            self._recent.append(doubted)
        self._recent.append(sighting)
        recent, pose = np.array(self._recent), self.pose.copy()
        noise = _noise(recent[:, :3], METRES)
        self._far = max(FAR_METRES, FAR_NOISES * noise)
        place, least = _estimate(recent[:, :3], METRES, noise)
        if math.dist(place, pose[:3]) > least:
            pose[:3] = place
        if (recent[:, 3:] != pose[3:]).any():
            turn, least = _estimate_turn(recent[:, 3:])
            if abs(turn @ pose[3:]) < math.cos(least / 2):
                pose[3:] = turn
        self.pose, before = pose, self.pose
        return bool((pose != before).any())

    def _step(self, pose: Array, other: Array) -> float:
        """As a share of the largest that is believed at once."""
        radians = 2 * math.acos(min(abs(float(pose[3:] @ other[3:])), 1))
        return max(math.dist(pose[:3], other[:3]) / self._far, radians / FAR_RADIANS)


def _estimate_turn(quaternions: Array) -> tuple[Array, float]:
    signs = np.where(quaternions @ quaternions[-1] < 0, -2.0, 2.0)  # a chord is half the angle
    chords = signs[:, None] * quaternions
    mean, least = _estimate(chords, RADIANS, _noise(chords, RADIANS))
    return mean / math.hypot(*mean), least


def _estimate(values: Array, scale: Noise, noise: float) -> tuple[Array, float]:
    """The present value of these rows, and the least change of it that is not noise."""
    sums = np.cumsum(values[::-1], axis=0)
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
