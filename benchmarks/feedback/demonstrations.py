"""What three demonstrations are worth: to learning from a reward, and to inferring one.

One in ten of the simulated teacher's actions is random, and the demonstrations count as episodes.
The side without them is the better of the default method and tuned Q-learning. For inverse RL the
task has wandered a random field for 15 episodes, and the teacher's three ways across are the best.
Details give the mean and deviation by seed.
"""

import numpy as np

from benchmarks.feedback.verdicts import Q_LEARNING, alone, ratio
from benchmarks.harness import sample
from tests.support.feedback_tasks import Field, Maze, MountainCar, Sorting
from tests.support.feedback_teaching import agent_for, demonstrate, teach
from tutee.feedback.agent import Transition
from tutee.feedback.episode_planning import EpisodeOutline, EpisodePlanner, fit_by_planning
from tutee.feedback.reward_learning import RewardPosterior
from tutee.feedback.state_encoding import StateEncoder

DEMONSTRATIONS, SLIPS, SEEDS = 3, 0.1, range(100, 100 + sample(5, 2))
SETTINGS = {MountainCar: {}, Maze: {}, Sorting: Q_LEARNING[Sorting][2]}  # it needs more exploring
MOST = {MountainCar: 60, Maze: 200, Sorting: 600}  # episodes; a run that fails counts as these


def episodes(kind, count):
    for seed in SEEDS:
        agent = agent_for(world := kind(seed), seed, **SETTINGS[kind])
        shown = demonstrate(agent, world, count, SLIPS, seed)
        yield count + teach(agent, world, None, MOST[kind], shown=shown).episodes


def regrets(seed):
    """The extra cost of the best ways under each inferred reward, in per cent."""
    field = Field(seed)
    walks = [field.wander() for _ in range(15)]
    steps = [Transition(x, a, 0.0, y, y == field.goal) for walk in walks for x, a, y in walk]
    ways = [field.best_way(field.start()) for _ in range(DEMONSTRATIONS)]
    known = [np.sum([walk[0][0], *(step[2] for step in walk)], axis=0) for walk in walks]
    choices = [np.array([np.sum(way, axis=0), *known]) for way in ways]
    units = np.vstack(choices).std(axis=0)
    planner = EpisodePlanner(StateEncoder(field.features, field.ranges), steps)
    shown = {i: EpisodeOutline(way[0], way[-1], len(way) - 1) for i, way in enumerate(ways)}
    starts = [state for state in field.states.values() if state[0] + state[1] < 7]
    least = sum(field.cost(field.best_way(start)) for start in starts)
    for fit in (
        fit_by_planning(choices, shown, planner, units),
        RewardPosterior.fit(choices, units),
    ):
        costs = (-fit.mean).tolist()
        yield 100 * (sum(field.cost(field.best_way(start, costs)) for start in starts) / least - 1)


def figures():
    for kind in (MountainCar, Maze, Sorting):
        without = min([*episodes(kind, 0)], [*alone(kind)], key=np.mean)
        name = f"episodes with three demonstrations, against none; {kind.__name__}"
        yield ratio(name, [*episodes(kind, DEMONSTRATIONS)], without, 0.333)
    planned, known = np.transpose([[*regrets(seed)] for seed in range(100, 120)])
    yield ratio("regret in %, planning against choosing among known episodes", planned, known, None)
