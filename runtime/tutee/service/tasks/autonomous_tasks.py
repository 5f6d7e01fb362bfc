"""Tasks that run by themselves, deciding once on each new reading of the world's features."""

import asyncio
import logging
import math
import time
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.control import Control, Stopped
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Run, RunSummary
from tutee.service.arm.state import RobotCondition
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.tasks import world_features
from tutee.service.tasks.decisions import Decisions
from tutee.service.tasks.session import TaskSession
from tutee.world import World

log = logging.getLogger(__name__)

POLL = 0.01  # seconds
ARM_TAKEN = "Another request took the arm."


class TaskActivity(Broadcast):
    topic = "task.activity"
    task: str
    running: bool = False
    reason: str = ""  # what it is waiting for, or why it was suspended


@dataclass
class _TaskLoop:
    activity: TaskActivity
    job: asyncio.Task[None] | None = None
    is_acting: bool = False  # from a decision to the end of its question and its motion
    used_at: float = -math.inf  # when the last reading that was acted on was taken
    done_at: float = -math.inf  # when its action ended
    run: str | None = None  # of that action
    motion: asyncio.Task[RunSummary] | None = None  # which waits for that run to end
    pause: Run | None = None  # stands for a pause between two motions


class AutonomousTasks:
    """Owns the loop of each task that has been started, whether it is running or suspended."""

    def __init__(
        self,
        decisions: Decisions,
        control: Control,
        executor: Executor,
        world: World,
        events: Events,
        background: Background,
    ) -> None:
        self._decisions, self._control, self._executor = decisions, control, executor
        self._world, self._events, self._background = world, events, background
        self._loops: dict[TaskSession, _TaskLoop] = {}
        events.subscribe(Stopped, self._suspend_all)
        events.subscribe(RobotCondition, self._yield_to_guiding)
        events.subscribe(RunSummary, self._follow_run)

    @property
    def running(self) -> bool:
        return any(loop.activity.running for loop in self._loops.values())

    def activity(self, session: TaskSession) -> TaskActivity:
        loop = self._loops.get(session)
        return loop.activity if loop else TaskActivity(session.name)

    async def start(self, session: TaskSession, token: MotionToken) -> TaskActivity:
        if session.definition.motions and not self.activity(session).running:
            await self._executor.claim_arm(token)
        self._control.check(token)
        self._loops = {each: loop for each, loop in self._loops.items() if not each.removed}
        loop = self._loops.setdefault(session, _TaskLoop(TaskActivity(session.name)))
        if not loop.activity.running:
            loop.activity, loop.motion = TaskActivity(session.name, running=True), None
            loop.job = self._background.start("A task", self._run(session, loop, token))
            self._events.publish(loop.activity)
        return loop.activity

    def suspend(self, session: TaskSession, reason: str) -> None:
        loop = self._loops.get(session)
        if loop and loop.job and loop.activity.running:
            loop.job.cancel()
            loop.activity = TaskActivity(session.name, False, reason)
            self._events.publish(loop.activity)
            pause, loop.pause = loop.pause, None
            if pause:
                self._executor.abort(pause, reason)

    def _pause(self, session: TaskSession, loop: _TaskLoop, pause: Run) -> None:
        """Drops any decision that is under way, since its reading will be old by the resume."""
        if loop.job and loop.activity.running:
            loop.job.cancel()
            loop.pause, loop.is_acting, loop.activity.reason = pause, True, "It is paused."
            loop.job = self._background.start("A task", self._run(session, loop, pause.token))
            self._events.publish(loop.activity)

    async def _run(self, session: TaskSession, loop: _TaskLoop, token: MotionToken) -> None:
        series = self._executor.series(
            token, f"the task {session.name}", partial(self._pause, session, loop)
        )
        try:
            with series if session.definition.motions else nullcontext():
                while True:
                    await self._finish_motion(loop)
                    await self._sit_out_pause(loop)
                    await self._step(session, loop, token)
                    await asyncio.sleep(POLL)
        except TuteeError as error:
            self.suspend(session, str(error))
        except Exception as error:
            log.exception("A task failed")
            self.suspend(session, f"A fault in tutee: {error!r}.")

    async def _step(self, session: TaskSession, loop: _TaskLoop, token: MotionToken) -> None:
        world, features = self._world, session.definition.features
        loop.is_acting = False
        async with self._decisions.ready(session) as decide:
            self._control.check(token)
            if session.definition.motions and self._executor.current:
                raise TuteeError("busy", ARM_TAKEN)
            loop.activity.reason = world_features.why_not_new(
                world, features, loop.used_at, loop.done_at
            )
            if loop.activity.reason:
                return
            read_at, decision = time.monotonic(), decide(world_features.read(world, features))
        loop.is_acting = True
        result = await self._decisions.resolve(session, decision, token, wait=True, from_world=True)
        if result.action is None:
            return
        loop.used_at = loop.done_at = time.monotonic() if decision.ask else read_at
        if motion := await self._decisions.act(session, decision, result, token):
            loop.motion, loop.run, loop.done_at = motion, result.run, time.monotonic()

    async def _finish_motion(self, loop: _TaskLoop) -> None:
        if loop.motion:
            run, loop.motion = await asyncio.shield(loop.motion), None
            if run.outcome != "done":
                raise TuteeError(run.outcome, f"{run.what} did not finish. {run.reason}")

    async def _sit_out_pause(self, loop: _TaskLoop) -> None:
        if pause := loop.pause:
            await pause.ended.wait()
            loop.pause = None
            if pause.summary.outcome != "done":
                raise TuteeError("stopped", pause.summary.reason)

    def _suspend_all(self, stop: Stopped) -> None:
        for session in self._loops:
            self.suspend(session, f"{stop.reason.capitalize()}.")

    def _yield_to_guiding(self, condition: RobotCondition) -> None:
        for session in self._loops:
            if session.definition.motions and condition.state == "guiding":
                self.suspend(session, "Someone took the arm.")

    def _follow_run(self, run: RunSummary) -> None:
        """Here and not in `_step`, which may be learning or suspended when a run begins or ends."""
        for session, loop in self._loops.items():
            if run.has_ended and run.run == loop.run:
                loop.done_at = time.monotonic()
            if session.definition.motions and not (run.has_ended or loop.is_acting):
                self.suspend(session, ARM_TAKEN)
