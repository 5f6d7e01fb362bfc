"""The threads behind `asyncio.to_thread`, shared so that a flood slows only its sender."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Threads share the GIL, so each that runs slows the others. These are limits on jobs at one time.
MAX_VIEWING = 2  # for requests that only look
MAX_ACTING = 6  # for other requests
MAX_OWN = 4  # for the service's own work


class JobSource(NamedTuple):
    """Whose job it is. The jobs of one source run one at a time, in order."""

    key: object
    connection: object
    method: str
    only_views: bool


source: ContextVar[JobSource | None] = ContextVar("source", default=None)

_Job = tuple[Future[Any], Callable[[], Any]]


class FairExecutor(ThreadPoolExecutor):
    """Owns the waiting jobs. Keys take turns, and so do the sources of each key.

    Submit only from the event loop.
    """

    def __init__(self) -> None:
        super().__init__(MAX_VIEWING + MAX_ACTING + MAX_OWN, "work")
        self._groups = {True: _Group(MAX_VIEWING), False: _Group(MAX_ACTING)}

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        if not (sender := source.get()):
            return super().submit(fn, *args, **kwargs)
        future: Future[T] = Future()
        group = self._groups[sender.only_views]
        group.add(sender, (future, partial(fn, *args, **kwargs)))
        self._start(group)
        return future

    def _start(self, group: "_Group") -> None:
        while taken := group.take():
            sender, job = taken
            if job[0].set_running_or_notify_cancel():
                super().submit(
                    _run, job, asyncio.get_running_loop(), partial(self._end, group, sender)
                )
            else:
                group.finish(sender)

    def _end(self, group: "_Group", sender: JobSource) -> None:
        group.finish(sender)
        self._start(group)


def _run(job: _Job, loop: asyncio.AbstractEventLoop, on_end: Callable[[], None]) -> None:
    future, work = job
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
    # The loop starts the next job, so that results cannot pile up faster than it uses them.
    loop.call_soon_threadsafe(on_end)


class _Group:
    """Owns the queues of the sources that share some threads. Dictionaries keep the turns."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._running: set[JobSource] = set()
        self._waiting: dict[object, dict[JobSource, deque[_Job]]] = {}

    def add(self, sender: JobSource, job: _Job) -> None:
        self._waiting.setdefault(sender.key, {}).setdefault(sender, deque()).append(job)

    def take(self) -> tuple[JobSource, _Job] | None:
        if len(self._running) == self._threads:
            return None
        for key, sources in self._waiting.items():
            if sender := next((each for each in sources if each not in self._running), None):
                del self._waiting[key]
                jobs = sources.pop(sender)
                if len(jobs) > 1:
                    sources[sender] = jobs
                if sources:
                    self._waiting[key] = sources
                self._running.add(sender)
                return sender, jobs.popleft()
        return None

    def finish(self, sender: JobSource) -> None:
        self._running.remove(sender)
