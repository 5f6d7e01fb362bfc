"""The descriptions that a learner may choose from, and what each costs.

A cost is about minus the logarithm of how likely a teacher is to mean it. The cheapest account of
the demonstrations wins, so a kind beats a colour, and a colour beats a threshold or a name.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, groupby, pairwise, product
from typing import NamedTuple

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.situation import PILE, Appearance, Roles, Situation, tokens

# Checked on the four simulated tasks of "plans.jobs" in docs/performance.md.
WORD, EXCEPTION, SUPPORT, THRESHOLD, NAME = 0.3, 0.9, 0.8, 2.5, 5.0
KIND = -0.05  # where it costs no example, saying the kind keeps a loop off other things
FREE_OF_KIND = 1.1 * WORD  # "with no cup on it" is a little dearer than "with nothing on it"
# Times the logarithm of how many targets fit. Among free places any will do; otherwise, a choice
# hints at a reason that has not been found.
FREE_CHOICE, OTHER_CHOICE = 0.5, 2.0
MOST_TRAITS = 3
MOST_CUTS = 4  # a number that divides the examples more often than this is no reason
CHANCE = 0.25  # an order that would arise more often by chance is no order
CHANCE_IN_PILE = 0.5  # the same, where the things are stacked


class ObjectSample(NamedTuple):
    """A thing at one moment."""

    scene: Situation
    name: str

    @property
    def appearance(self) -> Appearance:
        return self.scene.appearances[self.name]


class Description(NamedTuple):
    which: s.Which
    cost: float
    fits: frozenset[int]  # the samples, by index


class WordPriors(NamedTuple):
    """What the rest of a plan says about words, as changes to their costs."""

    words: Mapping[str, float] = {}
    exceptions: Mapping[str, float] = {}


def descriptions(
    seed: ObjectSample,
    samples: Sequence[ObjectSample],
    labels: Sequence[object],
    priors: WordPriors = WordPriors(),  # noqa: B008
) -> list[Description]:
    """Every short description that fits the seed. `labels` say where thresholds might lie."""
    appearance = seed.appearance
    foreign = dict.fromkeys(trait for each in samples for trait in each.appearance.traits)
    traits = [(s.Which(appearance.kind), KIND)]
    traits += [(s.Which(word), WORD + priors.words.get(word, 0)) for word in appearance.traits[1:]]
    traits += [
        (s.Which(on=s.Which(seed.scene.appearances[under].kind)), SUPPORT)
        for under in list(seed.scene.beneath(seed.name))[-1:]
    ]
    positive = len(traits)
    traits += [
        (s.Which(without=(w,)), EXCEPTION + priors.exceptions.get(w, 0))
        for w in foreign
        if not tokens(w) <= appearance.tokens
    ]
    traits += [(s.Which(within=span), THRESHOLD) for span in _spans(appearance, samples, labels)]
    single = [Description(which, cost, fitting(which, samples)) for which, cost in traits]

    found = [Description(s.Which(name=seed.name), NAME, fitting(s.Which(name=seed.name), samples))]
    for size in range(1, min(positive, MOST_TRAITS) + 1):
        for chosen in combinations(single[:positive], size):
            found.append(plain := _all_of(chosen))
            narrower = (each for each in single[positive:] if not plain.fits <= each.fits)
            found += [_all_of((*chosen, each)) for each in narrower if size < MOST_TRAITS]
    return found


def fitting(which: s.Which, samples: Sequence[ObjectSample]) -> frozenset[int]:
    scenes = {id(each.scene): each.scene for each in samples}
    found = {key: set(scene.find(which)) for key, scene in scenes.items()}
    return frozenset(i for i, each in enumerate(samples) if each.name in found[id(each.scene)])


def _all_of(parts: Sequence[Description]) -> Description:
    whiches = [part.which for part in parts]
    words = [each.words for each in whiches if each.words]
    which = s.Which(
        " ".join([*words[1:], words[0]] if parts[0].cost == KIND else [*words, "thing"]),
        without=tuple(word for each in whiches for word in each.without),
        on=next((each.on for each in whiches if each.on), None),
        within=next((each.within for each in whiches if each.within), None),
    )
    fits = frozenset.intersection(*(part.fits for part in parts))
    return Description(which, sum(part.cost for part in parts), fits)


def _spans(
    appearance: Appearance, samples: Sequence[ObjectSample], labels: Sequence[object]
) -> Iterator[tuple[str, float | None, float | None]]:
    for attribute, value in appearance.numbers.items():
        rows = [
            (each.appearance.numbers[attribute], label)
            for each, label in zip(samples, labels, strict=True)
            if attribute in each.appearance.numbers and each.appearance.kind == appearance.kind
        ]
        rows.sort(key=lambda row: row[0])
        cuts = [
            round((a + b) / 2, 9) for (a, one), (b, two) in pairwise(rows) if one != two and a < b
        ]
        if len(cuts) <= MOST_CUTS:
            lows = [None, *(cut for cut in cuts if cut < value)]
            highs = [None, *(cut for cut in cuts if cut >= value)]
            yield from [(attribute, low, high) for low, high in product(lows, highs)][1:]


def target_descriptions(
    scene: Situation, it: str, target: str, relation: s.Relation | None, built: bool
) -> Iterator[tuple[s.Which, float]]:
    """Ways to say which thing a step went to. `built`: the plan itself put it where it is."""
    own = scene.things[it].attributes if it in scene.things else {}
    bases = [(target, False)]
    if relation == "on" and scene.top_of(target) == target:
        bases.append(([target, *scene.beneath(target)][-1], True))
    for base, top in bases:
        appearance, attributes = scene.appearances[base], scene.things[base].attributes
        nouns = [
            (s.Which(appearance.kind, top=top), WORD * top),
            (s.Which(name=base, top=top), NAME),
        ]
        nouns += [
            (s.Which(f"{w} {appearance.kind}", top=top), WORD * (1 + top))
            for w in appearance.traits[1:]
        ]
        qualifiers: list[list[tuple[dict[str, object], float]]] = [
            [({"same": key}, WORD) for key, value in own.items() if attributes.get(key) == value]
        ]
        if top:
            orders = [s.Order(key, down) for key in appearance.numbers for down in (True, False)]
            qualifiers.append([({"first": o}, SUPPORT) for o in [*orders, s.Order(PILE, True)]])
        elif relation:
            kinds = [("", WORD), (scene.appearances[it].kind, FREE_OF_KIND)][relation != "on" :]
            qualifiers.append([({"free": (relation, kind)}, cost) for kind, cost in kinds])
        if under := scene.support.get(base):
            on = s.Which(scene.appearances[under].kind)
            qualifiers.append([({"on": on}, -WORD if built else SUPPORT)])
        for options in qualifiers:
            nouns += [
                (structs.replace(noun, **fields), cost + extra)
                for (noun, cost), (fields, extra) in product(nouns, options)
            ]
        yield from nouns


def choice_cost(which: s.Which, scene: Situation, it: str, target: str) -> float:
    """What it costs that the teacher chose this target of all that fit. Infinite if it does not."""
    found = scene.targets(which, Roles(it))
    if target not in ([scene.top_of(name) for name in found] if which.top else found):
        return math.inf
    return math.log(len(found)) * (FREE_CHOICE if which.free or which.first else OTHER_CHOICE)


def order_of(turns: Sequence[Sequence[ObjectSample]], by_value: bool) -> s.Order | None:
    """An order that every demonstration kept, and that is unlikely to be chance."""
    first = turns[0][0]
    orders = [s.Order(key, down) for key in first.appearance.numbers for down in (True, False)]
    if by_value and len(turns) > 1:
        for key in (
            first.scene.things[first.name].attributes.keys() - first.appearance.numbers.keys()
        ):
            lists = [[x.scene.things[x.name].attributes.get(key, "") for x in xs] for xs in turns]
            if values := _merged(lists):
                orders.append(s.Order(key, values=values))

    def chance(order: s.Order) -> float:
        ranks = [[each.scene.rank(each.name, order) for each in turn] for turn in turns]
        if any(row != sorted(row) or math.inf in row for row in ranks):
            return 1.0
        ties = math.prod(math.factorial(len(list(g))) for row in ranks for _, g in groupby(row))
        free = math.factorial(len(order.values)) or 2  # orders that could have been found
        return min(free * ties, (ways := math.prod(math.factorial(len(r)) for r in ranks))) / ways

    best = min(orders, key=lambda order: (chance(order), order.attribute), default=None)
    return best if best and chance(best) <= (CHANCE_IN_PILE if by_value else CHANCE) else None


def _merged(lists: list[list[str]]) -> tuple[str, ...]:
    """The values in an order that no list contradicts, or nothing."""
    merged: list[str] = []
    while lists := [rest for each in lists if (rest := [v for v in each if v not in merged])]:
        later = {value for each in lists for value in each if value != each[0]}
        if not (ready := [each[0] for each in lists if each[0] not in later and each[0]]):
            return ()
        merged.append(ready[0])
    return tuple(merged)


Context = tuple[Situation, Roles]


def separating_conditions(yes: Sequence[Context], no: Sequence[Context]) -> list[s.Condition]:
    """Conditions that held at all of `yes` and none of `no`: only the plainest sort found."""
    for sort in _conditions([*yes, *no], len(yes)):
        found = [
            test
            for plain in dict.fromkeys(sort)
            for test in (plain, s.opposite(plain))
            if all(scene.holds(test, roles) for scene, roles in yes)
            and not any(scene.holds(test, roles) for scene, roles in no)
        ]
        if found:
            return found
    return []


def _conditions(contexts: Sequence[Context], yeses: int) -> Iterator[list[s.Condition]]:
    scenes = [scene for scene, _ in contexts]
    states: list[s.Condition] = []
    levels: list[s.Condition] = []
    for name in (n for n in scenes[0].features if all(n in each.features for each in scenes)):
        values = [each.features[name] for each in scenes]
        if any(isinstance(value, bool | str) for value in values):
            # Two values make one condition. Of more, one side must keep to a single value.
            states += [s.Reads(name, v) for v in (values[0], values[-1])[: len(set(values)) - 1]]
        else:
            one, two = ([float(v) for v in part] for part in (values[:yeses], values[yeses:]))
            cut = max(min(one), min(two)) + min(max(one), max(two))
            levels.append(s.Reads(name, round(cut / 2, 9), above=True))
    yield states
    own = [
        scene.appearances[roles.it] for scene, roles in contexts if roles.it in scene.appearances
    ]
    yield [s.Is(s.IT, word) for appearance in own for word in appearance.traits]
    yield levels
    seen = [each for scene in scenes for each in scene.appearances.values()]
    yield [s.There(s.Which(each.kind)) for each in seen]
    yield [s.Covered(s.Which(each.kind)) for each in seen]
    yield [s.There(s.Which(f"{word} {each.kind}")) for each in seen for word in each.traits[1:]]
