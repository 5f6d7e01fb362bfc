"""Sentence patterns, and a chart that matches them in polynomial time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from tutee.speech.language.vocabulary import Names
from tutee.speech.language.words import Words, bare

Fields = tuple[tuple[str, object], ...]
Matches = dict[int, Fields]  # where a match ends: what it captured. Preferred matches come first.


ANY, NOTHING = "<any>", ""  # among the words that a pattern can open with


@dataclass(eq=False)
class FixedWord:
    said: str
    key: str

    def __post_init__(self) -> None:
        self.openers: frozenset[str] = frozenset([self.key])


@dataclass(eq=False)
class Chain:
    parts: list["Pattern"]

    def __post_init__(self) -> None:
        found = frozenset([NOTHING])
        for part in self.parts:
            if NOTHING in found:
                found = (found - {NOTHING}) | part.openers
        self.openers: frozenset[str] = found


@dataclass(eq=False)
class Either:
    options: list["Pattern"]

    def __post_init__(self) -> None:
        self.openers: frozenset[str] = frozenset().union(
            *(option.openers for option in self.options)
        )


@dataclass(eq=False)
class Repeat:
    """Any number of times, or none."""

    part: "Pattern"

    def __post_init__(self) -> None:
        self.openers: frozenset[str] = self.part.openers | {NOTHING}


@dataclass(eq=False)
class KnownName:
    """A name from the vocabulary."""

    field: str
    slot: str

    def __post_init__(self) -> None:
        self.openers: frozenset[str] = frozenset([f"<{self.slot}>"])


@dataclass(eq=False)
class Free:
    """Any words, as few as will do. Captures their positions as a slice."""

    field: str
    openers = frozenset([ANY])


@dataclass(eq=False)
class Capture:
    """A value made from the words and fields that `part` matched. None rejects the match."""

    field: str
    part: "Pattern"
    value: Callable[["Chart", slice, Fields], object]

    def __post_init__(self) -> None:
        self.openers: frozenset[str] = self.part.openers


Pattern = FixedWord | Chain | Either | Repeat | KnownName | Free | Capture


class Chart:
    """The matches in one utterance. Only the preferred reading of each stretch is kept."""

    def __init__(
        self, words: Words, names: Mapping[str, Names], pauses: Iterable[int] = ()
    ) -> None:
        self.words = words
        self.pauses = frozenset(pauses)  # the positions of words that follow a comma or the like
        self._keys = bare(words)
        self._names = names
        # What a pattern must be able to open with, to match at each position.
        self._openings = [
            {key, ANY, NOTHING, *(f"<{slot}>" for slot in names if key in names[slot].openers)}
            for key in self._keys
        ] + [{NOTHING}]
        self._seen: dict[tuple[Pattern, int], Matches] = {}

    def whole(self, pattern: Pattern) -> Fields | None:
        return self.match(pattern, 0).get(len(self.words))

    def match(self, pattern: Pattern, start: int) -> Matches:
        if self._openings[start].isdisjoint(pattern.openers):
            return {}
        if type(pattern) is FixedWord:
            return {start + 1: ()}
        found = self._seen.get((pattern, start))
        if found is None:
            found = self._seen[pattern, start] = self._search(pattern, start)
        return found

    def _search(self, pattern: Pattern, start: int) -> Matches:
        found: Matches = {}
        match pattern:
            case Chain(parts):
                found = {start: ()}
                for part in parts:
                    if not (found := self._extend(found, part)):
                        break
            case Either(options):
                for option in options:
                    for end, fields in self.match(option, start).items():
                        found.setdefault(end, fields)
            case Capture(field, part, make):
                for end, fields in self.match(part, start).items():
                    if (value := make(self, slice(start, end), fields)) is not None:
                        found[end] = ((field, value),)
            case Repeat(part):
                fresh: Matches = {start: ()}
                while fresh:
                    found = fresh | found
                    further = self._extend(fresh, part)
                    fresh = {end: fields for end, fields in further.items() if end not in found}
            case KnownName(field, slot):
                names = self._names[slot]
                for end in range(min(start + names.longest, len(self._keys)), start, -1):
                    if (name := names.meanings.get(self._keys[start:end])) is not None:
                        found[end] = ((field, name),)
            case Free(field):
                for end in range(start + 1, len(self._keys) + 1):
                    found[end] = ((field, slice(start, end)),)
        return found

    def _extend(self, matches: Matches, part: Pattern) -> Matches:
        longer: Matches = {}
        for middle, before in matches.items():
            for end, after in self.match(part, middle).items():
                if end not in longer:
                    longer[end] = before + after
        return longer
