"""Which pixels the arm is in front of."""

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.vision.camera import Camera
from tutee.vision.frames import Pixels
from tutee.vision.messages import Seen
from tutee.world import poses
from tutee.world.scene import UNIT_BOX

MARGIN = 0.008  # metres round the arm, for the calibration's error


def arm_mask(camera: Camera, spheres: bytes, size: tuple[int, int]) -> Pixels:
    """(rows, columns) booleans, from the spheres of an `ArmState`."""
    balls, mask = np.frombuffer(spheres, np.float32).reshape(-1, 4), np.zeros(size[::-1], np.uint8)
    depths = (balls[:, :3] - camera.pose[:3]) @ camera.rotation[:, 2]
    offsets = np.linalg.norm(balls[:, :3] - camera.pose[:3], axis=1)
    ahead = depths > 0.5 * offsets  # the lens's distortion is not known further out
    radii = camera.matrix[0, 0] * (balls[ahead, 3] + MARGIN) / depths[ahead]
    circles = np.c_[camera.project(balls[ahead, :3]), radii].clip(-1e4, 1e4).round().astype(int)
    for column, row, radius in circles.tolist():
        cv2.circle(mask, (column, row), radius, [1], cv2.FILLED)
    return mask.view(bool)


def outline_of(camera: Camera, seen: Seen, edge: float) -> Pixels:
    """(n, 2) pixels round its box, or else round a tag of this `edge`."""
    corners: Array = poses.transform(seen.pose, UNIT_BOX * (seen.size or (edge, edge, 0)))
    return cv2.convexHull(camera.project(corners).clip(-1e4, 1e4).round().astype(np.int32))[:, 0]


def share_covered(outline: Pixels, mask: Pixels) -> float:
    own = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), outline, [1]).view(bool)
    return int((own & mask).sum()) / max(int(own.sum()), 1)
