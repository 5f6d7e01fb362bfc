"""One task's feedback agent, kept in step with the store. Long work goes to a thread."""

import asyncio
import math
from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import TypeVar

import numpy as np

from tutee.arrays import Array
from tutee.feedback.agent import AgentSettings, FeedbackAgent, Transition
from tutee.feedback.episode_planning import EpisodePlanner, fit_by_planning
from tutee.feedback.reward_learning import RewardPosterior
from tutee.feedback.state_encoding import StateEncoder
from tutee.feedback.teacher_feedback import Signal
from tutee.service.core.background import Background
from tutee.service.core.storage import Entries
from tutee.service.tasks.feedback.records import EpisodeChoice, FeedbackRecords, SavedExperience
from tutee.service.tasks.learning_job import LearningJob
from tutee.service.tasks.records import TaskDefinition
from tutee.store import Edit

LATEST_SIGNALS = 5000  # that are learned again after a restart or an undo
LATEST_CHOICES = 500
LATEST_PLANNED = 10  # demonstrations, for which rival episodes are planned
MAX_SHOWN = 2000  # of the latest demonstrated transitions
REINFER_AFTER = 50  # transitions, beyond twice those that the plans were made on
MAX_EPISODES = 200
MAX_WAIT = 5.0  # seconds, for a refit
MAX_SAVED = 16_000  # of the latest transitions, times their features

T = TypeVar("T")


class FeedbackLearner:
    """Owns a task's agent, the episodes that it knows, and the reward that was fitted to them."""

    def __init__(
        self,
        definition: TaskDefinition,
        settings: AgentSettings,
        records: FeedbackRecords,
        background: Background,
    ) -> None:
        self.agent = FeedbackAgent(
            definition.features, len(definition.actions), settings, definition.seed
        )
        self.episodes: deque[list[float]] = deque(maxlen=MAX_EPISODES)
        self.posterior: RewardPosterior | None = None
        self._definition, self._records = definition, records
        self._latest = ""  # the key of the last signal that was learned
        self._stale_signals = self._stale_choices = True
        self._plan_at = 0  # the transition count from which the end of an episode brings a new plan
        self._stale_plan = True
        self._shown: list[Transition] = []  # by the teacher
        self._infer_at = math.inf  # and the count from which it brings a new fit of the reward
        self._learning = LearningJob(background, self._learn)
        self._revision = 0  # counts the changes that make a refit that is under way out of date
        if experience := records.experience.get(definition.key):
            self._restore(experience)
        mine = definition.own((*records.signals, *records.choices))
        self._numbers = count(1 + int(max(mine, default="/0").partition("/")[2]))

    def _stored(self, entries: Entries[T]) -> list[T]:
        """This task's signals or choices, oldest first."""
        return [entries[key] for key in sorted(self._definition.own(entries))]

    def count_given(self) -> dict[str, dict[str, int]]:
        """How many signals and choices are stored, by teacher and then by kind."""
        given: dict[str, dict[str, int]] = {}
        records: list[Signal | EpisodeChoice] = [
            *self._stored(self._records.signals),
            *self._stored(self._records.choices),
        ]
        for record in records:
            counts = given.setdefault(record.teacher, {})
            counts[record.kind] = counts.get(record.kind, 0) + 1
        return given

    def edit(self, record: Signal | EpisodeChoice) -> Edit:
        """Once this is committed, the record is learned."""
        key = f"{self._definition.key}/{next(self._numbers):012d}"
        if isinstance(record, Signal):
            return self._records.signals.edit(key, record)
        return self._records.choices.edit(key, record)

    async def ready(self, refitted: bool = False) -> None:
        """Returns once it knows all that is stored and, if asked, has made any due refit."""
        while self._stale_signals or self._stale_choices:
            await asyncio.shield(self._learning.start())
        if self.agent.feedback_model.refits_due > (0 if refitted else 1):
            await self._learning.wait(MAX_WAIT)

    def follow_signal(self, key: str) -> None:
        signal = self._records.signals.get(key)
        if signal and key > self._latest and not self._stale_signals:
            self._latest = key
            self.agent.learn(signal)
        else:
            self._stale_signals = True
            self._revision += 1
        if self._stale_signals or self.agent.feedback_model.needs_refit:
            self._learning.start()

    def follow_choice(self) -> None:
        self._stale_choices = True
        self._revision += 1
        self._learning.start()

    def follow_episode(self) -> None:
        if self.agent.transition_count >= self._infer_at:
            self.follow_choice()
        if self.agent.transition_count >= self._plan_at:
            self._stale_plan = True
            self._learning.start()

    def experience(self) -> SavedExperience:
        agent = self.agent
        cells = np.flatnonzero(agent.q.weights.any(axis=1)).astype("<i4")
        values = agent.q.weights[cells].astype("<f8")
        return SavedExperience(
            agent.settings.ranges,
            cells.tobytes(),
            values.tobytes(),
            float(agent.return_scale),
            agent.transition_count,
            agent.silent_episodes,
            list(self.episodes),
            list(agent.transitions)[-MAX_SAVED // len(agent.encoder.features) :],
        )

    def _restore(self, experience: SavedExperience) -> None:
        agent = self.agent
        self.episodes = deque(experience.episodes, maxlen=MAX_EPISODES)
        if experience.ranges == agent.settings.ranges:
            values = np.frombuffer(experience.values, "<f8").reshape(-1, agent.actions)
            agent.q.weights[np.frombuffer(experience.cells, "<i4")] = values
            agent.return_scale = experience.return_scale
            agent.transition_count = experience.transition_count
            agent.silent_episodes = experience.silent_episodes
            agent.transitions.extend(experience.transitions)

    async def _learn(self) -> None:
        while True:
            if self._stale_signals or self.agent.feedback_model.needs_refit:
                await self._refit_signals()
            elif self._stale_choices:
                await self._refit_choices()
            elif self._stale_plan:
                await self._plan()
            else:
                return

    async def _refit_signals(self) -> None:
        agent, revision = self.agent, self._revision
        before, known = agent.feedback_model, len(agent.feedback_model.signals)
        signals = self._stored(self._records.signals) if self._stale_signals else before.signals
        self._latest = max(self._definition.own(self._records.signals), default="")
        feedback_model = await asyncio.to_thread(agent.fit_feedback, signals[-LATEST_SIGNALS:])
        if revision == self._revision:
            for signal in before.signals[known:]:
                feedback_model.learn(signal)
            agent.feedback_model, self._stale_signals = feedback_model, False

    async def _refit_choices(self) -> None:
        agent, revision = self.agent, self._revision
        posterior = preferences = None
        stored, had_shown = self._stored(self._records.choices)[-LATEST_CHOICES:], bool(self._shown)
        self._shown = [step for choice in stored for step in choice.steps][-MAX_SHOWN:]
        transitions = [*self._shown, *agent.transitions]
        is_planned = any(choice.outline for choice in stored)
        self._infer_at = REINFER_AFTER + 2 * agent.transition_count if is_planned else math.inf
        if choices := [choice for choice in stored if choice.episodes]:
            known = list(self.episodes), agent.encoder, transitions
            posterior, preferences = await asyncio.to_thread(_fit, choices, *known)
        if preferences is not None or agent.preferences is not None or self._shown or had_shown:
            replayed = await asyncio.to_thread(agent.replay_q, transitions, preferences)
            agent.q.weights, agent.return_scale = replayed
        self.posterior, agent.preferences = posterior, preferences
        self._stale_choices, self._stale_plan = revision != self._revision, True

    async def _plan(self) -> None:
        agent, transitions = self.agent, [*self._shown, *self.agent.transitions]
        self._stale_plan, self._plan_at = False, agent.transition_count + len(transitions) // 10
        agent.planner = await asyncio.to_thread(agent.plan, transitions, agent.preferences)


def _fit(
    choices: Sequence[EpisodeChoice],
    known: list[list[float]],
    encoder: StateEncoder,
    transitions: Sequence[Transition],
) -> tuple[RewardPosterior, Array]:
    """The posterior, and its mean scaled so that the reward keeps its size as it becomes surer."""
    everything = np.array(known + [each for choice in choices for each in choice.episodes])
    others = np.unique(everything, axis=0)
    options: list[Array] = []
    outlines = []
    for choice in choices:
        if choice.outline:
            outlines.append((len(options), choice.outline))
        episodes = np.array(choice.episodes)
        if choice.kind == "demonstration":
            episodes = np.vstack([episodes, others[(others != episodes).any(axis=1)]])
        options += [episodes, episodes[::-1]] if choice.kind == "tie" else [episodes]
    spread = everything.std(axis=0)
    if outlines and any(each.after for each in transitions):
        planner = EpisodePlanner(encoder, transitions)
        posterior = fit_by_planning(options, dict(outlines[-LATEST_PLANNED:]), planner, spread)
    else:
        posterior = RewardPosterior.fit(options, spread)
    return posterior, posterior.mean / (np.linalg.norm(posterior.mean * spread) or 1.0)
