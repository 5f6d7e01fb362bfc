"""What the teacher wants, as a Gaussian process over how much better each action is than the rest.

A verdict is the sign of that plus the teacher's bias, and is sometimes a slip. The bias is
estimated too, so a teacher who praises everything favours no action. Each signal is one
assumed-density update.
"""

import math

import numpy as np

from tutee.arrays import Array

MAX_WEIGHTS = 512  # landmarks times actions; an update costs its square
BIASES = 8  # teachers who get a bias of their own
BIAS_VARIANCE = 0.1  # a priori
NOISE = 0.15  # the variance of what a teacher perceives
SLIPS = 0.12
HINT_SLIPS = 0.03
DRIFT = 2e-4  # variance that returns with each signal, so that a teacher can change their mind


class Belief:
    """Owns the Gaussian posterior over the teachers' biases and each landmark's action values."""

    def __init__(self, landmarks: int, actions: int) -> None:
        size = BIASES + landmarks * actions
        self._mean = np.zeros(size)
        self._covariance = np.diag(np.where(np.arange(size) < BIASES, BIAS_VARIANCE, 1.0))
        self._weights = self._mean[BIASES:].reshape(landmarks, actions)
        self._contrasts = (actions * np.eye(actions) - 1) / (actions - 1)  # each, less the others
        self._teachers: dict[str, int] = {}
        self._used = BIASES

    def values(self, embedding: Array) -> Array:
        """(actions,); above zero is better than the rest."""
        return embedding @ self._weights

    def add_verdict(
        self, embeddings: Array, actions: list[int], credits: Array, value: float, teacher: str
    ) -> None:
        """A verdict on one of several actions; `embeddings` is (len(actions), landmarks)."""
        row = np.zeros(len(self._mean))
        row[self._teachers.setdefault(teacher, len(self._teachers) % BIASES)] = 1.0
        # Of the actions that it could be about, it is more likely about those that deserve it.
        expected = (embeddings @ self._weights)[range(len(actions)), actions]
        credits = credits * (1 + 0.5 * value * np.tanh(2 * expected))
        credits /= credits.sum()
        row[BIASES:] = ((embeddings.T * credits) @ self._contrasts[actions]).ravel()
        self._observe(row, value * (1 - 2 * SLIPS))

    def add_hint(self, embedding: Array, actions: list[int]) -> None:
        """A hint: these actions are better than the others."""
        allowed = np.zeros(len(self._contrasts))
        allowed[actions] = 1.0
        if allowed.all():
            return
        others = np.exp(3 * self.values(embedding)) * (1 - allowed)  # the likeliest count most
        row = np.zeros(len(self._mean))
        row[BIASES:] = np.outer(embedding, allowed / len(actions) - others / others.sum()).ravel()
        self._observe(row, 1 - 2 * HINT_SLIPS)

    def chance_right(self, embedding: Array, action: int) -> float:
        """The chance that a teacher with no bias approves of the action there."""
        contrast = self._contrasts[action]
        row = np.outer(embedding, contrast).ravel()
        # The variance that the landmarks do not explain.
        unseen = max(1 - float(embedding @ embedding), 1e-9) * (contrast @ contrast)
        variance = row @ self._covariance[BIASES:, BIASES:] @ row + unseen
        return 0.5 * math.erfc(-(row @ self._mean[BIASES:]) / math.sqrt(2 * variance))

    def _observe(self, row: Array, reliability: float) -> None:
        """Its likelihood is 1 + reliability (2 Φ(row·weights / √NOISE) - 1)."""
        used = self._used = max(self._used, int(np.flatnonzero(row).max(initial=0)) + 1)
        row, covariance = row[:used], self._covariance[:used, :used]
        gain = covariance @ row
        deviation = math.sqrt(row @ gain + NOISE)
        z = row @ self._mean[:used] / deviation
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        step = 2 * reliability * density / (1 + reliability * math.erf(z / math.sqrt(2)))
        self._mean[:used] += gain * (step / deviation)
        covariance -= np.einsum("i,j->ij", gain * (step * (step + z) / deviation**2), gain)
        diagonal = np.einsum("ii->i", covariance)
        diagonal += DRIFT * (1 - diagonal)
