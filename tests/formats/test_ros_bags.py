"""The bags are made by the rosbags library's own writers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from tests.formats.motions import JOINTS, OPENING, POSITIONS, TIME, assert_same
from tutee.errors import InputError
from tutee.formats import read_trajectory

KIND = "sensor_msgs/msg/JointState"
ARM = [("/joint_states", t, JOINTS, q) for t, q in zip(TIME, POSITIONS, strict=True)]


def record(path, messages, *, stamped=True, plugin=rosbag2.StoragePlugin.SQLITE3):
    """Messages are (topic, seconds, names, positions). Stamped ones arrive unevenly."""
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    encode = store.serialize_ros1 if ros1 else store.serialize_cdr
    bag = rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin)
    with bag:
        topics = {message[0] for message in messages}
        links = {topic: bag.add_connection(topic, KIND, typestore=store) for topic in topics}
        for i, (topic, time, names, positions) in enumerate(sorted(messages, key=lambda m: m[1])):
            at = 1_700_000_000 * 10**9 + round(time * 1e9)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(at * stamped, 10**9))
            header = store.types["std_msgs/msg/Header"](*[i] * ros1, stamp, "")
            message = store.types[KIND](
                header, names, np.array(positions), np.zeros(0), np.zeros(0)
            )
            bag.write(links[topic], at + stamped * (i % 3) * 10**6, encode(message, KIND))
    return path


@pytest.mark.parametrize("stamped", [True, False])
def test_a_ros1_bag(tmp_path, stamped):
    assert_same(read_trajectory(record(tmp_path / "take.bag", ARM, stamped=stamped)))


@pytest.mark.parametrize("plugin", rosbag2.StoragePlugin)
def test_a_ros2_bag_by_its_folder_or_its_file(tmp_path, plugin):
    folder = record(tmp_path / "take", ARM, plugin=plugin)
    assert_same(read_trajectory(folder))
    assert_same(read_trajectory(next(folder.glob("take*"))))


def test_names_may_change_order_from_message_to_message(tmp_path):
    backwards = [(topic, t, names[::-1], q[::-1]) for topic, t, names, q in ARM]
    assert_same(read_trajectory(record(tmp_path / "take.bag", ARM[::2] + backwards[1::2])))


@pytest.mark.parametrize("topic", ["/joint_states", "/franka_gripper/joint_states"])
def test_a_gripper_with_its_own_publisher_joins_the_arm(tmp_path, topic):
    fingers = ["panda_finger_joint1", "panda_finger_joint2"]
    hand = [(topic, t, fingers, [0.04 * t / TIME[-1]] * 2) for t in np.linspace(0, TIME[-1], 90)]
    trajectory = read_trajectory(record(tmp_path / "take.bag", ARM + hand))
    assert_same(trajectory)
    assert_allclose(trajectory.gripper, OPENING, atol=1e-6)


def test_two_arms_need_a_topic(tmp_path):
    other = [("/leader/joint_states", t, names, -q) for _, t, names, q in ARM]
    path = record(tmp_path / "take.bag", ARM + other)
    for options in ({}, {"topic": "/nothing"}):
        with pytest.raises(InputError, match="--topic: /joint_states, /leader/joint_states"):
            read_trajectory(path, **options)
    assert_same(read_trajectory(path, topic="leader/joint_states"), TIME, -POSITIONS)


def test_an_empty_or_cut_off_bag_says_so(tmp_path):
    with pytest.raises(InputError, match="no JointState"):
        read_trajectory(record(tmp_path / "empty.bag", []))
    path = record(tmp_path / "take.bag", ARM)
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(InputError, match="reindex"):
        read_trajectory(path)


def test_names_and_positions_that_differ_in_number(tmp_path):
    path = record(tmp_path / "take.bag", [(topic, t, JOINTS[:5], q) for topic, t, _, q in ARM])
    with pytest.raises(InputError, match="differ in number: 5 names for 6 positions"):
        read_trajectory(path)
    assert_same(read_trajectory(path, columns=JOINTS))


def test_a_wrench_topic_is_kept(recordings, tmp_path):
    store = get_typestore(Stores.ROS2_HUMBLE)
    types, kind = store.types, "geometry_msgs/msg/WrenchStamped"
    with rosbag2.Writer(tmp_path / "take", version=8) as bag:
        links = [bag.add_connection(*x, typestore=store) for x in [("/q", KIND), ("/ft", kind)]]
        for t, q in zip(TIME, POSITIONS, strict=True):
            header = types["std_msgs/msg/Header"](
                types["builtin_interfaces/msg/Time"](0, 0), "tool0"
            )
            parts = (types["geometry_msgs/msg/Vector3"](*part) for part in (q[:3], q[3:]))
            wrench = types[kind](header, types["geometry_msgs/msg/Wrench"](*parts))
            state = types[KIND](header, JOINTS, q, np.zeros(0), np.zeros(0))
            for link, message in zip(links, (state, wrench), strict=True):
                bag.write(link, round(t * 1e9), store.serialize_cdr(message, link.msgtype))
    (found,) = recordings(tmp_path / "take")
    assert_same(found.trajectory)
    assert_allclose(found.wrench.values, POSITIONS)
    assert found.wrench.frame == "tool"
