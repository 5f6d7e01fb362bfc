"""Decisions and examples. They are plain records, which msgspec encodes."""

from typing import Literal

import msgspec

Value = float | bool | str
"""One feature: a number in any unit, a boolean or a category."""

Action = str | float | tuple[float, ...]
"""An action's name or, where actions are continuous, one value for each output."""

Cause = Literal["sure", "missing", "untaught", "novel", "unsure", "check", "trying", "praised"]


class Example(msgspec.Struct, frozen=True):
    """One thing that the teacher said: in `state`, do `action`."""

    id: int
    state: tuple[Value, ...]
    action: Action


class Decision(msgspec.Struct, frozen=True):
    """Whether to act or to ask, and why.

    action      the best guess, or None where there is no ground for one
    confidence  0 to 1
    ask         True: do nothing until the teacher has answered
    reason      in plain words
    cause       the reason as one stable word; "check" is a spot check on a confident guess
    nearest     the most similar examples, closest first
    options     every action that the teacher treats as right here, if there are several
    state, id   what was decided on, and which decision this was
    """

    action: Action | None
    confidence: float
    ask: bool
    reason: str
    cause: Cause
    nearest: tuple[Example, ...] = ()
    options: tuple[str, ...] = ()
    state: tuple[Value | None, ...] = ()
    id: int = 0
