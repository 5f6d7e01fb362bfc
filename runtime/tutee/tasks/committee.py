"""The default learner: a weighted vote of neural networks, decision trees and SVMs.

Each member's weight follows how well it predicted recent answers before it learned them. Learning
an answer takes about the same time however many examples there are. The gate acts on the vote's
uncertainty, which comes from each member's own and from their disagreement.
"""

from dataclasses import dataclass, replace

import numpy as np

from tutee.arrays import Array
from tutee.tasks.committee_members import (
    BayesianNetworks,
    Classifier,
    NetworkSamples,
    ObliqueForest,
    SupportVectorMachines,
)
from tutee.tasks.features import Indices, Points
from tutee.tasks.learners import Lessons, Model
from tutee.tasks.tuning import COMMITTEE, MEMBERS, REGRESSION

# For the networks, the forest, and the SVM at each scale:
_SVMS = MEMBERS.svm_scales
_PRIOR_SHARES = np.array(
    [*COMMITTEE.prior_shares[:2], *[COMMITTEE.prior_shares[2] / _SVMS] * _SVMS]
)
_MIN_SHARES = np.array([*COMMITTEE.min_shares, *[0.0] * _SVMS])
_NOISE_LEVELS, _NOISE_PRIOR = np.array(COMMITTEE.noise_levels), np.array(COMMITTEE.noise_prior)


@dataclass(frozen=True)
class _Vote:
    """A `Model` of named actions."""

    classifiers: list[Classifier]
    shares: list[float]

    def __call__(self, points: Points) -> Points:
        chances = self.shares[0] * self.classifiers[0](points)
        for classifier, share in zip(self.classifiers[1:], self.shares[1:], strict=True):
            if share:
                chances += share * classifier(points)
        return chances


@dataclass(frozen=True)
class _Estimate:
    """A `Model` of continuous actions. The networks work in units of `scale` about `centre`."""

    networks: NetworkSamples
    centre: Array
    scale: Array
    noise: float  # the deviation of what they leave unfitted
    error_ratio: float  # the mean square of recent errors, in units of what the networks expected

    def __call__(self, points: Points) -> Array:
        outputs = self.networks.each(points)
        mean = outputs.mean(axis=2)
        # What is left unfitted is in part the teacher's tremor, and in part the networks' fault.
        variance = np.square(outputs - mean[..., None]).mean(axis=2) * max(self.error_ratio, 1.0)
        variance += (self.noise / REGRESSION.noise_divisor) ** 2
        return np.hstack([self.centre + self.scale * mean, self.scale * np.sqrt(variance)])


class Committee:
    """A `Learner`, for named and for continuous actions. It owns the members, their weights, the
    working set of examples, and its estimate of the share of wrong labels."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng([seed, 1])
        self._columns = 0
        self._last = -1  # the newest serial that has been learned
        self._working: Indices = np.empty(0, np.intp)  # serials

    def __call__(self, lessons: Lessons) -> Model:
        if lessons.points.shape[1] != self._columns or lessons.serials[0] > self._last:
            self._begin(lessons)
        rows = np.searchsorted(lessons.serials, self._working)
        rows = rows[lessons.serials.take(rows, mode="clip") == self._working]
        fresh = np.flatnonzero(lessons.serials > self._last)
        is_few = self._model and lessons.answered[fresh].sum() <= 1 + len(rows) / 4
        if len(fresh) <= COMMITTEE.small_batch or is_few:
            rows = self._step(
                lessons, rows, fresh, COMMITTEE.refit_effort if lessons.upheaval else 1.0
            )
        else:
            # In growing batches, so that each is predicted before it is learned.
            steps = int(COMMITTEE.batches_per_log * np.log(len(fresh)))
            edges = np.unique(np.geomspace(COMMITTEE.small_batch, len(fresh), steps).astype(int))
            for batch in np.split(self._random.permutation(fresh), edges[:-1]):
                rows = rows[~np.isin(rows, batch)]  # `_subsample` may have drawn one of them early
                rows = self._step(lessons, rows, batch, COMMITTEE.batch_effort)
            for _ in range(COMMITTEE.final_steps):
                rows = self._step(lessons, rows, fresh[:0], COMMITTEE.batch_effort)
        self._working, self._last = lessons.serials[rows], int(lessons.serials[-1])
        assert self._model
        return self._model

    def _begin(self, lessons: Lessons) -> None:
        self._columns = lessons.points.shape[1]
        self._networks = BayesianNetworks(self._columns, lessons.outputs, self._random)
        self._forest = ObliqueForest(self._random)
        self._svms = SupportVectorMachines(lessons.outputs)
        self._working = lessons.serials[:0]
        self._last = -1
        self._model: _Vote | _Estimate | None = None
        self._noise = COMMITTEE.initial_noise
        # Log likelihoods of recent labels, before they were learned:
        self._member_evidence = np.zeros(len(_PRIOR_SHARES))
        self._noise_evidence = np.zeros(len(_NOISE_LEVELS))

    def _step(self, lessons: Lessons, rows: Indices, fresh: Indices, effort: float) -> Indices:
        """Learns from `rows` and `fresh`, and returns those that it kept."""
        if len(rows) + len(fresh) > COMMITTEE.working_set:
            rows, fresh = self._subsample(lessons, rows, fresh)
        rows = np.concatenate([rows, fresh])
        fit = self._classify if lessons.tolerance is None else self._regress
        self._model = fit(lessons.only(rows), len(fresh), effort)
        return rows

    def _subsample(
        self, lessons: Lessons, rows: Indices, fresh: Indices
    ) -> tuple[Indices, Indices]:
        """Prefers uncertain examples and rare actions. Preferring errors would keep bad labels."""
        learned = lessons.serials.searchsorted(self._last, "right")
        resampled = self._random.choice(learned or 1, COMMITTEE.resampled)
        rows = np.union1d(rows, np.setdiff1d(resampled, fresh))
        both = lessons.only(np.concatenate([rows, fresh]))
        value = np.ones(len(both.points))
        if isinstance(self._model, _Vote):
            doubt = 1 - self._model(both.points).max(axis=1)
            rarity = COMMITTEE.rarity_value / np.bincount(both.labels)[both.labels]
            value = COMMITTEE.base_value + doubt + rarity
        priority = value / self._random.exponential(size=len(value))
        priority[len(rows) :][-COMMITTEE.newest_kept :] = np.inf
        count = int(COMMITTEE.kept_share * COMMITTEE.working_set)
        kept = priority >= np.sort(priority)[-count:][0]
        return rows[kept[: len(rows)]], fresh[kept[len(rows) :]]

    def _classify(self, batch: Lessons, fresh: int, effort: float) -> _Vote:
        if isinstance(self._model, _Vote) and fresh:
            self._score(self._model, batch.only(np.arange(-fresh, 0)))
        shares = _PRIOR_SHARES * np.exp(COMMITTEE.evidence_weight * self._member_evidence)
        shares = np.maximum(shares / shares.sum(), _MIN_SHARES)
        shares[shares < COMMITTEE.negligible_share] = 0
        shares /= shares.sum()
        efforts = effort * (COMMITTEE.base_effort + shares)
        classifiers: list[Classifier] = [
            self._networks.fit(batch, fresh, self._noise, efforts[0]),
            self._forest.fit(batch, fresh, self._noise, efforts[1]),
            *self._svms.fit(batch, fresh, self._noise),
        ]

        # Two measures of the teacher's slips: answers that cannot be fitted, which is too low
        # once slips have been fitted, and answers that were mispredicted, which settles slowly.
        recent = batch.only(np.flatnonzero(batch.answered)[-COMMITTEE.noise_window :])
        slips = min(
            np.count_nonzero(classifier(recent.points).argmax(axis=1) != recent.labels)
            for classifier in classifiers[:2]
        )
        odds = _NOISE_PRIOR * np.exp(self._noise_evidence - self._noise_evidence.max())
        mispredicted = float(odds @ _NOISE_LEVELS / odds.sum())
        unfitted = min(
            slips / (len(recent.points) + COMMITTEE.noise_padding), COMMITTEE.max_unfitted
        )
        weight = COMMITTEE.unfitted_weight
        self._noise = weight * unfitted + (1 - weight) * mispredicted
        return _Vote(classifiers, shares.tolist())

    def _score(self, vote: _Vote, new: Lessons) -> None:
        """Scores how well each member predicts the new labels, before they are learned."""
        predicted = np.array([classifier(new.points) for classifier in vote.classifiers])
        predicted = predicted[:, np.arange(len(new.points)), new.labels]
        answers = np.count_nonzero(new.answered)
        evidence = COMMITTEE.evidence_decay**answers * self._member_evidence
        evidence += np.log(predicted + max(self._noise, COMMITTEE.min_likelihood)).sum(axis=1)
        self._member_evidence = np.maximum(evidence - evidence.max(), COMMITTEE.min_evidence)

        chances = (vote.shares @ predicted)[new.answered, None].clip(0, 1)
        slip = _NOISE_LEVELS / max(new.outputs - 1, 1)
        likelihood = np.log(chances * (1 - _NOISE_LEVELS) + (1 - chances) * slip).sum(axis=0)
        self._noise_evidence = COMMITTEE.noise_decay**answers * self._noise_evidence + likelihood

    def _regress(self, batch: Lessons, fresh: int, effort: float) -> _Estimate:
        assert batch.tolerance is not None
        # Every output in tolerances, so that one noise level serves them all.
        spread = float(np.max(batch.targets.std(axis=0) / batch.tolerance))
        tolerances = max(spread, REGRESSION.min_scale)
        centre, scale, noise = batch.targets.mean(axis=0), tolerances * batch.tolerance, 0.0
        last, error_ratio = self._model, 1.0
        if isinstance(last, _Estimate):
            error_ratio = last.error_ratio
            if fresh:
                outputs = last.networks.each(batch.points[-fresh:])
                misses = (batch.targets[-fresh:] - last.centre) / last.scale - outputs.mean(axis=2)
                squares = misses**2 / (outputs.var(axis=2) + last.noise**2)
                ratio = float(np.minimum(squares, REGRESSION.max_error_ratio).mean(axis=0).max())
                error_ratio += (1 - REGRESSION.error_decay**fresh) * (ratio - error_ratio)
            drift = np.abs(centre - last.centre) / scale + np.abs(np.log(scale / last.scale))
            if drift.max() < REGRESSION.max_drift:
                centre, scale, noise = last.centre, last.scale, last.noise
        noise = max(noise, REGRESSION.min_noise * float(batch.tolerance[0] / scale[0]))
        scaled = replace(batch, targets=(batch.targets - centre) / scale)
        networks = self._networks.fit(scaled, fresh, noise, REGRESSION.effort * effort)
        recent = slice(-REGRESSION.noise_window, None)
        errors = networks.each(batch.points[recent]).mean(axis=2) - scaled.targets[recent]
        # A normal's deviation is 1.25 times its mean absolute value.
        noise = 1.25 * float(np.abs(errors).mean(axis=0).max()) + 1e-6
        return _Estimate(networks, centre, scale, noise, error_ratio)
