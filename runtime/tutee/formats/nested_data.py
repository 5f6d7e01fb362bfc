"""Episodes from nested maps, lists and arrays, as NumPy, HDF5, MATLAB, YAML and JSON hold them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError
from tutee.formats import vocabulary as v
from tutee.formats.array_trees import Tree, as_tree, is_time_key
from tutee.formats.columns import (
    Column,
    Episode,
    Naming,
    chosen_labels,
    labelled,
    labelled_columns,
    text_column,
    unnamed_columns,
)
from tutee.formats.episodes import split_episodes
from tutee.formats.joint_name_rows import count_mismatch
from tutee.formats.options import MAX_COLUMNS, ReadOptions

Arrays = dict[str, NDArray[Any]]  # by their paths, such as "obs/joint_pos"

EPISODE = re.compile(r"(?i)(?:(?:demo|episode|ep|traj|trajectory|trial|take|run)[_ -]?)?(\d{1,9})")
JOINT_NAME_KEYS = ("joint_names", "jointnames", "joint_name", "name")
NAME_KEYS = (*JOINT_NAME_KEYS, "names", "joints", "columns", "header", "labels")
RATE_KEYS = ("fps", "rate", "hz", "fs", "frequency", "control_freq", "sample_rate", "sampling_rate")
PERIOD_KEYS = ("dt", "ts", "sample_time")
TASK_KEYS = ("task", "task_name", "task_description", "language_instruction", "instruction")
MAX_WAYPOINTS = 100


def episodes_in(data: Any, options: ReadOptions, waypoints: bool = False) -> list[Episode]:
    """With `waypoints`, a short list of positions needs no times."""
    tree = as_tree(data)
    takes = _takes(tree if isinstance(tree, dict) else {"data": tree}, "", {})
    episodes: list[Episode] = []
    for number, task, take in takes:
        for offset, arrays in enumerate(_unstacked(_flattened(take))):
            episodes += _episodes(arrays, number + offset, task, options, waypoints)
    return episodes


def _flattened(tree: Tree, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for key, value in tree.items():
        path = prefix + key
        arrays |= _flattened(value, path + "/") if isinstance(value, dict) else {path: value}
    return arrays


def _takes(tree: Tree, task: str, shared: Tree) -> list[tuple[int, str, Tree]]:
    """Each take's number, task and arrays. Names, rates and clocks above it apply to it too."""
    own = {key: value for key, value in tree.items() if not isinstance(value, dict)}
    groups = {key: value for key, value in tree.items() if isinstance(value, dict)}
    shared = shared | {k: x for k, x in own.items() if not x.ndim or _is_text(x) or is_time_key(k)}
    numbered = []
    for key, value in tree.items():
        take: Tree = (
            value if isinstance(value, dict) else {"data": value} if value.ndim == 2 else {}
        )
        if (found := EPISODE.fullmatch(key)) and _main_key(_flattened(take)):
            numbered.append((int(found[1]), task, shared | take))
    if any(
        x.ndim == 2 and x.shape[1] > 1 and _strength(k) > 1 and not EPISODE.fullmatch(k)
        for k, x in own.items()
    ):
        return [(0, task, shared | tree)]
    if numbered:
        return sorted(numbered, key=lambda take: take[0])

    groups = {key: group for key, group in groups.items() if not v.is_commanded(key)}
    inner = {key: _takes(group, key, shared) for key, group in groups.items()}
    if segments := inner.get("trajectory", [])[1:]:  # MoveIt's follow one another
        first = inner["trajectory"][0]
        return [(number, f"segment {number}", take) for number, _, take in (first, *segments)]
    lists = [takes for key, takes in inner.items() if _holds_a_list(groups[key], takes)]
    mains = [_main_key(_flattened(group)) for group in groups.values()]
    if not lists and not any(is_time_key(key) and x.ndim for key, x in own.items()):
        strong = [key if key and _strength(key) else None for key in mains]
        pairs = zip(inner.values(), strong, strict=True)
        lists = [takes for takes, key in pairs if key and strong.count(key) > 1]
    return [take for takes in lists for take in takes] or [(0, task, shared | tree)]


def _holds_a_list(group: Tree, takes: list[tuple[int, str, Tree]]) -> bool:
    """Whether the takes were found further down, and are not the group itself."""
    return len(takes) > 1 or not group.keys() <= takes[0][2].keys()


def _is_text(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "SU"


def _strength(key: str) -> int:
    """How surely an array of this name is the motion."""
    said = set(v.words(key))
    if v.is_other_quantity(key.rpartition("/")[2]) or v.is_gripper(key) or is_time_key(key):
        return 0
    kinds = v.UNSPECIFIC, v.TOOL | v.POSE, {"position", "positions"}, v.JOINT
    best = max((rank for rank, kind in enumerate(kinds, 1) if said & kind), default=0)
    return min(best, 1) if v.is_commanded(key) else best


def _main_key(arrays: Arrays) -> str | None:
    """The array that most likely holds the motion, and so says how many samples there are."""
    series = {k: x for k, x in arrays.items() if x.dtype.kind in "biuf" and x.ndim and len(x) > 1}

    def rank(key: str) -> tuple[int, ...]:
        array = series[key]
        is_table = array.ndim > 1 and 1 < array.shape[-1] <= MAX_COLUMNS
        return is_table * _strength(key), is_time_key(key), len(array)

    return max(series, key=rank, default=None)


def _unstacked(arrays: Arrays) -> Iterator[Arrays]:
    """(demonstrations, samples, columns) holds several takes."""
    key = _main_key(arrays)
    if key is None or arrays[key].ndim != 3 or arrays[key].shape[1:] == (4, 4):
        yield arrays
        return
    shape = arrays[key].shape[:2]
    for index in range(shape[0]):
        yield {k: x[index] if x.shape[:2] == shape else x for k, x in arrays.items()}


def _episodes(
    arrays: Arrays, number: int, task: str, options: ReadOptions, waypoints: bool
) -> list[Episode]:
    leaves = {key.rpartition("/")[2].lower(): array for key, array in reversed(arrays.items())}
    scalars = {key: array.item() for key, array in leaves.items() if array.size == 1}
    task = next((str(scalars[key]) for key in TASK_KEYS if key in scalars), task)
    numbers = {
        key: x for key, x in scalars.items() if isinstance(x, int | float) and 1e-9 < x < 1e9
    }
    rate = next((numbers[key] for key in RATE_KEYS if key in numbers), None)
    rate = rate or next((1 / numbers[key] for key in PERIOD_KEYS if key in numbers), None)
    lists = [k for k in NAME_KEYS if k in leaves and leaves[k].ndim == 1 and _is_text(leaves[k])]

    if (main := _main_key(arrays)) is None:
        raise InputError("It holds no array of numbers. Save one with a row for each sample.")
    clocks = [
        x.size for key, x in arrays.items() if is_time_key(key) and x.size in arrays[main].shape
    ]
    samples = len(arrays[main]) if len(arrays[main]) in clocks or not clocks else max(clocks)
    if arrays[main].size == samples:
        lists = []  # there is no table for them to name
    series = _series(
        {k: x for k, x in arrays.items() if not lists or x is not leaves[lists[0]]}, samples
    )
    if main not in series:
        raise _shape_error(arrays[main])
    names = leaves[lists[0]].astype(str).tolist() if lists else []
    waypoints = waypoints and samples <= MAX_WAYPOINTS

    width, alone = series[main].shape[1], sum(not _is_text(x) for x in series.values()) == 1
    if alone and width == 1:
        raise _shape_error(arrays[main])
    timed = (
        alone
        and not (rate or options.rate)
        and _begins_with_time(main, series[main], options, waypoints)
    )
    columns = {key: _columns(key, array) for key, array in series.items()}
    loads = [column.load for column in columns[main]]
    said = set(v.words(main))
    if names and width > 1 and len(names) in (width, width - timed):
        time = unnamed_columns(loads[: width - len(names)], True)
        columns[main] = time + _named(names, columns[main][len(time) :], lists[0])
    elif names and width > 1 and lists[0] in JOINT_NAME_KEYS and _strength(main) > 2:
        raise count_mismatch(len(names), width)
    elif main == "positions" or (
        alone and said.isdisjoint(v.TOOL | v.POSE) and not v.is_other_quantity(main)
    ):
        columns[main] = unnamed_columns(loads, timed)
    elif timed and width in (7, 8):
        columns[main] = unnamed_columns(loads[:1], True) + _columns(main, series[main][:, 1:])

    every = [column for group in columns.values() for column in group]
    if options.columns:
        renamed = columns[main] if len(options.columns) == width != len(every) else every
        labels = chosen_labels([column.name for column in renamed], options)
        fresh = labelled_columns(labels, [column.load for column in renamed])
        new = {
            old: replace(c, categories=old.categories)
            for old, c in zip(renamed, fresh, strict=True)
        }
        every = [new.get(column, column) for column in every]
    return split_episodes(Episode(every, number, task, rate, waypoints))


def _series(arrays: Arrays, samples: int) -> Arrays:
    """As (samples, columns), the arrays that have something for each sample."""
    series = {}
    for key, array in arrays.items():
        if array.ndim == 2 and len(array) != samples:
            array = array.T
        usable = array.dtype.kind in "biufSU" and array.shape[:1] == (samples,)
        usable = usable and (array.ndim < 3 or array.shape[1:] == (4, 4))
        if usable and 0 < array[0].size <= MAX_COLUMNS:
            series[key] = array.reshape(samples, -1)
    return series


def _shape_error(array: NDArray[Any]) -> InputError:
    return InputError(
        f"Its array has shape {array.shape}. Save (samples, columns), or "
        "(demonstrations, samples, columns), with time in the first column."
    )


def _begins_with_time(key: str, table: NDArray[Any], options: ReadOptions, waypoints: bool) -> bool:
    """A lone table does by convention. A list of waypoints does only if it plainly counts up."""
    rises = bool((table[1:, 0] > table[:-1, 0]).all())
    if not (v.TOOL | v.POSE).isdisjoint(v.words(key)):
        return rises and table.shape[1] > 6 and (table[0, 0] == 0 or table[-1, 0] > 2000)
    if not waypoints:
        return True
    has_room = table.shape[1] > (len(options.arm.joints) if options.arm else 6)
    return rises and has_room and (table[0, 0] == 0 or table[0, 0] > 7)


def _columns(key: str, table: NDArray[Any]) -> list[Column]:
    stem = labelled(key[-150:], table.view)
    columns = []
    for index, cells in enumerate(table.T):
        name = stem.name if table.shape[1] == 1 else f"{stem.name} {index}"
        if _is_text(table):
            distinct, codes = np.unique(cells, return_inverse=True)
            texts = [
                x.decode(errors="replace") if isinstance(x, bytes) else x for x in distinct.tolist()
            ]
            columns.append(
                text_column(replace(stem, name=name), codes.astype(float).view, texts.copy)
            )
        else:
            columns.append(replace(stem, name=name, load=cells.astype(np.float64).view))
    return columns


def _named(names: list[str], columns: list[Column], key: str) -> list[Column]:
    """A list of names is one of joints, unless it has a time, a unit or a pose's parts."""
    named = labelled_columns(names, [column.load for column in columns])
    others = [
        c
        for c in named
        if c.unit or c.words in (("t",), ("time",), ("timestamp",)) or c.words[-1:] == ("x",)
    ]
    if key in ("columns", "header", "labels") or (others and key not in JOINT_NAME_KEYS):
        return named
    pairs = zip(names, columns, strict=True)
    return [replace(column, name=name, naming=Naming.JOINT) for name, column in pairs]
