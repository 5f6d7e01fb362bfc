"""How many comparisons it takes to find a simulated teacher's reward."""

import numpy as np

from benchmarks.harness import Figure, spread
from tests.support.feedback_teachers import FAMILIES
from tutee.feedback.reward_learning import RewardPosterior

FEATURES, EPISODES, MOST, SEEDS = 6, 100, 200, range(24)


def comparisons_needed(critic, seed, informative):
    """Until the cosine with the true reward is 0.95. Both ways of asking share one posterior."""
    dice = np.random.default_rng(seed)
    mixing = np.eye(FEATURES) + 0.35 * dice.normal(size=(FEATURES, FEATURES))  # features correlate
    episodes = dice.normal(size=(EPISODES, FEATURES)) @ mixing
    episodes /= episodes.std(axis=0)
    truth = dice.normal(size=FEATURES)
    truth /= np.linalg.norm(truth)
    worth = episodes @ truth / (episodes @ truth).std()
    choices, units = [], np.ones(FEATURES)
    posterior = RewardPosterior.fit(choices, units)
    for asked in range(1, MOST + 1):
        if informative:
            one, other = posterior.best_question(episodes, dice)
        else:
            one, other = dice.choice(EPISODES, 2, replace=False)
        if (first := critic.prefers_first(worth[one] - worth[other])) is None:
            continue
        choices.append(episodes[[one, other] if first else [other, one]])
        posterior = RewardPosterior.fit(choices, units)
        if posterior.mean @ truth >= 0.95 * np.linalg.norm(posterior.mean):
            return asked
    return MOST


def figures():
    for family, critic in FAMILIES.items():
        ours, random = (
            [comparisons_needed(critic(seed, 1.0), seed, chosen) for seed in SEEDS]
            for chosen in (True, False)
        )
        name = f"comparisons to a cosine of 0.95, against random ones; {family}"
        detail = f"{spread(ours)}; {spread(random)}"
        yield Figure(name, np.mean(ours) / np.mean(random), "×", at_most=0.5, detail=detail)
