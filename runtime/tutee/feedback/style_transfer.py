"""What is learned across teachers: the prior for a new teacher, and domain-agnostic MIND MELD,
which transfers an embedding from one task to another."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.feedback.styles import (
    DEFAULT_PRIOR,
    Prior,
    Run,
    Style,
    Traits,
    answer_statistics,
    linearised,
)

MIN_TEACHERS = 5  # teachers who are calibrated in both tasks
PRIOR_TEACHERS = 3  # how many teachers the default prior counts as
MIN_T_SQUARED = 9.0  # the squared t statistic from which a relation begins to count
TRANSFER_NOISE = 1.0  # the noise that is allowed for in a transferred style
RIDGE = 50.0  # fixed, since a lab has too few teachers to choose it by
LINEAR = Traits(*[0.0] * len(Traits._fields))._replace(end_stop=4.0, knee=1.0)


class PairedCalibration(NamedTuple):
    """A teacher who is calibrated in both tasks."""

    source: Style
    covariates: Array
    target: Style
    runs: Sequence[Run]  # in the target


def prior_from(styles: Sequence[Style]) -> Prior:
    rows = np.array([style.embedding for style in styles]).reshape(-1, len(DEFAULT_PRIOR.mean))
    total = len(rows) + PRIOR_TEACHERS
    mean = (rows.sum(axis=0) + PRIOR_TEACHERS * DEFAULT_PRIOR.mean) / total
    variance = (
        np.square(rows - mean).sum(axis=0) + PRIOR_TEACHERS * DEFAULT_PRIOR.spread**2
    ) / total
    return Prior(mean, np.sqrt(variance))


def fit_transfer(pairs: Sequence[PairedCalibration]) -> Style:
    """Transfers these teachers as if they had no calibration in the target. That fits the residual
    regression for a transferred style, and shows whether transfer helps at all.

    Nobody is left out of their own prediction, since the others' mean would leak their traits.
    """
    runs = [run for each in pairs for run in each.runs]
    answers = answer_statistics(runs, [each.size for each in pairs[0].target.answers])
    style, inferred = Style(pairs[0].target.embedding, answers, doubt=TRANSFER_NOISE), []
    for each in pairs:
        guess = transfer(each.source, each.covariates, pairs, style)
        inferred += [guess.infer(run.given) for run in each.runs]
    return style.with_residual_fit(runs, inferred, [RIDGE])


def transfer(
    source: Style, covariates: Array, pairs: Sequence[PairedCalibration], template: Style
) -> Style:
    """A teacher's style in the target task. A covariate that is not known is NaN."""
    delay, sluggishness, gain, bias, noise = _predict(source, covariates, pairs).tolist()
    embedding = LINEAR._replace(
        delay=delay, sluggishness=sluggishness, gain=gain, bias=bias, noise=noise
    )
    return structs.replace(template, embedding=embedding)


@functools.lru_cache(4096)
def _transferable(traits: Traits) -> tuple[float, ...]:
    """The traits to transfer. A wrong guess at a dead zone or an end stop does much harm."""
    return traits.delay, traits.sluggishness, *linearised(traits), traits.noise


def _predict(source: Style, covariates: Array, pairs: Sequence[PairedCalibration]) -> Array:
    """Regresses each trait on itself in the source, and on the covariates, as far as the evidence
    goes. With none, that gives the population's average."""
    targets = np.array([_transferable(each.target.embedding) for each in pairs])
    styles = source, *(each.source for each in pairs)
    sources = _z_scores(np.array([_transferable(style.embedding) for style in styles]))
    facts = _z_scores(np.array([covariates, *(each.covariates for each in pairs)]))
    residuals, count = _z_scores(np.vstack([targets[0], targets]))[1:], len(pairs)

    # Each trait's correlation is drawn towards their mean, and that towards none.
    correlations = (sources[1:] * residuals).mean(axis=0)
    common, chance = correlations.mean(), 1 / count
    own = max(1 - chance / max(correlations.var(), 1e-9), 0)
    # Correlated traits are not independent evidence.
    overlap = (sources[1:].T @ sources[1:] * (residuals.T @ residuals)).mean() / count**2
    shrinkage = _shrinkage(common, overlap / (count - 1))
    slopes = shrinkage * (common + own * (correlations - common))
    guess, residuals = slopes * sources[0], residuals - slopes * sources[1:]
    for fact in facts.T:
        effects = fact[1:] @ residuals / count
        effects *= _shrinkage(effects, residuals.var(axis=0) / count)
        guess, residuals = guess + fact[0] * effects, residuals - np.outer(fact[1:], effects)

    traits = targets.mean(axis=0) + guess * targets.std(axis=0)
    return np.asarray(traits.clip(targets.min(axis=0), targets.max(axis=0)))


def _z_scores(rows: Array) -> Array:
    """In standard deviations of the rows after the first. What is missing is average."""
    others = np.ma.masked_invalid(rows[1:])
    mean, spread = others.mean(axis=0).filled(0), others.std(axis=0).filled(0)
    return np.asarray(np.nan_to_num((rows - mean) / np.where(spread > 1e-9, spread, np.inf)))


def _shrinkage(estimate: Array | float, variance: Array | float) -> Array:
    """0 while the estimate could be chance, and nearly 1 once it is well beyond."""
    return np.asarray(np.maximum(1 - (MIN_T_SQUARED * variance / (estimate**2 + 1e-12)) ** 2, 0))
