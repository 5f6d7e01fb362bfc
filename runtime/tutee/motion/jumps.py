"""Finds the jumps in a recording that no arm could make, and repairs those whose cause is clear."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.trajectory import POSE_NAMES, Trajectory
from tutee.world.poses import continuous

TURN = 2 * np.pi
# A step is a jump if it is more than an arm can cover in its time, and also stands out from the
# steps around it. The second condition lets through waypoints, and motions with a fast clock.
SMALLEST_JUMP = 0.15  # rad; above the noise and the coarsest rounding of real logs
TOP_SPEED, TOP_ACCELERATION = 6.0, 100.0  # rad/s, rad/s²
STANDS_OUT = 5  # times the median of the neighbouring steps
NEIGHBOURS = 5  # steps on each side
RADIANS_PER_METRE = 3  # makes the tool's travel comparable with a joint's
FEWEST_SAMPLES = 10  # fewer are waypoints, which may lie any distance apart
BRIEF = 0.05  # of the samples: so few at an end, cut off by a jump, are not part of the motion
LIMIT_SLACK = 0.05  # rad

Rows = NDArray[np.intp]


def repair_jumps(
    trajectory: Trajectory, lower: ArrayLike = -TURN, upper: ArrayLike = TURN
) -> tuple[Trajectory, list[str]]:
    """The recording with wrapped joints unwound and dropouts left out, and a note on each repair.

    Any other jump raises an `InputError`. `lower` and `upper` (joints,) decide which turn an angle
    belongs to. Rows with NaN are reported, and stay for `clean` to drop. Values too large to be
    radians or metres are returned unchecked.
    """
    cartesian = {name.lower() for name in trajectory.names} <= set(POSE_NAMES)
    notes: list[str] = []
    if _has_large_steps(trajectory.positions, cartesian):
        rows = _usable_rows(trajectory)
        values = _comparable(trajectory, rows) if cartesian else trajectory.positions[rows]
        limit = np.nan_to_num(np.maximum(np.abs(lower), np.abs(upper)), posinf=4 * TURN)
        largest = 5 * RADIANS_PER_METRE if cartesian else 1.25 * np.maximum(limit, TURN)
        if len(rows) < 2 or ((np.abs(values) > largest).mean(axis=0) > 0.2).any():
            return trajectory, notes
        if missing := len(trajectory) - len(rows):
            notes.append(f"{_samples(missing)} left out for missing values.")
        trajectory = _repair(trajectory, rows, values, cartesian, notes)
    if not cartesian:
        trajectory = _within_limits(trajectory, lower, upper, notes)
    return trajectory, notes


def _has_large_steps(positions: Array, cartesian: bool) -> bool:
    """A quick test that most recordings pass. It works in blocks that stay in the cache."""
    smallest = SMALLEST_JUMP / (RADIANS_PER_METRE if cartesian else 1)
    with np.errstate(all="ignore"):
        steps = (np.diff(positions[i : i + 4097], axis=0) for i in range(0, len(positions), 4096))
        return not all(np.abs(block).max(initial=0) <= smallest for block in steps)


def _usable_rows(trajectory: Trajectory) -> Rows:
    """Those without NaN, in the order of their times."""
    known = (np.abs(trajectory.time) < 1e30) & (np.abs(trajectory.positions) < 1e30).all(axis=1)
    rows = np.flatnonzero(known)
    return rows[np.argsort(trajectory.time[rows], kind="stable")]


def _comparable(pose: Trajectory, rows: Rows) -> Array:
    """Coordinates in which a step of the tool counts like a joint's step in radians."""
    values = pose.positions[rows]
    turning = np.array([name.lower().startswith("q") for name in pose.names])
    if turning.sum() == 4:
        values[:, turning] = continuous(values[:, turning])
    return np.asarray(values * np.where(turning, 2, RADIANS_PER_METRE))


def _repair(
    trajectory: Trajectory, rows: Rows, values: Array, cartesian: bool, notes: list[str]
) -> Trajectory:
    time = trajectory.time[rows] - trajectory.time[rows[0]]
    keep = np.ones(len(trajectory), bool)

    def leave_out(bad: NDArray[np.bool_], what: str) -> None:
        nonlocal rows, time, values
        if count := int(bad.sum()):
            notes.append(f"{_samples(count)} left out, the first at {time[bad][0]:.3g} s: {what}.")
            keep[rows[bad]] = False
            rows, time, values = rows[~bad], time[~bad], values[~bad]

    places = [not (cartesian and name.lower().startswith("q")) for name in trajectory.names]
    zeros = _zero_dropouts(time, values, np.count_nonzero(values[:, places], axis=1) == 0)
    leave_out(zeros, "the positions jump to or from zero, as when a driver has no reading")
    if not cartesian and (turns := _wraps(time, values)).any():
        values = values - TURN * turns
        positions = trajectory.positions.copy()
        positions[rows] = values
        trajectory = trajectory.replace(positions=positions)
        notes += [
            f"{name} wraps round by a whole turn at {time[own.nonzero()[0][0]]:.3g} s, and was "
            "unwound."
            for name, own in zip(trajectory.names, turns.T, strict=True)
            if own.any()
        ]
    if len(rows) >= FEWEST_SAMPLES:
        leave_out(_stale_rows(time, values), "the reading freezes, and then jumps to catch up")
        stray, unexplained = _stray_rows(time, values)
        if unexplained is not None:
            raise _refusal(trajectory, rows[unexplained : unexplained + 2], values, unexplained)
        leave_out(stray, "the reading jumps away from the motion, as no arm could")
    return trajectory if keep.all() else trajectory[keep]


def _samples(count: int) -> str:
    return "1 sample was" if count == 1 else f"{count} samples were"


def _intervals(time: Array) -> Array:
    """Seconds for each step. Messages that arrive in a burst were not measured in one."""
    intervals = np.diff(time)
    return np.maximum(intervals, np.median(intervals) if len(intervals) else 0)


def _reachable(seconds: Array) -> Array:
    """Radians that an arm could add to its course in this time."""
    return SMALLEST_JUMP + np.minimum(TOP_ACCELERATION * seconds**2 / 4, TOP_SPEED * seconds)


def _jumps(time: Array, values: Array, ignored: NDArray[np.bool_] | None = None) -> Rows:
    """The rows that a jump follows. Steps that are `ignored` set no standard for the others."""
    sizes = np.abs(np.diff(values, axis=0)).max(axis=1)
    intervals = _intervals(time)
    large = np.flatnonzero(sizes > _reachable(intervals))
    normal = np.arange(len(sizes)) if ignored is None else np.flatnonzero(~ignored)
    if not len(large) or not len(normal):
        return large[:0]
    width = min(2 * NEIGHBOURS + 1, len(normal))
    first = np.clip(np.searchsorted(normal, large) - NEIGHBOURS, 0, len(normal) - width)
    around = normal[first[:, None] + np.arange(width)]
    longer = intervals[large] / np.maximum(np.median(intervals[around], axis=1), 1e-9)
    usual = np.median(sizes[around], axis=1) * np.maximum(longer, 1)
    return np.compress(sizes[large] > STANDS_OUT * usual, large)


def _zero_dropouts(time: Array, values: Array, zero: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Runs of zeros that a jump leads into or out of. An arm may also truly rest at zero."""
    if not zero.any():
        return zero
    run = np.concatenate([[0], np.cumsum(zero[1:] != zero[:-1])])
    jumps = _jumps(time, values, ignored=zero[1:] | zero[:-1])
    return zero & np.isin(run, run[np.concatenate([jumps, jumps + 1])])


def _wraps(time: Array, values: Array) -> Array:
    """(samples, joints): the whole turns that wrapping has added to each value."""
    steps = np.diff(values, axis=0)
    turns = np.rint(steps / TURN)
    too_fast = np.abs(steps) > TOP_SPEED * _intervals(time)[:, None]
    wraps = too_fast & (np.abs(turns) <= 2) & (np.abs(steps - TURN * turns) < TURN / 4)
    return np.cumsum(np.vstack([np.zeros(values.shape[1]), turns * wraps]), axis=0)


def _stale_rows(time: Array, values: Array) -> NDArray[np.bool_]:
    """Repeats of one reading, after which the recording goes on as if the arm had kept moving."""
    stale = np.zeros(len(time), bool)
    fresh = np.flatnonzero(np.concatenate([[True], np.diff(values, axis=0).any(axis=1)]))
    sizes = np.abs(np.diff(values[fresh], axis=0)).max(axis=1)
    speeds = np.append(sizes / np.maximum(np.diff(time[fresh]), 1e-9), 0)
    for step in np.searchsorted(fresh, _jumps(time, values) + 1) - 1:
        if step and speeds[step] <= min(STANDS_OUT * speeds[[step - 1, step + 1]].max(), TOP_SPEED):
            stale[fresh[step] + 1 : fresh[step + 1]] = True
    return stale


def _stray_rows(time: Array, values: Array) -> tuple[NDArray[np.bool_], int | None]:
    """The rows that jumps cut off from the motion; and the row before a jump that stays, if any.

    Jumps divide the recording into pieces. The longest piece that moves is trusted, and the search
    goes outwards from it for pieces that continue it.
    """
    stray = np.zeros(len(time), bool)
    jumps = _jumps(time, values)
    if not len(jumps):
        return stray, None
    pieces = [range(*ends) for ends in pairwise([0, *(jumps + 1).tolist(), len(time)])]

    def distance(first: int, second: int) -> float:
        return float(np.abs(values[first] - values[second]).max())

    def is_still(piece: range) -> bool:
        return bool(np.ptp(values[piece], axis=0).max() < 1e-3)

    def is_no_motion(piece: range, neighbour: int) -> bool:
        """It is brief or still, or the joint that jumped reads zero throughout."""
        joint = np.abs(values[piece[0]] - values[neighbour]).argmax()
        brief = len(piece) <= max(3, BRIEF * len(time))
        return brief or is_still(piece) or not values[piece, joint].any()

    main = max(range(len(pieces)), key=lambda i: (not is_still(pieces[i]), len(pieces[i])))
    if is_still(pieces[main]):
        return stray, int(jumps[0])
    backwards = [piece[::-1] for piece in pieces[main::-1]]
    for trusted, *others in (pieces[main:], backwards):
        last, explained = trusted[-1], True  # whether a dropout explains all that follows `last`
        for piece in others:
            first, previous = piece[0], piece[0] - piece.step
            gap, no_motion = distance(last, first), is_no_motion(piece, last)
            returns = 2 * gap < min(distance(last, last + piece.step), distance(previous, first))
            in_reach = gap < TOP_SPEED / 2 * abs(time[first] - time[last])
            if previous != last and (returns or (in_reach and explained and not no_motion)):
                last, explained = piece[-1], True
            else:
                stray[piece] = True
                explained = explained and no_motion
        if not explained:
            return stray, min(last, last + trusted.step)
    return stray, None


def _refusal(trajectory: Trajectory, rows: Rows, values: Array, step: int) -> InputError:
    joint = np.abs(values[step + 1] - values[step]).argmax()
    before, after = trajectory.positions[rows, joint]
    at = trajectory.time[rows[1]] - np.nanmin(trajectory.time)
    return InputError(
        f"{trajectory.names[joint]} jumps from {before:.3g} to {after:.3g} at {at:.3g} s, which no "
        "arm could do. A sensor may have slipped, or two takes may have been joined. Keep only "
        "the part on one side of the jump, or record again.",
        "jump",
    )


def _within_limits(
    trajectory: Trajectory, lower: ArrayLike, upper: ArrayLike, notes: list[str]
) -> Trajectory:
    """Moves a joint by one turn if only then it is in range, as for angles from 0° to 360°."""
    positions = trajectory.positions
    lower, upper = np.subtract(lower, LIMIT_SLACK), np.add(upper, LIMIT_SLACK)
    if not positions.size or (positions.min() >= lower.max() and positions.max() <= upper.min()):
        return trajectory
    least, most = np.fmin.reduce(positions), np.fmax.reduce(positions)
    turns = (least < lower).astype(int) - (most > upper)
    fits = (least + TURN * turns >= lower) & (most + TURN * turns <= upper)
    largest = np.maximum(-least, most)
    turns *= fits & (largest > np.pi) & (np.fmin.reduce(np.abs(positions)) <= TURN)
    if not turns.any() or (largest > 2 * TURN).any():  # the latter are not radians
        return trajectory
    notes += [
        f"{trajectory.names[joint]} was moved by a whole turn, which brings it into its range."
        for joint in np.flatnonzero(turns)
    ]
    return trajectory.replace(positions=positions + TURN * turns)
