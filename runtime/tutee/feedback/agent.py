"""Learns a task by trying it: from verdicts, hints and words, and from a reward if there is one."""

import functools
import random
from collections import deque
from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct

from tutee.arrays import Array, softmax
from tutee.errors import InputError
from tutee.feedback import Method
from tutee.feedback.feedback_model import FeedbackModel
from tutee.feedback.reward_learning import reward_features
from tutee.feedback.state_encoding import Range, StateEncoder
from tutee.feedback.tabular_learners import QLearner
from tutee.feedback.teacher_feedback import CompleteState, Credit, Signal
from tutee.feedback.value_iteration import (
    MAX_FEATURES,
    TransitionArrays,
    ValueIteration,
    make_planner,
)
from tutee.feedback.word_meanings import Word
from tutee.tasks.features import Indices

MAX_ACTIONS = 16
MAX_TRANSITIONS = 4000  # that are kept, to learn a new reward without acting
MAX_HINTS = 100  # from one demonstration
SHOWN_WEIGHT = 0.1  # of demonstrations beside verdicts, so that a reward can overrule them
PLAN_WEIGHT = 1.0  # beside verdicts: it decides where they are unclear, and firm ones outweigh it
ADVISE_BETA = 10  # the inverse temperature of the Boltzmann policy that Advise multiplies
WORD_CONFIDENCE, MAX_WORD_CONFIDENCE = 10, 0.5  # in the best action, for its lead in Q; at most


class AgentSettings(Struct, frozen=True, kw_only=True):
    method: Method = "belief"
    ranges: dict[str, Range] = {}  # of the features that are numbers
    delay: tuple[float, float] = (0.2, 0.8)  # seconds from an action to a verdict on it
    weight: float = 2.0  # of a verdict, in units of the largest return
    decay: float = 0.99  # of that weight, with each episode in which the teacher is silent
    discount: float = 0.99
    randomness: float = 0.02  # the share of actions tried at random, once there is a reward


class Transition(Struct, frozen=True, array_like=True):
    before: CompleteState
    action: int
    reward: float
    after: CompleteState | None  # an episode's last state need not be given
    done: bool

    def total_reward(self, preferences: Array | None) -> float:
        """Its reward, with the learned one for the state that it led to."""
        if preferences is None or self.after is None:
            return self.reward
        return self.reward + float(preferences @ reward_features(self.after))


def hints_from(shown: Sequence[Transition], teacher: str = "") -> list[Signal]:
    """A demonstration's actions as hints. Of a long one, an even sample."""
    pairs = list(dict.fromkeys((step.before, step.action) for step in shown))
    sample = pairs[:: len(pairs) // MAX_HINTS + 1]
    return [Signal("hint", (Credit(*pair),), teacher=teacher, shown=True) for pair in sample]


def check_actions(count: int) -> None:
    if not 2 <= count <= MAX_ACTIONS:
        raise InputError(f"The task has {count} actions. Feedback can teach 2 to {MAX_ACTIONS}.")


class FeedbackAgent:
    """Owns the feedback model, the Q-learner, the planner and the latest transitions.

    Call `choose`, then `record_action` with what was done, and `reward` or `learn` at any time.
    """

    def __init__(
        self, features: Sequence[str], actions: int, settings: AgentSettings, seed: int = 0
    ) -> None:
        check_actions(actions)
        self.settings, self.actions = settings, actions
        self.encoder = StateEncoder(features, settings.ranges)
        self.feedback_model = self.fit_feedback(())
        self.q = QLearner(actions)
        self.planner: ValueIteration | None = None
        self.return_scale = 0.0  # the largest discounted return so far
        self.transition_count = 0  # including those that are no longer kept
        self.silent_episodes = 0  # episodes since the last signal
        self.preferences: Array | None = None  # learned weights of the `reward_features`
        self.transitions: deque[Transition] = deque(maxlen=MAX_TRANSITIONS)
        self._random = random.Random(seed)
        self._last: tuple[CompleteState, int] | None = None
        self._reward = self._return = 0.0
        self._encoded: tuple[CompleteState, Array, Indices] | None = None

    def choose(
        self,
        state: CompleteState,
        explore: bool = True,
        allowed: Collection[int] = (),
        word: Word = ("", ""),
        prior: Array | None = None,
    ) -> int:
        """`allowed` is a hint, `word` was just said, and `prior` (actions,) adds to the scores."""
        point, cells = self._encode(state)
        method, rng = self.settings.method, self._random
        feedback_values = self.feedback_model.values(point, cells, word, explore)
        if self.return_scale and self.feedback_model.is_only_shown:
            feedback_values *= SHOWN_WEIGHT
        if prior is not None:
            feedback_values += prior
        if self.planner:
            feedback_values += PLAN_WEIGHT * self.planner.values(point)
        rewarded = self.return_scale > 0 and method not in ("tamer", "coach")
        q_values = self.q.values(cells) / self.return_scale if rewarded else np.zeros(self.actions)
        if not rewarded:
            scores = feedback_values
        elif method == "advise":
            # The product of its policy and a Boltzmann one.
            scores = feedback_values + ADVISE_BETA * q_values
        elif method == "control-sharing":
            follows = (
                feedback_values.any() and (rng.random() if explore else 0.5) < self._feedback_weight
            )
            scores = feedback_values if follows else q_values
        elif method == "reward-shaping":
            scores = q_values
        else:
            scores = q_values + self._feedback_weight * feedback_values
        options = list(allowed or range(self.actions))
        listed = scores[options].tolist()
        if explore and method in ("advise", "coach"):
            return rng.choices(options, softmax(scores[options]).tolist())[0]
        if explore and rewarded and rng.random() < self.settings.randomness:
            return rng.choice(options)
        top = max(listed) - 1e-9
        best = [action for action, score in zip(options, listed, strict=True) if score >= top]
        return rng.choice(best) if explore else best[0]

    def chance_right(self, state: CompleteState, action: int) -> float:
        """How sure the verdicts and hints make it, whichever method chooses."""
        return self.feedback_model.chance_right(self._encode(state)[0], action)

    @property
    def has_learned(self) -> bool:
        return bool(self.feedback_model.signals or self.return_scale)

    def learn(self, signal: Signal) -> None:
        self.feedback_model.learn(signal)
        self.silent_episodes = 0

    def fit_feedback(self, signals: Sequence[Signal]) -> FeedbackModel:
        """The `feedback_model` for these signals. It changes nothing, so it can run on a thread."""
        return FeedbackModel(self.encoder, self.actions, self.settings.method, signals)

    def word_signal(self, state: CompleteState, word: Word, known: int | None = None) -> Signal:
        """A word, with what the task says of this state: the `known` action, or the reward's."""
        share = Credit(state, known or 0, float(known is not None), word[1])
        if known is None and self.return_scale:
            q_values = self.q.values(self._encode(state)[1]) / self.return_scale
            second, best = np.sort(q_values)[-2:].tolist()
            # Below zero, the best may only be the least tried.
            confidence = (
                min(WORD_CONFIDENCE * (best - second), MAX_WORD_CONFIDENCE) if best > 0 else 0.0
            )
            share = Credit(state, int(q_values.argmax()), confidence, word[1])
        return Signal("word", (share,), teacher=word[0])

    def record_action(self, state: CompleteState, action: int) -> None:
        self._finish_transition(state, done=False)
        self._last = state, action

    def reward(self, amount: float) -> None:
        """From the environment, for the last action."""
        if self._last:
            self._reward += amount

    def end_episode(self, state: CompleteState | None = None, done: bool = True) -> None:
        """Ends the episode in `state`. If it is not `done`, it was only cut short."""
        if done or state:
            self._finish_transition(state, done)
        self._last, self._reward, self._return = None, 0.0, 0.0
        self.q.clear_trace()
        self.silent_episodes += 1

    def replay_q(
        self, transitions: Sequence[Transition], preferences: Array | None
    ) -> tuple[Array, float]:
        """The `q.weights` and `return_scale` under another reward. Changes nothing."""
        q = QLearner(self.actions, trace=0.0)
        is_partial = len(self.transitions) < self.transition_count  # so keep what they lack
        q.weights = self.q.weights * is_partial
        cells = functools.cache(lambda state: self.encoder.cells(self.encoder.point(state)))
        rewards = [transition.total_reward(preferences) for transition in transitions]
        for _ in range(min(20, 3 * MAX_TRANSITIONS // max(len(transitions), 1))):
            for transition, reward in zip(reversed(transitions), reversed(rewards), strict=True):
                future = 0.0 if transition.done else q.values(cells(transition.after)).max()
                q.clear_trace()
                q.update(
                    cells(transition.before),
                    transition.action,
                    reward + self.settings.discount * future,
                )
        magnitudes = (
            abs(q.values(cells(transition.before))[transition.action]) for transition in transitions
        )
        return q.weights, max(magnitudes, default=self.return_scale * is_partial)

    def plan(
        self, transitions: Sequence[Transition], preferences: Array | None
    ) -> ValueIteration | None:
        """A `planner` for these transitions, if the state is a few numbers. Changes nothing."""
        features, point = self.encoder.features, self.encoder.point
        if not transitions or len(features) > MAX_FEATURES or self.settings.method != "belief":
            return None
        if any(
            isinstance(v, str | bool) for m in transitions for v in (*m.before, *(m.after or ()))
        ):
            return None
        terminal = np.full(len(features), np.nan)
        rows = TransitionArrays(
            np.array([point(transition.before) for transition in transitions]),
            np.array([transition.action for transition in transitions]),
            np.array([transition.total_reward(preferences) for transition in transitions]),
            np.array([point(m.after) if m.after and not m.done else terminal for m in transitions]),
        )
        return make_planner(rows, self.actions, self.settings.discount)

    @property
    def _feedback_weight(self) -> float:
        return self.settings.weight * self.settings.decay**self.silent_episodes

    def _encode(self, state: CompleteState) -> tuple[Array, Indices]:
        encoded = self._encoded  # another thread may replace it
        if not encoded or encoded[0] is not state:
            point = self.encoder.point(state)
            encoded = self._encoded = state, point, self.encoder.cells(point)
        return encoded[1:]

    def _finish_transition(self, state: CompleteState | None, done: bool) -> None:
        """Learns from the last action, now that it is known where it led."""
        if not self._last:
            return
        (before, action), method = self._last, self.settings.method
        transition = Transition(before, action, self._reward, state, done)
        self.transitions.append(transition)
        self.transition_count += 1
        target, self._reward = transition.total_reward(self.preferences), 0.0
        self._return = self.settings.discount * self._return + target
        self.return_scale = max(self.return_scale, abs(self._return))
        if not self.return_scale:
            return
        cells = self.encoder.cells(point := self.encoder.point(before))
        bonus = self._feedback_weight * self.return_scale
        if method == "reward-shaping":
            target += bonus * self.feedback_model.values(point, cells)[action]
        elif method == "value-shaping":  # the error is that of Q + βH, on both of its sides
            target -= bonus * self.feedback_model.values(point, cells)[action]
        if state and not done:
            future = self.q.values(self._encode(state)[1])
            if method == "value-shaping":
                future += bonus * self.feedback_model.values(*self._encode(state))
            target += self.settings.discount * max(future.tolist())
        self.q.update(cells, action, target)
