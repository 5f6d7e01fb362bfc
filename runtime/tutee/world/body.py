"""The shape of an arm: a tree of joints, and the spheres that each of them carries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tutee.arrays import Array
from tutee.world import poses

BASE_FRAME = -1  # the index of the frame that never moves
MAX_FRAMES = 32
MAX_PARTS = 63

CLOSED_BELOW = 0.5  # the opening below which a gripper counts as closed
GRIPPED = 0.1  # of the gripper's stroke: a smaller change neither grasps nor lets go

# Where the shapes came from. Those made from the kinematics alone are a guess.
Source = Literal["built_in", "urdf", "mujoco", "kinematics"]


@dataclass(frozen=True)
class Frame:
    """A frame that one joint moves, by `offset + scale * positions[column]`.

    `positions` are the arm's joint positions, and then the gripper's opening, from 0 closed to 1
    open. So a finger's column is the number of the arm's joints.
    """

    parent: int  # an earlier frame, or BASE_FRAME
    origin: Array  # its pose in the parent, where the joint has moved by 0
    axis: Array  # a unit vector, in its own frame
    slides: bool
    column: int
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Part:
    """A link that has a shape. Its spheres together contain that shape."""

    name: str
    frame: int
    spheres: Array  # (spheres, 4): x y z and radius, in the frame


@dataclass(frozen=True)
class Body:
    frames: tuple[Frame, ...]
    parts: tuple[Part, ...]
    pairs: tuple[tuple[int, int], ...]  # the parts that must not touch each other
    lower: Array  # (joints,) the range of the arm's joints
    upper: Array
    source: Source = "kinematics"

    def placed_spheres(self, positions: Sequence[float]) -> dict[str, Array]:
        """Each part's spheres in the base frame, by its name."""
        placed = {BASE_FRAME: np.array(poses.IDENTITY)}
        for index, frame in enumerate(self.frames):
            position = frame.offset + frame.scale * positions[frame.column]
            motion = poses.joint_motion(frame.axis, frame.slides, position)
            origin = poses.compose(placed[frame.parent], frame.origin)
            placed[index] = poses.compose(origin, motion)
        return {
            part.name: np.column_stack(
                [poses.transform(placed[part.frame], part.spheres[:, :3]), part.spheres[:, 3]]
            )
            for part in self.parts
        }


def closed_below(openings: Array) -> float:
    """CLOSED_BELOW, or the middle of these openings if they work a gripper and never pass that.
    A wide jaw, such as the SO-101's, is seldom opened half way for a small object."""
    least, most = np.fmin.reduce(openings, initial=1), np.fmax.reduce(openings, initial=0)
    return float(least + most) / 2 if least + GRIPPED < most <= CLOSED_BELOW else CLOSED_BELOW
