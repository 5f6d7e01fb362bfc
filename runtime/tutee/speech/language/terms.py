"""The words of a phrase that carry its meaning."""

from collections.abc import Iterable

from tutee.speech.language.sentence_file import Lexicon
from tutee.speech.language.words import Words, bare, tokens

_MIN_STEM_LENGTH = 3


class Analyser:
    """Turns words into terms, which are the stems of all but the filler words."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._suffixes = lexicon.suffixes
        self._fillers = set(bare(lexicon.fillers))
        self._requests = [bare(tokens(phrase)) for phrase in lexicon.requests]
        self._remarks = [bare(tokens(phrase)) for phrase in lexicon.remarks]
        self._asides = set(bare(lexicon.asides))
        self.minor = set(self.terms(lexicon.minor))
        self._contrasts = [
            [set(self.terms(tokens(side))) for side in group] for group in lexicon.contrasts
        ]
        self.contrasted = {term for group in self._contrasts for side in group for term in side}

    def terms(self, words: Iterable[str]) -> dict[str, str]:
        """Each with a word that it came from."""
        return {self._stem(word): word for word in bare(words) if word not in self._fillers}

    def asides(self, words: Words) -> set[str]:
        """The words that make this a question or a remark, and no request."""
        keys = bare(words)
        keys = next((keys[len(each) :] for each in self._requests if _opens(each, keys)), keys)
        opening = next((each for each in self._remarks if _opens(each, keys)), ())
        return self._asides.intersection(keys).union(opening)

    def contradicts(self, terms: Iterable[str], others: Iterable[str]) -> bool:
        """ "Close the door" is not near "open the door"."""
        terms, others = set(terms), set(others)
        for group in self._contrasts:
            own = {at for at, side in enumerate(group) if side & terms}
            theirs = {at for at, side in enumerate(group) if side & others}
            if own and theirs and not own & theirs:
                return True
        return False

    def _stem(self, word: str) -> str:
        for suffix in self._suffixes:
            if word.endswith(suffix) and len(word) - len(suffix) >= _MIN_STEM_LENGTH:
                word = word.removesuffix(suffix)
                break
        doubled = len(word) > _MIN_STEM_LENGTH and word[-1] == word[-2]  # "grabb" from "grabbing"
        return word[:-1] if doubled else word


def _opens(opening: Words, words: Words) -> bool:
    return words[: len(opening)] == opening
