"""A thing as if seen from straight above. Its notches and colours tell its ends apart, where its
convex hull may not."""

from typing import NamedTuple

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.vision.frames import Pixels
from tutee.vision.grid import PixelGrid

TURNS = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_RADII = 0.65 * np.sqrt((np.arange(10) + 0.5) / 10)  # of rings of equal area, in its lengths
RINGS = _RADII[:, None, None] * np.c_[np.cos(TURNS), np.sin(TURNS)]
BRIGHTNESS, HUE = 0.55, 2.0  # their weights, against one for its outline
MIN_DIFFERENCE = 0.03  # mean square, between two views of one thing
CHORD = 6  # pixels along its outline, over which that has a direction


class TopView(NamedTuple):
    """From a part of the working picture, whose first column and row are `corner`."""

    grid: PixelGrid
    corner: Pixels
    mask: Pixels
    picture: Pixels

    def rings(self, length: float, height: float) -> Pixels:
        """Spectra of rings round its middle, on a level plane through a thing of that size."""
        levels = np.log(self.picture + np.float32(15))
        levels -= levels[self.mask].mean(axis=0)
        grey = levels.mean(axis=2, keepdims=True)
        layers = np.dstack([np.ones_like(grey), BRIGHTNESS * grey, HUE * (levels - grey)[..., :2]])
        layers = cv2.GaussianBlur(layers * self.mask[..., None], (0, 0), 1.2, None, 1.2, 0)
        middle = self.grid.cast(
            np.argwhere(self.mask).mean(axis=0)[::-1] + self.corner, 0.6 * height
        )
        pixels = self.grid.project(middle + length * RINGS, 0.6 * height) - self.corner
        columns, rows = np.moveaxis(pixels, 2, 0).astype(np.float32, "C")
        return np.fft.rfft(cv2.remap(layers, columns, rows, cv2.INTER_LINEAR), axis=1)

    def squareness(self, height: float) -> complex:
        """The mean of exp(4i × direction) along its outline: of length one for a rectangle or an L,
        and nothing for a circle."""
        contours = cv2.findContours(self.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        points = self.grid.cast(max(contours[0], key=len)[:, 0] + self.corner, height / 2) @ [1, 1j]
        return complex(np.exp(4j * np.angle(points - np.roll(points, CHORD))).mean())


def turn_costs(rings: Pixels, other: Pixels) -> Array:
    """For each of the TURNS from the other view to this one, how much worse than the best it is."""
    products = (rings * other.conj()).sum(axis=(0, 2))
    powers = (np.abs(rings) ** 2 + np.abs(other) ** 2).sum(axis=(0, 2))
    squares = (np.fft.irfft(powers)[0] - 2 * np.fft.irfft(products)) / RINGS[..., 0].size
    return np.asarray(np.log((squares + MIN_DIFFERENCE) / (squares.min() + MIN_DIFFERENCE)))


def cost_at(costs: Array, turns: Array) -> Array:
    return np.asarray(np.interp(turns, TURNS, costs, period=2 * np.pi))
