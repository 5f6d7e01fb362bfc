"""Plans whole episodes under candidate rewards, for inverse reinforcement learning.

The model is the recorded transitions themselves: in any state, an action leads where it led from
the nearest state in which it was taken. So a plan may join parts of different episodes, with
features of any number and kind, and takes no step that was never seen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.feedback.agent import Transition
from tutee.feedback.reward_learning import RewardPosterior, reward_features
from tutee.feedback.state_encoding import StateEncoder
from tutee.feedback.teacher_feedback import CompleteState
from tutee.tasks.features import Indices

JOIN_WITHIN = 0.5  # typical steps: how far apart two states may be, and still count as one
MAX_STEPS = 400  # of a plan
SLACK = 2  # an episode that runs to its end may take this many times the demonstration's steps
ROUNDS, CANDIDATES = 5, 6  # of planning and fitting in turn; rewards drawn for each round


class EpisodeOutline(NamedTuple):
    """What a rival episode must share with a demonstration."""

    first: CompleteState
    last: CompleteState
    steps: int


class EpisodePlanner:
    """Owns the graph of the states that were reached, and where each action leads from them."""

    def __init__(self, encoder: StateEncoder, transitions: Sequence[Transition]) -> None:
        from scipy.spatial import KDTree

        moves = [(x.before, x.action, x.after, x.done) for x in transitions if x.after]
        moves = list(dict.fromkeys(moves))
        nodes = {x: i for i, x in enumerate(dict.fromkeys((x, done) for *_, x, done in moves))}
        before = np.array([encoder.point(state) for state, *_ in moves])
        points = np.array([encoder.point(state) for state, _ in nodes])
        actions = np.array([action for _, action, *_ in moves])
        reached = np.array([nodes[after, done] for *_, after, done in moves])
        lengths = np.linalg.norm(points[reached] - before, axis=1)
        self._reach = JOIN_WITHIN * (
            np.quantile(lengths[lengths > 0], 0.25) if lengths.any() else 1
        )
        self._encoder, self._points = encoder, points
        self._features = np.array([reward_features(state) for state, _ in nodes])
        self._is_end = np.array([done for _, done in nodes])
        self._moves = [
            (KDTree(before[actions == x]), reached[actions == x]) for x in np.unique(actions)
        ]
        self._successors = self._successors_of(points)

    def rivals(self, shown: EpisodeOutline, rewards: Array) -> Array:
        """The best episode from the demonstration's start under each of (rewards, features), as the
        sums of its features. It runs to an end if the demonstration did, and else is as long."""
        first, last = (self._encoder.point(state) for state in (shown.first, shown.last))
        must_end = (np.linalg.norm(self._points[self._is_end] - last, axis=1) <= self._reach).any()
        horizon = shown.steps * (SLACK if must_end else 1)
        if not 0 < horizon <= MAX_STEPS:
            return rewards[:0]
        # The last row stands for an action that was never taken there.
        gains = np.vstack([self._features @ rewards.T, np.full(len(rewards), -np.inf)])
        is_end = np.append(self._is_end, False)[:, None]
        values = [gains + np.where(is_end | (not must_end), 0, -np.inf)]  # of arriving at each node
        for _ in range(horizon - 1):
            onward = values[-1][self._successors].max(axis=1)
            values.append(gains + np.where(is_end, 0, np.vstack([onward, gains[-1]])))

        episodes, starts = [], self._successors_of(first[None])[0]
        for column in np.flatnonzero(np.isfinite(values[-1][starts].max(axis=0))):
            totals, options = reward_features(shown.first), starts
            for value in reversed(values):
                node = options[value[options, column].argmax()]
                totals, options = totals + self._features[node], self._successors[node]
                if self._is_end[node]:
                    break
            episodes.append(totals)
        return np.array(episodes).reshape(-1, rewards.shape[1])

    def _successors_of(self, points: Array) -> Indices:
        """(points, actions); the number of nodes where it is not known."""
        found = [
            np.append(reached, len(self._points))[
                tree.query(points, distance_upper_bound=self._reach)[1]
            ]
            for tree, reached in self._moves
        ]
        return np.column_stack(found)


def fit_by_planning(
    choices: Sequence[Array],
    shown: dict[int, EpisodeOutline],
    planner: EpisodePlanner,
    spread: Array,
) -> RewardPosterior:
    """As `RewardPosterior.fit`. The choices numbered in `shown` are demonstrations, and each counts
    as chosen over the best episode under every candidate reward, in place of its known rivals."""
    random, choices = np.random.default_rng(0), list(choices)
    planned = {number: choices[number][:0] for number in shown}
    posterior = RewardPosterior.fit([], spread)
    for _ in range(ROUNDS):
        drawn = random.multivariate_normal(
            posterior.mean, posterior.covariance, CANDIDATES, method="eigh"
        )
        for number, outline in shown.items():
            found = planner.rivals(outline, np.vstack([posterior.mean, drawn]))
            planned[number] = rivals = np.unique(np.vstack([planned[number], found]), axis=0)
            own = choices[number][:1]
            if len(rivals := rivals[~np.isclose(rivals, own).all(axis=1)]):
                choices[number] = np.vstack([own, rivals])
        posterior = RewardPosterior.fit(choices, spread)
    return posterior
