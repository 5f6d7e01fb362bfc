"""Sends replies. A large one holds up nobody, and those that a client never reads are bounded."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np
from msgspec import Raw

from tutee._native.router_socket import Outgoing, RouterSocket
from tutee.api.connections import Connection, Route
from tutee.api.dispatch import failure
from tutee.api.outcomes import Body
from tutee.api.stop_ordering import StopBarrier
from tutee.errors import TuteeError
from tutee.protocol.encoding import encode

COUNTED = 2**13  # bytes, from which a reply is counted until its client has read it
SLOW = 2**19  # bytes in an array, from which its reply is encoded on a thread
MAX_UNREAD = 16 * 2**20  # bytes for one connection, after which it gets no more large replies
FREE_AFTER = 0.5  # seconds between looks for large replies that have gone
UNREAD = failure(
    TuteeError("unread", "The reply was dropped, because too many earlier ones are still unread.")
)


@dataclass
class _Large:
    size: int
    outgoing: Outgoing | None = None  # None while it is encoded or held


class Replies:
    """Owns the large replies that are on their way. It must outlive the socket's context."""

    def __init__(
        self, router: RouterSocket, barrier: StopBarrier, on_sent: Callable[[], None]
    ) -> None:
        self._router, self._barrier, self._on_sent = router, barrier, on_sent
        self._encoder = ThreadPoolExecutor(1, "encode")
        self._unread: dict[Connection, list[_Large]] = {}
        self._freeing: asyncio.TimerHandle | None = None
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        self._encoder.shutdown(cancel_futures=True)

    def send(self, connection: Connection, route: Route, request_id: Raw, body: Body) -> None:
        try:
            reply = _encoded(_encode_quickly, request_id, body)
        except _SlowError as slow:
            if large := self._reserve(connection, slow.args[0]):
                self._send_later(connection, route, request_id, body, large)
                return
            reply = _encoded(encode, request_id, UNREAD)
        large = None
        if len(reply) >= COUNTED and not (large := self._reserve(connection, len(reply))):
            reply = _encoded(encode, request_id, UNREAD)
        self._barrier.reply(connection, partial(self._send, route, reply, large))

    def _send_later(
        self, connection: Connection, route: Route, request_id: Raw, body: Body, large: _Large
    ) -> None:
        def send(done: asyncio.Future[bytes]) -> None:
            if not done.cancelled():
                large.size = len(reply := done.result())
                self._barrier.reply(connection, partial(self._send, route, reply, large))

        encoding = self._encoder.submit(_encoded, encode, request_id, body)
        asyncio.wrap_future(encoding).add_done_callback(send)

    def _send(self, route: Route, reply: bytes, large: _Large | None) -> None:
        if self._is_closed:
            return
        if large:
            large.outgoing = self._router.send(route, reply, copy=False)
        else:
            self._router.send(route, reply)
        self._on_sent()

    def _reserve(self, connection: Connection, size: int) -> _Large | None:
        """None if the client has too much unread."""
        unread = self._unread[connection] = _unsent(self._unread.get(connection, []))
        if sum(each.size for each in unread) > MAX_UNREAD:
            return None
        unread.append(_Large(size))
        if not self._freeing:
            self._freeing = asyncio.get_running_loop().call_later(FREE_AFTER, self._free)
        return unread[-1]

    def _free(self) -> None:
        self._unread = {key: left for key, each in self._unread.items() if (left := _unsent(each))}
        loop = asyncio.get_running_loop()
        self._freeing = loop.call_later(FREE_AFTER, self._free) if self._unread else None


def _unsent(replies: list[_Large]) -> list[_Large]:
    return [each for each in replies if not (each.outgoing and each.outgoing.is_sent())]


class _SlowError(Exception):
    """Its argument is the bytes of the array."""


def _unless_slow(value: object) -> Raw:
    if isinstance(value, np.ndarray) and value.nbytes >= SLOW:
        raise _SlowError(value.nbytes)
    return Raw(encode(value))


_encode_quickly = msgspec.msgpack.Encoder(enc_hook=_unless_slow).encode


def _encoded(encoder: Callable[[object], bytes], request_id: Raw, body: Body) -> bytes:
    try:
        return encoder({"id": request_id, body[0]: body[1]})
    except (TypeError, OverflowError, UnicodeError) as error:
        return _encoded(encoder, request_id, failure(error))
