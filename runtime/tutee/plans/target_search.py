"""Finds the ways to say each target of segments that share a signature, and weighs them."""

import math
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from tutee.plans import steps as s
from tutee.plans.doubts import Assumption, Doubt
from tutee.plans.evidence import REJECTED, Evidence
from tutee.plans.rivals import target_doubts
from tutee.plans.segments import Segment
from tutee.plans.target_descriptions import Choice, TargetOption, target_options, with_orders


class Weights(NamedTuple):
    """Times the logarithm of how many targets fit."""

    free: float  # where any will do
    other: float  # where the choice hints at a reason that has not been found

    def of(self, option: TargetOption, indices: Collection[int]) -> float:
        choices = sum(math.log(len(option.found[i]) or 1) for i in indices if option.which)
        if not option.is_free or option.has_labels:
            return option.cost + choices * self.other
        # An order that leaves many ties explains little.
        is_tie = option.which and option.which.first and not option.which.is_limited
        return option.cost + choices * (max(self.free, 1) if is_tie else self.free)


# For choosing a loop that lets choices pass; one that gives a reason for each; and a few covers.
LOOSE, STRICT, ROUGH = Weights(0.02, 2), Weights(10, 10), Weights(0.3, 3)
FAIR = Weights(1, 3)  # among those covers, once their free places are in order
LENIENT = Weights(0.5, 2)  # among the ways to say one loop's target


class TargetSearch:
    """Owns the options that have been found, by the segment that they must fit and the event."""

    def __init__(self, segments: Sequence[Segment], evidence: Evidence) -> None:
        self._segments, self._evidence = segments, evidence
        self.options = cache(self._find_options)
        self._known: dict[tuple[int, s.Which, frozenset[int]], list[TargetOption]] = {}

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
        choice = Assumption("choice", step)
        will_do = step in answers.preferred or answers.accepts(choice)
        cost = self._evidence.priced(step, option.cost) + REJECTED * (choice in answers.refused)
        return option._replace(cost=cost, is_free=option.is_free or will_do)

    def _readings(
        self, slot: int, option: TargetOption, covered: frozenset[int]
    ) -> list[TargetOption]:
        """The ways to say these segments' target that could stand for the `option`, the best first.
        Only now are free places put in order, since that must not decide what the loops are."""
        if not (which := option.which):
            return [option]
        if known := self._known.get((slot, which, covered)):
            return known
        seed, choices = min(covered), self._choices[slot]
        alike = [
            each._replace(found={index: each.found[index] for index in covered})
            for each in self.options(seed, slot)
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
        preferred = [e.target for e in self._evidence.answers.preferred if isinstance(e, s.Run)]
        alike.sort(
            key=lambda e: (e.which not in preferred, LENIENT.of(e, covered), e.which != which)
        )
        # Other words might not explain what was left alone, unless any place would have done.
        best = next(each for each in alike if option.is_free or each.which == which)
        return self._known.setdefault((slot, which, covered), [best, *alike])

    def cost(self, options: Sequence[TargetOption], covered: frozenset[int]) -> float:
        """Of the targets that `chosen` gives."""
        best = (self._readings(slot, option, covered)[0] for slot, option in enumerate(options))
        return sum(FAIR.of(each, covered) for each in best)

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

    def chosen(
        self, options: Sequence[TargetOption], covered: frozenset[int]
    ) -> tuple[list[s.Which | None], list[Doubt]]:
        """The targets of a loop that was found with these options, and the doubts about them."""
        whiches, doubts = [], list[Doubt]()
        for slot, option in enumerate(options):
            best, *readings = (
                each._replace(cost=LENIENT.of(each, covered))
                for each in self._readings(slot, option, covered)
            )
            whiches.append(best.which)
            if best.which and not best.which.role and self._segments[0].events[slot].target:
                choices = [self._choices[slot][index] for index in sorted(covered)]
                doubts += target_doubts(best, readings, choices, self._evidence.answers)
        return whiches, doubts
