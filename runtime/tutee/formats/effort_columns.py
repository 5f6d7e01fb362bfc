"""Finds external torques and wrenches among columns, and gives them as a trajectory's effort."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.formats.columns import EFFORT_SUFFIX, Column
from tutee.formats.options import Arm, ReadOptions
from tutee.formats.vocabulary import JOINT, TOOL, is_commanded, is_gripper
from tutee.motion.trajectory import POSE_NAMES, Trajectory
from tutee.world.poses import IDENTITY, compose, joint_motion, rotate

WRENCH_NAMES = ("fx", "fy", "fz", "tx", "ty", "tz")
FORCE, TORQUE = {"f", "force", "forces"}, {"t", "m", "tau", "torque", "torques", "moment"}
# libfranka reports what the arm exerts, and tutee what is exerted on the arm.
EXERTED_BY_THE_ARM = re.compile(r"tau_ext_hat|_F_ext_hat")
# 0.1.0 exported a Franka's effort with libfranka's sign, so a Franka's is now marked as ours.
FRANKA_JOINT, SIGNED = re.compile(r"fr3_joint\d"), "signed"
KNOWN_FRAMES = {r"actual_TCP_force|O_F_ext_hat|base|world": "base", r"K_F_ext_hat|tool": "tool"}


class Wrench(NamedTuple):
    """What the surroundings exert on the tool."""

    values: Array  # (samples, 6): newtons along x y z, then newton metres about them
    frame: str  # whose axes those are: base or tool


def effort_label(name: str, is_signed: bool = True) -> str:
    mark = f" {SIGNED}" if is_signed and FRANKA_JOINT.fullmatch(name) else ""
    return name + mark + EFFORT_SUFFIX


def find_efforts(columns: Sequence[Column], names: Sequence[str], notes: list[str]) -> list[Column]:
    """A column of external effort for each name, or none. A motor's own torque is not external."""
    by_name = {column.name: column for column in columns}
    if all(effort_label(name) in by_name for name in names):
        return [by_name[effort_label(name)] for name in names]
    if all(effort_label(name, is_signed=False) in by_name for name in names):
        notes.append(
            "The effort was left out: tutee 0.1.0 exported a Franka's with the opposite sign. To "
            "make the skill press, tell it a force with `tutee press`."
        )
        return []
    external = [
        column
        for column in columns
        if {"ext", "external"} & set(column.words)
        and {"tau", "torque", "torques", "effort"} & set(column.words)
        and any(map(str.isdecimal, column.words))
    ]
    numbers = [re.findall(r"\d+", name) for name in names]
    if len(external) != len(names) or not all(numbers):
        return []
    external.sort(key=lambda column: int(re.findall(r"\d+", column.name)[-1]))
    return [external[rank] for rank in np.argsort(np.argsort([int(n[-1]) for n in numbers]))]


def find_wrench(columns: Sequence[Column]) -> dict[int, Column]:
    """The columns of one wrench, by their places in WRENCH_NAMES. It has a force, at least."""
    sensors: dict[tuple[str, ...], dict[int, Column]] = defaultdict(dict)
    arrays: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    for column in columns:
        if not column.words or is_commanded(column.name) or is_gripper(column.name):
            continue
        if column.unit not in ("", "n", "nm", "n m", "n.m", "n*m"):
            continue
        *stem, last = column.words
        if last.isdecimal():
            arrays[tuple(stem)].append(column)
        elif found := re.fullmatch(r"([ftm]?)([xyz])", last):
            said = {found[1], *stem}
            if said & (FORCE | TORQUE):
                place = "xyz".index(found[2]) + 3 * (found[1] != "f" and bool(said & TORQUE))
                sensors[_sensor(stem)].setdefault(place, column)
    for key, members in arrays.items():
        said = set(key)
        if len(members) == 6 and (said & {"wrench", "ft"} or said & FORCE) and not said & JOINT:
            sensors[key] = dict(enumerate(members))
        elif len(members) == 3 and said & (FORCE | TORQUE) and (said & TOOL or len(said) == 1):
            sensors[_sensor(key)] |= enumerate(members, 3 * bool(said & TORQUE))
    complete = (parts for parts in sensors.values() if min(parts) < 3)
    return max(complete, key=len, default={})


def _sensor(stem: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in stem if word not in FORCE | TORQUE)


def sign_of(column: Column) -> int:
    return -1 if EXERTED_BY_THE_ARM.search(column.name) else 1


def frame_of(column: Column, options: ReadOptions, notes: list[str]) -> str:
    known = (frame for pattern, frame in KNOWN_FRAMES.items() if re.search(pattern, column.name))
    if frame := options.wrench_frame or next(known, None):
        return frame
    notes.append(
        f"The wrench in {column.name} and the rest was assumed to act on the tool, along the "
        "base's axes. If its axes turn with the tool, give --wrench-frame tool."
    )
    return "base"


def effort_of(wrench: Wrench, trajectory: Trajectory, arm: Arm | None) -> Array | None:
    """The wrench as each coordinate feels it, or None where that needs the arm's geometry.

    A pose has the force under x, y and z, and the torque under qx, qy and qz.
    """
    names, positions = trajectory.names, trajectory.positions
    if set(names) <= set(POSE_NAMES):
        if wrench.frame == "tool" and not trajectory.is_pose:
            return None
        turns = [names.index(name) for name in POSE_NAMES[3:] if name in names]
        parts = np.hstack([*_in_base(wrench, positions[:, turns]), np.zeros((len(positions), 1))])
        return parts[:, [["x", "y", "z", "qx", "qy", "qz", "qw"].index(name) for name in names]]
    if arm is None or arm.geometry is None or sorted(names) != sorted(arm.joints):
        return None
    # The transposed Jacobian, from each joint's place and axis in the base frame.
    frame, joints = np.tile(IDENTITY, (len(positions), 1)), {}
    for joint in arm.geometry["joints"]:
        frame = compose(frame, joint["origin"])
        slides = joint["type"] == "prismatic"
        joints[joint["name"]] = frame[:, :3], rotate(frame[:, 3:], joint["axis"]), slides
        position = positions[:, names.index(joint["name"])]
        frame = compose(frame, joint_motion(joint["axis"], slides, position))
    tool = compose(frame, arm.geometry["tool"])
    force, torque = _in_base(wrench, tool[:, 3:])
    return np.column_stack(
        [
            (axis * (force if slides else torque + np.cross(tool[:, :3] - place, force))).sum(1)
            for place, axis, slides in map(joints.__getitem__, names)
        ]
    )


def _in_base(wrench: Wrench, orientations: Array) -> tuple[Array, Array]:
    force, torque = wrench.values[:, :3], wrench.values[:, 3:]
    if wrench.frame == "base":
        return force, torque
    return rotate(orientations, force), rotate(orientations, torque)
