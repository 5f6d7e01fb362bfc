"""What every reader shares: the user's options, the limits of size, warnings and errors."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from tutee.errors import InputError
from tutee.formats.units import Unit

MAX_BYTES = 1 << 30  # of what is read whole
MAX_COLUMNS = 1000
ROTATION = re.compile(r"rotvec|rpy|wxyz|xyzw|(?!.*(.)\1)([xyz]{3}|[XYZ]{3})")
ROTATIONS = (
    "rotvec for a rotation vector, rpy for roll, pitch and yaw, axes such as ZYX for other Euler "
    "angles, or wxyz or xyzw for a quaternion"
)


class RecordingWarning(UserWarning):
    """A file was read, but a part of it was left out or is in doubt."""


def warn(message: str) -> None:
    warnings.warn(message, RecordingWarning, stacklevel=2)


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Put the file's name into whatever goes wrong."""
    try:
        yield
    except OSError as error:
        what = error.filename or path
        raise InputError(f"{what} cannot be read: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}", error.code) from error.__cause__


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError("It holds over 1 GiB. Cut out the part that shows the motion.")


def listed(items: Iterable[object], most: int = 12) -> str:
    """For a message: the first few, and how many more there are."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + f" and {len(texts) - most} more" * (len(texts) > most)


@dataclass(frozen=True)
class Arm:
    """The arm that a recording is read for.

    joints        its joints' names. A column with such a name is a joint
    lower, upper  (joints,) its limits
    geometry      what `Kinematics.describe` gives. With it, a wrench becomes the joints' effort
    """

    joints: Sequence[str]
    lower: ArrayLike = -2 * math.pi
    upper: ArrayLike = 2 * math.pi
    geometry: dict[str, Any] | None = None


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_recordings`, parsed and checked."""

    units: dict[str, Unit]
    columns: list[str] | None
    joints: list[str] | None
    objects: dict[str, str]  # by each one's name, the name of its columns
    rate: float | None
    gripper: tuple[float, float] | None
    rotation: str | None
    wrench_frame: str | None
    topic: str | None
    task: str | None
    episodes: list[range] | None
    span: tuple[float, float] | None
    calibration: Path | None
    arm: Arm | None

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError(f"The rate is {self.rate}. Give the samples per second, such as 100.")
        if self.gripper and not 0 < abs(self.gripper[1] - self.gripper[0]) < math.inf:
            raise InputError("Give the gripper's value when closed, and another when open.")
        if self.rotation and not ROTATION.fullmatch(self.rotation):
            raise InputError(f"The rotation {self.rotation!r} is not known. Give {ROTATIONS}.")
        if self.wrench_frame not in (None, "base", "tool"):
            raise InputError(f"The wrench's frame is {self.wrench_frame!r}. Give base or tool.")
        if self.span and not self.span[0] < self.span[1]:
            raise InputError("Give the span's first second and then its last, as in --span 0,2.5.")


def parse_names(names: str | Sequence[str] | None) -> list[str] | None:
    if names is None:
        return None
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]


def parse_objects(objects: str | Sequence[str] | None) -> dict[str, str]:
    """From entries such as "cube" or "cube=object[0]"."""
    entries = (entry.partition("=") for entry in parse_names(objects) or ())
    keys = {name.strip(): key.strip() or name.strip() for name, _, key in entries}
    if "" in keys:
        raise InputError("An object has no name. Write each as NAME or as NAME=KEY.")
    return keys


def parse_episodes(episodes: str | Iterable[int] | None) -> list[range] | None:
    """From a text such as "0,3-5", or from the numbers themselves."""
    if episodes is None:
        return None
    if not isinstance(episodes, str):
        return [range(number, number + 1) for number in episodes]
    spans = []
    for part in episodes.split(","):
        if not (found := re.fullmatch(r"\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*", part)):
            raise InputError(f"The episodes {episodes!r} are not understood. Write them as 0,3-5.")
        spans.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    return spans
