"""One task's feedback: when it may explore, what it did, and what the teacher said of that."""

import math
import time
from collections import deque
from typing import cast

from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.feedback.reward_learning import reward_features
from tutee.feedback.task_policy import TaskPolicy
from tutee.feedback.teacher_feedback import (
    CompleteState,
    Credit,
    Signal,
    TimedAction,
    assign_credit,
)
from tutee.feedback.word_meanings import WordMeanings
from tutee.service.core.autosave import Autosave, WriteBuffer
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.tasks.feedback.learner import FeedbackLearner
from tutee.service.tasks.feedback.records import EpisodeChoice, FeedbackRecords, FeedbackSetup
from tutee.service.tasks.records import State
from tutee.service.tasks.session import RECENT, SAVE_EVERY, TaskSession
from tutee.tasks import Decision
from tutee.tasks.decision import Action

CUE_LIFETIME = 10.0  # seconds for which a hint or a word waits for a decision


class FeedbackGiven(Broadcast):
    topic = "feedback.given"
    task: str
    kind: str
    teacher: str


class Cue(Struct, frozen=True):
    """What was said before an action."""

    hint: tuple[int, ...] = ()
    word: str = ""
    teacher: str = ""
    at: float = -math.inf


class FeedbackSession:
    """Owns a task's feedback learner, its recent actions, the episode under way, and any hint or
    word that is waiting for the next decision."""

    def __init__(
        self,
        records: FeedbackRecords,
        storage: Storage,
        teachers: Teachers,
        events: Events,
        background: Background,
        task: TaskSession,
        setup: FeedbackSetup,
    ) -> None:
        self.task, self.name, self.setup = task, task.name, setup
        self.features, self.actions = task.definition.features, task.definition.actions
        self.learner = FeedbackLearner(task.definition, setup.settings, records, background)
        self.agent = self.learner.agent
        self.used_at = -math.inf
        self.autosave = Autosave(f"The experience of {task.name}", SAVE_EVERY, self._save)
        self._records, self._storage = records, storage
        self._events, self._teachers = events, teachers
        self._steps: deque[TimedAction] = deque(maxlen=RECENT)
        self._cue = Cue()
        self._cued = (0, Cue())  # the decision that took the last one
        self._totals: Array | None = None  # of the episode's features so far
        self._cues = WriteBuffer(f"A hint or word for {task.name}", 0, self._save_cues)

    @property
    def may_explore(self) -> bool:
        return self.task.watched or (self.setup.unattended and not self.task.definition.motions)

    @property
    def word_meanings(self) -> WordMeanings:
        return self.agent.feedback_model.word_meanings

    def read(self, state: State) -> CompleteState:
        values = self.task.arbiter.read(state)
        if None in values:
            missing = self.features[values.index(None)]
            raise InputError(f"A state has no value for {missing}. Give every feature.")
        return cast(CompleteState, values)

    async def ready(self, refitted: bool = False) -> None:
        """A task that is trying things does not wait for a refit, unless it is far behind."""
        await self._cues.try_flush()
        await self.learner.ready(refitted or not self.may_explore)

    async def flush(self) -> None:
        await self._cues.flush()
        await self.autosave.flush()

    async def close(self) -> None:
        await self._cues.close()
        await self.autosave.close()

    @property
    def policy(self) -> TaskPolicy:
        max_error = self.task.definition.max_error
        return TaskPolicy(self.agent, self.actions, max_error, self.may_explore)

    def revise(self, decision: Decision) -> Decision:
        """By the policy, with any hint or word that was waiting."""
        if None in decision.state:
            return decision
        self.used_at, cue = time.monotonic(), self._fresh_cue()
        self._cue, self._cued = Cue(), (decision.id, cue)
        word = (self._teachers.current, cue.word)
        return self.policy.revise(decision, cue.hint, word, self.may_explore)

    def cue(self, hint: tuple[int, ...] = (), word: str = "") -> None:
        """For the next decision. It is stored with that decision's state."""
        earlier, teacher = self._fresh_cue(), self._teachers.current
        self._cue = Cue(hint or earlier.hint, word or earlier.word, teacher, time.monotonic())
        self.task.extend_watch()

    def begin_action(self, decision: Decision, named: Action) -> None:
        if None in decision.state:
            return
        state = cast(CompleteState, decision.state)
        action = self.actions.index(cast(str, named))
        cue = self._cued[1] if self._cued[0] == decision.id else Cue()
        lasts = math.inf if named in self.task.definition.motions else 0.0
        self._steps.append(
            TimedAction(state, action, time.monotonic(), cue.word, lasts, decision.id)
        )
        if cue.word:
            known = action if decision.ask or decision.cause in ("sure", "praised") else None
            self._cues.add(self.agent.word_signal(state, (cue.teacher, cue.word), known))
        if cue.hint:
            shares = tuple(Credit(state, each, 1 / len(cue.hint), cue.word) for each in cue.hint)
            self._cues.add(Signal("hint", shares, teacher=cue.teacher))
        self.agent.record_action(state, action)
        self._add_to_episode(state)

    def end_motion(self, decision: Decision, at: float) -> None:
        if step := self._step_of(decision.id):
            step.lasts = at - step.at

    def end_episode(self, state: CompleteState | None, done: bool) -> None:
        self.agent.end_episode(state, done)
        self.learner.follow_episode()
        if self._totals is not None:
            if state:
                self._add_to_episode(state)
            self.add_episode(self._totals.tolist())
        self._totals = None

    def add_episode(self, totals: list[float]) -> None:
        if totals not in self.learner.episodes:
            self.learner.episodes.append(totals)
        self.autosave.mark()

    async def give_verdict(self, value: float, at: float, decision: int | None = None) -> None:
        if decision is None:
            shares = assign_credit(self._steps, at, self.setup.settings.delay)
        else:
            shares = (step.share(),) if (step := self._step_of(decision)) else ()
        if not shares:
            raise TuteeError(
                "nothing_to_judge",
                f"{self.name} has no such recent action to judge. Let it act first.",
            )
        self.task.extend_watch()
        await self.store(Signal("verdict", shares, value, self._teachers.current))

    async def store(self, *records: Signal | EpisodeChoice) -> None:
        self.task.check_exists()
        name, last = self.name, records[-1]
        await self._storage.commit(
            f"a {last.kind} for {name}",
            *map(self.learner.edit, records),
            kind="feedback",
            subject=name,
            teacher=last.teacher,
        )
        # A demonstration is one piece of teaching, however many hints come with it.
        for record in records[-1:] if isinstance(last, EpisodeChoice) else records:
            self._events.publish(FeedbackGiven(name, record.kind, record.teacher))

    async def _save_cues(self, signals: list[Signal]) -> None:
        if not self.task.removed:
            await self.store(*signals)

    async def _save(self) -> None:
        if not self.task.removed:
            key, experience = self.task.definition.key, self.learner.experience()
            edit = self._records.experience.edit(key, experience, undoable=False)
            await self._storage.commit("", edit)

    def _fresh_cue(self) -> Cue:
        cue, teacher = self._cue, self._teachers.current
        return cue if time.monotonic() - cue.at < CUE_LIFETIME and cue.teacher == teacher else Cue()

    def _add_to_episode(self, state: CompleteState) -> None:
        self._totals = reward_features(state) + (0.0 if self._totals is None else self._totals)
        self.autosave.mark()

    def _step_of(self, decision: int) -> TimedAction | None:
        return next((step for step in reversed(self._steps) if step.decision == decision), None)
