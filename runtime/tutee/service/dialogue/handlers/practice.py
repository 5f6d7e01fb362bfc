"""Sentences that improve a skill without showing it again: practice, advice, praise and force."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from tutee.protocol.methods import MotionToken
from tutee.service.arm.executor import Executor
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import Origin, Response
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.force import ForceCommands
from tutee.service.skills.practice.advice import Advice
from tutee.service.skills.practice.runner import Practice
from tutee.speech.language import Intent, intents

JUDGED_WITHIN = 60.0  # seconds after a run, in which "good" or "bad" is about it


@dataclass
class PracticeHandler:
    asking: DialogueQuestions
    end_guiding: Callable[[MotionToken], None]
    executor: Executor
    practice: Practice
    advice: Advice
    force: ForceCommands
    familiarity: Familiarity

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        practice = self.practice
        match intent:
            case intents.Practise(name, judge):
                self.end_guiding(origin.token)
                started = await practice.start(name, judge, token=origin.token)
                return self.asking.about_run(started, "practising", name=name)
            case intents.EndPractice():
                return Response((await practice.finish()).text)
            case intents.Finish() if practice.practising:
                return Response((await practice.finish()).text)
            case intents.Resume() if not self.executor.paused and await self._was_interrupted():
                self.end_guiding(origin.token)
                return self.asking.about_run(await practice.resume(token=origin.token), "okay")
            case intents.Advise(change, where, distance, degree, name):
                advised = await self.advice.advise(change, where, distance, name, degree)
                return Response(advised.text)
            case intents.AskWhereToShow(name):
                return Response((await self.advice.advise(skill=name)).text)
            case intents.Feedback(good) if self._has_just_played():
                await self.familiarity.judge_last(good)
                return self.asking.reply("noted")
            case intents.Press(newtons, pressure, degree, name):
                return Response((await self.force.press(name, newtons, pressure, degree)).text)
        return None

    def _has_just_played(self) -> bool:
        """Whether the last thing that moved was a skill, and that has ended."""
        is_recent = time.monotonic() < self.familiarity.last_ended_at + JUDGED_WITHIN
        recent = self.executor.recent.list_all()
        return is_recent and recent[-1].has_ended and recent[-1].skill is not None

    async def _was_interrupted(self) -> bool:
        """Whether practice was the last thing that ran, and has come to no result."""
        progress, recent = await self.practice.get(), self.executor.recent.list_all()
        is_last = bool(recent) and recent[-1].run == progress.run
        return is_last and not progress.running and not progress.result
