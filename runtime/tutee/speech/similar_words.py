"""The ordinary words that sound most like a given one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tutee.speech.language.pronunciation import Pronunciation

_MAX_SOUNDS = 14  # in a word; any more are left out of the comparison
_COMPOUND_PARTS = 8000  # of the words; rarer ones would make "jar" and "vis" of "jarvis"
_MIN_PART = 3  # sounds, in each half of a compound word


class SimilarWords:
    """Owns the rough pronunciations of some words, which are listed commonest first."""

    def __init__(self, words: Sequence[str], pronunciation: Pronunciation) -> None:
        self._words, self._pronunciation = np.array(words, object), pronunciation
        self._parts = set(words[:_COMPOUND_PARTS])
        self._sounds = _Strings(pronunciation.of_each((word,) for word in words))
        self._spellings = _Strings(words)

    def homophones(self, word: str) -> list[str]:
        return list(self._words[self._sounds.distances(self._pronunciation.of((word,))) == 0])

    def nearest(self, word: str, count: int) -> list[str]:
        """Nearest first, by sound or spelling. At most half of either differs, but some sound."""
        sound = self._pronunciation.of((word,))
        by_sound = self._sounds.distances(sound)
        distances = np.minimum(by_sound, self._spellings.distances(word))
        near = np.flatnonzero((by_sound > 0) & (distances <= (len(sound) + 1) // 2))
        return list(self._words[near[distances[near].argsort(kind="stable")[:count]]])

    def halves(self, word: str) -> tuple[str, str] | None:
        """Of a compound word, such as "snowball"."""
        cuts = ((word[:at], word[at:]) for at in range(_MIN_PART, len(word) - _MIN_PART + 1))
        return next((cut for cut in cuts if self._parts.issuperset(cut)), None)


class _Strings:
    """Owns many short strings, as one column of character codes each."""

    def __init__(self, strings: Sequence[str]) -> None:
        fixed = np.array(strings, f"U{_MAX_SOUNDS}")
        self._codes = fixed.view(np.uint32).reshape(-1, _MAX_SOUNDS).T.copy()
        self._lengths = np.count_nonzero(self._codes, axis=0)

    def distances(self, string: str) -> NDArray[np.int8]:
        """Levenshtein's, to all of them at once."""
        row = np.tile(np.arange(_MAX_SOUNDS + 1, dtype=np.int8)[:, None], len(self._lengths))
        for character in string[:_MAX_SOUNDS]:
            replaced = row[:-1] + (self._codes != ord(character))
            row += 1
            for at in range(_MAX_SOUNDS):
                row[at + 1] = np.minimum(np.minimum(row[at + 1], replaced[at]), row[at] + 1)
        distances: NDArray[np.int8] = row[self._lengths, np.arange(len(self._lengths))]
        return distances
