"""Autonomy, error and questions over time, in a fixed amount of memory."""

import msgspec

_MAX_PERIODS = 128


class Period(msgspec.Struct):
    """Counts over a run of consecutive decisions."""

    decisions: int = 0
    questions: int = 0  # spot checks included
    checks: int = 0
    answers: int = 0  # corrections included
    corrections: int = 0
    expected_errors: float = 0.0  # unwatched actions' summed risk, and watched ones' errors

    @property
    def autonomy(self) -> float:
        return 1 - self.questions / self.decisions if self.decisions else 0.0

    @property
    def error(self) -> float:
        """Wrong autonomous actions: those corrected or, if that is more, those expected."""
        errors = max(self.corrections, self.expected_errors)
        return min(errors / max(self.decisions - self.questions, 1), 1.0)

    def __add__(self, other: "Period") -> "Period":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Period(*(mine + theirs for mine, theirs in pairs))


class DecisionHistory(msgspec.Struct):
    """Periods of `span` decisions, oldest first. When there are too many, pairs are merged."""

    span: int = 25
    periods: list[Period] = msgspec.field(default_factory=lambda: [Period()])

    @property
    def total(self) -> Period:
        return sum(self.periods, Period())

    def count_decision(self) -> Period:
        """Returns the period that it falls in."""
        if self.periods[-1].decisions >= self.span:
            if len(self.periods) == _MAX_PERIODS:
                pairs = zip(self.periods[::2], self.periods[1::2], strict=True)
                self.periods, self.span = [one + other for one, other in pairs], 2 * self.span
            self.periods.append(Period())
        self.periods[-1].decisions += 1
        return self.periods[-1]
