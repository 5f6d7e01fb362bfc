"""A run of a skill that follows its objects, for a loop of the user's own."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.canonical import read_position
from tutee.motion.correction import Correction, shifted
from tutee.motion.path_shift import MAX_ROWS, TUNING, PathShift
from tutee.motion.program import start_controller, taught_shares
from tutee.world import poses

# The run slows as the measured tool trails its command by these metres, so that the gripper stays
# in step with it. It never stops for that: a tool that is blocked would never catch up.
LAGS, PACES = (0.05, 0.08), (1.0, 0.3)
PACE_RAMP = 0.1  # seconds in which the pace could change by 1


class ClosedLoop:
    """Owns a controller, and the correction that takes it along with the objects.

    `position`, `velocity`, `gripper`, `firmness`, `phase` and `done` are as a controller's.
    """

    def __init__(self, program: Array, shift: PathShift, columns: list[int]) -> None:
        self._controller = controller = start_controller(program)
        self._shift, self._columns = shift, columns
        self._shares = taught_shares(program, MAX_ROWS)
        self._correction: Correction | None = None
        self._objects: dict[str, Array] = {}  # given since the last look
        self._time = self._clock = self._delay = 0.0
        self._looked = -math.inf
        self._pace = self._wanted_pace = 1.0
        self.position, self.velocity = controller.position, controller.velocity

    @property
    def gripper(self) -> float:
        return self._controller.gripper

    @property
    def firmness(self) -> float:
        return self._controller.firmness

    @property
    def phase(self) -> float:
        return self._controller.phase

    @property
    def lost(self) -> list[str]:
        """The objects that are not being followed, because they were seen too far off."""
        return self._shift.lost

    @property
    def done(self) -> bool:
        is_correcting = self._correction and self._clock < self._correction.seconds
        return self._controller.done and not is_correcting

    def step(
        self,
        dt: float,
        objects: Mapping[str, ArrayLike] | None = None,
        tool: ArrayLike | None = None,
    ) -> None:
        """Moves on by `dt` seconds.

        objects  name -> x y z, or x y z qw qx qy qz, for those that are in sight
        tool     its measured pose. The run slows while that trails `position`
        """
        if not 0 <= dt < math.inf:
            raise InputError(f"dt is {dt}. Give the seconds since the last step, 0 or more.")
        for name in self._shift.places.keys() & (objects or {}).keys():
            self._objects[name] = poses.as_pose((objects or {})[name], f"The pose of {name}")
        if self._time - self._looked > TUNING.look - 1e-9:
            self._look(self.position if tool is None else tool)
        self._time += dt
        if dt and not self.done:
            self._advance(dt)
        else:
            self.velocity = self.velocity * (not self.done)

    def _look(self, tool: ArrayLike) -> None:
        measured, shift = read_position("tool", tool, self._columns, True), self._shift
        lag = math.dist(self.position[self._columns[:3]], measured[:3])
        self._looked, self._wanted_pace = self._time, float(np.interp(lag, LAGS, PACES))
        shift.note_tool(self._time, self.phase, measured)
        while self._objects:
            shift.see(*self._objects.popitem(), self._time)
        if new := shift.next_shift():
            correction = self._correction or Correction.none(self._controller.duration, 6)
            self._correction = correction.towards(new.at(self._shares), self._clock)
            shift.follow(new)

    def _advance(self, dt: float) -> None:
        self._pace += min(max(self._wanted_pace - self._pace, -dt / PACE_RAMP), dt / PACE_RAMP)
        seconds = self._pace * dt
        self._clock += seconds
        now = self._correction.at(self._clock) if self._correction else np.zeros(7)
        self._controller.step(max(seconds - (now[0] - self._delay), 0))
        self._delay, position = now[0], self._controller.position
        if now[1:].any():
            position[self._columns] = shifted(position[self._columns], now[1:])
        self.position, self.velocity = position, (position - self.position) / dt * (not self.done)
