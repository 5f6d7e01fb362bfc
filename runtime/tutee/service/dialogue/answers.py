"""Sentences that answer the robot's questions, and that ask it some."""

import asyncio
from contextlib import suppress

from msgspec import structs

from tutee.service.arm.executor import Executor
from tutee.service.core.questions import Question
from tutee.service.dialogue.turn import Context, Origin, Response
from tutee.service.plans.grounding import Grounding
from tutee.service.skills.commands import SkillCommands
from tutee.speech.language import Intent, intents

MOST_LISTED = 15
BRAKING = 1.0  # seconds
ONLY_ANSWERS = (intents.Yes, intents.No, intents.Choose, intents.Answer)


class Answers:
    def __init__(
        self, context: Context, executor: Executor, grounding: Grounding, skills: SkillCommands
    ) -> None:
        self._context, self._reply = context, context.reply
        self._control, self._recorder = context.control, context.recorder
        self._executor, self._grounding, self._skills = executor, grounding, skills

    async def answer(self, intent: Intent, origin: Origin) -> Response | None:
        questions = self._context.questions
        options = {each.question: self._option(intent, each) for each in questions.list_open()}
        fitting = [each for each in questions.list_open() if options[each.question]]
        if origin.question:
            question = next((each for each in fitting if each.question == origin.question), None)
        else:
            question = questions.meant_by(origin.token, fitting)
        if not (question and (option := options[question.question])):
            if not (fitting and isinstance(intent, ONLY_ANSWERS)):
                return None
            reply = self._context.language.reply("question_changed", text=fitting[-1].text)
            return Response(reply, question=fitting[-1].question, refused="question_changed")
        response = await self._context.answer(question, option)
        return self._reply("show_me") if isinstance(intent, intents.Guide) else response

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        question = self._question()
        match intent:
            case _ if question and isinstance(intent, ONLY_ANSWERS):
                return Response(question.text, question=question.question)
            case intents.Inventory(of):
                return self._inventory(of)
            case intents.Describe(str(name)):
                facts = await self._skills.get(name)
                seconds = f"{facts.duration:.2g}" if facts.duration < 10 else round(facts.duration)
                return self._reply("skill_is", name=name, seconds=seconds, count=len(facts.demos))
            case intents.Status():
                return self._doing(question)
            case intents.Explain():
                if run := self._executor.current:  # after a stop, it may still be braking
                    with suppress(TimeoutError):
                        await asyncio.wait_for(run.ended.wait(), BRAKING)
                return self._happened()
        return None

    def _question(self) -> Question | None:
        """The one that the person was told of, or else the newest."""
        questions = self._context.questions.list_open()
        told = [each for each in questions if each.question == self._context.put]
        return (told or questions)[-1] if questions else None

    def _option(self, intent: Intent, question: Question) -> str | None:
        meant = intent.instead if isinstance(intent, intents.Correct) else intent
        match meant:
            case intents.Yes() | intents.No():
                found = [meant.kind]
            case intents.Answer(option) | intents.Run(option):
                found = [option]
            case intents.Again() if meant == intents.Again():
                found = ["again"]
            case intents.Guide():
                found = ["show"]
            case intents.Feedback(good):  # of the trial just seen
                found = ["second" if good else "first"]
            case intents.Choose(target):
                found = self._grounding.candidates(target)
            case _:
                found = []
        fitting = [each for each in found if each in question.options]
        return fitting[0] if len(fitting) == 1 else None

    def _inventory(self, of: str) -> Response:
        vocabulary = self._context.vocabulary()
        names = getattr(vocabulary, of) + (vocabulary.macros if of == "skills" else [])
        if not names:
            return self._reply("no_skills" if of == "skills" else "none_known")
        key = "known" if len(names) <= MOST_LISTED else "known_many"
        return self._reply(key, names=", ".join(sorted(names)[:MOST_LISTED]), count=len(names))

    def _doing(self, question: Question | None) -> Response:
        state, reason = structs.astuple(self._control.condition)
        if question:
            return Response(question.text, question=question.question)
        if self._recorder.progress.state != "none":
            return self._reply("recording" if self._recorder.progress.state == "on" else "ask_name")
        if self._executor.current:
            return self._reply("running", name=self._executor.current.summary.what)
        if self._executor.paused:
            return self._reply("paused")
        return self._reply("idle" if state in ("holding", "moving") else state, reason=reason)

    def _happened(self) -> Response:
        state, reason = structs.astuple(self._control.condition)
        ended = [run for run in self._executor.recent.list_all() if run.has_ended]
        if state == "fault":
            return self._reply("fault", reason=reason)
        if self._executor.current and not (ended and ended[-1].went_wrong):
            return self._doing(None)
        if not ended:
            return self._reply("nothing_happened")
        last = ended[-1]
        key = "finished" if last.outcome == "done" else "unfinished"
        return self._reply(key, name=last.what, reason=last.reason)
