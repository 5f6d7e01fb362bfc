"""Printed square markers: drawing them, finding them, and their poses."""

from contextlib import suppress

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.vision.camera import Camera
from tutee.vision.frames import Pixels
from tutee.world import poses

FAMILY = "APRILTAG_36h11"
CALIBRATION_TAG = 0
# Anticlockwise from the face: top left first, as OpenCV has them. z comes out of the face.
CORNERS = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 0]])
CELL, BORDER = 8, 4  # pixels of the pattern that is aligned: of a cell, and of its white border
BLUR = 0.9  # pixels of the picture, that a lens and smoothing spread an edge over
ALIGNING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-5)
CLOSE_FIT = 0.3  # pixels, within which a tag's two possible poses fit equally well


def _dictionary(family: str) -> cv2.aruco.Dictionary:
    names = {n[5:].casefold(): n for n in dir(cv2.aruco) if n.startswith("DICT_")}
    if family.casefold() not in names:
        raise InputError(
            f"OpenCV has no tag family {family!r}. Name one such as {FAMILY} or 6X6_250.",
            "bad_config",
        )
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, names[family.casefold()]))


def tag_svg(number: int, edge: float, family: str = FAMILY) -> str:
    """A page to print at its own size. `edge` is that of the black square, in metres."""
    dictionary = _dictionary(family)
    if not 0 <= number < len(dictionary.bytesList):
        raise InputError(f"{family} has tags 0 to {len(dictionary.bytesList) - 1}. Choose one.")
    cells = dictionary.markerSize + 2
    black = np.argwhere(dictionary.generateImageMarker(number, cells) == 0) + 1
    path = "".join(f"M{column} {row}h1v1h-1z" for row, column in black.tolist())
    cell, side = 1000 * edge / cells, cells + 2
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{side * cell:g}mm" '
        f'height="{(side + 1) * cell:g}mm" viewBox="0 0 {side} {side + 1}">'
        f'<rect width="100%" height="100%" fill="white"/><path d="{path}"/>'
        f'<text x="1" y="{side + 0.5}" font-size="0.5">tag {number}, {1000 * edge:g} mm</text>'
        "</svg>\n"
    )


class TagDetector:
    def __init__(self, family: str = FAMILY) -> None:
        self._dictionary = _dictionary(family)
        self._detector = cv2.aruco.ArucoDetector(self._dictionary, cv2.aruco.DetectorParameters())

    def find(self, image: Pixels) -> dict[int, Array]:
        """The corners (4, 2) of each tag, by its number. One that is seen twice is left out."""
        grey, found = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), {}
        corners, ids, _ = self._detector.detectMarkers(grey)
        numbers = [] if ids is None else [*map(int, ids.ravel())]
        for number, rough in zip(numbers, corners, strict=True):
            if numbers.count(number) == 1:
                with suppress(cv2.error):  # the pattern does not match
                    found[number] = self._aligned(number, grey, rough[0])
        return found

    def _aligned(self, number: int, grey: Pixels, rough: Pixels) -> Array:
        """Corners from the whole pattern, which has ten times as much edge as its outline, and
        edges of both signs, so that glare and spread ink cancel."""
        cells = self._dictionary.markerSize + 2
        across = cv2.arcLength(rough, closed=True) / 4
        side = cells * CELL
        ink = np.pad(
            self._dictionary.generateImageMarker(number, side), BORDER, constant_values=255
        )
        pattern = cv2.GaussianBlur(ink.astype(np.float32), (0, 0), max(BLUR * side / across, 0.6))
        square = (BORDER - 0.5 + side * (0.5 + CORNERS[:, :2] * (1, -1))).astype(np.float32)
        margin = 0.3 * across
        left, top = origin = np.maximum(rough.min(axis=0) - margin, 0).astype(int)
        right, bottom = (rough.max(axis=0) + margin).astype(int)
        crop: Pixels = grey[top:bottom, left:right].astype(np.float32)
        crop = cv2.GaussianBlur(crop, (0, 0), max(0.5 * across / side, 0.5))
        warp = cv2.getPerspectiveTransform(square, (rough - origin).astype(np.float32))
        _, warp = cv2.findTransformECC(
            pattern,
            crop,
            warp.astype(np.float32),
            cv2.MOTION_HOMOGRAPHY,
            ALIGNING,
            np.empty(0, np.uint8),
            1,
        )
        return np.asarray(cv2.perspectiveTransform(square[None], warp)[0] + origin, float)


def tag_pose(camera: Camera, corners: Array, edge: float) -> Array:
    """Its centre, in the base frame. A small tag fits two tilts; the more level one is taken."""
    lens = camera.matrix, camera.distortion
    _, turns, places, _ = cv2.solvePnPGeneric(
        CORNERS * edge, corners, *lens, flags=cv2.SOLVEPNP_IPPE_SQUARE
    )
    fits = []
    for start in zip(turns, places, strict=True):
        turn, place = cv2.solvePnPRefineLM(CORNERS * edge, corners, *lens, *start)
        own = np.r_[place.ravel(), poses.from_rotation_vectors(turn.ravel())]
        pose = poses.compose(camera.pose, own)
        misses = camera.project(poses.transform(pose, CORNERS * edge)) - corners
        fits.append((float(np.sqrt(np.square(misses).mean())), pose))
    least = min(miss for miss, _ in fits)
    close = (pose for miss, pose in fits if miss <= least + CLOSE_FIT)
    return max(close, key=lambda pose: float(poses.rotate(pose[3:], [0, 0, 1])[2]))
