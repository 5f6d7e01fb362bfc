"""Sentences that improve a skill without showing it again: practice and advice."""

from tutee.service.arm.executor import Executor
from tutee.service.dialogue.turn import Context, Origin, Response
from tutee.service.skills.practice.advising import Advice
from tutee.service.skills.practice.practising import Practice
from tutee.speech.language import Intent, intents


class Improving:
    def __init__(
        self, context: Context, executor: Executor, practice: Practice, advice: Advice
    ) -> None:
        self._context, self._executor, self._practice, self._advice = (
            context,
            executor,
            practice,
            advice,
        )

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        context, practice = self._context, self._practice
        match intent:
            case intents.Practise(name, judge):
                context.let_go(origin.token)
                return context.begun(
                    await practice.start(name, judge, token=origin.token), "practising", name=name
                )
            case intents.Enough():
                return Response((await practice.finish()).text)
            case intents.Finish() if practice.practising:
                return Response((await practice.finish()).text)
            case intents.Resume() if not self._executor.paused and await self._was_cut_short():
                context.let_go(origin.token)
                return context.begun(await practice.resume(token=origin.token), "okay")
            case intents.Advise(change, where, distance, degree, name):
                advised = await self._advice.advise(change, where, distance, name, degree)
                return Response(advised.text)
        return None

    async def _was_cut_short(self) -> bool:
        """Whether practice was the last thing that ran, and has come to no result."""
        progress, recent = await self._practice.get(), self._executor.recent.list_all()
        is_last = bool(recent) and recent[-1].run == progress.run
        return is_last and not progress.running and not progress.result
