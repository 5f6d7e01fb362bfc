"""What one view says of a thing's shape: planes that touch it.

Each tangent of its outline is a plane through the camera. A depth camera adds planes that touch its
near side. Between them they bound its convex hull, which is all that its box and pose depend on.
"""

from typing import NamedTuple

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.vision.frames import Pixels

_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
AROUND = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
_TILTS, _TURNS = np.arccos(np.linspace(1, 0.45, 20)), np.arange(20) * np.pi * (3 - np.sqrt(5))
# Spread evenly round the way back to the camera, in axes whose z is the line of sight.
FACING = np.c_[np.sin(_TILTS) * np.cos(_TURNS), np.sin(_TILTS) * np.sin(_TURNS), -np.cos(_TILTS)]
OUTLINE_NOISE, DEPTH_NOISE = 0.3, 1.3  # in pixels' widths at the thing
MIN_POINTS = 20


class Tangents(NamedTuple):
    """The thing reaches `offsets` along `normals`, or further where it is `hidden`. Heights are
    above the table."""

    normals: Array
    offsets: Array
    hidden: Pixels
    noise: Array  # metres
    footprint: Pixels  # (n, 2): its outline, cast on a plane half way up it
    height: float  # roughly
    has_depth: bool
    eye: Array
    area: float  # of the footprint's hull

    def share_of(self, points: Array) -> float:
        """How much of the outline of these points was seen."""
        whole = cast(self.eye, points - self.eye, self.height / 2)
        return self.area / max(_area(whole), 1e-9)


def tangents_of(
    eye: Array,
    rays: Array,
    covered: Pixels,
    blur: Array,
    height: float,
    pixel: float,
    points: Array,
    is_hollow: bool = False,
) -> Tangents:
    """`rays` go from the `eye` through the outline, where something else may have `covered` it.
    `blur` is the doubt about each, in pixels. `pixel` is a pixel's
    width at the thing, and `points` are on its surface, if any are known. They miss the
    thin rim of a thing that `is_hollow`."""
    ahead = rays.mean(axis=0) / np.linalg.norm(rays.mean(axis=0))
    axes = np.linalg.svd(ahead[None])[2][1:]
    flat = rays @ axes.T / (rays @ ahead)[:, None]
    reach = flat @ AROUND.T
    furthest = reach.max(axis=0)
    footprint = cast(eye, rays, height / 2)
    distance = np.linalg.norm([*footprint.mean(axis=0) - eye[:2], eye[2] - height / 2])
    hidden = reach[~covered].max(axis=0, initial=-np.inf) < furthest - 0.3 * pixel / distance
    normals = AROUND @ axes - furthest[:, None] * ahead
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    offsets, noise = normals @ eye, np.hypot(OUTLINE_NOISE, blur[reach.argmax(axis=0)]) * pixel
    if has_depth := len(points) >= MIN_POINTS:
        facing = FACING @ np.vstack([axes, ahead])
        rank = len(points) - 2 - len(points) // 100  # not the furthest, which may be noise
        reached = np.partition(facing @ points.T, rank, axis=1)[:, rank]
        beside = hidden[(FACING[:, :2] @ AROUND.T).argmax(axis=1)] | is_hollow
        normals, offsets = np.vstack([normals, facing]), np.r_[offsets, reached + pixel]
        hidden, noise = np.r_[hidden, beside], np.r_[noise, [DEPTH_NOISE * pixel] * len(facing)]
    area = _area(footprint)
    return Tangents(normals, offsets, hidden, noise, footprint, height, has_depth, eye, area)


def _area(points: Pixels) -> float:
    return cv2.contourArea(cv2.convexHull(points))


def cast(eye: Array, rays: Array, height: float) -> Pixels:
    """x and y where they meet a level plane. One that does not is bent down to it."""
    falls = np.minimum(rays[..., 2:], -0.05 * np.linalg.norm(rays, axis=-1, keepdims=True))
    return np.asarray(eye[:2] + rays[..., :2] * (height - eye[2]) / falls, np.float32)
