"""One thing as plans see it: the words and numbers that describe it, its place and its outline."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.world.objects import EMPTY_WORDS, trait, words_in

Point = tuple[float, float, float]


@lru_cache(4096)
def tokens(words: str) -> frozenset[str]:
    return frozenset(words_in(words) - EMPTY_WORDS)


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


class Footprint(Struct, frozen=True, array_like=True):
    """Of a thing that was published with a size."""

    length: float
    width: float
    yaw: float
    hollow: bool = False

    def covers(self, offsets: Array) -> np.ndarray:
        """For (n, 2) level offsets from its middle."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        along, across = np.abs(offsets @ [[cos, -sin], [sin, cos]]).T
        return np.asarray((along <= self.length / 2) & (across <= self.width / 2))


class Thing(Struct, frozen=True, omit_defaults=True):
    place: Point  # metres, in the base frame; for a container, of its floor
    attributes: dict[str, str] = {}
    footprint: Footprint | None = None
