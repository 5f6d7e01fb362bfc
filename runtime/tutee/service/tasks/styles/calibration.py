"""Calibrating teachers, and saying what their styles are."""

import asyncio
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.feedback.label_network import LabelNetwork, read_network
from tutee.feedback.style_transfer import prior_from
from tutee.feedback.styles import calibrate
from tutee.feedback.teacher_model import RATE, Run
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Number
from tutee.service.core.names import look_up
from tutee.service.core.storage import Storage
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import TaskSession
from tutee.service.tasks.styles.profiles import (
    FOR_NAMED,
    AppliedStyle,
    CalibrationRecord,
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
    methods: dict[str, float]  # the weight of each in the correction
    personal: list[float]  # the network's embedding of them
    outdated: str | None  # how they have changed since; then nothing is corrected


class LabCalibrations(Struct):
    sizes: list[float]  # of a typical right answer, for each output
    runs: dict[str, list[Array]]  # by teacher; each is (2, samples, outputs): right, and given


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

        def fit(everyone: dict[str, CalibrationRecord], network: LabelNetwork) -> CalibrationRecord:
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
            if name in everyone and not (replace or everyone[name].outdated):
                runs = everyone[name].unpacked() + runs
            return _fitted(name, _latest(runs), everyone, network)

        async with self._storage.lock:
            known = self._profiles.calibrations(key), self._profiles.network(key)
            fitted = await asyncio.to_thread(fit, *known)
            await self._storage.commit(
                f"calibrating {name}", self._profiles.edit(name, key, fitted)
            )
        return self._described(session, AppliedStyle(fitted.style, key, None))

    @method("teacher.runs", Access.VIEW)
    def runs(self, task: Name) -> LabCalibrations:
        """Every teacher's calibration runs in a task, at 20 samples a second, to train on."""
        everyone = self._calibrations(self._tasks.find_continuous(task, FOR_NAMED))
        runs = {name: [np.array(run) for run in x.unpacked()] for name, x in everyone.items()}
        return LabCalibrations(next(iter(everyone.values())).style.sizes.tolist(), runs)

    @method("teacher.network")
    async def use_network(self, task: Name, network: bytes) -> dict[str, StyleReport]:
        """Takes the network that `tutee teacher train` made for a task, and fits each of its
        teachers' styles again. Newcomers to the task get it too."""
        session = self._tasks.find_continuous(task, FOR_NAMED)
        key, weights, fitted = session.definition.key, read_network(network), {}
        for name, before in (everyone := self._calibrations(session)).items():
            after = await asyncio.to_thread(_fitted, name, before.unpacked(), everyone, weights)
            fitted[name] = structs.replace(after, outdated=before.outdated)
        async with self._storage.lock:
            if self._profiles.calibrations(key) != everyone:
                raise TuteeError("changed", "A calibration has just changed. Train again.")
            edits = [self._profiles.edit(name, key, each) for name, each in fitted.items()]
            edits.append(self._profiles.networks.edit(key, network))
            summary = f"training on the teachers of {session.name}"
            await self._storage.commit(summary, *edits, subject=session.name)
        applied = {name: AppliedStyle(x.style, key, x.outdated) for name, x in fitted.items()}
        return {name: self._described(session, each) for name, each in applied.items()}

    def _calibrations(self, session: TaskSession) -> dict[str, CalibrationRecord]:
        if not (everyone := self._profiles.calibrations(session.definition.key)):
            raise InputError(
                f"Nobody is calibrated in {session.name}. Use `tutee teacher calibrate` first.",
                "no_teacher",
            )
        return everyone

    @method("teacher.note")
    async def note(
        self,
        covariates: Annotated[dict[Name, Number | None], Meta(max_length=MAX_COVARIATES)],
        teacher: Name | None = None,
    ) -> None:
        """Records facts about a teacher, such as years of gaming, which help to predict their style
        in another task. Nil removes a fact."""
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
        (style, source, outdated), outputs = applied, session.definition.actions
        names = {each.definition.key: each.name for each in self._tasks.sessions.values()}
        return StyleReport(
            session.name,
            style.describe(),
            style.embedding._asdict(),
            [
                output
                for output, helps in zip(outputs, style.helps, strict=True)
                if helps and not outdated
            ],
            dict(zip(outputs, style.error_left, strict=True)),
            None if source == session.definition.key else names.get(source, "a removed task"),
            style.blend._asdict(),
            style.personal,
            outdated,
        )


def _fitted(
    teacher: str, runs: list[Run], everyone: dict[str, CalibrationRecord], network: LabelNetwork
) -> CalibrationRecord:
    others = [each.style for name, each in everyone.items() if name != teacher]
    sizes = others[0].sizes.tolist() if others else None
    style = calibrate(runs, prior_from(others), sizes, network)
    return CalibrationRecord(style, [np.array(run, "<f4").tobytes() for run in runs])


def _latest(runs: list[Run]) -> list[Run]:
    kept, room = [], int(SECONDS_KEPT * RATE)
    for right, given in reversed(runs):
        if room >= MIN_SEGMENT * RATE:
            kept.append(Run(right[-room:], given[-room:]))
        room -= len(right)
    return kept[::-1]
