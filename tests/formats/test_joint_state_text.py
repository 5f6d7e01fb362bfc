"""Text in which each row says which joint is where."""

import json

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from tests.formats.motions import (
    ARM,
    JOINTS,
    OPENING,
    PLACES,
    POSITIONS,
    TIME,
    TURNS,
    assert_pose,
    assert_same,
    numbered,
)
from tutee.errors import InputError

ORDER = [2, 1, 0, 3, 5, 4]
NAMES = [JOINTS[i] for i in ORDER]
ARM_MESSAGES = [
    (t, NAMES, q.round(7).tolist()) for t, q in zip(TIME, POSITIONS[:, ORDER], strict=True)
]
FINGERS = [
    (t - 1e-9, ["panda_finger_joint1"], [0.04 * x])
    for t, x in zip(TIME, OPENING.tolist(), strict=True)
]
BOTH = sorted(ARM_MESSAGES + FINGERS)


def stamp(time):
    return divmod(1_700_000_000 * 10**9 + round(time * 1e9), 10**9)


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def rostopic(messages):
    count = len(messages[0][1])
    fields = [
        x for kind in ("name", "position", "velocity") for x in numbered(f"field.{kind}{{}}", count)
    ]
    header = ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id", *fields]
    at = "{}{:09}".format
    return lines(
        header, *([at(*stamp(t)), 7, at(*stamp(t)), "", *n, *q, *q] for t, n, q in messages)
    )


def ros2_csv(messages):
    return lines(
        *([*stamp(t), "base_link", *n, *q, *q, *[".nan"[1:]] * len(q)] for t, n, q in messages)
    )


def ros2_csv_of_positions(messages):
    return lines(*([*stamp(t), "", *n, *q, "", ""] for t, n, q in messages))


def records(messages):
    stamps = (dict(zip(("sec", "nanosec"), stamp(t), strict=True)) for t, _, _ in messages)
    return [
        {"header": {"stamp": at, "frame_id": ""}, "name": list(n), "position": q, "effort": []}
        for at, (_, n, q) in zip(stamps, messages, strict=True)
    ]


def ros2_yaml(messages):
    return "".join(
        yaml.safe_dump(record, sort_keys=False) + "---\n" for record in records(messages)
    )


def json_lines(messages):
    return "".join(json.dumps(record) + "\n" for record in records(messages))


def quoted_lists(messages):
    return lines(["t", "name", "position"], *([t, f'"{n}"', f'"{q}"'] for t, n, q in messages))


def bare_lists(messages):
    return lines(["t", "joint_names", "q"], *([t, n, f"array('d', {q})"] for t, n, q in messages))


def numpy_lists(messages):
    cells = ([t, np.array(n), f'"{np.array(q)}"'] for t, n, q in messages)
    return lines(["time", "names", "positions"], *cells)


def one_joint_a_row(messages):
    cells = ([t, *pair] for t, n, q in messages for pair in zip(n, q, strict=True))
    return lines(["time", "joint", "position"], *cells)


def names_in_a_cell(messages):
    header = ["Time", "name", *numbered("position_{}")]
    return lines(header, *([t, f'"{n}"', *q] for t, n, q in messages))


def names_joined_in_a_cell(messages):
    header = ["Time", "joint_names", *numbered("position_{}")]
    return lines(header, *([t, ";".join(n), *q] for t, n, q in messages))


def all_joined_in_cells(messages):
    cells = ([t, " ".join(n), " ".join(map(str, q))] for t, n, q in messages)
    return lines(["stamp", "name", "position"], *cells)


def names_in_columns(messages):
    header = ["time", *numbered("name[{}]"), *numbered("position[{}]")]
    return lines(header, *([t, *n, *q] for t, n, q in messages))


RAGGED = [
    rostopic,
    ros2_csv,
    ros2_csv_of_positions,
    ros2_yaml,
    json_lines,
    quoted_lists,
    bare_lists,
    numpy_lists,
    one_joint_a_row,
]


@pytest.mark.parametrize(
    "write",
    [*RAGGED, names_in_a_cell, names_joined_in_a_cell, all_joined_in_cells, names_in_columns],
)
def test_joints_go_by_the_names_in_each_row(motion, write):
    backwards = [(t, names[::-1], q[::-1]) for t, names, q in ARM_MESSAGES]
    assert_same(motion(write(ARM_MESSAGES)))
    assert_same(motion(write(sorted(ARM_MESSAGES[::2] + backwards[1::2]))))


@pytest.mark.parametrize("write", RAGGED)
@pytest.mark.parametrize("first", [0, 1], ids=["gripper first", "arm first"])
def test_a_second_publisher_gives_the_gripper(motion, write, first):
    found = motion(write(BOTH[first:]))
    assert_same(found)
    assert_allclose(found.gripper[1:], OPENING[1:], atol=1e-5)


def test_the_arm_is_told_from_a_mobile_base(motion):
    wheels = [(t + 0.001, ["left_wheel", "right_wheel"], [t, t]) for t in TIME.tolist()]
    assert_same(motion(ros2_csv(sorted(ARM_MESSAGES + wheels)), arm=ARM))


@pytest.mark.parametrize("write", [ros2_csv, ros2_yaml, quoted_lists, names_in_a_cell])
def test_names_and_positions_that_differ_in_number_are_refused(motion, write):
    with pytest.raises(InputError, match="differ in number: 5 names for 6 positions"):
        motion(write([(t, names[:5], q) for t, names, q in ARM_MESSAGES]))


def test_an_echo_of_poses(motion):
    poses = np.hstack([PLACES, TURNS.as_quat()]).tolist()
    assert_pose(motion(lines(*([*stamp(t), "base", *p] for t, p in zip(TIME, poses, strict=True)))))


@pytest.mark.parametrize("header", [["t", "q"], []])
def test_a_list_of_positions_in_a_cell(motion, header):
    assert_same(motion(lines(header, *zip(TIME, POSITIONS.tolist(), strict=True))))
