"""Where to put a load in a container, when something else lies where it was shown to go."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from tutee.arrays import Array
from tutee.world import poses
from tutee.world.scene import Box
from tutee.world.shapes import cover_box

CLEARANCE = 0.004  # metres, for the errors of the camera and the grasp
STEPS = 21  # places that are tried along each side of the container
MAX_SPHERES = 1500


def is_inside(thing: Box, container: Box) -> bool:
    """Whether the middle of its base is within the container's outline, and no lower."""
    x, y, z = poses.transform(poses.invert(container.pose), thing.pose[:3])
    length, width, _ = container.size
    return bool(abs(x) < length / 2 and abs(y) < width / 2 and z > -2 * CLEARANCE)


def shift_to_free_place(load: Box, hand: Array, container: Box, others: Iterable[Box]) -> Array:
    """The least level shift that leaves room for the load and the hand's spheres, which are as they
    would let it go. With no such place, the shift that lifts it onto the contents."""
    contents = [each for each in others if is_inside(each, container)]
    own = cover_box(load.size)
    own[:, :3] = poses.transform(load.pose, np.add(own[:, :3], [0, 0, load.size[2] / 2]))
    top = max(each.pose[2] + each.size[2] for each in (container, *contents))
    spheres = np.vstack([own, hand])
    spheres = spheres[spheres[:, 2] - spheres[:, 3] < top]
    spheres = spheres[:: len(spheres) // MAX_SPHERES + 1]
    in_the_way = [each for each in contents if _meets(each, spheres, np.zeros((1, 3)), -CLEARANCE)]
    if not in_the_way:
        return np.zeros(3)

    sides = (np.linspace(-side / 2, side / 2, STEPS) for side in container.size[:2])
    shifts = poses.transform(container.pose, [*product(*sides, [0.0])]) - load.pose[:3]
    shifts[:, 2] = 0
    low = np.vstack([own, hand[hand[:, 2] - hand[:, 3] < container.pose[2] + container.size[2]]])
    low = low[:: len(low) // MAX_SPHERES + 1]
    reach = np.abs(_local(container, low, shifts)[..., :2]) + low[:, 3:] + 2 * CLEARANCE
    shifts = shifts[(reach < np.divide(container.size[:2], 2)).all(axis=(1, 2))]
    for each in contents:
        shifts = shifts[~_meets(each, spheres, shifts, CLEARANCE)]
    if len(shifts):
        return np.asarray(shifts[np.linalg.norm(shifts, axis=1).argmin()])
    while in_the_way:
        pile = max(each.pose[2] + each.size[2] for each in in_the_way)
        lift = np.array([[0, 0, pile + CLEARANCE - load.pose[2]]])
        higher = (each for each in contents if each.pose[2] + each.size[2] > pile)
        in_the_way = [each for each in higher if _meets(each, own, lift, -CLEARANCE)]
    return np.asarray(lift[0].clip(0))


def _local(box: Box, spheres: Array, shifts: Array) -> Array:
    """(shifts, spheres, 3) centres in the box's frame."""
    inverse = poses.invert(box.pose)
    return poses.transform(inverse, spheres[:, :3]) + poses.rotate(inverse[3:], shifts)[:, None]


def _meets(box: Box, spheres: Array, shifts: Array, clearance: float) -> np.ndarray:
    """For each shift, whether any sphere comes that near the box."""
    half = np.divide(box.size, 2)
    beyond = np.abs(_local(box, spheres, shifts) - [0, 0, half[2]]) - half
    gaps = np.linalg.norm(beyond.clip(0), axis=2) + beyond.max(axis=2).clip(max=0)
    return np.asarray((gaps < spheres[:, 3] + clearance).any(axis=1))
