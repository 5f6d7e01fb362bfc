"""Passes the page's requests to the daemon, dated by when the person asked for them."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tutee.client import Client
from tutee.errors import TuteeError

# Whole areas, and single methods. Whatever administers the daemon is left out.
OFFERED = {
    *("demo", "feedback", "macro", "place", "plan", "question", "record", "robot", "run", "sim"),
    *("practice", "skill", "task", "world", "daemon.ping", "speech.say", "speech.examples"),
    *("history.list", "history.undo", "history.redo", "teacher.set", "fault.list"),
    *("camera.status", "camera.picture", "camera.calibrate", "camera.learn_table"),
    *("camera.learn", "camera.forget", "camera.equipment", "camera.choose", "camera.install"),
}
STOPS = {"robot.stop", "robot.disable", "task.stop"}
MAX_PENDING = 64  # requests of one page, apart from its stops
MAX_AGE = 5.0  # seconds after which a command is no longer what its sender wants


class RelayClient(Client):
    """A client that can date a request by when a page asked for it, not by when it is sent.

    The daemon then voids it after a stop from anywhere, and lets it expire after `MAX_AGE`.
    """

    asked_at: float | None = None  # on the daemon's clock

    def expiry(self, called_at: float) -> dict[str, Any]:
        if self.asked_at is None:
            return super().expiry(called_at)
        return {"boot_id": self.boot_id, "at": self.asked_at + MAX_AGE, "sent_at": self.asked_at}


class ClientPool:
    """Owns threads with a client each, since a client carries one request at a time."""

    def __init__(self, connect: Callable[[], RelayClient], size: int = 1) -> None:
        self._connect = connect
        self._threads = ThreadPoolExecutor(size)  # which starts one only when the rest are busy
        self._clients: dict[int, RelayClient] = {}

    async def call(
        self, method: str, params: dict[str, Any] | None = None, asked_at: float | None = None
    ) -> Any:
        def work() -> Any:
            if (thread := threading.get_ident()) not in self._clients:
                self._clients[thread] = self._connect()
            self._clients[thread].asked_at = asked_at
            return self._clients[thread].call(method, params)

        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for client in self._clients.values():
            client.close()


class Relay:
    """Owns a pool each for queries, commands and stops, so that none waits behind another kind."""

    def __init__(self, connect: Callable[[], RelayClient]) -> None:
        self._queries = ClientPool(connect, 4)
        self._commands = ClientPool(connect, MAX_PENDING)  # a typed sentence may be a stop too
        self._stops = ClientPool(connect, MAX_PENDING)

    async def call(
        self, method: str, params: dict[str, Any] | None = None, asked_at: float | None = None
    ) -> Any:
        """A command has `asked_at`: the daemon's time in the last status that its sender saw."""
        if method in STOPS:
            return await self._stops.call(method, params)
        if not OFFERED & {method, method.partition(".")[0]}:
            raise TuteeError("forbidden", f"The console does not offer {method}. Use `tutee`.")
        pool = self._queries if asked_at is None else self._commands
        return await pool.call(method, params, asked_at)

    def close(self) -> None:
        for pool in (self._queries, self._commands, self._stops):
            pool.close()
