"""Sentences about plans: saying, showing, reading back, editing and correcting them."""

import time
from typing import NamedTuple

from tutee.service.arm.control import Stopped
from tutee.service.dialogue.turn import Context, Origin, Response
from tutee.service.plans.demonstrations import Jobs
from tutee.service.plans.editing import PlanEditor, Told
from tutee.service.plans.macros import Macros
from tutee.speech.language import Intent, intents

PATIENCE = 60.0  # seconds for which steps answer "what should I do if ...?", and are not done


class _Asked(NamedTuple):
    plan: str
    at: float


class Programs:
    def __init__(self, context: Context, macros: Macros, plans: PlanEditor, jobs: Jobs) -> None:
        self._context, self._reply = context, context.reply
        self._macros, self._plans, self._jobs = macros, plans, jobs
        self._asked: _Asked | None = None
        context.events.subscribe(Stopped, self._drop_question)

    async def fill_branch(self, intent: Intent, origin: Origin) -> Response | None:
        """Sees every sentence first, since any other sentence ends the question."""
        asked, self._asked = self._asked, None
        if asked is None or time.monotonic() > asked.at + PATIENCE:
            return None
        match intent:
            case intents.No() if not self._context.questions.list_open():
                return self._reply("okay")
            case intents.Run(asked.plan):  # to try it as it is
                return None
            case intents.Otherwise(steps) | intents.Sequence(steps):
                return self._tell(await self._plans.otherwise([*steps], asked.plan))
            case _ if isinstance(intent, intents.Step):
                return self._tell(await self._plans.otherwise([intent], asked.plan))
        return None

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        plans, jobs = self._plans, self._jobs
        is_showing = jobs.showing and self._context.recorder.progress.state == "none"
        match intent:
            case intents.Define(name, steps):
                name = await self._context.checked(name) or name
                await self._macros.define(name, [*steps])
                return self._tell(plans.read(name))
            case intents.Describe(name) if name is None or name in self._macros.entries:
                return self._tell(plans.read(name))
            case intents.Otherwise(steps):
                return self._tell(await plans.otherwise([*steps]))
            case intents.Edit(steps, how, step, plan):
                named = f"{step:g}" if isinstance(step, float) else step
                return self._tell(await plans.edit([*steps], how, named, plan))
            case intents.Belong(things, to, relation):
                return self._tell(await plans.correct(things, to, relation))
            case intents.Correct(intents.Choose(target)) if plans.is_correctable:
                return self._tell(await plans.correct(None, target))
            case intents.Show() if jobs.showing:
                raise self._context.refusal("already_showing", name=jobs.showing)
            case intents.Show(name):
                await jobs.begin(await self._context.checked(name) or name)
                return self._reply("watching_job", name=jobs.showing)
            case intents.Status() if is_showing:
                return self._reply("watching_job", name=jobs.showing)
            case intents.Finish() if is_showing:
                self._context.let_go(origin.token)
                return self._tell(await jobs.finish())
            case intents.Discard() if is_showing:
                await jobs.cancel()
                return self._reply("discarded")
        return None

    def _tell(self, told: Told) -> Response:
        """The plan, read back, and what the robot would like to be told about it."""
        if told.question is None:
            return Response(told.words)
        reply = f"{told.words} {told.question}"
        for question in self._context.questions.list_open():
            if question.text == told.question:
                return Response(reply, question=question.question)
        self._asked = _Asked(told.plan, time.monotonic())
        return Response(reply, asks=True)

    def _drop_question(self, _stop: Stopped) -> None:
        self._asked = None
