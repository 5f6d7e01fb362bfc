"""Works out which object the fingers hold. It is then part of the arm, until they open."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from tutee._native.collision import IGNORE
from tutee.arrays import Array
from tutee.planning.body_model import BodyModel, Floats
from tutee.planning.scene_model import (
    ANY_OBJECT,
    ANY_OBSTACLE,
    FLOOR,
    Contacts,
    Pair,
    SceneElement,
    SceneModel,
    with_opening,
)
from tutee.world import Kinematics, Scene, poses
from tutee.world.body import Part
from tutee.world.scene import WALL, Carried
from tutee.world.shapes import cover_box

CARRIED = "(carried)"  # its name among the links

FINGER_REACH = 0.005  # metres from the fingers within which an object may be the one that they hold
SQUEEZE = 0.003  # metres nearer to it that closing must bring them; a hinged jaw also dips a little
ALIKE = 0.004  # metres by which the shapes of two like fingers may differ
OPENINGS = np.linspace(0, 1, 17)
SET_DOWN = 0.008  # metres by which a carried object may overlap what it stands on
LIFT = 0.02  # metres that must take it clear of that
IN_BOTTOM = WALL + SET_DOWN  # metres by which an object may be in the bottom of a hollow one
LANDED = 0.004  # metres by which a stream may take a carried object into what it stands on
SET_DOWN_ANYWHERE: Contacts = {
    (CARRIED, ANY_OBJECT): LANDED + WALL,
    (CARRIED, ANY_OBSTACLE): LANDED,
    (CARRIED, FLOOR): LANDED,
}


class Carrying:
    """Owns the arm's model, and those of it with the objects that it has lately carried."""

    def __init__(self, body: BodyModel) -> None:
        self._body = body
        frames = body.body.frames
        self._hand = hand = [i for i, part in enumerate(body.parts) if body.is_on_hand(part)]
        self._moving = [i for i in hand if frames[body.parts[i].frame].column == body.joints]
        # A single finger closes against the hand, and a hand of one part has its fingers in it.
        self.fingers = self._moving if len(self._moving) > 1 else hand
        self.body_with = lru_cache(4)(self._body_with)

    def is_reversible(self, kinematics: Kinematics) -> bool:
        """Whether half a turn about the tool's z puts each finger where another was."""
        body, position = self._body, np.append(np.zeros(self._body.joints), 1)
        from_base, boxes = poses.invert(kinematics.forward(position[:-1])), []
        for part in (body.parts[i] for i in self._moving):
            frame = poses.compose(from_base, body.frame_pose(part.frame, position))
            centres, radii = poses.transform(frame, part.spheres[:, :3]), part.spheres[:, 3:]
            boxes.append([(centres - radii).min(axis=0), (centres + radii).max(axis=0)])
        if len(boxes) < 2:
            return False
        turned = np.sort(np.multiply(boxes, [-1, -1, 1]), axis=1)
        return bool(np.abs(turned[:, None] - boxes).max(axis=(2, 3)).min(axis=1).max() < ALIKE)

    def within_grasp(self, model: SceneModel, joints: Array) -> list[str]:
        """The objects that the fingers would meet by closing, and do not merely stand on."""
        if not model.scene.objects:
            return []
        near, objects = model.ignored(), model.rows(ANY_OBJECT)
        near[np.ix_(objects, self.fingers)] = -FINGER_REACH
        closing = _closing(joints)
        closed, opened = (
            model.overlaps(each, near)[:, self.fingers].max(axis=1)
            for each in (closing, closing[-1])
        )
        least = opened + SQUEEZE if self._moving else near[:, self.fingers[0]]
        return [model.things[row].name for row in objects if closed[row] > least[row]]

    def grasped(self, model: SceneModel, joints: Array) -> Scene:
        """The scene once the fingers have closed: on the smallest object that they meet, if any."""
        scene = model.scene
        if not (met := self.within_grasp(model, joints)):
            return scene
        objects_left = dict(scene.objects)
        box = objects_left.pop(name := min(met, key=lambda n: np.prod(scene.objects[n].size)))
        in_hand = poses.compose(poses.invert(self._body.hand_pose(joints)), box.pose)
        opening = self._opening_at(model, joints, name)
        carried = Carried(name, box.at(in_hand), opening)
        held = SceneModel(self.body_with(carried), scene.with_objects(objects_left, carried))
        fitted = self._fitted(held, with_opening(joints, opening))
        return scene.with_objects(objects_left, carried._replace(fitted=fitted))

    def released(self, scene: Scene, joints: Array) -> Scene:
        """The scene once the fingers have opened, with the object where they left it."""
        if not scene.carried:
            return scene
        name, box, *_ = scene.carried
        placed = box.at(poses.compose(self._body.hand_pose(joints), box.pose))
        return scene.with_objects(scene.objects | {name: placed}, None)

    def excused(self, model: SceneModel, ends: Floats) -> Contacts:
        """What may touch in a motion that carries an object between these positions: the fingers
        and the object, and the object and whatever it stands on at either end."""
        if not model.scene.carried:
            return {}
        supports = {
            pair: IN_BOTTOM if _is_hollow(model, pair[1]) else SET_DOWN
            for end in ends
            for pair in _supports(model, end)
        }
        return supports | self.gripping(model.scene.carried.name)

    def landing(self, model: SceneModel, position: Floats) -> Contacts:
        """How far a stream may lower the carried object into whatever is just under it."""
        return {
            pair: LANDED + WALL * _is_hollow(model, pair[1])
            for pair in (_supports(model, position) if model.scene.carried else ())
        }

    def handling(self, surfaces: Iterable[SceneElement]) -> Contacts:
        """Lets the hand and its load push any object, and rest on those surfaces."""
        depths = {ANY_OBJECT: IGNORE} | dict.fromkeys(surfaces, SET_DOWN)
        links = [CARRIED, *(self._body.names[i] for i in self._hand)]
        return {(link, thing): depth for link in links for thing, depth in depths.items()}

    def gripping(self, name: str) -> dict[tuple[str, SceneElement], float]:
        return {(self._body.names[i], SceneElement("object", name)): IGNORE for i in self.fingers}

    @staticmethod
    def _fitted(model: SceneModel, position: Floats) -> frozenset[tuple[str, str]]:
        """What an object's box is deep in as it is taken, and does not just stand on: a handle's
        door, a ring's peg. The box then says nothing of whether they touch."""
        deep = _against_load(model, SET_DOWN)
        found = model.contacts(position, deep).keys() & model.below(LIFT).contacts(position, deep)
        things = (thing for _, thing in found if thing.kind != "side")
        return frozenset(thing for thing in things if not _is_hollow(model, thing))

    def _opening_at(self, model: SceneModel, joints: Array, name: str) -> float:
        """The widest at which every finger has met the object."""
        openings = []
        for finger in self._moving:
            allowed = model.ignored()
            allowed[model.rows(SceneElement("object", name)), finger] = 0
            openings.append(OPENINGS[model.collides(_closing(joints), allowed)].max(initial=0))
        return float(min(openings, default=0))

    def _body_with(self, carried: Carried | None) -> BodyModel:
        if not carried:
            return self._body
        (_, _, height), spheres = carried.box.size, cover_box(carried.box.size)
        spheres[:, 2] += height / 2
        spheres[:, :3] = poses.transform(carried.box.pose, spheres[:, :3])
        return self._body.carrying(Part(CARRIED, self._body.hand, spheres))


def _supports(model: SceneModel, position: Floats) -> set[Pair]:
    """The carried object, with each thing that it stands on or all but does."""
    near = _against_load(model, -SET_DOWN / 2)
    if not (touching := model.contacts(position, near)):
        return set()
    return touching.keys() - model.below(LIFT).contacts(position, near).keys()


def _against_load(model: SceneModel, overlap: float) -> Floats:
    """The table that checks only the carried object, and only against the scene."""
    table = model.ignored()
    table[len(model.body.parts) :, len(model.body.parts) - 1] = overlap
    return table


def _is_hollow(model: SceneModel, thing: SceneElement) -> bool:
    return thing.kind == "object" and model.scene.objects[thing.name].hollow


def _closing(joints: Array) -> Floats:
    return with_opening(np.tile(joints, (len(OPENINGS), 1)), OPENINGS)
