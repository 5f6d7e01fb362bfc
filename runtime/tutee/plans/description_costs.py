"""The descriptions of a loop's things that a learner may choose from, and what each costs.

A cost is about minus the logarithm of how likely a teacher is to mean it. The cheapest account of
the demonstrations wins, so a kind beats a colour, and a colour beats a threshold.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.doubts import Answers, Limit
from tutee.plans.situation import Situation
from tutee.plans.things import Appearance, tokens

# Checked on the simulated jobs of "plans.jobs" and "plans.lab" in docs/performance.md.
WORD, EXCEPTION, SUPPORT = 0.3, 0.9, 0.8
THRESHOLD, SECOND_END, OUTSIDE = 2.5, 0.2, 0.3  # for each attribute; each range; leaving them out
KIND = -0.05  # where it costs no example, saying the kind keeps a loop off other things
MAX_TRAITS = 3


class ObjectSample(NamedTuple):
    """A thing at one moment."""

    scene: Situation
    name: str

    @property
    def appearance(self) -> Appearance:
        return self.scene.appearances[self.name]


class Bound(NamedTuple):
    """One end of a range."""

    gap: Limit
    is_upper: bool


class Description(NamedTuple):
    which: s.Which
    cost: float
    fits: frozenset[int]  # the samples, by index
    bounds: tuple[Bound, ...] = ()


class WordPriors(NamedTuple):
    """What the rest of a plan says about words, as changes to their costs."""

    words: Mapping[str, float] = {}
    exceptions: Mapping[str, float] = {}


def descriptions(
    seed: ObjectSample,
    samples: Sequence[ObjectSample],
    priors: WordPriors = WordPriors(),  # noqa: B008
) -> list[Description]:
    """Every short description in words that fits the seed."""
    appearance = seed.appearance
    foreign = dict.fromkeys(trait for each in samples for trait in each.appearance.traits)
    traits = [(s.Which(appearance.kind), KIND)]
    traits += [(s.Which(word), WORD + priors.words.get(word, 0)) for word in appearance.traits[1:]]
    traits += [(s.Which(on=s.Which(kind)), SUPPORT) for kind in _bases(seed)[-1:]]
    positive = len(traits)
    traits += [
        (s.Which(without=(w,)), EXCEPTION + priors.exceptions.get(w, 0))
        for w in foreign
        if not tokens(w) <= appearance.tokens
    ]
    alike = (each for each in samples if each.appearance.kind == appearance.kind)
    elsewhere = {kind for each in alike for kind in _bases(each)[-1:]} - {*_bases(seed)}
    traits += [(s.Which(off=s.Which(kind)), EXCEPTION) for kind in sorted(elsewhere)]
    single = [Description(which, cost, fitting(which, samples)) for which, cost in traits]

    found, kind = [], appearance.kind
    for size in range(1, min(positive, MAX_TRAITS) + 1):
        for chosen in combinations(single[:positive], size):
            found.append(plain := _all_of(chosen, kind))
            narrower = [each for each in single[positive:] if not plain.fits <= each.fits]
            found += [_all_of((*chosen, each), kind) for each in narrower if size < MAX_TRAITS]
            if chosen == (single[0],):  # what other loops single out may all be excepted
                apart = [e for e in narrower if {*e.which.without} & priors.exceptions.keys()]
                found += [_all_of((*chosen, *two), kind) for two in combinations(apart, 2)]
    return found


def _bases(sample: ObjectSample) -> list[str]:
    return [sample.scene.appearances[name].kind for name in sample.scene.beneath(sample.name)]


def fitting(which: s.Which, samples: Sequence[ObjectSample]) -> frozenset[int]:
    return frozenset(i for i, each in enumerate(samples) if each.scene.fits(each.name, which))


def _all_of(parts: Sequence[Description], kind: str) -> Description:
    whiches = [part.which for part in parts]
    words = [each.words for each in whiches if each.words]
    which = s.Which(
        " ".join([*words[1:], kind] if whiches[0].words == kind else [*words, "thing"]),
        without=tuple(word for each in whiches for word in each.without),
        on=next((each.on for each in whiches if each.on), None),
        off=next((each.off for each in whiches if each.off), None),
    )
    fits = frozenset.intersection(*(part.fits for part in parts))
    return Description(which, sum(part.cost for part in parts), fits)


def with_ranges(
    plain: Description,
    samples: Sequence[ObjectSample],
    seed: int,
    wanted: Collection[int],
    unwanted: Collection[int],
    answers: Answers,
) -> Iterator[Description]:
    """The description, narrowed by numbers so that it keeps the seed and nothing unwanted."""
    numbers = {index: samples[index].appearance.numbers for index in plain.fits}
    yes, no = ([numbers[index] for index in each] for each in (wanted, unwanted))
    attributes = [key for key in numbers[seed] if any(n.get(key) != numbers[seed][key] for n in no)]
    found = [(_run_around(key, numbers[seed][key], yes, no), False) for key in attributes]
    for keys in (*combinations(attributes, 1), *combinations(attributes, 2)):
        found += [(_box(keys, yes, no), False), (_box(keys, no, yes), True)]
    for bounds, outside in dict.fromkeys(found):
        if len(bounds) > outside:  # outside one threshold is within another
            which = bounded(structs.replace(plain.which, outside=outside), bounds, answers)
            fits = frozenset(i for i in plain.fits if which.admits(numbers[i]))
            count = 1 + len(which.also)
            cost = THRESHOLD * count + SECOND_END * (len(bounds) - count) + OUTSIDE * outside
            if seed in fits and fits.isdisjoint(unwanted):
                yield Description(which, plain.cost + cost, fits, bounds)


def bounded(
    which: s.Which, bounds: Sequence[Bound], answers: Answers, cuts: Mapping[Bound, float] = {}
) -> s.Which:
    """With these ranges. `cuts` go in place of what the answers give."""
    ends = {(b.gap.attribute, b.is_upper): cuts.get(b, answers.cut(b.gap)) for b in bounds}
    first, *rest = (
        (key, ends.get((key, False)), ends.get((key, True)))
        for key in dict.fromkeys(key for key, _ in ends)
    )
    return structs.replace(which, within=first, also=tuple(rest))


Numbers = Sequence[Mapping[str, float]]


def _run_around(key: str, value: float, yes: Numbers, no: Numbers) -> tuple[Bound, ...]:
    """The widest range around the value that holds none of `no`."""
    others = [each[key] for each in no if key in each]
    low = max((each for each in others if each <= value), default=-math.inf)
    high = min((each for each in others if each >= value), default=math.inf)
    inside = [each for each in yes if low < each.get(key, math.nan) < high]
    return _box((key,), inside, no)


def _box(keys: Sequence[str], inside: Numbers, outside: Numbers) -> tuple[Bound, ...]:
    """The fewest bounds on these attributes that part the two, or none."""
    if not inside or not all(key in each for each in inside for key in keys):
        return ()
    # Each side is an attribute and a sign, so that what lies beyond it is greater.
    edges = {(k, sign): max(sign * each[k] for each in inside) for k in keys for sign in (-1, 1)}
    points = [each for each in outside if all(key in each for key in keys)]
    beyond = [{(k, sign) for k, sign in edges if sign * p[k] > edges[k, sign]} for p in points]
    subsets = (set(each) for size in range(1, 5) for each in combinations(edges, size))
    parting = (each for each in subsets if points and all(each & own for own in beyond))
    # Each attribute has a side, and each side alone keeps some point out.
    needed = (e for e in parting if all(any(own & e == {side} for own in beyond) for side in e))
    sides = next((each for each in needed if {key for key, _ in each} == {*keys}), set())
    # How far each point lies beyond each of the sides that keep it out.
    excesses = [
        {(k, sign): sign * point[k] - edges[k, sign] for k, sign in own & sides}
        for point, own in zip(points, beyond, strict=True)
    ]
    nearest = {
        side: min((e[side], i) for i, e in enumerate(excesses) if e.keys() == {side})
        for side in sides
    }
    for index, excess in enumerate(excesses if sides else ()):
        # One that lies just off a corner would be let in by limits in the middle of both gaps.
        share, side = max((excess[side] / nearest[side][0], side) for side in excess)
        if share <= 0.5:
            nearest[side] = excess[side], index
    bounds = []
    for (key, sign), (_, index) in sorted(nearest.items()):
        low, high = sorted((sign * edges[key, sign], points[index][key]))
        bounds.append(Bound(Limit(key, low, high), sign > 0))
    return tuple(bounds)
