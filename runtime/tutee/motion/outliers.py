"""Finds the demonstrations that must not be averaged with the rest: outliers, and other routes.

Paths are compared by shape alone, and gaps are shares of their size. A *fork* is a gap that opens
and closes again. Two paths are *astride* if they bulge to different sides of the straight line
across their fork, and *opposed* if that line runs between them.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tutee._native.dtw import warp
from tutee.arrays import Array
from tutee.motion.curves import evenly_spaced, lengths, size_of, winding
from tutee.motion.skill_record import SetAside

# Set just above what people vary by when they repeat one motion by hand. tests/motion holds them to
# hand-guided recordings and to generated routes round a post.
UNRELATED = 0.5  # paths this far apart are different motions
ORDINARY = 0.22  # the widest gap between two tries at one motion
ORDINARY_ASTRIDE = 0.125  # the same, for paths that are astride
NOTICEABLE = 0.07  # a narrower gap is ignored, however alike the others are
THINNEST = 0.025  # the same for opposed paths, since a post could stand between them

FORK_SHARE = 0.7  # of a gap that must close again, for two routes and not an outlier
FORK_EDGE = 0.15  # of a fork's width, at which it begins and ends
ASTRIDE_RATIO = 1.2  # of the gap to the larger bulge
OPPOSED_COSINE = -0.5  # between the two bulges
EQUAL_BULGES = 0.4  # the difference of their squares, over the gap's square
# How many times a fork must exceed the gap elsewhere, to count as two routes.
CHANCE_OPPOSED, CHANCE_ASTRIDE, CHANCE_BESIDE = 2, 4, 12
# How many times a fork must exceed each route's own scatter: if each was repeated, and if not.
SCATTER_REPEATED, SCATTER_SINGLE = 3, 5
# Times the median gap, beyond which a path is an outlier: in general, and among very close ones.
OUTLIER_RATIO, OUTLIER_RATIO_CLOSE = 3, 8
POINTS_PER_WINDING, POINT_RANGE = 25, (80, 4000)  # at which paths are compared


class PathComparison(NamedTuple):
    gap: float  # the widest
    fork: float  # the widest that opens and closes again
    ordinary: float  # a fork wider than this is two routes
    deliberate: float  # and so is one wider than this, if nothing else shown varies as much
    peak: int  # the point of the first path at which the fork is widest
    opposed: bool  # there, the straight line runs between them


def screen(paths: Sequence[Array], least_size: float = 0) -> tuple[list[int], list[SetAside]]:
    """The indices of the paths to learn from, and why the others were set aside.

    Of several routes, the one shown most often is kept; on a tie, the one shown first.
    """
    size = max(float(np.median([size_of(path) for path in paths])), least_size)
    if len(paths) < 2 or size == 0:
        return list(range(len(paths))), []
    count = int(np.clip(POINTS_PER_WINDING * np.median(list(map(winding, paths))), *POINT_RANGE))
    shapes = [evenly_spaced(path, count) / size for path in paths]
    gaps, forks, ordinary, deliberate, peaks, opposed = table = np.zeros(
        (6, len(paths), len(paths))
    )
    for i, j in combinations(range(len(paths)), 2):
        table[:, i, j] = table[:, j, i] = _compare(shapes[i], shapes[j])
    is_route = forks > FORK_SHARE * gaps

    kept = _largest_group((forks <= ordinary) & (gaps < UNRELATED))
    among = np.ix_(kept, kept)
    kept = [kept[i] for i in _most_shown_route(gaps[among], forks[among], deliberate[among])]
    one, other = sorted(kept[i] for i in divmod(int(forks[np.ix_(kept, kept)].argmax()), len(kept)))
    if ordinary[one, other] == ORDINARY_ASTRIDE:
        abreast = np.array([_beside(shapes[one], int(peaks[one, other]), shapes[i]) for i in kept])
        least = 1 if opposed[one, other] and is_route[one, other] else 2
        kept = [kept[i] for i in _fuller_side(abreast, kept.index(one), kept.index(other), least)]
    kept = [i for i in kept if not _stands_out(gaps, i, kept)]

    set_aside = []
    for index in sorted(set(range(len(paths))) - set(kept)):
        nearest = kept[gaps[index, kept].argmin()]
        gap = f"{gaps[index, nearest]:.0%} of the motion's size"
        if is_route[index, nearest]:
            reason = (
                f"It takes another route, up to {gap} from the one that was kept. An average of "
                "the two could hit what they go round. To use it, teach it as a skill of its own."
            )
        else:
            reason = f"It is an outlier: it strays from the others by {gap}."
        set_aside.append(SetAside(index, reason))
    return kept, set_aside


def _compare(a: Array, b: Array) -> PathComparison:
    first, last, _ = warp(a.T, b.T)
    # Every matched pair: one point of `a` can answer to a whole detour of `b`.
    counts = last - first + 1
    rows = np.repeat(np.arange(len(a)), counts)
    a, b = a[rows], b[np.arange(len(rows)) + np.repeat(last + 1 - counts.cumsum(), counts)]
    gap = lengths(a - b)
    closed = np.maximum(np.minimum.accumulate(gap), np.minimum.accumulate(gap[::-1])[::-1])
    peak = np.argmax(gap - closed)
    fork = gap[peak] - closed[peak]
    together = np.flatnonzero(gap <= closed[peak] + FORK_EDGE * fork)
    ends = [together[together <= peak][-1], together[together >= peak][0]]
    parting, meeting = (a[ends] + b[ends]) / 2
    chord, bulges = meeting - parting, np.array([a[peak], b[peak]]) - parting
    bulges -= np.outer(np.clip(bulges @ chord / (chord @ chord + 1e-18), 0, 1), chord)

    # Away from the fork, their gap is chance. The plainer it is that they pass on two sides of
    # the straight line, the less a fork has to exceed that by.
    elsewhere = np.delete(gap, np.s_[ends[0] : ends[1]]).max()
    chance, (one, other) = max(closed[peak], elsewhere - FORK_EDGE * fork), lengths(bulges)
    astride = gap[peak] > ASTRIDE_RATIO * max(one, other)
    opposed = astride and bulges[0] @ bulges[1] < OPPOSED_COSINE * one * other
    if opposed:
        deliberate = max(THINNEST, CHANCE_OPPOSED * chance)
    elif astride:
        deliberate = max(NOTICEABLE, CHANCE_ASTRIDE * chance)
    elif abs(one**2 - other**2) < EQUAL_BULGES * gap[peak] ** 2:  # either side of a shared rise
        deliberate = max(NOTICEABLE, CHANCE_BESIDE * chance)
    else:
        deliberate = np.inf
    ordinary = ORDINARY_ASTRIDE if astride else ORDINARY
    return PathComparison(gap.max(), fork, ordinary, deliberate, rows[peak], opposed)


def _largest_group(linked: np.ndarray) -> list[int]:
    """The largest set of paths that are joined by a chain of links."""
    labels = np.arange(len(linked))
    while ((lowest := np.where(linked, labels, len(labels)).min(axis=1)) != labels).any():
        labels = lowest
    return [int(i) for i in np.flatnonzero(labels == np.bincount(labels).argmax())]


def _most_shown_route(gaps: Array, forks: Array, deliberate: Array) -> list[int]:
    """Careful teaching shows a narrower fork: two groups, each far thinner than their distance."""
    everything = list(range(len(gaps)))
    one, other = np.unravel_index(forks.argmax(), forks.shape)
    side = gaps[one] < gaps[other]
    same = side[:, None] == side
    if same.all():
        return everything
    repeated = min(side.sum(), (~side).sum()) > 1
    thickness = gaps[same].max() * (SCATTER_REPEATED if repeated else SCATTER_SINGLE)
    least = min(deliberate[one, other], NOTICEABLE if repeated else np.inf)
    return _largest_group(same) if forks[~same].min() > max(least, thickness) else everything


def _beside(guide: Array, row: int, path: Array) -> Array:
    first, last, _ = warp(guide.T, path.T)
    point: Array = path[(first[row] + last[row]) // 2]
    return point


def _fuller_side(points: Array, one: int, other: int, least: int) -> list[int]:
    """However much they scatter elsewhere, paths that all keep clear of one spot go round it.

    Each side needs `least` of them.
    """
    apart = lengths(points[:, None] - points)
    side = apart[one] < apart[other]
    same = side[:, None] == side
    fewer = min(side.sum(), (~side).sum())
    factor = 2 + 8 / 2**fewer  # few paths part by chance more often
    is_parted = (
        fewer >= least
        and len(points) > 2
        and apart[~same].min() > max(2 * THINNEST, factor * apart[same].max())
    )
    return _largest_group(same) if is_parted else list(range(len(points)))


def _stands_out(gaps: Array, index: int, among: list[int]) -> bool:
    others = [i for i in among if i != index]
    if len(others) < 2:
        return False
    usual = np.median(gaps[np.ix_(others, others)][np.triu_indices(len(others), 1)])
    least = NOTICEABLE * (2 if len(others) < 3 else 1)
    limit = max(OUTLIER_RATIO * usual, min(OUTLIER_RATIO_CLOSE * usual, ORDINARY), least)
    return bool(np.median(gaps[index, others]) > limit)
