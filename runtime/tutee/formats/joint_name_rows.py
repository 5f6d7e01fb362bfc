"""Rows that say which joint is in which column, as JointState messages do."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from tutee.errors import InputError
from tutee.formats.columns import Column, Naming
from tutee.formats.vocabulary import is_commanded, is_other_quantity

NAME = r"(?:joint[_ ]?)?names?|joint"
POSITION = r"(?:joint[_ ]?)?(?:positions?|pos|angles?|values?)|q|j|joint"
MAX_JOINTS = 64  # beyond the columns that there are


def pair_names_with_positions(columns: Sequence[Column]) -> list[Column]:
    """Gives each joint a column of its own, in place of the columns of names and positions."""
    names = _arrays((column for column in columns if column.categories), NAME)
    values = _arrays((column for column in columns if not column.categories), POSITION)
    used: set[Column] = set()
    joints: dict[str, list[Column]] = {}
    for (prefix, is_numbered), labels in names.items():
        if not is_numbered and (prefix, False) not in values:
            continue  # it names the rows, as for waypoints
        others = [
            found
            for (_, numbered), found in values.items()
            if numbered and not is_commanded(found[0].name) and not is_other_quantity(found[0].name)
        ]
        positions = values.get((prefix, is_numbered)) or (others[0] if len(others) == 1 else [])
        if positions and len(positions) != len(labels):
            raise count_mismatch(len(labels), len(positions))
        if positions:
            joints[prefix] = _by_joint(labels, positions)
            used |= {*labels, *positions}
    if len(joints) > 1:  # several topics, among which the names have to choose
        joints = {
            prefix: [replace(c, name=prefix + c.name, naming=Naming.LABEL) for c in own]
            for prefix, own in joints.items()
        }
    return [c for c in columns if c not in used] + [c for own in joints.values() for c in own]


def count_mismatch(names: int, positions: int) -> InputError:
    return InputError(
        f"Its names and positions differ in number: {names} names for {positions} positions. "
        "Nothing says which joint is which. Correct what wrote it, or name the positions with "
        "--columns."
    )


def _arrays(columns: Iterable[Column], word: str) -> dict[tuple[str, bool], list[Column]]:
    """Columns such as "field.name0", "position[3]" or "name", in order, by prefix and kind."""
    pattern = re.compile(rf"(|.*?[./_ ])({word})[ ._/\[]*(\d*)\]?", re.IGNORECASE)
    arrays: dict[tuple[str, str, bool], dict[int, Column]] = defaultdict(dict)
    for column in columns:
        if column.naming is Naming.LABEL and (found := pattern.fullmatch(column.name)):
            arrays[found[1], found[2], bool(found[3])][int(found[3] or 0)] = column
    return {
        (prefix, is_numbered): [members[index] for index in sorted(members)]
        for (prefix, _, is_numbered), members in reversed(arrays.items())
    }


def _by_joint(labels: list[Column], positions: list[Column]) -> list[Column]:
    """With NaN in the rows that do not name the joint."""
    joints: dict[str, Column] = {}
    for label, position in zip(labels, positions, strict=True):
        assert label.categories
        codes = label.load()
        for code, name in enumerate(label.categories()):
            if name and name not in joints:
                if len(joints) > MAX_JOINTS + len(labels):
                    raise InputError("The joints' names change from row to row. Check the columns.")
                empty = np.full(len(codes), np.nan)
                joints[name] = replace(position, name=name, load=empty.view, naming=Naming.JOINT)
            if name:
                np.copyto(joints[name].load(), position.load(), where=codes == code)
    return list(joints.values())
