"""Planning on a dynamics model that is fitted to the agent's own transitions.

Verdicts are too late and too few to place a boundary between actions precisely. Where the dynamics
are smooth and there is a reward, a plan can do that with no work from the teacher.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.tasks.features import Indices

if TYPE_CHECKING:
    from scipy.spatial import KDTree

MAX_FEATURES = 4  # with more, the sampled states lie too far apart to plan on
MIN_TRANSITIONS = 150
FOURIER_FEATURES = 48  # random ones, in the dynamics model
FREQUENCY = 3.0  # their radians across a range
MAX_MODEL_ERROR = 0.3  # the share of a typical step by which a model worth using may miss
SAMPLED_STATES = 2000
SCATTER = 0.05  # of a range: how far from the visited states they lie
NEIGHBOURS = 6
MAX_HOLD = 8  # steps
SWEEPS = 150

Dynamics = Callable[[Array, Indices], Array]  # from states and actions, to the next states


class TransitionArrays(NamedTuple):
    """A row for each transition. States are as `StateEncoder.point` gives them."""

    before: Array
    action: Indices
    reward: Array
    after: Array  # NaN where it ended its episode


class ValueIteration:
    """Owns each action's regret at sampled states. Between them, it interpolates neighbours."""

    def __init__(
        self, transitions: TransitionArrays, model: Dynamics, actions: int, discount: float
    ) -> None:
        rng, ends = np.random.default_rng(0), np.isnan(transitions.after[:, 0])
        bounds = transitions.before.min(axis=0), transitions.before.max(axis=0)
        states = rng.normal(rng.choice(transitions.before, SAMPLED_STATES), SCATTER).clip(*bounds)
        self._states = _tree(states)

        # An action is held until it gets well past the neighbours, or they would blur its effect.
        spacing = np.mean(self._states.query(states, [NEIGHBOURS])[0])
        step_length = np.linalg.norm(transitions.after - transitions.before, axis=1)[~ends].mean()
        # A simulated step is rewarded, and ends the episode, as the nearest real one did.
        real = _tree(np.column_stack([transitions.before, 0.01 * transitions.action]))
        successors = states.repeat(actions, axis=0)
        taken = np.tile(np.arange(actions), SAMPLED_STATES)
        rewards, discounts = np.zeros(len(taken)), np.ones(len(taken))
        for _ in range(min(int(3 * spacing / step_length) + 1, MAX_HOLD)):
            nearest = real.query(np.column_stack([successors, 0.01 * taken]))[1]
            rewards += discounts * transitions.reward[nearest]
            discounts *= discount * ~ends[nearest]
            successors = model(successors, taken).clip(*bounds)

        near, weights = self._neighbours(successors)
        values = np.zeros(SAMPLED_STATES)
        for _ in range(SWEEPS):
            q = rewards + discounts * np.einsum("ij,ij->i", values[near], weights)
            values = q.reshape(-1, actions).max(axis=1)
        regrets = values[:, None] - q.reshape(-1, actions)
        self._regrets = regrets / (
            regrets.max(axis=1).mean() + 1e-6 * np.abs(transitions.reward).max()
        )

    def values(self, point: Array) -> Array:
        """(actions,), from 0 for the best down to -1 for one that is clearly worse."""
        near, weights = self._neighbours(point[None])
        return np.asarray(-np.tanh(weights[0] @ self._regrets[near[0]]))

    def _neighbours(self, points: Array) -> tuple[Indices, Array]:
        distances, near = self._states.query(points, NEIGHBOURS)
        weights = 1 / (np.asarray(distances) + 1e-6)
        return np.asarray(near), weights / weights.sum(axis=1, keepdims=True)


def make_planner(
    transitions: TransitionArrays, actions: int, discount: float
) -> ValueIteration | None:
    """None unless the reward depends on what is done, and the dynamics can be predicted."""
    continues = ~np.isnan(transitions.after[:, 0])
    is_rewarded = np.ptp(transitions.reward) or (transitions.reward.any() and not continues.all())
    if not is_rewarded:
        return None
    model = _fit_dynamics(TransitionArrays._make(each[continues] for each in transitions), actions)
    return ValueIteration(transitions, model, actions, discount) if model else None


def _fit_dynamics(transitions: TransitionArrays, actions: int) -> Dynamics | None:
    """Any smooth drift, and for each action a term that is linear in the state."""
    steps = transitions.after - transitions.before
    if len(steps) < MIN_TRANSITIONS or not steps.any():
        return None
    rng = np.random.default_rng(0)
    frequencies = rng.normal(0, FREQUENCY, (steps.shape[1], FOURIER_FEATURES))
    phases = rng.uniform(0, 7, FOURIER_FEATURES)

    def terms(states: Array, taken: Indices) -> Array:
        linear = np.column_stack([0.1 * (states - 0.5), np.ones(len(states))])
        controls = np.eye(actions)[taken, :, None] * linear[:, None]
        fourier = np.cos((states @ frequencies + phases).astype(np.float32)) / FOURIER_FEATURES**0.5
        return np.hstack([fourier, states, controls.reshape(len(states), -1)])

    rows, row_weights = terms(transitions.before, transitions.action), np.ones(len(steps))
    allowed = MAX_MODEL_ERROR * np.abs(steps).mean(axis=0) + 1e-12
    for _ in range(3):  # reweighting, so that collisions do not distort the fit
        weighted = rows.T * row_weights
        weights = np.linalg.solve(weighted @ rows + 1e-4 * np.eye(len(weighted)), weighted @ steps)
        errors = np.square((rows @ weights - steps) / allowed).max(axis=1)
        row_weights = 1 / (1 + errors)
    if np.quantile(errors, 0.8) > 1:
        return None
    return lambda states, taken: states + terms(states, taken) @ weights


def _tree(points: Array) -> "KDTree":
    from scipy.spatial import KDTree  # only a task that plans pays for the import

    return KDTree(points)
