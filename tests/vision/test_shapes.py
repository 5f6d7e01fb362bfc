"""Shapes and places from exact outlines, with no picture."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.vision.placing import placement, turned_back
from tutee.vision.shapes import fit_shape
from tutee.vision.tangents import AROUND, tangents_of
from tutee.world.scene import UNIT_BOX

EYE = np.array([0.1, -0.5, 0.55])
PLACES = [(0.1, 0.05, 0.3), (-0.15, 0.1, 1.5), (0, -0.12, -2.2)]
BRICK = UNIT_BOX * (0.08, 0.04, 0.03)
CUP = np.array([(*r * way, z) for r, z in ((0.022, 0), (0.035, 0.08)) for way in AROUND])
WEDGE = np.array(
    [(x, s * y, z) for x, y in ((-0.06, 0.008), (0.06, 0.03)) for s in (-1, 1) for z in (0, 0.02)]
)


def seen(corners, place, covered=None):
    """The guess at its height is a fifth too high."""
    points = turned_back(corners, np.array(-place[2])) + np.array([*place[:2], 0])
    covered = np.zeros(len(points), bool) if covered is None else covered
    height = 1.2 * corners[:, 2].max()
    return tangents_of(EYE, points - EYE, covered, np.full(len(points), 0.3), height, 0.002, [])


@pytest.mark.parametrize(
    ("corners", "symmetry"), [(UNIT_BOX * 0.04, 4), (BRICK, 2), (CUP, 0), (WEDGE, 1)]
)
def test_three_outlines_give_size_symmetry_and_places(corners, symmetry):
    shape = fit_shape([seen(corners, place) for place in PLACES])
    error = 0.008 if symmetry == 1 else 0.003  # three outlines leave a free shape in doubt
    assert shape.symmetry == symmetry
    assert shape.size == pytest.approx(np.ptp(corners, axis=0), abs=1.5 * error)
    assert shape.places[:, :2] == pytest.approx(np.array(PLACES)[:, :2], abs=error)


@given(st.floats(-0.3, 0.3), st.floats(-0.2, 0.3), st.floats(-np.pi, np.pi))
def test_a_known_shape_is_placed_anywhere(x, y, yaw):
    place, misfit = placement(WEDGE, 1, seen(WEDGE, (x, y, yaw)))
    assert place[:2] == pytest.approx([x, y], abs=0.001)
    assert np.cos(place[2] - yaw) > np.cos(np.radians(2))
    assert misfit < 1


def test_a_hidden_side_does_not_pull_a_thing_aside():
    cut = CUP.clip(max=(0.01, 1, 1))
    place, _ = placement(CUP, 0, seen(cut, (0, 0, 0), covered=cut[:, 0] == 0.01))
    assert place[:2] == pytest.approx([0, 0], abs=0.002)


def test_a_larger_thing_fits_badly():
    assert placement(BRICK, 2, seen(1.3 * BRICK, PLACES[0]), slack=0.001).misfit > 3
