"""Finds the object that a person's words mean, and asks when they could mean several."""

import time

from tutee.errors import TuteeError
from tutee.plans.things import appearance_of, tokens
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Run
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.questions import Question
from tutee.speech.language import Language

MAX_NAMED = 6  # in a question


class Grounding:
    def __init__(self, surroundings: Surroundings, executor: Executor, language: Language) -> None:
        self._world = surroundings.world
        self._executor = executor
        self._language = language

    def candidates(self, words: str) -> list[str]:
        return (
            [words] if words in self._world.objects else self._world.find(words, time.monotonic())
        )

    async def resolve(self, run: Run, words: str) -> str:
        found = self.candidates(words)
        if not found:
            raise TuteeError("missing_object", self._language.reply("no_such_object", target=words))
        if len(found) == 1:
            return found[0]
        named = [self._describe(name) for name in found[:MAX_NAMED]]
        text = self._language.reply("which_one", options=", ".join(named))
        reason = f"{len(found)} objects fit {words!r}."
        question = Question(text=text, reason=reason, options=[*found, "no"])
        return str(await self._executor.ask(run, question))

    def _describe(self, name: str) -> str:
        said = self._language.spoken(name)
        traits = appearance_of(name, tuple(self._world.objects[name].attributes.items())).traits
        return " ".join([*(word for word in traits if not tokens(word) <= tokens(name)), said])
