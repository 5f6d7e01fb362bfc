"""A ROUTER for requests and a PUB for events, locally and over TCP. None of them ever blocks."""

import asyncio
import logging
from collections import deque
from contextlib import ExitStack
from functools import partial

import zmq
from msgspec import Raw

from tutee.api.dispatch import Caller, Dispatcher, failure
from tutee.api.keys import Key, Keyring
from tutee.api.outcomes import Body
from tutee.api.replies import Replies, Route
from tutee.api.requests import NIL
from tutee.api.sockets import Listener, Reader
from tutee.config.places import SYSTEM, Places, tcp_addresses
from tutee.errors import TuteeError
from tutee.protocol import MAX_REQUEST_BYTES
from tutee.protocol.encoding import encode

log = logging.getLogger(__name__)

LONGEST_REQUEST = 2 * MAX_REQUEST_BYTES  # so that one that is too large can still be told so
LONGEST_SUBSCRIPTION = 1024
LONGEST_ROUTE = 8  # frames before a request, of at most 255 bytes each
RECONNECTING = 0.5  # seconds in which subscribers come back
REVOKED = failure(
    TuteeError("forbidden", "This key has been revoked. Have it admitted on the robot's computer.")
)


class Server:
    def __init__(self, places: Places, listen: str | None, dispatcher: Dispatcher) -> None:
        self._remote: RemoteEvents | None = None
        with ExitStack() as cleanup:
            cleanup.callback(dispatcher.close)

            def listener(kind: int, longest_message: int) -> Listener:
                cleanup.callback((made := Listener(kind, longest_message)).close)
                return made

            if listen:
                requests_address, events_address = tcp_addresses(listen)
                keyring = Keyring(places.keys)
                secret = keyring.server_secret()
                remote = listener(zmq.ROUTER, LONGEST_REQUEST)
                remote.bind_tcp(requests_address, secret, lambda key: key in keyring.admitted())
                cleanup.callback(Requests(remote.socket, dispatcher, keyring).close)
                self._remote = RemoteEvents(events_address, secret, keyring)
                cleanup.callback(self._remote.close)
            mode = 0o660 if places == SYSTEM else 0o600
            self._events = listener(zmq.PUB, LONGEST_SUBSCRIPTION)
            self._events.bind_file(places.events_socket, mode)
            local = listener(zmq.ROUTER, LONGEST_REQUEST)
            local.bind_file(places.api_socket, mode)
            cleanup.callback(Requests(local.socket, dispatcher, None).close)
            self.close = cleanup.pop_all().close

    def publish(self, topic: str, event: object) -> None:
        if not self._events.socket.closed:
            message = topic.encode(), encode(event)
            self._events.socket.send_multipart(message)
            if self._remote:
                self._remote.publish(message)


class Requests:
    """Serves one ROUTER, which takes a request from each of its peers in turn."""

    def __init__(
        self, socket: zmq.Socket[bytes], dispatcher: Dispatcher, keyring: Keyring | None
    ) -> None:
        self._socket, self._dispatcher, self._keyring = socket, dispatcher, keyring
        self._reader = Reader(socket, self._take)
        self._replies = Replies(socket, self._reader.poll_soon)

    def close(self) -> None:
        self._reader.close()
        self._replies.close()

    def _take(self) -> None:
        route: Route = []
        while (frame := self._socket.recv(copy=False)).more:
            if len(route) < LONGEST_ROUTE and len(frame) < 256:
                route.append(frame.bytes)
        key = self._keyring.admitted().get(str(frame.get("User-Id"))) if self._keyring else None
        if self._keyring and not key:
            self._replies.send(route, NIL, REVOKED)
        else:
            caller = Caller(key, route[0], partial(self._reply, route, key))
            self._dispatcher.handle(frame.buffer, caller)

    def _reply(self, route: Route, key: Key | None, request_id: Raw, body: Body) -> None:
        if self._keyring and key and self._keyring.admitted().get(key.public) != key:
            body = REVOKED
        if not self._socket.closed:
            self._replies.send(route, request_id, body)


class RemoteEvents:
    """A PUB cannot hang up on one peer. When a key is revoked it hangs up on all of them, and
    keeps events back while those who are still admitted connect again."""

    def __init__(self, address: str, secret: bytes, keyring: Keyring) -> None:
        self._address, self._secret, self._keyring = address, secret, keyring
        self._subscribers: set[str] = set()
        self._held: deque[tuple[bytes, bytes]] = deque(maxlen=1000)
        self._pause: asyncio.TimerHandle | None = None
        self._listener = Listener(zmq.PUB, LONGEST_SUBSCRIPTION)
        self._bind()

    def publish(self, message: tuple[bytes, bytes]) -> None:
        self._held.append(message)
        if not self._pause:
            self._flush()

    def close(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._listener.close()

    def _flush(self) -> None:
        self._pause = None
        if not all(map(self._may_watch, self._subscribers)):
            self._listener.close(linger_ms=0)
            self._subscribers.clear()
            self._listener = Listener(zmq.PUB, LONGEST_SUBSCRIPTION)
            self._pause = asyncio.get_running_loop().call_later(RECONNECTING, self._flush)
            try:
                self._bind()
            except TuteeError as error:  # whatever published this must still go on
                log.error("No events go out over TCP until a restart. %s", error)
            return
        while self._held:
            self._listener.socket.send_multipart(self._held.popleft())

    def _bind(self) -> None:
        self._listener.bind_tcp(self._address, self._secret, self._admits)

    def _admits(self, public: str) -> bool:
        if may_watch := self._may_watch(public):
            self._subscribers.add(public)
        return may_watch

    def _may_watch(self, public: str) -> bool:
        key = self._keyring.admitted().get(public)
        return key is not None and key.may_watch
