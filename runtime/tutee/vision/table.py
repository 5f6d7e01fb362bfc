"""The empty table, and how a picture differs from it."""

from typing import NamedTuple

import cv2
import numpy as np

from tutee.vision.frames import Pixels
from tutee.vision.model import Floats
from tutee.vision.pixel_network import DARK, LOGARITHMS

SAMPLED = np.s_[3::7, 3::7]
ANOTHER_PLACE = 0.3  # the median change, as a logarithm, from which a picture is not of the table
USUAL_CHANGES, MIN_CHANGE = 1.2, 0.02  # a thing changes it by so many medians, and this much more
NEARLY_LEVEL = 0.03  # metres from the table, within which a depth may be of it


class TableDifference(NamedTuple):
    levels: Floats  # the logarithm of a picture over the table's, once `gain` is taken out
    gain: Floats  # of each colour, from the exposure and the white balance

    def unchanged(self, things: Pixels) -> Pixels:
        """Those patches of `things` that differ from the table hardly more than the rest of it."""
        sizes = np.abs(self.levels) @ np.full(3, 1 / 3, np.float32)
        usual = np.nanmedian(sizes[SAMPLED])
        numbers = cv2.connectedComponents(things.view(np.uint8))[1]
        sums = np.bincount(numbers[things], np.nan_to_num(sizes[things], nan=1), 1)
        least = (USUAL_CHANGES * usual + MIN_CHANGE) * np.bincount(numbers[things], minlength=1)
        return np.asarray((sums < least).take(numbers))


class EmptyTable(NamedTuple):
    levels: Floats  # logarithms of its picture; NaN where the arm was
    bias: Floats | float  # the height at which a depth camera sees it

    @classmethod
    def of(cls, image: Pixels, heights: Floats | None, ignore: Pixels) -> "EmptyTable":
        levels = np.asarray(cv2.LUT(image, LOGARITHMS), np.float32)
        levels[ignore] = np.nan
        return cls(levels, 0.0 if heights is None else _surface(heights))

    def change(self, image: Pixels, ignore: Pixels) -> TableDifference | None:
        """None if the picture is of another place."""
        change = np.asarray(cv2.LUT(image, LOGARITHMS) - self.levels, np.float32)
        usable = np.isfinite(change[SAMPLED][..., 0]) & ~ignore[SAMPLED]
        if not usable.any():
            return None
        samples = change[SAMPLED][usable]
        shift = np.median(samples, axis=0)
        for _ in range(2):  # again on the half that agrees best, since things may cover much
            apart = np.abs(samples - shift).mean(axis=1)
            agreeing = apart <= (typical := np.median(apart))
            shift = samples[agreeing].mean(axis=0)
        before = np.exp(self.levels[SAMPLED][usable][agreeing]).mean(axis=0)
        gain = np.maximum(before * np.exp(shift) - DARK, 1) / np.maximum(before - DARK, 1)
        change -= np.tile(shift, (change.shape[1], 1))
        return TableDifference(change, gain) if typical < ANOTHER_PLACE else None


def _surface(heights: Floats) -> Floats | float:
    """A quadratic through those that are of the table."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in heights.shape), indexing="ij")
    terms, samples = np.stack([x**0, x, y, x * x, x * y, y * y], axis=-1), heights[SAMPLED]
    factors = np.zeros(terms.shape[-1])
    for reach in NEARLY_LEVEL * np.array([1, 0.5, 0.25]):
        near = np.abs(samples - terms[SAMPLED] @ factors) < reach
        if near.mean() < 0.1:
            return 0.0
        factors = np.linalg.lstsq(terms[SAMPLED][near], samples[near])[0]
    return np.asarray((terms @ factors).clip(-NEARLY_LEVEL, NEARLY_LEVEL), np.float32)


def thumbnail(image: Pixels) -> Pixels:
    return cv2.LUT(cv2.resize(image, (32, 24), interpolation=cv2.INTER_AREA), LOGARITHMS)


def are_one_place(one: Pixels, other: Pixels) -> bool:
    """From two thumbnails. The light and a third of the picture may differ."""
    change = (one - other).reshape(-1, 3)
    return bool(np.quantile(np.abs(change - np.median(change, axis=0)).mean(axis=1), 0.65) < 0.13)
