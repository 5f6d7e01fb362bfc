"""The two searches for offsets from a path: a coarse one on a grid, and a smooth one."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.motion.curves import interpolate, lengths

Indices = NDArray[np.intp]

GRID_STEPS = {3: (5, 5, 5), 4: (4, 4, 4, 3)}  # from the centre to the edge, by the dimensions
STEP_COST = 0.3  # of a step to a neighbour; one sample at the edge of the grid costs 1
SMOOTHNESS = 2.0  # control points over which an offset dies away
STIFFNESS = 1e4  # of a requirement, beside the cost of the offset
NEWTON_STEPS = 20


class OffsetGrid:
    """`nodes` (nodes, dimensions) are a grid's points in the unit ball, from the centre out."""

    def __init__(self, dimensions: int) -> None:
        axes = [np.arange(-steps, steps + 1) / steps for steps in GRID_STEPS[dimensions]]
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        self._shape, radii = points.shape[:-1], lengths(points).ravel()
        self._inside = np.argsort(radii, kind="stable")[: (radii <= 1 + 1e-9).sum()]
        self.nodes: Array = points.reshape(-1, dimensions)[self._inside]
        self._cells = np.array(np.unravel_index(self._inside, self._shape), np.int8)

    def cheapest_way(self, costs: Array) -> Indices | None:
        """A node for each row of costs (layers, nodes), each a neighbour of the one before. None
        if every way has an infinite cost."""
        totals, reached = costs.copy(), np.empty(self._shape)
        for before, total in pairwise(totals):
            reached.fill(np.inf)
            reached.put(self._inside, before)
            for axis in range(reached.ndim):
                view = reached.swapaxes(0, axis)
                stepped = view + STEP_COST
                np.minimum(view[1:], stepped[:-1], out=view[1:])
                np.minimum(view[:-1], stepped[1:], out=view[:-1])
            total += reached.take(self._inside)
        way = [totals[-1].argmin()]
        if totals[-1, way[0]] == np.inf:
            return None
        for total in totals[-2::-1]:
            steps = np.abs(self._cells - self._cells[:, way[-1], None])
            options = np.where(steps.max(axis=0) > 1, np.inf, total + STEP_COST * steps.sum(axis=0))
            way.append(options.argmin())
        return np.array(way[::-1])


class SmoothOffsets:
    """Owns linear requirements on a cubic B-spline of offsets, and finds the least that meets them.

    at      (samples,) the phases at which offsets can be required
    scales  (samples, dimensions) offsets that cost the same
    fixed   (ranges, 2) of phases, in which it is exactly 0
    """

    def __init__(self, at: Array, scales: Array, fixed: Array) -> None:
        count, self._width = scales.shape
        self.phases = (np.arange(count) - 1) / (count - 3)  # of the control points
        margin = 1.999 / (count - 3)  # a control point acts within two spans of itself
        is_pinned = (self.phases > fixed[:, :1] - margin) & (self.phases < fixed[:, 1:] + margin)
        self._is_pinned = is_pinned.any(axis=0).repeat(self._width)
        self._firsts = np.minimum((at * (count - 3)).astype(int), count - 4)
        self._weights = sample_spline(np.eye(4), at * (count - 3) - self._firsts)
        self._stiffness = STIFFNESS / scales.min(axis=1) ** 2

        # The cost is the square of (1 - SMOOTHNESS² d²/dk²) offset / scale, which has no overshoot.
        self._band = np.zeros((4 * self._width, count * self._width))
        inverse = 1 / interpolate(self.phases, at, scales).ravel()[: -2 * self._width]
        stencil = np.zeros(2 * self._width + 1)
        stencil[:: self._width] = np.array([-1, 2, -1]) * SMOOTHNESS**2 + [0, 1, 0]
        self._band += self._products(np.arange(len(inverse)), np.outer(inverse, stencil))
        self._band[0, self._is_pinned] += 1e6 * self._stiffness.max()

        self._starts, self._least = np.empty(0, np.intp), np.empty(0)
        self._rows, self._offsets = np.empty((0, 4 * self._width)), np.zeros(count * self._width)

    def require(self, samples: Indices, normals: Array, least: Array) -> None:
        """At each of these samples, normal · offset must be at least that."""
        root = np.sqrt(self._stiffness[samples])
        rows = root[:, None, None] * self._weights[samples, :, None] * normals[:, None]
        self._starts = np.append(self._starts, self._firsts[samples] * self._width)
        self._rows = np.vstack([self._rows, rows.reshape(len(rows), -1)])
        self._least = np.append(self._least, root * least)

    def solve(self) -> Array:
        """The control points (count, dimensions). An unmet requirement pulls as a spring."""
        from scipy.linalg import solveh_banded  # only a skill that is blocked pays for the import

        columns = self._starts[:, None] + np.arange(4 * self._width)
        pulling = np.zeros(len(columns), bool)
        for _ in range(NEWTON_STEPS):
            is_unmet = (self._rows * self._offsets[columns]).sum(axis=1) < self._least
            if (is_unmet == pulling).all():
                break
            pulling, rows = is_unmet, self._rows[is_unmet]
            pulls = rows * self._least[pulling, None]
            force = np.bincount(columns[pulling].ravel(), pulls.ravel(), len(self._offsets))
            band = self._band + self._products(self._starts[pulling], rows)
            self._offsets = solveh_banded(band, force.astype(float), lower=True)
        return np.where(self._is_pinned, 0, self._offsets).reshape(-1, self._width)

    def _products(self, starts: Indices, rows: Array) -> Array:
        """The lower band of the sum of rowᵀ row, where each row begins at its start."""
        below, beside = np.tril_indices(rows.shape[1])
        places = (below - beside) * self._band.shape[1] + beside + starts[:, None]
        products = rows[:, below] * rows[:, beside]
        sums = np.bincount(places.ravel(), products.ravel(), self._band.size)
        return sums.astype(float).reshape(self._band.shape)
