"""One frame, taken apart into things that have no names yet."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.vision import model, pixel_network
from tutee.vision.appearance import Appearance, appearances, cut_out
from tutee.vision.camera import Camera
from tutee.vision.frames import Pixels
from tutee.vision.model import Floats
from tutee.vision.segments import Segment, Segmentation
from tutee.vision.tangents import Tangents, tangents_of

PIXELS = 384 * 288  # of the picture that the work is done on
LOWEST, MAX_POINTS = 0.003, 600
NEAR = np.ones((5, 5), np.uint8)


class Grid:
    """Owns the rays of a camera's pixels, at the size that the work is done at."""

    def __init__(self, camera: Camera, table: float, shape: tuple[int, ...]) -> None:
        self.camera, self.shape, self.eye = camera, shape, camera.pose[:3] - (0, 0, table)
        patches = np.multiply(shape[::-1], np.sqrt(PIXELS / np.prod(shape))) / pixel_network.STRIDE
        self.size = tuple(pixel_network.STRIDE * max(round(each), 1) for each in patches)
        self.scale = np.divide(shape[::-1], self.size)
        pixels = np.stack(np.meshgrid(*map(np.arange, self.size)), axis=-1)
        self.rays = camera.rays(self.enlarged(pixels)).astype(np.float32)
        self.slope = -self.rays[..., 2] / np.linalg.norm(self.rays, axis=2)

    def enlarged(self, pixels: Pixels) -> Array:
        return np.asarray((pixels + 0.5) * self.scale - 0.5)

    def picture(self, image: Pixels) -> Pixels:
        way = cv2.INTER_AREA if self.scale[0] > 1 else cv2.INTER_LINEAR
        return cv2.resize(image, self.size, interpolation=way)

    def mask(self, mask: Pixels | None) -> Pixels:
        if mask is None:
            return np.zeros(self.size[::-1], bool)
        return self._nearest(mask.astype(np.uint8)) > 0

    def heights(self, depth: Pixels | None) -> Floats | None:
        """Above the table; NaN where they are unknown."""
        if depth is None:
            return None
        depth = self._nearest(depth.astype(np.float32))
        depth[~(np.isfinite(depth) & (depth > 0))] = np.nan
        heights = np.asarray(np.float32(self.eye[2]) + self.rays[..., 2] * depth, np.float32)
        return heights if np.isfinite(heights).any() else None

    def _nearest(self, values: Pixels) -> Pixels:
        return cv2.resize(values, self.size, interpolation=cv2.INTER_NEAREST_EXACT)


class Sight(NamedTuple):
    """All that one frame shows of one thing."""

    segment: Segment
    appearance: Appearance
    tangents: Tangents
    hollow: float  # log odds
    outline: Pixels  # (n, 2) columns and rows
    pixel: tuple[int, int]  # the one that is deepest inside it
    covered: float  # the share of its outline that is against the arm or the picture's edge


class Scene:
    """Owns one frame, and its segments."""

    def __init__(
        self,
        network: model.Network,
        grid: Grid,
        image: Pixels,
        gain: Floats,
        maps: pixel_network.Maps,
        heights: Floats | None,
        ignore: Pixels,
    ) -> None:
        self._network, self._grid, self._image, self._gain = network, grid, image, gain
        self._maps, self._heights = maps, heights
        self._blocked = cv2.dilate(ignore.view(np.uint8), NEAR) > 0
        self._blocked[[0, -1]] = self._blocked[:, [0, -1]] = True
        self.segmentation = Segmentation(maps, ignore)

    def sights(self, segments: Sequence[Segment]) -> list[Sight]:
        masks = [self.segmentation.mask(segment) for segment in segments]
        cutouts = [cut_out(self._image, mask, self._gain) for mask in masks]
        described = zip(segments, masks, appearances(self._network, cutouts), strict=True)
        return [self._sight(*each) for each in described]

    def _sight(self, segment: Segment, whole: Pixels, appearance: Appearance) -> Sight:
        grid, maps = self._grid, self._maps
        left, top, width, height = cv2.boundingRect(whole.view(np.uint8))
        corner = np.maximum([left - 3, top - 3], 0)
        window = np.s_[corner[1] : top + height + 3, corner[0] : left + width + 3]
        mask, odds = whole[window].view(np.uint8), maps.thing[window]
        contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        longest = max(contours, key=len)
        edge = np.vstack([each[:, 0] for each in contours if len(each) >= 0.15 * len(longest)])
        at: tuple[Pixels, Pixels] = edge[:, 1], edge[:, 0]
        blocked = self._blocked[window][at]
        touching = cv2.dilate(((odds > 0) & (mask == 0)).view(np.uint8), NEAR)[at] > 0
        exact = edge + corner + _beyond(odds, mask, at, touching | blocked)

        depth_inside = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        inner = depth_inside >= min(1.5, depth_inside.max())
        rows, columns = np.add(np.nonzero(inner), corner[::-1, None])
        cells = rows // 2, columns // 2
        tall, pixel, points = self._extent(rows, columns, window, inner)
        rays = grid.camera.rays(grid.enlarged(exact))
        deepest = np.unravel_index(depth_inside.argmax(), mask.shape)[::-1]
        column, row = grid.enlarged(corner + deepest).round().astype(int).tolist()
        return Sight(
            segment,
            appearance,
            tangents_of(grid.eye, rays, touching | blocked, tall, pixel, points),
            float(maps.hollow[cells].mean()),
            grid.enlarged(longest[:, 0] + corner).round().astype(np.int32),
            (column, row),
            float(blocked.mean()),
        )

    def _extent(
        self, rows: Pixels, columns: Pixels, window: tuple[slice, slice], inner: Pixels
    ) -> tuple[float, float, Array]:
        """From pixels inside a thing: its height, a pixel's width at it, and points on it."""
        grid, step = self._grid, len(rows) // MAX_POINTS + 1
        rays = grid.rays[rows[::step], columns[::step]]
        falls = np.maximum(-rays[:, 2], 0.05)
        angle = grid.scale[0] / grid.camera.matrix[0, 0]
        guess = _high(self._maps.height[rows[::step] // 2, columns[::step] // 2]).clip(1)
        pixel = angle * max(abs(grid.eye[2]), 0.05) / (falls.mean() + angle * guess / 2)
        if self._heights is not None:
            smooth = cv2.medianBlur(cv2.patchNaNs(self._heights[window].copy(), -1), 3)
            heights = smooth[inner][::step]
            if (known := heights > LOWEST).mean() > 0.3:
                depths = (grid.eye[2] - heights[known]) / falls[known]
                return _high(heights[known]), pixel, grid.eye + rays[known] * depths[:, None]
        return max(guess * pixel, LOWEST), pixel, np.zeros((0, 3))


def _high(values: Pixels) -> np.float64:
    rank = int(0.95 * len(values))
    return np.float64(np.partition(values, rank)[rank])


def _beyond(odds: Floats, mask: Pixels, at: tuple[Pixels, Pixels], is_cut: Pixels) -> Array:
    """From the last pixels of a mask to where the odds cross zero, or else half a pixel outward."""

    def slope(values: Pixels) -> Array:
        pairs = (1, 0), (0, 1)
        return np.column_stack([cv2.Sobel(values, cv2.CV_32F, *way)[at] / 8 for way in pairs])

    inward = slope(mask)
    inward /= np.linalg.norm(inward, axis=1, keepdims=True) + 1e-6
    steps = odds[at] / np.maximum((slope(odds) * inward).sum(axis=1), 1e-3)
    return np.asarray(-inward * np.where(is_cut, 0.5, steps.clip(0, 1))[:, None])
