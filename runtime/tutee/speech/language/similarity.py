"""Ranks groups of phrases, each of which has one meaning, by how well a new phrase fits them.

Terms are matched softly. Two are alike if their embeddings are, or if the taught phrases swap one
for the other. A term that rewording seldom drops, such as a colour, counts for more. The embedding
of the whole phrase adds to that, and decides where no terms match.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.speech.language.embeddings import Embeddings
from tutee.speech.language.terms import Analyser
from tutee.speech.language.words import Words


class SimilarityParameters(NamedTuple):
    """Tuned on CALVIN's splits 0 to 5, and on the loose orders of the benchmark's script."""

    alike: tuple[float, float] = 0.7, 1.0  # cosines from which words begin to match, and fully do
    swap_weight: float = 4.0
    swap_prior: float = 0.5  # in pairs of phrases
    kept_prior: float = 0.8  # the share of rewordings that keep a term, before any is seen
    unmatched: float = 0.06  # the chance of a term that matches nothing in its group
    sentence_weight: float = 4.0
    # To be offered at all, a phrase needs one of these. For that, words match more readily.
    min_cosine: float = 0.52
    min_overlap: float = 0.5
    related: tuple[float, float] = 0.4, 0.7
    minor_weight: float = 0.3


SIMILARITY = SimilarityParameters()
_MAX_COMPARED = 20  # phrases of one group, to learn swaps from
_SHORTLIST = 5
_MIN_MISSPELT_LENGTH = 4


class SimilarPhrases:
    """Owns the groups' terms and embeddings, and what their rewordings show about each term."""

    def __init__(
        self, groups: Sequence[Sequence[Words]], analyser: Analyser, embeddings: Embeddings | None
    ) -> None:
        self._analyser, self._embeddings = analyser, embeddings
        analysed = [[analyser.terms(way) or {"": ""} for way in group] for group in groups]
        self.ways = [[frozenset(way) for way in group] for group in analysed]
        words = {term: word for group in analysed for way in group for term, word in way.items()}
        self._terms = {term: at for at, term in enumerate(words)}
        self._typos = TypoIndex(term for term in words if len(term) >= _MIN_MISSPELT_LENGTH)
        self._learn_from_rewordings()
        # The terms of all ways in one array, and where each way and each group begins.
        ways = [way for group in self.ways for way in group]
        self._flat = np.array([self._terms[term] for way in ways for term in way], np.intp)
        self._way_starts = np.cumsum([0, *map(len, ways)])[:-1]
        self._sizes = np.array([*map(len, groups)])
        self._group_starts = np.cumsum([0, *self._sizes])[:-1]
        if embeddings and groups:
            self._word_vectors = embeddings.of(words.values())
            vectors = embeddings.of(" ".join(way) for group in groups for way in group)
            sums = np.add.reduceat(vectors, self._group_starts)
            self._group_vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def nearest(self, words: Words, strictness: float) -> list[int]:
        """The groups that the phrase really resembles, best first."""
        terms = self.terms_of(words)
        if not (terms and self.ways):
            return []
        exact = self._exact_matches(terms)
        word_cosines, cosines = np.zeros_like(exact), np.zeros(len(self.ways))
        if self._embeddings:
            word_cosines += self._embeddings.of(terms.values()) @ self._word_vectors.T
            cosines = self._group_vectors @ self._embeddings.of([" ".join(words)])[0]
        matches = _either(exact, _ramp(word_cosines, SIMILARITY.alike))
        scores = self._scores(terms, matches) + SIMILARITY.sentence_weight * cosines
        related = _either(exact, _ramp(word_cosines, SIMILARITY.related))
        shortlist = [*np.argsort(-scores, kind="stable")[:_SHORTLIST], cosines.argmax()]
        return [
            int(group)
            for group in dict.fromkeys(shortlist)
            if not self._analyser.contradicts(terms, frozenset().union(*self.ways[group]))
            and (
                cosines[group] > strictness * SIMILARITY.min_cosine
                or self._overlap(terms, related, self.ways[group])
                > strictness * SIMILARITY.min_overlap
            )
        ]

    def terms_of(self, words: Words) -> dict[str, str]:
        """With a known term in place of any that is one typing error from it."""
        terms = {}
        for term, word in self._analyser.terms(words).items():
            is_known = term in self._terms or term in self._analyser.contrasted
            near = set() if is_known else self._typos.near(term)
            terms[near.pop() if len(near) == 1 else term] = word
        return terms

    def _learn_from_rewordings(self) -> None:
        seen, dropped = Counter[str](), Counter[str]()
        swaps: dict[str, Counter[str]] = defaultdict(Counter)
        for group in self.ways:
            for one, other in permutations(group[:_MAX_COMPARED], 2):
                seen.update(one)
                dropped.update(one - other)
                for term in one - other:
                    swaps[term].update(other - one)
        kept = {
            term: (seen[term] - dropped[term] + SIMILARITY.kept_prior) / (seen[term] + 1)
            for term in self._terms
        }
        self._weights = np.sqrt([*kept.values()])
        self._swaps = {
            term: {
                self._terms[other]: SIMILARITY.swap_weight
                * math.sqrt((1 - kept[term]) * (1 - kept[other]))
                * count
                / (min(dropped[term], dropped[other]) + SIMILARITY.swap_prior)
                for other, count in counts.items()
            }
            for term, counts in swaps.items()
        }

    def _exact_matches(self, terms: Iterable[str]) -> NDArray[np.float64]:
        """(terms, known terms): 1 for the same term, and up to that for one that is swapped."""
        rows = []
        for term in terms:
            rows.append(row := np.zeros(len(self._terms)))
            swaps = self._swaps.get(term, {})
            row[[*swaps]] = [*swaps.values()]
            if term in self._terms:
                row[self._terms[term]] = 1
        return np.minimum(rows, 1)

    def _scores(self, terms: Iterable[str], matches: NDArray[np.float64]) -> NDArray[np.float64]:
        """The log chance of the phrase's terms in each group, less the group's terms it lacks."""
        in_way = np.maximum.reduceat(matches[:, self._flat], self._way_starts, axis=1)
        usually = np.add.reduceat(in_way, self._group_starts, axis=1) / self._sizes
        ever = np.maximum.reduceat(in_way, self._group_starts, axis=1)
        new = math.sqrt(SIMILARITY.kept_prior)
        weights = [self._weights[self._terms[t]] if t in self._terms else new for t in terms]
        lacking = (self._weights * (1 - matches.max(axis=0)))[self._flat]
        lacked = np.add.reduceat(lacking, self._way_starts[self._group_starts]) / self._sizes
        return np.asarray(weights @ np.log(SIMILARITY.unmatched + (usually + ever) / 2) - lacked)

    def _overlap(
        self, terms: Iterable[str], matches: NDArray[np.float64], ways: list[frozenset[str]]
    ) -> float:
        """The geometric mean of the shares of the phrase, and of its nearest way, that match."""

        def share(own: Iterable[str], matched: NDArray[np.float64]) -> float:
            minor = self._analyser.minor
            weights = [SIMILARITY.minor_weight if term in minor else 1 for term in own]
            return float(np.average(matched, weights=weights))

        blocks = [matches[:, [self._terms[term] for term in way]] for way in ways]
        explained = share(terms, np.hstack(blocks).max(axis=1))
        covered = (share(way, block.max(axis=0)) for way, block in zip(ways, blocks, strict=True))
        return math.sqrt(explained * max(covered))


class TypoIndex:
    """Owns some strings, and finds those that are a letter or a swap of two from another."""

    def __init__(self, strings: Iterable[str]) -> None:
        self._by_deletion: dict[str, set[str]] = defaultdict(set)
        for string in strings:
            for deletion in _deletions(string):
                self._by_deletion[deletion].add(string)

    def near(self, string: str) -> set[str]:
        """Only those that begin alike."""
        found = (each for key in _deletions(string) for each in self._by_deletion.get(key, ()))
        return {each for each in found if each[0] == string[:1]}


def _deletions(string: str) -> set[str]:
    return {string, *(string[:at] + string[at + 1 :] for at in range(len(string)))}


def _ramp(values: NDArray[np.float64], ends: tuple[float, float]) -> NDArray[np.float64]:
    return np.asarray(np.interp(values, ends, (0, 1)))


def _either(one: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 - (1 - one) * (1 - other)
