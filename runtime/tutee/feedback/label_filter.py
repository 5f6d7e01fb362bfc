"""The best linear estimate of the right answers from a teacher's labels: a Wiener filter.

It is made from the teacher's delay and frequency response, and the spectra of the answers and of
the noise. Those few numbers overfit a short calibration less than free taps would, so ridge
regression only refines the result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs
from numpy.lib.stride_tricks import sliding_window_view

from tutee.arrays import Array
from tutee.feedback.teacher_model import MAX_DELAY, RATE, AnswerStatistics, Run, fit_residual

REACH = 36  # samples on each side of a label
FREE = 18  # of those, the ones whose taps are then refined
RIDGES = (30, 300, 3e3, 1e6)  # penalties to choose from, in samples
MAX_LEAD = 1.0  # seconds by which a label may come before what it is about
NOISE_LAGS = 60  # of the noise's autocovariance, which are tapered to nothing
MIN_GAIN = 0.1
SHAPE_RIDGE = 0.01  # on the first and second derivatives, as a share of the samples
DERIVATIVE = 5.0  # samples: the span at which a derivative is about as large as the answers

_ANGLES = 2 * np.pi * np.fft.rfftfreq(512)


class LinearFilter(Struct, frozen=True):
    """Sizes are in units of a typical right answer."""

    delay: int  # samples
    gain: float
    biases: list[float]  # for each output
    means: list[float]  # of the answers
    taps: list[list[float]]

    def aligned(self, labels: Array) -> Array:
        """With only the delay, gain and bias undone, so that steps stay sharp."""
        rows = (np.arange(len(labels)) + self.delay).clip(0, len(labels) - 1)
        return np.asarray((labels[rows] - self.biases) / self.gain)

    def __call__(self, labels: Array) -> Array:
        padded = np.pad(self.aligned(labels) - self.means, ((REACH, REACH), (0, 0)), "edge")
        columns = [np.convolve(x, t, "valid") for x, t in zip(padded.T, self.taps, strict=True)]
        return np.asarray(np.column_stack(columns) + self.means)


class _DelayedResponse(NamedTuple):
    delay: int
    gains: Array  # of the answers, and of their first and second derivatives
    biases: Array


def fit_filter(runs: Sequence[Run], answers: Sequence[AnswerStatistics]) -> LinearFilter:
    sizes = np.array([each.size for each in answers])
    runs = [Run(run.right / sizes, run.given / sizes) for run in runs]
    given = np.vstack([run.given for run in runs])
    centred = given - given.mean(axis=0)

    def delayed(delay: int) -> Array:
        rows = [(np.arange(len(run.right)) - delay).clip(0, len(run.right) - 1) for run in runs]
        right = np.vstack([run.right[each] for run, each in zip(runs, rows, strict=True)])
        return np.asarray(right - right.mean(axis=0))

    def correlation(delay: int) -> float:
        right = delayed(delay)
        return float((right * centred).sum() / np.sqrt(np.square(right).sum() + 1e-12))

    delay = max(range(-int(MAX_LEAD * RATE), int(MAX_DELAY * RATE) + 1), key=correlation)
    slope = DERIVATIVE * np.gradient(right := delayed(delay), axis=0)
    terms = np.dstack([right, slope, DERIVATIVE * np.gradient(slope, axis=0)])
    weights = np.ones(len(sizes))
    for _ in range(2):  # so that an output with much noise counts for less
        gram = np.einsum("ijk,j,ijl->kl", terms, weights, terms)
        gram += len(given) * weights.sum() * np.diag([1e-9, SHAPE_RIDGE, SHAPE_RIDGE])
        gains = np.linalg.solve(gram, np.einsum("ijk,j,ij->k", terms, weights, centred))
        noise = centred - terms @ gains
        weights = 1 / (noise.var(axis=0) + 0.01)
    gains[0] = max(gains[0], MIN_GAIN)
    biases = given.mean(axis=0) - gains[0] * np.array([each.mean for each in answers])
    spectra = np.array([_spectrum(each) for each in noise.T])
    # Outputs share a bias as far as slow noise could explain their differences, and a spectrum.
    chance = 2 * spectra[:, 0].mean() / len(given)
    biases += min(chance / (biases.var() + 1e-12), 1) * (biases.mean() - biases)
    shape = (weights @ spectra) / weights.sum()
    spectra = np.outer(spectra.mean(axis=1) / shape.mean(), shape)
    return _refined(
        _wiener(_DelayedResponse(delay, gains, biases), list(spectra), answers), runs, weights
    )


def _refined(wiener: LinearFilter, runs: Sequence[Run], weights: Array) -> LinearFilter:
    """Adds the free taps that cross-validation supports, the same for every output."""
    roots = np.sqrt(weights / weights.mean())
    padded = (
        np.pad(wiener.aligned(x.given) - wiener.means, ((FREE, FREE), (0, 0)), "edge") for x in runs
    )
    windows = np.vstack([sliding_window_view(x * roots, 2 * FREE + 1, axis=0) for x in padded])
    missed = np.vstack([run.right - wiener(run.given) for run in runs]) * roots
    free, _ = fit_residual(windows.reshape(missed.size, -1), missed.ravel(), RIDGES)
    taps = np.add(wiener.taps, np.pad(free[::-1], REACH - FREE))
    return structs.replace(wiener, taps=taps.tolist())


def assumed_filter(
    delay: float, gain: float, bias: float, noise: float, answers: Sequence[AnswerStatistics]
) -> LinearFilter:
    """For a teacher who is `delay` seconds late, with white noise."""
    gains, biases = np.array([max(gain, MIN_GAIN), 0, 0]), np.full(len(answers), bias)
    spectra = [np.full(len(_ANGLES), noise**2)] * len(answers)
    return _wiener(_DelayedResponse(round(delay * RATE), gains, biases), spectra, answers)


def _spectrum(noise: Array) -> Array:
    lags = np.arange(min(NOISE_LAGS, len(noise)))
    covariance = np.array([noise[lag:] @ noise[: len(noise) - lag] for lag in lags]) / len(noise)
    covariance[1:] *= 2 * (1 - lags[1:] / len(lags))
    return np.asarray(np.cos(np.outer(_ANGLES, lags)) @ covariance + 1e-4)


def _wiener(
    response: _DelayedResponse, noises: Sequence[Array], answers: Sequence[AnswerStatistics]
) -> LinearFilter:
    transfer = np.polyval(response.gains[::-1], 1j * DERIVATIVE * np.sin(_ANGLES))
    gain, taps = float(response.gains[0]), []
    for noise, each in zip(noises, answers, strict=True):
        precision = np.abs(np.fft.rfft(each.whitening, 512)) ** 2  # one over the answers' spectrum
        inverse = gain * transfer.conj() / (np.abs(transfer) ** 2 + noise * precision)
        taps.append(np.roll(np.fft.irfft(inverse), REACH)[: 2 * REACH + 1].tolist())
    means = [each.mean for each in answers]
    return LinearFilter(response.delay, gain, response.biases.tolist(), means, taps)
