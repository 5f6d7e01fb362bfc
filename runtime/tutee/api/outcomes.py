"""What the dispatcher keeps between requests, and the bounds on it."""

import asyncio
import time
from collections import Counter, OrderedDict
from typing import Any

from msgspec import Raw

from tutee.errors import TuteeError
from tutee.protocol import MAX_REQUEST_BYTES

Body = tuple[str, Any]  # "result" or "error", and its value
Outcome = Body | asyncio.Task[Body]

MAX_CACHED = 20_000
MAX_CACHED_BYTES = 8 * 2**20
RETENTION = 180.0  # seconds for which a request that can no longer run is still remembered
MAX_PENDING = 1000
MAX_PENDING_EACH = 250  # of one connection
MAX_PENDING_BYTES = 3 * MAX_REQUEST_BYTES


class ReplyCache:
    """The outcomes of the latest requests with a `once`."""

    def __init__(self) -> None:
        self.running: dict[str, asyncio.Task[Body]] = {}
        self._ended: OrderedDict[str, tuple[str, bytes, float]] = OrderedDict()
        self._bytes = 0

    def get(self, once: str) -> Outcome | None:
        if ended := self._ended.get(once):
            return ended[0], Raw(ended[1])
        return self.running.get(once)

    def add(self, once: str, field: str, encoded: bytes, expires_at: float) -> None:
        now = time.monotonic()
        self.running.pop(once, None)
        self._ended[once] = field, encoded, max(now, expires_at) + RETENTION
        self._bytes += len(encoded)
        while (
            len(self._ended) > MAX_CACHED
            or self._bytes > MAX_CACHED_BYTES
            or (self._ended and next(iter(self._ended.values()))[2] < now)
        ):
            self._bytes -= len(self._ended.popitem(last=False)[1][1])


class PendingRequests:
    """Requests that are still being worked on.

    With `evicts`, the oldest gives way when there are too many. Long waits that nobody
    collects then cannot use up the room.
    """

    def __init__(self, evicts: bool) -> None:
        self._evicts = evicts
        self._tasks: dict[asyncio.Future[Any], tuple[object, int]] = {}
        self._counts: Counter[object] = Counter()
        self._bytes = 0

    def make_room(self, connection: object, size: int) -> None:
        if self._evicts and len(self._tasks) >= MAX_PENDING:
            oldest = next(iter(self._tasks))
            oldest.cancel()
            self._remove(oldest)
        if (
            len(self._tasks) >= MAX_PENDING
            or self._counts[connection] >= MAX_PENDING_EACH
            or self._bytes + size > MAX_PENDING_BYTES
        ):
            raise busy()

    def add(self, task: asyncio.Future[Any], connection: object, size: int) -> None:
        self._tasks[task] = connection, size
        self._counts[connection] += 1
        self._bytes += size
        task.add_done_callback(self._remove)

    def cancel(self, connection: object) -> None:
        if connection in self._counts:
            for task, (owner, _) in self._tasks.items():
                if owner is connection:
                    task.cancel()

    def _remove(self, task: asyncio.Future[Any]) -> None:
        if task in self._tasks:
            connection, size = self._tasks.pop(task)
            self._bytes -= size
            self._counts[connection] -= 1
            if not self._counts[connection]:
                del self._counts[connection]


def busy() -> TuteeError:
    return TuteeError("busy", "Too many requests are waiting. Let some end, then ask again.")
