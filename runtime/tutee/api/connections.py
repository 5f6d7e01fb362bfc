"""What is known of each client's connection to a ROUTER."""

import fcntl
import math
import os
import sys
import termios
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import zmq

from tutee._native.shared_memory import Link
from tutee.api.sockets import HANDSHAKE_LIMIT, Reader

Route = tuple[bytes, ...]  # the connection's id, and any frames put before the request

MAX_BURST = 256  # messages
BURST_DECAY = 2000  # messages a second. A slower reader leaves a client time to refill the kernel.
MESSAGE_BYTES = 2048  # a message counts as one more for each of these in it


@dataclass(slots=True)
class Message:
    route: Route
    request: memoryview
    public_key: str | None
    braked: Link | None  # if it is a stop that control has been told of already
    asked_at: float  # earlier than every stop that it may have been sent before
    began_at: float  # the same, allowing for the time that a large one takes to arrive


@dataclass(slots=True, eq=False)
class Connection:
    """Owns a connection's unserved requests and held replies, and how far it may lag."""

    fd: int
    caught_up_at: float  # what has yet to be received was sent after every stop up to this time
    routing_id: bytes = b""
    queue: deque[Message] = field(default_factory=deque)
    queued_bytes: int = 0
    held: list[Callable[[], None]] = field(default_factory=list)  # each sends a reply
    held_since: float = 0.0
    received: int = 0  # messages since the latest probe set out
    received_at: float = -math.inf
    burst: float = 0  # how many messages have lately come close behind others, as of then
    gaps: int = 0  # pauses between bursts, since it fell behind
    gap_began_at: float = -math.inf
    stopped_at: float = -math.inf  # its own last stop, which all that follows was sent after
    is_flooding: bool = False  # it is far behind, and not waited for
    is_starting: bool = False  # its latest request has not yet run up to its first wait
    is_closed: bool = False

    def count(self, size: int, now: float) -> None:
        """Notes a message that is about to join the queue."""
        weight = 1 + size // MESSAGE_BYTES
        is_alone = weight == 1 and not self.queue
        self.burst = min(self.burst_at(now) + (0 if is_alone else weight), MAX_BURST)
        self.received += weight
        self.received_at = now

    def burst_at(self, now: float) -> float:
        return max(0, self.burst - BURST_DECAY * max(0, now - self.received_at))

    def unread_bytes(self) -> int:
        """In the kernel. The descriptor is ZeroMQ's, which may just have closed it."""
        with suppress(OSError):
            return int.from_bytes(fcntl.ioctl(self.fd, termios.FIONREAD, bytes(4)), sys.byteorder)
        return 0

    def release(self) -> list[Callable[[], None]]:
        held, self.held = self.held, []
        return held


class Connections:
    """Owns a socket's monitor, and a Connection for each descriptor that it has accepted.

    A closed one stays until its descriptor is used again, since its last messages may come later.
    """

    def __init__(self, socket: zmq.Socket[bytes], on_closed: Callable[[Connection], None]) -> None:
        self.caught_up_at = 0.0  # as in Connection, for those that are yet to be accepted
        self.accepted_at = -math.inf
        self._socket, self._on_closed = socket, on_closed
        self._by_fd: dict[int, Connection] = {}
        self._in_handshake: dict[Connection, float] = {}  # since when; the oldest first
        self._monitor = socket.context.socket(zmq.PAIR)
        self._monitor.rcvhwm = 0  # unread events must not block ZeroMQ's thread
        address = f"inproc://{os.urandom(8).hex()}"
        events = zmq.EVENT_ACCEPTED | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        socket.monitor(address, events)
        self._monitor.connect(address)
        self._reader = Reader(self._monitor, self._read_event)

    def __iter__(self) -> Iterator[Connection]:
        return iter(self._by_fd.values())

    def close(self) -> None:
        self._reader.close()
        self._socket.disable_monitor()

    def update(self) -> None:
        with suppress(zmq.Again):
            while True:
                self._read_event()

    def sender(self, fd: int, routing_id: bytes) -> Connection:
        connection = self._by_fd.get(fd)
        if not connection or connection.routing_id != routing_id:
            self.update()
            connection = self._by_fd[fd]
            connection.routing_id, connection.burst = routing_id, 0
            self._in_handshake.pop(connection, None)
        return connection

    def is_in_handshake(self, connection: Connection) -> bool:
        return time.monotonic() < self._in_handshake.get(connection, -math.inf) + HANDSHAKE_LIMIT

    def _read_event(self) -> None:
        header = self._monitor.recv_multipart()[0]
        event, fd = (int.from_bytes(part, sys.byteorder) for part in (header[:2], header[2:]))
        now = time.monotonic()
        if event == zmq.EVENT_ACCEPTED:
            before = self._by_fd.get(fd, self)
            connection = Connection(fd, min(self.caught_up_at, before.caught_up_at))
            self._by_fd[fd] = connection
            self._in_handshake[connection] = self.accepted_at = now
        elif event == zmq.EVENT_DISCONNECTED:
            connection = self._by_fd[fd]
            connection.is_closed, connection.burst = True, 0
            self._in_handshake.pop(connection, None)
            self._on_closed(connection)
        elif self._in_handshake:  # the event does not say whose has ended
            connection = next(iter(self._in_handshake))
            del self._in_handshake[connection]
            # The client now sends whatever it queued while it connected.
            connection.burst, connection.received_at = MAX_BURST, now
