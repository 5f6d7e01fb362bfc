"""The workspace and its obstacles. `tutee.planning` checks motions against them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world.poses import finite

MAX_OBSTACLES = 64


class Obstacle(NamedTuple):
    centre: Array
    radius: float


class Scene:
    """Spheres and a box in the base frame, in metres.

    `lower` and `upper` are the box's x y z, with None for an open side: a floor at the base's
    height is `lower=(None, None, 0)`.
    """

    def __init__(
        self,
        lower: Sequence[float | None] | None = None,
        upper: Sequence[float | None] | None = None,
    ) -> None:
        self.lower, self.upper = _corner(lower, -math.inf), _corner(upper, math.inf)
        if not (self.lower < self.upper).all():
            raise InputError(
                f"The workspace from {lower} to {upper} is empty. Put lower below upper."
            )
        # Replaced, never changed, so that a check on another thread sees one whole scene.
        self.obstacles: dict[str, Obstacle] = {}

    def add_obstacle(self, name: str, centre: ArrayLike, radius: float) -> None:
        """Add a sphere, or move the one of that name."""
        centre = finite(centre, f"The centre of {name}")
        if centre.shape != (3,) or not 0 < radius < math.inf:
            raise InputError(f"{name} needs a centre x y z and a radius above 0, in metres.")
        if name not in self.obstacles and len(self.obstacles) >= MAX_OBSTACLES:
            raise InputError(f"There are {MAX_OBSTACLES} obstacles already. Remove one.", "full")
        self.obstacles = self.obstacles | {name: Obstacle(centre, float(radius))}

    def remove_obstacle(self, name: str) -> None:
        if name not in self.obstacles:
            known = ", ".join(self.obstacles) or "none"
            raise InputError(
                f"No obstacle is called {name}. There are: {known}.", "unknown_obstacle"
            )
        self.obstacles = {key: sphere for key, sphere in self.obstacles.items() if key != name}

    def describe(self) -> dict[str, Any]:
        """Plain data, which differs whenever the scene does."""
        return {
            "lower": [side if math.isfinite(side) else None for side in self.lower.tolist()],
            "upper": [side if math.isfinite(side) else None for side in self.upper.tolist()],
            "obstacles": {
                name: {"centre": centre.tolist(), "radius": radius}
                for name, (centre, radius) in self.obstacles.items()
            },
        }


def _corner(sides: Sequence[float | None] | None, open_side: float) -> Array:
    if sides is not None and len(sides) != 3:
        raise InputError(f"A corner of the workspace is {sides}. Give its x, y and z.")
    return np.array([open_side if side is None else side for side in sides or [None] * 3], float)
