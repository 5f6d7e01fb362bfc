"""Where things stand to each other: on, in, beside, or in the cells of a grid."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.plans import steps as s
from tutee.plans.things import Appearance, Point, Thing, appearance_of, tokens

WIDTH = 0.06  # metres, of a thing that has no `width` attribute
HIGHER = 0.004  # metres by which a thing is above what it is on, at the least
BESIDE = 0.13  # metres beyond a thing's edge
SIDE_COSINE = 0.87  # a thing is on one side of another within about 30° of that direction
SIDES: dict[s.Relation, tuple[int, int]] = {
    "left of": (0, 1),
    "right of": (0, -1),
    "behind": (1, 0),
    "in front of": (-1, 0),
}
Cell = tuple[float, float, int]  # as `Grid.cell` gives it


def relation_of(offset: Point | np.ndarray) -> s.Relation | None:
    """How something stands to a thing of the usual width, when it is this far from it."""
    x, y, z = offset
    if (away := math.hypot(x, y)) <= WIDTH / 2:
        return "on" if z > HIGHER else None
    if away > WIDTH / 2 + BESIDE:
        return None
    sides = (name for name, (a, b) in SIDES.items() if a * x + b * y > SIDE_COSINE * away)
    return next(sides, None)


class ThingLayout(Struct, frozen=True, dict=True):
    """Things at one moment. Each relation is worked out once, when it is first asked for."""

    things: dict[str, Thing]
    held: str | None = None

    @cached_property
    def appearances(self) -> dict[str, Appearance]:
        return {
            n: appearance_of(n, tuple(each.attributes.items())) for n, each in self.things.items()
        }

    @property
    def kinds(self) -> set[str]:
        return {each.kind for each in self.appearances.values()}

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
