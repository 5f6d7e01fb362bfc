"""The world as plans see it, and how one action changed it."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from msgspec import Struct, field, structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.layout import SIDES, ThingLayout
from tutee.plans.things import tokens
from tutee.world.objects import Value

# Numbers that a thing has without their being published.
PILE = "pile"  # how many others are on it
NUMBER = "number"  # the last in its name
DISTANCE = "distance"  # from "it", across the table
AXES = ("x", "y")
SAME_PLACE = 0.02  # metres by which places may differ, and come equal in an order
BLIND = "All that the camera showed me has gone stale. Check it, or forget what has gone."


class Roles(NamedTuple):
    it: str | None = None
    that: str | None = None
    home: str | None = None  # what "it" was on as its turn began
    used: frozenset[tuple[str, str]] = frozenset()  # each skill so far, with its target
    turn: int = 0  # how many things the loop has taken, with "it"


NO_ROLES = Roles()


class Situation(ThingLayout, frozen=True, dict=True):
    """A layout with the published features. It finds the things that a description fits, ranks
    them, and tests conditions."""

    features: dict[str, Value] = field(default_factory=dict)
    is_blind: bool = False  # the camera has gone quiet, so that what is not seen may still be there

    def reuse(self, earlier: "Situation") -> "Situation":
        """Itself, with what has been or will be worked out about a scene with the same things."""
        if self == earlier:
            return earlier
        if self.things.keys() == earlier.things.keys() and all(
            each.attributes == earlier.things[name].attributes for name, each in self.things.items()
        ):
            self.__dict__.update(appearances=earlier.appearances, _matches=earlier._matches)
            if (self.things, self.held) == (earlier.things, earlier.held):
                self.__dict__.update(support=earlier.support, above=earlier.above)
        return self

    def find(self, which: s.Which, roles: Roles = NO_ROLES) -> list[str]:
        found = self._matching(which.words, which.without)
        if which.role:
            found = [name] if (name := getattr(roles, which.role)) in found else []
        if which.name:
            found = [name for name in found if name == which.name]
        for base, is_wanted in ((which.on, True), (which.off, False)):
            if base:
                piled = {name for each in self.find(base, roles) for name in self.pile(each)}
                found = [name for name in found if (name in piled) == is_wanted]
        if which.ranges:
            if (key := (which.ranges, which.outside)) not in self._in_ranges:
                self._in_ranges[key] = self._admitted(which)
            found = [name for name in found if name in self._in_ranges[key]]
        if which.same:
            wanted = self.attribute(roles.it, which.same)
            found = [n for n in found if wanted and self.attribute(n, which.same) == wanted]
        if which.named_by:
            words = tokens(self.attribute(roles.it, which.named_by) or "")
            found = [name for name in found if words and words <= self.appearances[name].tokens]
        found = self._not_used_up(found, which, roles)
        return self.foremost(found, which.first, roles) if which.first and found else found

    def fits(self, name: str, which: s.Which) -> bool:
        """As `name in find(which)`, but quicker for words alone."""
        appearance = self.appearances[name]
        if not tokens(which.words) <= appearance.tokens:
            return False
        if which == s.Which(which.words, without=which.without):
            return not any(tokens(words) <= appearance.tokens for words in which.without)
        return name in self.find(which)

    def _admitted(self, which: s.Which) -> set[str]:
        """The things that meet its ranges."""
        keys = [key for key, _, _ in which.ranges]
        if not {PILE, NUMBER, *AXES}.intersection(keys):
            return {name for name, each in self.appearances.items() if which.admits(each.numbers)}
        numbers = {name: {key: self.number(name, key) for key in keys} for name in self.things}
        return {
            n
            for n, own in numbers.items()
            if not math.isnan(sum(own.values())) and which.admits(own)
        }

    def _not_used_up(self, found: list[str], which: s.Which, roles: Roles) -> list[str]:
        if which.free:
            taken = self._occupants(*which.free)
            found = [name for name in found if taken.get(name, [roles.it]) == [roles.it]]
        if which.room:
            words, most = which.room
            found = [
                name
                for name in found
                if self.count_on(name, words, roles.it)
                < (self.number(name, most) if isinstance(most, str) else most)
            ]
        if which.unused:
            found = [name for name in found if (which.unused, name) not in roles.used]
        if which.grid:
            found = [name for name in found if self.free_cell(name, which.grid, roles.it)]
        return found

    def targets(self, which: s.Which, roles: Roles = NO_ROLES) -> list[str]:
        """As `find`, but a description never means "it" itself."""
        return [name for name in self.find(which, roles) if which.role or name != roles.it]

    def aims(self, which: s.Which, found: list[str], it: str | None) -> list[str]:
        """What a step is aimed at, for each of the targets that were found."""
        return [self.top_of(name, but=it) for name in found] if which.top else found

    def attribute(self, name: str | None, attribute: str) -> str | None:
        thing = self.things.get(name or "")
        if thing and attribute == NUMBER and attribute not in thing.attributes:
            digits = re.findall(r"\d+", name or "")
            return str(int(digits[-1])) if digits else None
        return thing.attributes.get(attribute) if thing else None

    def number(self, name: str, attribute: str, roles: Roles = NO_ROLES) -> float:
        """NaN if it has none."""
        numbers, place = self.appearances[name].numbers, self.things[name].place
        if attribute == PILE:
            return len(self.pile(name))
        if attribute in numbers:
            return numbers[attribute]
        if attribute in AXES:
            return place[AXES.index(attribute)]
        if attribute == DISTANCE and roles.it in self.things:
            return math.dist(place[:2], self.things[roles.it].place[:2])
        digits = self.attribute(name, NUMBER) if attribute == NUMBER else None
        return float(digits) if digits and digits.isdecimal() else math.nan

    def rank(self, name: str, order: s.Order, roles: Roles = NO_ROLES) -> float:
        """The lowest comes first. What lacks the attribute comes last."""
        if order.values:
            value = self.attribute(name, order.attribute)
            return order.values.index(value) if value in order.values else math.inf
        number = self.number(name, order.attribute, roles)
        return math.inf if math.isnan(number) else -number if order.descending else number

    def foremost(self, names: Sequence[str], order: s.Order, roles: Roles = NO_ROLES) -> list[str]:
        """The first of `ranked`, but quicker."""
        key = order, roles.it
        if (known := self._ranks.get(key)) is None:
            known = self._ranks[key] = {}
        for name in filterfalse(known.__contains__, names):
            known[name] = self.rank(name, order, roles)
        last = min(map(known.__getitem__, names)) + _tie_tolerance(order)
        firsts = sorted([name for name in names if known[name] <= last], key=known.__getitem__)
        return self.foremost(firsts, order.then, roles) if order.then else firsts

    def ranked(
        self, names: Iterable[str], order: s.Order, roles: Roles = NO_ROLES
    ) -> list[list[str]]:
        """In groups that come equal."""
        tolerance = _tie_tolerance(order)
        ranks = {name: self.rank(name, order, roles) for name in names}
        groups: list[list[str]] = []
        for name in sorted(ranks, key=ranks.__getitem__):
            if groups and ranks[name] <= ranks[groups[-1][0]] + tolerance:
                groups[-1].append(name)
            else:
                groups.append([name])
        if then := order.then:
            return [part for group in groups for part in self.ranked(group, then, roles)]
        return groups

    def holds(self, test: s.Condition, roles: Roles = NO_ROLES) -> bool:
        """Raises InputError if it turns on a feature that is not being published."""
        if self.is_blind and not isinstance(test, s.Reads | s.Holding | s.Counted):
            raise InputError(BLIND, "stale_object")
        match test:
            case s.There(which):
                truth = bool(self.targets(which, roles))
            case s.Is(which, words):
                truth = any(
                    tokens(words) <= self.appearances[n].tokens for n in self.find(which, roles)
                )
            case s.Placed(which, _, s.Which(grid=s.Grid() as grid) as other):
                origins = self.find(structs.replace(other, grid=None), roles)
                truth = any(
                    self.is_in_grid(n, o, grid) for n in self.find(which, roles) for o in origins
                )
            case s.Placed(which, relation, other):
                near = {o for n in self.find(which, roles) for o in self.related(n, relation)}
                truth = bool(near) and not near.isdisjoint(self.find(other, roles))
            case s.Covered(which):
                truth = any(name in self.above for name in self.find(which, roles))
            case s.Holding(which):
                truth = self.held in self.find(which, roles)
            case s.Reads(feature) if feature in self.features:
                truth = _reads(test, self.features[feature])
            case s.Reads(feature):
                raise InputError(f"Nothing is telling me about {feature}.", "missing_feature")
            case s.Counted(every):
                truth = roles.turn > 0 and roles.turn % every == 0
            case s.Wanted():
                raise InputError("Only an `if` or an `until` can ask the teacher.", "bad_macro")
        return truth != test.negated

    def _matching(self, words: str, without: tuple[str, ...]) -> list[str]:
        if (words, without) not in self._matches:
            wanted, unwanted = tokens(words), [tokens(each) for each in without]
            self._matches[words, without] = [
                name
                for name, appearance in self.appearances.items()
                if wanted <= appearance.tokens
                and not (unwanted and any(each <= appearance.tokens for each in unwanted))
            ]
        return self._matches[words, without]

    def _occupants(self, relation: s.Relation, words: str) -> dict[str, list[str]]:
        """For each thing, those with these words that are directly on it, or beside it."""
        if (relation, words) not in self._occupied:
            occupants = self._occupied[relation, words] = {}
            placed = self.support if relation == "on" else self._beside
            for name in (each for each in self._matching(words, ()) if each in placed):
                for other in (
                    [self.support[name]] if relation == "on" else self.related(name, relation)
                ):
                    occupants.setdefault(other, []).append(name)
        return self._occupied[relation, words]

    @cached_property
    def _matches(self) -> dict[tuple[str, tuple[str, ...]], list[str]]:
        return {}

    @cached_property
    def _ranks(self) -> dict[tuple[s.Order, str | None], dict[str, float]]:
        return {}

    @cached_property
    def _occupied(self) -> dict[tuple[str, str], dict[str, list[str]]]:
        return {}

    @cached_property
    def _in_ranges(self) -> dict[tuple[tuple[s.Range, ...], bool], set[str]]:
        return {}


def _tie_tolerance(order: s.Order) -> float:
    return SAME_PLACE if order.attribute in (*AXES, DISTANCE) else 0


def _reads(test: s.Reads, value: Value) -> bool:
    if not (test.above or test.below):
        return value == test.value
    if isinstance(value, str) or isinstance(test.value, str):
        raise InputError(f"{test.feature} reads {value}, which is no number.", "missing_feature")
    return value > test.value if test.above else value < test.value


class FeatureChange(Struct, frozen=True):
    """How a feature changed during a pause."""

    ago: float  # seconds from its last change to the end of the pause
    earlier: tuple[Value, ...]  # its value before that change; of a number, some, in order


class Pause(Struct, frozen=True):
    """The time from the end of one action to the beginning of the next."""

    seconds: float = 0.0
    changes: dict[str, FeatureChange] = {}


class Event(Struct, frozen=True):
    """One action that was seen done. A skill's target is an object's name."""

    action: s.Action
    before: Situation
    after: Situation
    pause: Pause = Pause()  # that it ended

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
