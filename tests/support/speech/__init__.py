"""A speech model, synthetic voices and sound devices, for machines that have none."""

from tests.support.speech.devices import PulseAudio, alsa_pipe
from tests.support.speech.model import model_folder
from tests.support.speech.voices import join, mix, read, silence, speak, wav_bytes

__all__ = [
    "PulseAudio",
    "alsa_pipe",
    "join",
    "mix",
    "model_folder",
    "read",
    "silence",
    "speak",
    "wav_bytes",
]
