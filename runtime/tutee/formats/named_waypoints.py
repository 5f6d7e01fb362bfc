"""Waypoints that are written as a map from their names, such as home, above and pick."""

from collections.abc import Sequence
from typing import Any

from tutee.formats import vocabulary as v
from tutee.formats.array_trees import is_time_key
from tutee.formats.text_layout import kind_of_cell

OF_AN_ARM = v.JOINT | v.PROBABLY_JOINT | v.ARM_PARTS


def with_waypoints_listed(document: Any, joints: Sequence[str]) -> Any:
    """The document with such a map as a list of rows. Its keys would otherwise name columns."""
    widths = {len(joints)} if joints else {6, 7}
    if not isinstance(document, dict) or _holds_series(document, max(7, *widths)):
        return document

    def is_waypoint(value: Any) -> bool:
        if isinstance(value, dict):
            has_clock = any(is_time_key(k) and isinstance(x, list) for k, x in value.items())
            return not has_clock and any(
                isinstance(x, list) and is_waypoint(x) for x in value.values()
            )
        return isinstance(value, list) and len(value) in widths and all(map(_is_number, value))

    def listed(tree: dict[str, Any]) -> dict[str, Any]:
        keys = [key for key, value in tree.items() if is_waypoint(value)]
        goals = tree.get("goal_names")  # ros2_control's publishers give the order in this
        if isinstance(goals, list) and goals and set(goals) <= set(keys):
            order = goals
        elif len(keys) > 1 and not _name_columns(keys, joints):
            order = keys
        else:
            return {
                key: listed(value) if isinstance(value, dict) and key != "waypoints" else value
                for key, value in tree.items()
            }
        rows = [tree[key] for key in order]
        if all(map(_is_number, order)) and not all(map(str.isdecimal, order)):
            rows = [{"time": key, "waypoint": tree[key]} for key in order]
        rest = {key: x for key, x in tree.items() if key != "goal_names" and not is_waypoint(x)}
        return rest | {"waypoints": rows}

    return listed(document)


def _holds_series(value: Any, widest: int) -> bool:
    """Whether the motion is elsewhere, so that rows such as start and goal only describe it."""
    if isinstance(value, dict):
        return any(_holds_series(each, widest) for each in value.values())
    if not isinstance(value, list) or not value:
        return False
    is_long = len(value) > widest and _is_number(value[0])
    return is_long or any(isinstance(each, dict | list) for each in value)


def _name_columns(keys: list[str], joints: Sequence[str]) -> bool:
    """Whether they are a few samples of each joint, or the fields of one message."""
    if any(is_time_key(k) or v.is_other_quantity(k) or k in (*joints, "x") for k in keys):
        return True
    said = [{word for word in v.words(key) if not word.isdecimal()} for key in keys]
    return sum(not OF_AN_ARM.isdisjoint(each) for each in said) >= (len(joints) or 3)


def _is_number(value: Any) -> bool:
    """YAML's values arrive as text."""
    return isinstance(value, float) or (isinstance(value, str) and kind_of_cell(value) == "number")
