"""The empty table, and how a picture differs from it."""

from typing import NamedTuple

import cv2
import numpy as np

from tutee.vision.frames import Pixels
from tutee.vision.model import Floats
from tutee.vision.pixel_network import DARK, LOGARITHMS

SAMPLED = np.s_[3::7, 3::7]


class EmptyTable(NamedTuple):
    levels: Floats  # logarithms of its picture; NaN where the arm was
    heights: Floats | None  # what a depth camera saw, in metres above the table; NaN where unknown

    @classmethod
    def of(cls, image: Pixels, heights: Floats | None, ignore: Pixels) -> "EmptyTable":
        levels = np.asarray(cv2.LUT(image, LOGARITHMS), np.float32)
        levels[ignore] = np.nan
        return cls(levels, heights)

    def change(self, image: Pixels, ignore: Pixels) -> tuple[Floats, Floats]:
        """The logarithm of the picture over the table's, once the exposure and white balance are
        taken out, and those as a gain for each colour."""
        change = np.asarray(cv2.LUT(image, LOGARITHMS) - self.levels, np.float32)
        usable = np.isfinite(change[SAMPLED][..., 0]) & ~ignore[SAMPLED]
        if not usable.any():
            return change, np.ones(3, np.float32)
        samples = change[SAMPLED][usable]
        shift = np.median(samples, axis=0)
        for _ in range(2):  # again on the half that agrees best, since things may cover much
            apart = np.abs(samples - shift).sum(axis=1)
            agreeing = apart <= np.median(apart)
            shift = samples[agreeing].mean(axis=0)
        before = np.exp(self.levels[SAMPLED][usable][agreeing]).mean(axis=0)
        gain = np.maximum(before * np.exp(shift) - DARK, 1) / np.maximum(before - DARK, 1)
        return change - np.tile(shift, (change.shape[1], 1)), gain
