"""A connection to one of the daemon's sockets, which can say why it failed."""

import os
import socket
import sys
import weakref

import zmq

from tutee.client.credentials import Credentials
from tutee.config.folders import folders_at, tcp_addresses
from tutee.errors import InputError, TuteeError

CONNECTED, DROPPED = zmq.EVENT_HANDSHAKE_SUCCEEDED, zmq.EVENT_DISCONNECTED
REFUSED = zmq.EVENT_HANDSHAKE_FAILED_AUTH


class MonitoredSocket:
    """Owns a connected socket and its monitor. If the connection drops, ZeroMQ makes it again."""

    def __init__(self, kind: int, address: str, key: Credentials | None, timeout: float) -> None:
        self._address, self._key = address, key
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self.socket, self.monitor = context.socket(kind), context.socket(zmq.PAIR)
        self.socket.linger = self.monitor.linger = 0
        self.monitor.rcvhwm = 0  # unread events must not block ZeroMQ's thread
        monitor_address = f"inproc://{os.urandom(8).hex()}"
        self.socket.monitor(monitor_address, CONNECTED | DROPPED | REFUSED)
        self.monitor.connect(monitor_address)
        self.close = weakref.finalize(self, _close, self.socket, self.monitor)
        self.close.atexit = False  # another thread may still be using it
        try:
            self._connect(timeout)
        except BaseException:
            self.close()
            raise

    def read_events(self) -> set[int]:
        """What has happened to the connection since the last call. Raises if it was refused."""
        events = set()
        while self.monitor.poll(0):
            events.add(int.from_bytes(self.monitor.recv_multipart()[0][:2], sys.byteorder))
        if REFUSED in events and self._key:
            what = (
                "events, which are not for sensors" if self.socket.type == zmq.SUB else "requests"
            )
            raise TuteeError(
                "forbidden",
                f"The daemon at {self._address} refused this key for {what}. To admit it, run "
                f"`tutee keys admit NAME {self._key.public} --role ROLE` on the robot's computer.",
            )
        return events

    def _connect(self, timeout: float) -> None:
        opened = self.socket
        opened.sndtimeo = round(timeout * 1000)
        if self._key:
            keys = map(bytes.fromhex, self._key)
            opened.curve_publickey, opened.curve_secretkey, opened.curve_serverkey = keys
            opened.ipv6 = "[" in self._address
            # A robot that loses power closes no connection.
            opened.tcp_keepalive, opened.tcp_keepalive_idle, opened.tcp_keepalive_intvl = 1, 5, 1
        else:
            _check_listening(self._address)
        try:
            opened.connect(self._address)
        except zmq.ZMQError as error:
            raise InputError(f"{self._address} is no address: {error.strerror}.") from None
        for _ in range(3):  # one hang-up may be a daemon that is just ending
            if not self.monitor.poll(round(timeout * 1000)):
                break
            if CONNECTED in self.read_events():
                return
        else:
            if self._key:
                raise TuteeError(
                    "wrong_server",
                    f"Whatever is at {self._address} is not the daemon that this key was made for. "
                    "Check the address, and compare the key file with `tutee keys list` there.",
                )
        raise TuteeError(
            "unreachable",
            f"No daemon answered at {self._address} in {timeout:g} s. Check that it is running"
            + (", its [api] listen, and any firewall." if self._key else "."),
        )


def addresses(connect: str | os.PathLike[str] | None) -> tuple[str, str]:
    """Of the requests, and of the events."""
    where = os.fspath(connect or "")
    if where.startswith("tcp://"):
        return tcp_addresses(where)
    folders = folders_at(where)
    return f"ipc://{folders.api_socket}", f"ipc://{folders.events_socket}"


def _close(opened: zmq.Socket[bytes], monitor: zmq.Socket[bytes]) -> None:
    """In this order: an event for a closed monitor would block ZeroMQ's thread for good."""
    if not opened.closed:
        opened.disable_monitor()
    opened.close()
    monitor.close()


def _check_listening(address: str) -> None:
    """ZeroMQ would wait in silence where the kernel can say at once what is wrong."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(address.removeprefix("ipc://"))
        except BlockingIOError:
            pass  # it listens, and others are queueing
        except PermissionError:
            raise TuteeError(
                "forbidden", f"You may not use {address}. Join its owner's group, and log in again."
            ) from None
        except OSError:
            raise TuteeError(
                "unreachable",
                f"No daemon is listening at {address}. Start one with `tutee run`, or with "
                "`tutee run --sim` for a simulated arm. TUTEE_HOME or --connect names another.",
            ) from None
