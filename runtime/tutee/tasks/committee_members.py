"""The committee's members. Each goes on from where it was, for a set amount of work, and hands
back an opinion that never changes: a function from points to class probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tutee._native import policy
from tutee.tasks.features import Indices, Points
from tutee.tasks.learners import Lessons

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
    """For boundaries that are flat, round or gently bent, in any few directions."""

    _SAMPLES = 8  # from each chain
    _WORK = 80_000  # points × (columns + outputs + 6)

    def __init__(self, columns: int, outputs: int, random: "np.random.Generator") -> None:
        self._outputs, self._random = outputs, random
        self._weights = (columns + 1 + outputs) * policy.NETWORK_UNITS
        parameters = self._weights + columns + 2 + policy.NETWORK_KINDS
        self._shocks = random.standard_normal((parameters + 4096, policy.NETWORK_LANES), np.float32)
        self._state = np.zeros((3, parameters, policy.NETWORK_LANES), np.float32)
        self._state[0] = 0.5 * self._shocks[:parameters]
        self._state[2] = 100.0

    def fit(self, batch: Lessons, fresh: int, noise: float, effort: float) -> NetworkSamples:
        """`noise` is the share of wrong labels, or the deviation of continuous targets."""
        samples = np.empty((self._SAMPLES, self._weights, policy.NETWORK_LANES), np.float32)
        named = batch.tolerance is None
        policy.sample_networks(
            self._state,
            self._shocks,
            samples,
            batch.points,
            batch.labels if named else None,
            None if named else batch.targets.astype(np.float32),
            fresh,
            noise,
            max(0.0, 0.1 * (1 - noise / 0.04)),  # a careful teacher is never quite dismissed
            effort * self._WORK / (batch.points.shape[1] + self._outputs + 6),
            int(self._random.integers(2**63)),
        )
        return NetworkSamples(samples, self._outputs)


class ObliqueForest:
    """For rules: thresholds on features or on their sums, one within another."""

    _TREES = 24
    _WORK = 130_000  # about 10 ns each

    def __init__(self, random: "np.random.Generator") -> None:
        self._random = random
        self._trees = np.zeros((self._TREES, policy.TREE_BYTES), np.uint8)

    def fit(self, batch: Lessons, fresh: int, noise: float, effort: float) -> Classifier:
        costs, outputs = np.empty(self._TREES, np.float32), batch.outputs
        work, seed = effort * self._WORK, int(self._random.integers(2**63))
        policy.tend_forest(
            self._trees, costs, batch.points, batch.labels, outputs, fresh, noise, work, seed
        )
        shares = np.exp((costs.min() - costs) / (4 + 0.04 * costs.min()))
        trees, shares = self._trees.copy(), shares / shares.sum()

        def classifier(points: Points) -> Points:
            chances = np.zeros((len(points), outputs), np.float32)
            policy.predict_forest(trees, shares, points, chances)
            return chances

        return classifier


class SupportVectorMachines:
    """Support vector machines at several scales, for smooth boundaries with many turns."""

    SCALES = 3  # each kernel is the one before it, cubed
    _WIDEST = 0.5
    _MOST_POINTS = 160

    def __init__(self, outputs: int) -> None:
        self._serials: Indices = np.empty(0, np.intp)
        self._weights: Points = np.empty((self.SCALES, outputs, 0), np.float32)

    def fit(self, batch: Lessons, fresh: int, noise: float) -> list[Classifier]:
        _, kept, rows = np.intersect1d(self._serials, batch.serials, True, return_indices=True)
        others = np.setdiff1d(np.arange(len(batch.serials)), rows, assume_unique=True)
        rows = np.concatenate([rows, others[-max(min(fresh, self._MOST_POINTS // 2), 8) :]])
        weights = np.zeros((self.SCALES, batch.outputs, len(rows)), np.float32)
        weights[..., : len(kept)] = self._weights[..., kept]

        stretch = np.sqrt(self._WIDEST * batch.relevance / batch.relevance.sum(), dtype=np.float32)
        points, labels = batch.points[rows] * stretch, batch.labels[rows]
        squares = np.einsum("ij,ij->i", points, points)
        kernel = np.exp(np.maximum(2 * points @ points.T - squares - squares[:, None], -9))
        values = np.zeros_like(weights)
        classifiers = []
        for scale in range(self.SCALES):
            bound = min(0.4 / noise, 60.0)
            policy.fit_margins(kernel + 1, labels, bound, weights[scale], values[scale])
            zoom = np.float32(3 ** (scale / 2))
            classifiers.append(_margin_opinion(zoom * points, weights[scale], zoom * stretch))
            kernel = np.maximum(kernel * kernel * kernel, 1e-9)

        signs = np.where(labels == np.arange(batch.outputs)[:, None], 1, -1)
        closeness = np.abs(signs * values - 0.5).min(axis=(0, 1))
        staying = np.argsort(closeness, kind="stable")[: self._MOST_POINTS]
        self._serials, self._weights = batch.serials[rows[staying]], weights[..., staying]
        return classifiers


def _margin_opinion(centres: Points, weights: Points, stretch: NDArray[np.float32]) -> Classifier:
    width, size = centres.shape[1], len(centres) + -len(centres) % policy.NETWORK_LANES
    padded = np.zeros((width + len(weights), size), np.float32)
    padded[:width, : len(centres)], padded[width:, : len(centres)] = centres.T, weights

    def classifier(points: Points) -> Points:
        chances = np.zeros((len(points), len(weights)), np.float32)
        policy.predict_margins(padded[:width], padded[width:], points * stretch, chances)
        return chances

    return classifier
