"""Asks what to do, once a skill that was asked for by itself is seen to have failed."""

from dataclasses import dataclass

from tutee._native.driver_io import Grip
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import MotionFailedError, Run
from tutee.service.arm.runs import Script
from tutee.service.core.questions import Premise, Question, Questions
from tutee.service.skills.familiarity import Familiarity


@dataclass(eq=False)
class FailureQuestions:
    """The run does not wait for the answer, so that whoever waits for it hears at once. A yes
    asks for the skill afresh, so the teacher may first put the objects back."""

    _control: Control
    _executor: Executor
    _questions: Questions
    _familiarity: Familiarity

    def ask(self, run: Run, error: MotionFailedError, again: Script, premise: Premise) -> None:
        """A skill begins with its gripper as taught, so with a load it does not offer `again`."""
        now, executor, summary = self._control.latest, self._executor, run.summary
        may_hold = now.is_closed and now.grip != Grip.EMPTY and error.cause != "missed_grasp"
        arm_changed, newest = executor.arm_unchanged(), executor.recent.last_id

        def changed() -> str | None:
            if executor.recent.last_id != newest or executor.current not in (None, run):
                return "another request took its place"
            if self._familiarity.was_praised:
                return "the teacher found it good"
            return arm_changed() or premise()

        async def on_answer(answer: str) -> None:
            if may_hold:
                await self._familiarity.judge_last(good=answer == "yes")
            elif answer == "yes":
                await executor.start(run.token, summary.what, again)

        text = "Is that good enough?" if may_hold else f"Try {summary.what} again?"
        question = Question.because(str(error), text, run=summary.run)
        self._questions.ask(question, on_answer, changed, may_move=not may_hold)
