"""What a teacher said, and which actions it was about. Plain records, for the store."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from tutee.tasks.decision import Value

CompleteState = tuple[Value, ...]
SignalKind = Literal["verdict", "hint", "word"]

MAX_AGE = 30.0  # seconds for which the last action can still be meant
TOO_SOON, TOO_LATE = 0.02, 0.12  # seconds outside the usual delay that make it e times less likely
CUTOFF = 2.0  # nats below the likeliest step, past which one gets no credit
MAX_SHARES = 16  # of more, an even sample is credited


class Credit(Struct, frozen=True, array_like=True):
    """An action in a state, and the chance that a signal was about it."""

    state: CompleteState
    action: int
    credit: float = 1.0
    word: str = ""  # what the same teacher said just before it


class Signal(Struct, frozen=True, omit_defaults=True):
    """A verdict has a `value` from -1 to 1. A hint's shares are the actions that it allows.

    A word has one share, with the action that the task's own knowledge favoured there and, as its
    credit, how firmly.
    """

    kind: SignalKind
    shares: tuple[Credit, ...]
    value: float = 1.0
    teacher: str = ""
    shown: bool = False  # a hint that is a step of a demonstration


@dataclass(slots=True)
class TimedAction:
    state: CompleteState
    action: int
    at: float  # seconds
    word: str = ""
    lasts: float = 0.0  # a motion's duration; infinite while it is under way
    decision: int = 0

    def share(self, credit: float = 1.0) -> Credit:
        return Credit(self.state, self.action, credit, self.word)


def assign_credit(
    steps: Sequence[TimedAction], at: float, delay: tuple[float, float]
) -> tuple[Credit, ...]:
    """Credits each step with the chance that a signal at `at` was about it. Oldest first.

    A teacher reacts to some moment of an action, after a delay that is even between its two bounds
    and falls away outside them. So a late signal goes to the last action that it could be about.
    """
    found: list[tuple[TimedAction, float]] = []
    best = -math.inf
    for step in reversed(steps):
        if (age := at - step.at) < 0:
            continue
        lasted = min(step.lasts, age)
        early, late = max(delay[0] - age, 0.0), max(age - lasted - delay[1], 0.0)
        log = -early / TOO_SOON - late / TOO_LATE - math.log(delay[1] - delay[0] + lasted + 0.01)
        if late > MAX_AGE or (late and log < best - CUTOFF):
            break
        found.append((step, log))
        best = max(best, log)
    kept = [(step, math.exp(log - best)) for step, log in reversed(found) if log > best - CUTOFF]
    kept = kept[:: len(kept) // MAX_SHARES + 1]
    total = sum(chance for _, chance in kept)
    return tuple(step.share(chance / total) for step, chance in kept)
