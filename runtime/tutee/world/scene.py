"""The workspace and what stands in it. `tutee.planning` checks motions against them."""

import copy
import math
from collections.abc import Sequence
from itertools import product
from operator import mul
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct, structs, to_builtins
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses

MAX_OBSTACLES = 1024
LARGEST = 1000.0  # metres, of a shape and of its distance; the checks use single precision
SAME = 0.001  # metres
WALL, WALL_SHARE = 0.01, 0.1  # a hollow box's walls are the thinner of: metres; a share of the box
# The corners of a box of size 1, in the frame of its object.
UNIT_BOX = np.array([*product((-0.5, 0.5), (-0.5, 0.5), (0, 1))])


class Obstacle(Struct, frozen=True, omit_defaults=True):
    """A sphere has a `radius`, a box a `size`, and a cylinder a `radius` and a `length` along z."""

    centre: tuple[float, ...]
    radius: float | None = None
    size: tuple[float, ...] | None = None
    length: float | None = None
    rotation: tuple[float, ...] | None = None

    @classmethod
    def checked(
        cls,
        name: str,
        centre: ArrayLike,
        radius: float | None = None,
        size: ArrayLike | None = None,
        length: float | None = None,
        rotation: ArrayLike | None = None,
    ) -> Self:
        place = poses.finite(centre, f"The centre of {name}")
        if place.shape != (3,) or np.abs(place).max() > LARGEST:
            raise InputError(f"{name} needs a centre x y z within {LARGEST:g}, in metres.")
        if (radius is None) == (size is None) or (radius is None and length is not None):
            raise InputError(
                f"Give {name} a `radius` for a sphere, a `size` for a box, or a `radius` and a "
                "`length` for a cylinder."
            )
        for what, value in (("radius", radius), ("length", length)):
            if value is not None and not 0 < value <= LARGEST:
                raise InputError(f"{name} needs a {what} above 0 and up to {LARGEST:g}, in metres.")
        if rotation is not None:
            turn = poses.finite(rotation, f"The rotation of {name}")
            if turn.shape != (4,):
                raise InputError(f"The rotation of {name} needs four numbers: qw qx qy qz.")
            rotation = poses.as_pose([0, 0, 0, *turn], f"The rotation of {name}")[3:]
        return cls(
            tuple(place.tolist()),
            None if radius is None else float(radius),
            None if size is None else checked_size(name, size),
            None if length is None else float(length),
            None if rotation is None else tuple(np.asarray(rotation).tolist()),
        )

    def moved(self, pose: ArrayLike) -> Self:
        """This, from the frame that has that pose into the base frame."""
        x, y, z, *turn = poses.compose(pose, self._pose()).tolist()
        return structs.replace(self, centre=(x, y, z), rotation=self.rotation and tuple(turn))

    def depth(self, points: Array) -> Array:
        """How far inside it each of the points (count, 3) is. Negative for one outside."""
        local = np.abs(poses.transform(poses.invert(self._pose()), points))
        if self.size:
            return np.asarray((np.divide(self.size, 2) - local).min(axis=1))
        inside = (self.radius or 0) - np.linalg.norm(local[:, : 2 if self.length else 3], axis=1)
        return np.asarray(np.minimum(inside, (self.length or math.inf) / 2 - local[:, 2]))

    def _pose(self) -> Array:
        return np.array([*self.centre, *(self.rotation or poses.IDENTITY[3:])])


class Box(NamedTuple):
    """An object's shape. The pose is the middle of its base; a hollow one is open above."""

    pose: tuple[float, ...]
    size: tuple[float, ...]
    hollow: bool = False

    def at(self, pose: Array) -> Self:
        return self._replace(pose=tuple(pose.tolist()))

    def is_like(self, other: Self) -> bool:
        """Whether they differ by no more than a camera's noise."""
        turn = 2 * math.acos(min(abs(sum(map(mul, self.pose[3:], other.pose[3:]))), 1))
        moved = math.dist(self.pose[:3], other.pose[:3]) + turn * max(self.size) / 2
        return self.hollow == other.hollow and moved + math.dist(self.size, other.size) < SAME

    def solids(self) -> list[Obstacle]:
        size = np.array(self.size)
        sizes, centres = np.array([size]), np.zeros((1, 3))
        if self.hollow:
            wall = np.minimum(WALL, WALL_SHARE * size)
            across = np.eye(3)[[2, 0, 0, 1, 1]]  # the bottom, and then the sides
            sizes = size - across * (size - wall)
            centres = across * np.array([[-1], [-1], [1], [-1], [1]]) * (size - wall) / 2
        centres[:, 2] += size[2] / 2
        return [
            Obstacle(tuple(centre), size=tuple(edges), rotation=self.pose[3:])
            for centre, edges in zip(
                poses.transform(self.pose, centres).tolist(), sizes.tolist(), strict=True
            )
        ]


class Carried(NamedTuple):
    name: str
    box: Box  # in the frame of the arm's last joint
    opening: float = 0.0  # of the gripper, below which the object keeps it from closing
    # The kind and name of each thing that it was taken from deep in, such as a handle's door.
    fitted: frozenset[tuple[str, str]] = frozenset()


class Scene:
    """The workspace, the obstacles and the objects that have a size, in the base frame, in metres.

    `lower` and `upper` are the workspace's x y z, with None for an open side: a floor at the base's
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
        self.objects: dict[str, Box] = {}
        self.carried: Carried | None = None  # which is then not among the objects

    def add_obstacle(self, name: str, obstacle: Obstacle) -> None:
        """Adds it, or replaces the one of that name."""
        if name not in self.obstacles and len(self.obstacles) >= MAX_OBSTACLES:
            raise InputError(f"There are {MAX_OBSTACLES} obstacles already. Remove one.", "full")
        self.obstacles = self.obstacles | {name: obstacle}

    def remove_obstacle(self, name: str) -> None:
        if name not in self.obstacles:
            known = ", ".join(self.obstacles) or "none"
            raise InputError(
                f"No obstacle is called {name}. There are: {known}.", "unknown_obstacle"
            )
        self.obstacles = {key: shape for key, shape in self.obstacles.items() if key != name}

    def with_objects(self, objects: dict[str, Box], carried: Carried | None) -> Self:
        scene = copy.copy(self)
        scene.objects, scene.carried = objects, carried
        return scene

    def lowered(self, metres: float) -> Self:
        """The scene with all but the carried object moved down."""

        def down(place: tuple[float, ...]) -> tuple[float, ...]:
            return (*place[:2], place[2] - metres, *place[3:])

        objects = {name: box._replace(pose=down(box.pose)) for name, box in self.objects.items()}
        scene = self.with_objects(objects, self.carried)
        scene.lower, scene.upper = np.subtract([self.lower, self.upper], [0, 0, metres])
        scene.obstacles = {
            name: structs.replace(shape, centre=down(shape.centre))
            for name, shape in self.obstacles.items()
        }
        return scene

    def describe(self) -> dict[str, Any]:
        """Plain data of the workspace and the obstacles."""
        return {
            "lower": [side if math.isfinite(side) else None for side in self.lower.tolist()],
            "upper": [side if math.isfinite(side) else None for side in self.upper.tolist()],
            "obstacles": to_builtins(self.obstacles),
        }


def box_bounds(size: ArrayLike) -> tuple[Array, Array]:
    """The lowest and highest corner of an object's box, in the object's own frame."""
    upper = np.multiply(size, [0.5, 0.5, 1])
    return upper * [-1, -1, 0], upper


def checked_size(name: str, size: ArrayLike) -> tuple[float, ...]:
    edges = poses.finite(size, f"The size of {name}")
    if edges.shape != (3,) or not 0 < edges.min() <= edges.max() <= LARGEST:
        raise InputError(
            f"The size of {name} needs three full edges, above 0 and up to {LARGEST:g}, in metres."
        )
    return tuple(edges.tolist())


def _corner(sides: Sequence[float | None] | None, open_side: float) -> Array:
    if sides is not None and len(sides) != 3:
        raise InputError(f"A corner of the workspace is {sides}. Give its x, y and z.")
    return np.array([open_side if side is None else side for side in sides or [None] * 3], float)
