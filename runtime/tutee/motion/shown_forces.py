"""The forces in demonstrations, at the tool and on a skill's own phases."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee._native.recording_stats import noise_of
from tutee.arrays import Array
from tutee.motion.alignment import times_along
from tutee.motion.canonical import GRIPPER_IDLE
from tutee.motion.curves import Mask, interpolate, lengths, moving_average, smooth
from tutee.motion.tool_path import MAX_ROWS, ToolPath, tool_poses
from tutee.motion.trajectory import Trajectory
from tutee.world import Kinematics, poses

SMOOTHING = 0.1  # seconds
BIAS = 4.0  # newtons: less than this, as a recording begins, is the sensor's own
LIGHTEST = 2.5  # newtons that count as a touch
TOUCH_OVER_NOISE = 4
INERTIA = 0.3  # of its weight: what a carried load adds sideways as it is speeded up
# For alignment: what a difference in speed, and the gripper's stroke, count as in metres.
SPEED_WEIGHT, GRIPPER_WEIGHT = 0.2, 0.03
STILL = 0.003  # m/s


@dataclass(frozen=True)
class ShownForces:
    """pushes    (demonstrations, phases, 3) newtons that the tool exerted, in the base frame
    misses    (demonstrations, phases, 3) metres from the skill's path
    lightest  (demonstrations, 1) newtons that stand out from the noise
    """

    pushes: Array
    misses: Array
    lightest: Array

    @cached_property
    def push(self) -> Array:
        """(phases, 3) what the demonstrations have in common."""
        return np.asarray(np.median(self.pushes, axis=0))

    @cached_property
    def touches(self) -> Mask:
        """(demonstrations, phases). Holding something up is not a touch."""
        weights = self.pushes[..., 2].clip(0)
        rest = lengths(self.pushes - weights[..., None] * [0, 0, 1])
        return np.asarray(rest > np.maximum(self.lightest, INERTIA * weights))

    @cached_property
    def lifts(self) -> Mask:
        """(demonstrations, phases) where it pushes up: on a load, or on a ceiling."""
        return np.asarray(self.pushes[..., 2] > self.lightest)


def shown_forces(
    path: ToolPath, demos: list[tuple[Trajectory, ToolPath]], kinematics: Kinematics | None
) -> ShownForces:
    """Each clean demonstration has effort, and comes with the skill's path among its objects."""
    pushes, misses, lightest = [], [], []
    phases = np.linspace(0, 1, len(path))
    for demo, own in demos:
        time, places, push, noise = tool_pushes(demo, kinematics)
        gripper = None if demo.gripper is None else np.interp(time, demo.time, demo.gripper)
        at = _times_by_phase(own, time, places, gripper)
        own_phases = np.linspace(0, 1, len(own))
        miss = interpolate(phases, own_phases, interpolate(at, time, places) - own.places)
        push = interpolate(np.interp(phases, own_phases, at), time, push)
        turn = poses.multiply(path.turns, poses.conjugate(own.resampled(len(path)).turns))
        pushes.append(poses.rotate(turn, push))
        misses.append(poses.rotate(turn, miss))
        lightest.append([max(LIGHTEST, TOUCH_OVER_NOISE * noise)])
    return ShownForces(np.array(pushes), np.array(misses), np.array(lightest))


def tool_pushes(
    demo: Trajectory, kinematics: Kinematics | None
) -> tuple[Array, Array, Array, float]:
    """Even times; the tool's places and the force that it exerts then; and that force's noise."""
    assert demo.effort is not None
    time = np.linspace(0, demo.time[-1], int(np.clip(100 * demo.time[-1], 100, 2 * MAX_ROWS)))
    window = int(np.clip(len(demo) / len(time), 1, len(demo)))
    effort = moving_average(np.nan_to_num(demo.effort, posinf=0, neginf=0).clip(-1e9, 1e9), window)
    even = Trajectory(time, interpolate(time, demo.time, demo.positions), demo.names)
    effort = interpolate(time, demo.time, effort)
    if demo.is_pose or kinematics is None:
        push = -effort[:, [demo.names.index(name) for name in "xyz"]]
    else:
        push = -kinematics.wrench(even.positions, effort)[:, :3]
    window = int(np.clip(SMOOTHING / time[1], 1, len(time) // 10))
    noise = float(np.linalg.norm(noise_of(time, np.ascontiguousarray(push)))) / np.sqrt(window)
    push = moving_average(push, window)
    first, last = push[0], push[-1]
    grips = demo.gripper is not None and np.ptp(demo.gripper) > GRIPPER_IDLE
    is_tool_weight = not grips and first[2] > 2 * np.hypot(*first[:2])
    if lengths(first) < BIAS or (is_tool_weight and lengths(last - first) < BIAS):
        push = push - first
    return time, tool_poses(even, kinematics)[:, :3], push, noise


def _times_by_phase(path: ToolPath, time: Array, places: Array, gripper: Array | None) -> Array:
    """When a demonstration was at each of the path's phases."""
    at = np.linspace(0, time[-1], len(path))
    theirs = smooth(interpolate(at, time, places), path.rows_in(SMOOTHING / 2))
    # A demonstration that went to another goal has the same shape.
    share = (path.travel / (path.travel[-1] or 1))[:, None]
    first, last = theirs[0] - path.places[0], theirs[-1] - path.places[-1]
    theirs = theirs - first - share * (last - first)
    rate = (len(path) - 1) / path.duration
    ours, theirs = (
        np.hstack([each, SPEED_WEIGHT * rate * np.gradient(each, axis=0)])
        for each in (path.places, theirs)
    )
    if gripper is not None and np.ptp(path.gripper) > GRIPPER_IDLE:
        ours = np.column_stack([ours, GRIPPER_WEIGHT * path.gripper])
        theirs = np.column_stack([theirs, GRIPPER_WEIGHT * np.interp(at, time, gripper)])
    times = times_along(ours, theirs, at)
    # Where the tool stands still, places say nothing of time, and it is shared out evenly.
    times[[0, -1]] = at[[0, -1]]
    known = lengths(path.steps) * rate > STILL
    known[[0, -1]] = True
    times = np.interp(at, at[known], times[known])
    return smooth(times, path.rows_in(SMOOTHING / 2))
