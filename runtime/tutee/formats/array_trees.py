"""Brings nested maps and lists into one form: maps whose leaves are arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.formats import vocabulary as v
from tutee.formats.options import MAX_COLUMNS, check_size

Tree = dict[str, "Tree | NDArray[Any]"]


def as_tree(data: Any, in_samples: bool = False) -> "Tree | NDArray[Any]":
    """Maps of arrays. A list of samples that are maps becomes a map with an array for each key."""
    if isinstance(data, np.ndarray):
        if data.dtype.names:
            return {name: as_tree(data[name]) for name in data.dtype.names}
        return as_tree(data.tolist()) if data.dtype == object else data
    if isinstance(data, dict):
        if len(data) > 1 and all(str(k).isdecimal() and _is_scalar(x) for k, x in data.items()):
            return _array(list(data.values()))  # a column, as pandas writes it
        return {str(key): as_tree(_as_list(str(key), value)) for key, value in data.items()}
    if not isinstance(data, list | tuple):
        return _array([data]).reshape(())
    items = [item for item in data if item is not None]
    if all(map(_is_scalar, items)):
        array = _array(data)
        return array[:, None] if in_samples else array  # so that it is no list of joints' names
    if all(isinstance(item, dict) for item in items):
        if in_samples or not _is_take(items[0]):
            keys = dict.fromkeys(key for item in items for key in item)
            check_size(8 * len(keys) * len(data))
            return {str(k): as_tree([x and x.get(k) for x in data], True) for k in keys}
    elif all(
        isinstance(item, list | tuple | np.ndarray) and not _is_scalar(item) for item in items
    ):
        rows = [[] if row is None else list(row) for row in data]
        width = max(map(len, rows))
        if in_samples or _is_scalar(next((row[0] for row in rows if row), None)):
            if width > MAX_COLUMNS:
                return np.empty(0)
            check_size(8 * width * len(rows))
            cells = [cell for row in rows for cell in row + [None] * (width - len(row))]
            return _reshaped(as_tree(cells, True), len(rows))
    return np.empty(0) if in_samples else {str(i): as_tree(item) for i, item in enumerate(items)}


def _as_list(key: str, value: Any) -> Any:
    """Waypoints may be a map from their names."""
    named = key == "waypoints" and isinstance(value, dict) and not any(map(is_time_key, value))
    return list(value.values()) if named and not any(map(_is_take, value.values())) else value


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list | tuple) and not np.ndim(value)


def is_time_key(key: Any) -> bool:
    return not v.TIME.isdisjoint(v.words(str(key).rpartition("/")[2]))


def _is_take(item: Any) -> bool:
    """Whether it holds a whole motion, and not one sample."""
    if isinstance(item, dict):
        for key, value in item.items():
            if is_time_key(key) and not isinstance(value, dict):
                return not _is_scalar(value)
        return "time_from_start" not in item and any(map(_is_take, item.values()))
    return not _is_scalar(item) and len(item) > 0 and not _is_scalar(item[0])


def _array(values: Sequence[Any]) -> NDArray[Any]:
    """Numbers, if they all are or spell one; otherwise text."""
    try:
        return np.array([None if x in ("", "null", "~") else x for x in values], np.float64)
    except (TypeError, ValueError, OverflowError):
        return np.array(["" if x is None else str(x)[:200] for x in values], str)


def _reshaped(tree: "Tree | NDArray[Any]", rows: int) -> "Tree | NDArray[Any]":
    if isinstance(tree, dict):
        return {key: _reshaped(value, rows) for key, value in tree.items()}
    return tree.reshape(rows, -1) if tree.size else tree
