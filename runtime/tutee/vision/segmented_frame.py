"""One frame, taken apart into things that have no names yet."""

from typing import NamedTuple

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.vision import model, pixel_network
from tutee.vision.crop import Crop
from tutee.vision.foreground import without_surroundings
from tutee.vision.frames import Pixels
from tutee.vision.grid import PixelGrid
from tutee.vision.model import Floats
from tutee.vision.palette import colour_bins
from tutee.vision.segments import ImageSegment, Segmentation
from tutee.vision.table import EmptyTable
from tutee.vision.tangents import Tangents, tangents_of
from tutee.vision.top_view import TopView

LOWEST, MAX_POINTS = 0.003, 600
SMALLEST_PATCH, MAX_PATCHES = 60, 4  # pixels; in one thing
SHALLOWEST = 0.33  # a hollow thing's likely height, as a share of its width
RIM_ABOVE = 1.12  # times the height that a depth camera sees of a hollow thing
NEAR = np.ones((5, 5), np.uint8)


class Detection(NamedTuple):
    """All that one frame shows of one thing."""

    segment: ImageSegment
    crop: Crop
    tangents: Tangents
    top: TopView
    hollow: float  # log odds
    outline: Pixels  # (n, 2) columns and rows
    pixel: tuple[int, int]  # the one that is deepest inside it
    covered: float  # the share of its outline that is against the arm or the picture's edge


class SegmentedFrame:
    """Owns one frame, and its segments. Its light is compared with the empty table's, or else with
    that of a `lesson`."""

    def __init__(
        self,
        network: model.Network,
        grid: PixelGrid,
        table: EmptyTable | None,
        lesson: EmptyTable | None,
        image: Pixels,
        depth: Pixels | None,
        hidden: Pixels | None,
    ) -> None:
        picture, heights, ignore = grid.picture(image), grid.heights(depth), grid.mask(hidden)
        change = table.change(picture, ignore) if table else None
        if table and heights is not None:
            heights -= table.bias
        stack = pixel_network.channels(
            picture, change.levels if change else None, heights, grid.slope
        )
        # Depth and the empty table together need no help, and DINOv2 is half of a frame's time.
        is_enough = change and heights is not None
        features = None if is_enough else pixel_network.features_of(network, picture)
        maps = pixel_network.predict(stack, features)
        if features is not None and not change:
            maps = maps._replace(thing=without_surroundings(maps.thing, features))
        self.grid, self.has_table = grid, change is not None
        if change and heights is None:  # the network can take a pattern on the table for a thing
            maps.thing[change.unchanged(maps.thing > 0)] = -1
        self._network, self._image, self._maps, self._heights = network, image, maps, heights
        self._picture, self._things = picture, (maps.thing > 0) & ~ignore
        light = change or (lesson.change(picture, ignore) if lesson else None)
        self._gain = light.gain if light else np.ones(3, np.float32)
        self._blocked = cv2.dilate(ignore.view(np.uint8), NEAR) > 0
        self._blocked[[0, -1]] = self._blocked[:, [0, -1]] = True
        self.segmentation = Segmentation(maps, picture, ignore)

    def detection(self, segment: ImageSegment) -> Detection:
        return self._detection(segment, self.segmentation.mask(segment))

    def foreign(self, detection: Detection, colours: Pixels) -> list[Detection]:
        """The largest patches within its outline that have none of these `colour_bins`."""
        hull = cv2.convexHull((detection.outline / self.grid.scale).astype(np.int32))
        inside = cv2.fillConvexPoly(np.zeros(self._things.shape, np.uint8), hull, [1])
        patches = self._patches(inside.view(bool) & self._things, colours)
        return [
            self._detection(ImageSegment(frozenset(), each.sum() // 4), each) for each in patches
        ]

    def split(self, detection: Detection, colours: Pixels) -> list[Detection]:
        """Its largest patch that has none of these `colour_bins`, and the rest of it."""
        whole = self.segmentation.mask(detection.segment)
        masks = self._patches(whole, colours)[:1]
        masks += self._patches(whole & ~masks[0], ~colours)[:1] if masks else []
        return [self._detection(ImageSegment(frozenset(), each.sum() // 4), each) for each in masks]

    def _patches(self, within: Pixels, colours: Pixels) -> list[Pixels]:
        odd = np.zeros(within.shape, np.uint8)
        odd[within] = ~colours[colour_bins(self._picture[within] / self._gain)]
        if np.count_nonzero(odd) < SMALLEST_PATCH:
            return []
        opened = cv2.morphologyEx(odd, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        _, numbers, stats, _ = cv2.connectedComponentsWithStats(opened)
        areas = stats[:, cv2.CC_STAT_AREA]
        largest = 1 + np.argsort(-areas[1:])[:MAX_PATCHES]
        return [numbers == n for n in largest if areas[n] >= SMALLEST_PATCH]

    def _detection(self, segment: ImageSegment, whole: Pixels) -> Detection:
        grid, maps = self.grid, self._maps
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
        beyond, blur = _beyond(odds, mask, at, touching | blocked)

        depth_inside = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        inner = depth_inside >= min(1.5, depth_inside.max())
        rows, columns = np.add(np.nonzero(inner), corner[::-1, None])
        hollow = float(maps.hollow[rows // 2, columns // 2].mean())
        tall, pixel, points = self._extent(rows, columns, window, inner, hollow > 0)
        rays = grid.camera.rays(grid.enlarged(edge + corner + beyond))
        deepest = np.unravel_index(depth_inside.argmax(), mask.shape)[::-1]
        column, row = grid.enlarged(corner + deepest).round().astype(int).tolist()
        return Detection(
            segment,
            Crop(self._network, self._image, whole, self._gain),
            tangents_of(grid.eye, rays, touching | blocked, blur, tall, pixel, points, hollow > 0),
            TopView(grid, corner, whole[window].copy(), self._picture[window].copy()),
            hollow,
            grid.enlarged(longest[:, 0] + corner).round().astype(np.int32),
            (column, row),
            float(blocked.mean()),
        )

    def _extent(
        self,
        rows: Pixels,
        columns: Pixels,
        window: tuple[slice, slice],
        inner: Pixels,
        is_hollow: bool,
    ) -> tuple[float, float, Array]:
        """From pixels inside a thing: its height, a pixel's width at it, and points on it."""
        grid, step = self.grid, len(rows) // MAX_POINTS + 1
        rays = grid.rays[rows[::step], columns[::step]]
        falls = np.maximum(-rays[:, 2], 0.05)
        angle = grid.scale[0] / grid.camera.matrix[0, 0]
        guess = _high(self._maps.height[rows[::step] // 2, columns[::step] // 2]).clip(1)
        # The network misses a bowl's thin rim, and overrates the top of a solid.
        guess = max(guess, SHALLOWEST * max(inner.shape)) if is_hollow else 0.85 * guess
        pixel = angle * max(abs(grid.eye[2]), 0.05) / (falls.mean() + angle * guess / 2)
        if self._heights is not None:
            smooth = cv2.medianBlur(cv2.patchNaNs(self._heights[window].copy(), -1), 3)
            heights = smooth[inner][::step]
            if (known := heights > LOWEST).mean() > 0.3:
                depths = (grid.eye[2] - heights[known]) / falls[known]
                tall = _high(heights[known]) * (RIM_ABOVE if is_hollow else 1)
                return tall, pixel, grid.eye + rays[known] * depths[:, None]
        return max(guess * pixel, LOWEST), pixel, np.zeros((0, 3))


def _high(values: Pixels) -> np.float64:
    rank = int(0.95 * len(values))
    return np.float64(np.partition(values, rank)[rank])


def _beyond(
    odds: Floats, mask: Pixels, at: tuple[Pixels, Pixels], is_cut: Pixels
) -> tuple[Array, Array]:
    """From the last pixels of a mask to where the odds cross zero, or else half a pixel outward;
    and the pixels that the odds take to fall by one there."""

    def slope(values: Pixels) -> Array:
        pairs = (1, 0), (0, 1)
        return np.column_stack([cv2.Sobel(values, cv2.CV_32F, *way)[at] / 8 for way in pairs])

    inward = slope(mask)
    inward /= np.linalg.norm(inward, axis=1, keepdims=True) + 1e-6
    blur = np.where(is_cut, 1, 1 / np.maximum((slope(odds) * inward).sum(axis=1), 0.25))
    return -inward * np.where(is_cut, 0.5, (odds[at] * blur).clip(0, 1))[:, None], blur
