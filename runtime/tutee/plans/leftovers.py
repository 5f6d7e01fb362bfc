"""Why the teacher left alone some things that a loop would fit."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from enum import Enum, auto
from functools import cache, cached_property
from itertools import groupby

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.conditions import separating_tests
from tutee.plans.description_costs import ObjectSample
from tutee.plans.evidence import Evidence
from tutee.plans.orders import Turns, orders_of
from tutee.plans.segments import Segment
from tutee.plans.situation import NO_ROLES, Roles, Situation
from tutee.plans.target_descriptions import lasting

# Costs, on the scale of description_costs.py.
GUARD, COUNT = 1.5, 3.5  # of a loop that runs only sometimes, or takes only so many
UNEXPLAINED = 1e6  # for each thing that was left alone for no reason


class Reason(Enum):
    """Why the teacher left a thing alone."""

    DONE = auto()
    NO_ROOM = auto()


class Leftovers:
    """Owns a sample of every thing in each demonstration. An index is a place among those."""

    def __init__(self, segments: Sequence[Segment], evidence: Evidence) -> None:
        self._segments, self._evidence = segments, evidence
        # The subjects come first, as each was when taken up. The rest are as they were
        # left, but where they began: another loop's work is no reason for this one to leave them.
        self.samples = [ObjectSample(each.before, each.subject or "") for each in segments]
        self.demo_of = [segment.demo for segment in segments]
        subjects = {(segment.demo, segment.subject) for segment in segments}
        for number, each in enumerate(evidence.demos):
            rest = [name for name in each[-1].after.things if (number, name) not in subjects]
            scene = _in_first_places(each[-1].after, each[0].before)
            self.samples += [ObjectSample(scene, name) for name in rest]
            self.demo_of += [number] * len(rest)
        self._first = {segment.demo: segment for segment in reversed(segments)}
        self._last = {segment.demo: segment for segment in segments}
        self.reason = cache(self._find_reason)
        self._done = cache(self._find_done)
        self.selections = cache(self._count_selections)
        self._is_guarded = cache(self._could_be_guarded)

    def cost(
        self, covered: frozenset[int], unexplained: list[int]
    ) -> tuple[float, int | str | None]:
        """Of things that fit the loop, and had a place to go. With the loop's count, if any."""
        if not unexplained:
            return 0, None
        counts = Counter(self.demo_of[index] for index in covered)
        is_absent = all(self.demo_of[index] not in counts for index in unexplained)
        if is_absent and self._is_guarded(frozenset(counts)):
            return GUARD, None
        if not any(map(self.was_handled, unexplained)) and (count := self._count(counts)):
            return COUNT, count
        # The same thing was treated differently elsewhere. A guard or the teacher must tell.
        return UNEXPLAINED * len(unexplained), None

    def turns(self, covered: Collection[int], spare: Collection[int]) -> list[Turns]:
        return [
            Turns(
                [self.samples[index] for index in indices],
                [self.samples[index] for index in sorted(spare) if self.demo_of[index] == demo],
            )
            for demo, indices in groupby(sorted(covered), key=self.demo_of.__getitem__)
        ]

    def _count_selections(self, covered: frozenset[int], spare: frozenset[int]) -> float:
        """The logarithm of the ways to take so many and leave the rest, unless an order tells."""
        spare = frozenset(index for index in spare if not self.was_handled(index))
        turns = self.turns(covered, spare) if spare else []
        if not turns or orders_of(turns, is_piled=False, shows_in_result=False):
            return 0.0
        return sum(math.log(math.comb(len(t.taken) + len(t.left), len(t.left))) for t in turns)

    def plain_words(self, which: s.Which) -> int:
        """How many of its words are values, such as "red": no kind, and no flag such as "dirty"."""
        return len(self._values & {*which.words.split(), *which.without})

    @cached_property
    def _values(self) -> set[str]:
        attributes = (scene.things[name].attributes.items() for scene, name in self.samples)
        return {value.casefold() for each in attributes for key, value in each if key != "kind"}

    def _count(self, counts: Counter[int]) -> int | str | None:
        """How many were taken each time, or the feature that said so."""
        starts = [each[0].before.features for each in self._evidence.demos]
        if len({counts[demo] for demo in range(len(starts))}) == 1:
            return counts[0] if counts[0] <= s.MAX_TIMES else None
        names = (name for name, value in starts[0].items() if not isinstance(value, bool))
        return next(
            (n for n in names if all(f.get(n) == counts[d] for d, f in enumerate(starts))), None
        )

    def was_handled(self, index: int) -> bool:
        """Whether it was ever carried, even before a round that stands as a demonstration."""
        demo, name = self.demo_of[index], self.samples[index].name
        return index < len(self._segments) or name in self._evidence.handled[demo]

    def _find_reason(self, index: int, whiches: Sequence[s.Which | None]) -> Reason | None:
        if index < len(self._segments):
            return None
        demo, name = self.demo_of[index], self.samples[index].name
        scene = self._evidence.demos[demo][-1].after
        # What another loop put there later, in another way, was not left for being done.
        if self.was_handled(index) and (first := self._first.get(demo)):
            scene = first.before
        if (done := self._done(whiches)) and scene.holds(done, Roles(name)):
            return Reason.DONE
        is_full = not self.was_handled(index) and self.lacking(index, whiches)
        return Reason.NO_ROOM if is_full else None

    def lacking(self, index: int, whiches: Sequence[s.Which | None]) -> s.Which | None:
        """The target that there was none of for this thing, as the loop or the whole job ended."""
        demo, name = self.demo_of[index], self.samples[index].name
        ends = (self._evidence.demos[demo][-1], self._last.get(demo))
        lacking = (
            which
            for end in filter(None, ends)
            for which in whiches
            if which and not which.role and not end.after.targets(which, end.roles_after(name))
        )
        return next(lacking, None)

    def _find_done(self, whiches: Sequence[s.Which | None]) -> s.Placed | None:
        """Where a loop with these targets leaves its subject."""
        segment = self._segments[0]
        ends = [
            s.Placed(s.IT, placed[0], lasting(which))
            for event, which in zip(segment.events, whiches, strict=True)
            if which and (placed := event.placed) and event.released == segment.subject
        ]
        return ends[-1] if ends else None

    def _could_be_guarded(self, present: frozenset[int]) -> bool:
        starts: list[list[tuple[Situation, Roles]]] = [[], []]
        for number, segments in enumerate(self._evidence.demos):
            starts[number not in present].append((segments[0].before, NO_ROLES))
        tests = separating_tests(starts[0], starts[1], self._evidence.answers)
        return any(isinstance(test.condition, s.Reads) for test in tests)


def _in_first_places(end: Situation, start: Situation) -> Situation:
    places = {name: start.things.get(name, each).place for name, each in end.things.items()}
    return Situation(
        {name: structs.replace(each, place=places[name]) for name, each in end.things.items()}
    )
