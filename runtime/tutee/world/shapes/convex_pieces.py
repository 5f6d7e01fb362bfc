"""Splits a link's spheres into a few groups whose convex hulls show its shape, for drawing."""

import itertools

import numpy as np

from tutee.arrays import Array

SPLITS = 3  # so a link has at most 8 pieces
BULGE = 0.006  # metres by which a piece's hull may stand out from its spheres
_STEPS = np.array([step for step in itertools.product((-2, -1, 0, 1, 2), repeat=3) if any(step)])
DIRECTIONS = np.unique((_STEPS / np.linalg.norm(_STEPS, axis=1)[:, None]).round(9), axis=0)
_AXES = np.vstack([np.eye(3), -np.eye(3)])


def convex_pieces(spheres: Array, splits: int = SPLITS) -> list[Array]:
    """Each piece is (spheres, 4), x y z and radius: those of its group that lie on its hull."""
    outer = spheres[np.unique((DIRECTIONS @ spheres[:, :3].T + spheres[:, 3]).argmax(axis=1))]
    if not splits or len(outer) < 2:
        return [outer]
    pairs = np.array(list(itertools.combinations(outer[:: len(outer) // 16 + 1], 2)))
    bulges = _bulges(pairs.mean(axis=1), spheres)
    if bulges.max() < BULGE:
        return [outer]
    # Cut at the corner of the bend: the sphere that is farthest from the worst pair's chord.
    centres, (first, last) = spheres[:, :3], pairs[bulges.argmax(), :, :3]
    corner = centres[_distances(centres, first, last).argmax()]
    nearer = _distances(centres, first, corner) - _distances(centres, corner, last)
    groups = spheres[nearer <= 1e-9], spheres[nearer >= -1e-9]
    return [piece for group in groups for piece in convex_pieces(group, splits - 1)]


def _bulges(probes: Array, spheres: Array) -> Array:
    """Metres by which each probe, itself a sphere, stands out from the union of `spheres`."""
    points = (probes[:, None, :3] + probes[:, None, 3:] * _AXES).reshape(-1, 3)
    centres = spheres[:, :3]
    squares = (points**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * points @ centres.T
    outside = (np.sqrt(squares.clip(0)) - spheres[:, 3]).min(axis=1)
    return np.asarray(outside.reshape(len(probes), -1).max(axis=1))


def _distances(points: Array, start: Array, end: Array) -> Array:
    """From each point to a line segment."""
    way = end - start
    shares = ((points - start) @ way / max(float(way @ way), 1e-12)).clip(0, 1)
    return np.asarray(np.linalg.norm(points - start - np.outer(shares, way), axis=1))
