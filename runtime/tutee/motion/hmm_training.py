"""Left-to-right hidden Markov models with Gaussian states, trained by Baum-Welch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tutee._native.gaussians import forward_backward
from tutee.arrays import Array
from tutee.motion.mixture import Mixture


@dataclass
class LeftRightHmm:
    """States that are passed in order; at each sample, one is kept with its chance in `stay`.

    Sequences are (samples, features) near unit scale, with at least a sample for each state.
    """

    states: Mixture
    stay: Array

    @classmethod
    def evenly(cls, sequences: Sequence[Array], count: int, floor: float) -> Self:
        """Gives each of `count` states an equal stretch of each sequence."""
        samples, _ = _joined(sequences)
        pieces = np.concatenate([np.arange(len(each)) * count // len(each) for each in sequences])
        shares = np.equal.outer(np.arange(count), pieces)
        states = Mixture.of_shares(samples, shares, floor)
        return cls(states, _stay(states.weights * len(pieces), len(sequences)))

    def train(
        self, sequences: Sequence[Array], floor: float, iterations: int, tolerance: float = 0
    ) -> None:
        """Stops early once the log-likelihood per sample changes by less than `tolerance`."""
        (samples, lengths), kernel, before = _joined(sequences), self.states.kernel(), -np.inf
        for _ in range(iterations):
            shares, peaks = kernel.densities(samples)
            score = (forward_backward(shares, self.stay, lengths) + peaks.sum()) / len(peaks)
            kernel.assign(samples, shares, floor)
            self.stay = _stay(self.states.weights * len(peaks), len(sequences))
            if abs(score - before) < tolerance:
                break
            before = score

    def infer(self, sequences: Sequence[Array]) -> tuple[Array, float]:
        """The (states, all samples) posteriors, and the log-likelihood per sample."""
        samples, lengths = _joined(sequences)
        shares, peaks = self.states.kernel().densities(samples)
        score = forward_backward(shares, self.stay, lengths) + float(peaks.sum())
        return shares, score / len(peaks)


def _joined(sequences: Sequence[Array]) -> tuple[Array, np.ndarray]:
    samples = np.ascontiguousarray(np.concatenate(sequences).T)
    return samples[None], np.array([len(each) for each in sequences], np.intp)


def _stay(occupancy: Array, sequences: int) -> Array:
    """Each sequence leaves each state but the last exactly once."""
    return np.append((1 - sequences / occupancy[:-1]).clip(0.01), 1)
