"""A posterior over the teacher's rule, which gives one right action in each state.

A verdict is evidence about that rule: praise comes with one chance if the action was right, and
with a lower one if it was wrong. The arbiter's oblique trees and Bayesian networks are sampled
under that likelihood. They find sharp boundaries among irrelevant features, which the belief's
Gaussian process blurs. Each is first fitted to half of the signals and tested on the others, which
gives the two chances, each model's weight, and any point at which the teacher changed their mind.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutee.arrays import Array, softmax
from tutee.feedback.state_encoding import StateEncoder
from tutee.feedback.teacher_feedback import Signal
from tutee.tasks.committee_members import (
    BayesianNetworks,
    Classifier,
    NetworkSamples,
    ObliqueForest,
)
from tutee.tasks.features import MAX_CATEGORIES, Indices, Points


class RuleTuning(Struct, frozen=True):
    """Tuned on the design rules of the `feedback.rules` benchmark, with its design teacher and
    a kinder one. `unmodelled` and `tried` were set after the unseen teachers showed a need."""

    min_signals: int = 40  # with fewer, the belief decides alone
    max_shares: int = 2500  # the latest are used
    max_tree_rows: int = 8000
    praise: tuple[float, float] = (0.88, 0.3)  # its usual chance, if right and if wrong
    praise_spread: tuple[float, float] = (0.07, 0.12)
    hint_slips: float = 0.05

    network_effort: float = 0.11  # for each share, in each of the two rounds
    forests: int = 2  # separate populations, for each half
    trees: int = 10  # in each
    forest_rounds: int = 10
    forest_effort: float = 0.003  # for each share

    # An exception that is small enough escapes every sample, above all if the other actions were
    # seldom tried there. Its chance is this, divided by the nats that the signals could carry.
    unmodelled: float = 8.0
    # The samples disagree more than they err, once they agree on most states. As their mean
    # agreement rises across `settled`, and the verdicts on the rarest action across `tried`, the
    # odds of the cautious chance get up to this power.
    max_power: float = 1.55
    settled: tuple[float, float] = (0.75, 0.87)
    tried: tuple[float, float] = (25, 75)
    min_chance: float = 0.001  # of any action, so that later signals can overrule the samples
    same_within: float = 0.15  # standard deviations, within which states are nearly the same
    alarm: float = 7.0  # nats for a change of mind, from which it is not used
    change: float = 15.0  # nats from which the signals before a change are left out
    better: float = 2.0  # nats by which the later signals alone must then predict themselves
    spell: float = 5.0  # nats for a spell of finding fault to begin, and to end
    min_since_change: int = 40  # signals


TUNING = RuleTuning()


class PraiseRates(NamedTuple):
    if_right: float
    if_wrong: float

    def log_likelihood(self, right: Array, values: Array) -> Array:
        """Of verdicts, given the chance that each was about a right action. A mild one is a part
        of a verdict."""
        praise = self.if_wrong + (self.if_right - self.if_wrong) * right
        return np.asarray(np.abs(values) * np.log(np.where(values > 0, praise, 1 - praise)))

    def information(self) -> float:
        """The nats by which a verdict on a wrong action is expected to show that it is wrong."""
        wrong, right = (np.array([x, 1 - x]) for x in (self.if_wrong, self.if_right))
        return float(wrong @ np.log(wrong / right))

    def surprise(self, right: Array, values: Array) -> Array:
        """The log odds that each verdict comes from another rule than the one that predicted it."""
        unknown = np.full_like(right, 0.5)
        return self.log_likelihood(unknown, values) - self.log_likelihood(right, values)


class Shares(NamedTuple):
    """The shares of some verdicts and hints, a row for each."""

    points: Array
    action: Indices
    credit: Array
    signal: Indices  # its number
    value: Array  # its verdict
    is_hint: Array

    @classmethod
    def of(cls, encoder: StateEncoder, signals: Sequence[Signal]) -> "Shares":
        rows = (
            (encoder.point(x.state), x.action, x.credit, i, signal.value, signal.kind == "hint")
            for i, signal in enumerate(signals)
            for x in signal.shares
        )
        return cls._make(map(np.array, zip(*rows, strict=True)))

    def evidence(self, rates: PraiseRates) -> Array:
        """(shares,) the log likelihood ratio in favour of each one's action."""
        others = 0.5 * (1 - self.credit)  # the other shares may be right or wrong
        if_right, if_wrong = (
            rates.log_likelihood(others + x * self.credit, self.value) for x in (1, 0)
        )
        return np.where(self.is_hint, -np.log(TUNING.hint_slips) * self.credit, if_right - if_wrong)


class _Columns:
    """Owns the scaling of numbers, and a column for each common category."""

    def __init__(self, points: Array, is_number: Sequence[bool]) -> None:
        numbers = np.flatnonzero(is_number)
        self._numbers, self._centre = numbers, points[:, numbers].mean(axis=0)
        self._spread = np.maximum(points[:, numbers].std(axis=0), 0.05)
        others = np.flatnonzero(np.logical_not(is_number)).tolist()
        counts = Counter((i, code) for i in others for code in points[:, i].tolist())
        common = [each for each, _ in counts.most_common(MAX_CATEGORIES)]
        self._features = np.array([feature for feature, _ in common], np.intp)
        self._codes = np.array([code for _, code in common])

    def __call__(self, points: Array) -> Points:
        numbers = ((points[:, self._numbers] - self._centre) / self._spread).clip(-8, 8)
        flags = 2.0 * (points[:, self._features] == self._codes) - 0.5
        return np.ascontiguousarray(np.hstack([numbers, flags]), np.float32)


@dataclass(frozen=True)
class _Samples:
    networks: list[NetworkSamples]
    forests: list[Classifier]

    def __call__(self, points: Points) -> Array:
        """(2, points, actions): the shares of the networks, and of the trees, that choose each."""
        raw = np.concatenate([each.each(points) for each in self.networks], axis=2)
        networks = (raw == raw.max(axis=1, keepdims=True)).sum(axis=2) / raw.shape[2]
        return np.array([networks, sum(each(points) for each in self.forests) / len(self.forests)])


class _Sampler:
    """Owns one set of networks' chains, and some populations of trees."""

    def __init__(self, columns: int, actions: int, random: "np.random.Generator") -> None:
        self._actions, self._random = actions, random
        self._networks = BayesianNetworks(columns, actions, random)
        self._forests = [ObliqueForest(random, TUNING.trees) for _ in range(TUNING.forests)]

    def advance(self, points: Points, taken: Indices, evidence: Array, size: int) -> _Samples:
        scores = np.eye(self._actions)[taken] * evidence[:, None]
        scores -= scores.min(axis=1, keepdims=True)
        likelihoods = np.exp(scores).astype(np.float32)
        # The effort is for a fixed number of steps, however many columns there are.
        effort = TUNING.network_effort * size * min(points.shape[1] + self._actions + 6, 48) / 16
        networks = self._networks.fit_likelihoods(points, likelihoods, effort)
        return _Samples([networks], [self._grow(x, points, scores, size) for x in self._forests])

    def _grow(self, forest: ObliqueForest, points: Points, scores: Array, size: int) -> Classifier:
        """Trees count errors, so each score becomes that many units' worth of labelled copies."""
        unit = max(float(np.median(scores.max(axis=1))), 0.3)
        copies = (scores / unit + self._random.random((len(scores), 1))).astype(np.intp)
        copies[-1, scores[-1].argmax()] += not copies.any()
        cells = np.repeat(np.arange(copies.size), copies.ravel())[-TUNING.max_tree_rows :]
        rows, labels = np.divmod(cells, self._actions)
        noise = 1 / (1 + np.exp(unit) / (self._actions - 1))  # at which an error costs one unit
        data = points[rows], labels.astype(np.int32), self._actions
        for _ in range(TUNING.forest_rounds):
            classifier = forest.fit_labels(*data, 0, noise, TUNING.forest_effort * size)
        return classifier


class RulePosterior:
    """Owns the samples, each signal's own evidence, and the test for a change of mind."""

    def __init__(
        self,
        shares: Shares,
        columns: _Columns,
        samples: _Samples,
        rates: PraiseRates,
        weights: Array,
        surprises: Array,
        predicted: Array,
    ) -> None:
        self.predicted = predicted  # the chance that each signal's action was right, held out
        self.rates = rates
        self.weights = weights  # of the networks, the trees and the belief; they sum to one
        self._columns, self._samples = columns, samples
        chances = samples(points := columns(shares.points)).mean(axis=0)
        agreement = chances.max(axis=1).mean()
        rarest = np.bincount(shares.action, shares.credit, chances.shape[1]).min()
        settled = np.interp(agreement, TUNING.settled, (0, 1)) * np.interp(
            rarest, TUNING.tried, (0, 1)
        )
        self._power = float(1 + (TUNING.max_power - 1) * settled)
        nats = rates.information() * float(shares.credit @ shares.credit)
        self._unmodelled = min(TUNING.unmodelled / nats, 0.5)
        self._fitted = len(points)  # of the rows below; the others came later
        self._judged = points, self._evidence(shares, chances.shape[1])
        totals = np.cumsum(np.append(0, surprises))
        self._suspicion = _bounded(totals[-1] - totals.min())  # Page's statistic

    @property
    def holds(self) -> bool:
        """False while the latest verdicts contradict it."""
        return self._suspicion < TUNING.alarm

    def chances(self, point: Array) -> Array:
        """(2, actions): the best estimate of the chance that each is right, and a cautious one,
        which is high only where both kinds of model agree."""
        each = self._samples(row := self._columns(point[None]))[:, 0]
        odds = np.array([self.weights[:2] @ each, each.sum(axis=0) ** self._power])
        odds = odds / odds.sum(axis=1, keepdims=True) + TUNING.min_chance
        points, evidence = self._judged
        distances = np.square(points - row).sum(axis=1) / (2 * TUNING.same_within**2)
        nearness = np.exp(-np.minimum(distances, 50))
        odds *= softmax(nearness[self._fitted :] @ evidence[self._fitted :]) + 1e-300
        chances = odds / odds.sum(axis=1, keepdims=True)
        # Only signals about this very state rule out an exception here.
        unmodelled = self._unmodelled * np.exp(-np.maximum(nearness @ evidence, 0))
        return np.array([chances[0], np.minimum(chances[1], 1 - unmodelled)])

    def add(self, shares: Shares) -> None:
        """One signal. Until the next fit, it counts only in nearly the same state."""
        points = self._columns(shares.points)
        chances = self._samples(points).mean(axis=0)
        if not shares.is_hint[0]:
            right = chances[range(len(points)), shares.action] @ shares.credit
            surprise = self.rates.surprise(np.array(right), shares.value[0])
            self._suspicion = _bounded(self._suspicion + float(surprise))
        new = points, self._evidence(shares, chances.shape[1])
        self._judged = np.vstack([self._judged[0], new[0]]), np.vstack([self._judged[1], new[1]])

    def _evidence(self, shares: Shares, actions: int) -> Array:
        return np.asarray(np.eye(actions)[shares.action] * shares.evidence(self.rates)[:, None])


def fit_rule(
    encoder: StateEncoder, actions: int, signals: Sequence[Signal], believed: Sequence[float]
) -> RulePosterior | None:
    """For verdicts and hints. `believed` is the chance that the belief gave to each one's action,
    before it learned from it. None if there are too few."""
    sizes = np.cumsum([len(signal.shares) for signal in reversed(signals)])
    if (count := int(np.searchsorted(sizes, TUNING.max_shares, "right"))) < TUNING.min_signals:
        return None
    signals, believed = signals[-count:], believed[-count:]
    shares, random = Shares.of(encoder, signals), np.random.default_rng(0)
    columns = _Columns(shares.points, encoder.is_number)
    points, size = columns(shares.points), len(shares.action)

    samplers = [_Sampler(points.shape[1], actions, random) for _ in range(2)]
    evidence, right = shares.evidence(PraiseRates(*TUNING.praise)), np.zeros((3, count))
    for half, sampler in enumerate(samplers):
        known, held = (np.flatnonzero(shares.signal % 2 == x) for x in (half, 1 - half))
        samples = sampler.advance(points[known], shares.action[known], evidence[known], size // 2)
        chances = samples(points[held])[:, np.arange(len(held)), shares.action[held]]
        for model, row in enumerate(chances * shares.credit[held]):
            right[model] += np.bincount(shares.signal[held], row, count)
    right[2] = believed
    values = np.array([signal.value * (signal.kind == "verdict") for signal in signals])
    first, in_spell = _history(predicted := right[:2].mean(axis=0), values)
    if first and (recent := fit_rule(encoder, actions, signals[first:], believed[first:])):
        # A teacher who has only become less consistent still means the same rule.
        own = slice(-len(recent.predicted), None)
        gain = _best_fit(recent.predicted, values[own]) - _best_fit(predicted[own], values[own])
        if gain > TUNING.better:
            return recent
    # A spell says nothing of the rule. One that has not ended may yet prove a change of mind.
    calm = np.where(in_spell, 0, values)
    rates = _fit_rates(predicted, calm)
    surprises = rates.surprise(predicted, values if in_spell[-1] else calm)
    shares = shares._replace(value=np.where(in_spell[shares.signal], 0, shares.value))

    final = [x.advance(points, shares.action, shares.evidence(rates), size) for x in samplers]
    samples = _Samples(
        [x for s in final for x in s.networks], [x for s in final for x in s.forests]
    )
    weights = _fit_weights(right, calm, rates)
    return RulePosterior(shares, columns, samples, rates, weights, surprises, predicted)


def _bounded(suspicion: float) -> float:
    """So that the alarm ends soon after a long spell of finding fault does."""
    return min(max(float(suspicion), 0.0), 2 * TUNING.alarm)


def _posterior_mean(candidates: Array, log_posterior: Array) -> Array:
    return np.asarray(softmax(log_posterior) @ candidates)


def _fit_rates(right: Array, values: Array) -> PraiseRates:
    """If the verdicts follow no rule the two come out alike, and then they count for nothing."""
    grid = np.linspace(0.04, 0.96, 24)
    pairs = np.array([(high, low) for high in grid for low in grid[2:] if low < high])
    fits = np.array([PraiseRates(*pair).log_likelihood(right, values).sum() for pair in pairs])
    prior = -np.square((pairs - TUNING.praise) / TUNING.praise_spread).sum(axis=1) / 2
    return PraiseRates(*_posterior_mean(pairs, fits + prior).tolist())


def _best_fit(right: Array, values: Array) -> float:
    return float(_fit_rates(right, values).log_likelihood(right, values).sum())


def _fit_weights(right: Array, values: Array, rates: PraiseRates) -> Array:
    parts = np.array([x for x in itertools.product(range(11), repeat=3) if sum(x) == 10])
    mixes = (parts + 0.1) / 10.3
    return _posterior_mean(mixes, rates.log_likelihood(mixes @ right, values).sum(axis=1))


def _history(right: Array, values: Array) -> tuple[int, Array]:
    """The first signal of the teacher's present rule, and which signals came in a spell of finding
    fault with everything.

    This is the likeliest path of a hidden Markov model. Its states are the shares of the fit that
    the teacher has turned against, and that spell. The fit follows the rule that has more signals.
    """
    flipped = np.linspace(0, 1, 5)[:, None]
    chances = np.vstack([right + flipped * (1 - 2 * right), np.zeros_like(right)])
    fits = PraiseRates(*TUNING.praise).log_likelihood(chances, values).T
    spell = len(flipped)
    switches = np.full((spell + 1, spell + 1), -TUNING.change)
    switches[spell, :] = switches[:, spell] = -TUNING.spell
    np.fill_diagonal(switches, 0)
    totals, earlier = np.zeros(spell + 1), np.zeros(fits.shape, np.intp)
    for index, fit in enumerate(fits):
        ways = totals + switches
        earlier[index], totals = ways.argmax(axis=1), ways.max(axis=1) + fit
    path = np.full(len(fits), totals.argmax())
    for index in range(len(path) - 1, 0, -1):
        path[index - 1] = earlier[index, path[index]]
    calm = np.flatnonzero(path != spell)
    changes = calm[1:][np.diff(path[calm]) != 0]
    changes = changes[np.searchsorted(calm, changes) <= len(calm) - TUNING.min_since_change]
    return int(changes.max(initial=0)), (path == spell) & bool(len(calm) >= TUNING.min_signals)
