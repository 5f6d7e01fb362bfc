"""Audio in, intents out. No process, device or clock: time is the audio consumed."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from tutee.errors import InputError
from tutee.speech.audio import FRAME, Samples, Tape
from tutee.speech.commands import LONGEST, Commands, Sentence
from tutee.speech.heard import WINDOW, Heard
from tutee.speech.language import Language, Vocabulary, intents
from tutee.speech.language.words import tokens
from tutee.speech.lexicon import respell
from tutee.speech.recogniser import Model, Work
from tutee.speech.stops import StopSpotter
from tutee.speech.wav import Wav

_ECHO = 0.2  # seconds for which the robot's voice lingers in the room and the sound card
_ONSET = 7.0  # dB above the last moments, at which someone may have begun to speak
_FAINTEST = -65.0  # dB
_TAIL = 0.8  # seconds; a recogniser lags behind its input
_STALE = 4.0  # seconds after which a sentence that had to wait its turn is dropped


class Listener:
    """Talk that is not meant for the robot never leaves this object, and is soon overwritten."""

    def __init__(
        self, model: Model, language: Language, vocabulary: Vocabulary | None = None
    ) -> None:
        for word in (*language.wake_word.split(), language.stop_words[0]):
            if not model.knows(word):
                raise InputError(
                    f'The speech model does not know the word "{word}", so it would never be '
                    "heard. Choose an ordinary word, or a model for your language."
                )
        self._model, self._language = model, language
        self._tape = Tape(LONGEST + 10)
        self._stops = StopSpotter(model, language.stop_words, language.wake_word, self._tape)
        self._commands = Commands(
            model, language, self._tape, self._sayable(vocabulary or Vocabulary())
        )
        self._windows: dict[str, tuple[float, float]] = {}  # a kind of intent: from, until
        self._onsets: deque[float] = deque()  # where a sentence may begin, yet to be looked at
        self._work: Work[Heard | None] | None = None
        self._done = -1.0  # all that was said before this has been dealt with
        self._onset = -1.0
        self._own_speech: deque[tuple[float, float, list[str]]] = deque(maxlen=16)

    @property
    def now(self) -> float:
        return self._tape.now

    @property
    def busy(self) -> bool:
        """Whether a sentence has begun that is not yet decided."""
        return bool(self._work or self._onsets)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Takes effect at once. `unknown_names` then maps each name that has a word the model
        lacks to how it can be said instead, or to "" if it cannot."""
        self._commands.learn(self._sayable(vocabulary))

    def open_window(self, kinds: Iterable[str], seconds: float = WINDOW) -> None:
        """Sentences of these kinds that begin within `seconds` need no wake word. 0 closes it."""
        self._windows |= dict.fromkeys(kinds, (self.now, self.now + seconds))

    def set_speaking(self, text: str | None) -> None:
        """What the robot begins to say aloud, or None once it has finished."""
        if self._own_speech:
            start, end, words = self._own_speech[-1]
            self._own_speech[-1] = start, min(end, self.now + _ECHO), words
        if text is not None:
            self._own_speech.append((self.now, math.inf, tokens(text)))

    def feed(self, audio: Samples) -> list[Heard]:
        """Takes whole 20 ms frames at 16 kHz. A backlog is searched for stops before all else."""
        results = [heard for frame in audio.reshape(-1, FRAME) if (heard := self._scan(frame))]
        while self._onsets and self._onsets[0] < max(self._done, self.now - _STALE):
            self._onsets.popleft()
        if self._work is None and self._onsets:
            self._work = self._attend(self._onsets.popleft())
        if self._work is not None:
            try:
                next(self._work)
            except StopIteration as done:
                self._work = None
                results += [done.value] if done.value else []
        return results

    def play(self, wav: Wav) -> Iterator[list[Heard]]:
        """Feeds a file frame by frame, and then silence until all is decided."""
        for frame in wav.frames():
            yield self.feed(frame)
        end = self.now
        while self.busy or self.now < end + _TAIL:
            yield self.feed(np.zeros(FRAME, np.int16))

    def _sayable(self, vocabulary: Vocabulary) -> Vocabulary:
        vocabulary, self.unknown_names = respell(vocabulary, self._language, self._model.knows)
        return vocabulary

    def _scan(self, frame: Samples) -> Heard | None:
        tape = self._tape
        tape.append(frame)
        now = tape.now
        if now > self._onset + 0.35 and self._rising():
            self._onset = now
            self._onsets.append(now)
        in_command = self._work is not None and self._commands.following
        robot_talks = any(began + 1 < now < ended for began, ended, _ in self._own_speech)
        word = self._stops.hears(frame, in_command, robot_talks and not in_command)
        if word is None:
            return None
        own = self._own_words(word.start, word.end)
        echo = any(said.startswith(self._language.stop_words) for said in own)
        self._work, self._done = None, now
        self._onsets.clear()
        return Heard(round(now, 2), word.text, intents.Stop(), may_be_echo=echo, began=word.start)

    def _rising(self) -> bool:
        tape, now = self._tape, self.now
        before = tape.usual(now - 0.4, now - 0.08)
        return bool(tape.levels(now - 0.04, now).min() > max(before + _ONSET, _FAINTEST))

    def _attend(self, onset: float) -> Work[Heard | None]:
        kinds = [kind for kind, (opens, closes) in self._windows.items() if opens <= onset < closes]
        sentence = yield from self._commands.sentence(onset, kinds)
        if sentence is None or sentence.start < self._done - 0.2:
            return None
        self._done = sentence.end
        if self._may_be_own(sentence):
            return None
        start, _, text, intent, addressed, open_vocabulary, sounds_like = sentence
        at = round(self.now, 2)
        return Heard(at, text, intent, addressed, open_vocabulary, sounds_like, began=start)

    def _may_be_own(self, sentence: Sentence) -> bool:
        """A person may talk over the robot, with the wake word and in words of their own."""
        own = self._own_words(sentence.start + 0.1, sentence.end)
        if not own:
            return False
        if not sentence.addressed or sentence.intent is None or sentence.open_vocabulary:
            return True
        heard = [*self._language.wake_word.split(), *sentence.text.split()]
        return not set(heard).isdisjoint(own)

    def _own_words(self, start: float, end: float) -> list[str]:
        return [
            word
            for began, ended, words in self._own_speech
            if began < end and start < ended
            for word in words
        ]
