"""Searches for a way between two positions that keeps clear of a scene."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tutee._native.route_search import find_route
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.planning.body_model import Floats
from tutee.planning.scene_model import SLACK, SceneModel, with_opening

MAX_JOINTS = 23  # with the gripper's opening, they fill collision.pxd's MAX_COLUMNS
WAYS_OUT = 256  # directions that are tried, to leave a contact
WAY_OUT_LENGTHS = 0.004 * 1.5 ** np.arange(12)  # radians


@dataclass(frozen=True)
class RouteSearch:
    """Finds routes on which nothing overlaps by more than `allowed`."""

    model: SceneModel
    allowed: Floats
    limits: Array  # (2, joints), lower and upper
    opening: float = 1.0
    rounds: int = 3  # of shortening. This and the next are tuned on MotionBenchMaker's Panda.
    least_gain: float = 0.11  # radians that a shortcut must save

    def route(self, ends: Array, seconds: float, seed: int = 1) -> Array | None:
        """Waypoints (two or more, joints) between two ends. None unless both are free."""
        if ends.shape[1] > MAX_JOINTS:
            raise InputError(
                f"Routes are found for up to {MAX_JOINTS} joints, and this has {ends.shape[1]}. "
                "List only the joints that have to move.",
                "too_large",
            )
        checker, shortening = self.model.checker(self.allowed), (self.rounds, self.least_gain)
        return find_route(checker, ends, self.limits, self.opening, seed, seconds, *shortening)

    def way_out(self, joints: Array) -> Array | None:
        """Nearby joints that are free, on the straight way to which no contact gets deeper."""
        here = with_opening(joints, self.opening)
        if not self.model.collides(here, self.allowed)[0]:
            return joints
        overlaps = self.model.overlaps(here, self.allowed)
        no_deeper = np.where(overlaps > self.allowed, overlaps + SLACK / 2, self.allowed)
        for length in WAY_OUT_LENGTHS:
            ends = np.clip(joints + length * _directions(len(joints)), *self.limits)
            positions = with_opening(ends, self.opening)
            for free in np.flatnonzero(~self.model.collides(positions, self.allowed)):
                if not self.model.first_hit([here, positions[free]], no_deeper):
                    return np.asarray(ends[free])
        return None


@cache
def _directions(joints: int) -> Array:
    vectors = np.random.default_rng(0).normal(size=(WAYS_OUT, joints))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
