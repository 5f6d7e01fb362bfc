"""Columns without names are told apart as a pose or as joints by their values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.formats.motions import ARM, PLACES, POSITIONS, TIME, TURNS, as_csv, assert_pose
from tutee.errors import InputError

SIDEWAYS = [0.1, 1.4, 0.2] + 0.1 * POSITIONS[:, 3:]


def headerless(*values):
    return as_csv(([], np.column_stack([TIME, *values])))


@pytest.mark.parametrize(
    ("places", "angles", "options"),
    [
        (1000 * PLACES, TURNS.as_euler("xyz", True), {"units": "mm,deg", "rotation": "rpy"}),
        (1000 * PLACES, TURNS.as_euler("ZYX", True), {"units": "mm,deg", "rotation": "ZYX"}),
        (1000 * PLACES, TURNS.as_rotvec(), {"units": "mm", "rotation": "rotvec"}),
        (PLACES, TURNS.as_euler("ZYX"), {"rotation": "ZYX"}),
        (PLACES, TURNS.as_euler("ZYZ"), {"rotation": "ZYZ"}),
    ],
)
def test_a_pose_is_refused_until_it_is_named(motion, places, angles, options):
    with pytest.raises(InputError, match="--columns t,x,y,z,rx,ry,rz"):
        motion(headerless(places, angles), **options)
    assert_pose(motion(headerless(places, angles), columns="t,x,y,z,rx,ry,rz", **options))


def test_what_could_be_either_is_read_as_joints_with_a_note(recordings):
    (recording,) = recordings(headerless(PLACES, SIDEWAYS))
    assert "--columns" in recording.notes[0]


@pytest.mark.parametrize("units", ["rad", "deg"])
@pytest.mark.parametrize(
    "posture",
    [
        [0, 0.2, 0, -2.62, 0, 2.94, 0.79],  # Franka
        [0.2, 0.3, 0.05, -2.5, 0, 2.8, 0.8],
        [3.14, -1.57, 1.57, -1.57, -1.57, 0],  # UR
        [4.7, -1.75, 1.9, -1.75, -1.57, 3.14],
        [5.9, 0.26, 3.14, 4, 0, 0.96],  # Kinova
    ],
)
def test_usual_postures_are_joints(recordings, posture, units):
    joints = np.add.outer(0.05 * TIME, posture)
    (recording,) = recordings(
        headerless(np.degrees(joints) if units == "deg" else joints), units=units
    )
    assert_allclose(recording.trajectory.positions, joints, atol=1e-6)
    assert not recording.notes


def test_joints_with_no_clock_are_asked_for_a_rate(motion):
    with pytest.raises(InputError, match=r"one too few.*--rate"):
        motion(as_csv(([], np.column_stack([TIME, POSITIONS[:, 1:]]))), arm=ARM)
