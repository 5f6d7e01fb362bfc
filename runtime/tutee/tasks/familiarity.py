"""Whether to ask before a motion: is it like what was taught, and is it likely to work?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.tasks.decision import Cause, Decision
from tutee.tasks.success_model import success_chances
from tutee.world import poses

FAMILIAR_SHARE = 0.15  # of the path's size
FAMILIAR_ANGLE = 0.25  # rad
# A skill that was shown in this many scenes is trusted across the table, this many metres beyond
# them: as far as they lie apart, within these bounds.
ENOUGH_SCENES, ACROSS_TABLE = 3, (0.2, 0.3)
ASK_BELOW = 0.5
SLOWEST_PACE = 0.25

_PRIOR_RUNS = 1.25  # a skill starts as if it had had this many good runs
_DECAY = 0.5  # each run counts for this much of the one after it
_LEVER = 0.5  # metres that a joint's radian sweeps
_TURN = 0.08  # metres that an object's radian counts for


@dataclass(frozen=True)
class Situation:
    """Where a motion goes. In a request, what is left out is as taught, and is not judged.

    goal, start  (dimensions,) joint angles or, for a pose, x y z alone
    objects      name -> (3,) position or (7,) pose; only objects that the motion depends on
    orientation  (4,) the goal's unit quaternion, for a pose
    """

    goal: ArrayLike | None = None
    start: ArrayLike | None = None
    objects: Mapping[str, ArrayLike] = field(default_factory=dict)
    orientation: ArrayLike | None = None


@dataclass(frozen=True)
class Outcome:
    """A past run. Leave out those that say nothing of the skill, such as a declined one.

    shown  how many demonstrations the skill had then; None if it had all that it has now
    alone  the index of the one that was played alone; see `ways`
    """

    situation: Situation
    succeeded: bool
    shown: int | None = None
    alone: int | None = None


@dataclass(frozen=True)
class _Distance:
    what: str
    distance: float
    allowed: float
    unit: str

    @property
    def confidence(self) -> float:
        """1 on what was taught, falling to ASK_BELOW at the allowed distance."""
        return float(ASK_BELOW ** (min(self.distance / self.allowed, 30.0) ** 2))


def judge_motion(
    request: Situation,
    taught: Sequence[Situation],
    outcomes: Sequence[Outcome] = (),
    *,
    size: float,
    spread: float = 0.0,
    unit: str = "rad",
    goal_name: str = "The goal",
) -> Decision:
    """Whether to run `request` or to ask first. The decision's action is "run".

    Among objects, its confidence is the chance of success; see `success_model`.

    taught     one situation for each demonstration
    outcomes   oldest first
    size       the extent of the taught path, in `unit`
    spread     how far the demonstrations typically lie from their mean, in `unit`
    goal_name  what the reason calls the goal, such as "A via-point"
    """
    allowed = max(FAMILIAR_SHARE * size + min(spread, FAMILIAR_SHARE * size), 1e-6)
    proven = [outcome.situation for outcome in outcomes if outcome.succeeded]
    distances = _distances(request, taught, proven, allowed, unit, goal_name)
    worst = min(distances, key=lambda each: each.confidence, default=None)
    has_failed = not all(outcome.succeeded for outcome in outcomes)
    chance = (
        success_chance(request, taught, outcomes, unit) if request.objects or has_failed else None
    )
    reliability = _reliability(outcomes) if chance is None else chance
    confidence = reliability
    if worst and not (request.objects and chance is not None):
        confidence = min(reliability, worst.confidence)

    reasons = []
    if worst and worst.confidence < ASK_BELOW:
        reasons.append(
            f"{worst.what} is {worst.distance:.3g} {worst.unit} from anything taught or approved; "
            f"up to {worst.allowed:.3g} {worst.unit} is familiar."
            if np.isfinite(worst.distance)
            else f"{worst.what} is unknown, or was not part of any demonstration."
        )
    cause: Cause = "novel" if reasons else "unsure"
    if has_failed and chance is not None and chance < ASK_BELOW:
        reasons.append(f"From how its runs went, its chance of success here is {chance:.0%}.")
    elif has_failed and reliability < ASK_BELOW:
        recent = outcomes[-5:]
        failures = sum(not outcome.succeeded for outcome in recent)
        reasons.append(f"{failures} of the last {len(recent)} runs failed.")
    if reasons:
        return Decision("run", confidence, True, " ".join(reasons), cause)
    reason = "This is the motion as it was taught."
    if worst and worst.distance > 1e-3 * worst.allowed:
        within = f"{worst.distance:.3g} {worst.unit}"
        reason = f"{worst.what} is within {within} of one taught or approved."
    return Decision("run", confidence, False, reason, "sure")


def pace(confidence: float, spread: ArrayLike = 0.0, size: float = 1.0) -> Array:
    """The share of full speed at which to run, SLOWEST_PACE to 1, in the shape of `spread`.

    spread  how far the demonstrations lie from their mean, at one phase or at each, in the
            units of `size`. Where they disagree the robot knows least what is wanted.
    """
    disagreement = np.asarray(spread, dtype=np.float64) / max(FAMILIAR_SHARE * size, 1e-12)
    certainty = confidence / np.sqrt(np.maximum(disagreement, 1.0))
    # Full speed from 0.9 up, so that a skill as taught keeps its taught duration.
    share = np.clip(np.nan_to_num(certainty / 0.9), 0.0, 1.0)
    return np.asarray(SLOWEST_PACE + (1.0 - SLOWEST_PACE) * share)


def _reliability(outcomes: Sequence[Outcome]) -> float:
    good = runs = 0.0
    for outcome in outcomes:
        good = _DECAY * good + outcome.succeeded
        runs = _DECAY * runs + 1.0
    return (_PRIOR_RUNS + good) / (_PRIOR_RUNS + runs)


def mending(run: Outcome, taught: Sequence[Situation]) -> list[int]:
    """Of a failure, the later demonstrations that are nearer to it than any before them."""
    if run.succeeded or run.shown is None or run.shown >= len(taught):
        return []
    nearest = np.minimum.accumulate(scene_gaps(run.situation, taught))
    return [each for each in range(run.shown, len(taught)) if nearest[each] < nearest[each - 1]]


def still_relevant(outcomes: Sequence[Outcome], taught: Sequence[Situation]) -> list[Outcome]:
    """Without the failures that a demonstration has been given for since."""
    return [each for each in outcomes if not mending(each, taught)]


def scene_gaps(one: Situation, others: Sequence[Situation]) -> Array:
    """Metres between its objects' places and each other's; infinite if that lacks one."""

    def gap(other: Situation) -> float:
        if not other.objects.keys() >= one.objects.keys():
            return math.inf
        pairs = (
            (np.ravel(at)[:3], np.ravel(other.objects[n])[:3]) for n, at in one.objects.items()
        )
        return math.hypot(*starmap(math.dist, pairs))

    return np.array([gap(each) for each in others])


def success_chance(
    request: Situation, taught: Sequence[Situation], outcomes: Sequence[Outcome], unit: str = "m"
) -> float | None:
    """None if the request names no place, or one that was never taught."""
    asked = _features(request, unit)

    def is_alike(other: dict[tuple[str, str], Array]) -> bool:
        return all(key in other and other[key].shape == asked[key].shape for key in asked)

    shown = [
        each for each in (_features(situation, unit) for situation in taught) if is_alike(each)
    ]
    runs = [(_features(each.situation, unit), each.succeeded) for each in outcomes]
    runs = [(features, succeeded) for features, succeeded in runs if is_alike(features)]
    if not (asked and shown and all(np.isfinite(each).all() for each in asked.values())):
        return None
    parts = (
        [np.reshape([each[key] for each in scenes], (-1, asked[key].size)) for key in asked]
        for scenes in (shown, [features for features, _ in runs], [asked])
    )
    return float(success_chances(*parts, succeeded=[succeeded for _, succeeded in runs])[0])


def _features(situation: Situation, unit: str) -> dict[tuple[str, str], Array]:
    """Its positions in metres, and the way that each object faces."""
    features = {
        key: position * (1 if key[0] == "object" or unit == "m" else _LEVER)
        for key, position in _positions(situation).items()
    }
    for name, pose in situation.objects.items():
        w, x, y, z = np.ravel(pose)[3:].tolist() or poses.IDENTITY[3:]
        features["turn", name] = 2 * _TURN * np.array([-y * y - z * z, x * y + w * z])
    return features


def _distances(
    request: Situation,
    taught: Sequence[Situation],
    proven: Sequence[Situation],
    allowed: float,
    unit: str,
    goal_name: str,
) -> Iterator[_Distance]:
    taught_positions = [_positions(situation) for situation in taught]
    proven_positions = [_positions(situation) for situation in proven]
    for key, position in _positions(request).items():
        part, name = key
        what = {"goal": goal_name, "start": "The start", "object": f"The position of {name}"}[part]
        corners = [positions[key] for positions in taught_positions if key in positions]
        visited = [positions[key] for positions in proven_positions if key in positions]
        if any(known.shape != position.shape for known in corners):
            raise InputError(
                f"{what} has {position.size} values, and the skill was taught with "
                f"{corners[0].size}. Give one value for each dimension."
            )
        visited = [known for known in visited if known.size == position.size]
        in_metres = part == "object" or unit == "m"
        limit = allowed * (_LEVER if in_metres and unit != "m" else 1)
        own_unit = "m" if in_metres else unit
        distance = _Distance(what, _distance(position, corners, visited), limit, own_unit)
        if part == "object" and len(corners) >= ENOUGH_SCENES and distance.distance > limit:
            heights = [known[2:] for known in (*corners, *visited)]
            if _distance(position[2:], heights, []) <= limit:
                distance = replace(distance, allowed=max(limit, _across_table(taught_positions)))
        yield distance

    if request.orientation is not None:
        known = [each.orientation for each in (*taught, *proven) if each.orientation is not None]
        angles = [_angle(request.orientation, orientation) for orientation in known]
        angle = float(np.fmin.reduce(angles, initial=np.inf))
        yield _Distance(f"{goal_name}'s orientation", angle, FAMILIAR_ANGLE, "rad")


def _distance(position: Array, corners: list[Array], visited: list[Array]) -> float:
    """To the nearest of the places visited, or to anywhere between the corners."""
    distances = [math.dist(known, position) for known in visited]
    if corners and np.isfinite(position).all():
        distances.append(_distance_to_hull(np.array(corners) - position))
    return float(np.fmin.reduce(distances, initial=np.inf))


def _across_table(taught: list[dict[tuple[str, str], Array]]) -> float:
    """The object that varied most tells how far any may be moved."""
    keys = {key for each in taught for key in each if key[0] == "object"}
    ranges = (np.ptp([each[key] for each in taught if key in each], axis=0) for key in keys)
    return float(np.clip(max(math.hypot(*each) for each in ranges), *ACROSS_TABLE))


def _positions(situation: Situation) -> dict[tuple[str, str], Array]:
    """By the part of the situation and, for an object, its name."""
    positions = {("goal", ""): situation.goal, ("start", ""): situation.start}
    positions |= {("object", name): np.ravel(at)[:3] for name, at in situation.objects.items()}
    return {
        key: np.ravel(np.asarray(position, dtype=np.float64))
        for key, position in positions.items()
        if position is not None
    }


def _angle(one: ArrayLike, other: ArrayLike) -> float:
    cosine = abs(np.dot(one, other)) / (np.linalg.norm(one) * np.linalg.norm(other))
    return float(2.0 * np.arccos(np.minimum(cosine, 1.0)))


def _distance_to_hull(corners: Array) -> float:
    """From the origin to the convex hull of the rows, by pairwise Frank-Wolfe. Never too low."""
    lengths = np.einsum("ij,ij->i", corners, corners)
    weights = np.zeros(len(corners))
    weights[lengths.argmin()] = 1.0
    for _ in range(200):
        slopes = corners @ (weights @ corners)
        toward, away = slopes.argmin(), np.where(weights > 0, slopes, -np.inf).argmax()
        gain = slopes[away] - slopes[toward]
        if not gain > 1e-9 * lengths.max():
            break
        step = min(weights[away], gain / np.sum((corners[toward] - corners[away]) ** 2))
        weights[toward] += step
        weights[away] -= step
    return float(np.linalg.norm(weights @ corners))
