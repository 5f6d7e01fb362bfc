"""The world as plans see it: things, what is on what, what is held, and published features."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.world.objects import EMPTY_WORDS, Value, trait

WIDTH = 0.06  # metres, of a thing that has no `width` attribute
HIGHER = 0.004  # metres by which a thing is above what it is on, at the least
BESIDE = 0.13  # metres beyond a thing's edge
SIDE_COSINE = 0.87  # a thing is on one side of another within about 30° of that direction
PILE = "pile"  # a number that every thing has: how many others are on it
SIDES: dict[s.Relation, tuple[int, int]] = {
    "left of": (0, 1),
    "right of": (0, -1),
    "behind": (1, 0),
    "in front of": (-1, 0),
}
BLIND = "All that the camera showed me has gone stale. Check it, or forget what has gone."

Point = tuple[float, float, float]


@lru_cache(4096)
def tokens(words: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+", words.casefold())) - EMPTY_WORDS


class Appearance(NamedTuple):
    """What a thing is like, wherever it is."""

    kind: str
    traits: tuple[str, ...]  # the kind, then its other words
    numbers: dict[str, float]
    tokens: frozenset[str]  # all that words can match, with any numbers in its name

    def __str__(self) -> str:
        return " ".join([*self.traits[1:], self.kind])


@lru_cache(4096)
def appearance_of(name: str, attributes: tuple[tuple[str, str], ...] = ()) -> Appearance:
    """`width=0.2` is a number, `kind=cup` its kind, and any other attribute a word."""
    named = [word for word in re.findall(r"[^\W\d_]{2,}", name.casefold()) if tokens(word)]
    kind, words, numbers = named[-1] if named else "thing", [], {}
    for attribute, value in attributes:
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", value):
            numbers[attribute] = float(value)
        elif attribute == "kind":
            kind = value.casefold()
        else:
            words.append(trait(attribute, value).casefold())
    traits = tuple(dict.fromkeys([kind, *filter(tokens, words), *named]))
    return Appearance(kind, traits, numbers, tokens(" ".join([name, *traits])))


class Thing(Struct, frozen=True):
    place: Point  # metres, in the base frame; for a container, of its floor
    attributes: dict[str, str] = {}


class Roles(NamedTuple):
    it: str | None = None
    that: str | None = None


NO_ROLES = Roles()


def relation_of(offset: Point | np.ndarray, width: float = WIDTH) -> s.Relation | None:
    """How something stands to a thing of this width, when it is this far from it."""
    x, y, z = offset
    if (away := math.hypot(x, y)) <= max(width, WIDTH) / 2:
        return "on" if z > HIGHER else None
    if away > width / 2 + BESIDE:
        return None
    sides = (name for name, (a, b) in SIDES.items() if a * x + b * y > SIDE_COSINE * away)
    return next(sides, None)


class Situation(Struct, frozen=True, dict=True):
    things: dict[str, Thing]
    held: str | None = None
    features: dict[str, Value] = {}
    is_blind: bool = False  # the camera has gone quiet, so that what is not seen may still be there

    @cached_property
    def appearances(self) -> dict[str, Appearance]:
        return {
            n: appearance_of(n, tuple(each.attributes.items())) for n, each in self.things.items()
        }

    @property
    def kinds(self) -> set[str]:
        return {each.kind for each in self.appearances.values()}

    def width(self, name: str) -> float:
        return self.appearances[name].numbers.get("width", WIDTH)

    @cached_property
    def support(self) -> dict[str, str]:
        """What each thing is directly on or in: the highest one that lies beneath it."""
        names, offsets, away, radii = self._geometry
        beneath = (away <= radii) & (offsets[..., 2] > HIGHER)
        if not names:
            return {}
        nearest = np.where(beneath, offsets[..., 2], np.inf).argmin(axis=1)
        return {names[i]: names[j] for i, j in enumerate(nearest) if beneath[i, j]}

    def beneath(self, name: str) -> Iterator[str]:
        """The pile under a thing, from the top down."""
        while name in self.support:
            yield (name := self.support[name])

    @cached_property
    def above(self) -> Mapping[str, list[str]]:
        """The pile on each thing that has one."""
        piles = defaultdict(list)
        for name in self.support:
            for under in self.beneath(name):
                piles[under].append(name)
        return dict(piles)

    def top_of(self, name: str, but: str | None = None) -> str:
        pile = [each for each in self.above.get(name, ()) if each != but]
        return max(pile, key=lambda each: self.things[each].place[2], default=name)

    def related(self, name: str, relation: s.Relation) -> list[str]:
        """The things that this one is on, or left of, and so on."""
        if relation == "on":
            return list(self.beneath(name))
        return [other for other, each in self._beside.get(name, {}).items() if each == relation]

    def find(self, which: s.Which, roles: Roles = NO_ROLES) -> list[str]:
        if which.role:
            name = getattr(roles, which.role)
            return [name] if name in self.things else []
        found = self._matching(which.words, which.without)
        if which.name:
            found = [name for name in found if name == which.name]
        if which.on:
            bases = set(self.find(which.on, roles))
            found = [name for name in found if not bases.isdisjoint(self.beneath(name))]
        if which.within:
            attribute, low, high = which.within
            low, high = -math.inf if low is None else low, math.inf if high is None else high
            found = [name for name in found if low < self.number(name, attribute) <= high]
        if which.same:
            wanted = self._attribute(roles.it, which.same)
            found = [n for n in found if wanted and self._attribute(n, which.same) == wanted]
        if which.free:
            taken = self._occupants(*which.free)
            found = [name for name in found if all(n == roles.it for n in taken.get(name, ()))]
        if which.first and found:
            ranks = [self.rank(name, which.first) for name in found]
            least = min(ranks)
            found = [name for name, rank in zip(found, ranks, strict=True) if rank == least]
        return found

    def targets(self, which: s.Which, roles: Roles = NO_ROLES) -> list[str]:
        """As `find`, but a description never means "it" itself."""
        return [name for name in self.find(which, roles) if which.role or name != roles.it]

    def number(self, name: str, attribute: str) -> float:
        if attribute == PILE:
            return len(self.above.get(name, ()))
        return self.appearances[name].numbers.get(attribute, math.nan)

    def rank(self, name: str, order: s.Order) -> float:
        """The lowest comes first. What lacks the attribute comes last."""
        if order.values:
            value = self._attribute(name, order.attribute)
            return order.values.index(value) if value in order.values else math.inf
        number = self.number(name, order.attribute)
        return math.inf if math.isnan(number) else -number if order.descending else number

    def holds(self, test: s.Condition, roles: Roles = NO_ROLES) -> bool:
        """Raises InputError if it turns on a feature that is not being published."""
        if self.is_blind and not isinstance(test, s.Reads | s.Holding):
            raise InputError(BLIND, "stale_object")
        match test:
            case s.There(which):
                truth = bool(self.targets(which, roles))
            case s.Is(which, words):
                truth = any(
                    tokens(words) <= self.appearances[n].tokens for n in self.find(which, roles)
                )
            case s.Placed(which, relation, other):
                near = {o for n in self.find(which, roles) for o in self.related(n, relation)}
                truth = bool(near) and not near.isdisjoint(self.find(other, roles))
            case s.Covered(which):
                truth = any(name in self.above for name in self.find(which, roles))
            case s.Holding(which):
                truth = self.held in self.find(which, roles)
            case s.Reads(feature, wanted, above) if feature in self.features:
                value = self.features[feature]
                numeric = not isinstance(value, str) and not isinstance(wanted, str)
                truth = numeric and float(value) > float(wanted) if above else value == wanted
            case s.Reads(feature):
                raise InputError(f"Nothing is telling me about {feature}.", "missing_feature")
            case s.Wanted():
                raise InputError("Only an `if` or an `until` can ask the teacher.", "bad_macro")
        return truth != test.negated

    def _attribute(self, name: str | None, attribute: str) -> str | None:
        thing = self.things.get(name or "")
        return thing.attributes.get(attribute) if thing else None

    def _matching(self, words: str, without: tuple[str, ...]) -> list[str]:
        if (words, without) not in self._matches:
            wanted, unwanted = tokens(words), [tokens(each) for each in without]
            self._matches[words, without] = [
                name
                for name, appearance in self.appearances.items()
                if wanted <= appearance.tokens
                and not any(each <= appearance.tokens for each in unwanted)
            ]
        return self._matches[words, without]

    def _occupants(self, relation: s.Relation, words: str) -> dict[str, list[str]]:
        """For each thing, those with these words that are directly on it, or beside it."""
        if (relation, words) not in self._occupied:
            occupants = self._occupied[relation, words] = {}
            for name in self._matching(words, ()):
                for other in self.related(name, relation)[: 1 if relation == "on" else None]:
                    occupants.setdefault(other, []).append(name)
        return self._occupied[relation, words]

    @cached_property
    def _matches(self) -> dict[tuple[str, tuple[str, ...]], list[str]]:
        return {}

    @cached_property
    def _occupied(self) -> dict[tuple[str, str], dict[str, list[str]]]:
        return {}

    @cached_property
    def _geometry(self) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
        """Of what is not held: names, offsets [of, from], their level lengths, and radii."""
        names = [name for name in self.things if name != self.held]
        places = np.array([self.things[name].place for name in names]).reshape(-1, 3)
        offsets = places[:, None] - places
        radii = np.maximum([self.width(name) for name in names], WIDTH) / 2
        return names, offsets, np.hypot(offsets[..., 0], offsets[..., 1]), radii

    @cached_property
    def _beside(self) -> dict[str, dict[str, s.Relation | None]]:
        names, offsets, away, radii = self._geometry
        beside: dict[str, dict[str, s.Relation | None]] = defaultdict(dict)
        near = (radii < away) & (away <= radii + BESIDE)
        for (i, j), offset in zip(np.argwhere(near).tolist(), offsets[near].tolist(), strict=True):
            beside[names[i]][names[j]] = relation_of(offset, self.width(names[j]))
        return beside


class Event(Struct, frozen=True):
    """One action that was seen done. A skill's target is an object's name."""

    action: s.Action
    before: Situation
    after: Situation

    @property
    def target(self) -> str | None:
        target = self.action.target if isinstance(self.action, s.Run) else None
        return target if isinstance(target, str) and target in self.before.things else None

    @property
    def grasped(self) -> str | None:
        return self.after.held if self.after.held != self.before.held else None

    @property
    def released(self) -> str | None:
        return self.before.held if self.after.held != self.before.held else None

    @property
    def placed(self) -> tuple[s.Relation, str] | None:
        """Where what was let go has come to be: by the target, or else on whatever it fell."""
        if not (load := self.released):
            return None
        other = self.target or self.after.support.get(load)
        relations: tuple[s.Relation, ...] = ("on", *SIDES)
        return next(
            ((r, other) for r in relations if other and other in self.after.related(load, r)), None
        )
