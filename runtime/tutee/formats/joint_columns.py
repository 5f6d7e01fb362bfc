"""Gathers columns into groups that could be an arm's joints, and weighs the evidence for each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from tutee.formats import vocabulary as v
from tutee.formats.columns import Column, Naming
from tutee.formats.units import kind_of_unit

ORDINARY = v.JOINT | v.PROBABLY_JOINT | v.UNSPECIFIC | v.MEASURED | v.COMMANDED | v.SIDES


class JointLikelihood(IntEnum):
    """How well a group's names show that it holds joints."""

    NONE = 0  # force_0, sensor_0
    UNSPECIFIC = 1  # state_0, or no names at all
    PROBABLE = 2  # motor_0, A1, or a unit of angle
    NAMED = 3  # q0, Joint 1, elbow
    DECLARED = 4  # a list of joints' names


@dataclass(frozen=True)
class JointGroup:
    columns: list[Column]
    evidence: JointLikelihood
    is_numbered: bool
    unusual_words: int = 0

    @property
    def is_commanded(self) -> bool:
        return self.evidence < JointLikelihood.DECLARED and v.is_commanded(self.columns[0].name)

    @property
    def pattern(self) -> str:
        """What --joints would choose it by, such as "left_q*"."""
        names = [column.name for column in self.columns]
        if len(names) == 1:
            return names[0]
        return v.shared_start(names) + "*" + v.shared_start([name[::-1] for name in names])[::-1]


def joint_groups(columns: Sequence[Column]) -> list[JointGroup]:
    """Columns whose names differ only in a number, or in a part of the arm, make one group."""
    declared = [column for column in columns if column.naming is Naming.JOINT]
    alike: dict[tuple[object, ...], list[Column]] = defaultdict(list)
    for column in columns:
        if column.naming is not Naming.JOINT:
            alike[column.naming, *_stem(column)].append(column)
    groups = [JointGroup(declared, JointLikelihood.DECLARED, False)] if declared else []
    return groups + [_weighed(arm) for members in alike.values() for arm in _arms(members)]


def yaskawa_axes(columns: Sequence[Column]) -> list[Column]:
    """Columns that differ only in being S, L, U, R, B or T. Alone, S and T would be clocks."""
    alike: dict[tuple[str, ...], dict[str, Column]] = defaultdict(dict)
    for column in columns:
        for at, word in enumerate(parts := column.words):
            if len(word) == 1 and word in v.YASKAWA_AXES and column.may_be_position:
                alike[(*parts[:at], "", *parts[at + 1 :])][word] = column
    sets = (axes for axes in alike.values() if len(axes) >= 6)
    return [column for axes in sets for column in axes.values()]


def _words(column: Column) -> tuple[str, ...]:
    """With Baxter's right_s0, right_e0 and right_w0 spelt out as parts of an arm."""
    if found := re.fullmatch(r"(.*(?:left|right))_([sew])(\d)", column.name):
        part = {"s": "shoulder", "e": "elbow", "w": "wrist"}[found[2]]
        return (*v.words(found[1]), part, found[3])
    return column.words


def _stem(column: Column) -> tuple[str, ...]:
    """Its words without those that tell one joint from another."""
    parts = list(_words(column))
    if len(parts) > 1 and len(parts[-1]) <= 2 and not v.is_commanded(column.name):
        after_number = parts[-2].isdecimal() and re.search(r"\d[_.]", column.name)
        if (after_number and parts[-1] not in ("d", "v", "i")) or parts[-2] in v.JOINT:
            parts.pop()  # the letter of joint_1_s or joint_a
    stem = [word for word in parts if not word.isdecimal() and word not in v.ARM_PARTS]
    if not v.ARM_PARTS.isdisjoint(parts):
        stem = [word for word in stem if word not in ("angle", "arm")] + ["part"]
    return tuple(stem)


def _arms(members: list[Column]) -> list[list[Column]]:
    """Splits robot0_q0.. from robot1_q0.., which have one stem."""
    arms: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    for column in members:
        arms[tuple(word for word in column.words if word.isdecimal())[:-1]].append(column)
    are_alike = len(set(map(len, arms))) == 1 and min(map(len, arms.values())) > 2
    return list(arms.values()) if are_alike else [members]


def _weighed(members: list[Column]) -> JointGroup:
    first = members[0]
    stem = [word for word in _stem(first) if word != "part"]
    is_part = not v.ARM_PARTS.isdisjoint(_words(first))
    is_numbered = all(any(map(str.isdecimal, column.words)) for column in members)
    unusual = [word for word in stem if word not in ORDINARY]
    naming = [at for at, word in enumerate(stem) if word in v.JOINT | v.PROBABLY_JOINT]
    # An unknown word before is a robot's name, as in panda_joint1. One after it is a quantity.
    qualified = bool(naming) and not ORDINARY.issuperset(stem[naming[-1] :])
    if first.naming is Naming.MADE_UP:
        evidence = JointLikelihood.UNSPECIFIC
    elif not (v.TOOL | v.POSE | v.ORIENTATION).isdisjoint(stem) and "joint" not in stem:
        evidence = JointLikelihood.NONE
    elif is_part or (not qualified and not v.JOINT.isdisjoint(stem)):
        evidence = JointLikelihood.NAMED
    elif all(kind_of_unit(column.unit) == "angle" for column in members) or (
        is_numbered and naming and not qualified
    ):
        evidence = JointLikelihood.PROBABLE
    elif is_numbered and _is_unspecific(stem, unusual):
        evidence = JointLikelihood.UNSPECIFIC
    else:
        evidence = JointLikelihood.NONE
    return JointGroup(members, evidence, is_numbered, len(unusual))


def _is_unspecific(stem: list[str], unusual: list[str]) -> bool:
    """As state_0 is; and iiwa_position_0, which may begin with a robot's name."""
    if not unusual:
        return stem in ([], ["arm"]) or not v.UNSPECIFIC.isdisjoint(stem)
    is_position = not {"pos", "position", "positions"}.isdisjoint(stem)
    return is_position and unusual == stem[:1] and stem[0] not in v.OTHER_THINGS
