"""How much of each object's displacement a path takes, phase by phase.

The anchors give a prior: all of it where the tool acts on an object, and a gradual hand-over on the
way to the next. One demonstration has nothing more. With several, two Bayesian regressions are
fitted at each phase. The tight one only makes a hand-over earlier or later, along each axis. The
loose one may also follow the objects more or less than wholly, as a way round a fixed wall, a soft
arm or a camera's wrong scale calls for. Three demonstrations can fit that by chance, so it counts
only as far as the evidence for it is strong.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import ease, lengths, size_of, smooth, smoothstep, travelled

CLIMB = 0.15  # what a height counts for in the hand-over, so that descents and lifts keep straight
# Without hand-over, on leaving an anchor and on coming to one: metres, and the most of the way.
LEAVING, ARRIVING = (0.025, 0.2), (0.08, 0.35)
ACROSS = 0.1  # what travel along other axes counts for, in the hand-over along x or y
# The power of a share with which the path turns about an object; from afar it hardly does.
SWING = 4
# The prior's standard deviations: of a share, and of one axis's difference from the others.
SHARE_SD, AXIS_SD = 0.5, 0.3
MAX_LEAD = 4.0  # times the prior's, that a hand-over may have done; a load leaves straight
FIRM_WITHIN = 0.05  # metres of travel from a firm anchor, over which those grow from 0
BIAS = 0.25  # of them that the loose regression keeps at an anchor; and the most excess of a share
EVIDENCE = 1.0, 3.0  # log Bayes factors, between which the loose regression takes over
PRECISION = 0.004  # of the path's size: the least noise
NOISES = np.geomspace(1, 1000, 10)  # variances that are weighed, as multiples of the least
SMOOTHING = 0.015  # of the phases, each way


class AnchorSpan(NamedTuple):
    """An anchor on one path. `object` is an index, or None for the base."""

    object: int | None
    first: int
    last: int
    is_firm: bool


class SharePrior(NamedTuple):
    turns: Array  # (objects,) 1 for those that turn the tool with them, and otherwise 0
    freedom: Array  # (phases,) from 0, where the tool acts, to 1
    by_axis: Array  # (phases, objects, 3) the share of each one's displacement along x, y and z
    along: Array  # (phases, 3) from 0 to 1 in each hand-over
    towards: Array  # (phases, objects) 1 for the object that takes over, and -1 for the other

    @property
    def shares(self) -> Array:
        return _table(self.by_axis, self.swings, self.follows * self.turns)

    @property
    def follows(self) -> Array:
        """(phases, objects) the share of each one's displacement as a whole."""
        return self.by_axis[..., 2]

    @property
    def swings(self) -> Array:
        return self.follows**SWING * self.turns


def prior_along(paths: Array, stretches: Sequence[AnchorSpan], turns: Array) -> SharePrior:
    """For aligned (demonstrations, phases, 7) paths, whose stretches are in order."""
    count = paths.shape[1]
    places = np.array([smooth(path[:, :3], count // 100) for path in paths])
    # Their mean path would hardly travel between objects whose mean places are the same.
    way = np.mean([travelled(place * [1, 1, CLIMB]) for place in places], axis=0)
    owners = np.eye(len(turns) + 1)[:, :-1]  # the last row is the base's
    follows = np.tile(owners[_row(stretches[0])], (count, 1))
    along, towards = np.zeros((count, 3)), np.zeros_like(follows)
    for before, after in pairwise(stretches):
        rows, whole = slice(before.last, after.first), way[after.first] - way[before.last]
        lead = min(LEAVING[0], LEAVING[1] * whole) * before.is_firm
        lag = min(ARRIVING[0], ARRIVING[1] * whole) * after.is_firm
        gone = (way[rows] - way[before.last] - lead).clip(0, whole - lead - lag)
        along[rows] = _hand_over(places[:, rows], gone, whole - lead - lag)
        towards[rows] = owners[_row(after)] - owners[_row(before)]
        follows[after.first :] = owners[_row(after)]
    by_axis = follows[..., None] + towards[..., None] * along[:, None]
    travel, away = np.mean(list(map(travelled, places)), axis=0), np.full(count, np.inf)
    for each in stretches:
        if each.is_firm:
            away = np.minimum(away, np.abs(travel - travel.clip(*travel[[each.first, each.last]])))
    by_axis = smooth(by_axis, round(SMOOTHING * count / 2)).clip(0, 1)
    return SharePrior(turns, ease(away / FIRM_WITHIN), by_axis, along, towards)


def _hand_over(places: Array, gone: Array, whole: float) -> Array:
    """(phases, 3) from 0 to 1, as the way that is `gone` rises to `whole`.

    A teacher who lines the tool up along one axis, and then goes along the other, does so wherever
    the objects are. So x and y each hand over as the (demonstrations, phases, 3) `places` leave
    their start along that axis for good.
    """
    progress = np.tile(ACROSS * gone[:, None], 3)
    ends = np.full(3, ACROSS * whole + 1e-12)
    if len(rows := np.flatnonzero((gone > 0) & (gone < whole))):
        level = places[:, np.arange(len(gone)).clip(rows[0], rows[-1]), :2]
        away = np.abs(level - level[:, :1])
        lasting = np.minimum.accumulate(away[:, ::-1], axis=1)[:, ::-1].mean(axis=0)
        progress[:, :2] += lasting
        ends[:2] += lasting[-1]
    return smoothstep(progress / ends)


def regressed(prior: SharePrior, paths: Array, displacements: Array, weights: Array) -> Array:
    """(phases, objects, 2, 7) shares, for aligned (demonstrations, phases, 7) paths.

    `displacements` is (demonstrations, phases, objects, 2, 7), and `weights` are the columns'.
    """
    demos, phases = paths.shape[:2]
    if demos == 1:
        return prior.shares
    misses = paths - (prior.shares * displacements).sum(axis=(2, 3))
    misses = ((misses - misses.mean(axis=0)) * weights).swapaxes(0, 1)
    # (phases, demonstrations, columns, objects)
    shifts, wholes = ((displacements - displacements.mean(axis=0)) * weights).transpose(
        3, 1, 0, 4, 2
    )
    floor = (PRECISION * size_of(paths.mean(axis=0) * weights)) ** 2 + 1e-24
    reach, freedom = round(SMOOTHING * phases), prior.freedom[:, None]
    # An object that does not turn the tool may still be gone round, and the turn of the one before
    # may be kept.
    unturned = np.maximum(freedom, prior.follows @ (1 - prior.turns[:, None]))
    swinging = SHARE_SD * unturned * prior.follows

    def by_axis(shares: Array) -> Array:
        """The four regressors of these objects' shift: as a whole, and each axis alone."""
        shift = shifts[:, :, :3] @ shares[:, None, :, None]
        return np.asarray(shift * np.column_stack([np.ones(3), np.eye(3)]))

    design = np.concatenate(
        [by_axis(prior.towards), by_axis(prior.follows), (wholes - shifts)[:, :, :3]], axis=3
    )

    def positions(timing: Array, gain: Array) -> tuple[Array, Array]:
        each = np.array([SHARE_SD, *[AXIS_SD] * 3])
        deviations = np.hstack([timing * each, gain * each, swinging])
        return _regression(design, misses[..., :3], deviations, floor)

    handing_over = np.sqrt(4 * prior.along * (1 - prior.along).clip(0)).max(axis=1, keepdims=True)
    tight, for_tight = positions(freedom * handing_over, 0 * freedom)
    loose, for_loose = positions(freedom, freedom.clip(BIAS))
    is_loose = ease(np.interp(for_loose - for_tight, EVIDENCE, [0, 1]))[:, None]
    found = tight + is_loose * (loose - tight)
    later, gain = (found[:, [first]] + found[:, first + 1 : first + 4] for first in (0, 4))

    def gently(shares: Array, expected: Array) -> Array:
        return (expected + smooth(shares - expected, reach, passes=3)).clip(0)

    along, expected = prior.along, prior.by_axis
    done = (along + later).clip(0, np.minimum(MAX_LEAD * along, 1))
    later = (_one_way(done, along) - along) * _eroded(ease(4 * freedom), reach)
    follows = expected + prior.towards[..., None] * later[:, None]
    follows = gently(follows * (1 + gain.clip(-1, BIAS)[:, None]), expected)
    swings = gently((prior.swings + found[:, 8:]).clip(0, 1), prior.swings)

    turning = SHARE_SD * unturned * np.ones_like(prior.follows)
    turned, _ = _regression(wholes[:, :, 3:], misses[..., 3:], turning, floor)
    expected = prior.follows * prior.turns
    turns = (expected + turned * _eroded(ease(4 * unturned), reach)).clip(0, 1)
    turns /= np.maximum(turns.sum(axis=1, keepdims=True), 1)
    return _table(follows, swings, gently(turns, expected))


def _one_way(found: Array, along: Array) -> Array:
    """(phases, 3) hand-overs that never go back. A lead over the prior's counts only
    as far as it lasts, and a lag only as far as it was there before."""
    starts = 1 + np.flatnonzero(np.diff(along[:, 2]) < 0)
    parts = []
    for own, prior in zip(np.split(found, starts), np.split(along, starts), strict=True):
        lasting, so_far = np.minimum.accumulate(own[::-1])[::-1], np.maximum.accumulate(own)
        parts.append(own.clip(np.minimum(prior, so_far), np.maximum(prior, lasting)))
    return np.concatenate(parts)


def _eroded(values: Array, reach: int) -> Array:
    """The least within `reach` rows each way."""
    rows = np.arange(len(values))[:, None] + np.arange(-reach, reach + 1)
    return np.asarray(values[rows.clip(0, len(values) - 1)].min(axis=1))


def _regression(
    design: Array, misses: Array, deviations: Array, floor: float
) -> tuple[Array, Array]:
    """The (phases, unknowns) posterior means, and the (phases,) log evidence, over all NOISES.

    design  (phases, demonstrations, columns, unknowns), and misses the same without the unknowns
    """
    phases, demos, _, unknowns = design.shape
    design = design.reshape(phases, -1, unknowns) * deviations[:, None]
    misses, noises = misses.reshape(phases, -1), floor * NOISES
    spectrum, axes = np.linalg.eigh(design.swapaxes(1, 2) @ design)
    pulls = misses[:, None] @ design @ axes
    totals = spectrum[:, None].clip(0) + noises[:, None]  # (phases, noises, unknowns)
    left = lengths(misses)[:, None] ** 2 - (pulls**2 / totals).sum(axis=2)
    costs = (3 * (demos - 1) - unknowns) * np.log(noises) + np.log(totals).sum(axis=2)
    logs = smooth(-(costs + left / noises) / 2, phases // 50)
    evidence = np.logaddexp.reduce(logs, axis=1)
    found = np.exp(logs - evidence[:, None])[:, None] @ (pulls / totals)
    return deviations * (found @ axes.swapaxes(1, 2))[:, 0], evidence


def _table(follows: Array, swings: Array, turns: Array) -> Array:
    """The stored form. `follows` is (phases, objects, 3). `swings` and `turns` are (phases,
    objects): how much the position, and the orientation, go with each one's turn."""
    table = np.zeros((*swings.shape, 2, 7))
    table[:, :, 1, :3] = np.minimum(swings[..., None], follows)
    table[:, :, 0, :3] = follows - table[:, :, 1, :3]
    table[:, :, 1, 3:] = turns[..., None]
    return table


def _row(stretch: AnchorSpan) -> int:
    return -1 if stretch.object is None else stretch.object
