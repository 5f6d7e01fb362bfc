"""The order in which a loop takes its things."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tutee.plans import steps as s
from tutee.plans.description_costs import ObjectSample
from tutee.plans.situation import AXES, Situation
from tutee.plans.target_descriptions import POSITIONS

# An order that would arise by chance more often than this is no order.
CHANCE, CHANCE_IN_PILE = 0.25, 0.5
CHANCE_OF_PLACES = 0.01  # there are many orders of places and words, and most mean nothing
READING = [
    s.Order(one.attribute, one.descending, then=two)
    for one in POSITIONS
    for two in POSITIONS
    if {one.attribute, two.attribute} == {*AXES}
]


class Turns(NamedTuple):
    """The things of one demonstration that a loop would fit."""

    taken: Sequence[ObjectSample]  # in turn
    left: Sequence[ObjectSample]

    @property
    def scene(self) -> Situation:
        """With each thing as it was when it was taken, or left."""
        return Situation({n: scene.things[n] for scene, n in (*self.taken, *self.left)})


def orders_of(demos: Sequence[Turns], is_piled: bool, shows_in_result: bool) -> list[s.Order]:
    """Those that every demonstration kept, and that are unlikely to be chance; the best first.
    Places and words are tried only where the order `shows_in_result`."""
    first, scenes = demos[0].taken[0], [each.scene for each in demos]

    def chance(order: s.Order) -> float:
        pairs = zip(demos, scenes, strict=True)
        found = math.factorial(len(order.values)) or 2  # orders that could have been found
        return min(found * math.prod(_chance(order, turns, scene) for turns, scene in pairs), 1)

    numbers = [s.Order(key, down) for key in first.appearance.numbers for down in (True, False)]
    words = _orders_of_words(demos) if demos[1:] and (is_piled or shows_in_result) else []
    tiers = [(numbers + words, CHANCE_IN_PILE) if is_piled else (numbers, CHANCE)]
    if shows_in_result:
        tiers.append((words + POSITIONS + READING, CHANCE_OF_PLACES))
    for orders, most in tiers:
        chances = {order: chance(order) for order in orders}
        if kept := sorted((o for o in orders if chances[o] <= most), key=chances.__getitem__):
            return [o for o in kept if o in (kept[0], *numbers, *words)]
    return []


def _chance(order: s.Order, turns: Turns, scene: Situation) -> float:
    """That things taken at random keep to the order. Infinite if the teacher's did not."""
    if any(scene.rank(name, order) == math.inf for _, name in turns.taken):
        return math.inf
    groups, chance = scene.ranked(scene.things, order), 1.0
    for left, (_, name) in zip(range(len(scene.things), 0, -1), turns.taken, strict=False):
        if name not in groups[0]:
            return math.inf
        chance *= len(groups[0]) / left
        groups[0].remove(name)
        if not groups[0]:
            del groups[0]
    return chance


def _orders_of_words(demos: Sequence[Turns]) -> list[s.Order]:
    scene, name = demos[0].taken[0]
    keys = [
        key for key in scene.things[name].attributes if key not in scene.appearances[name].numbers
    ]
    lists = {
        key: [[x.scene.attribute(x.name, key) or "" for x in each.taken] for each in demos]
        for key in keys
    }
    return [s.Order(key, values=values) for key in keys if (values := _merged(lists[key]))[1:]]


def _merged(lists: list[list[str]]) -> tuple[str, ...]:
    """The values in an order that no list contradicts, or nothing."""
    merged: list[str] = []
    while lists := [rest for each in lists if (rest := [v for v in each if v not in merged])]:
        later = {value for each in lists for value in each if value != each[0]}
        if not (ready := [each[0] for each in lists if each[0] not in later and each[0]]):
            return ()
        merged.append(ready[0])
    return tuple(merged)
