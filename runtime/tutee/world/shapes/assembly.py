"""Puts frames and covered links together as a `Body`."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import Kinematics, poses
from tutee.world.body import BASE_FRAME, MAX_FRAMES, MAX_PARTS, Body, Frame, Part, Source


def assemble(
    frames: Sequence[Frame],
    parts: Sequence[Part],
    lower: ArrayLike,
    upper: ArrayLike,
    source: Source,
    may_touch: Collection[frozenset[str]] = (),
) -> Body:
    """Two parts must keep apart unless they `may_touch`, or one joint or only fingers join them."""
    if len(frames) > MAX_FRAMES or len(parts) > MAX_PARTS:
        raise InputError(
            f"The robot has {len(frames)} moving joints and {len(parts)} links with shapes; at "
            f"most {MAX_FRAMES} and {MAX_PARTS} work. Give a model of the arm alone."
        )
    lower, upper = np.array(lower, float), np.array(upper, float)

    def must_keep_apart(first: Part, second: Part) -> bool:
        between = set(ancestry(frames, first.frame)) ^ set(ancestry(frames, second.frame))
        return (
            len(between) > 1
            and any(frames[index].column < len(lower) for index in between)
            and frozenset((first.name, second.name)) not in may_touch
        )

    every_pair = itertools.combinations(range(len(parts)), 2)
    pairs = tuple((i, j) for i, j in every_pair if must_keep_apart(parts[i], parts[j]))
    return Body(tuple(frames), tuple(parts), pairs, lower, upper, source)


def arm_frames(arm: Kinematics) -> list[Frame]:
    """A frame for each joint, from the base outwards."""
    return [
        Frame(
            parent=index - 1 if index else BASE_FRAME,
            origin=np.array(joint["origin"]),
            axis=np.array(joint["axis"]),
            slides=joint["type"] == "prismatic",
            column=arm.joints.index(joint["name"]),
        )
        for index, joint in enumerate(arm.describe()["joints"])
    ]


def ancestry(frames: Sequence[Frame], index: int) -> list[int]:
    """A frame and those that carry it, towards the base."""
    return [] if index == BASE_FRAME else [index, *ancestry(frames, frames[index].parent)]


def chain_pose(frames: Sequence[Frame], chain: Sequence[int], positions: Array) -> Array:
    """The poses (..., 7) of the first frame of an `ancestry` in the parent of its last."""
    pose = np.array(poses.IDENTITY)
    for frame in (frames[index] for index in chain):
        position = frame.offset + frame.scale * positions[..., frame.column]
        step = poses.compose(frame.origin, poses.joint_motion(frame.axis, frame.slides, position))
        pose = poses.compose(step, pose)
    return pose
