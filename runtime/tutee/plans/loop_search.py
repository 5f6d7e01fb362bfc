"""Explains segments of one signature with as few loops as it can: "each such thing goes there".

This is set cover. Of all the loops that fit the first segment still unexplained, and would touch
nothing that the teacher left alone, it tries the few that cost least for each segment.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.conditions import Test
from tutee.plans.description_costs import (
    Description,
    ObjectSample,
    WordPriors,
    descriptions,
    fitting,
    with_ranges,
)
from tutee.plans.doubts import Assumption, Doubt, Rivals
from tutee.plans.evidence import Evidence
from tutee.plans.leftovers import Leftovers, Reason
from tutee.plans.orders import orders_of
from tutee.plans.rivals import subject_doubts
from tutee.plans.segments import Segment
from tutee.plans.situation import PILE
from tutee.plans.target_descriptions import TargetOption
from tutee.plans.target_search import FAIR, LOOSE, ROUGH, STRICT, TargetSearch, Weights

# Costs, on the scale of description_costs.py, and checked on the same simulated jobs.
LOOP = 2.0  # the cost of any loop
NO_ROOM = 0.5  # of leaving things for want of a place
FULL = 2.4  # in place of NO_ROOM, if no place was ever passed over for being full
NAME = 2.0  # of a fixture
COINCIDENCE = 2.0  # more for a word such as a colour, in a loop that leaves spares all the same
PRIOR_SHIFT, EXCEPTED = 0.7, 0.5  # by which the rest of the plan makes a word cost less or more
PLAIN = 0.9  # the most that words may cost, to be narrowed by numbers too
MAX_COMBINATIONS = 200  # of descriptions, for a segment with many targets
NEAR = 2.0  # how much more than the best a cover may cost, and still be a rival
EXACT = 4.5  # the same, for one that leaves no choice to be taken in place of one that does
MAX_COVERS = 4  # that are compared closely
BREADTH = 4  # loops that are tried in place of the greedy one
EFFORT, MIN_EFFORT = 120, 8  # the search is shorter, the more things were shown


@dataclass
class StepPattern:
    """Segments that one loop, or one single step, explains."""

    segments: list[Segment]
    thing: s.Which | None = None  # None: it is no loop
    targets: Sequence[s.Which | None] = ()  # one for each event
    given: s.Condition | None = None
    order: s.Order | None = None
    at_most: int | str | None = None
    left: Sequence[ObjectSample] = ()  # what the teacher chose to leave out of it
    cases: Sequence[tuple[list[Test], "StepPattern | None"]] = ()  # the ways that its turns end
    cost: float = 0.0
    doubts: list[Doubt] = field(default_factory=list)


class _LoopCandidate(NamedTuple):
    subject: Description
    options: Sequence[TargetOption]
    covered: frozenset[int]
    cost: float  # without its targets
    at_most: int | str | None
    selections: float  # the logarithm of the ways to choose its things, if it leaves spares

    def total(self, weights: Weights) -> float:
        targets = sum(weights.of(option, self.covered) for option in self.options)
        return self.cost + targets + weights.free * self.selections


class LoopSearch:
    """Owns the search for the loops of segments that share a signature."""

    def __init__(self, segments: list[Segment], evidence: Evidence) -> None:
        self._segments, self._evidence = segments, evidence
        self._targets, self._left = TargetSearch(segments, evidence), Leftovers(segments, evidence)
        self._ranges = cache(self._find_ranges)
        self._effort = (EFFORT / len(self._left.samples)) ** 2  # steps of the search

    def patterns(self, sorted_by: Collection[str] = ()) -> list[StepPattern]:
        """`sorted_by` are the words that single things out for some loop of the plan."""
        own = set.intersection(*(segment.changes for segment in self._segments))
        passing = {word for each in self._evidence.demos for e in each for word in e.changes} - own
        # What these segments change is likely their reason. What others change is a poor one.
        words = dict.fromkeys(own, -PRIOR_SHIFT) | dict.fromkeys(passing, 2 * PRIOR_SHIFT)
        priors = WordPriors(words, dict.fromkeys(sorted_by, -EXCEPTED) | words)
        subjects = cache(lambda seed: self._subjects(seed, priors))
        covers = self._covers(lambda open_: self._candidates(open_, subjects(min(open_)), priors))
        best, others = self._best(covers) if covers[1:] else (covers[0], [])
        return [self._pattern(loop, subjects(min(loop.covered)), priors, others) for loop in best]

    def _best(
        self, covers: list[list[_LoopCandidate]]
    ) -> tuple[list[_LoopCandidate], list[_LoopCandidate]]:
        """With a cover that is nearly as good and goes by numbers where it goes by words, or the
        reverse, if there is one. Words are easily learned by heart."""
        exact = [cover for cover in covers if _is_exact(cover)]
        close = (*covers[:MAX_COVERS], *exact[:MAX_COVERS])
        costed = sorted(((self._cost(cover), cover) for cover in close), key=itemgetter(0))
        # To give a reason for each choice does no harm where any place would have done.
        near = (each for each in costed if each[1] in exact and each[0] < costed[0][0] + EXACT)
        least, best = (
            costed[0] if not any(map(_is_ambiguous, costed[0][1])) else next(near, costed[0])
        )
        rivals = (
            c for cost, c in costed if cost < least + NEAR and _has_ranges(c) != _has_ranges(best)
        )
        return best, next(rivals, [])

    def _cost(self, cover: Sequence[_LoopCandidate]) -> float:
        targets = sum(self._targets.cost(loop.options, loop.covered) for loop in cover)
        return targets + sum(loop.cost + FAIR.free * loop.selections for loop in cover)

    def targets_only(self) -> StepPattern | None:
        """For the end of a turn, whose thing has been chosen already."""
        every, options = frozenset(range(len(self._segments))), []
        for slot in range(len(self._segments[0].events)):
            fitting = [each for each in self._targets.options(0, slot) if every <= {*each.found}]
            if not fitting:
                return None
            options.append(min(fitting, key=lambda each: LOOSE.of(each, every)))
        pattern = StepPattern(self._segments)
        pattern.cost = self._targets.cost(options, every)
        pattern.targets, pattern.doubts = self._targets.chosen(options, every)
        return pattern

    def _covers(
        self, candidates: Callable[[frozenset[int]], list[_LoopCandidate]]
    ) -> list[list[_LoopCandidate]]:
        """The cheapest, and those near it. Depth first, so the first found is the greedy one."""
        found = list[tuple[float, list[_LoopCandidate]]]()
        least = math.inf
        candidates = cache(candidates)
        stack = [(frozenset(range(len(self._segments))), list[_LoopCandidate](), 0.0)]
        effort = max(self._effort, MIN_EFFORT)
        while stack and (effort >= 1 or not found):
            open_, loops, cost = stack.pop()
            if cost + LOOP * bool(open_) >= least + EXACT:
                continue
            if not open_:
                found.append((cost, loops))
                least = min(least, sum(loop.total(FAIR) for loop in loops))  # orders only lower it
                continue
            effort -= 1
            for loop in reversed(candidates(open_)):
                stack.append((open_ - loop.covered, [*loops, loop], cost + loop.total(ROUGH)))
        return [loops for _, loops in sorted(found, key=itemgetter(0))]

    def _candidates(
        self, open_: frozenset[int], subjects: list[Description], priors: WordPriors
    ) -> list[_LoopCandidate]:
        """The most promising loops for the first open segment, each for a different set of them:
        one that lets choices pass, and a few that give a reason for each."""

        def promise(option: TargetOption) -> float:
            covered = open_.intersection(option.found)
            return (LOOP + LOOSE.of(option, covered)) / len(covered)

        seed, slots = min(open_), range(len(self._segments[0].events))
        ranked = [sorted(self._targets.options(seed, slot), key=promise) for slot in slots]
        each = int(MAX_COMBINATIONS ** (1 / max(1, sum(len(slot) > 1 for slot in ranked))))
        aims = [
            (options, open_.intersection(*(option.found for option in options)))
            for options in product(*(slot[: max(each, 2)] for slot in ranked))
        ]
        loops = cache(lambda plain, aim: list(self._loops(subjects[plain], *aims[aim], priors)))

        def cheapest(weights: Weights, count: int) -> list[_LoopCandidate]:
            """For each segment. Leaving things alone only adds to a loop's cost, and is slow to
            work out, so they are tried in the order of what they would cost without that."""
            hopes, best = [], dict[frozenset[int], tuple[float, _LoopCandidate]]()
            for aim, (options, aimed) in enumerate(aims):
                fixed = LOOP + sum(option.cost for option in options)
                choices = sum(weights.of(o, aimed) - o.cost for o in options) / len(aimed)
                for plain, words in enumerate(subjects):
                    hopes.append(
                        ((fixed + words.cost) / len(words.fits & aimed) + choices, plain, aim)
                    )
            for hope, plain, aim in sorted(hopes):
                if sum(cost < hope for cost, _ in best.values()) >= count:
                    break
                for loop in loops(plain, aim):
                    cost = loop.total(weights) / len(loop.covered)
                    if cost < best.get(loop.covered, (math.inf,))[0]:
                        best[loop.covered] = cost, loop
            return [loop for _, loop in sorted(best.values(), key=itemgetter(0))[:count]]

        (greedy,) = cheapest(LOOSE, 1)
        others = [loop for loop in cheapest(STRICT, BREADTH) if loop != greedy]
        if self._effort < MIN_EFFORT:  # among so many examples, a small loop is a coincidence
            others = [each for each in others if len(each.covered) >= len(open_) / MIN_EFFORT]
        return [greedy, *others]

    def _subjects(self, seed: int, priors: WordPriors) -> list[Description]:
        samples = self._left.samples
        found = descriptions(samples[seed], samples, priors)
        named = s.Which(name=samples[seed].name)
        if named.name in self._evidence.fixtures:
            found.append(Description(named, NAME, fitting(named, samples)))
        return sorted(found, key=lambda each: each.cost)

    def _loops(
        self,
        plain: Description,
        options: Sequence[TargetOption],
        aimed: frozenset[int],
        priors: WordPriors,
    ) -> Iterator[_LoopCandidate]:
        """Over the things that these words fit, and over those within some ranges."""
        wanted, whiches = plain.fits & aimed, tuple(option.which for option in options)
        reasons = {
            index: Reason.DONE
            if index < len(self._segments)
            and all(index in o.found and not o.found[index][1:] for o in options)
            else self._left.reason(index, whiches)
            for index in plain.fits - aimed
        }
        unwanted = frozenset(index for index, reason in reasons.items() if not reason)
        is_guess = any(o.which and o.which.is_limited and not o.is_free for o in options)
        subjects, no_room = [plain], FULL if is_guess else NO_ROOM
        if unwanted and plain.cost <= PLAIN:
            # Without the exception, a range would have to dodge what another loop singles out.
            bonus = EXCEPTED * len({*plain.which.without} & priors.exceptions.keys())
            subjects += self._ranges(plain._replace(cost=plain.cost - bonus), wanted, unwanted)
        for subject in subjects:
            covered, left = subject.fits & aimed, subject.fits - aimed
            cost, at_most = self._left.cost(covered, [i for i in left if not reasons[i]])
            spare = frozenset(index for index in left if reasons[index] != Reason.DONE)
            cost += no_room * any(reasons[index] == Reason.NO_ROOM for index in left)
            cost += LOOP + self._evidence.priced_things(subject)
            if selections := self._left.selections(covered, spare):
                cost += COINCIDENCE * self._left.plain_words(subject.which)
            yield _LoopCandidate(subject, options, covered, cost, at_most, selections)

    def _find_ranges(
        self, plain: Description, wanted: frozenset[int], unwanted: frozenset[int]
    ) -> list[Description]:
        samples, answers = self._left.samples, self._evidence.answers
        return list(with_ranges(plain, samples, min(wanted), wanted, unwanted, answers))

    def _pattern(
        self,
        loop: _LoopCandidate,
        subjects: list[Description],
        priors: WordPriors,
        rivals: list[_LoopCandidate],
    ) -> StepPattern:
        """The loop, with its order and its doubts. `rivals` are the loops of another cover."""
        left, whiches = self._left, tuple(option.which for option in loop.options)
        segments = [self._segments[index] for index in sorted(loop.covered)]
        targets, doubts = self._targets.chosen(loop.options, loop.covered)
        reasons = {i: left.reason(i, whiches) for i in {*range(len(left.samples))} - loop.covered}
        spare = [
            index
            for index in sorted(loop.subject.fits - loop.covered)
            if not left.was_handled(index) and reasons[index] != Reason.DONE
        ]
        # A thing that is only carried from one place to another is not picked up in vain.
        limited = (w for w in whiches[-1:] if w and w.is_limited and not segments[0].events[:-2])
        scarce = next(filter(None, (*(left.lacking(i, whiches) for i in spare), *limited)), None)
        bases = {(each.demo, name) for each in segments for name in each.others}
        spare = [i for i in spare if (left.demo_of[i], left.samples[i].name) not in bases]
        orders, chosen = self._orders(loop, targets, spare), loop.subject._replace(cost=loop.cost)
        kinds, answers = self._evidence.kinds_like(segments[0]), self._evidence.answers
        alike = self._alike(loop, subjects, priors, rivals)
        doubts[:0] = subject_doubts(
            chosen, alike, orders, left.samples, len(segments), kinds, answers
        )
        if (counted := self._as_count(loop, subjects, priors)) and orders:
            ranged = s.Each(chosen.which, (), order=orders[0])
            rival = s.Each(counted.subject.which, (), order=orders[0], at_most=counted.at_most)
            if rival not in answers.rejected:
                doubts.insert(0, Rivals(ranged, (rival,), (rival,), kinds=kinds))
        if loop.at_most and not segments[0].carries and not orders:
            doubts.append(Assumption("choice", s.Each(chosen.which, (), at_most=loop.at_most)))
        return StepPattern(
            segments,
            chosen.which,
            targets,
            given=s.There(scarce) if scarce else None,
            order=next(iter(orders), None),
            at_most=loop.at_most,
            left=[left.samples[index] for index in sorted(reasons) if not reasons[index]],
            cost=self._cost([loop]),
            doubts=doubts,
        )

    def _as_count(
        self, loop: _LoopCandidate, subjects: list[Description], priors: WordPriors
    ) -> _LoopCandidate | None:
        """A threshold that always let as many things through may be a count: the three oldest."""
        plain = structs.replace(loop.subject.which, within=None, also=(), outside=False)
        same = (each for each in subjects if each.which == plain != loop.subject.which)
        loops = (next(self._loops(each, loop.options, loop.covered, priors)) for each in same)
        return next((each for each in loops if each.at_most and not each.selections), None)

    def _alike(
        self,
        loop: _LoopCandidate,
        subjects: list[Description],
        priors: WordPriors,
        rivals: list[_LoopCandidate],
    ) -> list[Description]:
        """Other descriptions of the loop's things, each at the cost of the loop that it makes."""
        later = frozenset(range(min(loop.covered), len(self._segments)))
        aimed = later.intersection(*(option.found for option in loop.options))
        whiches = [option.which for option in loop.options]
        return [
            each.subject._replace(cost=each.cost)
            for plain in subjects
            if loop.covered <= plain.fits and plain.cost <= loop.cost
            for each in self._loops(plain, loop.options, aimed, priors)
            if loop.covered <= each.covered
        ] + [
            rival.subject._replace(cost=loop.cost)
            for rival in rivals
            if rival.covered & loop.covered and [o.which for o in rival.options] == whiches
        ]

    def _orders(
        self, loop: _LoopCandidate, targets: Sequence[s.Which | None], spare: list[int]
    ) -> list[s.Order]:
        turns = self._left.turns(loop.covered, spare)
        whiches = list(filter(None, targets))
        is_piled = any(which.top and not which.first for which in whiches)
        in_turn = any(which.grid or (which.first and not which.top) for which in whiches)
        orders = orders_of(
            turns, is_piled, (bool(spare) or in_turn) and self._evidence.orders_free_places
        )
        steps = {order: s.Each(loop.subject.which, (), order=order) for order in orders}
        return sorted(orders, key=lambda order: self._evidence.priced(steps[order], 1))


def _is_ambiguous(loop: _LoopCandidate) -> bool:
    return any(option.found[index][1:] for option in loop.options for index in loop.covered)


def _has_ranges(cover: Sequence[_LoopCandidate]) -> bool:
    return any(loop.subject.bounds for loop in cover)


def _is_exact(cover: Sequence[_LoopCandidate]) -> bool:
    """Whether words and numbers settle where each thing goes, each shown more than once."""
    orders = (o.which.first for loop in cover for o in loop.options if o.which and o.which.first)
    return all(order.attribute != PILE for order in orders) and not any(
        _is_ambiguous(loop) or loop.at_most or len(loop.covered) < 2 for loop in cover
    )
