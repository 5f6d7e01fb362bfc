"""The ways to say which thing a step went to, and what each costs.

Costs are on the scale of description_costs.py. A description is a noun, narrowed by qualifiers,
and then perhaps by an order. One is extended only while it still fits several things.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.description_costs import SUPPORT, WORD
from tutee.plans.situation import AXES, DISTANCE, NUMBER, PILE, Roles, Situation
from tutee.plans.things import tokens

OF_KIND = 0.03  # "with no cup on it" costs a little more than "with nothing on it"
HOME, NAMED_BY, UNUSED, ROOM_BY, ROOM = 0.2, 0.4, 0.5, 0.6, 1.0
ORDER, NAME = 1.2, 1.6
LABELLED = 3.0  # more, for the emptiest or nearest of places whose labels say what they are for
MAX_MISSES = 8  # of an order that is for some things only; among many choices, it may have none
POSITIONS = [s.Order(key, down) for key in (NUMBER, *AXES) for down in (False, True)]


class Choice(NamedTuple):
    """One time that the teacher chose a target."""

    scene: Situation
    roles: Roles
    target: str
    skill: str = ""
    relation: s.Relation | None = None  # in which it left what was held
    grid: s.Grid | None = None
    is_built: bool = False  # the demonstration itself put the target where it is
    demo: int = 0


Choices = Mapping[int, Choice]  # by segment


class TargetOption(NamedTuple):
    which: s.Which | None
    cost: float
    # For each choice that it fits, by index: all that fit as well.
    found: Mapping[int, Sequence[str]]
    is_free: bool = False  # among those, any will do
    has_labels: bool = False  # but they have the same different words in every demonstration

    @property
    def is_ambiguous(self) -> bool:
        return any(each[1:] for each in self.found.values())


def lasting(which: s.Which) -> s.Which:
    """The part of a target's description that still fits once a thing has been put there."""
    order = which.first
    is_passing = order and (
        which.is_limited or order.attribute == DISTANCE or order == s.Order(PILE, then=order.then)
    )
    return structs.replace(which, first=None if is_passing else order, unused=None)


def simplest_description(scene: Situation, it: str, target: str) -> s.Which:
    """From one choice. Its name will do only if no words tell it from the others."""
    options = target_options({0: Choice(scene, Roles(it), target)}, 0, {target})
    worded = (each for each in options if each.which and not each.which.first)
    return min(worded, key=lambda each: (each.is_ambiguous, each.cost)).which or s.Which()


def target_options(choices: Choices, seed: int, fixtures: Collection[str]) -> list[TargetOption]:
    """Those that fit the `seed` choice. Only `fixtures` may be called by their names."""
    everything = TargetOption(None, 0, dict.fromkeys(choices, ()))
    nouns = (
        _narrowed(everything, *noun, choices, seed) for noun in _nouns(choices[seed], fixtures)
    )
    options = [each for each in nouns if each]
    if not any(each.is_ambiguous for each in options):  # a name adds nothing to the kind
        options = [each for each in options if not _with(each).name]
    for qualifiers in (_by_support, _by_likeness, _by_use):
        for parent in _worth_extending(options, len(choices)):
            for which, cost in qualifiers(parent, choices, seed):
                option = _narrowed(parent, which, cost, choices, seed)
                if option and (option.found != parent.found or which.is_limited or cost < 0):
                    options.append(option)
        options = _distinct(options)
    parents = (
        each for each in _worth_extending(options, len(choices)) if not _with(each).is_limited
    )
    return options + [o for parent in parents for o in with_orders(parent, choices, seed)]


def with_orders(parent: TargetOption, choices: Choices, seed: int) -> Iterator[TargetOption]:
    """With each order, and each two orders, that pick the seed's target out of those that fit."""
    for option in _ordered(parent, choices, seed):
        yield option
        yield from _ordered(option, choices, seed)


def _worth_extending(options: list[TargetOption], count: int) -> list[TargetOption]:
    """Once words tell every choice, only those are, since their places may yet fill up."""
    options = [each for each in options if not _with(each).role]
    told = [each for each in options if len(each.found) == count and not each.is_ambiguous]
    told = [each for each in told if not (_with(each).first or _with(each).is_limited)]
    return told or options


def _distinct(options: list[TargetOption]) -> list[TargetOption]:
    """Without those that only add words to a cheaper one, and change nothing."""

    def effect(option: TargetOption) -> object:
        return option.found, _with(option).is_limited, _with(option).top

    kept: list[TargetOption] = []
    for option in sorted(options, key=lambda each: each.cost):
        if not any(is_part_of(e.which, option.which) and effect(e) == effect(option) for e in kept):
            kept.append(option)
    return kept


def is_part_of(one: s.Which | None, other: s.Which | None) -> bool:
    """Whether the other says all that the one does."""
    if not one or not other or not {*one.without} <= {*other.without}:
        return False
    rest = structs.replace(one, words="", without=())
    fields = zip(structs.astuple(rest), structs.astuple(other), strict=True)
    return tokens(one.words) <= tokens(other.words) and all(not a or a == b for a, b in fields)


def _narrowed(
    parent: TargetOption, which: s.Which, cost: float, choices: Choices, seed: int
) -> TargetOption | None:
    def fitting(choice: Choice) -> list[str]:
        scene, roles = choice.scene, choice.roles
        found = scene.targets(which, roles) if choice.grid == which.grid else []
        return found if choice.target in scene.aims(which, found, roles.it) else []

    if not fitting(choices[seed]):
        return None
    found = {index: names for index in parent.found if (names := fitting(choices[index]))}
    # The things that were passed over are the evidence that they get used up.
    full = {(choices[i].demo, n) for i in found for n in {*parent.found[i]} - {*found[i]}}
    is_free = which.is_limited and len(full) >= (2 if which.room else 1)
    if which.room and not is_free:  # some place always holds the most
        found = {index: [*parent.found[index]] for index in found}
    has_labels = is_free and _has_labels(parent, choices)
    return TargetOption(which, parent.cost + cost, found, is_free, has_labels)


def _has_labels(option: TargetOption, choices: Choices) -> bool:
    """A good bin and a scrap bin are not two places of one sort, however they happened to fill."""
    looks = {
        choices[index].demo: sorted(str(choices[index].scene.appearances[name]) for name in names)
        for index, names in {choices[i].demo: (i, n) for i, n in option.found.items()}.values()
    }
    first, *rest = looks.values()
    return bool(rest) and len({*first}) == len(first) and all(each == first for each in rest)


def _nouns(choice: Choice, fixtures: Collection[str]) -> Iterator[tuple[s.Which, float]]:
    scene, target = choice.scene, choice.target
    if target == choice.roles.home:
        yield s.HOME, HOME
    bases = [(target, s.Which(grid=choice.grid))]
    if choice.relation == "on" and not choice.grid and scene.top_of(target) == target:
        bases.append(([target, *scene.beneath(target)][-1], s.Which(top=True)))
    for base, how in bases:
        appearance, cost = scene.appearances[base], WORD * how.top
        yield structs.replace(how, words=appearance.kind), cost
        for word in appearance.traits[1:]:
            yield structs.replace(how, words=f"{word} {appearance.kind}"), cost + WORD
        if base in fixtures:
            yield structs.replace(how, name=base), cost + NAME


def _base(option: TargetOption, choices: Choices, index: int) -> str:
    """The thing that was described, which may lie under the one that was aimed at."""
    scene, target = choices[index].scene, choices[index].target
    pile = [target, *scene.beneath(target)] if _with(option).top else [target]
    return next(name for name in reversed(pile) if name in option.found[index])


def _with(option: TargetOption, **fields: object) -> s.Which:
    which = option.which or s.Which()
    return structs.replace(which, **fields) if fields else which


def _by_support(
    parent: TargetOption, choices: Choices, seed: int
) -> Iterator[tuple[s.Which, float]]:
    scene = choices[seed].scene
    if under := scene.support.get(_base(parent, choices, seed)):
        look, it = scene.appearances[under], choices[seed].roles.it
        cost = -WORD if choices[seed].is_built else SUPPORT
        yield _with(parent, on=s.Which(look.kind)), cost
        # A rack's wells may be told apart only by their rack.
        for word in look.traits[1:] if scene.find(s.Which(look.kind))[1:] else ():
            yield _with(parent, on=s.Which(f"{word} {look.kind}")), SUPPORT + WORD
        for key, value in scene.things[under].attributes.items():
            if scene.attribute(it, key) == value:
                yield _with(parent, on=s.Which(look.kind, same=key)), SUPPORT + WORD


def _by_likeness(
    parent: TargetOption, choices: Choices, seed: int
) -> Iterator[tuple[s.Which, float]]:
    scene, it, base = choices[seed].scene, choices[seed].roles.it, _base(parent, choices, seed)
    if it in scene.things and parent.is_ambiguous:
        for key in dict.fromkeys([*scene.things[it].attributes, NUMBER]):
            if scene.attribute(it, key) == scene.attribute(base, key):
                yield _with(parent, same=key), ORDER if key == NUMBER else WORD
            elif key != NUMBER:
                yield _with(parent, named_by=key), NAMED_BY


def _by_use(parent: TargetOption, choices: Choices, seed: int) -> Iterator[tuple[s.Which, float]]:
    """Ways in which a place gets used up."""
    choice = choices[seed]
    scene, relation, load = choice.scene, choice.relation, choice.scene.held
    if not relation or load not in scene.appearances:
        if choice.skill and parent.is_ambiguous:
            yield _with(parent, unused=choice.skill), UNUSED
        return
    if choice.grid:
        return
    kind = scene.appearances[load].kind
    if not _with(parent).top:
        if relation == "on":
            yield _with(parent, free=(relation, "")), WORD
        yield _with(parent, free=(relation, kind)), WORD + OF_KIND
    if relation == "on":
        yield from _by_room(parent, choices, seed, kind)


def _by_room(
    parent: TargetOption, choices: Choices, seed: int, kind: str
) -> Iterator[tuple[s.Which, float]]:
    """Room for so many things, or for so many of this kind if that is what each place got."""
    capacities = {}
    for words in ("", kind):
        counts = {}
        for index in parent.found:
            scene, base = choices[index].scene, _base(parent, choices, index)
            if scene.held in scene.things and scene.fits(scene.held, s.Which(words)):
                counts[choices[index].demo, base] = 1 + scene.count_on(base, words, None)
        capacities[words] = max(Counter(counts.values()).items())  # with how many were filled
    (most, filled), (own_most, own_filled) = capacities.values()
    numbers = choices[seed].scene.appearances[_base(parent, choices, seed)].numbers
    is_by_kind = own_most < most and own_filled >= filled
    for words, (count, _) in capacities.items():
        cost = OF_KIND * (bool(words) != is_by_kind)
        if count > 1:
            yield _with(parent, room=(words, count)), ROOM + cost
        for key, value in numbers.items():
            if value.is_integer():
                yield _with(parent, room=(words, key)), ROOM_BY + cost


def _ordered(parent: TargetOption, choices: Choices, seed: int) -> Iterator[TargetOption]:
    which = _with(parent)
    if not parent.is_ambiguous:
        return
    numbers = choices[seed].scene.appearances[_base(parent, choices, seed)].numbers
    orders = [s.Order(key, down) for key in (*numbers, PILE) for down in (False, True)]
    for order in dict.fromkeys([*orders, s.Order(DISTANCE), *POSITIONS]):
        found = _firsts(parent, order, choices, seed)
        decided = sum(len(names) < len(parent.found[index]) for index, names in found.items())
        is_partial = len(found) < len(parent.found)
        if decided < 1 + is_partial or (
            is_partial and (which.first or order.attribute in (PILE, DISTANCE))
        ):
            continue
        # The emptiest or the nearest leaves ties that do not matter. Another order explains none.
        is_free = order in (s.Order(PILE), s.Order(DISTANCE)) and decided > 1
        first = structs.replace(which.first, then=order) if which.first else order
        cost = SUPPORT if order.attribute in numbers and not which.first else ORDER
        has_labels = is_free and _has_labels(parent, choices)
        yield TargetOption(
            _with(parent, first=first),
            parent.cost + cost + LABELLED * has_labels,
            found,
            parent.is_free or is_free,
            parent.has_labels or has_labels,
        )


def _firsts(
    parent: TargetOption, order: s.Order, choices: Choices, seed: int
) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    allowed = MAX_MISSES if len(parent.found) <= 3 * MAX_MISSES else 0
    for tried, index in enumerate(dict.fromkeys([seed, *parent.found]), 1):
        scene, roles = choices[index].scene, choices[index].roles
        names = scene.foremost(parent.found[index], order, roles)
        base = _base(parent, choices, index)
        if base in names and scene.rank(base, order, roles) < math.inf:
            found[index] = names
        elif index == seed or tried - len(found) > allowed:
            return {}
    return found
