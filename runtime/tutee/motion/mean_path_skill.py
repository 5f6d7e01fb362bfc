"""Skills that follow the mean of their demonstrations, firmly only where those agree.

A regression on the clock is the same curve in every run, so it is evaluated once, and the
controller reads it from a spline whose cost does not depend on the size of the model.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from tutee._native.mean_path_controller import Tracker
from tutee.arrays import Array
from tutee.motion import object_frames
from tutee.motion.alignment import pose_weights
from tutee.motion.curves import ease, lengths, size_of, smooth, spline_through
from tutee.motion.program import ControllerSpec, ramp_for
from tutee.motion.skill import Skill
from tutee.motion.skill_record import require
from tutee.world import poses

HALF_FIRM = 0.03  # of the path's size: the spread at which firmness is a half
SLACKEST = 0.1  # of the full pull, however much the demonstrations differ
FIRM_CORRECTION = 0.3  # of the duration: how long a full pull takes to remove an offset
QUICKEST_CORRECTION = 0.12


class TrackedSkill(Skill):
    def _check(self) -> None:
        spread = self._lesson.spread
        require(spread is not None and len(spread) == len(self._lesson.path), "it has no spread")
        if self.frames:
            require(self.is_pose, "it has object frames, and is no pose skill")
            for name, shape in object_frames.parameter_shapes(
                len(self.frames), len(self._lesson.path)
            ).items():
                self._parameter(name, *shape)
            if "steps" in self._lesson.parameters:
                self._parameter("steps", len(self._lesson.path) - 1)

    def _plan(
        self, start: Array | None, goal: Array | None, duration: float, objects: dict[str, Array]
    ) -> ControllerSpec:
        path, bound = self._lesson.path, np.zeros(len(self._lesson.path), bool)
        slowness = None
        if self.frames:
            path, bound = object_frames.path_among(self._lesson, objects)
            slowness = object_frames.slowness(self._lesson, path) if objects else None
        elif start is None or goal is not None:  # the controller carries the shape to a new goal
            return self._taught
        if start is not None:
            path = self._joined(path, start, self._looseness, bound)
        if goal is not None:
            path = self._joined(path[::-1], goal, self._looseness[::-1], bound[::-1])[::-1]
        return replace(self._spec_along(path), slowness=slowness)

    @cached_property
    def _taught(self) -> ControllerSpec:
        return self._spec_along(self._lesson.path)

    @cached_property
    def _looseness(self) -> Array:
        """The spread at each phase, in multiples of that at which firmness is a half."""
        path = self._lesson.path
        spread = self.spread(np.linspace(0, 1, len(path)))[:, self._columns]
        weights = pose_weights(size_of(path[:, :3])) if self.is_pose else 1.0
        return lengths(spread * weights) / (HALF_FIRM * size_of(path * weights) + 1e-12)

    def _spec_along(self, path: Array) -> ControllerSpec:
        firmness = np.pad(1 / (1 + self._looseness**2), 1, mode="edge")
        body = np.concatenate([[len(firmness)], spline_through(path).ravel(), firmness])
        return ControllerSpec(Tracker, body, path, ramp_for(self.duration), self._lesson.gripper)

    def _joined(self, path: Array, start: Array, looseness: Array, bound: np.ndarray) -> Array:
        """The path from another start. It is rejoined before it is `bound` to an object."""
        # The offset yields to a pull that grows with firmness, and shrinks as the spread narrows.
        pull = np.cumsum(SLACKEST + (1 - SLACKEST) / (1 + looseness**2)) / len(path)
        pull -= pull[0]
        deadline = (
            max(int(bound.argmax()), int(QUICKEST_CORRECTION * len(path))) if bound.any() else -1
        )
        funnel = np.minimum.accumulate(np.hypot(looseness, 0.3))
        left = smooth(funnel / funnel[0], len(path) // 20, passes=3)
        left = (left * (1 - ease(pull / min(FIRM_CORRECTION, pull[deadline]))))[:, None]
        joined: Array = path + left * (start - path[0])
        if self.is_pose:
            first = path[0, 3:] / np.linalg.norm(path[0, 3:])
            turn = poses.multiply(start[3:], poses.conjugate(first))
            angles = left * poses.to_rotation_vectors(turn if turn[0] >= 0 else -turn)
            joined[:, 3:] = poses.multiply(poses.from_rotation_vectors(angles), path[:, 3:])
        return joined
