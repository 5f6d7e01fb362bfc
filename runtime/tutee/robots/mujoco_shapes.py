"""Measures a group of MuJoCo geoms: their box, hollowness, symmetry and colour."""

import math
from itertools import product
from typing import Any

import mujoco
import numpy as np

from tutee.arrays import Array
from tutee.world import poses
from tutee.world.colours import colour_name
from tutee.world.scene import WALL, WALL_SHARE, Obstacle

GEOM = mujoco.mjtGeom
PLANE = 20.0, 20.0, 1.0  # metres: the box that stands for all that is under a plane
THINNEST = 1e-4  # metres
FILLED = 0.5  # the least share of its box that a solid thing fills
DEEP = 0.5  # the least share of its height by which a hollow thing is open
WALL_ERROR = 0.005  # metres by which a real wall may be thicker than a hollow box's
ALIKE = 0.001, 0.03  # metres, plus a share of the radius, within which two outlines are the same

_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_TURNS = np.radians(np.arange(0, 360, 3))
_RING = np.column_stack([np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS])
_UP = np.array([0, 0, 1.0])
_BALL = np.vstack([_RING * math.cos(a) + _UP * math.sin(a) for a in np.radians(range(-90, 91, 15))])


class Geoms:
    """Owns some geoms' poses in one frame, whose z is up. `low` and `high` are their box."""

    def __init__(self, model: Any, data: Any, geoms: list[int], frame: Array) -> None:
        self._model, self._geoms = model, geoms
        self._poses = [poses.compose(poses.invert(frame), geom_pose(data, g)) for g in geoms]
        self._points = np.vstack(
            [
                poses.transform(pose, _outline(model, geom))
                for geom, pose in zip(geoms, self._poses, strict=True)
            ]
        )
        self.low, self.high = self._points.min(axis=0), self._points.max(axis=0)
        self.size: Array = np.maximum(self.high - self.low, THINNEST)
        self.base: Array = np.append((self.low + self.high)[:2] / 2, self.low[2])

    def fills_box(self) -> bool:
        volume = np.prod(2 * self._model.geom_aabb[self._geoms, 3:], axis=1).sum()
        return bool(volume >= FILLED * self.size.prod())

    def walls(self) -> Array | None:
        """How thick the bottom and the four sides are, if the geoms are open above."""
        top = self.base + self.size * _UP
        inside = self.size * [0.2, 0.2, 0] * np.vstack([[0, 0, 0], _CORNERS[::2]])
        depth = min(self._ray(top + offset + _UP, -_UP) - 1 for offset in inside)
        if not DEEP * self.size[2] < depth < math.inf:
            return None
        sides = [
            self.size[axis] / 2 - self._ray(top - 0.75 * depth * _UP, sign * np.eye(3)[axis])
            for axis, sign in product((0, 1), (-1, 1))
        ]
        return np.array([self.size[2] - depth, *sides]) if np.isfinite(sides).all() else None

    def is_like_hollow_box(self, walls: Array) -> bool:
        modelled = np.minimum(WALL, WALL_SHARE * self.size)[[2, 0, 0, 1, 1]]
        return bool((walls <= modelled + WALL_ERROR).all())

    def symmetry(self) -> int:
        """Of the convex hull, seen from the side and from a little above and below."""
        points = self._points - self.base
        reach = np.array([(points @ (_RING + tilt * _UP).T).max(axis=0) for tilt in (-1, 0, 1)])
        tolerance = ALIKE[0] + ALIKE[1] * reach[1].mean()
        if np.ptp(reach, axis=1).max() < tolerance:
            return 0
        for turns in (8, 6, 4, 2):
            if np.abs(reach - np.roll(reach, len(_RING) // turns, axis=1)).max() < tolerance:
                return turns
        return 1

    def _ray(self, start: Array, direction: Array) -> float:
        """The distance to the first geom. A mesh counts as its own box."""
        nearest, model = math.inf, self._model
        for geom, pose in zip(self._geoms, self._poses, strict=True):
            kind, (centre, size) = model.geom_type[geom], model.geom_aabb[geom].reshape(2, 3)
            if GEOM(kind) in _PRIMITIVES:
                size = model.geom_size[geom]
            else:
                kind = int(GEOM.mjGEOM_BOX)
            turn = poses.rotate(pose[3:], np.eye(3)).T.ravel()
            place = poses.transform(pose, centre)
            if (distance := mujoco.mju_rayGeom(place, turn, size, start, direction, kind)) >= 0:
                nearest = min(nearest, distance)
        return nearest


def geom_pose(data: Any, geom: int) -> Array:
    return matrix_pose(data.geom_xpos[geom], data.geom_xmat[geom])


def matrix_pose(place: Array, matrix: Array) -> Array:
    mujoco.mju_mat2Quat(turn := np.empty(4), np.ravel(matrix))
    return np.concatenate([place, turn])


def obstacle(model: Any, geom: int, pose: Array) -> Obstacle:
    """The sphere, cylinder or box that contains a geom at this pose."""
    kind, (radius, half_length, _) = GEOM(model.geom_type[geom]), model.geom_size[geom].tolist()
    centre, size = model.geom_aabb[geom, :3], 2 * model.geom_aabb[geom, 3:]
    if kind == GEOM.mjGEOM_PLANE:
        centre, size = -PLANE[2] / 2 * _UP, np.array(PLANE)
    place, rotation = tuple(poses.transform(pose, centre).tolist()), tuple(pose[3:].tolist())
    if kind == GEOM.mjGEOM_SPHERE:
        return Obstacle(place, radius)
    if kind in (GEOM.mjGEOM_CYLINDER, GEOM.mjGEOM_CAPSULE):
        length = 2 * (half_length + radius * (kind == GEOM.mjGEOM_CAPSULE))
        return Obstacle(place, radius, length=length, rotation=rotation)
    return Obstacle(place, size=tuple(np.maximum(size, THINNEST).tolist()), rotation=rotation)


def colour(model: Any, geoms: list[int]) -> str | None:
    """The colour that covers most of them. A geom that is only to be seen hides the others."""
    seen = [geom for geom in geoms if _rgba(model, geom)[3] > 0]
    looks = [geom for geom in seen if not model.geom_contype[geom] | model.geom_conaffinity[geom]]
    largest = model.geom_rbound[seen].max(initial=0)
    areas: dict[str, float] = {}
    for geom in looks if model.geom_rbound[looks].max(initial=0) > 0.8 * largest else seen:
        name = colour_name(_rgba(model, geom))
        areas[name] = areas.get(name, 0) + model.geom_rbound[geom] ** 2
    return max(areas, key=areas.__getitem__, default=None)


def _rgba(model: Any, geom: int) -> Array:
    """As MuJoCo draws it: a geom's own colour overrides its material's, and tints the texture."""
    rgba, material = model.geom_rgba[geom].astype(float), model.geom_matid[geom]
    if material < 0:
        return np.asarray(rgba)
    if np.allclose(rgba, [0.5, 0.5, 0.5, 1]):
        rgba = model.mat_rgba[material].astype(float)
    if (texture := model.mat_texid[material, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]) >= 0:
        pixels = model.tex(texture).data.reshape(-1, model.tex_nchannel[texture])
        rgba[:3] *= pixels[:: len(pixels) // 1000 + 1, :3].mean(axis=0) / 255
    return np.asarray(rgba)


def _outline(model: Any, geom: int) -> Array:
    """Points whose hull is the geom's, in its own frame."""
    size, ends = model.geom_size[geom], np.array([-_UP, _UP])[:, None]
    match GEOM(model.geom_type[geom]):
        case GEOM.mjGEOM_SPHERE:
            points = size[0] * _BALL
        case GEOM.mjGEOM_ELLIPSOID:
            points = size * _BALL
        case GEOM.mjGEOM_CAPSULE:
            points = size[0] * _BALL + size[1] * ends
        case GEOM.mjGEOM_CYLINDER:
            points = size[0] * _RING + size[1] * ends
        case GEOM.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        case GEOM.mjGEOM_PLANE:
            points = (_CORNERS - _UP) * PLANE / 2
        case _:
            points = model.geom_aabb[geom, :3] + _CORNERS * model.geom_aabb[geom, 3:]
    return np.asarray(points, float).reshape(-1, 3)


_PRIMITIVES = (
    GEOM.mjGEOM_SPHERE,
    GEOM.mjGEOM_ELLIPSOID,
    GEOM.mjGEOM_CAPSULE,
    GEOM.mjGEOM_CYLINDER,
    GEOM.mjGEOM_BOX,
)
