"""The Franka Hand, through its network protocol (libfranka's `research_interface::gripper`).

pylibfranka's `Gripper` is not used: it blocks, holding the GIL, until a stroke has ended, so it can
neither report the opening meanwhile nor halt the fingers.
"""

import math
import select
import socket
import struct
import time
from contextlib import suppress
from enum import IntEnum

from tutee._native.driver_io import Grip
from tutee.robots.driver import DriverError
from tutee.robots.grasp import CLOSED

PORT, VERSION = 1338, 3
HEADER = struct.Struct("<HII")  # request, its id, and the size of the whole message
REPLY = struct.Struct("<HIIH")  # the header, and a status
STATE = struct.Struct("<4xdd?2x")  # by UDP: width and greatest width in metres, and "is grasped"
SUCCESS, UNSUCCESSFUL = 0, 2  # the second is a grasp that ended at another width than was asked

SPEED = 0.1  # m/s
CONNECT_TIMEOUT, STATE_TIMEOUT = 3.0, 2.0  # seconds
GRASP_BELOW = 0.5  # of the stroke
WIDENING = 0.05  # of the stroke; a target that rises by less is a played skill's ripple


class HandRequest(IntEnum):
    CONNECT = 0
    GRASP = 2
    MOVE = 3
    STOP = 4


class Hand:
    """Owns the connection, the Hand's newest state, and the request that it is carrying out.

    It grasps, opens fully, or halts, because it bounds its force only in a grasp. Only `connect`
    waits.
    """

    def __init__(self, host: str, force: float) -> None:
        self._host, self._force = host, force
        self._requests = socket.socket()
        self._states = socket.socket(type=socket.SOCK_DGRAM)
        self._received = b""  # the start of a reply
        self._request_id = 0
        self._last = HandRequest.CONNECT  # the newest request
        self._next: HandRequest | None = None  # the stroke to begin once the Hand is idle
        self._awaits_reply = self._awaits_state = False
        self._target = math.nan
        self._max_width, self._is_grasped, self._heard_at = 0.0, False, 0.0
        self.opening, self.grip = 0.0, Grip.UNKNOWN

    def connect(self) -> None:
        deadline = time.monotonic() + CONNECT_TIMEOUT
        with suppress(OSError):
            self._requests.settimeout(CONNECT_TIMEOUT)
            self._requests.connect((self._host, PORT))
            self._requests.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._requests.setblocking(False)
            self._address = self._requests.getpeername()[0]
            self._states.bind((self._requests.getsockname()[0], 0))
            self._states.setblocking(False)
            self._send(
                HandRequest.CONNECT, struct.pack("<HH", VERSION, self._states.getsockname()[1])
            )
            while (left := deadline - time.monotonic()) > 0:
                select.select([self._requests, self._states], [], [], left)
                self.poll()
                if not self._is_busy:
                    return
        raise DriverError("the Hand does not answer. If there is none, set [robot] hand = false")

    def poll(self) -> None:
        """Brings `opening` and `grip` up to date."""
        ready = select.select([self._states, self._requests], [], [], 0)[0]
        if self._states in ready:
            self._take_states()
        if self._requests in ready:
            self._take_replies()
        if not self._awaits_reply and time.monotonic() - self._heard_at > STATE_TIMEOUT:
            raise DriverError("the Hand has stopped reporting. Check its cable and Desk")
        if self._is_busy or self._next:
            self.grip = Grip.MOVING
        elif self.opening >= CLOSED:
            self.grip = Grip.GRASPED if self._is_grasped else Grip.UNKNOWN
        else:
            self.grip = Grip.EMPTY if self._last == HandRequest.GRASP else Grip.UNKNOWN

    def write(self, target: float) -> None:
        """`target` is an opening, or NaN to leave the Hand as it is."""
        if target != self._target:
            before, self._target = self._target, target
            if math.isnan(target):
                self._next = None
            else:
                self._retarget(target, before)
        if self._next and not self._is_busy:
            stroke, self._next = self._next, None
            if stroke == HandRequest.MOVE:
                self._send(stroke, struct.pack("<2d", self._max_width, SPEED))
            elif not self._is_grasped:  # any width counts as a success, so that it keeps pressing
                tolerances = self._max_width, self._max_width
                self._send(stroke, struct.pack("<5d", 0, *tolerances, SPEED, self._force))

    def close(self) -> None:
        self._requests.close()
        self._states.close()

    @property
    def _is_busy(self) -> bool:
        return self._awaits_reply or self._awaits_state

    def _retarget(self, target: float, before: float) -> None:
        """A stop commands the measured opening, which must halt the fingers and start nothing."""
        stroke = HandRequest.GRASP if target < GRASP_BELOW else HandRequest.MOVE
        in_stroke = self._awaits_reply and self._last != HandRequest.STOP
        widens = target > max(self.opening, before + WIDENING)
        halts = target == self.opening or (in_stroke and widens and stroke == HandRequest.GRASP)
        if in_stroke and (halts or stroke != self._last):
            self._send(HandRequest.STOP)
        self._next = None if halts or stroke == self._last else stroke

    def _send(self, request: HandRequest, body: bytes = b"") -> None:
        self._request_id, self._last = self._request_id + 1, request
        self._awaits_reply, self.grip = True, Grip.MOVING
        self._requests.send(HEADER.pack(request, self._request_id, HEADER.size + len(body)) + body)

    def _take_states(self) -> None:
        with suppress(BlockingIOError):
            while True:
                packet, (sender, _) = self._states.recvfrom(256)
                if sender != self._address:
                    continue
                width, self._max_width, self._is_grasped = STATE.unpack_from(packet)
                if self._max_width <= 0:
                    raise DriverError("the Hand does not know its width. Home it in Desk")
                self.opening = min(max(width / self._max_width, 0.0), 1.0)
                self._heard_at, self._awaits_state = time.monotonic(), False

    def _take_replies(self) -> None:
        if not (data := self._requests.recv(4096)):
            raise DriverError("the Hand has closed its connection. Check its cable and Desk")
        self._received += data
        while len(self._received) >= REPLY.size:
            _, request_id, size, status = REPLY.unpack_from(self._received)
            if len(self._received) < size:
                return
            self._received = self._received[max(size, REPLY.size) :]
            if request_id != self._request_id:  # a stroke that was halted ends as a failure
                continue
            if status not in (SUCCESS, UNSUCCESSFUL) and self._last != HandRequest.STOP:
                raise DriverError(
                    f"the Hand's {self._last.name.lower()} failed. Home it in Desk, then run "
                    "`tutee enable`"
                )
            # Only a state that comes after the reply says how the stroke ended.
            self._awaits_reply, self._awaits_state, self._heard_at = False, True, time.monotonic()
