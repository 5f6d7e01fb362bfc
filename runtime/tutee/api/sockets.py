"""Listening sockets: local ones behind file permissions, and TCP ones behind CURVE."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

import zmq

from tutee.errors import TuteeError

log = logging.getLogger(__name__)

TIME_SLICE = 0.001  # seconds for which a socket is served before the rest of the service runs
HANDSHAKE_LIMIT = 5.0  # seconds
# Messages that ZeroMQ queues from each peer. It refills the queue only after every three are read,
# and a CURVE peer's credentials take one place for good. So a full queue holds at least three.
RECEIVE_QUEUE, FULL_QUEUE = 6, 3


class BoundSocket:
    """Owns a socket and its ZeroMQ threads, so that decrypting for one never delays another."""

    def __init__(self, kind: int, longest_message: int, threads: int = 1) -> None:
        self._context = zmq.Context(threads)
        self._file: Path | None = None
        self._authenticator: Reader | None = None
        self.socket: zmq.Socket[bytes] = self._context.socket(kind)
        self.socket.maxmsgsize = longest_message  # past this ZeroMQ hangs up
        self.socket.handshake_ivl = round(HANDSHAKE_LIMIT * 1000)
        # A peer that sends faster waits; one that reads slower loses some.
        self.socket.rcvhwm, self.socket.sndhwm = RECEIVE_QUEUE, 1000

    def bind_file(self, path: Path, mode: int) -> None:
        self._bind(
            f"ipc://{path}",
            f"A socket's path may have {zmq.IPC_PATH_MAX_LEN} characters; set TUTEE_HOME to a "
            "short, writable folder.",
        )
        self._file = path
        path.chmod(mode)

    def bind_tcp(self, address: str, secret: bytes, admits: Callable[[str], bool]) -> None:
        """Each message's "User-Id" is then its sender's public key, in hex."""
        zap = self._context.socket(zmq.REP)
        zap.bind("inproc://zeromq.zap.01")
        self._authenticator = Reader(zap, lambda: _authenticate(zap, admits))
        socket = self.socket
        socket.curve_server, socket.curve_secretkey, socket.zap_domain = True, secret, b"tutee"
        socket.ipv6 = "[" in address
        socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 2
        self._bind(
            address,
            "[api] listen needs one of this machine's addresses, and a free port whose successor "
            "is free too.",
        )

    def close(self, linger_ms: int = 200) -> None:
        """The address is free when this returns."""
        if self._authenticator:
            self._authenticator.close()
        self._context.destroy(linger_ms)
        if self._file:
            self._file.unlink(missing_ok=True)

    def _bind(self, address: str, advice: str) -> None:
        try:
            self.socket.bind(address)
        except zmq.ZMQError as error:
            raise TuteeError(
                "bad_config",
                f"Cannot listen at {address}: {zmq.strerror(error.errno or 0)}. {advice}",
            ) from None


class Reader:
    """Calls `take` when messages wait on a socket, until it raises zmq.Again."""

    def __init__(self, socket: zmq.Socket[bytes], take: Callable[[], None]) -> None:
        self._socket, self._take = socket, take
        socket.rcvtimeo = 0
        self._loop = asyncio.get_running_loop()
        self._is_due = True
        self._loop.add_reader(socket.fileno(), self._signalled)
        self._loop.call_soon(self._drain)  # the descriptor signals edges only

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())

    def _signalled(self) -> None:
        if not self._is_due:
            self._drain()

    def _drain(self) -> None:
        self._is_due, until = True, self._loop.time() + TIME_SLICE
        try:
            while not self._socket.closed and self._loop.time() < until:
                self._take()
        except zmq.Again:
            self._is_due = False
        finally:
            if self._is_due and not self._socket.closed:
                self._loop.call_soon(self._drain)


def _authenticate(zap: zmq.Socket[bytes], admits: Callable[[str], bool]) -> None:
    """ZeroMQ's authentication protocol, RFC 27. CURVE has proved that the peer holds the key."""
    version, number, _domain, address, _identity, mechanism, *credentials = zap.recv_multipart()
    public = credentials[0].hex() if mechanism == b"CURVE" else ""
    is_admitted = admits(public)
    if not is_admitted:
        log.warning("Refused the key %s from %s", public, address.decode())
    status = b"200" if is_admitted else b"400"
    zap.send_multipart([version, number, status, b"", public.encode(), b""])
