"""Confidence-Based Autonomy as published in 2009, on a tuned scikit-learn SVM."""

from types import SimpleNamespace

import numpy as np
import sklearn
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.svm import SVC


class Baseline:
    """C, gamma and each boundary's threshold are cross-validated as the examples grow."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.states, self.labels = [], []
        self.svm, self.tuned_at = None, 0

    def decide(self, state):
        if self.svm is None:
            return SimpleNamespace(state=state, action=None, ask=True)
        point = self.scale([state])
        (guess,), (rival,), (confidence,) = classify(self.svm, point)
        novel = cdist(point, self.points).min() > self.reach
        unsure = confidence <= self.thresholds.get((guess, rival), 0.0)
        return SimpleNamespace(state=state, action=guess, ask=novel or unsure)

    def answer(self, decision, action):
        self.states.append(decision.state)
        self.labels.append(action)
        labels = np.array(self.labels)
        if len(labels) < 8 or len(set(self.labels)) < 2:
            return
        self.centre, self.spread = np.mean(self.states, 0), np.std(self.states, 0) + 1e-12
        self.points = self.scale(self.states)
        self.reach = 3 * KDTree(self.points).query(self.points, 2)[0][:, 1].mean()
        if len(labels) >= 1.3 * self.tuned_at:
            self.tune(labels)
        self.svm = fit(self.points, labels, *self.setting)

    def predict(self, states):
        return classify(self.svm, self.scale(states))[0] if self.svm else [None] * len(states)

    def scale(self, states):
        return (np.asarray(states) - self.centre) / self.spread

    def tune(self, labels):
        self.tuned_at = len(labels)
        folds = self.random.permutation(len(labels)) % 3
        width = self.points.shape[1]
        settings = [(c, gamma / width) for c in (3, 30, 300) for gamma in (0.1, 0.5, 2.5)]
        mistakes = {setting: self.cross_validate(labels, folds, setting) for setting in settings}
        self.setting = min(settings, key=lambda setting: len(mistakes[setting]))
        by_boundary = {}
        for guess, rival, confidence in mistakes[self.setting]:
            by_boundary.setdefault((guess, rival), []).append(confidence)
        self.thresholds = {boundary: np.mean(each) for boundary, each in by_boundary.items()}

    def cross_validate(self, labels, folds, setting):
        mistakes = []
        for fold in range(3):
            test = folds == fold
            if len(set(labels[~test])) > 1:
                results = classify(
                    fit(self.points[~test], labels[~test], *setting), self.points[test]
                )
                mistakes += [
                    r[:3] for r in zip(*results, labels[test], strict=True) if r[0] != r[3]
                ]
        return mistakes


def fit(points, labels, c, gamma):
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=c, gamma=gamma, decision_function_shape="ovo").fit(points, labels)


def classify(svm, points):
    """Each point's class, its nearest rival, and the margin between the two."""
    count = len(svm.classes_)
    with sklearn.config_context(assume_finite=True):
        pairwise = svm.decision_function(points).reshape(len(points), -1) * (
            -1 if count == 2 else 1
        )
    margins = np.full((len(points), count, count), np.inf)
    first, second = np.triu_indices(count, 1)
    margins[:, first, second], margins[:, second, first] = pairwise, -pairwise
    worst = margins.min(axis=2)
    best, rows = worst.argmax(axis=1), np.arange(len(points))
    rivals = margins[rows, best].argmin(axis=1)
    return svm.classes_[best].tolist(), svm.classes_[rivals].tolist(), worst[rows, best]
