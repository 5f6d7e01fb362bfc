"""WAV files as recorders and editors save them."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from tutee.errors import InputError
from tutee.speech.audio import FRAME, Resampler, Samples

MAX_BYTES = 256 << 20  # over two hours at 16 kHz
_MAX_CHANNELS = 64
_PLAIN_ENCODINGS = ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
_CONVERT = "Convert it with `ffmpeg -i FILE out.wav`."


def check_wav(contents: bytes) -> None:
    """What can be refused without parsing, so that the service never loads a sound library."""
    if len(contents) > MAX_BYTES:
        raise InputError(f"The sound file is over {MAX_BYTES >> 20} MB. Cut it into parts.")
    if contents[:4] not in (b"RIFF", b"RF64") or contents[8:12] != b"WAVE":
        raise InputError(f"This is not a WAV file, whatever its name says. {_CONVERT}")


class Wav:
    """Owns an open file. It checks the header at once, and decodes the sound as it is asked for."""

    def __init__(self, contents: bytes) -> None:
        check_wav(contents)
        file = _open(contents)
        if not file.frames:
            # A recorder that wrote to a pipe, or was interrupted, can leave the size as 0.
            file = _open(contents.replace(b"data\0\0\0\0", b"data\xff\xff\xff\xff", 1))
        if file.subtype not in _PLAIN_ENCODINGS:
            raise InputError(
                f"The WAV file is compressed ({file.subtype_info}); only plain integer or "
                f"floating-point samples can be read. {_CONVERT}"
            )
        if file.channels > _MAX_CHANNELS:
            raise InputError(
                f"The WAV file's header is damaged: it gives {file.channels} channels. {_CONVERT}"
            )
        if not 4000 <= file.samplerate <= 384_000:
            raise InputError(
                f"The WAV file's rate of {file.samplerate} Hz is not one for speech. {_CONVERT}"
            )
        if not file.frames:
            raise InputError("The WAV file holds no sound. Record it again.")
        self._file = file

    def frames(self) -> Iterator[Samples]:
        """20 ms at a time at 16 kHz, the last padded with silence. They can be read only once."""
        resampler, is_last = Resampler(self._file.samplerate), False
        while not is_last:
            block = self._file.read(self._file.samplerate // 10, "float32", always_2d=True)
            is_last = not len(block)
            sound = resampler.convert(np.nan_to_num(block).clip(-1, 1), is_last)
            yield from sound.reshape(-1, FRAME)


def _open(contents: bytes) -> Any:
    import soundfile

    try:
        return soundfile.SoundFile(io.BytesIO(contents))
    except soundfile.LibsndfileError as error:
        if "No 'data' chunk" in error.error_string:
            message = "The WAV file ends before its sound begins. Copy or record it again."
        else:
            cause = error.error_string.rstrip(".")
            message = f"The WAV file is compressed, or its header is damaged ({cause}). {_CONVERT}"
        raise InputError(message) from None
