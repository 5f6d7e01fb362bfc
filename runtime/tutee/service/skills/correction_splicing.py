"""Puts what a person showed, after taking the arm, into a skill's demonstrations."""

from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.motion import Trajectory
from tutee.motion.alignment import column_weights, times_along
from tutee.motion.canonical import gripper_of, resample
from tutee.motion.curves import interpolate, size_of, smoothstep, travelled
from tutee.world import poses

STEP = 0.01  # seconds between the samples of a spliced demonstration
OVERLAP = 0.15  # seconds given up on each side of a join, to round it
SAMPLES = 400  # at which paths are compared
# As shares of the path's size:
SLIGHT = 0.02  # no change at all
NEAR = 0.12  # close enough to the path to have come back to it
ASTRAY = 0.5  # too far from it to have been taken from it
# A detour has rejoined the path if it ends within the first share of its own size from it, or
# within the second and also NEAR.
REJOINED, REJOINED_IF_NEAR = 0.3, 0.6
PHASE_ERROR = 0.15  # by which the phase at which the arm was taken may be off
MERGE = 2  # times the gap: how far along the path a detour merges


@dataclass
class Detour:
    """`shown` takes the place of `path` between two of its phases. Both are canonical."""

    path: Trajectory
    shown: Trajectory
    leaves: float
    rejoins: float | None  # None where it ends somewhere new
    size: float  # how far it gets from the path

    def missed_by(self, other: Trajectory) -> float:
        """How far another path stays from the middle of this detour, as a share of its size."""
        weights = column_weights([self.path])
        gaps = _gaps(self.shown, other, weights).min(axis=1)
        return float(gaps[SAMPLES // 4 : -SAMPLES // 4].max()) / self.size


def find_detour(path: Trajectory, shown: Trajectory, phase: float) -> Detour | None:
    """None if it shows nothing new. `phase` is roughly where on the path the arm was taken."""
    weights, phases = column_weights([path]), np.linspace(0, 1, SAMPLES)
    points = resample(path, SAMPLES) * weights
    size, gaps = size_of(points), _gaps(shown, path, weights)
    first = int(np.where(np.abs(phases - phase) < PHASE_ERROR, gaps[0], np.inf).argmin())
    farthest = float(gaps.min(axis=1).max())
    if farthest < SLIGHT * size or gaps[0, first] > ASTRAY * size:
        return None

    # Of the places where the path passes about as near, the earliest: it may double back.
    ahead = gaps[-1, first:]
    last = first + int((ahead <= ahead.min() + SLIGHT * size).argmax())
    while last + 1 < SAMPLES and gaps[-1, last + 1] < gaps[-1, last]:
        last += 1
    gap = gaps[-1, last]
    onward = travelled(points[last:])[1:]
    came_back = gap < max(min(NEAR * size, REJOINED_IF_NEAR * farthest), REJOINED * farthest)
    if not came_back or not len(onward) or onward[-1] < MERGE * gap:
        return Detour(path, shown, phases[first], None, farthest)
    # It merges further on, so as not to meet the path square on.
    merge = last + int(np.searchsorted(onward, MERGE * gap))
    return Detour(path, shown, phases[first], phases[merge], farthest)


def splice(demo: Trajectory, expected: Trajectory, detour: Detour) -> Trajectory:
    """The demonstration with the detour in it, shifted by as much as it is off the detour's path.

    `expected` is what the skill would play for this demonstration's own ends or objects.
    """
    weights, phases = column_weights([detour.path]), np.linspace(0, 1, SAMPLES)
    moments = _matching(resample(expected, SAMPLES) * weights, demo, weights)
    ends = [detour.leaves, 1.0 if detour.rejoins is None else detour.rejoins]
    leaves, rejoins = np.interp(ends, phases, moments)
    own = interpolate(np.array([leaves, rejoins]), demo.time, demo.positions)
    played = interpolate(np.array(ends), phases, resample(detour.path, SAMPLES))
    shown = _shifted(_between(detour.shown, 0, detour.shown.duration), played, own, demo.is_pose)

    replaced = demo[(demo.time >= leaves - STEP) & (demo.time <= rejoins + STEP)]
    grips = np.full(len(shown), np.nan)
    if gripper_of(detour.shown) is not None:
        assert detour.shown.gripper is not None
        at = np.linspace(0, detour.shown.duration, len(shown))
        grips = np.interp(at, detour.shown.time, detour.shown.gripper)
    elif demo.gripper is not None:  # it opens and closes where it did before, as near as may be
        when = _matching(shown * weights, replaced, weights) if len(replaced) > 1 else [leaves]
        grips[:] = np.interp(when, demo.time, demo.gripper)

    def part(begin: float, end: float) -> Array:
        rows = _between(demo, begin, end)
        at = np.linspace(begin, end, len(rows))
        grip = np.nan * at if demo.gripper is None else np.interp(at, demo.time, demo.gripper)
        return np.column_stack([rows, grip])

    cut = min(round(OVERLAP / STEP), len(shown) // 5)
    middle = np.column_stack([shown, grips])[cut : None if detour.rejoins is None else -cut or None]
    speed = max(travelled(each * weights)[-1] / (len(each) - 1) for each in (shown, _between(demo)))
    rows = _joined(part(0, max(leaves - OVERLAP, 0)), middle, weights, speed, demo.is_pose)
    if detour.rejoins is not None:
        tail = part(min(rejoins + OVERLAP / 2, demo.duration), demo.duration)
        rows = _joined(rows, tail, weights, speed, demo.is_pose)
    return _as_trajectory(rows, demo)


def _gaps(one: Trajectory, other: Trajectory, weights: Array) -> Array:
    """(SAMPLES, SAMPLES) distances from each phase of one to each phase of the other."""
    mine, theirs = resample(one, SAMPLES)[:, None] * weights, resample(other, SAMPLES) * weights
    gaps: Array = np.linalg.norm(mine - theirs, axis=2)
    if one.is_pose:
        opposite = np.linalg.norm(mine - theirs * [1, 1, 1, -1, -1, -1, -1], axis=2)
        gaps = np.minimum(gaps, opposite)
    return gaps


def _matching(guide: Array, demo: Trajectory, weights: Array) -> Array:
    """The time at which the demonstration passes each row of the guide, which is weighted."""
    times = np.linspace(demo.time[0], demo.time[-1], SAMPLES)
    rows = interpolate(times, demo.time, demo.positions) * weights
    if demo.is_pose and rows[0, 3:] @ guide[0, 3:] < 0:
        rows[:, 3:] *= -1
    return times_along(guide, rows, times)


def _between(demo: Trajectory, begin: float = 0.0, end: float | None = None) -> Array:
    end = demo.duration if end is None else end
    times = np.linspace(begin, end, max(round((end - begin) / STEP) + 1, 2))
    return interpolate(times, demo.time, demo.positions)


def _shifted(rows: Array, played: Array, own: Array, is_pose: bool) -> Array:
    """Moves rows by the difference between `played` and `own`, each given at both ends."""
    share = smoothstep(np.linspace(0, 1, len(rows)))[:, None]
    moved: Array = rows + (1 - share) * (own - played)[0] + share * (own - played)[1]
    if is_pose:
        turns = poses.continuous(poses.multiply(poses.conjugate(played[:, 3:]), own[:, 3:]))
        moved[:, 3:] = poses.multiply(rows[:, 3:], (1 - share) * turns[0] + share * turns[1])
    return moved


def _joined(head: Array, tail: Array, weights: Array, speed: float, is_pose: bool) -> Array:
    """With a cubic between them that matches both velocities. The last column is the gripper."""
    if is_pose and head[-1, 3:7] @ tail[0, 3:7] < 0:
        tail = tail * [1, 1, 1, -1, -1, -1, -1, 1]
    # Velocities, per step.
    before, after = ((rows[-1] - rows[0]) / max(len(rows) - 1, 1) for rows in (head[-4:], tail[:4]))
    before[-1] = after[-1] = 0
    gap, *speeds = (np.linalg.norm(v[:-1] * weights) for v in (tail[0] - head[-1], before, after))
    steps = max(round(2 * float(gap) / max(float(sum(speeds)), speed, 1e-9)), 5)
    share = np.linspace(0, 1, steps + 1)[1:-1, None]
    bridge = head[-1] + smoothstep(share) * (tail[0] - head[-1])
    bridge += steps * share * (1 - share) * ((1 - share) * before - share * after)
    return np.vstack([head, bridge, tail])


def _as_trajectory(rows: Array, like: Trajectory) -> Trajectory:
    time, positions, grips = STEP * np.arange(len(rows)), rows[:, :-1], rows[:, -1]
    if like.is_pose:
        positions[:, 3:] /= np.linalg.norm(positions[:, 3:], axis=1, keepdims=True)
    known = np.isfinite(grips)
    gripper = np.interp(time, time[known], grips[known]) if known.any() else None
    return Trajectory(
        time, positions, like.names, gripper=gripper, objects=like.objects, shapes=like.shapes
    )
