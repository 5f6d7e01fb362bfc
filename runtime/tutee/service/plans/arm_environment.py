"""Carries out a plan's actions on the arm, and puts the interpreter's questions to the teacher."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import assert_never

from tutee.errors import DeclinedError, InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.environment import ActionFailedError, Published
from tutee.plans.recovery import Failure
from tutee.plans.situation import Roles, Situation
from tutee.plans.wording import Wording
from tutee.protocol import DIRECTIONS
from tutee.service.arm.executor import Executor
from tutee.service.arm.moves import Moves
from tutee.service.arm.run import Run
from tutee.service.arm.surroundings import DRIFT
from tutee.service.arm.touch import GuardedMoves
from tutee.service.core.questions import LapsedError, Premise, Question
from tutee.service.plans.grounding import Grounding
from tutee.service.plans.signals import Signals
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.invocation import SkillRequest
from tutee.service.skills.playback import MISSES, Playback
from tutee.service.skills.situation_observer import SituationObserver
from tutee.text import the
from tutee.world import World

FAR = 0.25  # metres: a longer move may have been misheard
OPTIONS = ("again", "skip", "show", "no")


@dataclass(frozen=True)
class ArmEnvironment:
    """The interpreter's `Environment` for one run. A failed single action ends the run."""

    executor: Executor
    playback: Playback
    moves: Moves
    guarded_moves: GuardedMoves
    grounding: Grounding
    observer: SituationObserver
    actions: ActionRecorder
    signals: Signals
    world: World
    say: Wording
    run: Run
    is_single_action: bool
    before_step: Callable[[str], Awaitable[None]] | None = None  # given the step's number
    on_show: Callable[[Failure], None] = lambda _: None  # the teacher will show the way out
    _missed: set[tuple[str, str | None]] = field(default_factory=set)  # each step and its target

    def observe(self) -> Situation:
        return self.observer.observe()

    def now(self) -> float:
        return time.monotonic()

    def published(self, test: s.Condition, roles: Roles) -> Published:
        """What is on what, or in view, is not published as such, so it always counts."""
        if isinstance(test, s.Reads):
            reading = self.world.features[test.feature]
            return Published(reading.at, reading.changed_at)
        names = self.observe().find(test.thing, roles) if isinstance(test, s.Is) else ()
        times = (self.world.objects[name].at for name in names if name in self.world.objects)
        return Published(max(times, default=math.inf))

    async def wait(self, step: str, wait: s.Wait, is_over: Callable[[], bool]) -> bool:
        await self._begin(step)
        if wait.seconds:
            end = self.now() + wait.seconds
            await self.executor.idle(self.run, lambda: self.now() >= end)
        elif not await self.executor.idle(self.run, is_over, wait.timeout):
            return False
        self.actions.record(wait)
        return True

    async def act(self, step: str, actions: Sequence[s.Action]) -> None:
        await self._begin(step)
        match action := actions[0]:
            case s.Run():
                await self._play(step, [each for each in actions if isinstance(each, s.Run)])
            case s.GoTo(place, speed):
                await self.moves.go_to(self.run, place, speed)
            case s.Gripper(opening):
                await self.executor.grip(self.run, opening)
            case s.Move():
                await self._nudge(action)
            case s.Touch(direction, force):
                await self.guarded_moves.touch(self.run, DIRECTIONS[direction], force)
                self.actions.record(action)
            case s.SetSignal(signal, on):
                await self.executor.idle(self.run, lambda: True)
                self.signals.set(signal, on)
                self.actions.record(action)
            case s.Wait():
                raise AssertionError("a wait goes to `wait`")
            case _:
                assert_never(action)

    async def offer_signals(self, were_on: set[str]) -> None:
        """Asks about each that a stop has cleared. To set one again might start a machine twice,
        and to go on without it might leave a clamp open."""
        for signal in sorted(were_on.difference(self.signals.list_on())):
            if await self.confirm(self.say("set_again", signal=signal), s.SetSignal(signal)):
                self.signals.set(signal, on=True)
            else:
                were_on.discard(signal)

    async def _begin(self, step: str) -> None:
        """It always yields, so that a stop is never kept waiting."""
        await (self.before_step(step) if self.before_step else asyncio.sleep(0))

    async def _play(self, step: str, skills: list[s.Run]) -> None:
        requests = [
            SkillRequest(
                each.name,
                speed=each.speed,
                at=str(each.target) if each.target else None,
                shift=each.shift,
            )
            for each in skills
        ]
        if self.is_single_action:
            await self.playback.play_alone(self.run, requests)
            return
        # After a recovery or the teacher's "again", the step has had its one unasked retry.
        attempt = step, requests[0].at
        try:
            await self.playback.play(self.run, requests, may_retry=attempt not in self._missed)
        except TuteeError as error:
            # A stop, a hand on the arm or a fault is never a failure to recover from.
            if error.code in MISSES or (isinstance(error, InputError) and requests[0].at):
                self._missed.add(attempt)
                raise ActionFailedError(str(error)) from error
            raise
        self._missed.discard(attempt)

    async def _nudge(self, move: s.Move) -> None:
        if move.distance > FAR:
            reason = f"{100 * move.distance:.3g} centimetres is a long way."
            question = Question.because(reason, f"Move {move.direction}?")
            await self.executor.ask(self.run, question)
        await self.moves.nudge(self.run, [move.distance * x for x in DIRECTIONS[move.direction]])
        self.actions.record(move)

    async def choose(self, words: str) -> str:
        return await self.grounding.resolve(self.run, words)

    async def confirm(self, text: str, step: s.Step) -> bool:
        question = Question(text=text, reason=self.say("unsettled"))
        try:
            await self.executor.ask(self.run, question)
        except LapsedError:
            raise
        except DeclinedError:
            return False
        return True

    async def consult(self, failure: Failure) -> bool:
        """To answer "show", or to take the arm for something else, begins a recovery."""
        text = self.say("consult", problem=failure.text)
        question = Question(text=text, reason=failure.text, options=OPTIONS)
        try:
            answer = await self.executor.ask(
                self.run, question, self._target_unmoved(failure.roles.that)
            )
        except asyncio.CancelledError:
            if self.run.summary.outcome == "declined":
                self.on_show(failure)
            raise
        if answer == "show":
            self.on_show(failure)
            raise DeclinedError("Show me what to do, and then say continue.")
        return bool(answer == "again")

    def _target_unmoved(self, target: str | None) -> Premise:
        before = self.observe().things.get(target) if target else None

        def changed() -> str | None:
            now = self.observe().things.get(target) if target else None
            has_moved = before and now and math.dist(before.place, now.place) > DRIFT
            return f"{the(target)} has moved" if target and has_moved else None

        return changed
