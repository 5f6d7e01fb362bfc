"""Says which of the known things each segment of a scene is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.vision.known import WELL_FITTED, Evidence, Known, Match
from tutee.vision.scene import Scene, Sight
from tutee.vision.segments import Segment

SURE = 0.6  # a confidence
HOPELESS = -1.5  # log odds from appearance, under which no shape is tried
SHAPES_TRIED = 3  # for each sight
MAX_SIGHTS = 60  # of a frame, after which no doubtful segment is tried another way
FLOOR = 0.004  # metres: the usual thickness of a hollow thing's
ELSEWHERE = 0.09  # the difference in features that another place and side are allowed to make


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
        found += [each for reading in found for each in self._contents(reading)]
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

    def _contents(self, reading: Reading) -> list[Reading]:
        """A thing in a bowl looks like a print on it, but has colours that the bowl never had."""
        if not (reading.is_sure and (known := reading.matches[0].known).is_hollow):
            return []
        sights = self._scene.foreign(reading.sight, known.colours)
        floor = reading.matches[0].lift + FLOOR
        inner = (
            _reading(sight, [match.known.match_at(sight, floor) for match in self._matches(sight)])
            for sight in sights
        )
        place = reading.matches[0].place
        return [r for r in inner if r.is_sure and known.covers(place, r.matches[0].place, 0.8)]

    def _matches(self, sight: Sight) -> list[Match]:
        looks = [(self._allowed(known.looks(sight)), known) for known in self._things]
        likely = sorted(looks, key=lambda pair: -pair[0].odds())[:SHAPES_TRIED]
        tried = [known for evidence, known in likely if evidence.odds() > HOPELESS]
        for evidence, known in sorted(looks, key=lambda pair: pair[0].features)[:1]:
            if known not in tried and evidence.colourless_odds() > HOPELESS:
                tried.append(known)  # it may be that in another colour
        matches = (known.match(sight) for known in tried)
        return [match._replace(evidence=self._allowed(match.evidence)) for match in matches]

    def _allowed(self, evidence: Evidence) -> Evidence:
        if self._is_elsewhere:
            return Evidence(2 * (evidence.features - ELSEWHERE), evidence.hue / 4, 0)
        return evidence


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
        if lifted.evidence.misfit < min(
            WELL_FITTED, match.known.match_at(whole, 0).evidence.misfit
        ):
            return _reading(reading.sight, [lifted])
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
