"""A task's reward, learned from whole episodes: shown, corrected or compared."""

import asyncio
from typing import Annotated, cast

import numpy as np
from msgspec import Meta, Struct

from tutee.errors import InputError, TuteeError
from tutee.feedback.rewards import Posterior, amounts
from tutee.feedback.signals import Situation
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.questions import Question, Questions
from tutee.service.tasks.asking import FEATURES_SAID
from tutee.service.tasks.feedback.records import Choice, Chosen
from tutee.service.tasks.feedback.trainer import Trainer
from tutee.service.tasks.feedback.trainers import Trainers
from tutee.service.tasks.records import State

Episode = Annotated[list[State], Meta(min_length=1, max_length=10_000)]


class Weight(Struct):
    feature: str
    weight: float  # for each of the feature's own units
    deviation: float


class Compared(Struct):
    question: str
    text: str
    first: dict[str, float]  # each feature, summed over the episode
    second: dict[str, float]


class Preferences:
    def __init__(self, trainers: Trainers, questions: Questions) -> None:
        self._trainers, self._questions = trainers, questions
        self._open: dict[Trainer, Compared] = {}

    @method("feedback.episode")
    async def episode(self, task: Name, states: Episode) -> None:
        """Tells of an episode that is possible, good or bad. The task's own are known already."""
        trainer = self._trainers.find(task)
        trainer.add_episode(await asyncio.to_thread(_totals, trainer, states))
        await trainer.flush()

    @method("feedback.demonstrate")
    async def demonstrate(
        self, task: Name, states: Episode, instead_of: Episode | None = None
    ) -> list[Weight]:
        """An episode as the teacher would have it: the best that they could do or, as a
        correction, better than the one that it is `instead_of`. Returns the reward as it now is."""
        trainer = self._trainers.find(task)
        given = [states, instead_of] if instead_of else [states]
        episodes = [await asyncio.to_thread(_totals, trainer, each) for each in given]
        await self._keep(trainer, "correction" if instead_of else "demonstration", episodes)
        await trainer.ready()
        return weights_of(trainer)

    @method("feedback.compare")
    async def compare(self, task: Name | None = None) -> Compared:
        """Opens the question, about two known episodes, that would tell most about the reward.
        Its options are first, second and same. Nothing moves."""
        trainer = self._trainers.find(task)
        await trainer.ready()
        if len(episodes := np.array(trainer.memory.episodes)) < 2:
            raise TuteeError(
                "nothing_to_ask",
                f"{trainer.pupil.name} knows no two episodes that differ. Let it work some more.",
            )
        spread = episodes.std(axis=0)
        posterior = trainer.memory.posterior or Posterior.fit([], spread)
        pair = await asyncio.to_thread(posterior.best_question, episodes, np.random.default_rng())
        if trainer in self._open:
            return self._open[trainer]
        features, (first, second) = trainer.pupil.definition.features, episodes[list(pair)]
        gaps = np.abs(first - second) / np.maximum(spread, 1e-12)
        said = [i for i in sorted(np.argsort(-gaps)[:FEATURES_SAID]) if gaps[i]]
        one, other = (", ".join(f"{features[i]} {e[i]:.3g}" for i in said) for e in (first, second))
        question = Question(
            text=f"Which is better: the first, with {one}, or the second, with {other}?",
            reason="It would tell me most about what you want.",
            options=("first", "second", "same"),
            task=trainer.pupil.name,
        )
        totals = [first.tolist(), second.tolist()]
        named = (dict(zip(features, each, strict=True)) for each in totals)
        compared = self._open[trainer] = Compared(question.question, question.text, *named)

        async def learn_from(answer: str) -> None:
            ordered = totals[::-1] if answer == "second" else totals
            await self._keep(trainer, "tie" if answer == "same" else "comparison", ordered)

        def changed() -> str | None:
            return None if trainer in self._trainers.all.values() else "the task has changed"

        asking = self._questions.ask(question, learn_from, changed, may_move=False)
        asking.add_done_callback(lambda _: self._open.pop(trainer))
        return compared

    async def _keep(self, trainer: Trainer, kind: Chosen, episodes: list[list[float]]) -> None:
        await trainer.keep(Choice(kind, episodes, self._trainers.teachers.current))


def weights_of(trainer: Trainer) -> list[Weight]:
    if (posterior := trainer.memory.posterior) is None:
        return []
    deviations = np.sqrt(np.diag(posterior.covariance)).tolist()
    rows = zip(trainer.pupil.definition.features, posterior.mean.tolist(), deviations, strict=True)
    return [Weight(*row) for row in rows if row[2]]


def whole(trainer: Trainer, state: State) -> Situation:
    """A state with nothing missing, or else an InputError."""
    values = trainer.pupil.arbiter.read(state)
    if None in values:
        missing = trainer.pupil.definition.features[values.index(None)]
        raise InputError(f"A state has no value for {missing}. Give every feature.")
    return cast(Situation, values)


def _totals(trainer: Trainer, states: list[State]) -> list[float]:
    totals: list[float] = np.sum([amounts(whole(trainer, s)) for s in states], axis=0).tolist()
    return totals
