"""A short list of phrases that holds every pair of words that the grammar lets follow each other.

Vosk turns its phrase list into a bigram model, so pairs are all that it learns. The phrases are
walks through the graph of pairs, and need not be sentences themselves. With many names,
each keeps its usual neighbours and a share of the rest; the model backs off for the others.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from itertools import count, pairwise
from typing import NamedTuple

from tutee.speech.language.patterns import (
    Capture,
    Chain,
    Either,
    FixedWord,
    Free,
    KnownName,
    Pattern,
    Repeat,
)
from tutee.speech.language.vocabulary import Names
from tutee.speech.language.words import UNKNOWN, Words, bare

_START, _END = "<s>", "</s>"
_MAX_NAMES_BESIDE_A_WORD = 40
Graph = dict[str, set[str]]


class _Ends(NamedTuple):
    """The words that a pattern can begin and end with. "{slot}" stands for a slot's names."""

    first: frozenset[str]
    last: frozenset[str]
    can_be_empty: bool

    @property
    def possible(self) -> bool:
        return self.can_be_empty or bool(self.first)


_NEVER = _Ends(frozenset(), frozenset(), False)
_EMPTY = _Ends(frozenset(), frozenset(), True)


def bigram_phrases(
    utterance: Pattern, names: Mapping[str, Names], wake_word: Words, leads: list[str]
) -> list[str]:
    """Every name can follow the wake word and the `leads`, wherever the grammar allows that."""
    sayable = {
        f"{{{slot}}}": [words for words in known.said if "".join(bare(words)).isalpha()]
        for slot, known in names.items()
    }
    follows = _pairs(_links(utterance, sayable), sayable, {_END, wake_word[-1], *leads})
    precedes: Graph = defaultdict(set)
    for word, followers in follows.items():
        for follower in followers:
            precedes[follower].add(word)
    # Most of what is said starts with the wake word, so most walks do.
    way_in = _shortest_ways(follows, _START) | _shortest_ways(follows, wake_word[0])
    way_in[_START] = []
    way_out = _shortest_ways(precedes, _END)
    unused = {word: sorted(follows[word] - {_END}) for word in sorted(way_in) if word != _END}
    ends = set(precedes[_END])
    walks = []
    for word, waiting in unused.items():
        while waiting:
            walk = list(way_in[word])
            here = word
            while unused[here] and not (here != word and here in ends):
                here = unused[here].pop()
                walk.append(here)
            walks.append(walk + way_out[here][-2:0:-1])
            ends.discard(walks[-1][-1])
    walks += [way_in[word] for word in sorted(ends)]
    return [" ".join(word for word in walk if word != _START) for walk in walks]


def _shortest_ways(graph: Graph, origin: str) -> dict[str, list[str]]:
    ways = {origin: [origin]}
    queue = deque([origin])
    while queue:
        word = queue.popleft()
        for neighbour in sorted(graph[word].difference(ways)):
            ways[neighbour] = [*ways[word], neighbour]
            queue.append(neighbour)
    return ways


def _links(utterance: Pattern, sayable: Mapping[str, list[Words]]) -> Graph:
    """The words and slots that can follow each word or slot, by Glushkov's construction."""
    links: Graph = defaultdict(set)
    seen: dict[Pattern, _Ends] = {}

    def link(before: frozenset[str], after: frozenset[str]) -> None:
        for word in before:
            links[word] |= after

    def only(word: str) -> _Ends:
        return _Ends(frozenset([word]), frozenset([word]), False)

    def chain(parts: list[_Ends]) -> _Ends:
        if not all(part.possible for part in parts):
            return _NEVER
        first, last, empty = _EMPTY
        for part in parts:
            link(last, part.first)
            first = first | part.first if empty else first
            last = last | part.last if part.can_be_empty else part.last
            empty = empty and part.can_be_empty
        return _Ends(first, last, empty)

    def ends(pattern: Pattern) -> _Ends:
        if pattern not in seen:
            seen[pattern] = work_out(pattern)
        return seen[pattern]

    def work_out(pattern: Pattern) -> _Ends:
        match pattern:
            case FixedWord(said):
                return only(said)
            case Free():
                return only(UNKNOWN)
            case KnownName(_, slot):
                return only(f"{{{slot}}}") if sayable[f"{{{slot}}}"] else _NEVER
            case Capture(_, part):
                return ends(part)
            case Repeat(part):
                link(ends(part).last, ends(part).first)
                return ends(part)._replace(can_be_empty=True)
            case Chain(parts):
                return chain([ends(part) for part in parts])
            case Either(options):
                each = [ends(option) for option in options]
                return _Ends(
                    _NEVER.first.union(*(option.first for option in each)),
                    _NEVER.last.union(*(option.last for option in each)),
                    any(option.can_be_empty for option in each),
                )

    chain([only(_START), ends(utterance)._replace(can_be_empty=False), only(_END)])
    return links


def _pairs(links: Graph, sayable: Mapping[str, list[Words]], usual: set[str]) -> Graph:
    """Each word's followers, with names in the place of slots."""
    firsts = {slot: sorted({words[0] for words in said}) for slot, said in sayable.items()}
    lasts = {slot: sorted({words[-1] for words in said}) for slot, said in sayable.items()}
    turns = count()

    def share(words: list[str], neighbour: str) -> list[str]:
        stride = 1 if neighbour in usual else -(-len(words) // _MAX_NAMES_BESIDE_A_WORD)
        return words[next(turns) % stride :: stride]

    follows: Graph = defaultdict(set)
    for before in sorted(links):
        for after in sorted(links[before]):
            followers = share(firsts.get(after, [after]), before)
            for word in share(lasts.get(before, [before]), after):
                follows[word].update(followers)
    for said in sayable.values():
        for words in said:
            for word, follower in pairwise(words):
                follows[word].add(follower)
    # Parts of sentences whose slot has no names leave dead ends.
    alive = {_END}
    while more := {word for word in follows.keys() - alive if not alive.isdisjoint(follows[word])}:
        alive |= more
    return defaultdict(set, {word: follows[word] & alive for word in alive})
