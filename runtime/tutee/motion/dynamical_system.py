"""A dynamical system that reaches its goal from anywhere, at the teacher's speed.

Where it can, it is a field over positions alone (see vector_field.py). No such field can cross
itself, so a path m that does is *lifted*: the state gains the share s of the motion that is left.
Then s falls to 0, and e = x − m(s) shrinks with the square of the way left, so V = s² + |e|² falls
along every run. A run takes its first s from the nearest point of the path.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tutee._native.diffeomorphism import Flow
from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.motion.alignment import column_weights
from tutee.motion.curves import lengths, size_of, smooth, spline_through, travelled
from tutee.motion.frame_learning import aligned
from tutee.motion.program import ControllerSpec, ramp_for, spline_spec
from tutee.motion.skill import Skill
from tutee.motion.skill_record import Lesson, require
from tutee.motion.trajectory import Trajectory
from tutee.motion.vector_field import MAX_BENDS, SHARES, VectorField, fit_field, is_invertible

NEAR_START = 0.85  # of the taught length: a run longer than this takes the whole taught timing
EARLIER = 0.25  # of the path's size: how much nearer its end must be than its start, to be taken
JOIN_FROM = 0.05  # of the path's length: a start that is less far along takes the whole path
RAMPS, RAMPS_UNDER_WAY = 3, 15  # times the usual; joining at full speed needs a longer run-up


class DsSkill(Skill):
    model = "ds"

    @staticmethod
    def learn(demos: list[Trajectory]) -> Lesson:
        demo_set, _ = aligned(demos, None)
        paths, weights = demo_set.paths(), column_weights(demo_set.demos)
        mean = smooth(paths.mean(axis=0), 4, passes=3)
        scale = (size_of(mean * weights) or 1) / weights
        unit = (mean - mean[-1]) / scale
        field = fit_field(unit, (paths[:, 0] - mean[0]) / scale)
        if field is None:
            mean = smooth(paths.mean(axis=0), 2, passes=3)  # with no bends to fit, it keeps more
            return demo_set.lesson(mean, paths - mean, {"scale": scale})
        parts = field.split(unit[0])
        path = mean[-1] + scale * field.run(parts, field.paced(parts, _progress(unit)))
        parameters = {"scale": scale, "bends": field.bends, "axis": field.axis}
        return demo_set.lesson(mean, paths - path, parameters)

    @property
    def lifted(self) -> bool:
        """Whether the state is more than the position, because the path crosses itself."""
        return "bends" not in self._lesson.parameters

    def lyapunov(self, positions: ArrayLike, phases: ArrayLike = 0) -> Array:
        """V at each of (samples, dimensions) positions, for the taught goal.

        If the skill is `lifted`, give a run from its start, with `controller.phase` at each.
        """
        taught = self._lesson.path
        canonical = np.array([self._to_canonical(each) for each in np.array(positions, ndmin=2)])
        if not self.lifted:
            return lengths(self._field.unbent((canonical - taught[-1]) / self._scale)) ** 2
        rest = taught[self._nearest(canonical[0]) :]
        at = np.zeros(len(canonical)) + np.asarray(phases, np.float64)
        offsets = (canonical - sample_spline(spline_through(rest), at)) / self._scale
        return np.asarray(((1 - at) * len(rest) / len(taught)) ** 2 + lengths(offsets) ** 2)

    def _check(self) -> None:
        width = len(self.names)
        require(len(self._lesson.path) > 9, "its path is too short")
        require((self._parameter("scale", width) > 0).all(), "its scale is not positive")
        if not self.lifted:
            require(size_of(self._lesson.path) > 0, "it does not move")
            bends = self._parameter("bends", None, 1 + 2 * width)
            require(len(bends) <= MAX_BENDS and is_invertible(bends), "it is not stable")
            require(abs(lengths(self._parameter("axis", width)) - 1) < 1e-9, "it has no axis")

    def _plan(
        self, start: Array | None, goal: Array | None, duration: float, objects: dict[str, Array]
    ) -> ControllerSpec:
        if start is None:
            return self._taught
        last = self._lesson.path[-1].copy()
        if goal is not None:  # the field moves with its goal; the controller adds a new turn
            moved = slice(3 if self.is_pose else None)
            last[moved] = goal[moved]
        return self._spec_between(self._to_canonical(self._from_canonical(start)), last)

    @cached_property
    def _taught(self) -> ControllerSpec:
        taught = self._lesson.path
        # A new goal is spread by the mean's own travel, which has none of the bends' ripple.
        return replace(self._spec_between(taught[0], taught[-1]), path=taught)

    def _spec_between(self, first: Array, last: Array) -> ControllerSpec:
        return self._lifted_spec(first, last) if self.lifted else self._flow_spec(first, last)

    def _flow_spec(self, first: Array, last: Array) -> ControllerSpec:
        field, scale, unit = self._field, self._scale, self._lesson.path / self._scale
        parts, progress = field.split((first - last) / scale), _progress(unit)
        share = travelled(field.run(parts, SHARES))[-1] / travelled(unit)[-1]
        skipped = min(int(np.argmax(1 - progress <= share / NEAR_START)), len(progress) * 4 // 5)
        left = field.paced(parts, _rest_of(progress, skipped))
        tables = (parts, scale, last - scale * field.origin, field.bends, spline_through(left))
        body = np.concatenate([(len(field.bends), len(left) + 2), *map(np.ravel, tables)])
        path = last + scale * field.run(parts, left)
        return self._timed(ControllerSpec(Flow, body, path, 0), skipped, share)

    def _lifted_spec(self, first: Array, last: Array) -> ControllerSpec:
        taught, unit = self._lesson.path, self._lesson.path / self._scale
        shift = last - taught[-1]
        skipped = self._nearest(first - shift)
        left = 1 - _rest_of(_progress(unit), skipped)[:, None]
        path = taught[skipped:] + shift + left**2 * (first - shift - taught[skipped])
        share = travelled(path / self._scale)[-1] / max(travelled(unit)[-1], 1)
        return self._timed(spline_spec(spline_through(path), path, 0, None), skipped, share)

    def _timed(self, spec: ControllerSpec, skipped: int, share: float) -> ControllerSpec:
        """A run of `share` of the taught length takes up the taught timing part-way."""
        phases, gripper = len(self._lesson.path), self._lesson.gripper
        return replace(
            spec,
            ramp=ramp_for(self.duration) * (RAMPS_UNDER_WAY if skipped else RAMPS),
            gripper=None if gripper is None else gripper[skipped * (len(gripper) - 1) // phases :],
            pace=(1 - skipped / (phases - 1)) * max(share * NEAR_START, 1) ** 0.5,
        )

    def _nearest(self, position: Array) -> int:
        """The row of the path at which a lifted run joins it. Of two passes, it takes the first."""
        unit = self._lesson.path / self._scale
        progress = _progress(unit)
        row = int(np.argmin(lengths(unit - position / self._scale) + EARLIER * progress))
        return min(row, len(unit) * 4 // 5) if progress[row] > JOIN_FROM else 0

    @property
    def _scale(self) -> Array:
        return self._lesson.parameters["scale"]

    @cached_property
    def _field(self) -> VectorField:
        return VectorField(self._lesson.parameters["bends"], self._lesson.parameters["axis"])

    def _to_canonical(self, position: ArrayLike) -> Array:
        """Canonical, with the quaternion's sign that lies nearer to the taught path."""
        taught = self._lesson.path
        canonical = self._read("position", position, near=taught[0])
        if self.is_pose:
            likeness = taught[:, 3:] @ canonical[3:]
            canonical[3:] *= -1 if -likeness.min() > likeness.max() + 0.05 else 1
        return canonical


def _progress(path: Array) -> Array:
    """The share of its length that a path has covered at each row."""
    along = travelled(path)
    return along / along[-1] if along[-1] else np.linspace(0, 1, len(path))


def _rest_of(progress: Array, skipped: int) -> Array:
    """The progress of a run that begins at this row."""
    if 1 - progress[skipped] < 0.02:  # the teacher had all but stopped by then
        return np.linspace(0, 1, len(progress) - skipped)
    return np.asarray((progress[skipped:] - progress[skipped]) / (1 - progress[skipped]))
