"""Credit, consistency and the reward's posterior, without the daemon."""

import math
import random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.verdict_teachers import Judge, slant, unwatched
from tutee.feedback.agent import AgentSettings, FeedbackAgent
from tutee.feedback.reward_learning import RewardPosterior
from tutee.feedback.teacher_feedback import Credit, Signal, TimedAction, assign_credit

DELAY = (0.2, 0.8)


def credits(times, at, lasts=0.0):
    steps = [TimedAction((), index, time, lasts=lasts) for index, time in enumerate(times)]
    return {share.action: share.credit for share in assign_credit(steps, at, DELAY)}


def test_credit_goes_to_the_actions_of_a_reaction_time_ago():
    shared = credits(np.arange(0, 3, 0.25), 2.8)
    assert {action for action, credit in shared.items() if credit > 0.2} == {8, 9, 10}
    assert 11 not in shared
    assert credits([0, 5], 12) == credits([0, 5], 5.3) == {1: 1}
    assert credits([0, 5], 5.01, lasts=5) == {0: 1}
    assert credits([0], 100, lasts=math.inf) == {0: 1}
    assert credits([0], 100) == credits([3], 2) == {}


@given(st.lists(st.floats(0, 20), min_size=1, max_size=300), st.floats(0, 10))
def test_credits_sum_to_one(times, wait):
    assert sum(credits(sorted(times), max(times) + wait).values()) == pytest.approx(1)


def test_a_verdict_reaches_back_past_a_flood_of_later_steps():
    times = np.arange(0, 1, 0.001)
    assert all(times[action] < 0.85 for action in credits(times, 1.0))


@pytest.mark.parametrize("consistency", [0.65, 0.9])
def test_advise_estimates_the_teachers_consistency(consistency):
    dice, agent = random.Random(0), FeedbackAgent(["place"], 2, AgentSettings(method="advise"))
    for _ in range(800):
        action = dice.randrange(2)
        good = (action == 0) == (dice.random() < consistency)
        agent.learn(Signal("verdict", (Credit((dice.choice("abc"),), action),), 2 * good - 1))
    assert agent.feedback_model.table.consistency == pytest.approx(consistency, abs=0.05)


@pytest.mark.parametrize(
    "method", ["belief", "reward-shaping", "value-shaping", "action-biasing", "control-sharing"]
)
def test_a_wrong_teacher_leads_at_first_and_the_reward_wins_in_the_end(method):
    agent = FeedbackAgent(
        ["place"], 2, AgentSettings(method=method, weight=10, decay=0.9, randomness=0.3)
    )
    for action, value in [(0, 1), (1, -1)] * 5:
        agent.learn(Signal("verdict", (Credit(("a",), action),), value))
    greedy = []
    for _ in range(150):
        agent.record_action(("a",), action := agent.choose(("a",)))
        agent.reward(1 if action else -1)
        agent.end_episode()
        greedy.append(agent.choose(("a",), explore=False))
    assert (greedy[3], greedy[-1]) == (0, 1)


def test_it_is_never_sure_at_a_value_that_it_has_not_met():
    names, dice = [f"f{i}" for i in range(30)], np.random.default_rng(0)
    agent = FeedbackAgent(names, 2, AgentSettings(ranges=dict.fromkeys(names, (0, 1))))
    for turn in range(60):
        state = tuple(dice.normal(0.5, 0.005, 30).tolist())
        agent.learn(Signal("verdict", (Credit(state, turn % 2),), -1 if turn % 2 else 1))
    assert agent.chance_right(state, 0) > 0.98
    assert agent.chance_right((3.0, *state[1:]), 0) <= 0.5


def test_demonstrations_give_the_reward_whatever_the_units():
    dice, truth = np.random.default_rng(0), np.array([2.0, -1.0, 0.0])
    choices = []
    for _ in range(60):
        options = dice.normal(size=(20, 3))
        choices.append(options[np.argsort(-options @ truth - dice.gumbel(size=20))])
    plain = RewardPosterior.fit(choices, np.ones(3))
    assert np.all(np.abs(plain.mean - truth) < 3 * np.sqrt(np.diag(plain.covariance)))
    units = np.array([1e6, 1e-4, 1.0])
    scaled = RewardPosterior.fit([choice * units for choice in choices], units)
    assert scaled.mean * units == pytest.approx(plain.mean)


def test_it_asks_about_what_it_does_not_know():
    episodes = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
    posterior = RewardPosterior.fit([episodes[:2]] * 20, np.ones(2))
    assert posterior.best_question(episodes, np.random.default_rng(0)) == (2, 3)


def judged(task, judge, count, seed=0):
    """An agent that was judged on actions that are right about half of the time."""
    names, dice = [f"f{i}" for i in range(task.width)], np.random.default_rng(seed)
    agent = FeedbackAgent(names, task.actions, AgentSettings(ranges=dict.fromkeys(names, (0, 1))))
    agent.feedback_model = agent.fit_feedback(verdicts(task, judge, count, dice))
    return agent


def verdicts(task, judge, count, dice):
    taken = [(x, int(dice.integers(task.actions))) for x in dice.random((count, task.width))]
    return [
        Signal("verdict", (Credit(tuple(x.tolist()), action),), judge.verdict(task, x, action))
        for x, action in taken
    ]


def test_noisy_verdicts_teach_a_sharp_rule_and_unwatched_it_keeps_its_budget():
    states = slant.states(500, 1)
    actions, alone = unwatched(judged(slant, Judge(0), 600), states)
    wrong = slant.wrong(actions, states)
    assert wrong.mean() < 0.06
    assert alone.mean() > 0.5
    assert wrong[alone].mean() <= 0.02


def test_kind_praise_for_the_only_action_tried_does_not_make_it_sure_everywhere():
    dice = np.random.default_rng(0)
    names = list("abcdef")
    agent = FeedbackAgent(names, 2, AgentSettings(ranges=dict.fromkeys(names, (0, 1))))
    praise = dice.choice([1.0, -1.0], 120, p=[0.85, 0.15])
    signals = [Signal("verdict", (Credit(tuple(dice.random(6).tolist()), 0),), x) for x in praise]
    agent.feedback_model = agent.fit_feedback(signals)
    assert not unwatched(agent, dice.random((200, 6)))[1].any()


def test_verdicts_that_follow_no_rule_never_let_it_act_unwatched():
    dice = np.random.default_rng(0)
    coin = SimpleNamespace(verdict=lambda *_: dice.choice([1.0, -1.0], p=[0.6, 0.4]))
    assert not unwatched(judged(slant, coin, 200), slant.states(300, 1))[1].any()


def test_a_spell_of_finding_fault_stops_it_acting_and_is_then_left_out():
    agent, states = judged(slant, Judge(0), 300), slant.states(200, 1)
    later = verdicts(slant, Judge(1), 120, np.random.default_rng(1))
    for signal in later[:60]:
        agent.learn(replace(signal, value=-1.0))
    actions, alone = unwatched(agent, states)
    assert not alone.any()
    assert slant.wrong(actions, states).mean() < 0.15
    agent.feedback_model = agent.fit_feedback(agent.feedback_model.signals + later[60:])
    assert agent.feedback_model.rule.holds
    assert slant.wrong(unwatched(agent, states)[0], states).mean() < 0.15


def test_when_the_teacher_changes_their_mind_it_stops_acting_and_then_learns_the_new_rule():
    agent, states = judged(slant, Judge(0), 450), slant.states(200, 1)
    assert unwatched(agent, states)[1].any()
    opposite = slant._replace(right=lambda x: 1 - slant.right(x))
    later = verdicts(opposite, Judge(1), 150, np.random.default_rng(1))
    for signal in later[:30]:
        agent.learn(signal)
    assert not unwatched(agent, states)[1].any()
    agent.feedback_model = agent.fit_feedback(agent.feedback_model.signals + later[30:])
    assert opposite.wrong(unwatched(agent, states)[0], states).mean() < 0.25
