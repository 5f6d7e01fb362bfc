"""Picks the sentence among a decoder's hypotheses, and judges whether to doubt it."""

import functools
from typing import NamedTuple, Self

import numpy as np

from tutee.speech.audio import FRAME_SECONDS, NOISY, SILENCE, AudioBuffer
from tutee.speech.decoys import DECOYS, EVERYDAY, OTHER_NAMES, QUESTIONS
from tutee.speech.language import UNKNOWN, Intent, Language, Vocabulary, intents
from tutee.speech.parameters import CONFIDENCE, ENDPOINT
from tutee.speech.recogniser import Hypothesis, Word, text_of

_CACHED_READINGS = 512


class Candidate(NamedTuple):
    words: list[Word]
    score: float
    intent: Intent | None
    free: tuple[int, int] | None  # the words that stand for a new name
    doubtful: bool
    contested: bool = False  # doubtful only because words that mean nothing sound as likely
    negated: bool = False  # doubtful because it may hold a "don't", or be said to someone else
    has_faint_tail: bool = False  # fainter words followed, and were left out


class SpeakerLevels(NamedTuple):
    """The speaker is whatever rises above the room, so that others may talk further off."""

    start: float
    peak: float  # dB
    above_room: float
    quiet: float  # the level under which they are silent
    loud: float  # and over which they are surely speaking
    among_voices: bool  # or other sounds that come and go

    @classmethod
    def at(cls, buffer: AudioBuffer, start: float, end: float) -> Self:
        peak = buffer.peak(start, end)
        before = buffer.room_levels(start, ENDPOINT.room)
        room = float(np.percentile(before, ENDPOINT.room_percentile))
        audible, speech = room + ENDPOINT.above_room, peak - ENDPOINT.speech_range
        quiet = min(speech, max(peak - ENDPOINT.silence_range, audible))
        lulls = np.percentile(before[before > SILENCE], 10) if room > SILENCE else room
        varies = peak - room < NOISY and room - lulls > ENDPOINT.steady_range
        return cls(start, peak, peak - room, quiet, max(speech, audible), bool(varies))

    @property
    def in_noise(self) -> bool:
        return self.above_room < NOISY

    def says(self, word: Word, buffer: AudioBuffer) -> bool:
        if word.end <= self.start + ENDPOINT.word_edge:
            return False
        if not self.in_noise or self.quiet == SILENCE:
            return buffer.peak(word.start, word.end) > self.quiet
        # Its edges may hold a neighbour's sound, and other voices have brief peaks.
        edge = min(CONFIDENCE.word_guard[0], (word.end - word.start - FRAME_SECONDS) / 2)
        level = buffer.sustained(word.start + edge, word.end - edge, ENDPOINT.syllable)
        if not self.among_voices:
            return level > self.quiet
        peak = max(self.peak, buffer.peak(self.start, word.start))
        voices = self.peak - max(self.above_room, ENDPOINT.voices_range)
        return level > max(peak - ENDPOINT.voices_range, voices + ENDPOINT.above_voices)


def trim_faint_words(words: list[Word], buffer: AudioBuffer, voice: SpeakerLevels) -> list[Word]:
    loud = [at for at, word in enumerate(words) if voice.says(word, buffer)]
    return words[loud[0] : loud[-1] + 1] if loud else []


class CandidateJudge:
    """Owns the vocabulary that hypotheses are parsed with, and the decoys that it lacks."""

    def __init__(self, language: Language, buffer: AudioBuffer) -> None:
        self._language, self._buffer = language, buffer
        self._wake_size = len(language.wake_word.split())

    def set_vocabulary(self, vocabulary: Vocabulary, phrases: list[str]) -> None:
        self.vocabulary = vocabulary
        # The same hypotheses come again at each pause.
        self._reading = functools.lru_cache(_CACHED_READINGS)(self._read)
        self._out_of_grammar = set(DECOYS + EVERYDAY).difference(*map(str.split, phrases))

    def has_wake_word(self, words: list[Word]) -> bool:
        return text_of(words[: self._wake_size]) == self._language.wake_word

    def without_wake_word(self, words: list[Word]) -> str:
        while self.has_wake_word(words):
            words = words[self._wake_size :]
        return text_of(words)

    def choose(
        self, hypotheses: list[Hypothesis], voice: SpeakerLevels, until: float, is_addressed: bool
    ) -> Candidate:
        """If it `is_addressed`, only a hypothesis that opens with the wake word is a sentence."""
        # Faint words at the end may be other people's, but not if they complete the sentence.
        hypotheses = self._trimmed(hypotheses, voice._replace(quiet=SILENCE))
        best = whole = self._likeliest(hypotheses, is_addressed)
        is_sure = whole.intent and not whole.doubtful
        # A room as loud as the speaker may hold the start of their own sentence.
        hears_others = voice.in_noise and voice.above_room > CONFIDENCE.min_above_others
        if hears_others and not (is_sure and self._is_loud(whole.words, voice)):
            own = [self._without_others(each, voice) for each in hypotheses]
            own.sort(key=lambda each: -each.score)
            best = self._likeliest(own, is_addressed)
            if not voice.among_voices and whole.intent and whole.intent.moves:
                best = best if best.intent == whole.intent else whole
        elif not (whole.intent or whole.free):
            best = self._likeliest(self._trimmed(hypotheses, voice), is_addressed)
        end = (best.words[-1].end if best.words else voice.start) + ENDPOINT.unfinished_word
        best = best._replace(has_faint_tail=any(word.end > end for word in whole.words))
        if not (best.intent and best.intent.moves):
            return best
        # The decoder can pass off words that fit nothing as silence.
        before, after = CONFIDENCE.word_guard
        starts = [word.start - before for word in best.words[1:]] + [until]
        skipped = FRAME_SECONDS * sum(
            np.count_nonzero(self._buffer.levels(word.end + after, next_start) > voice.loud)
            for word, next_start in zip(best.words, starts, strict=True)
        )
        if (
            skipped > CONFIDENCE.max_unexplained
            or self._may_go_on(best, voice)
            or self._may_lack_last_word(best, hypotheses, voice)
        ):
            return best._replace(doubtful=True, contested=False)
        return best

    def covers(self, best: Candidate, top: Hypothesis, voice: SpeakerLevels) -> bool:
        """Whether the best hypothesis has no word of the speaker's where the candidate has none."""
        return all(
            any(own.start < word.middle < own.end for own in best.words)
            for word in top.words
            if voice.says(word, self._buffer)
        )

    def _trimmed(self, hypotheses: list[Hypothesis], voice: SpeakerLevels) -> list[Hypothesis]:
        return [
            Hypothesis(trim_faint_words(words, self._buffer, voice), score)
            for words, score in hypotheses
        ]

    def _is_loud(self, words: list[Word], voice: SpeakerLevels) -> bool:
        return all(voice.says(word, self._buffer) for word in words)

    def _without_others(self, hypothesis: Hypothesis, voice: SpeakerLevels) -> Hypothesis:
        """Less the words that are no louder than the room, unless they make it a sentence.

        The recogniser cannot tell other people's words from the speaker's. A faint "don't" is kept.
        """
        whole, score = hypothesis
        trimmed = trim_faint_words(whole, self._buffer, voice)
        own = [
            word
            for word in trimmed
            if voice.says(word, self._buffer) or self._language.negates(word.text)
        ]
        if self.without_wake_word(own) or not voice.among_voices:
            for words in (whole, trimmed):
                intent, free = self._reading(text_of(words))
                if intent or (free and words is trimmed):
                    faint = len(trimmed) - len(own)  # voices fade, so last words cost nothing
                    return Hypothesis(words, score - CONFIDENCE.faint_word_cost * faint)
        return Hypothesis(own, score)

    def _read(self, text: str) -> tuple[Intent | None, tuple[int, int] | None]:
        """Its intent, or else where it holds a new name."""
        intent = self._language.parse(text, self.vocabulary)
        if intent is None or isinstance(intent, intents.NAMING):
            return None, self._language.free_text(text, self.vocabulary)
        return intent, None

    def _likeliest(self, hypotheses: list[Hypothesis], is_addressed: bool) -> Candidate:
        """The likeliest hypothesis that is a sentence. The grammar knows only pairs of words."""
        top = hypotheses[0]
        candidates: list[Candidate] = []
        margin = max(CONFIDENCE.sentence_margin, CONFIDENCE.margin_per_word * len(top.words))
        min_score = top.score - margin
        for words, score in hypotheses:
            if score < min_score:
                break
            intent, free = self._reading(text_of(words))
            if (
                isinstance(intent, intents.Stop)
                and score < top.score
                and len(words) > self._wake_size + 1
            ):
                continue  # a stray word; the stop spotter has had its own look
            if (intent or free) and (self.has_wake_word(words) or not is_addressed):
                candidates.append(Candidate(words, score, intent, free, False))
                min_score = candidates[0].score - CONFIDENCE.rival_margin
        if not candidates:
            return Candidate(top.words, top.score, None, None, True)
        best, *rivals = candidates
        if best.intent is None or not (best.intent.moves or isinstance(best.intent, intents.Yes)):
            return best
        is_ambiguous = any(
            rival.intent not in (None, best.intent) and rival.score > min_score for rival in rivals
        )
        negated = self._may_be_no_order(best, hypotheses)
        if is_ambiguous or negated:
            return best._replace(doubtful=True, negated=negated)
        contested = self._is_contested(best, hypotheses)
        return best._replace(doubtful=contested, contested=contested)

    def _may_be_no_order(self, best: Candidate, hypotheses: list[Hypothesis]) -> bool:
        """A "don't" or a "how" is short and easily drowned, and "Robert" is nearly "robot"."""
        warnings = {*self._language.sentences.negations, *OTHER_NAMES}
        # "No boy" does not forbid "snow boy". It is a rival of that name.
        said = [word.text for word in best.words]
        names = self._language.names_in(said, self.vocabulary)
        name = {said[at] for span in names[:1] for at in span if span[1:]}
        hypotheses = [each for each in hypotheses if name <= {word.text for word in each.words}]
        return bool(
            _other_words(CONFIDENCE.warning_margin, best, hypotheses) & warnings
            or _other_words(CONFIDENCE.question_margin, best, hypotheses, until=-1) & QUESTIONS
        )

    def _is_contested(self, best: Candidate, hypotheses: list[Hypothesis]) -> bool:
        top = hypotheses[0]
        # One word is too little to go on, unless it is the best hypothesis.
        is_one_word = len(self.without_wake_word(best.words).split()) <= 1
        margin = 0 if is_one_word else CONFIDENCE.motion_margin
        differs = not text_of(best.words).startswith(text_of(top.words))
        return bool(
            (differs and best.score < top.score - margin)
            or _other_words(CONFIDENCE.outside_margin, best, hypotheses) & self._out_of_grammar
            or self._name_is_uncertain(best, hypotheses)
        )

    def _name_is_uncertain(self, best: Candidate, hypotheses: list[Hypothesis]) -> bool:
        """Whether silence, or no word in particular, fits as well: "do pull" is not "do pour"."""
        if not isinstance(best.intent, intents.RunSkill):
            return False
        said = {word.text for word in best.words}
        rest = said.difference(self._language.spoken(best.intent.name).split())
        return rest != said and any(
            {word.text for word in words} <= {*rest, UNKNOWN}
            for words in _within(CONFIDENCE.outside_margin, best, hypotheses)
        )

    def _may_go_on(self, best: Candidate, voice: SpeakerLevels) -> bool:
        """Faint words that follow at once, and rise above the other voices: "cleaning is done"."""
        if not voice.among_voices:
            return False
        end = best.words[-1].end + CONFIDENCE.word_guard[1]
        levels = self._buffer.levels(end, end + CONFIDENCE.faint_tail)
        audible = voice.peak - voice.above_room + ENDPOINT.above_room
        return bool(
            FRAME_SECONDS * np.count_nonzero(levels > audible) > CONFIDENCE.max_audible_tail
        )

    def _may_lack_last_word(
        self, best: Candidate, hypotheses: list[Hypothesis], voice: SpeakerLevels
    ) -> bool:
        """Voices fade, so a last "slowly" or "twice" is the word that noise most often hides."""
        said, end = text_of(best.words) + " ", best.words[-1].end + ENDPOINT.word_edge
        faintest = voice.peak - ENDPOINT.voices_range if voice.among_voices else SILENCE - 1
        return any(
            self._language.parse(text_of(words), self.vocabulary) not in (None, best.intent)
            for words in _within(CONFIDENCE.last_word_margin, best, hypotheses)
            if text_of(words).startswith(said) and self._buffer.peak(end, words[-1].end) > faintest
        )


def _within(margin: float, best: Candidate, hypotheses: list[Hypothesis]) -> list[list[Word]]:
    return [words for words, score in hypotheses if score > best.score - margin]


def _other_words(
    margin: float, best: Candidate, hypotheses: list[Hypothesis], until: int | None = None
) -> set[str]:
    """Those that the hypotheses within the margin have, and the candidate has not."""
    found = {word.text for words in _within(margin, best, hypotheses) for word in words[:until]}
    return found.difference(word.text for word in best.words)
