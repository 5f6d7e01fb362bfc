"""What a teacher does while tasks work: start and stop them, watch, answer and correct."""

import time
from typing import Any

from msgspec import Struct

from tutee.errors import TuteeError
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Id, Name
from tutee.service.core.names import spelled
from tutee.service.tasks.autonomous_tasks import AutonomousTasks, TaskActivity
from tutee.service.tasks.decisions import ActionTaken, Decisions
from tutee.service.tasks.feedback.registry import FeedbackRegistry
from tutee.service.tasks.questions import TaskQuestion, TaskQuestions
from tutee.service.tasks.records import GivenAction
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import RECENT, TaskSession
from tutee.tasks.reasons import format_value

JUST_NOW = 30.0  # seconds for which "no, the other one" can mean an action


class AnswerStored(Struct):
    decision: int
    example: int | None  # nil if a feature was missing, so that there was nothing to learn


class Supervision:
    def __init__(
        self,
        tasks: TaskRegistry,
        feedback: FeedbackRegistry,
        questions: TaskQuestions,
        decisions: Decisions,
        autonomous: AutonomousTasks,
    ) -> None:
        self._tasks, self._feedback, self._questions = tasks, feedback, questions
        self._decisions, self._autonomous = decisions, autonomous

    @property
    def names(self) -> list[str]:
        return list(self._tasks.sessions)

    @property
    def action_names(self) -> list[str]:
        definitions = (session.definition for session in self._tasks.sessions.values())
        return sorted({action for d in definitions if not d.is_continuous for action in d.actions})

    @property
    def watched(self) -> bool:
        return any(session.watched for session in self._tasks.sessions.values())

    @property
    def running(self) -> bool:
        return self._autonomous.running

    @method("task.start")
    async def start(self, task: Name, *, token: MotionToken) -> TaskActivity:
        """Lets a task decide by itself, once on each new reading of the world's features. A stop,
        a fault, a motion that fails or anyone else taking the arm suspends it."""
        return await self._autonomous.start(self._tasks.find(task), token)

    @method("task.stop", Access.STOP)
    def stop(self, task: Name | None = None) -> None:
        """Suspends one task, or all. A motion that has begun goes on; `robot.stop` ends both."""
        for session in self._chosen(task):
            self._autonomous.suspend(session, "It was asked to stop.")
            self._questions.withdraw_awaited(session, "the task was stopped")

    @method("task.watch")
    def watch(self, task: Name | None = None, watching: bool = True) -> None:
        """Promises to correct every wrong action of one task, or of all tasks. An uncorrected
        action then counts as right. This ends on a restart, a change of teacher, or five idle
        minutes."""
        for session in self._chosen(task):
            session.watch(watching)

    @method("task.answer")
    async def answer(
        self, task: Name, action: GivenAction, decision: Id | None = None, *, token: MotionToken
    ) -> AnswerStored:
        """Gives the right action for a recent decision, which answers its question or corrects it.
        The default is the last decision, but that is refused if the sender might mean another."""
        session = self._tasks.find(task)
        found = session.recent.get(decision or next(reversed(session.recent), 0))
        if found is None:
            raise TuteeError(
                "unknown_decision",
                f"That is none of the last {RECENT} decisions of {session.name} since the daemon "
                "started. Give the state and the action to task.teach.",
            )
        if decision is None:
            found = self._questions.meant_by(token, session, found)
        example = await self._questions.answer(session, found, _as_named(session, action))
        self._questions.note_reply(session, token.sender, None)
        return AnswerStored(found.id, example.id if example else None)

    async def correct_last(self, action: str) -> bool:
        """False if nothing was just done, or if its task has no such action."""
        if (taken := self._just_done()) is None:
            return False
        if (action := _as_named(taken.session, action)) not in taken.session.definition.actions:
            return False
        await self._questions.answer(taken.session, taken.decision, action)
        taken.action = action
        return True

    async def judge_last(self, good: bool) -> bool:
        """A verdict on the last action; False if nothing was just done. After a bad one, a task
        that does not learn from feedback asks for the right action, if more than one is left."""
        if (taken := self._just_done()) is None:
            return False
        session, decision = taken.session, taken.decision
        if not good:
            session.cancel_approval()
        if feedback := self._feedback.of(session):
            await feedback.give_verdict(1.0 if good else -1.0, time.monotonic())
            return True
        if good:
            await self._questions.answer(session, decision, taken.action)
            return True
        state, chosen = session.describe(decision), format_value(taken.action)
        text = f"With {state}, I chose {chosen}. What was right?"
        asked = TaskQuestion.about(session, decision, text)
        others = [action for action in asked.question.options if action != taken.action]
        if len(others) == 1:
            await self._questions.answer(session, decision, others[0])
        else:
            self._questions.open(asked)
        return True

    def _just_done(self) -> ActionTaken | None:
        taken = self._decisions.last
        is_recent = taken and not taken.session.removed and time.monotonic() - taken.at < JUST_NOW
        return taken if is_recent else None

    def _chosen(self, task: str | None) -> list[TaskSession]:
        return [self._tasks.find(task)] if task else list(self._tasks.sessions.values())


def _as_named(session: TaskSession, action: Any) -> Any:
    return spelled(action, session.definition.actions) if isinstance(action, str) else action
