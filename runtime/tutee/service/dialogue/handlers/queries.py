"""Sentences that ask the robot what it knows, what it is doing and what happened."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec import structs

from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.core.questions import Question
from tutee.service.dialogue.handlers.objects import follows
from tutee.service.dialogue.questions import ONLY_ANSWERS, DialogueQuestions
from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.service.dialogue.vocabulary import KnownNames
from tutee.service.skills.commands import SkillCommands
from tutee.service.skills.recorder import Recorder
from tutee.speech.language import Intent, intents

MAX_LISTED = 15
BRAKING_TIMEOUT = 1.0  # seconds


@dataclass
class QueryHandler:
    reply: ReplyTexts
    asking: DialogueQuestions
    names: KnownNames
    control: Control
    executor: Executor
    recorder: Recorder
    skills: SkillCommands
    is_watching_job: Callable[[], bool]

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        question = self.asking.current()
        match intent:
            case _ if question and isinstance(intent, ONLY_ANSWERS):
                return Response.asking(question)
            case intents.ListNames("objects"):
                seen = ", ".join(sorted(self.names.world.visible(time.monotonic()))[:MAX_LISTED])
                return self.reply("in_sight", names=seen) if seen else self.reply("none_in_sight")
            case intents.ListNames(of):
                return self._inventory(of)
            case intents.Describe(str(name)):
                facts = await self.skills.get(name)
                seconds = f"{facts.duration:.2g}" if facts.duration < 10 else round(facts.duration)
                said = self.reply("skill_is", name=name, seconds=seconds, count=len(facts.demos))
                return said.followed_by(*follows(self.reply, facts.frames))
            case intents.AskHelp():
                return self._help(question)
            case intents.Thank():
                return self.reply("welcome")
            case intents.AskStatus():
                return self._status(question)
            case intents.Explain():
                if run := self.executor.current:  # after a stop, it may still be braking
                    with suppress(TimeoutError):
                        await asyncio.wait_for(run.ended.wait(), BRAKING_TIMEOUT)
                return self._last_outcome()
        return None

    def _inventory(self, of: str) -> Response:
        vocabulary = self.names.vocabulary()
        names = getattr(vocabulary, of) + (vocabulary.macros if of == "skills" else [])
        if not names:
            return self.reply("no_skills" if of == "skills" else "none_known")
        key = "known" if len(names) <= MAX_LISTED else "known_many"
        return self.reply(key, names=", ".join(sorted(names)[:MAX_LISTED]), count=len(names))

    def _help(self, question: Question | None) -> Response:
        state, recording = self.control.condition.state, self.recorder.progress.state
        if question and question.options:
            options = ", or ".join(question.options[:MAX_LISTED])
            text = self.reply("help_question", text=question.text, options=options).reply
            return Response(text, question=question.question)
        moments = {
            "fault": state == "fault",
            "disabled": state == "disabled",
            "recording": recording == "on",
            "naming": recording != "none",
            "paused": self.executor.paused is not None,
            "running": self.executor.current is not None,
            "showing": self.is_watching_job(),
            "guiding": state == "guiding",
        }
        if moment := next((moment for moment, is_now in moments.items() if is_now), None):
            return self.reply(f"help_{moment}")
        if skills := self.names.vocabulary().skills:
            return self.reply("help_idle", name=self.names.language.spoken(skills[-1]))
        return self.reply("help_untaught")

    def _status(self, question: Question | None) -> Response:
        state, reason = structs.astuple(self.control.condition)
        if question:
            return Response.asking(question)
        if self.recorder.progress.state != "none":
            return self.reply("recording" if self.recorder.progress.state == "on" else "ask_name")
        if self.executor.current:
            return self.reply("running", name=self.executor.current.summary.what)
        if self.executor.paused:
            return self.reply("paused")
        return self.reply("idle" if state in ("holding", "moving") else state, reason=reason)

    def _last_outcome(self) -> Response:
        state, reason = structs.astuple(self.control.condition)
        ended = [run for run in self.executor.recent.list_all() if run.has_ended]
        if state == "fault":
            return self.reply("fault", reason=reason)
        if self.executor.current and not (ended and ended[-1].went_wrong):
            return self._status(None)
        if not ended:
            return self.reply("nothing_happened")
        last = ended[-1]
        key = "finished" if last.outcome == "done" else "unfinished"
        return self.reply(key, name=last.what, reason=last.reason)
