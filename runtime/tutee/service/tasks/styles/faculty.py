"""What is known of each teacher, and the style by which their labels for a task are corrected."""

import asyncio
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.feedback.population import FEWEST, Known, carry, rehearse
from tutee.feedback.styles import RATE, Run, Style
from tutee.motion.chart import interpolate
from tutee.service.core.names import spelled
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.tasks.pupil import Pupil
from tutee.service.tasks.roster import Roster

GAP = 0.5  # seconds without a label, which end a stretch of them
LONGEST = 3600.0  # seconds of labels in one request


class Calibration(Struct):
    style: Style
    runs: list[bytes]  # each is float32 (2, samples, outputs): the right answers, and the labels

    def unpacked(self) -> list[Run]:
        shape = (2, -1, len(self.style.answers))
        return [Run(*np.frombuffer(run, "<f4").reshape(shape).astype(float)) for run in self.runs]


class Profile(Struct):
    calibrations: dict[str, Calibration] = {}  # by the key of the task's definition
    covariates: dict[str, float] = {}


class Fitting(NamedTuple):
    style: Style
    source: str  # the key of the task in which the teacher was calibrated


class Bridge:
    """What the teachers who are calibrated in two tasks show about going from one to the other."""

    def __init__(self, teachers: list[Profile], source: str, target: str) -> None:
        self._source = source
        self._facts = sorted({fact for each in teachers for fact in each.covariates})
        self._known = [
            Known(
                each.calibrations[source].style,
                self._covariates(each),
                there.style,
                there.unpacked(),
            )
            for each in teachers
            for there in [each.calibrations[target]]
        ]
        self._rehearsed = rehearse(self._known)

    def carry(self, teacher: Profile) -> Style:
        style = teacher.calibrations[self._source].style
        return carry(style, self._covariates(teacher), self._known, self._rehearsed)

    def _covariates(self, teacher: Profile) -> Array:
        return np.array([teacher.covariates.get(fact, np.nan) for fact in self._facts])


class Faculty:
    def __init__(self, storage: Storage, teachers: Teachers, roster: Roster) -> None:
        self.profiles = storage.entries("teacher", Profile)
        self.roster, self.teachers = roster, teachers
        self._bridges: dict[tuple[str, str], asyncio.Task[Bridge]] = {}  # by source and target
        self.profiles.watch(lambda _: self._bridges.clear())

    def named(self, teacher: str | None) -> str:
        if not (name := teacher or self.teachers.current):
            raise InputError(
                "Nobody has said who is teaching. Name the teacher, or run `tutee teacher set`.",
                "no_teacher",
            )
        return spelled(name, self.profiles)

    def continuous(self, task: str) -> Pupil:
        pupil = self.roster.find(task)
        if pupil.definition.tolerance is None:
            raise InputError(f"{pupil.name} has named actions; a style is for continuous ones.")
        return pupil

    def source(self, teacher: str, task: str) -> str | None:
        """The task whose calibration serves for this one: itself, or the best one to carry from.

        Someone whose labels are left alone in one task is not corrected in another on its word.
        """
        own = self.profiles.get(teacher, Profile()).calibrations
        if task in own:
            return task
        counts = {k: len(self._in_both(k, task)) for k, c in own.items() if any(c.style.helps)}
        return max((k for k in counts if counts[k] >= FEWEST), key=counts.__getitem__, default=None)

    async def fitting(self, teacher: str, task: str) -> Fitting | None:
        if (source := self.source(teacher, task)) is None:
            return None
        profile = self.profiles[teacher]
        if source == task:
            return Fitting(profile.calibrations[task].style, task)
        if (source, task) not in self._bridges:
            work = asyncio.to_thread(Bridge, self._in_both(source, task), source, task)
            self._bridges[source, task] = asyncio.create_task(work)
        bridge = await asyncio.shield(self._bridges[source, task])
        return Fitting(await asyncio.to_thread(bridge.carry, profile), source)

    def _in_both(self, one: str, other: str) -> list[Profile]:
        return [each for each in self.profiles.values() if {one, other} <= each.calibrations.keys()]


def rest_of(pupil: Pupil) -> Array:
    return np.array(pupil.definition.rest or [0.0] * len(pupil.definition.actions))


def read_labels(what: str, pupil: Pupil, time: Array, values: Array) -> Array:
    """(samples, outputs), checked against their times and the task."""
    outputs = pupil.definition.actions
    values = values[:, None] if values.ndim == 1 else values
    if time.ndim != 1 or not len(time) or values.shape != (len(time), len(outputs)):
        raise InputError(
            f"`{what}` has the shape {values.shape}. Give a row for each of the {len(time)} times, "
            f"with a number for each of {', '.join(outputs)}."
        )
    if not (np.abs(values).max() < 1e9 and np.isfinite(time).all() and (np.diff(time) >= 0).all()):
        raise InputError(f"`time` and `{what}` must be finite numbers, and time must not go back.")
    if np.minimum(np.diff(time), GAP).sum() > LONGEST:
        raise InputError(
            f"That is over {LONGEST / 60:g} minutes. Give less, with time in seconds.",
            "too_large",
        )
    return values


def stretches(time: Array, values: Array) -> Iterator[tuple[slice, Array, Array]]:
    """The rows of each stretch without a gap; and its times and values at the styles' rate."""
    for begin, end in pairwise([0, *np.flatnonzero(np.diff(time) > GAP) + 1, len(time)]):
        rows = slice(begin, end)
        even = time[begin] + np.arange(round((time[end - 1] - time[begin]) * RATE) + 1) / RATE
        yield rows, even, interpolate(even, time[rows], values[rows])
