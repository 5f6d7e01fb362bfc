"""The shapes that a link is made of, and the spheres that cover them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses
from tutee.world.shapes import cache
from tutee.world.shapes.mesh_files import read_bytes, read_triangles

LARGEST_LINK = 20.0  # metres
MAX_PRIMITIVE_SPHERES = 10_000


@dataclass(frozen=True)
class Spheres:
    """A shape that is covered already."""

    pose: Array
    spheres: Array


@dataclass(frozen=True)
class MeshFile:
    pose: Array
    path: Path
    scale: Array  # (3,)


@dataclass(frozen=True)
class Hull:
    """The convex hull of some points."""

    pose: Array
    points: Array


Shape = Spheres | MeshFile | Hull


def cover_link(name: str, shapes: Sequence[Shape]) -> Array:
    """Spheres (spheres, 4) in the link's frame. Its meshes are covered as one solid."""
    covers = [moved(shape.pose, shape.spheres) for shape in shapes if isinstance(shape, Spheres)]
    if meshes := [shape for shape in shapes if not isinstance(shape, Spheres)]:
        content = [data for mesh in meshes for data in _content(mesh)]
        covers.append(cache.spheres(content, lambda: _cover_meshes(name, meshes)))
    return np.vstack(covers)


def moved(pose: Array, spheres: Array) -> Array:
    """Spheres given in the frame `pose`, seen from that frame's parent."""
    turn = poses.rotate(pose[3:], np.eye(3))
    return np.column_stack([spheres[:, :3] @ turn + pose[:3], spheres[:, 3]])


def _content(mesh: MeshFile | Hull) -> list[bytes]:
    if isinstance(mesh, Hull):
        return [mesh.pose.tobytes(), mesh.points.tobytes()]
    return [mesh.pose.tobytes(), mesh.scale.tobytes(), read_bytes(mesh.path)]


def _cover_meshes(name: str, meshes: Sequence[MeshFile | Hull]) -> Array:
    from tutee.world.shapes.mesh_cover import cover_mesh

    triangles = np.vstack([poses.transform(mesh.pose, _corners(mesh)) for mesh in meshes])
    if (size := np.ptp(triangles, axis=(0, 1)).max()) > LARGEST_LINK:
        raise InputError(
            f"The meshes of {name} are {size:.0f} m across. If they are in millimetres, give "
            'them scale="0.001 0.001 0.001".'
        )
    return cover_mesh(triangles)


def _corners(mesh: MeshFile | Hull) -> Array:
    if isinstance(mesh, Hull):
        return _hull_faces(mesh.points)
    corners = read_triangles(mesh.path) * mesh.scale
    return corners[:, ::-1] if mesh.scale.prod() < 0 else corners  # a mirror turns faces inward


def _hull_faces(points: Array) -> Array:
    from scipy.spatial import ConvexHull

    hull = ConvexHull(points, qhull_options="QJ")  # which also takes points that lie in a plane
    corners = points[hull.simplices]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    inward = np.einsum("ij,ij->i", normals, hull.equations[:, :3]) < 0
    return np.where(inward[:, None, None], corners[:, ::-1], corners)
