"""ROS 1 bags, ROS 2 bags and MCAP files, read and written without ROS."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import Column, Episode, Naming, chosen_labels, labelled
from tutee.formats.effort_columns import SIGNED, WRENCH_NAMES, effort_label
from tutee.formats.gripper_column import GRIPPER_FRACTION
from tutee.formats.joint_name_rows import count_mismatch
from tutee.formats.options import ReadOptions, warn
from tutee.formats.vocabulary import is_gripper
from tutee.motion.trajectory import POSE_NAMES, Trajectory

JOINT_STATE = "sensor_msgs/msg/JointState"
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
WRENCH_STAMPED = "geometry_msgs/msg/WrenchStamped"
# A robot's own `effort` includes the weight of the arm. Ours is external, so it has a topic apart.
EFFORT_TOPIC = "/external_effort"
NANOSECONDS = 10**9


class Stream(NamedTuple):
    """The messages of a topic that carry one set of names."""

    topic: str
    kind: str  # the messages' type
    frame: str
    names: list[str]
    stamped: NDArray[np.int64]  # nanoseconds, by the sender
    logged: NDArray[np.int64]  # nanoseconds, by the recorder
    values: Array

    @property
    def has_arm(self) -> bool:
        is_motion = self.topic != EFFORT_TOPIC and self.kind != WRENCH_STAMPED
        return is_motion and not all(map(is_gripper, self.names))

    @property
    def has_joints(self) -> bool:
        return self.has_arm and self.kind == JOINT_STATE


def read(path: Path, options: ReadOptions) -> list[Episode]:
    streams = _streams(path, options)
    topic = _choose_topic(streams, options.topic)
    used = [stream for stream in streams if stream.topic == topic]
    wanted = set(options.arm.joints if options.arm else ())
    used.sort(key=lambda s: (not s.has_arm, wanted.isdisjoint(s.names), -len(s.values)))
    if not any(is_gripper(name) for stream in used for name in stream.names):
        used += _gripper_apart(streams, topic)
    arm = used[0]
    stamped = all(map(_has_stamps, used))

    def series(stream: Stream, by_stamps: bool = stamped) -> list[Array]:
        """Its values at the arm's samples."""
        own, arms = (stream.stamped, arm.stamped) if by_stamps else (stream.logged, arm.logged)
        if np.array_equal(own, arms):
            return list(stream.values.T)
        order = np.argsort(own, kind="stable")
        return [np.interp(arms - arms[0], own[order] - arms[0], x[order]) for x in stream.values.T]

    named: dict[str, Array] = {}
    for stream in used:
        named |= {n: x for n, x in zip(stream.names, series(stream), strict=True) if n not in named}
    pairs = zip(chosen_labels(list(named), options), named.values(), strict=True)
    if arm.kind == POSE_STAMPED:
        columns = [labelled(label, values.view) for label, values in pairs]
    else:
        columns = [Column(n, x.view, naming=Naming.JOINT) for n, x in pairs if n != "_"]
    clock = arm.stamped if stamped else arm.logged
    columns.insert(0, Column("time", ((clock - clock[0]) / NANOSECONDS).view, "s"))
    for stream, labels in _efforts(streams):
        values = series(stream, stamped and _has_stamps(stream))
        columns += [Column(label, x.view) for label, x in zip(labels, values, strict=True)]
    return [Episode(columns)]


def _has_stamps(stream: Stream) -> bool:
    """Some drivers leave them at zero."""
    return bool(stream.stamped[1:].all() and stream.stamped[-1] > stream.stamped[0])


def _efforts(streams: list[Stream]) -> list[tuple[Stream, list[str]]]:
    """The stream of external effort, or else the one wrench, with labels for its columns."""
    if own := [stream for stream in streams if stream.topic == EFFORT_TOPIC]:
        return [(own[0], [effort_label(name, own[0].frame == SIGNED) for name in own[0].names])]
    wrenches = [stream for stream in streams if stream.kind == WRENCH_STAMPED]
    if len(wrenches) > 1:
        topics = ", ".join(stream.topic for stream in wrenches)
        warn(f"No wrench was read, since any of {topics} could be the tool's. Keep one in the bag.")
        return []
    return [(stream, [f"{_wrench_name(stream)} {i}" for i in range(6)]) for stream in wrenches]


def _wrench_name(stream: Stream) -> str:
    """A name from which its frame and its sign are known. Franka's topics carry libfranka's."""
    in_base = re.search(r"base|world|link_?0", stream.frame)
    if "franka" in stream.topic:
        return "O_F_ext_hat_K" if in_base else "K_F_ext_hat_K"
    return "base wrench" if in_base else "tool wrench"


def _streams(path: Path, options: ReadOptions) -> list[Stream]:
    rows: dict[tuple[str, str, frozenset[str]], list[Any]] = defaultdict(list)
    mismatches: Counter[tuple[int, int]] = Counter()
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as bag:
            kinds = JOINT_STATE, POSE_STAMPED, WRENCH_STAMPED
            wanted = [link for link in bag.connections if link.msgtype in kinds]
            for link, logged, raw in bag.messages(wanted) if wanted else ():
                message: Any = bag.deserialize(raw, link.msgtype)
                header = message.header
                stamp = header.stamp.sec * NANOSECONDS + header.stamp.nanosec
                names, values = _contents(message, link.msgtype, link.topic)
                if len(names) != len(values) == len(options.columns or ()):
                    names = [f"position {index}" for index in range(len(values))]
                if len(names) == len(values) > 0:
                    named = dict(zip(names, values, strict=True))
                    key = link.topic, link.msgtype, frozenset(named)
                    rows[key].append((stamp, logged, header.frame_id, named))
                elif values:
                    mismatches[len(names), len(values)] += 1
    except Exception as error:  # damage surfaces as an error of whichever parser meets it
        raise InputError(
            f"It cannot be read as a ROS bag ({error}). If the recording was cut off, mend it "
            "with `rosbag reindex`, `ros2 bag reindex` or `mcap recover`."
        ) from error
    streams = []
    for (topic, kind, _), messages in rows.items():
        stamps, arrivals, frames, samples = zip(*messages, strict=True)
        names = list(samples[0])
        table = np.array([[sample[name] for name in names] for sample in samples])
        streams.append(
            Stream(topic, kind, frames[0], names, np.array(stamps), np.array(arrivals), table)
        )
    if mismatches:
        if not options.topic and not any(stream.has_joints for stream in streams):
            raise count_mismatch(*mismatches.most_common(1)[0][0])
        warn(
            f"{mismatches.total()} messages with more or fewer names than positions were left out."
        )
    return streams


def _contents(message: Any, kind: str, topic: str) -> tuple[Sequence[str], Sequence[float]]:
    """A message's names and values."""
    if kind == POSE_STAMPED:
        place, turn = message.pose.position, message.pose.orientation
        return POSE_NAMES, (place.x, place.y, place.z, turn.w, turn.x, turn.y, turn.z)
    if kind == WRENCH_STAMPED:
        force, torque = message.wrench.force, message.wrench.torque
        return WRENCH_NAMES, (force.x, force.y, force.z, torque.x, torque.y, torque.z)
    return message.name, (message.effort if topic == EFFORT_TOPIC else message.position).tolist()


def _choose_topic(streams: list[Stream], asked: str | None) -> str:
    arms = [stream for stream in streams if stream.has_arm]
    topics = sorted({stream.topic for stream in arms})
    if not topics:
        raise InputError("It has no JointState or PoseStamped of an arm. Record /joint_states.")
    if asked:
        found = {topic for topic in topics if topic.lstrip("/") == asked.lstrip("/")}
    else:
        found = {stream.topic for stream in arms if stream.has_joints} or set(topics)
    if len(found) != 1:
        fact = f"It has no motion on {asked}" if asked else "Several topics could be the motion"
        raise InputError(f"{fact}. Choose with --topic: {', '.join(topics)}.", "ambiguous_topic")
    return found.pop()


def _gripper_apart(streams: list[Stream], arm: str) -> list[Stream]:
    """The gripper's own topic, if there is one arm or it stands in this arm's namespace."""
    grippers = [stream for stream in streams if all(map(is_gripper, stream.names))]
    if len(grippers) > 1 or len({s.topic for s in streams if s.has_joints}) > 1:
        namespace = arm.rpartition("/")[0]
        grippers = [stream for stream in grippers if stream.topic.startswith(namespace)]
    if len(grippers) > 1:
        topics = ", ".join(stream.topic for stream in grippers)
        raise InputError(f"Any of {topics} could be the gripper. Keep only one in the bag.")
    return grippers


def write(folder: Path, trajectory: Trajectory) -> Path:
    """Write an MCAP file somewhere under `folder`, and return it."""
    store = get_typestore(Stores.LATEST)
    types: dict[str, Any] = store.types
    empty = np.empty(0)

    def joint_state(header: Any, names: list[str], position: Array, effort: Array = empty) -> Any:
        return types[JOINT_STATE](header, names, position, empty, effort)

    def messages(header: Any, row: int) -> dict[str, Any]:
        names, position = trajectory.names, trajectory.positions[row]
        if trajectory.is_pose:
            x, y, z, qw, qx, qy, qz = (position[names.index(name)] for name in POSE_NAMES)
            place = types["geometry_msgs/msg/Point"](x, y, z)
            turn = types["geometry_msgs/msg/Quaternion"](qx, qy, qz, qw)
            pose = types["geometry_msgs/msg/Pose"](place, turn)
            topics = {"/tool_pose": types[POSE_STAMPED](header, pose)}
        else:
            topics = {"/joint_states": joint_state(header, names, position)}
        if trajectory.gripper is not None:
            opening = trajectory.gripper[row : row + 1]
            topics["/gripper"] = joint_state(header, [GRIPPER_FRACTION], opening)
        if trajectory.effort is not None:
            marked = types["std_msgs/msg/Header"](header.stamp, SIGNED)
            topics[EFFORT_TOPIC] = joint_state(marked, names, empty, trajectory.effort[row])
        return topics

    time = trajectory.time - np.nanmin(trajectory.time)
    with Writer(folder / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        links = {}
        for row in np.flatnonzero(np.isfinite(time)).tolist():
            at = round(time[row] * NANOSECONDS)
            stamp = types["builtin_interfaces/msg/Time"](*divmod(at, NANOSECONDS))
            for topic, message in messages(
                types["std_msgs/msg/Header"](stamp, "base"), row
            ).items():
                kind = message.__msgtype__
                if topic not in links:
                    links[topic] = bag.add_connection(topic, kind, typestore=store)
                bag.write(links[topic], at, store.serialize_cdr(message, kind))
    return next((folder / "bag").glob("*.mcap"))
