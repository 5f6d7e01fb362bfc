"""Works out from its first lines how a text file is laid out: separator, header, decimal mark."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from tutee.errors import InputError
from tutee.formats.columns import NAME_THE_COLUMNS
from tutee.formats.options import MAX_COLUMNS
from tutee.formats.units import UNITS
from tutee.formats.vocabulary import TIME, words

HEAD_LINES = 200  # from which the layout is worked out
LONGEST_LINE = 20_000
SEPARATORS = ("\t", ";", "|", ",", " ")  # a tie goes to the first
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "?")
COMMENT = r"^\s*#(?:[^A-Z]|[A-Z][a-z]|$)"  # but not a spreadsheet's #N/A or #REF!
CLOCK = (
    r"^(?:.*[ T_])??(?:(?P<hours>\d+):)?(?P<minutes>\d\d?):(?P<seconds>\d\d(?:[.,]\d+)?)"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|(?P<zone>[+-]\d\d):?\d*)?$"
)
NUMBER = re.compile(
    r"[-+−]?(\d{1,3}([.,' \xa0\u202f]\d{3})+|\d*)([.,]\d*)?(?<=[\d.])([eE][-+]?\d+)?"
)
GARBLED = re.compile(r"\W{0,2}\d+([.,]\d+)? ?\D{0,4}")  # "(1.2)" and "5°" are meant as numbers
WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")
# Between spaces, "Joint 1 (deg)" is still one label.
SPACED_LABEL = re.compile(r'"([^"]*)"|(\S+(?: \d+(?!\S))?(?: +[(\[][^)\]]*[)\]])?)')


@dataclass(frozen=True)
class TextLayout:
    separator: str  # " " stands for any run of spaces and tabs
    first: int  # the index of the first line of data
    labels: list[str] | None
    kinds: list[str]  # of each column: number, clock, text or empty
    thousands: str  # the mark that is not the decimal one, and may set thousands apart; or none

    def split(self, line: str) -> list[str]:
        return split_line(line, self.separator)


def find_layout(lines: list[str]) -> TextLayout:
    """`lines` are the first of a file, blank ones aside."""
    tables = {mark: [split_line(line, mark) for line in lines] for mark in SEPARATORS}
    widths = [max(map(len, cells)) for cells in zip(*tables.values(), strict=True)]
    if 2 * sum(width > MAX_COLUMNS for width in widths) > len(lines):
        raise InputError(f"It has over {MAX_COLUMNS} columns. Give each sample a row.")
    scores = {mark: sum(map(_count_values, rows)) for mark, rows in tables.items()}
    scores["\t"] *= 2  # spaces split at tabs too, and also inside cells
    separator = max(scores, key=scores.__getitem__)
    rows = tables[separator]
    full = [row for row in rows if _count_values(row)]
    if not full:
        raise InputError(
            "It has no rows of numbers. A recording has a row for each sample, with the time and "
            "the positions set apart by commas, semicolons, tabs or spaces."
        )
    width = Counter(map(len, full)).most_common(1)[0][0]
    full = [row for row in full if len(row) == width]
    kinds = [_column_kind(cells) for cells in zip(*full, strict=True)]
    first = next((i for i, row in enumerate(rows) if _is_data(row, kinds)), rows.index(full[0]))
    numbers = [cell for row in rows[first:] for cell in row if kind_of_cell(cell) == "number"]
    labels = _labels(lines[:first], separator, kinds)
    return TextLayout(separator, first, labels, kinds, thousands_mark(numbers))


def kind_of_cell(cell: str) -> str:
    if cell.lower() in MISSING:
        return "empty"
    if len(cell) > 64:
        return "text"
    return "number" if NUMBER.fullmatch(cell) else "clock" if re.match(CLOCK, cell) else "text"


def thousands_pattern(mark: str) -> str:
    """A pattern for numbers in which `mark` can only be setting thousands apart."""
    return rf"^[-+]?(0|[1-9]\d{{0,2}}([{mark}]\d{{3}})*)([^{mark}\d]\d*)?$"


def split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    cells = next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _count_values(row: list[str]) -> int:
    """The numbers and times in a row of data, which has at least two. Otherwise 0."""
    count = sum(kind_of_cell(cell) in ("number", "clock") for cell in row)
    return count if count > 1 and not re.match(COMMENT, row[0]) else 0


def _is_data(row: list[str], kinds: list[str]) -> bool:
    """Not so a title that has numbers in it, or a header such as t,0,1,2."""
    if not _count_values(row) or (kind_of_cell(row[0]) == "text" and TIME & set(words(row[0]))):
        return False
    if len(row) != len(kinds):
        return 2 * len(row) > len(kinds) and kind_of_cell(row[0]) != "text"
    pairs = zip(map(kind_of_cell, row), kinds, strict=True)
    return sum(found == "text" != usual for found, usual in pairs) <= 1


def _column_kind(cells: tuple[str, ...]) -> str:
    kinds = (
        "number" if GARBLED.fullmatch(cell) else kind_of_cell(cell) for cell in reversed(cells)
    )
    filled = Counter(kind for kind in kinds if kind != "empty")
    return filled.most_common(1)[0][0] if filled else "empty"


def thousands_mark(numbers: list[str]) -> str:
    if any("," in cell and not re.match(thousands_pattern(","), cell) for cell in numbers):
        return "."
    return "," if any("." in cell for cell in numbers) else ""


def _labels(lines: list[str], separator: str, kinds: list[str]) -> list[str] | None:
    """The header among the lines above the data, with the units from a row below it."""
    width, units = len(kinds), [""] * len(kinds)
    needed = max(i for i, kind in enumerate(kinds) if kind != "empty") + 1
    for line in reversed(lines):
        cells = _header_cells(line, separator)
        bare = [cell.strip("()[]-=").lower() for cell in cells]
        filled = [cell for cell in bare if cell]
        if len(filled) < 2 and not (len(cells) == width and _mostly_units(filled)):
            continue  # a title, or a rule
        if not _count_values(cells) and "text" not in map(kind_of_cell, cells):
            continue  # a row from before there were readings, such as 0.0,nan,nan
        if all(cell[:1] in "([" for cell in cells) or _mostly_units(filled):
            units = bare + [""] * width
        elif needed <= len(cells) and not any(cells[width:]):
            padded = zip((cells + [""] * width)[:width], units, strict=False)
            return [_with_unit(cell, unit) for cell, unit in padded]
        elif not TIME.isdisjoint(words(cells[0])) and len(filled) > max(2, width / 2):
            raise InputError(
                f"The header has {len(cells)} names, and the rows have {width} values. Mend the "
                f"header, or remove it. Then: {NAME_THE_COLUMNS}"
            )
    if any(units):
        raise InputError("It has a row of units and no names. Add a header above the units.")
    return None


def _with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit and not label.endswith((")", "]")) else label


def _mostly_units(cells: list[str]) -> bool:
    return 2 * sum(cell.split("/")[0] in UNITS for cell in cells) > len(cells)


def _header_cells(line: str, separator: str) -> list[str]:
    line = re.sub(r"^\s*#(?![,;|\t]) *", "", line).translate(WIDE_BRACKETS)
    if separator == " ":
        return [quoted or plain for quoted, plain in SPACED_LABEL.findall(line)]
    return split_line(line, separator)
