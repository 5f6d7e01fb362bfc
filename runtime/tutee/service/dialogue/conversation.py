"""From a sentence, typed or heard, to what is done about it and the reply."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec import structs

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name, Text
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.core.events import Events
from tutee.service.core.questions import Question
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import Origin, Replies, Responded, Response, Turn
from tutee.speech.heard import Heard
from tutee.speech.language import Intent, Language, Vocabulary, intents

Handler = Callable[[Intent, Origin], Awaitable[Response | None]]

MAX_UNKNOWN_WORDS = 5  # that are worth naming
# Little is lost if one of these was misheard.
HARMLESS = (
    *(intents.Pause, intents.No, intents.Finish),
    *(intents.ListNames, intents.Describe, intents.AskStatus, intents.Explain),
)


@dataclass
class Conversation:
    """Handlers are tried in order, and the first that responds has dealt with the intent."""

    language: Language
    reply: Replies
    vocabulary: Callable[[], Vocabulary]
    asking: DialogueQuestions
    control: Control
    executor: Executor
    phrasings: Phrasings
    events: Events
    runnable: Sequence[Mapping[str, object]]  # a question lapses when one of these entries changes
    answer_handlers: Sequence[Handler]  # only these see what was said without the wake word
    request_handlers: Sequence[Handler]

    @method("speech.say")
    async def say(self, text: Text, question: Name | None = None, *, token: MotionToken) -> Turn:
        """A typed sentence, grounded like a spoken one. It needs no wake word. If it is an answer,
        it is for the `question` that its typist was shown, and no other."""
        origin = Origin(token, question)
        # A stop does not queue for a thread.
        intent = intents.Stop() if self.language.stops(text) else await self._parse(text)
        responding = self._respond(origin, text, intent, is_typed=True)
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
            responding = _first_response(self.answer_handlers, intent, origin)
        elif heard.sounds_like:
            responding = self._ask_did_you_mean(origin, text, heard.sounds_like)
        elif intent:
            responding = self._respond(origin, text, intent)
        else:
            responding = self._ask_did_you_say(origin, text)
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

    async def _respond(
        self, origin: Origin, text: str, intent: Intent | None, is_typed: bool = False
    ) -> Response:
        if intent is None:
            return await self._suggest(origin, text, is_typed)
        if isinstance(intent, intents.Stop):
            self.control.stop()
            return self.reply("stopped")
        handlers = [*self.answer_handlers, *self.request_handlers]
        if response := await _first_response(handlers, intent, origin):
            return response
        is_feedback = isinstance(intent, intents.Feedback | intents.Correct)
        raise self.reply.refusal("nothing_to_judge" if is_feedback else "no_question")

    async def _parse(self, text: str) -> Intent | None:
        return await asyncio.to_thread(self.language.parse, text, self.vocabulary(), casual=True)

    async def _suggest(self, origin: Origin, text: str, is_typed: bool) -> Response:
        guess = await asyncio.to_thread(self.language.suggest, text, self.vocabulary())
        if guess is None and is_typed:  # the unknown words in speech are mostly misheard ones
            words = await asyncio.to_thread(self.language.unknown_words, text, self.vocabulary())
            if 0 < len(words) <= MAX_UNKNOWN_WORDS:
                response = self.reply("strange_words", words=", ".join(words))
                raise TuteeError("not_understood", response.reply)
        if guess is None:
            raise self.reply.refusal("not_understood")
        if isinstance(guess, intents.RunSkill) and guess.target:
            raise self.reply.refusal("no_such_object", target=guess.target)
        return await self._ask_did_you_mean(origin, text, guess)

    async def _ask_did_you_say(self, origin: Origin, text: str) -> Response:
        """For text that the recogniser is unsure of, or took from its whole dictionary."""
        intent = await self._parse(text)
        respond = partial(self._respond, origin, text, intent)
        if intent is None or isinstance(intent, HARMLESS):
            return await respond()
        words = self.language.reply("did_you_say", text=text)
        return self._confirm(origin.token, words, "It may have been misheard.", respond)

    async def _ask_did_you_mean(self, origin: Origin, text: str, guess: Intent) -> Response:
        language, vocabulary = self.language, self.vocabulary()

        async def respond() -> Response:
            if isinstance(guess, intents.RunSkill):
                phrase = await asyncio.to_thread(language.phrase_in, text, vocabulary)
                if phrase != language.spoken(guess.name):
                    await self.phrasings.add(phrase, guess.name)
            return await self._respond(origin, text, guess)

        meant = language.wording.steps([guess]) if isinstance(guess, intents.Step) else guess.kind
        words = language.reply("did_you_mean", name=meant)
        return self._confirm(origin.token, words, f"{text!r} is only near to it.", respond)

    def _confirm(
        self, token: MotionToken, text: str, reason: str, on_yes: Callable[[], Awaitable[Response]]
    ) -> Response:
        async def on_answer(answer: str) -> Response:
            return await on_yes() if answer == "yes" else self.reply("okay")

        def changed() -> str | None:
            for then, now in zip(before, self.runnable, strict=True):
                if name := next((name for name in then if now.get(name) != then[name]), None):
                    return f"{name} has changed"
            return arm_changed()

        self.control.check(token)
        before, arm_changed = [*map(dict, self.runnable)], self.executor.arm_unchanged()
        question = Question(text=text, reason=reason)
        return self.asking.ask(question, on_answer, changed, may_move=True, shown_to=token.sender)


async def _first_response(
    handlers: Sequence[Handler], intent: Intent, origin: Origin
) -> Response | None:
    for handle in handlers:
        if response := await handle(intent, origin):
            return response
    return None
