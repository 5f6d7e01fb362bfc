"""Serves the requests of one ROUTER, taking its connections in turn."""

import asyncio
import math
import os
import threading
import time
from collections import deque
from functools import partial
from pathlib import Path

import zmq
from msgspec import Raw

from tutee._native.router_socket import RouterSocket
from tutee._native.shared_memory import Link
from tutee.api.connections import Connection, Connections, Message, Route
from tutee.api.dispatch import Caller, Dispatcher, failure
from tutee.api.keys import Key, Keyring
from tutee.api.outcomes import Body, busy
from tutee.api.replies import Replies
from tutee.api.requests import LARGE, NIL, id_of
from tutee.api.sockets import TIME_SLICE
from tutee.api.stop_ordering import Probe, StopBarrier, serving
from tutee.errors import TuteeError
from tutee.protocol import MAX_REQUEST_BYTES

MAX_QUEUED = 10_000  # requests of one connection
MAX_QUEUED_BYTES = 2 * MAX_REQUEST_BYTES
REVOKED = failure(
    TuteeError("forbidden", "This key has been revoked. Have it admitted on the robot's computer.")
)


class Endpoint:
    """Owns a socket's connections, and the thread that watches it for stops.

    Make it before the socket is bound, so that it learns of every connection, and then `start` it.
    """

    def __init__(
        self,
        socket: zmq.Socket[bytes],
        dispatcher: Dispatcher,
        barrier: StopBarrier,
        link: Link,
        keyring: Keyring | None,
    ) -> None:
        self._socket, self._socket_fd = socket, socket.fileno()
        self._dispatcher, self._barrier, self._link = dispatcher, barrier, link
        self._keyring = keyring
        self._loop = asyncio.get_running_loop()
        self._connections = Connections(socket, dispatcher.abandon)
        self._router = RouterSocket(
            socket, link, os.fsencode(keyring.list_file) if keyring else None
        )
        self._replies = Replies(self._router, barrier, self._serve_soon)
        self._watcher = threading.Thread(target=self._router.watch, name="watch", daemon=True)
        self._probe: Probe | None = None
        # The connections that have a queue, in the order of their turns.
        self._waiting: deque[Connection] = deque()
        self._turns_left = 0  # before each has had one since the last receiving
        self._received_at = 0.0
        self._is_due = self._is_closed = False

    def start(self, probe_file: Path) -> None:
        context = self._socket.context
        self._probe = Probe(self._barrier, self._connections, context, probe_file, self._receive)
        for fd in (self._socket_fd, self._router.ready_fd):
            self._loop.add_reader(fd, self._signalled)
        self._watcher.start()
        self._serve_soon()

    def close(self) -> None:
        if self._probe:
            self._probe.close()
            for fd in (self._socket_fd, self._router.ready_fd):
                self._loop.remove_reader(fd)
            self._router.end_watch()
            self._watcher.join()
        self._is_closed = True
        self._replies.close()
        self._connections.close()

    def set_link(self, link: Link) -> None:
        if link is not self._link and not self._is_closed:
            self._link = link
            self._receive()

    def _serve_soon(self) -> None:
        """ZeroMQ's descriptor signals edges only, and any use of the socket can swallow one."""
        if not self._is_due:
            self._is_due = True
            self._loop.call_soon(self._serve)

    def _signalled(self) -> None:
        if not self._is_due:
            self._serve()

    def _serve(self) -> None:
        if self._is_closed:
            return
        self._is_due, until = True, time.monotonic() + TIME_SLICE
        try:
            while (now := time.monotonic()) < until:
                # Each receiving adds to a flood's queue, so it waits while there is work to do.
                if not self._waiting or (
                    self._turns_left <= 0 and now > self._received_at + TIME_SLICE
                ):
                    self._receive()
                    if not self._waiting:
                        self._is_due = False
                        return
                if self._waiting[0].is_starting:
                    return
                self._take_turn(self._waiting.popleft())
        finally:
            if self._is_due:
                self._loop.call_soon(self._serve)

    def _receive(self) -> None:
        messages = self._router.receive(self._link)
        now = self._received_at = time.monotonic()
        for route, request, fd, public_key, braked in messages:
            connection, size = self._connections.sender(fd, route[0]), len(request)
            connection.count(size, now)
            dates = self._barrier.date(connection, size, now)
            message = Message(route, request, public_key, braked, *dates)
            if not connection.queue:
                self._waiting.append(connection)
            elif len(connection.queue) >= MAX_QUEUED or connection.queued_bytes > MAX_QUEUED_BYTES:
                self._overflow(connection, message)
                continue
            connection.queue.append(message)
            connection.queued_bytes += size
        self._turns_left = len(self._waiting)
        if messages:
            self._serve_soon()

    def _overflow(self, connection: Connection, message: Message) -> None:
        if message.braked:
            serving.set(None)  # it overtakes its connection's queue, and so must void that too
            self._handle(connection, message)
        else:
            request_id = id_of(message.request) if len(message.request) < LARGE else NIL
            self._reply(connection, message.route, None, request_id, failure(busy()))

    def _take_turn(self, connection: Connection) -> None:
        """Serves a connection until its queue is empty, its time is up, or it starts a task."""
        self._turns_left -= 1
        until = time.monotonic() + TIME_SLICE
        cpu_before = time.thread_time() if len(connection.queue) > 1 else math.inf
        serving.set(connection)
        try:
            while connection.queue and not connection.is_starting:
                message = connection.queue.popleft()
                connection.queued_bytes -= len(message.request)
                self._handle(connection, message)
                if time.monotonic() > until:
                    break
        finally:
            if connection.queue:
                # Another client's request may need many passes of the loop, so a flood of slow
                # calls must not be served in each of them.
                if (used := time.thread_time() - cpu_before) > 2 * TIME_SLICE:
                    self._loop.call_later(used, self._resume, connection)
                else:
                    self._waiting.append(connection)

    def _resume(self, connection: Connection) -> None:
        self._waiting.append(connection)
        self._serve_soon()

    def _handle(self, connection: Connection, message: Message) -> None:
        keyring, route = self._keyring, message.route
        key = keyring.admitted().get(message.public_key or "") if keyring else None
        reply = partial(self._reply, connection, route, key)
        connection.is_starting, has_task = True, False
        try:
            if keyring and not key:
                reply(NIL, REVOKED)
            else:
                caller = Caller(key, connection, reply, message.asked_at, message.began_at)
                has_task = self._dispatcher.handle(message.request, caller)
        finally:
            if message.braked:
                message.braked.acknowledge_stop()
            if has_task:  # its first step comes before this
                self._loop.call_soon(setattr, connection, "is_starting", False)
            else:
                connection.is_starting = False

    def _reply(
        self, connection: Connection, route: Route, key: Key | None, request_id: Raw, body: Body
    ) -> None:
        if self._keyring and key and self._keyring.admitted().get(key.public) != key:
            body = REVOKED
        if not self._is_closed:
            self._replies.send(connection, route, request_id, body)
