"""Hears "stop" as the word ends, whatever else is going on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tutee.speech.audio import NOISY, AudioBuffer, Samples
from tutee.speech.decoys import DECOYS
from tutee.speech.language import UNKNOWN
from tutee.speech.parameters import STOP
from tutee.speech.recogniser import Decoder, Hypothesis, KeywordTrigger, SpeechModel, Word, finish


class _StopDetection(NamedTuple):
    word: Word
    last: bool  # nothing has been said since
    is_isolated: bool
    is_unanimous: bool  # every likely hypothesis has a stop word


class StopSpotter:
    """Owns a cheap trigger, and the times at which the recent audio is due to be decoded.

    The trigger, or a short burst of sound, leads to a decoding among decoys once the word is over.
    In the flow of a sentence the sound is more often part of another word ("desktop", "first
    operation"), so there the whole dictionary has to agree. A single word in a loud room is
    accepted more readily.
    """

    def __init__(
        self, model: SpeechModel, words: Sequence[str], wake_word: str, buffer: AudioBuffer
    ) -> None:
        self._model, self._words, self._buffer = model, set(words), buffer
        self._first, *others = words
        phrases = [self._first] * STOP.trigger_first_word + others
        self._trigger = KeywordTrigger(model, phrases + [UNKNOWN] * STOP.trigger_unknown, buffer)
        phrases = [self._first] * STOP.first_word + others * STOP.other_words
        decoys = [*filter(model.knows, DECOYS), *[wake_word] * STOP.wake_word]
        self._decoder = Decoder(model, phrases + decoys, STOP.decode_level)
        self._triggered_at = self._last_end = -math.inf
        self._final_at = self._retry_at = math.inf  # when they are due
        self._dropped = False
        self._masked_stops: list[Word] = []  # stop words among the runners-up, until the retry

    def hears(self, frame: Samples, in_command: bool, robot_talks: bool) -> Word | None:
        """Call once `frame` is in the buffer. In a command, "star-" may yet become "start".

        `robot_talks` if it has done so for long enough to show how loud its voice is.
        """
        now = self._buffer.now
        if self._trigger.fires(frame):
            self._triggered_at, self._final_at = now, now + STOP.final_delay
        if robot_talks and (word := self._over_own_voice()):
            return self._accept(word)
        if now >= self._retry_at and (word := self._retry_denoised()):
            return self._accept(word)
        ended, final = self._word_ended(), now >= self._final_at
        if not (ended or final):
            return None
        start = now - STOP.look_back
        if final:  # half a word can sound like "stop", and there is time to decode all of it
            start = self._buffer.quietest(start - STOP.gap_search[0], start + STOP.gap_search[1])
        hypotheses = finish(self._decoder.decode(self._buffer, start, now))
        found = self._detection(hypotheses)
        if ended and not in_command and self._burst_in_noise():
            self._retry_at = now + STOP.retry_delay
            self._masked_stops = self._stop_words(hypotheses, STOP.masked_margin)
        if not final:
            is_alone = found and found.last and found.is_isolated
            if found and is_alone and (found.is_unanimous or not in_command):
                return self._accept(found.word)
            if found:
                self._final_at = now + STOP.retry_delay
            return None
        self._final_at = math.inf
        if found and not (found.last and (found.is_isolated or found.is_unanimous)):
            start = found.word.start - STOP.dictionary_look_back
            hypotheses = finish(Decoder(self._model, None).decode(self._buffer, start, now))
            found = self._detection(hypotheses)
        return self._accept(found.word) if found else None

    def _accept(self, word: Word) -> Word:
        self._triggered_at, self._final_at, self._last_end = -math.inf, math.inf, word.end
        self._retry_at = math.inf
        return word

    def _stop_words(
        self, hypotheses: list[Hypothesis], margin: float = STOP.rival_margin
    ) -> list[Word]:
        """Those that are new, in all the likely hypotheses."""
        return [
            word
            for words, score in hypotheses
            for word in words
            if score > hypotheses[0].score - margin
            and word.text in self._words
            and word.start > self._last_end - STOP.overlap
        ]

    def _burst_in_noise(self) -> bool:
        """Whether the sound that has just ended was short, and the loudest in a loud room."""
        buffer, began = self._buffer, self._buffer.now - STOP.short_word
        peak = buffer.peak(began, buffer.now)
        noisy = buffer.background(began, (STOP.room_window, 0)) > peak - NOISY
        return noisy and peak > buffer.peak(began - STOP.loudest_window, began) + STOP.louder

    def _retry_denoised(self) -> Word | None:
        """A stop in either decoding of that burst, if nothing as loud has followed it."""
        buffer, self._retry_at = self._buffer, math.inf
        start = buffer.now - STOP.retry_delay - STOP.short_word
        again = finish(self._decoder.decode_denoised(buffer, start, buffer.now))
        for word in self._masked_stops + self._stop_words(again, STOP.masked_margin):
            before = buffer.peak(word.start - STOP.room_window, word.start)
            around = max(before, buffer.peak(word.end, buffer.now))
            peak = buffer.peak(word.start, word.end)
            if word.text == self._first and peak > around + STOP.louder:
                return word
        return None

    def _over_own_voice(self) -> Word | None:
        """Its voice is even, so a louder sound is a person, and a hint of a stop is enough."""
        buffer, now = self._buffer, self._buffer.now
        peak = buffer.peak_before(now, STOP.robot_peak)
        is_louder = peak > buffer.peak_before(now, STOP.robot_voice) + STOP.louder
        if not is_louder or buffer.peak(now - STOP.robot_peak_window, now) > peak:
            return None  # decode once, just after the peak
        hypotheses = finish(self._decoder.decode(buffer, now - STOP.robot_look_back, now))
        words = self._stop_words(hypotheses)
        return next((word for word in words if word.end > now - STOP.robot_peak[0]), None)

    def _word_ended(self) -> bool:
        """Whether the level has just dropped after something that may have been a stop word."""
        buffer, now = self._buffer, self._buffer.now
        peak = buffer.peak(now - STOP.peak_window, now)
        was_dropped = self._dropped
        self._dropped = buffer.peak(now - STOP.drop_window, now) < peak - STOP.drop
        if was_dropped or not self._dropped:
            return False
        triggered = now < self._triggered_at + STOP.trigger_window and self._trigger.is_latest
        return triggered or peak > buffer.background(now, STOP.burst_room) + STOP.burst

    def _detection(self, hypotheses: list[Hypothesis]) -> _StopDetection | None:
        buffer = self._buffer
        best, *rivals = hypotheses
        for word in self._stop_words([best]):
            peak = buffer.peak(word.start, word.end)
            after = buffer.peak(word.end + STOP.guard, buffer.now)
            last = word is best.words[-1] or peak > after + STOP.last_word_lead
            is_unanimous = all(
                self._words & {each.text for each in rival.words}
                for rival in rivals
                if rival.score > best.score - STOP.rival_margin
            )
            seconds, decibels = STOP.isolation if is_unanimous else STOP.strict_isolation
            is_isolated = peak > buffer.background(word.start, (seconds, STOP.guard)) + decibels
            return _StopDetection(word, last, is_isolated, is_unanimous)
        return None
