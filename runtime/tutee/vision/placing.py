"""Where a known shape stands, from the planes that touch it."""

from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.vision.frames import Pixels
from tutee.vision.tangents import Tangents

STEP = np.radians(6)  # between the yaws that are tried first
OUTLIER = 2.0  # standard deviations, where the loss turns from a square to a logarithm
HIDDEN_WEIGHT = 0.12  # of a shape's reaching on behind something else


class Placement(NamedTuple):
    place: Array  # x, y and yaw
    misfit: float  # the mean loss of the planes


def losses(errors: Array, hidden: Pixels) -> tuple[Array, Array]:
    """Cauchy's, for errors in standard deviations, and their weights in least squares."""
    share, spread = np.where(hidden & (errors > 0), HIDDEN_WEIGHT, 1), 1 + (errors / OUTLIER) ** 2
    return share * OUTLIER**2 * np.log(spread), share / spread


def turned_back(normals: Array, yaws: Array) -> Array:
    """In the axes of a thing that has this yaw."""
    (x, y, z), cos, sin = normals.T, np.cos(yaws), np.sin(yaws)
    return np.stack([cos * x + sin * y, cos * y - sin * x, z + 0 * cos], axis=-1)


def placements(
    corners: Array, symmetry: int, seen: Tangents, slack: float = 0.0, lift: float = 0.0
) -> list[Placement]:
    """The best, and then any other that is best among its neighbours. The shape is the hull of
    `corners`, give or take `slack`, and its base is `lift` above the table."""
    yaws = np.arange(0, 2 * np.pi / symmetry - 1e-6, STEP) if symmetry else np.zeros(1)
    noise, across = np.hypot(seen.noise, slack), seen.normals[:, :2]
    own = turned_back(seen.normals, yaws[:, None]).reshape(-1, 3).astype(np.float32)
    reach = (corners.astype(np.float32) @ own.T).max(axis=0).reshape(len(yaws), -1)
    gaps = (seen.offsets - lift * seen.normals[:, 2] - reach) / noise
    slopes = across / noise[:, None]
    products = slopes[:, [0, 0, 1]] * slopes[:, [0, 1, 1]]
    weights = np.broadcast_to(np.where(seen.hidden, HIDDEN_WEIGHT, 1.0), gaps.shape)
    for _ in range(5):
        (xx, xy, yy), (x, y) = (weights @ products).T, ((weights * gaps) @ slopes).T
        centres = (np.array([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy**2 + 1e-9)).T
        loss, weights = losses(centres @ slopes.T - gaps, seen.hidden)
    misfits = loss.mean(axis=1)
    before, after = np.roll(misfits, 1), np.roll(misfits, -1)
    found = []
    for index in sorted(np.flatnonzero(misfits <= np.minimum(before, after)), key=misfits.item)[:3]:
        bend = before[index] + after[index] - 2 * misfits[index]
        between = (before[index] - after[index]) / (2 * bend + 1e-9)  # a parabola's lowest point
        place = np.array([*centres[index], yaws[index] + STEP * between])
        found.append(Placement(place, float(misfits[index])))
    return found
