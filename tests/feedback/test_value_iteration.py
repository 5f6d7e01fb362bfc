"""Planning on a learned model, in small simulated worlds."""

import numpy as np
import pytest

from tests.support.feedback_tasks import MountainCar
from tests.support.feedback_teachers import Tiring
from tests.support.feedback_teaching import agent_for, teach
from tutee.feedback.agent import AgentSettings, FeedbackAgent, Transition
from tutee.feedback.teacher_feedback import Credit, Signal


def planned(after, reward):
    """A trainee with a plan, if it can make one, from random moves along a line."""
    dice, agent = (
        np.random.default_rng(0),
        FeedbackAgent(["x"], 2, AgentSettings(ranges={"x": (0, 1)})),
    )
    tried = zip(dice.random(400).tolist(), dice.integers(2, size=400).tolist(), strict=True)
    moves = [Transition((x,), a, reward(x), (after(x, a),), x > 0.9) for x, a in tried]
    agent.planner = agent.plan(moves, None)
    return agent


def step(x, action):
    return x + 0.02 * (2 * action - 1)


@pytest.mark.parametrize(("reward", "best"), [(-1e-6, 1), (-1e6, 1), (1, 0)])
def test_it_heads_for_an_end_or_away_from_it_as_the_reward_says(reward, best):
    assert planned(step, lambda _: reward).choose((0.87,), explore=False) == best


def test_there_is_no_plan_without_a_reward_or_in_a_world_of_chance():
    dice = np.random.default_rng(1)
    assert planned(step, lambda _: 0.0).planner is None
    assert planned(lambda *_: dice.random(), lambda _: -1.0).planner is None


def test_a_teacher_overrules_the_plan():
    agent = planned(step, lambda _: -1.0)
    assert agent.choose((0.5,), explore=False) == 1
    for _ in range(3):
        agent.learn(Signal("verdict", (Credit((0.5,), 1),), -1))
    assert agent.choose((0.5,), explore=False) == 0


def test_a_poor_teacher_and_the_plan_solve_mountain_car_together():
    world = MountainCar(1000)
    assert teach(agent_for(world, 0), world, Tiring(0, world.rate), 8).solved
