"""A thing that was shown, and how well something that is seen matches it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.vision.appearance import Spread, colours_near
from tutee.vision.placing import placement, turned_back
from tutee.vision.scene import Sight
from tutee.vision.shapes import Shape, fit_shape

SHAPE_VIEWS = 6  # the first ones, so that the shape and its axes come to rest
ANOTHER_SHAPE = 2.5  # the misfit from which a view is of something else with the same name
MOSTLY = 0.55
WELL_FITTED = 0.7
LIFTED = 0.01  # metres above the table, from which a depth camera is believed


class Evidence(NamedTuple):
    """How a sight differs from a thing."""

    features: float
    hue: float
    brightness: float
    misfit: float = 0.0
    unseen: float = 0.0  # the share of its outline's area that is missing, beyond MAY_BE_UNSEEN

    def odds(self) -> float:
        """The logarithm of the odds that it is that thing."""
        return BASE - sum(each * weight for each, weight in zip(self, WEIGHTS, strict=True))

    def colourless_odds(self) -> float:
        return self._replace(hue=0, brightness=0).odds()


# Tuned on the design tables.
BASE, WEIGHTS = 9.0, Evidence(14, 55, 5, 3.5, 15)
MAY_BE_UNSEEN = 0.3


class Match(NamedTuple):
    known: "Known"
    evidence: Evidence
    place: Array  # x, y and yaw
    lift: float  # metres above the table


class Known:
    """Owns the views of one shape that a name was shown with, in any number of colours."""

    def __init__(self, name: str, views: Sequence[Sight], shape: Shape | None = None) -> None:
        self.name, self.views = name, views
        self.shape = shape or fit_shape([view.tangents for view in views])
        self.is_hollow = sum(view.hollow for view in views) > 0
        features, bins, spreads = zip(*((a.features, a.bins, a.spread) for a in (v.appearance for v in views)), strict=True)
        self.colours, self._features = colours_near(np.concatenate(bins)), np.array(features)
        self._hues, self._brightness = map(np.array, zip(*spreads, strict=True))

    def with_view(self, view: Sight) -> "Known | None":
        """None if it has another shape there."""
        views, shape = (*self.views, view), self.shape
        if len(views) > SHAPE_VIEWS:
            misfit = self.match(view).evidence.misfit
        else:
            shape = fit_shape([each.tangents for each in views], shape.places[0, 2])
            misfit = shape.misfit
        return Known(self.name, views, shape) if misfit < ANOTHER_SHAPE else None

    def looks(self, sight: Sight) -> Evidence:
        """Each difference is from the view that is most like it in that."""
        a = sight.appearance
        features, colours, bins, (hues, brightness) = a.features, a.colours, a.bins, a.spread
        if self.is_hollow and MOSTLY < (own := self.colours[bins]).mean() < 1:
            hues, brightness = Spread.of(colours[own])  # the rest may be what it holds
        return Evidence(
            1 - float((self._features @ features).max()),
            float(np.abs(self._hues - hues).sum(axis=1).min()) / len(hues),
            float(np.abs(self._brightness - brightness).sum(axis=1).min()) / len(brightness),
        )

    def match(self, sight: Sight) -> Match:
        """On the table, unless a depth camera sees it higher."""
        match, above = self.match_at(sight, 0), sight.tangents.height - self.shape.size[2]
        if sight.tangents.has_depth and above > LIFTED and match.evidence.misfit > WELL_FITTED:
            lifted = self.match_at(sight, above)
            if lifted.evidence.misfit < min(0.5 * match.evidence.misfit, WELL_FITTED):
                return lifted
        return match

    def match_at(self, sight: Sight, lift: float) -> Match:
        shape, seen = self.shape, sight.tangents
        place, misfit = placement(shape.corners, shape.symmetry, seen, shape.slack, lift)
        corners = turned_back(shape.corners, -place[2]) + np.append(place[:2], lift)
        unseen = max(1 - seen.share_of(corners) - MAY_BE_UNSEEN, 0)
        return Match(self, self.looks(sight)._replace(misfit=misfit, unseen=unseen), place, lift)

    def covers(self, place: Array, point: Array, share: float) -> bool:
        """Whether that share of its footprint's sides, at this place, holds the point."""
        own = turned_back(np.append(point[:2] - place[:2], 0), place[2])[:2]
        return bool(np.linalg.norm(2 * own / self.shape.size[:2], 4) < share)
