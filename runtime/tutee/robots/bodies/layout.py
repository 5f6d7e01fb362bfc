"""Describes an arm as it lies in the base frame with every joint at zero."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.world import Kinematics, poses
from tutee.world.body import Body, Frame, Part
from tutee.world.shapes import cover_box
from tutee.world.shapes.assembly import ancestry, arm_frames, assemble, chain_pose
from tutee.world.shapes.geometry import moved

MM = 0.001


class Finger(NamedTuple):
    """A joint on the arm's last link, which the gripper's opening moves by up to `stroke`."""

    point: ArrayLike  # millimetres
    direction: ArrayLike
    stroke: float  # metres or radians
    slides: bool = True
    closed: float = 0.0  # its position then; its shapes are given at 0


class Link(NamedTuple):
    name: str
    joint: int | Finger  # that moves it; an arm's count from 1, and 0 is the base
    shapes: Sequence[Array]  # the spheres of each


def capsule(start: Sequence[float], end: Sequence[float], overshoot: float = 1.0) -> Array:
    """All between two spheres, each given as x y z and radius. In millimetres."""
    first, last = np.array(start, float), np.array(end, float)
    length = np.linalg.norm((last - first)[:3])
    steps = max(math.ceil(length / math.sqrt(8 * overshoot * min(first[3], last[3]))), 1)
    spheres = np.linspace(first, last, steps + 1)
    spheres[:, 3] = np.hypot(spheres[:, 3], length / steps / 2)
    return MM * spheres


def box(low: Sequence[float], high: Sequence[float], overshoot: float = 2.5) -> Array:
    """All between two corners. In millimetres."""
    spheres = cover_box(MM * np.subtract(high, low), MM * overshoot)
    spheres[:, :3] += MM * np.add(low, high) / 2
    return spheres


def lay_out(
    arm: Kinematics, links: Sequence[Link], may_touch: Collection[tuple[str, str]] = ()
) -> Body:
    frames, count = arm_frames(arm), len(arm.joints)

    def from_base(frame: int) -> Array:
        return poses.invert(chain_pose(frames, ancestry(frames, frame), np.zeros(count + 1)))

    parts = []
    for name, joint, shapes in links:
        if isinstance(joint, Finger):
            at_zero = poses.as_pose(MM * np.array(joint.point))
            origin = poses.compose(from_base(count - 1), at_zero)
            axis = np.divide(joint.direction, np.linalg.norm(joint.direction))
            frames.append(
                Frame(count - 1, origin, axis, joint.slides, count, joint.stroke, joint.closed)
            )
            frame, pose = len(frames) - 1, poses.invert(at_zero)
        else:
            frame, pose = joint - 1, from_base(joint - 1)
        parts.append(Part(name, frame, moved(pose, np.vstack(shapes))))
    pairs = {frozenset(pair) for pair in may_touch}
    return assemble(frames, parts, arm.lower, arm.upper, "built_in", pairs)
