"""Saving in the background, for what changes too often to be committed each time.

Nothing counts as saved until its write has returned. A write that fails is tried again.
"""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from tutee.errors import TuteeError

log = logging.getLogger(__name__)

RETRY = 0.4  # seconds between tries, at least

T = TypeVar("T")


class Autosave:
    """Owns the timer that calls `write` within `delay` seconds of a `mark`, one call at a time.
    Its owner closes it. `what` begins the warning "... could not be stored"."""

    def __init__(self, what: str, delay: float, write: Callable[[], Awaitable[None]]) -> None:
        self.lock = asyncio.Lock()  # held during a write
        self._what, self._delay, self._write = what, delay, write
        self._marks = self._saved = 0
        self._timer: asyncio.Task[None] | None = None
        self._is_failing = self._is_closed = False

    def mark(self) -> None:
        """There is something new to write."""
        self._marks += 1
        if not self._is_closed and (self._timer is None or self._timer.done()):
            # The write belongs to no one request, so it must not inherit this one's variables.
            self._timer = asyncio.create_task(self._run(), context=contextvars.Context())

    async def flush(self) -> None:
        """Writes now, and raises if that fails."""
        if self._saved < self._marks:
            await asyncio.shield(self._flush())  # or a cancelled caller could cause a second write

    async def try_flush(self) -> None:
        """Writes now, and leaves a failure to the timer."""
        try:
            await self.flush()
        except TuteeError as error:
            if not self._is_failing:
                log.warning("%s could not be stored yet: %s", self._what, error)
            self._is_failing = True

    async def close(self) -> None:
        self._is_closed, self._is_failing = True, False
        if self._timer:
            self._timer.cancel()
        await self.try_flush()

    async def _flush(self) -> None:
        async with self.lock:
            if self._saved < (marks := self._marks):
                await self._write()
                self._saved, self._is_failing = marks, False

    async def _run(self) -> None:
        while self._saved < self._marks:
            await asyncio.sleep(max(self._delay, RETRY * self._is_failing))
            await self.try_flush()


class WriteBuffer(Autosave, Generic[T]):
    """Owns items until `write` has stored them, in the order that they were added."""

    def __init__(
        self, what: str, delay: float, write: Callable[[list[T]], Awaitable[None]]
    ) -> None:
        super().__init__(what, delay, self._write_waiting)
        self.waiting: list[T] = []  # those that no write has in hand, and so may still be changed
        self._write_items = write

    def add(self, *items: T) -> None:
        self.waiting += items
        self.mark()

    async def _write_waiting(self) -> None:
        items, self.waiting = self.waiting, []
        try:
            if items:
                await self._write_items(items)
        except BaseException:
            self.waiting[:0] = items
            raise
