"""The background job in which a task's learner catches up with the store."""

import asyncio
from collections.abc import Callable, Coroutine

from tutee.service.core.background import Background


class LearningJob:
    """Owns the asyncio task that runs `work`. At most one runs at a time."""

    def __init__(
        self, background: Background, work: Callable[[], Coroutine[None, None, None]]
    ) -> None:
        self._background, self._work = background, work
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self) -> asyncio.Task[None]:
        """Starts the work, unless it is running."""
        if self._task is None or self._task.done():
            self._task = self._background.start("Learning a task", self._work())
        return self._task

    async def wait(self, timeout: float | None = None) -> None:
        if self._task:
            await asyncio.wait([self._task], timeout=timeout)
