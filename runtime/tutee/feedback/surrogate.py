"""A Gaussian-process model of what a trial costs, from costs, ratings or comparisons.

A motion's cost is mostly a sum over its phases, and often only a few of them matter. So the kernel
is a sum of small ones, two for each phase, and the evidence decides how much weight each gets.
"""

from typing import Literal

import numpy as np

from tutee.arrays import Array

ScoreKind = Literal["cost", "rating", "comparison"]

REWEIGHTINGS = {"cost": 30, "rating": 6, "comparison": 3}  # a person's answers bear less fitting
MIN_NOISE = {"cost": 1e-6, "rating": 0.15}  # as a share of the scores' variance
COMPARISON_VARIANCE = 16.0  # the prior variance of a cost, in a comparison's log odds
LENGTH_SCALE = 0.8  # of the radius: offsets further apart than this say little of each other


class Surrogate:
    """Owns the posterior over the trials' costs.

    shapes  (trials, phases, dimensions) offsets, as shares of the radius
    scores  (trials,) a cost; a rating; or 1, 0 or -1 as a trial was better than the one before it,
            the same or worse. NaN where there is none.
    """

    def __init__(self, shapes: Array, scores: Array, kind: ScoreKind) -> None:
        self._shapes = shapes
        kernels, known = _kernels(shapes, shapes), np.isfinite(scores)
        self._weights: Array = np.full(len(kernels), 1 / len(kernels))
        observation = np.eye(len(scores))  # each answer is a linear function of the costs
        if kind == "comparison":
            observation = np.eye(len(scores), k=-1) - observation
            self._weights *= COMPARISON_VARIANCE
        observation, targets = observation[known], scores[known]
        parts = observation @ kernels @ observation.T
        if kind == "comparison":
            inverse, targets = self._fit_choices(parts, (1 + targets) / 2)
        else:
            targets = _standardised(targets if kind == "cost" else -targets)
            inverse = self._fit_scores(parts, targets, kind)
        self._alpha = observation.T @ inverse @ targets
        prior = np.tensordot(self._weights, kernels, 1)
        self.costs: Array = prior @ self._alpha  # of the trials, in the model's own unit
        self._covariance = prior - prior @ observation.T @ inverse @ observation @ prior

    def predict(self, shapes: Array) -> Array:
        """The expected cost of each of (candidates, phases, dimensions)."""
        return np.asarray(self._weights @ (_kernels(shapes, self._shapes) @ self._alpha))

    def gains(self) -> tuple[Array, Array]:
        """How much less each trial costs than the first, and the standard deviation of that."""
        covariance = self._covariance
        variance = covariance.diagonal() + covariance[0, 0] - 2 * covariance[0]
        return self.costs[0] - self.costs, np.sqrt(variance.clip(0))

    def _fit_scores(self, parts: Array, targets: Array, kind: ScoreKind) -> Array:
        # A few scores cannot show that they are noisy, so they are believed until there are more.
        least = MIN_NOISE[kind]
        most = max((1 + len(targets)) ** 2 / 400, least)
        noise, identity = 0.3, np.eye(len(targets))
        for iteration in range(REWEIGHTINGS[kind] + 1):
            # The 1 is for the unknown level of all the costs.
            prior = np.tensordot(self._weights, parts, 1) + 1
            inverse = np.asarray(np.linalg.inv(prior + noise * identity), np.float64)
            if iteration < REWEIGHTINGS[kind]:
                self._weights *= _growth(parts, inverse, targets)
                noise = np.clip(noise * _growth(identity[None], inverse, targets)[0], least, most)
        return inverse

    def _fit_choices(self, parts: Array, wins: Array) -> tuple[Array, Array]:
        """Laplace's approximation: each choice becomes a noisy reading of a difference."""
        odds = np.zeros(len(wins))
        for iteration in range(REWEIGHTINGS["comparison"] + 1):
            prior = np.tensordot(self._weights, parts, 1)
            for _ in range(4):
                chance = 1 / (1 + np.exp(-odds.clip(-6, 6)))
                noise = 1 / (chance * (1 - chance))
                targets = odds + noise * (wins - chance)
                inverse = np.linalg.inv(prior + np.diag(noise))
                odds = prior @ inverse @ targets
            if iteration < REWEIGHTINGS["comparison"]:
                self._weights *= _growth(parts, inverse, targets)
        return inverse, targets


def _kernels(ours: Array, theirs: Array) -> Array:
    """(kernels, ours, theirs): a quadratic for each phase, any smooth function for each phase,
    and any smooth function of the whole path."""
    products = ours.swapaxes(0, 1) @ theirs.transpose(1, 2, 0)
    mine, others = (np.square(each).sum(axis=2).T for each in (ours, theirs))
    apart = (mine[:, :, None] + others[:, None] - 2 * products) / (2 * LENGTH_SCALE**2)
    quadratic = 2 * products + mine[:, :, None] * others[:, None]
    return np.concatenate([quadratic, np.exp(-apart), np.exp(-apart.mean(axis=0, keepdims=True))])


def _growth(parts: Array, inverse: Array, targets: Array) -> Array:
    """The factor for each kernel's weight that raises the evidence (MacKay's update, damped)."""
    alpha = inverse @ targets
    explained, expected = parts @ alpha @ alpha, np.tensordot(parts, inverse, 2)
    return np.asarray(np.sqrt((explained.clip(0) + 1e-9) / (expected.clip(0) + 1e-9)).clip(0.3, 3))


def _standardised(costs: Array) -> Array:
    """A huge penalty, as for a collision, is cut down so that it does not flatten the rest."""
    if not len(costs):
        return costs
    costs = costs - costs.min()
    upper = np.unique(costs[costs > np.quantile(costs, 0.3)])
    if len(jumps := np.flatnonzero(upper[1:] > 30 * upper[:-1])):
        costs = np.minimum(costs, 1.5 * upper[jumps[-1]])
    return np.asarray((costs - costs.mean()) / (costs.std() or 1))
