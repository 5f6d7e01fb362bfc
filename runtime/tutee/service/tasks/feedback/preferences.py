"""A task's reward, learned from whole episodes: shown, corrected or compared."""

import asyncio
from collections.abc import Iterable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from tutee.errors import InputError, TuteeError
from tutee.feedback.agent import Transition, hints_from
from tutee.feedback.episode_planning import EpisodeOutline
from tutee.feedback.reward_learning import RewardPosterior, reward_features
from tutee.feedback.teacher_feedback import CompleteState
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Number
from tutee.service.core.names import look_up
from tutee.service.core.questions import Question, Questions
from tutee.service.core.teachers import Teachers
from tutee.service.tasks.feedback.learner import MAX_SHOWN
from tutee.service.tasks.feedback.records import ChoiceKind, EpisodeChoice
from tutee.service.tasks.feedback.registry import FeedbackRegistry
from tutee.service.tasks.feedback.session import FeedbackSession
from tutee.service.tasks.records import State
from tutee.service.tasks.session import FEATURES_SAID

MAX_STEPS = 10_000

Episode = Annotated[list[State], Meta(min_length=1, max_length=MAX_STEPS)]


class RewardWeight(Struct):
    feature: str
    weight: float  # for each of the feature's own units
    deviation: float


class ComparisonOpened(Struct):
    question: str
    text: str
    first: dict[str, float]  # each feature, summed over the episode
    second: dict[str, float]


class Preferences:
    """Owns each task's open comparison."""

    def __init__(
        self, registry: FeedbackRegistry, questions: Questions, teachers: Teachers
    ) -> None:
        self._registry, self._questions, self._teachers = registry, questions, teachers
        self._open: dict[FeedbackSession, ComparisonOpened] = {}

    @method("feedback.episode")
    async def episode(self, task: Name, states: Episode) -> None:
        """Describes a possible episode, good or bad, that the task has not tried itself."""
        feedback = self._registry.find(task)
        feedback.add_episode(await asyncio.to_thread(_totals, map(feedback.read, states)))
        await feedback.flush()

    @method("feedback.demonstrate")
    async def demonstrate(
        self,
        task: Name,
        states: Episode,
        instead_of: Episode | None = None,
        actions: Annotated[list[Name], Meta(min_length=1, max_length=MAX_STEPS)] | None = None,
        rewards: Annotated[list[Number], Meta(min_length=1, max_length=MAX_STEPS)] | None = None,
        done: bool = True,
    ) -> list[RewardWeight]:
        """Gives an episode that is the best that the teacher could do, or that is better than the
        episode `instead_of`. Returns the learned reward. The task also learns the `actions` between
        the states. If you give their `rewards`, it does not infer a reward."""
        feedback, teacher = self._registry.find(task), self._teachers.current
        given = [states, instead_of] if instead_of else [states]
        read = await asyncio.to_thread(lambda: [[*map(feedback.read, each)] for each in given])
        for state in read[0]:
            feedback.agent.encoder.point(state)  # refuses a number that has no range
        steps = _steps(feedback, read[0], actions, rewards, done)
        episodes = [] if rewards and not instead_of else [_totals(each) for each in read]
        is_planned = episodes and not instead_of
        outline = EpisodeOutline(read[0][0], read[0][-1], len(states) - 1) if is_planned else None
        kind: ChoiceKind = "correction" if instead_of else "demonstration"
        choice = EpisodeChoice(kind, episodes, teacher, outline, steps[-MAX_SHOWN:])
        await feedback.store(*hints_from(steps, teacher), choice)
        await feedback.ready()
        return weights_of(feedback)

    @method("feedback.compare")
    async def compare(self, task: Name | None = None) -> ComparisonOpened:
        """Asks which of two known episodes is better, choosing the most informative pair. The
        options are first, second and same. Nothing moves."""
        feedback = self._registry.find(task)
        await feedback.ready()
        if len(episodes := np.array(feedback.learner.episodes)) < 2:
            raise TuteeError(
                "nothing_to_ask",
                f"{feedback.name} knows no two episodes that differ. Let it work some more.",
            )
        spread = episodes.std(axis=0)
        posterior = feedback.learner.posterior or RewardPosterior.fit([], spread)
        pair = await asyncio.to_thread(posterior.best_question, episodes, np.random.default_rng())
        if feedback in self._open:
            return self._open[feedback]
        features, (first, second) = feedback.features, episodes[list(pair)]
        gaps = np.abs(first - second) / np.maximum(spread, 1e-12)
        said = [i for i in sorted(np.argsort(-gaps)[:FEATURES_SAID]) if gaps[i]]
        one, other = (", ".join(f"{features[i]} {e[i]:.3g}" for i in said) for e in (first, second))
        question = Question(
            text=f"Which is better: the first, with {one}, or the second, with {other}?",
            reason="It would tell me most about what you want.",
            options=("first", "second", "same"),
            task=feedback.name,
        )
        totals = [first.tolist(), second.tolist()]
        named = (dict(zip(features, each, strict=True)) for each in totals)
        compared = self._open[feedback] = ComparisonOpened(question.question, question.text, *named)

        async def learn_from(answer: str) -> None:
            ordered = totals[::-1] if answer == "second" else totals
            kind: ChoiceKind = "tie" if answer == "same" else "comparison"
            await feedback.store(EpisodeChoice(kind, ordered, self._teachers.current))

        def changed() -> str | None:
            return None if feedback in self._registry.sessions.values() else "the task has changed"

        asking = self._questions.ask(question, learn_from, changed, may_move=False)
        asking.add_done_callback(lambda _: self._open.pop(feedback))
        return compared


def weights_of(feedback: FeedbackSession) -> list[RewardWeight]:
    if (posterior := feedback.learner.posterior) is None:
        return []
    deviations = np.sqrt(np.diag(posterior.covariance)).tolist()
    rows = zip(feedback.features, posterior.mean.tolist(), deviations, strict=True)
    return [RewardWeight(*row) for row in rows if row[2]]


def _totals(states: Iterable[CompleteState]) -> list[float]:
    totals: list[float] = np.sum([reward_features(state) for state in states], axis=0).tolist()
    return totals


def _steps(
    feedback: FeedbackSession,
    states: list[CompleteState],
    actions: list[str] | None,
    rewards: list[float] | None,
    done: bool,
) -> list[Transition]:
    if not (actions or rewards):
        return []
    count = len(actions or ())
    if len(states) != count + 1 or (rewards and len(rewards) != count):
        raise InputError(
            f"There are {len(states)} states, {count} actions and {len(rewards or ())} rewards. "
            "Give an action between each state and the next, and a reward for each, or none."
        )
    taken = [feedback.actions.index(look_up(x, feedback.actions, "action")) for x in actions or ()]
    return [
        Transition(states[i], action, reward, states[i + 1], done and i == count - 1)
        for i, (action, reward) in enumerate(zip(taken, rewards or [0.0] * count, strict=True))
    ]
