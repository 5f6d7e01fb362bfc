"""What is learned across teachers: the prior for a new teacher, and domain-agnostic MIND MELD,
which transfers an embedding from one task to another."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.feedback.label_filter import assumed_filter
from tutee.feedback.label_network import EMBEDDING, LabelNetwork
from tutee.feedback.styles import Style
from tutee.feedback.teacher_model import (
    DEFAULT_PRIOR,
    Prior,
    Run,
    Traits,
    answer_statistics,
    linearised,
)

MIN_TEACHERS = 5  # teachers who are calibrated in both tasks
PRIOR_TEACHERS = 3  # how many teachers the default prior counts as
MIN_T_SQUARED = 9.0  # the squared t statistic from which a relation begins to count
TRANSFER_NOISE = 1.0  # the noise that is allowed for in a transferred style
RIDGE = 50.0  # fixed, since a lab has too few teachers to choose it by
EMBEDDING_RIDGES = (3.0, 10.0, 30.0, 100.0, 1e4)  # in teachers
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


class StyleMap:
    """Owns the map from a teacher's style in one task, and their covariates, to that in another."""

    def __init__(self, pairs: Sequence[PairedCalibration], network: LabelNetwork) -> None:
        """Transfers these teachers as if they had no calibration in the target. That gives the
        embeddings to be predicted and the blend, and shows whether transfer helps at all.

        Nobody's traits are left out of their own prediction: the others' mean would leak them.
        """
        runs = [run for each in pairs for run in each.runs]
        answers = answer_statistics(runs, pairs[0].target.sizes.tolist())
        self._pairs, self._template = pairs, Style(LINEAR, answers, doubt=TRANSFER_NOISE)
        guesses = [
            self._with_traits(x.source, x.covariates).with_network(network, x.runs) for x in pairs
        ]
        self._embeddings = np.array([guess.personal for guess in guesses])
        estimates = []
        for pair, guess, personal in zip(pairs, guesses, self._fit_embeddings(), strict=True):
            guess = structs.replace(guess, personal=personal.tolist())
            estimates += [guess.estimates(run.given) for run in pair.runs]
        self._template = guesses[0].with_blend(runs, estimates, [RIDGE])

    def predict(self, source: Style, covariates: Array) -> Style:
        """A teacher's style in the target task. A covariate that is not known is NaN."""
        row = self._predictors(source, covariates)[0]
        personal = self._embeddings.mean(axis=0) + row @ self._slopes
        return structs.replace(self._with_traits(source, covariates), personal=personal.tolist())

    def _with_traits(self, source: Style, covariates: Array) -> Style:
        traits, answers = carry_traits(source, covariates, self._pairs), self._template.answers
        noise = float(np.hypot(np.exp(traits.noise), TRANSFER_NOISE))
        filter_ = assumed_filter(
            traits.delay, float(np.exp(traits.gain)), traits.bias, noise, answers
        )
        return structs.replace(self._template, embedding=traits, filter=filter_)

    def _predictors(self, source: Style, covariates: Array) -> Array:
        """A row for this teacher, and one for each of the lab's."""
        teachers = [(source, covariates), *((x.source, x.covariates) for x in self._pairs)]
        unknown = np.full(EMBEDDING, np.nan)
        return _z_scores(
            np.array([np.append(x.personal or unknown, facts) for x, facts in teachers])
        )

    def _fit_embeddings(self) -> Array:
        """Regresses the network's embedding in the target on that in the source and the covariates.
        Returns each teacher's as the others predict it, which also chooses the penalty."""
        rows = self._predictors(*self._pairs[0][:2])[1:]
        centred, fits = self._embeddings - (mean := self._embeddings.mean(axis=0)), []
        for penalty in EMBEDDING_RIDGES:
            solver = np.linalg.solve(rows.T @ rows + penalty * np.eye(rows.shape[1]), rows.T)
            leverage = np.einsum("ij,ji->i", rows, solver) + 1 / len(rows)
            fits.append(
                (solver @ centred, (centred - rows @ solver @ centred) / (1 - leverage[:, None]))
            )
        self._slopes, missed = min(fits, key=lambda fit: float(np.square(fit[1]).sum()))
        return np.asarray(mean + centred - missed)


def carry_traits(source: Style, covariates: Array, pairs: Sequence[PairedCalibration]) -> Traits:
    delay, sluggishness, gain, bias, noise = _predict(source, covariates, pairs).tolist()
    return LINEAR._replace(
        delay=delay, sluggishness=sluggishness, gain=gain, bias=bias, noise=noise
    )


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
