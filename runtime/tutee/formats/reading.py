"""Opens a recording with the reader that its name calls for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from tutee.errors import InputError
from tutee.formats import skill_file
from tutee.formats.columns import Episode
from tutee.formats.episodes import choose_episodes
from tutee.formats.options import (
    Arm,
    ReadOptions,
    listed,
    parse_episodes,
    parse_names,
    parse_objects,
    reading,
    warn,
)
from tutee.formats.recording import Recording, interpret
from tutee.formats.units import parse_units
from tutee.motion.trajectory import Trajectory

# The module that reads each kind of file. Any other name is text.
READERS = {
    suffix: module
    for module, suffixes in {
        "hdf5": ".h5 .hdf5 .hdf .he5",
        "lerobot": ".parquet",
        "matlab": ".mat",
        "numpy_files": ".npy .npz",
        "ros_bags": ".bag .mcap .db3",
        "yaml_json": ".yaml .yml .json .jsonl .ndjson",
    }.items()
    for suffix in suffixes.split()
}
UNREAD = (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".zip", ".gz")
# How `ros2 topic echo`, `rostopic echo` and JSON begin, whatever the file is called.
YAML_OR_JSON = re.compile(rb'(?m)^(header|joint_names|joint_trajectory):\s|\A\s*\[?\s*\{\s*"')


def read_recordings(
    path: str | os.PathLike[str],
    units: str | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    joints: str | Sequence[str] | None = None,
    objects: str | Sequence[str] | None = None,
    rate: float | None = None,
    gripper: tuple[float, float] | None = None,
    rotation: str | None = None,
    wrench_frame: str | None = None,
    topic: str | None = None,
    task: str | int | None = None,
    episodes: str | Iterable[int] | None = None,
    span: tuple[float, float] | None = None,
    calibration: str | os.PathLike[str] | None = None,
    arm: Arm | None = None,
) -> list[Recording]:
    """Every demonstration in a file or data set, with what each column was taken for.

    units         such as "deg" or "cm,ms", for columns that give none; else those stay as they are
    columns       a name for every column, in place of the file's; "_" skips one
    joints        which columns are the joints: names, patterns with *, or a part of their names
    objects       whose poses to read: "cube" for cube_pos and cube_quat, or "cube=object[0]" for
                  a pose that begins there. The tool's pose is then preferred to the joints
    rate          samples per second, in place of a time column
    gripper       the gripper column's values when closed and when open
    rotation      the form of a pose's orientation: rotvec, rpy, Euler axes, wxyz or xyzw
    wrench_frame  whose axes a wrench is given along: base or tool
    topic         which of a bag's topics, or of a LeRobot data set's features, to read
    task          which task of a data set: its number, or a part of its description
    episodes      which episodes: their numbers, or a text such as "0,3-5"
    span          the first and last second to keep
    calibration   the arm's LeRobot calibration file, for a data set that is normalised
    arm           the arm that will learn from it, whose joints' names and limits settle doubts
    """
    options = ReadOptions(
        units=parse_units(units),
        columns=parse_names(columns),
        joints=parse_names(joints),
        objects=parse_objects(objects),
        rate=rate,
        gripper=gripper,
        rotation=rotation,
        wrench_frame=wrench_frame,
        topic=topic,
        task=None if task is None else str(task),
        episodes=parse_episodes(episodes),
        span=span,
        calibration=Path(calibration) if calibration else None,
        arm=arm,
    )
    with reading(path):
        if Path(path).suffix.lower() == ".tutee":
            if options.episodes or options.span:
                raise InputError(skill_file.READ_WHOLE)
            demos = skill_file.load(Path(path)).demonstrations
            return [Recording(demo, number) for number, demo in enumerate(demos)]
        found: list[Episode] = _reader(Path(path)).read(Path(path), options)
        chosen = choose_episodes(found, options)
        recordings = [_interpret(episode, options, len(found) > 1) for episode in chosen]
    _warn_of_notes(recordings)
    return recordings


def read_trajectories(
    path: str | os.PathLike[str], units: str | None = None, **options: Any
) -> list[Trajectory]:
    """Every demonstration in a file. The options are those of `read_recordings`."""
    return [recording.trajectory for recording in read_recordings(path, units, **options)]


def read_trajectory(
    path: str | os.PathLike[str], units: str | None = None, **options: Any
) -> Trajectory:
    """The one demonstration in a file. The options are those of `read_recordings`."""
    found = read_trajectories(path, units, **options)
    if len(found) != 1:
        raise InputError(f"{path} holds {len(found)} demonstrations. Use read_trajectories.")
    return found[0]


def _reader(path: Path) -> Any:
    """Its module is imported only now, with the library that it needs."""
    path.stat()
    suffix = path.suffix.lower()
    if (path / "metadata.yaml").exists():
        name = "ros_bags"
    elif (path / "meta/info.json").exists():
        name = "lerobot"
    elif path.is_dir():
        raise InputError("This folder is no ROS 2 bag or LeRobot data set. Name the files in it.")
    elif suffix in UNREAD:
        raise InputError(f"{suffix} files are not read. Save it as CSV, or as NumPy arrays.")
    elif not (name := READERS.get(suffix, "")):
        name = (
            "yaml_json" if path.is_file() and YAML_OR_JSON.search(_beginning(path)) else "delimited"
        )
    return import_module(f"tutee.formats.{name}")


def _beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(300)


def _interpret(episode: Episode, options: ReadOptions, one_of_many: bool) -> Recording:
    try:
        return interpret(episode, options)
    except InputError as error:
        if not one_of_many:
            raise
        way_out = " --episodes chooses others." * (error.code == "jump")
        raise InputError(f"Episode {episode.number}: {error}{way_out}", error.code) from None


def _warn_of_notes(recordings: list[Recording]) -> None:
    """Each note once, with its episodes unless it holds for all."""
    episodes = defaultdict(list)
    for recording in recordings:
        for note in recording.notes:
            episodes[note].append(recording.episode)
    for note, numbers in episodes.items():
        warn(note if len(numbers) >= len(recordings) else f"Episode {listed(numbers)}: {note}")
