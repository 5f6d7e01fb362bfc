"""What a thing looks like: DINOv2's features of it alone, and its colours."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import maximum_filter

from tutee.vision import model
from tutee.vision.frames import Pixels
from tutee.vision.model import Floats

PATCHES, CLOSE = 5, 11  # along the side of a thing's picture; DINOv2 takes 0.1 ms for each
MARGIN = 1.12
BACKGROUND = 120
QUANTILES = np.linspace(0.1, 0.9, 9)
DARK = 40  # levels added to the sum of a colour's, lest noise in the dark pass for a hue
BINS = 20, 20, 12
# Axes of a colour's shares of red, green and blue.
HUES = np.array([[1, -1, 0], [1, 0, -1], [0, 1, -1]], np.float32).T


class Spread(NamedTuple):
    """Quantiles of some colours."""

    hues: Floats  # along each of HUES
    brightness: Floats  # logarithms

    @classmethod
    def of(cls, colours: Pixels) -> "Spread":
        sums, ranks = colours.sum(axis=1) + DARK, (QUANTILES * len(colours)).astype(int)
        hues = np.sort(colours @ HUES / sums[:, None], axis=0)[ranks]
        return cls(hues.ravel(), np.log(np.sort(sums)[ranks]))


class Appearance:
    """Owns a picture of one thing. DINOv2 is most of a frame's time, so it runs only when asked."""

    def __init__(self, network: model.Network, image: Pixels, mask: Pixels, gain: Floats) -> None:
        """The mask may have fewer pixels than the image. The image's `gain` is taken out."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        middle = np.array([left + width / 2, top + height / 2])

        def square(source: Pixels) -> Pixels:
            scale = np.divide(source.shape[1::-1], mask.shape[::-1])
            span = np.ceil(MARGIN * max(width, height) * scale).astype(int).tolist()
            part = cv2.getRectSubPix(source, span, (middle * scale - 0.5).tolist())
            return part if span[0] < 2 * CLOSE * model.PATCH else _resized(part, CLOSE)

        self._network, self._gain = network, gain
        self._picture, self._mask = square(image), square(mask.view(np.uint8) * np.uint8(255))
        self._small, self._shares = self._at(PATCHES)
        inner = cv2.blur(self._shares, (7, 7))
        self.colours = self._small[inner >= 0.9 * inner.max()][::3]  # a sample, in RGB
        self.bins, self.spread = colour_bins(self.colours), Spread.of(self.colours)

    @cached_property
    def features(self) -> Floats:
        """Of it alone, since its neighbours may be known things too."""
        alone = BACKGROUND + (self._small - BACKGROUND) * self._shares[..., None]
        return self._described(alone, self._shares)

    @cached_property
    def close_features(self) -> Floats:
        """Five times as dear, and steadier from one side, light and outline to another."""
        return self._described(*self._at(CLOSE))

    def _at(self, patches: int) -> tuple[Floats, Floats]:
        """Its picture, and the share of each pixel that it covers."""
        picture, mask = (_resized(each, patches) for each in (self._picture, self._mask))
        return np.divide(picture, self._gain, dtype=np.float32), mask / np.float32(255)

    def _described(self, picture: Floats, shares: Floats) -> Floats:
        """Of length one."""
        overall, patches = self._network.describe(picture.clip(0, 255))
        weights = cv2.resize(shares, patches.shape[:2], interpolation=cv2.INTER_AREA).ravel()
        parts = np.array([overall[-1], weights @ patches[:, :, -1].reshape(len(weights), -1)])
        return np.ravel(parts / (np.linalg.norm(parts, axis=1, keepdims=True) * np.sqrt(2) + 1e-9))


def colour_bins(colours: Pixels) -> Pixels:
    """Flat indices into BINS, by the shares of red and green, and the brightness."""
    sums = colours.sum(axis=1, keepdims=True) + DARK
    places = np.c_[(colours[:, :2] + DARK / 3) / sums, np.log(sums / DARK) / 3.2]
    return np.asarray(np.ravel_multi_index(tuple((places * BINS).astype(int).T), BINS, "clip"))


def colours_near(palette: Pixels) -> Pixels:
    """For each of the `colour_bins`, whether shade or noise could make it from this palette."""
    has = np.zeros(BINS, bool)
    has.flat[palette] = True
    return np.asarray(maximum_filter(has, (3, 3, 5))).ravel()


def _resized(square: Pixels, patches: int) -> Pixels:
    side = patches * model.PATCH
    way = cv2.INTER_AREA if len(square) > side else cv2.INTER_LINEAR
    return cv2.resize(square, (side, side), interpolation=way)
