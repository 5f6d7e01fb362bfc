"""Two encodings of a state: tiles for the tabular learners, and landmarks for the belief."""

import math
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.feedback.teacher_feedback import CompleteState
from tutee.tasks.features import Indices

CELLS = 16381  # a prime
TILINGS = 8
TILES = 8  # across a feature's range
LENGTH_SCALE = 0.3  # of a feature's range, within which states are alike
NOVEL = 0.02  # the share of a state that the landmarks miss, above which it becomes one

Range = tuple[float, float]  # a number's usual low and high


def missing_range(name: str) -> InputError:
    return InputError(
        f"{name} is a number, and learning from feedback needs its usual range. "
        f"Give it to feedback.start, or use `--range {name}=LOW,HIGH`."
    )


def feature_kernel(differences: Array) -> Array:
    """A rough kernel, since the right action changes abruptly."""
    return np.exp(np.abs(differences) * (-1 / LENGTH_SCALE))


class StateEncoder:
    """Numbers go from their ranges to 0..1. Each category is a point far from all others."""

    def __init__(self, features: Sequence[str], ranges: Mapping[str, Range]) -> None:
        self.features = tuple(features)
        self._ranges = [ranges.get(name) for name in features]
        self.is_number = [span is not None for span in self._ranges]
        count = len(features)
        # Tilings of all the features together, and of each alone, so that both kinds of rule fit.
        used = np.vstack([np.ones((TILINGS, count)), np.eye(count)]).astype(np.int64)
        self._hashes = np.random.RandomState(0).randint(1, CELLS, used.shape) * used
        self._offsets = np.outer(np.arange(len(used)), 2 * np.arange(count) + 1) / TILINGS % 1
        self._salts = np.arange(len(used)) * 7919

    def point(self, state: CompleteState) -> Array:
        point = []
        for name, value, span in zip(self.features, state, self._ranges, strict=True):
            if isinstance(value, str) or (isinstance(value, bool) and not span):
                point.append(16.0 * (1 + zlib.crc32(str(value).encode())))
            elif span:
                point.append(min(max((value - span[0]) / (span[1] - span[0]), -4.0), 5.0))
            else:
                raise missing_range(name)
        return np.array(point)

    def cells(self, point: Array) -> Indices:
        """One row of a table for each tiling. The first is of all the features."""
        tiles = np.floor(point * TILES + self._offsets).astype(np.int64) % CELLS
        cells: Indices = ((tiles * self._hashes).sum(axis=1) + self._salts) % CELLS
        return cells


class Landmarks:
    """Owns a growing Cholesky factor, giving coordinates in which a dot product is the kernel.

    A new landmark adds an axis and leaves the others as they are, so nothing is refitted.
    """

    def __init__(self, irrelevance: Array, capacity: int) -> None:
        self.count, self.capacity = 0, capacity
        self._points = np.zeros((capacity, len(irrelevance)))
        self._whiten = np.zeros((capacity, capacity))
        self.irrelevance = irrelevance  # the kernel's value when only that feature is far off

    def cover(self, points: Array) -> None:
        """Spreads the first landmarks over (n, features), and leaves room for states to come."""
        embeddings, missed = np.zeros((self.capacity, len(points))), np.ones(len(points))
        while (axis := self.count) < 0.8 * self.capacity and missed.max(initial=0) > 1.01 * NOVEL:
            point = points[missed.argmax()]
            embedding = self.embed(point, grow=True)
            unexplained = self._kernel(points, point) - embedding @ embeddings
            embeddings[axis] = unexplained / embedding[axis]
            missed -= embeddings[axis] ** 2

    def embed(self, point: Array, grow: bool = False) -> Array:
        """(capacity,). Its squared length is 1 at a landmark, and falls to 0 far from them all."""
        count = self.count
        embedding: Array = self._whiten[:, :count] @ self._kernel(self._points[:count], point)
        if grow and count < self.capacity and (missed := 1 - embedding @ embedding) > NOVEL:
            length = math.sqrt(missed)
            self._whiten[count] = -(embedding @ self._whiten) / length
            self._whiten[count, count] = 1 / length
            self._points[count], embedding[count] = point, length
            self.count += 1
        return embedding

    def _kernel(self, points: Array, point: Array) -> Array:
        factors = self.irrelevance + (1 - self.irrelevance) * feature_kernel(points - point)
        return np.asarray(factors.prod(axis=1))
