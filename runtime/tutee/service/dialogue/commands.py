"""Sentences that move the arm, or change how it is moving."""

import time

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.edits import rewritten
from tutee.plans.wording import worded
from tutee.service.arm.commands import ArmCommands
from tutee.service.arm.executor import Executor
from tutee.service.dialogue.turn import Context, Origin, Response
from tutee.service.plans.editing import PlanEditor
from tutee.service.plans.macros import Macros
from tutee.speech.language import Intent, intents

SLOWEST, FASTEST = 0.1, 4.0
HASTE_LASTS = 60.0  # seconds for which "faster", said at rest, waits for a run


class Commands:
    def __init__(
        self,
        context: Context,
        executor: Executor,
        arm: ArmCommands,
        macros: Macros,
        plans: PlanEditor,
    ) -> None:
        self._context, self._reply, self._executor = context, context.reply, executor
        self._arm, self._macros, self._plans = arm, macros, plans
        self._last: s.Steps = ()
        self._last_run: str | None = None  # the newest run when those were asked for
        self._pace, self._paced_at = 1.0, 0.0  # for the next run

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.Gripper(opening):
                gripped = await self._arm.grip(opening, token=origin.token)
                self._last, self._last_run = (intent,), self._executor.recent.last_id
                return self._reply("grasped_nothing" if gripped.grip == "empty" else "okay")
            case intents.Run() | intents.GoTo() | intents.Move() | intents.Put():
                return await self._start(origin, (intent,))
            case intents.Sequence(steps):
                return await self._start(origin, steps)
            case intents.Answer(option) if self._macros.knows(option):
                return await self._start(origin, (s.Run(option),))
            case intents.Correct(instead) if isinstance(instead, intents.Step):
                if self._executor.current:
                    self._context.control.check(origin.token)
                    self._executor.abort(self._executor.current, "It was corrected.")
                return await self._start(origin, (instead,))
            case intents.Again() if self._executor.recent.last_id != self._last_run:
                raise self._context.refusal("not_mine_to_repeat")
            case intents.Again(speed, times) if self._last:
                return await self._start(origin, self._last, speed, times)
            case intents.Again():
                raise self._context.refusal("nothing_to_repeat")
            case intents.Pace(speed):
                return self._change_pace(speed)
            case intents.Pause():
                self._executor.pause()
                return self._reply("paused")
            case intents.Resume():
                self._context.let_go(origin.token)
                if self._plans.can_resume and not self._executor.paused:
                    return self._context.begun(await self._plans.resume(token=origin.token), "okay")
                await self._executor.resume(token=origin.token)
                return self._reply("okay")
        return None

    async def _start(
        self, origin: Origin, steps: s.Steps, speed: float = 1.0, times: int = 1
    ) -> Response:
        self._context.let_go(origin.token)
        speed *= self._next_pace()
        paced = rewritten(steps, lambda _, step: [_paced(step, speed)])
        started = await self._macros.start(origin.token, what := worded(steps)[:200], paced * times)
        self._last, self._last_run, self._pace = steps, started.run, 1.0
        is_nudge = len(steps) == 1 and isinstance(steps[0], s.Move | s.GoTo)
        return self._context.begun(started, "okay" if is_nudge else "running", name=what)

    def _next_pace(self) -> float:
        """Whoever comes later must not be surprised by another's "faster"."""
        is_stale = time.monotonic() > self._paced_at + HASTE_LASTS
        return min(self._pace, 1.0) if is_stale else self._pace

    def _change_pace(self, factor: float) -> Response:
        run = self._executor.current or self._executor.paused
        if run is None:
            self._pace, self._paced_at = _bounded(self._next_pace() * factor), time.monotonic()
            return self._reply("pace_next")
        wanted = _bounded(run.speed * factor)
        if run.has_arm and self._executor.set_speed(wanted) < wanted:
            return self._reply("pace_limit")
        run.speed = wanted
        return self._reply("okay")


def _bounded(speed: float) -> float:
    return min(max(speed, SLOWEST), FASTEST)


def _paced(step: s.Step, factor: float) -> s.Step:
    if isinstance(step, s.Run | s.GoTo | s.Put):
        return structs.replace(step, speed=_bounded(step.speed * factor))
    return step
