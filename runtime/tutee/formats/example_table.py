"""A task's examples as a table: a header, then a row of features and an action for each."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tutee.errors import InputError
from tutee.formats.decoding import read_text
from tutee.formats.options import reading, warn
from tutee.formats.reading import READERS, UNREAD
from tutee.formats.text_layout import (
    COMMENT,
    HEAD_LINES,
    LONGEST_LINE,
    SEPARATORS,
    kind_of_cell,
    split_line,
    thousands_mark,
    thousands_pattern,
)

Cell = float | bool | str

LABELS = ("action", "label", "class", "decision")  # what the actions' column may be called
TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
REMARK_NAME = re.compile(
    r"(.* )?(notes?|remarks?|comments?|description|memo|bemerkung(en)?|kommentar|notiz(en)?)"
)
QUOTED_CELL = re.compile(
    r'(?:^|(?<=[,;|\t])) *"(?:[^"]|""){0,20000}+" *(?=[,;|\t]|$)', re.MULTILINE
)
BLANK = re.compile(r'[\s,;|"\x1a]*|```\w*')


class Examples(NamedTuple):
    features: list[str]
    states: list[list[Cell]]
    actions: list[str] | list[list[float]]


def read_examples(
    path: str | os.PathLike[str],
    features: Sequence[str] | None = None,
    *,
    label: str | None = None,
    outputs: Sequence[str] | None = None,
) -> Examples:
    """The examples in a text table. Rows with an empty cell are left out, with a warning.

    features  the columns to read, in this order; by default all but the actions and free text
    label     the column of named actions; by default one called "action", or else the last
    outputs   in place of that, the columns of a continuous action
    """
    with reading(path):
        header, lines, rows = _rows(Path(path))
        remarks = []
        if features is None:
            named = {_column(header, name) for name in outputs or ([label] if label else [])}
            texts = ([row[i] for row in rows] for i in range(len(header)))
            remarks = [
                i
                for i, cells in enumerate(texts)
                if i not in named
                and _folded(header[i]) not in LABELS
                and rows
                and _is_remark(header[i], cells)
            ]
        if outputs:
            targets = [_column(header, name) for name in outputs]
        else:
            targets = [
                _column(header, label) if label else _label_column(header, features, remarks)
            ]
        if features is None:
            features = [name for i, name in enumerate(header) if i not in targets + remarks]
        if remarks:
            warn(
                f"{', '.join(header[i] for i in remarks)}: left out as free text. "
                "To choose the features yourself, give --features."
            )
        sources = [_column(header, name) for name in features]

        sample = [
            cell
            for row in rows[: 10 * HEAD_LINES]
            for cell in row
            if kind_of_cell(cell) == "number"
        ]
        thousands = thousands_mark(sample)
        columns = []
        for index in sources + targets:
            cells = [row[index] for row in rows]
            is_named = index in targets and not outputs
            convert = _names(cells) if is_named else _converter(cells, thousands, index in targets)
            columns.append(_converted(cells, convert, header[index], lines))

        whole = [row for row in zip(*columns, strict=True) if None not in row]
        if not whole:
            raise InputError("It has no row with every value. Add rows, or fill in their cells.")
        if left_out := len(rows) - len(whole):
            pairs = zip(lines, zip(*columns, strict=True), strict=True)
            first = next(line for line, row in pairs if None in row)
            warn(f"Rows with an empty cell were left out: {left_out}, from line {first} on.")
        count = len(sources)
        actions = [list(row[count:]) if outputs else row[count] for row in whole]
        return Examples(list(features), [list(row[:count]) for row in whole], actions)


def _rows(path: Path) -> tuple[list[str], list[int], list[list[str]]]:
    """The header; and the rows below it, with the numbers of their lines."""
    if path.suffix.lower() in (*UNREAD, *READERS):
        raise InputError(f"{path.suffix} files are not read. Save it as CSV.")
    text = _records(read_text(path).replace("\0", ""))
    if max(map(len, text.values())) > LONGEST_LINE:
        raise InputError(f"A line has over {LONGEST_LINE} characters. Give each example a row.")
    lines = {
        number: line
        for number, line in text.items()
        if not BLANK.fullmatch(line) and not re.match(COMMENT, line)
    }
    separator = _separator(list(lines.values())[:HEAD_LINES])
    rows = {number: _trimmed(split_line(line, separator)) for number, line in lines.items()}
    top = _header_line(dict(list(rows.items())[:HEAD_LINES]))
    header = rows[top]
    body = {number: row for number, row in rows.items() if number > top and row != header}
    for number, row in body.items():
        # A comma too many or too few would move every later cell into the wrong column.
        if len(row) > len(header) or (
            len(row) < len(header) and len(split_line(lines[number], separator)) < len(header)
        ):
            raise InputError(
                f"Line {number} has {len(row)} values, and the header has {len(header)} names: "
                f"{lines[number][:80]!r}. Mend that line, or remove it."
            )
    # A column with no name holds row numbers, and one with no values is no feature.
    filled = {i for row in body.values() for i, cell in enumerate(row) if cell}
    named = [i for i, name in enumerate(header) if name and (i in filled or not body)]
    cells = [[row[i] if i < len(row) else "" for i in named] for row in body.values()]
    return [header[i] for i in named], list(body), cells


def _records(text: str) -> dict[int, str]:
    """By the number of the line that each begins on. A line end inside quotes becomes a space."""
    marked = QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\0"), re.sub(r"\r\n?", "\n", text))
    records, number = {}, 1
    for record in marked.split("\n"):
        records[number] = record.replace("\0", " ")
        number += 1 + record.count("\0")
    return records


def _is_remark(name: str, cells: list[str]) -> bool:
    """Whether a column is free text or an identifier, which says nothing about new cases."""
    filled = [cell for cell in cells if kind_of_cell(cell) != "empty"]
    sample = filled[:: len(filled) // HEAD_LINES + 1]
    if 2 * sum(kind_of_cell(cell) == "number" for cell in sample) >= max(len(sample), 1):
        return False
    if REMARK_NAME.fullmatch(_folded(name)) or 2 * sum(map(bool, cells)) < len(cells):
        return True
    distinct = set(map(_folded, filled))
    is_prose = 2 * sum(len(cell.split()) > 2 for cell in distinct) > len(distinct)
    return len(distinct) > 0.5 * len(filled) and (
        is_prose or len(distinct) > max(12, 0.8 * len(filled))
    )


def _separator(lines: list[str]) -> str:
    for separator in SEPARATORS:
        if 2 * sum(len(split_line(line, separator)) > 1 for line in lines) > len(lines):
            return separator
    raise InputError(
        "It is not a table. It needs a header, and a row for each example, with the features and "
        "the action set apart by commas, semicolons or tabs."
    )


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _header_line(rows: dict[int, list[str]]) -> int:
    """The last line of names above the numbers or, in a table without any, the first."""
    width = Counter(map(len, reversed(rows.values()))).most_common(1)[0][0]
    candidates = []
    for number, row in rows.items():
        if len(row) >= width and "number" in map(kind_of_cell, row):
            break
        if len(row) >= width and sum(map(bool, row)) > max(1, width / 2):
            candidates.append(number)
    else:
        candidates = candidates[:1]
    if not candidates:
        raise InputError("It has no header. Add a first row that names each column.")
    below = [row for number, row in rows.items() if number > candidates[-1]]
    return next((n for n in candidates[:0:-1] if _are_names(rows[n], below)), candidates[0])


def _are_names(cells: list[str], below: list[list[str]]) -> bool:
    """Not so a row of units, or an example whose numbers are all missing or garbled."""
    values = {cell for row in below if row != cells for cell in enumerate(row)}
    return values.isdisjoint(enumerate(cells)) and all(
        kind_of_cell(cell) == "text" and cell[0].isalpha() for cell in cells
    )


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def _column(header: list[str], name: str) -> int:
    found = [i for i, each in enumerate(header) if each == name]
    found = found or [i for i, each in enumerate(header) if _folded(each) == _folded(name)]
    if len(found) != 1:
        raise InputError(
            f"It has {len(found) or 'no'} columns called {name}. Those with values are "
            f"{', '.join(header)}. Mend the header."
        )
    return found[0]


def _label_column(header: list[str], features: Sequence[str] | None, remarks: list[int]) -> int:
    taken = {*remarks, *(_column(header, name) for name in features or ())}
    taken |= {i for i, name in enumerate(header) if REMARK_NAME.fullmatch(_folded(name))}
    spare = [index for index in range(len(header)) if index not in taken]
    if not spare:
        raise InputError("It has no column of actions. Add one, called action.")
    return next((index for index in spare if _folded(header[index]) in LABELS), spare[-1])


def _names(cells: list[str]) -> Callable[[str], Cell | None]:
    """Spellings that differ only in case or spacing become the commonest of them."""
    usual = {_folded(cell): cell for cell, _ in reversed(Counter(cells).most_common())}
    return lambda cell: usual[_folded(cell)] or None


def _converter(cells: list[str], thousands: str, numeric: bool) -> Callable[[str], Cell | None]:
    sample = [
        cell for cell in cells[:: len(cells) // HEAD_LINES + 1] if kind_of_cell(cell) != "empty"
    ]
    if numeric or 2 * sum(kind_of_cell(cell) == "number" for cell in sample) >= len(sample):
        return lambda cell: _number(cell, thousands)
    if all(cell.lower() in TRUTHS or kind_of_cell(cell) == "empty" for cell in set(cells)):
        return lambda cell: TRUTHS.get(cell.lower())
    return _names(cells)


def _number(cell: str, thousands: str) -> float | None:
    if kind_of_cell(cell) == "empty":
        return None
    if thousands and thousands in cell and re.match(thousands_pattern(thousands), cell):
        cell = cell.replace(thousands, "")
    if kind_of_cell(cell) != "number":
        raise ValueError(cell)
    return float(re.sub("[' \xa0\u202f]", "", cell).replace(",", ".").replace("\u2212", "-"))


def _converted(
    cells: list[str], convert: Callable[[str], Cell | None], name: str, lines: list[int]
) -> list[Cell | None]:
    values = {}
    for cell in dict.fromkeys(cells):
        try:
            values[cell] = convert(cell)
        except ValueError:
            raise InputError(
                f"Line {lines[cells.index(cell)]} has {cell[:40]!r} under {name}, which is not a "
                "number as the others are. Mend that line, or remove it."
            ) from None
    return [values[cell] for cell in cells]
