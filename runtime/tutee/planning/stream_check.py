"""Checks the goals of a stream, one after another."""

import numpy as np

from tutee.arrays import Array
from tutee.planning.body_model import Floats
from tutee.planning.collision import INSIDE, ArmCollisions, Circumstances
from tutee.planning.scene_model import (
    ANY_LINK,
    SLACK,
    Contacts,
    Pair,
    SceneModel,
    deepest,
    with_opening,
)

CLEARANCE = 0.003  # metres; the arm cuts a stream's corners, and the tick would then stop it
PROGRESS = 3e-5  # metres that are more than the error of a measured overlap
# The arm trails its goal by about 0.12 s. So it lands at 2.5 cm/s, and pushes at up to 10 cm/s.
LANDING, PUSHING = 0.003, 0.012  # metres by which a goal may be deeper in a thing than the arm is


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

    def check(self, here: Array, goal: Array, given: Circumstances) -> Array:
        """The goal, or a nearer one where the arm must land gently. Raises CollisionError."""
        if not self._model or self._model.scene is not given.scene:
            self._model = self._collisions.model(given.scene)
            self._room = self._model.room(CLEARANCE)
        model, carrying = self._model, self._collisions.carrying
        start = with_opening(here, given.opening)
        grasps = map(carrying.gripping, carrying.within_grasp(model, here))
        rest = self._collisions.at_rest(model, np.array([here, goal]))
        room = model.allowing(deepest(rest, *grasps), self._room)
        if touches := deepest(given.excused, carrying.landing(model, start)):
            goal = self._gently(model, here, goal, given.opening, room, touches)
            room = model.allowing(touches, room)
        path = np.array([here, goal])
        ends = with_opening(path, given.opening)
        now = model.leaving(start, room, resting=-CLEARANCE)
        escapes = self._collisions.escapes(model.scene, now, path)
        room = model.allowing(escapes, room)
        least = {p: depth for p, depth in self._least.items() if (ANY_LINK, p[1]) not in escapes}
        self._least = {pair: min(depth, least.get(pair, depth)) for pair, depth in now.items()}
        most = {p: max(self._least[p], depth - SLACK - PROGRESS) for p, depth in now.items()}
        if hit := model.first_hit(ends, model.allowing(now, room)):
            raise self._collisions.refusal(model, hit.pair, goal)
        if most and (deeper := model.contacts(ends[1], model.allowing(most, room))):
            raise self._collisions.refusal(model, next(iter(deeper)), goal)
        return goal

    @staticmethod
    def _gently(
        model: SceneModel, here: Array, goal: Array, opening: float, room: Floats, touches: Contacts
    ) -> Array:
        """As much of the way to the goal as takes the arm only a little deeper into those."""
        watched = model.allowing(touches, room) > room
        near = np.where(watched, np.float32(-CLEARANCE - LANDING), model.ignored())
        depths = model.overlaps(with_opening(here, opening), near)
        deeper = depths + np.clip(LANDING + 3 * depths, LANDING, PUSHING)
        hit = model.first_hit(with_opening(np.array([here, goal]), opening), deeper)
        return here + hit.row * (goal - here) if hit else goal
