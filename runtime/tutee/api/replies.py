"""Sends replies. A large one holds up nobody, and those that a client never reads are bounded."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import zmq
from msgspec import Raw

from tutee.api.dispatch import failure
from tutee.api.outcomes import Body
from tutee.errors import TuteeError
from tutee.protocol.encoding import encode

MORE = int(zmq.SNDMORE)  # arithmetic on pyzmq's flag enums is slow
COUNTED = 2**13  # bytes, from which a reply is counted until its client has read it
SLOW = 2**19  # bytes in an array, from which its reply is encoded on a thread
MAX_UNREAD = 16 * 2**20  # bytes for one connection, after which it gets no more large replies
UNREAD = failure(
    TuteeError("unread", "The reply was dropped, because too many earlier ones are still unread.")
)

Route = list[bytes]  # the connection's id, and any frames that the peer put before its request


class Replies:
    def __init__(self, socket: zmq.Socket[bytes], on_sent: Callable[[], None]) -> None:
        self._socket, self._on_sent = socket, on_sent
        self._encoder = ThreadPoolExecutor(1, "encode")
        self._unread: dict[bytes, list[tuple[Callable[[], bool], int]]] = {}  # is it gone; bytes

    def close(self) -> None:
        self._encoder.shutdown(cancel_futures=True)

    def send(self, route: Route, request_id: Raw, body: Body) -> None:
        try:
            reply = _encoded(_encode_quickly, request_id, body)
        except _SlowError as slow:
            if not self._is_behind(route):
                self._send_later(route, request_id, body, slow.args[0])
                return
            reply = _encoded(encode, request_id, UNREAD)
        if len(reply) >= COUNTED and self._is_behind(route):
            reply = _encoded(encode, request_id, UNREAD)
        self._send(route, reply)

    def _send_later(self, route: Route, request_id: Raw, body: Body, size: int) -> None:
        encoding = asyncio.wrap_future(self._encoder.submit(_encoded, encode, request_id, body))
        sent = asyncio.Event()
        self._unread.setdefault(route[0], []).append((sent.is_set, size))

        def send(done: asyncio.Future[bytes]) -> None:
            sent.set()
            if not done.cancelled():
                self._send(route, done.result())

        encoding.add_done_callback(send)

    def _send(self, route: Route, reply: bytes) -> None:
        if self._socket.closed:
            return
        for frame in route:
            self._socket.send(frame, MORE)
        if len(reply) < COUNTED:
            self._socket.send(reply)
        else:
            whole = zmq.Frame(reply, track=True, copy=False)
            tracker = zmq.MessageTracker(whole)
            self._socket.send(whole, copy=False)
            self._unread.setdefault(route[0], []).append((lambda: tracker.done, len(reply)))
        self._on_sent()

    def _is_behind(self, route: Route) -> bool:
        for connection, replies in list(self._unread.items()):
            replies[:] = [(is_gone, size) for is_gone, size in replies if not is_gone()]
            if not replies:
                del self._unread[connection]
        return sum(size for _, size in self._unread.get(route[0], ())) > MAX_UNREAD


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
