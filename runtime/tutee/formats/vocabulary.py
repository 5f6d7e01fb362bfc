"""The words that loggers put into columns' names, by what they say the column holds."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME = _set("t ts time times timestamp timestamps stamp stamps datetime elapsed tout ipoc")
GRIPPER = _set("gripper grip finger fingers jaw knuckle")
GRIPPER_STATES = {"open": 1, "opened": 1, "closed": 0, "close": 0, "true": 1, "false": 0}
JOINT = _set(
    "j q qs qpos jpos jp jnt jt joint joints jointpos jointangle jointangles axis axes theta θ "
    "rax revolute angle angles dof aipos aspos achse gelenk axe eje giunto 关节 関節 軸 轴"
)
# These number an arm's joints in some logs, and something else in others.
PROBABLY_JOINT = _set("a m th ax ang phi motor motors servo actuator link encoder enc")
# Parts of an arm, which tell one of its joints from another.
ARM_PARTS = _set(
    "base waist shoulder elbow wrist forearm upperarm upper lower pan lift flex roll pitch yaw "
    "rotate rotation twist swing tilt turret rail"
)
YASKAWA_AXES = "sleurbt"  # from the base outwards; only seven-axis arms have E
# These say that a column holds a position, but not of what.
UNSPECIFIC = _set(
    "position positions pos p state states obs observation observations data value values val col "
    "column var arr traj trajectory path demo waypoint waypoints point points config y "
    "ys dim signals out yout simout motion recording demos trajectories configs configuration"
)
MEASURED = _set(
    "actual act measured meas msr real present current feedback fb filtered filt smooth smoothed "
    "cur curr raw sensed field robot arm follower puppet slave main receive recv"
)
COMMANDED = _set(
    "target cmd command commanded commands desired des setpoint ref reference goal action actions "
    "leader master next aspos rsol sent send planned"
)
SIDES = _set("left right")
TOOL = _set("tcp ee eef tool end effector endeffector flange tip hand cart cartesian rist rsol")
OTHER_THINGS = _set("object obj cube part box camera cam marker base odom linear wheel")
POSE = _set("pose poses transform tf xyz translation")
ORIENTATION = _set("quat quaternion ori orientation rot rotation euler eul rpy rotvec")
NOT_A_POSITION = re.compile(
    r"v[xyz]?|q?vel|velocity|velocities|speeds?|qd+|d+q|q?d?dot|q?acc|accel|accelerations?|jerk"
    r"|efforts?|torques?|trq|tau|f[xyz]|forces?|wrench|moments?|load|pwm|power|currents|macur"
    r"|voltages?|temp|temperatures?|gyro|imu|mag|angular|stiffness|damping|gains?|k[pid]"
    r"|err|errors?|delta|diff|offsets?|corr|[ar]korr|limits?|min|max|sin|cos|std|covariance"
    r"|index|idx|seq|sample|step|frame|row|id|unnamed|dt|date|notes?|comments?|modes?|status"
    r"|rate|count|counter|flags?|rewards?|dones?|success|episode|task|contact|collision"
)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The lower-case words and numbers of a name: "actualQ_0" has actual, q and 0."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=TCP)(?=[A-Za-z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def shared_start(names: Sequence[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in alike)


def is_gripper(name: str) -> bool:
    return not GRIPPER.isdisjoint(words(name))


@lru_cache(maxsize=4096)
def is_other_quantity(name: str) -> bool:
    """Whether the name says that it is no position, as for a velocity or a counter."""
    parts = words(name)
    for word in {"current", "cur"}.intersection(parts):  # a position is current, or a motor's
        later = parts[parts.index(word) :]
        if {"pos", "position", "positions", "pose", "angle", "angles", "q"}.isdisjoint(later):
            return True
    return any(map(NOT_A_POSITION.fullmatch, parts))


def is_part_of_pose(name: str) -> bool:
    """As gripper_x and gripper_pose_0 are, which say where a gripper is and not how far open."""
    parts = words(name)
    is_axis = re.fullmatch(r"[qrp]?[xyzw]|roll|pitch|yaw", "".join(parts[-1:]))
    return bool(is_axis) or not (POSE | ORIENTATION).isdisjoint(parts)


def is_commanded(name: str) -> bool:
    """Whether it is what the robot was told to do. libfranka writes q_d and q_c for that."""
    suffixed = re.search(r"(?<![a-zA-Z])(q|EE|theta|elbow)_[dc](?![a-zA-Z])", name)
    return bool(suffixed) or not COMMANDED.isdisjoint(words(name))
