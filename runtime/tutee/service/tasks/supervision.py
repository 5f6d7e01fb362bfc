"""What a teacher does while tasks work: start and stop them, watch, answer and correct."""

import time
from typing import Any

from msgspec import Struct

from tutee.errors import TuteeError
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Id, Name
from tutee.service.core.names import spelled
from tutee.service.tasks.asking import Asker, Inquiry, situation
from tutee.service.tasks.autopilot import Activity, Autopilot
from tutee.service.tasks.deciding import Deciding, Deed
from tutee.service.tasks.pupil import RECENT, Pupil
from tutee.service.tasks.records import GivenAction
from tutee.service.tasks.roster import Roster
from tutee.tasks.reasons import say

JUST_NOW = 30.0  # seconds for which "no, the other one" can mean an action


class Answered(Struct):
    decision: int
    example: int | None  # nil if a feature was missing, so that there was nothing to learn


class Supervision:
    def __init__(
        self, roster: Roster, asker: Asker, deciding: Deciding, autopilot: Autopilot
    ) -> None:
        self._roster, self._asker = roster, asker
        self._deciding, self._autopilot = deciding, autopilot

    @property
    def names(self) -> list[str]:
        return list(self._roster.pupils)

    @property
    def action_names(self) -> list[str]:
        definitions = self._roster.records.definitions.values()
        return sorted({action for d in definitions if d.tolerance is None for action in d.actions})

    @property
    def running(self) -> bool:
        return self._autopilot.running

    @method("task.start")
    async def start(self, task: Name, *, token: MotionToken) -> Activity:
        """Lets a task decide by itself, once on each new reading of the world's features. A stop,
        a fault, a motion that fails or anyone else taking the arm suspends it."""
        pupil = self._roster.find(task)
        await self._autopilot.start(pupil, token)
        return self._autopilot.activity(pupil)

    @method("task.stop", Access.STOP)
    def stop(self, task: Name | None = None) -> None:
        """Suspends one task, or all. A motion that has begun goes on; `robot.stop` ends both."""
        for pupil in self._chosen(task):
            self._autopilot.suspend(pupil, "It was asked to stop.")
            self._asker.withdraw_awaited(pupil, "the task was stopped")

    @method("task.watch")
    def watch(self, task: Name | None = None, watching: bool = True) -> None:
        """Promises to correct every wrong action of one task, or of all, so that silence is
        approval. It lapses on a restart, a change of teacher or five minutes without a word."""
        for pupil in self._chosen(task):
            pupil.watch(watching)

    def set_watching(self, watching: bool) -> None:
        self.watch(None, watching)

    @method("task.answer")
    async def answer(self, task: Name, action: GivenAction, decision: Id | None = None) -> Answered:
        """Gives the right action for a recent decision, by default the last. That answers its
        question if one is open, and otherwise corrects it, which moves nothing."""
        pupil = self._roster.find(task)
        found = pupil.recent.get(decision or next(reversed(pupil.recent), 0))
        if found is None:
            raise TuteeError(
                "unknown_decision",
                f"That is none of the last {RECENT} decisions of {pupil.name} since the daemon "
                "started. Give the state and the action to task.teach.",
            )
        example = await self._asker.answer(pupil, found, _as_named(pupil, action))
        return Answered(found.id, example.id if example else None)

    async def correct_last(self, action: str) -> bool:
        """False if nothing was just done, or if its task has no such action."""
        deed = self._just_done()
        if (
            deed is None
            or (action := _as_named(deed.pupil, action)) not in deed.pupil.arbiter.actions
        ):
            return False
        await self._asker.answer(deed.pupil, deed.decision, action)
        deed.action = action
        return True

    async def judge_last(self, good: bool, at: float | None = None) -> bool:
        """A verdict, given `at` a time on the daemon's clock. Unless the task learns from feedback,
        it asks for the right action after a bad one, if more than one is left."""
        if (deed := self._just_done()) is None:
            return False
        pupil, decision = deed.pupil, deed.decision
        if pupil.adviser:
            if not good:
                pupil.expect_no_approval()
            await pupil.adviser.judge(1.0 if good else -1.0, at or time.monotonic())
            return True
        if good:
            await self._asker.answer(pupil, decision, deed.action)
            return True
        pupil.expect_no_approval()
        text = f"With {situation(pupil, decision)}, I chose {say(deed.action)}. What was right?"
        inquiry = Inquiry.about(pupil, decision, text)
        others = [action for action in inquiry.question.options if action != deed.action]
        if len(others) == 1:
            await self._asker.answer(pupil, decision, others[0])
        else:
            self._asker.put(inquiry)
        return True

    def _just_done(self) -> Deed | None:
        deed = self._deciding.last
        is_recent = deed and not deed.pupil.removed and time.monotonic() - deed.at < JUST_NOW
        return deed if is_recent else None

    def _chosen(self, task: str | None) -> list[Pupil]:
        return [self._roster.find(task)] if task else list(self._roster.pupils.values())


def _as_named(pupil: Pupil, action: Any) -> Any:
    return spelled(action, pupil.definition.actions) if isinstance(action, str) else action
