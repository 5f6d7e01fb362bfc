"""Whether a thing is where the demonstrations left it: in, on or at another, or moved so far."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import lengths
from tutee.motion.outcome.goal import Comparison, Deviation, centimetres
from tutee.motion.tracks import ObjectShape
from tutee.text import subject, the
from tutee.world.poses import least_turn, yaw_of

SHARE = 0.2  # of the way that a thing was taken, by which it may fall short
# Metres within which that share is kept: for a thing that is led, and one that is put somewhere.
LEAST, MIN_CARRIED, MOST = 0.004, 0.03, 0.045
LOWER, HIGHER = 0.015, 0.03  # metres, for a thing that was let go: what it rests on decides that
FURTHER, ROUND = 0.025, 2.0  # metres further from a target; times as much in other ways
OVERSHOOT = 3.0  # times as much is allowed beyond the end of a stroke
SPREADS = 2.0  # of the demonstrations' standard deviation that are allowed too
RIVAL, RIVAL_SPREAD = 2.0, 0.005  # an anchor fits nearly as well within this factor, and metres
TIGHT = 2.5  # times a thing's width, below which a hollow is a socket
WIDEST_SUPPORT = 0.3  # metres; on anything wider, the place matters too


class _Reference(NamedTuple):
    """What a thing's end may be fixed to. `offsets` are from it; the last is the run's."""

    name: str | None  # the thing's own for its start, and None for the base
    offsets: Array

    @property
    def spread(self) -> float:
        return float(lengths(self.offsets[:-1].std(axis=0)))


def placement(case: Comparison) -> Deviation:
    """Where the demonstrations cannot tell between anchors, any of them will do."""
    target = case.goal.target
    if target and (deviation := _support(case, target)):
        return deviation
    anchors = list(_anchors(case))
    fits = RIVAL * min(each.spread for each in anchors) + RIVAL_SPREAD + case.noise
    anchors = [each for each in anchors if each.spread <= fits]
    anchors = [each for each in anchors if target and each.name == target] or anchors
    deviations = [_from_anchor(case, each) for each in anchors]
    return deviations[0]._replace(ratio=min(each.ratio for each in deviations))


def is_loose_inside(case: Comparison) -> bool:
    """Whether the thing belongs in a container in which it may lie anyhow."""
    hollow, own = case.shape(case.goal.target or ""), case.shape(case.goal.thing)
    if not (hollow.hollow and hollow.size):
        return False
    return not own.size or min(hollow.size[:2]) > TIGHT * min(own.size[:2])


def _anchors(case: Comparison) -> Iterator[_Reference]:
    goal = case.goal
    for name in filter(None, (goal.target, goal.thing, *goal.others)):
        is_own = name == goal.thing
        at = case.starts if is_own else case.poses_of(name)
        offsets = case.moves if is_own else case.middles - at[:, :3]
        yield _Reference(
            name, _like_first(_turned(offsets, -yaw_of(at)), case.shape(name).symmetry)
        )
        yield _Reference(name, offsets)
    yield _Reference(None, case.middles)


def _from_anchor(case: Comparison, anchor: _Reference) -> Deviation:
    goal, shown = case.goal, anchor.offsets[:-1]
    mean = shown.mean(axis=0)
    error = anchor.offsets[-1] - mean
    is_put = goal.carried and not goal.held
    is_stroke = anchor.name == goal.thing and not goal.carried
    allowed = np.full(3, max(SHARE * case.travel, MIN_CARRIED if goal.carried else LEAST))
    if is_stroke and (beyond := error @ mean) > 0:
        error = error - (1 - 1 / OVERSHOOT) * beyond * mean / (mean @ mean)
    elif not is_stroke:
        allowed = allowed.clip(max=MOST)
    if is_put:
        allowed[2] = HIGHER if error[2] > 0 else LOWER
        has_fallen = case.is_inferred and error[2] < 0  # as it may have in the demonstrations
        if has_fallen or case.stands_in(goal.thing) or case.stands_in(anchor.name or ""):
            error[2] = 0
    scatter = np.cov(shown.T) if len(shown) > 1 else 0
    covariance = np.diag(allowed**2 + case.noise**2) + SPREADS**2 * scatter
    ratio = math.sqrt(error @ np.linalg.solve(covariance, error))
    if anchor.name and anchor.name == goal.target and not is_put and not case.stands_in(goal.thing):
        # What is led to a target may end nearer to it than was shown, or a little round it.
        gaps = lengths(anchor.offsets)
        further = (gaps[-1] - gaps[:-1].max()) / (min(allowed[0], FURTHER) + case.noise)
        ratio = max(float(further), ratio / ROUND)

    thing, moved = case.called(goal.thing), float(lengths(case.moves[-1]))
    if not goal.carried and moved < (1 - SHARE) * case.travel:
        distances = f"{centimetres(moved)}, and not {centimetres(case.travel)}"
        return Deviation(ratio, f"{subject(thing)} moved {distances}.")
    at = f", at {the(case.called(goal.target))}" if goal.target else ""
    away = centimetres(float(lengths(anchor.offsets[-1] - mean)))
    return Deviation(ratio, f"{subject(thing)} is {away} from where it belongs{at}.")


def _support(case: Comparison, target: str) -> Deviation | None:
    """None unless the target has a size, and every demonstration left the thing in or on it."""
    shape, shown_shape, at = case.shape(target), case.shown_shape(target), case.poses_of(target)
    if not (shape.size and shown_shape.size) or (case.goal.held and case.goal.carried):
        return None
    offsets = _turned(case.middles - at[:, :3], -yaw_of(at))
    is_wide = not shape.hollow and max(shape.size[:2]) > WIDEST_SUPPORT
    if is_wide or _outside(offsets[:-1], shown_shape).max() > 0:
        return None
    thing, other = case.called(case.goal.thing), case.called(target)
    word, own = "in" if shape.hollow else "on", case.shape(case.goal.thing).size
    if (outside := float(_outside(offsets[-1], shape))) > case.noise / 2:
        gap = centimetres(max(outside - (min(own[:2]) / 2 if own else 0), 0))
        text = f"{subject(thing)} is beside {the(other)} by {gap}, and not {word} it."
        return Deviation(math.inf, text)
    low, high = _heights(case, offsets[:-1, 2], shape, shown_shape)
    above = offsets[-1, 2] - high
    ratio = max(above, low - offsets[-1, 2]) / (LOWER + case.noise)
    if above > 0 and shape.hollow:
        return Deviation(
            ratio, f"{subject(thing)} sticks out of {the(other)} by {centimetres(above)}."
        )
    return Deviation(ratio, f"{subject(thing)} does not rest {word} {the(other)}.")


def _heights(
    case: Comparison, shown: Array, shape: ObjectShape, shown_shape: ObjectShape
) -> tuple[float, float]:
    """Between which the thing's middle should be, over the target's base."""
    assert shape.size
    assert shown_shape.size
    top, own = shape.size[2], case.shape(case.goal.thing).size
    half = own[2] / 2 if own else 0.0
    if shape.hollow:
        # What was let go over it has fallen to its bottom.
        high = min(shown.max(), half + LOWER if own else top) if case.is_inferred else shown.max()
        return -math.inf, max(high, top - LOWER - case.noise if is_loose_inside(case) else 0)
    if shown.min() < shown_shape.size[2] - LOWER:  # it is round the target, as a ring on a peg
        return -math.inf if case.is_inferred else shown.min(), shown.max()
    highest = shown.max() + top - shown_shape.size[2]
    return top, max(highest, top + (max(own) / 2 if own else HIGHER))


def _outside(offsets: Array, shape: ObjectShape) -> Array:
    """How far beyond its outline, seen from above; negative within it."""
    half = np.array(shape.size)[:2] / 2
    if not shape.symmetry:
        return np.asarray(lengths(offsets[..., :2]) - half.max())
    return np.asarray((np.abs(offsets[..., :2]) - half).max(axis=-1))


def _turned(offsets: Array, angles: Array) -> Array:
    flat = (offsets[:, 0] + 1j * offsets[:, 1]) * np.exp(1j * angles)
    return np.column_stack([flat.real, flat.imag, offsets[:, 2]])


def _like_first(offsets: Array, symmetry: int) -> Array:
    """Each turned, by a turn that looks the same, to be nearest to the first."""
    angles = np.arctan2(offsets[:, 1], offsets[:, 0])
    return _turned(offsets, least_turn(angles - angles[0], symmetry) - (angles - angles[0]))
