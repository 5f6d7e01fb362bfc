"""Covers boxes, cylinders and capsules with spheres, by formula.

A sphere whose centre lies `depth` inside a face, with radius `depth + overshoot`, covers a square
of that face and all that lies under it. Rows of small spheres follow the edges, rows of larger ones
lie further in, and the largest fill the middle. Each shape is centred on the origin, and a cylinder
or a capsule lies along z. Every function returns (spheres, 4): x y z and radius.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array

OVERSHOOT = 0.0015  # metres, unless that would take more spheres than allowed
MAX_SPHERES = 2000


def cover_box(
    size: ArrayLike, overshoot: float = OVERSHOOT, max_spheres: int = MAX_SPHERES
) -> Array:
    """`size` is the full edges."""
    half = np.asarray(size, float) / 2

    def rows(overshoot: float) -> Iterator[Array]:
        *edge_depths, middle = _depths(half.min(), overshoot)
        for depth in edge_depths:
            lines = [_line(h, depth, _half_square(depth, overshoot)) for h in half]
            ends = [np.unique(line[[0, -1]]) for line in lines]
            yield _grid(lines[0], ends[1], ends[2], depth + overshoot)
            yield _grid(ends[0], lines[1][1:-1], ends[2], depth + overshoot)
            yield _grid(ends[0], ends[1], lines[2][1:-1], depth + overshoot)
        x, y, z = (_line(h, middle, _half_square(middle, overshoot)) for h in half)
        yield _grid(x, y, z, middle + overshoot)

    area = 4 * float(half @ np.roll(half, 1))
    return _fewest(rows, half.min(), area, 2 * half.max(), overshoot, max_spheres)


def cover_cylinder(
    radius: float, length: float, overshoot: float = OVERSHOOT, max_spheres: int = MAX_SPHERES
) -> Array:
    """Its ends are flat."""

    def rows(overshoot: float) -> Iterator[Array]:
        *edge_depths, middle = _depths(min(radius, length / 2), overshoot)
        for depth in edge_depths:
            heights = [depth - length / 2, length / 2 - depth]
            yield _ring(radius - depth, _half_square(depth, overshoot), radius, heights, depth)
        reach = _half_square(middle, overshoot)
        if middle == radius:
            yield _grid([0], [0], _line(length / 2, middle, reach), middle)
        else:
            across = _line(radius, middle, reach)
            for ring in across[len(across) // 2 :]:
                yield _ring(
                    abs(ring), reach, min(abs(ring) + max(reach, middle), radius), [0], middle
                )

    def padded(overshoot: float) -> Iterator[Array]:
        return (np.add(row, [0, 0, 0, overshoot]) for row in rows(overshoot))

    return _fewest(padded, min(radius, length / 2), 3 * radius**2, length, overshoot, max_spheres)


def cover_capsule(
    radius: float, length: float, overshoot: float = OVERSHOOT, max_spheres: int = MAX_SPHERES
) -> Array:
    """`length` is between the centres of its round ends."""
    longest_step = 2 * math.sqrt(overshoot * (2 * radius + overshoot))
    steps = min(math.ceil(length / longest_step), max_spheres - 1)
    heights = np.linspace(-length / 2, length / 2, steps + 1)
    return _grid([0], [0], heights, math.hypot(radius, length / max(steps, 1) / 2))


def _fewest(
    rows: Callable[[float], Iterator[Array]],
    depth: float,
    area: float,
    length: float,
    overshoot: float,
    most: int,
) -> Array:
    """The spheres of `rows` at the least overshoot, from this one up, that makes at most `most`."""
    overshoot = max(overshoot, math.sqrt(depth * length) / most)
    # Skip overshoots at which the middle alone needs too many, so that a huge shape is quick too.
    while max(area / (side := 2 * _half_square(depth, overshoot)), length) / side > 3 * most:
        overshoot *= 1.5
    while len(spheres := np.vstack(list(rows(overshoot)))) > most:
        overshoot *= max(1.1, math.sqrt(len(spheres) / most))
    return spheres


def _half_square(depth: float, overshoot: float) -> float:
    """Half the side of the square that a sphere covers on a face `depth` from its centre."""
    return math.sqrt(overshoot * (depth + overshoot / 2))


def _depths(middle: float, overshoot: float) -> list[float]:
    """The depths of rows whose squares tile a face from its edge inwards, and then `middle`."""
    depths: list[float] = []
    covered = 0.0
    while covered < middle - _half_square(middle, overshoot):
        # The solution of depth − half_square(depth) = covered.
        depth = covered + overshoot / 2 + math.sqrt(overshoot * (covered + 0.75 * overshoot))
        depths.append(depth)
        covered = 2 * depth - covered
    return [*depths, middle]


def _line(half: float, depth: float, reach: float) -> Array:
    """Places from `depth` inside one end to `depth` inside the other, at most 2 `reach` apart."""
    end = max(half - depth, 0.0)
    return np.linspace(-end, end, math.ceil(end / reach) + 1)


def _grid(x: ArrayLike, y: ArrayLike, z: ArrayLike, radius: float) -> Array:
    return np.stack(np.meshgrid(x, y, z, [radius]), axis=-1, dtype=float).reshape(-1, 4)


def _ring(ring: float, reach: float, outer: float, heights: list[float], radius: float) -> Array:
    """Circles of spheres, such that no point within `outer` of the axis is over `reach` aside."""
    count = max(math.ceil(math.pi * math.sqrt(ring * outer) / reach), 1)
    angles = np.linspace(0, math.tau, count, endpoint=False)
    x, y = ring * np.cos(angles), ring * np.sin(angles)
    return np.vstack([np.column_stack(np.broadcast_arrays(x, y, z, radius)) for z in heights])
