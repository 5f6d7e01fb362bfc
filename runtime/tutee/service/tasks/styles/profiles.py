"""What is known of each teacher, and the style by which their labels for a task are corrected."""

import asyncio
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.feedback.label_network import LabelNetwork, pretrained, read_network
from tutee.feedback.style_transfer import MIN_TEACHERS, PairedCalibration, StyleMap
from tutee.feedback.styles import Style
from tutee.feedback.teacher_model import RATE, Run
from tutee.motion.curves import interpolate
from tutee.service.core.background import Background
from tutee.service.core.names import spelled
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.tasks.session import TaskSession
from tutee.store import Edit

FOR_NAMED = "A style is for continuous ones."
GAP = 0.5  # seconds without a label, which end a segment
MAX_SECONDS = 3600.0  # seconds of labels in one request


class CalibrationRecord(Struct):
    style: Style
    runs: list[bytes]  # each is float32 (2, samples, outputs): the right answers, and the labels
    outdated: str | None = None  # how the teacher has changed since

    @property
    def corrects(self) -> bool:
        return any(self.style.helps) and not self.outdated

    def unpacked(self) -> list[Run]:
        shape = (2, -1, len(self.style.answers))
        return [Run(*np.frombuffer(run, "<f4").reshape(shape).astype(float)) for run in self.runs]


class TeacherProfile(Struct):
    calibrations: dict[str, CalibrationRecord] = {}  # by the key of the task's definition
    covariates: dict[str, float] = {}


class AppliedStyle(NamedTuple):
    style: Style
    source: str  # the key of the task in which the teacher was calibrated
    outdated: str | None


class StyleTransfer:
    """Predicts a style in one task from that in another, fitted on teachers calibrated in both."""

    def __init__(
        self, teachers: list[TeacherProfile], source: str, target: str, network: LabelNetwork
    ) -> None:
        self._source = source
        self._facts = sorted({fact for each in teachers for fact in each.covariates})
        known = [
            PairedCalibration(
                each.calibrations[source].style,
                self._covariates(each),
                there.style,
                there.unpacked(),
            )
            for each in teachers
            for there in [each.calibrations[target]]
        ]
        self._transfer = StyleMap(known, network)

    def predict(self, teacher: TeacherProfile) -> Style:
        style = teacher.calibrations[self._source].style
        return self._transfer.predict(style, self._covariates(teacher))

    def _covariates(self, teacher: TeacherProfile) -> Array:
        return np.array([teacher.covariates.get(fact, np.nan) for fact in self._facts])


class TeacherProfiles:
    """Owns the stored profiles and networks, and the transfers that were fitted on them."""

    def __init__(self, storage: Storage, teachers: Teachers, background: Background) -> None:
        self.entries = storage.entries("teacher", TeacherProfile)
        self.networks = storage.entries("teacher network", bytes)  # by the task's key
        self._teachers, self._background = teachers, background
        self._transfers: dict[tuple[str, str], asyncio.Task[StyleTransfer]] = {}  # source, target
        self.entries.watch(lambda _: self._transfers.clear())

    @property
    def current(self) -> str:
        """The present teacher as their profile spells the name; empty for nobody in particular."""
        return self._teachers.current and spelled(self._teachers.current, self.entries)

    def get(self, teacher: str) -> TeacherProfile:
        return self.entries.get(teacher, TeacherProfile())

    def network(self, task: str) -> LabelNetwork:
        """The one that was trained on the task's teachers, or else the one that tutee ships."""
        return read_network(data) if (data := self.networks.get(task)) else pretrained()

    def calibrations(self, task: str) -> dict[str, CalibrationRecord]:
        """By teacher."""
        return {k: x.calibrations[task] for k, x in self.entries.items() if task in x.calibrations}

    def edit(self, teacher: str, task: str, calibration: CalibrationRecord) -> Edit:
        profile = self.get(teacher)
        changed = structs.replace(profile, calibrations=profile.calibrations | {task: calibration})
        return self.entries.edit(teacher, changed)

    def named(self, teacher: str | None) -> str:
        if not (name := teacher or self.current):
            raise InputError(
                "Nobody has said who is teaching. Name the teacher, or run `tutee teacher set`.",
                "no_teacher",
            )
        return spelled(name, self.entries)

    def source(self, teacher: str, task: str) -> str | None:
        """The task whose calibration applies to this one: itself, or the best to transfer from.

        A calibration that corrects nothing in its own task is not transferred.
        """
        own = self.get(teacher).calibrations
        if task in own:
            return task
        counts = {k: len(self._in_both(k, task)) for k, c in own.items() if c.corrects}
        return max(
            (k for k in counts if counts[k] >= MIN_TEACHERS), key=counts.__getitem__, default=None
        )

    async def style_for(self, teacher: str, task: str) -> AppliedStyle | None:
        if (source := self.source(teacher, task)) is None:
            return None
        profile = self.entries[teacher]
        if source == task:
            own = profile.calibrations[task]
            return AppliedStyle(own.style, task, own.outdated)
        if (source, task) not in self._transfers:
            teachers = self._in_both(source, task)
            work = asyncio.to_thread(StyleTransfer, teachers, source, task, self.network(task))
            self._transfers[source, task] = self._background.start("Fitting a transfer", work)
        fitted = await asyncio.shield(self._transfers[source, task])
        return AppliedStyle(await asyncio.to_thread(fitted.predict, profile), source, None)

    def _in_both(self, one: str, other: str) -> list[TeacherProfile]:
        return [each for each in self.entries.values() if {one, other} <= each.calibrations.keys()]


def read_labels(what: str, session: TaskSession, time: Array, values: Array) -> Array:
    """(samples, outputs), checked against their times and the task."""
    outputs = session.definition.actions
    values = values[:, None] if values.ndim == 1 else values
    if time.ndim != 1 or not len(time) or values.shape != (len(time), len(outputs)):
        raise InputError(
            f"`{what}` has the shape {values.shape}. Give a row for each of the {len(time)} times, "
            f"with a number for each of {', '.join(outputs)}."
        )
    if not (np.abs(values).max() < 1e9 and np.isfinite(time).all() and (np.diff(time) >= 0).all()):
        raise InputError(f"`time` and `{what}` must be finite numbers, and time must not go back.")
    if np.minimum(np.diff(time), GAP).sum() > MAX_SECONDS:
        raise InputError(
            f"That is over {MAX_SECONDS / 60:g} minutes. Give less, with time in seconds.",
            "too_large",
        )
    return values


def segments(time: Array, values: Array) -> Iterator[tuple[slice, Array, Array]]:
    """The rows of each segment without a gap, and its times and values at the styles' rate."""
    for begin, end in pairwise([0, *np.flatnonzero(np.diff(time) > GAP) + 1, len(time)]):
        rows = slice(begin, end)
        even = time[begin] + np.arange(round((time[end - 1] - time[begin]) * RATE) + 1) / RATE
        yield rows, even, interpolate(even, time[rows], values[rows])
