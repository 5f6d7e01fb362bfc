"""A simulated table. Things are grasped, carried, and come to rest on whatever is below them.

Things feel no forces, and do not collide. The top is the plane z = 0 of the arm's base.
"""

import math
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from tutee.errors import InputError
from tutee.plans.layout import WIDTH
from tutee.plans.situation import Situation
from tutee.plans.steps import Name, Number
from tutee.plans.things import Appearance, Point, Thing, appearance_of

HEIGHT = 0.04  # metres, of every thing; its place is half-way up
FLOOR = 0.01  # how far above a hollow thing's place its contents lie
REACH = 0.02  # from the tool to a thing that the fingers close on
WIDEST = 0.08  # that fits between them
ROLL = 0.07  # how far a thing falls from a ball that it was put on


class Item(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    at: tuple[Number, Number]  # x and y; it lands on the items before it
    attributes: Annotated[dict[Name, Name], Meta(max_length=16)] = {}
    hollow: bool = False  # things go in it, side by side


class Table:
    """Owns where each item is, and which is held."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items: dict[str, Item] = {}
        self.places: dict[str, Point] = {}
        self.held: str | None = None
        self._appearances: dict[str, Appearance] = {}
        self._hold = (0.0, 0.0, 0.0)  # from the tool to what it holds
        for item in items:
            self.add(item)

    def add(self, item: Item) -> None:
        if item.name in self.items:
            raise InputError("Two items on the table have one name. Give each its own.")
        self.items[item.name] = item
        self._appearances[item.name] = appearance_of(item.name, tuple(item.attributes.items()))
        self._drop(item.name, *item.at)

    def remove(self, name: str) -> None:
        """Whatever lay on it stays where it is."""
        for known in (self.items, self.places, self._appearances):
            known.pop(name, None)
        if self.held == name:
            self.held = None

    def situation(self) -> Situation:
        things = {n: Thing(place, self.items[n].attributes) for n, place in self.places.items()}
        return Situation(things, self.held)

    def close(self, tool: Sequence[float]) -> bool:
        """Whether the fingers took hold. They cannot of what is wide, or has something on it."""
        near = [name for name, place in self.places.items() if math.dist(place, tool) <= REACH]
        covered = self.situation().above
        free = [name for name in near if name not in covered and self._width(name) <= WIDEST]
        if free and not self.held:
            self.held = min(free, key=lambda name: math.dist(self.places[name], tool))
            x, y, z = self.places[self.held]
            self._hold = (x - tool[0], y - tool[1], z - tool[2])
        return self.held is not None

    def carry(self, tool: Sequence[float]) -> None:
        if self.held:
            x, y, z = self._hold
            self.places[self.held] = (tool[0] + x, tool[1] + y, tool[2] + z)

    def open(self) -> None:
        if name := self.held:
            self.held = None
            self._drop(name, *self.places[name][:2])

    def _drop(self, name: str, x: float, y: float) -> None:
        below = [
            other
            for other, place in self.places.items()
            if other != name and math.dist(place[:2], (x, y)) <= max(self._width(other), WIDTH) / 2
        ]
        hollow = [other for other in below if self.items[other].hollow]
        base = max(hollow or below, key=lambda other: self.places[other][2], default=None)
        if base is None:
            self.places[name] = (x, y, HEIGHT / 2)
        elif "ball" in self._appearances[base].tokens and not hollow:
            self._drop(name, self.places[base][0] + self._width(base) / 2 + ROLL, y + ROLL)
        else:
            self.places[name] = (x, y, self.places[base][2] + (FLOOR if hollow else HEIGHT))

    def _width(self, name: str) -> float:
        return self._appearances[name].numbers.get("width", WIDTH)
