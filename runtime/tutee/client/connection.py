"""Requests that run at most once, and a subscription to events."""

import math
import os
import time
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple, Self

import msgpack
import zmq

from tutee.client.credentials import Credentials
from tutee.client.transport import DROPPED, MonitoredSocket, addresses
from tutee.errors import InputError, TuteeError
from tutee.protocol import MAX_REQUEST_BYTES

PING_INTERVAL = 1.0  # seconds of silence before asking whether the daemon is still there
PING = "daemon.ping"
CLOCK_METHODS = (PING, "daemon.status")  # these tell the daemon's boot id and time
NEVER_EXPIRE = (*CLOCK_METHODS, "robot.stop")  # sent without first asking for the daemon's clock
PING_ID = 0
CLOCK_LIFE = 60.0  # seconds after which the daemon's clock is read again
DRIFT = 5e-4  # the most by which two machines' clocks part, in seconds a second


class _ClockReading(NamedTuple):
    """The daemon's clock showed `now` at some time between these two of ours."""

    now: float
    asked_at: float
    answered_at: float

    def earliest(self, ours: float) -> float:
        """For a deadline, so that no request runs after its caller has given up."""
        return self.now + ours - self.answered_at

    def latest(self, ours: float) -> float:
        """For the time of sending, so that what follows a stop is never dated before it."""
        return self.now + ours - self.asked_at + DRIFT * abs(ours - self.asked_at)


class Client:
    """`with Client() as robot: robot.call("skill.play", skill="pour")`. One thread at a time.

    connect  a daemon's home folder, or its `ipc://` or `tcp://` address; by default the local one
    timeout  seconds in which the daemon must show a sign of life, and a request must reach it
    key      the key file for TCP; by default TUTEE_KEY, or client.key in the user's config folder
    """

    def __init__(
        self,
        connect: str | os.PathLike[str] | None = None,
        timeout: float = 5.0,
        key: str | os.PathLike[str] | None = None,
    ) -> None:
        self.address, self.events_address = addresses(connect)
        self.timeout = timeout
        self.boot_id: str | None = None  # changes when the daemon restarts
        self._key = Credentials.load(key) if self.address.startswith("tcp://") else None
        self._clock = _ClockReading(0.0, -math.inf, -math.inf)
        self._ids = count(PING_ID + 1)
        self._connection: MonitoredSocket | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drops whatever is still queued, so that it cannot reach a daemon that comes up later."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def call(self, method: str, params: dict[str, Any] | None = None, /, **more: Any) -> Any:
        """The method's result, however long it takes. A refusal raises TuteeError."""
        request = {"method": method, "params": {**(params or {}), **more}}
        called_at = time.monotonic()
        if called_at > self._clock.asked_at + CLOCK_LIFE and method not in NEVER_EXPIRE:
            self.call(PING)
        reply, was_resent = self._exchange(request, called_at)
        if reply.get("error", {}).get("code") == "expired":
            before = self.boot_id
            if self.call(PING)["boot_id"] != before:
                if was_resent:
                    raise TuteeError(
                        "restarted",
                        "The daemon restarted before it replied. The request may or may not have "
                        "been carried out, and the robot is disabled.",
                    )
                # It reached only the new daemon, and never ran.
                reply, _ = self._exchange(request, time.monotonic())
        if "error" in reply:
            raise TuteeError(reply["error"]["code"], reply["error"]["message"])
        if method in CLOCK_METHODS:
            self.boot_id = reply["result"]["boot_id"]
            self._clock = _ClockReading(reply["result"]["now"], called_at, time.monotonic())
        return reply["result"]

    def events(self, *topics: str) -> "Subscription":
        """Subscribes to the topics that begin so, or to all."""
        connection = MonitoredSocket(zmq.SUB, self.events_address, self._key, self.timeout)
        for topic in topics or ("",):
            connection.socket.subscribe(topic)
        self.call(PING)  # lets the subscription arrive before whatever the caller asks next
        return Subscription(connection)

    def expiry(self, called_at: float) -> dict[str, Any]:
        """A request's `expires`. A subclass that relays others' requests dates them here."""
        return {
            "boot_id": self.boot_id,
            "at": self._clock.earliest(time.monotonic()) + self.timeout,
            "sent_at": self._clock.latest(called_at),
        }

    def _exchange(self, request: dict[str, Any], called_at: float) -> tuple[dict[str, Any], bool]:
        """The reply, and whether the request had to be sent more than once."""
        connection = self._connection = self._connection or MonitoredSocket(
            zmq.DEALER, self.address, self._key, self.timeout
        )
        number = next(self._ids)
        request = {"id": number, **request}
        if request["method"] not in NEVER_EXPIRE:
            request["once"] = os.urandom(12).hex()
            request["expires"] = self.expiry(called_at)
        message = _pack(request)
        try:
            return self._send_and_wait(connection, number, message)
        except TuteeError:
            self.close()
            raise
        except zmq.Again:
            self.close()
            raise TuteeError(
                "unreachable",
                f"The daemon at {self.address} did not answer in {self.timeout:g} s. Check that it "
                "is running; the request may or may not have been carried out.",
            ) from None

    def _send_and_wait(
        self, connection: MonitoredSocket, number: int, message: bytes
    ) -> tuple[dict[str, Any], bool]:
        connection.socket.rcvtimeo = round(min(PING_INTERVAL, self.timeout) * 1000)
        connection.socket.send(message)
        heard, was_resent = time.monotonic(), False
        while True:
            try:
                reply = msgpack.unpackb(connection.socket.recv(), strict_map_key=False)
            except zmq.Again:
                was_dropped = DROPPED in connection.read_events()
                if time.monotonic() - heard >= self.timeout:
                    raise
                if was_dropped:  # either half may have been lost
                    connection.socket.send(message)
                    was_resent = True
                connection.socket.send(_pack({"id": PING_ID, "method": PING}))
                continue
            if reply["id"] == number:
                return reply, was_resent
            if reply["id"] is None:  # refused without being read, as for a revoked key
                raise TuteeError(reply["error"]["code"], reply["error"]["message"])
            heard = time.monotonic()


class Subscription:
    """Iterates over (topic, event), across restarts. One that falls far behind misses some."""

    def __init__(self, connection: MonitoredSocket) -> None:
        self._connection = connection
        self._poller = zmq.Poller()
        self._poller.register(connection.socket, zmq.POLLIN)
        self._poller.register(connection.monitor, zmq.POLLIN)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def __iter__(self) -> Iterator[tuple[str, dict[str, Any]]]:
        while event := self.get():
            yield event

    def get(self, timeout: float | None = None) -> tuple[str, dict[str, Any]] | None:
        """The next event, or None after `timeout` seconds. Raises once the key is refused."""
        began = time.monotonic()
        while True:
            left = None if timeout is None else max(0, timeout + began - time.monotonic())
            ready = dict(self._poller.poll(None if left is None else round(left * 1000)))
            if self._connection.socket in ready:
                topic, body = self._connection.socket.recv_multipart()
                return topic.decode(), msgpack.unpackb(body)
            if not ready:
                return None
            self._connection.read_events()


def _pack(request: dict[str, Any]) -> bytes:
    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):  # NumPy's arrays and scalars
            return value.tolist()
        raise InputError(f"A {type(value).__name__} cannot be sent. Use lists, text and numbers.")

    message: bytes = msgpack.packb(request, default=plain)
    if len(message) > MAX_REQUEST_BYTES:
        raise InputError(
            f"A request may hold {MAX_REQUEST_BYTES >> 20} MiB. Send less at a time.", "too_large"
        )
    return message
