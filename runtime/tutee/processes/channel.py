"""A child's end of its socket to the service, and the framing that both ends use.

A frame is a length and a body. The first that a child gets holds its settings, as JSON, which has
no NaN or infinity to slip past a check. Every other holds one message, as MessagePack.
"""

import socket
import sys
from typing import Any, TypeVar

from msgspec import json, msgpack

HEADER_SIZE = 4  # bytes

T = TypeVar("T")


def frame(body: bytes) -> bytes:
    return len(body).to_bytes(HEADER_SIZE) + body


class Channel:
    """Owns the socket. It closes when the service ends, however it ends; the child must then exit.

    `fds` are the other descriptors that the child was given.
    """

    def __init__(self) -> None:
        socket_fd, *self.fds = map(int, sys.argv[1:])
        self.socket = socket.socket(fileno=socket_fd)
        self.socket.set_inheritable(False)

    def receive_settings(self, kind: type[T]) -> T:
        return json.decode(self._read_frame(), type=kind)

    def receive(self, kinds: Any) -> Any:
        """Waits for the next message. Raises EOFError or OSError if the service has gone."""
        return msgpack.decode(self._read_frame(), type=kinds)

    def send(self, message: object) -> None:
        """Raises OSError if the service has gone."""
        self.socket.sendall(frame(msgpack.encode(message)))

    def _read_frame(self) -> bytearray:
        return self._read(int.from_bytes(self._read(HEADER_SIZE)))

    def _read(self, size: int) -> bytearray:
        # Unbuffered: a thread that waits in a buffered reader would hold its lock at the exit.
        unread = memoryview(data := bytearray(size))
        while unread:
            if not (count := self.socket.recv_into(unread)):
                raise EOFError
            unread = unread[count:]
        return data
