"""A thing that was shown, and how well something that is seen matches it."""

from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.vision.placing import Placement, placements
from tutee.vision.scene import Sight
from tutee.vision.shapes import Shape, fit_shape

SHAPE_VIEWS = 6  # the first ones, so that the shape and its axes come to rest
ANOTHER_SHAPE = 2.5  # the misfit from which a view is of something else with the same name
LIFTED = 0.01  # metres above the table, from which a depth camera is believed


class Weights(NamedTuple):
    """Log odds that a sight is of a thing: `base`, less each difference times its weight."""

    base: float = 9.0
    features: float = 14.0
    hue: float = 45.0
    brightness: float = 3.0
    misfit: float = 4.0


WEIGHTS = Weights()


class Match(NamedTuple):
    odds: float  # a logarithm
    colourless_odds: float  # if any colour would do
    known: "Known"
    place: Array  # x, y and yaw
    lift: float  # metres above the table


class Known(NamedTuple):
    """One shape that a name has been shown with, in any number of colours."""

    name: str
    views: tuple[Sight, ...]
    shape: Shape

    @classmethod
    def first(cls, name: str, view: Sight) -> "Known":
        return cls(name, (view,), fit_shape([view.tangents]))

    def with_view(self, view: Sight) -> "Known | None":
        """None if it has another shape there."""
        views, shape = (*self.views, view), self.shape
        if len(views) > SHAPE_VIEWS:
            misfit = self._placed(view, 0)[0].misfit
        else:
            shape = fit_shape([each.tangents for each in views], shape.places[0, 2])
            misfit = shape.misfit
        return Known(self.name, views, shape) if misfit < ANOTHER_SHAPE else None

    @property
    def is_hollow(self) -> bool:
        return sum(view.hollow for view in self.views) > 0

    def differences(self, sight: Sight) -> Array:
        """In features, hue and brightness, from the view that is most like it in each."""
        differences = [view.appearance.differences(sight.appearance) for view in self.views]
        return np.asarray(np.min(differences, axis=0))

    def looks(self, sight: Sight) -> tuple[float, float]:
        """Log odds from appearance alone: with its colour, and without."""
        features, hue, brightness = self.differences(sight)
        colourless = WEIGHTS.base - WEIGHTS.features * features
        return colourless - WEIGHTS.hue * hue - WEIGHTS.brightness * brightness, colourless

    def match(self, sight: Sight) -> Match:
        lift, placed = 0.0, self._placed(sight, 0)[0]
        if (
            sight.tangents.has_depth
            and (above := sight.tangents.height - self.shape.size[2]) > LIFTED
        ):
            lifted = self._placed(sight, above)[0]
            if lifted.misfit < 0.5 * placed.misfit:
                lift, placed = above, lifted
        odds, colourless = np.subtract(self.looks(sight), WEIGHTS.misfit * placed.misfit)
        return Match(odds, colourless, self, placed.place, lift)

    def _placed(self, sight: Sight, lift: float) -> list[Placement]:
        shape = self.shape
        return placements(shape.corners, shape.symmetry, sight.tangents, shape.slack, lift)
