"""Learns things by being shown them, and finds them in a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.hub import Choice
from tutee.vision import pixel_network
from tutee.vision.camera import Camera
from tutee.vision.frames import MAX_SIDE, Pixels
from tutee.vision.known import Known, Match
from tutee.vision.model import Floats, load
from tutee.vision.scene import Grid, Scene, Sight
from tutee.vision.segments import Segment
from tutee.vision.table import EmptyTable
from tutee.world import poses
from tutee.world.colours import colour_name

SURE, WORTH_ASKING = 0.6, 0.15  # confidences
HOPELESS = -4.0  # log odds from appearance, under which no shape is tried
SHAPES_TRIED = 3  # for each thing that is seen
CLICK = 5  # pixels of the working picture by which a click may miss
CUT_OFF = (
    0.3  # the share of an outline against the arm or the edge, from which it cannot be learned
)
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


class _Reading(NamedTuple):
    """A sight, and what it may be: the best match for each name, likeliest first."""

    sight: Sight
    matches: list[Match]

    @property
    def odds(self) -> float:
        return self.matches[0].odds if self.matches else HOPELESS

    @property
    def confidences(self) -> Array:
        return np.asarray(softmax([*(match.odds for match in self.matches), 0]))[:-1]

    @property
    def is_sure(self) -> bool:
        return bool(self.matches and self.confidences[0] >= SURE)


class Finder:
    """Owns the things that it was shown, the empty table, and the `doubts` of the last frame.

    `table` is the table's height. `model` is a folder with DINOv2's weights, or True for those that
    `tutee camera install` fetched. Images are RGB uint8. Depths are in metres along the camera's
    axis, and 0 where unknown. `ignore` is true on pixels that hide the table, such as the arm's.
    """

    def __init__(self, camera: Camera, table: float = 0.0, model: Choice = True) -> None:
        self._height = float(poses.finite(table, "The table's height"))
        self._network = load(model)
        self._known: list[Known] = []
        self.move_camera(camera)

    def move_camera(self, camera: Camera) -> None:
        """Keeps the things, and forgets the empty table."""
        self.camera = camera
        self.doubts: list[Found] = []
        self._grid: Grid | None = None
        self._table: EmptyTable | None = None

    def learn_table(
        self, image: ArrayLike, depth: ArrayLike | None = None, ignore: ArrayLike | None = None
    ) -> None:
        image, depth, ignore = _checked(image, depth, ignore)
        self._grid = grid = Grid(self.camera, self._height, image.shape[:2])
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
        scene = self._scene(image, depth, ignore)
        sight = self._new_in(scene, name) if point is None else self._at(scene, point)
        for index, known in enumerate(self._known):
            if known.name == name and (updated := known.with_view(sight)):
                self._known[index] = updated
                break
        else:
            self._known.append(updated := Known.first(name, sight))
        return self._found(sight, updated.match(sight), 1.0)

    def find(
        self, image: ArrayLike, depth: ArrayLike | None = None, ignore: ArrayLike | None = None
    ) -> list[Found]:
        """The things that it is sure of, surest first. Others are left in `doubts`."""
        frame, found, doubts = _checked(image, depth, ignore), [], []
        for reading in self._read(self._scene(*frame)) if self._known else ():
            (sight, matches), confidences = reading, reading.confidences
            if reading.is_sure:
                found.append(self._found(sight, matches[0], confidences[0]))
            elif likely := [m for m in matches if expit(m.colourless_odds) > WORTH_ASKING]:
                rivals = tuple(match.known.name for match in likely[1:])
                doubts.append(self._found(sight, likely[0], confidences[0], rivals))
        self.doubts = doubts
        return sorted(found, key=lambda each: -each.confidence)

    def _scene(self, image: Pixels, depth: Pixels | None, ignore: Pixels | None) -> Scene:
        if not self._grid or self._grid.shape != image.shape[:2]:
            if self._grid and self._table:
                sizes = [f"{shape[1]} × {shape[0]}" for shape in (image.shape, self._grid.shape)]
                message = "The image is {}, and the empty table's was {}. Keep to one size."
                raise InputError(message.format(*sizes), "bad_image")
            self._grid = Grid(self.camera, self._height, image.shape[:2])
        grid = self._grid
        picture, heights, hidden = grid.picture(image), grid.heights(depth), grid.mask(ignore)
        change: Floats | None = None
        gain = np.ones(3, np.float32)
        if self._table:
            change, gain = self._table.change(picture, hidden)
        features = pixel_network.features_of(self._network, picture) if heights is None else None
        maps = pixel_network.predict(
            pixel_network.channels(picture, change, heights, grid.slope), features
        )
        return Scene(self._network, grid, image, gain, maps, heights, hidden)

    def _read(self, scene: Scene) -> list[_Reading]:
        """Where a segment is nothing that is known, its parts or its union with another may be."""

        def read(segments: Sequence[Segment]) -> list[_Reading]:
            return [_Reading(sight, self._matches(sight)) for sight in scene.sights(segments)]

        readings = {each.sight.segment: each for each in read(scene.segmentation.segments)}
        for union in scene.segmentation.unions:
            parts = [readings[part] for part in union.parts if part in readings]
            if len(parts) == 2 and not all(part.is_sure for part in parts):
                (whole,) = read([union])
                if whole.is_sure and whole.odds > max(part.odds for part in parts):
                    readings = {s: r for s, r in readings.items() if s not in union.parts}
                    readings[union] = whole
        for segment, whole in list(readings.items()):
            parts = [] if whole.is_sure else read(segment.parts)
            if any(part.is_sure for part in parts):
                del readings[segment]
                readings |= {part.sight.segment: part for part in parts}
        return list(readings.values())

    def _matches(self, sight: Sight) -> list[Match]:
        looks = sorted(((k.looks(sight), k) for k in self._known), key=lambda pair: -sum(pair[0]))
        matches = [known.match(sight) for odds, known in looks[:SHAPES_TRIED] if odds[1] > HOPELESS]
        best = {match.known.name: match for match in sorted(matches, key=lambda match: match.odds)}
        return sorted(best.values(), key=lambda match: -match.odds)

    def _at(self, scene: Scene, pixel: Array) -> Sight:
        assert self._grid
        column, row = (pixel / self._grid.scale).astype(int)
        for reach in (0, CLICK):
            near = np.s_[
                max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1
            ]
            for segment in scene.segmentation.segments:
                if scene.segmentation.mask(segment)[near].any():
                    return scene.sights([segment])[0]
        raise InputError(
            "I see nothing there. Point at the middle of the thing, clear of the arm.", "not_seen"
        )

    def _new_in(self, scene: Scene, name: str) -> Sight:
        readings = [each for each in self._read(scene) if each.sight.covered < CUT_OFF]
        new = [each.sight for each in readings if not each.is_sure]
        again = [r.sight for r in readings if r.is_sure and r.matches[0].known.name == name]
        sights = new or again or [each.sight for each in readings]
        largest = max((sight.segment.area for sight in (*sights, *again)), default=0)
        sights = [each for each in sights if each.segment.area > 0.2 * largest] or again
        if not sights:
            raise InputError(
                "I see nothing new. Put it on the table, clear of the arm.", "not_seen"
            )
        if len(sights) > 1:
            raise InputError(
                f"I see {len(sights)} things that it could be. Click it, or take the others away.",
                "ambiguous",
            )
        return sights[0]

    def _found(
        self, sight: Sight, match: Match, confidence: float, rivals: tuple[str, ...] = ()
    ) -> Found:
        known, (x, y, yaw) = match.known, match.place
        period = 2 * np.pi / max(known.shape.symmetry, 1)
        yaw = (yaw + period / 2) % period - period / 2
        return Found(
            known.name,
            float(confidence),
            np.array([x, y, self._height + match.lift, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]),
            known.shape.size,
            colour_name(np.float64(sight.appearance.colour / 255).clip(0, 1)),
            known.shape.symmetry,
            known.is_hollow,
            sight.outline,
            sight.pixel,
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
