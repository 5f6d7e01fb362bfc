"""Tasks that run by themselves, deciding once on each new reading of the world's features."""

import asyncio
import logging
import math
import time

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.control import Control, Stopped
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import RunSummary
from tutee.service.arm.state import Condition
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.tasks import readings
from tutee.service.tasks.deciding import Deciding, Deed
from tutee.service.tasks.pupil import Pupil
from tutee.world import World

log = logging.getLogger(__name__)

POLL = 0.01  # seconds
TAKEN = "Another request took the arm."


class Activity(Broadcast):
    topic = "task.activity"
    task: str
    running: bool = False
    reason: str = ""  # what it is waiting for, or why it was suspended


class _Flight:
    def __init__(self, pupil: Pupil) -> None:
        self.pupil = pupil
        self.activity = Activity(pupil.name)
        self.loop: asyncio.Task[None] | None = None
        self.is_acting = False  # from a decision to the end of its question and its motion
        self.used_at = self.done_at = -math.inf  # of the last reading acted on, and its action


class Autopilot:
    def __init__(
        self,
        deciding: Deciding,
        control: Control,
        executor: Executor,
        world: World,
        events: Events,
        background: Background,
    ) -> None:
        self._deciding, self._executor, self._world, self._events = (
            deciding,
            executor,
            world,
            events,
        )
        self._flights: dict[Pupil, _Flight] = {}
        self._control, self._background = control, background
        events.subscribe(Stopped, self._halt)
        events.subscribe(Condition, self._yield_to_guiding)
        events.subscribe(RunSummary, self._yield_to_run)

    @property
    def running(self) -> bool:
        return any(flight.activity.running for flight in self._flights.values())

    def activity(self, pupil: Pupil) -> Activity:
        return self._flights[pupil].activity if pupil in self._flights else Activity(pupil.name)

    async def start(self, pupil: Pupil, token: MotionToken) -> None:
        if pupil.definition.motions and not self.activity(pupil).running:
            await self._executor.claim_arm(token)
        self._control.check(token)
        self._flights = {p: flight for p, flight in self._flights.items() if not p.removed}
        flight = self._flights.setdefault(pupil, _Flight(pupil))
        if not flight.activity.running:
            flight.activity = Activity(pupil.name, running=True)
            flight.loop = self._background.start("A task", self._fly(flight, token))
            self._events.publish(flight.activity)

    def suspend(self, pupil: Pupil, reason: str) -> None:
        flight = self._flights.get(pupil)
        if flight and flight.loop and flight.activity.running:
            flight.loop.cancel()
            flight.activity = Activity(pupil.name, False, reason)
            self._events.publish(flight.activity)

    async def _fly(self, flight: _Flight, token: MotionToken) -> None:
        try:
            while True:
                await self._take_turn(flight, token)
                await asyncio.sleep(POLL)
        except TuteeError as error:
            self.suspend(flight.pupil, str(error))
        except Exception as error:
            log.exception("A task failed")
            self.suspend(flight.pupil, f"A fault in tutee: {error!r}.")

    async def _take_turn(self, flight: _Flight, token: MotionToken) -> None:
        pupil, features = flight.pupil, flight.pupil.definition.features
        flight.is_acting = False
        async with pupil.attentive():
            self._control.check(token)
            if pupil.definition.motions and self._executor.current:
                raise TuteeError("busy", TAKEN)
            waiting = readings.why_not_new(self._world, features, flight.used_at, flight.done_at)
            flight.activity.reason = waiting
            if waiting:
                return
            read_at, decision = time.monotonic(), pupil.decide(readings.read(self._world, features))
        flight.is_acting = True
        result = await self._deciding.settle(pupil, decision, token, wait=True, from_world=True)
        if result.action is None:
            return
        flight.used_at = flight.done_at = time.monotonic() if decision.ask else read_at
        await self._deciding.act(Deed(pupil, decision, result.action), result, token)
        if result.run:
            run = self._executor.recent.find(result.run)
            run.task.add_done_callback(lambda _: setattr(flight, "done_at", time.monotonic()))
            summary = await self._executor.recent.wait(result.run)
            if summary.outcome != "done":
                raise TuteeError(
                    summary.outcome, f"{result.action} did not finish. {summary.reason}"
                )

    def _halt(self, stop: Stopped) -> None:
        for pupil in self._flights:
            self.suspend(pupil, f"{stop.reason.capitalize()}.")

    def _yield_to_guiding(self, condition: Condition) -> None:
        for pupil in self._flights:
            if pupil.definition.motions and condition.state == "guiding":
                self.suspend(pupil, "Someone took the arm.")

    def _yield_to_run(self, run: RunSummary) -> None:
        """A whole run can come and go while a task is learning, and not looking."""
        for pupil, flight in self._flights.items():
            if pupil.definition.motions and not (run.has_ended or flight.is_acting):
                self.suspend(pupil, TAKEN)
