"""What an interpreter needs from whatever carries a plan out: the arm, a replay or a simulator."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from tutee.plans import steps as s
from tutee.plans.recovery import Failure
from tutee.plans.situation import Roles, Situation


class ActionFailedError(Exception):
    """An action did not work, and the arm is at rest."""


class Published(NamedTuple):
    """When what a condition turns on was last published, and when it last changed."""

    at: float = math.inf
    changed_at: float = -math.inf


class Environment(Protocol):
    """What carries a plan out. Any error but ActionFailedError ends the run."""

    def observe(self) -> Situation: ...

    def now(self) -> float: ...

    def published(self, test: s.Condition, roles: Roles) -> Published: ...

    async def act(self, step: str, actions: Sequence[s.Action]) -> None:
        """One action other than a wait, or skills to blend. A target is an object's name."""

    async def wait(self, step: str, wait: s.Wait, is_over: Callable[[], bool]) -> bool:
        """Until its seconds have passed or it `is_over`. False if it times out first."""

    async def choose(self, words: str) -> str:
        """The name of the one object that a person's words mean."""

    async def confirm(self, text: str, step: s.Step) -> bool:
        """Asks the teacher whether to do the step, or the steps in it."""

    async def consult(self, failure: Failure) -> bool:
        """Asks the teacher whether to try again; if not, the step or the thing is skipped."""
