"""Corrects a path for how an object sits against the tool, compared with the demonstrations.

held    the tool goes where that puts the object as it was shown
pushed  if that was straight and from behind, it is steered; see steering.py
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import across, ease, unit
from tutee.motion.handling import Handling
from tutee.motion.steering import steered
from tutee.motion.tool_path import STILL, ToolPath
from tutee.world import poses
from tutee.world.pose_filter import PoseFilter

UNTURNED = np.array(poses.IDENTITY[3:])


@dataclass(frozen=True)
class Tuning:
    """Set on Meta-World's design tasks and tests/support/moving_jobs.py. Metres and radians."""

    # The largest deviation that is corrected. With more, the tool has lost the object.
    most_slip: float = 0.05
    most_turn: float = 0.5
    taken_up: float = 0.6  # of a handling's travel, by which a slip has been made up for
    kept: float = 0.05  # of travel after a handling, for which that lasts; it then eases off
    # What a late sighting may be off by: shares of the tool's travel in a latency, and of its bend.
    doubt_by_travel: float = 0.04
    doubt_by_bend: float = 0.4
    astray: float = 0.003  # a pushed object's deviation sideways, at which the tool slows to steer
    steering_speed: float = 0.1  # m/s
    last_stretch: float = 0.03  # of a push, in which it no longer steers


TUNING = Tuning()


class HandledObject:
    """Owns how one object deviates from its expected pose against the tool.

    Its sightings count as that from the phase `since` to `until`. `pace` is by phase, and is the
    share of the planned speed at which the tool can still steer it.
    """

    def __init__(
        self, handling: Handling, next_begin: float, path: ToolPath, symmetry: int, can_turn: bool
    ) -> None:
        self.handling, self._symmetry, self._can_turn = handling, symmetry, can_turn
        self._phases = phases = np.linspace(0, 1, len(path))
        self._expected = handling.in_tool(len(path))
        first, last = self._row(handling.begin), self._row(handling.end)
        self.since, self.until = handling.begin, handling.end
        if handling.is_held:  # fingers move it as they close, and drop it as they open
            is_still = np.abs(path.gripper_speeds) < STILL
            self.since = phases[np.flatnonzero(is_still[: first + 1]).max(initial=0)]
            self.until = phases[np.flatnonzero(is_still[: last + 1]).max(initial=0)]
        travel, rows = path.travel, np.arange(len(path))
        taken_up = travel[first] + TUNING.taken_up * (travel[last] - travel[first])
        done = min(max(int(np.searchsorted(travel, taken_up)), first + path.rows_in(1)), last)
        self._shares = ease((rows - first) / max(done - first, 1))
        clear = int(np.searchsorted(travel, travel[last] + TUNING.kept))
        easing = min(path.rows_in(1), self._row(next_begin) - clear)
        self._kept = np.ones(len(path))
        if next_begin < 1 or easing > path.rows_in(0.5):
            easing = max(easing, (self._row(next_begin) - last) // 2, 1)
            self._kept -= ease((rows - min(clear, self._row(next_begin) - easing)) / easing)

        self.pace = np.ones(len(path))
        speeds = path.speeds * ((first <= rows) & (rows <= last))
        self._steering_pace = 1 / np.maximum(speeds / TUNING.steering_speed, 1)
        if handling.is_steered:
            self.until = np.interp(travel[last] - TUNING.last_stretch, travel, phases)
        self._deviation = PoseFilter(np.array(poses.IDENTITY))
        self._slip = self._deviation.pose  # the deviation that is corrected
        self._pushed: tuple[Array, float] | None = None  # where it was, and at which phase

    def see(self, pose: Array, moved: float, phase: float, tools: Sequence[Array]) -> bool:
        """Returns whether the correction has changed.

        `moved` is the metres that the object has gone since it last did. `tools` are the tool's
        poses at the sighting, and one and two latencies before.
        """
        tool, earlier, earliest = tools
        row, estimate = self._row(phase), self._deviation.pose
        expected, from_base = self._expected[row], poses.invert(tool)
        seen = poses.nearest_equivalent(poses.compose(from_base, pose), expected, self._symmetry)
        offset, way = seen[:3] - expected[:3], -poses.transform(from_base, earlier[:3])
        # A late sighting trails a moving tool. So far as that can explain it, it is no slip.
        offset += way * np.clip((estimate[:3] - offset) @ way / (way @ way + 1e-12), 0, 1)
        # Nor does it trail on a straight line, so only what is beyond that doubt counts.
        bend = across(earlier[:3] - earliest[:3], unit(tool[:3] - earlier[:3]))
        doubt = TUNING.doubt_by_travel * math.hypot(*way) + TUNING.doubt_by_bend * math.hypot(*bend)
        change = offset - estimate[:3]
        offset -= change * min(doubt / (math.hypot(*change) + 1e-12), 1)
        turn = estimate[3:]
        if np.array_equal(pose[3:], UNTURNED) or not (self._can_turn and self.handling.is_held):
            turn = UNTURNED
        elif abs(tool[3:] @ earlier[3:]) > math.cos(0.02):
            turn = poses.multiply(seen[3:], poses.conjugate(expected[3:]))
        self._deviation.add(np.concatenate([offset, turn]))

        deviation = self._deviation.pose.copy()
        if abs(deviation[3]) < math.cos(TUNING.most_turn / 2):
            deviation[3:] = UNTURNED
        # An object that has not moved with the tool is stuck, or was left behind. To make up for
        # that would only take the tool further and further.
        is_with_tool = moved > math.dist(deviation[:3], self._slip[:3]) / 2
        if not is_with_tool or math.hypot(*deviation[:3]) > TUNING.most_slip:
            return False
        has_slipped = not np.array_equal(deviation, self._slip)
        self._slip = deviation
        if not self.handling.is_steered:
            return has_slipped and self.handling.is_held
        aside = poses.rotate(tool[3:], across(deviation[:3], unit(expected[:3])))
        if self._pushed or math.hypot(*aside[:2]) > TUNING.astray:
            self._pushed = poses.transform(tool, expected[:3] + deviation[:3]), phase
            self.pace = self._steering_pace
        return bool(self._pushed)

    def corrected(self, path: Array) -> Array:
        """`path` is the tool's (phases, 7), for an object that sits as it was shown."""
        if self._pushed:
            return steered(path, self.handling, *self._pushed, self._can_turn)
        if not self.handling.is_held or np.array_equal(self._slip, poses.IDENTITY):
            return path
        shares, expected = (self._shares * self._kept)[:, None], self._expected[:, :3]
        turn = poses.to_rotation_vectors(poses.same_side(self._slip[3:]))
        back = poses.from_rotation_vectors(-shares * turn)
        step = expected - poses.rotate(back, expected + shares * self._slip[:3])
        return poses.compose(path, np.hstack([step, back]))

    def _row(self, phase: float) -> int:
        return round(phase * (len(self._phases) - 1))
