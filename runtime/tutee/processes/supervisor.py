"""Keeps each child process running: it replaces one that dies or freezes."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from typing import ClassVar

from tutee.processes.child import Child
from tutee.processes.table import PROCESSES, ProcessConfig

log = logging.getLogger(__name__)

# Seconds between checks. Timeouts are counted in checks and not by the clock, so that a freeze of
# the service itself is not held against a child.
CHECK_PERIOD = 0.1


class ProcessHandler(ABC):
    """The service's side of one row of the table, through all of that process's restarts."""

    config: ClassVar[ProcessConfig]

    @abstractmethod
    def spawn(self) -> Child:
        """Makes the process, and sends it whatever its predecessor knew."""

    @abstractmethod
    def is_starting(self) -> bool:
        """Whether the newest process is doing slow work that brings no heartbeats."""

    @abstractmethod
    def on_lost(self, cause: str) -> None:
        """It is about to be replaced. `cause` completes "the process ...", as in "froze"."""

    def has_refused(self) -> bool:
        """Whether the newest process said why it cannot start, so that its end is no news."""
        return False

    def heartbeats(self) -> int:
        """Every message is a heartbeat. This counts any that come another way."""
        return 0

    def on_overloaded(self) -> None:  # noqa: B027
        """Its heartbeat is overdue, but it is kept since it is busy; see `busy_timeout`."""


class Supervisor:
    """Owns the running children, and the task that watches each, by their names in the table."""

    def __init__(self) -> None:
        self._children: dict[str, Child] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def pids(self) -> dict[str, int | None]:
        running = {name: child.pid for name, child in self._children.items()}
        return {config.name: running.get(config.name) for config in PROCESSES}

    def start(self, handler: ProcessHandler) -> None:
        """The process exists when this returns."""
        self._children[handler.config.name] = handler.spawn()
        self._tasks[handler.config.name] = asyncio.create_task(self._keep_running(handler))

    async def stop(self, handler: ProcessHandler) -> None:
        if task := self._tasks.pop(handler.config.name, None):
            task.cancel()
        if child := self._children.pop(handler.config.name, None):
            await child.end(handler.config.exit_timeout)

    async def _keep_running(self, handler: ProcessHandler) -> None:
        config, failures = handler.config, 0  # in a row, each before the process was stable
        while True:
            spawned_at = time.monotonic()
            try:
                if config.name not in self._children:
                    self._children[config.name] = handler.spawn()
                cause = await _wait_until_lost(self._children[config.name], handler)
            except OSError as error:
                cause = f"cannot start: {error}"
            is_young = time.monotonic() < spawned_at + config.stable_after
            has_failed = is_young or handler.is_starting() or config.name not in self._children
            failures = failures + 1 if has_failed else 0
            if failures <= len(config.restart_delays) and not handler.has_refused():
                log.error("The %s process %s; starting it again", config.name, cause)
            handler.on_lost(cause)
            if child := self._children.get(config.name):
                await child.end()
                del self._children[config.name]
            if failures:
                await asyncio.sleep(config.restart_delays[:failures][-1])


async def _wait_until_lost(child: Child, handler: ProcessHandler) -> str:
    """Returns the cause."""
    detector = _FreezeDetector(child, handler)
    while child.exit_status is None and not child.reading.done():
        await asyncio.wait([child.reading], timeout=CHECK_PERIOD)
        if cause := detector.check():
            return cause
    await asyncio.wait([child.reading], timeout=CHECK_PERIOD)  # its last message may say why
    if child.reading.done() and (error := child.reading.exception()):
        return f"sent a message that could not be handled ({error!r})"
    await child.wait(CHECK_PERIOD)  # the socket closes just before the exit
    return "ended" if child.exit_status is None else f"ended with status {child.exit_status}"


class _FreezeDetector:
    """Owns what has been seen of a child since its last heartbeat."""

    def __init__(self, child: Child, handler: ProcessHandler) -> None:
        self._child, self._handler = child, handler
        self._heartbeats = 0
        self._silent_checks = self._idle_checks = 0
        self._cpu_seconds: list[float] = []  # at each check since the heartbeat was due

    def check(self) -> str | None:
        """To be called every CHECK_PERIOD. Says how the child is frozen, if it is."""
        handler, config = self._handler, self._handler.config
        if (heartbeats := self._child.messages_received + handler.heartbeats()) != self._heartbeats:
            self._heartbeats, self._silent_checks, self._idle_checks = heartbeats, 0, 0
            self._cpu_seconds.clear()
        self._silent_checks += 1
        self._idle_checks += 1
        timeout = config.start_timeout if handler.is_starting() else config.heartbeat_timeout
        silence = self._silent_checks * CHECK_PERIOD
        # Reading /proc is dear, so it waits until a heartbeat is clearly late.
        if config.busy_timeout and silence >= config.heartbeat_timeout / 3:
            is_runnable, cpu = self._child.cpu_usage()
            if is_runnable or (self._cpu_seconds and cpu > self._cpu_seconds[-1]):
                self._idle_checks = 0
            self._cpu_seconds.append(cpu)
            if cpu > self._cpu_seconds[0] + config.busy_timeout:
                return f"computed for {config.busy_timeout:g} s without a result"
        if self._idle_checks * CHECK_PERIOD >= timeout:
            return "froze"
        if silence >= timeout:
            handler.on_overloaded()
        return None
