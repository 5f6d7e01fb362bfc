"""HDF5 files, with the conventions of robomimic, LIBERO, ALOHA and DROID."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tutee.errors import InputError
from tutee.extras import require
from tutee.formats.columns import Column, Episode
from tutee.formats.nested_data import episodes_in
from tutee.formats.options import ReadOptions, check_size

ROBOSUITE_RATE, ALOHA_RATE = 20.0, 50.0  # their recorders' defaults, in Hz
# Closed and open: a finger of robosuite's Panda in metres, and ALOHA's fraction.
GRIPPER_RANGES = {r"gripper_(qpos|states) 0$": (0.0, 0.04), r"gripper_opening$": (0.0, 1.0)}
NOT_NEEDED = re.compile(r"(^|/)(next_obs|mask)/|image|rgb|depth|point_?cloud")


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    require("hdf5", "Reading it")
    import h5py

    try:
        with path.open("rb") as source, h5py.File(source) as file:
            yield file
    except (InputError, PermissionError):
        raise
    except Exception as error:  # damage surfaces as an error of whichever parser meets it
        raise InputError(
            f"It cannot be read as HDF5 ({str(error)[:200]}). It may be damaged or unfinished: "
            "fetch or save it again."
        ) from error


def is_plain_dataset(item: Any) -> bool:
    """Not so one whose values are in other files, which an upload must not reach."""
    return (
        hasattr(item, "dtype")
        and bool(getattr(item, "size", 0))
        and not (item.external or item.is_virtual)
    )


def read(path: Path, options: ReadOptions) -> list[Episode]:
    with opened(path) as file:
        tree = _tree(file)
    notes: list[str] = []
    if isinstance(data := tree.get("data"), dict) and any(k.startswith("demo") for k in data):
        rate = _prepare_robomimic(data) or _assumed(ROBOSUITE_RATE, "robosuite", notes)
    elif isinstance(seen := tree.get("observations"), dict) and np.ndim(seen.get("qpos", 0)) == 2:
        _name_aloha_columns(seen, options)
        rate = _assumed(ALOHA_RATE, "ALOHA", notes)
    else:
        return episodes_in(tree, options)
    episodes = []
    for episode in episodes_in(tree, options):
        episode = replace(episode, columns=list(map(_with_gripper_range, episode.columns)))
        if not (episode.rate or options.rate or any("time" in c.name for c in episode.columns)):
            episode = replace(episode, rate=rate, notes=notes)
        episodes.append(episode)
    return episodes


def _tree(file: Any) -> dict[str, Any]:
    """Groups as maps, with their attributes and their data sets other than pictures."""
    tree, size = _attributes(file), 0

    def visit(path: str, item: Any) -> None:
        nonlocal size
        *parents, name = path.split("/")
        group = tree
        for parent in parents:
            group = group[parent]
        if hasattr(item, "keys"):
            group[name] = _attributes(item)
        elif is_plain_dataset(item) and not (NOT_NEEDED.search(path) or _is_picture(item.shape)):
            check_size(size := size + item.nbytes)
            group[name] = _decoded(item[()])
            group |= {k: x for k, x in _attributes(item).items() if k not in group}

    file.visititems(visit)  # which follows no link to another file
    return tree


def _is_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) > 3 or (len(shape) == 3 and shape[-1] > 32)


def _attributes(item: Any) -> dict[str, Any]:
    return {key: _decoded(item.attrs[key]) for key in item.attrs if key != "model_file"}


def _decoded(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "OS":
        return _decoded(value.tolist())
    if isinstance(value, list):
        return list(map(_decoded, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _assumed(rate: float, recorder: str, notes: list[str]) -> float:
    notes.append(
        f"It has no times, so {recorder}'s {rate:g} Hz was assumed. For another, give --rate."
    )
    return rate


def _prepare_robomimic(data: dict[str, Any]) -> float | None:
    """Keeps each demonstration's observations, and gives the environment's rate if it is there."""
    for demo in (each for each in data.values() if isinstance(each, dict)):
        if not isinstance(seen := demo.get("obs"), dict):
            if "states" in demo:
                raise InputError(
                    "It holds the simulator's raw states and no observations. Add those with "
                    "robomimic's dataset_states_to_obs.py."
                )
            continue
        for key in ("states", "robot_states", "actions"):
            demo.pop(key, None)
        for key in [key for key in seen if key.endswith("joint_pos_sin")]:
            with suppress(KeyError, TypeError, ValueError):  # newer versions keep no angles
                seen.setdefault(key[:-4], np.arctan2(seen[key], seen[key[:-3] + "cos"]))
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        if 0 < (rate := float(json.loads(data["env_args"])["env_kwargs"]["control_freq"])) < 1e6:
            return rate
    return None


def _name_aloha_columns(observations: dict[str, Any], options: ReadOptions) -> None:
    """`qpos` is each arm's joints and then its gripper, with the left arm first."""
    qpos = np.asarray(observations["qpos"])
    sides = ["left_", "right_"] if qpos.shape[1] in (14, 16) else [""]
    joints = qpos.shape[1] // len(sides) - 1
    if len(sides) == 1 and joints != (len(options.arm.joints) if options.arm else max(6, joints)):
        return
    parts = [*(f"q{i}" for i in range(joints)), "gripper_opening"]
    observations.setdefault("columns", [side + part for side in sides for part in parts])


def _with_gripper_range(column: Column) -> Column:
    for pattern, (closed, opened) in GRIPPER_RANGES.items():
        if re.search(pattern, column.name):
            opening = (column.load() - closed) / (opened - closed)
            if opening.min() > -0.3 and 0.6 < opening.max() < 1.3:  # or it is another gripper
                return replace(column, gripper_range=(closed, opened))
    return column
