"""MIND MELD's network (Schrum, Hedlund-Botti and Gombolay, 2022), run with NumPy alone.

A bidirectional LSTM encodes a window of one output's labels as z. A head maps z and the teacher's
personal embedding w to the difference from the right answer. For a newcomer only w is fitted.
Beside the labels, the encoder reads the linear filter's and the teacher model's estimates, and the
difference is taken from their mean, so that it need learn only what those miss.
"""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.errors import InputError

INPUTS, HIDDEN, UNITS, EMBEDDING = 5, 40, 48, 8
STRIDE, CONTEXT = 60, 30  # samples: the part of a window that is used, and the rest on each side
CORRELATED = 12  # samples that count as one when an embedding is fitted
MAX_FITTED = 6000  # samples that it is fitted on
MAX_WEIGHT = 1e3

Floats = NDArray[np.float32]


def network_inputs(aligned: Array, linear: Array, inferred: Array) -> Floats:
    """(samples, outputs, INPUTS), the first being the estimate that the network corrects."""
    base, steps = (linear + inferred) / 2, np.diff(aligned, axis=0, prepend=aligned[:1])
    others = aligned - base, 3 * (inferred - linear), steps, np.tanh(8 * np.abs(steps))
    return np.dstack([base, *np.clip(others, -8, 8)]).astype(np.float32)


class LabelNetwork(NamedTuple):
    """The weights. A priori, the embedding is standard normal."""

    input_weights: Floats  # the LSTM's, for each direction, with its gates in PyTorch's order
    hidden_weights: Floats
    gate_biases: Floats
    encoding_weights: Floats  # the head's hidden layer
    embedding_weights: Floats  # the last row of this and of the next is the bias
    output_weights: Floats  # which depend on the embedding too

    def to_bytes(self) -> bytes:
        return np.concatenate([each.ravel() for each in self]).astype("<f2").tobytes()

    def encode(self, inputs: Floats) -> Floats:
        """(samples, outputs, UNITS): z, as the head's hidden layer receives it."""
        count, outputs = inputs.shape[:2]
        rows = np.arange(-CONTEXT, STRIDE + CONTEXT)[:, None] + np.arange(0, count, STRIDE)
        windows = inputs[rows.clip(0, count - 1)].reshape(len(rows), -1, INPUTS)
        both = np.stack([windows, windows[::-1]], axis=1)
        hidden = cell = np.zeros((2, windows.shape[1], HIDDEN), np.float32)
        states = []
        for step in both[: CONTEXT + STRIDE]:
            gates = step @ self.input_weights + hidden @ self.hidden_weights + self.gate_biases
            let_in, keep, _, let_out = np.split(0.5 + 0.5 * np.tanh(0.5 * gates), 4, axis=2)
            cell = keep * cell + let_in * np.tanh(gates[..., 2 * HIDDEN : 3 * HIDDEN])
            states.append(hidden := let_out * np.tanh(cell))
        used = np.array(states[CONTEXT:])
        encoded = np.concatenate([used[:, 0], used[::-1, 1]], axis=2) @ self.encoding_weights
        in_order = encoded.reshape(STRIDE, -1, outputs, UNITS).swapaxes(0, 1)
        return np.asarray(in_order.reshape(-1, outputs, UNITS)[:count])

    def difference(self, encoded: Floats, embedding: Array) -> Array:
        personal = np.append(embedding, 1).astype(np.float32)
        hidden = np.tanh(encoded + personal @ self.embedding_weights)
        return np.asarray(hidden @ (personal @ self.output_weights), np.float64)

    def fit_embedding(self, encoded: Floats, wanted: Array) -> Array:
        """The likeliest one, by Gauss-Newton steps. `wanted` is (samples, outputs)."""
        every = wanted.size // MAX_FITTED + 1
        encoded, wanted, embedding = encoded[::every], wanted[::every], np.zeros(EMBEDDING)
        for _ in range(5):
            personal = np.append(embedding, 1).astype(np.float32)
            hidden = np.tanh(encoded + personal @ self.embedding_weights)
            missed = wanted - hidden @ (output := personal @ self.output_weights)
            slopes = ((1 - hidden**2) * output) @ self.embedding_weights[:-1].T
            slopes += hidden @ self.output_weights[:-1].T
            variances = (np.square(missed).mean(axis=0) + 1e-4) * max(CORRELATED / every, 1)
            weighted = (slopes / variances[:, None]).reshape(-1, EMBEDDING).T
            precision = weighted @ slopes.reshape(-1, EMBEDDING) + np.eye(EMBEDDING)
            step = np.linalg.solve(precision, weighted @ missed.ravel() - embedding)
            embedding += step / max(np.abs(step).max(), 1)
        return embedding


_SHAPES = (
    (2, INPUTS, 4 * HIDDEN),
    (2, HIDDEN, 4 * HIDDEN),
    (2, 1, 4 * HIDDEN),
    (2 * HIDDEN, UNITS),
    (EMBEDDING + 1, UNITS),
    (EMBEDDING + 1, UNITS),
)


@functools.lru_cache(16)
def read_network(data: bytes) -> LabelNetwork:
    ends = np.cumsum([np.prod(shape) for shape in _SHAPES])
    if len(data) != 2 * ends[-1] or not np.abs(np.frombuffer(data, "<f2")).max() < MAX_WEIGHT:
        raise InputError("That is not a network of this version of tutee. Train it again.")
    parts = np.split(np.frombuffer(data, "<f2").astype(np.float32), ends[:-1])
    return LabelNetwork._make(x.reshape(shape) for x, shape in zip(parts, _SHAPES, strict=True))


@functools.cache
def pretrained() -> LabelNetwork:
    """Trained on simulated teachers, by `python -m tests.support.pretraining`."""
    return read_network(resources.files(__package__).joinpath("label_network.f16").read_bytes())
