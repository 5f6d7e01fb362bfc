"""A reward that is linear in features, from a teacher who chooses with P ∝ exp(w·f).

A demonstration is a choice among all episodes (maximum-entropy inverse RL, with the partition
function taken over those that are known). A comparison or a correction is a choice between two.
The length of w is the teacher's rationality, and any choice may be a slip.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.feedback.teacher_feedback import CompleteState

SLIPS = 0.15  # the share of choices that are made at random
RATIONALITY = 4.0  # the expected length of w, where each feature has a deviation of one
SAMPLES = 128
PAIRS = 5000  # that are weighed for one question


def reward_features(state: CompleteState) -> Array:
    """What a reward is linear in: the numbers and the booleans. A category counts as nothing."""
    return np.array([0.0 if isinstance(value, str) else value for value in state], np.float64)


@dataclass(frozen=True)
class RewardPosterior:
    """A Laplace approximation, in the features' own units."""

    mean: Array
    covariance: Array

    @classmethod
    def fit(cls, choices: Sequence[Array], spread: Array) -> "RewardPosterior":
        """Each choice is (options, features), the chosen first. `spread` is each feature's."""
        count = len(spread)
        scale = np.divide(1.0, spread, out=np.zeros(count), where=spread > 1e-12)
        prior = precision = np.eye(count) * count / RATIONALITY**2
        weights = np.zeros(count)
        if choices:
            sizes = np.array([len(choice) for choice in choices])
            firsts = np.cumsum(sizes) - sizes
            rows = np.concatenate([choice - choice[0] for choice in choices]) * scale

            def evaluate(weights: Array) -> tuple[Array, Array, float]:
                """Each option's chance, each choice's of being meant, and the log posterior."""
                scores = rows @ weights
                odds = np.exp(scores - np.maximum.reduceat(scores, firsts).repeat(sizes))
                chances = odds / np.add.reduceat(odds, firsts).repeat(sizes)
                intended = (1 - SLIPS) * chances[firsts]
                either = intended + SLIPS / sizes
                return (
                    chances,
                    intended / either,
                    np.log(either).sum() - weights @ prior @ weights / 2,
                )

            chances, intended, log_posterior = evaluate(weights)
            for _ in range(50):  # Newton's method, with the slips as hidden variables
                expected = np.add.reduceat(rows * chances[:, None], firsts)
                centred = rows - expected.repeat(sizes, axis=0)
                precision = prior + (centred.T * (chances * intended.repeat(sizes))) @ centred
                step = np.linalg.solve(precision, -intended @ expected - prior @ weights)
                while (tried := evaluate(weights + step))[2] < log_posterior - 1e-9:
                    step /= 2
                weights += step
                chances, intended, log_posterior = tried
                if step @ step < 1e-4:
                    break
        return cls(weights * scale, np.linalg.inv(precision) * np.outer(scale, scale))

    def best_question(self, episodes: Array, rng: "np.random.Generator") -> tuple[int, int]:
        """The two rows of (episodes, features) whose comparison should tell most of the reward."""
        first, second = np.triu_indices(len(episodes), 1)
        if len(first) > PAIRS:
            kept = rng.choice(len(first), PAIRS, replace=False)
            first, second = first[kept], second[kept]
        samples = rng.multivariate_normal(self.mean, self.covariance, SAMPLES, method="eigh")
        spread = episodes.std(axis=0)
        # Only the direction decides what is best, so the length is worth no question.
        lengths = np.linalg.norm(samples * spread, axis=1, keepdims=True) + 1e-12
        samples *= lengths.mean() / lengths
        returns = (episodes @ samples.T).astype(np.float32)
        # Each is 2 P(first) - 1.
        preferences = (1 - SLIPS) * np.tanh((returns[first] - returns[second]) / 2)
        # The variance that an answer takes away is the squared covariance over the answer's own.
        covariances = preferences @ ((samples - samples.mean(axis=0)) * spread).astype(np.float32)
        best = np.argmax(np.square(covariances).sum(axis=1) / (1 - preferences.mean(axis=1) ** 2))
        return int(first[best]), int(second[best])
