"""Programs: whole motions as flat arrays, which a native controller plays without allocating.

header     the fields of `ProgramHeader` in controller.pxd
columns    (dimensions,) where each of the canonical coordinates goes in the output
start      (dimensions,) in canonical coordinates
goal       (dimensions,)
end        (dimensions,) where the model's own path ends
own limit  (dimensions,) how much of a change of goal a column takes up by its own progress
progress   (knots, dimensions + 1) spline from 0 to 1: each column's, then the whole path's
gripper    (grips,) at even phases
vias       (vias, 1 + dimensions) phase and offset
body       the model's own
timing     (timings,) spline of the taught time by the time played, both from 0 to 1; or none
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tutee._native.controller import Controller
from tutee._native.kinds import KINDS
from tutee._native.primitives import Dmp, Follow, Reach
from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.canonical import read_position
from tutee.motion.curves import size_of, spline_through
from tutee.motion.trajectory import POSE_NAMES, Trajectory

MAX_DIMENSIONS = 64
# A recording that was cut off in motion is eased from and to rest over the shorter of these.
RAMP_SHARE, RAMP_SECONDS = 0.02, 0.3
NOTHING = np.empty(0)
LENGTH, DURATION, TIMING_COUNT = 1, 4, 10  # places in the header


def ramp_for(taught_seconds: float) -> float:
    return min(RAMP_SHARE, RAMP_SECONDS / taught_seconds)


@dataclass
class ControllerSpec:
    """What a model gives its controller for one run.

    kind     the controller that plays it
    body     flat numbers for that controller's `prepare`
    path     (phases, dimensions) the body's canonical motion, at two or more even phases. Its
             ends must be the body's own exactly; a hundred rows are plenty for a simple motion.
    ramp     the share of the duration at each end over which the phase is eased from and to rest
    gripper  (phases,) at even phases of its own
    pace     how long this run takes, as a share of the skill's duration
    slowness (phases - 1,) how many times longer each step of the path should take than as taught
    """

    kind: type[Controller]
    body: Array
    path: Array
    ramp: float
    gripper: Array | None = None
    pace: float = 1
    slowness: Array | None = None

    @cached_property
    def steps(self) -> Array:
        return np.diff(self.path, axis=0)

    @cached_property
    def peak_acceleration(self) -> float:
        """Of any column, if the motion took one second; at least that of a direct move."""
        bend = np.abs(np.diff(self.steps, axis=0)).max(initial=0) * len(self.steps) ** 2
        return max(float(bend), 4 * size_of(self.path) / math.sqrt(self.path.shape[1]))

    @cached_property
    def joint_progress(self) -> Array:
        return _progress(np.abs(self.steps), np.abs(self.path[-1] - self.path[0]), self.steps)

    @cached_property
    def pose_progress(self) -> Array:
        # The three parts of a turn share the orientation's progress, and the angle is their limit.
        travel, net = np.abs(self.steps), np.abs(self.path[-1] - self.path[0])
        travel[:, 3:] = np.linalg.norm(travel[:, 3:], axis=1, keepdims=True)
        net[3:] = 4 * math.asin(min(float(np.linalg.norm(net[3:])) / 2, 1))
        return _progress(travel, net, self.steps)


def spline_spec(points: Array, path: Array, ramp: float, gripper: Array | None) -> ControllerSpec:
    """To follow the cubic B-spline with these control points."""
    return ControllerSpec(Dmp, np.append(len(points), points), path, ramp, gripper)


def _progress(travel: Array, net: Array, steps: Array) -> Array:
    """The program's own limit and progress, end to end."""
    knots = np.zeros((len(travel) + 3, travel.shape[1] + 1))
    knots[2:-1, :-1] = travel
    knots[2:-1, -1] = np.linalg.norm(steps, axis=1)
    knots[2:-1] += 1e-30  # what never moves makes even progress
    knots = knots.cumsum(axis=0)
    knots /= knots[-1].copy()
    knots[0], knots[-1] = -knots[2], 2 - knots[-3]  # mirrored, so that the ends are exactly 0 and 1
    return np.concatenate([net, knots.ravel()])


def assemble(
    spec: ControllerSpec,
    columns: Sequence[int],
    is_pose: bool,
    start: Array,
    goal: Array,
    duration: float,
    vias: Array = NOTHING,
) -> Array:
    duration *= spec.pace
    # A motion that goes nowhere sets no pace for a new goal, so take a gentle one.
    acceleration = spec.peak_acceleration / duration**2 if spec.peak_acceleration > 1e-3 else 0.5
    gripper = NOTHING if spec.gripper is None else spec.gripper
    counts = (len(spec.path) + 2, len(gripper), len(vias), 0)
    header = (KINDS.index(spec.kind), 0, len(columns), is_pose, duration, spec.ramp, acceleration)
    progress = spec.pose_progress if is_pose else spec.joint_progress
    ends = (start, goal, spec.path[-1])
    program = np.concatenate(
        [(*header, *counts, *columns), *ends, progress, gripper, vias.ravel(), spec.body]
    )
    program[LENGTH] = len(program)
    return program


def with_timing(program: Array, shares: Array) -> Array:
    """The same path and duration, at an uneven rate.

    `shares` rise from 0 to 1: how much of the program's time has passed, at even times. The phase
    and the gripper keep to the path.
    """
    if count := int(program[TIMING_COUNT]):
        program, shares = program[:-count], sample_spline(program[-count:, None], shares)[:, 0]
    points = spline_through(shares)
    timed = np.concatenate([program, points])
    timed[[LENGTH, TIMING_COUNT]] = len(timed), len(points)
    return timed


def slowed(program: Array, slowness: Array) -> Array:
    """The same path, with each of its even steps taking that many times as long."""
    times = np.append(0, np.cumsum(slowness))
    even = np.linspace(0, 1, len(times))
    timed = with_timing(program, np.interp(even * times[-1], times, even))
    timed[DURATION] *= slowness.mean()
    return timed


def without_timing(program: Array) -> Array:
    even = program[: len(program) - int(program[TIMING_COUNT])].copy()
    even[[LENGTH, TIMING_COUNT]] = len(even), 0
    return even


def taught_shares(program: Array, count: int) -> Array:
    """How much of its taught time has passed, at even times of a run."""
    even, points = np.linspace(0, 1, count), program[len(program) - int(program[TIMING_COUNT]) :]
    return sample_spline(points[:, None], even)[:, 0].clip(0, 1) if len(points) else even


def has_timing(program: Array) -> bool:
    return bool(program[TIMING_COUNT])


def read_seconds(what: str, seconds: float) -> float:
    if not isinstance(seconds, int | float | np.number) or not 1e-6 <= seconds <= 1e9:
        raise InputError(f"The {what} is {seconds!r}. Give seconds, from 1e-6 to 1e9.")
    return float(seconds)


def start_controller(program: Array) -> Controller:
    """A controller of the program's kind, at its start."""
    controller = KINDS[int(program[0])]()
    controller.begin(program)
    return controller


def roll_out(program: Array, names: Sequence[str] | None = None, dt: float = 0.001) -> Trajectory:
    """Plays a program to its end."""
    dt = read_seconds("time step dt", dt)
    positions, gripper = start_controller(program).run(dt)
    time = np.arange(float(len(positions))) * dt
    return Trajectory(time, positions, names, gripper=None if math.isnan(gripper[0]) else gripper)


def reach(start: ArrayLike, goal: ArrayLike, duration: float, pose: bool = False) -> Array:
    """A program for a straight, minimum-jerk move. A pose is x y z qw qx qy qz, and turns the
    shortest way."""
    return _plain_program(Reach, start, goal, read_seconds("duration", duration), pose)


def through(waypoints: Array, deviation: float, duration: float) -> Array:
    """A program along the straight lines between waypoints (two or more, dimensions).

    It rounds each corner, and stays within `deviation` of the lines and of the corner. With a
    deviation of 0, it stops at each corner.
    """
    is_new = np.append(True, np.abs(np.diff(waypoints, axis=0)).max(axis=1) > 1e-12)
    corners = waypoints[is_new] if is_new.sum() > 1 else waypoints[[0, -1]]
    lines = np.diff(corners, axis=0)
    lengths = np.maximum(np.linalg.norm(lines, axis=1, keepdims=True), 1e-300)
    directions = lines / lengths
    # A cubic B-spline with control points on a corner, and a distance d before and after it, cuts
    # the corner by d × turn / 6, and is straight elsewhere.
    turns = np.linalg.norm(np.diff(directions, axis=0), axis=1, keepdims=True)
    spacing = np.where(turns > 1e-9, 6 * deviation / np.maximum(turns, 1e-9), np.inf)
    points = np.repeat(corners[:, None], 3, axis=1)
    points[1:-1, 0] -= np.minimum(spacing, lengths[:-1] / 3) * directions[:-1]
    points[1:-1, 2] += np.minimum(spacing, lengths[1:] / 3) * directions[1:]
    spec = spline_spec(np.concatenate(points), corners, ramp=0, gripper=None)
    return assemble(spec, range(corners.shape[1]), False, corners[0], corners[-1], duration)


def follow(start: ArrayLike, response_seconds: float, pose: bool = False) -> Array:
    """A program that trails its latest goal, without overshoot, and is never done.

    It covers 95% of a jump in `response_seconds`.
    """
    return _plain_program(
        Follow, start, start, read_seconds("response time", response_seconds), pose
    )


def _plain_program(
    kind: type[Controller], start: ArrayLike, goal: ArrayLike, seconds: float, pose: bool
) -> Array:
    columns = range(len(POSE_NAMES) if pose else np.size(start))
    if not 0 < len(columns) <= MAX_DIMENSIONS:
        raise InputError(f"The start has {len(columns)} numbers. Give 1 to {MAX_DIMENSIONS}.")
    first = read_position("start", start, columns, pose)
    last = read_position("goal", goal, columns, pose, near=first)
    u = np.linspace(0, 1, 17)[:, None]
    path = first + (last - first) * u**3 * (10 - 15 * u + 6 * u**2)
    return assemble(
        ControllerSpec(kind, NOTHING, path, ramp=0), columns, pose, first, last, seconds
    )
