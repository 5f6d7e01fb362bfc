"""Passes the page's requests to the daemon. A stop has a thread and a connection to itself."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tutee.client import Client
from tutee.errors import TuteeError

# Whole areas, and single methods. Whatever administers the daemon is left out.
OFFERED = {
    *("demo", "feedback", "macro", "place", "plan", "question", "record", "robot", "run", "sim"),
    *("practice", "skill", "task", "world", "speech.say"),
    *("history.list", "history.undo", "history.redo"),
}
MAX_AGE = 5.0  # seconds after which a command is no longer what its sender wants


class ClientPool:
    """Threads with a client each, since a client carries one request at a time."""

    def __init__(self, connect: Callable[[], Client], width: int = 1) -> None:
        self._connect = connect
        self._threads = ThreadPoolExecutor(width)
        self._clients: dict[int, Client] = {}

    async def call(
        self,
        method: str,
        params: dict[str, Any] | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> Any:
        """`check` can refuse the request when its turn has come."""

        def work() -> Any:
            check()
            if (thread := threading.get_ident()) not in self._clients:
                self._clients[thread] = self._connect()
            return self._clients[thread].call(method, params)

        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for client in self._clients.values():
            client.close()


class Relay:
    def __init__(self, connect: Callable[[], Client]) -> None:
        self._queries, self._commands = ClientPool(connect, 4), ClientPool(connect, 4)
        self._stops = ClientPool(connect)
        self._stopped_at = -math.inf

    async def stop(self) -> None:
        self._stopped_at = time.monotonic()
        await self._stops.call("robot.stop")

    async def call(self, method: str, params: dict[str, Any], asked_at: float | None) -> Any:
        """A command has `asked_at`: the time of the last frame that its sender had seen."""
        if method == "robot.stop":
            return await self.stop()
        if not OFFERED & {method, method.partition(".")[0]}:
            raise TuteeError("forbidden", f"The console does not offer {method}. Use `tutee`.")
        if asked_at is None:
            return await self._queries.call(method, params)
        self._check_wanted(asked_at)
        try:
            return await self._commands.call(method, params, lambda: self._check_wanted(asked_at))
        finally:
            if self._stopped_at > asked_at:  # the stop may have overtaken it on the way
                await self._stops.call("robot.stop")

    def close(self) -> None:
        for pool in (self._queries, self._commands, self._stops):
            pool.close()

    def _check_wanted(self, asked_at: float) -> None:
        if self._stopped_at > asked_at:
            raise TuteeError("stopped", "Stop was pressed, so that was not done.")
        if time.monotonic() - asked_at > MAX_AGE:
            raise TuteeError("expired", "That was held up on the way, and not done. Try again.")
