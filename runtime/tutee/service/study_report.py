"""From the log of teaching to the figures of a report."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from tutee.service.teaching_log import Note

POINTS = 20  # of a learning curve, at most


class Point(Struct):
    """The stretch of teaching that ended at `minutes`."""

    minutes: float
    success_rate: float | None  # runs that were done, and own actions that were not corrected
    autonomy: float | None  # own actions and runs, among those and the questions


class Tally(Struct, kw_only=True):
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
    curve: list[Point]


def tallies(notes: Sequence[Note]) -> list[Tally]:
    """One for each teacher."""
    by_teacher = defaultdict(list)
    for note in notes:
        by_teacher[note.teacher].append(note)
    return [tally(teacher, theirs) for teacher, theirs in by_teacher.items()]


def tally(teacher: str, notes: Sequence[Note]) -> Tally:
    totals, ratings = _totals(notes), defaultdict(list)
    for note in notes:
        if note.kind == "rating":
            ratings[note.subject].append(note.value)
    return Tally(
        teacher=teacher,
        demonstrations=round(totals["demonstration"]),
        corrections=round(totals["correction"]),
        feedback=round(totals["feedback"]),
        questions=round(totals["question"]),
        teaching_seconds=totals["teaching"],
        runs=round(totals["tried"]),
        actions=round(totals["action"]),
        success_rate=_point(0, notes).success_rate,
        ratings={scale: fmean(values) for scale, values in ratings.items()},
        curve=_curve(notes),
    )


def _totals(notes: Sequence[Note]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for note in notes:
        totals[note.kind] += note.value
        totals["tried"] += note.kind == "run"
    return totals


def _curve(notes: Sequence[Note]) -> list[Point]:
    deeds = [note for note in notes if note.kind in ("run", "action", "question", "correction")]
    size = max(3, -(-len(deeds) // POINTS))
    stretches = [deeds[first : first + size] for first in range(0, len(deeds), size)]
    return [_point((each[-1].at - notes[0].at) / 60, each) for each in stretches]


def _point(minutes: float, notes: Sequence[Note]) -> Point:
    totals = _totals(notes)
    tasks = {note.subject for note in notes if note.kind == "action"}
    wrong = sum(n.value for n in notes if n.kind == "correction" and n.subject in tasks)
    done, good = (
        totals["tried"] + totals["action"],
        totals["run"] + max(totals["action"] - wrong, 0),
    )
    chances = done + totals["question"]
    return Point(minutes, good / done if done else None, done / chances if chances else None)
