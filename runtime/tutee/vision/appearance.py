"""What a thing looks like: DINOv2's features of it alone, and its colours."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import maximum_filter

from tutee.vision import model
from tutee.vision.frames import Pixels
from tutee.vision.model import Floats

PATCHES = 5  # along the side of a thing's picture, for each of which DINOv2 takes 0.1 ms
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


class Appearance(NamedTuple):
    features: Floats  # of length one
    colours: Pixels  # a sample, in RGB
    bins: Pixels  # their `colour_bins`
    spread: Spread


def appearance_of(network: model.Network, image: Pixels, mask: Pixels, gain: Floats) -> Appearance:
    """The mask may have fewer pixels than the image. The image's `gain` is taken out."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    side, middle = PATCHES * model.PATCH, np.array([left + width / 2, top + height / 2])

    def square(source: Pixels) -> Pixels:
        scale = np.divide(source.shape[1::-1], mask.shape[::-1])
        span = np.ceil(MARGIN * max(width, height) * scale).astype(int).tolist()
        part = cv2.getRectSubPix(source, span, (middle * scale - 0.5).tolist())
        way = cv2.INTER_AREA if span[0] > side else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(part, (side, side), interpolation=way), np.float32)

    picture, shares = square(image) / gain, square(mask.view(np.uint8) * np.uint8(255)) / 255
    inner = cv2.blur(shares, (7, 7))
    colours = picture[inner >= 0.9 * inner.max()][::3]
    features = _features(network, picture, shares)
    return Appearance(features, colours, colour_bins(colours), Spread.of(colours))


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


def _features(network: model.Network, picture: Pixels, shares: Pixels) -> Floats:
    alone = BACKGROUND + (picture - BACKGROUND) * shares[..., None]
    overall, patches = network.describe(alone.clip(0, 255))
    weights = cv2.resize(shares, (PATCHES, PATCHES), interpolation=cv2.INTER_AREA).ravel()
    parts = np.array([overall[-1], weights @ patches[:, :, -1].reshape(len(weights), -1)])
    return np.ravel(parts / (np.linalg.norm(parts, axis=1, keepdims=True) * np.sqrt(2) + 1e-9))
