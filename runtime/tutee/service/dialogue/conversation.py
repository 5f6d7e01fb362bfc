"""From a sentence, typed or heard, to what is done about it and the reply."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from tutee.errors import TuteeError
from tutee.plans.wording import worded
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name, Text
from tutee.service.arm.executor import Executor
from tutee.service.core.questions import Question
from tutee.service.dialogue.turn import Context, Origin, Response, Turn
from tutee.service.dialogue.vocabulary import Phrasings
from tutee.speech.heard import Heard
from tutee.speech.language import Intent, intents

Handler = Callable[[Intent, Origin], Awaitable[Response | None]]

MOST_STRANGE_WORDS = 5  # that are worth naming
# Little is lost if one of these was misheard.
HARMLESS = (
    *(intents.Pause, intents.No, intents.Finish),
    *(intents.Inventory, intents.Describe, intents.Status, intents.Explain),
)


class TurnTaken(NamedTuple):
    turn: Turn
    response: Response


class Conversation:
    """Handlers are tried in turn; the first that responds has dealt with the intent. Only the
    `replies`, which take answers and praise, see what was said without the wake word."""

    def __init__(
        self,
        context: Context,
        executor: Executor,
        phrasings: Phrasings,
        runnable: Sequence[Mapping[str, object]],
        replies: Sequence[Handler],
        requests: Sequence[Handler],
    ) -> None:
        self._context, self._language = context, context.language
        self._executor, self._phrasings, self._runnable = executor, phrasings, runnable
        self._replies, self._requests = replies, requests

    @method("speech.say")
    async def say(self, text: Text, question: Name | None = None, *, token: MotionToken) -> Turn:
        """A typed sentence, grounded like a spoken one. It needs no wake word. If it is an answer,
        it is for the `question` that its typist was shown, and no other."""
        origin = Origin(token, question)
        intent: Intent | None = intents.Stop()
        if not self._language.stops(text):  # a stop does not queue for a thread
            intent = await self._parse(text)
        responding = (
            self._respond(origin, text, intent)
            if intent
            else self._guess(origin, text, is_typed=True)
        )
        turn = await self._take_turn(origin, text, intent, responding)
        assert turn
        if turn.refused in ("disabled", "fault"):
            raise TuteeError(turn.refused, turn.reply)
        return turn

    async def hear(self, heard: Heard, token: MotionToken) -> Turn | None:
        """None for talk that turns out not to be for the robot, of which no trace is left."""
        text, intent, origin = heard.text, heard.intent, Origin(token)
        if heard.may_be_echo:  # a reply to it would be heard as the next one
            if self._executor.current and self._executor.current.has_arm:
                self._context.control.stop()
            return Turn(text=text, intent=intent, moves=False, reply="", at=heard.at)
        if heard.addressed or isinstance(intent, intents.Stop):
            if heard.sounds_like:
                responding = self._confirm(origin, text, heard.sounds_like)
            else:
                responding = (
                    self._respond(origin, text, intent)
                    if intent
                    else self._check_hearing(origin, text)
                )
            return await self._take_turn(origin, text, intent, responding, heard.at)
        if intent is None:
            return None
        return await self._take_turn(
            origin, text, intent, _first(self._replies, intent, origin), heard.at
        )

    async def _take_turn(
        self,
        origin: Origin,
        text: str,
        intent: Intent | None,
        responding: Awaitable[Response | None],
        at: float | None = None,
    ) -> Turn | None:
        try:
            response = await responding
        except TuteeError as error:
            reply = self._language.reply("disabled") if error.code == "disabled" else str(error)
            response = Response(reply, refused=error.code)
        if response is None:
            return None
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
            self._context.questions.mark_shown(response.question, origin.token.sender)
        self._context.events.publish(TurnTaken(turn, response))
        return turn

    async def _respond(self, origin: Origin, text: str, intent: Intent | None) -> Response:
        if intent is None:
            return await self._guess(origin, text)
        if isinstance(intent, intents.Stop):
            self._context.control.stop()
            return self._context.reply("stopped")
        if response := await _first([*self._replies, *self._requests], intent, origin):
            return response
        is_praise = isinstance(intent, intents.Feedback | intents.Correct)
        raise self._context.refusal("nothing_to_judge" if is_praise else "no_question")

    async def _parse(self, text: str) -> Intent | None:
        vocabulary = self._context.vocabulary()
        return await asyncio.to_thread(self._language.parse, text, vocabulary, casual=True)

    async def _check_hearing(self, origin: Origin, text: str) -> Response:
        """For text that the recogniser is unsure of, or took from its whole dictionary."""
        intent = await self._parse(text)
        if intent is None or isinstance(intent, HARMLESS):
            return await self._respond(origin, text, intent)
        words = self._language.reply("did_you_say", text=text)
        question = Question(text=words, reason="It may have been misheard.")
        return self._if_agreed(origin.token, question, partial(self._respond, origin, text, intent))

    async def _guess(self, origin: Origin, text: str, is_typed: bool = False) -> Response:
        language, vocabulary = self._language, self._context.vocabulary()
        guess = await asyncio.to_thread(language.suggest, text, vocabulary)
        if guess is None and is_typed:  # the strange words in speech are mostly misheard ones
            words = await asyncio.to_thread(language.strange_words, text, vocabulary)
            if 0 < len(words) <= MOST_STRANGE_WORDS:
                reply = language.reply("strange_words", words=", ".join(words))
                raise TuteeError("not_understood", reply)
        if guess is None:
            raise self._context.refusal("not_understood")
        if isinstance(guess, intents.Run) and guess.target:
            raise self._context.refusal("no_such_object", target=guess.target)
        return await self._confirm(origin, text, guess)

    async def _confirm(self, origin: Origin, text: str, guess: Intent) -> Response:
        language, vocabulary = self._language, self._context.vocabulary()

        async def go_on() -> Response:
            if isinstance(guess, intents.Run):
                phrase = await asyncio.to_thread(language.phrase_in, text, vocabulary)
                if phrase != language.spoken(guess.name):
                    await self._phrasings.add(phrase, guess.name)
            return await self._respond(origin, text, guess)

        meant = worded([guess]) if isinstance(guess, intents.Step) else guess.kind
        question = Question(
            text=language.reply("did_you_mean", name=meant), reason=f"{text!r} is only near to it."
        )
        return self._if_agreed(origin.token, question, go_on)

    def _if_agreed(
        self, token: MotionToken, question: Question, then: Callable[[], Awaitable[Response]]
    ) -> Response:
        async def go_on(answer: str) -> Response:
            return await then() if answer == "yes" else self._context.reply("okay")

        def changed() -> str | None:
            for then, now in zip(before, self._runnable, strict=True):
                if name := next((name for name in then if now.get(name) != then[name]), None):
                    return f"{name} has changed"
            return arm_changed()

        self._context.control.check(token)
        before, arm_changed = [*map(dict, self._runnable)], self._executor.arm_unchanged()
        return self._context.ask(question, go_on, changed, may_move=True, shown_to=token.sender)


async def _first(handlers: Sequence[Handler], intent: Intent, origin: Origin) -> Response | None:
    for handle in handlers:
        if response := await handle(intent, origin):
            return response
    return None
