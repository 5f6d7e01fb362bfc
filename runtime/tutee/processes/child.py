"""One child process from spawn to exit, as the service sees it."""

import asyncio
import math
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import json, msgpack

from tutee.processes.channel import HEADER_SIZE, frame
from tutee.processes.table import ProcessConfig

EXIT_POLL = 0.002  # seconds
STDERR = 2


class Child:
    """Owns the process, the service's end of its socket, and the task that reads from that.

    It spawns at once, so that the child loads while the service does. The child inherits `fds`.
    Each of its messages is decoded as one of `kinds`, and passed to `on_message`.
    """

    def __init__(
        self,
        config: ProcessConfig,
        settings: object,
        kinds: Any,
        on_message: Callable[[Any], object],
        fds: Sequence[int] = (),
    ) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            fds = [theirs.fileno(), *fds]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", config.module, *map(str, fds)],
                pass_fds=fds,
                stdin=subprocess.DEVNULL,
                stdout=STDERR,  # what a library prints belongs in the log
                env={**os.environ, **config.environment},
            )
        with suppress(ConnectionError):  # it has died, which the supervisor will notice
            self._socket.sendall(frame(json.encode(settings)))
        self.pid = self._process.pid
        self.messages_received = 0
        self._writer: asyncio.StreamWriter | None = None
        self._unsent: list[bytes] = []  # until there is a writer
        self.reading = asyncio.create_task(self._read(msgpack.Decoder(kinds), on_message))

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def send(self, message: object) -> None:
        """Never blocks. A message to a process that has gone is dropped."""
        data = frame(msgpack.encode(message))
        if self._writer is None:
            self._unsent.append(data)
        elif not self._writer.is_closing():
            self._writer.write(data)

    def cpu_usage(self) -> tuple[bool, float]:
        """Whether any thread runs or waits for a core or the disk; the main thread's CPU seconds.

        Only the main thread's time counts, since another may go on while that one is stuck.
        """
        try:
            threads = [
                stat.read_text().rpartition(")")[2].split()
                for stat in Path(f"/proc/{self.pid}/task").glob("*/stat")
            ]
        except OSError:
            return False, 0.0
        ticks = sum(int(fields[11]) + int(fields[12]) for fields in threads[:1])
        return any(fields[0] in "RD" for fields in threads), ticks / os.sysconf("SC_CLK_TCK")

    async def wait(self, timeout: float) -> None:
        """For the exit. It polls, since every thread of the pool may be busy with a fit."""
        deadline = time.monotonic() + timeout
        while self.exit_status is None and time.monotonic() < deadline:
            await asyncio.sleep(EXIT_POLL)

    async def end(self, timeout: float = 0.0) -> None:
        """Asks it to exit, and kills it after `timeout`. No more of its messages are passed on."""
        self.reading.cancel()
        if timeout:
            self._process.terminate()
            await self.wait(timeout)
        self._process.kill()
        await self.wait(math.inf)
        (self._writer or self._socket).close()

    async def _read(
        self, decoder: msgpack.Decoder[Any], on_message: Callable[[Any], object]
    ) -> None:
        reader, self._writer = await asyncio.open_connection(sock=self._socket)
        self._writer.write(b"".join(self._unsent))
        self._unsent.clear()
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                size = int.from_bytes(await reader.readexactly(HEADER_SIZE))
                on_message(decoder.decode(await reader.readexactly(size)))
                self.messages_received += 1
