"""A live microphone through PyAudio, at whatever rate and channel count it offers."""

import contextlib
import os
import queue
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from tutee.errors import TuteeError
from tutee.speech.audio import FRAME_SECONDS, RATE, Resampler, Samples

_MAX_BLOCKS = 150  # blocks of 20 ms; older sound is dropped, since an old order is a wrong one
_BLOCK_TIMEOUT = 1.0  # seconds without a block. When a device goes, callbacks just stop.
_FIRST_BLOCK_TIMEOUT = 3.0  # a sound server may first have to wake the device


class Microphone:
    """Owns an open device. Only a new one sees a device that was plugged in again."""

    def __init__(self, name: str = "") -> None:
        """`name` is any part of the device's name, in any case; "" is the system's default."""
        self._pyaudio = _pyaudio()
        self._blocks: deque[tuple[bytes, float]] = deque(maxlen=_MAX_BLOCKS)
        self.read_until = time.monotonic()  # when the last block that was read had arrived
        self._arrived: queue.Queue[None] = queue.Queue(maxsize=1)
        with _without_stderr():
            self._portaudio = self._pyaudio.PyAudio()
            try:
                device = _choose(self._portaudio, name)
                self.name: str = device["name"]
                self._open(device)
            except TuteeError:
                self._portaudio.terminate()
                raise
        self._resampler = Resampler(self.rate)
        self._deadline = time.monotonic() + _FIRST_BLOCK_TIMEOUT

    def read(self, timeout: float) -> Samples:
        """All the whole frames that have arrived, waiting up to `timeout` seconds for some."""
        with contextlib.suppress(queue.Empty):
            self._arrived.get(timeout=timeout)
        blocks = [self._blocks.popleft() for _ in range(len(self._blocks))]
        if sound := b"".join(block for block, _ in blocks):
            self.read_until = blocks[-1][1]
            self._deadline = time.monotonic() + _BLOCK_TIMEOUT
        elif time.monotonic() > self._deadline:
            raise TuteeError(
                "no_microphone",
                f'No sound comes from the microphone "{self.name}". Check that it is plugged in.',
            )
        block = np.frombuffer(sound, np.int16).reshape(-1, self.channels)
        return self._resampler.convert((block / 32768).astype(np.float32))

    def close(self) -> None:
        with _without_stderr(), contextlib.suppress(OSError):
            self._portaudio.terminate()

    def _open(self, device: dict[str, Any]) -> None:
        offered = int(device["maxInputChannels"])
        rates = dict.fromkeys([RATE, int(device["defaultSampleRate"]), 48000, 44100, 32000, 8000])
        for self.channels in sorted({1, min(2, offered), offered}):
            for self.rate in rates:
                with contextlib.suppress(OSError):
                    self._stream = self._portaudio.open(
                        rate=self.rate,
                        channels=self.channels,
                        format=self._pyaudio.paInt16,
                        input=True,
                        input_device_index=device["index"],
                        frames_per_buffer=round(self.rate * FRAME_SECONDS),
                        stream_callback=self._on_block,
                    )
                    return
        raise TuteeError(
            "no_microphone",
            f'The microphone "{self.name}" cannot be opened. Another program may hold it, or '
            "this user may not be in the audio group.",
        )

    def _on_block(self, block: bytes, *_: object) -> tuple[None, int]:
        self._blocks.append((block, time.monotonic()))
        with contextlib.suppress(queue.Full):
            self._arrived.put_nowait(None)
        return None, self._pyaudio.paContinue


def microphones() -> list[str]:
    """The names of the devices that can record."""
    with _without_stderr():
        portaudio = _pyaudio().PyAudio()
        names = [device["name"] for device in _inputs(portaudio)]
        portaudio.terminate()
    return names


def _pyaudio() -> Any:
    try:
        import pyaudio
    except ImportError:
        raise TuteeError(
            "no_pyaudio",
            "A microphone needs PyAudio. Run `sudo apt install portaudio19-dev`, then "
            "`pip install 'tutee[microphone]'`.",
        ) from None
    return pyaudio


def _inputs(portaudio: Any) -> list[dict[str, Any]]:
    devices = map(portaudio.get_device_info_by_index, range(portaudio.get_device_count()))
    return [device for device in devices if device["maxInputChannels"] > 0]


def _choose(portaudio: Any, name: str) -> dict[str, Any]:
    devices = _inputs(portaudio)
    if not devices:
        raise TuteeError("no_microphone", "No microphone was found. Plug one in.")
    if not name:
        with contextlib.suppress(OSError):
            return dict(portaudio.get_default_input_device_info())
    matching = [device for device in devices if name.casefold() in device["name"].casefold()]
    if not matching:
        present = ", ".join(f'"{device["name"]}"' for device in devices)
        raise TuteeError(
            "no_microphone",
            f'No microphone is named "{name}". Plug it in, or choose one of {present}.',
        )
    return min(matching, key=lambda device: len(device["name"]))


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    """ALSA and JACK write a page to stderr about every device that they do not find."""
    kept, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(null)
