"""The body of an arm whose URDF has fingers, and whose robot reports only one opening."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tutee.arrays import Array
from tutee.world import Kinematics, poses, urdf
from tutee.world.body import BASE_FRAME, Body, Frame, Part
from tutee.world.shapes.assembly import ancestry, assemble, chain_pose
from tutee.world.shapes.urdf_body import Drive, UrdfModel

MAX_FINGERS = 4  # a hand with more free joints than this does more than open and close
LEAST_SPREAD = 0.002  # metres by which a finger must move outwards to count as opening
SWEEP_STEPS = 65
SWEEP_PITCH, MAX_SWEPT_SPHERES = 0.002, 1500  # metres; for each link


def body_with_fingers(
    model: UrdfModel,
    arm: Kinematics,
    may_touch: Collection[frozenset[str]],
    has_gripper: bool,
    strokes: Mapping[str, tuple[float, float]],
) -> Body:
    """`strokes` gives a finger joint's positions when closed and when open, where they are known.

    Fingers follow the opening if their open end is known, or shows in their shapes. Any others are
    covered over their whole travel.
    """
    opening = len(arm.joints)
    drives = model.columns(arm.joints)
    for name, (closed, opened) in strokes.items():
        leader, scale, offset = model.leader(name)
        if leader in model.joints and scale:
            drives[leader] = Drive(opening, (opened - closed) / scale, (closed - offset) / scale)
    # Until more is known, each free joint of the hand has a column of its own, from 0 to 1.
    free = [name for name in _hand_joints(model, arm) if name not in drives]
    for column, name in enumerate(free, opening + 1):
        lower, upper = np.nan_to_num(urdf.read_range(model.joints[name]), neginf=0, posinf=math.tau)
        drives[name] = Drive(column, upper - lower, lower)
    frames, parts = model.cover(drives)
    if has_gripper and not strokes and 0 < len(free) <= MAX_FINGERS:
        frames = _opened_outwards(frames, parts, opening) or frames
    frames, parts = _sweep_free_joints(frames, parts, opening)
    return assemble(frames, parts, arm.lower, arm.upper, "urdf", may_touch)


def _hand_joints(model: UrdfModel, arm: Kinematics) -> list[str]:
    """The moving joints beyond the arm's last that mimic no other."""
    frames, placements = model.place_links(model.columns(arm.joints))
    return [
        name
        for link, joint in model.above.items()
        if (name := joint.get("name", "")) not in arm.joints
        and joint.get("type") in urdf.MOVING
        and model.leader(name)[0] == name
        and len(ancestry(frames, placements[link].frame)) >= len(arm.joints)
    ]


def _opened_outwards(
    frames: Sequence[Frame], parts: Sequence[Part], opening: int
) -> list[Frame] | None:
    """The frames with every finger moved by the opening, if each plainly leaves the others."""
    chains = [[i for i in ancestry(frames, p.frame) if frames[i].column > opening] for p in parts]
    fingers = [(part, chain) for part, chain in zip(parts, chains, strict=True) if chain]
    columns = [{frames[index].column for index in chain} for _, chain in fingers]
    if len({chain[-1] for _, chain in fingers}) < 2 or max(map(len, columns)) > 1:
        return None
    travel = np.linspace(0, 1, 5)[:, None] * np.ones(max(frame.column for frame in frames) + 1)
    centres = np.array(
        [
            poses.transform(chain_pose(frames, chain, travel), part.spheres[:, :3].mean(axis=0))
            for part, chain in fingers
        ]
    )
    outwards = centres[:, 2] - centres[:, 2].mean(axis=0)
    branches = np.array([chain[-1] for _, chain in fingers])
    for branch in set(branches):  # every link of a finger moves the way that the finger lies
        way = outwards[branches == branch].mean(axis=0)
        outwards[branches == branch] = way / (np.linalg.norm(way) + 1e-9)
    spreads = np.einsum("fsd,fd->fs", np.diff(centres, axis=1), outwards)
    opens_upwards = {}
    for column in set.union(*columns):
        steps = spreads[[column in own for own in columns]].mean(axis=0)
        if abs(steps.sum()) < LEAST_SPREAD or steps.min() * steps.max() <= 0:
            return None
        opens_upwards[column] = steps.sum() > 0

    def driven(frame: Frame) -> Frame:
        if frame.column not in opens_upwards:
            return frame
        if opens_upwards[frame.column]:
            return replace(frame, column=opening)
        return replace(frame, column=opening, scale=-frame.scale, offset=frame.offset + frame.scale)

    return [driven(frame) for frame in frames]


def _sweep_free_joints(
    frames: Sequence[Frame], parts: Sequence[Part], opening: int
) -> tuple[list[Frame], list[Part]]:
    """Removes the frames that columns after the opening move. Their parts fill all that travel."""
    kept = [
        index
        for index in range(len(frames))
        if all(frames[each].column <= opening for each in ancestry(frames, index))
    ]
    renumbered = {old: new for new, old in enumerate(kept)} | {BASE_FRAME: BASE_FRAME}

    def swept(part: Part) -> Part:
        spheres, frame = part.spheres, part.frame
        removed = [index for index in ancestry(frames, frame) if index not in renumbered]
        for column, group in itertools.groupby(removed, lambda index: frames[index].column):
            chain = list(group)
            travel = np.linspace(0, 1, SWEEP_STEPS)[:, None] * np.ones(column + 1)
            spheres = _sweep(spheres, chain_pose(frames, chain, travel))
            frame = frames[chain[-1]].parent
        return Part(part.name, renumbered[frame], spheres)

    left = [replace(frames[index], parent=renumbered[frames[index].parent]) for index in kept]
    return left, [swept(part) for part in parts]


def _sweep(spheres: Array, path: Array) -> Array:
    """Spheres that contain these all along a finely sampled path of poses."""
    centres = poses.transform(path[:, None], spheres[:, :3])
    steps = np.linalg.norm(np.diff(centres, axis=0), axis=2).max(axis=0)
    radii = np.tile(spheres[:, 3] + 0.51 * steps, len(path))  # an arc is longer than its chord
    centres, pitch = centres.reshape(-1, 3), SWEEP_PITCH
    while True:  # one sphere takes the place of all whose centres share a cell
        cells = np.rint((centres - centres.min(axis=0)) / pitch).astype(np.int64)
        _, cell_of = np.unique(cells @ (1 << np.array([0, 21, 42])), return_inverse=True)
        if cell_of.max() < MAX_SWEPT_SPHERES:
            break
        pitch *= 1.3
    sums = np.column_stack([np.bincount(cell_of, values) for values in centres.T])
    means = sums / np.bincount(cell_of)[:, None]
    needed = np.zeros(len(means))
    np.maximum.at(needed, cell_of, radii + np.linalg.norm(centres - means[cell_of], axis=1))
    return np.column_stack([means, needed])
