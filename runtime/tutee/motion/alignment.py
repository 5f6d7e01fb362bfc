"""Puts demonstrations with different timing on one clock, by dynamic time warping."""

from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from tutee._native.dtw import warp
from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.canonical import gripper_of, to_canonical
from tutee.motion.cleaning import clean
from tutee.motion.curves import interpolate, lengths, size_of, thin, winding
from tutee.motion.spline_bases import fit_weights
from tutee.motion.trajectory import Trajectory

COARSE_SAMPLES = 48  # samples that are enough to compare whole demonstrations
LEVER = 0.2  # metres per unit of quaternion, at least: a turn moves a point 10 cm from the tool
OTHER_UNIT = 100  # times wider than the next column
# A narrow column is signal, not tremor, if its mean over the demonstrations keeps this share of its
# spread, and its steps stay under this share.
REPEATED_SHARE, STEP_SHARE = 0.75, 0.7
LEVER_SHARE = 0.4  # of the path's size, per unit of quaternion
GRIPPER_WEIGHT = 0.5  # of the path's size, for the gripper's whole range
PHASES_PER_SECOND, PHASES_PER_WINDING = 30, 50
MIN_PHASES, MAX_PHASES = 300, 20_000


def align(demos: Sequence[Trajectory]) -> list[Trajectory]:
    """The demonstrations on one even clock, on which like places are reached at like times.

    The clock keeps their mean timing, and has as many samples as the longest of them.
    """
    if isinstance(demos, Trajectory) or not demos:
        raise InputError("Give `align` a list of one or more Trajectory objects.")
    cleaned = [clean(demo) for demo in demos]
    canonical = to_canonical(cleaned)
    weights = column_weights(canonical)
    features = with_grippers(canonical, [demo.positions * weights for demo in canonical])
    warped_times = common_clock(
        [demo.time for demo in canonical], features, max(map(len, canonical))
    )
    clock = np.linspace(0, warped_times[:, -1].mean(), warped_times.shape[1])
    return [_retimed(*each, clock) for each in zip(cleaned, canonical, warped_times, strict=True)]


def column_weights(demos: Sequence[Trajectory]) -> Array:
    """Factors under which distances between positions make sense, whatever each column's unit."""
    if demos[0].is_pose:
        return pose_weights(float(np.median([size_of(demo.positions[:, :3]) for demo in demos])))
    if len(demos) == 1:
        return np.ones(len(demos[0].names))
    # Columns share a unit, unless a few dwarf the rest and the rest still repeat, unlike tremor.
    denoised = np.array([thin(demo.time, demo.positions, COARSE_SAMPLES) for demo in demos])
    denoised -= denoised.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.square(denoised).mean(axis=(0, 1)))
    order = [i for i in np.argsort(-spread) if spread[i] > 1e-10 * spread.max()]
    for wide, narrow in islice(pairwise(order), len(order) // 2):
        column = denoised[:, :, narrow]
        repeats = column.mean(axis=0).std() > REPEATED_SHARE * spread[narrow]
        flows = np.diff(column).std() < STEP_SHARE * spread[narrow]
        if spread[wide] > OTHER_UNIT * spread[narrow] and repeats and flows:
            return np.asarray(spread[narrow] / np.maximum(spread, spread[narrow]))
    return np.ones(len(spread))


def pose_weights(size: float) -> Array:
    """Column weights for a pose whose position covers `size`."""
    return np.repeat([1, max(LEVER_SHARE * size, LEVER)], [3, 4])


def denoise_all(demos: Sequence[Trajectory]) -> list[Array]:
    """Each demonstration without its noise, at enough even phases for their length and detail."""
    weights, fits = column_weights(demos), [fit_weights(demo, None)[0] for demo in demos]
    seconds = np.mean([demo.duration for demo in demos])
    turns = np.median([winding(points * weights) for points in fits])
    wanted = max(PHASES_PER_SECOND * seconds, PHASES_PER_WINDING * turns, 2 * max(map(len, fits)))
    phases = np.linspace(0, 1, int(np.clip(wanted, MIN_PHASES, MAX_PHASES)))
    return [sample_spline(points, phases) for points in fits]


def with_grippers(demos: Sequence[Trajectory], features: list[Array]) -> list[Array]:
    """Adds the gripper to features at even phases or at each sample, so that grasps are matched."""
    grippers = [grip for demo in demos if (grip := gripper_of(demo)) is not None]
    if len(grippers) < len(demos):
        return features
    weight = GRIPPER_WEIGHT * size_of(features[0]) or 1.0
    joined = []
    for demo, grip, each in zip(demos, grippers, features, strict=True):
        at = demo.time / demo.time[-1] if len(each) == len(demo) else np.linspace(0, 1, len(each))
        opening = np.interp(at, np.linspace(0, 1, len(grip)), grip)
        joined.append(np.column_stack([each, weight * opening]))
    return joined


def common_clock(times: Sequence[Array], features: Sequence[Array], count: int) -> Array:
    """(demonstrations, count) the time in each demonstration at even ticks of their mean clock."""
    guide = features[_most_typical(features)]
    return mean_clock([matched(guide, *each) for each in zip(features, times, strict=True)], count)


def matched(guide: Array, features: Array, time: Array) -> Array:
    """The times at which a demonstration reaches, and then leaves, each sample of the guide."""
    if features is guide:
        return np.repeat(time, 2)
    first, last, _ = warp(guide.T, features.T)
    return time[np.column_stack([first, last]).ravel()]


def times_along(guide: Array, features: Array, time: Array) -> Array:
    """The time at which a demonstration passes each sample of the guide."""
    return np.asarray(matched(guide, features, time).reshape(-1, 2).mean(axis=1))


def mean_clock(matches: Sequence[Array], count: int) -> Array:
    """Resamples rows of matching times so that their mean advances evenly."""
    table = np.array(matches)
    clock = table.mean(axis=0)
    return interpolate(np.linspace(0, clock[-1], count), clock, table.T).T


def _most_typical(features: Sequence[Array]) -> int:
    if len(features) < 3:
        return 0
    denoised = [each[:: max(len(each) // COARSE_SAMPLES, 1)].T for each in features]
    sample = denoised[:: -(-len(denoised) // 10)]
    return int(np.argmin([sum(warp(one, other)[2] ** 0.5 for other in sample) for one in denoised]))


def _retimed(
    demo: Trajectory, canonical: Trajectory, warped_times: Array, clock: Array
) -> Trajectory:
    place = np.interp(warped_times, demo.time, np.arange(len(demo), dtype=float))
    rows = np.minimum(place.astype(int), len(demo) - 2)
    positions = canonical.positions.take(rows, axis=0)
    positions += (place - rows)[:, None] * (canonical.positions.take(rows + 1, axis=0) - positions)
    if demo.is_pose:
        positions[:, 3:] /= lengths(positions[:, 3:])[:, None]
    return demo.replace(
        time=clock,
        positions=positions.take([canonical.names.index(name) for name in demo.names], axis=1),
        gripper=None if demo.gripper is None else np.interp(warped_times, demo.time, demo.gripper),
        effort=None if demo.effort is None else interpolate(warped_times, demo.time, demo.effort),
        tracks=demo.tracks_at(warped_times),
        keyframes=np.interp(demo.keyframes, warped_times, clock).tolist(),
    )
