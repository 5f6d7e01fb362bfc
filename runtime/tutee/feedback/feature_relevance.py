"""Which features the teacher's signals depend on, by the evidence of Gaussian processes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.feedback.state_encoding import StateEncoder, feature_kernel
from tutee.feedback.teacher_feedback import Credit, Signal

MIN_SIGNALS = 8
MAX_SHARES = 400
MAX_NUMBERS = 2e6  # in the table of features by shares by shares
NOISE = 0.8  # the variance of a verdict
WORD_NOISE = 0.4  # and of a word, as a share of what the state explains
STEPS = 12

Floats = NDArray[np.floating]  # single precision, where the size makes that worth while


class MarginalLikelihood(NamedTuple):
    """Signals as noisy sums of a process's values at their shares."""

    distances: Floats  # (features, shares, shares), from 0 to 1
    related: Floats | float  # (shares, shares): the covariance of two shares in one state
    credits: Floats  # (signals, shares)
    noise: Floats  # (signals, signals)
    values: Array  # (signals, outputs)

    def gradient(self, irrelevance: Array) -> Array:
        """Of the log evidence, by each feature's irrelevance."""
        factors = 1 - (1 - irrelevance).astype(np.float32)[:, None, None] * self.distances
        kernel = factors.prod(axis=0) * self.related
        inverse = np.linalg.inv(self.credits @ kernel @ self.credits.T + self.noise)
        fitted = inverse @ self.values
        weights = (fitted @ fitted.T - fitted.shape[1] * inverse).astype(np.float32)
        weights = self.credits.T @ weights @ self.credits
        return np.asarray(
            (self.distances / factors).reshape(len(irrelevance), -1)
            @ (weights * kernel).ravel()
            / 2
        )


def fit_irrelevance(encoder: StateEncoder, actions: int, signals: Sequence[Signal]) -> Array:
    """(features,): how alike two states are that differ only, and wholly, in each feature."""
    count = len(encoder.features)
    limit = min(MAX_SHARES, int(math.sqrt(MAX_NUMBERS / count)))
    verdicts = _latest([each for each in signals if each.kind != "word"], limit)
    words = _latest([each for each in signals if each.kind == "word"], limit)
    words = [each for each in words if each.teacher == words[0].teacher]
    likelihoods = [_of_verdicts(encoder, actions, verdicts)] if len(verdicts) >= MIN_SIGNALS else []
    if len(words) >= MIN_SIGNALS and len({each.shares[0].word for each in words}) > 1:
        likelihoods.append(_of_words(encoder, [each.shares[0] for each in words]))

    usual = max(0.4, 1 - 2.4 / count)
    start = math.log(usual / (1 - usual))
    logits, step, last_sign = np.full(count, start), np.full(count, 0.5), np.zeros(count)
    for _ in range(STEPS):  # resilient ascent, which needs only the gradient's sign
        irrelevance = 1 / (1 + np.exp(-logits))
        gradient = sum(each.gradient(irrelevance) for each in likelihoods)
        sign = np.sign(gradient * irrelevance * (1 - irrelevance) - (logits - start) / 9)
        step *= np.where(sign * last_sign < 0, 0.5, 1.1)
        logits, last_sign = np.clip(logits + step * sign, -3, 6), sign
    return np.asarray(1 / (1 + np.exp(-logits)))


def _latest(signals: Sequence[Signal], limit: int) -> list[Signal]:
    """Newest first, with at most `limit` shares between them."""
    sizes = np.cumsum([len(signal.shares) for signal in reversed(signals)])
    return list(reversed(signals))[: np.searchsorted(sizes, limit, "right")]


def _of_verdicts(
    encoder: StateEncoder, actions: int, verdicts: Sequence[Signal]
) -> MarginalLikelihood:
    shares = [share for signal in verdicts for share in signal.shares]
    taken = np.array([share.action for share in shares])
    contrast = (np.equal.outer(taken, taken) - 1 / actions).astype(np.float32)
    credits = np.zeros((len(verdicts), len(shares)), np.float32)
    owners = np.repeat(range(len(verdicts)), [len(signal.shares) for signal in verdicts])
    credits[owners, range(len(shares))] = [share.credit for share in shares]
    biased = np.array([signal.kind == "verdict" for signal in verdicts])
    noise = 0.1 * np.outer(biased, biased) + NOISE * np.eye(len(verdicts))
    values = np.array([[signal.value] for signal in verdicts])
    return MarginalLikelihood(_distances(encoder, shares), contrast, credits, noise, values)


def _of_words(encoder: StateEncoder, shares: Sequence[Credit]) -> MarginalLikelihood:
    """Which word is said where shows what matters, before any word has a meaning."""
    words, which = np.unique([share.word for share in shares], return_inverse=True)
    said = np.eye(len(words))[which]
    said -= said.mean(axis=0)
    each = np.eye(len(shares), dtype=np.float32)
    return MarginalLikelihood(
        _distances(encoder, shares), 1.0, each, WORD_NOISE * each, said / said.std()
    )


def _distances(encoder: StateEncoder, shares: Sequence[Credit]) -> Floats:
    points = np.array([encoder.point(share.state) for share in shares]).T
    return 1 - feature_kernel(points[:, :, None] - points[:, None, :]).astype(np.float32)
