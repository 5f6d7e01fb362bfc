"""Nearest-neighbour checks on answers that the model gets wrong: slips, exceptions, free choices.

Where the teacher mixes actions, any of them is right (an option class). To a model, a task that is
not yet learned looks much the same. So an option class also needs different answers in states that
are nearly equal.
"""

import numpy as np
from numpy.typing import NDArray

from tutee._native import policy
from tutee.arrays import Array
from tutee.tasks.features import Indices, Points

# Tuned on the arbiter's design tasks; see tuning.py.
_NEIGHBOURS = 24
_MIN_ANSWERS = 40
_NEARLY_EQUAL = 0.25  # standard deviations
_UNEXPLAINED = 0.3  # the mean probability that the model gives to other actions than the answers
_CONFLICTING = 0.3  # of the pairs that are nearly equal


def find_nearest(columns: Points, points: Points, count: int) -> tuple[NDArray[np.int32], Points]:
    """The `count` of `columns` (width, n) that are nearest to each point, and their distances."""
    shape = len(points), min(count, columns.shape[1])
    rows, distances = np.empty(shape, np.int32), np.empty(shape, np.float32)
    policy.nearest(columns, points, rows, distances)
    return rows, distances


class TrainingErrors:
    """Owns the recent answers, and which of them the model gets wrong. Such an error may be an
    exception that depends on a feature that has not mattered yet, so all features count alike."""

    def __init__(self, points: Points, missed: NDArray[np.bool_]) -> None:
        self._columns, self._missed = np.ascontiguousarray(points.T), missed.tolist()
        self.share = sum(self._missed) / (len(missed) + 5)

    def around(self, point: Points) -> int:
        """How many of the three nearest answers are errors, provided that the nearest is."""
        if not self.share:
            return 0
        missed = [self._missed[row] for row in find_nearest(self._columns, point, 3)[0][0].tolist()]
        return sum(missed) if missed[0] else 0


class OptionClasses:
    """Owns the recent answers, and counts of those that conflict with a neighbour."""

    def __init__(self, points: Points, labels: Indices, unexplained: Array) -> None:
        """For recent answers: (n, columns), without the ignored features; (n,); (n,) 0 to 1."""
        self._labels, self._columns = labels, np.ascontiguousarray(points.T)
        self._counts = None
        if len(labels) >= _MIN_ANSWERS and unexplained.sum() >= _UNEXPLAINED * _NEIGHBOURS:
            rows, distances = find_nearest(self._columns, points, 2)
            paired = distances[:, 1] < _NEARLY_EQUAL
            conflicting = paired & (labels[rows[:, 0]] != labels[rows[:, 1]])
            if conflicting.sum() >= _CONFLICTING * _NEIGHBOURS / 2:
                self._counts = np.column_stack([unexplained, paired, conflicting])

    def at(self, point: Points, used: NDArray[np.bool_]) -> list[int]:
        """The actions that are all right at `point` (1, columns), if there are several."""
        if self._counts is None:
            return []
        (around,), _ = find_nearest(self._columns, point * used, _NEIGHBOURS)
        unexplained, paired, conflicting = self._counts[around].sum(axis=0).tolist()
        if unexplained < _UNEXPLAINED * _NEIGHBOURS or paired < _NEIGHBOURS / 2:
            return []
        options = np.flatnonzero(np.bincount(self._labels[around]) >= _NEIGHBOURS / 5)
        return options.tolist() if len(options) > 1 and conflicting >= _CONFLICTING * paired else []
