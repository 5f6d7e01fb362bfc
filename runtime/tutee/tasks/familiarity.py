"""Whether to ask before a motion: is it like what was taught, and have its recent runs worked?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.tasks.decision import Cause, Decision

FAMILIAR_SHARE = 0.15  # of the path's size
FAMILIAR_ANGLE = 0.25  # rad
ASK_BELOW = 0.5
SLOWEST_PACE = 0.25

_PRIOR_RUNS = 1.25  # a skill starts as if it had had this many good runs
_DECAY = 0.5  # each run counts for this much of the one after it


@dataclass(frozen=True)
class Situation:
    """Where a motion goes. In a request, what is left out is as taught, and is not judged.

    goal, start  (dimensions,) joint angles or, for a pose, x y z alone
    objects      name -> (3,) position in metres; only objects that the motion depends on
    orientation  (4,) the goal's unit quaternion, for a pose
    """

    goal: ArrayLike | None = None
    start: ArrayLike | None = None
    objects: Mapping[str, ArrayLike] = field(default_factory=dict)
    orientation: ArrayLike | None = None


@dataclass(frozen=True)
class Outcome:
    """A past run. Leave out those that say nothing of the skill, such as a declined one."""

    situation: Situation
    succeeded: bool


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
    reliability = _reliability(outcomes)
    confidence = min(reliability, worst.confidence if worst else 1.0)

    reasons = []
    if worst and worst.confidence < ASK_BELOW:
        reasons.append(
            f"{worst.what} is {worst.distance:.3g} {worst.unit} from anything taught or approved; "
            f"up to {worst.allowed:.3g} {worst.unit} is familiar."
            if np.isfinite(worst.distance)
            else f"{worst.what} is unknown, or was not part of any demonstration."
        )
    cause: Cause = "novel" if reasons else "unsure"
    if reliability < ASK_BELOW:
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
        distances = [math.dist(known, position) for known in visited if known.size == position.size]
        if corners and np.isfinite(position).all():
            distances.append(_distance_to_hull(np.array(corners) - position))
        distance = float(np.fmin.reduce(distances, initial=np.inf))
        if part != "object" or unit == "m":
            yield _Distance(what, distance, allowed, unit)
        else:  # an object beside a joint-space skill: a radian sweeps about half a metre
            yield _Distance(what, distance, 0.5 * allowed, "m")

    if request.orientation is not None:
        known = [each.orientation for each in (*taught, *proven) if each.orientation is not None]
        angles = [_angle(request.orientation, orientation) for orientation in known]
        angle = float(np.fmin.reduce(angles, initial=np.inf))
        yield _Distance(f"{goal_name}'s orientation", angle, FAMILIAR_ANGLE, "rad")


def _positions(situation: Situation) -> dict[tuple[str, str], Array]:
    """By the part of the situation and, for an object, its name."""
    positions = {("goal", ""): situation.goal, ("start", ""): situation.start}
    positions |= {("object", name): position for name, position in situation.objects.items()}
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
