"""Finds a tool's pose among columns, and turns its orientation into a quaternion."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats import vocabulary as v
from tutee.formats.columns import NAME_THE_COLUMNS, Column, Naming
from tutee.formats.options import ROTATIONS, ReadOptions, listed
from tutee.formats.units import kind_of_unit
from tutee.motion.trajectory import POSE_NAMES
from tutee.world.poses import continuous, from_rotation_vectors, multiply

# Words that say nothing of whose pose it is.
TURNING = v.ORIENTATION | {"q", "r", "angle", "theta"}
GENERAL = v.POSE | TURNING | v.UNSPECIFIC | v.MEASURED | {"o", "t", "axis", "angles"}
NOT_THE_TOOL = v.OTHER_THINGS - {"marker"} | {"elbow", "wrist"}
ANGLES = ("roll", "pitch", "yaw", "a", "b", "c", "phi", "theta", "psi", "alpha", "beta", "gamma")
ROBOSUITE_TURN = r"robot\d_eef_quat"  # it writes every quaternion as x y z w
# Sets of orientation columns, with the rotation that their names settle, if they do.
ORIENTATIONS = {
    ("qw", "qx", "qy", "qz"): "wxyz",
    ("roll", "pitch", "yaw"): "rpy",
    ("a", "b", "c"): "ZYX",  # KUKA
    ("qw", "p", "r"): "rpy",  # FANUC's W, P and R
    ("qx", "qy", "qz"): "",
    ("phi", "theta", "psi"): "",
    ("alpha", "beta", "gamma"): "",
    ("0", "1", "2", "3"): "",
    ("0", "1", "2"): "",
}


@dataclass(eq=False)
class PoseGroup:
    """The columns of one thing's pose, by the part that each holds: x, qw, roll and so on."""

    owner: tuple[str, ...]
    parts: dict[str, Column] = field(default_factory=dict)
    matrix: list[Column] = field(default_factory=list)  # or the 16 cells of a transform

    @property
    def columns(self) -> list[Column]:
        return self.matrix or list(self.parts.values())

    @property
    def has_position(self) -> bool:
        return bool(self.matrix) or {"x", "y", "z"} <= self.parts.keys()

    @property
    def is_tool(self) -> bool:
        return not self.owner or not (v.TOOL | v.GRIPPER).isdisjoint(self.owner)

    @property
    def is_commanded(self) -> bool:
        return v.is_commanded(self.columns[0].name)


def pose_groups(columns: Sequence[Column]) -> list[PoseGroup]:
    """Every pose, or part of one, that the columns' names show."""
    groups: dict[tuple[str, ...], PoseGroup] = {}
    numbered: dict[tuple[str, ...], list[Column]] = defaultdict(list)

    def group_of(stem: Sequence[str]) -> PoseGroup:
        owner = tuple(word for word in stem if word not in GENERAL)
        return groups.setdefault(owner, PoseGroup(owner))

    for column in columns:
        if column.naming is not Naming.LABEL or {"joint", "joints"} & set(column.words):
            continue
        *stem, last = column.words
        if last.isdecimal():
            numbered[tuple(stem)].append(column)
        elif found := _part(column.words):
            group_of(found[1]).parts.setdefault(found[0], column)
    for key, members in sorted(numbered.items(), key=lambda item: -len(item[1])):
        members.sort(key=lambda column: int(column.words[-1]))
        if names := _numbered_parts(key, members):
            group = group_of(key)
            if len(members) == 16:
                group.matrix = members
            elif group.parts.keys().isdisjoint(names):
                group.parts |= zip(names, members, strict=False)

    found_groups = [g for g in groups.values() if g.columns and NOT_THE_TOOL.isdisjoint(g.owner)]
    placed = [group for group in found_groups if group.matrix or "x" in group.parts]
    for group in placed:  # as in ee_x, ee_y, ee_z, roll, pitch, yaw
        for other in found_groups:
            alike = other.is_tool and group.is_tool and other.is_commanded == group.is_commanded
            if (
                other not in placed
                and group.parts.keys() <= set("xyz")
                and (alike or not other.owner)
            ):
                group.parts |= other.parts
    return placed


def _part(parts: Sequence[str]) -> tuple[str, list[str]] | None:
    """Which part of a pose a name holds, and its other words."""
    for at in reversed(range(len(parts))):
        word, rest = parts[at], [*parts[:at], *parts[at + 1 :]]
        if word in ANGLES or (word in ("p", "r") and at == len(rest)):
            return (word, rest) if word != "c" or "ee" not in rest else None
        if found := re.fullmatch(r"([qroptu]?|rv|rot|quat|pos)([wxyz])", word):
            turning = found[1] in ("q", "r", "o", "rv", "rot", "quat") or found[2] == "w"
            turning = turning or not TURNING.isdisjoint(rest)
            return "q" * turning + found[2], rest
        if word not in GENERAL | v.COMMANDED | v.TOOL | v.SIDES:
            break
    return None


def _numbered_parts(stem: Sequence[str], members: list[Column]) -> Sequence[str]:
    """The parts of a pose that an array such as tcp_pose[6] or eef_quat[4] holds."""
    said, count = set(stem), len(members)
    is_pose = not (v.TOOL | v.POSE).isdisjoint(said)
    if not v.ORIENTATION.isdisjoint(said) or tuple(stem[-2:]) == ("axis", "angle"):
        return "0123"[:count] if count in (3, 4) else ""
    if count == 3 and (said == {"r"} or (is_pose and not said.isdisjoint({"angle", "angles"}))):
        return "012"
    if count == 4 and stem[-1:] == ("q",) and is_unit(members):
        return ("qw", "qx", "qy", "qz")  # ABB's q1 to q4, or q0 to q3
    if count == 3 and (is_pose or not {"pos", "position", "positions", "p"}.isdisjoint(said)):
        return "xyz"
    if is_pose and count in (6, 7, 8, 16) and said.isdisjoint(v.JOINT):
        return "xyz0123"[: 6 + (count > 6 and is_unit(members[3:7]))]
    return "xyz" if count == 16 and _is_transform(members) else ""


def _is_transform(columns: Sequence[Column]) -> bool:
    """Whether sixteen cells have 0 0 0 1 as their last row or column."""
    return bool((columns[15].load() == 1).all()) and any(
        not any(column.load().any() for column in edge)
        for edge in (columns[12:15], columns[3:12:4])
    )


def is_unit(columns: Sequence[Column]) -> bool:
    with np.errstate(all="ignore"):
        norms = np.linalg.norm([column.load() for column in columns], axis=0)
    return bool((np.abs(norms - 1) < 0.02).mean() > np.isfinite(norms).mean() / 2)


def read_pose(
    group: PoseGroup, options: ReadOptions, notes: list[str]
) -> tuple[list[str], Array, dict[Column, str]]:
    """The names and SI values of a pose or a position, and what each column was taken for."""
    if group.matrix:
        scale = _metres(group.matrix[0], options)
        roles = dict.fromkeys(group.matrix, "pose, as a 4 × 4 matrix")
        return list(POSE_NAMES), _from_matrices(group.matrix, scale), roles
    place = {part: column for part, column in group.parts.items() if part in ("x", "y", "z")}
    values = {part: column.load() * _metres(column, options) for part, column in place.items()}
    roles = {column: f"position {part}" for part, column in place.items()}
    parts = next((parts for parts in ORIENTATIONS if group.parts.keys() >= set(parts)), None)
    if parts is None or len(place) < 3:
        if len(group.parts) > len(place):
            raise InputError(
                f"{listed(column.name for column in group.columns)} are only part of a pose. It "
                "needs x, y and z, and then three angles, a quaternion or neither. "
                + NAME_THE_COLUMNS
            )
        if options.rotation:
            raise InputError(
                "--rotation is given, but no column's name says that it holds the orientation. "
                "Name them all, as in --columns t,x,y,z,rx,ry,rz."
            )
        return list(values), np.column_stack(list(values.values())), roles
    turning = [group.parts[part] for part in parts]
    rotation = _rotation(turning, ORIENTATIONS[parts], options, notes)
    roles |= dict.fromkeys(turning, f"orientation ({rotation})")
    if rotation not in (ORIENTATIONS[parts], "rotvec", "rpy", "wxyz", "xyzw"):
        turning = [group.parts[part] for part in _euler_order(group, parts, rotation)]
    values |= zip(POSE_NAMES[3:], _quaternions(turning, rotation, options).T, strict=True)
    names = [part for part in group.parts if part in values] if parts[-1] == "qz" else []
    names = names if len(names) == len(POSE_NAMES) else list(POSE_NAMES)
    return names, np.column_stack([values[name] for name in names]), roles


def _metres(column: Column, options: ReadOptions) -> float:
    if column.unit and kind_of_unit(column.unit) != "length":
        raise InputError(
            f"The unit of {column.name}, {column.unit!r}, is no length that is known. "
            f"Use m, cm or mm. Or: {NAME_THE_COLUMNS}"
        )
    unit = column.unit_of("length", options)
    return unit.size if unit else 1.0


def _rotation(columns: list[Column], settled: str, options: ReadOptions, notes: list[str]) -> str:
    """How the columns write an orientation, in the terms of --rotation."""
    said, names = set(columns[0].words), listed(column.name for column in columns)
    if settled == "wxyz":
        return settled
    if options.rotation:
        if (len(columns) == 4) != (options.rotation in ("wxyz", "xyzw")):
            raise InputError(f"{names} cannot be {options.rotation}. Give {ROTATIONS}.")
        return options.rotation
    if settled:
        return settled
    if len(columns) == 4:
        if re.search(ROBOSUITE_TURN, columns[0].name):
            return "xyzw"
    elif "rotvec" in said or {"axis", "angle"} <= said or {"rotation", "vector"} <= said:
        return "rotvec"
    elif "rpy" in said:
        return "rpy"
    elif re.search(r"(actual|target)_TCP_pose|ee_(states|ori)", columns[0].name):  # UR, LIBERO
        return "rotvec"
    elif said.isdisjoint({"euler", "eul"}) and ("rx" in said or "tcp" in said):
        unit = columns[0].unit_of("angle", options)
        largest = max(np.fmax.reduce(np.abs(column.load())) for column in columns)
        if (not unit or unit.size == 1) and largest <= 2 * np.pi:  # degrees are Euler angles
            notes.append(
                f"{names} were read as a rotation vector, as Universal Robots writes it. If they "
                "are roll, pitch and yaw, give --rotation rpy."
            )
            return "rotvec"
    raise InputError(
        f"{names} hold the tool's orientation, and their names do not say in which form. "
        f"Give --rotation: {ROTATIONS}. Or: {NAME_THE_COLUMNS}",
        "ambiguous_columns",
    )


def _euler_order(group: PoseGroup, parts: tuple[str, ...], axes: str) -> list[str]:
    """The part that holds the angle about each of the axes that --rotation lists.

    They come in the file's order, unless their names say which axis each turns about. rx ry rz do
    not say so in that order, since makers call any three angles that.
    """
    in_file = [part for part in group.parts if part in parts]
    names_axes = ORIENTATIONS[parts] == "rpy" or (parts[0] == "qx" and in_file != list(parts))
    if names_axes and len(set(axes)) == 3:
        return [parts["xyz".index(axis)] for axis in axes.lower()]
    return in_file


def _quaternions(columns: list[Column], rotation: str, options: ReadOptions) -> Array:
    values = np.column_stack([column.load() for column in columns])
    if rotation in ("wxyz", "xyzw"):
        return values[:, [rotation.index(axis) for axis in "wxyz"]]
    values = np.where(np.abs(values) < 1e9, values, np.nan)
    for index, column in enumerate(columns):
        if column.unit and kind_of_unit(column.unit) != "angle":
            raise InputError(f"The unit of {column.name}, {column.unit!r}, is not rad or deg.")
        if unit := column.unit_of("angle", options):
            values[:, index] *= unit.size
        elif (largest := np.fmax.reduce(np.abs(values[:, index]))) > 2.5 * np.pi:
            raise InputError(
                f"{column.name} reaches {largest:.4g}, which cannot be radians. If it is in "
                "degrees, give --units deg; with millimetres too, --units mm,deg.",
                "wrong_units",
            )
    if rotation == "rotvec":
        return continuous(from_rotation_vectors(values))
    axes = "xyz" if rotation == "rpy" else rotation
    turns = [
        from_rotation_vectors(np.outer(angles, np.eye(3)["xyz".index(axis)]))
        for axis, angles in zip(axes.lower(), values.T, strict=True)
    ]
    # Capitals turn about the moving axes, and small letters about the fixed ones, as in SciPy.
    first, second, third = turns if axes.isupper() else turns[::-1]
    return continuous(multiply(multiply(first, second), third))


def _from_matrices(columns: list[Column], metres: float) -> Array:
    """Poses from homogeneous transforms, written by rows or, as libfranka does, by columns."""
    from scipy.spatial.transform import Rotation

    cells = np.column_stack([column.load() for column in columns]).reshape(-1, 4, 4)
    if np.nansum(np.abs(cells[:, 3, :3])) > np.nansum(np.abs(cells[:, :3, 3])):
        cells = cells.transpose(0, 2, 1)
    with np.errstate(all="ignore"):
        valid = np.abs(np.linalg.det(np.nan_to_num(cells[:, :3, :3])) - 1) < 0.05
    if not valid.any():
        raise InputError(f"{columns[0].name} and the rest are no transform. {NAME_THE_COLUMNS}")
    poses = np.full((len(cells), 7), np.nan)
    turns = Rotation.from_matrix(cells[valid, :3, :3]).as_quat()[:, [3, 0, 1, 2]]
    poses[valid] = np.hstack([cells[valid, :3, 3] * metres, continuous(turns)])
    return poses
