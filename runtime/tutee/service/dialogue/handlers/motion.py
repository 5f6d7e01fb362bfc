"""Sentences that move the arm, or change how it is moving."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.edits import rewritten
from tutee.protocol.methods import MotionToken
from tutee.service.arm.commands import ArmCommands
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.service.plans.commands import PlanCommands
from tutee.service.plans.runner import PlanRunner
from tutee.speech.language import Intent, intents

SLOWEST, FASTEST = 0.1, 4.0
FASTER_TIMEOUT = 60.0  # seconds for which "faster", said at rest, waits for a run
SimpleStep = s.Move | s.Touch | s.GoTo | s.Wait | s.SetSignal  # the reply does not repeat these


@dataclass
class MotionHandler:
    """Owns the last steps that were asked for, to repeat them, and the next run's speed."""

    reply: ReplyTexts
    asking: DialogueQuestions
    end_guiding: Callable[[MotionToken], None]
    control: Control
    executor: Executor
    arm: ArmCommands
    plan_commands: PlanCommands
    plan_runner: PlanRunner
    _last_steps: s.Steps = ()
    _last_run: str | None = None  # the newest run when those were asked for
    _speed: float = 1.0  # for the next run
    _speed_set_at: float = 0.0

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.Wait() if (
                self.executor.current and not self.executor.current.summary.question
            ):
                self.executor.pause()  # whoever says "wait" to a moving arm wants it to be still
                return self.reply("paused")
            case intents.Gripper(opening):
                gripped = await self.arm.grip(opening, token=origin.token)
                self._last_steps, self._last_run = (intent,), self.executor.recent.last_id
                return self.reply("grasped_nothing" if gripped.grip == "empty" else "okay")
            case (
                intents.RunSkill()
                | intents.GoTo()
                | intents.Move()
                | intents.Touch()
                | intents.Put()
                | intents.Wait()
                | intents.SetSignal()
            ):
                return await self._start(origin, (intent,))
            case intents.RunSteps(steps):
                return await self._start(origin, steps)
            case intents.Answer(option) if self.plan_commands.knows(option):
                return await self._start(origin, (s.Run(option),))
            case intents.Correct(instead) if isinstance(instead, intents.Step):
                if self.executor.current:
                    self.control.check(origin.token)
                    self.executor.abort(self.executor.current, "It was corrected.")
                return await self._start(origin, (instead,))
            case intents.Again() if self.executor.recent.last_id != self._last_run:
                raise self.reply.refusal("not_mine_to_repeat")
            case intents.Again(speed, times) if self._last_steps:
                return await self._start(origin, self._last_steps, speed, times)
            case intents.Again():
                raise self.reply.refusal("nothing_to_repeat")
            case intents.ChangeSpeed(speed):
                return self._change_speed(speed)
            case intents.Pause():
                self.executor.pause()
                return self.reply("paused")
            case intents.Resume():
                self.end_guiding(origin.token)
                if self.plan_runner.can_resume and not self.executor.paused:
                    return self.asking.about_run(
                        await self.plan_runner.resume(token=origin.token), "okay"
                    )
                await self.executor.resume(token=origin.token)
                return self.reply("okay")
        return None

    async def _start(
        self, origin: Origin, steps: s.Steps, speed: float = 1.0, times: int = 1
    ) -> Response:
        self.end_guiding(origin.token)
        speed *= self._next_speed()
        scaled = rewritten(steps, lambda _, step: [_at_speed(step, speed)])
        what = self.plan_commands.say.steps(steps)[: s.MAX_CHARACTERS]
        started = await self.plan_commands.start(origin.token, what, scaled * times)
        self._last_steps, self._last_run, self._speed = steps, started.run, 1.0
        is_simple = len(steps) == 1 and isinstance(steps[0], SimpleStep)
        return self.asking.about_run(started, "okay" if is_simple else "running", name=what)

    def _next_speed(self) -> float:
        """Whoever comes later must not be surprised by another's "faster"."""
        is_stale = time.monotonic() > self._speed_set_at + FASTER_TIMEOUT
        return min(self._speed, 1.0) if is_stale else self._speed

    def _change_speed(self, factor: float) -> Response:
        run = self.executor.current or self.executor.paused
        if run is None:
            self._speed = _clamped(self._next_speed() * factor)
            self._speed_set_at = time.monotonic()
            return self.reply("pace_next")
        wanted = _clamped(run.speed * factor)
        if run.has_arm and self.executor.set_speed(wanted) < wanted:
            return self.reply("pace_limit")
        run.speed = wanted
        return self.reply("okay")


def _clamped(speed: float) -> float:
    return min(max(speed, SLOWEST), FASTEST)


def _at_speed(step: s.Step, factor: float) -> s.Step:
    if isinstance(step, s.WithSpeed):
        return structs.replace(step, speed=_clamped(step.speed * factor))
    return step
