"""Says which of the known things each segment of a frame is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.vision.known_thing import BASE, WEIGHTS, WELL_FITTED, KnownThing, Match, MatchEvidence
from tutee.vision.segmented_frame import Detection, SegmentedFrame
from tutee.vision.segments import ImageSegment

SURE = 0.6  # a confidence
HOPELESS = -1.5  # log odds
PROMISING = 1.5  # log odds from a part of the evidence, under which the rest is not measured
SHAPES_TRIED = 4  # for each detection
WORTH_A_LOOK = 20  # cells, under which a segment of unknown colours is a speck
MAX_DETECTIONS = 60  # of a frame, after which no doubtful segment is tried another way
MOSTLY = 0.88  # a share of a segment's pixels
FLOOR = 0.004  # metres: the usual thickness of a hollow thing's
# In another place: the difference in close features at even odds, and the weights of it and colour.
EVEN, FEATURES_WEIGHT, COLOURS_WEIGHT = 0.45, 2.0, 0.4


class Identification(NamedTuple):
    """A detection, and what it may be: the best match for each name, likeliest first."""

    detection: Detection
    matches: list[Match]
    confidence: float  # in the first

    @property
    def is_sure(self) -> bool:
        return self.confidence >= SURE

    @property
    def odds(self) -> float:
        return self.matches[0].evidence.odds() if self.matches else HOPELESS


class Identifier:
    """Owns what has been made of one frame. If that `is_elsewhere` than the things were shown,
    their sizes and colours say nothing."""

    def __init__(
        self, frame: SegmentedFrame, things: Sequence[KnownThing], is_elsewhere: bool
    ) -> None:
        self._frame, self._things, self._is_elsewhere = frame, things, is_elsewhere
        self._identities: dict[ImageSegment, Identification] = {}

    def identify_all(self) -> list[Identification]:
        """Likeliest first. Of two in one place, only the likelier is kept."""
        found = [each for root in self._frame.segmentation.segments for each in self.settled(root)]
        found = [each for identity in found for each in self._by_colour(identity) or [identity]]
        found += [each for identity in found for each in self._contents(identity)]
        found = [self._in_any_colour(each) for each in found]
        bases = [each.matches[0] for each in found if each.is_sure]
        kept: list[Identification] = []
        for identity in sorted((_stacked(each, bases) for each in found), key=lambda r: -r.odds):
            if not any(_collide(identity, other) for other in kept if other.is_sure):
                kept.append(identity)
        return kept

    def settled(self, segment: ImageSegment) -> list[Identification]:
        """The segment as one thing or as its parts. What the network prefers is tried first."""
        if segment.bond > 0.5:
            whole = self.identify(segment)
            if whole.is_sure or len(self._identities) > MAX_DETECTIONS:
                return [whole]
            parts = [each for part in segment.parts for each in self.settled(part)]
            return parts if any(part.is_sure for part in parts) else [whole]
        parts = [each for part in segment.parts for each in self.settled(part)]
        if all(part.is_sure for part in parts) or len(self._identities) > MAX_DETECTIONS:
            return parts
        whole = self.identify(segment)
        is_better = whole.is_sure and whole.odds > max(part.odds for part in parts) - 1
        return [whole] if is_better else parts

    def identify(self, segment: ImageSegment) -> Identification:
        if segment not in self._identities:
            detection = self._frame.detection(segment)
            self._identities[segment] = _identity(detection, self._matches(detection))
        return self._identities[segment]

    def _by_colour(self, identity: Identification) -> list[Identification]:
        """Splits an unknown detection in two by colour, if both parts are then known things."""
        if identity.is_sure or self._is_elsewhere:
            return []
        bins = identity.detection.crop.bins
        has = np.array([known.colours[bins] for known in self._things])
        most = int(has.sum(axis=1).argmax())
        if has[most].mean() > MOSTLY or (has | has[most]).mean(axis=1).max() < MOSTLY:
            return []
        detections = self._frame.split(identity.detection, self._things[most].colours)
        parts = [_identity(detection, self._matches(detection)) for detection in detections]
        return parts if sum(part.is_sure for part in parts) == 2 else []

    def _contents(self, identity: Identification) -> list[Identification]:
        """A thing in a bowl looks like a print on it, but has colours that the bowl never had."""
        if self._is_elsewhere or not (identity.is_sure and identity.matches[0].known.is_hollow):
            return []
        known = identity.matches[0].known
        detections = self._frame.foreign(identity.detection, known.colours)
        floor = identity.matches[0].lift + FLOOR
        inner = (
            _identity(
                detection,
                [
                    known.match_at(detection, floor).with_features(detection)
                    for known in self._likely(detection)
                ],
            )
            for detection in detections
        )
        place = identity.matches[0].place
        return [r for r in inner if r.is_sure and known.covers(place, r.matches[0].place, 0.8)]

    def _matches(self, detection: Detection) -> list[Match]:
        """The evidence is measured from the quickest to the slowest, while a match is possible."""
        if self._is_elsewhere:
            is_speck = detection.segment.area < WORTH_A_LOOK
            return [] if is_speck else _matches_elsewhere(detection, self._things)
        matches = (known.match(detection) for known in self._likely(detection))
        return [
            each.with_features(detection) for each in matches if each.evidence.odds() > PROMISING
        ]

    def _likely(self, detection: Detection) -> list[KnownThing]:
        looks = [
            (known.cheap_evidence(detection).odds(), known)
            for known in self._things
            if known.may_be(detection)
        ]
        likely = sorted(looks, key=lambda pair: -pair[0])[:SHAPES_TRIED]
        return [known for odds, known in likely if odds > 2 * PROMISING]

    def _in_any_colour(self, identity: Identification) -> Identification:
        """Adds the thing whose features are most alike, since it may come in another colour."""
        if identity.is_sure or self._is_elsewhere or identity.detection.segment.area < WORTH_A_LOOK:
            return identity
        detection = identity.detection
        known = min(self._things, key=lambda known: known.unlikeness(detection))
        if any(match.known is known for match in identity.matches):
            return identity
        return _identity(
            detection, [*identity.matches, known.match(detection).with_features(detection)]
        )


def _matches_elsewhere(detection: Detection, things: Sequence[KnownThing]) -> list[Match]:
    def evidence(known: KnownThing) -> MatchEvidence:
        own = detection.crop.close_features
        cosine = max(float(view.crop.close_features @ own) for view in known.views)
        return MatchEvidence(
            new_colours=COLOURS_WEIGHT * known.cheap_evidence(detection).new_colours,
            features=BASE / WEIGHTS.features + FEATURES_WEIGHT * (1 - cosine - EVEN),
        )

    likely = ((known, each) for known in things if (each := evidence(known)).odds() > HOPELESS)
    return [known.match_at(detection, 0)._replace(evidence=each) for known, each in likely]


def _identity(detection: Detection, matches: list[Match]) -> Identification:
    best: dict[str, Match] = {}
    for match in sorted(matches, key=lambda match: -match.evidence.odds()):
        best.setdefault(match.known.name, match)
    odds = np.exp([match.evidence.odds() for match in best.values()])
    return Identification(
        detection, list(best.values()), float(odds.max(initial=0) / (1 + odds.sum()))
    )


def _stacked(identity: Identification, bases: Sequence[Match]) -> Identification:
    """A webcam cannot tell a thing on another from one behind it, except that nothing hides it."""
    seen = identity.detection.tangents
    if seen.has_depth or not identity.matches or seen.hidden.mean() < 0.2:
        return identity
    match = identity.matches[0]
    whole = identity.detection._replace(tangents=seen._replace(hidden=np.zeros_like(seen.hidden)))
    for base in bases:
        height = base.lift + base.known.shape.size[2]
        point = seen.eye[:2] + (match.place[:2] - seen.eye[:2]) * (1 - height / seen.eye[2])
        if base is match or base.known.is_hollow or not base.known.covers(base.place, point, 0.9):
            continue
        lifted = match.known.match_at(whole, height)
        if lifted.misfit < min(WELL_FITTED, match.known.match_at(whole, 0).misfit):
            return _identity(identity.detection, [lifted.with_features(whole)])
    return identity


def _collide(one: Identification, other: Identification) -> bool:
    if not one.matches:
        return False
    small, large = sorted((one.matches[0], other.matches[0]), key=lambda m: m.known.shape.size[0])
    if large.known.is_hollow and small.known is not large.known:
        return False
    is_level = abs(small.lift - large.lift) < 0.5 * min(
        m.known.shape.size[2] for m in (small, large)
    )
    return bool(is_level and large.known.covers(large.place, small.place, 0.6))
