"""Which joints of a URDF are the arm's, when neither they nor the tool are named."""

import pytest

from tutee.errors import InputError
from tutee.world import Kinematics

ARM = ["world fixed base", "base joint1 link1", "link1 joint2 link2"]


def urdf(*joints):
    """Each joint is "parent name child". The name "fixed" makes it so."""
    elements = [
        f'<joint name="{name if name != "fixed" else child}" '
        f'type="{name if name == "fixed" else "revolute"}">'
        f'<parent link="{parent}"/><child link="{child}"/><origin xyz="0 0 1"/>'
        '<limit lower="-1" upper="1"/></joint>'
        for parent, name, child in map(str.split, [*ARM, *joints])
    ]
    return f"<robot>{''.join(elements)}</robot>"


Z1 = urdf("link2 fixed gripperStator", "gripperStator jointGripper gripperMover")


@pytest.mark.parametrize(
    ("text", "more_joints", "height"),
    [
        (Z1, [], 4),
        (urdf("link2 a left_finger", "link2 b right_finger"), [], 3),
        (urdf("link2 roll gripper_link", "gripper_link gripper jaw"), ["roll"], 4),
        (urdf("link2 gripper_rotation hand"), ["gripper_rotation"], 4),
        (urdf("base fixed mount", "link2 fixed ft_frame", "link2 fixed left_tool0"), [], 4),
    ],
    ids=["Unitree Z1", "two fingers", "SO-101", "a wrist", "a prefixed UR"],
)
def test_a_gripper_is_not_counted_as_a_joint(text, more_joints, height):
    arm = Kinematics(text)
    assert arm.joints == ["joint1", "joint2", *more_joints]
    for chain in (arm, Kinematics(text, arm.joints)):  # the daemon reads it again, by those names
        assert chain.forward([0] * len(arm.joints))[2] == height


def test_a_gripper_that_is_named_as_a_joint_is_one():
    joints = ["joint1", "joint2", "jointGripper"]
    assert Kinematics(Z1, joints).joints == Kinematics(Z1, tool="gripperMover").joints == joints


def test_two_likely_tools_are_refused():
    with pytest.raises(InputError, match="Name the one"):
        Kinematics(urdf("link2 fixed a_tcp", "link2 fixed b_tcp"))
