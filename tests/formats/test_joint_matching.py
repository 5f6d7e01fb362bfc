import numpy as np
import pytest

from tutee.errors import InputError
from tutee.formats import check_units, match_joints
from tutee.motion import POSE_NAMES, Trajectory

NUMBERED = ["j0", "j1", "j2"]
NAMED = ["shoulder_pan_joint", "elbow_joint", "wrist_1_joint"]


def recording(names, value=1):
    positions = np.tile(value * np.arange(len(names)), (2, 1))
    return Trajectory([0, 1], positions, names, effort=-positions, gripper=[0, 1], keyframes=[1])


@pytest.mark.parametrize(
    ("names", "joints", "order"),
    [
        (["J2", "J0", "J1"], NUMBERED, [1, 2, 0]),
        (["Joint 2", "Joint 1", "Joint 3"], NUMBERED, [1, 0, 2]),
        (["actual_q_0", "actual_q_1", "actual_q_2"], NAMED, [0, 1, 2]),
        (["fr3_joint3", "fr3_joint1", "fr3_joint2"], NUMBERED, [1, 2, 0]),
        (NUMBERED, ["panda_joint3", "panda_joint1", "panda_joint2"], [2, 0, 1]),
        (["ur5_Elbow.pos", "ur5_wrist1.pos", "ur5_shoulder_pan.pos"], NAMED, [2, 0, 1]),
    ],
)
def test_joints_match_by_name_or_number(names, joints, order):
    matched = match_joints(recording(names), joints)
    assert matched.names == joints
    assert matched.positions[0].tolist() == (-matched.effort[0]).tolist() == order
    assert (matched.gripper.tolist(), matched.keyframes) == ([0, 1], (1,))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["j0", "j1"], "j2 is missing"),
        (["j0", "j1", "j2", "j3"], "j3 is extra"),
        (["j0", "j1", "j3"], "j2 is missing, j3 is extra"),
        (["q1", "q2"], "2 joints for 3"),
        (["q2", "q3", "q4"], "which is which"),
        (["left1", "right2", "left3"], "which is which"),
        (NAMED, "which is which"),
        (["x", "y", "z"], "also needs qw"),
    ],
)
def test_joints_are_never_guessed(names, message):
    with pytest.raises(InputError, match=message):
        match_joints(recording(names), NUMBERED)


def test_degrees_and_centimetres_are_refused_with_the_way_out():
    check_units(recording(NUMBERED, 3.2))
    check_units(recording(NUMBERED, 6), lower=[-1, -1, -13], upper=[1, 1, 13])
    check_units(recording(NUMBERED, np.nan))
    with pytest.raises(InputError, match=r"j2 reaches 60.*--units deg"):
        check_units(recording(NUMBERED, -30))
    with pytest.raises(InputError, match="--units cm"):
        check_units(recording(POSE_NAMES, 20))
