"""A thing that was shown, and how well something that is seen matches it."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.vision.frames import Pixels
from tutee.vision.palette import Palette, colours_near
from tutee.vision.placing import NO_COSTS, placement, turned_back
from tutee.vision.segmented_frame import Detection
from tutee.vision.shapes import Shape, fit_shape
from tutee.vision.tangents import AROUND
from tutee.vision.top_view import TURNS, cost_at, turn_costs

SHAPE_VIEWS = 6  # the first ones, so that the shape and its axes come to rest
ANOTHER_SHAPE = 2.5  # the misfit from which a view is of something else with the same name
WELL_FITTED = 0.7
LIFTED = 0.01  # metres above the table, from which a depth camera is believed
MAY_BE_UNSEEN = 0.3  # the share of a thing's outline that may be missing at no cost
ENOUGH_VIEWS = 3  # more make a match no stricter
MANY_HUES = 0.2  # the spread of hues from which a thing is not plain
MIN_SHARE = 0.25  # of a thing's area, and of a detection's colours, that the two must share


class MatchEvidence(NamedTuple):
    """How a detection differs from a thing. What has not been measured is zero."""

    new_colours: float = 0.0  # these three are `Palette.differences`
    lost_colours: float = 0.0
    brightness: float = 0.0
    features: float = 0.0  # one less their cosine
    hollowness: float = 0.0
    misfit: float = 0.0  # its square root
    unseen: float = 0.0  # the share of its outline's area that is missing, beyond MAY_BE_UNSEEN
    hidden: float = 0.0  # the share of its outline that is against something else
    height: float = 0.0  # the logarithm of a ratio, with depth
    lifted: float = 0.0  # one if only a depth camera says that it stands on something
    views: float = 0.0  # of its name, and one for depth: the more is known, the less is excused
    plainness: float = 0.0  # the spread of its hues, short of MANY_HUES: others may share one
    rarity: float = 0.0  # the share of its name's views that had another shape

    def odds(self) -> float:
        """The logarithm of the odds that it is that thing."""
        return BASE - sum(each * weight for each, weight in zip(self, WEIGHTS, strict=True))

    def colourless_odds(self) -> float:
        return self._replace(new_colours=0, lost_colours=0, brightness=0).odds() - ANY_COLOUR


# By logistic regression on 34 rendered design tables, but for `lifted` and `rarity`.
BASE = 14.2
WEIGHTS = MatchEvidence(11.3, 13.2, 2.8, 12.5, 1.2, 3.5, 15.7, 1.8, 3.1, 2.5, 0.9, 7.9, 2)
ANY_COLOUR = 2.5  # log odds that the right colours usually cost


class Match(NamedTuple):
    known: "KnownThing"
    evidence: MatchEvidence
    place: Array  # x, y and yaw
    lift: float  # metres above the table
    misfit: float

    def with_features(self, detection: Detection) -> "Match":
        features = self.known.unlikeness(detection)
        return self._replace(evidence=self.evidence._replace(features=features))


class KnownThing:
    """Owns the views of one shape that a name was shown with, in any number of colours."""

    def __init__(self, name: str, views: Sequence[Detection], shape: Shape | None = None) -> None:
        self.name, self.views = name, views
        self.shape = shape or _shape_of(views)
        self._shown = len(views)
        self.is_hollow = sum(view.hollow for view in views) > 0
        self.colours = colours_near(np.concatenate([view.crop.bins for view in views]))
        self._area = min(view.tangents.area for view in views)
        self._palettes = Palette.stacked([self._palette(view) for view in views])
        self._plainness = max(MANY_HUES - float(self._palettes.hues.std()), 0)
        self._features = np.array([view.crop.features for view in views])
        self._hollowness = float(np.mean([_hollowness(view) for view in views]))
        heights = [view.tangents.height for view in views if view.tangents.has_depth]
        self._height = np.median(heights) if heights else None
        shaping = views[: len(self.shape.places)] if self.shape.is_free else ()
        self._rings = [self._rings_of(view) for view in shaping]

    def with_view(self, view: Detection) -> "KnownThing | None":
        """None if it has another shape there."""
        views, shape = (*self.views, view), self.shape
        if len(views) > SHAPE_VIEWS:
            misfit = self.match(view).misfit
        else:
            shape = _shape_of(views, shape.places[0, 2])
            misfit = shape.misfit
        return KnownThing(self.name, views, shape) if misfit < ANOTHER_SHAPE else None

    def among(self, things: Sequence["KnownThing"]) -> "KnownThing":
        """A copy that knows how often its name was shown."""
        known = copy(self)
        known._shown = sum(len(each.views) for each in things if each.name == self.name)
        return known

    def may_be(self, detection: Detection) -> bool:
        """A quick test, which most detections fail for having too little of its area or colours."""
        is_large = detection.tangents.area > MIN_SHARE * self._area
        return bool(is_large and self.colours[detection.crop.bins].mean() > MIN_SHARE)

    def cheap_evidence(self, detection: Detection) -> MatchEvidence:
        return MatchEvidence(
            *self._palettes.differences(self._palette(detection)),
            hollowness=min(abs(_hollowness(detection) - self._hollowness), 1),  # a bowl may be full
            views=min(self._shown, ENOUGH_VIEWS) + detection.tangents.has_depth,
            plainness=self._plainness,
            rarity=1 - len(self.views) / self._shown,
        )

    def unlikeness(self, detection: Detection) -> float:
        """Of its features, to those of the view that is most like it."""
        return 1 - float((self._features @ detection.crop.features).max())

    def match(self, detection: Detection) -> Match:
        """On the table, unless a depth camera sees it higher. Features are left out."""
        match, above = self.match_at(detection, 0), detection.tangents.height - self.shape.size[2]
        if detection.tangents.has_depth and above > LIFTED and match.misfit > WELL_FITTED:
            lifted = self.match_at(detection, above)
            if lifted.misfit < min(0.5 * match.misfit, WELL_FITTED):
                return lifted._replace(evidence=lifted.evidence._replace(lifted=1))
        return match

    def match_at(self, detection: Detection, lift: float) -> Match:
        shape, seen = self.shape, detection.tangents
        costs = self._yaw_costs(detection) if self._rings and not seen.has_depth else NO_COSTS
        place, misfit = placement(shape.corners, shape.symmetry, seen, shape.slack, lift, costs)
        corners = turned_back(shape.corners, -place[2]) + np.append(place[:2], lift)
        evidence = self.cheap_evidence(detection)._replace(
            misfit=misfit**0.5, unseen=max(1 - seen.share_of(corners) - MAY_BE_UNSEEN, 0)
        )
        if not lift:  # or else its outline is against what it stands on
            ratio = seen.height / self._height if seen.has_depth and self._height else 1
            hidden = seen.hidden[: len(AROUND)].mean()
            evidence = evidence._replace(hidden=float(hidden), height=abs(float(np.log(ratio))))
        return Match(self, evidence, place, lift, misfit)

    def covers(self, place: Array, point: Array, share: float) -> bool:
        """Whether that share of its footprint's sides, at this place, holds the point."""
        own = turned_back(np.append(point[:2] - place[:2], 0), place[2])[:2]
        return bool(np.linalg.norm(2 * own / self.shape.size[:2], 4) < share)

    def _palette(self, detection: Detection) -> Palette:
        return detection.crop.rim_palette if self.is_hollow else detection.crop.palette

    def _rings_of(self, detection: Detection) -> Pixels:
        length, _, height = self.shape.size
        return detection.top.rings(length, height)

    def _yaw_costs(self, detection: Detection) -> Array:
        rings, views = self._rings_of(detection), zip(self._rings, self.shape.places, strict=True)
        each = [cost_at(turn_costs(rings, other), TURNS - place[2]) for other, place in views]
        return np.asarray(np.mean(each, axis=0))


def _shape_of(views: Sequence[Detection], first_yaw: float | None = None) -> Shape:
    return fit_shape([view.tangents for view in views], [view.top for view in views], first_yaw)


def _hollowness(detection: Detection) -> float:
    return float(np.tanh(detection.hollow / 3))
