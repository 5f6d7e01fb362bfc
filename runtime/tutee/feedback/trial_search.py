"""Practice: which variation of a skill to try next, and which was best.

This is PI² on a surrogate model. Plain PI² perturbs a motion, plays every perturbation, and
averages them by exp(-cost). Here it runs on a model of the cost, and only its result is played.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tutee.arrays import Array
from tutee.feedback.deformation import PHASES, Deformation, OffsetSpace
from tutee.feedback.surrogate import ScoreKind, Surrogate

BASES = 7
PROBES = slice(15, -10, 14)  # of PHASES, at which the model looks at a trial
MAX_PACE = 1.5  # times slower or faster
EXPLORATION = {"cost": 0.45, "rating": 0.6, "comparison": 0.6}  # of the radius, at first
ROLLOUTS, ROUNDS = 48, 14
REGULARISATION = 0.05  # the cost of an offset of one radius, as a share of the spread of the costs
TRUST_REGION = 0.5  # of the radius: how far from the best trial the model is trusted
MARGIN = {"cost": 1.0, "rating": 1.0, "comparison": 0.7}  # standard deviations


@dataclass
class TrialSearch:
    """Owns the trials so far and their scores.

    A trial is a matrix of weights, (BASES, dimensions), with one more column if `pace` varies.

    free_share  (PHASES,) the share of the radius that each phase may use
    radius      the furthest that a trial goes from the skill, in metres or radians
    failures    offsets (PHASES, dimensions) of motions that are known to fail
    """

    kind: ScoreKind
    free_share: Array
    radius: float
    dimensions: int = 3
    space: OffsetSpace = "tool"
    pace: bool = False
    failures: Sequence[Array] = ()
    trials: list[Array] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # as `Surrogate` takes them

    def __post_init__(self) -> None:
        bumps = np.exp(-0.5 * np.square((BASES + 1) * PHASES[:, None] - 1 - np.arange(BASES)) / 0.8)
        self._even = bumps / np.linalg.norm(bumps, axis=1, keepdims=True)
        self._bases = self._even * self.free_share[:, None]

    def deformation(self, trial: Array) -> Deformation:
        offsets = self.radius * self._bases @ trial[:, : self.dimensions]
        slowness = MAX_PACE ** (self._even @ trial[:, -1] * self.pace)
        return Deformation(offsets, slowness, self.space)

    def tell(self, trial: Array, score: float | None) -> None:
        self.trials.append(trial)
        self.scores.append(np.nan if score is None else score)

    def suggest(self, left: int, rng: np.random.Generator) -> Array:
        """The next trial, if there are `left` to go, counting it. The first is the skill itself."""
        if not self.trials:
            return np.zeros((BASES, self.dimensions + self.pace))
        model = self._model()
        start = self.trials[
            int((model.costs + self._failure_penalty(np.array(self.trials))).argmin())
        ]
        centre = self._improve(start, model, rng)
        # It explores less and less, and the last trial is its best guess.
        spread = EXPLORATION[self.kind] * np.sqrt((left - 1) / (left + len(self.trials) - 2 or 1))
        choices = self._clipped(centre + spread * self._noise(8, rng))
        return np.asarray(choices[self._failure_penalty(choices).argmin()])

    def best(self) -> int:
        """The index of the trial to keep; 0 unless one is clearly better than the skill itself."""
        if len(self.trials) < 2:
            return 0
        gains, deviations = self._model().gains()
        return int((gains - MARGIN[self.kind] * deviations).argmax())

    def _model(self) -> Surrogate:
        return Surrogate(self._shapes(np.array(self.trials)), np.array(self.scores), self.kind)

    def _improve(self, start: Array, model: Surrogate, rng: np.random.Generator) -> Array:
        centre, unit = start, float(model.costs.std()) or 1.0
        for spread in np.geomspace(TRUST_REGION / 2, 0.03, ROUNDS):
            noise = spread * self._noise(ROLLOUTS // 2, rng)
            trials = self._clipped(centre + np.concatenate([noise, -noise]))
            shapes = self._shapes(trials)
            sizes = np.square(shapes).sum(axis=2).mean(axis=1)
            steps = np.square(shapes - self._shapes(start)).sum(axis=2).mean(axis=1)
            beyond_trust = (steps / TRUST_REGION**2) ** 2
            costs = model.predict(shapes) / unit + REGULARISATION * sizes + beyond_trust
            costs += self._failure_penalty(trials)
            shares = np.exp(-10 * (costs - costs.min()) / (np.ptp(costs) or 1))
            centre = np.tensordot(shares / shares.sum(), trials, 1)
        return centre

    def _failure_penalty(self, trials: Array) -> Array:
        """A penalty for coming near a failure, on the scale of its distance from the skill."""
        penalty = np.zeros(len(trials))
        for failure in self.failures:
            there = (failure * self.free_share[:, None])[PROBES] / self.radius
            size = np.square(there).sum(axis=1).mean()
            gaps = np.square(self._shapes(trials)[..., : self.dimensions] - there).sum(axis=2)
            penalty = np.maximum(penalty, 2 * np.exp(-gaps.mean(axis=1) / np.clip(size, 0.03, 1)))
        return penalty

    def _noise(self, count: int, rng: np.random.Generator) -> Array:
        columns = self.dimensions + self.pace
        return np.asarray(rng.normal(size=(count, BASES, columns)) / np.sqrt(columns))

    def _shapes(self, trials: Array) -> Array:
        path = self._bases[PROBES] @ trials[..., : self.dimensions]
        return np.concatenate([path, self._even[PROBES] @ trials[..., self.dimensions :]], axis=-1)

    def _clipped(self, trials: Array) -> Array:
        """Each of (count, BASES, columns), scaled down if it would go past the radius."""
        path, pace = trials[..., : self.dimensions], trials[..., self.dimensions :]
        parts = []
        for bases, weights in ((self._bases, path), (self._even, pace)):
            furthest = np.square(bases @ weights).sum(axis=2).max(axis=1)
            parts.append(weights / np.sqrt(furthest.clip(1))[:, None, None])
        return np.concatenate(parts, axis=2)
