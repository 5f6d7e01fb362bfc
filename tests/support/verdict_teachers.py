"""Simulated people who say good or bad after each decision, and the rules that they have in mind.

States are drawn evenly from the unit cube, and most of their features are irrelevant.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tutee.feedback.agent import AgentSettings, FeedbackAgent
from tutee.feedback.task_policy import TaskPolicy
from tutee.feedback.teacher_feedback import Credit, Signal
from tutee.tasks import Decision


class Rule(NamedTuple):
    name: str
    width: int
    actions: int
    right: Callable  # a state -> the index of its action

    def states(self, count, seed):
        return np.random.default_rng([seed, count]).random((count, self.width))

    def wrong(self, actions, states):
        return np.array([self.right(x) for x in states]) != actions


def rule(width, actions):
    return lambda right: Rule(right.__name__.replace("_", " "), width, actions, right)


@rule(6, 3)
def thresholds(x):
    return 0 if x[0] < 0.3 else 1 if x[1] < 0.55 else 2


@rule(8, 2)
def slant(x):
    return int(x[0] + 0.7 * x[1] - 0.5 * x[2] > 0.6)


@rule(6, 4)
def slanted_quarters(x):
    return 2 * int(x[0] + x[1] > 1.1) + int(x[2] - 0.5 * x[0] > 0.2)


@rule(5, 3)
def rings(x):
    return int(np.searchsorted([0.28, 0.48], np.hypot(x[0] - 0.5, x[1] - 0.45)))


@rule(10, 3)
def bands(x):
    return int(np.searchsorted([0.75, 1.2], x[3] + x[6]))


RULES = [thresholds, slant, slanted_quarters, rings, bands]


class Judge:
    """Is 85% consistent, and turns a fifth of their complaints into praise."""

    def __init__(self, seed):
        self.dice = np.random.default_rng([seed, 7])

    def verdict(self, task, state, action):
        good = (task.right(state) == action) != (self.dice.random() < 0.15)
        return 1.0 if good or self.dice.random() < 0.2 else -1.0


def judged_agent(task, judge, seed, counts):
    """Yields one agent after each of these numbers of verdicts."""
    features = [f"f{i}" for i in range(task.width)]
    settings = AgentSettings(ranges=dict.fromkeys(features, (0.0, 1.0)))
    agent = FeedbackAgent(features, task.actions, settings, seed)
    for given, point in enumerate(task.states(max(counts), seed), 1):
        action = agent.choose(state := tuple(point.tolist()))
        value = judge.verdict(task, point, action)
        agent.learn(Signal("verdict", (Credit(state, action),), value))
        if agent.feedback_model.needs_refit:
            agent.feedback_model = agent.fit_feedback(agent.feedback_model.signals)
        if given in counts:
            yield agent


def unwatched(agent, states, max_error=0.02):
    """The action that the task's policy guesses in each state, and whether it acts on it."""
    names = [str(action) for action in range(agent.actions)]
    policy = TaskPolicy(agent, names, max_error, may_try=False)
    untaught = (Decision(None, 0.0, True, "", "untaught", state=tuple(x)) for x in states.tolist())
    decisions = [policy.revise(each) for each in untaught]
    return np.array([int(d.action) for d in decisions]), np.array([not d.ask for d in decisions])
