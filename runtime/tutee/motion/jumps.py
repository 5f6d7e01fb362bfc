"""Finds the jumps in a recording that no arm could make, and repairs those whose cause is clear."""

from collections.abc import Iterator, Sequence
from functools import reduce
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
MIN_SAMPLES = 10  # fewer are waypoints, which may lie any distance apart
BRIEF = 0.05  # of the samples: so few at an end, cut off by a jump, are not part of the motion
MAX_LOST = 0.25  # of the samples: more that stray and move are no dropout
STILL, LIMIT_SLACK = 1e-3, 0.05  # rad
BLOCK = 4096  # rows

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
    if _has_large_steps(trajectory.positions, cartesian) or np.isnan(trajectory.time).any():
        samples = _TrustedRows(trajectory, cartesian)
        limit = np.nan_to_num(np.maximum(np.abs(lower), np.abs(upper)), posinf=4 * TURN)
        largest = 5 * RADIANS_PER_METRE if cartesian else 1.25 * np.maximum(limit, TURN)
        some = samples.at(slice(None, None, len(samples) // 1000 + 1))
        if len(samples) < 2 or ((np.abs(some) > largest).mean(axis=0) > 0.2).any():
            return trajectory, notes
        trajectory = _repair(trajectory, samples, cartesian, lower, notes)
    if not cartesian:
        trajectory = _within_limits(trajectory, lower, upper, notes)
    return trajectory, notes


def on_same_turn(
    demos: Sequence[Trajectory], lower: Array, upper: Array
) -> tuple[list[Trajectory], list[str]]:
    """Demonstrations with each joint on one turn, and a note on each joint that was moved.

    179° and −179° are neighbours, but their mean is 0°. The earliest demonstration whose turn the
    others can reach within `lower` and `upper` (joints,) sets it. If there is none, it raises.
    """
    starts = np.array([demo.positions[0] for demo in demos])
    least = np.array([demo.positions.min(axis=0) for demo in demos]) + LIMIT_SLACK
    most = np.array([demo.positions.max(axis=0) for demo in demos]) - LIMIT_SLACK
    shifts = np.zeros_like(starts)
    for joint in np.flatnonzero(np.ptp(starts, axis=0) > 0.75 * TURN):
        apart = starts[:, joint, None] - starts[:, joint]  # a row for each choice of reference
        choices = TURN * np.rint(apart / TURN)
        choices *= np.abs(apart - choices) < TURN / 4
        fits = (least[:, joint] + choices >= lower[joint]) & (
            most[:, joint] + choices <= upper[joint]
        )
        usable = np.flatnonzero(fits.all(axis=1) & choices.any(axis=1))
        if len(usable):
            shifts[:, joint] = choices[usable[0]]
        elif choices.any():
            first, second = np.argwhere(choices)[0] + 1
            raise InputError(
                f"Demonstrations {first} and {second} start {demos[0].names[joint]} a whole turn "
                "apart, and its range lets neither be moved to the other. Leave one out, or teach "
                "them as two skills.",
                "out_of_range",
            )
    notes = [
        f"Demonstration {index + 1}: {demos[0].names[joint]} was moved by a whole turn, to start "
        "beside the others."
        for index, joint in np.argwhere(shifts)
    ]
    return [
        demo.replace(positions=demo.positions + shift) if shift.any() else demo
        for demo, shift in zip(demos, shifts, strict=True)
    ], notes


def _has_large_steps(positions: Array, cartesian: bool) -> bool:
    """A quick test that most recordings pass. NaN counts as large."""
    smallest = SMALLEST_JUMP / (RADIANS_PER_METRE if cartesian else 1)
    with np.errstate(all="ignore"):
        return not all(steps.max(initial=0) <= smallest for steps in _steps(positions))


def _steps(values: Array) -> Iterator[Array]:
    """How far each column moves from row to row, in blocks that stay in the cache."""
    for first in range(0, len(values), BLOCK):
        yield np.abs(np.diff(values[first : first + BLOCK + 1], axis=0))


class _TrustedRows:
    """Owns the choice of a recording's rows that are still trusted, in the order of their times.

    rows   their indices in the recording
    time   (samples,) seconds from the first
    sizes  (samples - 1,) of each step: the most that a joint moves, or the like for a pose
    """

    def __init__(self, trajectory: Trajectory, cartesian: bool) -> None:
        values, time = trajectory.positions, trajectory.time
        with np.errstate(all="ignore"):
            known = np.einsum("ij,ij->i", values, values) + time * time < 1e60
        self.rows, self.time = np.arange(len(time))[known], time[known]
        is_whole = len(self.rows) == len(time)
        if (self.time[1:] < self.time[:-1]).any():
            order, is_whole = np.argsort(self.time, kind="stable"), False
            self.rows, self.time = self.rows[order], self.time[order]
        self.time -= self.time[:1]
        if cartesian:
            values = values.copy()
            turning = np.array([name.lower().startswith("q") for name in trajectory.names])
            cells = np.ix_(self.rows, turning)
            values[cells] = continuous(values[cells])
            values[self.rows] *= np.where(turning, 2, RADIANS_PER_METRE)
        self._values = values
        self.sizes = self._sizes(values if is_whole else values[self.rows])

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, index: int | slice | Rows) -> Array:
        return np.asarray(self._values[self.rows[index]])

    def are_zero(self, columns: list[int]) -> NDArray[np.bool_]:
        zero = self._values[:, columns[0]][self.rows] == 0
        zero[zero] = ~self._values[np.ix_(self.rows[zero], columns)].any(axis=1)
        return np.asarray(zero)

    def distrust(self, bad: NDArray[np.bool_]) -> None:
        good, lost = ~bad, np.flatnonzero(bad)
        self.rows, self.time = self.rows[good], self.time[good]
        self.sizes = self.sizes[good[:-1]][: len(self) - 1]
        gaps = np.unique(lost - np.arange(len(lost))) - 1
        gaps = gaps[(gaps >= 0) & (gaps < len(self.sizes))]
        self.sizes[gaps] = np.abs(self.at(gaps + 1) - self.at(gaps)).max(axis=1)

    def use_values(self, values: Array) -> None:
        self._values, self.sizes = values, self._sizes(values[self.rows])

    @staticmethod
    def _sizes(values: Array) -> Array:
        return np.concatenate([[], *(reduce(np.maximum, steps.T) for steps in _steps(values))])

    def seconds(self, steps: Rows) -> Array:
        """Of these steps. Messages that arrive in a burst were not measured in one."""
        usual = np.median(np.diff(self.time[:BLOCK])) if len(self) > 1 else 0
        return np.asarray(np.maximum(self.time[steps + 1] - self.time[steps], usual))

    def jumps(self, ignored: NDArray[np.bool_] | None = None, timed: bool = True) -> Rows:
        """The samples that a jump follows. Steps that are `ignored` set no standard for others.

        Unless it is `timed`, a step is not excused by the time that it took.
        """
        large = np.flatnonzero(self.sizes > SMALLEST_JUMP)
        seconds = self.seconds(large) * timed
        allowed = np.minimum(TOP_ACCELERATION * seconds**2 / 4, TOP_SPEED * seconds)
        large = large[self.sizes[large] > SMALLEST_JUMP + allowed]
        normal = np.arange(len(self.sizes)) if ignored is None else np.flatnonzero(~ignored)
        if not len(large) or not len(normal):
            return large if len(self) >= MIN_SAMPLES else large[:0]
        width = min(2 * NEIGHBOURS + 1, len(normal))
        first = np.clip(np.searchsorted(normal, large) - NEIGHBOURS, 0, len(normal) - width)
        around = normal[first[:, None] + np.arange(width)]
        longer = self.seconds(large) / np.maximum(np.median(self.seconds(around), axis=1), 1e-9)
        usual = np.median(self.sizes[around], axis=1) * np.maximum(longer * timed, 1)
        return np.compress(self.sizes[large] > STANDS_OUT * usual, large)


def _repair(
    trajectory: Trajectory,
    samples: _TrustedRows,
    cartesian: bool,
    lower: ArrayLike,
    notes: list[str],
) -> Trajectory:
    keep = np.ones(len(trajectory), bool)
    if missing := len(trajectory) - len(samples):
        notes.append(f"{_counted(missing)} left out for missing values.")

    def leave_out(bad: NDArray[np.bool_], what: str) -> None:
        if count := int(bad.sum()):
            first = samples.time[bad.argmax()]
            notes.append(f"{_counted(count)} left out, the first at {first:.3g} s: {what}.")
            keep[samples.rows[bad]] = False
            samples.distrust(bad)

    places = [i for i, name in enumerate(trajectory.names) if not cartesian or name[0] not in "qQ"]
    zeros = _zero_dropouts(samples, samples.are_zero(places or [0]))
    leave_out(zeros, "the positions jump to or from zero, as when a driver has no reading")
    if not cartesian:
        trajectory = _unwound(trajectory, samples, lower, notes)
    if len(samples) >= MIN_SAMPLES:
        leave_out(_stale_rows(samples), "the reading freezes, and then jumps to catch up")
        leave_out(_stray_rows(trajectory, samples), "the reading jumps away from the motion")
    return trajectory if keep.all() else trajectory[keep]


def _counted(samples: int) -> str:
    return "1 sample was" if samples == 1 else f"{samples} samples were"


def _zero_dropouts(samples: _TrustedRows, zero: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Runs of zeros that a jump leads into or out of. An arm may also truly rest at zero.

    A driver may take seconds to come up, so no pause excuses a jump from zeros that come first or
    repeat. A lone row further on may be a waypoint, and is judged by its time.
    """
    if zero.any():
        ignored, rows = zero[1:] | zero[:-1], np.flatnonzero(zero)
        run = np.cumsum(np.diff(rows, prepend=-2) > 1)
        timed, untimed = (
            np.isin(rows, [jumps, jumps + 1])
            for jumps in (samples.jumps(ignored), samples.jumps(ignored, timed=False))
        )
        suspect = (np.bincount(run)[run] > 1) | (rows == 0)
        suspect &= np.count_nonzero(~zero) >= MIN_SAMPLES
        zero[rows] = np.isin(run, run[timed | (untimed & suspect)])
    return zero


def _unwound(
    trajectory: Trajectory, samples: _TrustedRows, lower: ArrayLike, notes: list[str]
) -> Trajectory:
    """Without the whole turns that wrapping added."""
    large = np.flatnonzero(samples.sizes > np.pi)
    steps = samples.at(large + 1) - samples.at(large)
    turns = np.rint(steps / TURN)
    too_fast = np.abs(steps) > TOP_SPEED * samples.seconds(large)[:, None]
    turns *= too_fast & (np.abs(turns) <= 2) & (np.abs(steps - TURN * turns) < TURN / 4)
    if not turns.any():
        return trajectory
    positions = trajectory.positions.copy()
    for joint in np.flatnonzero(turns.any(axis=0)):
        added = np.zeros(len(samples))
        added[large + 1] = TURN * turns[:, joint]
        positions[samples.rows, joint] -= np.cumsum(added)
        notes.append(
            f"{trajectory.names[joint]} wraps round by a whole turn at "
            f"{samples.time[added.nonzero()[0][0]]:.3g} s, and was unwound."
        )
    if samples.at(slice(None)).min() >= 0:  # it counts from 0° to 360°, so its 290° is −70°
        least = positions[samples.rows].min(axis=0)
        positions -= TURN * ((least > np.pi) & (least - TURN >= lower))
    samples.use_values(positions)
    return trajectory.replace(positions=positions)


def _stale_rows(samples: _TrustedRows) -> NDArray[np.bool_]:
    """Repeats of one reading, after which the recording goes on as if the arm had kept moving."""
    stale = np.zeros(len(samples), bool)
    if samples.sizes.all():
        return stale
    fresh = np.flatnonzero(np.concatenate([[True], samples.sizes > 0]))
    seconds = np.maximum(np.diff(samples.time[fresh]), 1e-9)
    speeds = np.append(samples.sizes[fresh[1:] - 1] / seconds, 0)
    for step in np.searchsorted(fresh, samples.jumps() + 1) - 1:
        if step and speeds[step] <= min(STANDS_OUT * speeds[[step - 1, step + 1]].max(), TOP_SPEED):
            stale[fresh[step] + 1 : fresh[step + 1]] = True
    return stale


def _stray_rows(trajectory: Trajectory, samples: _TrustedRows) -> NDArray[np.bool_]:
    """The samples that jumps cut off from the motion. Raises for a jump that stays.

    Jumps divide the recording into pieces. The longest piece that moves is trusted, and the search
    goes outwards from it for pieces that continue it.
    """
    stray, jumps = np.zeros(len(samples), bool), samples.jumps()
    pieces = [range(*ends) for ends in pairwise([0, *(jumps + 1).tolist(), len(samples)])]
    if len(pieces) == 1:
        return stray

    def distance(first: int, second: int) -> float:
        return float(np.abs(samples.at(first) - samples.at(second)).max())

    def is_stuck(piece: range, neighbour: int) -> bool:
        """It stands still, or the joint that jumped reads zero throughout."""
        if samples.at(piece[-1]).all() and distance(piece[0], piece[-1]) > STILL:
            return False
        some = samples.at(np.arange(piece.start, piece.stop, piece.step * (len(piece) // 20 + 1)))
        joint = np.abs(some[0] - samples.at(neighbour)).argmax()
        return np.ptp(some, axis=0).max() < STILL or (
            neighbour not in piece and not some[:, joint].any()
        )

    longest_first = sorted(range(len(pieces)), key=lambda index: -len(pieces[index]))
    main = next((i for i in longest_first if not is_stuck(pieces[i], pieces[i][0])), None)
    if main is None:
        raise _refusal(trajectory, samples, int(jumps[0]))
    brief, lost = max(3, BRIEF * len(samples)), 0  # lost samples move, and are left out
    for trusted, *others in (pieces[main:], [piece[::-1] for piece in pieces[main::-1]]):
        last, lost_before = trusted[-1], lost
        for piece in others:
            first, previous = piece[0], piece[0] - piece.step
            gap, stuck = distance(last, first), is_stuck(piece, last)
            away, back = min(last, last + piece.step), min(previous, first)
            returns = 2 * gap < min(samples.sizes[away], samples.sizes[back])
            in_reach = gap < TOP_SPEED / 2 * abs(samples.time[first] - samples.time[last])
            resumes = in_reach and lost - lost_before <= brief < len(piece) and not stuck
            if previous != last and (returns or resumes):
                last, lost_before = piece[-1], lost
                continue
            stray[min(first, piece[-1]) : max(first, piece[-1]) + 1] = True
            lost += 0 if stuck else len(piece)
            if lost > MAX_LOST * len(samples):
                break
        if lost - lost_before > brief or lost > MAX_LOST * len(samples):
            raise _refusal(trajectory, samples, min(last, last + trusted.step))
    return stray


def _refusal(trajectory: Trajectory, samples: _TrustedRows, step: int) -> InputError:
    joint = np.abs(samples.at(step + 1) - samples.at(step)).argmax()
    before, after = trajectory.positions[samples.rows[step : step + 2], joint]
    return InputError(
        f"{trajectory.names[joint]} jumps from {before:.3g} to {after:.3g} at "
        f"{samples.time[step + 1]:.3g} s, which no arm could do. A sensor may have slipped, or two "
        "takes may have been joined. Keep only one side of the jump (--span FROM,TO on import), "
        "or record again.",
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
