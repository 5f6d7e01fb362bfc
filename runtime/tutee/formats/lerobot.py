"""LeRobot data sets, versions 2 and 3: meta/info.json beside Parquet files under data/."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import Column, Episode, chosen_labels, unnamed_columns
from tutee.formats.episodes import split_episodes
from tutee.formats.options import ReadOptions, check_size, warn
from tutee.formats.units import UNITS
from tutee.formats.vocabulary import is_gripper, is_other_quantity

INFO = "meta/info.json"
SERVO_ARMS = re.compile(r"so_?10[01]|so_follower|koch|lekiwi|omx|moss")
OLD_NAMES = {"main_shoulder_lift", "main_elbow_flex"}
# Features that may stand beside the state.
EXTRAS = re.compile(r"observation\.(?!images?\b).*(gripper|wrench|force).*")
# DROID's gripper is 0 when open, and 1 when closed.
DROID_FEATURES = {
    "observation.state.cartesian_position",
    "observation.state.gripper_position",
    "language_instruction_2",
}
TICK = 360 / 4095  # degrees, as LeRobot converts the steps of a 12-bit servo
NORMALISED = (
    "If it was recorded with use_degrees=False, it is normalised to -100..100: give the arm's "
    "LeRobot calibration file with --calibration."
)

T = TypeVar("T")


class Feature(msgspec.Struct):
    names: Any = None  # its form differs from feature to feature


class Info(msgspec.Struct):
    codebase_version: str
    features: dict[str, Feature]
    robot_type: str | None = None


class Motor(msgspec.Struct):
    range_min: int
    range_max: int
    drive_mode: int = 0


def read(path: Path, options: ReadOptions) -> list[Episode]:
    """`path` is the data set's folder, or one of its Parquet files."""
    root = next((folder for folder in (path, *path.parents) if (folder / INFO).is_file()), None)
    if root is None:
        raise InputError(f"There is no {INFO} above it. Give a whole LeRobot data set's folder.")
    info = _decode(root / INFO, Info)
    if not info.codebase_version.startswith(("v2.", "v3.")):
        raise InputError(f"It is LeRobot {info.codebase_version[:20]}. Convert it to v2 or v3.")
    state = options.topic or "observation.state"
    if state not in info.features:
        raise InputError(f"It has no {state}. Choose with --topic: {', '.join(info.features)}.")
    files = [path] if path.suffix == ".parquet" else sorted(root.glob("data/**/*.parquet"))
    extras = [key for key in info.features if key != state and EXTRAS.fullmatch(key)]
    frames = _load(files, state, [*extras, "task_index"])
    order = np.lexsort((frames["timestamp"][:, 0], frames["episode_index"][:, 0]))
    frames = {key: values[order] for key, values in frames.items()}

    notes: list[str] = []
    columns = _state_columns(state, frames.pop(state), info, options, notes)
    for key, values in frames.items():
        labels = [key] if values.shape[1] == 1 else [f"{key} {i}" for i in range(values.shape[1])]
        columns += [
            Column(n, part.view, usual_unit="s" * (key == "timestamp"))
            for n, part in zip(labels, values.T, strict=True)
        ]
    if info.features.keys() >= DROID_FEATURES:
        columns = [replace(c, gripper_range=(1.0, 0.0)) for c in columns]
    tasks = _task_descriptions(root)
    return [
        replace(episode, task=f"{episode.task}: {tasks[episode.task]}")
        if episode.task in tasks
        else episode
        for episode in split_episodes(Episode(columns, notes=notes))
    ]


def _state_columns(
    key: str, values: Array, info: Info, options: ReadOptions, notes: list[str]
) -> list[Column]:
    own = _names(info.features[key], values.shape[1])
    names = chosen_labels(own or [f"{key} {i}" for i in range(values.shape[1])], options)
    if _has_old_calibration(own, values, options):
        values = _recalibrated(own, values, info.robot_type or "", notes)
        names = [name.removeprefix("main_") for name in names]
        units = ["%" if is_gripper(name) else "deg" for name in names]
    else:
        units = _units(names, values, bool(SERVO_ARMS.search(info.robot_type or "")), options)
    if options.calibration:
        values = _in_degrees(names, values, options.calibration)
    if not (own or options.columns) and key == "observation.state":
        unnamed = unnamed_columns([part.view for part in values.T], timed=False)
        return [replace(column, unit=unit) for column, unit in zip(unnamed, units, strict=True)]
    return [
        Column(
            name.removesuffix(".pos"),
            part.view,
            unit,
            gripper_range=(0, 100) if unit == "%" else None,
        )
        for name, part, unit in zip(names, values.T, units, strict=True)
    ]


def _has_old_calibration(names: list[str], values: Array, options: ReadOptions) -> bool:
    """Before mid-2025 the motors were called main_*, and were in degrees from a stretched-out arm.

    Some later data sets copy the names. Their values give them away: they are radians, or the
    shoulder or the elbow goes further below zero than the old calibration allows.
    """
    if options.calibration or not set(names) >= OLD_NAMES:
        return False
    bent = values[:, [names.index(name) for name in OLD_NAMES]]
    bent = bent[np.isfinite(bent)]
    return bool(bent.max(initial=0) > 2.5 * np.pi and bent.min() > -35)


def _recalibrated(names: list[str], values: Array, robot: str, notes: list[str]) -> Array:
    """Today's zero and sign, by LeRobot's notes on backward compatibility."""
    if re.search("koch|moss", robot):
        raise InputError(
            f"It was recorded on a {robot} arm before LeRobot changed its calibration, so its "
            "joints have other zeros and signs than today's. LeRobot gives the conversion only for "
            "the SO-100 and SO-101. Convert the angles for this arm, and import them as CSV."
        )
    notes.append(
        "It was recorded before LeRobot changed its calibration, so shoulder_lift was converted to "
        "90° − x, and elbow_flex to x − 90°."
    )
    lift, elbow = names.index("main_shoulder_lift"), names.index("main_elbow_flex")
    values = values.copy()
    values[:, lift], values[:, elbow] = 90 - values[:, lift], values[:, elbow] - 90
    return values


def _task_descriptions(root: Path) -> dict[str, str]:
    """By their indices as text. They serve only to choose, so a data set may lack them."""
    rows: list[Any] = []
    with suppress(OSError, ValueError, RecursionError, pa.ArrowException):
        if (lines := root / "meta/tasks.jsonl").exists():
            check_size(lines.stat().st_size)
            rows = msgspec.json.Decoder(dict[str, Any]).decode_lines(lines.read_bytes())
        else:
            rows = pq.read_table(root / "meta/tasks.parquet").to_pylist()
    texts = (row.get("task") or row.get("__index_level_0__") for row in rows)
    return {str(row.get("task_index")): str(x) for row, x in zip(rows, texts, strict=True) if x}


def _decode(path: Path, kind: type[T]) -> T:
    check_size(path.stat().st_size)
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not as LeRobot writes it ({error}).") from None


def _load(files: list[Path], state: str, optional: list[str]) -> dict[str, Array]:
    """Every frame's episode, time and features, each as (frames, values)."""
    try:
        present = pq.read_schema(files[0]).names if files else []
        wanted = ["episode_index", "timestamp", state, *(key for key in optional if key in present)]
        wanted = list(dict.fromkeys(wanted))
        check_size(8 * sum(_count_values(file, wanted) for file in files))
        table = pa.concat_tables([pq.read_table(file, columns=wanted) for file in files])
        flat = (pc.list_flatten(x) if pa.types.is_nested(x.type) else x for x in table.columns)
        arrays = (np.asarray(column, float).reshape(len(table), -1) for column in flat)
        return dict(zip(wanted, arrays, strict=True))
    except InputError:
        raise
    except (pa.ArrowException, ValueError) as error:
        raise InputError(
            f"The Parquet files under data/ give no {state} ({str(error)[:200]}). "
            "The download may be unfinished: fetch it again."
        ) from None


def _count_values(file: Path, columns: list[str]) -> int:
    """Known before they are read, since a small file can unpack to very many."""
    source = pq.read_metadata(file)
    groups = [source.row_group(i) for i in range(source.num_row_groups)]
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return sum(each.num_values for each in chunks if each.path_in_schema.startswith((*columns,)))


def _names(feature: Feature, count: int) -> list[str]:
    names = feature.names
    if isinstance(names, dict):  # as in {"motors": [...]}
        names = [name for group in names.values() if isinstance(group, list) for name in group]
    if isinstance(names, list) and len(names) == count:
        return [str(name) for name in names]
    return []


def _units(names: list[str], values: Array, servo_arm: bool, options: ReadOptions) -> list[str]:
    """Each column's unit, where more is known than `options` says. The data set records none."""
    grips = np.array([is_gripper(name) for name in names])
    positions = ~grips & [name != "_" and not is_other_quantity(name) for name in names]
    joints = values[:, positions]
    largest = np.abs(joints).max(initial=0, where=np.isfinite(joints))
    scaled = servo_arm or any(name.endswith(".pos") for name in names)
    angle = options.units.get("angle")
    if options.calibration:
        if largest > 100:
            raise InputError(f"It reaches {largest:.4g}, so it is not normalised. Use --units deg.")
    elif angle == UNITS["deg"]:
        if largest <= 100:
            _check_degrees(joints)
    elif "length" not in options.units and (largest > 2.5 * np.pi or (scaled and not angle)):
        raise InputError(
            f"Its joints reach {largest:.4g}, and LeRobot does not record their unit. "
            f"If they are degrees, give --units deg; if radians, --units rad. {NORMALISED}",
            code="wrong_units",
        )
    percent = servo_arm or (scaled and (values[:, grips] > 1.5).any())
    return [
        "%" if grip and percent else "deg" if position and options.calibration else ""
        for grip, position in zip(grips, positions, strict=True)
    ]


def _check_degrees(joints: Array) -> None:
    """A servo's readings lie on a grid, whose spacing tells degrees from normalised values."""
    spacings = [spacing for column in joints.T if (spacing := _grid(column))]
    if not spacings:
        warn(f"The joints were read as degrees, which their values cannot confirm. {NORMALISED}")
    elif not np.allclose(spacings, TICK, rtol=0.005):
        raise InputError(
            f"Its joints move in steps of {min(spacings):.3g} to {max(spacings):.3g}, and a "
            f"servo's step is {TICK:.3g}°, so they are not degrees. {NORMALISED}",
            code="wrong_units",
        )


def _grid(column: Array) -> float | None:
    """The spacing of values that come from counting a servo's steps, unevenly as people move."""
    gaps = np.diff(np.unique(column[np.isfinite(column)]))
    if len(gaps) < 20 or not 0.04 < gaps.min() < 2 * TICK - 0.01:
        return None
    steps = gaps / gaps.min()
    on_grid = np.abs(steps - np.rint(steps)).max() < 0.05 and steps.max() > 1.5
    return float(gaps.min()) if on_grid else None


def _in_degrees(names: list[str], values: Array, calibration: Path) -> Array:
    """Undo the normalisation: ±100 are the ends of each motor's calibrated range."""
    motors = _decode(calibration, dict[str, Motor])
    scales = np.ones(len(names))
    for index, name in enumerate(names):
        if is_gripper(name) or name == "_" or is_other_quantity(name):
            continue
        if (motor := motors.get(name.removesuffix(".pos"))) is None:
            raise InputError(f"{calibration} has no motor {name}. Give this arm's own file.")
        sign = -1 if motor.drive_mode else 1
        scales[index] = sign * TICK * (motor.range_max - motor.range_min) / 200
    return values * scales
