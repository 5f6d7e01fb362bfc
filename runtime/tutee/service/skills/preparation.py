"""From a stored demonstration to a clean trajectory for this arm. It runs on worker threads."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError
from tutee.formats import check_units, match_joints
from tutee.formats.trajectory_bytes import unpack
from tutee.motion import POSE_NAMES, Trajectory, repair_jumps, trim_idle
from tutee.planning import LONGEST, Planner
from tutee.service.skills.records import Demo, Span
from tutee.world.body import GRIPPED

STILL = 1e-3  # radians or metres


def prepared(
    stored: Demo,
    planner: Planner,
    span: Span | None = None,
    notes: list[str] | None = None,
    uses_unchecked: bool = False,
) -> Trajectory:
    """Clean, in the arm's order, without its idle ends, and with only effort that can teach force.
    Repairs are added to `notes`."""
    kinematics = planner.kinematics
    demo = within(unpack(stored.trajectory), span)
    if not stored.teaches_force(uses_unchecked):
        demo = demo.replace(effort=None)
    if stored.orientation and is_position(demo):
        positions = np.hstack([demo.positions, np.tile(stored.orientation, (len(demo), 1))])
        names = [*map(str.lower, demo.names), *POSE_NAMES[3:]]
        effort = None if demo.effort is None else np.pad(demo.effort, ((0, 0), (0, 4)))
        demo = demo.replace(positions=positions, names=names, effort=effort)
    demo = match_joints(demo, kinematics.joints)
    demo, repairs = repair_jumps(demo, kinematics.lower, kinematics.upper)
    if notes is not None:
        notes += repairs
    check_units(demo, kinematics.lower, kinematics.upper)
    if demo.duration > LONGEST:
        raise InputError(
            f"This demonstration lasts {demo.duration:.3g} s, and a motion may last {LONGEST:g} s. "
            "If its times are not in seconds, import it with --units ms.",
            "too_long",
        )
    if demo.gripper is not None and (np.abs(demo.gripper - 0.5) > 0.6).any():
        raise InputError(
            "The gripper's values must lie between 0 (closed) and 1 (open). Scale them, or import "
            "with --gripper CLOSED,OPEN.",
            "wrong_units",
        )
    demo = trim_idle(demo)
    grips = demo.gripper is not None and np.ptp(demo.gripper) > GRIPPED
    if np.ptp(demo.positions, axis=0).max() < STILL and not grips:
        raise InputError(
            "Nothing moves in this demonstration. Guide the arm while it records, or check the "
            "file's columns.",
            "no_motion",
        )
    return demo


def among_objects(
    demos: Iterable[tuple[Demo, Span | None]], planner: Planner, uses_unchecked: bool = False
) -> Iterator[Trajectory]:
    """Those that were shown with objects in view, `prepared`."""
    for demo, span in demos:
        if unpack(demo.trajectory).objects:
            yield prepared(demo, planner, span, uses_unchecked=uses_unchecked)


def is_position(demo: Trajectory) -> bool:
    return sorted(map(str.lower, demo.names)) == ["x", "y", "z"]


def within(demo: Trajectory, span: Span | None) -> Trajectory:
    if span is None:
        return demo
    since = demo.time - np.nanmin(demo.time)
    return demo[(since >= span[0]) & (since <= span[1])]


def evenly(most: int, count: int) -> NDArray[np.int_]:
    """At most so many indices, from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)


def thinned(demo: Trajectory, most: int) -> Trajectory:
    return demo[evenly(most, len(demo))]


def as_tool_poses(demo: Trajectory, planner: Planner) -> Trajectory:
    if demo.is_pose:
        return demo
    tool, effort = planner.kinematics.forward(demo.positions), None
    if demo.effort is not None:  # the force goes under x y z, and the torque under qx qy qz
        effort = np.insert(planner.kinematics.wrench(demo.positions, demo.effort), 3, 0, axis=1)
    return demo.replace(positions=tool, names=POSE_NAMES, effort=effort)
