"""Calibrating teachers, and saying what their styles are."""

import asyncio
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.feedback.style_transfer import prior_from
from tutee.feedback.styles import RATE, Run, calibrate
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Number
from tutee.service.core.names import look_up
from tutee.service.core.storage import Storage
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import TaskSession
from tutee.service.tasks.styles.profiles import (
    FOR_NAMED,
    AppliedStyle,
    Calibration,
    TeacherProfile,
    TeacherProfiles,
    read_labels,
    segments,
)

MIN_SEGMENT = 3.0  # seconds; a shorter one is dropped
SECONDS_KEPT = 600.0  # seconds of a teacher's latest calibration runs in one task
MAX_COVARIATES = 20


class StyleReport(Struct):
    task: str
    style: list[str]
    embedding: dict[str, float]
    corrected: list[str]  # the outputs whose labels are; the others are left alone
    error_left: dict[str, float]  # the share of the squared error, on labels that were held back
    carried_from: str | None  # the task that they were calibrated in, if not this one


class TeacherReport(Struct):
    teacher: str
    covariates: dict[str, float]
    tasks: list[StyleReport]


class TeacherCalibration:
    def __init__(self, tasks: TaskRegistry, profiles: TeacherProfiles, storage: Storage) -> None:
        self._tasks, self._profiles, self._storage = tasks, profiles, storage
        self._entries = profiles.entries

    @method("teacher.calibrate")
    async def calibrate(
        self,
        task: Name,
        time: Array,
        right: Array,
        given: Array,
        teacher: Name | None = None,
        replace: bool = False,
    ) -> StyleReport:
        """Adds a run of a continuous task in which the `right` answers were known and the teacher
        gave the labels `given`, and fits that teacher's style."""
        session = self._tasks.find_continuous(task, FOR_NAMED)
        name = self._profiles.named(teacher)
        key, rest = session.definition.key, np.array(session.definition.rest_command)

        def fit(profile: TeacherProfile, everyone: list[TeacherProfile]) -> Calibration:
            answers = read_labels("right", session, time, right) - rest
            labels = read_labels("given", session, time, given) - rest
            both = segments(time, np.hstack([answers, labels]))
            runs = [
                Run(*np.hsplit(rows, 2)) for *_, rows in both if len(rows) >= MIN_SEGMENT * RATE
            ]
            if not runs:
                raise InputError(
                    f"No stretch of these labels lasts {MIN_SEGMENT:g} s without a gap. Give time "
                    "in seconds, and several labels a second.",
                    "too_short",
                )
            if key in profile.calibrations and not replace:
                runs = profile.calibrations[key].unpacked() + runs
            runs = _latest(runs)
            others = (each for each in everyone if each is not profile)
            styles = [each.calibrations[key].style for each in others if key in each.calibrations]
            sizes = [answers.size for answers in styles[0].answers] if styles else None
            style = calibrate(runs, prior_from(styles), sizes)
            return Calibration(style, [np.array(run, "<f4").tobytes() for run in runs])

        async with self._storage.lock:
            profile = self._profiles.get(name)
            fitted = await asyncio.to_thread(fit, profile, list(self._entries.values()))
            profile = structs.replace(profile, calibrations=profile.calibrations | {key: fitted})
            await self._storage.commit(f"calibrating {name}", self._entries.edit(name, profile))
        return self._described(session, AppliedStyle(fitted.style, key))

    @method("teacher.note")
    async def note(
        self,
        covariates: Annotated[dict[Name, Number | None], Meta(max_length=MAX_COVARIATES)],
        teacher: Name | None = None,
    ) -> None:
        """Notes facts about a teacher, such as years of gaming, that help to carry their style to
        another task. Nil removes one."""
        async with self._storage.lock:
            name = self._profiles.named(teacher)
            profile = self._profiles.get(name)
            noted = profile.covariates | {k.casefold(): v for k, v in covariates.items()}
            facts = {fact: value for fact, value in noted.items() if value is not None}
            if len(facts) > MAX_COVARIATES:
                raise InputError(
                    f"{name} would have over {MAX_COVARIATES} facts. Remove some.", "too_large"
                )
            profile = structs.replace(profile, covariates=facts)
            await self._storage.commit(f"the note on {name}", self._entries.edit(name, profile))

    @method("teacher.list", Access.VIEW)
    def list_all(self) -> list[str]:
        """The teachers who have a calibration or a note."""
        return sorted(self._entries)

    @method("teacher.show", Access.VIEW)
    async def show(self, teacher: Name | None = None) -> TeacherReport:
        """A teacher's style in each task, and whether their labels are corrected there."""
        name = self._profiles.named(teacher)
        if teacher:  # whoever is teaching need not be known yet
            name = look_up(name, self._entries, "teacher")
        shown = TeacherReport(name, self._profiles.get(name).covariates, [])
        for session in list(self._tasks.sessions.values()):
            if applied := await self._profiles.style_for(name, session.definition.key):
                shown.tasks.append(self._described(session, applied))
        return shown

    @method("teacher.forget")
    async def forget(self, teacher: Name) -> None:
        """Removes a teacher's calibrations and note. What they taught stays."""
        async with self._storage.lock:
            name = look_up(teacher, self._entries, "teacher")
            edit = self._entries.edit(name, None)
            await self._storage.commit(f"forgetting {name}", edit, kind="remove")

    def _described(self, session: TaskSession, applied: AppliedStyle) -> StyleReport:
        (style, source), outputs = applied, session.definition.actions
        names = {each.definition.key: each.name for each in self._tasks.sessions.values()}
        return StyleReport(
            session.name,
            style.describe(),
            style.embedding._asdict(),
            [output for output, helps in zip(outputs, style.helps, strict=True) if helps],
            dict(zip(outputs, style.error_left, strict=True)),
            None if source == session.definition.key else names.get(source, "a removed task"),
        )


def _latest(runs: list[Run]) -> list[Run]:
    kept, room = [], int(SECONDS_KEPT * RATE)
    for right, given in reversed(runs):
        if room >= MIN_SEGMENT * RATE:
            kept.append(Run(right[-room:], given[-room:]))
        room -= len(right)
    return kept[::-1]
