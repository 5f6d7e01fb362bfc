"""A ROUTER for requests and a PUB for events, locally and over TCP. None of them ever blocks."""

import asyncio
import logging
from collections import deque
from contextlib import ExitStack
from functools import partial

import zmq

from tutee._native.shared_memory import Link
from tutee.api.dispatch import Dispatcher
from tutee.api.endpoint import Endpoint
from tutee.api.keys import Keyring
from tutee.api.sockets import BoundSocket
from tutee.api.stop_ordering import StopBarrier
from tutee.api.workers import FairExecutor
from tutee.config.folders import SYSTEM, Folders, tcp_addresses
from tutee.errors import TuteeError
from tutee.protocol import MAX_REQUEST_BYTES
from tutee.protocol.encoding import encode

log = logging.getLogger(__name__)

LONGEST_REQUEST = 2 * MAX_REQUEST_BYTES  # so that one that is too large can still be told so
LONGEST_SUBSCRIPTION = 1024
# A thread decrypts a request in one go, while a stop from another of its connections waits.
TCP_THREADS = 8
RECONNECTING = 0.5  # seconds in which subscribers come back


class Server:
    """Owns the sockets. Call `note_stop` as soon as anything has stopped the robot."""

    def __init__(
        self, folders: Folders, listen: str | None, dispatcher: Dispatcher, link: Link
    ) -> None:
        self._remote: RemoteEvents | None = None
        self._barrier = barrier = StopBarrier()
        self._endpoints: list[Endpoint] = []  # ZeroMQ reads their replies until it has closed
        self.note_stop = barrier.note_stop
        asyncio.get_running_loop().set_default_executor(FairExecutor())
        with ExitStack() as cleanup:

            def listener(kind: int, longest_message: int, threads: int = 1) -> BoundSocket:
                cleanup.callback((made := BoundSocket(kind, longest_message, threads)).close)
                return made

            def endpoint(router: BoundSocket, keyring: Keyring | None) -> Endpoint:
                self._endpoints.append(Endpoint(router.socket, dispatcher, barrier, link, keyring))
                cleanup.callback(self._endpoints[-1].close)
                return self._endpoints[-1]

            mode = 0o660 if folders == SYSTEM else 0o600
            self._events = listener(zmq.PUB, LONGEST_SUBSCRIPTION)
            self._events.bind_file(folders.events_socket, mode)
            if listen:
                requests_address, events_address = tcp_addresses(listen)
                keyring = Keyring(folders.keys)
                secret = keyring.server_secret()
                self._remote = RemoteEvents(events_address, secret, keyring)
                cleanup.callback(self._remote.close)
                remote = endpoint(
                    tcp := listener(zmq.ROUTER, LONGEST_REQUEST, TCP_THREADS), keyring
                )
                tcp.bind_tcp(requests_address, secret, lambda key: key in keyring.admitted())
                remote.start(folders.sockets / "tcp.probe")
            local = endpoint(ipc := listener(zmq.ROUTER, LONGEST_REQUEST), None)
            ipc.bind_file(folders.api_socket, mode)
            local.start(folders.sockets / "api.probe")
            cleanup.callback(barrier.close)
            self.close = cleanup.pop_all().close

    def set_link(self, link: Link) -> None:
        """Where stops go, once control has been replaced."""
        for endpoint in self._endpoints:
            endpoint.set_link(link)

    def publish(self, topic: str, event: object) -> None:
        self._barrier.announce(partial(self._publish, (topic.encode(), encode(event))))

    def _publish(self, message: tuple[bytes, bytes]) -> None:
        if not self._events.socket.closed:
            self._events.socket.send_multipart(message)
            if self._remote:
                self._remote.publish(message)


class RemoteEvents:
    """A PUB cannot hang up on one peer. When a key is revoked it hangs up on all of them, and
    keeps events back while those who are still admitted connect again."""

    def __init__(self, address: str, secret: bytes, keyring: Keyring) -> None:
        self._address, self._secret, self._keyring = address, secret, keyring
        self._subscribers: set[str] = set()
        self._held: deque[tuple[bytes, bytes]] = deque(maxlen=1000)
        self._pause: asyncio.TimerHandle | None = None
        self._listener = BoundSocket(zmq.PUB, LONGEST_SUBSCRIPTION)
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
            self._listener = BoundSocket(zmq.PUB, LONGEST_SUBSCRIPTION)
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
