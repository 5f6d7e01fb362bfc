"""What the demonstrations did with one thing, and the same thing in a run, side by side."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import lengths
from tutee.motion.outcome.ending import NO_SHAPE, TOOL, Ending
from tutee.motion.tracks import ObjectShape
from tutee.world import poses


@dataclass(frozen=True)
class ObjectGoal:
    """thing    an object's name, TOOL or LOAD
    shown    the demonstrations that moved it
    target   what it was always brought to
    others   the other objects that the skill follows, which its end may go with
    grasped  whether the fingers closed on it, and did not only push it
    carried  whether they also lifted it
    held     whether it was still in the hand at the end
    """

    thing: str
    shown: Sequence[Ending]
    target: str | None = None
    others: tuple[str, ...] = ()
    grasped: bool = False
    carried: bool = False
    held: bool = False


class Deviation(NamedTuple):
    """One way in which a run differs from the demonstrations."""

    ratio: float  # to what is allowed
    text: str  # what is wrong, if that is too much


@dataclass
class Comparison:
    """A goal, and a run in which its thing was seen. `names` gives the objects that stood in."""

    goal: ObjectGoal
    run: Ending
    names: Mapping[str, str]

    def called(self, name: str) -> str:
        return "gripper" if name == TOOL else self.names.get(name, name)

    def stands_in(self, name: str) -> bool:
        return self.names.get(name, name) != name

    def shape(self, name: str) -> ObjectShape:
        """A size is often published only once the skill has been taught, or only before."""
        if name in self.run.shapes or self.stands_in(name):
            return self.run.shape(name)
        return next((e.shapes[name] for e in self.goal.shown if name in e.shapes), NO_SHAPE)

    def shown_shape(self, name: str) -> ObjectShape:
        shapes = (each.shapes[name] for each in self.goal.shown if name in each.shapes)
        return next(shapes, self.shape(name))

    @cached_property
    def starts(self) -> Array:
        """The thing's (demonstrations + 1, 7) poses; the last is the run's."""
        return np.array([each.start[self.goal.thing] for each in (*self.goal.shown, self.run)])

    @cached_property
    def ends(self) -> Array:
        return self.poses_of(self.goal.thing)

    @cached_property
    def middles(self) -> Array:
        """Of the thing's box at the end, since that is the same however it has tumbled."""
        return self._middles(self.ends)

    @cached_property
    def moves(self) -> Array:
        """From the start to the end."""
        return self.middles - self._middles(self.starts)

    @cached_property
    def travel(self) -> float:
        """How far the demonstrations took it."""
        return float(lengths(self.moves[:-1]).mean())

    @cached_property
    def noise(self) -> float:
        """What sensing alone can put between two poses."""
        return 2 * max(each.noise for each in (*self.goal.shown, self.run))

    @cached_property
    def is_inferred(self) -> bool:
        return any(self.goal.thing in each.inferred for each in self.goal.shown)

    def poses_of(self, name: str) -> Array:
        return np.array([each.latest(name) for each in (*self.goal.shown, self.run)])

    def _middles(self, at: Array) -> Array:
        shapes = [self.shown_shape(self.goal.thing)] * (len(at) - 1) + [self.shape(self.goal.thing)]
        return poses.transform(at, [[0, 0, e.size[2] / 2 if e.size else 0] for e in shapes])


def centimetres(metres: float) -> str:
    return f"{100 * metres:.0f} cm" if metres >= 0.0095 else f"{max(1000 * metres, 1):.0f} mm"


def degrees(radians: float) -> str:
    return f"{math.degrees(abs(radians)):.0f} degrees"
