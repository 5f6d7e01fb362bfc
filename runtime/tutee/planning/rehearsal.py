"""Packs legs into a motion buffer, and plays that through control's own player, with no arm."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tutee._native import motion_buffer
from tutee._native.player import Player
from tutee._native.shared_memory import MOTION_SIZE
from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.program import NOTHING, start_controller, without_timing
from tutee.planning.plan import STEP, Leg, MotionStep
from tutee.world import Kinematics

LONGEST = 1800.0  # seconds
POSE_ERROR = 2e-3  # metres by which the tool may miss a pose on its path
MIN_SAMPLES = 1000  # that resolve the path of a step, however brief it is
JOINT_PATH_ERROR = 2e-5  # radians
LARGEST_JOINT_PATH = MOTION_SIZE // 8  # values


class Rehearsal(NamedTuple):
    path: Array  # (samples, joints), one each STEP, from the start
    gripper: Array  # (samples,) NaN until a leg commands it
    legs: Array  # (samples,) the index of the newest leg to have begun
    phases: Array  # (samples,) of that leg


def encode(legs: Sequence[Leg], max_pace_rate: float = 5.0) -> Array:
    """The legs' motion buffer. Its pace may change by `max_pace_rate` in a second."""
    parts = [motion_buffer.header(max_pace_rate, len(legs))]
    for leg in legs:
        # Half a step early, so that rounding cannot put the handover off by a whole one.
        handover = leg.seconds - leg.overlap - STEP / 2 if leg.overlap else math.inf
        step = leg.step
        joint_path = NOTHING if step.joint_path is None else step.joint_path
        bend = step.bend.points if step.bend else NOTHING
        parts.append(
            motion_buffer.leg(
                leg.start, joint_path, bend, step.program, step.is_pose, step.speed, handover
            )
        )
    motion = np.concatenate(parts)
    if len(motion) > MOTION_SIZE:
        raise InputError(
            "This motion is too large to load. Play it in parts, or fit it with fewer bases.",
            "too_large",
        )
    return motion


def rehearse(
    motion: Array,
    kinematics: Kinematics,
    retargets: Sequence[tuple[float, Array]] = (),
    correction: Array | None = None,
) -> Rehearsal:
    """Refuses a motion that is too long, or whose poses the arm cannot follow."""
    player = Player(kinematics.chain.size, kinematics.chain)
    blocks, played = [player.load_for_rehearsal(motion, correction)], 0
    for clock, goal in retargets:
        blocks.append(player.rehearse(STEP, round(clock / STEP) - played))
        played += len(blocks[-1])
        player.set_goal(goal)
    most = int(LONGEST / STEP)
    rows = np.concatenate([*blocks, player.rehearse(STEP, most - played)])
    if len(rows) > most:
        raise InputError(
            f"This motion would take over {LONGEST / 60:g} minutes within the robot's limits. "
            "Ask for a higher speed, or play it in parts.",
            "too_long",
        )
    path, (gripper, pose_error, legs, phases) = rows[:, :-4].copy(), rows[:, -4:].T
    lost = ~(pose_error < POSE_ERROR) | ~np.isfinite(path).all(axis=1)
    if lost.any():
        raise InputError(
            f"The tool cannot follow this path past {lost.argmax() / len(rows):.0%} of the way:"
            " it leaves the arm's reach or its joints' range there. Move the goal, or check "
            "that lengths are in metres.",
            "unreachable",
        )
    return Rehearsal(path, gripper, legs, phases)


def rehearse_step(step: MotionStep, start: Array, kinematics: Kinematics) -> Rehearsal:
    """One step by itself, from these joints."""
    return rehearse(encode([Leg(step, start[None])]), kinematics)


def with_joint_path(step: MotionStep, start: Array, kinematics: Kinematics) -> MotionStep:
    """A step in poses, with the joints that follow them from `start`, unless those are too many.

    It then takes the same path at every pace, and costs no more to rehearse than one in joints.
    """
    is_solved = step.joint_path is not None and np.abs(step.joint_path[0] - start).max() < 1e-9
    if is_solved or not step.is_pose:
        return step
    duration = start_controller(step.program).duration
    samples = 8 * math.ceil(max(duration / STEP, MIN_SAMPLES) / 8)
    taught = MotionStep(without_timing(step.program), True, duration / (samples * STEP))
    path = rehearse_step(taught, start, kinematics).path
    for stride in (8, 4, 2, 1):
        points = np.pad(path[::stride], ((1, 1), (0, 0)), "edge")
        points[2:-2] -= np.diff(path[::stride], 2, axis=0) / 6  # undoes the spline's smoothing
        points[:3], points[-3:] = path[0], path[-1]  # at rest
        misses = sample_spline(points, np.linspace(0, 1, len(path))) - path
        if np.abs(misses).max() < JOINT_PATH_ERROR:
            break
    return replace(step, joint_path=points if points.size <= LARGEST_JOINT_PATH else None)
