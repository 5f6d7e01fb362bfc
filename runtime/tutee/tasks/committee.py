"""The default learner: three kinds of model, each trusted as it has foretold the teacher.

An answer costs about the same however much has been taught. The members' disagreement, and each
one's own, is the doubt that the gate acts on.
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

WORKING_SET = 512  # the examples that a step of learning looks at

# For the networks, the forest, and the margins at each scale:
_PRIOR_SHARES = np.array(
    [0.4, 0.4] + [0.2 / SupportVectorMachines.SCALES] * SupportVectorMachines.SCALES
)
_LEAST_SHARES = np.array([0.1, 0.07] + [0.0] * SupportVectorMachines.SCALES)

_NOISE_LEVELS = np.array([0.002, 0.01, 0.03, 0.07, 0.12, 0.2])  # shares of wrong labels
_NOISE_PRIOR = np.array([0.35, 0.15, 0.15, 0.15, 0.15, 0.05])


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
    surprise: float  # the mean square of recent errors, in units of what the networks expected

    def __call__(self, points: Points) -> Array:
        outputs = self.networks.each(points)
        mean = outputs.mean(axis=2)
        # What is left unfitted is in part the teacher's tremor, and in part the networks' fault.
        variance = np.square(outputs - mean[..., None]).mean(axis=2) * max(self.surprise, 1.0)
        variance += (self.noise / 3) ** 2
        return np.hstack([self.centre + self.scale * mean, self.scale * np.sqrt(variance)])


class Committee:
    """A `Learner`, for named and for continuous actions."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng([seed, 1])
        self._columns = 0
        self._last = -1  # the newest serial that has been learnt
        self._working: Indices = np.empty(0, np.intp)  # serials

    def __call__(self, lessons: Lessons) -> Model:
        if lessons.points.shape[1] != self._columns or lessons.serials[0] > self._last:
            self._begin(lessons)
        rows = np.searchsorted(lessons.serials, self._working)
        rows = rows[lessons.serials.take(rows, mode="clip") == self._working]
        fresh = np.flatnonzero(lessons.serials > self._last)
        if len(fresh) <= 8 or (self._model and lessons.answered[fresh].sum() <= 1 + len(rows) / 4):
            rows = self._step(lessons, rows, fresh, 1.6 if lessons.upheaval else 1.0)
        else:
            # In growing batches, so that each is foretold before it is learnt.
            edges = np.unique(np.geomspace(8, len(fresh), int(5 * np.log(len(fresh)))).astype(int))
            for batch in np.split(self._random.permutation(fresh), edges[:-1]):
                rows = self._step(lessons, rows, batch, 3.0)
            for _ in range(6):
                rows = self._step(lessons, rows, fresh[:0], 3.0)
        self._working, self._last = lessons.serials[rows], int(lessons.serials[-1])
        assert self._model
        return self._model

    def _begin(self, lessons: Lessons) -> None:
        self._columns = lessons.points.shape[1]
        self._networks = BayesianNetworks(self._columns, lessons.outputs, self._random)
        self._forest = ObliqueForest(self._random)
        self._margins = SupportVectorMachines(lessons.outputs)
        self._working = lessons.serials[:0]
        self._last = -1
        self._model: _Vote | _Estimate | None = None
        self._noise = 0.05
        # Log likelihoods of recent labels, before they were learnt:
        self._member_evidence = np.zeros(len(_PRIOR_SHARES))
        self._noise_evidence = np.zeros(len(_NOISE_LEVELS))

    def _step(self, lessons: Lessons, rows: Indices, fresh: Indices, effort: float) -> Indices:
        """Learns from `rows` and `fresh`, and returns those that it kept."""
        if len(rows) + len(fresh) > WORKING_SET:
            rows, fresh = self._thin(lessons, rows, fresh)
        rows = np.concatenate([rows, fresh])
        fit = self._classify if lessons.tolerance is None else self._regress
        self._model = fit(lessons.only(rows), len(fresh), effort)
        return rows

    def _thin(self, lessons: Lessons, rows: Indices, fresh: Indices) -> tuple[Indices, Indices]:
        """Keeps the doubtful and the rare. Choosing by mistakes would gather the wrong labels."""
        recalled = self._random.choice(lessons.serials.searchsorted(self._last, "right") or 1, 64)
        rows = np.union1d(rows, np.setdiff1d(recalled, fresh))
        both = lessons.only(np.concatenate([rows, fresh]))
        worth = np.ones(len(both.points))
        if isinstance(self._model, _Vote):
            doubt = 1 - self._model(both.points).max(axis=1)
            worth = 0.02 + doubt + 4 / np.bincount(both.labels)[both.labels]
        priority = worth / self._random.exponential(size=len(worth))
        priority[len(rows) :][-4:] = np.inf
        kept = priority >= np.sort(priority)[-int(0.85 * WORKING_SET) :][0]
        return rows[kept[: len(rows)]], fresh[kept[len(rows) :]]

    def _classify(self, batch: Lessons, fresh: int, effort: float) -> _Vote:
        if isinstance(self._model, _Vote) and fresh:
            self._score(self._model, batch.only(np.arange(-fresh, 0)))
        shares = _PRIOR_SHARES * np.exp(0.6 * self._member_evidence)
        shares = np.maximum(shares / shares.sum(), _LEAST_SHARES)
        shares[shares < 0.04] = 0
        shares /= shares.sum()
        classifiers: list[Classifier] = [
            self._networks.fit(batch, fresh, self._noise, effort * (0.4 + shares[0])),
            self._forest.fit(batch, fresh, self._noise, effort * (0.4 + shares[1])),
            *self._margins.fit(batch, fresh, self._noise),
        ]

        # Two measures of the teacher's slips: answers that cannot be fitted, which is too low
        # once slips have been fitted, and answers that were not foreseen, which is slow to settle.
        recent = batch.only(np.flatnonzero(batch.answered)[-128:])
        slips = min(
            np.count_nonzero(classifier(recent.points).argmax(axis=1) != recent.labels)
            for classifier in classifiers[:2]
        )
        odds = _NOISE_PRIOR * np.exp(self._noise_evidence - self._noise_evidence.max())
        unforeseen = float(odds @ _NOISE_LEVELS / odds.sum())
        self._noise = 0.35 * min(slips / (len(recent.points) + 10), 0.25) + 0.65 * unforeseen
        return _Vote(classifiers, shares.tolist())

    def _score(self, vote: _Vote, new: Lessons) -> None:
        """Weighs how well new labels were foretold, before they are learnt."""
        foretold = np.array([classifier(new.points) for classifier in vote.classifiers])
        foretold = foretold[:, np.arange(len(new.points)), new.labels]
        answers = np.count_nonzero(new.answered)
        evidence = 0.99**answers * self._member_evidence
        evidence += np.log(foretold + max(self._noise, 0.03)).sum(axis=1)
        self._member_evidence = np.maximum(evidence - evidence.max(), -8)

        chances = (vote.shares @ foretold)[new.answered, None].clip(0, 1)
        slip = _NOISE_LEVELS / max(new.outputs - 1, 1)
        heard = np.log(chances * (1 - _NOISE_LEVELS) + (1 - chances) * slip).sum(axis=0)
        self._noise_evidence = 0.995**answers * self._noise_evidence + heard

    def _regress(self, batch: Lessons, fresh: int, effort: float) -> _Estimate:
        assert batch.tolerance is not None
        # Every output in tolerances, so that one noise level serves them all.
        reach = max(float(np.max(batch.targets.std(axis=0) / batch.tolerance)), 3.0)
        centre, scale, noise = batch.targets.mean(axis=0), reach * batch.tolerance, 0.0
        last, surprise = self._model, 1.0
        if isinstance(last, _Estimate):
            surprise = last.surprise
            if fresh:
                outputs = last.networks.each(batch.points[-fresh:])
                misses = (batch.targets[-fresh:] - last.centre) / last.scale - outputs.mean(axis=2)
                squares = np.minimum(misses**2 / (outputs.var(axis=2) + last.noise**2), 50.0)
                surprise += (1 - 0.98**fresh) * (float(squares.mean(axis=0).max()) - surprise)
            drift = np.abs(centre - last.centre) / scale + np.abs(np.log(scale / last.scale))
            if drift.max() < 0.5:
                centre, scale, noise = last.centre, last.scale, last.noise
        noise = max(noise, 0.2 * float(batch.tolerance[0] / scale[0]))
        scaled = replace(batch, targets=(batch.targets - centre) / scale)
        networks = self._networks.fit(scaled, fresh, noise, 2 * effort)
        errors = networks.each(batch.points[-64:]).mean(axis=2) - scaled.targets[-64:]
        noise = 1.25 * float(np.abs(errors).mean(axis=0).max()) + 1e-6
        return _Estimate(networks, centre, scale, noise, surprise)
