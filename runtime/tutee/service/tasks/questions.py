"""The tasks' open questions. Each task has only a few, and every answer teaches it."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.executor import Executor
from tutee.service.arm.recent_runs import RecentRuns
from tutee.service.arm.run import Run
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import (
    LIFETIME,
    LapsedError,
    Premise,
    Question,
    QuestionClosed,
    Questions,
)
from tutee.service.core.storage import Entries
from tutee.service.tasks.session import TaskSession
from tutee.tasks import Decision

MAX_OPEN = 4  # of one task


class DecisionCorrected(Broadcast):
    topic = "task.corrected"
    task: str
    decision: int


@dataclass
class TaskQuestion:
    """Owns one question of a task, and what became of it."""

    session: TaskSession
    question: Question
    learn: Callable[[Any], Coroutine[Any, Any, Any]]  # from the answer
    decision: Decision | None = None
    premise: Premise = lambda: None
    awaited: bool = False  # an action will follow from the answer
    withdrawn: str | None = None  # why
    learning: asyncio.Task[Any] | None = None
    answer: Any = None
    learned: Any = None  # what `learn` gave

    @classmethod
    def about(cls, session: TaskSession, decision: Decision, text: str) -> "TaskQuestion":
        question = question_of(session, text, decision.reason)
        question.confidence = decision.confidence
        return cls(session, question, lambda action: session.answer(decision, action), decision)

    @property
    def id(self) -> str:
        return self.question.question

    def why_lapsed(self) -> str | None:
        return "the task was removed" if self.session.removed else self.withdrawn or self.premise()


def question_of(session: TaskSession, text: str, reason: str) -> Question:
    """One that is answered with an action."""
    options = () if session.definition.is_continuous else session.definition.actions
    return Question(text=text, reason=reason, options=options, task=session.name)


class TaskQuestions:
    """Owns the open questions of every task. A change to a motion withdraws the awaited ones."""

    def __init__(
        self,
        questions: Questions,
        executor: Executor,
        runs: RecentRuns,
        events: Events,
        motions: Iterable[Entries[Any]],
    ) -> None:
        self._questions, self._events = questions, events
        self._executor, self._runs = executor, runs
        self._open: dict[str, TaskQuestion] = {}
        self._lapsed_at: WeakKeyDictionary[TaskSession, float] = WeakKeyDictionary()
        # The decision that each sender last got as a reply, and when, until they answer one.
        self._replies: dict[tuple[TaskSession, Hashable], tuple[Decision, float]] = {}
        events.subscribe(QuestionClosed, self._forget)
        for entries in motions:
            entries.watch(self._withdraw_motions)

    def open(self, asked: TaskQuestion) -> bool:
        """Opens the question, unless the task has too many. Its answer only teaches."""
        if len(self._open_for(asked.session)) >= MAX_OPEN:
            return False
        self._open[asked.id] = asked
        self._ask(asked, None)
        return True

    async def wait(self, asked: TaskQuestion, token: MotionToken) -> bool:
        """Asks, and returns whether an answer came and was stored. A stop ends the wait."""
        others = self._open_for(asked.session)
        if len(others) >= MAX_OPEN:
            if not (spare := next((each for each in others if not each.awaited), None)):
                raise TuteeError(
                    "busy", f"{MAX_OPEN} decisions are waiting for answers. Answer one first."
                )
            spare.withdrawn = "a more pressing one took its place"
        asked.awaited = True
        self._open[asked.id] = asked
        try:
            if asked.session.definition.motions:
                await self._ask_with_arm(asked, token)
            else:
                with suppress(LapsedError):
                    await self._ask(asked, token.sender)
        finally:
            self._open.pop(asked.id, None)
            asked.withdrawn = asked.withdrawn or "it was withdrawn"
            if not asked.learning:
                self._lapsed_at[asked.session] = time.monotonic()
        if asked.learning:
            await asyncio.shield(asked.learning)
        if asked.learned:
            asked.answer = asked.learned.action  # in the form that the policy's actions have
        return asked.learning is not None

    def note_reply(self, session: TaskSession, sender: Hashable, decision: Decision | None) -> None:
        """The sender has been given this decision, or with None has dealt with their last."""
        now = time.monotonic()
        self._replies.pop((session, sender), None)
        while self._replies and now - self._replies[key := next(iter(self._replies))][1] > LIFETIME:
            del self._replies[key]
        if decision:
            self._replies[session, sender] = decision, now

    def meant_by(self, token: MotionToken, session: TaskSession, last: Decision) -> Decision:
        """The decision that an answer without an id is for. Raises if it may be for another."""
        self._questions.list_open()  # closes any that have lapsed
        now, waiting = time.monotonic(), self._open_for(session)
        own, given_at = self._replies.get((session, token.sender), (last, -math.inf))
        asked = next((each for each in waiting if each.decision is last), None)
        is_ambiguous = asked and (
            now - self._lapsed_at.get(session, -math.inf) < LIFETIME
            or asked.question.lapses_at - LIFETIME > token.asked_at
            or (asked.awaited and len(waiting) > 1)
        )
        if now - given_at < LIFETIME:
            if own is last or any(each.decision is own for each in waiting):
                return own
        elif not is_ambiguous:
            return last
        raise TuteeError(
            "question_changed",
            f"That may be meant for an earlier decision. The last is {last.id}, with "
            f"{session.describe(last)}. Name the one that you mean, as in --decision {last.id}.",
        )

    async def answer(self, session: TaskSession, decision: Decision, action: Any) -> Any:
        """Teaches the action. If the decision has an open question, this is its answer."""
        self._questions.list_open()  # closes any that have lapsed
        for key, asked in self._open.items():
            if asked.session is session and asked.decision is decision:
                await self._questions.answer(key, action)
                return asked.learned
        example = await session.answer(decision, action)
        self._tell_if_corrected(session.name, decision, action)
        return example

    def withdraw_awaited(self, session: TaskSession, why: str) -> None:
        """Withdraws those of the task's questions whose answers would lead to an action."""
        for asked in self._open_for(session):
            if asked.awaited:
                asked.withdrawn = why

    def _tell_if_corrected(self, task: str, decision: Decision | None, action: Any) -> None:
        if decision and not decision.ask and action != decision.action:
            self._events.publish(DecisionCorrected(task, decision.id))

    def _ask(self, asked: TaskQuestion, sender: Hashable) -> asyncio.Future[None]:
        learn, premise = partial(self._learn, asked), asked.why_lapsed
        return self._questions.ask(
            asked.question, learn, premise, may_move=asked.awaited, shown_to=sender
        )

    async def _ask_with_arm(self, asked: TaskQuestion, token: MotionToken) -> None:
        """As a run, so that it lapses like every other question about motion."""

        async def script(run: Run) -> None:
            learn = partial(self._learn, asked)
            await self._executor.ask(run, asked.question, asked.why_lapsed, learn)

        started = await self._executor.start(token, f"asking about {asked.session.name}", script)
        await self._runs.wait(started.run)

    async def _learn(self, asked: TaskQuestion, answer: Any) -> None:
        asked.answer, asked.learning = answer, asyncio.current_task()
        self._tell_if_corrected(asked.session.name, asked.decision, answer)
        asked.learned = await asked.learn(answer)

    def _open_for(self, session: TaskSession) -> list[TaskQuestion]:
        return [q for q in self._open.values() if q.session is session and not q.withdrawn]

    def _withdraw_motions(self, changed: str) -> None:
        for asked in self._open.values():
            if asked.awaited and asked.session.definition.motions:
                asked.withdrawn = f"{changed} has changed"

    def _forget(self, closed: QuestionClosed) -> None:
        if asked := self._open.pop(closed.question, None):
            asked.withdrawn = closed.lapsed
            if closed.lapsed:
                self._lapsed_at[asked.session] = time.monotonic()
