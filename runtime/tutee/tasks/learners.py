"""What a learner is, and the classical ones, which run on scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.arrays import Array, softmax
from tutee.tasks.features import Indices, Points


@dataclass(frozen=True)
class Lessons:
    """All that has been taught, oldest first.

    points     (n, columns) standardised states
    targets    (n, 1) the actions' indices, or (n, outputs) continuous actions
    serials    (n,) rising; a row keeps its number, so a learner can tell which are new
    answered   (n,) False where a watching teacher only let the action pass
    outputs    how many actions, or continuous outputs
    tolerance  (outputs,) for continuous actions, else None
    relevance  (columns,) above 0, at most 1: how much each has affected the action so far
    upheaval   rows were withdrawn or rescaled: an earlier fit is only a rough start
    """

    points: Points
    targets: Array
    serials: Indices
    answered: NDArray[np.bool_]
    outputs: int
    tolerance: Array | None
    relevance: Array
    upheaval: bool

    @property
    def labels(self) -> NDArray[np.int32]:
        return self.targets[:, 0].astype(np.int32)

    def only(self, rows: Indices) -> "Lessons":
        return replace(
            self,
            points=self.points[rows],
            targets=self.targets[rows],
            serials=self.serials[rows],
            answered=self.answered[rows],
        )


Model = Callable[[Points], NDArray[np.floating[Any]]]
"""From (m, columns) points to (m, outputs) probabilities or, for continuous actions, to
(m, 2 × outputs) means and then deviations. It must not change once it is handed over."""

Learner = Callable[[Lessons], Model]
"""Called on one thread at a time. It may keep state between calls."""

SKLEARN_LEARNERS = ("gmm", "neighbours", "tree", "svm")


@dataclass(frozen=True)
class SklearnLearner:
    """One of SKLEARN_LEARNERS, refitted from nothing each time."""

    kind: str
    seed: int

    def __call__(self, lessons: Lessons) -> Model:
        seen, labels = np.unique(lessons.labels, return_inverse=True)
        fit = {"gmm": _mixtures, "neighbours": _neighbours, "tree": _trees, "svm": _svm}[self.kind]
        model = fit(lessons.points, labels, self.seed) if len(seen) > 1 else None
        outputs = lessons.outputs

        def predict(points: Points) -> Array:
            chances = np.zeros((len(points), outputs))
            chances[:, seen] = model(points) if model else 1.0
            return chances

        return predict


def _mixtures(points: Points, labels: Indices, seed: int) -> Model:
    from sklearn.mixture import GaussianMixture

    mixtures = []
    counts = np.bincount(labels)
    for label in range(len(counts)):
        own = points[labels == label].astype(np.float64)
        size = min(len(np.unique(own, axis=0)) // (4 * points.shape[1] + 4) + 1, 6)
        mixture = GaussianMixture(
            size, reg_covar=0.01 + 0.5 / len(own), tol=0.05, random_state=seed
        )
        mixtures.append(mixture.fit(own if len(own) > 1 else own.repeat(2, axis=0)))
    return lambda new: softmax(
        np.column_stack([mixture.score_samples(new) for mixture in mixtures]) + np.log(counts)
    )


def _neighbours(points: Points, labels: Indices, seed: int) -> Model:
    from sklearn.neighbors import KNeighborsClassifier

    classifier = KNeighborsClassifier(min(5, len(points)), weights="distance").fit(points, labels)
    return lambda new: classifier.predict_proba(new)


def _trees(points: Points, labels: Indices, seed: int) -> Model:
    from sklearn.ensemble import RandomForestClassifier

    # One tree is always certain, so it could not say when to ask.
    classifier = RandomForestClassifier(16, random_state=seed).fit(points, labels)
    return lambda new: classifier.predict_proba(new)


def _svm(points: Points, labels: Indices, seed: int) -> Model:
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import SVC

    classifier = OneVsRestClassifier(SVC(C=30.0)).fit(points, labels)

    def predict(new: Points) -> Array:
        margins = classifier.decision_function(new)
        return softmax(2 * (np.column_stack([-margins, margins]) if margins.ndim == 1 else margins))

    return predict
