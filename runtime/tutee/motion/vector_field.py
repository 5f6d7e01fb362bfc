"""A flow that reaches its goal from anywhere, and gathers onto a taught path on the way.

Space is bent, by a smooth map Φ with an inverse, until a straight axis lies along the path. In the
unbent space, z = Φ⁻¹(x) decays along that axis, and twice as fast across it. So the direction of
travel depends on the position alone, and V(x) = |z|² is a Lyapunov function whatever Φ was fitted.
"""

import numpy as np

from tutee._native.diffeomorphism import bend
from tutee._native.dtw import warp
from tutee.arrays import Array
from tutee.motion.curves import evenly_spaced, lengths, smooth, travelled

STEEPEST = 1.905  # the greatest slope of (1 − r²)⁴
SQUEEZE = 0.5  # the most that one bend changes any distance by; below 1, it has an inverse
MAX_BENDS = 160
BLURS, ROUGH = (50, 35, 25, 18, 12, 8, 4), 0.03  # steps on the way, and how closely each is met
RADII = np.geomspace(0.1, 3, 12)  # to try for each bend; all lengths are in sizes of the path
CLOSE, TOO_FAR = 0.0015, 0.04  # between the bent axis and the mean path, at the worst point
SLIDE = 0.8  # how much of a miss along the path is forgiven
NUDGE, ASTRAY = 0.015, 0.2  # a start that is off by the first may not stray by the second
SHARES = np.linspace(1, 0, 400)


class VectorField:
    """Φ and its flow, with the goal at the origin, and lengths in sizes of the path."""

    def __init__(self, bends: Array, axis: Array) -> None:
        self.bends, self.axis = bends, axis
        self.origin: Array = bend(bends, np.zeros((1, len(axis))))[0]

    def unbent(self, points: Array) -> Array:
        return bend(self.bends, points + self.origin, inverse=True)

    def split(self, start: Array) -> Array:
        """(2, dimensions) the unbent start's parts along the axis and across it."""
        whole = self.unbent(start[None])[0]
        along = self.axis * (self.axis @ whole)
        return np.array([along, whole - along])

    def run(self, parts: Array, left: Array) -> Array:
        """The run's positions when these shares of its way along the axis are left."""
        return bend(self.bends, np.column_stack([left, left**2]) @ parts) - self.origin

    def paced(self, parts: Array, progress: Array) -> Array:
        """The shares left when the run has covered each `progress` of its length."""
        along = travelled(self.run(parts, SHARES)) + 1e-12 * (1 - SHARES)
        left = smooth(np.interp(progress * along[-1], along, SHARES), 2).clip(0, 1)
        return np.minimum.accumulate(left)


def fit_field(path: Array, offsets: Array) -> VectorField | None:
    """The field of a path of size 1 that ends at the origin, and was shown from these offsets.

    None if runs from there, or just beside, would stray. That is so where the path crosses,
    retraces or curls back on itself: a position then does not tell which way to go on.
    """
    if lengths(path[0]) < NUDGE:
        return None
    target = evenly_spaced(path, 100)
    field = VectorField(_fit_bends(target), path[0] / lengths(path[0]))
    nudges = NUDGE * np.eye(path.shape[1])
    for offset in np.vstack([0 * nudges[:1], nudges, -nudges, offsets]):
        run = evenly_spaced(field.run(field.split(path[0] + offset), SHARES), len(target))
        first, last, _ = warp(target.T, run.T)
        stray = max(lengths(target - run[first]).max(), lengths(target - run[last]).max())
        if stray > (ASTRAY + lengths(offset) if offset.any() else TOO_FAR):
            return None
    return field


def is_invertible(bends: Array) -> bool:
    pushes = bends[:, (bends.shape[1] + 1) // 2 :]
    slopes = STEEPEST**2 * bends[:, 0] * lengths(pushes) ** 2
    return bool(((bends[:, 0] > 0) & (slopes < 1.01 * SQUEEZE**2)).all())


def _fit_bends(target: Array) -> Array:
    """Bends that lay the straight line from start to goal along the evenly spaced `target`.

    They pass through ever sharper versions of it, since pulling straight at it would fold the line.
    """
    points = np.outer(np.linspace(1, 0, len(target)), target[0])
    rows: list[Array] = []
    for reach in (*BLURS, 0):
        aim = smooth(target, reach)
        most, enough = (len(rows) + 15, ROUGH) if reach else (MAX_BENDS, CLOSE)
        # Lying further along the curve is hardly a miss, except at its ends.
        heading = np.gradient(aim, axis=0)
        heading /= lengths(heading)[:, None] + 1e-300
        heading[[0, -1]] = 0
        while len(rows) < most:
            misses = aim - points
            misses -= SLIDE * heading * (misses * heading).sum(axis=1, keepdims=True)
            if rows and lengths(misses).max() < enough:
                break
            rows.append(_best_bend(points, misses, len(rows)))
            points = bend(rows[-1][None], points)
    return np.array(rows)


def _best_bend(points: Array, misses: Array, turn: int) -> Array:
    """The bend that mends most, of those centred on the worst point or on this turn's others."""
    centres = points[[lengths(misses).argmax(), *range(turn * 5 % 12, len(points), 12)]]
    squares = np.square(centres[:, None] - points).sum(axis=2)
    reach = np.square(np.square(np.maximum(1 - squares / RADII[:, None, None] ** 2, 0)))
    mass, pull = np.square(reach).sum(axis=2), reach @ misses
    force = lengths(pull) + 1e-300
    step = np.minimum(force / mass, SQUEEZE / STEEPEST * RADII[:, None])
    best = np.unravel_index(np.argmax(step * (2 * force - step * mass)), step.shape)
    push = pull[best] / force[best] * step[best]
    return np.concatenate([[RADII[best[0]] ** -2], centres[best[1]], push])
