"""Which known name a phrase is near, for "did you mean ...?".

A phrase is a set of terms: word stems, with synonyms merged. Naive Bayes over the ways of saying
each name ranks the names, and the best is offered only if it really resembles the phrase.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from tutee.speech.language.sentence_file import Lexicon
from tutee.speech.language.words import Words, bare, tokens

Terms = frozenset[str]

# What these were tuned on was not recorded. The benchmark `speech.language` checks them.
_PRIOR = 1.0  # in phrasings: how far a name's term frequencies lean towards those of all names
_MINOR_WEIGHT = 0.3
_MIN_SIMILARITY = 0.5
_MIN_STEM_LENGTH = 3
_MIN_MISSPELT_LENGTH = 4
_SHORTLIST = 5


class Analyser:
    """Words to terms."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._suffixes = lexicon.suffixes
        self._fillers = set(bare(lexicon.fillers))
        self._synonyms: dict[Words, set[str]] = {}
        for group in lexicon.synonyms:
            for phrase in group:
                stems = tuple(map(self._stem, bare(tokens(phrase))))
                self._synonyms.setdefault(stems, set()).add(self._stem(group[0]))
        self._longest = max(map(len, self._synonyms), default=1)
        self.minor = self.terms(tuple(lexicon.minor))
        self.asides = self.terms(tuple(lexicon.asides))
        self.contrasts = [self.terms(tuple(group)) for group in lexicon.contrasts]
        self.known = self.minor.union(self.asides, *self._synonyms.values(), *self.contrasts)

    def terms(self, words: Words) -> Terms:
        stems = tuple(self._stem(word) for word in bare(words) if word not in self._fillers)
        terms: set[str] = set()
        at = 0
        while at < len(stems):
            lengths = range(min(self._longest, len(stems) - at), 1, -1)
            length = next((n for n in lengths if stems[at : at + n] in self._synonyms), 1)
            terms |= self._synonyms.get(stems[at : at + length], {stems[at]})
            at += length
        return frozenset(terms)

    def _stem(self, word: str) -> str:
        for suffix in self._suffixes:
            if word.endswith(suffix) and len(word) - len(suffix) >= _MIN_STEM_LENGTH:
                word = word.removesuffix(suffix)
                break
        doubled = len(word) > _MIN_STEM_LENGTH and word[-1] == word[-2]  # "grabb" from "grabbing"
        return word[:-1] if doubled else word


class SimilarNames:
    """Owns the ways of saying each name, indexed by term."""

    def __init__(self, meanings: Mapping[Words, str | None], analyser: Analyser) -> None:
        self._analyser = analyser
        self._ways: dict[str, list[Terms]] = defaultdict(list)
        for words, name in meanings.items():
            if name is not None and (terms := analyser.terms(words)):
                self._ways[name].append(terms)
        counts = {
            name: Counter(term for terms in ways for term in terms)
            for name, ways in self._ways.items()
        }
        overall = Counter(term for count in counts.values() for term in count.elements())
        total = sum(map(len, self._ways.values())) + 1
        # Log odds against a name that has none of the terms, so only shared terms are visited.
        self._evidence: dict[str, dict[str, float]] = defaultdict(dict)
        self._base_score: dict[str, float] = defaultdict(float)
        for name, count in counts.items():
            ways = len(self._ways[name]) + _PRIOR
            for term, times in count.items():
                unseen = _PRIOR * overall[term] / total / ways
                seen = unseen + times / ways
                absent = math.log((1 - seen) / (1 - unseen))
                self._base_score[name] += absent
                self._evidence[term][name] = math.log(seen / unseen) - absent
        self._by_deletion: dict[str, set[str]] = defaultdict(set)
        for term in self._evidence:
            if len(term) >= _MIN_MISSPELT_LENGTH:
                for deletion in _deletions(term):
                    self._by_deletion[deletion].add(term)

    def nearest(self, words: Words) -> str | None:
        terms = frozenset(map(self._respelled, self._analyser.terms(words)))
        scores: dict[str, float] = {}
        for term in sorted(terms):
            for name, evidence in self._evidence.get(term, {}).items():
                scores[name] = scores.get(name, self._base_score[name]) + evidence
        for name in sorted(scores, key=lambda name: -scores[name])[:_SHORTLIST]:
            if self._resembles(terms, self._ways[name]):
                return name
        return None

    def _respelled(self, term: str) -> str:
        """The known term that is one typing error away, if there is just one."""
        if term in self._evidence or term in self._analyser.known:
            return term
        near = {
            known for deletion in _deletions(term) for known in self._by_deletion.get(deletion, ())
        }
        near = {known for known in near if known[0] == term[0]}
        return near.pop() if len(near) == 1 else term

    def _resembles(self, terms: Terms, ways: list[Terms]) -> bool:
        ever = frozenset().union(*ways)
        if (terms - ever) & self._analyser.asides:  # "delete my wipe" must not offer to do it
            return False
        for contrast in self._analyser.contrasts:  # "close the door" is not near "open the door"
            if terms & contrast and ever & contrast and not terms & ever & contrast:
                return False
        always = frozenset.intersection(*ways)
        forms = [*ways, always] if self._weight(always) >= 2 else ways
        explained = self._weight(terms & ever) / self._weight(terms)
        covered = max(self._weight(terms & way) / self._weight(way) for way in forms)
        return math.sqrt(explained * covered) > _MIN_SIMILARITY

    def _weight(self, terms: Iterable[str]) -> float:
        return sum(_MINOR_WEIGHT if term in self._analyser.minor else 1 for term in terms)


def _deletions(term: str) -> set[str]:
    """Two words are a letter apart, or a swap of two, if they share one of these."""
    return {term, *(term[:at] + term[at + 1 :] for at in range(len(term)))}
