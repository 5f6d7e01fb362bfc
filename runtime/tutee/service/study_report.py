"""From the log of teaching to the figures of a report."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from tutee.service.teaching_log import LogEntry

POINTS = 20  # of a learning curve, at most


class CurvePoint(Struct):
    """The period of teaching that ended at `minutes`."""

    minutes: float
    success_rate: float | None  # runs that were done, and own actions that were not corrected
    autonomy: float | None  # own actions and runs, among those and the questions


class TeachingSummary(Struct, kw_only=True):
    study: str = ""
    condition: str = ""
    trial: str = ""
    teacher: str
    demonstrations: int
    corrections: int
    feedback: int
    questions: int
    teaching_seconds: float
    runs: int
    actions: int
    success_rate: float | None
    ratings: dict[str, float]  # the mean on each scale
    curve: list[CurvePoint]


def summarise_by_teacher(entries: Sequence[LogEntry]) -> list[TeachingSummary]:
    """One for each teacher."""
    by_teacher = defaultdict(list)
    for entry in entries:
        by_teacher[entry.teacher].append(entry)
    return [summarise(teacher, theirs) for teacher, theirs in by_teacher.items()]


def summarise(teacher: str, entries: Sequence[LogEntry]) -> TeachingSummary:
    totals, ratings = _totals(entries), defaultdict(list)
    for entry in entries:
        if entry.kind == "rating":
            ratings[entry.subject].append(entry.value)
    return TeachingSummary(
        teacher=teacher,
        demonstrations=round(totals["demonstration"]),
        corrections=round(totals["correction"]),
        feedback=round(totals["feedback"]),
        questions=round(totals["question"]),
        teaching_seconds=totals["teaching"],
        runs=round(totals["tried"]),
        actions=round(totals["action"]),
        success_rate=_point(0, entries).success_rate,
        ratings={scale: fmean(values) for scale, values in ratings.items()},
        curve=_curve(entries),
    )


def _totals(entries: Sequence[LogEntry]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for entry in entries:
        totals[entry.kind] += entry.value
        totals["tried"] += entry.kind == "run"
    return totals


def _curve(entries: Sequence[LogEntry]) -> list[CurvePoint]:
    events = [
        entry for entry in entries if entry.kind in ("run", "action", "question", "correction")
    ]
    size = max(3, -(-len(events) // POINTS))
    periods = [events[first : first + size] for first in range(0, len(events), size)]
    return [_point((each[-1].at - entries[0].at) / 60, each) for each in periods]


def _point(minutes: float, entries: Sequence[LogEntry]) -> CurvePoint:
    totals = _totals(entries)
    tasks = {entry.subject for entry in entries if entry.kind == "action"}
    wrong = sum(n.value for n in entries if n.kind == "correction" and n.subject in tasks)
    done = totals["tried"] + totals["action"]
    good = totals["run"] + max(totals["action"] - wrong, 0)
    chances = done + totals["question"]
    return CurvePoint(minutes, good / done if done else None, done / chances if chances else None)
