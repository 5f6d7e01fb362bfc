"""Dynamic movement primitives, for joints and poses.

The classic DMP learns a forcing term on accelerations and integrates a spring through it, which
magnifies noise and makes the path depend on the time step. Here the bases describe the spring's
solution itself, fitted to positions by least squares, and the controller adds the response to a new
start or goal in closed form.
"""

import math
from functools import cached_property

import numpy as np

from tutee._native.recording_stats import noise_of, size_of
from tutee.arrays import Array
from tutee.motion.canonical import gripper_of
from tutee.motion.goal_blend import blend, learn_blend
from tutee.motion.program import ControllerSpec, ramp_for, spline_spec
from tutee.motion.skill import Skill
from tutee.motion.skill_record import Lesson, require
from tutee.motion.spline_bases import MIN_BASES, UNEVEN, fit_weights, path_of
from tutee.motion.trajectory import Trajectory

# Too few bases do not end at rest, by as much as they miss the motion. So the ends are eased for
# longer: by this many times the miss as a share of the path's size, and at most the second.
RAMP_PER_MISS, LONGEST_RAMP = 15, 0.2


class DmpSkill(Skill):
    model = "dmp"

    @staticmethod
    def learn(demos: list[Trajectory], n_basis: int | None = None) -> Lesson:
        if len(demos) > 1:
            return learn_blend(demos, n_basis)
        (demo,) = demos
        weights, error = fit_weights(demo, n_basis)
        path, parameters = path_of(weights), {"weights": weights}
        if n_basis and error > UNEVEN * (size := size_of(path)) > 0:
            miss = max(error - 1.5 * math.hypot(*noise_of(demo.time, demo.positions)), 0) / size
            parameters["ramp"] = np.array([min(RAMP_PER_MISS * miss, LONGEST_RAMP)])
        return Lesson(
            duration=demo.time[-1],
            path=path,
            parameters=parameters,
            error=error,
            gripper=gripper_of(demo),
        )

    def _check(self) -> None:
        weights = self._parameter("weights", None, len(self.names))
        require(len(weights) >= MIN_BASES, "it has too few bases")
        if "ramp" in self._lesson.parameters:
            require(self._parameter("ramp", 1)[0] <= LONGEST_RAMP, "its ramp is too long")
        if "primitives" in self._lesson.parameters:
            count = len(self._parameter("primitives", None, *weights.shape))
            self._parameter("goals", count, len(self.names))
            self._parameter("scale", len(self.names))
            require(self._parameter("blur", 1)[0] > 0, "its blur is not positive")
            require(self._parameter("mixable", count, count).diagonal().all(), "it mixes nothing")

    def _plan(
        self, start: Array | None, goal: Array | None, duration: float, objects: dict[str, Array]
    ) -> ControllerSpec:
        if goal is None or "primitives" not in self._lesson.parameters:
            return self._taught
        weights = blend(self._lesson.parameters, goal)
        return self._spec_of(weights, path_of(weights))

    @cached_property
    def _taught(self) -> ControllerSpec:
        return self._spec_of(self._lesson.parameters["weights"], self._lesson.path)

    def _spec_of(self, weights: Array, path: Array) -> ControllerSpec:
        ramp = max(ramp_for(self.duration), *self._lesson.parameters.get("ramp", [0]))
        return spline_spec(weights, path, ramp, self._lesson.gripper)
