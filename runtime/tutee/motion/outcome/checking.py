"""Judges a run against a skill's goals, and says what went wrong."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import lengths
from tutee.motion.outcome.ending import LOAD, TOOL, Ending
from tutee.motion.outcome.goal import Comparison, Deviation, ObjectGoal, centimetres, degrees
from tutee.motion.outcome.placement import SHARE, SPREADS, is_loose_inside, placement
from tutee.text import subject, the
from tutee.world import poses
from tutee.world.poses import least_turn, tilt_of, yaw_of

SLIP = 0.05  # metres by which a thing may sit differently in the hand
LIFTED = 0.02  # metres
UNMOVED = 0.15  # of the way that the demonstrations took it
FAR_FROM_HAND = 0.06  # metres from where the gripper opened, for a thing to have fallen before
TAKEN_AWAY = 0.15  # metres across the table, beyond which a lift was to somewhere
IN_PLACE = 0.03  # metres, within which turning a thing was the point
AGREED, TURNED, ASKEW, TOPPLED = 0.15, 0.35, 0.5, 0.7  # radians
SLENDER = 1.3  # a box with one edge this many times another has a right way up


class Verdict(NamedTuple):
    """achieved  None if there is nothing to check, or it was not seen
    text      what went wrong
    ratio     the worst deviation over what is allowed; infinite where no tolerance would do
    """

    achieved: bool | None
    cause: Literal["done", "missed_grasp", "missed_goal"] = "done"
    text: str = ""
    ratio: float = 0.0


@dataclass(frozen=True)
class Outcome:
    """What was so at the end of a skill's demonstrations."""

    goals: Sequence[ObjectGoal] = ()

    @property
    def objects(self) -> set[str]:
        """All that `check` looks at. LOAD may be among them."""
        names = {name for g in self.goals for name in (g.thing, g.target, *g.others) if name}
        return names - {TOOL}

    @property
    def may_grasp(self) -> bool:
        """False if its things were only pushed, so that closed fingers should find nothing."""
        return not self.goals or any(goal.grasped or goal.thing == TOOL for goal in self.goals)

    def check(
        self, run: Ending, names: Mapping[str, str] | None = None, leeway: float = 1.0
    ) -> Verdict:
        """`names` gives the objects that stood in for the taught ones, and for LOAD. `leeway`
        scales every tolerance."""
        names = names or {}
        run = run.renamed(names)
        verdicts = [_judge(Comparison(goal, run, names), leeway) for goal in self.goals]
        ratio = max((each.ratio for each in verdicts), default=0.0)
        if failed := [each for each in verdicts if each.achieved is False]:
            return Verdict(False, failed[0].cause, " ".join(each.text for each in failed), ratio)
        is_seen = bool(verdicts) and all(each.achieved for each in verdicts)
        return Verdict(is_seen or None, ratio=ratio)


def _judge(case: Comparison, leeway: float) -> Verdict:
    goal, run = case.goal, case.run
    needed = {goal.thing, goal.target or goal.thing, *goal.others}
    seen = goal.target if goal.thing == TOOL else goal.thing
    if not (seen in run.end and needed <= run.start.keys()):
        return Verdict(True if run.holding and _is_only_lifted(case) else None)
    if goal.thing == TOOL and _has_moved_unshown(case):
        return Verdict(None)
    worst = max(_deviations(case), key=lambda each: each.ratio)
    if worst.ratio <= leeway:
        return Verdict(True, ratio=float(worst.ratio))
    return _mishap(case) or Verdict(False, "missed_goal", worst.text, float(worst.ratio))


def _has_moved_unshown(case: Comparison) -> bool:
    """Whether the run moved an object whose end no demonstration shows. That may be its point."""
    goal, run = case.goal, case.run
    return any(
        math.dist(run.start[name][:3], run.latest(name)[:3]) > LIFTED + case.noise
        for name in filter(None, (goal.target, *goal.others))
        if not any(name in each.end for each in goal.shown)
    )


def _deviations(case: Comparison) -> Iterator[Deviation]:
    goal = case.goal
    if _is_only_lifted(case):
        yield _grip(case)
        yield _lift(case)
    elif not goal.carried and (turn := _turn(case)):
        yield turn
    else:
        yield placement(case)
    if goal.carried and not is_loose_inside(case):
        yield from _tilt(case)
        yield from _alignment(case)


def _is_only_lifted(case: Comparison) -> bool:
    goal = case.goal
    if goal.target or not (goal.held and goal.carried):
        return False
    moves = [each.end[goal.thing] - each.start[goal.thing] for each in goal.shown]
    return bool(lengths(np.array(moves)[:, :2]).min() < TAKEN_AWAY)


def _grip(case: Comparison) -> Deviation:
    away = lengths(case.middles - case.poses_of(TOOL)[:, :3])
    size = max(case.shape(case.goal.thing).size or [0]) if case.stands_in(case.goal.thing) else 0
    ratio = (away[-1] - away[:-1].max()) / (SLIP + size / 2 + case.noise)
    text = f"The {case.called(case.goal.thing)} is not in the gripper."
    return Deviation(math.inf if case.run.holding is False else ratio, text)


def _lift(case: Comparison) -> Deviation:
    """Where the hand takes it is the motion's affair. It may have started higher than it did."""
    rises, heights = case.moves[:, 2], case.middles[:, 2]
    least = max(rises[:-1].min(), 0)
    short = min(least - rises[-1], heights[:-1].min() - heights[-1])
    rise = f"{centimetres(max(rises[-1], 0))}, and not {centimetres(least)}"
    text = f"The {case.called(case.goal.thing)} was lifted {rise}."
    return Deviation(short / (max(SHARE * least, LIFTED / 2) + case.noise), text)


def _turn(case: Comparison) -> Deviation | None:
    """None unless the demonstrations turned it where it stands."""
    turns = poses.multiply(poses.conjugate(case.starts[:, 3:]), case.ends[:, 3:])
    turns = poses.to_rotation_vectors(poses.same_side(turns))
    angle = float(lengths(mean := turns[:-1].mean(axis=0)))
    if case.travel > IN_PLACE or angle < TURNED:
        return None
    along = turns @ mean / angle
    error = least_turn(along[-1] - angle, case.shape(case.goal.thing).symmetry or 1)
    allowed = math.hypot(SHARE * angle, SPREADS * along[:-1].std())
    how = " the wrong way" if along[-1] < -AGREED else f", and not {degrees(angle)}"
    text = f"turned {degrees(along[-1])}{how}"
    return Deviation(float(abs(error)) / allowed, f"The {case.called(case.goal.thing)} {text}.")


def _tilt(case: Comparison) -> Iterator[Deviation]:
    tilts, size = tilt_of(case.ends), case.shape(case.goal.thing).size
    was_tipped = len(tilts) > 2 and (np.abs(tilts - tilt_of(case.starts))[:-1] > TOPPLED).all()
    is_slender = size and max(size[2] / min(size[:2]), min(size[:2]) / size[2]) > SLENDER
    if (was_tipped or is_slender) and np.ptp(tilts[:-1]) < TURNED:
        how = "has fallen over" if tilts[:-1].max() < TURNED else "is the wrong way up"
        ratio = abs(tilts[-1] - tilts[:-1].mean()) / TOPPLED
        yield Deviation(
            math.inf if ratio > 1 else ratio, f"The {case.called(case.goal.thing)} {how}."
        )


def _alignment(case: Comparison) -> Iterator[Deviation]:
    """Only if three demonstrations began askew in different ways, and all ended alike."""
    goal = case.goal
    if not goal.target or len(goal.shown) < 3:
        return
    symmetry = math.lcm(case.shape(goal.thing).symmetry, case.shape(goal.target).symmetry)

    def from_first(at: Array) -> Array:
        angles = yaw_of(at) - yaw_of(case.poses_of(goal.target or ""))
        return least_turn(angles - angles[0], symmetry)

    before, after = from_first(case.starts)[:-1], from_first(case.ends)
    if np.ptp(after[:-1]) < AGREED and np.ptp(before) > TURNED:
        error = abs(after[-1] - after[:-1].mean())
        thing, other = case.called(goal.thing), case.called(goal.target)
        yield Deviation(
            error / ASKEW, f"{subject(thing)} is {degrees(error)} askew to {the(other)}."
        )


def _mishap(case: Comparison) -> Verdict | None:
    """What befell a thing that is not where it belongs, if that can be told."""
    goal, run, thing = case.goal, case.run, case.called(case.goal.thing)
    moved, turned = poses.distance(case.starts[-1], case.ends[-1])
    if not goal.carried:
        is_unmoved = moved <= UNMOVED * case.travel + case.noise and turned < AGREED
        return _failure("missed_goal", f"{subject(thing)} did not move.") if is_unmoved else None
    if run.holding:
        return None
    if moved < LIFTED + case.noise < case.travel and goal.thing != LOAD:
        return _failure("missed_grasp", f"{subject(thing)} was not picked up.")
    if goal.held:
        has_fallen = _grip(case).ratio > 1
    else:
        away = [math.dist(place[:2], case.middles[-1, :2]) for place in run.let_go]
        has_fallen = min(away, default=0) > FAR_FROM_HAND + max(case.shape(goal.thing).size or [0])
    return (
        _failure("missed_goal", f"{subject(thing)} was dropped on the way.") if has_fallen else None
    )


def _failure(cause: Literal["missed_grasp", "missed_goal"], text: str) -> Verdict:
    return Verdict(False, cause, text, math.inf)
