"""Which action has which effect on which kind of thing.

For each action, every rule of one or two tests ("a ball", "not a cup, and wider than 0.07") is
weighed by how well it explains the trials, and a prediction is the weighted mean of them all. Few
trials therefore give probabilities near the middle, and never a confident guess.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.plans.situation import Event, Situation
from tutee.plans.steps import Relation, Run

HELD, MOVED, NOTHING = "held", "moved", "nothing"  # besides these: relations, and "becomes WORD"
COVERED, LOADED = "(covered)", "(loaded)"  # words for a target under something, and a full hand
REMEMBERED = 200  # trials of an action
HOPELESS = 0.15  # a step with less chance than this is not tried unasked
PRIOR = 0.1  # imagined trials of each effect; so few say that actions are mostly repeatable
MAX_WORDS, MAX_CUTS, MAX_NUMBERS = 40, 30, 4
SHIFT = 0.02  # metres that count as having moved


class TargetFeatures(Struct, frozen=True):
    """A target as an action finds it."""

    words: tuple[str, ...]
    numbers: dict[str, float] = {}

    @classmethod
    def of(cls, scene: Situation, target: str, load: str | None = None) -> "TargetFeatures":
        appearance = scene.appearances[target]
        words = list(appearance.traits)
        if target in scene.above:
            words.append(COVERED)
        if (load := load or scene.held) in scene.appearances:
            words += [LOADED, *(f"(with {word})" for word in scene.appearances[load].traits)]
        return cls(tuple(words), appearance.numbers)


class AffordanceTrial(Struct, frozen=True):
    action: str
    case: TargetFeatures
    effect: str


class Transfer(Struct, frozen=True):
    """What a whole pick and place does: it leaves a thing of this kind so related to `target`."""

    kind: str
    relation: Relation
    target: str


def trial_of(event: Event) -> AffordanceTrial | None:
    """What a skill did to the thing that it was aimed at, if it was aimed at one."""
    if not isinstance(event.action, Run) or not (target := event.target):
        return None
    before, after, effect = event.before, event.after, NOTHING
    if event.grasped == target:
        effect = HELD
    elif event.placed:
        effect = event.placed[0]
    elif target not in after.things or (event.released or target) not in after.things:
        return None  # it is out of sight, so who knows
    elif (old := before.appearances[target].traits) != (new := after.appearances[target].traits):
        gained, lost = sorted({*new} - {*old}), sorted({*old} - {*new})
        effect = f"becomes {' '.join(gained) or 'not ' + ' '.join(lost)}"
    elif math.dist(before.things[target].place, after.things[target].place) > SHIFT:
        effect = MOVED
    return AffordanceTrial(event.action.name, TargetFeatures.of(before, target), effect)


class Affordances:
    """Owns each action's recent trials, the rules fitted to them, and which are transfers."""

    def __init__(
        self,
        trials: Iterable[AffordanceTrial] = (),
        transfers: Mapping[str, Transfer] | None = None,
    ) -> None:
        self._transfers = transfers or {}
        self._trials: dict[str, list[AffordanceTrial]] = defaultdict(list)
        self._rules: dict[str, _Rules] = {}
        for trial in trials:
            self.add(trial)

    def add(self, trial: AffordanceTrial) -> None:
        self._trials[trial.action] = [*self._trials[trial.action], trial][-REMEMBERED:]
        self._rules.pop(trial.action, None)

    def predict(self, action: str, case: TargetFeatures) -> dict[str, float]:
        """The probability of each effect that the action has had. Empty if it is untried."""
        if action not in self._trials:
            return {}
        if action not in self._rules:
            self._rules[action] = _Rules(self._trials[action])
        return self._rules[action].predict(case)

    def ranked(self, effect: str, case: TargetFeatures) -> list[tuple[str, float]]:
        """The actions that have ever had the effect, the likeliest here first."""
        able = [a for a, trials in self._trials.items() if any(t.effect == effect for t in trials)]
        able = [a for a in able if a not in self._transfers]  # those need an empty hand
        return sorted(((a, self.predict(a, case)[effect]) for a in able), key=lambda pair: -pair[1])

    def action_for(self, transfer: Transfer) -> str | None:
        return next((a for a, each in self._transfers.items() if each == transfer), None)

    def is_hopeless(self, action: str, effect: str, case: TargetFeatures) -> bool:
        return self.predict(action, case).get(effect, 1.0) < HOPELESS


class _Rules:
    """A rule has tests A and B, and cells in which effects have their own probabilities: either
    (A and B, the rest), or (A and B, A alone, not A). With B = A, it is a rule of one test."""

    def __init__(self, trials: Sequence[AffordanceTrial]) -> None:
        self._trials = trials
        self._effects = sorted({NOTHING, *(trial.effect for trial in trials)})
        cases = [trial.case for trial in trials]
        counts = Counter(word for case in cases for word in case.words)
        telling = [word for word, count in counts.items() if count < len(cases)]
        self._words = sorted(telling, key=lambda word: -counts[word])[:MAX_WORDS]
        self._cuts: list[tuple[str, float]] = []
        shares = [1.0] * len(self._words)  # all the cuts of a number are as likely as two words
        for name in sorted({name for case in cases for name in case.numbers})[:MAX_NUMBERS]:
            values = sorted({case.numbers[name] for case in cases if name in case.numbers})
            if len(values) > MAX_CUTS:
                values = np.quantile(values, np.linspace(0, 1, MAX_CUTS + 1)).tolist()
            for low, high in pairwise(values):
                self._cuts.append((name, (low + high) / 2))
                shares.append(2 * (high - low) / (values[-1] - values[0]))
        self._shares = np.array([*shares, *shares, 1.0]) / (2 * sum(shares) + 1)

    def _tests(self, case: TargetFeatures) -> list[bool]:
        """Each test, each one's opposite, and one that is always true."""
        passed = [word in case.words for word in self._words]
        passed += [case.numbers.get(name, -math.inf) > cut for name, cut in self._cuts]
        return [*passed, *(not each for each in passed), True]

    @cached_property
    def _fitted(self) -> tuple[Array, Array, Array]:
        """The weights (2, A, B) of both sorts of rule, the counts (effects, A, B) for "A and B",
        and those (effects, A, 1) for A."""
        tests = np.array([self._tests(trial.case) for trial in self._trials], dtype=np.float64)
        had = np.array([[t.effect == effect for t in self._trials] for effect in self._effects])
        both = (had[:, None] * tests.T) @ tests
        first, total = both[:, :, -1:], both[:, -1:, -1:]
        steps = np.arange(len(tests))
        one, all_ = (np.r_[0, np.log(steps + PRIOR * n).cumsum()] for n in (1, len(had)))

        def evidence(counts: Array) -> Array:  # Dirichlet-multinomial, as a logarithm
            whole = counts.astype(np.intp)
            return np.asarray(one[whole].sum(axis=0) - all_[whole.sum(axis=0)])

        rest = [evidence(total - both), evidence(first - both) + evidence(total - first)]
        fit = evidence(both) + np.array(rest)
        prior = np.outer(self._shares, self._shares) + np.diag(self._shares)
        prior[-1, -1] += 1  # nothing matters
        weights = prior * np.exp(fit - fit.max())
        return weights / weights.sum(), both, first

    def predict(self, case: TargetFeatures) -> dict[str, float]:
        weights, both, first = self._fitted
        total, passed = both[:, -1:, -1:], np.array(self._tests(case))
        a, a_and_b = passed[:, None], passed[:, None] & passed
        cells = (
            np.where(a_and_b, both, total - both),
            np.where(a_and_b, both, np.where(a, first - both, total - first)),
        )
        chances = sum(
            ((counts + PRIOR) * (weight / (counts.sum(axis=0) + PRIOR * len(counts)))).sum(
                axis=(1, 2)
            )
            for weight, counts in zip(weights, cells, strict=True)
        )
        return dict(zip(self._effects, np.asarray(chances).tolist(), strict=True))
