"""Smooth paths through few points: keyframes, waypoints, and the two sides of a gap."""

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.canonical import GRIPPER_IDLE
from tutee.motion.cleaning import clean
from tutee.motion.curves import interpolate
from tutee.motion.trajectory import Trajectory

GRIP_SECONDS = 0.5
GAP_SECONDS, GAP_STEPS = 0.5, 20  # a silence longer than both is a gap
SPARSE = 10  # a demonstration of fewer samples than this is a list of waypoints


def filled_in(demo: Trajectory) -> Trajectory:
    """A smooth canonical path through a clean demonstration's ends and keyframes, on time.

    It does not overshoot them. Where the gripper differs from the keyframe before, the arm arrives
    early and stands still while it acts. Without keyframes, it only bridges any gaps.
    """
    if not demo.keyframes and len(demo) >= SPARSE:
        return _bridged(demo)
    times = _marked_times(demo)
    positions = interpolate(times, demo.time, demo.positions)
    if demo.is_pose:  # the shortest turn between keyframes, however the teacher wandered
        positions = clean(Trajectory(times, positions, demo.names)).positions

    gripper = None
    time = np.linspace(0, times[-1], int(np.clip(100 * times[-1], 1001, 100_001)))
    if demo.gripper is not None:
        grips = np.interp(times, demo.time, demo.gripper)
        acts = 1 + np.flatnonzero(np.abs(np.diff(grips)) > GRIPPER_IDLE)
        arrivals = times[acts] - np.minimum(GRIP_SECONDS, (times[acts] - times[acts - 1]) / 3)
        times = np.insert(times, acts, arrivals)
        positions = np.insert(positions, acts, positions[acts], axis=0)
        gripper = np.interp(time, times, np.insert(grips, acts, grips[acts - 1]))
    path = _quintics(time, times, positions)
    return demo.replace(
        time=time,
        positions=path,
        gripper=gripper,
        effort=None,
        tracks=demo.tracks_at(time),
        keyframes=(),
    )


def _bridged(demo: Trajectory) -> Trajectory:
    """With samples in its long gaps, across which a least-squares fit would swing freely."""
    steps = demo.time[1:] - demo.time[:-1]
    if steps.max() <= GAP_SECONDS:
        return demo
    usual = max(float(np.median(steps)), demo.time[-1] / 100_000)
    gaps = np.flatnonzero(steps > max(GAP_SECONDS, GAP_STEPS * usual))
    added = [demo.time[i] + usual * np.arange(1, int(steps[i] / usual)) for i in gaps]
    time = np.sort(np.concatenate([demo.time, *added]))
    gripper = None if demo.gripper is None else np.interp(time, demo.time, demo.gripper)
    positions = _quintics(time, demo.time, demo.positions)
    return demo.replace(time=time, positions=positions, gripper=gripper, effort=None)


def _marked_times(demo: Trajectory) -> Array:
    marks, end = np.array(demo.keyframes or demo.time), demo.time[-1]
    if not ((marks > -0.1 * end) & (marks < 1.1 * end)).all():
        raise InputError(
            f"The keyframes are at {np.round(marks, 3).tolist()} s of a recording that lasts "
            f"{end:.3g} s. Give them on the recording's own clock."
        )
    # A double press, or a mark next to an end, would ask for a leap between near-equal times.
    close = 1e-3 * end
    marks = np.sort(marks[(marks > close) & (marks < end - close)])
    return np.concatenate([[0], marks[np.diff(marks, prepend=0) > close], [end]])


def _quintics(at: Array, times: Array, positions: Array) -> Array:
    """Piecewise quintics with no acceleration at the knots, at rest at both ends."""
    spans = np.diff(times)[:, None]
    slopes = np.diff(positions, axis=0) / spans
    # The harmonic mean of the slopes on either side is under twice the smaller, which keeps each
    # piece monotone; where a column turns back, it is zero.
    before, after = slopes[:-1], slopes[1:]
    velocities = np.zeros_like(positions)
    np.divide(2 * before * after, before + after, out=velocities[1:-1], where=before * after > 0)

    piece = np.clip(np.searchsorted(times, at) - 1, 0, len(spans) - 1)
    u = (at - times[piece])[:, None] / spans[piece]
    path: Array = positions[piece] + spans[piece] * (
        slopes[piece] * u**3 * (10 - 15 * u + 6 * u**2)
        + velocities[piece] * u * (1 - u) ** 3 * (1 + 3 * u)
        - velocities[piece + 1] * u**3 * (1 - u) * (4 - 3 * u)
    )
    return path
