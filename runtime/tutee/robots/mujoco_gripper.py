"""The gripper of a MuJoCo arm, with one actuator or one for each finger."""

import math
from typing import Any

from tutee._native.driver_io import Reading
from tutee.robots.grasp import GraspSense
from tutee.robots.mjcf import Finger, make_force_actuator

SPEED = 3.0  # strokes a second
FORCE_RAMP = 0.03  # of the stroke, over which the force builds up


class Gripper:
    """Owns the fingers' actuators and their goal. Each presses with a bounded force."""

    def __init__(self, model: Any, fingers: list[Finger], force: float, dt: float) -> None:
        self._fingers, self._sense = fingers, GraspSense(dt)
        self._force = min(force, *(make_force_actuator(model, each.actuator) for each in fingers))
        for finger in fingers:
            model.actuator_biasprm[finger.actuator, 2] = -self._force / (SPEED * abs(finger.stroke))

    def reset(self, data: Any) -> None:
        """The fingers are held where they are, which is not a request to grasp."""
        self._goal, self._requested = self.opening(data), math.nan

    def opening(self, data: Any) -> float:
        openings = self._openings(data)
        return sum(openings) / len(openings)

    def request(self, opening: float) -> None:
        self._goal = self._requested = opening

    def read(self, data: Any, reading: Reading) -> None:
        reading.gripper = min(max(self.opening(data), 0), 1)
        reading.grip = self._sense(reading.gripper, self._requested)

    def actuate(self, data: Any) -> None:
        openings = self._openings(data)
        mean = sum(openings) / len(openings)
        together = _saturate((self._goal - mean) / FORCE_RAMP)
        for finger, opening in zip(self._fingers, openings, strict=True):
            # The finger that is ahead eases off, so that what they hold stays in the middle.
            push = _saturate(together + (mean - opening) / FORCE_RAMP)
            data.ctrl[finger.actuator] = math.copysign(self._force, finger.stroke) * push

    def _openings(self, data: Any) -> list[float]:
        lengths = data.actuator_length
        return [(float(lengths[f.actuator]) - f.closed) / f.stroke for f in self._fingers]


def _saturate(value: float) -> float:
    return min(max(value, -1), 1)
