"""The result of one round of learning. It never changes, so any thread may read it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.tasks.actions import Actions, NamedActions
from tutee.tasks.decision import Action, Example
from tutee.tasks.example_table import ExampleTable
from tutee.tasks.features import Features, Points, Scaling
from tutee.tasks.learners import Model
from tutee.tasks.neighbours import OptionClasses, TrainingErrors, find_nearest
from tutee.tasks.tuning import POLICY

_SAMPLE = 48  # examples on which the statistics are measured


class ExampleStatistics(NamedTuple):
    """What is costly to measure and slow to change."""

    serial: int  # of the newest example then
    relevance: Array  # (features,) 0 to 1
    spacing: float  # the mean distance from an example to its nearest neighbour
    novel_distance: float  # a state farther than this from every example is novel


class Assessment(NamedTuple):
    """What is known about one state."""

    action: Action
    runner_up: Action | None  # the next best action
    confidence: float
    rare_action_risk: float  # the other actions' chances, each weighted by its rarity
    distance: float  # to the nearest example, in standard deviations of the relevant features
    nearest: tuple[Example, ...]
    nearby_errors: int  # how many of the nearest answers the model gets wrong
    options: tuple[str, ...]
    out_of_range: int | None  # a feature that is far outside the range seen
    at_edge: bool  # some feature is outside the range seen, if only just


class FittedPolicy:
    """Owns a fitted model, the examples and scaling behind it, and their neighbour indices."""

    def __init__(
        self,
        table: ExampleTable,
        features: Features,
        scaling: Scaling,
        points: Points,
        model: Model,
        actions: Actions,
        declared: Mapping[int, bool],
        statistics: ExampleStatistics | None,
        random: "np.random.Generator",
    ) -> None:
        """`declared` says which features the teacher said matter, or do not. `statistics` are
        measured if they are not given."""
        self.table, self.scaling, self._model, self._actions = table, scaling, model, actions
        self.features = features.restricted_to(table.rows)
        by_feature = np.ascontiguousarray(table.rows.T)
        self._low, self._high = by_feature.min(axis=1), by_feature.max(axis=1)
        relevance = statistics.relevance if statistics else self._measure_relevance(points, random)

        self.ignored = (relevance < POLICY.irrelevant_below) & (self._high > self._low)
        self.ignored &= len(table) >= POLICY.min_to_ignore
        doubt = 1 / (1 + (len(table) / POLICY.relevance_half) ** 2)
        self.feature_weights = doubt + (1 - doubt) * relevance
        """(features,) the relevance, evened out while there are few examples."""
        for feature, matters in declared.items():
            self.ignored[feature], self.feature_weights[feature] = not matters, 1.0
        weights = np.sqrt(self.feature_weights) * ~self.ignored
        self.relevance = np.where(self.ignored, 0.0, np.maximum(relevance, POLICY.irrelevant_below))
        self._weights = weights[scaling.source].astype(np.float32)
        self._columns = np.ascontiguousarray((points * self._weights).T)
        self._ranges = list(zip(self._low.tolist(), self._high.tolist(), strict=True))
        self._floor = np.where(self.ignored, self._low, -np.inf)
        self._ceiling = np.where(self.ignored, self._high, np.inf)
        self.statistics = statistics or self._measure_spacing(points, relevance, random)

        recent = np.flatnonzero(table.answered)[-POLICY.recent_answers :]
        fitted, targets = model(points[recent]), table.targets[recent]
        self.training_errors = TrainingErrors(points[recent], actions.misses(fitted, targets))
        self.complete = True
        """Whether every action has been shown."""
        if isinstance(actions, NamedActions):
            labels = targets[:, 0].astype(np.intp)
            self._used = ~self.ignored[scaling.source]
            unexplained = 1.0 - fitted[np.arange(len(recent)), labels].astype(np.float64)
            self._classes = OptionClasses(points[recent] * self._used, labels, unexplained)
            shown = np.bincount(table.targets[:, 0].astype(np.intp), minlength=len(actions.names))
            self.complete = bool(shown.all())
            is_rare = shown < POLICY.rare_below * shown.mean()
            self._rarity = np.where(is_rare, POLICY.rare_weight / (shown + 2), 0.0).tolist()

    def predict(self, rows: Array) -> list[tuple[Action, float]]:
        """The best action for each encoded state, and the chance that it is right."""
        return [self._actions.guess(each) for each in self._model(self._scale(rows)).tolist()]

    def assess(self, row: list[float]) -> Assessment:
        point = self._scale(np.array([row], np.float64))
        prediction = self._model(point)[0].tolist()
        action, confidence = self._actions.guess(prediction)
        if math.isnan(confidence):  # it would pass every test of being too low
            confidence = 0.0
        neighbours, distances = find_nearest(self._columns, point * self._weights, 3)
        runner_up, rare_action_risk = None, 0.0
        options: tuple[str, ...] = ()
        if isinstance(self._actions, NamedActions) and len(prediction) > 1:
            best = self._actions.names.index(action)
            others = [index for index in range(len(prediction)) if index != best]
            rare_action_risk = sum(prediction[index] * self._rarity[index] for index in others)
            runner_up = self._actions.names[max(others, key=prediction.__getitem__)]
            indices = self._classes.at(point, self._used)
            if best in indices:
                options = tuple(self._actions.names[index] for index in indices)
                confidence = min(sum(prediction[index] for index in indices), 1.0)
        nearby_errors = 0 if options else self.training_errors.around(point)

        out_of_range, at_edge = None, False
        for feature, (value, (low, high)) in enumerate(zip(row, self._ranges, strict=True)):
            if not low <= value <= high:
                at_edge = True
                slack = POLICY.range_margin * (high - low) + 1e-9 * abs(high)
                if not (self.ignored[feature] or low - slack <= value <= high + slack):
                    out_of_range = feature
        nearest = tuple([self.table.examples[row] for row in neighbours[0].tolist()])
        distance = float(distances[0, 0])
        return Assessment(
            action,
            runner_up,
            confidence,
            rare_action_risk,
            distance,
            nearest,
            nearby_errors,
            options,
            out_of_range,
            at_edge,
        )

    def value_range(self, feature: int) -> tuple[float, float]:
        return self._ranges[feature]

    def _scale(self, rows: Array) -> Points:
        return self.scaling(np.minimum(np.maximum(rows, self._floor), self._ceiling))

    def _measure_relevance(self, points: Points, random: "np.random.Generator") -> Array:
        """How much the predictions change when a feature is taken from another example."""
        source = self.scaling.source
        features = np.unique(source)
        size = min(max(6 * _SAMPLE // len(features), 16), 2 * _SAMPLE)
        # Every action gets its turn, so that what matters only for a rare one is noticed.
        order = np.argsort(self.table.targets[:, 0], kind="stable")
        _, starts, counts = np.unique(self.table.targets[order, 0], True, return_counts=True)
        turns = np.resize(random.permutation(len(starts)), size)
        own = points[order[starts[turns] + random.integers(counts[turns])]]
        swapped = np.where((source == features[:, None])[:, None], np.roll(own, 1, axis=0), own)
        after = self._model(swapped.reshape(-1, len(source))).reshape(len(features), size, -1)
        relevance = np.zeros(len(self._low))
        relevance[features] = self._actions.change(self._model(own), after).mean(axis=1)
        return relevance / relevance.max() if relevance.max() > 0.01 else np.ones(len(relevance))

    def _measure_spacing(
        self, points: Points, relevance: Array, random: "np.random.Generator"
    ) -> ExampleStatistics:
        sample = points[random.permutation(len(points))[:_SAMPLE]]
        gaps = np.sort(find_nearest(self._columns, sample * self._weights, 2)[1][:, -1])
        wide_gap = float(gaps[int(0.9 * (len(gaps) - 1))])
        novel_distance = max(POLICY.novel_gaps * wide_gap, POLICY.min_novel_distance)
        return ExampleStatistics(
            int(self.table.serials[-1]), relevance, float(gaps.mean()), novel_distance
        )
