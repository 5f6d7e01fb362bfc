"""Work that no request waits for. A failure in it is logged, and never ends the daemon."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from tutee.errors import TuteeError

log = logging.getLogger(__name__)

T = TypeVar("T")


class Background:
    """Owns the background tasks, and what must be done when the service ends."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closers: list[Callable[[], Awaitable[object]]] = []

    def start(self, what: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs the work until it ends, or the service does. `what` names it in the log."""
        task = asyncio.create_task(work, name=what)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def every(
        self, seconds: float, what: str, work: Callable[[], Awaitable[object] | None]
    ) -> None:
        """Repeats the work for as long as the service runs, even after it has failed."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                await _attempt(what, work)

        self.start(what, repeat())

    def on_close(self, work: Callable[[], Awaitable[object]]) -> None:
        """For saving and releasing. What was registered last is done first."""
        self._closers.append(work)

    async def close(self) -> None:
        for work in reversed(self._closers):
            await _attempt("Closing", work)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _log_failure(task.get_name(), error)


async def _attempt(what: str, work: Callable[[], Awaitable[object] | None]) -> None:
    try:
        if (result := work()) is not None:
            await result
    except Exception as error:
        _log_failure(what, error)


def _log_failure(what: str, error: BaseException) -> None:
    if isinstance(error, TuteeError):
        log.warning("%s failed: %s", what, error)
    else:
        log.error("%s failed", what, exc_info=error)
