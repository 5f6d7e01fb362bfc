"""A run is one request for motion, from the asking to the outcome."""

import asyncio
import secrets
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
from msgspec import Struct, field

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.protocol import MAX_SAMPLES
from tutee.protocol.methods import MotionToken
from tutee.service.arm.state import Ticks
from tutee.service.core.events import Broadcast
from tutee.service.core.questions import Premise

Outcome = Literal["waiting", "running", "done", "stopped", "declined", "fault"]


class RunEndedError(TuteeError):
    """Ends a run with a `cause`. Any other error's cause is its code."""

    def __init__(self, code: str, message: str, cause: str | None = None) -> None:
        super().__init__(code, message)
        self.cause = cause or code


class MotionFailedError(RunEndedError):
    """The motion itself went wrong, which counts against the skill."""


def cause_of(error: TuteeError) -> str:
    if isinstance(error, RunEndedError):
        return error.cause
    # The planner's refusal: nothing has been touched.
    return "obstacle" if error.code == "collision" else error.code


class RunSummary(Broadcast, kw_only=True):
    topic = "run"
    run: str = field(default_factory=lambda: secrets.token_hex(4))
    what: str
    outcome: Outcome = "waiting"
    reason: str = ""
    cause: str | None = None  # why it ended, in one word for programs; see docs/protocol.md
    achieved: bool | None = None  # whether it did what it was for; None if that was not seen
    went_wrong: bool = False  # it ended early, and not because someone said so
    paused: bool = False
    question: str | None = None  # that it is waiting on
    skill: str | None = None
    version: int | None = None
    phase: float = 0.0  # how far its last motion has got, from 0 to 1
    confidence: float | None = None
    notes: list[str] = field(default_factory=list)
    began_at: float | None = None  # on the daemon's clock
    braked_at: float | None = None

    @property
    def has_ended(self) -> bool:
        return self.outcome not in ("waiting", "running")


class Started(Struct):
    run: str
    outcome: Outcome
    question: str | None
    notes: list[str]


class Trace:
    """Owns a run's ticks; the last MAX_SAMPLES of a longer one."""

    def __init__(self, joints: int) -> None:
        self._joints = joints
        self._blocks: deque[Array] = deque()
        self._leg = -1
        self.length = 0
        self.of_last_leg = 0  # how many of the ticks, at the end

    def add(self, ticks: Ticks) -> None:
        leg = int(ticks.leg[-1])
        earlier = self.of_last_leg if leg == self._leg else 0
        self._leg, self.of_last_leg = leg, earlier + int((ticks.leg == leg).sum())
        self._blocks.append(np.column_stack([ticks.commanded, ticks.measured, ticks.gripper]))
        self.length += len(ticks)
        while self.length > MAX_SAMPLES:
            self.length -= len(self._blocks.popleft())

    def compact(self) -> None:
        """Thousands of small blocks would leave the heap in pieces."""
        if len(self._blocks) > 1:
            self._blocks = deque([np.concatenate(self._blocks)])

    def clear(self) -> None:
        self._blocks.clear()
        self.length = self.of_last_leg = 0

    def columns(self) -> tuple[Array, Array, Array]:
        """Commanded and measured positions, and the measured gripper."""
        n = self._joints
        rows = np.concatenate([np.empty((0, 2 * n + 1)), *self._blocks])
        return rows[:, :n], rows[:, n:-1], rows[:, -1]


class Run:
    """Owns a run's token, summary and ticks. Only `Runs` changes its outcome."""

    task: asyncio.Task[None]  # its script

    def __init__(self, token: MotionToken, what: str, joints: int) -> None:
        self.token = token
        self.summary = RunSummary(what=what)
        self.trace = Trace(joints)
        self.accepted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.ended = asyncio.Event()
        self.has_arm = False  # while it has, only control can say how it ends
        self.wants_pause = False  # from the asking until it is at rest
        self.speed = 1.0  # on top of the speed that was planned
        self._premises: list[Premise] = []

    @contextmanager
    def assuming(self, premise: Premise) -> Iterator[None]:
        """Meanwhile, the run begins or resumes no motion once the premise has failed."""
        self._premises.append(premise)
        try:
            yield
        finally:
            self._premises.pop()

    def what_changed(self) -> str | None:
        return next(filter(None, (premise() for premise in self._premises)), None)

    def observe(self, ticks: Ticks) -> None:
        self.trace.add(ticks)
        if self.summary.began_at is None:
            self.summary.began_at = float(ticks.time[0])
        if self.summary.braked_at is None and (braking := ticks.braking | ticks.backing_off).any():
            self.summary.braked_at = float(ticks.time[braking.argmax()])
