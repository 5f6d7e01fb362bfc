"""Groups the pixels of things into one segment for each thing.

Small fragments are joined by average linkage, on the network's odds that two cells belong together.
Those reach across an arm or a neighbour that cuts a thing in two. Doubtful joins are kept as a
tree, for recognition to settle.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit

from tutee.vision.frames import Pixels
from tutee.vision.model import Floats
from tutee.vision.pixel_network import OFFSETS, Maps

TILE = 7  # cells along the side of the largest fragment
CLEAR = -1.5  # log odds of a contact, under which a cell may start a fragment
FARTHEST = 3  # cells from a fragment, beyond which a cell is dropped
SURELY_JOINED, MAYBE_JOINED = 0.9, 0.1  # mean probabilities
TABLE = 1 << 20  # a number that no fragment has
SMALLEST = 8  # cells
MAX_SEGMENTS = 30  # the largest are kept


@dataclass(frozen=True)
class ImageSegment:
    fragments: frozenset[int]
    area: int  # cells
    parts: tuple["ImageSegment", ...] = ()  # that it may really be
    bond: float = 1.0  # the probability that those belong together


class Segmentation:
    """Owns the segments of one picture, largest first."""

    def __init__(self, maps: Maps, picture: Pixels, ignore: Pixels) -> None:
        self._thing = (maps.thing > 0) & ~ignore
        cells = self._thing.view(np.uint8)
        on_things = (cells[::2, ::2] + cells[1::2, ::2] + cells[::2, 1::2] + cells[1::2, 1::2]) >= 2
        cores = on_things & (maps.contact < CLEAR)
        nearest = _fragments(cores)
        self._count = int(nearest.max()) + 1
        self._numbers = _grown(nearest, cores, self._thing, picture)
        own = self._numbers[::2, ::2]
        areas = np.bincount(own.ravel(), minlength=self._count)
        self.segments = _linked(areas, *_links(own, maps.together, self._count))

    def mask(self, segment: ImageSegment) -> Pixels:
        chosen = np.zeros(self._count, bool)
        chosen[list(segment.fragments)] = True
        return chosen.take(self._numbers)


def _fragments(cores: Pixels) -> Pixels:
    """For each cell the number of the nearest fragment, or 0 if that is far."""
    if not cores.any():
        return np.zeros(cores.shape, np.int32)
    rows, columns = (np.arange(side) + np.arange(side) // TILE for side in cores.shape)
    apart = np.zeros((rows[-1] + 1, columns[-1] + 1), np.uint8)  # with gaps between the tiles
    apart[np.ix_(rows, columns)] = cores
    numbers = cv2.connectedComponents(apart, connectivity=4)[1][np.ix_(rows, columns)]
    distances, nearest = cv2.distanceTransformWithLabels(
        (~cores).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(np.r_[0, numbers[cores]][nearest] * (distances <= FARTHEST), np.int32)


def _grown(nearest: Pixels, cores: Pixels, thing: Pixels, picture: Pixels) -> Pixels:
    """Each pixel's fragment. Between their cores, fragments meet at the picture's own edges."""
    numbers, sure = (each.repeat(2, axis=0).repeat(2, axis=1) for each in (nearest, cores))
    flooded = cv2.watershed(picture, np.where(thing, numbers * sure, np.int32(TABLE)))
    lines = flooded < 0
    flooded[lines] = np.roll(flooded, 1, axis=1)[lines]
    return np.asarray(np.where((flooded > 0) & (flooded < TABLE), flooded, numbers) * thing)


def _links(numbers: Pixels, together: Floats, count: int) -> tuple[Floats, Floats]:
    """Between each two fragments: the sum of the probabilities, and how many there are."""
    far = np.abs(OFFSETS).max()
    (rows, columns), (down, across) = np.nonzero(numbers), np.transpose(OFFSETS)[..., None]
    others = np.pad(numbers, far)[rows + far + down, columns + far + across]
    pairs = (numbers[rows, columns] * count + others).ravel()
    tables = []
    for weights in (expit(together[:, rows, columns]).ravel(), None):
        table = np.bincount(pairs, weights, count**2).reshape(count, count).astype(np.float32)
        table += table.T.copy()
        table[0] = table[:, 0] = table[np.diag_indices(count)] = 0
        tables.append(table)
    return tables[0], tables[1]


def _linked(areas: Pixels, sums: Floats, counts: Floats) -> list[ImageSegment]:
    groups = {n: ImageSegment(frozenset([n]), int(area)) for n, area in enumerate(areas) if n}
    means = sums / (counts + 0.5)
    best = means.max(axis=1)  # of each row; it may be too high, and is put right when it wins
    while best[one := int(best.argmax())] > MAYBE_JOINED:
        other = int(means[one].argmax())
        if (mean := means[one, other]) < best[one]:
            best[one] = mean
            continue
        groups[one] = _union(groups[one], groups.pop(other), float(mean))
        for table in (sums, counts):
            table[one] += table[other]
            table[one, one] = table[one, other] = 0
            table[:, one] = table[one]
            table[other] = table[:, other] = 0
        means[one] = means[:, one] = sums[one] / (counts[one] + 0.5)
        means[other] = means[:, other] = best[other] = 0
        best = np.maximum(best, means[one])
        best[one] = means[one].max()
    large = (group for group in groups.values() if group.area >= SMALLEST)
    return sorted(large, key=lambda group: -group.area)[:MAX_SEGMENTS]


def _union(one: ImageSegment, other: ImageSegment, bond: float) -> ImageSegment:
    small, large = sorted((one, other), key=lambda each: each.area)
    whole = ImageSegment(one.fragments | other.fragments, one.area + other.area)
    if small.area < SMALLEST:
        return replace(whole, parts=large.parts, bond=large.bond) if bond > 0.5 else large
    return replace(whole, parts=(large, small), bond=bond) if bond < SURELY_JOINED else whole
