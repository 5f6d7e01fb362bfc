"""Explains segments of one signature with as few loops as it can: "each such thing goes there".

This is greedy set cover. Of all the loops that fit the first segment still unexplained, and would
touch nothing that the teacher left alone, it takes the one that costs least for each segment.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import groupby, product
from typing import NamedTuple

from tutee.plans import steps as s
from tutee.plans.description_costs import (
    Description,
    ObjectSample,
    WordPriors,
    choice_cost,
    descriptions,
    order_of,
    separating_conditions,
    target_descriptions,
)
from tutee.plans.segments import Segment
from tutee.plans.situation import NO_ROLES, Roles, Situation

# Costs, on the scale of descriptions.py, and checked on the same simulated tasks.
LOOP = 2.0  # the cost of any loop
NO_ROOM, GUARD, COUNT = 0.5, 1.5, 3.5  # of each reason for having left some things alone
UNEXPLAINED = 1e6  # for each thing that was left alone for no reason
PRIOR_SHIFT = 0.7  # by which the rest of the plan makes a word cheaper or dearer
MOST_COMBINATIONS = 200  # of descriptions, for a segment with many targets


@dataclass
class StepPattern:
    """Segments that one loop, or one single step, explains."""

    segments: list[Segment]
    thing: s.Which | None = None  # None: its segments have no subject
    targets: Sequence[s.Which | None] = ()  # one for each event
    given: s.Condition | None = None
    order: s.Order | None = None
    at_most: int | None = None
    left: Sequence[ObjectSample] = ()  # what the teacher chose to leave out of it


class _Reason(Enum):
    """Why the teacher left a thing alone."""

    DONE = auto()
    NO_ROOM = auto()


class _TargetOption(NamedTuple):
    which: s.Which | None
    cost: float
    costs: dict[int, float]  # for each segment that it fits, by index


def loop_patterns(
    segments: list[Segment], demos: Sequence[Sequence[Segment]], sorted_by: Collection[str] = ()
) -> list[StepPattern]:
    """`segments` share a signature, and have subjects. `demos` are all the segments there were, and
    `sorted_by` the words that single things out for some loop of the plan."""
    own = set.intersection(*(segment.changes for segment in segments))
    passing = {word for each in demos for segment in each for word in segment.changes} - own
    # What these segments change is likely their reason. What other segments change is a poor one.
    words = dict.fromkeys(own, -PRIOR_SHIFT) | dict.fromkeys(passing, 2 * PRIOR_SHIFT)
    priors = WordPriors(words, dict.fromkeys(sorted_by, -PRIOR_SHIFT) | words)
    cover, patterns = _SetCover(segments, demos, priors), []
    while cover.open:
        patterns.append(cover.explain_next())
    return patterns


class _SetCover:
    """Owns which segments are still unexplained."""

    def __init__(
        self, segments: list[Segment], demos: Sequence[Sequence[Segment]], priors: WordPriors
    ) -> None:
        self.open = set(range(len(segments)))
        self._segments, self._demos, self._priors = segments, demos, priors
        self._others = [segment.others for segment in segments]
        self._carried = {(d.demo, d.subject) for each in demos for d in each if d.carries}
        # The subjects come first, as each was when taken up. The rest are as they were left.
        self._samples = [
            ObjectSample(segment.before, segment.subject or "") for segment in segments
        ]
        self._demo_of = [segment.demo for segment in segments]
        subjects = {(segment.demo, segment.subject) for segment in segments}
        for number, each in enumerate(demos):
            rest = [name for name in each[-1].after.things if (number, name) not in subjects]
            self._samples += [ObjectSample(each[-1].after, name) for name in rest]
            self._demo_of += [number] * len(rest)
        self._labels: list[object] = [
            [segment.before.appearances.get(name or "", (0, 0))[1] for name in others]
            for segment, others in zip(segments, self._others, strict=True)
        ]
        self._labels += [None] * (len(self._samples) - len(segments))
        self._reason_left = cache(self._find_reason_left)
        self._is_guarded = cache(self._could_be_guarded)

    def explain_next(self) -> StepPattern:
        seed = min(self.open)
        subjects = descriptions(self._samples[seed], self._samples, self._labels, self._priors)
        slots = [self._target_options(seed, slot) for slot in range(len(self._others[seed]))]
        each = int(MOST_COMBINATIONS ** (1 / max(1, sum(len(slot) > 1 for slot in slots))))
        options = (
            option
            for chosen in product(*(slot[: max(each, 2)] for slot in slots))
            for option in self._options(seed, chosen, subjects)
        )
        _, covered, pattern = min(options, key=lambda option: option[0])
        self.open -= covered
        done = self._done(seed, pattern.targets)
        pattern.left = [
            sample
            for index, sample in enumerate(self._samples)
            if index not in covered and not self._reason_left(index, done)
        ]
        turns = [
            [self._samples[index] for index in indices]
            for _, indices in groupby(sorted(covered), key=self._demo_of.__getitem__)
        ]
        pattern.order = order_of(
            turns, by_value=any(option and option.top for option in pattern.targets)
        )
        return pattern

    def _target_options(self, seed: int, slot: int) -> list[_TargetOption]:
        """Ways to say one event's target, the most promising first."""
        segment, target = self._segments[seed], self._others[seed][slot]
        if target is None:
            return [_TargetOption(None, 0, dict.fromkeys(self.open, 0))]
        event = segment.events[slot]
        found: dict[object, _TargetOption] = {}
        relation = event.placed[0] if event.placed else None
        built = (segment.demo, target) in self._carried
        ways = target_descriptions(event.before, segment.subject or "", target, relation, built)
        for which, cost in sorted(ways, key=lambda way: way[1]):
            if self._choice_cost(which, seed, slot) < math.inf:
                costs = ((index, self._choice_cost(which, index, slot)) for index in self.open)
                fits = {index: each for index, each in costs if each < math.inf}
                key = (tuple(fits.items()), which.free, which.first)
                found.setdefault(key, _TargetOption(which, cost, fits))
        return sorted(
            found.values(),
            key=lambda option: (
                (LOOP + option.cost + sum(option.costs.values())) / len(option.costs)
            ),
        )

    def _choice_cost(self, which: s.Which, index: int, slot: int) -> float:
        event, target = self._segments[index].events[slot], self._others[index][slot]
        return choice_cost(which, event.before, self._samples[index].name, target or "")

    def _options(
        self, seed: int, chosen: Sequence[_TargetOption], subjects: list[Description]
    ) -> Iterator[tuple[float, frozenset[int], StepPattern]]:
        aimed = frozenset(self.open).intersection(*(option.costs for option in chosen))
        whiches = [option.which for option in chosen]
        done = self._done(seed, whiches)
        for subject in subjects:
            covered = subject.fits & aimed
            pattern = StepPattern(
                [self._segments[i] for i in sorted(covered)], subject.which, whiches
            )
            cost = (
                LOOP + subject.cost + self._cost_of_leaving(pattern, subject.fits - covered, done)
            )
            cost += sum(option.cost + sum(option.costs[i] for i in covered) for option in chosen)
            yield cost / len(covered), covered, pattern

    def _done(self, seed: int, whiches: Sequence[s.Which | None]) -> s.Placed | None:
        """Where a loop with these targets leaves its subject."""
        pairs = zip(self._segments[seed].events, whiches, strict=True)
        ends = [s.Placed(s.IT, e.placed[0], which) for e, which in pairs if which and e.placed]
        return ends[-1] if ends else None

    def _cost_of_leaving(
        self, pattern: StepPattern, left: frozenset[int], done: s.Placed | None
    ) -> float:
        """Finds the reason why things that fit the loop were left, and puts it in the pattern."""
        reasons = {index: self._reason_left(index, done) for index in left}
        lacks_room = _Reason.NO_ROOM in reasons.values()
        if done and (lacks_room or done.other.free):
            pattern.given = s.There(done.other)
        cost = NO_ROOM * lacks_room
        counts = Counter(segment.demo for segment in pattern.segments)
        if not (unexplained := [index for index, reason in reasons.items() if not reason]):
            return cost
        if all(self._demo_of[i] not in counts for i in unexplained) and self._is_guarded(
            frozenset(counts)
        ):
            return cost + GUARD
        is_counted = len(counts) == len(self._demos) and len(set(counts.values())) == 1
        if (
            is_counted
            and not any(map(self._was_handled, unexplained))
            and counts[0] <= s.MOST_TIMES
        ):
            pattern.at_most = counts[0]
            return cost + COUNT
        # The same thing was treated differently elsewhere. A guard or the teacher must tell.
        return UNEXPLAINED * len(unexplained)

    def _was_handled(self, index: int) -> bool:
        name = self._samples[index].name
        return index < len(self._segments) or (self._demo_of[index], name) in self._carried

    def _find_reason_left(self, index: int, done: s.Placed | None) -> _Reason | None:
        scene, name = self._samples[index]
        if done is None or index < len(self._segments):
            return None
        if scene.holds(done, Roles(name)):
            return _Reason.DONE
        has_room = scene.targets(done.other, Roles(name))
        return None if has_room or self._was_handled(index) else _Reason.NO_ROOM

    def _could_be_guarded(self, present: frozenset[int]) -> bool:
        starts: list[list[tuple[Situation, Roles]]] = [[], []]
        for number, segments in enumerate(self._demos):
            starts[number not in present].append((segments[0].before, NO_ROLES))
        return any(isinstance(test, s.Reads) for test in separating_conditions(*starts))
