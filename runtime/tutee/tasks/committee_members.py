"""The committee's members. Each `fit` continues from the last for a fixed amount of work, and
returns a classifier that never changes: a function from points to class probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tutee._native import policy
from tutee.tasks.features import Indices, Points
from tutee.tasks.learners import Lessons
from tutee.tasks.tuning import MEMBERS

Classifier = Callable[[Points], Points]


@dataclass(frozen=True)
class NetworkSamples:
    """Networks drawn from the posterior: (samples, weights, lanes)."""

    samples: Points
    outputs: int

    def __call__(self, points: Points) -> Points:
        chances = np.zeros((len(points), self.outputs), np.float32)
        policy.predict_networks(self.samples, points, chances, True)
        return chances

    def each(self, points: Points) -> Points:
        """(m, outputs, networks) every network's raw outputs."""
        raw = np.empty((len(points), self.outputs, self.samples[:, 0].size), np.float32)
        policy.predict_networks(self.samples, points, raw.reshape(len(points), -1), False)
        return raw


class BayesianNetworks:
    """Owns the Langevin chains that sample networks. Suits flat, round or gently bent borders."""

    def __init__(self, columns: int, outputs: int, random: "np.random.Generator") -> None:
        self._outputs, self._random = outputs, random
        self._weights = (columns + 1 + outputs) * policy.NETWORK_UNITS
        parameters = self._weights + columns + 2 + policy.NETWORK_KINDS
        self._normals = random.standard_normal(
            (parameters + 4096, policy.NETWORK_LANES), np.float32
        )
        self._state = np.zeros((3, parameters, policy.NETWORK_LANES), np.float32)
        self._state[0] = MEMBERS.initial_spread * self._normals[:parameters]
        self._state[2] = MEMBERS.initial_curvature

    def fit(self, batch: Lessons, fresh: int, noise: float, effort: float) -> NetworkSamples:
        """`noise` is the share of wrong labels, or the deviation of continuous targets."""
        if batch.tolerance is None:
            return self._sample(batch.points, (batch.labels, None, None), fresh, noise, effort)
        targets = batch.targets.astype(np.float32)
        return self._sample(batch.points, (None, targets, None), fresh, noise, effort)

    def fit_likelihoods(self, points: Points, likelihoods: Points, effort: float) -> NetworkSamples:
        """`likelihoods` (n, classes) are of what was seen at each point, if that class is right."""
        return self._sample(points, (None, None, likelihoods), 0, 0.0, effort)

    def _sample(
        self,
        points: Points,
        observed: tuple[NDArray[np.int32] | None, Points | None, Points | None],
        fresh: int,
        noise: float,
        effort: float,
    ) -> NetworkSamples:
        samples = np.empty(
            (MEMBERS.network_samples, self._weights, policy.NETWORK_LANES), np.float32
        )
        policy.sample_networks(
            self._state,
            self._normals,
            samples,
            points,
            *observed,
            fresh,
            noise,
            max(0.0, MEMBERS.min_label_weight * (1 - noise / MEMBERS.careful_noise)),
            effort * MEMBERS.network_work / (points.shape[1] + self._outputs + 6),
            int(self._random.integers(2**63)),
        )
        return NetworkSamples(samples, self._outputs)


class ObliqueForest:
    """Owns the trees. Suits rules: nested thresholds on features or on their weighted sums."""

    def __init__(self, random: "np.random.Generator", trees: int = MEMBERS.trees) -> None:
        self._random = random
        self._trees = np.zeros((trees, policy.TREE_BYTES), np.uint8)

    def fit(self, batch: Lessons, fresh: int, noise: float, effort: float) -> Classifier:
        return self.fit_labels(batch.points, batch.labels, batch.outputs, fresh, noise, effort)

    def fit_labels(
        self,
        points: Points,
        labels: NDArray[np.int32],
        outputs: int,
        fresh: int,
        noise: float,
        effort: float,
    ) -> Classifier:
        costs = np.empty(len(self._trees), np.float32)
        work, seed = effort * MEMBERS.forest_work, int(self._random.integers(2**63))
        policy.fit_forest(self._trees, costs, points, labels, outputs, fresh, noise, work, seed)
        base, relative = MEMBERS.tree_temperature
        shares = np.exp((costs.min() - costs) / (base + relative * costs.min()))
        trees, shares = self._trees.copy(), shares / shares.sum()

        def classifier(points: Points) -> Points:
            chances = np.zeros((len(points), outputs), np.float32)
            policy.predict_forest(trees, shares, points, chances)
            return chances

        return classifier


class SupportVectorMachines:
    """Owns the support vectors of several kernel widths. Suits smooth borders with many turns."""

    def __init__(self, outputs: int) -> None:
        self._serials: Indices = np.empty(0, np.intp)
        self._weights: Points = np.empty((MEMBERS.svm_scales, outputs, 0), np.float32)

    def fit(self, batch: Lessons, fresh: int, noise: float) -> list[Classifier]:
        _, kept, rows = np.intersect1d(self._serials, batch.serials, True, return_indices=True)
        others = np.setdiff1d(np.arange(len(batch.serials)), rows, assume_unique=True)
        new = max(min(fresh, MEMBERS.svm_points // 2), MEMBERS.svm_min_new)
        rows = np.concatenate([rows, others[-new:]])
        weights = np.zeros((MEMBERS.svm_scales, batch.outputs, len(rows)), np.float32)
        weights[..., : len(kept)] = self._weights[..., kept]

        scales = np.sqrt(
            MEMBERS.svm_gamma * batch.relevance / batch.relevance.sum(), dtype=np.float32
        )
        points, labels = batch.points[rows] * scales, batch.labels[rows]
        squares = np.einsum("ij,ij->i", points, points)
        kernel = np.exp(np.maximum(2 * points @ points.T - squares - squares[:, None], -9))
        values = np.zeros_like(weights)
        classifiers = []
        for scale in range(MEMBERS.svm_scales):
            bound = min(MEMBERS.svm_c / noise, MEMBERS.svm_max_c)
            policy.fit_svm(kernel + 1, labels, bound, weights[scale], values[scale])
            factor = np.float32(3 ** (scale / 2))
            classifiers.append(_svm_classifier(factor * points, weights[scale], factor * scales))
            kernel = np.maximum(kernel * kernel * kernel, 1e-9)

        signs = np.where(labels == np.arange(batch.outputs)[:, None], 1, -1)
        closeness = np.abs(signs * values - 0.5).min(axis=(0, 1))
        staying = np.argsort(closeness, kind="stable")[: MEMBERS.svm_points]
        self._serials, self._weights = batch.serials[rows[staying]], weights[..., staying]
        return classifiers


def _svm_classifier(centres: Points, weights: Points, scales: NDArray[np.float32]) -> Classifier:
    width, size = centres.shape[1], len(centres) + -len(centres) % policy.NETWORK_LANES
    padded = np.zeros((width + len(weights), size), np.float32)
    padded[:width, : len(centres)], padded[width:, : len(centres)] = centres.T, weights

    def classifier(points: Points) -> Points:
        chances = np.zeros((len(points), len(weights)), np.float32)
        policy.predict_svm(padded[:width], padded[width:], points * scales, chances)
        return chances

    return classifier
