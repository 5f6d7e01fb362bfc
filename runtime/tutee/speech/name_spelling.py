"""The spelling of a new name. The whole dictionary expects prose, and a robot is taught chores."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product

from tutee.speech.audio import AudioBuffer
from tutee.speech.candidates import Candidate, SpeakerLevels, trim_faint_words
from tutee.speech.decoys import DECOYS, EVERYDAY
from tutee.speech.language import Language, Vocabulary
from tutee.speech.language.spelling import spelling
from tutee.speech.parameters import RIVALS
from tutee.speech.recogniser import LATTICE_BEAM, Decoder, Resumable, SpeechModel, Word, text_of

# Tuned on the benchmark's 24 names in two synthetic voices.
_MAX_WORDS = 4  # more make a sentence, which the dictionary spells well
_EVERYDAY_WEIGHT = 5  # of an everyday word, against the dictionary's word
_CHORE_BONUS = 4.0  # log-likelihood, for a name made of everyday words
_TRANSCRIBED_BONUS = 3.0  # and for the transcriber's words
_USUAL_COST = 9.5  # minus the log probability of a word, beyond which it counts against a name
_MIN_LIKENESS = 0.5  # of the words around a name, in the two hearings
_PADDING = 0.1  # seconds of sound on each side of words that are decoded again
_CHORES = list(dict.fromkeys(EVERYDAY))


@dataclass
class NameReader:
    """Hears the free text of one sentence, which the grammar could only mark."""

    model: SpeechModel
    language: Language
    buffer: AudioBuffer
    vocabulary: Vocabulary

    def read(
        self,
        best: Candidate,
        transcript: str,
        heard: list[Word],
        voice: SpeakerLevels,
        until: float,
    ) -> Resumable[str | None]:
        """None if the words around it are not borne out.

        `transcript` has no wake word, and `heard` is from the whole dictionary.
        """
        assert best.free
        first, last = best.free
        before, name, after = best.words[:first], best.words[first:last], best.words[last:]
        if text_of(name) in map(self.language.spoken, self.vocabulary.skills):
            return text_of(name)
        carrier = before[len(self.language.wake_word.split()) :]
        transcribed = _between(text_of(carrier), text_of(after), transcript)
        end = after[0].start if after else until
        if any(word.text in self.language.sentences.spelling_words for word in carrier):
            if transcribed and self.model.transcriber and self._spells(transcribed):
                return transcribed
            return (yield from self._letters(before[-1].end, end))
        if self.model.transcriber and transcribed and self._spells(transcribed):
            return transcribed
        words = trim_faint_words(heard, self.buffer, voice)
        if words:  # a name comes last, where the voice fades
            words += [word for word in heard if words[-1].start < word.start < best.words[-1].end]
        if not (transcribed or _between(text_of(carrier), text_of(after), text_of(words[1:]))):
            return None
        spelt = [word for word in words if name[0].start < word.middle < end]
        spelt = yield from prefer_everyday_words(self.model, self.buffer, before, spelt)
        spelt = yield from prefer_plain_words(self.model, self.buffer, before, spelt, name)
        if not (self.model.transcriber and transcribed):
            return text_of(spelt)
        return (yield from self._choose(before, transcribed, text_of(spelt), end))

    def _spells(self, text: str) -> bool:
        sentences = self.language.sentences
        return bool(spelling(text.split(), sentences.spelling_words, sentences.letters))

    def _letters(self, start: float, end: float) -> Resumable[str]:
        letters = self.language.sentences.letters
        words = [word for letter, own in letters.items() for word in (letter, *own)]
        pairs = [" ".join(pair) for pair in product(filter(self.model.knows, words), repeat=2)]
        decoding = Decoder(self.model, pairs).decode(self.buffer, start, end)
        return text_of((yield from decoding)[0].words)

    def _choose(
        self, before: list[Word], transcribed: str, dictionary: str, end: float
    ) -> Resumable[str]:
        """Whichever fits the sound better, or a blend. A chore beats a word that sounds alike."""
        sounds = self.language.pronunciation
        chores = dict(zip(sounds.of_each((word,) for word in _CHORES), _CHORES, strict=True))
        own = [
            word if word in _CHORES else chores.get(sounds.of((word,)), word)
            for word in transcribed.split()
        ]
        other = dictionary.split()
        if own == other or not other or len(own) > _MAX_WORDS:
            return " ".join(own)
        blends = product(*zip(own, other, strict=True)) if len(own) == len(other) else []
        left = before[-2:]
        phrases = {f"{text_of(left)} {' '.join(words)}": words for words in (own, other, *blends)}
        decoding = Decoder(self.model, [*phrases] * 10).decode(
            self.buffer, left[0].start - _PADDING, end
        )
        hypotheses = yield from decoding
        scores = {text_of(words): score - hypotheses[0].score for words, score in hypotheses[::-1]}

        def merit(phrase: str) -> float:
            words = phrases[phrase]
            chores = sum(word in _CHORES for word in words) / len(words)
            transcribed = sum(word in own for word in words) / len(words)
            fit = scores.get(phrase, -LATTICE_BEAM)
            costs = (self.model.word_costs.get(word, RIVALS.rare_cost) for word in words)
            rarity = sum(max(cost - _USUAL_COST, 0) for cost in costs)
            return fit + _CHORE_BONUS * chores + _TRANSCRIBED_BONUS * transcribed - rarity

        return " ".join(phrases[max(phrases, key=merit)])


def _between(before: str, after: str, text: str) -> str | None:
    """The words of `text` that are left, once those most like `before` and `after` are cut off."""
    words = text.split()

    def cut(wanted: str, pieces: list[list[str]]) -> tuple[float, int]:
        ratios = (SequenceMatcher(None, wanted, " ".join(each), False).ratio() for each in pieces)
        return max((ratio, -len(each)) for ratio, each in zip(ratios, pieces, strict=True))

    counts = range(len(words))
    if not words:
        return None
    opening, first = cut(before, [words[:count] for count in counts])
    closing, last = cut(after, [words[len(words) - count :] for count in counts])
    likeness = (opening * len(before) + closing * len(after)) / max(len(before + after), 1)
    return " ".join(words[-first : len(words) + last]) if likeness >= _MIN_LIKENESS else None


def prefer_plain_words(
    model: SpeechModel, buffer: AudioBuffer, before: list[Word], name: list[Word], plain: list[Word]
) -> Resumable[list[Word]]:
    """`name`, or the `plain` words that were heard among commands if they fit the sound better.

    The dictionary runs words together, and "closely" cannot be called by saying "close lid".
    """
    words = {word.text for word in plain}
    is_chore = words.issubset(DECOYS + EVERYDAY) and not words.isdisjoint(EVERYDAY)
    if not (before and len(plain) > 1 and is_chore):
        return name
    left = before[-2:]
    phrases = [text_of([*left, *each]) for each in (name, plain)]
    end = max(word.end for word in (*name, *plain)) + _PADDING
    hypotheses = yield from Decoder(model, phrases).decode(buffer, left[0].start - _PADDING, end)
    return plain if text_of(hypotheses[0].words) == phrases[1] else name


def prefer_everyday_words(
    model: SpeechModel, buffer: AudioBuffer, before: list[Word], name: list[Word]
) -> Resumable[list[Word]]:
    """`name`, with an everyday word wherever that fits the sound better: "tea" for "the".

    Those words are also the decoys among commands, so one that fits better would later be heard
    in place of the name.
    """
    if not before or len(name) > _MAX_WORDS:
        return name
    everyday, words = list(filter(model.knows, EVERYDAY)), [*before[-2:], *name]
    for at in range(len(words) - len(name), len(words)):
        word, left, right = words[at], words[max(at - 2, 0) : at], words[at + 1 : at + 2]
        if word.text in everyday or (right and len(word.text) <= 3):  # such as "the"
            continue
        options = [word.text, *everyday * _EVERYDAY_WEIGHT]
        phrases = [f"{text_of(left)} {option} {text_of(right)}" for option in options]
        start, end = left[0].start - _PADDING, [word, *right][-1].end + _PADDING
        hypotheses = yield from Decoder(model, phrases).decode(buffer, start, end)
        heard = hypotheses[0].words
        if len(heard) == len(left) + 1 + len(right) and heard[len(left)].text in everyday:
            words[at] = word._replace(text=heard[len(left)].text)
    return words[len(words) - len(name) :]
