"""Covers a triangle mesh, and what it encloses, with spheres that reach little beyond it.

A grid cuts the solid into pieces, and every piece is put whole into some sphere, which is why the
spheres contain the solid. They grow until they meet points that lie just outside it.
"""

import numpy as np
from numpy.typing import NDArray

from tutee._native.mesh_grid import NearestPoints, Pieces, inside_nodes
from tutee._native.sphere_cover import Tree, clear_cells, cover
from tutee.arrays import Array

PITCH = 0.0018  # metres between the grid's nodes, unless the mesh is too large for that
MAX_CELLS = 8e6
MAX_SURFACE_CELLS = 250e3
MARGIN = 0.67  # cells from the mesh to the points that stop a sphere
BORDER = np.array([3.318, 3.271, 3.414])  # cells; uneven, so that no face lies on a grid plane
ROUNDING = 1e-3  # cells, for the single precision of the search


def cover_mesh(triangles: Array) -> Array:
    """Spheres (spheres, 4) that contain triangles (triangles, 3, 3) and their interior."""
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    pitch = _pitch(triangles, high - low)
    origin = low - BORDER * pitch
    triangles = np.ascontiguousarray((triangles - origin) / pitch)
    shape = tuple(int(cells) + 9 for cells in (high - low) / pitch)
    inside = inside_nodes(triangles, shape)
    boundary, largest = Tree(_boundary(triangles, inside)), min(shape) / 2

    interior = inside.copy()  # the cells whose eight corners are all inside
    for axis in range(3):
        interior &= np.roll(interior, -1, axis)
    pieces = Pieces(triangles, inside, ~interior)
    outer = cover(pieces.points, pieces.starts, boundary, largest)
    clear_cells(outer, interior.view(np.uint8))
    pieces = Pieces(triangles[:0], inside, interior)
    spheres = np.vstack([outer, cover(pieces.points, pieces.starts, boundary, largest)])
    return np.column_stack([origin + pitch * spheres[:, :3], pitch * (spheres[:, 3] + ROUNDING)])


def _pitch(triangles: Array, size: Array) -> float:
    sides = triangles[:, 1:] - triangles[:, :1]
    area = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum() / 2
    pitch = max(PITCH, float(np.sqrt(area / MAX_SURFACE_CELLS)))
    while np.prod(size / pitch + 9) > MAX_CELLS:
        pitch *= 1.05
    return pitch


def _boundary(triangles: Array, inside: NDArray[np.bool_]) -> Array:
    """Points (points, 3) all round the solid, about a cell apart and `MARGIN` outside it."""
    reach = MARGIN + 1
    nearest = NearestPoints(triangles, inside, reach)
    far = nearest.squares >= np.float32(reach * reach)
    band = np.nonzero((nearest.squares >= MARGIN**2) & ~far)
    shares = 1 - MARGIN / np.sqrt(nearest.squares[band])
    beside_faces = np.transpose(band) + shares[:, None] * nearest.offsets[band]
    touches = np.zeros_like(inside)
    for axis in range(3):
        touches |= np.roll(inside, 1, axis) | np.roll(inside, -1, axis)
    across_holes = np.argwhere(touches & (nearest.squares > 1))
    return np.vstack([beside_faces, across_holes])
