"""How much of each object's displacement a path takes, phase by phase.

The anchors give a prior: all of it where the tool acts on an object, and a gradual hand-over on the
way to the next. One demonstration has nothing more. With several, a ridge regression at each phase
moves the shares from the prior as far as their noise allows; where the tool acts, only on strong
evidence.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import ease, lengths, size_of, smooth, travelled

CLIMB = 0.15  # what a height counts for in the hand-over, so that descents and lifts keep straight
MARGIN, MOST_MARGIN = 0.025, 0.2  # metres at an anchor without hand-over; and as a share of the way
SWING = (
    4  # the power of a share with which the path turns about an object; from afar it hardly does
)
# The prior's standard deviations: of a share, and of one axis's difference from the others.
SHARE_SD, AXIS_SD = 0.5, 0.3
FIRM_WITHIN = 0.05  # metres of travel from a firm anchor, over which those grow from 0
# A soft arm, or a camera whose scale is off, needs more or less than the whole displacement even
# where the tool acts. It gets this freedom if that makes the variance so many times less.
BIAS, BIAS_EVIDENCE = 0.25, (1.5, 3.0)
PRECISION = 0.004  # of the path's size: the least noise
SMOOTHING = 0.015  # of the phases, each way


class Stretch(NamedTuple):
    """An anchor on one path. `object` is an index, or None for the base."""

    object: int | None
    first: int
    last: int
    is_firm: bool


class Prior(NamedTuple):
    follows: Array  # (phases, objects) the share of each one's displacement
    turns: Array  # (objects,) 1 for those that turn the tool with them, and otherwise 0
    freedom: Array  # (phases,) from 0, where the tool acts, to 1

    @property
    def shares(self) -> Array:
        follows = np.repeat(self.follows[..., None], 3, axis=2)
        return _table(follows, self.swings, self.follows * self.turns)

    @property
    def swings(self) -> Array:
        return self.follows**SWING * self.turns


def prior_along(path: Array, stretches: Sequence[Stretch], turns: Array) -> Prior:
    """For a path of poses, whose stretches are in order."""
    place = smooth(path[:, :3], len(path) // 100)
    way, owners = travelled(place * [1, 1, CLIMB]), np.eye(len(turns) + 1)
    follows = np.empty((len(path), len(turns) + 1))
    follows[:] = owners[_column(stretches[0])]
    for before, after in pairwise(stretches):
        whole = way[after.first] - way[before.last]
        lead, lag = (min(MARGIN, MOST_MARGIN * whole) * each.is_firm for each in (before, after))
        along = ((way - way[before.last] - lead) / (whole - lead - lag + 1e-12)).clip(0, 1)
        along = np.where(np.arange(len(path)) >= after.first, 1, along**2 * (3 - 2 * along))
        follows += along[:, None] * (owners[_column(after)] - owners[_column(before)])
    travel, away = travelled(place), np.full(len(path), np.inf)
    for each in stretches:
        if each.is_firm:
            away = np.minimum(away, np.abs(travel - travel.clip(*travel[[each.first, each.last]])))
    follows = smooth(follows[:, :-1], round(SMOOTHING * len(path) / 2)).clip(0, 1)
    return Prior(follows, turns, ease(away / FIRM_WITHIN))


def regressed(prior: Prior, paths: Array, displacements: Array, weights: Array) -> Array:
    """(phases, objects, 2, 7) shares, for aligned (demonstrations, phases, 7) paths.

    `displacements` is (demonstrations, phases, objects, 2, 7), and `weights` are the columns'.
    """
    demos, phases, count = displacements.shape[:3]
    if demos == 1:
        return prior.shares
    misses = paths - (prior.shares * displacements).sum(axis=(2, 3))
    misses = ((misses - misses.mean(axis=0)) * weights).swapaxes(0, 1)
    # (phases, demonstrations, columns, objects)
    shifts, wholes = ((displacements - displacements.mean(axis=0)) * weights).transpose(
        3, 1, 0, 4, 2
    )
    floor = (PRECISION * size_of(paths.mean(axis=0) * weights)) ** 2 + 1e-24
    free = np.repeat(prior.freedom[:, None], count, axis=1)
    # An object that does not turn the tool may still be gone round, and the turn of the one before
    # may be kept.
    unturned = np.maximum(free, prior.follows @ (1 - prior.turns[:, None]))
    shifts, swings = shifts[:, :, :3], (wholes - shifts)[:, :, :3]
    design = np.concatenate([shifts, swings, *(shifts * axis[:, None] for axis in np.eye(3))], 3)

    def positions(free: Array) -> tuple[Array, Array]:
        deviations = np.hstack([SHARE_SD * free, SHARE_SD * unturned, *[AXIS_SD * free] * 3])
        return _ridge(design, misses[..., :3], deviations, floor)

    (_, noise), (_, less) = positions(free), positions(free.clip(BIAS))
    is_biased = ease(np.interp(noise / less, BIAS_EVIDENCE, [0, 1]))[:, None]
    free = np.maximum(free, BIAS * is_biased)
    common, swung, *axes = np.split(positions(free)[0], 5, axis=1)
    follows = (prior.follows + common)[..., None] + np.stack(axes, axis=2)
    turned, _ = _ridge(wholes[:, :, 3:], misses[..., 3:], SHARE_SD * unturned, floor)

    def settled(shares: Array, expected: Array, freedom: Array, most: Array | float = 1) -> Array:
        shares = shares.clip(0, most)
        shares /= np.maximum(shares.sum(axis=1, keepdims=True) / most, 1)
        reach = round(SMOOTHING * phases)
        change = smooth((shares - expected) * _eroded(ease(4 * freedom), reach), reach, passes=3)
        return (expected + change).clip(0)

    most = 1 + BIAS * is_biased[..., None]
    follows = settled(follows, prior.follows[..., None], free[..., None], most)
    swings = settled(prior.swings + swung, prior.swings, unturned)
    turns = prior.follows * prior.turns
    return _table(follows, swings, settled(turns + turned, turns, unturned))


def _eroded(values: Array, reach: int) -> Array:
    """The least within `reach` rows each way."""
    rows = np.arange(len(values))[:, None] + np.arange(-reach, reach + 1)
    return np.asarray(values[rows.clip(0, len(values) - 1)].min(axis=1))


def _ridge(design: Array, misses: Array, deviations: Array, floor: float) -> tuple[Array, Array]:
    """The (phases, unknowns) posterior means, and the (phases,) variance of the noise.

    design  (phases, demonstrations, columns, unknowns), and misses the same without the unknowns
    """
    phases, demos, _, unknowns = design.shape
    design = design.reshape(phases, -1, unknowns) * deviations[:, None]
    misses = misses.reshape(phases, -1)
    spectrum, axes = np.linalg.eigh(design.swapaxes(1, 2) @ design)
    pulls = (misses[:, None] @ design @ axes)[:, 0]
    squares, freedom = lengths(misses) ** 2, 3 * (demos - 1)
    noise = squares / freedom + floor
    for _ in range(4):
        found = pulls / (spectrum + noise[:, None])
        left = squares - (found * (2 * pulls - spectrum * found)).sum(axis=1)
        used = (spectrum / (spectrum + noise[:, None])).sum(axis=1)
        noise = smooth(left / np.maximum(freedom - used, 1), phases // 30).clip(0) + floor
    return deviations * (axes @ found[..., None])[..., 0], noise


def _table(follows: Array, swings: Array, turns: Array) -> Array:
    """The stored form. `follows` is (phases, objects, 3). `swings` and `turns` are (phases,
    objects): how much the position, and the orientation, go with each one's turn."""
    table = np.zeros((*swings.shape, 2, 7))
    table[:, :, 1, :3] = np.minimum(swings[..., None], follows)
    table[:, :, 0, :3] = follows - table[:, :, 1, :3]
    table[:, :, 1, 3:] = turns[..., None]
    return table


def _column(stretch: Stretch) -> int:
    return -1 if stretch.object is None else stretch.object
