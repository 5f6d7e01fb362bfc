"""The learners that keep a number for each tile and action: Q, TAMER, COACH and Advise."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array, softmax
from tutee.feedback.state_encoding import CELLS
from tutee.tasks.features import Indices

Credited = Sequence[tuple[Indices, int, float]]  # cells, action and credit, oldest first


class TileWeights:
    """Owns a weight for each tile and action. An action's value is their sum over the tilings."""

    def __init__(self, actions: int, rate: float) -> None:
        self.weights, self.rate = np.zeros((CELLS, actions)), rate

    def values(self, cells: Indices) -> Array:
        values: Array = self.weights.take(cells, axis=0).sum(axis=0)
        return values


class QLearner(TileWeights):
    """Watkins's Q(λ), with a short trace."""

    def __init__(self, actions: int, rate: float = 0.5, trace: float = 0.9) -> None:
        super().__init__(actions, rate)
        self._decay = trace ** np.arange(16.0)
        self._trace: deque[Indices] = deque(maxlen=len(self._decay))

    def update(self, cells: Indices, action: int, target: float) -> None:
        values = self.values(cells).tolist()
        if values[action] < max(values):
            self.clear_trace()
        self._trace.appendleft(cells * len(values) + action)
        step = self.rate * (target - values[action]) / len(cells)
        # An entry met twice takes its last assignment, the latest visit: a replacing trace.
        entries = np.array(self._trace)[::-1]
        self.weights.reshape(-1)[entries] += step * self._decay[len(entries) - 1 :: -1, None]

    def clear_trace(self) -> None:
        self._trace.clear()


class Tamer(TileWeights):
    """Regresses the teacher's reward on the credited steps (Knox and Stone, 2009)."""

    def __init__(self, actions: int, rate: float = 0.5) -> None:
        super().__init__(actions, rate)

    def add_verdict(self, credited: Credited, value: float) -> None:
        error = value - sum(
            credit * self.values(cells)[action] for cells, action, credit in credited
        )
        for cells, action, credit in credited:
            self.weights[cells, action] += self.rate * error * credit / len(cells)


class Coach(TileWeights):
    """A verdict is the advantage in a policy gradient (MacGlashan and others, 2017).

    The credits are its eligibility trace, so that the trace fades with time and not with steps.
    """

    def __init__(self, actions: int, rate: float = 4.0) -> None:
        super().__init__(actions, rate)

    def add_verdict(self, credited: Credited, value: float) -> None:
        for cells, action, credit in credited:
            gradient = -softmax(self.values(cells))
            gradient[action] += 1
            self.weights[cells] += self.rate * value * credit / len(cells) * gradient


class Advise(TileWeights):
    """Counts right less wrong, Δ; its values are the log of P(optimal) (Griffith and others, 2013).

    Two verdicts on one action agree with chance C² + (1 - C)², which gives the consistency C.
    """

    def __init__(self, actions: int) -> None:
        super().__init__(actions, 1.0)
        self._counts: dict[tuple[int, int], list[float]] = {}  # bad, good
        self._agreeing, self._pairs = 3.4, 5.0  # a prior of C = 0.8

    @property
    def consistency(self) -> float:
        excess = max(2 * self._agreeing / self._pairs - 1, 0.01)
        return min(0.5 + 0.5 * math.sqrt(excess), 0.99)

    def values(self, cells: Indices) -> Array:
        # With one best action, C^Δ (1 - C)^(the others' Δ) is proportional to (C / (1 - C))^Δ.
        return super().values(cells) * math.log(self.consistency / (1 - self.consistency))

    def add_verdict(self, credited: Credited, value: float) -> None:
        for cells, action, credit in credited:
            self.weights[cells, action] += value * credit / len(cells)
        cells, action, _ = max(credited, key=lambda each: each[2])
        counts = self._counts.setdefault((int(cells[0]), action), [0.0, 0.0])
        if earlier := sum(counts):
            self._agreeing += counts[value > 0] / earlier
            self._pairs += 1
        counts[value > 0] += 1
