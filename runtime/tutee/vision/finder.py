"""Learns things by being shown them, and finds them in a frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.hub import Choice
from tutee.vision.camera import Camera
from tutee.vision.choosing import detection_at, new_detection
from tutee.vision.frames import MAX_SIDE, Pixels
from tutee.vision.grid import PixelGrid
from tutee.vision.identification import Identifier
from tutee.vision.known_thing import KnownThing, Match
from tutee.vision.model import load
from tutee.vision.segmented_frame import Detection, SegmentedFrame
from tutee.vision.table import EmptyTable, are_one_place, thumbnail
from tutee.world import poses
from tutee.world.colours import colour_name

WORTH_ASKING = -1.0  # log odds, if any colour would do
MIN_SIDE = 32


@dataclass(frozen=True, eq=False)
class Found:
    """A thing in a frame. `size`, `hollow` and `symmetry` are as `world.publish` has them."""

    name: str
    confidence: float
    pose: Array  # the centre of its footprint, and its yaw
    size: Array
    colour: str
    symmetry: int
    hollow: bool
    outline: Pixels  # (n, 2) columns and rows
    pixel: tuple[int, int]  # a column and a row on it
    rivals: tuple[str, ...] = ()  # what else it may be


class Finder:
    """Owns the things that it was shown, the empty table, and the `doubts` of the last frame.

    `table` is the table's height. `model` is a folder with DINOv2's weights, or True for those that
    `tutee camera install` fetched. Images are RGB uint8. Depths are in metres along the camera's
    axis, and 0 where unknown. `ignore` is true on pixels that hide the table, such as the arm's.
    A shallow copy learns apart from its original.
    """

    def __init__(self, camera: Camera, table: float = 0.0, model: Choice = True) -> None:
        self._height = float(poses.finite(table, "The table's height"))
        self._network = load(model)
        self._known: list[KnownThing] = []
        self._places: list[Pixels] = []  # a thumbnail of each lesson
        self.move_camera(camera)

    def move_camera(self, camera: Camera) -> None:
        """Keeps the things, and forgets the empty table."""
        self.camera = camera
        self.doubts: list[Found] = []
        self._grid: PixelGrid | None = None
        self._table: EmptyTable | None = None
        self._first_lesson: EmptyTable | None = None  # it sets the light, if no table does
        self._is_fixed = bool(self._known)  # the camera is known to stand over a table

    def learn_table(
        self, image: ArrayLike, depth: ArrayLike | None = None, ignore: ArrayLike | None = None
    ) -> None:
        image, depth, ignore = _checked(image, depth, ignore)
        self._grid = grid = PixelGrid(self.camera, self._height, image.shape[:2])
        self._first_lesson = None
        self._table = EmptyTable.of(grid.picture(image), grid.heights(depth), grid.mask(ignore))

    def learn(
        self,
        name: str,
        image: ArrayLike,
        pixel: ArrayLike | None = None,
        depth: ArrayLike | None = None,
        ignore: ArrayLike | None = None,
    ) -> Found:
        """One more view of a thing: the one at `pixel`, or else the only one that is new."""
        if not (isinstance(name, str) and name.strip()):
            raise InputError("A thing needs a name. Give some text, such as 'cup'.")
        image, depth, ignore = _checked(image, depth, ignore)
        point = None if pixel is None else _checked_pixel(pixel, image)
        frame = self._frame(image, depth, ignore)
        identifier = self._identifier(frame, image)
        detection = (
            new_detection(identifier, frame, name)
            if point is None
            else detection_at(identifier, frame, name, point)
        )
        for known in self._known:
            if known.name == name and (updated := known.with_view(detection)):
                self._known = [updated if each is known else each for each in self._known]
                break
        else:
            self._known = [*self._known, updated := KnownThing(name, [detection])]
        self._known = [each.among(self._known) for each in self._known]
        if not (self._table or self._first_lesson):
            grid = frame.grid
            self._first_lesson = EmptyTable.of(grid.picture(image), None, grid.mask(ignore))
        self._is_fixed |= frame.has_table
        self._places = [*self._places, thumbnail(image)]
        return self._found(detection, updated.match(detection), 1.0)

    def find(
        self, image: ArrayLike, depth: ArrayLike | None = None, ignore: ArrayLike | None = None
    ) -> list[Found]:
        """The things that it is sure of, surest first. Others are left in `doubts`."""
        image, depth, ignore = _checked(image, depth, ignore)
        if not self._known:
            return []
        found, doubts = [], []
        for identity in self._identifier(self._frame(image, depth, ignore), image).identify_all():
            detection, matches, confidence = identity
            if identity.is_sure:
                found.append(self._found(detection, matches[0], confidence))
            elif likely := [m for m in matches if m.evidence.colourless_odds() > WORTH_ASKING]:
                rivals = tuple(match.known.name for match in likely[1:])
                doubts.append(self._found(detection, likely[0], confidence, rivals))
        self.doubts = doubts
        return sorted(found, key=lambda each: -each.confidence)

    def _frame(self, image: Pixels, depth: Pixels | None, ignore: Pixels | None) -> SegmentedFrame:
        if not self._grid or self._grid.shape != image.shape[:2]:
            if self._grid and self._table:
                sizes = [f"{shape[1]} × {shape[0]}" for shape in (image.shape, self._grid.shape)]
                message = "The image is {}, and the empty table's was {}. Keep to one size."
                raise InputError(message.format(*sizes), "bad_image")
            self._grid = PixelGrid(self.camera, self._height, image.shape[:2])
            self._first_lesson = None
        return SegmentedFrame(
            self._network, self._grid, self._table, self._first_lesson, image, depth, ignore
        )

    def _identifier(self, frame: SegmentedFrame, image: Pixels) -> Identifier:
        is_here = self._is_fixed or frame.has_table
        if not is_here:
            here = thumbnail(image)
            is_here = any(are_one_place(here, place) for place in self._places)
        return Identifier(frame, self._known, not is_here)

    def _found(
        self, detection: Detection, match: Match, confidence: float, rivals: tuple[str, ...] = ()
    ) -> Found:
        known, (x, y, yaw) = match.known, match.place
        yaw = float(poses.least_turn(yaw, max(known.shape.symmetry, 1)))
        return Found(
            known.name,
            float(confidence),
            poses.from_yaw(yaw, [x, y, self._height + match.lift]),
            known.shape.size,
            colour_name((np.median(detection.crop.colours, axis=0) / 255).clip(0, 1)),
            known.shape.symmetry,
            known.is_hollow,
            detection.outline,
            detection.pixel,
            rivals,
        )


def _checked(
    image: ArrayLike, depth: ArrayLike | None, ignore: ArrayLike | None
) -> tuple[Pixels, Pixels | None, Pixels | None]:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise InputError("The image must be RGB: (rows, columns, 3) of uint8.", "bad_image")
    if max(shape := image.shape[:2]) > MAX_SIDE:
        raise InputError(f"The image is over {MAX_SIDE} pixels a side. Shrink it.", "too_large")
    if min(shape) < MIN_SIDE:
        raise InputError(f"The image is under {MIN_SIDE} pixels a side.", "bad_image")
    depth, ignore = (None if each is None else np.asarray(each) for each in (depth, ignore))
    if depth is not None and (depth.shape != shape or depth.dtype.kind != "f"):
        raise InputError(f"The depth must be {shape} floats, in metres.", "bad_image")
    if ignore is not None and (ignore.shape != shape or ignore.dtype.kind not in "biu"):
        raise InputError(f"The pixels to ignore must be {shape} booleans.", "bad_image")
    return np.ascontiguousarray(image), depth, ignore


def _checked_pixel(pixel: ArrayLike, image: Pixels) -> Array:
    point, (rows, columns) = poses.finite(pixel, "The pixel"), image.shape[:2]
    if point.shape != (2,) or not (0 <= point[0] < columns and 0 <= point[1] < rows):
        raise InputError(f"The pixel must be a column under {columns} and a row under {rows}.")
    return point
