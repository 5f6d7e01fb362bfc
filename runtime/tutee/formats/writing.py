"""Saves a trajectory for other tools. A file appears whole, or not at all."""

import csv
import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tutee.errors import InputError
from tutee.formats.effort_columns import effort_label
from tutee.formats.gripper_column import GRIPPER_FRACTION
from tutee.motion.trajectory import POSE_NAMES, Trajectory

ROWS_AT_ONCE = 10_000
NUMBERED_JOINT = re.compile(r"(?:j|q|joint_?|(?:panda|fer|fr3)_joint)\d+")


def write_trajectory(path: str | os.PathLike[str], trajectory: Trajectory) -> None:
    """Save time, positions, gripper and effort as .csv or .mcap, by the name of the file."""
    path = Path(path)
    if not np.isfinite(trajectory.time).any():
        raise InputError("The trajectory has no samples, so there is nothing to save.")
    if path.suffix.lower() == ".csv":
        save(path, lambda folder: _write_csv(folder / "new.csv", trajectory))
    elif path.suffix.lower() == ".mcap":
        from tutee.formats import ros_bags

        save(path, lambda folder: ros_bags.write(folder, trajectory))
    else:
        raise InputError(f"The format of {path} is not known. End its name in .csv or .mcap.")


def save(path: Path, write: Callable[[Path], Path]) -> None:
    """`write` makes a file in the scratch folder it is given. That file then replaces `path`."""
    try:
        with TemporaryDirectory(prefix=".tutee-", dir=path.parent) as folder:
            written = write(Path(folder))
            with written.open("rb") as file:
                os.fsync(file.fileno())
            written.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def _write_csv(path: Path, trajectory: Trajectory) -> Path:
    names = _labels(trajectory.names)
    labels, columns = ["time (s)", *names], [trajectory.time, trajectory.positions]
    if trajectory.gripper is not None:
        labels.append(GRIPPER_FRACTION)
        columns.append(trajectory.gripper)
    if trajectory.effort is not None:
        labels += map(effort_label, names)
        columns.append(trajectory.effort)
    table = np.column_stack(columns)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)  # a name's ; splits no cell
        writer.writerow(labels)
        for first in range(0, len(table), ROWS_AT_ONCE):
            writer.writerows(table[first : first + ROWS_AT_ONCE].tolist())
    return path


def _labels(names: list[str]) -> list[str]:
    """A leading ' stops a spreadsheet from running a name, and our reader from interpreting it."""
    stems = {name.rstrip("0123456789") for name in names}
    are_joints = len(stems) == 1 and all(map(NUMBERED_JOINT.fullmatch, names))
    are_pose = set(names) in ({"x", "y"}, {"x", "y", "z"}, set(POSE_NAMES))
    return names if are_joints or are_pose else [f"'{name}" for name in names]
