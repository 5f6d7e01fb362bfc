"""What is learned from a task's signals alone, so that replaying them rebuilds it."""

from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array, softmax
from tutee.feedback import Method
from tutee.feedback.belief import MAX_WEIGHTS, Belief
from tutee.feedback.feature_relevance import fit_irrelevance
from tutee.feedback.rule_posterior import RulePosterior, Shares, fit_rule
from tutee.feedback.state_encoding import Landmarks, StateEncoder
from tutee.feedback.tabular_learners import Advise, Coach, Tamer
from tutee.feedback.teacher_feedback import Signal
from tutee.feedback.word_meanings import Word, WordMeanings
from tutee.tasks.features import Indices

WORD_WEIGHT = 3.0  # beside verdicts
REFIT_AFTER, REFIT_GROWTH = 12, 0.15  # further signals, and a share of those already fitted
MAX_LANDMARKS = 128
BELIEF_SHARPNESS = 4.0  # from its values to the log of each action's chance


class FeedbackModel:
    """Owns the signals, the landmarks, the belief, the words' meanings, any tabular learner,
    and the posterior over rules."""

    def __init__(
        self, encoder: StateEncoder, actions: int, method: Method, signals: Sequence[Signal]
    ) -> None:
        self._encoder = encoder
        self.signals: list[Signal] = []
        self.is_only_shown = True  # every signal is a step of a demonstration
        self._visited: set[tuple[int, int]] = set()  # each feature, with each tenth of its range
        self._fitted = len(signals)
        irrelevance = fit_irrelevance(encoder, actions, signals)
        self.landmarks = Landmarks(irrelevance, min(MAX_LANDMARKS, MAX_WEIGHTS // actions))
        states = list(dict.fromkeys(share.state for each in signals for share in each.shares))
        self.landmarks.cover(np.array([*map(encoder.point, states[:: len(states) // 1000 + 1])]))
        self.belief = Belief(self.landmarks.capacity, actions)
        self.word_meanings = WordMeanings(self.landmarks.capacity, actions)
        self.table: Tamer | Coach | Advise | None = None
        if method != "belief":
            kinds: dict[str, type[Coach | Advise]] = {"coach": Coach, "advise": Advise}
            self.table = kinds.get(method, Tamer)(actions)
        self.rule: RulePosterior | None = None
        self._believed: list[float] = []  # before each verdict or hint, that its action was right
        for signal in signals:
            self.learn(signal, grow=False)
        judged = [signal for signal in signals if signal.kind != "word"]
        self.rule = fit_rule(encoder, actions, judged, self._believed)

    @property
    def needs_refit(self) -> bool:
        """Whether there are enough new signals to fit the features' relevance and the rule."""
        return self.refits_due > 0

    @property
    def refits_due(self) -> int:
        """More than one, if signals come faster than they can be fitted."""
        interval = REFIT_AFTER + REFIT_GROWTH * self._fitted
        return int((len(self.signals) - self._fitted) / interval)

    def values(
        self, point: Array, cells: Indices, word: Word = ("", ""), explore: bool = False
    ) -> Array:
        """(actions,): how the teacher would like each, having just said `word`. A rule that the
        latest verdicts contradict is still the best guess, but to `explore` is to try others."""
        if self.table and not self.word_meanings.words:
            return self.table.values(cells)
        embedding = self.landmarks.embed(point)
        values = self.table.values(cells) if self.table else self.belief.values(embedding)
        if self.rule and not self.table and (self.rule.holds or not explore):
            chances = self.rule.chances(point)[0]
            values += (1 - self.rule.weights[2]) ** 0.5 * (2 * chances - 1 - values)
        if self.word_meanings.words:
            values += WORD_WEIGHT * self.word_meanings.advice(word, embedding)
        return values

    def chance_right(self, point: Array, action: int) -> float:
        """At most a half where any feature, however irrelevant, is far from every verdict,
        and while the latest verdicts contradict the earlier ones."""
        if self.rule:
            chance = float(self.rule.chances(point)[1][action])
            chance = chance if self.rule.holds else min(chance, 0.5)
        else:
            chance = self.belief.chance_right(self.landmarks.embed(point), action)
        visited = (any((i, n + d) in self._visited for d in (-1, 0, 1)) for i, n in _tenths(point))
        return chance if all(visited) else min(chance, 0.5)

    def learn(self, signal: Signal, grow: bool = True) -> None:
        self.signals.append(signal)
        self.is_only_shown &= signal.shown
        shares, teacher = signal.shares, signal.teacher
        points = [self._encoder.point(share.state) for share in shares]
        embeddings = np.array([self.landmarks.embed(point, grow) for point in points])
        actions, credits = [share.action for share in shares], [share.credit for share in shares]
        if signal.kind == "word":
            self.word_meanings.add_word(
                (teacher, shares[0].word), embeddings[0], actions[0], credits[0]
            )
            return
        self._visited.update(*map(_tenths, points))
        if self.rule:
            self.rule.add(Shares.of(self._encoder, [signal]))
        else:
            chances = [softmax(BELIEF_SHARPNESS * each) for each in self.belief.values(embeddings)]
            self._believed.append(float(np.array(chances)[range(len(shares)), actions] @ credits))
        if signal.kind == "hint":
            self.belief.add_hint(embeddings[0], actions)
        else:
            self.belief.add_verdict(embeddings, actions, np.array(credits), signal.value, teacher)
        if self.word_meanings.words:
            for share, embedding in zip(shares, embeddings, strict=True):
                word, value = (teacher, share.word), signal.value * share.credit
                self.word_meanings.add_verdict(word, embedding, share.action, value)
        if self.table:
            cells = map(self._encoder.cells, points)
            self.table.add_verdict(list(zip(cells, actions, credits, strict=True)), signal.value)


def _tenths(point: Array) -> list[tuple[int, int]]:
    return [(feature, round(10 * value)) for feature, value in enumerate(point.tolist())]
