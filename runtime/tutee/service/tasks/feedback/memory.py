"""One task's trainee, kept in step with the store. Long work goes to a thread."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from itertools import count

import numpy as np

from tutee.arrays import Array
from tutee.feedback.rewards import Posterior
from tutee.feedback.signals import Signal
from tutee.feedback.trainee import Settings, Trainee
from tutee.service.tasks.feedback.records import Choice, Experience, Records
from tutee.service.tasks.records import Definition
from tutee.store import Edit

log = logging.getLogger(__name__)

LATEST_SIGNALS = 5000  # that are learned again after a restart or an undo
LATEST_CHOICES = 500
MOST_EPISODES = 200
MOST_SAVED = 16_000  # of the latest moves, times their features


class Memory:
    def __init__(self, definition: Definition, settings: Settings, records: Records) -> None:
        self.trainee = Trainee(
            definition.features, len(definition.actions), settings, definition.seed
        )
        self.episodes: deque[list[float]] = deque(maxlen=MOST_EPISODES)
        self.posterior: Posterior | None = None
        self._key, self._records = definition.key, records
        self._latest = ""  # the key of the last signal that was learned
        self._stale_signals = self._stale_choices = True
        self._plan_at = 0  # moves lived, from which the end of an episode brings a new plan
        self._stale_plan = True
        self._studying: asyncio.Task[None] | None = None
        self._revision = 0  # counts the changes that void a review which is under way
        if experience := records.experience.get(definition.key):
            self._recall(experience)
        mine = (key for key in (*records.signals, *records.choices) if self.owns(key))
        self._numbers = count(1 + int(max(mine, default="/0").partition("/")[2]))

    def owns(self, key: str) -> bool:
        return key.startswith(f"{self._key}/")

    def stored_signals(self) -> list[Signal]:
        signals = self._records.signals
        return [signals[key] for key in sorted(filter(self.owns, signals))]

    def stored_choices(self) -> list[Choice]:
        choices = self._records.choices
        return [choices[key] for key in sorted(filter(self.owns, choices))]

    def edit(self, record: Signal | Choice) -> Edit:
        """Once this is committed, the record is learned."""
        key = f"{self._key}/{next(self._numbers):012d}"
        if isinstance(record, Signal):
            return self._records.signals.edit(key, record)
        return self._records.choices.edit(key, record)

    async def ready(self) -> None:
        """Returns once it knows all that is stored."""
        while self._stale_signals or self._stale_choices:
            await asyncio.shield(self._study_soon())

    def notice_signal(self, key: str) -> None:
        signal = self._records.signals.get(key)
        if signal and key > self._latest and not self._stale_signals:
            self._latest = key
            self.trainee.learn(signal)
        else:
            self._stale_signals = True
            self._revision += 1
        if self._stale_signals or self.trainee.tuition.is_dated:
            self._study_soon()

    def notice_choice(self) -> None:
        self._stale_choices = True
        self._revision += 1
        self._study_soon()

    def notice_episode(self) -> None:
        if self.trainee.lived >= self._plan_at:
            self._stale_plan = True
            self._study_soon()

    def experience(self) -> Experience:
        trainee = self.trainee
        cells = np.flatnonzero(trainee.q.weights.any(axis=1)).astype("<i4")
        values = trainee.q.weights[cells].astype("<f8")
        return Experience(
            trainee.settings.ranges,
            cells.tobytes(),
            values.tobytes(),
            float(trainee.unit),
            trainee.lived,
            trainee.silent,
            list(self.episodes),
            list(trainee.moves)[-MOST_SAVED // len(trainee.space.features) :],
        )

    def _recall(self, experience: Experience) -> None:
        trainee = self.trainee
        self.episodes = deque(experience.episodes, maxlen=MOST_EPISODES)
        if experience.ranges == trainee.settings.ranges:
            values = np.frombuffer(experience.values, "<f8").reshape(-1, trainee.actions)
            trainee.q.weights[np.frombuffer(experience.cells, "<i4")] = values
            trainee.unit, trainee.lived = experience.unit, experience.lived
            trainee.silent = experience.silent
            trainee.moves.extend(experience.moves)

    def _study_soon(self) -> asyncio.Task[None]:
        if self._studying is None or self._studying.done():
            self._studying = asyncio.create_task(self._study())
            self._studying.add_done_callback(_report)
        return self._studying

    async def _study(self) -> None:
        while True:
            if self._stale_signals or self.trainee.tuition.is_dated:
                await self._review_signals()
            elif self._stale_choices:
                await self._review_choices()
            elif self._stale_plan:
                await self._plan()
            else:
                return

    async def _review_signals(self) -> None:
        trainee, revision = self.trainee, self._revision
        before, known = trainee.tuition, len(trainee.tuition.signals)
        signals = self.stored_signals() if self._stale_signals else before.signals
        self._latest = max(filter(self.owns, self._records.signals), default="")
        tuition = await asyncio.to_thread(trainee.review, signals[-LATEST_SIGNALS:])
        if revision == self._revision:
            for signal in before.signals[known:]:
                tuition.learn(signal)
            trainee.tuition, self._stale_signals = tuition, False

    async def _review_choices(self) -> None:
        trainee, revision = self.trainee, self._revision
        posterior = preferences = None
        if choices := self.stored_choices()[-LATEST_CHOICES:]:
            posterior, preferences = await asyncio.to_thread(_fit, choices, list(self.episodes))
        if preferences is not None or trainee.preferences is not None:
            rehearsed = await asyncio.to_thread(trainee.rehearse, list(trainee.moves), preferences)
            trainee.q.weights, trainee.unit = rehearsed
        self.posterior, trainee.preferences = posterior, preferences
        self._stale_choices, self._stale_plan = revision != self._revision, True

    async def _plan(self) -> None:
        trainee, moves = self.trainee, list(self.trainee.moves)
        self._stale_plan, self._plan_at = False, trainee.lived + len(moves) // 10
        trainee.foresight = await asyncio.to_thread(trainee.plan, moves, trainee.preferences)


def _fit(choices: Sequence[Choice], known: list[list[float]]) -> tuple[Posterior, Array]:
    """Also its mean, scaled so that the reward's size does not change as it becomes surer."""
    everything = np.array(known + [each for choice in choices for each in choice.episodes])
    rivals = np.unique(everything, axis=0)
    options = []
    for choice in choices:
        episodes = np.array(choice.episodes)
        if choice.kind == "demonstration":
            episodes = np.vstack([episodes, rivals[(rivals != episodes).any(axis=1)]])
        options += [episodes, episodes[::-1]] if choice.kind == "tie" else [episodes]
    spread = everything.std(axis=0)
    posterior = Posterior.fit(options, spread)
    return posterior, posterior.mean / (np.linalg.norm(posterior.mean * spread) or 1.0)


def _report(studying: asyncio.Task[None]) -> None:
    if not studying.cancelled() and (error := studying.exception()):
        log.error("Feedback could not be learned", exc_info=error)
