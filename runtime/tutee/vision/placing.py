"""Where a known shape stands, from the planes that touch it."""

from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.vision.frames import Pixels
from tutee.vision.tangents import Tangents
from tutee.vision.top_view import TURNS, cost_at

STEP = np.radians(10)  # between the yaws that are tried first
FINE_STEPS = np.radians(np.linspace(-6, 6, 9))
OUTLIER = 2.0  # standard deviations, where the loss turns from a square to a logarithm
HIDDEN_WEIGHT = 0.12  # of a shape's reaching on behind something else
TOP_WEIGHT = 0.7  # of a top view's costs, against the misfit
NO_COSTS = np.zeros_like(TURNS)


class PlaceFit(NamedTuple):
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


def placement(
    corners: Array,
    symmetry: int,
    seen: Tangents,
    slack: float = 0.0,
    lift: float = 0.0,
    yaw_costs: Array = NO_COSTS,
) -> PlaceFit:
    """The shape is the hull of `corners`, give or take `slack`, `lift` above the table.
    `yaw_costs` are what its top view says against each of the TURNS."""
    seen = seen._replace(
        offsets=seen.offsets - lift * seen.normals[:, 2], noise=np.hypot(seen.noise, slack)
    )
    yaws = np.zeros(1)
    if symmetry:
        yaws = np.arange(0, 2 * np.pi / symmetry - 1e-6, STEP)
        misfits = _centred(corners, seen, yaws, 3)[1] + TOP_WEIGHT * cost_at(yaw_costs, yaws)
        around = np.r_[misfits[-1], misfits, misfits[0]]
        dips = np.flatnonzero(misfits <= np.minimum(around[:-2], around[2:]))
        yaws = np.ravel(yaws[dips[misfits[dips].argsort()[:3]], None] + FINE_STEPS)
    centres, misfits = _centred(corners, seen, yaws, 5)
    best = int((misfits + TOP_WEIGHT * cost_at(yaw_costs, yaws)).argmin())
    return PlaceFit(np.append(centres[best], yaws[best]), float(misfits[best]))


def _centred(corners: Array, seen: Tangents, yaws: Array, rounds: int) -> tuple[Array, Array]:
    """The best centre at each yaw, and its misfit, by reweighted least squares."""
    own = turned_back(seen.normals, yaws[:, None]).reshape(-1, 3).astype(np.float32)
    reach = (corners.astype(np.float32) @ own.T).max(axis=0).reshape(len(yaws), -1)
    gaps, slopes = (seen.offsets - reach) / seen.noise, seen.normals[:, :2] / seen.noise[:, None]
    products = slopes[:, [0, 0, 1]] * slopes[:, [0, 1, 1]]
    weights = np.where(seen.hidden, HIDDEN_WEIGHT, 1.0)[None]
    for _ in range(rounds):
        (xx, xy, yy), (x, y) = (weights @ products).T, ((weights * gaps) @ slopes).T
        centres = (np.array([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy**2 + 1e-9)).T
        loss, weights = losses(centres @ slopes.T - gaps, seen.hidden)
    return centres, loss.mean(axis=1)
