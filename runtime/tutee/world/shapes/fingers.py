"""The body of an arm whose URDF has fingers, and whose robot reports only one opening."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.world import Kinematics, poses, urdf
from tutee.world.body import BASE_FRAME, Body, Frame, Part
from tutee.world.shapes.assembly import ancestry, assemble, chain_pose
from tutee.world.shapes.urdf_body import Drive, UrdfModel

MAX_FINGERS = 4  # a hand with more free joints than this does more than open and close
MIN_SPREAD = 0.002  # metres by which a finger must move outwards to count as opening
CLOSED_JAW = 0.2  # of its widest gap, within which a lone jaw's tip must come to the fixed jaw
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
        frames = list(_driven_by_opening(frames, parts, opening))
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


def _driven_by_opening(
    frames: Sequence[Frame], parts: Sequence[Part], opening: int
) -> Sequence[Frame]:
    """The frames with every finger moved by the opening, if their shapes show which end is open."""
    chains = [[i for i in ancestry(frames, p.frame) if frames[i].column > opening] for p in parts]
    moving = [(part, chain) for part, chain in zip(parts, chains, strict=True) if chain]
    columns = [{frames[index].column for index in chain} for _, chain in moving]
    if not moving or max(map(len, columns)) > 1:
        return frames
    travel = np.linspace(0, 1, 5)[:, None, None] * np.ones(max(f.column for f in frames) + 1)
    paths = [poses.transform(chain_pose(frames, c, travel), p.spheres[:, :3]) for p, c in moving]
    fingers = np.array([chain[-1] for _, chain in moving])
    if len(set(fingers)) > 1:
        spreads = _spreads(paths, fingers)
    else:
        palm = [part.spheres for part in parts if part.frame == frames[fingers[0]].parent]
        spreads = _jaw_gaps(paths, frames[fingers[0]].origin[:3], palm)
    opens_upwards = {}
    for column in set.union(*columns):
        steps = np.diff(spreads[[column in own for own in columns]].mean(axis=0))
        if abs(steps.sum()) < MIN_SPREAD or steps.min() * steps.max() <= 0:
            return frames
        opens_upwards[column] = steps.sum() > 0

    def driven(frame: Frame) -> Frame:
        if frame.column not in opens_upwards:
            return frame
        if opens_upwards[frame.column]:
            return replace(frame, column=opening)
        return replace(frame, column=opening, scale=-frame.scale, offset=frame.offset + frame.scale)

    return [driven(frame) for frame in frames]


def _spreads(paths: Sequence[Array], fingers: NDArray[np.intp]) -> Array:
    """How far out each link is (links, steps), in the direction in which its finger lies."""
    centres = np.array([path.mean(axis=1) for path in paths])
    outwards = centres.mean(axis=1) - centres.mean(axis=(0, 1))
    ways = np.array([outwards[fingers == finger].mean(axis=0) for finger in fingers])
    ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-9
    return np.asarray(np.einsum("lsd,ld->ls", centres, ways))


def _jaw_gaps(paths: Sequence[Array], hinge: Array, palm: Sequence[Array]) -> Array:
    """From a lone jaw's tip to the fixed jaw's (links, steps); zeros if they never meet."""
    gaps = np.zeros((len(paths), len(paths[0])))
    if palm:
        jaw, fixed = np.concatenate(paths, axis=1), np.vstack(palm)[:, :3]
        tip = jaw[:, np.linalg.norm(jaw[0] - hinge, axis=1).argmax()]
        near = np.linalg.norm(tip[:, None] - fixed, axis=2)
        to_fixed_jaw = np.linalg.norm(tip - fixed[near.min(axis=0).argmin()], axis=1)
        gaps += to_fixed_jaw * (to_fixed_jaw.min() < CLOSED_JAW * to_fixed_jaw.max())
    return gaps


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
