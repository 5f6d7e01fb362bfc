"""What the parts of the dialogue share."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Struct

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.control import Control
from tutee.service.arm.run import Started
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import Premise, Question, Questions
from tutee.service.skills.recording import Recorder
from tutee.speech.language import Intent, Language, Vocabulary


class Response(Struct, omit_defaults=True):
    reply: str
    run: str | None = None
    question: str | None = None  # whose text the reply is
    asks: bool = False  # for an answer that only the dialogue can take
    refused: str | None = None  # the error's code


class Origin(NamedTuple):
    """Where a sentence came from."""

    token: MotionToken
    question: str | None = None  # that its sender was looking at, if they say


class Announcement(NamedTuple):
    """An event: something to say that answers no sentence."""

    response: Response


class Turn(Broadcast, kw_only=True, omit_defaults=True):
    """One sentence, and what came of it."""

    topic = "speech.turn"
    text: str
    intent: Intent | None
    moves: bool
    reply: str
    run: str | None = None
    question: str | None = None
    refused: str | None = None  # the error's code
    at: float | None = None  # seconds of audio consumed, if it was heard


@dataclass
class Context:
    language: Language
    questions: Questions
    control: Control
    recorder: Recorder
    vocabulary: Callable[[], Vocabulary]
    events: Events
    put: str | None = None  # the question that was last put into words
    _answering: set[str] = field(default_factory=set)  # questions, by a sentence

    def reply(self, key: str, /, **values: object) -> Response:
        return Response(self.language.reply(key, **values))

    def refusal(self, key: str, /, **values: object) -> TuteeError:
        return TuteeError(key, self.language.reply(key, **values))

    async def checked(self, name: str, **kind: bool) -> str | None:
        """Refuses a new name that would confuse. Returns what it names already, if anything."""
        return await asyncio.to_thread(self.language.check_name, name, self.vocabulary(), **kind)

    def let_go(self, token: MotionToken) -> None:
        """The person who guides is the one who speaks, so asking for motion ends the guiding."""
        if self.control.condition.state == "guiding":
            if self.recorder.progress.state == "on":
                raise self.refusal("already_recording")
            self.control.check(token)
            self.control.brake("the guiding ended, for a motion")

    def begun(self, started: Started, key: str, /, **values: object) -> Response:
        """The question that a new run waits on, or else this reply."""
        for question in self.questions.list_open():
            if question.question == started.question:
                return Response(question.text, started.run, question.question)
        return Response(self.language.reply(key, **values), started.run)

    def ask(
        self,
        question: Question,
        then: Callable[[str], Coroutine[Any, Any, Response]],
        premise: Premise,
        may_move: bool,
        shown_to: Hashable = None,
    ) -> Response:
        """Replies with a question. Whoever answers it, the robot then goes on, and says so."""

        async def go_on(answer: str) -> Response:
            if question.question in self._answering:
                return await then(answer)
            try:
                response = await then(answer)
            except TuteeError as error:
                response = Response(str(error))
            self.events.publish(Announcement(response))
            return response

        self.questions.ask(question, go_on, premise, may_move=may_move, shown_to=shown_to)
        return Response(question.text, question=question.question)

    async def answer(self, question: Question, answer: str) -> Response:
        """Answers any question. If it was the dialogue's own, this replies with what follows."""
        self._answering.add(question.question)
        try:
            result = await self.questions.answer_and_act(question.question, answer)
        finally:
            self._answering.discard(question.question)
        is_own = isinstance(result, Response)
        return result if is_own else Response(self.language.reply("okay"), question.run)
