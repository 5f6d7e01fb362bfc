"""Ways to say names that the speech model has no word for."""

import functools
from collections.abc import Callable

import msgspec

from tutee.speech.language import Language, Vocabulary
from tutee.speech.language.vocabulary import object_words

_MAX_WORD_LENGTH = 40  # letters


def respell(
    vocabulary: Vocabulary, language: Language, knows: Callable[[str], bool]
) -> tuple[Vocabulary, dict[str, str]]:
    """The vocabulary with an alias for each such name, and each of them with its alias or ""."""
    said = {}
    things, _, attributes = object_words(vocabulary)
    for name in [
        *vocabulary.skills,
        *vocabulary.macros,
        *vocabulary.places,
        *vocabulary.tasks,
        *vocabulary.answers,
        *sorted({*things, *attributes}),
    ]:
        words = language.spoken(name).split()
        if not words or not all(map(knows, words)):
            parts = [_in_known_words(word, knows) for word in words]
            stops = not set(language.stop_words).isdisjoint(" ".join(parts).split())
            said[name] = " ".join(parts) if all(parts) and not stops else ""
    aliases = {alias: name for name, alias in said.items() if alias} | vocabulary.aliases
    return msgspec.structs.replace(vocabulary, aliases=aliases), said


def _in_known_words(word: str, knows: Callable[[str], bool]) -> str:
    """ "wipetable" is "wipe table", and "xqz" is spelled out. Fewer and longer parts are best."""

    @functools.cache
    def split(rest: str) -> list[str] | None:
        if not rest or knows(rest):
            return rest.split()
        ways = [
            [rest[:cut], *tail]
            for cut in range(1, len(rest))
            if knows(rest[:cut]) and (tail := split(rest[cut:]))
        ]
        return min(ways, key=lambda way: sum(1 + 1 / len(part) for part in way), default=None)

    return " ".join(split(word) or []) if len(word) <= _MAX_WORD_LENGTH else ""
