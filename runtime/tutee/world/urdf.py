"""Reads a URDF's joints, and finds those between the base and the tool."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses

TOOL_NAMES = ("tool", "tcp", "tool0")  # links that say by their name that they are the tool
TOOL_NAME_ENDING = re.compile(r"_(tool|tcp|tool0)$")  # as with a robot's prefix
FINGER = re.compile("finger|jaw|claw|knuckle", re.IGNORECASE)
WRIST = re.compile("wrist|roll|pitch|yaw|rot|twist|turn|tilt|lift", re.IGNORECASE)
MOVING = ("revolute", "continuous", "prismatic")
MAX_JOINTS = 500  # of the whole robot, fixed ones included
LARGEST = 1e9  # metres or radians; some URDFs write the largest float for "no limit"


@dataclass(frozen=True)
class Joint:
    """A moving joint. `origin` is its pose in the frame of the moving joint before it."""

    name: str
    slides: bool
    origin: Array
    axis: Array
    lower: float
    upper: float
    velocity: float


def read_chain(text: str, tool: str | None, names: Sequence[str]) -> tuple[list[Joint], Array]:
    """The moving joints from the base outwards, and the tool's pose in the last one's frame."""
    above = joints_above(parse(text))
    tool = tool or _find_tool(above, names)
    if tool not in above:
        raise InputError(f"No joint leads to a link {tool!r}. The URDF has {', '.join(above)}.")
    joints, pending = [], np.array(poses.IDENTITY)
    for element in _path(above, tool):
        pending = poses.compose(pending, read_origin(element))
        if element.get("type") != "fixed":
            joints.append(_joint(element, pending))
            pending = np.array(poses.IDENTITY)
    return joints, pending


def parse(text: str) -> Element:
    try:
        return ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, UnicodeEncodeError) as error:
        raise InputError(f"The URDF is not XML ({error}). Give the text of a .urdf file.") from None


def joints_above(robot: Element) -> dict[str, Element]:
    """The joint that leads to each link."""
    if any("xacro" in element.tag for element in robot):
        raise InputError("The URDF still holds xacro macros. Expand it with `xacro` first.")
    above = {link_name(joint, "child"): joint for joint in robot.findall("joint")}
    if len(above) > MAX_JOINTS:
        raise InputError(f"The URDF has over {MAX_JOINTS} joints. Give one of the arm alone.")
    return above


def _path(above: dict[str, Element], link: str) -> list[Element]:
    path: list[Element] = []
    while link in above:
        if len(path) == len(above):
            raise InputError(f"The URDF's joints form a loop at {link}. It has to be a tree.")
        path.append(above[link])
        link = link_name(above[link], "parent")
    return path[::-1]


def _find_tool(above: dict[str, Element], names: Sequence[str]) -> str:
    """The one link that can be meant: one that is called a tool, or the arm's only end."""
    paths = {link: _path(above, link) for link in above}
    links = [link for link, path in paths.items() if not names or _moving(path) == set(names)]
    for name in TOOL_NAMES:
        if name in links:
            return name
    if not names:  # leave out the gripper's fingers, and frames on the base
        on_arm = [k for k in links if _moving(paths[k]) and not any(map(_is_finger, paths[k]))]
        links = on_arm or links
    parents = {link_name(above[link], "parent") for link in links}
    ends = [link for link in links if link not in parents]
    if len(named := [end for end in ends if TOOL_NAME_ENDING.search(end)]) == 1:
        return named[0]
    if len(ends) > 1:
        raise InputError(f"The URDF ends in {', '.join(ends)}. Name the one that is the tool.")
    if not ends:
        raise InputError(
            f"The URDF has no chain of the joints {list(names)}. "
            f"Its moving joints are {sorted(_moving(list(above.values())))}."
        )
    return ends[0]


def _is_finger(joint: Element) -> bool:
    """A link called "gripper" is often the whole hand, so only a joint of that name counts."""
    name = joint.get("name", "")
    is_named = "gripper" in name.lower() or FINGER.search(f"{name} {link_name(joint, 'child')}")
    return joint.get("type") != "fixed" and bool(is_named) and not WRIST.search(name)


def _moving(joints: list[Element]) -> set[str]:
    return {joint.get("name", "") for joint in joints if joint.get("type") != "fixed"}


def _joint(element: Element, origin: Array) -> Joint:
    name = element.get("name", "")
    kind = "mimic" if element.find("mimic") is not None else element.get("type")
    if kind not in MOVING:
        raise InputError(
            f"{name} is a {kind} joint. Between the base and the tool, "
            "joints must be revolute, continuous, prismatic or fixed."
        )
    axis, (lower, upper) = read_axis(element), read_range(element)
    if lower >= upper:
        raise InputError(f"{name} has no range. Give it <limit lower=... upper=...> in the URDF.")
    velocity = read_numbers(element, "limit", "velocity", [0])[0] or math.inf
    return Joint(name, kind == "prismatic", origin, axis, lower, upper, velocity)


def read_axis(joint: Element) -> Array:
    axis = read_numbers(joint, "axis", "xyz", [1, 0, 0])
    if np.linalg.norm(axis) < 1e-9:
        name = joint.get("name")
        raise InputError(f"The axis of {name} is 0 0 0. Give it a direction in the URDF.")
    return np.asarray(axis / np.linalg.norm(axis))


def read_range(joint: Element) -> tuple[float, float]:
    if joint.get("type") == "continuous":
        return -math.inf, math.inf
    lower, upper = (read_numbers(joint, "limit", side, [0])[0] for side in ("lower", "upper"))
    return lower, upper


def read_origin(joint: Element) -> Array:
    angles = read_numbers(joint, "origin", "rpy", [0, 0, 0])
    roll, pitch, yaw = poses.from_rotation_vectors(np.diag(angles))
    turn = poses.multiply(yaw, poses.multiply(pitch, roll))
    return np.concatenate([read_numbers(joint, "origin", "xyz", [0, 0, 0]), turn])


def link_name(joint: Element, role: str) -> str:
    element = joint.find(role)
    if element is None or not element.get("link"):
        raise InputError(f"The URDF's joint {joint.get('name')} has no <{role} link=...>.")
    return element.attrib["link"]


def read_numbers(joint: Element, tag: str, attribute: str, default: list[float]) -> Array:
    element = joint.find(tag)
    text = None if element is None else element.get(attribute)
    what = f"<{tag} {attribute}={text!r}> of the URDF's {joint.tag} {joint.get('name')}"
    numbers = poses.finite(text.split() if text else default, what)
    if len(numbers) != len(default):
        raise InputError(f"{what} has {len(numbers)} numbers; it needs {len(default)}.")
    if tag != "limit" and np.abs(numbers).max() > LARGEST:
        raise InputError(f"{what} is too large. Give metres and radians.")
    return numbers.clip(-LARGEST, LARGEST)
