"""A bus of Feetech STS servos.

Two broadcast instructions are all that is needed. They are written here because the maker's SDK
spins while it waits for a reply, which at real-time priority would starve the machine.
"""

import errno
import termios
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import serial

from tutee.robots.driver import DriverError

PORTS = Path("/dev/serial/by-id")
BAUD = 1_000_000
TIMEOUT = 0.025  # seconds; a USB adapter can hold a reply for 16 ms
WRITE_TIMEOUT = 0.5  # pyserial also counts the time for which this process was not running
HEADER = b"\xff\xff"
BROADCAST, SYNC_READ, SYNC_WRITE = 0xFE, 0x82, 0x83

# Registers. Those below TORQUE_ENABLE are kept in EEPROM, and guarded by LOCK.
RETURN_DELAY, POSITION_LIMITS, MAX_TORQUE, PHASE, GAINS = 7, 9, 16, 18, 21
MAX_CURRENT, HOMING_OFFSET, OVERLOAD_TORQUE = 28, 31, 36
TORQUE_ENABLE, LOCK, POSITION, MAX_ACCELERATION = 40, 55, 56, 85
MULTI_TURN = 1 << 4  # of PHASE
STEPS = 4096  # in a turn
LOAD_SIGN, OFFSET_SIGN, POSITION_SIGN = 1 << 10, 1 << 11, 1 << 15
OVERLOAD = 32
ALARMS = {1: "voltage", 2: "angle sensor", 4: "overheating", 8: "overcurrent", OVERLOAD: "overload"}

Replies = dict[int, tuple[int, bytes]]  # by id: the alarm bits, and the registers


class Bus:
    """Owns the serial port, which no other program can then open."""

    def __init__(self, port: str) -> None:
        try:
            self._port = serial.Serial(
                port, BAUD, timeout=TIMEOUT, write_timeout=WRITE_TIMEOUT, exclusive=True
            )
        except serial.SerialException as error:
            advice = {
                errno.ENOENT: f"is not there. {_ports_here()}",
                errno.EACCES: "needs permission. Join the group dialout, and log in again",
                errno.EAGAIN: "is in use. End the program that has it, such as the daemon",
            }
            problem = advice.get(error.errno or 0, f"cannot be opened: {error}")
            raise DriverError(f"{port} {problem}") from None

    def read(self, ids: Sequence[int], address: int, size: int) -> Replies:
        """Leaves out each servo whose reply is missing or corrupt."""
        with self._unplugging_reported():
            self._port.reset_input_buffer()
            self._send(SYNC_READ, bytes([address, size, *ids]))
            stream, replies = self._port.read(len(ids) * (size + 6)), {}
        for servo in ids:
            start = stream.find(HEADER + bytes([servo, size + 2]))
            packet = stream[start : start + size + 6]
            if start >= 0 and len(packet) == size + 6 and packet[-1] == _checksum(packet[2:-1]):
                replies[servo] = packet[4], packet[5:-1]
        return replies

    def write(self, address: int, values: Mapping[int, bytes]) -> None:
        """`values` are by id, and all of one length. No servo replies."""
        size = len(next(iter(values.values())))
        body = b"".join(bytes([servo]) + value for servo, value in values.items())
        with self._unplugging_reported():
            self._send(SYNC_WRITE, bytes([address, size]) + body)

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _unplugging_reported(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error):
            raise DriverError(f"{self._port.port} is disconnected. Check the USB cable") from None

    def _send(self, instruction: int, parameters: bytes) -> None:
        body = bytes([BROADCAST, len(parameters) + 2, instruction]) + parameters
        self._port.write(HEADER + body + bytes([_checksum(body)]))


def signed(word: int, sign: int) -> int:
    """The servos keep a sign and a magnitude, not a two's complement."""
    return -(word ^ sign) if word & sign else word


def unsigned(value: int, sign: int) -> int:
    return sign | -value if value < 0 else value


def _checksum(body: bytes) -> int:
    return ~sum(body) & 0xFF


def _ports_here() -> str:
    if ports := sorted(map(str, PORTS.glob("*"))):
        return f"Plug the arm in, or name its port. This computer has {' and '.join(ports)}"
    return f"Plug the arm in, and look in {PORTS}"
