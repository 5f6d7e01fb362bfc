"""Checks the goals of a stream, one after another."""

import numpy as np

from tutee.arrays import Array
from tutee.planning.collision import INSIDE, ArmCollisions, Circumstances
from tutee.planning.scene_model import ANY_LINK, SLACK, Pair, SceneModel, deepest, with_opening

CLEARANCE = 0.003  # metres; the arm cuts a stream's corners, and the tick would then stop it
PROGRESS = 3e-5  # metres that are more than the error of a measured overlap


class StreamCheck:
    """Owns how near each link that is already close to something has been. It may get no nearer,
    or many small steps would add up."""

    def __init__(self, collisions: ArmCollisions) -> None:
        self._collisions = collisions
        self._least: dict[Pair, float] = {}
        self._model: SceneModel | None = None

    @property
    def is_inside(self) -> bool:
        """Whether the arm is inside an obstacle or an object, or has yet to be checked."""
        things = (thing for (_, thing), depth in self._least.items() if depth > INSIDE)
        return not self._model or any(thing.kind in ("obstacle", "object") for thing in things)

    def check(self, here: Array, goal: Array, given: Circumstances) -> None:
        if not self._model or self._model.scene is not given.scene:
            self._model = self._collisions.model(given.scene)
            self._room = self._model.room(CLEARANCE)
        model, ends = self._model, with_opening(np.array([here, goal]), given.opening)
        path, carrying = np.array([here, goal]), self._collisions.carrying
        grasps = map(carrying.gripping, carrying.within_grasp(model, here))
        room = model.allowing(deepest(self._collisions.at_rest(model, path), *grasps), self._room)
        now = model.leaving(ends[0], room, resting=-CLEARANCE)
        escapes = self._collisions.escapes(model.scene, now, path)
        room = model.allowing(escapes, room)
        least = {p: depth for p, depth in self._least.items() if (ANY_LINK, p[1]) not in escapes}
        self._least = {pair: min(depth, least.get(pair, depth)) for pair, depth in now.items()}
        most = {p: max(self._least[p], depth - SLACK - PROGRESS) for p, depth in now.items()}
        if hit := model.first_hit(ends, model.allowing(now, room)):
            raise self._collisions.refusal(model, hit.pair, goal)
        if most and (deeper := model.contacts(ends[1], model.allowing(most, room))):
            raise self._collisions.refusal(model, next(iter(deeper)), goal)
