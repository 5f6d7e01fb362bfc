"""Columns and episodes: what every reader turns its file into."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.options import ReadOptions
from tutee.formats.units import UNITS, Unit, kind_of_unit
from tutee.formats.vocabulary import (
    ARM_PARTS,
    GRIPPER_STATES,
    JOINT,
    is_gripper,
    is_other_quantity,
    words,
)

LONGEST_LABEL = 200
EFFORT_SUFFIX = " external effort"
PRESUMED_TIME = "presumed to be time"  # the first column, where there is no header
NAME_THE_COLUMNS = "Name every column, with _ for one to skip, as in --columns t,_,j0,j1,j2."
OTHER_UNITS = ("n", "nm", "n m", "n.m", "n*m", "a", "ma", "v", "°c", "hz")


class Naming(Enum):
    """Where a column's name comes from."""

    LABEL = auto()  # a label, whose words have to be interpreted
    JOINT = auto()  # a list of joints' names, such as a JointState's
    QUOTED = auto()  # a label after a ', which makes it a position whatever its words say
    MADE_UP = auto()  # nowhere: the file has no names


@dataclass(frozen=True, eq=False)
class Column:
    """`load` gives (samples,) numbers, and is called only for columns that are used.

    A column of text has `categories`, which gives its distinct cells. Its numbers index those.
    """

    name: str
    load: Callable[[], Array]
    unit: str = ""
    naming: Naming = Naming.LABEL
    categories: Callable[[], list[str]] | None = None
    usual_unit: str = ""  # by the format's convention, which the user's --units overrides
    gripper_range: tuple[float, float] | None = None  # closed and open, if the format fixes them

    @property
    def words(self) -> tuple[str, ...]:
        return words(self.name)

    @property
    def may_be_position(self) -> bool:
        if self.naming is not Naming.LABEL:
            return True
        other_unit = "/" in self.unit or self.unit in OTHER_UNITS
        return bool(self.words) and not (other_unit or is_other_quantity(self.name))

    def unit_of(self, kind: str, options: ReadOptions) -> Unit | None:
        """Its unit of time, angle or length: by its label, by --units, or by convention."""
        own, given = UNITS.get(self.unit), options.units.get(kind)
        if own and given and own != given:
            raise InputError(
                f"The file gives {self.name} in {self.unit}, and --units says otherwise. "
                "Leave that unit out of --units, or correct the file."
            )
        return own or given or UNITS.get(self.usual_unit)


@dataclass(frozen=True)
class Episode:
    """One take in a file, before anything is known of what its columns mean."""

    columns: list[Column]
    number: int = 0
    task: str = ""
    rate: float | None = None  # samples per second, if the file says so
    may_be_waypoints: bool = False  # with no clock, the rows may be given times by distance
    notes: list[str] = field(default_factory=list)


def labelled(label: str, load: Callable[[], Array]) -> Column:
    """Splits the unit off "Joint 1 (deg)", "x [mm]", "time/s" or "q0_deg"."""
    if len(label) > LONGEST_LABEL:
        raise InputError(f"A column's name has {len(label)} characters. {NAME_THE_COLUMNS}")
    if label.startswith("'"):
        return Column(label[1:], load, naming=Naming.QUOTED)
    if found := re.fullmatch(r"(.*?)\s*[(\[]\s*([^\d\s)\]][^)\]]*?)\s*[)\]]", label):
        return Column(found[1], load, found[2].lower())
    if found := re.fullmatch(r"(?i)(.*[xyz])[_ /](n|nm)", label):  # as in Fx_N
        return Column(found[1], load, found[2].lower())
    found = re.fullmatch(r"(.+?)(?:\s+in\s+|[\s_./]+)([^\s_./]+)", label)
    if found and (unit := found[2].lower()) in UNITS:
        *_, last = words(found[1]) or ("",)
        ends_in_joint = last in JOINT | ARM_PARTS or last.isdecimal()
        if not (ends_in_joint and kind_of_unit(unit) == "time"):  # joint_1_s is Yaskawa's S axis
            return Column(found[1], load, unit)
    found = re.fullmatch(r"(.+?)[_ ]([^\W\d_]{2,})([ _\[]+\d+\]?)", label)  # as in q_deg[0]
    if found and kind_of_unit(unit := found[2].lower()) in ("angle", "length"):
        return Column(found[1] + found[3], load, unit)
    return Column(label, load)


def labelled_columns(labels: Sequence[str], loads: Sequence[Callable[[], Array]]) -> list[Column]:
    """As `labelled`, but an ending is no unit where the like columns end in other letters."""
    columns = [labelled(label, load) for label, load in zip(labels, loads, strict=True)]
    alike = defaultdict(list)
    for index, label in enumerate(labels):
        if found := re.fullmatch(r"(.*?)\d*[_.]([a-zA-Z]{1,2})", label):
            alike[found[1]].append((index, found[2].lower()))
    for group in alike.values():
        if len({ending for _, ending in group} - UNITS.keys()) > 2:
            for index, _ in group:
                if columns[index].unit:
                    columns[index] = replace(columns[index], name=labels[index], unit="")
    return columns


def text_column(
    column: Column, codes: Callable[[], Array], categories: Callable[[], list[str]]
) -> Column:
    """The column as text; or as numbers, if it gives a gripper's state in words."""
    if is_gripper(column.name):
        states = [text.lower() for text in categories()]
        if not GRIPPER_STATES.keys().isdisjoint(states):
            opening = np.array([GRIPPER_STATES.get(state) for state in states], float)
            ends = None if {"true", "false"} & set(states) else (0.0, 1.0)
            return replace(column, load=opening[codes().astype(int)].view, gripper_range=ends)
    return replace(column, load=codes, categories=categories)


def unnamed_columns(loads: Sequence[Callable[[], Array]], timed: bool) -> list[Column]:
    """For a file with no names: the time if it is `timed`, and then what may be joints."""
    time = [Column(PRESUMED_TIME, load) for load in loads[: int(timed)]]
    rest = loads[len(time) :]
    return time + [Column(f"j{i}", load, naming=Naming.MADE_UP) for i, load in enumerate(rest)]


def chosen_labels(labels: Sequence[str], options: ReadOptions) -> list[str]:
    """The user's --columns, or else the file's labels."""
    if options.columns is not None and len(options.columns) != len(labels):
        raise InputError(
            f"There are {len(labels)} columns, and {len(options.columns)} names for them. "
            + NAME_THE_COLUMNS
        )
    return list(options.columns or labels)
