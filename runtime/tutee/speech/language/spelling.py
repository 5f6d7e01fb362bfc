"""Names that are spelt out."""

from collections.abc import Mapping, Sequence

_MIN_LETTERS = 3  # without a word that announces them


def spelling(
    words: Sequence[str], spelling_words: Sequence[str], letters: Mapping[str, Sequence[str]]
) -> str | None:
    """The name that `words` spell, or None if they spell none. `letters` has the words for each."""
    start = max((at + 1 for at, word in enumerate(words) if word in spelling_words), default=0)
    meanings = {word: letter for letter, own in letters.items() for word in own}
    spelt = [word if len(word) == 1 else meanings.get(word) for word in words[start:]]
    if None in spelt or len(spelt) < (1 if start else _MIN_LETTERS):
        return None
    return "".join(filter(None, spelt)).strip()
