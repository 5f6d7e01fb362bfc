"""A picture of one thing: DINOv2's features of it alone, and its colours."""

from functools import cached_property

import cv2
import numpy as np

from tutee.vision import model
from tutee.vision.frames import Pixels
from tutee.vision.model import Floats
from tutee.vision.palette import Palette, colour_bins

PATCHES, CLOSE = 5, 11  # along the side of a thing's picture; DINOv2 takes 0.1 ms for each
MARGIN = 1.12  # the picture's side over the thing's
BACKGROUND = 120  # the grey that replaces its surroundings
RIM = 0.4  # of the way from a thing's outline to its middle


class Crop:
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
        blurred = cv2.blur(self._shares, (7, 7))
        self._inner = blurred >= 0.9 * blurred.max()
        self.colours = self._small[self._inner]  # in RGB
        self.palette, self.bins = Palette.of(self.colours), colour_bins(self.colours[::5])

    @cached_property
    def rim_palette(self) -> Palette:
        """What a hollow thing holds is left out."""
        depths = cv2.distanceTransform(np.pad(self._inner, 1).view(np.uint8), cv2.DIST_L2, 3)
        depths = depths[1:-1, 1:-1][self._inner]
        return Palette.of(self.colours[depths <= max(RIM * depths.max(), depths.min())])

    @cached_property
    def features(self) -> Floats:
        """Of it alone, since its neighbours may be known things too."""
        alone = BACKGROUND + (self._small - BACKGROUND) * self._shares[..., None]
        return self._described(alone, self._shares)

    @cached_property
    def close_features(self) -> Floats:
        """Five times as slow, and steadier from one side, light and outline to another."""
        return self._described(*self._at(CLOSE))

    def _at(self, patches: int) -> tuple[Floats, Floats]:
        """Its picture, and the share of each pixel that it covers."""
        picture, mask = (_resized(each, patches) for each in (self._picture, self._mask))
        shares = np.divide(mask, 255, dtype=np.float32)
        return np.divide(picture, self._gain, dtype=np.float32), shares

    def _described(self, picture: Floats, shares: Floats) -> Floats:
        """Of length one."""
        overall, patches = self._network.describe(picture.clip(0, 255))
        weights = cv2.resize(shares, patches.shape[:2], interpolation=cv2.INTER_AREA).ravel()
        parts = np.array([overall[-1], weights @ patches[:, :, -1].reshape(len(weights), -1)])
        return np.ravel(parts / (np.linalg.norm(parts, axis=1, keepdims=True) * np.sqrt(2) + 1e-9))


def _resized(square: Pixels, patches: int) -> Pixels:
    side = patches * model.PATCH
    way = cv2.INTER_AREA if len(square) > side else cv2.INTER_LINEAR
    return cv2.resize(square, (side, side), interpolation=way)
