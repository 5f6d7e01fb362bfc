"""Sentences about plans: saying, showing, reading back, editing and correcting them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tutee.protocol.methods import MotionToken
from tutee.service.arm.control import Stopped
from tutee.service.dialogue.new_names import NewNames
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.service.dialogue.vocabulary import KnownNames
from tutee.service.plans.commands import PlanCommands
from tutee.service.plans.demonstrations import PlanDemonstrations
from tutee.service.plans.editor import PlanEditor, PlanSummary
from tutee.service.plans.learner import PlanLearner
from tutee.service.skills.recorder import Recorder
from tutee.speech.language import Intent, intents

BRANCH_TIMEOUT = 60.0  # seconds in which spoken steps fill the missing branch, and are not run


class _BranchQuestion(NamedTuple):
    plan: str
    at: float


@dataclass
class PlanHandler:
    """Owns the question "what should I do if ...?", which only a sentence can answer."""

    reply: ReplyTexts
    asking: DialogueQuestions
    names: KnownNames
    naming: NewNames
    end_guiding: Callable[[MotionToken], None]
    recorder: Recorder
    plan_commands: PlanCommands
    editor: PlanEditor
    learner: PlanLearner
    demonstrations: PlanDemonstrations
    _asked: _BranchQuestion | None = None

    async def handle_answer(self, intent: Intent, origin: Origin) -> Response | None:
        """Sees every sentence first, since any other sentence ends the question."""
        asked, self._asked = self._asked, None
        if response := await self._answer_limit(intent, origin):
            return response
        if asked is None or time.monotonic() > asked.at + BRANCH_TIMEOUT:
            return None
        match intent:
            case intents.No() if not self.asking.questions.list_open():
                return self.reply("okay")
            case intents.RunSkill(asked.plan):  # to try it as it is
                return None
            case intents.Otherwise(steps) | intents.RunSteps(steps):
                return self._read_back(await self.editor.otherwise([*steps], asked.plan))
            case _ if isinstance(intent, intents.Step):
                return self._read_back(await self.editor.otherwise([intent], asked.plan))
        return None

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        editor, demonstrations = self.editor, self.demonstrations
        is_showing = demonstrations.showing and self.recorder.progress.state == "none"
        match intent:
            case intents.DefinePlan(name, steps):
                known = await self.names.check(name)
                defined = await self.plan_commands.define(known or name, [*steps])
                if not known:
                    self.naming.note_new(name, "plan", origin)
                return self._read_back(editor.read(known or name), defined.notes)
            case intents.Describe(name) if name is None or name in self.plan_commands.entries:
                return self._read_back(await self.learner.ask(name))
            case intents.Otherwise(steps):
                return self._read_back(await editor.otherwise([*steps]))
            case intents.EditPlan(steps, how, step, plan):
                named = f"{step:g}" if isinstance(step, float) else step
                return self._read_back(await editor.edit([*steps], how, named, plan))
            case intents.SetDestination(things, to, relation):
                return self._read_back(await editor.correct(things, to, relation))
            case intents.Correct(intents.Choose(target)) if editor.is_correctable:
                return self._read_back(await editor.correct(None, target))
            case intents.DemonstratePlan() if demonstrations.showing:
                raise self.reply.refusal("already_showing", name=demonstrations.showing)
            case intents.DemonstratePlan(name):
                known = await self.names.check(name)
                begun = await demonstrations.begin(known or name)
                if not known:
                    self.naming.note_new(name, "plan", origin)
                watching = self.reply("watching_job", name=demonstrations.showing)
                return watching.followed_by(*begun.notes)
            case intents.AskStatus() if is_showing:
                return self.reply("watching_job", name=demonstrations.showing)
            case intents.Finish() if is_showing:
                self.end_guiding(origin.token)
                return self._read_back(await demonstrations.finish())
            case intents.Discard() if is_showing:
                await demonstrations.cancel()
                return self.reply("discarded")
        return None

    async def _answer_limit(self, intent: Intent, origin: Origin) -> Response | None:
        """The number that the learner has asked for. A small one is heard as an option."""
        match intent:
            case intents.GiveLimit(value):
                pass
            case intents.Answer(option) if option.isdecimal():
                value = float(option)
            case _:
                return None
        question, questions = self.learner.open_question, self.asking.questions
        if not question or question.options:
            return None
        if origin.question != question.question and (
            origin.question or not questions.meant_by(origin.token, [question])
        ):
            return None
        await questions.answer_and_act(question.question, value, origin.token.sender)
        return self.reply("okay")

    def _read_back(self, summary: PlanSummary, notes: Sequence[str] = ()) -> Response:
        """The plan, read back, and what the robot would like to be told about it."""
        words = " ".join([summary.words, *notes])
        if summary.question is None:
            return Response(words)
        if summary.question_id is None:
            self._asked = _BranchQuestion(summary.plan, time.monotonic())
        reply = f"{words} {summary.question}"
        return Response(reply, question=summary.question_id, expects_answer=True)

    def on_stop(self, _: Stopped) -> None:
        self._asked = None
