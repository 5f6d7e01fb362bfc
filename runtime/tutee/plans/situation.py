"""The world as plans see it: things, what is on what, what is held, and published features."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import filterfalse, takewhile
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.things import Appearance, Point, Thing, appearance_of, tokens
from tutee.world.objects import Value

WIDTH = 0.06  # metres, of a thing that has no `width` attribute
HIGHER = 0.004  # metres by which a thing is above what it is on, at the least
BESIDE = 0.13  # metres beyond a thing's edge
SIDE_COSINE = 0.87  # a thing is on one side of another within about 30° of that direction
# Numbers that a thing has without their being published.
PILE = "pile"  # how many others are on it
NUMBER = "number"  # the last in its name
DISTANCE = "distance"  # level, from "it"
AXES = ("x", "y")
LEVEL = 0.02  # metres by which places may differ, and come equal in an order
SIDES: dict[s.Relation, tuple[int, int]] = {
    "left of": (0, 1),
    "right of": (0, -1),
    "behind": (1, 0),
    "in front of": (-1, 0),
}
BLIND = "All that the camera showed me has gone stale. Check it, or forget what has gone."

Cell = tuple[float, float, int]  # as `Grid.cell` gives it


class Roles(NamedTuple):
    it: str | None = None
    that: str | None = None
    home: str | None = None  # what "it" was on as its turn began
    used: frozenset[tuple[str, str]] = frozenset()  # each skill so far, with its target
    turn: int = 0  # how many things the loop has taken, with "it"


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

    def width(self, name: str) -> float:
        footprint = self.things[name].footprint
        narrowest = min(footprint.length, footprint.width) if footprint else WIDTH
        return self.appearances[name].numbers.get("width", narrowest)

    def is_hollow(self, name: str) -> bool:
        thing = self.things.get(name)
        return bool(thing and thing.footprint and thing.footprint.hollow)

    @cached_property
    def support(self) -> dict[str, str]:
        """What each thing is directly on or in: the highest one that lies beneath it."""
        (names, places), (_, radii, is_over) = self._places, self._geometry
        if not names:
            return {}
        rise = places[:, 2, None] - places[:, 2]
        # A camera cannot tell a thin bottom from the table, so it sees a bin's load level with it.
        hollow = np.array([*map(self.is_hollow, names)])
        is_in = hollow & ~hollow[:, None] & (radii[:, None] <= radii) & (rise > -HIGHER)
        rise[~(is_over & (is_in | (rise > HIGHER)))] = math.inf
        nearest = rise.argmin(axis=1)
        upper = np.flatnonzero(rise[np.arange(len(names)), nearest] < math.inf)
        return {names[i]: names[j] for i, j in np.c_[upper, nearest[upper]].tolist()}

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

    def pile(self, name: str) -> Sequence[str]:
        return self.above.get(name, ())

    def count_on(self, name: str, words: str, but: str | None) -> int:
        wanted = tokens(words)
        return sum(n != but and wanted <= self.appearances[n].tokens for n in self.pile(name))

    def free_cell(self, origin: str, grid: s.Grid, but: str | None = None) -> Cell | None:
        cells, _, free = self._fill(origin, grid, but)
        return cells[free] if free < len(cells) else None

    def is_in_grid(self, name: str, origin: str, grid: s.Grid) -> bool:
        """In a cell that comes no later than the first one that others leave free."""
        names = self._places[0]
        _, occupancy, free = self._fill(origin, grid, name)
        return name in names and bool(occupancy[: free + 1, names.index(name)].any())

    def _fill(self, origin: str, grid: s.Grid, but: str | None) -> tuple[list[Cell], Array, int]:
        """The grid's cells, which things lie at each (cells, things), and the first free one."""
        (names, places), (cells, array) = self._places, _cells(grid, len(self.things))
        if (origin, grid) not in self._occupancies:
            x, y = (places[:, i] - self.things[origin].place[i] - array[:, i, None] for i in (0, 1))
            near = x * x + y * y <= (min(WIDTH, math.hypot(*grid.along)) / 2) ** 2
            near[:, [names.index(n) for n in (origin, *self.beneath(origin)) if n in names]] = False
            self._occupancies[origin, grid] = near
        near = self._occupancies[origin, grid]
        counts = near.sum(axis=1) - (near[:, names.index(but)] if but in names else 0)
        return cells, near, int(np.append(counts <= array[:, 2], True).argmax())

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
        last = min(map(known.__getitem__, names)) + _level(order)
        firsts = sorted([name for name in names if known[name] <= last], key=known.__getitem__)
        return self.foremost(firsts, order.then, roles) if order.then else firsts

    def ranked(
        self, names: Iterable[str], order: s.Order, roles: Roles = NO_ROLES
    ) -> list[list[str]]:
        """In groups that come equal."""
        level = _level(order)
        ranks = {name: self.rank(name, order, roles) for name in names}
        groups: list[list[str]] = []
        for name in sorted(ranks, key=ranks.__getitem__):
            if groups and ranks[name] <= ranks[groups[-1][0]] + level:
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

    @cached_property
    def _occupancies(self) -> dict[tuple[str, s.Grid], Array]:
        return {}

    @cached_property
    def _places(self) -> tuple[list[str], np.ndarray]:
        """Of what is not held."""
        names = [name for name in self.things if name != self.held]
        return names, np.array([self.things[name].place for name in names], float).reshape(-1, 3)

    @cached_property
    def _geometry(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of what is not held: the squares of the level distances between them, their radii, and
        whether each row's middle is within each column's outline."""
        names, places = self._places
        x, y = (places[:, None, axis] - places[:, axis] for axis in (0, 1))
        squares, radii = x * x + y * y, np.maximum([self.width(name) for name in names], WIDTH) / 2
        is_over = squares <= radii**2
        for column, name in enumerate(names):
            if footprint := self.things[name].footprint:
                is_over[:, column] |= footprint.covers(places[:, :2] - places[column, :2])
        return squares, radii, is_over

    @cached_property
    def _beside(self) -> dict[str, dict[str, s.Relation]]:
        (names, places), (squares, radii, is_over) = self._places, self._geometry
        near, other = np.nonzero(~is_over & (squares <= (radii + BESIDE) ** 2))
        leanings = (places[near, :2] - places[other, :2]) @ np.transpose([*SIDES.values()])
        pairs, sides = np.nonzero(leanings > SIDE_COSINE * np.sqrt(squares[near, other, None]))
        beside: dict[str, dict[str, s.Relation]] = defaultdict(dict)
        relations = list(SIDES)
        for i, j, side in np.c_[near[pairs], other[pairs], sides].tolist():
            beside[names[i]][names[j]] = relations[side]
        return beside


@lru_cache(64)
def _cells(grid: s.Grid, most: int) -> tuple[list[Cell], Array]:
    cells = [cell for cell in takewhile(bool, map(grid.cell, range(most))) if cell]
    return cells, np.array(cells).reshape(-1, 3)


def _level(order: s.Order) -> float:
    return LEVEL if order.attribute in (*AXES, DISTANCE) else 0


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
