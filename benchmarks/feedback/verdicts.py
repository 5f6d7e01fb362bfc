"""Learning from simulated teachers' verdicts and words, against Q-learning and plain TAMER.

The baselines' settings are the best of those tried for each task, on other seeds than these.
The default method has the same settings for both tasks. Against TAMER, both sides get the same
signals: only verdicts, or the reward too, which TAMER then uses by action biasing. Q-learning has
no teacher, so that figure shows what a teacher saves. Details give the mean and deviation by seed.
"""

import time

import numpy as np

from benchmarks.harness import Figure, sample, spread
from tests.support.feedback_tasks import Maze, MountainCar, Sorting
from tests.support.feedback_teachers import FAMILIES
from tests.support.feedback_teaching import agent_for, teach
from tutee.feedback.tabular_learners import QLearner
from tutee.feedback.teacher_feedback import Signal, TimedAction, assign_credit

SEEDS = {MountainCar: range(sample(12, 2)), Sorting: range(sample(20, 2))}
MOST = {MountainCar: 15, Sorting: 400}  # episodes with a teacher; one that fails counts as these
Q_LEARNING = {  # rate, trace, settings, seeds
    MountainCar: (1.0, 0.9, {"discount": 1.0, "randomness": 0.0}, range(4)),
    Maze: (0.5, 0.9, {"discount": 0.95, "randomness": 0.2}, range(4)),
    Sorting: (0.8, 0.5, {"discount": 0.8, "randomness": 0.45}, range(10)),
}
TAMER_RATE = 0.6


def alone(kind):
    rate, trace, settings, seeds = Q_LEARNING[kind]
    for seed in seeds[: sample(len(seeds), 2)]:
        world = kind(seed)
        agent = agent_for(world, seed, method="action-biasing", **settings)
        agent.q = QLearner(agent.actions, rate, trace)
        yield teach(agent, world, None, 2000).episodes


def taught(kind, critic, method="belief", **lesson):
    """Each part of the cost, by seed, and the trainees."""
    costs, agents = [], []
    for seed in SEEDS[kind]:
        world = kind(seed)
        agents.append(agent := agent_for(world, seed, method=method))
        if method != "belief":
            agent.feedback_model.table.rate = TAMER_RATE
        costs.append(teach(agent, world, critic(seed, world.rate), MOST[kind], **lesson))
    return type(costs[0])(*np.transpose(costs)), agents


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


def ratio(name, ours, theirs, at_most, note=""):
    detail = f"{spread(ours)}; {spread(theirs)}{note}"
    return Figure(name, np.mean(ours) / np.mean(theirs), "×", at_most=at_most, detail=detail)


def figures():
    yield Figure("handling one verdict", 1e3 * seconds_a_signal(), " ms", at_most=1)
    for kind in (Sorting, MountainCar):
        episodes = list(alone(kind))
        for family, critic in FAMILIES.items():
            where = f"{kind.__name__}, {family}"
            judged, rewarded = (taught(kind, critic, rewarded=each)[0] for each in (False, True))
            yield ratio(f"episodes, against Q-learning; {where}", rewarded.episodes, episodes, 0.2)
            for ours, method, signals in (
                (judged, "tamer", "no reward"),
                (rewarded, "action-biasing", "with the reward"),
            ):
                theirs, _ = taught(kind, critic, method, rewarded=ours is rewarded)
                solved = f". Solved {ours.solved.mean():.0%}; {theirs.solved.mean():.0%}"
                name = f"verdicts, against TAMER, {signals}; {where}"
                yield ratio(name, ours.verdicts, theirs.verdicts, 0.5, solved)
            if kind is Sorting:
                pointed, agents = taught(kind, critic, rewarded=False, pointing=True)
                name = f"verdicts and unlabelled words, against verdicts alone; {family}"
                words = f". Of ours, {pointed.words.mean():.0f} are words"
                yield ratio(name, pointed.verdicts + pointed.words, judged.verdicts, 0.5, words)
                right = meanings_right(agents, critic(0, 1.0))
                yield Figure(f"meanings right; {family}", right, "%", at_least=90)
