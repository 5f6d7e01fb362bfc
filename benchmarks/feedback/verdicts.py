"""Learning from simulated teachers' verdicts and words, against Q-learning and plain TAMER.

The baselines' settings are the best of those tried for each task, on other seeds than these.
The default method has the same settings for both tasks. It has the task's reward as well as the
verdicts, and on MountainCar it plans on a model that it learns. TAMER has only the verdicts.
"""

import time

import numpy as np

from benchmarks.harness import Figure
from tests.support.feedback_tasks import MountainCar, Sorting
from tests.support.feedback_teachers import FAMILIES
from tests.support.feedback_teaching import agent_for, teach
from tutee.feedback.tabular_learners import QLearner
from tutee.feedback.teacher_feedback import Signal, TimedAction, assign_credit

SEEDS = {MountainCar: range(12), Sorting: range(20)}
MOST = {MountainCar: 15, Sorting: 400}  # episodes with a teacher; one that fails counts as these
Q_LEARNING = {  # rate, trace, settings, seeds
    MountainCar: (1.0, 0.9, {"discount": 1.0, "randomness": 0.0}, range(4)),
    Sorting: (0.8, 0.5, {"discount": 0.8, "randomness": 0.45}, range(10)),
}
TAMER_RATE = 0.6


def alone(kind):
    rate, trace, settings, seeds = Q_LEARNING[kind]
    for seed in seeds:
        world = kind(seed)
        agent = agent_for(world, seed, method="action-biasing", **settings)
        agent.q = QLearner(agent.actions, rate, trace)
        yield teach(agent, world, None, 2000).episodes


def taught(kind, critic, method="belief", **lesson):
    """The mean of each part of the cost, and the trainees."""
    costs, agents = [], []
    for seed in SEEDS[kind]:
        world = kind(seed)
        agents.append(agent := agent_for(world, seed, method=method))
        if method == "tamer":
            agent.feedback_model.table.rate = TAMER_RATE
        costs.append(teach(agent, world, critic(seed, world.rate), MOST[kind], **lesson))
    return type(costs[0])(*np.mean(costs, axis=0)), agents


def meanings_right(agents, critic):
    right = [
        agent.feedback_model.word_meanings.meaning(word).argmax()
        == critic.meanings(agent.actions)[word[1]]
        for agent in agents
        for word in agent.feedback_model.word_meanings.words
    ]
    return 100 * np.mean(right)


def seconds_a_signal():
    """Credit and learning, with as many landmarks as there is room for. The disk is left out."""
    dice, world = np.random.default_rng(0), MountainCar(0)
    agent, steps, taken = agent_for(world, 0), [], []
    for turn in range(600):
        state = (dice.uniform(-8, 8), dice.uniform(-0.5, 0.5))
        steps.append(TimedAction(state, turn % 3, turn * world.pace))
        began = time.perf_counter()
        shares = assign_credit(steps, steps[-1].at, agent.settings.delay)
        agent.learn(Signal("verdict", shares, dice.choice([-1.0, 1.0])))
        taken.append(time.perf_counter() - began)
    assert agent.feedback_model.landmarks.count == agent.feedback_model.landmarks.capacity
    return np.median(taken[300:])


def figures():
    yield Figure("handling one verdict", 1e3 * seconds_a_signal(), " ms", at_most=1)
    for kind in (Sorting, MountainCar):
        episodes = np.mean(list(alone(kind)))
        for family, critic in FAMILIES.items():
            ours, _ = taught(kind, critic)
            tamer, _ = taught(kind, critic, "tamer", rewarded=False)
            where = f"{kind.__name__}, {family}"
            yield Figure(
                f"episodes, against Q-learning; {where}",
                ours.episodes / episodes,
                "×",
                at_most=0.2,
                detail=f"{ours.episodes:.1f}, {ours.solved:.0%} solved; {episodes:.0f}",
            )
            yield Figure(
                f"verdicts, against TAMER; {where}",
                ours.verdicts / tamer.verdicts,
                "×",
                at_most=0.5,
                detail=f"{ours.verdicts:.0f}; {tamer.verdicts:.0f}, {tamer.solved:.0%} solved",
            )
    for family, critic in FAMILIES.items():
        silent, _ = taught(Sorting, critic, rewarded=False)
        pointed, agents = taught(Sorting, critic, rewarded=False, pointing=True)
        yield Figure(
            f"verdicts with unlabelled words, against none; {family}",
            pointed.verdicts / silent.verdicts,
            "×",
            at_most=0.5,
            detail=f"{pointed.verdicts:.0f} and {pointed.words:.0f} words; {silent.verdicts:.0f}",
        )
        right = meanings_right(agents, critic(0, 1.0))
        yield Figure(f"meanings right; {family}", right, "%", at_least=90)
