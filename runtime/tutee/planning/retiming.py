"""How long a move takes, and how much a path must be slowed to keep the robot's limits."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tutee.arrays import Array
from tutee.planning.plan import STEP, Leg, MotionStep
from tutee.planning.rehearsal import Rehearsal
from tutee.robots import Robot
from tutee.world import Kinematics

# A minimum-jerk move peaks at these multiples of distance / duration^(1, 2, 3).
MINIMUM_JERK_PEAKS = (1.875, 5.774, 60)


@dataclass(frozen=True)
class Tuning:
    """Chosen on simulated arms, for people who stand beside them. None is tuned on hardware."""

    # The shares of the velocity, acceleration and jerk limits that a plan may use.
    shares: tuple[float, float, float] = (0.95, 0.7, 0.7)
    pace_share: float = 0.25  # of the acceleration limit, for pausing and changes of pace
    max_pace_rate: float = 10.0  # 1/s
    move_share: float = 0.25  # of every limit, for a move of the joints
    tool_speed: float = 0.2  # m/s, for a move of the tool
    turn_speed: float = 0.7  # rad/s
    shortest_move: float = 0.2  # seconds
    shortest_tool_move: float = 0.5
    blend: float = 0.4  # seconds for which legs overlap
    gripper_change: float = 0.05  # of its stroke: a leg's end with more is not blended


TUNING = Tuning()


class Retimer:
    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        limits = robot.limits
        self._limits = np.array([limits.velocity, limits.acceleration, limits.jerk])
        self._tool_speed, self._kinematics = robot.tool_speed, kinematics

    def move_duration(self, start: Array, goal: Array) -> float:
        peaks = np.outer(MINIMUM_JERK_PEAKS, np.abs(goal - start))
        needs = (peaks / (TUNING.move_share * self._limits)).max(axis=1) ** [1, 1 / 2, 1 / 3]
        return max(TUNING.shortest_move, float(needs.max()))

    def tool_move_duration(self, metres: float, radians: float) -> float:
        peak = MINIMUM_JERK_PEAKS[0]
        needs = peak * metres / TUNING.tool_speed, peak * radians / TUNING.turn_speed
        return max(TUNING.shortest_tool_move, *needs)

    def retime(self, step: MotionStep, rehearsal: Rehearsal) -> Leg:
        """The step as a leg that keeps the limits, given its rehearsal at a speed of 1."""
        path, gripper = rehearsal
        speed = min(step.speed, self.fastest_pace(path))
        seconds = len(path) * STEP / speed
        blend = min(TUNING.blend, seconds / 4)
        # The gripper must act where it was taught to, not on a corner that has been cut.
        edge = math.ceil(2 * blend * speed / STEP)
        if any(np.ptp(end) > TUNING.gripper_change for end in (gripper[:edge], gripper[-edge:])):
            blend = 0
        return Leg(replace(step, speed=speed), path[0], path[-1], seconds, blend)

    def fastest_pace(self, path: Array) -> float:
        """The greatest pace at which the path keeps its share of every limit."""
        needs, differences = [1e-3], path
        for order, (share, limits) in enumerate(zip(TUNING.shares, self._limits, strict=True), 1):
            differences = np.diff(differences, axis=0) / STEP
            needs.append((np.abs(differences) / (share * limits)).max(initial=0) ** (1 / order))
        if self._tool_speed:
            steps = np.diff(self._kinematics.forward(path)[:, :3], axis=0)
            fastest = np.linalg.norm(steps, axis=1).max(initial=0) / STEP
            needs.append(fastest / (TUNING.shares[0] * self._tool_speed))
        return 1 / float(max(needs))

    def max_pace_rate(self, path: Array) -> float:
        """By how much the pace may change in a second, anywhere on the path."""
        peak = np.abs(np.diff(path, axis=0)).max(axis=0) / STEP
        seconds = float((peak / self._limits[1]).max(initial=1e-3))
        return min(TUNING.max_pace_rate, TUNING.pace_share / seconds)
