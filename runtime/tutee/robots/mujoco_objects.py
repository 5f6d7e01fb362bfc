"""Divides what surrounds the arm in a MuJoCo model into objects and obstacles."""

import logging
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.robots.bodies.mujoco import arm_bodies
from tutee.robots.mjcf import Mjcf
from tutee.robots.mujoco_shapes import Geoms, colour, geom_pose, matrix_pose, obstacle
from tutee.robots.simulated_scene import Layout, SceneObject
from tutee.world import poses
from tutee.world.colours import colour_name
from tutee.world.objects import MAX_ENTRIES, MAX_TEXT
from tutee.world.scene import MAX_OBSTACLES, Obstacle

SMALL = 0.5  # metres: a fixed thing with a longer edge is furniture, and gets no size
SHARE = 0.75  # of the world's room for objects and for obstacles; clients get the rest

log = logging.getLogger(__name__)


class Anchor(NamedTuple):
    """The element of the model that an object moves with, and the object's pose in its frame."""

    kind: Literal["body", "geom", "site"]
    id: int
    offset: Array


class Survey:
    """Owns what has been found in a model at its start: the `layout`, and each object's anchor."""

    def __init__(self, arm: Mjcf, data: Any) -> None:
        self._model, self._data = model, _ = arm.model, data
        self._collides = (model.geom_contype | model.geom_conaffinity) != 0
        self._collides[model.pair_geom1] = self._collides[model.pair_geom2] = True
        self._arm, self._base = set(arm_bodies(arm)), data.xanchor[arm.joints[0]].copy()
        self._children: list[list[int]] = [[] for _ in range(model.nbody)]
        for body in range(1, model.nbody):
            self._children[model.body_parentid[body]].append(body)
        self._under_arm = set(self._ancestors(model.jnt_bodyid[arm.joints[0]]))
        self._objects: dict[str, SceneObject] = {}
        self._obstacles: dict[str, Obstacle] = {}
        self._obstacle_names: set[str] = set()
        self.anchors: dict[str, Anchor] = {}

        for body in self._children[0]:
            self._visit(body)
        self._visit_world()
        self.layout = self._nearest()

    def _visit(self, body: int) -> None:
        """A body and those welded to it are one object if they move or are small."""
        model, welded = self._model, self._welded(body)
        geoms = self._geoms_of(welded)
        if body in self._arm or body in self._under_arm:
            welded, geoms = [body], [] if body in self._arm else self._geoms_of([body])
            self._obstacles |= self._as_obstacles(geoms, poses.as_pose(poses.IDENTITY))
            if model.body_weldid[body]:
                return
        else:
            moves = model.body_jntnum[body] or model.body_mocapid[body] >= 0
            if not (moves or (self._name_of(welded) and self._is_small(geoms))):
                welded, geoms = [body], self._geoms_of([body])
            self._add_body(welded, geoms)
        for child in (c for each in welded for c in self._children[each] if c not in welded):
            self._visit(child)

    def _add_body(self, welded: list[int], geoms: list[int]) -> None:
        model, body = self._model, welded[0]
        is_jointed, name = bool(model.body_jntnum[body]), self._name_of(welded)
        is_marker = not self._children[body] and bool(name)
        if not (name or is_jointed):
            self._obstacles |= self._as_obstacles(geoms, poses.as_pose(poses.IDENTITY))
        elif geoms or is_marker:
            above = (model.body(each).name for each in self._ancestors(body) if each)
            name = name or next(filter(None, above), f"body {body}")
            pose = np.concatenate([self._data.xpos[body], self._data.xquat[body]])
            self._add(name, Anchor("body", body, pose), geoms)

    def _visit_world(self) -> None:
        """Of the world's own geoms and sites, the small ones that have names are objects."""
        model, data = self._model, self._data
        for geom in self._geoms_of([0]):
            if (name := model.geom(geom).name) and self._is_small([geom]):
                self._add(name, Anchor("geom", geom, geom_pose(data, geom)), [geom])
            else:
                self._obstacles |= self._as_obstacles([geom], poses.as_pose(poses.IDENTITY))
        for site in np.flatnonzero(model.site_bodyid == 0).tolist():
            if name := model.site(site).name:
                pose = matrix_pose(data.site_xpos[site], data.site_xmat[site])
                self._add(name, Anchor("site", site, pose), [])

    def _add(self, name: str, element: Anchor, geoms: list[int]) -> None:
        """`element` has its own pose in place of an offset."""
        model, frame = self._model, _upright(element.offset)
        solid = [geom for geom in geoms if self._collides[geom]]
        joints = model.body(element.id).jntnum[0] if element.kind == "body" else 0
        size, hollow, symmetry, is_covered = None, False, 1, False
        if geoms:
            shape = Geoms(model, self._data, solid or geoms, frame)
            frame = poses.compose(frame, poses.as_pose(shape.base))
            if not joints or model.body(element.id).dofnum[0] == 6:  # a door has a front
                symmetry = shape.symmetry()
        is_mocap = element.kind == "body" and model.body_mocapid[element.id] >= 0
        if solid and (joints or is_mocap or shape.size.max() <= SMALL):
            walls = shape.walls()
            hollow = walls is not None
            is_box = shape.fills_box() if walls is None else shape.is_like_hollow_box(walls)
            is_covered = bool(joints or is_box)
            size = shape.size.round(6).tolist() if is_covered or hollow else None
        is_site = element.kind == "site"
        shade = colour_name(model.site_rgba[element.id]) if is_site else colour(model, geoms)
        obstacles = {} if is_covered else self._as_obstacles(solid, frame)
        name = _unused(name, self._objects.keys())
        attributes = {"colour": shade} if shade else {}
        self._objects[name] = SceneObject(size, hollow, symmetry, attributes, obstacles)
        offset = poses.compose(poses.invert(element.offset), frame)
        self.anchors[name] = element._replace(offset=offset)

    def _as_obstacles(self, geoms: list[int], frame: Array) -> dict[str, Obstacle]:
        model, found = self._model, {}
        for geom in (each for each in geoms if self._collides[each]):
            body = model.geom_bodyid[geom]
            name = model.geom(geom).name or (body and model.body(body).name) or f"geom {geom}"
            self._obstacle_names.add(name := _unused(name, self._obstacle_names))
            pose = poses.compose(poses.invert(frame), geom_pose(self._data, geom))
            found[name] = obstacle(model, geom, pose)
        return found

    def _nearest(self) -> Layout:
        """As much of the scene as there is room for, from the arm's base outwards."""

        def distance(name: str) -> float:
            kind, index, _ = self.anchors[name]
            return float(np.linalg.norm(getattr(self._data, kind)(index).xpos - self._base))

        near = sorted(self._obstacles.items(), key=lambda each: -each[1].depth(self._base[None])[0])
        room = int(SHARE * MAX_OBSTACLES)
        obstacles, kept = dict(near[:room]), set()
        room -= len(obstacles)
        for name in sorted(self._objects, key=distance)[: int(SHARE * MAX_ENTRIES)]:
            if len(self._objects[name].obstacles) <= room:
                room -= len(self._objects[name].obstacles)
                kept.add(name)
        if left_out := len(self._objects) - len(kept) + len(self._obstacles) - len(obstacles):
            log.warning("The scene is too full. Its %d furthest things are left out.", left_out)
        self.anchors = {name: anchor for name, anchor in self.anchors.items() if name in kept}
        return Layout({name: self._objects[name] for name in self.anchors}, obstacles)

    def _name_of(self, welded: list[int]) -> str:
        model = self._model
        names = [model.body(welded[0]).name]
        if model.body_jntnum[welded[0]] or model.body_mocapid[welded[0]] >= 0:
            names += [model.body(body).name for body in welded]
            names += [model.joint(j).name for j in np.flatnonzero(model.jnt_bodyid == welded[0])]
        names += [model.geom(geom).name for geom in self._geoms_of(welded[:1])]
        return str(next(filter(None, names), ""))

    def _is_small(self, geoms: list[int]) -> bool:
        geoms = [geom for geom in geoms if self._collides[geom]] or geoms
        if not geoms:
            return False
        frame = _upright(geom_pose(self._data, geoms[0]))
        return bool(Geoms(self._model, self._data, geoms, frame).size.max() <= SMALL)

    def _welded(self, body: int) -> list[int]:
        bodies = [body]
        for each in bodies:
            bodies += [c for c in self._children[each] if not self._model.body_jntnum[c]]
        return bodies

    def _geoms_of(self, bodies: list[int]) -> list[int]:
        first, count = self._model.body_geomadr, self._model.body_geomnum
        return [geom for body in bodies for geom in range(first[body], first[body] + count[body])]

    def _ancestors(self, body: int) -> Iterator[int]:
        while body:
            yield (body := int(self._model.body_parentid[body]))


def _upright(pose: Array) -> Array:
    """The same frame with its axes renamed, so that z is the one that points most nearly up."""
    axes = poses.rotate(pose[3:], np.eye(3))
    axes = np.roll(axes, 2 - np.abs(axes[:, 2]).argmax(), axis=0)
    axes[1:] *= np.sign(axes[2, 2])
    return matrix_pose(pose[:3], axes.T.copy())


def _unused(name: str, taken: Collection[str]) -> str:
    name = "".join(filter(str.isprintable, name))[: MAX_TEXT - 10].strip() or "thing"
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(each for each in numbered if each not in taken)
