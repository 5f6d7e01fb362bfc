"""Questions that a task puts of its own accord, when the teacher has time for one."""

import asyncio
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tutee.errors import TuteeError
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.questions import Question
from tutee.service.tasks.asking import MOST_OPEN, Asker, Inquiry, question_of
from tutee.service.tasks.pupil import Pupil
from tutee.service.tasks.records import State
from tutee.service.tasks.roster import Roster
from tutee.tasks.decision import Value
from tutee.tasks.queries import demonstration_query, feature_query, label_query

Kind = Literal["label", "demonstration", "feature"]


class Queried(Struct):
    question: str
    text: str
    state: dict[str, Value | None] | None
    feature: str | None


class Queries:
    def __init__(self, roster: Roster, asker: Asker) -> None:
        self._roster, self._asker = roster, asker

    @method("task.query")
    async def query(
        self,
        task: Name,
        kind: Kind = "demonstration",
        candidates: Annotated[list[State], Meta(max_length=10_000)] | None = None,
    ) -> Queried:
        """Opens the question that would teach the task most: about a past action (`label`), a
        state, perhaps among `candidates` (`demonstration`), or a `feature`. Nothing moves."""
        pupil = self._roster.find(task)
        async with pupil.attentive():
            found = await asyncio.to_thread(_best, pupil, kind, candidates)
        if found is None:
            raise TuteeError(
                "nothing_to_ask", f"{pupil.name} has no {kind} question yet. Let it work some more."
            )
        inquiry, state, feature = found
        if not self._asker.put(inquiry):
            raise TuteeError("busy", f"{MOST_OPEN} questions are open. Answer one first.")
        return Queried(inquiry.question.question, inquiry.question.text, state, feature)


def _best(
    pupil: Pupil, kind: Kind, candidates: list[State] | None
) -> tuple[Inquiry, dict[str, Value | None] | None, str | None] | None:
    arbiter = pupil.arbiter
    if kind == "label" and (label := label_query(arbiter)):
        state = dict(zip(arbiter.features, label.decision.state, strict=True))
        text = label.text.removesuffix("Was that right?") + "What was right?"
        return Inquiry.about(pupil, label.decision, text), state, None
    if kind == "demonstration" and (wish := demonstration_query(arbiter, candidates)):
        question = question_of(pupil, wish.text, "This is where I am least sure.")
        inquiry = Inquiry(pupil, question, lambda action: pupil.teach([wish.state], [action]))
        return inquiry, wish.state, None
    if kind == "feature" and (doubt := feature_query(arbiter)):
        question = Question(text=doubt.text, reason="The examples leave it open.", task=pupil.name)
        inquiry = Inquiry(
            pupil, question, lambda said: pupil.set_matters(doubt.feature, said == "yes")
        )
        return inquiry, None, doubt.feature
    return None
