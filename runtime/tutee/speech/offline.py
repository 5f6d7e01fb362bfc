"""Listening without a daemon, which moves nothing. Vosk is loaded into the caller's process."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tutee.hub import Choice
from tutee.speech.audio import level
from tutee.speech.heard import Heard
from tutee.speech.language import Language, Vocabulary
from tutee.speech.listener import Listener
from tutee.speech.microphone import Microphone
from tutee.speech.recogniser import SpeechModel
from tutee.speech.wav import Wav


class MonitorSample(NamedTuple):
    microphone: str
    at: float  # seconds
    level: float  # dB relative to full scale, from -90 up; speech should reach -30
    heard: list[Heard]


def hear_file(
    wav: bytes, model: Path, language: Language, vocabulary: Vocabulary, transcriber: Choice = True
) -> Iterator[Heard]:
    """What the daemon would hear in a WAV file, with no question open."""
    sound = Wav(wav)
    for results in Listener(SpeechModel(model, transcriber), language, vocabulary).feed_file(sound):
        yield from results


def monitor(
    model: Path,
    language: Language,
    vocabulary: Vocabulary,
    transcriber: Choice = True,
    microphone: str = "",
) -> Iterator[MonitorSample]:
    """The microphone's level and what is heard, about every 20 ms, until the caller stops."""
    listener = Listener(SpeechModel(model, transcriber), language, vocabulary)
    with contextlib.closing(Microphone(microphone)) as device:
        while True:
            if (audio := device.read(0.1)).size:
                heard = listener.feed(audio)
                yield MonitorSample(device.name, listener.now, level(audio), heard)
