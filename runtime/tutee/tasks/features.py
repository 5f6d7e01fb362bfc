"""From a state as the user gives it to the numbers that a learner sees."""

import copy
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee._native import policy
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.tasks.decision import Value

State = Sequence[Value | None] | Mapping[str, Value | None] | NDArray[Any]
Points = NDArray[np.float32]
Indices = NDArray[np.intp]

MAX_FEATURES = 256
MAX_CATEGORIES = 256  # over all features
_LARGEST = 1e100  # squares of anything larger could overflow
_FARTHEST = 8.0  # standard deviations


def distinct_names(what: str, names: Sequence[str], limit: int) -> tuple[str, ...]:
    listed = () if isinstance(names, str) else tuple(names)
    if not 0 < len(listed) <= limit or len(set(listed)) != len(listed):
        raise InputError(
            f"The {what} are {names!r:.200}. Give a list of 1 to {limit} distinct names."
        )
    return listed


class Features:
    """Owns the features' names and categories. The first example settles each one's kind."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = distinct_names("features", names, MAX_FEATURES)
        self.categories: dict[int, dict[Value, int]] = {}  # feature -> category -> its code
        self._kinds_known = False

    def read(self, state: State) -> tuple[Value | None, ...]:
        """One plain value for each feature; None where it is missing or not finite."""
        if isinstance(state, np.ndarray):
            state = state.tolist()
        if isinstance(state, Mapping):
            state = [state.get(name) for name in self.names]
        if isinstance(state, str) or not hasattr(state, "__len__") or len(state) != len(self.names):
            raise InputError(
                f"The state is {state!r:.200}, and the features are {', '.join(self.names)}. "
                "Give one value for each, in that order, or a mapping from their names."
            )
        return tuple(
            [
                number
                if isinstance(value, float) and abs(number := float(value)) < _LARGEST
                else _plain(name, value)
                for name, value in zip(self.names, state, strict=True)
            ]
        )

    def encode(self, values: Sequence[Value | None]) -> list[float]:
        """Numbers as they are and categories as codes. NaN for what is missing or unseen."""
        row = list(values)
        for feature, codes in self.categories.items():
            value = row[feature]
            row[feature] = None if value is None else codes.get(value)
        return [math.nan if value is None or isinstance(value, str) else value for value in row]

    def add_categories(self, states: Sequence[Sequence[Value]]) -> None:
        """Adds the categories in these states: all of them, or none."""
        if not states:
            return
        categories = {feature: dict(codes) for feature, codes in self.categories.items()}
        if not self._kinds_known:
            categories = {i: {} for i, value in enumerate(states[0]) if isinstance(value, str)}
        for feature, column in enumerate(zip(*states, strict=True)):
            codes = categories.get(feature)
            for value in column if codes is not None or str in set(map(type, column)) else ():
                if isinstance(value, str) != (codes is not None):
                    raise InputError(
                        f"{self.names[feature]} is {value!r:.60}, but it was first given as "
                        f"{'a number' if codes is None else 'text'}. Keep each feature to one kind."
                    )
                if codes is not None:
                    codes.setdefault(value, len(codes))
        if sum(map(len, categories.values())) > MAX_CATEGORIES:
            name = self.names[max(categories, key=lambda feature: len(categories[feature]))]
            raise InputError(
                f"There are over {MAX_CATEGORIES} categories, most of them in {name}. "
                "If it is a measurement, give it as a number; if an identifier, leave it out."
            )
        self.categories, self._kinds_known = categories, True

    def restricted_to(self, rows: Array) -> "Features":
        """A copy that knows only the categories in these encoded rows."""
        met = copy.copy(self)
        met.categories = {}
        for feature, codes in self.categories.items():
            present = set(np.unique(rows[:, feature]).tolist())
            met.categories[feature] = {name: c for name, c in codes.items() if c in present}
        return met


def _plain(name: str, value: object) -> Value | None:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value) or None
    if isinstance(value, numbers.Real):
        return float(value) if -_LARGEST < value < _LARGEST else None  # type: ignore[operator]
    raise InputError(f"{name} is {value!r:.60}. Give a number, a boolean or a category's name.")


@dataclass(frozen=True)
class Scaling:
    """Standardises numbers, and gives each category a column. Arrays are (columns,)."""

    source: Indices  # the feature behind each column
    code: Array  # the category that a column stands for, or NaN
    centre: Array
    gain: Array

    @classmethod
    def fit(cls, rows: Array, categories: Mapping[int, int], used: Sequence[int]) -> "Scaling":
        """`rows` (n, features) are encoded; `categories` counts those of each such feature."""
        source = np.repeat(used, [categories.get(feature, 1) for feature in used])
        code = np.concatenate(
            [np.arange(categories[f]) if f in categories else [np.nan] for f in used]
        ).astype(np.float64)
        sample = rows[:: len(rows) // 512 + 1, source]
        # Trimmed, so that one wild reading does not squash all the others together.
        ordered = np.sort(sample, axis=0)
        low, high = ordered[len(sample) // 10], ordered[-1 - len(sample) // 10]
        slack = np.where(high > low, 2 * (high - low), np.inf)
        sample = np.clip(sample, low - slack, high + slack)
        centre = sample.mean(axis=0)
        deviation = np.where(ordered[-1] > ordered[0], sample.std(axis=0), 0.0)
        if not deviation.all():
            deviation = np.where(deviation > 0, deviation, np.ptp(rows[:, source], axis=0) / 4)
        gain = np.divide(1.0, deviation, out=np.zeros(len(source)), where=deviation > 1e-150)
        numeric = np.isnan(code)
        return cls(source, code, np.where(numeric, centre, 0.25), np.where(numeric, gain, 2.0))

    def __call__(self, rows: Array) -> Points:
        points = np.empty((len(rows), len(self.source)), np.float32)
        policy.standardise(rows, self.source, self.code, self.centre, self.gain, _FARTHEST, points)
        return points

    def is_close_to(self, other: "Scaling") -> bool:
        """Whether a model fitted under this scaling may as well keep it."""
        return (
            np.array_equal(self.source, other.source)
            and bool(np.all(np.abs(self.centre - other.centre) * other.gain < 0.7))
            and bool(np.all((self.gain <= 1.7 * other.gain) & (other.gain <= 1.7 * self.gain)))
        )
