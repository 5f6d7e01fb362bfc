"""Which of the other descriptions that fit the demonstrations are worth keeping as doubts."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.description_costs import Description, ObjectSample, bounded
from tutee.plans.doubts import Answers, Assumption, Doubt, Rivals, is_worth_a_number
from tutee.plans.layout import WIDTH
from tutee.plans.leftovers import UNEXPLAINED
from tutee.plans.situation import DISTANCE, PILE
from tutee.plans.target_descriptions import Choice, TargetOption, is_part_of
from tutee.world.objects import trait

# How much more than the chosen description a rival may cost, to be kept and to be asked about.
KEPT, ASKED = 0.65, 0.35
FEW = 2.0  # more again, over the number of examples
TELLING = 4.0  # the logarithm of the odds against an order of free places arising by chance
MAX_RIVALS = 6


def subject_doubts(
    chosen: Description,
    alike: Sequence[Description],
    orders: Sequence[s.Order],
    samples: Sequence[ObjectSample],
    examples: int,
    kinds: tuple[str, ...],
    answers: Answers,
) -> Iterator[Doubt]:
    """About a loop over the `chosen` things in the first of the `orders`. `kinds` are those that
    the plan works on."""

    def loop(which: s.Which = chosen.which, order: s.Order | None = None) -> s.Each:
        return s.Each(which, (), order=order or next(iter(orders), None))

    others, likely = [], []
    # A word is a reason only if some things were left, so a kind alone has no rivals.
    if chosen.which.words not in kinds or chosen.which != s.Which(chosen.which.words):
        for rival in _rival_subjects(chosen, alike, FEW / examples, kinds, answers):
            others.append(loop(rival.which))
            excepts = rival.which.off or (rival.which.without and rival.which.words in kinds)
            is_near = rival.cost <= chosen.cost + ASKED + FEW / examples
            if (is_near or _is_as_few(rival, chosen)) and (chosen.which.without or not excepts):
                likely.append(others[-1])
    # Nobody has shown what becomes of a cracked thing if none was cracked.
    others += (
        loop(structs.replace(chosen.which, without=(*chosen.which.without, flag)))
        for flag in _never_true(samples)
    )
    if loop() not in answers.preferred:
        others += (reordered := [loop(order=order) for order in orders[1:]])
        likely += reordered
    for bound in chosen.bounds:
        cuts = ({bound: cut} for cut in answers.other_cuts(bound.gap))
        others += [loop(bounded(chosen.which, chosen.bounds, answers, each)) for each in cuts]
        values = [each.appearance.numbers.get(bound.gap.attribute, 0.0) for each in samples]
        if is_worth_a_number(bound.gap, values, answers):
            yield bound.gap
    if others:
        yield Rivals(loop(), tuple(others), tuple(likely), kinds=kinds)


def _never_true(samples: Sequence[ObjectSample]) -> list[str]:
    values = {pair for scene, name in samples for pair in scene.things[name].attributes.items()}
    false = {key for key, value in values if not trait(key, value)}
    return sorted(false - {key for key, value in values if trait(key, value)})


def _rival_subjects(
    chosen: Description,
    alike: Sequence[Description],
    leeway: float,
    kinds: tuple[str, ...],
    answers: Answers,
) -> list[Description]:
    # A teacher who gives a limit has said that its number matters.
    confirmed = {b.gap.attribute for b in chosen.bounds if answers.limit(b.gap) is not None}
    kept = [chosen]
    for rival in () if answers.prefers(chosen.which) else sorted(alike, key=lambda each: each.cost):
        is_wider = is_part_of(rival.which, chosen.which) and kinds[1:]
        is_new = not any(
            is_part_of(each.which, rival.which) or is_part_of(rival.which, each.which)
            for each in kept
        )
        is_special = len(rival.which.without) > len(chosen.which.without)
        is_near = rival.cost < chosen.cost + KEPT + leeway * (not is_special)
        is_near = is_near or _is_as_few(rival, chosen)
        # Words that only let the same number's limits lie elsewhere are a coincidence.
        is_same = chosen.bounds and _measured(rival) == _measured(chosen)
        is_open = confirmed <= _measured(rival) and not is_same
        if is_near and is_open and rival.which != chosen.which and (is_new or is_wider):
            kept.append(rival)
    return kept[1 : 1 + MAX_RIVALS]


def _is_as_few(rival: Description, chosen: Description) -> bool:
    """Whether it has the same words, and no more limits."""
    words = {(each.which.words, each.which.without) for each in (rival, chosen)}
    return (
        len(words) == 1 and 0 < len(rival.bounds) <= len(chosen.bounds) and rival.cost < UNEXPLAINED
    )


def _measured(description: Description) -> set[str]:
    return {bound.gap.attribute for bound in description.bounds}


def target_doubts(
    chosen: TargetOption, alike: Sequence[TargetOption], choices: Sequence[Choice], answers: Answers
) -> Iterator[Doubt]:
    """About a step's target. The options' costs include those of the choices that they leave."""
    which = chosen.which or s.Which()

    def step(target: s.Which | None = which) -> s.Run:
        return s.Run(choices[0].skill, target=target)

    if step() in answers.preferred:
        return
    ignores_labels = chosen.has_labels and (chosen.is_ambiguous or not which.is_limited)
    if ignores_labels or (chosen.is_ambiguous and not chosen.is_free):
        yield Assumption("choice", step())
    unordered = structs.replace(which, first=None)
    rivals = [
        each.which
        for each in sorted(alike, key=lambda each: each.cost)
        if each.which and each.cost <= chosen.cost + KEPT and _is_other_reading(which, each.which)
    ][:MAX_RIVALS]
    # Among free places, an order that may well be chance is followed, but not worth a question.
    for each in (each for each in alike if each.which == unordered != which and each.is_free):
        odds = sum(math.log(len(each.found[i]) / len(own)) for i, own in chosen.found.items())
        rivals = rivals if odds >= TELLING else []
    likely = [each for each in rivals if _could_differ(which, each, choices)]
    likely = [*likely[:2], unordered] if likely and which.first else likely
    is_single = not (chosen.is_free or which.is_limited or _first_by(which) in (PILE, DISTANCE))
    if rivals or is_single:
        yield Rivals(step(), tuple(map(step, rivals)), tuple(map(step, likely)), is_single)


def _is_other_reading(one: s.Which, other: s.Which) -> bool:
    """Not a shorter or longer way to say the same, nor one that would use a place that is taken."""
    if one.is_limited != other.is_limited or _first_by(one) == _first_by(other) == PILE:
        return False
    one, other = (structs.replace(each, free=None, room=None) for each in (one, other))
    return not is_part_of(one, other) and not is_part_of(other, one)


def _first_by(which: s.Which) -> str | None:
    return which.first.attribute if which.first else None


def _could_differ(one: s.Which, other: s.Which, choices: Sequence[Choice]) -> bool:
    """In scenes like those shown. Names, numbers and places go together while the layout stays."""
    if {_first_by(one), _first_by(other)} & {PILE, DISTANCE}:
        return True
    if not any(each.first or each.name for each in (one, other)):
        return False
    layouts = []
    for scene, target in {each.demo: (each.scene, each.target) for each in choices}.values():
        peers = sorted(scene.find(s.Which(scene.appearances[target].kind)))
        layouts.append(np.array([scene.things[name].place[:2] for name in peers]))
    offsets = [each - each[0] for each in layouts]
    is_kept = all(
        len(e) == len(offsets[0]) and np.allclose(e, offsets[0], atol=WIDTH) for e in offsets
    )
    return len(offsets[0]) <= 3 and not (is_kept and offsets[1:])
