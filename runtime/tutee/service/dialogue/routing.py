"""Passes an intent to the handler that deals with it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from tutee.service.arm.control import Control
from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.speech.language import Intent, intents

Handler = Callable[[Intent, Origin], Awaitable[Response | None]]


@dataclass
class Routing:
    """Handlers are tried in order, and the first that responds has dealt with the intent."""

    reply: ReplyTexts
    control: Control
    answer_handlers: Sequence[Handler]  # only these see what was said without the wake word
    request_handlers: Sequence[Handler]

    async def answer(self, intent: Intent, origin: Origin) -> Response | None:
        return await _first_response(self.answer_handlers, intent, origin)

    async def act(self, intent: Intent, origin: Origin) -> Response:
        if isinstance(intent, intents.Stop):
            self.control.stop()
            return self.reply("stopped")
        handlers = [*self.answer_handlers, *self.request_handlers]
        if response := await _first_response(handlers, intent, origin):
            return response
        is_feedback = isinstance(intent, intents.Feedback | intents.Correct)
        raise self.reply.refusal("nothing_to_judge" if is_feedback else "no_question")


async def _first_response(
    handlers: Sequence[Handler], intent: Intent, origin: Origin
) -> Response | None:
    for handle in handlers:
        if response := await handle(intent, origin):
            return response
    return None
