"""A model of a teacher in eleven numbers, each with a meaning, and inference through it.

Answers and labels are (samples, outputs) at RATE, with 0 as the command at rest.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutee.arrays import Array

RATE = 20  # samples a second
MAX_DELAY = 1.5  # seconds that a label may come after what it is about
WINDOW = np.arange(-9, 28, 3)  # the samples around a label that the residual regression uses
NEAR = np.isin(WINDOW, (-3, 0, 3))  # those of which it may be a curved function
ORDER = 16  # samples from which the next right answer is expected


class ModelTuning(Struct, frozen=True):
    """Set on the design families of the `feedback.teachers` benchmark. Sizes are in units of a
    typical right answer."""

    student_dof: float = 4.0  # the degrees of freedom of the labels' noise
    min_noise: float = 0.01
    # No part of the response is quite flat, so that it can be inverted.
    dead_zone_rounding: float = 0.04
    min_slope: float = 0.02  # in a dead zone, and past an end stop
    # Fitting the traits.
    earliest_delay: float = -0.5  # seconds: the first of the delays that are tried as a start
    delays_tried: int = 11
    correlated: int = 4  # neighbouring samples share their errors, so this many count as one
    # The right answers' statistics.
    answer_noise: float = 4e-4  # a variance that they are taken to hold
    answer_tails: tuple[float, float] = (0.03, 0.97)  # quantiles that their range is widened by
    # Inferring the right answers.
    spans: tuple[float, float] = (0.5, 0.1)  # over which the first and the last slopes are taken
    steps: int = 6
    plain_steps: int = 2  # the first ones, in which no label is discounted as an outlier
    range_weight: float = 0.5  # draws an answer back into the known range
    smoothness_floor: float = 0.1  # of the mean innovation; it bounds how smooth a calm part is


class Notable(Struct, frozen=True):
    """The sizes from which a trait is worth telling the teacher of. Chosen, not fitted."""

    gain: float = 0.15
    delay: float = 0.08  # seconds
    dead_zone: float = 0.15
    end_stop: float = 2.0  # and below
    lopsidedness: float = 0.12
    bias: float = 0.1
    noise: float = 0.2


TUNING, NOTABLE = ModelTuning(), Notable()


class Traits(NamedTuple):
    """Sizes are in units of a typical right answer."""

    delay: float  # seconds, sluggishness included
    sluggishness: float  # log seconds
    gain: float  # log
    lopsidedness: float  # log of the gain above rest over that of the whole
    curve: float  # log of the response's exponent
    dead_zone: float
    end_stop: float  # log
    uneven_stops: float  # log of the end stop above rest over that of the whole
    knee: float  # log of how abruptly the response meets an end stop
    bias: float
    noise: float  # log


class Prior(NamedTuple):
    mean: Array
    spread: Array


DEFAULT_PRIOR = Prior(
    np.array(Traits(0.3, -2.3, 0, 0, 0, 0.1, 1.2, 0, 1.6, 0, -2)),
    np.array(Traits(0.4, 0.7, 0.6, 0.15, 0.15, 0.2, 0.6, 0.15, 0.6, 0.3, 1)),
)


class Run(NamedTuple):
    right: Array
    given: Array


class AnswerStatistics(Struct, frozen=True):
    """What the right answers for one output of a task are like."""

    size: float  # the unit of the others
    mean: float
    low: float
    high: float
    whitening: list[float]  # a filter that turns them into unit white noise


def describe(traits: Traits) -> list[str]:
    unit = "of a typical command"
    ends = _response(np.array([-1.0, 1.0]), traits)
    excess, stop, noise = np.ptp(ends) / 2 - 1, np.exp(traits.end_stop), np.exp(traits.noise)
    side, lean = ("positive" if x > 0 else "negative" for x in (traits.lopsidedness, traits.bias))
    dead_zone = traits.dead_zone
    findings = {
        f"over-corrects by {excess:.0%}": excess > NOTABLE.gain,
        f"under-corrects by {-excess:.0%}": excess < -NOTABLE.gain,
        f"late by {traits.delay:.2f} s": traits.delay > NOTABLE.delay,
        f"early by {-traits.delay:.2f} s": traits.delay < -NOTABLE.delay,
        f"ignores what is under {dead_zone:.0%} {unit}": dead_zone > NOTABLE.dead_zone,
        f"goes no further than {stop:.0%} {unit}": stop < NOTABLE.end_stop,
        f"pushes harder on the {side} side": abs(traits.lopsidedness) > NOTABLE.lopsidedness,
        f"leans {lean} by {abs(traits.bias):.0%} {unit}": abs(traits.bias) > NOTABLE.bias,
        f"unsteady by {noise:.0%} {unit}": noise > NOTABLE.noise,
    }
    return [words for words, holds in findings.items() if holds] or ["accurate"]


def infer(given: Array, traits: Traits, noise: float, answers: Sequence[AnswerStatistics]) -> Array:
    """The likeliest right answers."""
    columns = zip(given.T, answers, strict=True)
    return np.column_stack([_infer(column, traits, noise, each) for column, each in columns])


def answer_statistics(runs: Sequence[Run], sizes: Sequence[float]) -> list[AnswerStatistics]:
    return [
        _statistics([run.right[:, i] / size for run in runs], size) for i, size in enumerate(sizes)
    ]


def linearised(traits: Traits) -> tuple[float, float]:
    """The log gain and the bias of the line that best fits a teacher's response."""
    perceived = np.linspace(-2.5, 2.5, 41)
    slope, bias = np.polyfit(
        perceived, _response(perceived, traits), 1, w=np.exp(-np.square(perceived) / 4)
    )
    return float(np.log(max(slope, 1e-3))), float(bias)


def typical_sizes(right: Array) -> list[float]:
    """Outputs of about one size, such as the parts of a velocity, are given the same."""
    own = np.sqrt(np.square(right).mean(axis=0))
    return [float(own[(own <= 2 * each) & (each <= 2 * own)].mean()) or 1.0 for each in own]


def fit_traits(runs: Sequence[Run], prior: Prior, sizes: Sequence[float]) -> Traits:
    scaled = [Run(run.right / sizes, run.given / sizes) for run in runs]

    def misses(embedding: Array) -> Array:
        traits = Traits(*embedding)
        return np.vstack(
            [_response(_perceived(r, traits), traits) - given for r, given in scaled]
        ).T.ravel()

    def residuals(embedding: Array, weights: Array) -> Array:
        return np.append(weights * misses(embedding), (embedding - prior.mean) / prior.spread)

    starts = np.tile(prior.mean, (TUNING.delays_tried, 1))
    starts[:, 0] = np.linspace(TUNING.earliest_delay, MAX_DELAY, len(starts))
    embedding = min(starts, key=lambda start: float(misses(start).var()))
    for _ in range(2):
        noise = _noise_of(missed := misses(embedding))
        weights = np.sqrt(_robust_weights(missed, noise) / TUNING.correlated) / noise
        embedding = _least_squares(partial(residuals, weights=weights), embedding)
    embedding[0] = np.clip(embedding[0], -MAX_DELAY, MAX_DELAY)
    embedding[-1] = np.log(_noise_of(misses(embedding)))
    return Traits(*embedding.tolist())


def _least_squares(residuals: Callable[[Array], Array], point: Array) -> Array:
    """Short Gauss-Newton steps. Importing SciPy's optimiser would add 20 MB to the daemon."""
    here = residuals(point)
    for _ in range(6):
        slopes = np.array([residuals(each) - here for each in point + 1e-5 * np.eye(len(point))])
        step = -1e-5 * np.linalg.solve(slopes @ slopes.T, slopes @ here)
        step /= max(np.abs(step).max(), 1)
        for share in (1, 0.3, 0.1, 0.02, 0):
            if (there := residuals(point + share * step)) @ there <= here @ here:
                break
        point, before, here = point + share * step, here, there
        if here @ here > 0.99 * before @ before:
            break
    return point


def _noise_of(misses: Array) -> float:
    """The white noise that would hide as much of a slow signal as these misses do."""
    slow = np.convolve(misses, np.ones(4) / 2, "valid")
    return max(1.25 * float(np.abs(slow).mean()), TUNING.min_noise)


def _robust_weights(misses: Array, noise: float) -> Array:
    dof = TUNING.student_dof
    return np.asarray((dof + 1) / (dof + np.square(misses / noise)))


def _timing(traits: Traits) -> tuple[float, float]:
    """The pole of the teacher's first-order lag, and the samples of pure delay."""
    pole = float(np.exp(-1 / (RATE * np.exp(np.clip(traits.sluggishness, -5, 0)))))
    return pole, traits.delay * RATE - pole / (1 - pole)


def _perceived(right: Array, traits: Traits) -> Array:
    from scipy.linalg import solve_banded

    pole, delay = _timing(traits)
    samples = np.arange(len(right))
    drive = np.column_stack([np.interp(samples - delay, samples, column) for column in right.T])
    drive[1:] *= 1 - pole
    return np.asarray(solve_banded((1, 0), np.outer([1, -pole], np.ones(len(right))), drive))


def _response(perceived: Array, traits: Traits) -> Array:
    """The label for what the teacher has seen, without noise."""
    past, slope = np.abs(perceived) - traits.dead_zone, TUNING.min_slope
    effective = (past + np.hypot(past, TUNING.dead_zone_rounding)) / 2 + slope * np.abs(perceived)
    side = np.sign(perceived)
    response = (
        side * np.exp(traits.gain + side * traits.lopsidedness) * effective ** np.exp(traits.curve)
    )
    response += traits.bias
    reached = np.abs(response) / np.exp(traits.end_stop + side * traits.uneven_stops)
    knee = np.exp(np.clip(traits.knee, 0, 3))
    return np.asarray(response * (slope + (1 - slope) * (1 + reached**knee) ** (-1 / knee)))


def _statistics(runs: Sequence[Array], size: float) -> AnswerStatistics:
    """An autoregression, by least squares, as if the answers held a trace of noise."""
    every = np.concatenate(runs)
    rows = np.vstack([np.lib.stride_tricks.sliding_window_view(r, ORDER + 1) for r in runs])
    rows = rows[:, ::-1] - every.mean()
    row = np.linalg.inv(rows.T @ rows / len(rows) + TUNING.answer_noise * np.eye(ORDER + 1))[0]
    # A short run seldom holds the extremes. Answers that dwell at a bound are given no more room.
    low, high = (2 * np.quantile(every, [0, 1]) - np.quantile(every, TUNING.answer_tails)).tolist()
    return AnswerStatistics(size, float(every.mean()), low, high, (row / np.sqrt(row[0])).tolist())


def _infer(given: Array, traits: Traits, noise: float, answers: AnswerStatistics) -> Array:
    """Finds what the teacher must have seen, by Gauss-Newton steps, and then undoes its timing."""
    from scipy.linalg import solveh_banded

    labels, mean = given / answers.size, answers.mean
    pole, delay = _timing(traits)
    taps = np.convolve(answers.whitening, [1, -pole])[::-1] / (1 - pole)
    count, width = len(labels), len(taps)
    smoothness = np.ones(count - width + 1)  # how smooth the answers are at each moment

    grid = np.linspace(-1, 1, 801) * (2 + 2 * max(-answers.low, answers.high))
    curve = _response(grid, traits)
    perceived = np.interp(labels, np.maximum.accumulate(curve), grid).clip(
        answers.low, answers.high
    )
    for step, span in enumerate(np.geomspace(*TUNING.spans, TUNING.steps)):
        # Slopes are taken over a span, so that a step can leave a dead zone or an end stop.
        below, at, above = np.interp(perceived + np.array([[-span], [0], [span]]), grid, curve)
        slopes, misses = (above - below) / (2 * span), labels - at
        trust = 1 if step < TUNING.plain_steps else _robust_weights(misses, noise)
        weights = slopes * trust / noise**2
        system = np.zeros((width, count))
        for lag in range(width):
            system[lag, : count - lag] = np.convolve(smoothness, taps[: width - lag] * taps[lag:])
        # Past an end stop the labels say nothing, so draw it back to the range that is known.
        inside = perceived.clip(answers.low, answers.high)
        bound_weights = TUNING.range_weight * (perceived != inside)
        system[0] += weights * slopes + bound_weights + 1e-3
        rhs = weights * (misses + slopes * (perceived - mean)) + bound_weights * (inside - mean)
        perceived = mean + solveh_banded(system, rhs, lower=True)
        innovation = np.square(np.correlate(perceived - mean, taps)) + 1e-12
        innovation = np.convolve(innovation, np.hanning(2 * RATE + 1))[RATE:-RATE]
        floor = TUNING.smoothness_floor
        smoothness = (1 + floor) / (floor + innovation / innovation.mean())

    samples = np.arange(count)
    right = np.interp(
        samples + delay, samples[1:], (perceived[1:] - pole * perceived[:-1]) / (1 - pole)
    )
    return np.asarray(answers.size * right)


def residual_regressors(inferred: Array, given: Array, size: float) -> Array:
    """A row for each sample: the inferred answers and the labels around it, and a constant."""
    around = (np.arange(len(given))[:, None] + WINDOW).clip(0, len(given) - 1)
    blurred = np.convolve(np.pad(given, 1, "edge"), np.ones(3) / 3, "valid")
    near = inferred[around[:, NEAR]]
    curves = size * np.tanh(near / size), np.abs(near)
    return np.column_stack([inferred[around], blurred[around], *curves, np.full(len(given), size)])


def fit_residual(
    regressors: Array, missed: Array, penalties: Sequence[float]
) -> tuple[Array, Array]:
    """Ridge regression's weights, and its predictions for quarters that were held back."""
    quarters = list(zip(np.array_split(regressors, 4), np.array_split(missed, 4), strict=True))
    grams, sums = np.array([x.T @ x for x, _ in quarters]), np.array([y @ x for x, y in quarters])
    fits = []
    for penalty in penalties:
        gram, total = grams.sum(axis=0) + penalty * np.eye(regressors.shape[1]), sums.sum(axis=0)
        others = np.linalg.solve(gram - grams, (total - sums)[..., None])[..., 0]
        held_back = np.concatenate([x @ w for (x, _), w in zip(quarters, others, strict=True)])
        fits.append((np.linalg.solve(gram, total), held_back))
    return min(fits, key=lambda fit: float(np.square(fit[1] - missed).sum()))
