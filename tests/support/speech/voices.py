"""Synthetic speech, as 16 kHz mono int16 arrays."""

import functools
import hashlib
import io
import json
import os
import subprocess
import wave

import numpy as np

from tests.support.speech.model import cache
from tutee.speech.audio import RATE
from tutee.speech.wav import Wav

PIPER = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}


def speak(text, voice="en-us"):
    """`voice` is one of PIPER (for benchmarks) or of espeak-ng. Silent ends are cut off."""
    path = cache() / "voices" / f"{hashlib.sha256(f'{voice} {text}'.encode()).hexdigest()[:24]}.wav"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(_piper(text, voice) if voice in PIPER else _espeak(text, voice))
        partial.rename(path)
    sound = read(path)
    loud = np.flatnonzero(np.abs(sound.astype(float)) > 0.02 * sound.max())
    return sound[max(loud[0] - 160, 0) : loud[-1] + 1]


def read(path):
    return np.concatenate(list(Wav(path.read_bytes()).frames()))


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.int16)


def join(*parts):
    """Sounds, sentences to speak, and seconds of silence, one after another."""
    makers = {str: speak, int: silence, float: silence, np.ndarray: np.asarray}
    return np.concatenate([makers[type(part)](part) for part in parts])


def mix(sound, background, decibels, offset=0):
    """`sound` over a looped `background` that is `decibels` below its non-silent part."""
    under = np.resize(np.roll(background, -offset), len(sound)).astype(float)
    gain = np.trim_zeros(sound).std() / under.std() * 10 ** (-decibels / 20)
    return np.clip(sound + gain * under, -32768, 32767).astype(np.int16)


def wav_bytes(sound):
    contents = io.BytesIO()
    with wave.open(contents, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(sound.tobytes())
    return contents.getvalue()


def _espeak(text, voice):
    command = ["espeak-ng", "-v", voice, "-s", "150", "--stdout"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def _piper(text, voice):
    contents = io.BytesIO()
    with wave.open(contents, "wb") as file:
        _piper_voice(voice).synthesize_wav(text, file)
    return contents.getvalue()


@functools.lru_cache(maxsize=1)
def _piper_voice(voice):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperConfig, PiperVoice

    model, config = (
        hf_hub_download("rhasspy/piper-voices", name, local_dir=cache() / "piper")
        for name in (PIPER[voice], PIPER[voice] + ".json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with open(config, encoding="utf-8") as file:  # noqa: PTH123
        settings = PiperConfig.from_dict(json.load(file))
    return PiperVoice(session=onnxruntime.InferenceSession(model, options), config=settings)
