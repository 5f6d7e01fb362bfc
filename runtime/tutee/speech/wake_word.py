"""Finds the wake word where the level has just risen."""

from typing import NamedTuple

from tutee.speech.audio import NOISY, AudioBuffer
from tutee.speech.decoys import DECOYS
from tutee.speech.language import UNKNOWN, Language
from tutee.speech.parameters import CONFIDENCE, ONSET, WAKE
from tutee.speech.recogniser import Decoder, Hypothesis, Resumable, SpeechModel, Word, text_of


class WakeWord(NamedTuple):
    words: list[Word]
    is_best: bool  # no decoy fits the sound better


class _WakeMatch(NamedTuple):
    before: list[Word]
    wake: list[Word]
    behind: float  # the best hypothesis


class WakeWordSpotter:
    """Owns a decoder that knows only the wake word and some decoys."""

    def __init__(self, model: SpeechModel, language: Language, buffer: AudioBuffer) -> None:
        self._language, self._buffer = language, buffer
        self._size = len(language.wake_word.split())
        self._decoder = Decoder(model, [language.wake_word] * WAKE.weight + DECOYS + [UNKNOWN])

    def find(self, onset: float) -> Resumable[WakeWord | None]:
        """The wake word, if it begins a sentence near `onset`."""
        buffer, size = self._buffer, self._size
        end = onset + WAKE.duration[0] + WAKE.duration[1] * size
        yield from buffer.wait(end)
        above_room = buffer.peak(onset, end) - buffer.background(onset, WAKE.room)
        if above_room < WAKE.min_above_room:
            return None  # in the flow of talk
        in_noise = above_room < NOISY
        matches = yield from self._matches(onset - WAKE.look_back, end, in_noise)
        if matches and matches[0].wake[-1].end > end - WAKE.cut_off:  # the onset was another's
            start, end = matches[0].wake[0].start - WAKE.look_back, end + WAKE.duration[1] * size
            yield from buffer.wait(end)
            matches = yield from self._matches(start, end, in_noise)
        if not matches or matches[0].behind >= WAKE.margin:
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
        ends_a_word = not lead and start > onset + WAKE.late_start and not in_noise
        if (follows_talk or ends_a_word) and not follows_pause(buffer, start, end):
            return None
        return WakeWord(wake, behind == 0)

    def _matches(self, start: float, end: float, in_noise: bool) -> Resumable[list[_WakeMatch]]:
        hypotheses = yield from self._decoder.decode(self._buffer, start, end)
        # Noise can hide a voice from the decoder, though it is the loudest sound in the room.
        buffer = self._buffer
        stands_out = buffer.peak(start, end) > buffer.peak(start - 1.0, start) + ONSET.louder
        if in_noise and (stands_out or not hypotheses[0].words) and not self._found(hypotheses):
            hypotheses = yield from self._decoder.decode_denoised(buffer, start, end)
        return self._found(hypotheses)

    def _found(self, hypotheses: list[Hypothesis]) -> list[_WakeMatch]:
        return [
            _WakeMatch(words[:at], words[at : at + self._size], hypotheses[0].score - score)
            for words, score in hypotheses
            for at in range(len(words))
            if text_of(words[at : at + self._size]) == self._language.wake_word
        ]


def follows_pause(buffer: AudioBuffer, start: float, end: float) -> bool:
    return buffer.peak_before(start, WAKE.pause) < buffer.peak(start, end) - WAKE.pause_depth
