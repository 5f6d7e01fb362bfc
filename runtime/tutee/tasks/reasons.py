"""Decisions in plain words."""

import math
from collections.abc import Sequence

from tutee.tasks.decision import Action, Cause, Value
from tutee.tasks.fitted_policy import Assessment, FittedPolicy
from tutee.tasks.gates import GateResult


def format_value(action: Action) -> str:
    if isinstance(action, tuple):
        return f"({', '.join(map(format_value, action))})"
    if isinstance(action, float):
        return f"{action:.0f}" if 100 <= abs(action) < 1e9 else f"{action:.3g}"
    return str(action)


def explain(
    result: GateResult,
    assessment: Assessment,
    policy: FittedPolicy,
    features: Sequence[str],
    values: Sequence[Value | None],
) -> str:
    guess = f"{format_value(assessment.action)} ({int(100 * (1 - result.risk))}% sure)"
    if result.cause == "novel" and assessment.out_of_range is not None:
        low, high = policy.value_range(assessment.out_of_range)
        name, value = features[assessment.out_of_range], values[assessment.out_of_range]
        if isinstance(value, float):
            return f"{name} is {value:.4g}; I have seen {low:.4g} to {high:.4g}."
        return f"I have not seen {name} be {value} before."
    if result.cause == "novel":
        return f"This is like no example: the nearest is {assessment.distance:.2g} deviations away."
    if result.cause == "unsure":
        return f"It may be {guess}" + (
            "." if assessment.runner_up is None else f", or {format_value(assessment.runner_up)}."
        )
    if result.cause == "check":
        return f"A spot check: I would choose {guess}."
    if assessment.options:
        options = ", ".join(map(format_value, assessment.options))
        return f"Any of {options} is right here; I chose {guess}."
    return f"The examples point to {guess}."


def explain_no_guess(
    features: Sequence[str], values: Sequence[Value | None], row: Sequence[float], taught: bool
) -> tuple[Cause, str]:
    """Why there is no guess at all. `row` is the encoded state."""
    if missing := [name for name, value in zip(features, values, strict=True) if value is None]:
        return "missing", f"There is no value for {', '.join(missing)}."
    if not taught:
        return "untaught", "I have no examples to go by yet."
    feature = next(index for index, number in enumerate(row) if math.isnan(number))
    return "novel", f"I have not seen {features[feature]} be {values[feature]!r:.60} before."
