"""Keeps track of every run. One at a time has the arm, and one more may be paused.

A run is a script: a coroutine that calls the executor. Its outcome changes so:

    waiting  -> running     a motion begins
    running  -> waiting     it asks a question
    running  -> (paused)    it has come to rest after `pause`; `resume` lets it go on
    any      -> done        the script returns
    any      -> declined    the answer was no, the question lapsed, or a request took its place
    any      -> stopped     a stop, a hand, a motion that failed, or a change to what it began with
    any      -> fault       the robot has one, or the script raises anything else
"""

import asyncio
import logging
import traceback
from collections.abc import Callable, Coroutine

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.control import Control
from tutee.service.arm.recent_runs import RecentRuns
from tutee.service.arm.run import MotionFailedError, Outcome, Run, cause_of
from tutee.service.core.events import Events
from tutee.service.core.questions import Questions

log = logging.getLogger(__name__)

ENDINGS: dict[str, Outcome] = {"stopped": "stopped", "declined": "declined"}  # by error code

Script = Callable[[Run], Coroutine[None, None, None]]


class Runs:
    """Owns the current run and the paused one, and is the only one to change a run's outcome."""

    def __init__(self, control: Control, questions: Questions, events: Events) -> None:
        self.current: Run | None = None
        self.paused: Run | None = None
        self.recent = RecentRuns(control.robot.rate_hz)
        self._control, self._questions, self._events = control, questions, events
        self._resumed = asyncio.Event()

    def begin(self, token: MotionToken, what: str, script: Script) -> Run:
        run = self.current = Run(token, what, len(self._control.robot.joints))
        run.task = asyncio.create_task(self._run_script(run, script))
        run.task.add_done_callback(lambda _: self._conclude(run))
        return run

    async def _run_script(self, run: Run, script: Script) -> None:
        await script(run)
        while run.wants_pause:  # it came as the run arrived, and must hold back whatever follows
            await self.await_resume(run)

    async def await_resume(self, run: Run) -> None:
        """Frees the arm meanwhile."""
        self._control.check(run.token)
        if self.paused:
            self.cancel(self.paused, "stopped", "Another run was paused after it.")
        self.current, self.paused, run.wants_pause = None, run, False
        self._resumed = asyncio.Event()
        self.announce(run, "running", "It is paused.")
        await self._resumed.wait()

    def resume(self, run: Run, token: MotionToken) -> None:
        self.current, self.paused, run.token = run, None, token
        self.announce(run, "running")
        self._resumed.set()

    def cancel(self, run: Run, outcome: Outcome, reason: str) -> None:
        run.task.cancel()
        self._end(run, outcome, reason)

    def decline(self, run: Run, why: str) -> None:
        if run.summary.question:
            self._questions.withdraw(run.summary.question, why)
            self.cancel(run, "declined", f"{why.capitalize()}.")

    def _conclude(self, run: Run) -> None:
        error = None if run.task.cancelled() else run.task.exception()
        if run.ended.is_set():
            return
        if error and not run.accepted.done():
            self._release(run)
            run.accepted.set_exception(error)
            run.accepted.exception()  # or asyncio logs it, if the caller was cancelled meanwhile
        elif isinstance(error, TuteeError):
            has_failed = isinstance(error, MotionFailedError)
            run.summary.went_wrong = has_failed or error.code not in ENDINGS
            run.summary.achieved = False if has_failed else run.summary.achieved
            outcome = "stopped" if has_failed else ENDINGS.get(error.code, "fault")
            self._end(run, outcome, str(error), cause_of(error))
        elif error:
            log.error("A run failed", exc_info=error)
            self._end(run, "fault", f"A fault in tutee: {error!r}.")
        elif run.task.cancelled():
            self._end(run, "stopped", "It was ended early.")
        else:
            self._end(run, "done", "")
        if error:  # a remembered run would keep, in these frames, its plan and its skills
            traceback.clear_frames(error.__traceback__)

    def _end(self, run: Run, outcome: Outcome, reason: str, cause: str | None = None) -> None:
        self._release(run)
        run.summary.question, run.summary.cause = None, cause or outcome
        self.announce(run, outcome, reason)
        run.trace.compact()
        run.ended.set()

    def _release(self, run: Run) -> None:
        self.current = None if self.current is run else self.current
        self.paused = None if self.paused is run else self.paused

    def announce(self, run: Run, outcome: Outcome, reason: str = "") -> None:
        run.summary.outcome, run.summary.reason = outcome, reason
        run.summary.paused = run is self.paused
        if not run.accepted.done():
            run.accepted.set_result(None)
            self.recent.add(run)
        self._events.publish(run.summary)
