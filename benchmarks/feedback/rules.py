"""Learning a rule from verdicts alone, among irrelevant features, against TAMER on a forest.

Each learner acts in random states, and gets a verdict on each action. The forest has scikit-learn's
defaults, is refitted as often as ours, and takes one action in ten at random. The smoothed one has
leaves of five verdicts or more. Errors are on 1,000 other states. Each run has its own seed.
"""

from itertools import product

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from benchmarks.harness import Figure, sample, spread
from tests.support import unseen_teachers, verdict_teachers
from tests.support.verdict_teachers import judged_agent, unwatched

COUNTS = (125, 250, 500, 1000, 2000)  # verdicts
TARGET = COUNTS.index(1000)
SETS = {
    "unseen": [*product(unseen_teachers.LATER_RULES, unseen_teachers.LATER_JUDGES)],
    "second": [*product(unseen_teachers.RULES, unseen_teachers.JUDGES)],
    "design": [*product(verdict_teachers.RULES, [verdict_teachers.Judge])],
}


def forest_tamer(task, judge, seed, states, leaf):
    """Its actions in `states`, after 1,000 verdicts."""
    dice, points = np.random.default_rng(seed), task.states(COUNTS[TARGET], seed)
    forest, rows, values = RandomForestRegressor(min_samples_leaf=leaf, random_state=seed), [], []

    def encoded(states, actions):
        return np.hstack([states, np.eye(task.actions)[actions]])

    def greedy(states):
        each = [encoded(states, [action] * len(states)) for action in range(task.actions)]
        return np.argmax([forest.predict(x) for x in each], axis=0)

    while len(batch := points[len(rows) : int(12 + 1.15 * len(rows))]):
        actions = dice.integers(task.actions, size=len(batch))
        if rows:
            actions = np.where(dice.random(len(batch)) < 0.1, actions, greedy(batch))
        rows += list(encoded(batch, actions))
        values += [judge.verdict(task, *each) for each in zip(batch, actions, strict=True)]
        forest.fit(rows, values)
    return greedy(states)


def run(task, judge, seed):
    """For each count, our errors, share acted alone and errors there; and the forests' errors."""
    states, ours = task.states(1000, 9999), []
    for agent in judged_agent(task, judge(seed), seed, COUNTS):
        actions, alone = unwatched(agent, states)
        wrong = task.wrong(actions, states)
        ours.append((wrong.mean(), alone.mean(), wrong[alone].sum() / max(alone.sum(), 1)))
    forests = (forest_tamer(task, judge(seed), seed, states, leaf) for leaf in (1, 5))
    return ours, [task.wrong(actions, states).mean() for actions in forests]


def figures():
    for name, pairs in SETS.items():
        runs = [run(*pair, seed) for seed, pair in enumerate(pairs[: sample(len(pairs), 2)], 100)]
        ours, forests = (100 * np.array(each) for each in zip(*runs, strict=True))
        (wrong, alone, wrong_alone), (plain, smoothed) = ours.T, forests.T
        yield Figure(
            f"wrong actions after 1,000 verdicts, against the forest; {name}",
            wrong[TARGET].mean() / plain.mean(),
            "×",
            at_most=0.5,
            detail=f"{spread(wrong[TARGET])}%; {spread(plain)}%; smoothed {spread(smoothed)}%",
        )
        curve = ", ".join(f"{x:.2g}% at {n:,}" for x, n in zip(wrong.mean(1), COUNTS, strict=True))
        yield Figure(
            f"greatest rise in the mean as verdicts double; {name}",
            np.diff(wrong.mean(axis=1)).max(),
            " points",
            at_most=0,
            detail=f"{curve}. In any one run: {np.diff(wrong, axis=0).max():.2g} points",
        )
        yield Figure(
            f"wrong unwatched actions, in the worst run at any count; {name}",
            wrong_alone.max(),
            "%",
            at_most=2,
            detail=f"after 1,000 verdicts {spread(wrong_alone[TARGET])}%",
        )
        yield Figure(
            f"states in which it acts unwatched, after 1,000 verdicts; {name}",
            alone[TARGET].mean(),
            "%",
            at_least=50,
            detail=f"{spread(alone[TARGET])}%; least {alone[TARGET].min():.0f}%",
        )
