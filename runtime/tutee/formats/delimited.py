"""Delimited text, as loggers, spreadsheets and people write it."""

import re
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import (
    Column,
    Episode,
    chosen_labels,
    labelled_columns,
    text_column,
    unnamed_columns,
)
from tutee.formats.decoding import read_text
from tutee.formats.episodes import split_episodes
from tutee.formats.options import ReadOptions, warn
from tutee.formats.text_flattening import flattened
from tutee.formats.text_layout import (
    CLOCK,
    COMMENT,
    HEAD_LINES,
    LONGEST_LINE,
    MISSING,
    find_layout,
    kind_of_cell,
    thousands_pattern,
)

MAX_LINES = 10_000_000
BLOCK = 1 << 18  # bytes that stay in the processor's cache
NEWLINE = ord("\n")
RESPELLINGS = {",": ".", "−": "-"} | dict.fromkeys("'\xa0\u202f", "")
XARM_RATE = re.compile(r"# frequency=(\d{1,6}(?:\.\d*)?)\s*$", re.MULTILINE)  # a .traj's first line


def read(path: Path, options: ReadOptions) -> list[Episode]:
    text = flattened(read_text(path))
    xarm = XARM_RATE.match(text)
    cells = DelimitedText(_lines(text.encode()))
    layout = cells.layout
    loads = [cache(partial(cells.numbers, index)) for index in range(len(layout.kinds))]
    rate = float(xarm[1]) if xarm else None
    if layout.labels or options.columns:
        columns = labelled_columns(chosen_labels(layout.labels or layout.kinds, options), loads)
    else:
        filled = [i for i, kind in enumerate(layout.kinds) if kind in ("number", "clock")]
        has_clock = "clock" in layout.kinds or not (rate or options.rate)
        unnamed = iter(unnamed_columns([loads[i] for i in filled], has_clock))
        columns = [
            next(unnamed) if i in filled else Column("_", load) for i, load in enumerate(loads)
        ]
    columns = [_by_kind(column, cells, index) for index, column in enumerate(columns)]
    return split_episodes(Episode(columns, rate=rate))


def _by_kind(column: Column, cells: "DelimitedText", index: int) -> Column:
    """The column, made to load times of day, a gripper's words or other text if it holds those."""
    kind = cells.layout.kinds[index]
    if kind == "clock" and column.name != "_":
        return Column("time", cache(partial(cells.clock, index)), "s")
    if kind != "text" and not (kind == "empty" and "name" in column.words):
        return column
    encoded = cache(lambda: cells.words(index).dictionary_encode())
    codes = cache(lambda: np.asarray(encoded().indices, float))
    return text_column(column, codes, lambda: list(encoded().dictionary.to_pylist()))


class DelimitedText:
    """Owns the cells of a text, which become numbers column by column when asked for."""

    def __init__(self, lines: pa.Array) -> None:
        unsure = np.flatnonzero(~_begin_with_a_digit(lines))
        odd = lines.take(unsure)
        wanted = np.ones(len(lines), bool)
        wanted[unsure] = _matches(odd, r'^[\s,;|"]*[^\s,;|"]')
        if pc.max(pc.binary_length(lines)).as_py() > LONGEST_LINE:
            raise InputError(f"A line has over {LONGEST_LINE} characters. Give each sample a row.")
        head = np.flatnonzero(wanted)[:HEAD_LINES]
        self.layout = find_layout(lines.take(head).to_pylist())
        wanted[head[: self.layout.first]] = wanted[unsure[_matches(odd, COMMENT)]] = False
        rows = np.flatnonzero(wanted)
        last = lines.take(rows[-10:]).to_pylist()
        if left_out := self._unfinished(last, at_end=not last[-1].endswith("\n")):
            warn(
                f"The last line, {rows[-1] + 1}, is unfinished and was left out: "
                f"{last[-1].strip()[:80]!r}. The recording was probably cut off."
            )
        rows = rows[: len(rows) - left_out]
        self._line_numbers = rows + 1
        unbroken = rows[-1] - rows[0] + 1 == len(rows)
        self._lines = lines[rows[0] : rows[-1] + 1] if unbroken else lines.take(rows)
        self._parsed = self._parse(plain=self.layout.thousands != ".")

    @cached_property
    def _cells(self) -> pa.Table:
        is_text = set(self._parsed.schema.types) == {pa.string()}
        return self._parsed if is_text else self._parse(plain=False)

    def words(self, index: int) -> pa.Array:
        return pc.utf8_trim(self._cells[index], ' \t\xa0"').combine_chunks()

    def numbers(self, index: int) -> Array:
        if self.layout.thousands != "." and (values := _floats(self._parsed[index])) is not None:
            return values
        cells = pc.ascii_lower(self.words(index))
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        present = cells.buffers()[2].to_pybytes()
        mark = self.layout.thousands
        if mark and mark.encode() in present and _matches(cells, thousands_pattern(mark)).all():
            cells = pc.replace_substring(cells, mark, "")
        if b" " in present:
            cells = pc.replace_substring_regex(cells, r"(\d) (\d{3})\b", r"\1\2")
        for old, new in RESPELLINGS.items():
            if old.encode() in present:
                cells = pc.replace_substring(cells, old, new)
        if (values := _floats(cells)) is None:
            bad = ~_matches(cells, r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)$")
            raise self._bad_cell(index, int(bad.argmax()), "a number")
        return values

    def clock(self, index: int) -> Array:
        """Seconds from times of day. The date is not needed, so its spelling cannot mislead."""
        cells = self.words(index)
        found = pc.extract_regex(cells, CLOCK)
        bad = pc.and_(found.is_null(), pc.not_equal(cells, ""))
        if pc.any(bad).as_py():
            raise self._bad_cell(index, pc.index(bad, True).as_py(), "a time")
        hours, minutes, seconds, half, zone = found.flatten()
        hours, minutes, seconds, zone = (
            pc.if_else(pc.equal(part, ""), "0", pc.replace_substring(part, ",", "."))
            .cast(pa.float64())
            .to_numpy(zero_copy_only=False)
            for part in (hours, minutes, seconds, zone)
        )
        if pc.any(pc.not_equal(half, "")).as_py():
            hours = hours % 12 + 12 * _matches(half, "[Pp]")
        time: Array = 3600 * (hours - zone) + 60 * minutes + seconds
        known = np.isfinite(time)
        time[known] = np.unwrap(time[known], period=86400 if hours[known].any() else 3600)
        return time

    def _unfinished(self, lines: list[str], at_end: bool) -> bool:
        """Whether the last line lacks cells or, with no line end after it, digits."""
        *before, last = map(self.layout.split, lines)
        if not before or len(last) != len(self.layout.kinds):
            return bool(before) and len(last) < len(self.layout.kinds)
        if not at_end or any(kind_of_cell(row[-1]) != "number" for row in before):
            return False
        decimals = {_decimals(row[-1]) for row in before}
        fewer = len(decimals) == 1 and _decimals(last[-1]) < min(decimals)
        # A spreadsheet drops trailing zeros in every cell; a cut shortens only the last.
        shortened = fewer and len(before[-1]) == len(last)
        shortened = shortened and _decimals(last[-2]) >= _decimals(before[-1][-2])
        return shortened or kind_of_cell(last[-1]) != "number"

    def _parse(self, plain: bool) -> pa.Table:
        """Cells as text; or, which is faster, with numbers converted if all are `plain`."""
        lines = self._lines
        if self.layout.separator == " ":
            cells = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))
            space, newline, nothing = pa.array([" ", "\n", ""], lines.type)
            lines = pc.binary_join_element_wise(pc.binary_join(cells, space), newline, nothing)
        begin, end = _offsets(lines)[[0, -1]]
        names = [str(i) for i in range(len(self.layout.kinds))]
        types = [
            pa.float64() if plain and k == "number" else pa.string() for k in self.layout.kinds
        ]
        ragged = []

        def note(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row)
            return "error"

        try:
            table = pyarrow.csv.read_csv(
                lines.buffers()[2][begin:end],
                pyarrow.csv.ReadOptions(column_names=names, use_threads=plain),
                pyarrow.csv.ParseOptions(
                    delimiter=self.layout.separator, invalid_row_handler=None if plain else note
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(zip(names, types, strict=True)), null_values=MISSING
                ),
            )
        except pa.ArrowInvalid as error:
            if plain:
                return self._parse(plain=False)
            if not ragged:
                raise InputError(f"Its rows cannot be told apart ({error}).") from None
            row = ragged[0]
            raise InputError(
                f"Line {self._line_numbers[row.number - 1]} has {row.actual_columns} values, and "
                f"the others have {len(names)}: {row.text[:80]!r}. Mend that line, or remove it."
            ) from None
        if len(table) != len(lines):
            raise InputError("A quotation mark is not closed on its line. Close it, or remove it.")
        return table

    def _bad_cell(self, index: int, row: int, wanted: str) -> InputError:
        return InputError(
            f"Line {self._line_numbers[row]} has {self._cells[index][row].as_py()[:40]!r} in "
            f"column {index + 1}, which is not {wanted}. Mend that line, or remove it."
        )


def _lines(data: bytes) -> pa.Array:
    """Each line with its line end, as a view of the bytes."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.rstrip(b"\0\x1a")  # what a power cut, or DOS, leaves at the end
    codes = np.frombuffer(data, np.uint8)
    ends, count = [], 0
    for at in range(0, len(data), BLOCK):
        ends.append(at + 1 + np.flatnonzero(codes[at : at + BLOCK] == NEWLINE))
        if (count := count + len(ends[-1])) > MAX_LINES:
            raise InputError("It has over ten million lines. Keep only those of the motion.")
    offsets = np.concatenate([[0], *ends, [len(data)]])
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))


def _offsets(lines: pa.Array) -> NDArray[np.int64]:
    """Where each line begins in the bytes, and where the last ends."""
    return np.frombuffer(lines.buffers()[1], np.int64, len(lines) + 1, 8 * lines.offset)


def _begin_with_a_digit(lines: pa.Array) -> NDArray[np.bool_]:
    """Such a line is neither blank nor a comment, which spares it the patterns."""
    codes, begins = np.frombuffer(lines.buffers()[2], np.uint8), _offsets(lines)[:-1]
    first = np.zeros(len(lines), np.uint8)
    first[:-1] = codes[begins[:-1]]  # only the last line can be without a byte
    return (first >= ord("0")) & (first <= ord("9"))


def _matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Whether each cell has the pattern. A missing cell counts as having it."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(True))


def _floats(cells: pa.Array) -> Array | None:
    try:
        numbers = cells.cast(pa.float64())
        is_chunked = isinstance(numbers, pa.ChunkedArray)  # Arrow joins faster than NumPy does
        return np.asarray(numbers.combine_chunks() if is_chunked else numbers)
    except pa.ArrowInvalid:
        return None


def _decimals(cell: str) -> int:
    return len("".join(re.findall(r"[.,].*", cell)))
