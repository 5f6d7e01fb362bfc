"""A simulated teacher teaches a trainee, on a simulated clock."""

import heapq
import random
from typing import NamedTuple

from tutee.feedback.agent import AgentSettings, FeedbackAgent, Transition, hints_from
from tutee.feedback.teacher_feedback import Signal, TimedAction, assign_credit


class Cost(NamedTuple):
    episodes: int
    verdicts: int
    words: int
    solved: bool


def agent_for(world, seed, **settings):
    settings = AgentSettings(ranges=world.ranges, **settings)
    return FeedbackAgent(world.features, len(world.actions), settings, seed)


def demonstrate(agent, world, count, slips, seed):
    """Seeds the agent as the daemon does. A share `slips` of the teacher's actions is random."""
    dice, shown = random.Random(seed), []
    for _ in range(count):
        state, steps = world.reset(), []
        for _ in range(world.longest):
            is_slip = dice.random() < slips
            action = dice.randrange(agent.actions) if is_slip else world.right(state)
            after, reward, done = world.step(action)
            steps.append(Transition(state, action, reward, after, done))
            state = after
            if done:
                break
        shown += steps
        for hint in hints_from(steps):
            agent.learn(hint)
    if agent.feedback_model.needs_refit:
        agent.feedback_model = agent.fit_feedback(agent.feedback_model.signals)
    agent.q.weights, agent.return_scale = agent.replay_q(shown, None)
    agent.planner = agent.plan(shown, None)
    return shown


def teach(agent, world, critic, most, rewarded=True, pointing=False, shown=()):
    """Until the task is solved, or for `most` episodes. With no critic, only the reward teaches.
    `shown` are the transitions that `demonstrate` gave."""
    now, verdicts, words = 0.0, 0, 0
    for episode in range(1, most + 1):
        state, steps, coming = world.reset(), [], []
        for left in reversed(range(world.longest)):
            right = world.right(state)
            word = (critic.point(right, agent.actions) if pointing else None) or ""
            if word:
                agent.learn(agent.word_signal(state, ("", word)))
                words += 1
            action = agent.choose(state, word=("", word))
            agent.record_action(state, action)
            steps.append(TimedAction(state, action, now, word))
            if critic and (verdict := critic.judge(action == right)):
                heapq.heappush(coming, (now + verdict[0], verdict[1]))
            state, reward, done = world.step(action)
            agent.reward(reward * rewarded)
            now += world.pace if left and not done else 5.0
            while coming and coming[0][0] <= now:
                at, value = heapq.heappop(coming)
                agent.learn(
                    Signal("verdict", assign_credit(steps, at, agent.settings.delay), value)
                )
                verdicts += 1
            if done:
                break
        agent.end_episode(state, done)
        if rewarded:
            agent.planner = agent.plan([*shown, *agent.transitions], None)
        if agent.feedback_model.needs_refit and (pointing or not agent.feedback_model.table):
            agent.feedback_model = agent.fit_feedback(agent.feedback_model.signals)
        if world.is_solved_by(lambda state: agent.choose(state, explore=False)):
            return Cost(episode, verdicts, words, True)
    return Cost(most, verdicts, words, False)
