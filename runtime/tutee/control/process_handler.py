"""The service's side of the control process: its shared memory, and what it reports."""

import ctypes
import mmap
import os
from collections.abc import Callable

from tutee._native.shared_memory import SIZE, Link
from tutee.config.settings import Settings
from tutee.control.messages import (
    Arrange,
    ControlStarted,
    DriverHealth,
    ObjectPoses,
    Refused,
    Report,
)
from tutee.errors import TuteeError
from tutee.processes.child import Child
from tutee.processes.supervisor import ProcessHandler
from tutee.processes.table import CONTROL

MFD_CLOEXEC = 1


class ControlProcess(ProcessHandler):
    """Owns the link to the newest control process, and what that process has reported.

    `lock_fd` is inherited, so that no new daemon starts while this one's arm still brakes.
    `on_lost` is given the reason and, if the process never started, the error.
    """

    config = CONTROL
    link: Link

    def __init__(
        self,
        settings: Settings,
        lock_fd: int,
        on_lost: Callable[[str, TuteeError | None], object],
        on_poses: Callable[[ObjectPoses], object],
    ) -> None:
        self._settings, self._lock_fd, self._on_lost = settings, lock_fd, on_lost
        self._on_poses = on_poses
        self._forget_reports()

    def spawn(self) -> Child:
        # Conda's Python has no os.memfd_create.
        memory_fd = ctypes.CDLL(None).memfd_create(b"tutee-link", MFD_CLOEXEC)
        try:
            os.ftruncate(memory_fd, SIZE)
            self.link = Link(mmap.mmap(memory_fd, SIZE))
            fds = memory_fd, self._lock_fd
            self._child = Child(CONTROL, self._settings, Report, self._receive, fds)
            return self._child
        finally:
            os.close(memory_fd)

    def send(self, request: Arrange) -> None:
        self._child.send(request)

    def is_starting(self) -> bool:
        return self.started is None or self.fault is None

    def has_refused(self) -> bool:
        return self._refusal is not None

    def heartbeats(self) -> int:
        return self.link.timing()[0]  # ticks

    def on_lost(self, cause: str) -> None:
        reason, error = f"the control process {cause}", self._refusal
        if self.started is None:
            error = error or TuteeError(
                "control_lost", f"At its start, {reason}. Its log says why."
            )
            reason = f"control cannot start: {error}"
        self._forget_reports()
        self._on_lost(reason, error)

    def _forget_reports(self) -> None:
        self.started: ControlStarted | None = None
        self.fault: str | None = ""  # as in DriverHealth
        self.last_fault = ""
        self.vitals: dict[str, float] = {}
        self._refusal: TuteeError | None = None

    def _receive(self, report: Report) -> None:
        match report:
            case ControlStarted():
                self.started = report
            case ObjectPoses():
                self._on_poses(report)
            case Refused(code, message):
                self._refusal = TuteeError(code, message)
            case DriverHealth(fault, vitals):
                self.fault, self.vitals = fault, vitals or self.vitals
                self.last_fault = fault or self.last_fault
