"""A second opinion on one word: does an ordinary word outside the grammar fit the sound as well?

A recogniser that is held to a grammar hears "goat" for "go" if it knows only the first. So the
word is decoded again between its neighbours, with a thousand others as likely as itself.
"""

from typing import NamedTuple

from tutee.speech.audio import AudioBuffer
from tutee.speech.decoys import DECOYS, EVERYDAY, OTHER_NAMES
from tutee.speech.language import Language
from tutee.speech.language.pronunciation import one_apart
from tutee.speech.parameters import RIVALS
from tutee.speech.recogniser import (
    ALTERNATIVES,
    LATTICE_BEAM,
    Decoder,
    Model,
    Resumable,
    Word,
    text_of,
)

_SAME_SCORE = 0.005  # only words that are pronounced alike score this nearly the same


class Rival(NamedTuple):
    text: str  # empty for all those that the decoder did not list
    behind: float  # log-likelihood by which it trails the word, less a bonus for being common
    is_chore: bool = False  # one of the words that a robot is likely to be taught


class RivalSearch:
    """Owns the rough pronunciations of the model's commonest words."""

    def __init__(self, model: Model, language: Language, buffer: AudioBuffer) -> None:
        self._model, self._pronunciation, self._buffer = model, language.pronunciation, buffer
        common, listed = list(model.word_costs), [*filter(model.knows, DECOYS + EVERYDAY)]
        self._usual = {*common[: RIVALS.usual_words], *listed, *filter(model.knows, OTHER_NAMES)}
        words = [*self._usual.union(common)]
        sounds = self._pronunciation.of_each((word,) for word in words)
        self._sounds = dict(zip(words, sounds, strict=True))
        self._options: dict[str, list[str]] = {}

    def rivals(self, words: list[Word], at: int) -> Resumable[list[Rival]]:
        """Those of `words[at]`, strongest first."""
        word = words[at]
        left = [each for each in words[:at][-1:] if each.end > word.start - RIVALS.max_gap]
        right = [each for each in words[at + 1 :][:1] if each.start < word.end + RIVALS.max_gap]
        start = [*left, word][0].start - RIVALS.padding
        end = min([word, *right][-1].end + RIVALS.padding, self._buffer.now)
        before, after = text_of(left), text_of(right)
        phrases = [f"{before} {option} {after}" for option in self._options_for(word.text)]
        hypotheses = yield from Decoder(self._model, phrases).decode(self._buffer, start, end)
        scores: dict[str, float] = {}
        for heard, score in hypotheses:
            said = [each.text for each in heard if _overlap(each, word) > RIVALS.min_overlap]
            said = [text for text in said if text == word.text or text not in (before, after)]
            scores.setdefault(word.text if word.text in said else " ".join(said), score)
        if word.text not in scores:
            unlisted, scores[word.text] = -LATTICE_BEAM, hypotheses[0].score - LATTICE_BEAM
        elif len(hypotheses) < ALTERNATIVES:
            unlisted = scores[word.text] - hypotheses[0].score + LATTICE_BEAM
        else:
            unlisted = scores[word.text] - hypotheses[-1].score
        rivals = [
            Rival(text, scores[word.text] - score - self._bonus(text), text in EVERYDAY)
            for text, score in scores.items()
            if text and abs(scores[word.text] - score) > _SAME_SCORE
        ]
        return sorted([*rivals, Rival("", unlisted)], key=lambda rival: rival.behind)

    def _options_for(self, word: str) -> list[str]:
        if word not in self._options:
            own = self._pronunciation.of((word,))
            self._options[word] = [word] + [
                other
                for other, sound in self._sounds.items()
                if sound != own
                and (other in self._usual or one_apart(sound, own) or one_apart(other, word))
            ]
        return self._options[word]

    def _bonus(self, rival: str) -> float:
        """People say "go" far more often than "goat"."""
        cost = sum(self._model.word_costs.get(word, RIVALS.rare_cost) for word in rival.split())
        if rival in EVERYDAY or rival in OTHER_NAMES:
            cost = min(cost, RIVALS.neutral_cost)
        commoner = RIVALS.neutral_cost - min(cost, RIVALS.rare_cost)
        return commoner * (RIVALS.common_weight if commoner > 0 else RIVALS.rare_weight)


def _overlap(one: Word, other: Word) -> float:
    """As a share of the shorter."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared / max(min(one.end - one.start, other.end - other.start), 1e-3)
