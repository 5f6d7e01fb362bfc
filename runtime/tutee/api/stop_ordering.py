"""Tells the requests that were sent before a stop from those that were sent after it.

A request carries no time, and may wait in ZeroMQ, the kernel or its client. So a stop leaves every
connection behind: what it delivers is dated before the stop, until it is shown to have caught up.
Meanwhile replies and events are held, so that nobody can react to the stop and still be refused.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

import zmq

from tutee.api.connections import Connection, Connections
from tutee.api.sockets import FULL_QUEUE, Reader

LONGEST_HOLD = 0.25  # seconds
MAX_HELD = 256  # replies for one connection
LONG_BURST = 32  # messages, after which a client may have more queued than the kernel shows
GAP, GAPS = 0.005, 8  # so many pauses of so many seconds show that it has not
FLOOD_BYTES = 2048  # unread in the kernel
RETRY, SLOW_RETRY = 0.001, 0.01  # seconds between probes: while replies are held, and afterwards
LARGE = 2**13  # bytes, from which a message takes ZeroMQ several reads
SLOWEST_START, SLOWEST_RATE = 0.01, 1e7  # of such a message: seconds, and bytes a second

serving: ContextVar[Connection | None] = ContextVar("serving", default=None)


class StopBarrier:
    """Owns the time of the last stop, and whatever is held until the connections have caught up."""

    def __init__(self) -> None:
        self.stopped_at = -math.inf
        self.probes: list[Probe] = []
        self._passed_at = 0.0  # every stop before this may be made known
        self._held: deque[tuple[float, Callable[[], None]]] = deque()  # with the stop before it

    @property
    def is_holding(self) -> bool:
        return self._passed_at <= self.stopped_at

    def close(self) -> None:
        """Sends all that is held."""
        probes, self.probes = self.probes, []
        self.advance()
        for probe in probes:
            for connection in probe.connections:
                self.release(connection)

    def note_stop(self) -> None:
        before, self.stopped_at = self.stopped_at, time.monotonic()
        # A connection keeps its order, so what follows its own stop was sent after that one.
        if (stopper := serving.get()) and stopper.is_starting:
            after = stopper.stopped_at = math.nextafter(self.stopped_at, math.inf)
            if stopper.caught_up_at > before:
                stopper.caught_up_at = after
            for message in stopper.queue:
                if message.asked_at > before:
                    message.asked_at = after
                if message.began_at > before:
                    message.began_at = after
        for probe in self.probes:
            probe.start()

    def date(self, connection: Connection, size: int, now: float) -> tuple[float, float]:
        """The `asked_at` and `began_at` of a message that has just been received."""
        if connection.caught_up_at > self.stopped_at:
            connection.caught_up_at = now
        began_at = asked_at = connection.caught_up_at
        if size >= LARGE:  # its connection looked idle while it was on its way
            earliest = max(now - SLOWEST_START - size / SLOWEST_RATE, connection.stopped_at)
            if earliest <= self.stopped_at:
                began_at = connection.caught_up_at = min(asked_at, earliest)
                connection.is_flooding = True
                for probe in self.probes:
                    probe.start()
        return asked_at, began_at

    def reply(self, connection: Connection, send: Callable[[], None]) -> None:
        """A client that awaits its replies falls quiet while they are held, and so catches up."""
        if connection.caught_up_at > self.stopped_at or connection.is_closed:
            self.announce(send)
            return
        if not connection.held:
            connection.held_since = time.monotonic()
        connection.held.append(send)
        if len(connection.held) >= MAX_HELD:
            connection.is_flooding = True
            self.release(connection)

    def announce(self, send: Callable[[], None]) -> None:
        if self.is_holding:
            self._held.append((self.stopped_at, send))
        else:
            send()

    def release(self, connection: Connection) -> None:
        for send in connection.release():
            self.announce(send)

    def advance(self) -> None:
        caught_up_at = min((probe.caught_up_at for probe in self.probes), default=math.inf)
        self._passed_at = max(self._passed_at, caught_up_at, time.monotonic() - LONGEST_HOLD)
        while self._held and self._held[0][0] < self._passed_at:
            self._held.popleft()[1]()


class Probe:
    """Finds out which of a ROUTER's connections have caught up. Owns a pair of sockets.

    An empty ROUTER proves nothing, since ZeroMQ's threads may be late to refill it. So the pair
    passes a message through the kernel and each of those threads. When it is back, the thread has
    read whatever had reached this machine before, up to each connection's high-water mark.
    """

    def __init__(
        self,
        barrier: StopBarrier,
        connections: Connections,
        context: zmq.Context[zmq.Socket[bytes]],
        file: Path,
        receive: Callable[[], None],
    ) -> None:
        self.caught_up_at = 0.0  # of the connections that are worth waiting for
        self._barrier, self.connections, self._receive = barrier, connections, receive
        self._files = [
            Path(f"{file}{thread}") for thread in range(int(context.get(zmq.IO_THREADS)))
        ]
        self._threads, self._awaited = len(self._files), 0
        self._sent_at: float | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._out, self._in = context.socket(zmq.PUSH), context.socket(zmq.PULL)
        self._out.linger = 0
        for thread, each in enumerate(self._files):
            self._out.affinity = self._in.affinity = 1 << thread
            self._in.bind(f"ipc://{each}")
            self._out.connect(f"ipc://{each}")
        self._reader = Reader(self._in, self._returned)
        barrier.probes.append(self)
        self.start()

    def close(self) -> None:
        self._reader.close()
        if self._retry:
            self._retry.cancel()
        self._remove_files()

    def start(self) -> None:
        if self._retry:
            self._retry.cancel()
        if self._sent_at is None:
            for connection in self.connections:
                connection.received = 0
            self._sent_at = time.monotonic()
            self._awaited = self._threads
            for _ in range(self._threads):  # a PUSH takes its peers in turn
                self._out.send(b"")

    def _remove_files(self) -> None:
        """They are needed only until the pair has connected."""
        while self._files:
            self._files.pop().unlink(missing_ok=True)

    def _returned(self) -> None:
        self._in.recv()
        self._awaited -= 1
        if not self._awaited:
            self._remove_files()
            self._update()

    def _update(self) -> None:
        barrier, connections, sent_at = self._barrier, self.connections, self._sent_at
        assert sent_at is not None
        connections.update()
        # One round may end before a connection has given FULL_QUEUE.
        self._receive()
        self._receive()
        self._sent_at = None
        # ZeroMQ accepts one connection at a time, so more may be waiting behind a new one.
        if connections.accepted_at < sent_at:
            connections.caught_up_at = sent_at
        self.caught_up_at = earliest = connections.caught_up_at
        for connection in connections:
            if connection.caught_up_at < sent_at and self._has_caught_up(connection, sent_at):
                connection.caught_up_at, connection.gaps, connection.is_flooding = sent_at, 0, False
            elif connection.caught_up_at <= barrier.stopped_at and not connection.is_flooding:
                connection.is_flooding = connection.unread_bytes() >= FLOOD_BYTES
            if connection.held and (
                connection.caught_up_at > barrier.stopped_at
                or connection.held_since < sent_at - LONGEST_HOLD
            ):
                barrier.release(connection)
            earliest = min(earliest, connection.caught_up_at)
            if not connection.is_flooding and not connection.is_closed:
                self.caught_up_at = min(self.caught_up_at, connection.caught_up_at)
        barrier.advance()
        if sent_at <= barrier.stopped_at:
            self.start()
        elif earliest <= barrier.stopped_at:
            delay = RETRY if barrier.is_holding else SLOW_RETRY
            self._retry = asyncio.get_running_loop().call_later(delay, self.start)

    def _has_caught_up(self, connection: Connection, at: float) -> bool:
        if connection.received >= FULL_QUEUE or self.connections.is_in_handshake(connection):
            return False
        # The kernel holds nothing more, but after a long burst the client's own queue still may.
        quiet_for = at - connection.received_at
        if quiet_for >= GAP and connection.gap_began_at != connection.received_at:
            connection.gaps, connection.gap_began_at = connection.gaps + 1, connection.received_at
        return connection.burst_at(at) < LONG_BURST or connection.gaps >= GAPS
