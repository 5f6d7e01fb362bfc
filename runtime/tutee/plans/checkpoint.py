"""How far a run of a plan has come, and what it expects to be so at the end."""

import math

from msgspec import Struct

from tutee.plans import steps as s
from tutee.plans.recovery import Failure
from tutee.plans.situation import Roles


class StepState(Struct, omit_defaults=True):
    begun: bool = False
    done: bool = False
    branch: bool | None = None  # that an `if` took
    it: str | None = None  # that a loop is at
    home: str | None = None  # what that was on as its turn began
    seen: list[str] = []  # that it has finished with
    turns: int = 0
    taken: int = 0  # the turns that had work to do
    was_false: bool = False  # a wait has seen its condition not hold


class Expectation(Struct):
    """One of these sets of conditions is to hold at the end."""

    it: str | None
    any_of: list[tuple[s.Condition, ...]]


class Checkpoint(Struct):
    """An interpreter that is given it goes on from there. Times are on the environment's clock."""

    marks: dict[str, StepState] = {}  # by step number
    chosen: dict[str, str] = {}  # "which one?" is asked once, however often it is used
    used: set[tuple[str, str]] = set()  # each skill so far, with its target
    handled: set[str] = set()  # things that were dealt with, or needed nothing
    confirmed: dict[str, str] = {}  # the loop that the teacher chose for a thing
    expected: dict[str, Expectation] = {}  # where a thing is to be, under its name; and the rest
    signals: set[str] = set()  # that it has set, and not cleared
    began_at: float | None = None
    acted_at: float = -math.inf  # when the latest action began, perhaps in an earlier run
    waited_at: dict[str, float] = {}  # when each wait last ended

    def __getitem__(self, step: str) -> StepState:
        return self.marks.setdefault(step, StepState())

    @property
    def it(self) -> str | None:
        """The thing that the innermost loop is at."""
        return next((state.it for state in reversed(self.marks.values()) if state.it), None)

    def start_clock(self, now: float) -> None:
        """A time that lies ahead is from before the computer was last started."""
        self.began_at = min(now if self.began_at is None else self.began_at, now)
        self.acted_at = min(self.acted_at, now)
        self.waited_at = {step: min(at, now) for step, at in self.waited_at.items()}

    def with_used(self, roles: Roles) -> Roles:
        return roles._replace(used=frozenset(self.used))

    def expect(self, key: str, it: str | None, any_of: list[tuple[s.Condition, ...]]) -> None:
        if any_of:
            self.expected[key] = Expectation(it, any_of)

    def end_turn(self, loop: str) -> None:
        state = self[loop]
        if state.it:
            self.pass_over(loop, state.it)
        state.it, state.home, state.begun, state.turns = None, None, False, state.turns + 1
        self.clear_inside(loop)

    def pass_over(self, loop: str, name: str) -> None:
        self[loop].seen.append(name)
        self.handled.add(name)

    def skip(self, failure: Failure) -> None:
        """Passes over what the teacher has dealt with: a loop's present thing, or else the step."""
        loops = [n for n, state in self.marks.items() if state.it and state.it == failure.roles.it]
        self.expected.pop(failure.roles.it or "", None)
        if loops and failure.cause != "unsaid":
            self.end_turn(loops[-1])
        else:
            self[failure.step].done = True

    def clear_inside(self, step: str) -> None:
        self.marks = {n: state for n, state in self.marks.items() if not n.startswith(f"{step}.")}

    def forget_place(self, name: str) -> None:
        """It has been picked up, so neither it nor what was put by it need stay as it was."""
        there = s.Which(name=name)
        self.expected = {
            key: each
            for key, each in self.expected.items()
            if key != name
            and not any(isinstance(t, s.Placed) and t.other == there for t in each.any_of[0])
        }
