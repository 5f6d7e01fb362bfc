"""A smooth change to a motion's path and pace, which is what advice and practice both make."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tutee.arrays import Array
from tutee.motion import Trajectory
from tutee.motion.alignment import column_weights, times_along
from tutee.motion.canonical import resample
from tutee.motion.curves import ease, interpolate, moving_average
from tutee.world import Kinematics

PHASES = np.linspace(0, 1, 201)
RAMP = 0.25  # of the motion, over which a change comes and goes
EDGE = 0.08  # a window that comes this near to an end includes that end
GRIPPING = 0.25  # the gripper's speed, in whole strokes per motion, at which it is at work
ROTATION_WEIGHT = 0.1  # metres that count as much as a unit of the tool's quaternion
DAMPING = 0.01  # metres per radian: near a singularity the tool falls short, and no joint swings

OffsetSpace = Literal["tool", "joints"]


@dataclass(frozen=True)
class Deformation:
    """offsets   (PHASES, 3) metres in the base frame, or (PHASES, joints) radians
    slowness  (PHASES,) how many times longer each part takes
    """

    offsets: Array
    slowness: Array
    space: OffsetSpace = "tool"

    def apply(self, demo: Trajectory, reference: Trajectory, kinematics: Kinematics) -> Trajectory:
        """Deforms a clean demonstration. It and `reference` are in canonical coordinates."""
        phases = np.interp(demo.time, phase_times(demo, reference), PHASES)
        offsets = self.offsets
        if demo.is_pose:
            offsets = np.pad(offsets, ((0, 0), (0, 4)))
        elif self.space == "tool":
            offsets = _joint_offsets(resample(reference, len(PHASES)), offsets, kinematics)
        steps = np.diff(demo.time) * np.interp(phases[1:], PHASES, self.slowness)
        time = np.append(0, np.cumsum(steps))
        return demo.replace(
            time=time,
            positions=demo.positions + interpolate(phases, PHASES, offsets),
            effort=None,
            keyframes=np.interp(demo.keyframes, demo.time, time),
        )


def phase_times(demo: Trajectory, reference: Trajectory) -> Array:
    """The time at which a demonstration passes each of `reference`'s PHASES, smoothed."""
    weights, even = column_weights([reference]), PHASES * demo.duration
    ours, theirs = (resample(each, len(PHASES)) * weights for each in (reference, demo))
    if demo.is_pose and ours[0, 3:] @ theirs[0, 3:] < 0:
        theirs[:, 3:] *= -1
    lead = times_along(ours, theirs, even) - even
    lead[[0, -1]] = 0
    pad = len(PHASES) // 10
    for _ in range(2):  # mirrored, so that the ends stay put
        mirrored = np.pad(lead, pad, mode="reflect", reflect_type="odd")
        lead = moving_average(mirrored[:, None], 2 * pad + 1)[pad:-pad, 0]
    return np.asarray(even + 0.95 * lead)


def phase_window(begin: float, end: float) -> Array:
    """(PHASES,) 1 between two phases, and falling to 0 on each side."""
    rise = 1 if begin < EDGE else ease(1 + (PHASES - begin) / min(RAMP, begin))
    fall = 1 if end > 1 - EDGE else ease(1 + (end - PHASES) / min(RAMP, 1 - end))
    return np.ones(len(PHASES)) * rise * fall


def free_share(path: Trajectory) -> Array:
    """(PHASES,) 0 where a motion must stay as it is: at its ends, and where the gripper works."""
    fixed = PHASES[[0, -1]]
    if path.gripper is not None:
        grip = np.interp(PHASES * path.duration, path.time, path.gripper)
        fixed = np.append(fixed, PHASES[np.abs(np.gradient(grip, PHASES)) > GRIPPING])
    gaps = np.diff(np.unique(fixed))
    room = min(RAMP, max(gaps.max() / 2, EDGE))
    return ease(np.abs(PHASES[:, None] - fixed).min(axis=1) / room)


def path_points(path: Trajectory, space: OffsetSpace, kinematics: Kinematics) -> Array:
    """(PHASES, dimensions) a canonical path, in the coordinates of a deformation's offsets."""
    positions = resample(path, len(PHASES))
    if space == "joints":
        return positions
    return (positions if path.is_pose else kinematics.forward(positions))[:, :3]


def distances_to_path(points: Array, path: Array) -> Array:
    """How far each point is from the nearest part of a path, whenever that is passed."""
    starts, steps = path[:-1], np.diff(path, axis=0)
    towards = points[:, None] - starts
    along = (towards * steps).sum(axis=2) / np.maximum(np.square(steps).sum(axis=1), 1e-18)
    gaps = towards - along.clip(0, 1)[..., None] * steps
    return np.asarray(np.sqrt(np.square(gaps).sum(axis=2).min(axis=1)))


def _joint_offsets(joints: Array, offsets: Array, kinematics: Kinematics) -> Array:
    """The least change to each posture that shifts the tool and keeps it turned as it was."""
    weights, count = np.repeat([1, ROTATION_WEIGHT], [3, 4]), joints.shape[1]
    wanted = kinematics.forward(joints) + np.pad(offsets, ((0, 0), (0, 4)))
    perturbations, change = 1e-6 * np.eye(count + 1, count, -1), np.zeros_like(joints)
    for _ in range(5):
        poses = kinematics.forward((joints + change)[:, None] + perturbations)
        poses[..., 3:] *= np.sign((poses[..., 3:] * wanted[:, None, 3:]).sum(axis=2, keepdims=True))
        misses = (wanted[:, None] - poses) * weights
        jacobians = (misses[:, :1] - misses[:, 1:]) / 1e-6  # (phases, joints, 7)
        normal = jacobians @ jacobians.swapaxes(1, 2) + DAMPING**2 * np.eye(count)
        gradient = jacobians @ misses[:, 0, :, None] - DAMPING**2 * change[..., None]
        change += np.linalg.solve(normal, gradient)[..., 0]
    return change
