"""Rewrites text whose rows hold lists or ROS messages as CSV with one value in each cell."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from tutee.errors import InputError
from tutee.formats.joint_name_rows import count_mismatch
from tutee.formats.options import MAX_COLUMNS, warn
from tutee.formats.text_layout import COMMENT, kind_of_cell

_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?"
LIST_OF_NUMBERS = re.compile(
    rf"[\[(]\s*{_NUMBER}(?:[,;\s]+{_NUMBER}){{2}}|\[{_NUMBER}, {_NUMBER}\]"
)
LIST_OF_NAMES = re.compile(r"""\[\s*u?['"]+[^\W\d][^,\]]*['"]+\s*[, ]""")
WRAPPERS = re.compile(r"np\.\w+\(([^()]*)\)|array\((?:'\w', )?(\[[^\]]*\])[^()]*\)")
QUOTED_OR_LIST = re.compile(r'"[^"]*"|(\[[^\]]*[,;\s][^\]]*\]|\([^()]*,[^()]*\))')
JOINED = re.compile(r"[,;|\s]+")
JOINED_NUMBERS = re.compile(rf"(?=.*\..*\.)\s*{_NUMBER}(?:(?:[,;|]\s*|\s+){_NUMBER})+\s*")
NAMES_LABEL = re.compile(r"(?i)\s*(.*[./_])?(names|joint[_ ]?names?)\s*|name")
POSITION_LABEL = re.compile(r"(?i)\s*(.*[./_])?(positions?|pos|q)\W?_?\d+\]?\s*")
ROS2_ROW = re.compile(r"\d{1,10},\d{1,9},(?:[^\d,+-][^,]*)?,")  # seconds, nanoseconds and a frame
ROS_POSE = ["x", "y", "z", "qx", "qy", "qz", "qw"]
HEAD = 20_000  # characters that show which kind of text it is


def flattened(text: str) -> str:
    """The text itself, if each of its cells already holds one value."""
    head = [line for line in text[:HEAD].splitlines() if line.strip()]
    head = [
        line for line in head[: -1 if len(text) > HEAD else None] if not re.match(COMMENT, line)
    ]
    if not head:
        return text
    if 2 * sum(bool(ROS2_ROW.match(line)) for line in head) > len(head):
        cells = next(line for line in head if ROS2_ROW.match(line)).split(",")
        if kind_of_cell(cells[3]) == "text":
            return _joint_states(["secs", "nsecs", "frame_id"], _messages(text))
        if len(cells) == 3 + len(ROS_POSE) and ROS2_ROW.match(head[0]):
            return ",".join(["secs", "nsecs", "frame_id", *ROS_POSE]) + "\n" + text
    if "field.name0" in (labels := head[0].split(",")):
        lines = text.strip().splitlines()[1:]
        if len({line.count(",") for line in lines[:-1]} | {len(labels) - 1}) > 1:
            return _joint_states(labels[: labels.index("field.name0")], _messages(text))
    holding = sum(bool(LIST_OF_NUMBERS.search(x) or LIST_OF_NAMES.search(x)) for x in head)
    if holding > 1 and 4 * holding > len(head):
        return _lists_as_columns(text, head[0])
    if len(head) > 2 and _joined_columns(*_cells(head[:2], _separator(head[0]))):
        return _lists_as_columns(text, head[0])
    return text


def _separator(header: str) -> str:
    return max(",;\t", key=QUOTED_OR_LIST.sub("", header).count)


def _cells(lines: Iterable[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"Its rows cannot be told apart ({error}).") from None


def _joined_columns(header: list[str], row: Sequence[str] = ()) -> set[int]:
    """Those that hold a list without brackets, as in "j0;j1;j2" or "0.1 0.2 0.3"."""
    if len(header) < 2 or len(header) != len(row):
        return set()
    counts = [len(JOINED.split(cell.strip())) for cell in row]
    numbers = {i for i, cell in enumerate(row) if counts[i] > 2 and JOINED_NUMBERS.fullmatch(cell)}
    names = {i for i, label in enumerate(header) if counts[i] > 2 and NAMES_LABEL.fullmatch(label)}
    positions = sum(bool(POSITION_LABEL.fullmatch(label)) for label in header)
    return numbers | (names if numbers or positions > 2 else set())


def _messages(text: str) -> Iterator[list[str]]:
    lines = text.splitlines()
    rows = [line.split(",") for line in lines if line[:1].isdigit()]
    if (
        len(rows) > 2
        and not text.endswith(("\n", "\r"))
        and len(rows[-1]) not in map(len, rows[:-1])
    ):
        warn(f"The last line, {len(lines)}, is unfinished and was left out.")
        rows.pop()
    return iter(rows)


def _joint_states(leading: list[str], messages: Iterable[list[str]]) -> str:
    """Each row has the leading cells, any number of names, and as many positions."""
    first, rows, most = len(leading), [], 0
    is_name: dict[str, bool] = {}
    for cells in messages:
        end = first
        while end < len(cells) and (
            is_name.get(cells[end])
            or (kind_of_cell(cells[end]) == "text" and is_name.setdefault(cells[end], True))
        ):
            end += 1
        count, values = end - first, [cell for cell in cells[end:] if cell.strip()]
        if count and len(values) % count:  # velocities and efforts may follow, one for each name
            thirds = (
                len(values) // 3 if len(values) > 2 * count and not len(values) % 3 else len(values)
            )
            raise count_mismatch(count, thirds)
        if count and values:
            rows.append((cells[:first], cells[first:end], values[:count]))
            most = max(most, count)
    _check_width(2 * most)
    header = [*leading, *(f"{kind}_{i}" for kind in ("name", "position") for i in range(most))]
    padded = (
        [*lead, *names, *[""] * (most - len(names)), *values, *[""] * (most - len(names))]
        for lead, names, values in rows
    )
    return "".join(",".join(row) + "\n" for row in (header, *padded))


def _lists_as_columns(text: str, first_line: str) -> str:
    """A cell such as "[0.1, 0.2]" under q becomes the columns q[0] and q[1]."""
    text = WRAPPERS.sub(lambda found: found[1] or found[2] or "", text)
    text = QUOTED_OR_LIST.sub(lambda f: '"' + f[1].replace('"', "") + '"' if f[1] else f[0], text)
    rows = _cells(io.StringIO(text, None), _separator(first_line))
    rows = [row for row in rows if any(row) and not re.match(COMMENT, row[0])]
    if len(rows) > 1 and (joined := _joined_columns(*rows[:2])):
        rows[1:] = [
            [f"[{x}]" if i in joined and not _is_list(x) else x for i, x in enumerate(row)]
            for row in rows[1:]
        ]
    start = next((i for i, row in enumerate(rows) if any(map(_is_list, row))), 0)
    header = rows[start - 1] if start and len(rows[start - 1]) == len(rows[start]) else []
    body = [[_items(cell) for cell in row] for row in rows[start:]]
    if len(body) > 2 and (len(body[-1]) < len(body[0]) or any(map(_is_cut, rows[-1]))):
        warn("The last line is unfinished and was left out. The recording was probably cut off.")
        body.pop()
    if uneven := next((i for i, row in enumerate(body) if len(row) != len(body[0])), None):
        raise InputError(
            f"Row {start + uneven + 1} has {len(body[uneven])} values, and the first has "
            f"{len(body[0])}. Mend that row, or remove it."
        )
    widths = [max(map(len, column)) for column in zip(*body, strict=True)]
    _check_width(sum(widths))
    writer = csv.writer(result := io.StringIO(), lineterminator="\n")
    if header:
        pairs = zip(header, widths, strict=True)
        writer.writerow(
            _numbered(label, i) if n > 1 else label for label, n in pairs for i in range(n)
        )
    for row in body:
        padded = (items + [""] * (n - len(items)) for items, n in zip(row, widths, strict=True))
        writer.writerow([item for items in padded for item in items])
    return result.getvalue()


def _numbered(label: str, index: int) -> str:
    """The index goes before a unit: "q (deg)" gives "q[0] (deg)"."""
    return re.sub(r"(\s*[(\[].*)?$", rf"[{index}]\1", label.strip(), count=1)


def _is_list(cell: str) -> bool:
    return cell.strip()[:1] + cell.strip()[-1:] in ("[]", "()")


def _is_cut(cell: str) -> bool:
    return cell.startswith(("[", "(")) and not _is_list(cell)


def _items(cell: str) -> list[str]:
    if not _is_list(cell):
        return [" ".join(cell.split())]
    return [
        quoted or bare
        for quoted, bare in re.findall(r"""u?['"]([^'"]*)['"]|([^\s,;|()\[\]]+)""", cell)
    ]


def _check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"It has over {MAX_COLUMNS} columns. Give each sample a row.")
