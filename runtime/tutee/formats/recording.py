"""Turns an episode's columns, whatever file held them, into a checked trajectory in SI units."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats import effort_columns
from tutee.formats.clocks import check_advances, is_clock, read_clock
from tutee.formats.column_choice import choose_motion
from tutee.formats.columns import (
    EFFORT_SUFFIX,
    NAME_THE_COLUMNS,
    PRESUMED_TIME,
    Column,
    Episode,
    Naming,
)
from tutee.formats.effort_columns import WRENCH_NAMES, Wrench
from tutee.formats.gripper_column import find_gripper, read_opening
from tutee.formats.joint_columns import yaskawa_axes
from tutee.formats.joint_matching import joint_order
from tutee.formats.joint_name_rows import pair_names_with_positions
from tutee.formats.object_columns import read_objects
from tutee.formats.options import ReadOptions, listed
from tutee.formats.pose_columns import PoseGroup, read_pose
from tutee.formats.units import kind_of_unit
from tutee.formats.vocabulary import is_commanded
from tutee.motion.jumps import MIN_SAMPLES, repair_jumps
from tutee.motion.trajectory import POSE_NAMES, Trajectory

WAYPOINT_SPEED, SHORTEST_MOVE = 0.5, 0.5  # rad/s and s, for waypoints that have no times
BLOCK = 4096  # rows
# Units that a maker's logs have, and do not write down.
USUAL_UNITS = {
    r"(?i).*\b(RIst|RSol)[._ /]?[XYZ]": "mm",  # KUKA RSI
    r"(?i).*\b((RIst|RSol)[._ /]?[ABC]|A[IS]Pos[._ /]?A\d)": "deg",
    r"(?i).*\bIPOC": "ms",
    r".*time_from_start": "s",
}

LIBFRANKA_RATES = {"success_rate", "success rate"}  # the second column of its logs

Rows = NDArray[np.intp] | slice


@dataclass(frozen=True)
class Recording:
    """A demonstration from a file, and how it was read.

    columns  each column's name, with what it was taken for
    notes    what was assumed, repaired or left out
    wrench   the file's, if it has one. The trajectory's effort is made from it where possible
    """

    trajectory: Trajectory
    episode: int = 0
    task: str = ""
    columns: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    wrench: Wrench | None = None


def interpret(episode: Episode, options: ReadOptions) -> Recording:
    notes = list(episode.notes)
    columns = _with_conventions(pair_names_with_positions(episode.columns))
    if options.arm:
        columns = _with_whole_names(columns, options.arm.joints)
    clocks = [column for column in columns if is_clock(column)]
    numbers = [c for c in columns if c not in clocks and not c.categories]
    tracks, object_roles = read_objects(numbers, options, notes)
    numbers = [column for column in numbers if column not in object_roles]
    motion = choose_motion(
        [c for c in numbers if not c.name.endswith(EFFORT_SUFFIX)], options, notes
    )
    if isinstance(motion, PoseGroup):
        names, positions, roles = read_pose(motion, options, notes)
    else:
        names, positions, roles = _read_joints(motion, options)
    first = next(iter(roles))
    roles |= object_roles
    others = [column for column in numbers if column not in roles]

    rows = _rows_with_positions(positions, others)
    time = _read_time(episode, clocks, first, positions, rows, options, roles, notes)
    positions = _resampled(positions, time, rows)
    trajectory = Trajectory(
        time[rows], positions, names, objects={name: track[rows] for name, track in tracks.items()}
    )
    if episode.may_be_waypoints and len(trajectory) < MIN_SAMPLES:
        _check_waypoints(trajectory)
    if episode.may_be_waypoints and not (clocks or options.rate or episode.rate):
        trajectory.keyframes = tuple(trajectory.time.tolist())

    if gripper := find_gripper(others, first):
        opening, roles[gripper] = read_opening(gripper, options, notes)
        if opening is not None:
            trajectory.gripper = _resampled(opening[:, None], time, rows)[:, 0]
    wrench = None
    if efforts := effort_columns.find_efforts(others, names, notes):
        signed = [effort_columns.sign_of(column) * column.load() for column in efforts]
        trajectory.effort = _resampled(np.column_stack(signed), time, rows)
        roles |= dict.fromkeys(efforts, "external effort")
    elif parts := effort_columns.find_wrench(others):
        values = np.zeros((len(time), len(WRENCH_NAMES)))
        for place, column in parts.items():
            values[:, place] = effort_columns.sign_of(column) * column.load()
        frame = effort_columns.frame_of(parts[min(parts)], options, notes)
        wrench = Wrench(_resampled(values, time, rows), frame)
        roles |= {c: f"wrench {WRENCH_NAMES[at]}, {frame} frame" for at, c in parts.items()}

    trajectory, wrench = _checked(trajectory, wrench, options, notes)
    unknown = [c.name for c in others if c not in roles and c.may_be_position]
    if set(names) == {"x", "y", "z"} and unknown:
        notes.append(f"Only x, y and z were read, and not {listed(unknown)}. {NAME_THE_COLUMNS}")
    report = [(column.name, roles.get(column) or _why_left_out(column)) for column in columns]
    return Recording(trajectory, episode.number, episode.task, report, notes, wrench)


def _check_waypoints(trajectory: Trajectory) -> None:
    """A missing sample can be bridged, but a missing waypoint changes the path."""
    known = np.isfinite(np.column_stack([trajectory.time, trajectory.positions]))
    if not known.all():
        raise InputError(
            f"Waypoint {np.argwhere(~known)[0, 0] + 1} lacks a position or its time. Complete it, "
            "or remove it."
        )


def _with_conventions(columns: list[Column]) -> list[Column]:
    """Adds what is known of particular makers' logs."""
    names = {column.name for column in columns}
    is_libfranka = not LIBFRANKA_RATES.isdisjoint(names) and any("q_d[0]" in n for n in names)
    axes = yaskawa_axes(columns)

    def known(column: Column) -> Column:
        if is_libfranka and column.name in ("time", "duration"):
            return replace(column, name="time", usual_unit="ms")
        if column in axes and len(axes) <= 7:
            return replace(column, naming=Naming.JOINT)
        usual = (
            unit for pattern, unit in USUAL_UNITS.items() if re.fullmatch(pattern, column.name)
        )
        return replace(column, usual_unit=unit) if (unit := next(usual, "")) else column

    return list(map(known, columns))


def _with_whole_names(columns: list[Column], joints: Sequence[str]) -> list[Column]:
    """An ending such as the _m of shoulder_m is no unit if the arm has a joint of that name."""
    names = {joint.lower(): joint for joint in joints}

    def whole(column: Column) -> Column:
        joint = names.get(f"{column.name}_{column.unit}".lower())
        return replace(column, name=joint, unit="") if joint else column

    return list(map(whole, columns))


def _read_joints(
    columns: list[Column], options: ReadOptions
) -> tuple[list[str], Array, dict[Column, str]]:
    """Their names, their values in radians or metres, and what each column was taken for."""
    names = [column.name for column in columns]
    topics = [re.fullmatch(r"/.+/([^/]+)/position", name) for name in names]  # PlotJuggler
    if len(short := {found[1]: None for found in topics if found}) == len(names):
        names = list(short)
    sizes = np.array([_unit_size(column, options) for column in columns])
    values = _side_by_side([column.load() for column in columns])
    order = joint_order(names, options.arm.joints) if options.arm else None
    targets = dict(zip(order, options.arm.joints, strict=True)) if order and options.arm else {}
    roles = {
        column: f"joint {targets.get(at, names[at])}"
        + ", presumed" * (column.naming is Naming.MADE_UP)
        + ", from degrees" * bool(sizes[at] == np.pi / 180)
        for at, column in enumerate(columns)
    }
    return names, values if (sizes == 1).all() else values * sizes, roles


def _side_by_side(series: list[Array]) -> Array:
    """As `np.column_stack`, but in blocks that stay in the cache, which is faster for long ones."""
    table = np.empty((len(series[0]), len(series)))
    for first in range(0, len(table), BLOCK):
        for index, values in enumerate(series):
            table[first : first + BLOCK, index] = values[first : first + BLOCK]
    return table


def _unit_size(column: Column, options: ReadOptions) -> float:
    """The radians or metres in one unit of a joint."""
    if column.name in POSE_NAMES[3:]:
        return 1.0
    kind = kind_of_unit(column.unit)
    if column.unit and kind not in ("angle", "length"):
        raise InputError(
            f"The unit of {column.name}, {column.unit!r}, is no angle or length that is known. "
            f"Use rad, deg, m, cm or mm. Or: {NAME_THE_COLUMNS}"
        )
    is_angle = column.name not in POSE_NAMES and ("angle" in options.units or column.usual_unit)
    unit = column.unit_of(kind or ("angle" if is_angle else "length"), options)
    return unit.size if unit else 1.0


def _rows_with_positions(positions: Array, others: Sequence[Column]) -> Rows:
    """All rows, unless the empty ones belong to other topics. Gaps are otherwise dropouts."""
    with np.errstate(all="ignore"):
        if not np.isnan(positions.sum()):
            return slice(None)
    present = ~np.isnan(positions)
    whole = np.count_nonzero(present, axis=1) == present.shape[1]
    if 2 * whole.sum() < present.sum(axis=0).min():  # the joints come in different rows
        return np.flatnonzero(present[:, present.sum(axis=0).argmax()])
    rows = np.flatnonzero(whole)
    if len(rows) < 2:
        return slice(None)
    gaps = np.diff(rows, prepend=-1, append=len(whole))
    if len(rows) > 2 and 2 * len(rows) <= len(whole) and gaps.max() <= 10 * np.median(gaps) > 10:
        return rows
    for column in others:
        with suppress(InputError):  # a bad cell does not matter in a column that is not used
            filled = ~np.isnan(column.load())
            if filled[~whole].any() and filled[whole].mean() < 0.5:
                return rows
    return slice(None)


def _resampled(values: Array, time: Array, rows: Rows) -> Array:
    """The values at the chosen rows, with those that came in other rows interpolated."""
    chosen = values[rows]
    if not isinstance(rows, slice):
        for index in np.flatnonzero(np.isnan(chosen).any(axis=0)):
            known = np.flatnonzero(np.isfinite(values[:, index]) & np.isfinite(time))
            known = known[np.argsort(time[known], kind="stable")]
            if len(known):
                chosen[:, index] = np.interp(time[rows], time[known], values[known, index])
    return chosen


def _read_time(
    episode: Episode,
    clocks: list[Column],
    beside: Column,
    positions: Array,
    rows: Rows,
    options: ReadOptions,
    roles: dict[Column, str],
    notes: list[str],
) -> Array:
    """Seconds for every row, from the rate, a clock, or the distances between waypoints."""
    if rate := options.rate or (None if clocks else episode.rate):
        everything = np.arange(len(positions))
        return np.interp(everything, everything[rows], np.arange(len(everything[rows])) / rate)
    if episode.may_be_waypoints and not clocks:
        notes.append(
            f"The waypoints have no times, so they were timed at {WAYPOINT_SPEED:g} rad/s. For "
            "samples at a fixed rate, give --rate."
        )
        steps = np.nan_to_num(np.abs(np.diff(positions, axis=0)).max(axis=1), posinf=0)
        return np.cumsum([0, *np.maximum(steps / WAYPOINT_SPEED, SHORTEST_MOVE)])
    time, used = read_clock(clocks, beside.name, options)
    check_advances(used[0], time[rows])
    count = len(options.arm.joints) if options.arm else 0
    if used[0].name == PRESUMED_TIME and positions.shape[1] == count - 1:
        raise InputError(
            f"It has {count} columns, which is one too few for the time and {count} joints. If "
            "there is no time column, give the samples per second with --rate.",
            "joint_mismatch",
        )
    roles |= dict.fromkeys(used, "time")
    return time


def _checked(
    trajectory: Trajectory, wrench: Wrench | None, options: ReadOptions, notes: list[str]
) -> tuple[Trajectory, Wrench | None]:
    """Cut to the span, checked for jumps, with its effort, and with time from 0."""
    arm, time = options.arm, trajectory.time
    order = joint_order(trajectory.names, arm.joints) if arm and not trajectory.is_pose else None
    if options.span:
        since = time - np.nanmin(time)
        trajectory = trajectory[(since >= options.span[0]) & (since <= options.span[1])]
    if len(trajectory) < 2:
        fact = "--span leaves" if options.span else "It holds"
        raise InputError(f"{fact} fewer than two samples. A motion needs at least two.")
    limits = []
    if arm and order:
        limits = [
            np.broadcast_to(end, len(order))[np.argsort(order)] for end in (arm.lower, arm.upper)
        ]
    try:
        trajectory, repairs = repair_jumps(trajectory, *limits)
        notes += repairs
    except InputError as error:
        if arm:
            raise
        notes.append(str(error))  # no arm is to follow it yet, so it can still be looked at
    if wrench:
        if len(trajectory) < len(time):
            by_time = np.argsort(time, kind="stable")
            kept = by_time[np.searchsorted(time[by_time], trajectory.time)]
            wrench = wrench._replace(values=wrench.values[kept])
        names = [arm.joints[at] for at in np.argsort(order)] if arm and order else trajectory.names
        trajectory.effort = effort_columns.effort_of(wrench, trajectory.replace(names=names), arm)
    trajectory.time = trajectory.time - (start := np.nanmin(trajectory.time))
    trajectory.keyframes = tuple(at - start for at in trajectory.keyframes if at >= start)
    return trajectory, wrench


def _why_left_out(column: Column) -> str:
    if column.categories:
        return "left out: text"
    if not column.words:
        return "left out"
    if is_clock(column):
        return "left out: a clock that is not needed"
    if not column.may_be_position:
        return "left out: not a position"
    return "left out: a command" if is_commanded(column.name) else "left out: not the motion"
