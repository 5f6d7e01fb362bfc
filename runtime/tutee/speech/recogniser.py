"""Vosk, guarded against crashes and leaks. Only the speech process and offline tools load it."""

import json
import tempfile
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tutee.errors import TuteeError
from tutee.hub import Choice
from tutee.speech.audio import FRAME_SECONDS, RATE, AudioBuffer, Samples, dithered
from tutee.speech.hub_models import TRANSCRIBER
from tutee.speech.language import UNKNOWN
from tutee.speech.model_folder import check_model
from tutee.speech.transcriber import Transcriber
from tutee.speech.word_counts import commonest_words

_Result = TypeVar("_Result")
Resumable = Generator[None, None, _Result]  # pauses often, so that a stop is never late

ALTERNATIVES = 24  # hypotheses that are listed, as a rule
LATTICE_BEAM = 6.0  # log-likelihood by which a hypothesis may trail the best, and still be listed
# The network's weights are copied for every chunk, which at 6 frames is half of all the work.
# Vosk's own dither is random, so the same sound would be heard differently each time.
_OPTIONS = {
    "conf/model.conf": f"\n--frames-per-chunk=24\n--lattice-beam={LATTICE_BEAM}\n",
    "conf/mfcc.conf": "\n--dither=0\n",
}
_LEVEL = -26.0  # dB at a voice's peak. The model hears louder and fainter ones worse.
_DENOISED_LEVEL = -19.0
_MAX_GAIN = 30.0  # dB
_COMMON_WORDS = 25_000
_CHUNK = RATE // 2  # samples decoded between pauses
_SMALL_CHUNK = RATE * 8 // 50  # the same with the whole dictionary, and the fewest worth decoding


class Word(NamedTuple):
    text: str
    start: float  # seconds of audio
    end: float

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


class Hypothesis(NamedTuple):
    words: list[Word]
    score: float  # log-likelihood of the sound and the words together


def text_of(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words)


def pooled(*decodings: list[Hypothesis]) -> list[Hypothesis]:
    """The hypotheses from several decodings of one sound, ranked by their mean score."""
    words = {
        text_of(hypothesis.words): hypothesis.words
        for each in decodings[::-1]
        for hypothesis in each
    }
    scores = dict.fromkeys(words, 0.0)
    for hypotheses in decodings:
        behind = {
            text_of(each.words): each.score - hypotheses[0].score for each in hypotheses[::-1]
        }
        for text in scores:
            scores[text] += max(behind.get(text, -LATTICE_BEAM), -LATTICE_BEAM) / len(decodings)
    return [
        Hypothesis(words[text], scores[text]) for text in sorted(scores, key=lambda t: -scores[t])
    ]


def finish(work: Resumable[_Result]) -> _Result:
    """Do `work` without pausing."""
    while True:
        try:
            next(work)
        except StopIteration as done:
            result: _Result = done.value
            return result


class SpeechModel:
    """Owns a Vosk model and any transcriber. Any number of listeners may share them."""

    def __init__(self, folder: Path, transcriber: Choice = True) -> None:
        check_model(folder)
        found = TRANSCRIBER.find(transcriber)
        self.transcriber = Transcriber(found) if found else None
        import vosk

        vosk.SetLogLevel(-2)
        # Decoder options are read only from the model's folder, which may not be ours to change.
        with tempfile.TemporaryDirectory(prefix="tutee-model-") as overlay:
            Path(overlay, "conf").mkdir()
            for part in [*folder.iterdir(), *folder.glob("conf/*")]:
                link = overlay / part.relative_to(folder)
                if options := _OPTIONS.get(part.relative_to(folder).as_posix()):
                    link.write_bytes(part.read_bytes() + options.encode())
                elif not link.exists():
                    link.symlink_to(part.resolve())
            try:
                self._model = vosk.Model(overlay)
            except Exception:  # Vosk raises nothing narrower
                raise TuteeError(
                    "bad_model",
                    f"The speech model in {folder} is damaged. Run `tutee voice install` again.",
                ) from None
        self.word_costs = commonest_words(folder / "graph/Gr.fst", _COMMON_WORDS)

    def knows(self, word: str) -> bool:
        return bool(self._model.vosk_model_find_word(word) >= 0)

    def grammar(self, phrases: Iterable[str]) -> str:
        """Vosk learns only which words follow which, and how often. It crashes on no phrases."""
        known = list(phrases)
        # Left to itself, Vosk would drop a word that it lacks, and join its neighbours.
        if lacking := {word for word in set(" ".join({*known}).split()) if not self.knows(word)}:
            known = [
                " ".join(UNKNOWN if word in lacking else word for word in phrase.split())
                for phrase in known
            ]
        return json.dumps(known or [UNKNOWN], ensure_ascii=False)

    def recogniser(self, grammar: str | None) -> Any:
        import vosk

        return vosk.KaldiRecognizer(self._model, RATE, *([] if grammar is None else [grammar]))


class Decoder:
    """Owns a Vosk recogniser. It decodes audio to its very end, without waiting for silence."""

    _RENEW_AFTER = 90 * RATE  # samples; Vosk keeps every part of the graph that it has visited

    def __init__(
        self,
        model: SpeechModel,
        phrases: list[str] | None,
        level: float = _LEVEL,
        alternatives: int = ALTERNATIVES,
    ) -> None:
        """With no phrases it has the whole dictionary, which is slow and grows: keep it briefly."""
        self._model, self._level, self._alternatives = model, level, alternatives
        self._grammar = None if phrases is None else model.grammar(phrases)
        self._vosk: Any = None
        self._consumed = 0

    def decode(self, buffer: AudioBuffer, start: float, end: float) -> Resumable[list[Hypothesis]]:
        """The hypotheses, best first."""
        return self.decode_stream(buffer, start, lambda: end)

    def decode_denoised(
        self, buffer: AudioBuffer, start: float, end: float
    ) -> Resumable[list[Hypothesis]]:
        """With less noise, and at another level, the errors differ."""
        return self.decode_stream(buffer.denoised(start), start, lambda: end, _DENOISED_LEVEL)

    def decode_stream(
        self,
        buffer: AudioBuffer,
        start: float,
        ending: Callable[[], float | None],
        level: float | None = None,
    ) -> Resumable[list[Hypothesis]]:
        """Decodes sound as it comes, until `ending` gives a time, so that little is left then."""
        # Held here while it works, so that work that is abandoned takes its half sentence along.
        vosk, self._vosk = self._vosk, None
        if vosk is None:
            vosk, self._consumed = self._model.recogniser(self._grammar), 0
            vosk.SetWords(True)
            vosk.SetMaxAlternatives(self._alternatives)
        start = round(start / FRAME_SECONDS) * FRAME_SECONDS
        origin = start - self._consumed / RATE
        step = _CHUNK if self._grammar else _SMALL_CHUNK
        gain = min((level or self._level) - buffer.peak(start - 0.1, buffer.now), _MAX_GAIN)
        end, fed = None, 0
        while True:
            end = ending() if end is None else end
            waiting = buffer.sound(start + fed / RATE, buffer.now if end is None else end)
            if end is not None or len(waiting) >= _SMALL_CHUNK:
                vosk.AcceptWaveform(dithered(waiting[:step], gain, fed).tobytes())
                fed += len(waiting[:step])
            if end is not None and len(waiting) <= step:
                break
            yield
        hypotheses = [
            Hypothesis(
                [_word(each, origin) for each in hypothesis.get("result", [])],
                hypothesis["confidence"],
            )
            for hypothesis in json.loads(vosk.FinalResult()).get("alternatives", [])
        ]
        self._consumed += fed
        if self._consumed < self._RENEW_AFTER:
            self._vosk = vosk
        return hypotheses or [Hypothesis([], 0.0)]


def _word(result: dict[str, Any], origin: float) -> Word:
    """Rounded, so that which frame a time falls in never depends on what was decoded before."""
    start, end = (round(origin + result[edge], 2) for edge in ("start", "end"))
    return Word(result["word"], start, end)


class KeywordTrigger:
    """Owns a cheap Vosk recogniser that fires early, and often wrongly, at one of a few words."""

    _RENEW_AFTER = 60.0  # seconds; Vosk keeps the features of all that it has heard

    def __init__(self, model: SpeechModel, phrases: Iterable[str], buffer: AudioBuffer) -> None:
        self._model, self._grammar, self._buffer = model, model.grammar(phrases), buffer
        self._vosk = model.recogniser(self._grammar)
        self._created_at = 0.0
        self._seen = 0
        self.is_latest = False  # whether such a word is still the last that it has heard

    def fires(self, frame: Samples) -> bool:
        buffer = self._buffer
        ended = self._vosk.AcceptWaveform(dithered(frame, 0, round(buffer.now * RATE)).tobytes())
        heard = json.loads(self._vosk.PartialResult())["partial"].split()
        count = sum(word != UNKNOWN for word in heard)
        fired, self._seen = count > self._seen, count
        self.is_latest = UNKNOWN not in heard[-1:]
        if ended:
            self._vosk.Reset()
            self._seen = 0
            if buffer.now > self._created_at + self._RENEW_AFTER:
                self._vosk, self._created_at = self._model.recogniser(self._grammar), buffer.now
                recent = buffer.sound(buffer.now - 0.6, buffer.now)
                self._vosk.AcceptWaveform(dithered(recent, 0, 0).tobytes())
        return fired
