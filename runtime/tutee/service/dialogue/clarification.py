"""What the robot asks about a sentence that it did not understand, or may have misheard."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from tutee.errors import TuteeError
from tutee.service.arm.control import Control, Stopped
from tutee.service.arm.executor import Executor
from tutee.service.core.questions import Question
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.speech.language import Intent, Language, Vocabulary, intents
from tutee.speech.language.gaps import Gap, find_gap, part_before
from tutee.speech.language.nearest_sentence import nearest_sentence

Act = Callable[[Intent, Origin], Awaitable[Response]]

MAX_UNKNOWN_WORDS = 5  # that are worth naming
MAX_GUESSED_WORDS = 5  # in a gap; more may be two steps, of which a guess would lose one
GAP_TIMEOUT = 20.0  # seconds in which a step fills a program's gap, and is not run by itself
# Little is lost if one of these was misheard.
HARMLESS = (
    *(intents.Pause, intents.No, intents.Finish, intents.AskHelp, intents.Thank),
    *(intents.ListNames, intents.Describe, intents.AskStatus, intents.Explain),
)


class _OpenGap(NamedTuple):
    gap: Gap
    origin: Origin  # of the program, so that a stop since then voids it
    is_trusted: bool  # whether the other parts need no confirming
    until: float


@dataclass
class Clarification:
    """Owns the program that waits for its missing part. Nothing moves here without an answer."""

    language: Language
    reply: ReplyTexts
    vocabulary: Callable[[], Vocabulary]
    asking: DialogueQuestions
    control: Control
    executor: Executor
    phrasings: Phrasings
    runnable: Sequence[Mapping[str, object]]  # a question lapses when one of these entries changes
    act: Act
    _open_gap: _OpenGap | None = None
    _last_offer: str | None = None  # the id of the question

    async def about_text(self, origin: Origin, text: str, is_typed: bool) -> Response:
        """For text that was typed and is no sentence, or was heard outside the grammar."""
        language, vocabulary = self.language, self.vocabulary()
        if not is_typed and (intent := await self.parse(text)):
            return await self._did_you_say(origin, text, intent)
        is_offered = (asked := self.asking.current()) and asked.question == self._last_offer
        if is_offered and language.negates(text):  # or a later "okay" would accept the offer
            return await self.act(intents.No(), origin)
        if gap := await asyncio.to_thread(find_gap, language, text, vocabulary):
            return await self.about_gap(origin, gap, is_trusted=is_typed)
        guess = await asyncio.to_thread(language.suggest, text, vocabulary)
        if (
            isinstance(guess, intents.RunSkill)
            and guess.target
            and not await self.parse(self.language.wording.steps([guess]))
        ):
            raise self.reply.refusal("no_such_object", target=guess.target)
        if guess := guess or await self._chosen_object(text):
            return self.about_guess(origin, text, guess)
        raise TuteeError(
            "not_understood", await asyncio.to_thread(self._hint, text, vocabulary, is_typed)
        )

    def about_guess(self, origin: Origin, text: str, guess: Intent) -> Response:
        """Asks "do you mean ...?". A yes does that, and teaches the wording."""

        async def on_yes() -> Response:
            if isinstance(guess, intents.LOOSE_ORDERS) and await self.parse(text) is None:
                phrase = await asyncio.to_thread(self.language.phrase_in, text, self.vocabulary())
                # How often is said anew each time.
                is_run = isinstance(guess, intents.RunSkill)
                once = structs.replace(guess, times=1) if is_run else guess
                await self.phrasings.learn(phrase, self.language.wording.steps([once]))
            return await self.act(guess, origin)

        if isinstance(guess, intents.Step | intents.RunSteps):
            meant = self.language.wording.steps(
                guess.steps if isinstance(guess, intents.RunSteps) else [guess]
            )
        else:
            meant = f"the {guess.target}" if isinstance(guess, intents.Choose) else text
        words = self.language.reply("did_you_mean", name=meant)
        return self._confirm(origin, words, f"{text!r} is only near to it.", on_yes)

    async def about_gap(self, origin: Origin, gap: Gap, is_trusted: bool) -> Response:
        """Asks about one part of a program, with a guess if there is one."""
        last = part_before(self.language, gap)
        where = self.language.reply("gap_after" if last else "gap_first", part=last)

        async def ask_for_it() -> Response:
            self._open_gap = _OpenGap(gap, origin, is_trusted, time.monotonic() + GAP_TIMEOUT)
            return Response(self.language.reply("gap", where=where), expects_step=True)

        guess = gap.guess or await self._guess_for(gap)
        if not (guess and (intent := await self.parse(gap.filled(guess)))):
            return await ask_for_it()
        if not is_trusted:
            return await self._did_you_say(origin, gap.filled(guess), intent)
        words = self.language.reply("gap_guess", part=guess, where=where)
        reason = "The rest was understood."
        return self._confirm(origin, words, reason, lambda: self.act(intent, origin), ask_for_it)

    async def fill_gap(self, origin: Origin, text: str, intent: Intent) -> Response | None:
        """Sees every sentence first, since any other sentence ends the question."""
        waiting = self._open_gap
        if waiting is None or waiting.origin.token.sender != origin.token.sender:
            return None
        self._open_gap = None
        if time.monotonic() > waiting.until:
            return None
        if isinstance(intent, intents.No):
            return self.reply("okay")
        if not isinstance(intent, intents.Step | intents.RunSteps):
            return None
        program = waiting.gap.filled(self.language.without_frame(text))
        if (whole := await self.parse(program)) is None:
            raise self.reply.refusal("not_understood")
        if waiting.is_trusted:
            return await self.act(whole, waiting.origin)
        return await self._did_you_say(waiting.origin, program, whole)

    def on_stop(self, _: Stopped) -> None:
        self._open_gap = None

    async def parse(self, text: str) -> Intent | None:
        return await asyncio.to_thread(self.language.parse, text, self.vocabulary(), casual=True)

    async def _guess_for(self, gap: Gap) -> str | None:
        if len(gap.heard.split()) > MAX_GUESSED_WORDS:
            return None
        step = await asyncio.to_thread(self.language.suggest, gap.heard, self.vocabulary())
        # Its words would not say how fast it is.
        is_plain = isinstance(step, intents.RunSkill | intents.GoTo) and step.speed == 1
        return (
            self.language.wording.steps([step])
            if isinstance(step, intents.Step) and is_plain
            else None
        )

    async def _chosen_object(self, text: str) -> intents.Choose | None:
        """A loose answer to "which one?"."""
        if self.asking.current() is None or not self.language.may_be_order(text):
            return None
        thing = await asyncio.to_thread(self.language.thing_in, text, self.vocabulary())
        return intents.Choose(thing) if thing else None

    def _hint(self, text: str, vocabulary: Vocabulary, is_typed: bool) -> str:
        # The unknown words in speech are mostly misheard ones.
        words = self.language.unknown_words(text, vocabulary) if is_typed else []
        key = "strange_words" if 0 < len(words) <= MAX_UNKNOWN_WORDS else "not_understood"
        reply = self.language.reply(key, words=", ".join(words))
        if self.language.negates(text):  # the nearest sentence would say the opposite
            return reply
        if nearest := nearest_sentence(self.language, text, vocabulary):
            return f"{reply} {self.language.reply('nearest', sentence=nearest)}"
        return reply

    async def _did_you_say(self, origin: Origin, text: str, intent: Intent) -> Response:
        if isinstance(intent, HARMLESS):
            return await self.act(intent, origin)
        words = self.language.reply("did_you_say", text=text)
        return self._confirm(
            origin, words, "It may have been misheard.", lambda: self.act(intent, origin)
        )

    def _confirm(
        self,
        origin: Origin,
        text: str,
        reason: str,
        on_yes: Callable[[], Awaitable[Response]],
        on_no: Callable[[], Awaitable[Response]] | None = None,
    ) -> Response:
        async def on_answer(answer: str) -> Response:
            chosen = on_yes if answer == "yes" else on_no
            return await chosen() if chosen else self.reply("okay")

        def changed() -> str | None:
            for then, now in zip(before, self.runnable, strict=True):
                if name := next((name for name in then if now.get(name) != then[name]), None):
                    return f"{name} has changed"
            return arm_changed()

        self.control.check(origin.token)
        before, arm_changed = [*map(dict, self.runnable)], self.executor.arm_unchanged()
        question, asker = Question(text=text, reason=reason), origin.token.sender
        response = self.asking.ask(question, on_answer, changed, may_move=True, shown_to=asker)
        self._last_offer = response.question
        return response
