"""What a thing looks like: DINOv2's features of it alone, and its colours."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tutee.vision import model
from tutee.vision.frames import Pixels
from tutee.vision.model import Floats

PATCHES = 5  # along the side of a thing's picture, for each of which DINOv2 takes 0.1 ms
MARGIN = 1.12
BACKGROUND = 120
QUANTILES = np.linspace(0.1, 0.9, 9)
DARK = 40  # levels added to the sum of a colour's, lest noise in the dark pass for a hue
# Axes of a colour's shares of red, green and blue.
HUES = np.array([[1, -1, 0], [1, 0, -1], [0, 1, -1]], np.float32).T


class Cutout(NamedTuple):
    picture: Pixels  # square
    mask: Pixels  # the share of each pixel that is the thing


class Appearance(NamedTuple):
    features: Floats  # of length one
    hues: Floats  # quantiles along each of HUES
    brightness: float  # a logarithm
    colour: Floats  # the median, in RGB

    def differences(self, other: "Appearance") -> tuple[float, float, float]:
        """In features, hue and brightness."""
        return (
            1 - float(self.features @ other.features),
            float(np.abs(self.hues - other.hues).mean()),
            abs(self.brightness - other.brightness),
        )


def cut_out(image: Pixels, mask: Pixels, gain: Floats) -> Cutout:
    """The mask may have fewer pixels than the image. The image's `gain` is taken out."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    side, middle = PATCHES * model.PATCH, np.array([left + width / 2, top + height / 2])

    def square(source: Pixels) -> Pixels:
        scale = np.divide(source.shape[1::-1], mask.shape[::-1])
        span = np.ceil(MARGIN * max(width, height) * scale).astype(int).tolist()
        part = cv2.getRectSubPix(source, span, (middle * scale - 0.5).tolist())
        way = cv2.INTER_AREA if span[0] > side else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(part, (side, side), interpolation=way), np.float32)

    return Cutout(square(image) / gain, square(mask.view(np.uint8) * np.uint8(255)) / 255)


def appearances(network: model.Network, cutouts: Sequence[Cutout]) -> list[Appearance]:
    if not cutouts:
        return []
    whole, patches = network.describe(np.array([*map(_alone, cutouts)]))
    found = []
    for (picture, mask), overall, local in zip(cutouts, whole, patches, strict=True):
        shares = cv2.resize(mask, (PATCHES, PATCHES), interpolation=cv2.INTER_AREA)
        parts = np.array([overall[-1], np.tensordot(shares, local[:, :, -1], 2)])
        parts /= np.linalg.norm(parts, axis=1, keepdims=True) * np.sqrt(len(parts)) + 1e-9
        inner = cv2.blur(mask, (7, 7))
        colours = picture[inner >= 0.9 * inner.max()][::2]
        sums = colours.sum(axis=1, keepdims=True) + DARK
        ranks = (QUANTILES * len(colours)).astype(int)
        hues = np.sort(colours / sums @ HUES, axis=0)[ranks]
        found.append(
            Appearance(parts.ravel(), hues, float(np.log(sums.mean())), np.median(colours, axis=0))
        )
    return found


def _alone(cutout: Cutout) -> Pixels:
    mask = cutout.mask[..., None]
    return np.asarray((cutout.picture * mask + BACKGROUND * (1 - mask)).clip(0, 255), np.uint8)
