"""Checks the arm against the workspace and its obstacles."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.robots import Robot
from tutee.world import Kinematics, Scene
from tutee.world.poses import finite
from tutee.world.scene import Obstacle

SLACK = 1e-4  # metres; a tool that rests on a surface is not in it


class CollisionModel(Protocol):
    """The arm's shape. Its methods change nothing, and run on worker threads."""

    def check(self, path: Array, scene: Scene, slack: float) -> None:
        """Raises InputError, naming what is hit, unless the path (samples, joints) is free.

        The path begins where the arm is, and is straight between its samples. An arm that is
        already somewhere forbidden may go no deeper, and once out may not return. Each call
        excuses `slack` metres, so a path that is checked step by step needs a slack of 0.
        """

    def obstacles_touching(self, joints: Array, scene: Scene) -> list[str]:
        """The names of the obstacles that the arm is inside, at these joints."""


class ToolPointModel:
    """The arm as the point of its tool, with no links."""

    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        self._robot, self._kinematics = robot, kinematics

    def check(self, path: Array, scene: Scene, slack: float) -> None:
        check_points(self._robot.tool_path(self._kinematics, path), scene, slack)

    def obstacles_touching(self, joints: Array, scene: Scene) -> list[str]:
        tool = self._kinematics.forward(joints)[:3]
        return [
            name
            for name, sphere in scene.obstacles.items()
            if math.dist(tool, sphere.centre) < (sphere.radius or 0) - SLACK
        ]


def check_points(points: ArrayLike, scene: Scene, slack: float = SLACK) -> None:
    """Refuses a path (points, 3) if it, or a straight piece between its points, is not free."""
    points = finite(points, "The tool's path")
    if points.ndim != 2 or points.shape[1] != 3:
        raise InputError(f"The tool's path has shape {points.shape}; it needs (points, 3).")
    if len(points) < 2:
        return
    axes = np.ascontiguousarray(points.T)
    least, most = axes.min(axis=1), axes.max(axis=1)
    for axis in np.flatnonzero(least < scene.lower):
        _check_side(points, axis, scene.lower[axis], -1, slack)
    for axis in np.flatnonzero(most > scene.upper):
        _check_side(points, axis, scene.upper[axis], 1, slack)
    for name, sphere in scene.obstacles.items():
        if math.dist(np.clip(sphere.centre, least, most), sphere.centre) < (sphere.radius or 0):
            _check_sphere(points, name, sphere, slack)


def _check_side(
    points: Array, axis: int | np.intp, bound: float, outward: int, slack: float
) -> None:
    depths = outward * (points[:, axis] - bound)
    if (piece := _first_penetration(depths, depths[1:], slack)) is None:
        return
    side = "below the floor" if (axis, outward) == (2, -1) else "past the edge of the workspace"
    raise InputError(
        f"The tool would go {side} ({'xyz'[axis]} = {bound:g} m) at {_place(points[piece + 1])}, "
        f"by up to {depths[piece + 1 :].max():.3g} m. Move the goal, record again, or change "
        "[workspace] in tutee.toml.",
        code="outside_workspace",
    )


def _check_sphere(points: Array, name: str, sphere: Obstacle, slack: float) -> None:
    offsets = points - sphere.centre
    steps = np.diff(offsets, axis=0)
    share = -_dot(offsets[:-1], steps) / np.maximum(_dot(steps, steps), 1e-300)
    nearest = offsets[:-1] + np.clip(share, 0, 1)[:, None] * steps
    at_points, on_pieces = (
        (sphere.radius or 0) - np.sqrt(_dot(at, at)) for at in (offsets, nearest)
    )
    if (piece := _first_penetration(at_points, on_pieces, slack)) is not None:
        raise InputError(
            f"The tool would hit the obstacle {name} at {_place(nearest[piece] + sphere.centre)}. "
            "Move the obstacle or the goal, or show a way round it.",
            code="collision",
        )


def _first_penetration(at_points: Array, on_pieces: Array, slack: float) -> int | None:
    """The first piece that goes deeper than the least depth so far, and than the surface."""
    allowed = np.maximum(np.minimum.accumulate(at_points[:-1]), 0)
    deeper = on_pieces > allowed + slack
    return int(deeper.argmax()) if deeper.any() else None


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def _place(point: Array) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*point)
