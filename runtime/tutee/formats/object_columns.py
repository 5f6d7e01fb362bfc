"""Finds the poses of the objects that --objects names."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import Column
from tutee.formats.options import ReadOptions, listed
from tutee.formats.pose_columns import ROBOSUITE_TURN, PoseGroup, is_unit, pose_groups, read_pose
from tutee.formats.vocabulary import words
from tutee.motion.trajectory import POSE_NAMES
from tutee.world.poses import IDENTITY


def read_objects(
    columns: Sequence[Column], options: ReadOptions, notes: list[str]
) -> tuple[dict[str, Array], dict[Column, str]]:
    """Each object's poses (samples, 7), and what each of their columns was taken for."""
    is_robosuite = options.objects and any(
        re.search(ROBOSUITE_TURN, column.name) for column in columns
    )
    tracks, roles = dict[str, Array](), dict[Column, str]()
    for name, key in options.objects.items():
        if not (group := _within_array(columns, words(key)) or _by_name(columns, words(key))):
            arrays = dict.fromkeys(re.sub(r"\W*\d+\W*$", "", column.name) for column in columns)
            raise InputError(
                f"No columns hold a pose for {key}. Name them as in --objects cube, for cube_pos "
                f"and cube_quat, or --objects 'cube=object[0]'. There are: {listed(arrays, 20)}."
            )
        rotation = options.rotation if len(group.columns) > 3 else None
        rotation = "xyzw" if is_robosuite and "3" in group.parts else rotation
        names, values, taken = read_pose(group, replace(options, rotation=rotation), notes)
        track = tracks[name] = np.tile(np.array(IDENTITY, float), (len(values), 1))
        track[:, list(map(POSE_NAMES.index, names))] = values
        roles |= {column: f"{name}: {role}" for column, role in taken.items()}
    return tracks, roles


def _within_array(columns: Sequence[Column], key: tuple[str, ...]) -> PoseGroup | None:
    """From the element that `key` names: x, y and z, and a quaternion if one follows."""
    *stem, first = key or ("",)
    if not (stem and first.isdecimal()):
        return None
    elements = {c.words[-1]: c for c in columns if list(c.words[-len(key) : -1]) == stem}
    found = [elements.get(str(int(first) + offset)) for offset in range(7)]
    place, turn = ([each for each in part if each] for part in (found[:3], found[3:]))
    if len(place) < 3:
        return None
    parts = place + turn if len(turn) == 4 and is_unit(turn) else place
    return PoseGroup((), dict(zip("xyz0123", parts, strict=False)))


def _by_name(columns: Sequence[Column], key: tuple[str, ...]) -> PoseGroup | None:
    """Those whose names say nothing after `key` but which part of a pose they hold."""
    renamed = {}
    for column in columns:
        _, found, rest = f" {' '.join(column.words)}".partition(f" {' '.join(key)} ")
        if found:
            renamed[replace(column, name=rest)] = column
    for group in pose_groups(list(renamed)):
        if group.has_position and not group.owner:
            parts = {part: renamed[column] for part, column in group.parts.items()}
            return PoseGroup((), parts, [renamed[column] for column in group.matrix])
    return None
