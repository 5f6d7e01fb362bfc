"""A skill's motion relative to the object that it was shown on, to be repeated at another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion import Skill, Trajectory, fit
from tutee.motion.canonical import to_canonical
from tutee.motion.contacts import Contact
from tutee.motion.curves import ease, travelled
from tutee.plans.affordances import HELD, LOADED, AffordanceTrial, TargetFeatures
from tutee.plans.layout import relation_of
from tutee.plans.things import appearance_of
from tutee.world.body import closed_below

TOUCH = 0.06  # metres from the tool to a thing that it grasps, holds or works on
BY = 0.2  # to a thing that it lets go of something at
NEARLY = 1.3  # times as far as the nearest object, within which another could be meant
SAMPLES = 500


def gripper_actions(gripper: Array | None) -> list[tuple[int, bool]]:
    """The sample at which each opening or closing is half done, and whether it closes."""
    if gripper is None:
        return []
    known = np.flatnonzero(np.isfinite(gripper))
    closed = gripper[known] < closed_below(gripper)
    return [(int(known[i + 1]), bool(closed[i + 1])) for i in np.flatnonzero(np.diff(closed))]


def main_actions(demo: Trajectory) -> list[tuple[int, bool]]:
    """Its gripper's actions, except an opening that only prepares a grasp."""
    acts = gripper_actions(demo.gripper)
    return acts[1:] if len(acts) > 1 and not acts[0][1] else acts


@dataclass(frozen=True)
class RelativeMotion:
    """shown   the tool's poses, with the object at `place`
    closes  for each of the gripper's actions, whether it closes
    offset  (3,) from the object to the tool, at the first action or the nearest approach
    shares  (samples,) how much the tool's path goes with the object
    """

    shown: Trajectory
    place: Array
    name: str
    closes: tuple[bool, ...]
    offset: Array
    shares: Array
    contacts: list[Contact]

    def at(self, place: Array) -> Skill:
        """The motion for an object at this x y z. The tool stays turned as it was shown."""
        positions = self.shown.positions.copy()
        positions[:, :3] += self.shares[:, None] * (place - self.place)
        return fit([self.shown.replace(positions=positions)], "dmp").with_contacts(self.contacts)

    @cached_property
    def as_shown(self) -> Skill:
        return self.at(self.place)

    def goal_at(self, place: Array) -> Array:
        end = self.shown.positions[-1]
        return np.concatenate([end[:3] + self.shares[-1] * (place - self.place), end[3:]])

    def trial(self, skill: str) -> AffordanceTrial | None:
        """What its demonstration shows it to afford."""
        words = appearance_of(self.name).traits
        if self.closes == (True,):
            return AffordanceTrial(skill, TargetFeatures(words), HELD)
        if self.closes == (False,) and (relation := relation_of(self.offset)):
            return AffordanceTrial(skill, TargetFeatures((*words, LOADED)), relation)
        return None


def relative_motion_of(demos: Sequence[Trajectory]) -> RelativeMotion | None:
    """From clean poses. None unless each grasps, lets go at or touches one of its `objects`."""
    demos = to_canonical(list(demos))
    names = list(filter(None, map(_target_object, demos)))
    if len(names) < len(demos):
        return None
    place = demos[0].objects[names[0]][:3]
    together = [
        demo.replace(
            positions=demo.positions + np.r_[place - demo.objects[name][:3], 0, 0, 0, 0], objects={}
        )
        for demo, name in zip(demos, names, strict=True)
    ]
    skill = fit(together)
    shown = skill.rollout(dt=skill.duration / SAMPLES)
    offsets, acts = shown.positions[:, :3] - place, main_actions(shown)
    first = acts[0][0] if acts else int(np.linalg.norm(offsets, axis=1).argmin())
    shares = np.ones(len(shown))
    if len(acts) > 1:  # it takes the object somewhere, and that place stays where it is
        way = travelled(offsets)
        along = (way - way[first]) / max(way[acts[1][0]] - way[first], 1e-9)
        shares = 1 - ease(2 * along - 0.5)
    closes = tuple(closing for _, closing in acts)
    return RelativeMotion(shown, place, names[0], closes, offsets[first], shares, skill.contacts)


def _target_object(demo: Trajectory) -> str | None:
    path, acts = demo.positions[:, :3], main_actions(demo)
    places = {name: pose[:3] for name, pose in demo.objects.items()}
    lets_go = bool(acts) and not acts[0][1]
    if lets_go:  # what it has in hand as it begins is not what it goes to
        places = {n: place for n, place in places.items() if math.dist(place, path[0]) > TOUCH / 2}
    points = path[[acts[0][0]]] if acts else path
    away = {name: np.linalg.norm(points - place, axis=1).min() for name, place in places.items()}
    nearest = min(away, key=away.__getitem__, default=None)
    if not nearest or away[nearest] > (BY if lets_go else TOUCH):
        return None
    rivals = (
        name
        for name, place in places.items()
        if away[name] < NEARLY * away[nearest]
        and math.dist(place[:2], places[nearest][:2]) > TOUCH / 2
    )
    if rival := next(rivals, None):
        raise InputError(
            f"This skill was shown as near to the {rival} as to the {nearest}, so I cannot tell "
            "which it is meant for. Teach it again, with other things further off.",
            "ambiguous_object",
        )
    return nearest
