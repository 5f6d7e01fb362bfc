"""Says which of the known things each segment of a scene is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.vision.known import BASE, WEIGHTS, WELL_FITTED, Evidence, Known, Match
from tutee.vision.scene import Scene, Sight
from tutee.vision.segments import Segment

SURE = 0.6  # a confidence
HOPELESS = -1.5  # log odds
PROMISING = 1.5  # log odds from a part of the evidence, under which the rest is not measured
SHAPES_TRIED = 4  # for each sight
WORTH_A_LOOK = 20  # cells, under which a segment of unknown colours is a speck
MAX_SIGHTS = 60  # of a frame, after which no doubtful segment is tried another way
MOSTLY = 0.88  # a share of a segment's pixels
FLOOR = 0.004  # metres: the usual thickness of a hollow thing's
# In another place: the difference in close features at even odds, and the weights of it and colour.
EVEN, FEATURES_WEIGHT, COLOURS_WEIGHT = 0.45, 2.0, 0.4


class Reading(NamedTuple):
    """A sight, and what it may be: the best match for each name, likeliest first."""

    sight: Sight
    matches: list[Match]
    confidence: float  # in the first

    @property
    def is_sure(self) -> bool:
        return self.confidence >= SURE

    @property
    def odds(self) -> float:
        return self.matches[0].evidence.odds() if self.matches else HOPELESS


class Recognition:
    """Owns what has been made of one scene. If that `is_elsewhere` than the things were shown,
    their sizes and colours say nothing."""

    def __init__(self, scene: Scene, things: Sequence[Known], is_elsewhere: bool) -> None:
        self._scene, self._things, self._is_elsewhere = scene, things, is_elsewhere
        self._readings: dict[Segment, Reading] = {}

    def readings(self) -> list[Reading]:
        """Likeliest first. Of two in one place, only the likelier is kept."""
        found = [each for root in self._scene.segmentation.segments for each in self.settled(root)]
        found = [each for reading in found for each in self._by_colour(reading) or [reading]]
        found += [each for reading in found for each in self._contents(reading)]
        found = [self._in_any_colour(each) for each in found]
        bases = [each.matches[0] for each in found if each.is_sure]
        kept: list[Reading] = []
        for reading in sorted((_stacked(each, bases) for each in found), key=lambda r: -r.odds):
            if not any(_collide(reading, other) for other in kept if other.is_sure):
                kept.append(reading)
        return kept

    def settled(self, segment: Segment) -> list[Reading]:
        """It as one thing or as its parts: first as the network has it, and then the other way."""
        if segment.bond > 0.5:
            whole = self.reading(segment)
            if whole.is_sure or len(self._readings) > MAX_SIGHTS:
                return [whole]
            parts = [each for part in segment.parts for each in self.settled(part)]
            return parts if any(part.is_sure for part in parts) else [whole]
        parts = [each for part in segment.parts for each in self.settled(part)]
        if all(part.is_sure for part in parts) or len(self._readings) > MAX_SIGHTS:
            return parts
        whole = self.reading(segment)
        is_better = whole.is_sure and whole.odds > max(part.odds for part in parts) - 1
        return [whole] if is_better else parts

    def reading(self, segment: Segment) -> Reading:
        if segment not in self._readings:
            sight = self._scene.sight(segment)
            self._readings[segment] = _reading(sight, self._matches(sight))
        return self._readings[segment]

    def _by_colour(self, reading: Reading) -> list[Reading]:
        """What is nothing known may be two known things, if each has the colours of a part."""
        if reading.is_sure or self._is_elsewhere:
            return []
        bins = reading.sight.appearance.bins
        has = np.array([known.colours[bins] for known in self._things])
        most = int(has.sum(axis=1).argmax())
        if has[most].mean() > MOSTLY or (has | has[most]).mean(axis=1).max() < MOSTLY:
            return []
        sights = self._scene.split(reading.sight, self._things[most].colours)
        parts = [_reading(sight, self._matches(sight)) for sight in sights]
        return parts if sum(part.is_sure for part in parts) == 2 else []

    def _contents(self, reading: Reading) -> list[Reading]:
        """A thing in a bowl looks like a print on it, but has colours that the bowl never had."""
        if self._is_elsewhere or not (
            reading.is_sure and (known := reading.matches[0].known).is_hollow
        ):
            return []
        sights = self._scene.foreign(reading.sight, known.colours)
        floor = reading.matches[0].lift + FLOOR
        inner = (
            _reading(
                sight,
                [
                    known.match_at(sight, floor).with_features(sight)
                    for known in self._likely(sight)
                ],
            )
            for sight in sights
        )
        place = reading.matches[0].place
        return [r for r in inner if r.is_sure and known.covers(place, r.matches[0].place, 0.8)]

    def _matches(self, sight: Sight) -> list[Match]:
        """The evidence is measured from the cheapest to the dearest, while there is hope."""
        if self._is_elsewhere:
            is_speck = sight.segment.area < WORTH_A_LOOK
            return [] if is_speck else _matches_elsewhere(sight, self._things)
        matches = (known.match(sight) for known in self._likely(sight))
        return [each.with_features(sight) for each in matches if each.evidence.odds() > PROMISING]

    def _likely(self, sight: Sight) -> list[Known]:
        looks = [
            (known.looks(sight).odds(), known) for known in self._things if known.may_be(sight)
        ]
        likely = sorted(looks, key=lambda pair: -pair[0])[:SHAPES_TRIED]
        return [known for odds, known in likely if odds > 2 * PROMISING]

    def _in_any_colour(self, reading: Reading) -> Reading:
        """A doubt may be the thing that its features are most like, in another colour."""
        if reading.is_sure or self._is_elsewhere or reading.sight.segment.area < WORTH_A_LOOK:
            return reading
        sight = reading.sight
        known = min(self._things, key=lambda known: known.unlikeness(sight))
        if any(match.known is known for match in reading.matches):
            return reading
        return _reading(sight, [*reading.matches, known.match(sight).with_features(sight)])


def _matches_elsewhere(sight: Sight, things: Sequence[Known]) -> list[Match]:
    def evidence(known: Known) -> Evidence:
        own = sight.appearance.close_features
        cosine = max(float(view.appearance.close_features @ own) for view in known.views)
        return Evidence(
            new_colours=COLOURS_WEIGHT * known.looks(sight).new_colours,
            features=BASE / WEIGHTS.features + FEATURES_WEIGHT * (1 - cosine - EVEN),
        )

    likely = ((known, each) for known in things if (each := evidence(known)).odds() > HOPELESS)
    return [known.match_at(sight, 0)._replace(evidence=each) for known, each in likely]


def _reading(sight: Sight, matches: list[Match]) -> Reading:
    best: dict[str, Match] = {}
    for match in sorted(matches, key=lambda match: -match.evidence.odds()):
        best.setdefault(match.known.name, match)
    odds = np.exp([match.evidence.odds() for match in best.values()])
    return Reading(sight, list(best.values()), float(odds.max(initial=0) / (1 + odds.sum())))


def _stacked(reading: Reading, bases: Sequence[Match]) -> Reading:
    """A webcam cannot tell a thing on another from one behind it, except that nothing hides it."""
    seen = reading.sight.tangents
    if seen.has_depth or not reading.matches or seen.hidden.mean() < 0.2:
        return reading
    match = reading.matches[0]
    whole = reading.sight._replace(tangents=seen._replace(hidden=np.zeros_like(seen.hidden)))
    for base in bases:
        height = base.lift + base.known.shape.size[2]
        point = seen.eye[:2] + (match.place[:2] - seen.eye[:2]) * (1 - height / seen.eye[2])
        if base is match or base.known.is_hollow or not base.known.covers(base.place, point, 0.9):
            continue
        lifted = match.known.match_at(whole, height)
        if lifted.misfit < min(WELL_FITTED, match.known.match_at(whole, 0).misfit):
            return _reading(reading.sight, [lifted.with_features(whole)])
    return reading


def _collide(one: Reading, other: Reading) -> bool:
    if not one.matches:
        return False
    small, large = sorted((one.matches[0], other.matches[0]), key=lambda m: m.known.shape.size[0])
    if large.known.is_hollow and small.known is not large.known:
        return False
    is_level = abs(small.lift - large.lift) < 0.5 * min(
        m.known.shape.size[2] for m in (small, large)
    )
    return bool(is_level and large.known.covers(large.place, small.place, 0.6))
