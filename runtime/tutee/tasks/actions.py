"""The two kinds of action, named and continuous, with one interface."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.tasks.decision import Action
from tutee.tasks.features import Points, distinct_names
from tutee.tasks.tuning import POLICY, REGRESSION

MAX_ACTIONS = 64


class NamedActions:
    """Named actions. A target is (1,) an index; a prediction is a probability for each.

    It owns the counts of recent guesses.
    """

    tolerance = None

    def __init__(self, names: Sequence[str]) -> None:
        self.names = distinct_names("actions", names, MAX_ACTIONS)
        self._index = {name: index for index, name in enumerate(self.names)}
        self._counts = [5.0] * len(self.names)  # of recent guesses
        self._rarity_weights = [1.0] * len(self.names)

    def read(self, action: Any) -> Action:
        try:
            return self.names[self._index[action]]
        except (KeyError, TypeError):
            known = ", ".join(map(str, self.names))
            raise InputError(f"{action!r:.60} is not an action. Use one of {known}.") from None

    def encode(self, actions: Sequence[Any]) -> Array:
        return np.array([self._index[action] for action in actions], np.float64)[:, None]

    def guess(self, prediction: list[float]) -> tuple[Action, float]:
        """The best action, and the chance that it is right.

        A close call goes to the rarer action. Its confidence is then too low to act on, so it
        asks most where examples are scarce.
        """
        scores = list(map(operator.mul, prediction, self._rarity_weights))
        best = scores.index(max(scores))
        return self.names[best], min(prediction[best], 1.0)

    def count_guess(self, action: Any) -> None:
        """Counts a guess, to know which actions are rare."""
        self._counts = [POLICY.guess_decay * count for count in self._counts]
        self._counts[self._index[action]] += 1
        least = POLICY.guess_floor * sum(self._counts)
        self._rarity_weights = [(count + least) ** -POLICY.rarity_power for count in self._counts]

    def agree(self, one: Action, other: Action) -> bool:
        return one == other

    def misses(self, predictions: Points, targets: Array) -> NDArray[np.bool_]:
        """Where the best guess is not the target."""
        return np.asarray(predictions.argmax(axis=1) != targets[:, 0])

    def change(self, before: Points, after: Points) -> Array:
        """How far predictions differ, 0 to 1."""
        return np.asarray(0.5 * np.abs(after - before).sum(axis=-1), np.float64)


class ContinuousActions:
    """Continuous actions. A prediction is the outputs' means, then their deviations."""

    def __init__(self, names: Sequence[str], tolerance: ArrayLike) -> None:
        self.names = distinct_names("outputs", names, MAX_ACTIONS)
        self.tolerance = self._vector("The tolerance", tolerance, broadcast=True)
        if not np.all(self.tolerance > 0):
            raise InputError(f"The tolerance is {tolerance!r}. Give one above zero.")

    def read(self, action: Any) -> Action:
        if isinstance(action, Mapping):
            action = [action.get(name) for name in self.names]
        return self._action(self._vector("The action", action).tolist())

    def encode(self, actions: Sequence[Any]) -> Array:
        return np.array(actions, np.float64).reshape(len(actions), len(self.names))

    def guess(self, prediction: list[float]) -> tuple[Action, float]:
        """The best action, and the chance that every output is within its tolerance."""
        means, deviations = prediction[: len(self.names)], prediction[len(self.names) :]
        # Logistic errors: a model's misses have longer tails than a normal's.
        chances = (
            math.tanh(REGRESSION.logistic_slope * tolerance / (deviation + 1e-300))
            for tolerance, deviation in zip(self.tolerance.tolist(), deviations, strict=True)
        )
        return self._action(means), math.prod(chances)

    def agree(self, one: Action, other: Action) -> bool:
        return bool(np.all(np.abs(np.subtract(one, other)) <= self.tolerance))

    def misses(self, predictions: Points, targets: Array) -> NDArray[np.bool_]:
        errors = np.abs(predictions[:, : len(self.names)] - targets)
        return np.asarray((errors > self.tolerance).any(axis=1))

    def change(self, before: Points, after: Points) -> Array:
        moves = np.abs(after - before)[..., : len(self.names)] / self.tolerance
        return np.asarray(np.minimum(moves.max(axis=-1) / 3, 1.0) ** 2, np.float64)

    def _action(self, values: list[float]) -> Action:
        return values[0] if len(values) == 1 else tuple(values)

    def _vector(self, what: str, given: Any, broadcast: bool = False) -> Array:
        try:
            vector = np.array(given, np.float64).reshape(-1)
        except (TypeError, ValueError):
            vector = np.empty(0)
        if broadcast and len(vector) == 1:
            vector = vector.repeat(len(self.names))
        if len(vector) != len(self.names) or not np.all(np.abs(vector) < 1e30):
            raise InputError(
                f"{what} is {given!r:.60}. Give a finite number for {', '.join(self.names)}."
            )
        return vector


Actions = NamedActions | ContinuousActions
