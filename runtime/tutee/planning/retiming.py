"""Times moves to be as quick as their limits allow, and slows skills only where a limit binds.

Both are one problem: the quickest timing of a fixed path, which `path_timing.pyx` solves.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tutee._native.path_timing import PathTiming, jerk_changes, limit_shares
from tutee.arrays import Array
from tutee.motion.curves import smooth
from tutee.motion.program import has_timing, reach, start_controller, through, with_timing
from tutee.planning.plan import STEP, Leg, MotionStep
from tutee.planning.rehearsal import MIN_SAMPLES, Rehearsal, rehearse_step, with_joint_path
from tutee.robots import Robot
from tutee.world import Kinematics, poses

ORDERS = np.array([[1], [2], [3]])  # of the rows of limits: velocity, acceleration and jerk


@dataclass(frozen=True)
class Tuning:
    """Chosen on simulated arms, for people who stand beside them. None is tuned on hardware."""

    # The shares of the velocity, acceleration and jerk limits that a plan may use.
    shares: tuple[float, float, float] = (0.95, 0.7, 0.7)
    pace_share: float = 0.25  # of the acceleration limit, for pausing and changes of pace
    max_pace_rate: float = 10.0  # 1/s
    move_share: float = 0.25  # of every limit, for a move of the joints
    # The velocity, acceleration and jerk of a straight move of the tool, in metres and radians.
    tool_limits: tuple[float, float, float] = (0.2, 2.0, 60.0)
    turn_limits: tuple[float, float, float] = (0.7, 7.0, 210.0)
    shortest_move: float = 0.02  # seconds
    blend: float = 0.4  # seconds for which legs overlap
    blend_phase: float = 0.25  # the most of a leg that a blend may take up
    gripper_change: float = 0.05  # of its stroke: a leg's end with more is not blended


@dataclass(frozen=True)
class Resolution:
    """How finely a path is timed. Tuned on the cases of benchmarks/planning/pace.py."""

    line_samples: int = 400  # of each line of a move
    span_seconds: tuple[float, float] = (0.06, 0.015)  # between knots: steady, and varying
    smoothing: int = 8  # samples over which that changes
    spans: tuple[int, int] = (64, 30_000)  # the most fits a motion buffer
    jerk_change: float = 0.1  # of the limit, between the places at which it is imposed
    shortest_ramp: float = 0.03  # seconds: a higher jerk limit would hide peaks of acceleration
    steps_per_span: int = 4  # of the timing that is played
    # The shares of the acceleration and jerk that it aims for, since it checks only some points.
    margins: tuple[float, float] = (0.995, 0.98)
    rounds: int = 3  # at most
    # A step that is too fast by less than this is slowed evenly: at first, and after a round.
    negligible: float = 0.005
    not_worth_a_round: float = 0.025


TUNING, RESOLUTION = Tuning(), Resolution()


class Retimer:
    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        limits = robot.limits
        self._robot_limits = np.array([limits.velocity, limits.acceleration, limits.jerk])
        self._limits = np.array(TUNING.shares)[:, None] * self._robot_limits
        self._tool_speed = TUNING.shares[0] * (robot.tool_speed or math.inf)
        self._kinematics = kinematics

    def joint_move(self, waypoints: Array, speed: float, deviation: float) -> MotionStep:
        """The quickest gentle move along a polyline. See `Planner.move_through`."""
        limits = np.minimum(TUNING.move_share * self._robot_limits * speed**ORDERS, self._limits)
        seconds = RESOLUTION.line_samples * STEP * (len(waypoints) - 1)
        step = MotionStep(through(waypoints, deviation, seconds))
        return self._quickest_move(step, waypoints[0], limits, speed)

    def tool_move(self, here: Array, goal: Array, speed: float) -> MotionStep:
        """The quickest gentle move of the tool, straight to a pose."""
        program = reach(self._kinematics.forward(here), goal, MIN_SAMPLES * STEP, pose=True)
        own = np.column_stack([TUNING.tool_limits, TUNING.turn_limits]) * speed**ORDERS
        limits = np.hstack([self._limits, own])
        step = with_joint_path(MotionStep(program, is_pose=True), here, self._kinematics)
        return self._quickest_move(step, here, limits, speed)

    def leg(self, step: MotionStep, start: Array) -> Leg:
        """The step from these joints, slowed wherever it would pass a limit."""
        step = with_joint_path(step, start, self._kinematics)
        duration, asked = start_controller(step.program).duration, step.speed
        if not has_timing(step.program):
            step = replace(step, speed=min(1, duration / (MIN_SAMPLES * STEP)))
        played, tolerance = self._rehearse(step, start), RESOLUTION.negligible
        least = self._least_seconds(played.path, self._limits)
        # The solver checks only some points, so a rough path may need another round.
        for _ in range(RESOLUTION.rounds):
            if least.max() <= (sample_seconds := STEP * step.speed / asked) * (1 + tolerance):
                break
            least[0] = np.maximum(least[0], sample_seconds)
            end = duration / (step.speed * STEP)
            seconds, shares = _quickest_timing(played.path, self._limits, least, end)
            asked, tolerance = duration / seconds, RESOLUTION.not_worth_a_round
            step = replace(step, program=with_timing(step.program, shares), speed=asked)
            played = self._rehearse(step, start)
            least = self._least_seconds(played.path, self._limits)
        if (speed := min(asked, step.speed * _fastest_pace(least))) != step.speed:
            played = self._rehearse(step := replace(step, speed=speed), start)
        return Leg(step, played.path, _longest_blend(played), gripper=played.gripper)

    def blended(self, legs: Sequence[Leg]) -> list[Leg]:
        """The legs, each overlapping the next for as long as their sum keeps the limits."""
        joined = [replace(a, overlap=self._overlap(a, b)) for a, b in pairwise(legs)]
        return [*joined, legs[-1]]

    def fastest_paces(self, path: Array) -> Array:
        """(samples,) the greatest even pace at which a path keeps the limits from each sample on.

        It may begin in motion.
        """
        least = self._least_seconds(path, self._limits)[:, 1:].max(axis=0)
        least = np.pad(least, (len(path) - len(least), 0)).clip(1e-3 * STEP)
        return np.asarray(STEP / np.maximum.accumulate(least[::-1])[::-1])

    def max_pace_rate(self, path: Array) -> float:
        """By how much the pace may change in a second, anywhere on the path."""
        peak = np.abs(np.diff(path, axis=0)).max(axis=0) / STEP
        seconds = float((peak / self._robot_limits[1]).max(initial=1e-3))
        return min(TUNING.max_pace_rate, TUNING.pace_share / seconds)

    def _quickest_move(
        self, step: MotionStep, start: Array, limits: Array, speed: float
    ) -> MotionStep:
        """`limits` has a column for each joint and, for a tool move, its metres and radians."""

        def path_of(step: MotionStep) -> Array:
            path = self._rehearse(step, start).path
            if not step.is_pose:
                return path
            tool = self._kinematics.forward(path)
            return np.column_stack([path, *poses.distance(tool[0], tool)])

        path, duration = path_of(step), start_controller(step.program).duration
        least = self._least_seconds(path, limits)
        least[0] = np.maximum(least[0], TUNING.shortest_move / speed / (len(path) - 1))
        seconds, shares = _quickest_timing(path, limits, least, duration / STEP)
        step = replace(step, program=with_timing(step.program, shares))
        # It is checked as it will play, or at least ten times as finely as it was sampled.
        step = replace(step, speed=max(duration / seconds, 0.1))
        pace = _fastest_pace(self._least_seconds(path_of(step), limits))
        return replace(step, speed=min(duration / seconds, step.speed * pace))

    def _rehearse(self, step: MotionStep, start: Array) -> Rehearsal:
        return rehearse_step(step, start, self._kinematics)

    def _least_seconds(self, path: Array, limits: Array) -> Array:
        """(3, samples - 1) how long each step must take at an even pace, for the sake of its
        velocity (the tool's too), its acceleration and its jerk."""
        velocity, acceleration, jerk = limit_shares(path, limits)
        if self._tool_speed < math.inf:
            tool = self._kinematics.forward(path[:, : self._limits.shape[1]])[:, :3]
            metres = np.linalg.norm(np.diff(tool, axis=0), axis=1)
            velocity = np.maximum(velocity, metres / self._tool_speed)
        return np.array([velocity, np.sqrt(acceleration), np.cbrt(jerk)])

    def _overlap(self, first: Leg, second: Leg) -> float:
        steps = int(min(first.blend, second.blend) / STEP)
        while steps > 2:
            ending, beginning = first.path[-steps - 3 :], second.path[: steps + 3]
            both = np.pad(ending, ((0, 2), (0, 0)), "edge")
            both[2:] += beginning - beginning[0]
            # Its first and last steps would count as a start from rest, and a halt.
            least = self._least_seconds(both, self._limits)[:, 1:-1]
            if least.max() <= STEP * (1 + RESOLUTION.negligible):
                return steps * STEP
            steps = int(0.8 * steps)
        return 0.0


def _fastest_pace(least: Array) -> float:
    return STEP / float(least.max(initial=1e-3 * STEP))


def _quickest_timing(path: Array, limits: Array, least: Array, end: float) -> tuple[float, Array]:
    """The seconds that a path takes, and the share of it that has passed at even times.

    `least` is as `Retimer._least_seconds` gives it, and the path ends `end` samples in.
    """
    # Knots follow a first guess at the time. They lie closer where the rate will have to vary.
    guess = least.max(axis=0)
    varies = smooth((least[1:].max(axis=0) / guess)[:, None] ** 4, RESOLUTION.smoothing)[:, 0]
    even, uneven = RESOLUTION.span_seconds
    clock = np.append(0, np.cumsum((guess + 0.25 * guess.mean()) * (1 / even + varies / uneven)))
    fewest, most = RESOLUTION.spans
    spans = int(min(max(clock[-1], fewest, len(path) / 25), most, len(path) / 2))
    samples = np.arange(len(path))
    knots = np.interp(np.linspace(0, np.interp(end, samples, clock), spans + 1), clock, samples)
    # The limits are also imposed on both sides of wherever the path's jerk has changed.
    notable = np.minimum(limits[2], limits[1] / RESOLUTION.shortest_ramp)
    changes = jerk_changes(path, notable) / np.minimum(guess[:-1], guess[1:]) ** 3
    changed = np.diff(np.cumsum(changes) // RESOLUTION.jerk_change, prepend=0) > 0
    places = np.flatnonzero(np.append(changed, False) | np.append(False, changed))
    aims = limits[1:] * np.array(RESOLUTION.margins)[:, None]
    timing = PathTiming(path, aims, knots, 1 / least[0], np.add(places, 0.5))
    seconds, passed = timing.sample(RESOLUTION.steps_per_span * spans)
    return seconds, passed / passed[-1]


def _longest_blend(played: Rehearsal) -> float:
    """Seconds at each end of a leg that another may overlap."""
    phases, gripper = played.phases, played.gripper[1:]
    ends = (phases < TUNING.blend_phase).sum(), (phases > 1 - TUNING.blend_phase).sum()
    steps = min(round(TUNING.blend / STEP), *ends, len(phases) // 4)
    # The gripper must act where it was taught to, not on a corner that has been cut.
    edges = gripper[: 2 * steps + 1], gripper[-2 * steps - 1 :]
    return 0.0 if any(np.ptp(edge) > TUNING.gripper_change for edge in edges) else steps * STEP
