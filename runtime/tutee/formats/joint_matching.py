"""Fits a recording to an arm: which column is which joint, and whether the numbers can be SI."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from tutee.errors import InputError
from tutee.formats.columns import NAME_THE_COLUMNS
from tutee.formats.vocabulary import YASKAWA_AXES, words
from tutee.motion.trajectory import POSE_NAMES, Trajectory

FILLERS = {"joint", "pos", "position", "angle"}  # words that tell no joint from another
FARTHEST = 5.0  # metres from its base that no taught arm reaches


def match_joints(trajectory: Trajectory, joints: Sequence[str]) -> Trajectory:
    """The trajectory with the arm's names, in the arm's order. A pose gets its usual order.

    Names match whatever their case, punctuation or shared prefix. Columns that count from 0 or
    from 1 match by number, if there is one for each joint. Nothing is matched by its place.
    """
    names = trajectory.names
    if trajectory.is_pose:
        joints = POSE_NAMES
    if not (order := joint_order(names, joints)):
        raise InputError(_why_not(names, joints), code="joint_mismatch")
    return trajectory.replace(
        positions=trajectory.positions[:, order],
        names=joints,
        effort=None if trajectory.effort is None else trajectory.effort[:, order],
    )


def joint_order(names: Sequence[str], joints: Sequence[str]) -> list[int] | None:
    """For each of the arm's joints, the index of the name that means it."""
    return _by_name(names, joints) or _by_number(names, joints)


def check_units(trajectory: Trajectory, lower: ArrayLike = 0, upper: ArrayLike = 0) -> None:
    """Refuse joints that cannot be radians, and a pose that cannot be metres.

    `lower` and `upper` (joints,) widen what is believed, for joints of more than a turn each way.
    """
    positions = np.abs(trajectory.positions)
    largest = positions.max(axis=0, initial=0, where=np.isfinite(positions))
    if trajectory.is_pose:
        bounds = np.full(len(largest), FARTHEST)
        wrong = "metres. If it is in centimetres, import it with --units cm; or else --units mm"
    else:
        limits = np.nan_to_num(np.maximum(np.abs(lower), np.abs(upper)), posinf=8 * np.pi)
        bounds = 1.25 * np.maximum(limits, 2 * np.pi)
        wrong = "radians. If it is in degrees, import it with --units deg"
    if (largest > bounds).any():
        worst = (largest / bounds).argmax()
        raise InputError(
            f"{trajectory.names[worst]} reaches {largest[worst]:.4g}, which cannot be {wrong}.",
            code="wrong_units",
        )


def _by_name(names: Sequence[str], joints: Sequence[str]) -> list[int] | None:
    exact = [name.lower() for name in names], [name.lower() for name in joints]
    for ours, theirs in (exact, (_keys(names), _keys(joints))):
        if any(ours) and len(set(ours)) == len(theirs) and sorted(ours) == sorted(theirs):
            return [ours.index(key) for key in theirs]
    return None


def _keys(names: Sequence[str]) -> list[str]:
    """Each name's own words. Numbered names have none: `_by_number` judges those."""
    parts = [[word for word in words(name) if word not in FILLERS] for name in names]
    shared = len(list(takewhile(lambda same: len(set(same)) == 1, zip(*parts, strict=False))))
    return ["" if _numbers(names) else "".join(part[shared:]) for part in parts]


def _by_number(names: Sequence[str], joints: Sequence[str]) -> list[int] | None:
    numbers = _numbers(names)
    if not numbers or len(names) != len(joints) or min(numbers) > 1:
        return None
    if sorted(numbers) != list(range(min(numbers), min(numbers) + len(numbers))):
        return None
    ranks = np.argsort(np.argsort(_numbers(joints) or range(len(joints))))
    return [numbers.index(min(numbers) + int(rank)) for rank in ranks]


def _numbers(names: Sequence[str]) -> list[int] | None:
    """The numbers of names that differ in one number, or the places of Yaskawa's axis letters."""
    parts = [words(name) for name in names]
    if len({len(part) for part in parts}) != 1:
        return None
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    if varying and len(names) > 5 and set(varying[-1]) <= set(YASKAWA_AXES):
        if len(varying) == 1:
            return [sorted(varying[0], key=YASKAWA_AXES.index).index(axis) for axis in varying[0]]
        varying.pop()
    elif len(varying) == 2 and all(word.isalpha() and len(word) <= 2 for word in varying[1]):
        varying.pop()  # the letters of joint_1_a, joint_2_b
    if len(varying) != 1 or not all(word.isdecimal() for word in varying[0]):
        return None
    return [int(word) for word in varying[0]]


def _why_not(names: Sequence[str], joints: Sequence[str]) -> str:
    fact = f"The recording has {', '.join(names)}, and the arm has {', '.join(joints)}"
    if set(names) < set(POSE_NAMES):
        lacking = ", ".join(name for name in POSE_NAMES if name not in names)
        return f"{fact}. To be a pose of the tool, it also needs {lacking}."
    ours, theirs = ({name.lower(): name for name in group} for group in (names, joints))
    missing = [name for key, name in theirs.items() if key not in ours]
    extra = [name for key, name in ours.items() if key not in theirs]
    if len(missing) < len(joints):
        faults = [f"{name} is missing" for name in missing] + [f"{name} is extra" for name in extra]
        cause = ", ".join(faults)
    elif len(names) != len(joints):
        cause = f"that is {len(names)} joints for {len(joints)}"
    else:
        cause = "neither names nor numbers say which is which"
    return f"{fact}: {cause}. {NAME_THE_COLUMNS}"
