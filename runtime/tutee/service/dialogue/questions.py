"""Questions as the dialogue asks them, and sentences that answer any open question."""

from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field
from typing import Any

from tutee.errors import TuteeError
from tutee.service.arm.run import Started
from tutee.service.core.events import Events
from tutee.service.core.questions import Premise, Question, Questions
from tutee.service.dialogue.turn import Origin, ReplyTexts, Responded, Response
from tutee.service.plans.grounding import Grounding
from tutee.speech.language import Intent, intents

ONLY_ANSWERS = (intents.Yes, intents.No, intents.Choose, intents.Answer)


@dataclass
class DialogueQuestions:
    """Owns which question was last spoken, and which are being answered by a sentence."""

    reply: ReplyTexts
    questions: Questions
    grounding: Grounding
    events: Events
    last_spoken: str | None = None
    _answering: set[str] = field(default_factory=set)

    def find(self, question: str | None) -> Question | None:
        return next((x for x in self.questions.list_open() if x.question == question), None)

    def current(self) -> Question | None:
        """The open question that was last spoken, or else the newest."""
        return self.find(self.last_spoken) or next(reversed(self.questions.list_open()), None)

    def about_run(self, started: Started, key: str, /, **values: object) -> Response:
        """The question that a new run waits on, or else this reply."""
        if question := self.find(started.question):
            return Response.asking(question, started.run)
        return Response(self.reply(key, **values).reply, started.run)

    def ask(
        self,
        question: Question,
        on_answer: Callable[[str], Coroutine[Any, Any, Response]],
        premise: Premise,
        *,
        may_move: bool,
        shown_to: Hashable = None,
    ) -> Response:
        """Replies with a question. What follows from the answer is said, however that comes."""

        async def respond(answer: str) -> Response:
            if question.question in self._answering:  # that sentence's turn says it
                return await on_answer(answer)
            try:
                response = await on_answer(answer)
            except TuteeError as error:
                response = self.reply.to_error(error)
            self.events.publish(Responded(response))
            return response

        self.questions.ask(question, respond, premise, may_move=may_move, shown_to=shown_to)
        return Response.asking(question)

    async def handle_answer(self, intent: Intent, origin: Origin) -> Response | None:
        """A sentence answers only the question that its sender was shown."""
        fitting = [each for each in self.questions.list_open() if self._option(intent, each)]
        if origin.question:
            question = next((each for each in fitting if each.question == origin.question), None)
        else:
            question = self.questions.meant_by(origin.token, fitting)
        if not (question and (option := self._option(intent, question))):
            if not (fitting and isinstance(intent, ONLY_ANSWERS)):
                return None
            text = self.reply("question_changed", text=fitting[-1].text).reply
            return Response(text, question=fitting[-1].question, refused="question_changed")
        self._answering.add(question.question)
        try:
            result = await self.questions.answer_and_act(
                question.question, option, origin.token.sender
            )
        finally:
            self._answering.discard(question.question)
        if isinstance(intent, intents.Guide):
            return self.reply("show_me")
        is_own = isinstance(result, Response)
        return result if is_own else Response(self.reply("okay").reply, question.run)

    def _option(self, intent: Intent, question: Question) -> str | None:
        meant = intent.instead if isinstance(intent, intents.Correct) else intent
        match meant:
            case intents.Yes() | intents.No():
                found = [meant.kind]
            case intents.Answer(option) | intents.RunSkill(option):
                found = [option]
            case intents.Again() if meant == intents.Again():
                found = ["again"]
            case intents.Guide():
                found = ["show"]
            case intents.Feedback(good):  # of the trial just seen
                found = ["second" if good else "first"]
            case intents.Choose(target):
                found = self.grounding.candidates(target)
            case _:
                found = []
        fitting = [each for each in found if each in question.options]
        return fitting[0] if len(fitting) == 1 else None
