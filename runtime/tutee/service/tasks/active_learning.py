"""Active learning: a teacher who has time lets a task ask the question that would teach it most."""

import asyncio
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tutee.errors import TuteeError
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.questions import Question
from tutee.service.tasks.questions import MAX_OPEN, TaskQuestion, TaskQuestions, question_of
from tutee.service.tasks.records import State
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import TaskSession
from tutee.tasks.decision import Value
from tutee.tasks.queries import demonstration_query, feature_query, label_query

Kind = Literal["label", "demonstration", "feature"]


class QueryOpened(Struct):
    question: str
    text: str
    state: dict[str, Value | None] | None
    feature: str | None


class TaskQueries:
    def __init__(self, tasks: TaskRegistry, questions: TaskQuestions) -> None:
        self._tasks, self._questions = tasks, questions

    @method("task.query")
    async def query(
        self,
        task: Name,
        kind: Kind = "demonstration",
        candidates: Annotated[list[State], Meta(max_length=10_000)] | None = None,
    ) -> QueryOpened:
        """Opens the question that would teach the task most: about a past action (`label`), a
        state, perhaps among `candidates` (`demonstration`), or a `feature`. Nothing moves."""
        session = self._tasks.find(task)
        async with session.ready():
            found = await asyncio.to_thread(_best, session, kind, candidates)
        if found is None:
            raise TuteeError(
                "nothing_to_ask",
                f"{session.name} has no {kind} question yet. Let it work some more.",
            )
        asked, state, feature = found
        if not self._questions.open(asked):
            raise TuteeError("busy", f"{MAX_OPEN} questions are open. Answer one first.")
        return QueryOpened(asked.id, asked.question.text, state, feature)


def _best(
    session: TaskSession, kind: Kind, candidates: list[State] | None
) -> tuple[TaskQuestion, dict[str, Value | None] | None, str | None] | None:
    arbiter = session.arbiter
    if kind == "label" and (label := label_query(arbiter)):
        state = dict(zip(arbiter.features, label.decision.state, strict=True))
        text = f"{label.statement} What was right?"
        return TaskQuestion.about(session, label.decision, text), state, None
    if kind == "demonstration" and (wish := demonstration_query(arbiter, candidates)):
        question = question_of(session, wish.text, "This is where I am least sure.")
        asked = TaskQuestion(
            session, question, lambda action: session.teach([wish.state], [action])
        )
        return asked, wish.state, None
    if kind == "feature" and (doubt := feature_query(arbiter)):
        question = Question(
            text=doubt.text, reason="The examples leave it open.", task=session.name
        )
        asked = TaskQuestion(
            session, question, lambda said: session.set_matters(doubt.feature, said == "yes")
        )
        return asked, None, doubt.feature
    return None
