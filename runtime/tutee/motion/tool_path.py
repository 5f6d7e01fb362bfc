"""The tool's way through a skill, as a table of even phases, and measures along it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee.arrays import Array
from tutee.motion.canonical import GRIPPER_IDLE
from tutee.motion.curves import interpolate, lengths, travelled, unit
from tutee.motion.program import roll_out, start_controller, without_timing
from tutee.motion.trajectory import POSE_NAMES, Trajectory
from tutee.world import Kinematics

ROWS_PER_SECOND, MIN_ROWS, MAX_ROWS = 50, 100, 4000
HEADING_SPAN = 0.003  # metres each way, over which the direction of travel is taken
STILL = 0.2  # strokes a second, under which the gripper is at rest


@dataclass(frozen=True)
class ToolPath:
    """positions  (phases, dimensions) the skill's own, in canonical coordinates
    places     (phases, 3) metres in the base frame
    turns      (phases, 4) quaternions
    gripper    (phases,) 1 throughout if it does not act
    """

    positions: Array
    places: Array
    turns: Array
    gripper: Array
    duration: float

    @staticmethod
    def of(
        program: Array, names: list[str], kinematics: Kinematics | None, most: int = MAX_ROWS
    ) -> "ToolPath":
        """`kinematics` is needed unless the program gives poses."""
        duration = start_controller(program).duration
        count = min(max(round(ROWS_PER_SECOND * duration), MIN_ROWS), most)
        played = roll_out(without_timing(program), names, duration / (count - 1))
        poses = tool_poses(played, kinematics)
        positions = poses if played.is_pose else played.positions
        gripper = np.ones(len(played)) if played.gripper is None else played.gripper
        return ToolPath(positions, poses[:, :3], poses[:, 3:], gripper, duration)

    def resampled(self, count: int) -> "ToolPath":
        rows = np.linspace(0, len(self) - 1, count).round().astype(int)
        tables = self.positions, self.places, self.turns, self.gripper
        positions, places, turns, gripper = (table[rows] for table in tables)
        return ToolPath(positions, places, turns, gripper, self.duration)

    def __len__(self) -> int:
        return len(self.places)

    def rows_in(self, seconds: float) -> int:
        return round(seconds / self.duration * (len(self) - 1))

    @cached_property
    def steps(self) -> Array:
        """(phases, 3) the movement in each row."""
        return np.asarray(np.gradient(self.places, axis=0))

    @cached_property
    def speeds(self) -> Array:
        """(phases,) m/s"""
        return lengths(self.steps) * (len(self) - 1) / self.duration

    @cached_property
    def gripper_speeds(self) -> Array:
        """(phases,) strokes a second, which are negative as it closes."""
        return np.asarray(np.gradient(self.gripper) * (len(self) - 1) / self.duration)

    @cached_property
    def travel(self) -> Array:
        return travelled(self.places)

    @cached_property
    def headings(self) -> Array:
        """(phases, 3) the direction of travel; where it stands still, of its travel around that."""
        ahead, behind = (
            interpolate(self.travel + shift, self.travel, self.places)
            for shift in (HEADING_SPAN, -HEADING_SPAN)
        )
        return unit(ahead - behind)

    def away(self, row: int, metres: float, way: int) -> int:
        """The nearest row, later (way 1) or earlier (-1), that is so far off; or else the last."""
        far = lengths(self.places[row::way] - self.places[row]) >= metres
        return row + way * (int(far.argmax()) if far.any() else len(far) - 1)

    def grips_between(self, first: int, last: int) -> bool:
        """Whether the gripper closes."""
        openings = self.gripper[first : last + 1]
        return bool((np.maximum.accumulate(openings) - openings).max() > 2 * GRIPPER_IDLE)


def tool_poses(motion: Trajectory, kinematics: Kinematics | None) -> Array:
    """(samples, 7) as x y z qw qx qy qz."""
    if motion.is_pose or kinematics is None:
        return motion.positions[:, [motion.names.index(name) for name in POSE_NAMES]]
    return kinematics.forward(motion.positions)
