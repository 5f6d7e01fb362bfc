"""How a skill's path moves with its objects: the form in which a lesson keeps that.

At each phase, each column of the path takes a share of each object's displacement from where it
was taught. `frame_learning.py` finds the objects and the shares.
"""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.curves import ease, lengths, smooth
from tutee.motion.skill_record import Lesson
from tutee.motion.steering import steered
from tutee.motion.tracks import ObjectShape
from tutee.world import poses

BOUND = 0.97  # a share above which the motion belongs to one object
LEISURELY = 0.3  # of its greatest taught speed, at which the tool may go anywhere
TOO_FAST, SLOWEST = 1.02, 20.0  # times the taught speed, from which it slows; and by at most
STEP_SMOOTHING = 0.015  # of the phases, each way


@dataclass
class ObjectFrames:
    """The objects that a motion depends on, in the order that it comes to them.

    places      (objects, 7) where each was on average
    shares      (phases, objects, 2, 7) how much each column follows each object's position alone,
                and its whole pose; the base has the rest
    normalised  (demonstrations, phases, 7) each as it would have been with the objects at `places`
    seen        (demonstrations, objects, 7) where each was
    shapes      of those whose size or symmetry was given, or whose symmetry the teacher showed
    """

    names: list[str]
    places: Array
    shares: Array
    normalised: Array
    seen: Array
    shapes: dict[str, ObjectShape] = field(default_factory=dict)

    @property
    def hold(self) -> Array:
        """(phases,) from 0 to 1 as the objects take over."""
        return ease(self.shares[..., 0].sum(axis=(1, 2)) / BOUND)

    def added_to(self, lesson: Lesson) -> Lesson:
        shifts = self.shares * displacements(lesson.path, self.places, self.seen)
        steps = np.max([_steps(lesson.path + each) for each in shifts.sum(axis=(2, 3))], axis=0)
        own = {"places": self.places, "shares": self.shares, "steps": steps}
        return msgspec.structs.replace(
            lesson, frames=self.names, shapes=self.shapes, parameters=lesson.parameters | own
        )


def parameter_shapes(objects: int, phases: int) -> dict[str, tuple[int, ...]]:
    """Of the parameters that a lesson keeps for its frames."""
    return {"places": (objects, 7), "shares": (phases, objects, 2, 7)}


def path_among(lesson: Lesson, objects: dict[str, Array]) -> tuple[Array, np.ndarray]:
    """The path among these objects, and the phases at which it is bound to one of them.

    With no object given, they are all where they were taught, on average.
    """
    places, shares = lesson.parameters["places"], lesson.parameters["shares"]
    if objects and (missing := [name for name in lesson.frames if name not in objects]):
        raise InputError(
            f"This skill moves relative to {' and '.join(lesson.frames)}, and no pose was given "
            f"for {' or '.join(missing)}. Give a pose for each."
        )
    path = lesson.path.copy()
    if objects:
        now = np.array([objects[name] for name in lesson.frames])
        path += (shares * displacements(lesson.path, places, now)).sum(axis=(1, 2))
        for each in lesson.handlings:
            if each.is_steered:
                path = steered(path, each, objects[each.name], 0, can_turn=not lesson.contacts)
    return path, shares[..., 0].sum(axis=2).max(axis=1) > BOUND


def slowness(lesson: Lesson, path: Array) -> Array | None:
    """(phases - 1,) how many times longer each step must take, for the tool to be no faster than in
    a taught scene. None if it is not."""
    if (taught := lesson.parameters.get("steps")) is None:  # 0.1.0 kept the taught duration
        return None
    allowed = np.maximum(taught, max(LEISURELY * taught.max(), 1e-9))
    if (ratios := _steps(path) / allowed).max() < TOO_FAST:
        return None
    return smooth(ratios.clip(1, SLOWEST), round(STEP_SMOOTHING * len(path)))


def _steps(path: Array) -> Array:
    """(phases - 1,) metres"""
    return smooth(lengths(np.diff(path[:, :3], axis=0)), round(STEP_SMOOTHING * len(path)))


def displacements(path: Array, places: Array, now: Array) -> Array:
    """(..., phases, objects, 2, 7) how far a path would go with each object's position alone, and
    with its whole pose, as the objects go from `places` to `now` (..., objects, 7)."""
    moves = poses.compose(now, poses.invert(places))[..., None, :, :]
    moves[..., 3:] = poses.same_side(moves[..., 3:])  # the shorter turn
    turned = poses.compose(moves, path[:, None]) - path[:, None]
    shifted = np.zeros_like(turned)
    shifted[..., :3] = (now - places)[..., None, :, :3]
    return np.stack([shifted, turned], axis=-2)
