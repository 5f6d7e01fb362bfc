"""From a sentence, typed or heard, to what is done about it and the reply."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec import structs

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name, Text
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.core.events import Events
from tutee.service.dialogue.clarification import Clarification
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.routing import Routing
from tutee.service.dialogue.turn import Origin, ReplyTexts, Responded, Response, Turn
from tutee.speech.heard import Heard
from tutee.speech.language import Intent, Language, Vocabulary, intents


@dataclass
class Conversation:
    language: Language
    reply: ReplyTexts
    vocabulary: Callable[[], Vocabulary]
    asking: DialogueQuestions
    control: Control
    executor: Executor
    events: Events
    routing: Routing
    clarification: Clarification

    @method("speech.say")
    async def say(self, text: Text, question: Name | None = None, *, token: MotionToken) -> Turn:
        """Handles a typed sentence like a spoken one, but without the wake word. If it is an
        answer, `question` names the question that the person saw, and it can answer only that
        one."""
        origin = Origin(token, question)
        # A stop does not queue for a thread.
        is_stop = self.language.stops(text)
        intent = intents.Stop() if is_stop else await self.clarification.parse(text)
        if intent:
            responding = self._respond(origin, text, intent)
        else:
            responding = self.clarification.about_text(origin, text, is_typed=True)
        turn = await self._take_turn(origin, text, intent, responding)
        assert turn
        if turn.refused in ("disabled", "fault"):
            raise TuteeError(turn.refused, turn.reply)
        return turn

    async def hear(self, heard: Heard, token: MotionToken) -> Turn | None:
        """None for talk that turns out not to be for the robot, of which no trace is left."""
        text, intent, origin = heard.text, heard.intent, Origin(token)
        responding: Awaitable[Response | None]
        if heard.may_be_echo:  # a reply to it would be heard as the next one
            if self.executor.current and not self.executor.current.summary.question:
                self.control.stop()
            return Turn(text=text, intent=intent, moves=False, reply="", at=heard.at)
        if not (heard.addressed or isinstance(intent, intents.Stop)):
            if intent is None:
                return None
            responding = self._answer(origin, text, intent)
        elif intent:
            responding = self._respond(origin, text, intent)
        else:
            responding = self._clarify(origin, heard)
        return await self._take_turn(origin, text, intent, responding, heard.at)

    async def _take_turn(
        self,
        origin: Origin,
        text: str,
        intent: Intent | None,
        responding: Awaitable[Response | None],
        at: float | None = None,
    ) -> Turn | None:
        try:
            if (response := await responding) is None:
                return None
        except TuteeError as error:
            response = self.reply.to_error(error)
        turn = Turn(
            text=text,
            intent=intent,
            moves=bool(intent and intent.moves),
            reply=response.reply,
            run=response.run,
            question=response.question,
            refused=response.refused,
            at=at,
        )
        if response.question:
            self.asking.questions.mark_shown(response.question, origin.token.sender)
        # Misheard speech can come out as any word at all, so it is not put on others' screens.
        is_garbled = at is not None and turn.refused == "not_understood"
        self.events.publish(structs.replace(turn, text="") if is_garbled else turn)
        self.events.publish(Responded(response, turn))
        return turn

    async def _respond(self, origin: Origin, text: str, intent: Intent) -> Response:
        if intent.moves and self.language.is_question(text):
            return self.clarification.about_guess(origin, text, intent)
        filled = await self.clarification.fill_gap(origin, text, intent)
        return filled or await self.routing.act(intent, origin)

    async def _answer(self, origin: Origin, text: str, intent: Intent) -> Response | None:
        filled = await self.clarification.fill_gap(origin, text, intent)
        return filled or await self.routing.answer(intent, origin)

    async def _clarify(self, origin: Origin, heard: Heard) -> Response:
        if heard.gap:
            return await self.clarification.about_gap(origin, heard.gap, is_trusted=True)
        if heard.sounds_like:
            return self.clarification.about_guess(origin, heard.text, heard.sounds_like)
        return await self.clarification.about_text(origin, heard.text, is_typed=False)
