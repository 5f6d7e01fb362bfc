"""Changes a motion while it plays, smoothly, and never behind the clock.

A correction is a cubic B-spline over the run's clock. Its first column is the seconds by which the
motion is behind that clock, and the others are offsets to add to it. A new one keeps the control
points that act up to a given time, so acceleration stays continuous there, and everything that the
run will do is known before it does it.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.motion.curves import ease, spline_through
from tutee.world import poses


@dataclass(frozen=True)
class Tuning:
    """Chosen for people who stand beside the arm; checked on the figures of benchmarks/jobs."""

    spacing: float = 0.025  # seconds between control points
    most_points: int = 1000  # in the motion's own duration; a long one spaces them wider
    # Of the tool, as it goes over to a shifted path.
    speed: float = 0.3  # m/s
    acceleration: float = 1.5  # m/s²
    quickest: float = 0.25  # seconds
    gentlest: float = 0.8  # seconds that it takes where there is time
    nearly_over: float = 0.85  # of that time, after which 3% of the way is left


TUNING = Tuning()


class Shift(NamedTuple):
    """A new path, in tables at even times of the motion as it was planned."""

    offsets: Array  # (times, columns) from the planned path
    metres: Array  # (times,) that the tool is from the path before
    tolerance: Array  # (times,) metres that it may still have to go, as it passes
    pace: Array  # (times,) the share of its planned speed at which the motion goes on

    def at(self, shares: Array) -> "Shift":
        """With a row at each of these shares of its time."""
        known = np.linspace(0, 1, len(self.offsets))
        offsets = sample_spline(spline_through(self.offsets), shares)
        return Shift(offsets, *(np.interp(shares, known, table) for table in self[1:]))


@dataclass(frozen=True)
class Correction:
    """duration  of the motion, in seconds of its clock
    ramp      seconds in which it may come to rest
    offsets   (times, columns) of the latest Shift
    points    (count, 1 + columns) of the spline
    waits     (count,) the delays, before they are smoothed
    left      (count, columns) what is left of the earlier paths
    metres    (count,) at least as far as that puts the tool
    """

    duration: float
    ramp: float
    offsets: Array
    points: Array
    waits: Array
    left: Array
    metres: Array

    @staticmethod
    def none(duration: float, columns: int, ramp: float = TUNING.quickest) -> "Correction":
        offsets, nothing = np.zeros((4, columns)), np.zeros(4)
        return Correction(
            duration, ramp, offsets, np.zeros((4, 1 + columns)), nothing, offsets, nothing
        )

    @property
    def spacing(self) -> float:
        return max(TUNING.spacing, self.duration / TUNING.most_points)

    @property
    def seconds(self) -> float:
        """To its end, after which it keeps its last value."""
        return (len(self.points) - 3) * self.spacing

    @property
    def buffer(self) -> Array:
        """For control; see motion_buffer.pxd."""
        return np.concatenate([(len(self.points), self.seconds), self.points.ravel()])

    def at(self, clock: float) -> Array:
        """The delay, and then the offsets."""
        return np.asarray(sample_spline(self.points, np.array([min(clock / self.seconds, 1.0)]))[0])

    def towards(self, shift: Shift, clock: float, gentleness: float = 1.0) -> "Correction":
        """The same until `clock`, and then over to the new path. The motion waits for that, rather
        than pass anywhere with more than the tolerance to go."""
        step = self.spacing
        first = math.ceil(clock / step) + 3  # point i acts from (i - 3) steps, and most at i - 1
        kernel = np.hanning(math.ceil(self.ramp / step) + 2)[1:-1]
        waited = float(self.waits[min(first - 1, len(self.waits) - 1)])
        # Where it would come to rest, if it began to wait at once.
        here = (first - 2 + len(kernel) / 2) * step - waited
        times = np.linspace(0, self.duration, len(shift.pace))
        slowed = np.append(0, np.cumsum(np.diff(times) * (1 / shift.pace[1:] - 1)))
        slowed -= np.interp(here, times, slowed)  # seconds that its pace costs from here
        to_go = times - here + slowed
        seconds, room = self._timing(shift, to_go, self.metres[first - 1 :], gentleness)

        pending = np.flatnonzero(self.metres[first:] > shift.tolerance.min())
        wait = max(TUNING.nearly_over * seconds, step * pending.max(initial=0))
        lost = max(wait - room, 0)
        rest = max(to_go[-1] + lost, seconds, wait) + 2 * self.ramp
        count = max(first + math.ceil(rest / step) + 3, len(self.points))
        waits, left, metres = (_padded(t, count) for t in (self.waits, self.left, self.metres))
        since = step * np.arange(1, count - first + 1)
        waiting = lost * np.minimum(since / wait, 1)
        waits[first:] = waited + waiting + np.interp(since - waiting, to_go, slowed)

        delays = np.convolve(waits, kernel / kernel.sum())[first:count]
        at = np.clip(((first - 2) * step + since - delays) / self.duration, 0, 1)
        old, new = (sample_spline(spline_through(t), at) for t in (self.offsets, shift.offsets))
        fading = 1 - ease(since / seconds)
        left[first:] += fading[:, None] * (old - new)
        metres[first:] += fading * np.interp(at, np.linspace(0, 1, len(shift.metres)), shift.metres)
        points = _padded(self.points, count)
        points[first:, 0], points[first:, 1:] = delays, new + left[first:]
        # It ends as soon as the motion and the offsets both have.
        is_changing = (at < 1) | left[first:].any(axis=1)
        end = min(first + int(np.flatnonzero(is_changing).max(initial=0)) + 2, count)
        points, waits, left, metres = (
            _padded(table[:end], end + 2) for table in (points, waits, left, metres)
        )
        return replace(
            self, offsets=shift.offsets, points=points, waits=waits, left=left, metres=metres
        )

    def _timing(
        self, shift: Shift, to_go: Array, earlier: Array, gentleness: float
    ) -> tuple[float, float]:
        """Seconds to go over in, and for how long the motion may go on meanwhile.

        `to_go` is the seconds until each of the shift's rows, if it did not wait.
        """
        ahead = slice(max(int(np.searchsorted(to_go, -self.ramp)) - 1, 0), None)
        times, metres = to_go[ahead], shift.metres[ahead]
        is_off = (metres + earlier.max(initial=0) > shift.tolerance[ahead]) & (
            times >= min(0, times[-1])
        )
        room = max(float(times[is_off.argmax()]), 0) if is_off.any() else math.inf
        far = float(metres[times <= TUNING.gentlest].max(initial=0))
        # A minimum-jerk move peaks at 1.875 far / T, and at 5.78 far / T².
        least = max(1.875 * far / TUNING.speed, math.sqrt(5.78 * far / TUNING.acceleration))
        least = max(least, TUNING.quickest, 4 * self.spacing)
        # It is slowed so that it can steer, and a gentle change would come too late for that.
        is_slowed = shift.pace[ahead][times <= TUNING.gentlest].min(initial=1) < 1
        unhurried = 0 if is_slowed else min(room, times[-1], TUNING.gentlest)
        return max(gentleness * least, unhurried), room


def shifted(path: Array, offsets: Array) -> Array:
    """Poses (..., 7) moved by x y z, and turned by a rotation vector in the base frame."""
    turns = poses.multiply(poses.from_rotation_vectors(offsets[..., 3:]), path[..., 3:])
    return np.concatenate([path[..., :3] + offsets[..., :3], turns], axis=-1)


def _padded(table: Array, count: int) -> Array:
    """A copy with `count` rows, which repeats the last."""
    return table[np.minimum(np.arange(count), len(table) - 1)]
