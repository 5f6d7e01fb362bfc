"""Decodes one sentence: follows it from its wake word to its end, and decides what it was."""

from collections.abc import Collection
from typing import NamedTuple

from tutee.speech.audio import AudioBuffer
from tutee.speech.candidates import Candidate, CandidateJudge, SpeakerLevels
from tutee.speech.decoys import DECOYS, EVERYDAY, NEGATIONS, OTHER_NAMES, SYLLABLES, THINGS
from tutee.speech.heard import Heard
from tutee.speech.language import UNKNOWN, Language, Vocabulary, intents
from tutee.speech.parameters import CONFIDENCE, ENDPOINT, WAKE
from tutee.speech.phrase_weights import weighted_phrases
from tutee.speech.recogniser import (
    Decoder,
    Hypothesis,
    Resumable,
    SpeechModel,
    Word,
    pooled,
    text_of,
)
from tutee.speech.rivals import RivalSearch
from tutee.speech.second_opinion import SecondOpinion
from tutee.speech.verdict import SentenceJudge
from tutee.speech.wake_word import WakeWordSpotter, follows_pause


class Sentence(NamedTuple):
    start: float
    end: float
    heard: Heard


class _Decoding(NamedTuple):
    hypotheses: list[Hypothesis]
    best: Candidate
    end: float  # of the speaker's last word
    until: float  # how far the sound was decoded

    @property
    def is_sure(self) -> bool:
        return self.best.intent is not None and not self.best.doubtful


class SentenceDecoder:
    """Owns the decoders for the wake word and for sentences."""

    def __init__(
        self, model: SpeechModel, language: Language, buffer: AudioBuffer, vocabulary: Vocabulary
    ) -> None:
        self._model, self._language, self._buffer = model, language, buffer
        self._wake_spotter = WakeWordSpotter(model, language, buffer)
        self._rivals = RivalSearch(model, language, buffer)
        self._judge = CandidateJudge(language, buffer)
        decoys = SYLLABLES + DECOYS + EVERYDAY * CONFIDENCE.everyday_weight
        decoys += (OTHER_NAMES + NEGATIONS) * CONFIDENCE.warning_weight
        decoys += [f"the {thing}" for thing in THINGS]
        self._decoys = [each for each in decoys if all(map(model.knows, each.split()))]
        self._decoys += [UNKNOWN] * CONFIDENCE.unknown_weight
        self.is_addressed = False  # whether the latest sentence opened with the wake word
        self.set_vocabulary(vocabulary)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        phrases = weighted_phrases(self._language, vocabulary)
        self._decoder = Decoder(
            self._model, phrases + self._decoys, alternatives=CONFIDENCE.alternatives
        )
        self._judge.set_vocabulary(vocabulary, phrases)

    def decode(self, onset: float, kinds: Collection[str]) -> Resumable[Sentence | None]:
        """What begins near `onset`, if it opens with the wake word or is of one of these kinds."""
        self.is_addressed = False
        end = onset + WAKE.answer_duration
        yield from self._buffer.wait(end)
        if kinds and follows_pause(self._buffer, onset - WAKE.answer_start, end):
            start = onset - WAKE.answer_look_back
            if answer := (yield from self._decode_answer(start, end, kinds)):
                return answer
        if not (wake := (yield from self._wake_spotter.find(onset))):
            return None
        self.is_addressed = True
        start, end = wake.words[0].start, wake.words[-1].end
        voice = SpeakerLevels.at(self._buffer, start, end)
        opinion = self._opinion(voice)
        wake_doubts = yield from opinion.wake_word_doubts(wake.words)
        sure_wake = [] if wake_doubts else wake.words
        if not (decoding := (yield from self._decode_to_end(voice, end, opinion, sure_wake))):
            return None
        judge = SentenceJudge(
            self._model, self._language, self._buffer, self._judge, opinion, voice
        )
        heard = yield from judge.decide(
            decoding.best, decoding.hypotheses, decoding.until, wake.is_best, wake_doubts
        )
        return Sentence(start, decoding.end, heard) if heard else None

    def _decode_answer(
        self, start: float, first_end: float, kinds: Collection[str]
    ) -> Resumable[Sentence | None]:
        voice = SpeakerLevels.at(self._buffer, start, first_end)
        opinion = self._opinion(voice)
        if not (decoding := (yield from self._decode_to_end(voice, first_end, opinion, []))):
            return None
        best = decoding.best
        if best.intent is None or best.doubtful or best.intent.kind not in kinds:
            return None
        if best.intent.moves and (yield from opinion.doubts(best.words)):
            return None
        return Sentence(start, decoding.end, Heard(0.0, text_of(best.words), best.intent))

    def _opinion(self, voice: SpeakerLevels) -> SecondOpinion:
        vocabulary = self._judge.vocabulary
        return SecondOpinion(
            self._model, self._language, vocabulary, self._rivals, self._buffer, voice
        )

    def _decode_to_end(
        self, voice: SpeakerLevels, first_end: float, opinion: SecondOpinion, sure_wake: list[Word]
    ) -> Resumable[_Decoding | None]:
        """Decodes at each pause, and at intervals between, until the speaker has finished."""
        buffer, is_addressed, start = self._buffer, self.is_addressed, voice.start
        is_loud_room = voice.above_room < ENDPOINT.loud_room
        poll = ENDPOINT.poll * (1 if is_loud_room else ENDPOINT.quiet_poll_factor)
        min_pause = ENDPOINT.min_pause_in_noise if voice.in_noise else ENDPOINT.min_pause
        origin, due, decoded_to = start - ENDPOINT.look_back, first_end + poll, buffer.now

        def pause_time() -> float | None:
            nonlocal decoded_to
            decoded_to = buffer.now
            is_pause = buffer.peak(decoded_to - min_pause, decoded_to) <= voice.quiet
            return decoded_to if decoded_to >= due or is_pause else None

        longest = ENDPOINT.max_sentence if is_addressed else ENDPOINT.max_answer
        while buffer.now < start + longest:
            hypotheses = yield from self._decoder.decode_stream(buffer, origin, pause_time)
            is_drowned = buffer.peak(first_end, decoded_to) > voice.peak + WAKE.drowned
            if is_addressed and is_drowned and not sure_wake:
                return None  # that was talk further off, and now someone speaks up
            due = decoded_to + max(poll, (decoded_to - start) / ENDPOINT.poll_divisor)
            hypotheses = _opening_with(sure_wake, hypotheses)
            best = self._judge.choose(hypotheses, voice, decoded_to, is_addressed)
            if not is_addressed and self._judge.has_wake_word(best.words):
                return None  # the wake word has to pass its own test
            end = self._last_word_end(best, voice, first_end, decoded_to)
            decoding = _Decoding(hypotheses, best, end, decoded_to)
            if decoded_to < end + ENDPOINT.unfinished_word:  # cut off in a word
                yield from buffer.wait(decoded_to + ENDPOINT.unfinished_word)
                continue
            ends = self._silence_until(decoding, voice, first_end)
            if best.intent and best.intent.moves and not best.doubtful:
                yield from opinion.doubts(best.words)  # now, while the silence has yet to last
            due = min(due, ends)
            while buffer.now < ends and self._is_silent_since(decoding, voice):
                yield
            # A word that has only just begun is not decoded yet, and it may be "stop".
            since = max(end + ENDPOINT.word_edge, buffer.now - ENDPOINT.after_command)
            if buffer.peak(since, buffer.now) > voice.loud and buffer.now < ends + ENDPOINT.poll:
                yield from buffer.wait(buffer.now + min_pause)
                due = max(due, buffer.now + poll)
            elif decoded_to >= ends or (yield from self._has_no_more_words(decoding, voice)):
                return (yield from self._finished(decoding, voice, first_end, sure_wake))
        return None

    def _last_word_end(
        self, best: Candidate, voice: SpeakerLevels, first_end: float, decoded_to: float
    ) -> float:
        """By the sound's level too, since the decoder stretches a last word into the silence."""
        end = best.words[-1].end if best.words else first_end
        if best.free:  # a new name may be fainter than all before it
            return end
        faded = voice.quiet if voice.in_noise else voice.peak - ENDPOINT.fade_range
        grace = ENDPOINT.fading_in_noise if voice.in_noise else 0.0
        return min(end, self._buffer.last_above(faded, voice.start, decoded_to) + grace)

    def _silence_until(self, decoding: _Decoding, voice: SpeakerLevels, first_end: float) -> float:
        """The time until which nothing more may be said, for the sentence to have ended."""
        hypotheses, best, end, decoded_to = decoding
        ends = end + (self._end_silence(best) if self.is_addressed else ENDPOINT.after_command)
        if best.has_faint_tail and not (voice.among_voices and best.intent):
            return max(ends, end + ENDPOINT.after_fragment)
        is_unlikely = best.score < hypotheses[0].score and not voice.among_voices
        is_only_wake_word = (
            not self._judge.without_wake_word(hypotheses[0].words)
            or self._buffer.peak(first_end + ENDPOINT.word_edge, decoded_to) <= voice.quiet
        )
        if self.is_addressed and (is_only_wake_word or (is_unlikely and voice.in_noise)):
            return max(ends, end + ENDPOINT.after_name)
        return ends

    def _is_silent_since(self, decoding: _Decoding, voice: SpeakerLevels) -> bool:
        """Among voices, only a sound that is surely the speaker's adds to a whole sentence."""
        silent = voice.loud if decoding.is_sure and voice.among_voices else voice.quiet
        return self._buffer.peak(decoding.until, self._buffer.now) <= silent

    def _has_no_more_words(self, decoding: _Decoding, voice: SpeakerLevels) -> Resumable[bool]:
        """Whether the sound that has not been decoded can be left so."""
        if not self._is_silent_since(decoding, voice):
            return False
        if not voice.in_noise or (decoding.is_sure and voice.among_voices):
            return True
        # The level cannot show soft words in this noise, so the decoder has to agree.
        since = decoding.end + ENDPOINT.soft_word_gap
        return not (yield from self._decoder.decode(self._buffer, since, self._buffer.now))[0].words

    def _finished(
        self, decoding: _Decoding, voice: SpeakerLevels, first_end: float, sure_wake: list[Word]
    ) -> Resumable[_Decoding]:
        """The last decoding of a sentence that has ended, or a better one if noise left doubt."""
        hypotheses, best, end, decoded_to = decoding
        if voice.among_voices:  # the sound since the last decoding may hold faint words
            best = self._judge.choose(hypotheses, voice, decoded_to, self.is_addressed)
        if voice.in_noise and not best.free and (best.doubtful or not best.intent):
            if not voice.among_voices:  # the decoder can take a voice in steady noise for silence
                end = max(end, self._buffer.last_above(voice.loud, voice.start, decoded_to))
            # Less of other people's talk leaves room among the hypotheses for the speaker's.
            decoded_to = min(decoded_to, max(end, first_end) + ENDPOINT.fading)
            origin = voice.start - ENDPOINT.look_back
            hypotheses = yield from self._decode_again(origin, decoded_to, sure_wake)
            best = self._judge.choose(hypotheses, voice, decoded_to, self.is_addressed)
        return _Decoding(hypotheses, best, end, min(decoded_to, end + ENDPOINT.fading))

    def _decode_again(
        self, start: float, end: float, sure_wake: list[Word]
    ) -> Resumable[list[Hypothesis]]:
        """Two decodings of a sentence in noise, whose errors differ, pooled."""
        decoder, buffer = self._decoder, self._buffer
        whole = _opening_with(sure_wake, (yield from decoder.decode_denoised(buffer, start, end)))
        if not sure_wake:
            return pooled((yield from decoder.decode(buffer, start, end)), whole)
        # The model adapts to the first sound that it hears, so the rest fares better by itself.
        rest = yield from decoder.decode_denoised(buffer, sure_wake[-1].end, end)
        return pooled(whole, [Hypothesis(sure_wake + words, score) for words, score in rest])

    def _end_silence(self, best: Candidate) -> float:
        text = self._judge.without_wake_word(best.words)
        if not text:
            return ENDPOINT.after_wake_word
        if best.free:
            return ENDPOINT.after_name
        if best.intent is None or best.doubtful:
            return ENDPOINT.after_fragment
        # A bare name is how a list of steps begins: "pick, then go home".
        intent = best.intent
        name = self._language.spoken(intent.name) if isinstance(intent, intents.RunSkill) else None
        may_go_on = text == name or isinstance(intent, intents.RunSteps)
        return ENDPOINT.after_name if may_go_on else ENDPOINT.after_command


def _opening_with(wake: list[Word], hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """With the wake word in place of whatever was heard there, but for someone else's name."""

    def mended(words: list[Word]) -> list[Word]:
        rest = [word for word in words if word.middle > wake[-1].end]
        rest = rest[len(wake) :] if text_of(rest[: len(wake)]) == text_of(wake) else rest
        opening = [word.text for word in words[: len(words) - len(rest)]]
        is_kept = text_of(wake) in " ".join(opening) or not {*opening}.isdisjoint(OTHER_NAMES)
        return words if is_kept else [*wake, *rest]

    return [Hypothesis(mended(words) if wake else words, score) for words, score in hypotheses]
