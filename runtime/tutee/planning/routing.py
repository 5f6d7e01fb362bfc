"""Chooses the way between two joint positions."""

from typing import Protocol

import numpy as np

from tutee.arrays import Array
from tutee.world import Scene


class Router(Protocol):
    def route(self, start: Array, goal: Array, scene: Scene) -> Array:
        """Waypoints (two or more, joints) from `start` to `goal`, to be joined by straight moves.

        The planner blends the corners and checks the result, so the route need not be free.
        Raises InputError if there is no way. It changes nothing, and runs on worker threads.
        """


class StraightRouter:
    """Goes straight in joint space, whatever is in the way."""

    def route(self, start: Array, goal: Array, scene: Scene) -> Array:
        return np.array([start, goal])
