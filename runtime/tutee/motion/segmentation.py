"""Cuts a long recording into primitives, and groups the repeats."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tutee._native.dtw import warp
from tutee._native.recording_stats import noise_of
from tutee.arrays import Array
from tutee.motion.alignment import column_weights
from tutee.motion.canonical import to_canonical
from tutee.motion.cleaning import clean
from tutee.motion.curves import evenly_spaced, lengths, size_of, smooth, stretches, thin
from tutee.motion.trajectory import Trajectory

RATE = 100  # samples a second
MAX_SAMPLES = 1_000_000

# Checked on the generated and hand-guided recordings in tests/motion/test_segmentation.py.
STILL = 0.06  # of the usual top speed
BRIEF_PAUSE, SURE_PAUSE = 12, 40  # samples; between the two, it depends on the strokes around it
PAUSE_SHARE = 0.08  # of the shorter stroke beside it: how long a pause must last
USUAL_QUANTILE = 0.7  # of the distance covered, at which the usual top speed is read
SPEED_OVER_NOISE, SIZE_OVER_NOISE = 2.5, 10  # that a stroke must exceed
GRIP_CHANGE, GRIP_SPEED = 0.15, 0.15  # of the gripper's range, and that a second, in an action
SHORTEST = 35  # samples in a primitive
SMALLEST_STROKE = 0.05  # of the largest stroke's size: a smaller one is part of a pause
ABRUPT = 12.0  # how many times better a break must explain the velocity than a smooth curve does
BLUR = 2  # samples each way
NEW_PACE = 1.8  # times faster or slower
PACE_OFFSET = 8  # samples each side of a break, at which paces are compared
TOO_SLOW = 0.3  # of the mean pace: a slower hand has no clear heading
RUN_UP = 1.5  # seconds at each end of a stroke, at most, in which no break is made
SHAPE_POINTS = 48  # at which repeats are compared
ALIKE = 0.13  # root mean square gap between repeats, as a share of their size


class MotionSegment(NamedTuple):
    """Seconds from the recording's first sample. Repeats of one primitive share a `group`."""

    begin: float
    end: float
    group: int


def segment(trajectory: Trajectory) -> list[MotionSegment]:
    """Pieces that cover the recording, cut at pauses, gripper actions and changes of dynamics.

    A grasp or release ends the piece that led to it. Groups are numbered as they first appear.
    """
    demo = to_canonical([clean(trajectory)])[0]
    count = int(np.clip(RATE * demo.duration, 100, MAX_SAMPLES))
    time = np.linspace(0, demo.duration, count)
    weights = column_weights([demo])
    path = thin(demo.time, demo.positions, count) * weights
    noise = float(np.linalg.norm(noise_of(demo.time, demo.positions) * weights))
    opening = np.zeros(count) if demo.gripper is None else np.interp(time, demo.time, demo.gripper)
    opening = smooth(opening, 3)

    strokes = _strokes(path, noise * max(count / len(demo), 1 / 9) ** 0.5)
    actions = [
        rows.stop
        for rows in stretches(np.abs(np.gradient(opening)) > GRIP_SPEED / RATE)
        if abs(opening[rows.stop - 1] - opening[rows.start]) > GRIP_CHANGE
    ]
    cuts = []
    for (_, stop), (go, _) in pairwise(strokes):
        near = [at for at in actions if stop <= at < go + SHORTEST]
        cuts.append(near[-1] if near else (stop + go) // 2)
    for begin, end in strokes:
        for at in [*actions, *(begin + _breaks(path[begin:end]))]:
            if min(at - begin, end - at) >= SHORTEST and all(abs(at - c) >= SHORTEST for c in cuts):
                cuts.append(int(at))

    spans = list(pairwise([0, *sorted(cuts), count - 1]))
    groups = _group(
        [path[a : b + 1] for a, b in spans], [opening[b] - opening[a] for a, b in spans]
    )
    return [
        MotionSegment(float(time[a]), float(time[b]), group)
        for (a, b), group in zip(spans, groups, strict=True)
    ]


def _strokes(path: Array, noise: float) -> list[tuple[int, int]]:
    """The stretches of motion between pauses."""
    for reach in (2, 4, 8, 16):  # no more smoothing than the noise calls for
        speed = lengths(np.gradient(smooth(path, reach), axis=0))
        jitter = noise * (2 / (2 * reach + 1) ** 3) ** 0.5
        ranked = np.sort(speed)
        usual = ranked[np.searchsorted(ranked.cumsum(), USUAL_QUANTILE * ranked.sum())]
        if jitter < STILL * usual / 3:
            break
    moving = stretches(speed > max(STILL * usual, SPEED_OVER_NOISE * jitter, 1e-12))
    sizes = [size_of(path[rows]) for rows in moving]
    least = max(SMALLEST_STROKE * max(sizes, default=0), SIZE_OVER_NOISE * noise)
    strokes: list[tuple[int, int]] = []
    for rows in (rows for rows, size in zip(moving, sizes, strict=True) if size > least):
        begin, end = rows.start, rows.stop
        if strokes:
            # A mere reversal passes through zero speed quickly; a stop lingers there.
            before, stop = strokes[-1]
            needed = np.clip(PAUSE_SHARE * min(stop - before, end - begin), BRIEF_PAUSE, SURE_PAUSE)
            if begin - stop < needed:
                begin = strokes.pop()[0]
        strokes.append((begin, end))
    return strokes


def _breaks(path: Array) -> np.ndarray:
    """Changes of dynamics, clearest first: a corner, a line that becomes an arc, a new pace."""
    if len(path) <= 2 * SHORTEST:
        return np.empty(0, int)
    velocity = np.gradient(smooth(path, BLUR), axis=0)
    speed = lengths(velocity)[:, None] + 1e-100
    pace = np.convolve(speed[:, 0], np.ones(SHORTEST // 3), "same")
    before = pace[SHORTEST - PACE_OFFSET : -SHORTEST - PACE_OFFSET]
    after = pace[SHORTEST + PACE_OFFSET : PACE_OFFSET - SHORTEST]
    new_pace = np.maximum(before / after, after / before) > NEW_PACE
    changed = new_pace | (_abruptness(velocity / speed) > ABRUPT / 4)  # not a mere surge
    gain = np.maximum(_abruptness(velocity) * changed, _abruptness(velocity / speed))
    gain[pace[SHORTEST:-SHORTEST] < TOO_SLOW * pace.mean()] = 0
    sliver = max(min(len(path) // 5, int(RUN_UP * RATE)) - SHORTEST, 0)
    gain[:sliver] = gain[len(gain) - sliver :] = 0
    peaks = np.array([s.start + gain[s].argmax() for s in stretches(gain > ABRUPT)], int)
    return np.asarray(peaks[np.argsort(-gain[peaks])] + SHORTEST)


def _abruptness(signal: Array) -> Array:
    """How much better two parabolas fit each window than one curve with as many terms does."""
    u = np.linspace(-1, 1, 2 * SHORTEST + 1)
    parabola = np.vander(u, 3)
    second = smooth(parabola * np.heaviside(u, 0.5)[:, None], BLUR)
    energy = np.convolve(lengths(signal) ** 2, np.ones(len(u)), "valid")

    def unexplained(basis: Array) -> Array:
        axes = np.linalg.qr(basis)[0].T
        fits = sum(np.correlate(column, axis) ** 2 for axis in axes for column in signal.T)
        return np.abs(energy - fits)

    broken = unexplained(np.hstack([parabola, second]))
    return unexplained(np.vander(u, 6)) / (broken + 1e-5 * energy + 1e-300)


def _group(paths: list[Array], grips: list[float]) -> list[int]:
    """Each path joins the group whose mean shape is nearest, wherever it is, or begins one."""
    shapes: list[Array] = []
    actions: list[float] = []
    groups: list[int] = []
    for path, grip in zip(paths, grips, strict=True):
        shape = evenly_spaced(smooth(path, 3), SHAPE_POINTS)
        shape -= shape.mean(axis=0)
        action = np.sign(grip) * (abs(grip) > GRIP_CHANGE)
        gaps = [
            _gap(shape, other) if action == theirs else np.inf
            for other, theirs in zip(shapes, actions, strict=True)
        ]
        if min(gaps, default=np.inf) < ALIKE:
            group = int(np.argmin(gaps))
            shapes[group] += (shape - shapes[group]) / (groups.count(group) + 1)
        else:
            group = len(shapes)
            shapes.append(shape)
            actions.append(action)
        groups.append(group)
    return groups


def _gap(a: Array, b: Array) -> float:
    return float((warp(a.T, b.T)[2] / len(a)) ** 0.5 / (max(size_of(a), size_of(b)) + 1e-12))
