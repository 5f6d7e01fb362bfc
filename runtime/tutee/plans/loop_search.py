"""Explains segments of one signature with as few loops as it can: "each such thing goes there".

This is set cover. Of all the loops that fit the first segment still unexplained, and would touch
nothing that the teacher left alone, it tries the few that cost least for each segment.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property
from itertools import groupby, product
from operator import itemgetter
from typing import NamedTuple

from tutee.plans import steps as s
from tutee.plans.conditions import Test, separating_tests
from tutee.plans.description_costs import (
    Description,
    ObjectSample,
    WordPriors,
    descriptions,
    fitting,
    with_ranges,
)
from tutee.plans.doubts import Answers, Assumption, Doubt
from tutee.plans.orders import Turns, orders_of
from tutee.plans.rivals import subject_doubts, target_doubts
from tutee.plans.segments import Segment
from tutee.plans.situation import NO_ROLES, Roles, Situation, Thing
from tutee.plans.target_descriptions import (
    Choice,
    TargetOption,
    lasting,
    target_options,
    with_orders,
)

# Costs, on the scale of description_costs.py, and checked on the same simulated jobs.
LOOP = 2.0  # the cost of any loop
NO_ROOM, GUARD, COUNT = 0.5, 1.5, 3.5  # of each reason for having left some things alone
FULL = 2.4  # in place of NO_ROOM, if no place was ever passed over for being full
NAME = 2.0  # of a fixture
UNEXPLAINED = 1e6  # for each thing that was left alone for no reason
PRIOR_SHIFT, EXCEPTED = 0.7, 0.5  # by which the rest of the plan makes a word cheaper or dearer
REJECTED = 5.0  # more, for a description that the teacher has passed over
PLAIN = 1.3  # the most that words may cost, to be narrowed by numbers too
MOST_COMBINATIONS = 200  # of descriptions, for a segment with many targets
NEAR = 3.0  # how much more than the best a cover may cost, and still be a rival
BREADTH = 4  # loops that are tried in place of the greedy one
EFFORT = 150  # things in the demonstrations, beyond which the greedy cover is taken


class _Weights(NamedTuple):
    """Times the logarithm of how many targets fit."""

    free: float  # where any will do
    other: float  # where the choice hints at a reason that has not been found

    def of(self, option: TargetOption, indices: Collection[int]) -> float:
        choices = sum(math.log(len(option.found[i]) or 1) for i in indices if option.which)
        if not option.is_free:
            return option.cost + choices * self.other
        # An order that leaves many ties explains little.
        is_tie = option.which and option.which.first and not option.which.is_limited
        return option.cost + choices * (max(self.free, 1) if is_tie else self.free)


# For choosing a loop that lets choices pass; one that gives a reason for each; and among covers.
LOOSE, STRICT, FAIR = _Weights(0.02, 2), _Weights(10, 10), _Weights(0.3, 3)
LENIENT = _Weights(0.5, 2)  # among the ways to say one loop's target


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


@dataclass
class Evidence:
    """All the segments of each demonstration, and the teacher's answers."""

    demos: Sequence[Sequence[Segment]]
    answers: Answers
    orders_free_places: bool = True  # whether a choice among free places may have a reason

    @cached_property
    def carried(self) -> set[tuple[int, str | None]]:
        return {
            (e.demo, event.after.held) for each in self.demos for e in each for event in e.events
        }

    @cached_property
    def handled(self) -> list[set[str]]:
        return [
            {name for _, name in each[0].events[0].used}
            | {n for d, n in self.carried if n and d == demo}
            for demo, each in enumerate(self.demos)
        ]

    def kinds_like(self, segment: Segment) -> tuple[str, ...]:
        """Its subject's kind, with all that were carried unless that is a fixture."""
        carried = (e.kind for each in self.demos for e in each if e.carries and not segment.fixture)
        return tuple(sorted(filter(None, {segment.kind, *carried})))

    @cached_property
    def fixtures(self) -> set[str]:
        """Things that were always there, and never moved. Only these may be called by name."""
        names = set.intersection(*({*each[0].before.things} for each in self.demos))
        return names - {name for _, name in self.carried}

    def priced(self, step: s.Step, cost: float) -> float:
        """What the teacher has chosen costs nothing, and what was passed over costs more."""
        is_rejected = step in self.answers.rejected
        return min(cost, 0) if step in self.answers.preferred else cost + REJECTED * is_rejected


class _Reason(Enum):
    """Why the teacher left a thing alone."""

    DONE = auto()
    NO_ROOM = auto()


class _Loop(NamedTuple):
    subject: Description
    options: Sequence[TargetOption]
    covered: frozenset[int]
    cost: float  # without its targets
    at_most: int | str | None

    def total(self, weights: _Weights) -> float:
        return self.cost + sum(weights.of(option, self.covered) for option in self.options)


class LoopSearch:
    """Owns the descriptions that have been found for segments which share a signature."""

    def __init__(self, segments: list[Segment], evidence: Evidence) -> None:
        self._segments, self._evidence = segments, evidence
        # The subjects come first, as each was when taken up. The rest are as they were
        # left, but where they began: another loop's work is no reason for this one to leave them.
        self._samples = [ObjectSample(each.before, each.subject or "") for each in segments]
        self._demo_of = [segment.demo for segment in segments]
        subjects = {(segment.demo, segment.subject) for segment in segments}
        for number, each in enumerate(evidence.demos):
            rest = [name for name in each[-1].after.things if (number, name) not in subjects]
            scene = _in_first_places(each[-1].after, each[0].before)
            self._samples += [ObjectSample(scene, name) for name in rest]
            self._demo_of += [number] * len(rest)
        self._effort = (EFFORT / len(self._samples)) ** 2  # steps; many examples need no search
        self._last = {segment.demo: segment for segment in segments}
        self._options = cache(self._find_options)
        self._reason_left = cache(self._find_reason_left)
        self._is_guarded = cache(self._could_be_guarded)

    def patterns(self, sorted_by: Collection[str] = ()) -> list[StepPattern]:
        """`sorted_by` are the words that single things out for some loop of the plan."""
        own = set.intersection(*(segment.changes for segment in self._segments))
        passing = {word for each in self._evidence.demos for e in each for word in e.changes} - own
        # What these segments change is likely their reason. What others change is a poor one.
        words = dict.fromkeys(own, -PRIOR_SHIFT) | dict.fromkeys(passing, 2 * PRIOR_SHIFT)
        priors = WordPriors(words, dict.fromkeys(sorted_by, -EXCEPTED) | words)
        subjects = cache(lambda seed: self._subjects(seed, priors))
        best, *others = self._covers(
            lambda open_: self._candidates(open_, subjects(min(open_)), priors)
        )
        # If words tell where each thing went, that is no worse where any place would have done.
        best = next((each for each in (best, *others) if self._is_told_by_words(each)), best)
        # Words may have been learned by heart where a number is the reason, or the reverse.
        others = [each for each in others if _has_ranges(each) != _has_ranges(best)][:1]
        rest = [loop for cover in others for loop in cover]
        return [self._pattern(loop, subjects(min(loop.covered)), priors, rest) for loop in best]

    def _is_told_by_words(self, cover: Sequence[_Loop]) -> bool:
        return all(
            len({self._demo_of[index] for index in loop.covered}) > 1
            and not loop.subject.bounds
            and not any(o.which and (o.which.first or o.which.is_limited) for o in loop.options)
            and not any(o.found[index][1:] for o in loop.options for index in loop.covered)
            for loop in cover
        )

    def targets_only(self) -> StepPattern | None:
        """For the end of a turn, whose thing has been chosen already."""
        every, options = frozenset(range(len(self._segments))), []
        for slot in range(len(self._segments[0].events)):
            if not (fitting := [each for each in self._options(0, slot) if every <= {*each.found}]):
                return None
            options.append(min(fitting, key=lambda each: LOOSE.of(each, every)))
        pattern = StepPattern(self._segments)
        pattern.cost = sum(FAIR.of(option, every) for option in options)
        pattern.targets, pattern.doubts = self._targets(options, every)
        return pattern

    def _covers(self, candidates: Callable[[frozenset[int]], list[_Loop]]) -> list[list[_Loop]]:
        """The cheapest, and those near it. Depth first, so the first found is the greedy one."""
        found, least, candidates = list[tuple[float, list[_Loop]]](), math.inf, cache(candidates)
        stack = [(frozenset(range(len(self._segments))), list[_Loop](), 0.0)]
        effort = self._effort
        while stack and (effort >= 1 or not found):
            open_, loops, cost = stack.pop()
            if cost + LOOP * bool(open_) >= least + NEAR:
                continue
            if not open_:
                found.append((cost, loops))
                least = min(least, cost)
                continue
            effort -= 1
            for loop in reversed(candidates(open_)):
                stack.append((open_ - loop.covered, [*loops, loop], cost + loop.total(FAIR)))
        return [loops for cost, loops in sorted(found, key=itemgetter(0)) if cost < least + NEAR]

    def _candidates(
        self, open_: frozenset[int], subjects: list[Description], priors: WordPriors
    ) -> list[_Loop]:
        """The most promising loops for the first open segment, each for a different set of them:
        one that lets choices pass, and a few that give a reason for each."""

        def promise(option: TargetOption) -> float:
            covered = open_.intersection(option.found)
            return (LOOP + LOOSE.of(option, covered)) / len(covered)

        seed, slots = min(open_), range(len(self._segments[0].events))
        ranked = [sorted(self._options(seed, slot), key=promise) for slot in slots]
        each = int(MOST_COMBINATIONS ** (1 / max(1, sum(len(slot) > 1 for slot in ranked))))
        aims = [
            (options, open_.intersection(*(option.found for option in options)))
            for options in product(*(slot[: max(each, 2)] for slot in ranked))
        ]
        loops = cache(lambda plain, aim: list(self._loops(subjects[plain], *aims[aim], priors)))

        def cheapest(weights: _Weights, count: int) -> list[_Loop]:
            """For each segment. Leaving things alone only adds to a loop's cost, and is slow to
            work out, so they are tried in the order of what they would cost without that."""
            hopes, best = [], dict[frozenset[int], tuple[float, _Loop]]()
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

        found = cheapest(LOOSE, 1) + (cheapest(STRICT, BREADTH) if self._effort >= 1 else [])
        return [found[0], *(loop for loop in found[1:] if loop.covered != found[0].covered)]

    def _subjects(self, seed: int, priors: WordPriors) -> list[Description]:
        found, name = (
            descriptions(self._samples[seed], self._samples, priors),
            self._samples[seed].name,
        )
        if name in self._evidence.fixtures:
            found.append(
                Description(which := s.Which(name=name), NAME, fitting(which, self._samples))
            )
        return sorted(found, key=lambda each: each.cost)

    def _loops(
        self,
        plain: Description,
        options: Sequence[TargetOption],
        aimed: frozenset[int],
        priors: WordPriors,
    ) -> Iterator[_Loop]:
        """Over the things that these words fit, and over those within some ranges."""
        wanted, whiches = plain.fits & aimed, tuple(option.which for option in options)
        reasons = {
            index: _Reason.DONE
            if index < len(self._segments)
            and all(index in o.found and not o.found[index][1:] for o in options)
            else self._reason_left(index, whiches)
            for index in plain.fits - aimed
        }
        unwanted = [index for index, reason in reasons.items() if not reason]
        is_guess = any(o.which and o.which.is_limited and not o.is_free for o in options)
        subjects, no_room = [plain], FULL if is_guess else NO_ROOM
        if unwanted and plain.cost <= PLAIN:
            # Without the exception, a range would have to dodge what another loop singles out.
            bonus = EXCEPTED * len({*plain.which.without} & priors.exceptions.keys())
            base, answers = plain._replace(cost=plain.cost - bonus), self._evidence.answers
            subjects += with_ranges(base, self._samples, min(wanted), wanted, unwanted, answers)
        for subject in subjects:
            covered, left = subject.fits & aimed, subject.fits - aimed
            cost, at_most = self._cost_of_leaving(covered, [i for i in left if not reasons[i]])
            cost += no_room * any(reasons[index] == _Reason.NO_ROOM for index in left)
            cost += LOOP + self._evidence.priced(s.Each(subject.which, ()), subject.cost)
            yield _Loop(subject, options, covered, cost, at_most)

    def _find_options(self, seed: int, slot: int) -> list[TargetOption]:
        """Ways to say one event's target."""
        choices = self._choices[slot]
        if seed not in choices:
            return [
                TargetOption(None, 0, dict.fromkeys({*range(len(self._segments))} - {*choices}, ()))
            ]
        options = target_options(choices, seed, self._evidence.fixtures)
        return [self._priced(option, choices[seed].skill) for option in options]

    def _priced(self, option: TargetOption, skill: str) -> TargetOption:
        step, answers = s.Run(skill, target=option.which), self._evidence.answers
        will_do = step in answers.preferred or answers.accepts(Assumption("choice", step))
        cost = self._evidence.priced(step, option.cost)
        return option._replace(cost=cost, is_free=option.is_free or will_do)

    def _readings(
        self, slot: int, option: TargetOption, covered: frozenset[int]
    ) -> list[TargetOption]:
        """The ways to say these segments' target that could stand for the `option`, the best first.
        Only now are free places put in order, since that must not decide what the loops are."""
        if not (which := option.which):
            return [option]
        seed, choices = min(covered), self._choices[slot]
        alike = [
            each._replace(found={index: each.found[index] for index in covered})
            for each in self._options(seed, slot)
            if each.which
            and covered <= each.found.keys()
            and (each.which.free, each.which.room, each.which.unused, each.which.top)
            == (which.free, which.room, which.unused, which.top)
        ]
        for parent in [e for e in alike if e.is_free and e.which and not e.which.first]:
            if parent.which and parent.which.is_limited and self._evidence.orders_free_places:
                ordered = (
                    e for e in with_orders(parent, choices, seed) if len(e.found) == len(covered)
                )
                alike += (self._priced(each, choices[seed].skill) for each in ordered)
        costed = (each._replace(cost=LENIENT.of(each, covered)) for each in alike)
        return sorted(costed, key=lambda each: (each.cost, each.which != which))

    @cached_property
    def _choices(self) -> list[dict[int, Choice]]:
        """For each event of the signature, by segment."""
        slots: list[dict[int, Choice]] = [{} for _ in self._segments[0].events]
        for index, segment in enumerate(self._segments):
            for slot, (event, other) in enumerate(zip(segment.events, segment.others, strict=True)):
                if other in event.before.things:
                    slots[slot][index] = Choice(
                        event.before,
                        segment.roles(slot),
                        other,
                        event.action.name if isinstance(event.action, s.Run) else "",
                        placed[0] if (placed := event.placed) else None,
                        event.grid,
                        (segment.demo, other) in self._evidence.carried,
                        segment.demo,
                    )
        return slots

    def _cost_of_leaving(
        self, covered: frozenset[int], unexplained: list[int]
    ) -> tuple[float, int | str | None]:
        """Of things that fit the loop, and had a place to go. With the loop's count, if any."""
        if not unexplained:
            return 0, None
        counts = Counter(self._demo_of[index] for index in covered)
        is_absent = all(self._demo_of[index] not in counts for index in unexplained)
        if is_absent and self._is_guarded(frozenset(counts)):
            return GUARD, None
        if not any(map(self._was_handled, unexplained)) and (count := self._count(counts)):
            return COUNT, count
        # The same thing was treated differently elsewhere. A guard or the teacher must tell.
        return UNEXPLAINED * len(unexplained), None

    def _count(self, counts: Counter[int]) -> int | str | None:
        """How many were taken each time, or the feature that said so."""
        starts = [each[0].before.features for each in self._evidence.demos]
        if len({counts[demo] for demo in range(len(starts))}) == 1:
            return counts[0] if counts[0] <= s.MOST_TIMES else None
        names = (name for name, value in starts[0].items() if not isinstance(value, bool))
        return next(
            (n for n in names if all(f.get(n) == counts[d] for d, f in enumerate(starts))), None
        )

    def _was_handled(self, index: int) -> bool:
        """Whether it was ever carried, even before a round that stands as a demonstration."""
        demo, name = self._demo_of[index], self._samples[index].name
        return index < len(self._segments) or name in self._evidence.handled[demo]

    def _find_reason_left(self, index: int, whiches: Sequence[s.Which | None]) -> _Reason | None:
        scene, name = (
            self._evidence.demos[self._demo_of[index]][-1].after,
            self._samples[index].name,
        )
        if index < len(self._segments):
            return None
        if (done := self._done(whiches)) and scene.holds(done, Roles(name)):
            return _Reason.DONE
        is_full = not self._was_handled(index) and self._lacking(index, whiches)
        return _Reason.NO_ROOM if is_full else None

    def _lacking(self, index: int, whiches: Sequence[s.Which | None]) -> s.Which | None:
        """The target that there was none of for this thing, as the loop or the whole job ended."""
        demo, name = self._demo_of[index], self._samples[index].name
        ends = (self._evidence.demos[demo][-1], self._last.get(demo))
        lacking = (
            which
            for end in filter(None, ends)
            for which in whiches
            if which and not which.role and not end.after.targets(which, end.roles_after(name))
        )
        return next(lacking, None)

    def _done(self, whiches: Sequence[s.Which | None]) -> s.Placed | None:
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

    def _pattern(
        self, loop: _Loop, subjects: list[Description], priors: WordPriors, rivals: list[_Loop]
    ) -> StepPattern:
        """The loop, with its order and its doubts. `rivals` are the loops of another cover."""
        whiches = tuple(option.which for option in loop.options)
        segments = [self._segments[index] for index in sorted(loop.covered)]
        targets, doubts = self._targets(loop.options, loop.covered)
        pattern = StepPattern(segments, loop.subject.which, targets, at_most=loop.at_most)
        pattern.cost = loop.total(FAIR)
        rest = [index for index in range(len(self._samples)) if index not in loop.covered]
        pattern.left = [self._samples[i] for i in rest if not self._reason_left(i, whiches)]
        spare = [
            index
            for index in loop.subject.fits.intersection(rest)
            if not self._was_handled(index) and self._reason_left(index, whiches) != _Reason.DONE
        ]
        lacking = (self._lacking(index, whiches) for index in spare)
        limited = (w for w in whiches[-1:] if w and w.is_limited and not segments[0].events[:-2])
        if scarce := next(filter(None, (*lacking, *limited)), None):
            pattern.given = s.There(scarce)
        bases = {(each.demo, name) for each in segments for name in each.others}
        orders = self._orders(
            loop,
            targets,
            [i for i in spare if (self._demo_of[i], self._samples[i].name) not in bases],
        )
        pattern.order = next(iter(orders), None)

        aimed = loop.covered | {
            i
            for i in range(len(self._segments))
            if i >= min(loop.covered) and all(i in o.found for o in loop.options)
        }
        alike = [
            each.subject._replace(cost=each.cost)
            for plain in subjects
            if loop.covered <= plain.fits and plain.cost <= loop.cost
            for each in self._loops(plain, loop.options, aimed, priors)
            if loop.covered <= each.covered
        ]
        chosen = loop.subject._replace(cost=loop.cost)
        alike += [
            rival.subject._replace(cost=loop.cost)
            for rival in rivals
            if rival.covered & loop.covered and [o.which for o in rival.options] == [*whiches]
        ]
        evidence = self._evidence
        pattern.doubts = [
            *subject_doubts(
                chosen,
                alike,
                orders,
                self._samples,
                len(segments),
                evidence.kinds_like(segments[0]),
                evidence.answers,
            ),
            *doubts,
        ]
        if loop.at_most and not segments[0].carries and not pattern.order:
            pattern.doubts.append(
                Assumption("choice", s.Each(chosen.which, (), at_most=loop.at_most))
            )
        return pattern

    def _orders(
        self, loop: _Loop, targets: Sequence[s.Which | None], spare: list[int]
    ) -> list[s.Order]:
        turns = [
            Turns(
                [self._samples[index] for index in indices],
                [self._samples[index] for index in spare if self._demo_of[index] == demo],
            )
            for demo, indices in groupby(sorted(loop.covered), key=self._demo_of.__getitem__)
        ]
        whiches = list(filter(None, targets))
        is_piled = any(which.top and not which.first for which in whiches)
        in_turn = any(which.grid or (which.first and not which.top) for which in whiches)
        orders = orders_of(turns, is_piled, bool(spare) or in_turn)
        steps = {order: s.Each(loop.subject.which, (), order=order) for order in orders}
        return sorted(orders, key=lambda order: self._evidence.priced(steps[order], 1))

    def _targets(
        self, options: Sequence[TargetOption], covered: frozenset[int]
    ) -> tuple[list[s.Which | None], list[Doubt]]:
        whiches, doubts = [], list[Doubt]()
        for slot, option in enumerate(options):
            readings = self._readings(slot, option, covered)
            # Other words might not explain what was left alone, unless any place would have done.
            same = (each for each in readings if option.is_free or each.which == option.which)
            whiches.append((best := next(same)).which)
            if best.which and not best.which.role and self._segments[0].events[slot].target:
                choices = [self._choices[slot][index] for index in sorted(covered)]
                doubts += target_doubts(best, readings, choices, self._evidence.answers)
        return whiches, doubts


def _in_first_places(end: Situation, start: Situation) -> Situation:
    places = {name: start.things.get(name, each).place for name, each in end.things.items()}
    return Situation(
        {name: Thing(places[name], each.attributes) for name, each in end.things.items()}
    )


def _has_ranges(cover: Sequence[_Loop]) -> bool:
    return any(loop.subject.bounds for loop in cover)
