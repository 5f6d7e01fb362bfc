"""A task's open questions. There are never many, and whoever answers one teaches the task."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Run
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import LapsedError, Premise, Question, QuestionClosed, Questions
from tutee.service.core.storage import Entries
from tutee.service.tasks.pupil import Pupil
from tutee.tasks import Decision
from tutee.tasks.reasons import say

MOST_OPEN = 4  # of one task
FEATURES_SAID = 6


class DecisionCorrected(Broadcast):
    topic = "task.corrected"
    task: str
    decision: int


@dataclass
class Inquiry:
    pupil: Pupil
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
    def about(cls, pupil: Pupil, decision: Decision, text: str) -> "Inquiry":
        question = question_of(pupil, text, decision.reason)
        question.confidence = decision.confidence
        return cls(pupil, question, lambda action: pupil.answer(decision, action), decision)

    def why_void(self) -> str | None:
        return "the task was removed" if self.pupil.removed else self.withdrawn or self.premise()


def question_of(pupil: Pupil, text: str, reason: str) -> Question:
    """One that is answered with an action."""
    options = pupil.definition.actions if pupil.definition.tolerance is None else ()
    return Question(text=text, reason=reason, options=options, task=pupil.name)


def situation(pupil: Pupil, decision: Decision) -> str:
    """The features that sway it most, in words."""
    values = dict(zip(pupil.definition.features, decision.state, strict=True))
    relevance = pupil.arbiter.relevance
    chief = sorted(values, key=lambda name: -relevance[name])[:FEATURES_SAID]
    return ", ".join(
        f"{name} {'missing' if value is None else say(value)}"
        for name, value in values.items()
        if name in chief
    )


class Asker:
    def __init__(
        self,
        questions: Questions,
        executor: Executor,
        events: Events,
        motions: Iterable[Entries[Any]],
    ) -> None:
        self._questions, self._executor, self._events = questions, executor, events
        self._open: dict[str, Inquiry] = {}
        events.subscribe(QuestionClosed, self._forget)
        for entries in motions:
            entries.watch(self._withdraw_motions)

    def put(self, inquiry: Inquiry) -> bool:
        """Opens the question, unless the task has too many. Its answer only teaches."""
        if len(self._open_for(inquiry.pupil)) >= MOST_OPEN:
            return False
        self._open[inquiry.question.question] = inquiry
        self._ask(inquiry, None)
        return True

    async def wait(self, inquiry: Inquiry, token: MotionToken) -> bool:
        """Asks, and returns whether an answer came and was stored. A stop ends the wait."""
        others = self._open_for(inquiry.pupil)
        if len(others) >= MOST_OPEN:
            if not (spare := next((each for each in others if not each.awaited), None)):
                raise TuteeError(
                    "busy", f"{MOST_OPEN} decisions are waiting for answers. Answer one first."
                )
            spare.withdrawn = "a more pressing one took its place"
        inquiry.awaited = True
        self._open[inquiry.question.question] = inquiry
        try:
            if inquiry.pupil.definition.motions:
                await self._ask_with_arm(inquiry, token)
            else:
                with suppress(LapsedError):
                    await self._ask(inquiry, token.sender)
        finally:
            self._open.pop(inquiry.question.question, None)
            inquiry.withdrawn = inquiry.withdrawn or "it was withdrawn"
        if inquiry.learning:
            await asyncio.shield(inquiry.learning)
        if inquiry.learned:
            inquiry.answer = inquiry.learned.action  # in the form that the policy's actions have
        return inquiry.learning is not None

    async def answer(self, pupil: Pupil, decision: Decision, action: Any) -> Any:
        """Teaches the action. If the decision has an open question, this is its answer."""
        self._questions.list_open()  # lets those lapse that are due to
        for key, inquiry in self._open.items():
            if inquiry.pupil is pupil and inquiry.decision is decision:
                await self._questions.answer(key, action)
                return inquiry.learned
        example = await pupil.answer(decision, action)
        self._tell_if_corrected(pupil, decision, action)
        return example

    def withdraw_awaited(self, pupil: Pupil, why: str) -> None:
        """No action follows from the task's open questions."""
        for inquiry in self._open_for(pupil):
            if inquiry.awaited:
                inquiry.withdrawn = why

    def _tell_if_corrected(self, pupil: Pupil, decision: Decision | None, action: Any) -> None:
        if decision and not decision.ask and action != decision.action:
            self._events.publish(DecisionCorrected(pupil.name, decision.id))

    def _ask(self, inquiry: Inquiry, sender: Hashable) -> asyncio.Future[None]:
        learn, premise = partial(self._learn, inquiry), inquiry.why_void
        return self._questions.ask(
            inquiry.question, learn, premise, may_move=inquiry.awaited, shown_to=sender
        )

    async def _ask_with_arm(self, inquiry: Inquiry, token: MotionToken) -> None:
        """As a run, so that it lapses like every other question about motion."""

        async def script(run: Run) -> None:
            learn = partial(self._learn, inquiry)
            await self._executor.ask(run, inquiry.question, inquiry.why_void, learn)

        started = await self._executor.start(token, f"asking about {inquiry.pupil.name}", script)
        await self._executor.recent.wait(started.run)

    async def _learn(self, inquiry: Inquiry, answer: Any) -> None:
        inquiry.answer, inquiry.learning = answer, asyncio.current_task()
        self._tell_if_corrected(inquiry.pupil, inquiry.decision, answer)
        inquiry.learned = await inquiry.learn(answer)

    def _open_for(self, pupil: Pupil) -> list[Inquiry]:
        return [each for each in self._open.values() if each.pupil is pupil and not each.withdrawn]

    def _withdraw_motions(self, changed: str) -> None:
        for inquiry in self._open.values():
            if inquiry.awaited and inquiry.pupil.definition.motions:
                inquiry.withdrawn = f"{changed} has changed"

    def _forget(self, closed: QuestionClosed) -> None:
        if inquiry := self._open.pop(closed.question, None):
            inquiry.withdrawn = closed.lapsed
