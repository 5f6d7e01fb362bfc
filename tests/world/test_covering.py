"""Spheres contain the shapes that they cover, and reach little beyond them."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tests.support.spheres import contains, points_on, surface_points
from tutee.world.shapes import cover_box, cover_capsule, cover_cylinder
from tutee.world.shapes.mesh_cover import cover_mesh

small = st.floats(0, 0.12)
lengths = st.one_of(small, st.floats(0, 5), st.floats(0, 1000))


def in_cube(count=1500):
    """Points of the cube from −1 to 1, many of them on its faces, edges and corners."""
    return np.random.default_rng(0).uniform(-1.6, 1.6, (count, 3)).clip(-1, 1)


def in_cylinder(radius, length):
    out, angle, height = in_cube().T
    turned = np.exp(1j * angle * 5) * np.abs(out) * radius
    return np.column_stack([turned.real, turned.imag, height * length / 2])


def box(size, centre=(0, 0, 0)):
    return trimesh.creation.box(size).triangles + centre


@given(st.tuples(lengths, lengths, lengths))
def test_a_box_of_any_size_is_contained_in_few_spheres(size):
    spheres = cover_box(size)
    assert len(spheres) <= 2000
    assert contains(spheres, in_cube() * size / 2).all()


@given(lengths, lengths)
def test_a_cylinder_and_a_capsule_of_any_size_are_contained_in_few_spheres(radius, length):
    cylinder, capsule = cover_cylinder(radius, length), cover_capsule(radius, length)
    assert max(len(cylinder), len(capsule)) <= 2000
    points = in_cylinder(radius * (1 - 1e-9), length)
    assert contains(cylinder, points).all()
    end = surface_points(np.array([[0, 0, length / 2, radius * (1 - 1e-9)]]), 200)
    assert contains(capsule, np.vstack([points, end])).all()


@given(small, small, small)
def test_small_primitives_are_overshot_by_a_millimetre_and_a_half(x, y, z):
    def beyond(spheres, gaps):
        return (
            np.linalg.norm(gaps.clip(0), axis=1) + gaps.max(axis=1).clip(None, 0) + spheres[:, 3]
        ).max()

    spheres = cover_box([x, y, z])
    assert beyond(spheres, np.abs(spheres[:, :3]) - np.array([x, y, z]) / 2) < 0.00151
    spheres = cover_cylinder(x / 2, z)
    gaps = np.column_stack([np.hypot(*spheres.T[:2]) - x / 2, np.abs(spheres[:, 2]) - z / 2])
    assert beyond(spheres, gaps) < 0.00151
    assert cover_capsule(x, z)[:, 3].max() < x + 0.00151


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(0.001, 0.03))
def test_a_convex_mesh_is_contained_whole_and_tightly_however_its_faces_are_wound(seed, depth):
    random = np.random.default_rng(seed)
    corners = Rotation.random(rng=random).apply(
        random.uniform(-1, 1, (20, 3)) * [0.04, 0.02, depth]
    )
    hull = ConvexHull(corners)
    spheres = cover_mesh(corners[hull.simplices])
    assert contains(spheres, points_on(corners[hull.simplices])).all()
    assert contains(spheres, random.dirichlet([0.2] * 20, 3000) @ corners).all()
    planes = hull.equations
    assert (surface_points(spheres) @ planes[:, :3].T + planes[:, 3]).max() < 0.002


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_loose_triangles_and_slivers_are_contained(seed):
    triangles = np.random.default_rng(seed).uniform(-0.02, 0.02, (6, 3, 3))
    triangles[0, 1] = triangles[0, 0]
    triangles[1] = triangles[1, 0]
    triangles[2, :, 2] = 0
    assert contains(cover_mesh(triangles), points_on(triangles)).all()


@pytest.mark.parametrize("faces", [slice(None), slice(1, None)], ids=["closed", "open"])
def test_overlapping_meshes_are_filled_and_the_gap_between_two_fingers_is_not(faces):
    palm = box([0.06, 0.03, 0.03])[faces]
    fingers = [box([0.01, 0.02, 0.06], [side, 0, 0.03]) for side in (-0.02, 0.02)]
    spheres = cover_mesh(np.vstack([palm, *fingers]))
    assert contains(spheres, in_cube() * [0.027, 0.012, 0.012]).all()
    assert not contains(spheres, in_cube() * [0.013, 0.02, 0.02] + [0, 0, 0.037]).any()
    assert len(spheres) < 1000
