"""Where an object lies until the tool handles it, as far as the path should go along with that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import unit
from tutee.motion.tracks import ObjectShape
from tutee.world import poses
from tutee.world.pose_filter import FAR_METRES, PoseFilter
from tutee.world.scene import box_bounds


@dataclass(frozen=True)
class Tuning:
    """Set on Meta-World's design tasks and tests/support/moving_jobs.py. Metres and seconds."""

    touch: float = 0.06  # from an object, within which the tool may have moved it
    # A simulator's objects may drop onto the table, or rise out of it, as a run begins.
    settling_time: float = 0.4
    least_settling: float = 0.006
    most_settling: float = 0.1
    # A sighting this far from where an object was known to be is taken for something else.
    farthest: float = 0.25
    largest_turn: float = 1.0  # radians


TUNING = Tuning()


class RestingObject:
    """Owns one object's sightings, and the part of its motion that is not to be followed.

    may_settle  whether the path was learned for its place before it had settled
    """

    def __init__(
        self,
        pose: Array,
        shape: ObjectShape,
        sightings: Sequence[Array] = (),
        may_settle: bool = False,
    ) -> None:
        self.shape, self._first, self._may_settle = shape, pose, may_settle
        self.steady = PoseFilter(pose, shape.symmetry, sightings)
        self.is_lost = False
        self._is_known = len(sightings) > 0  # a lone first sighting may be the wrong one
        self._ignored = np.zeros(3)
        self._tool_when_moved: Array | None = None

    @property
    def place(self) -> Array:
        return self.steady.pose - np.append(self._ignored, np.zeros(4))

    def see(self, pose: Array, tool: Array, elapsed: float) -> bool:
        """Returns whether it has moved. `elapsed` is the seconds since the run began."""
        before = self.steady.pose
        if self._tool_when_moved is None:
            self._tool_when_moved = tool
        pose = poses.nearest_equivalent(pose, before, self.shape.symmetry)
        metres, radians = poses.distance(before, pose)
        if not self._is_known and metres > FAR_METRES:
            self.steady = PoseFilter(pose, self.shape.symmetry)
        else:
            self._is_known |= elapsed > 0
            self.is_lost = bool(metres > TUNING.farthest or radians > TUNING.largest_turn)
            if self.is_lost or not self.steady.add(pose):
                return False
        if not (elapsed < TUNING.settling_time and self._note_settling()):
            self._note_nudge(before, tool, tool - self._tool_when_moved)
        self._tool_when_moved = tool
        return True

    def gap(self, tool: Array) -> Array:
        """(3,) from it, or from its box if that is known, to the tool."""
        pose, size = self.steady.pose, self.shape.size
        offset: Array = tool[:3] - pose[:3]
        if not size:
            return offset
        local = poses.rotate(poses.conjugate(pose[3:]), offset)
        return poses.rotate(pose[3:], local - local.clip(*box_bounds(size)))

    def _note_settling(self) -> bool:
        *across, rise = (self.steady.pose - self._first)[:3].tolist()
        least = max(TUNING.least_settling, 2 * math.hypot(*across))
        if is_settling := self._may_settle and least < abs(rise) < TUNING.most_settling:
            self._ignored[2] = rise
        return is_settling

    def _note_nudge(self, before: Array, tool: Array, advance: Array) -> None:
        """What the tool may have pushed ahead of itself is not followed, or it would chase that."""
        if math.hypot(*self.gap(tool)) < TUNING.touch:
            away = unit(before[:3] - tool[:3])
            fled, advanced = (self.steady.pose - before)[:3] @ away, advance[:3] @ away
            self._ignored += max(min(float(fled), 2 * float(advanced)), 0.0) * away
