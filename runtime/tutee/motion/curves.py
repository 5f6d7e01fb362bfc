"""Small operations on curves given as (samples, dimensions) points."""

import numpy as np
from numpy.typing import NDArray

from tutee._native.recording_stats import size_of as size_of
from tutee.arrays import Array

Mask = NDArray[np.bool_]


def rms_distance(differences: Array) -> float:
    """The root mean square length of the rows."""
    return float(np.sqrt(np.vdot(differences, differences) / len(differences)))


def interpolate(at: Array, known: Array, values: Array) -> Array:
    """Each column of `values`, given at the increasing `known`, joined by straight lines."""
    return np.column_stack([np.interp(at, known, column) for column in values.T])


def at_phases(table: Array, phases: Array) -> Array:
    """The rows of a table of even phases, at other phases from 0 to 1."""
    return interpolate(phases, np.linspace(0, 1, len(table)), table)


def moving_average(values: Array, window: int) -> Array:
    """Centred means of `window` rows. Near the ends it holds the first and last whole mean."""
    means, count = np.empty_like(values), len(values) - window + 1
    for column, mean in zip(values.T, means.T, strict=True):  # all at once would hold the GIL
        sums = np.concatenate([[0], np.cumsum(column - column[0])])
        whole = column[0] + (sums[window:] - sums[:count]) / window
        mean[:] = np.pad(whole, (window // 2, (window - 1) // 2), mode="edge")
    return means


def thin(stamps: Array, points: Array, count: int) -> Array:
    """The curve at `count` even stamps, each averaged over its neighbours so that noise shrinks."""
    many = min(max(len(points) // count, 1), 9) | 1
    even = interpolate(np.linspace(stamps[0], stamps[-1], (count - 1) * many + 1), stamps, points)
    return smooth(even, many // 2, passes=1)[::many]


def smooth(points: Array, reach: int, passes: int = 2) -> Array:
    """Moving averages over `reach` samples each way. The ends stay where they are."""
    reach = min(reach, len(points) - 1)
    for _ in range(passes if reach else 0):
        before, after = points[reach:0:-1], points[::-1][1 : reach + 1]
        padded = np.concatenate(
            [points[:1], 2 * points[0] - before, points, 2 * points[-1] - after]
        )
        sums = np.cumsum(padded - points[0], axis=0)
        points = points[0] + (sums[2 * reach + 1 :] - sums[: len(points)]) / (2 * reach + 1)
    return points


def lengths(vectors: Array) -> Array:
    """The Euclidean norm along the last axis."""
    norms: Array = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return norms


def unit(vectors: Array) -> Array:
    """Along the last axis. What has no length points down."""
    sizes = lengths(vectors)[..., None]
    return np.where(sizes > 1e-12, vectors / np.maximum(sizes, 1e-12), [0, 0, -1.0])


def across(vectors: Array, directions: Array) -> Array:
    """What is left of the vectors without their parts along the unit directions."""
    return np.asarray(vectors - (vectors * directions).sum(axis=-1, keepdims=True) * directions)


def stretches(mask: Mask, gap: int = 0) -> list[slice]:
    """The runs of True, joined across up to `gap` rows."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    if gap and len(edges):
        is_apart = starts[1:] - stops[:-1] > gap
        starts, stops = starts[np.append(True, is_apart)], stops[np.append(is_apart, True)]
    return list(map(slice, starts.tolist(), stops.tolist()))


def travelled(points: Array) -> Array:
    """The distance along the curve to each point."""
    return np.concatenate([[0.0], np.cumsum(lengths(np.diff(points, axis=0)))])


def evenly_spaced(points: Array, count: int) -> Array:
    """`count` points at even distances along the curve: its shape without its timing."""
    # Tremor during a pause adds length but no shape. Each pass skips more of it.
    for number in (4 * count, 2 * count, count):
        distance = travelled(points)
        points = interpolate(np.linspace(0, distance[-1], number), distance, points)
    return points


def winding(points: Array) -> float:
    """The curve's length over its size: 1 for a line, and about 2 more for each loop."""
    return float(travelled(points)[-1]) / max(size_of(points), 1e-12)


def turning(points: Array) -> float:
    """About how many radians the curve's heading turns through, tremor aside."""
    steps = np.diff(evenly_spaced(points, int(30 * winding(points)) + 3), axis=0)
    return float(travelled(steps / (lengths(steps)[:, None] + 1e-300))[-1])


def ease(share: Array) -> Array:
    """From 0 to 1 with minimum jerk, and constant outside."""
    u = np.clip(share, 0, 1)
    return u**3 * (10 - 15 * u + 6 * u**2)


def smoothstep(share: Array) -> Array:
    """From 0 to 1 along a cubic that is level at both ends, for shares from 0 to 1."""
    return np.asarray(share**2 * (3 - 2 * share))


def spline_through(points: Array) -> Array:
    """Control points of a cubic B-spline that hugs close-set points, and ends exactly on them."""
    return np.concatenate([[2 * points[0] - points[1]], points, [2 * points[-1] - points[-2]]])
