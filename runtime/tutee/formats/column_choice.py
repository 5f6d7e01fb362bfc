"""Decides which columns hold the motion. A column is a joint only on evidence."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

import numpy as np

from tutee.errors import InputError
from tutee.formats.columns import NAME_THE_COLUMNS, Column, Naming
from tutee.formats.joint_columns import JointGroup, JointLikelihood, joint_groups
from tutee.formats.options import ReadOptions, listed
from tutee.formats.pose_columns import PoseGroup, pose_groups
from tutee.formats.unnamed_poses import check_for_pose
from tutee.formats.vocabulary import POSE, TOOL, is_gripper

STILL = 0.01  # of the other group's travel

Group = TypeVar("Group", bound=JointGroup | PoseGroup)


def choose_motion(
    columns: Sequence[Column], options: ReadOptions, notes: list[str]
) -> list[Column] | PoseGroup:
    """The joints' columns, or else the tool's pose. `columns` are numbers, and no clocks."""
    candidates = [column for column in columns if column.may_be_position]
    if options.joints:
        return _asked_for(columns, options.joints)
    if options.objects:  # they share a frame with the tool's pose, which need not be the base
        tools = [pose for pose in pose_groups(candidates) if pose.is_tool and len(pose.columns) > 3]
        if tools:
            return _only(tools, [(not pose.is_commanded,) for pose in tools], notes)
    if options.arm and (named := _named_like_the_arm(columns, options.arm.joints)):
        return named
    if any(column.naming is Naming.QUOTED for column in candidates):  # as tutee's exports are
        return [column for column in candidates if not is_gripper(column.name)]
    poses = pose_groups(candidates)
    in_poses = {
        c
        for pose in poses
        if pose.has_position and not _may_be_joints(pose, options)
        for c in pose.columns
    }
    rest = [c for c in candidates if c not in in_poses and not is_gripper(c.name)]
    groups = [group for group in joint_groups(rest) if _has_values(group.columns)]
    if declared := [column for column in rest if column.naming is Naming.JOINT]:
        return declared

    poses = [pose for pose in poses if _has_values(pose.columns)]
    whole = [pose for pose in poses if pose.has_position and in_poses.issuperset(pose.columns)]
    if not (options.arm or whole) and _has_names_of_its_own(groups):
        return [column for column in rest if _has_values([column])]
    likely = [group for group in groups if group.evidence >= JointLikelihood.PROBABLE]
    arms = [group for group in likely if len(group.columns) > 2]
    measured_pose = any(not pose.is_commanded for pose in whole)
    arms = [group for group in arms if not (group.is_commanded and measured_pose)]
    if arms:
        joints = _best_joints(arms, options, notes)
        if not options.arm:
            _note_doubtful(joints, groups, notes)
        return joints
    unspecific = [
        g for g in groups if g.evidence is JointLikelihood.UNSPECIFIC and not _is_action(g)
    ]
    longer = [group for group in unspecific if len(group.columns) > 2]
    if any(len(group.columns) > 4 for group in longer):  # a bare x y z says less than they do
        whole = [pose for pose in whole if len(pose.columns) > 3]
    if whole:
        ranks = [(not p.is_commanded, p.is_tool, len(p.columns) > 3) for p in whole]
        return _only(whole, ranks, notes)
    if longer:
        return _best_joints(longer, options, notes)
    if len(poses) == 1 and set(poses[0].columns) == set(rest):
        return poses[0]
    # What is left has names of its own, which `match_joints` accepts only if the arm has them too.
    own = [g for g in groups if g.evidence or not g.is_numbered or len(g.columns) < 3]
    own = [group for group in own if not _is_action(group)]
    own = [group for group in own if not group.is_commanded] or own
    if sum(len(group.columns) for group in own if group.evidence) > 1:
        own = [group for group in own if group.evidence]
    unknown = [group for group in groups if group.is_numbered and len(group.columns) > 2]
    if unknown and sum(len(group.columns) for group in own) < 3:
        raise InputError(
            f"Nothing in their names says that {listed(g.pattern for g in unknown)} are joints. If "
            f"they are, give --joints '{unknown[0].pattern}'. Otherwise: {NAME_THE_COLUMNS}",
            "ambiguous_columns",
        )
    if not own:
        only_gripper = any(is_gripper(column.name) for column in candidates)
        fact = "It holds a gripper and no arm" if only_gripper else "No column holds positions"
        raise InputError(f"{fact}. {NAME_THE_COLUMNS}")
    chosen = {column for group in own for column in group.columns}
    return [column for column in rest if column in chosen and _has_values([column])]


def _has_names_of_its_own(groups: Sequence[JointGroup]) -> bool:
    """As slew, boom, stick, roll, pitch and yaw do, where the few known words are not the arm."""
    known = sum(len(group.columns) for group in groups if group.evidence)
    unknown = sum(len(group.columns) for group in groups) - known
    return 0 < known <= min(unknown, 3) and not any(group.is_numbered for group in groups)


def _note_doubtful(joints: list[Column], groups: Sequence[JointGroup], notes: list[str]) -> None:
    """Without an arm to ask, a lone column beside fewer than six joints may be one more."""
    lone = [g.columns[0].name for g in groups if len(g.columns) == 1 and not g.is_commanded]
    if lone and len(joints) < 6:
        notes.append(
            f"{listed(column.name for column in joints)} were read as joints, and not "
            f"{listed(lone)}. If there are more joints, name them all with --joints."
        )


def _may_be_joints(pose: PoseGroup, options: ReadOptions) -> bool:
    """position_0 to position_2 may be those of an arm with three joints."""
    said = pose.columns[0].words
    bare = len(pose.columns) == 3 and said[-1].isdecimal() and (TOOL | POSE).isdisjoint(said)
    return bare and (options.arm is None or len(options.arm.joints) == 3)


def _is_action(group: JointGroup) -> bool:
    """A policy's bare actions are often changes, and not positions."""
    is_vague = group.evidence < JointLikelihood.NAMED
    return is_vague and group.columns[0].words[0] in ("action", "actions")


def _has_values(columns: Sequence[Column]) -> bool:
    series = (column.load() for column in columns)
    return any(not (np.isnan(values[:1]).all() and np.isnan(values).all()) for values in series)


def _asked_for(columns: Sequence[Column], patterns: Sequence[str]) -> list[Column]:
    """The columns that --joints names, as whole names, patterns with *, or parts of names."""
    chosen: list[Column] = []
    for pattern in patterns:
        wanted = pattern.lower().replace("[", "[[]")
        found = [column for column in columns if fnmatchcase(column.name.lower(), wanted)]
        found = found or [c for c in columns if fnmatchcase(c.name.lower(), f"*{wanted}*")]
        if len(found) > 1:
            found = [c for c in found if c.may_be_position and not is_gripper(c.name)] or found
            groups = joint_groups(found)
            best = max(map(_rank, groups))
            kept = {c for g in groups if _rank(g) == best or best[0] < 1 for c in g.columns}
            found = [column for column in found if column in kept]
        if not found:
            names = listed(column.name for column in columns)
            raise InputError(f"No column matches --joints {pattern}. There are: {names}.")
        chosen += [column for column in found if column not in chosen]
    return chosen


def _named_like_the_arm(columns: Sequence[Column], joints: Sequence[str]) -> list[Column]:
    """With any others of their group, since a seventh joint shows that it is another arm's log."""
    wanted = {joint.lower() for joint in joints}
    real = [column for column in columns if column.naming is not Naming.MADE_UP]
    named = [column for column in real if column.name.lower() in wanted]
    if len(named) != len(wanted) or len({column.name.lower() for column in named}) != len(wanted):
        return []
    others = [c for c in real if c not in named and c.may_be_position and not is_gripper(c.name)]
    plain = {replace(column, naming=Naming.LABEL): column for column in (*named, *others)}
    groups = [g for g in joint_groups(list(plain)) if g.is_numbered]
    members = [[plain[column] for column in group.columns] for group in groups]
    alike = {c for group in members if set(group) & set(named) for c in group if _has_values([c])}
    return [column for column in real if column in named or column in alike]


def _rank(group: JointGroup) -> tuple[int, ...]:
    usable = group.evidence > JointLikelihood.NONE
    return usable, not group.is_commanded, group.evidence, -group.unusual_words


def _best_joints(groups: list[JointGroup], options: ReadOptions, notes: list[str]) -> list[Column]:
    count = len(options.arm.joints) if options.arm else 0
    group = _only(groups, [(*_rank(g), len(g.columns) == count) for g in groups], notes)
    if group.evidence < JointLikelihood.NAMED and not options.columns:
        check_for_pose(group.columns, notes)
    joints = [column for column in group.columns if _has_values([column])]
    if len(joints) == 7 and count in (5, 6) and not any(c.load().any() for c in joints[count:]):
        notes.append(
            f"Of seven joints, {count} were read. The rest are zero, as an xArm pads them."
        )
        return joints[:count]
    return joints


def _only(groups: list[Group], ranks: Sequence[tuple[int, ...]], notes: list[str]) -> Group:
    """The group of the best rank. Among equals, copies count once and an arm at rest not at all."""
    best = [group for group, rank in zip(groups, ranks, strict=True) if rank == max(ranks)]
    first = best[0]
    tied = [first, *(group for group in best[1:] if not _same_values(group, first))]
    if len(tied) == 1:
        return first
    travels = [max(map(_travel, group.columns)) for group in tied]
    moving = [g for g, travel in zip(tied, travels, strict=True) if travel > STILL * max(travels)]
    if len(moving) == 1:
        notes.append(f"{_called(moving[0])} was read, since the other arm's columns do not move.")
        return moving[0]
    way_out = NAME_THE_COLUMNS
    if isinstance(first, JointGroup):
        way_out = f"Choose one, as in --joints '{first.pattern}'. Or: {NAME_THE_COLUMNS}"
    raise InputError(
        f"Any of {listed(map(_called, tied))} could be the motion. {way_out}", "ambiguous_columns"
    )


def _same_values(one: Group, other: Group) -> bool:
    return len(one.columns) == len(other.columns) and all(
        np.array_equal(a.load(), b.load(), equal_nan=True)
        for a, b in zip(one.columns, other.columns, strict=True)
    )


def _travel(column: Column) -> float:
    values = column.load()
    values = values[np.abs(values) < 1e30]
    return float(np.ptp(values)) if len(values) else 0.0


def _called(group: JointGroup | PoseGroup) -> str:
    return group.pattern if isinstance(group, JointGroup) else group.columns[0].name
