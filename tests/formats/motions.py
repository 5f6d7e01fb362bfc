"""One motion for every format's tests."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from tutee.formats import Arm, match_joints

JOINTS = [f"j{i}" for i in range(6)]
TIME = np.arange(60) * 0.02
POSITIONS = np.sin(np.outer(TIME + 0.3, [1, 2, -1, 3, -2, 0.5]))
OPENING = TIME / TIME[-1]


def assert_same(trajectory, time=TIME, positions=POSITIONS):
    assert_allclose(trajectory.time, time, atol=1e-5)
    assert_allclose(match_joints(trajectory, JOINTS).positions, positions, atol=1e-5)


# The tool's poses, with the tool pointing down. SciPy is the reference for each form of rotation.
PLACES = [0.45, -0.1, 0.3] + 0.1 * POSITIONS[:, :3]
TURNS = Rotation.from_rotvec([2.1, -2.1, 0.05] + 0.1 * POSITIONS[:, 3:])
ARM = Arm(JOINTS)


def assert_pose(trajectory):
    pose = match_joints(trajectory, JOINTS)
    assert pose.is_pose
    assert_allclose(pose.time, TIME, atol=1e-5)
    assert_allclose(pose.positions[:, :3], PLACES, atol=1e-5)
    turns = Rotation.from_quat(pose.positions[:, [4, 5, 6, 3]])
    assert (turns * TURNS.inv()).magnitude().max() < 1e-4


def numbered(form, count=6, first=0):
    return [form.format(i + first) for i in range(count)]


def as_csv(*groups, separator=","):
    """Text from pairs of labels and their values. Labels may be one text with spaces between."""
    labels = [
        x for names, _ in groups for x in (names.split() if isinstance(names, str) else names)
    ]
    rows = np.column_stack([values for _, values in groups]).tolist()
    lines = [labels, *([f"{x:.7f}" if x == x else "" for x in row] for row in rows)]
    return "".join(separator.join(line) + "\n" for line in lines if line)
