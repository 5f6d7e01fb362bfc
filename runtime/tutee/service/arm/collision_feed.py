"""Keeps the control loop's collision monitor supplied with the scene."""

from tutee._native.collision_monitor import last_obstruction, put_model
from tutee.planning import MotionPlan
from tutee.planning.carrying import SET_DOWN_ANYWHERE
from tutee.planning.collision import ArmCollisions, CollisionError
from tutee.planning.scene_model import SceneModel, deepest
from tutee.service.arm.control import Control

PATH_ERROR = 0.002  # metres by which the command may leave a path that was checked


class CollisionFeed:
    """Owns the model in each slot of shared memory, so that it can name what a stop was for."""

    def __init__(self, control: Control, collisions: ArmCollisions) -> None:
        self._control, self._collisions = control, collisions
        self._models: dict[int, SceneModel] = {}

    def send(self, plan: MotionPlan) -> None:
        """From the next tick on, an overlap that the plan was not allowed stops the motion."""
        model = self._collisions.model(plan.given.scene)
        allowed = self._collisions.without_grasps(model, model.allowing(plan.overlaps))
        if plan.is_stream:  # which may come to the rest pose, or set its load down, at any time
            allowed = model.allowing(
                deepest(self._collisions.at_rest(model), SET_DOWN_ANYWHERE), allowed
            )
        allowed += PATH_ERROR * (allowed > 0 if plan.is_stream else 1)
        slot = put_model(self._control.link, model.checker(allowed), plan.is_stream)
        self._models[slot] = model

    def last_stop(self) -> CollisionError:
        slot, part, other = last_obstruction(self._control.link)
        model = self._models[slot]
        other = min(other, len(model.things) - 1)  # the slot may have been filled again
        part = min(part, len(model.body.parts) - 1)
        return self._collisions.refusal(
            model, model.pair(other, part), self._control.latest.commanded
        )
