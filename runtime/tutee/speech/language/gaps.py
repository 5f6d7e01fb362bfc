"""The one part of a program that was not understood, so that only that need be asked about."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from msgspec import Struct

from tutee.speech.language.intents import DefinePlan, RunSteps
from tutee.speech.language.language import Language
from tutee.speech.language.vocabulary import Vocabulary
from tutee.speech.language.words import UNKNOWN

_MIN_LIKENESS = 0.5  # of a misheard word to the one that may have been meant, from 0 to 1
_MAX_GUESSES = 40
_MAX_PARTS = 40


class Gap(Struct, frozen=True):
    """A program in three pieces, of which the first and the last are understood."""

    before: str
    heard: str
    after: str
    guess: str | None = None  # words that would fit in place of those heard

    def filled(self, part: str) -> str:
        return " ".join(filter(None, [self.before, part, self.after]))


def find_gap(language: Language, text: str, vocabulary: Vocabulary) -> Gap | None:
    """For `text` that is no sentence. None unless mending one part makes it a program."""
    words = language.words(text)
    parts = _parts(language, words)
    if not 1 < len(parts) <= _MAX_PARTS:
        return None

    def fits(gap: Gap, part: str) -> bool:
        intent = language.parse(gap.filled(part), vocabulary, casual=True)
        return isinstance(intent, RunSteps | DefinePlan) and not language.negates(gap.heard)

    for at, word in _substitutions(language, words, vocabulary):
        gap = gap_at(language, words, at, word)
        if gap.guess and fits(gap, gap.guess):
            return gap
    gaps = (_gap(words, part, None) for part in parts)
    return next((gap for gap in gaps if fits(gap, language.sentences.any_step)), None)


def gap_at(language: Language, words: tuple[str, ...], at: int, word: str) -> Gap:
    """The part that holds position `at`, with the guess that `word` was said there."""
    mended = (*words[:at], word, *words[at + 1 :])
    parts = [part for part in _parts(language, mended) if part.start <= at + 1 and at <= part.stop]
    parts = [part for part in parts if at in part] or parts  # a joiner takes both its neighbours
    part = range(min([at, *(p.start for p in parts)]), max([at + 1, *(p.stop for p in parts)]))
    return _gap(words, part, " ".join(mended[part.start : part.stop]))


def part_before(language: Language, gap: Gap) -> str:
    """The words of the last part before the gap, if there is one."""
    words = language.words(gap.before)
    return next((" ".join(words[at.start : at.stop]) for at in _parts(language, words)[::-1]), "")


def _gap(words: tuple[str, ...], part: range, guess: str | None) -> Gap:
    pieces = words[: part.start], words[part.start : part.stop], words[part.stop :]
    before, heard, after = map(" ".join, pieces)
    return Gap(before, heard, after, guess)


def _parts(language: Language, words: tuple[str, ...]) -> list[range]:
    """The stretches between joining words, without the wake word."""
    wake, joiners = language.wake_word.split(), language.sentences.step_joiners
    first = len(wake) if list(words[: len(wake)]) == wake else 0
    cuts = [first - 1, *(at for at, word in enumerate(words) if word in joiners), len(words)]
    return [range(cut + 1, end) for cut, end in pairwise(cuts) if end > cut + 1]


def _substitutions(
    language: Language, words: tuple[str, ...], vocabulary: Vocabulary
) -> Iterator[tuple[int, str]]:
    """A position, and a name's word or a joiner that is like the word there. Likeliest first."""
    unknown = language.unknown_words(" ".join(words), vocabulary)
    if len(unknown) > 2:
        return
    wanted = language.name_words(vocabulary).union(language.sentences.step_joiners)
    options = sorted(wanted.union(language.known_words(vocabulary) if unknown else ()))
    sounds = language.pronunciation.of_each((option,) for option in options)
    found = []
    for at, word in enumerate(words):
        if word == UNKNOWN or (word not in unknown if unknown else word in wanted):
            continue
        own = language.pronunciation.of((word,))
        for option, sound in zip(options, sounds, strict=True):
            likeness = max(_likeness(word, option), _likeness(own, sound))
            if likeness >= _MIN_LIKENESS and option != word:
                found.append((option not in wanted, -likeness, at, option))
    yield from ((at, option) for *_, at, option in sorted(found)[:_MAX_GUESSES])


def _likeness(one: str, other: str) -> float:
    if set(one).isdisjoint(other):
        return 0.0
    return SequenceMatcher(None, one, other).ratio()
