"""Tells systemd, if it started the daemon, that it is ready and that the robot is being ticked."""

import asyncio
import os
import socket
from contextlib import suppress

from tutee.processes.table import CONTROL
from tutee.service.arm.control import Control

FEEDS = 10  # in each period of the watchdog


def notify(*facts: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            where = "\0" + address[1:] if address.startswith("@") else address
            manager.sendto("\n".join(facts).encode(), socket.MSG_DONTWAIT, where)


def allow_for_connecting() -> None:
    """Lengthens the watchdog's period, until it is next fed. No ticks come while connecting."""
    if period := _period():
        notify(f"WATCHDOG_USEC={period + round(CONTROL.start_timeout * 1e6)}")


async def feed_watchdog(control: Control) -> None:
    if not (period := _period()):
        await asyncio.Event().wait()
    fed_at, is_lengthened = None, False
    while True:
        if control.latest.time != fed_at:
            fed_at, is_lengthened = control.latest.time, False
            notify(f"WATCHDOG_USEC={period}", "WATCHDOG=1")
        elif control.is_connecting and not is_lengthened:
            is_lengthened = True
            allow_for_connecting()
        await asyncio.sleep(period / 1e6 / FEEDS)


def _period() -> int:
    """In microseconds; 0 if there is no watchdog."""
    return int(os.environ.get("WATCHDOG_USEC", 0))
