"""Decodes one sentence: finds its wake word, follows it to its end, and spells any new name."""

import math
from collections.abc import Collection
from typing import NamedTuple

from tutee.speech.audio import NOISY, AudioBuffer
from tutee.speech.candidates import Candidate, CandidateJudge, SpeakerLevels, trim_faint_words
from tutee.speech.decoys import (
    DECOYS,
    EVERYDAY,
    NEGATIONS,
    OTHER_NAMES,
    SYLLABLES,
    THINGS,
)
from tutee.speech.language import UNKNOWN, Intent, Language, Vocabulary, intents
from tutee.speech.name_spelling import prefer_everyday_words, prefer_plain_words
from tutee.speech.parameters import CONFIDENCE, ENDPOINT, WAKE
from tutee.speech.phrase_weights import weighted_phrases
from tutee.speech.recogniser import Decoder, Model, Resumable, Word, pooled, text_of


class Sentence(NamedTuple):
    start: float
    end: float
    text: str
    intent: Intent | None
    addressed: bool
    open_vocabulary: bool = False
    sounds_like: intents.RunSkill | None = None


class SentenceDecoder:
    """Owns the decoders for the wake word and for sentences."""

    def __init__(
        self, model: Model, language: Language, buffer: AudioBuffer, vocabulary: Vocabulary
    ) -> None:
        self._model, self._language, self._buffer = model, language, buffer
        self._wake = language.wake_word.split()
        self._wake_decoder = Decoder(model, [language.wake_word] * WAKE.weight + DECOYS + [UNKNOWN])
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
        self._decoder = Decoder(self._model, phrases + self._decoys)
        self._judge.set_vocabulary(vocabulary, phrases)

    def decode(self, onset: float, kinds: Collection[str]) -> Resumable[Sentence | None]:
        """What begins near `onset`, if it opens with the wake word or is of one of these kinds."""
        buffer, self.is_addressed = self._buffer, False
        end = onset + WAKE.answer_duration
        yield from self._wait(end)
        if kinds and self._after_pause(onset - WAKE.answer_start, end):
            start = onset - WAKE.answer_look_back
            if answer := (yield from self._decode_to_end(start, end, kinds, False)):
                return answer
        size = len(self._wake)
        end = onset + WAKE.duration[0] + WAKE.duration[1] * size
        yield from self._wait(end)
        above_room = buffer.peak(onset, end) - buffer.background(onset, WAKE.room)
        if above_room < WAKE.min_above_room:
            return None  # in the flow of talk
        hypotheses = yield from self._wake_decoder.decode(buffer, onset - WAKE.look_back, end)
        matches = [
            (words[:at], words[at : at + size], hypotheses[0].score - score)
            for words, score in hypotheses
            for at in range(len(words))
            if self._judge.has_wake_word(words[at:])
        ]
        if not matches or matches[0][2] >= WAKE.margin:
            return None
        lead, wake, behind = matches[0]
        start, end = wake[0].start, wake[-1].end
        # "I told the robot to pour" is about the robot, and not to it.
        follows_talk = any(
            not self._language.addressed(text_of([before[-1], *wake]))
            for before, _, lag in matches
            if lag < behind + CONFIDENCE.outside_margin
            and before
            and start - WAKE.talk_gap < before[-1].end < end - WAKE.talk_overlap
        )
        # In a quiet room, a voice that the decoder skipped is part of another word: "hobbit".
        ends_a_word = not lead and start > onset + WAKE.late_start and above_room >= NOISY
        if (follows_talk or ends_a_word) and not self._after_pause(start, end):
            return None
        self.is_addressed = True
        return (yield from self._decode_to_end(start, end, None, behind == 0))

    def _wait(self, until: float) -> Resumable[None]:
        while self._buffer.now < until:
            yield

    def _after_pause(self, start: float, end: float) -> bool:
        before = self._buffer.peak_before(start, WAKE.pause)
        return before < self._buffer.peak(start, end) - WAKE.pause_depth

    def _decode_to_end(
        self, start: float, first_end: float, kinds: Collection[str] | None, surely_addressed: bool
    ) -> Resumable[Sentence | None]:
        buffer = self._buffer
        voice = SpeakerLevels.at(buffer, start, first_end)
        quiet, loud = voice.quiet, voice.loud
        is_loud_room = voice.above_room < ENDPOINT.loud_room
        poll = ENDPOINT.poll * (1 if is_loud_room else ENDPOINT.quiet_poll_factor)
        origin, due, decoded_to = start - ENDPOINT.look_back, first_end + poll, buffer.now

        def pause_time() -> float | None:
            nonlocal decoded_to
            decoded_to = buffer.now
            is_pause = buffer.peak(decoded_to - ENDPOINT.min_pause, decoded_to) <= quiet
            return decoded_to if decoded_to >= due or is_pause else None

        longest = ENDPOINT.max_sentence if kinds is None else ENDPOINT.max_answer
        while buffer.now < start + longest:
            hypotheses = yield from self._decoder.decode_stream(buffer, origin, pause_time)
            due = decoded_to + max(poll, (decoded_to - start) / ENDPOINT.poll_divisor)
            best = self._judge.choose(hypotheses, voice, decoded_to, self.is_addressed)
            end = best.words[-1].end if best.words else first_end
            if kinds is not None and self._judge.has_wake_word(best.words):
                return None  # the wake word has to pass its own test
            ends = end + (self._end_silence(best) if kinds is None else ENDPOINT.after_command)
            if best.has_faint_tail:
                ends = max(ends, end + ENDPOINT.after_fragment)
            if decoded_to < end + ENDPOINT.unfinished_word:  # cut off in a word
                yield
                continue
            due = min(due, ends)
            while buffer.now < ends and buffer.peak(decoded_to, buffer.now) <= quiet:
                yield
            # A word that has only just begun is not decoded yet, and it may be "stop".
            since = max(end + ENDPOINT.word_edge, buffer.now - ENDPOINT.after_command)
            if buffer.peak(since, buffer.now) > loud and buffer.now < ends + ENDPOINT.poll:
                yield from self._wait(buffer.now + ENDPOINT.min_pause)
            elif decoded_to >= ends:
                break
            elif buffer.peak(decoded_to, buffer.now) <= quiet:
                if not voice.in_noise:
                    break
                # The level cannot show soft words in this noise, so the decoder has to agree.
                since = end + ENDPOINT.soft_word_gap
                if not (yield from self._decoder.decode(buffer, since, buffer.now))[0].words:
                    break
        else:
            return None
        if voice.in_noise and not best.free and (best.doubtful or not best.intent):
            again = yield from self._decoder.decode_denoised(buffer, origin, decoded_to)
            hypotheses = pooled(hypotheses, again)
            best = self._judge.choose(hypotheses, voice, decoded_to, self.is_addressed)
        text = self._judge.without_wake_word(best.words)
        has_wake_word = self._judge.has_wake_word(best.words)
        if best.intent and not best.doubtful:
            is_wanted = has_wake_word if kinds is None else best.intent.kind in kinds
            return Sentence(start, end, text, best.intent, has_wake_word) if is_wanted else None
        if not (surely_addressed and has_wake_word and text):
            return None
        hypothesis = (yield from Decoder(self._model, None).decode(buffer, origin, decoded_to))[0]
        words = trim_faint_words(hypothesis.words, buffer, start, quiet)
        if best.free and words:  # a name comes last, where the voice fades
            words += [word for word in hypothesis.words if words[-1].start < word.start < end]
        if best.contested and text_of(words) == text_of(best.words):
            return Sentence(start, end, text, best.intent, True)
        text, intent = yield from self._read_new_name(best, words)
        run = None
        if intent is None and best.contested and isinstance(best.intent, intents.RunSkill):
            negated = not set(self._language.sentences.negations).isdisjoint(text.split())
            other = self._judge.by_another_name(best, best.intent.name, hypotheses)
            if other and not negated:
                text, run = other, best.intent
        return Sentence(start, end, text, intent, True, True, run) if text else None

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
        is_bare = isinstance(intent, intents.RunSkill) and text == self._language.spoken(
            intent.name
        )
        may_go_on = is_bare or isinstance(intent, intents.RunSteps)
        return ENDPOINT.after_name if may_go_on else ENDPOINT.after_command

    def _read_new_name(
        self, best: Candidate, words: list[Word]
    ) -> Resumable[tuple[str, Intent | None]]:
        """`words` are from the whole dictionary, so they may give a name but never a motion."""

        def between(start: float, end: float) -> list[Word]:
            return [word for word in words if start < (word.start + word.end) / 2 < end]

        said = between(best.words[len(self._wake) - 1].end, math.inf)
        readings = [said]
        if best.free:
            first, last = best.free
            name = best.words[first:last]
            if text_of(name) not in map(self._language.spoken, self._judge.vocabulary.skills):
                # Both decoders heard the word before it. Only one heard the name's sounds as words.
                ends = best.words[last].start if best.words[last:] else math.inf
                before, spelt = best.words[:first], between(name[0].start, ends)
                spelt = yield from prefer_everyday_words(self._model, self._buffer, before, spelt)
                name = yield from prefer_plain_words(self._model, self._buffer, before, spelt, name)
            readings.insert(0, [*best.words[:first], *name, *best.words[last:]])
        for reading in readings:
            intent = self._language.parse(text_of(reading), self._judge.vocabulary)
            if isinstance(intent, (*intents.NAMING, intents.Stop)):
                return self._judge.without_wake_word(reading), intent
        return text_of(said), None
