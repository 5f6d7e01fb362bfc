"""What the camera process and the service tell each other. Nothing here loads OpenCV."""

from typing import Any

import numpy as np
from msgspec import Struct

from tutee.config.settings import CameraSettings

FORGET_AFTER = 10.0  # seconds for which a thing's place has been seen empty
LANDMARK = np.dtype([("place", "<f4", 2), ("descriptor", np.uint8, 32)])
MIN_MOVED = 10  # landmarks that have moved together, to be sure of a bump


class CameraProcessSettings(Struct):
    camera: CameraSettings  # with its paths made absolute
    table: float  # its height
    mjcf: str | None  # the robot's model, if MuJoCo simulates it


class Calibration(Struct, frozen=True):
    matrix: list[list[float]]
    pose: list[float]
    distortion: list[float]
    size: tuple[int, int]  # the pictures' width and height
    error: float | None = None  # metres, expected on the table; None if it was given, not fitted


class Placement(Struct, tag=True):
    """A calibration with the corners in its view, for `BumpCheck`. One that was given, not fitted,
    gets them from its first frame."""

    calibration: Calibration
    landmarks: bytes

    @property
    def shows_bumps(self) -> bool:
        return len(self.landmarks) >= MIN_MOVED * LANDMARK.itemsize


class StoredView(Struct, frozen=True):
    """One view of a thing, or with no name, of the empty table."""

    name: str
    image: bytes  # JPEG
    depth: bytes | None  # 16-bit PNG, in millimetres
    pixel: tuple[int, int] | None
    arm: bytes  # as in `ArmState`
    calibration: Calibration


class Seen(Struct, frozen=True):
    """A thing in the terms of `world.publish`."""

    name: str
    pose: list[float]
    attributes: dict[str, str]
    size: list[float] | None = None
    hollow: bool = False
    symmetry: int = 1
    confidence: float = 1.0
    is_hidden: bool = False  # behind the arm, so this is where it was


class TagView(Struct, frozen=True):
    corners: list[list[float]]  # (4, 2) pixels
    tool: list[float]  # its pose


# From the service.


class Configure(Struct, tag=True):
    placement: Placement | None
    seen: list[Seen]  # last, so that a new process keeps their names
    order: list[str]  # the keys of all lessons, oldest first
    lessons: dict[str, StoredView]  # those that this process has not had
    source: int | str | None


class ArmState(Struct, tag=True):
    spheres: bytes  # float32 (n, 4), that cover the arm and its load
    simulation: bytes  # its appearance, for a MuJoCo camera
    at: float


class See(Struct, tag=True):
    image: bytes
    depth: bytes | None
    at: float


class Learn(Struct, tag=True):
    """Gives `Learned`. The lesson is dropped again unless the next `Configure` has it."""

    name: str
    pixel: tuple[int, int] | None


class Settle(Struct, tag=True):
    """As `Learn`, for a `DoubtReport`. With no name, it gives None and ignores that place."""

    doubt: int
    name: str | None


class GetPicture(Struct, tag=True):
    marked: bool


class FindTag(Struct, tag=True):
    """Gives the corners of the calibration tag, or none, in a frame that was taken `since` then."""

    since: float
    is_first: bool  # of a calibration


class FitCalibration(Struct, tag=True):
    """Gives `Placement`."""

    views: list[TagView]


Work = See | Learn | Settle | GetPicture | FindTag | FitCalibration


class Ask(Struct, tag=True):
    number: int
    work: Work


Request = Configure | ArmState | Ask

# From the camera process.


class Status(Struct, tag=True):
    """Also its heartbeat."""

    problem: str = ""  # why it publishes nothing, or not all that it could
    size: tuple[int, int] | None = None  # of its last frame
    frames: int = 0
    seconds: float | None = None  # that the last one took
    is_bumped: bool = False
    lacks_model: bool = False  # the installed one is wanted, and is not there


class DoubtReport(Struct, frozen=True):
    number: int
    colour: str
    pose: list[float]
    names: list[str]  # that it may have, the likeliest first


class Sightings(Struct, tag=True):
    at: float  # when the frame was taken, on the monotonic clock
    seen: list[Seen]
    doubts: list[DoubtReport]


class Learned(Struct):
    lesson: StoredView
    thing: Seen | None


class Reply(Struct, tag=True):
    number: int
    result: Any = None
    refusal: tuple[str, str] | None = None  # a code and a message


Report = Status | Sightings | Placement | Reply
