"""The service's handle on control: orders go down, ticks come up, and a lost child is replaced."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from tutee._native.link import ORDER_SLOTS, Opcode
from tutee._native.machine import EVENTS, Event, State
from tutee.arrays import Array
from tutee.config.settings import Settings
from tutee.control.child import Child
from tutee.control.notices import Started
from tutee.errors import TuteeError
from tutee.protocol.methods import asked_at
from tutee.robots import Robot

log = logging.getLogger(__name__)

Ticks = NDArray[Any]  # of Sample, as link.pxd defines it

POLL = 0.005  # seconds
FROZEN_AFTER = 1.5  # seconds without a tick; an SDK can take a second to miss its robot
LONGEST_CONNECT = 30.0
INERT = ("disabled", "fault")
TOLD_TO_STOP = EVENTS[Event.STOPPED][1]


def is_moving(state: Any) -> Any:
    """Braking counts. Takes one state, or an array of them."""
    return (state >= State.MOVING) & (state <= State.FAILING)


class Condition(NamedTuple):
    state: str  # disabled, holding, guiding, moving or fault
    reason: str  # what led to it


class Control:
    started: Started
    robot: Robot
    latest: Any  # the newest tick
    condition: Condition

    def __init__(self, settings: Settings, lock_fd: int) -> None:
        self._spawn = partial(Child, settings, lock_fd)
        self.child = self._spawn()
        self.on_change: list[Callable[[Condition], None]] = []
        self.on_stop: list[Callable[[], None]] = []
        self.on_ticks: list[Callable[[Ticks], None]] = []
        self._feeds: list[asyncio.Queue[Ticks | None]] = []
        self._newest: dict[Opcode, tuple[float, Sequence[float]]] = {}
        self._lost = False
        self._stops = 0
        self._stopped_at = -math.inf
        self._braked_because = TOLD_TO_STOP
        self.condition = Condition("disabled", EVENTS[Event.BOOTED][1])

    @property
    def positions(self) -> Array:
        """As measured."""
        positions: Array = self.latest["measured"][: len(self.robot.joints)].copy()
        return positions

    @property
    def setpoint(self) -> Array:
        setpoint: Array = self.latest["commanded"][: len(self.robot.joints)].copy()
        return setpoint

    def brake(self, reason: str = TOLD_TO_STOP) -> None:
        """Ends the present motion, or the guiding. The status will give this reason."""
        self._stops, self._braked_because = self.child.link.stop(), reason
        self._newest.clear()

    def void_requests(self) -> None:
        """Nothing that was asked for before now will move the robot."""
        self._stopped_at = time.monotonic()
        for listener in self.on_stop:
            listener()

    def check_not_stopped(self) -> None:
        if asked_at.get() <= self._stopped_at:
            raise TuteeError("stopped", "The robot was stopped after this was asked. Ask again.")

    def give(
        self, opcode: Opcode, value: float = 0, values: Sequence[float] = (), slot: int = 0
    ) -> int:
        """Queues an order, and returns its number."""
        self._check_alive()
        if opcode not in (Opcode.DISABLE, Opcode.HOLD_GRIPPER):
            self.check_not_stopped()
        if self.child.link.backlog >= ORDER_SLOTS:
            raise TuteeError("busy", "Orders are coming faster than the robot ticks. Slow down.")
        return self.child.link.order(opcode, value, values, slot)

    def offer(self, opcode: Opcode, value: float = 0, values: Sequence[float] = ()) -> None:
        """Gives an order of which only the newest counts, so that a flood never queues."""
        if self.child.link.backlog:
            self._newest[opcode] = value, values
        else:
            self._newest.pop(opcode, None)
            self.give(opcode, value, values)

    async def order(self, opcode: Opcode, value: float = 0, values: Sequence[float] = ()) -> bool:
        """Gives an order, and waits to hear whether it was carried out."""
        number = self.give(opcode, value, values)
        return bool((await self.until(lambda ticks: ticks["orders"] >= number))["accepted"])

    async def settle(self) -> None:
        """Waits until every stop has been seen, and any braking is over."""

        def settled(ticks: Any) -> Any:
            braking = is_moving(ticks["state"]) & (ticks["state"] != State.MOVING)
            return (ticks["stops"] >= self._stops) & ~braking

        if not self._lost and not settled(self.latest):
            await self.until(settled)

    async def until(self, wanted: Callable[[Ticks], Any]) -> Any:
        """The first tick from now on that is wanted."""
        with self.feed() as next_ticks:
            while not len(found := (ticks := await next_ticks())[wanted(ticks)]):
                pass
            return found[0]

    @contextmanager
    def feed(self) -> Iterator[Callable[[], Any]]:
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

    def explain(self, tick: Any) -> str:
        """Why the robot is in the state that it has in this tick."""
        if (cause := Event(tick["cause"])) == Event.STOPPED:
            # The API may have braked for a stop that is yet to be handled.
            return self._braked_because if tick["stops"] <= self._stops else TOLD_TO_STOP
        present = self.child.fault if tick["state"] == State.FAULT else ""  # as on reconnecting
        detail = self.child.last_fault if cause == Event.DRIVER_FAILED else present
        return EVENTS[cause][1] + (f": {detail}" if detail else "")

    async def start(self) -> None:
        self.started = await self.child.meet()
        self.robot = self.started.robot
        while not len(ticks := self.child.link.samples()):
            if self.child.process.poll() is not None:
                raise _control_lost()
            await asyncio.sleep(POLL)
        await asyncio.sleep(POLL)  # lets the driver's reason for a fault, sent earlier, be read
        self._lost, self._stops = False, 0
        self._take(ticks)

    async def serve(self) -> None:
        """Runs for the daemon's life."""
        while True:
            reason = await self._pump()
            log.error("%s; starting it again", reason)
            self._lost = True
            self._newest.clear()
            for queue in self._feeds:
                queue.put_nowait(None)
            self._announce(Condition("fault", reason))
            while self._lost:
                await self.child.end(gently=False)
                self.child = self._spawn()
                try:
                    await self.start()
                except TuteeError as error:
                    self._announce(Condition("fault", f"control cannot start: {error}"))
                    await asyncio.sleep(1)

    async def close(self) -> None:
        await self.child.end(gently=True)

    async def _pump(self) -> str:
        """Moves ticks and orders until the child is lost, and says how that happened."""
        link, heard = self.child.link, time.monotonic()
        while self.child.process.poll() is None:
            link.beat()
            now = time.monotonic()
            if len(ticks := link.samples()):
                if ticks[-1]["cause"] == Event.DRIVER_FAILED != self.latest["cause"]:
                    await asyncio.sleep(POLL)  # as in `start`
                heard = now
                self._take(ticks)
            elif now - heard > (LONGEST_CONNECT if self.child.fault is None else FROZEN_AFTER):
                return "the control process froze"
            while self._newest and link.backlog < 2:
                opcode = next(iter(self._newest))
                self.give(opcode, *self._newest.pop(opcode))
            await asyncio.sleep(POLL)
        return f"the control process ended with status {self.child.process.returncode}"

    def _take(self, ticks: Ticks) -> None:
        self.latest = ticks[-1]
        for queue in self._feeds:
            queue.put_nowait(ticks)
        for listener in self.on_ticks:
            listener(ticks)
        states = ticks["state"].tolist()
        for i, state in enumerate(states):
            # The tick of braking that follows an arrival is no news.
            is_arriving = state == State.STOPPING and ticks[i]["cause"] == Event.ARRIVED
            if not is_arriving and (i + 1 == len(states) or states[i + 1] != state):
                name = "moving" if is_moving(state) else State(state).name.lower()
                self._announce(Condition(name, self.explain(ticks[i])))

    def _announce(self, condition: Condition) -> None:
        if condition != self.condition:
            if self.condition.state not in INERT and condition.state in INERT:
                self.void_requests()
            self.condition = condition
            for listener in self.on_change:
                listener(condition)

    def _check_alive(self) -> None:
        if self._lost:
            raise _control_lost()


def _control_lost() -> TuteeError:
    return TuteeError(
        "control_lost",
        "The control process was lost and is being replaced. Enable the robot again.",
    )
