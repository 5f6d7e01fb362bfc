"""Recognises the known skills, in order, in one long recording of a guided arm.

A skill that only grasps, or only lets go, is known by where the gripper acts. Any other is known
by its shape, among the recording's segments. What is left over is the way from one to the next.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion import Skill, Trajectory, recognise, segment
from tutee.motion.curves import smooth, stretches, travelled
from tutee.plans import steps as s
from tutee.plans.relative_motion import TOUCH, RelativeMotion, gripper_actions
from tutee.plans.situation import Event, Pause, Situation
from tutee.plans.waits import PauseTracker

# Checked only on simulated guiding, in tests/plans and tests/system/test_plans.py.
STILL = 0.01  # metres: a recording that moves less has no shapes
AT_REST = 0.02  # metres a second
STRETCH = 1.4  # times longer or shorter than a skill's path that a performance of it may be
SLOW = 0.15  # of the usual top speed, which is this percentile:
TOP_PERCENTILE = 90
GRIP_LEAD = 0.15  # seconds before an act in which the world may already show it
SETTLING = 1.0  # seconds after a skill by which its effects show
HEIGHT_COUNTS = 0.3  # people let go from many heights
SAME_SPOT = 0.015  # metres within which two skills act alike, so that shape must tell them apart


class KnownSkill(NamedTuple):
    skill: Skill
    relative: RelativeMotion | None


class _ActionMatch(NamedTuple):
    begin: float
    end: float
    action: s.Action


def recognise_actions(
    joints: Trajectory,
    tool: Trajectory,
    scenes: Sequence[tuple[float, Situation]],
    skills: Mapping[str, KnownSkill],
) -> list[Event]:
    """`joints` and `tool` are one recording. `scenes` are the world as it changed, on its clock."""
    recogniser = _ActionRecogniser(joints, tool, scenes, skills)
    found = recogniser.by_shape()
    for index, closes in gripper_actions(tool.gripper):
        if not any(each.begin <= tool.time[index] <= each.end for each in found):
            found += recogniser.by_gripper_action(index, closes)
    found.sort(key=lambda each: each.begin)
    nexts = [each.begin for each in found[1:]] + [math.inf]
    events, ended = [], float(tool.time[0])
    for (begin, end, action), then in zip(found, nexts, strict=False):
        after = recogniser.scene(max(end, min(end + SETTLING, then)))
        events.append(Event(action, recogniser.scene(begin), after, recogniser.pause(ended, begin)))
        ended = end
    return events


class _ActionRecogniser:
    def __init__(
        self,
        joints: Trajectory,
        tool: Trajectory,
        scenes: Sequence[tuple[float, Situation]],
        skills: Mapping[str, KnownSkill],
    ) -> None:
        self._joints, self._tool, self._scenes, self._skills = joints, tool, scenes, skills
        self._times = [at for at, _ in scenes]
        self._single = {
            name: each.relative
            for name, each in skills.items()
            if each.relative and len(each.relative.closes) == 1
        }

    def scene(self, at: float) -> Situation:
        return self._scenes[max(bisect_right(self._times, at) - 1, 0)][1]

    def pause(self, begin: float, end: float) -> Pause:
        """Only the time in which the tool stood still counts."""

        def clock(at: float) -> float:
            return float(np.interp(at, self._tool.time, self._time_at_rest))

        tracker = PauseTracker(clock(begin), self.scene(begin).features)
        for at, scene in self._scenes[
            bisect_right(self._times, begin) : bisect_right(self._times, end)
        ]:
            tracker.see(clock(at), scene.features)
        return tracker.until(clock(max(begin, end)))

    @cached_property
    def _time_at_rest(self) -> Array:
        steps = np.diff(self._tool.time, prepend=self._tool.time[0])
        moves = np.diff(_distance_covered(self._tool), prepend=0)
        return np.asarray((steps * (moves <= AT_REST * steps)).cumsum())

    def by_shape(self) -> list[_ActionMatch]:
        """The best matches that do not overlap."""
        found: list[_ActionMatch] = []
        for _, match in sorted(self._matches(), key=lambda pair: -pair[0]):
            if all(match.end <= each.begin or each.end <= match.begin for each in found):
                found.append(match)
        return found

    def _matches(self) -> Iterator[tuple[float, _ActionMatch]]:
        """Every stretch between two cuts that is about as long as a skill, and resembles it."""
        names = [name for name in self._skills if name not in self._single]
        moves = np.ptp(self._tool.positions, axis=0).max() > STILL
        cuts, time = self._cuts() if names and moves else [], self._tool.time
        for name in names:
            skill, form = self._form(name)
            played = skill.rollout(dt=skill.duration / 200)
            acts = len(gripper_actions(played.gripper))
            length = _distance_covered(played)[-1]
            way = _distance_covered(form)
            for first, last in combinations(cuts, 2):
                if not length / STRETCH < way[last] - way[first] < length * STRETCH:
                    continue
                rows = slice(first, last + 1)
                if len(gripper_actions(form[rows].gripper)) == acts:
                    match = recognise(form[rows], {name: skill})
                    if match.name:
                        step = s.Run(name, target=self._touched(name, time[first], rows))
                        yield match.ranking[0][1], _ActionMatch(time[first], time[last], step)

    def _cuts(self) -> list[int]:
        """Between segments, and wherever a hand that never paused at least slowed down."""
        time = self._tool.time
        ends = np.searchsorted(time, [time[0] + piece.end for piece in segment(self._tool)])
        speed = smooth(np.gradient(_distance_covered(self._tool)), 3)
        is_slow = speed < SLOW * np.percentile(speed, TOP_PERCENTILE)
        slow = [int(rows.start + speed[rows].argmin()) for rows in stretches(is_slow)]
        return sorted(
            {0, *slow, *(int(end) for end in ends[:-1] if not is_slow[end]), len(time) - 1}
        )

    def _form(self, name: str) -> tuple[Skill, Trajectory]:
        """In the tool's space, a skill has the same shape at whichever object it is done."""
        skill, relative = self._skills[name]
        skill = relative.as_shown if relative else skill
        return skill, self._tool if skill.is_pose else self._joints

    def by_gripper_action(self, index: int, closes: bool) -> list[_ActionMatch]:
        at, tool = float(self._tool.time[index]), self._tool.positions[index, :3]
        before, after = self.scene(at - GRIP_LEAD), self.scene(at + 2 * GRIP_LEAD)
        if not (load := after.held if closes else before.held):
            return []  # it closed on nothing, or opened to make ready
        misses = {
            (name, target): math.hypot(*(tool - thing.place - each.offset) * (1, 1, HEIGHT_COUNTS))
            for name, each in self._single.items()
            for target, thing in before.things.items()
            if each.closes == (closes,) and (target == load) == closes
        }
        if (least := min(misses.values(), default=math.inf)) > TOUCH:
            raise InputError(
                f"I know no skill that {'picks up' if closes else 'puts down'} the {load} like "
                "that. Teach one, with the objects in view, and finish this again.",
                "unknown_skill",
            )
        near = [
            key
            for key in sorted(misses, key=misses.__getitem__)
            if misses[key] <= least + SAME_SPOT
        ]
        names = list(dict.fromkeys(name for name, _ in near))
        name = max(names, key=lambda name: self._likeness(name, at)) if names[1:] else names[0]
        target = next(target for each, target in near if each == name)
        return [_ActionMatch(at - GRIP_LEAD, at + GRIP_LEAD, s.Run(name, target=target))]

    def _likeness(self, name: str, around: float) -> float:
        skill, form = self._form(name)
        rows = slice(*np.searchsorted(form.time, around + skill.duration * np.array([-0.5, 0.5])))
        return recognise(form[rows], {name: skill}).ranking[0][1]

    def _touched(self, name: str, begin: float, rows: slice) -> str | None:
        things, path = self.scene(begin).things, self._tool.positions[rows, :3]
        if not (relative := self._skills[name].relative):
            return None
        spots = {n: np.add(thing.place, relative.offset) for n, thing in things.items()}
        if acts := gripper_actions(self._tool[rows].gripper):
            path = path[[index for index, closes in acts if closes][:1] or [acts[0][0]]]
        return min(spots, key=lambda n: np.linalg.norm(path - spots[n], axis=1).min(), default=None)


def _distance_covered(motion: Trajectory) -> Array:
    """The distance covered by each sample: by the tool, or by the joints."""
    columns = [motion.names.index(axis) for axis in "xyz"] if motion.is_pose else slice(None)
    return travelled(smooth(motion.positions[:, columns], 2))
