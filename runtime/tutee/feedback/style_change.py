"""Notices when a teacher no longer labels as they did in their calibration.

The right answers are not known then, so there are three indirect signs: how large the labels are,
how rough they are, and how long after the state they come. Correcting does harm once a teacher has
gone about half way to the right answers, so the tests are keenest in that direction.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.feedback.teacher_model import MAX_DELAY, RATE, Run

MIN_SECONDS = 15.0  # of labels, for any test
BLOCK = 5 * RATE  # samples, over which a measure's scatter is found
MAX_FEATURES = 32  # that are used for the timing


class ChangeTuning(Struct, frozen=True):
    """Set on the design families of the `feedback.teachers` benchmark. Changes are log ratios."""

    deviations: float = 3.5  # of the scatter, that a change must pass
    improved: float = 0.45  # the share of the way to the right answers from which it matters
    least_change: tuple[float, float] = (0.25, 0.4)  # in size and in roughness, in that direction
    any_change: tuple[float, float] = (0.9, 1.2)  # in any direction
    least_shift: int = 3  # samples of delay
    worse_fit: float = 1.4  # how much worse the calibrated delay must explain the labels
    max_unexplained: float = 0.4  # of their variance, at the best delay


TUNING = ChangeTuning()


class LabelStatistics(Struct, frozen=True):
    """Of a calibration. Each is (2, outputs): the mean size and the mean roughness."""

    given: list[list[float]]
    right: list[list[float]]
    scatter: list[list[float]]  # of one block's log
    blocks: int

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "LabelStatistics":
        right, given = (_measures(each) for each in zip(*runs, strict=True))
        means = given.mean(axis=0).tolist(), right.mean(axis=0).tolist()
        return cls(*means, _scatter(given).tolist(), len(given))


def change_in_size(
    usual: LabelStatistics, given: Sequence[Array], outputs: Sequence[bool], demand: float = 1.0
) -> str | None:
    """How these `outputs` of some runs differ, in words. `demand` is how large the right answers
    are thought to be here, as a multiple of their usual size."""
    if sum(map(len, given)) < MIN_SECONDS * RATE:
        return None
    now, before = _measures(given)[..., outputs], np.array(usual.given)[:, outputs]
    floor = before[0] * np.array([[1e-2], [5e-3]]) + 1e-12
    changes = np.log((now.mean(axis=0) + floor) / (before + floor))
    ideal = np.array(usual.right)[:, outputs]
    on_the_way = np.log((before + TUNING.improved * (ideal - before) + floor) / (before + floor))
    # The outputs are pooled, since a teacher changes as a whole.
    scatter = np.maximum(np.array(usual.scatter)[:, outputs], _scatter(now)).mean(axis=1)
    chance = scatter * np.sqrt((1 / usual.blocks + 1 / len(now)) / sum(outputs))
    for i, words in enumerate((("smaller", "larger"), ("steadier", "rougher"))):
        change, improved = float(changes[i].mean()), float(on_the_way[i].mean())
        is_better = change * improved > 0 and abs(improved) > TUNING.least_change[i] / 2
        needed = max(abs(improved), TUNING.least_change[i]) if is_better else TUNING.any_change[i]
        explained = abs(np.log(demand)) if change * np.log(demand) > 0 else 0.0
        if abs(change) - explained > max(needed, TUNING.deviations * chance[i]):
            return f"their labels are much {words[change > 0]}"
    return None


def change_in_timing(delay: int, states: Sequence[Array], given: Sequence[Array]) -> str | None:
    """The right answer depends on the present state, so the labels are best explained by the state
    of `delay` samples ago. If several delays explain them equally, that shows nothing."""
    reach = int(MAX_DELAY * RATE)
    pairs = [(x, y) for x, y in zip(states, given, strict=True) if len(y) > 3 * reach]
    if sum(len(y) for _, y in pairs) < MIN_SECONDS * RATE:
        return None
    numbers = np.vstack([x[reach:-reach, :MAX_FEATURES] for x, _ in pairs])
    numbers = (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-12)
    terms = np.hstack([numbers, np.tanh(2 * numbers)])
    projection = np.linalg.solve(
        terms.T @ terms + 1e-3 * len(terms) * np.eye(terms.shape[1]), terms.T
    )

    def unexplained(lag: int) -> float:
        labels = np.vstack([y[reach + lag : len(y) - reach + lag] for _, y in pairs])
        labels = labels - labels.mean(axis=0)
        return float(
            np.square(labels - terms @ (projection @ labels)).sum()
            / (np.square(labels).sum() + 1e-18)
        )

    left = {lag: unexplained(lag) for lag in range(-reach, reach + 1)}
    best = min(left, key=left.__getitem__)
    # A state may hold what the last command did, which no teacher can have reacted to.
    is_plausible = best >= min(delay, 0) and left[best] < TUNING.max_unexplained
    is_far = abs(best - delay) >= max(TUNING.least_shift, TUNING.improved * abs(delay))
    if is_plausible and is_far and left[delay] > TUNING.worse_fit * left[best] + 0.01:
        return f"their delay is {best / RATE:.2f} s, and was {delay / RATE:.2f} s"
    return None


def _measures(runs: Sequence[Array]) -> Array:
    """(blocks, 2, outputs)"""
    rows = np.concatenate([np.stack([x[2:], np.diff(x, 2, axis=0)], axis=1) for x in runs])
    blocks = np.array_split(np.abs(rows), max(len(rows) // BLOCK, 2))
    return np.array([block.mean(axis=0) for block in blocks])


def _scatter(measures: Array) -> Array:
    return np.asarray(measures.std(axis=0, ddof=1) / (measures.mean(axis=0) + 1e-18))
