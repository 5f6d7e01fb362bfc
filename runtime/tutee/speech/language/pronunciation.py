"""Whether a new name sounds like another word."""

import re
from collections.abc import Iterable

from tutee.errors import InputError
from tutee.speech.language.words import Words, bare

_SYLLABLE = re.compile(r"[aeiouy]+(?<![^aeiouyl]e)|e(?!s?\b)")  # but no silent e


class Pronunciation:
    """Spelling to a rough pronunciation, by the sentence file's rewriting rules."""

    def __init__(self, rules: Iterable[tuple[str, str]]) -> None:
        try:
            self._rules = [(re.compile(spelling), sound) for spelling, sound in rules]
            self.of(("trial",))
        except re.error as error:
            raise InputError(f"a rule in sounds is no regular expression ({error}).") from None

    def of(self, words: Words) -> str:
        return self.of_each([words])[0]

    def of_each(self, phrases: Iterable[Words]) -> list[str]:
        text = "".join(" ".join(bare(words)) + "\n" for words in phrases)
        for spelling, sound in self._rules:
            text = spelling.sub(sound, text)
        return text.replace(" ", "").splitlines()


def syllables(text: str) -> int:
    return sum(max(len(_SYLLABLE.findall(word)), 1) for word in text.split())


def one_apart(sound: str, other: str) -> bool:
    """Whether at most one sound or letter is added, dropped or changed."""
    short, long = sorted((sound, other), key=len)
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    return long[at + 1 :] in (short[at:], short[at + 1 :]) and len(long) - len(short) <= 1
