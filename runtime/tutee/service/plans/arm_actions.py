"""The arm, as the executor's body, for the length of one run."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.interpreter import ActionFailedError
from tutee.plans.recovery import Failure
from tutee.plans.situation import Situation
from tutee.service.arm.executor import Executor
from tutee.service.arm.moves import Moves
from tutee.service.arm.run import Run
from tutee.service.arm.surroundings import DRIFT
from tutee.service.core.questions import LapsedError, Premise, Question
from tutee.service.plans.grounding import Grounding
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.invocation import SkillRequest
from tutee.service.skills.playback import Playback
from tutee.service.skills.situations import Situations

FAR = 0.25  # metres: a longer move may have been misheard
LESSON = "lesson"  # the transcript of what is shown after trouble
LESSON_LASTS = 300.0  # seconds; what is done later has nothing to do with the trouble
OPTIONS = ("again", "skip", "show", "no")

DIRECTIONS = {
    "forward": (1, 0, 0),
    "back": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "up": (0, 0, 1),
    "down": (0, 0, -1),
}


@dataclass
class ArmBody:
    """`before_step` is awaited with each step's number. If `is_lone`, a failure ends the run."""

    executor: Executor
    playback: Playback
    moves: Moves
    grounding: Grounding
    situations: Situations
    actions: ActionRecorder
    run: Run
    before_step: Callable[[str], Awaitable[None]]
    is_lone: bool
    failure: Failure | None = None  # that the teacher is now putting right

    def observe(self) -> Situation:
        return self.situations.observe()

    async def act(self, step: str, actions: Sequence[s.Action]) -> None:
        await self.before_step(step)
        requests = [
            SkillRequest(each.name, speed=each.speed, at=str(each.target) if each.target else None)
            for each in actions
            if isinstance(each, s.Run)
        ]
        if not requests:
            await self._move(actions[0])
            return
        try:
            await self.playback.play(self.run, requests)
        except TuteeError as error:
            # A stop, a hand on the arm or a fault is never a failure to recover from.
            is_refused = isinstance(error, InputError) and requests[0].at
            if not self.is_lone and (is_refused or error.code == "missed_grasp"):
                raise ActionFailedError(str(error)) from error
            raise

    async def choose(self, words: str) -> str:
        return await self.grounding.resolve(self.run, words)

    async def confirm(self, text: str) -> bool:
        question = Question(text=text, reason="The demonstrations differ, and I cannot tell why.")
        try:
            await self.executor.ask(self.run, question)
        except TuteeError as error:
            if isinstance(error, LapsedError):
                raise
            return False
        return True

    async def consult(self, failure: Failure) -> bool:
        """To answer "show", or to take the arm for something else, begins a lesson."""
        text = f"{failure.text} Shall I try again, or skip it, or will you show me?"
        question = Question(text=text, reason=failure.text, options=OPTIONS)
        try:
            answer = await self.executor.ask(self.run, question, self._stays(failure.roles.that))
        except asyncio.CancelledError:
            if self.run.summary.outcome == "declined":
                self._begin_lesson(failure)
            raise
        if answer == "show":
            self._begin_lesson(failure)
            raise TuteeError("declined", "Show me what to do, and then say continue.")
        return bool(answer == "again")

    def _begin_lesson(self, failure: Failure) -> None:
        if failure.cause == "interrupted":
            return
        transcripts = self.actions.transcripts
        self.failure, transcripts[LESSON] = failure, []
        lesson = transcripts[LESSON]

        def lapse() -> None:
            if transcripts.get(LESSON) is lesson:
                del transcripts[LESSON]

        asyncio.get_running_loop().call_later(LESSON_LASTS, lapse)

    def _stays(self, target: str | None) -> Premise:
        before = self.observe().things.get(target or "")

        def changed() -> str | None:
            now = self.observe().things.get(target or "") if before else None
            has_moved = before and now and math.dist(before.place, now.place) > DRIFT
            return f"the {target} has moved" if has_moved else None

        return changed

    async def _move(self, action: s.Action) -> None:
        match action:
            case s.GoTo(place, speed):
                await self.moves.go_to(self.run, place, speed)
            case s.Gripper(opening):
                await self.executor.grip(self.run, opening)
            case s.Move(direction, distance):
                if distance > FAR:
                    reason = f"{100 * distance:.3g} centimetres is a long way."
                    question = Question(text=f"{reason} Move {direction}?", reason=reason)
                    await self.executor.ask(self.run, question)
                offset = [distance * along for along in DIRECTIONS[direction]]
                await self.moves.nudge(self.run, offset)
                self.actions.note(action)
