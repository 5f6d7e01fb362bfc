"""Sound as the recognisers want it: 16 kHz mono, in frames of 20 ms."""

import copy
import math
from collections import deque
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

RATE = 16000
FRAME = 320  # samples
FRAME_SECONDS = FRAME / RATE
SILENCE = -90.0  # dB relative to full scale
NOISY = 25.0  # dB; a room this close to the peak of a voice can mask its "s" and its "p"

_OVERSUBTRACTION = 2.0
_SPECTRAL_FLOOR = 0.04  # of the power; a recogniser does worse with holes than with some noise
_DITHER = np.random.default_rng(0).standard_normal(RATE)

Samples = NDArray[np.int16]


def level(samples: Samples) -> float:
    """Loudness in dB relative to full scale, leaving out any constant offset."""
    return 20 * math.log10(max(float(samples.std()) / 32768, 10 ** (SILENCE / 20)))


def amplified(samples: NDArray[np.number], decibels: float) -> Samples:
    scaled: NDArray[np.floating] = np.rint(samples * 10 ** (decibels / 20))
    return scaled.clip(-32768, 32767).astype(np.int16)


def dithered(samples: Samples, decibels: float, position: int) -> Samples:
    """Amplified, and with faint noise that depends only on the `position` in the stream.

    A recogniser takes the logarithm of the power, so it needs some even in digital silence.
    """
    noise = _DITHER.take(np.arange(position, position + len(samples)), mode="wrap")
    return amplified(samples * 10 ** (decibels / 20) + noise, 0)


def denoised(frames: Samples) -> Samples:
    """Spectral subtraction of the steady noise, which is taken from the quietest frames."""
    padded = np.pad(frames.astype(np.float32), [(1, 1), (0, 0)], "edge")
    window = np.sin(np.pi * (np.arange(2 * FRAME) + 0.5) / (2 * FRAME))  # overlapped squares: 1
    spectra = np.fft.rfft(np.hstack([padded[:-1], padded[1:]]) * window)
    power = np.abs(spectra) ** 2
    noise = power[np.argsort(power.sum(axis=1))[: len(power) // 4 + 1]].mean(axis=0)
    # Smoothing over neighbouring frequencies keeps chance peaks from ringing like notes.
    power[:, 1:-1] = (power[:, :-2] + power[:, 1:-1] + power[:, 2:]) / 3
    kept = np.maximum(1 - _OVERSUBTRACTION * noise / (power + 1e-9), _SPECTRAL_FLOOR)
    halves = np.fft.irfft(spectra * np.sqrt(kept)) * window
    return amplified(halves[:-1, FRAME:] + halves[1:, :FRAME], 0)


class Resampler:
    """Turns a stream at any rate, with any number of channels, into whole frames.

    It owns the samples that do not yet fill a frame. Sound at 16 kHz passes through unchanged.
    """

    def __init__(self, rate: int) -> None:
        import soxr

        self._stream = soxr.ResampleStream(rate, RATE, 1)
        self._held = np.zeros(0, np.int16)

    def convert(self, block: NDArray[np.float32], is_last: bool = False) -> Samples:
        """`block` is (samples, channels), within ±1. The last frame is padded with silence."""
        resampled = self._stream.resample_chunk(block.mean(axis=1), is_last)
        sound = np.concatenate([self._held, amplified(resampled * 32768, 0)])
        if is_last:
            sound = np.pad(sound, (0, -len(sound) % FRAME))
        whole = len(sound) // FRAME * FRAME
        self._held = sound[whole:]
        return sound[:whole]


class AudioBuffer:
    """Owns the last seconds of sound, in memory only. Times are seconds of audio."""

    def __init__(self, seconds: float) -> None:
        self._frames = np.zeros((round(seconds / FRAME_SECONDS), FRAME), np.int16)
        self._levels = np.full(len(self._frames), SILENCE)
        self._count = 0
        self._dialogue: deque[tuple[float, float]] = deque(maxlen=32)

    @property
    def now(self) -> float:
        return self._count * FRAME / RATE

    def append(self, frame: Samples) -> None:
        slot = self._count % len(self._frames)
        self._frames[slot], self._levels[slot] = frame, level(frame)
        self._count += 1

    def wait(self, until: float) -> Generator[None, None, None]:
        """Pauses until that much sound has come."""
        while self.now < until:
            yield

    def sound(self, start: float, end: float) -> Samples:
        return self._frames[self._slots(start, end)].ravel()

    def denoised(self, start: float) -> "AudioBuffer":
        """A copy with less noise from `start` on, and with the levels as they were."""
        buffer, slots = copy.deepcopy(self), self._slots(start - 0.5, self.now)
        buffer._frames[slots] = denoised(self._frames[slots])
        return buffer

    def levels(self, start: float, end: float) -> NDArray[np.float64]:
        """One for each frame, in dB. Before the audio began, there was silence."""
        return self._levels[self._slots(start, end)]

    def peak(self, start: float, end: float) -> float:
        return float(self.levels(start, end).max(initial=SILENCE))

    def sustained(self, start: float, end: float, seconds: float) -> float:
        """The highest mean level over that many seconds, or over all if that is less."""
        powers = 10 ** (self.levels(start, end) / 10)
        if not (size := min(round(seconds / FRAME_SECONDS), len(powers))):
            return SILENCE
        return 10 * math.log10(np.convolve(powers, np.ones(size) / size, "valid").max())

    def last_above(self, threshold: float, start: float, end: float) -> float:
        """When the level last fell to `threshold`, or `start` if it never rose above that."""
        above = np.flatnonzero(self.levels(start, end) > threshold)
        return start + FRAME_SECONDS * (int(above[-1]) + 1 if above.size else 0)

    def quietest(self, start: float, end: float) -> float:
        """When the level was lowest."""
        return end - FRAME_SECONDS * (1 + int(self.levels(start, end)[::-1].argmin()))

    def peak_before(self, time: float, window: tuple[float, float]) -> float:
        """`window` is from and to how long before `time`."""
        return self.peak(time - window[0], time - window[1])

    def background(self, time: float, window: tuple[float, float]) -> float:
        """The upper quartile of the levels in that window, which ignores a click or a clatter."""
        levels = np.sort(self.levels(time - window[0], time - window[1]))
        return float(levels[len(levels) * 3 // 4]) if levels.size else SILENCE

    def mark_dialogue(self, start: float, end: float) -> None:
        """The robot spoke then, or was spoken to. That says nothing of how noisy the room is."""
        self._dialogue.append((start, end))

    def room_levels(self, time: float, window: tuple[float, float]) -> NDArray[np.float64]:
        """The levels in that window. It reaches further back, past dialogue that had ended."""
        end = time - window[1]
        levels = self.levels(end - len(self._frames) * FRAME_SECONDS, end)
        times = end - FRAME_SECONDS * np.arange(len(levels), 0, -1)
        is_room = np.ones(len(levels), bool)
        for began, ended in self._dialogue:
            is_room &= (times < began) | (times > ended) | (ended > time)
        room = levels[is_room] if is_room.any() else levels
        return room[-round((window[0] - window[1]) / FRAME_SECONDS) :]

    def _slots(self, start: float, end: float) -> NDArray[np.intp]:
        first = max(round(start / FRAME_SECONDS), self._count - len(self._frames))
        return np.arange(first, min(round(end / FRAME_SECONDS), self._count)) % len(self._frames)
