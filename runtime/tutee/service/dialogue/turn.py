"""A turn of the dialogue: where a sentence came from, and the response to it."""

from typing import NamedTuple, Self

from msgspec import Struct, structs

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.core.events import Broadcast
from tutee.service.core.questions import Question
from tutee.speech.language import Intent, Language

MICROPHONE = "microphone"  # the sender of all that is heard
REWORDED_ERRORS = ("disabled", "hold_the_arm")  # for which the sentence file has its own replies


class Origin(NamedTuple):
    token: MotionToken
    question: str | None = None  # that its sender was looking at, if they say


class Response(Struct):
    reply: str
    run: str | None = None
    question: str | None = None  # the id of the open question that the reply asks
    expects_answer: bool = False  # without an open question, so that only a sentence can answer
    expects_step: bool = False  # the same, where the answer is a step of a program
    refused: str | None = None  # the error's code

    @classmethod
    def asking(cls, question: Question, run: str | None = None) -> Self:
        return cls(question.text, run, question.question)

    def followed_by(self, *sentences: str) -> Self:
        return structs.replace(self, reply=" ".join([self.reply, *sentences]))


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


class Responded(NamedTuple):
    """An event: there is something to say."""

    response: Response
    turn: Turn | None = None  # None if it follows no sentence


class ReplyTexts(NamedTuple):
    """The sentence file's replies, by key."""

    language: Language

    def __call__(self, key: str, /, **values: object) -> Response:
        return Response(self.language.reply(key, **values))

    def refusal(self, key: str, /, **values: object) -> TuteeError:
        return TuteeError(key, self.language.reply(key, **values))

    def to_error(self, error: TuteeError) -> Response:
        text = self.language.reply(error.code) if error.code in REWORDED_ERRORS else str(error)
        return Response(text, refused=error.code)
