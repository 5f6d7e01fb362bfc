"""A sample of a thing's colours, and how it differs from those of other views."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from tutee.vision.frames import Pixels
from tutee.vision.model import Floats

SAMPLES = 64
STRAY = 12  # of those, which may be of a neighbour, a highlight or a side that was not shown
DARK = 40  # levels added to the sum of a colour's, lest noise in the dark pass for a hue
HUES = np.array([0.707 + 0.408j, -0.707 + 0.408j, -0.816j], np.complex64)  # red, green and blue
BRIGHTER, DARKER = 0.8, 0.1  # weights against hue: shade is common, and nothing brightens a colour
BINS = 20, 20, 12


class Palette(NamedTuple):
    """From dark to bright. Several views' are stacked, one to a row."""

    hues: Pixels  # complex; grey is zero
    levels: Floats  # logarithms of brightness

    @classmethod
    def of(cls, colours: Pixels) -> "Palette":
        colours = colours[np.linspace(0, len(colours) - 1, SAMPLES).astype(int)]
        sums = colours.sum(axis=1) + DARK
        order = sums.argsort()
        return cls((colours @ HUES / sums)[order], np.log(sums[order]))

    @classmethod
    def stacked(cls, views: Sequence["Palette"]) -> "Palette":
        return cls(*map(np.array, zip(*views, strict=True)))

    def differences(self, seen: "Palette") -> tuple[float, float, float]:
        """How far the `seen` colours are from any of these views', how far the nearest view's are
        from them, and how the brightest differ. Strong hues vary more than greys."""
        strengths = np.abs(self.hues)
        gaps = seen.hues[:, None, None] - self.hues
        squares = gaps.real**2 + gaps.imag**2
        apart = np.sqrt(squares)
        up = seen.levels[:, None, None] - self.levels
        new = (apart / (0.25 + strengths) + np.maximum(BRIGHTER * up, -DARKER * up)).min(
            axis=(1, 2)
        )
        lost = np.sqrt((squares + (DARKER * up) ** 2).min(axis=0)).mean(axis=1).min()
        lit = (seen.levels - self.levels)[:, -2 * STRAY : -STRAY // 4].mean(axis=1)
        return (
            float(np.partition(new, -STRAY)[-STRAY]),
            float(lost / (0.1 + 0.9 * strengths.mean())),
            float(np.abs(lit).min()),
        )


def colour_bins(colours: Pixels) -> Pixels:
    """Flat indices into BINS, by the shares of red and green, and the brightness."""
    sums = colours.sum(axis=1, keepdims=True) + DARK
    places = np.c_[(colours[:, :2] + DARK / 3) / sums, np.log(sums / DARK) / 3.2]
    return np.asarray(np.ravel_multi_index(tuple((places * BINS).astype(int).T), BINS, "clip"))


def colours_near(bins: Pixels) -> Pixels:
    """For each of the `colour_bins`, whether shade or noise could make it from one of these."""
    has = np.zeros(BINS, bool)
    has.flat[bins] = True
    return np.asarray(maximum_filter(has, (3, 3, 5))).ravel()
