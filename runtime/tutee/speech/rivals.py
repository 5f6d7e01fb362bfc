"""A second opinion on one word: does an ordinary word outside the grammar fit the sound as well?

A recogniser that is held to a grammar hears "goat" for "go" if it knows only the first. So the
word is decoded again between its neighbours, with a thousand others as likely as itself.
"""

from typing import NamedTuple

from tutee.speech.audio import AudioBuffer
from tutee.speech.decoys import DECOYS, EVERYDAY, OTHER_NAMES
from tutee.speech.language import Language
from tutee.speech.parameters import RIVALS
from tutee.speech.recogniser import (
    LATTICE_BEAM,
    Decoder,
    Hypothesis,
    Resumable,
    SpeechModel,
    Word,
    text_of,
)
from tutee.speech.similar_words import SimilarWords

_FILLER = "nevertheless"
_ENDINGS = "", "s", "'s", "d", "ed"
_SAME_SCORE = 0.005  # only words that are pronounced alike score this nearly the same


class Rival(NamedTuple):
    text: str  # empty for all those that the decoder did not list
    behind: float  # log-likelihood by which it trails the word, less a bonus for being common
    is_chore: bool = False  # one of the words that a robot is likely to be taught


class RivalSearch:
    """Owns the rivals of each word that has been checked."""

    def __init__(self, model: SpeechModel, language: Language, buffer: AudioBuffer) -> None:
        self._model, self._buffer = model, buffer
        common, listed = list(model.word_costs), DECOYS + EVERYDAY + OTHER_NAMES
        self._usual = [*common[: RIVALS.usual_words], *filter(model.knows, listed)]
        self._names = [*filter(model.knows, OTHER_NAMES)]
        self.similar = SimilarWords([*dict.fromkeys(self._usual + common)], language.pronunciation)

    def rivals(
        self, words: list[Word], at: int, similar_only: bool, is_alone: bool
    ) -> Resumable[list[Rival]]:
        """Those of `words[at]`, strongest first."""
        word = words[at]
        left = [each for each in words[:at][-1:] if each.end > word.start - RIVALS.max_gap]
        right = [each for each in words[at + 1 :][:1] if each.start < word.end + RIVALS.max_gap]
        start = [*left, word][0].start - RIVALS.padding
        end = min([word, *right][-1].end + RIVALS.padding, self._buffer.now)
        before, after = text_of(left), text_of(right)
        options = self._options(word.text, similar_only)
        if is_alone:  # it may be any word at all, and spelling is a poor guide to what is similar
            likeliest = (yield from Decoder(self._model, None).decode(self._buffer, start, end))[0]
            heard = next(iter(_in_place_of(word, [likeliest], (before, after))))
            if heard and heard not in (*options, *self.similar.homophones(word.text)):
                options.append(heard)
        phrases = [f"{before} {option} {after}" for option in options]
        # Vosk may skip a word at the cost of the next word's rarity. Left common, that would win.
        phrases.append(f"{_FILLER} " * (RIVALS.filler_per_option * len(options)))
        decoder = Decoder(self._model, phrases, alternatives=RIVALS.alternatives)
        hypotheses = yield from decoder.decode(self._buffer, start, end)
        scores = _in_place_of(word, hypotheses, (before, after))
        if similar_only and next(iter(scores)) == "":  # a voice in noise can pass for silence
            hypotheses = yield from decoder.decode_denoised(self._buffer, start, end)
            scores = _in_place_of(word, hypotheses, (before, after))
        if similar_only or right:  # a hiss, or the next word's first sound, passes for an ending
            forms = [word.text + ending for ending in _ENDINGS]
            if found := [scores.pop(form) for form in forms if form in scores]:
                scores[word.text] = max(found)
        if word.text not in scores:
            unlisted, scores[word.text] = -LATTICE_BEAM, hypotheses[0].score - LATTICE_BEAM
        elif len(hypotheses) < RIVALS.alternatives:
            unlisted = scores[word.text] - hypotheses[0].score + LATTICE_BEAM
        else:
            unlisted = scores[word.text] - hypotheses[-1].score
        rivals = [
            Rival(text, scores[word.text] - score - self._bonus(text), text in EVERYDAY)
            for text, score in scores.items()
            if text and abs(scores[word.text] - score) > _SAME_SCORE
        ]
        return sorted([*rivals, Rival("", unlisted)], key=lambda rival: rival.behind)

    def _options(self, word: str, similar_only: bool) -> list[str]:
        nearest, count = self.similar.nearest, RIVALS.similar_words
        others = {*nearest(word, count), *(self._names if similar_only else self._usual)}
        if halves := self.similar.halves(word):  # "snow boy" for "snowball"
            first, last = halves
            others.update(f"{first} {other}" for other in nearest(last, count))
            others.update(f"{other} {last}" for other in nearest(first, count))
        return [word, *sorted(others - {word, *self.similar.homophones(word)})]

    def _bonus(self, rival: str) -> float:
        """People say "go" far more often than "goat"."""
        cost = sum(self._model.word_costs.get(word, RIVALS.rare_cost) for word in rival.split())
        if rival in EVERYDAY or rival in OTHER_NAMES:
            cost = min(cost, RIVALS.neutral_cost)
        commoner = RIVALS.neutral_cost - min(cost, RIVALS.rare_cost)
        return commoner * (RIVALS.common_weight if commoner > 0 else RIVALS.rare_weight)


def _in_place_of(
    word: Word, hypotheses: list[Hypothesis], neighbours: tuple[str, str]
) -> dict[str, float]:
    """What the hypotheses have where that word is, best first, each with its best score."""
    scores: dict[str, float] = {}
    for heard, score in hypotheses:
        said = [each.text for each in heard if _overlap(each, word) > RIVALS.min_overlap]
        said = [text for text in said if text == word.text or text not in neighbours]
        scores.setdefault(word.text if word.text in said else " ".join(said), score)
    return scores


def _overlap(one: Word, other: Word) -> float:
    """As a share of the shorter."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared / max(min(one.end - one.start, other.end - other.start), 1e-3)
