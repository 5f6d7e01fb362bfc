"""Passing a continuous command between the policy and a streaming teacher, with no jump."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.tasks.decision import Decision

Source = Literal["teacher", "policy", "rest"]


class Handover:
    """The teacher leads while they stream, the policy while it is sure, and otherwise nobody.

    It owns the last command, and the blend from it to the new leader's.

    rest     (outputs,) the command when nobody leads, such as zero velocity; also the first
    seconds  how long a change of leader takes
    """

    def __init__(self, rest: ArrayLike, seconds: float = 0.3) -> None:
        self._rest = np.array(rest, np.float64, ndmin=1)
        if not (0 < seconds < math.inf and np.isfinite(self._rest).all()):
            raise InputError("A hand-over needs a finite rest command and a time above zero.")
        self._seconds = seconds
        self._command = self._origin = self._rest
        self._blend = 1.0
        self.source: Source = "rest"

    def step(self, dt: float, decision: Decision | None, teacher: ArrayLike | None = None) -> Array:
        """The command (outputs,) for the next `dt` seconds. Give None for what has gone stale."""
        if not 0 <= dt < math.inf:
            raise InputError(f"dt is {dt}. Give the seconds since the last step.")
        source: Source = "rest"
        target = self._rest
        policy = None if decision is None or decision.ask else decision.action
        commands: dict[Source, ArrayLike | None] = {"policy": policy, "teacher": teacher}
        for leader, given in commands.items():
            if given is not None and np.isfinite(command := self._read(given)).all():
                source, target = leader, command
        if source != self.source:
            self.source, self._origin, self._blend = source, self._command, 0.0
        self._blend = min(self._blend + dt / self._seconds, 1.0)
        eased = self._blend**2 * (3 - 2 * self._blend)
        self._command = (1 - eased) * self._origin + eased * target
        return self._command.copy()

    def _read(self, given: ArrayLike) -> Array:
        command = np.array(given, np.float64, ndmin=1)
        if command.shape != self._rest.shape:
            raise InputError(f"The command has shape {command.shape}; it needs {self._rest.shape}.")
        return command
