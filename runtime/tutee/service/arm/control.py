"""Sends orders and stops to the control process, and receives its ticks."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from itertools import count
from typing import NamedTuple, cast

from tutee._native.driver_io import Grip
from tutee._native.shared_memory import ORDER_SLOTS, Link, Opcode
from tutee._native.state_machine import EVENTS, Event, State
from tutee.arrays import Array
from tutee.config.settings import Settings
from tutee.control.messages import Arrange, ControlStarted, ObjectPoses, decode_body
from tutee.control.process_handler import ControlProcess
from tutee.errors import TuteeError
from tutee.processes.supervisor import Supervisor
from tutee.protocol.methods import MotionToken
from tutee.robots import Robot
from tutee.robots.simulated_scene import Poses
from tutee.service.arm.state import Activity, Mask, RobotCondition, RobotState, Ticks, is_braking
from tutee.service.core.events import Events
from tutee.world.body import Body

log = logging.getLogger(__name__)

POLL = 0.005  # seconds
TOLD_TO_STOP = EVENTS[Event.STOPPED][1]

NOT_READY = {
    "disabled": "The robot is disabled. Run `tutee enable` first.",
    "fault": "The robot has a fault: {reason}. Mend that, then run `tutee enable`.",
    "guiding": "The arm is being guided. Let go and say stop, or run `tutee stop`; then ask again.",
    "moving": "The robot is moving. Wait for it, or stop it first.",
}


class TokensRevoked:
    """An event that comes before Stopped: no request made until now may move the robot."""


class Stopped(NamedTuple):
    """An event: whatever might still lead to motion must end. Control has been told already."""

    reason: str


class SimulatorPoses(NamedTuple):
    """An event: where a simulator's objects are. None when the simulator has been lost."""

    poses: Poses | None


class Control:
    """Owns the control process's handler, the robot's latest state, and the last stop's time.

    Every order that can move the robot takes a token, and is refused if a stop has revoked it.
    """

    started: ControlStarted
    robot: Robot
    body: Body
    latest: RobotState
    senses_effort: bool

    def __init__(
        self, settings: Settings, lock_fd: int, events: Events, supervisor: Supervisor
    ) -> None:
        self._supervisor = supervisor
        self._process = ControlProcess(settings, lock_fd, self._lose, self._take_poses)
        self.object_poses: Poses | None = None
        self.appearance = b""  # of a simulator, for a camera to render
        self._arranging: dict[int, asyncio.Future[Poses]] = {}
        self._arrangements = count()
        self.condition = RobotCondition("disabled", EVENTS[Event.BOOTED][1])
        self._events, self._watchdog = events, settings.control.watchdog
        self._feeds: list[asyncio.Queue[Ticks | None]] = []
        self._newest: dict[Opcode, tuple[float, Sequence[float]]] = {}
        self._lost = True  # until a process's first tick
        self._start_error: TuteeError | None = None
        self._stops = 0
        self._stopped_at, self._stopped_because = -math.inf, TOLD_TO_STOP
        self._braked_because = TOLD_TO_STOP
        self._awake_at = math.inf  # when the service was last seen to run
        self._ticked_at = math.inf  # and control, unless its silence has been noticed
        supervisor.start(self._process)

    @property
    def link(self) -> Link:
        """For the API's thread, which stops the arm without waiting for the service's loop."""
        return self._process.link

    @property
    def is_connecting(self) -> bool:
        return self._process.fault is None

    @property
    def vitals(self) -> dict[str, float]:
        return self._process.vitals

    def timing(self) -> tuple[int, int, tuple[float, float, float], tuple[float, float, float]]:
        """Ticks; missed ticks; p50, p99 and maximum of their lateness and of their work, in µs."""
        return self.link.timing()

    def simulate_push(self, positions: Sequence[float], seconds: float) -> None:
        self.link.push_hand(positions, seconds)

    def simulate_grip(self, grip: Grip) -> None:
        self.link.simulate_grip(grip)

    async def arrange_scene(self, objects: Poses, reset: bool) -> Poses:
        """Returns where the simulator's objects then are, once the ticks show its arm too."""
        self._check_alive()
        number = next(self._arrangements)
        self._arranging[number] = answer = asyncio.get_running_loop().create_future()
        self._process.send(Arrange(number, objects, reset))
        try:
            poses = await answer
        finally:
            del self._arranging[number]
        answered = time.monotonic()
        await self.until(lambda ticks: ticks.time > answered)
        return self.object_poses or poses

    def stop(self, reason: str = TOLD_TO_STOP) -> None:
        """Brakes, and revokes every token that has been given out."""
        self.brake(reason)
        self._revoke(reason)
        self._events.publish(Stopped(reason))

    def brake(self, reason: str) -> None:
        """Ends the present motion, or the guiding, and no more. The status gives this reason."""
        self._stops, self._braked_because = self.link.stop(), reason
        self._newest.clear()

    async def disable(self) -> None:
        self._revoke(reason := EVENTS[Event.DISABLE_ASKED][1])
        self._events.publish(Stopped(reason))
        await self._outcome(self._queue(Opcode.DISABLE))
        await self.settle()

    @asynccontextmanager
    async def disabled(self, token: MotionToken) -> AsyncIterator[None]:
        """Disables the robot for a while. If it was enabled, it is again, unless a stop came."""
        self.check(token)
        was_enabled = self.condition.is_enabled
        await self.disable()
        stopped_at = self._stopped_at
        yield
        if was_enabled and self._stopped_at == stopped_at:
            await self._outcome(self._queue(Opcode.ENABLE))

    def pause(self) -> None:
        self._queue(Opcode.PAUSE)

    def hold_gripper(self) -> None:
        self._queue(Opcode.HOLD_GRIPPER)

    def has_revoked(self, token: MotionToken) -> bool:
        self._notice_freeze()
        return token.asked_at <= self._stopped_at

    def check(self, token: MotionToken) -> None:
        if self.has_revoked(token):
            why = "" if self._stopped_because == TOLD_TO_STOP else f": {self._stopped_because}"
            raise TuteeError(
                "stopped", f"The robot was stopped after this was asked{why}. Ask again."
            )

    def require(self, *states: Activity) -> None:
        if self.condition.state not in states:
            raise self.refusal(self.condition.state)

    def refusal(self, state: Activity) -> TuteeError:
        message = NOT_READY[state].format(reason=self.condition.reason)
        return TuteeError("busy" if state == "moving" else state, message)

    def load(self, slot: int, motion: Array, contact_table: Array) -> None:
        self.link.put_motion(slot, motion, contact_table)

    def send(
        self,
        token: MotionToken,
        opcode: Opcode,
        value: float = 0,
        values: Sequence[float] = (),
        slot: int = 0,
    ) -> int:
        """Queues an order, and returns its number."""
        self._check_alive()
        self.check(token)
        return self._queue(opcode, value, values, slot)

    def send_latest(
        self, token: MotionToken, opcode: Opcode, value: float = 0, values: Sequence[float] = ()
    ) -> None:
        """Sends an order of which only the newest counts, so that a flood never queues."""
        self.check(token)
        if self.link.backlog:
            self._newest[opcode] = value, values
        else:
            self._newest.pop(opcode, None)
            self._queue(opcode, value, values)

    async def order(self, token: MotionToken, opcode: Opcode, value: float = 0) -> bool:
        """Sends an order, and waits to hear whether it was carried out."""
        return await self._outcome(self.send(token, opcode, value))

    async def correct(
        self, token: MotionToken, slot: int, which: bool, correction: Array, same_until: float
    ) -> bool:
        """Whether control has taken it. `which` of the slot's two buffers is free for it."""
        self._check_alive()
        self.link.put_correction(slot, which, correction)
        return await self._outcome(self.send(token, Opcode.CORRECT, same_until, [which], slot))

    async def settle(self) -> None:
        """Waits until every stop has been seen, and any braking is over."""
        if not self._lost and (self.latest.stops < self._stops or is_braking(self.latest.state)):
            await self.until(lambda ticks: (ticks.stops >= self._stops) & ~ticks.braking)

    async def until(self, wanted: Callable[[Ticks], Mask]) -> RobotState:
        """The first tick from now on that is wanted."""
        with self.feed() as next_ticks:
            while not len(found := (ticks := await next_ticks())[wanted(ticks)]):
                pass
            return found.at(0)

    @contextmanager
    def feed(self) -> Iterator[Callable[[], Awaitable[Ticks]]]:
        """A function to await for the next batch of ticks, which misses none."""
        self._check_alive()
        queue: asyncio.Queue[Ticks | None] = asyncio.Queue()

        async def next_ticks() -> Ticks:
            if (ticks := await queue.get()) is None:
                raise _control_lost()
            return ticks

        self._feeds.append(queue)
        try:
            yield next_ticks
        finally:
            self._feeds.remove(queue)

    def explain(self, state: RobotState) -> str:
        """Why the robot came to be in this state."""
        if state.cause == Event.STOPPED:
            # The API may have braked for a stop that is yet to be handled.
            return self._braked_because if state.stops <= self._stops else TOLD_TO_STOP
        present = self._process.fault if state.state == State.FAULT else ""  # as on reconnecting
        detail = self._process.last_fault if state.cause == Event.DRIVER_FAILED else present
        return EVENTS[state.cause][1] + (f": {detail}" if detail else "")

    async def start(self) -> None:
        """Waits for the first tick."""
        while self._lost:
            if self._start_error:
                raise self._start_error
            await self._receive_ticks()
            await asyncio.sleep(POLL)

    async def serve(self) -> None:
        """Runs for the daemon's life."""
        while True:
            self._notice_freeze()
            self._awake_at = _uptime()
            self.link.beat()
            await self._receive_ticks()
            while self._newest and not self._lost and self.link.backlog < 2:
                opcode = next(iter(self._newest))
                self._queue(opcode, *self._newest.pop(opcode))
            await asyncio.sleep(POLL)

    async def close(self) -> None:
        await self._supervisor.stop(self._process)

    async def _receive_ticks(self) -> None:
        if (started := self._process.started) is None:
            return
        if not len(ticks := Ticks(self.link.samples(), len(started.robot.joints))):
            self._notice_silence()
            return
        self._ticked_at = time.monotonic()
        if self._lost or ticks.at(-1).cause == Event.DRIVER_FAILED != self.latest.cause:
            await asyncio.sleep(POLL)  # lets the driver's reason for a fault, sent earlier, be read
            if self._process.started is not started:
                return
        if self._lost:
            self.started, self.robot = started, started.robot
            self.body = decode_body(started.body)
            self._lost, self._stops = False, 0
        self._take(ticks)

    def _lose(self, reason: str, start_error: TuteeError | None) -> None:
        self._lost, self._start_error = True, start_error or _control_lost()
        self._newest.clear()
        for queue in self._feeds:
            queue.put_nowait(None)
        self._announce(RobotCondition("fault", reason))
        for answer in self._arranging.values():
            if not answer.done():
                answer.set_exception(_control_lost())
        self.object_poses, self.appearance = None, b""
        self._events.publish(SimulatorPoses(None))

    def _take_poses(self, report: ObjectPoses) -> None:
        self.object_poses, self.appearance = report.poses, report.appearance
        self._events.publish(SimulatorPoses(report.poses))
        if report.answers in self._arranging and not self._arranging[report.answers].done():
            self._arranging[report.answers].set_result(report.poses)

    def _notice_freeze(self) -> None:
        """What was asked for, or seen, before the service froze is too old to act on."""
        if (seconds := _uptime() - self._awake_at) > self._watchdog:
            self._awake_at = _uptime()
            log.warning("The service was frozen for %.1f s", seconds)
            self.stop(f"the service was frozen for {seconds:.1f} s")

    def _notice_silence(self) -> None:
        """Control faults a motion by itself, but knows of no pause, question or task."""
        if self.condition.is_enabled and time.monotonic() - self._ticked_at > self._watchdog:
            self._ticked_at = math.inf
            self.stop(EVENTS[Event.CONTROL_FROZE][1])

    def _revoke(self, reason: str) -> None:
        self._stopped_at, self._stopped_because = time.monotonic(), reason
        self._newest.clear()
        self._events.publish(TokensRevoked())

    def _queue(
        self, opcode: Opcode, value: float = 0, values: Sequence[float] = (), slot: int = 0
    ) -> int:
        self._check_alive()
        if self.link.backlog >= ORDER_SLOTS:
            raise TuteeError("busy", "Orders are coming faster than the robot ticks. Slow down.")
        return self.link.order(opcode, value, values, slot)

    async def _outcome(self, order: int) -> bool:
        return (await self.until(lambda ticks: ticks.orders >= order)).accepted

    def _take(self, ticks: Ticks) -> None:
        self.latest = ticks.at(-1)
        self.senses_effort = not math.isnan(ticks.effort[-1, 0])
        for queue in self._feeds:
            queue.put_nowait(ticks)
        if not self._events.publish(ticks):
            self.stop("a part of tutee that follows the arm failed; the daemon's log says how")
        states = ticks.state.tolist()
        for row, state in enumerate(states[:-1]):
            if states[row + 1] != state:
                self._announce_state(ticks.at(row))
        self._announce_state(self.latest)

    def _announce_state(self, now: RobotState) -> None:
        if now.state == State.STOPPING and now.cause in (Event.ARRIVED, Event.TOUCHED):
            return  # the tick of braking that follows an arrival is no news
        name = "moving" if is_braking(now.state) else now.state.name.lower()
        self._announce(RobotCondition(cast(Activity, name), self.explain(now)))

    def _announce(self, condition: RobotCondition) -> None:
        if condition == self.condition:
            return
        if self.condition.is_enabled and not condition.is_enabled:
            self._revoke(condition.reason)
        self.condition = condition
        if not condition.is_enabled:
            self._events.publish(Stopped(condition.reason))
        self._events.publish(condition)

    def _check_alive(self) -> None:
        if self._lost:
            raise _control_lost()


def _uptime() -> float:
    """Unlike the monotonic clock, this goes on while the computer is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _control_lost() -> TuteeError:
    return TuteeError(
        "control_lost",
        "The control process was lost and is being replaced. Enable the robot again.",
    )
