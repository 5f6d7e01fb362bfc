"""Audio in, intents out. No process, device or clock: time is the audio consumed."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import structs

from tutee.errors import InputError
from tutee.speech.aliases import respell
from tutee.speech.audio import FRAME, AudioBuffer, Samples
from tutee.speech.heard import WINDOW, Heard
from tutee.speech.language import Language, Vocabulary, intents
from tutee.speech.language.words import tokens
from tutee.speech.parameters import ENDPOINT, ONSET
from tutee.speech.recogniser import Resumable, SpeechModel
from tutee.speech.sentence_decoder import Sentence, SentenceDecoder
from tutee.speech.stop_spotter import StopSpotter
from tutee.speech.wav import Wav

_ECHO = 0.2  # seconds for which a voice lasts in the room and the sound card
_TAIL = 0.8  # seconds; a recogniser lags behind its input


class Listener:
    """Owns the recent audio, the open windows, and a record of what the robot has said aloud.

    Talk that is not meant for the robot never leaves this object, and is soon overwritten.
    """

    def __init__(
        self, model: SpeechModel, language: Language, vocabulary: Vocabulary | None = None
    ) -> None:
        for word in (*language.wake_word.split(), language.stop_words[0]):
            if not model.knows(word):
                raise InputError(
                    f'The speech model does not know the word "{word}", so it would never be '
                    "heard. Choose an ordinary word, or a model for your language."
                )
        self._model, self._language = model, language
        self._buffer = AudioBuffer(ENDPOINT.max_sentence + 10)
        self._stops = StopSpotter(model, language.stop_words, language.wake_word, self._buffer)
        self._sentences = SentenceDecoder(
            model, language, self._buffer, self._sayable(vocabulary or Vocabulary())
        )
        self._windows: dict[str, tuple[float, float]] = {}  # a kind of intent: from, until
        self._onsets: deque[float] = deque()  # where a sentence may begin, yet to be looked at
        self._decoding: Resumable[Heard | None] | None = None
        self._handled_until = -1.0  # all that was said before this has been dealt with
        self._last_onset = -1.0
        self._own_speech: deque[tuple[float, float, list[str]]] = deque(maxlen=16)

    @property
    def now(self) -> float:
        return self._buffer.now

    @property
    def busy(self) -> bool:
        """Whether a sentence has begun that is not yet decided."""
        return bool(self._decoding or self._onsets)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Takes effect at once. `unknown_names` then maps each name that has a word the model
        lacks to how it can be said instead, or to "" if it cannot."""
        self._sentences.set_vocabulary(self._sayable(vocabulary))

    def open_window(self, kinds: Iterable[str], seconds: float = WINDOW) -> None:
        """Sentences of these kinds that begin within `seconds` need no wake word. 0 closes it."""
        self._windows |= dict.fromkeys(kinds, (self.now, self.now + seconds))

    def set_speaking(self, text: str | None) -> None:
        """What the robot begins to say aloud, or None once it has finished."""
        if self._own_speech:
            start, end, words = self._own_speech[-1]
            self._own_speech[-1] = start, min(end, self.now + _ECHO), words
            if end == math.inf:
                self._buffer.mark_dialogue(start, self.now + _ECHO)
        if text is not None:
            self._own_speech.append((self.now, math.inf, tokens(text)))

    def feed(self, audio: Samples) -> list[Heard]:
        """Takes whole 20 ms frames at 16 kHz. A backlog is searched for stops before all else."""
        results = [
            heard for frame in audio.reshape(-1, FRAME) if (heard := self._take_frame(frame))
        ]
        while self._onsets and self._onsets[0] < max(self._handled_until, self.now - ONSET.max_age):
            self._onsets.popleft()
        if self._decoding is None and self._onsets:
            self._decoding = self._decode_sentence(self._onsets.popleft())
        if self._decoding is not None:
            try:
                next(self._decoding)
            except StopIteration as done:
                self._decoding = None
                results += [done.value] if done.value else []
        return results

    def feed_file(self, wav: Wav) -> Iterator[list[Heard]]:
        """Feeds a file frame by frame, and then silence until all is decided."""
        for frame in wav.frames():
            yield self.feed(frame)
        end = self.now
        while self.busy or self.now < end + _TAIL:
            yield self.feed(np.zeros(FRAME, np.int16))

    def _sayable(self, vocabulary: Vocabulary) -> Vocabulary:
        vocabulary, self.unknown_names = respell(vocabulary, self._language, self._model.knows)
        return vocabulary

    def _take_frame(self, frame: Samples) -> Heard | None:
        buffer = self._buffer
        buffer.append(frame)
        now = buffer.now
        if (is_onset := self._is_onset()) or self._has_swelled():
            self._last_onset = now
            self._onsets.append(now if is_onset else now - ONSET.swell)
        in_command = self._decoding is not None and self._sentences.is_addressed
        robot_talks = any(began + 1 < now < ended for began, ended, _ in self._own_speech)
        word = self._stops.hears(frame, in_command, robot_talks and not in_command)
        if word is None:
            return None
        own = self._own_words(word.start, word.end)
        echo = any(said.startswith(self._language.stop_words) for said in own)
        self._decoding, self._handled_until = None, now
        self._onsets.clear()
        buffer.mark_dialogue(word.start - _ECHO, word.end + _ECHO)
        return Heard(round(now, 2), word.text, intents.Stop(), may_be_echo=echo, began=word.start)

    def _is_onset(self) -> bool:
        buffer, now = self._buffer, self.now
        if now < self._last_onset + ONSET.louder_interval:
            return False
        needed = max(buffer.background(now, ONSET.room) + ONSET.rise, ONSET.min_level)
        if now <= self._last_onset + ONSET.min_interval:
            since = buffer.peak(self._last_onset - ONSET.duration, now - ONSET.room[1])
            needed = max(needed, since + ONSET.louder)
        return bool(buffer.levels(now - ONSET.duration, now).min() > needed)

    def _has_swelled(self) -> bool:
        """Among voices, a word that begins softly makes no step, but ends up the loudest."""
        buffer, now = self._buffer, self.now
        if now < self._last_onset + ONSET.min_interval + ONSET.swell:
            return False
        needed = max(buffer.peak_before(now, ONSET.swell_room) + ONSET.louder, ONSET.min_level)
        return bool(buffer.levels(now - ONSET.duration, now).min() > needed)

    def _decode_sentence(self, onset: float) -> Resumable[Heard | None]:
        kinds = [kind for kind, (opens, closes) in self._windows.items() if opens <= onset < closes]
        sentence = yield from self._sentences.decode(onset, kinds)
        if sentence is None or sentence.start < self._handled_until - ONSET.overlap:
            return None
        self._handled_until = sentence.end
        self._buffer.mark_dialogue(sentence.start - _ECHO, sentence.end + _ECHO)
        if self._may_be_own(sentence):
            return None
        return structs.replace(sentence.heard, at=round(self.now, 2), began=sentence.start)

    def _may_be_own(self, sentence: Sentence) -> bool:
        """A person may talk over the robot, with the wake word and in words of their own."""
        own = self._own_words(sentence.start + 0.1, sentence.end)
        if not own:
            return False
        heard = sentence.heard
        if not heard.addressed or heard.intent is None or heard.open_vocabulary:
            return True
        return not {*self._language.wake_word.split(), *heard.text.split()}.isdisjoint(own)

    def _own_words(self, start: float, end: float) -> list[str]:
        return [
            word
            for began, ended, words in self._own_speech
            if began < end and start < ended
            for word in words
        ]
