"""Collision checks and routes for any URDF, with no daemon."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.planning.body_model import ALWAYS_NEAR, BodyModel
from tutee.planning.route_search import RouteSearch
from tutee.planning.scene_model import SceneModel, describe, packed, with_opening
from tutee.world import Scene, poses
from tutee.world.scene import Obstacle
from tutee.world.shapes import read_body

SEARCH_SECONDS = 0.8


class PlanningScene:
    """Owns an arm's shape and its obstacles, in the frame of the URDF's root link.

    Joints that are not in `joints` stay at 0, or at their nearest limit. Without an SRDF, only
    links that one moving joint connects may touch. There is no floor until one is added.
    """

    def __init__(
        self,
        urdf_path: str | PathLike[str],
        joints: Sequence[str],
        srdf: str | PathLike[str] | None = None,
    ) -> None:
        self.joints = list(joints)
        body = read_body(urdf_path, self.joints, srdf)
        self._body, self._limits = BodyModel(body), np.array([body.lower, body.upper])
        self.clear()

    def add_obstacle(
        self,
        name: str,
        centre: ArrayLike,
        radius: float | None = None,
        size: ArrayLike | None = None,
        length: float | None = None,
        rotation: ArrayLike | None = None,
    ) -> None:
        """Adds a sphere (`radius`), a box (`size`, its full edges) or a cylinder (`radius` and
        `length`, along its z), or replaces the obstacle of that name."""
        shape = Obstacle.checked(name, centre, radius, size, length, rotation)
        self._scene.add_obstacle(name, shape)
        packed(shape)  # now, and not in the first check
        self._built: SceneModel | None = None

    def clear(self) -> None:
        """Removes the obstacles."""
        self._scene, self._built = Scene(), None

    def collides(self, positions: ArrayLike) -> NDArray[np.bool_]:
        """For each row of joint positions, whether the arm touches an obstacle or itself."""
        return self._model.collides(with_opening(self._rows(positions, "The positions"), 1))

    def plan(self, start: ArrayLike, goal: ArrayLike) -> Array:
        """Waypoints (two or more, joints), free along the straight lines between them."""
        ends = self._rows([start, goal], "The start and the goal")
        search = RouteSearch(self._model, self._model.allowed, self._limits)
        if (route := search.route(ends, SEARCH_SECONDS)) is not None:
            return route
        self._check_range(ends)
        if self.collides(ends).any():
            inner = np.array([self._free_start(search, ends), ends[1]])
            if (route := search.route(inner, SEARCH_SECONDS)) is not None:
                return np.vstack([ends[0], route])
        raise InputError(
            "No route leads from the start to the goal. Move the goal or an obstacle.", "no_route"
        )

    @property
    def _model(self) -> SceneModel:
        self._built = self._built or SceneModel(self._body, self._scene)
        return self._built

    def _check_range(self, ends: Array) -> None:
        for end, joint in np.argwhere(np.abs(ends - ends.clip(*self._limits)) > 1e-6):
            low, high = self._limits[:, joint]
            raise InputError(
                f"The {('start', 'goal')[end]} has {self.joints[joint]} at {ends[end, joint]:.4g}, "
                f"outside its range of {low:.4g} to {high:.4g}. Give radians within it.",
                "out_of_range",
            )

    def _free_start(self, search: RouteSearch, ends: Array) -> Array:
        """The spheres overshoot a link, so a start that they barely touch may be left."""
        at_start, at_goal = (self._model.contacts(with_opening(end, 1)) for end in ends)
        is_slight = not at_goal and max(at_start.values()) < ALWAYS_NEAR
        if is_slight and (free := search.way_out(ends[0])) is not None:
            return free
        link, thing = next(iter(at_goal or at_start))
        end = "goal" if at_goal else "start"
        raise InputError(f"At the {end}, {link} touches {describe(thing)}. Move it.", "collision")

    def _rows(self, positions: Any, what: str) -> Array:
        rows = np.atleast_2d(poses.finite(positions, what))
        if rows.ndim != 2 or rows.shape[1] != len(self.joints):
            raise InputError(
                f"{what} cannot have shape {rows.shape}. Give a value for each of {self.joints}."
            )
        return rows
