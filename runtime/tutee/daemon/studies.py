"""Study trials. The daemon starts again on a trial's own store, and goes back when it ends."""

import asyncio
import os
from collections.abc import Callable
from contextlib import closing
from typing import Any

from msgspec import Struct, structs

from tutee.daemon.backups import CHUNK, Chunk, Offset
from tutee.daemon.erasure import Erasure
from tutee.errors import TuteeError
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service import teaching_log
from tutee.service.core.names import spelled
from tutee.service.study_report import TeachingSummary, summarise, summarise_by_teacher
from tutee.service.wiring import Service
from tutee.store import Store
from tutee.store.trials import Trial, Trials


class TrialList(Struct):
    active: Trial | None
    trials: list[Trial]


class ParticipantData(Struct):
    trials: list[Trial]
    log: dict[str, list[teaching_log.LogEntry]]  # by trial; "" for what they taught outside any
    records: dict[str, list[Any]]  # their feedback, calibrations and notes from outside any


class Erased(Struct):
    trials: int


class Studies:
    def __init__(self, service: Service, trials: Trials, restart: Callable[[], None]) -> None:
        self._service, self._trials, self._restart = service, trials, restart
        self._active = trials.active
        self._changing = False
        if self._active:
            service.core.teachers.take_over(self._active.participant)

    def warning(self) -> str | None:
        return "A study trial is under way, on a store of its own." if self._active else None

    @method("study.begin")
    async def begin(self, study: Name, participant: Name, condition: Name) -> Trial:
        """Begins a trial from the study's snapshot. The daemon restarts, with the robot
        disabled."""
        if self._active:
            raise TuteeError("in_trial", "A trial is under way. End it with `tutee study end`.")
        self._check_idle()
        self._changing = True
        try:
            known = await asyncio.to_thread(self._trials.all)
            trial = await asyncio.to_thread(
                self._trials.begin,
                spelled(study, {each.study for each in known}),
                spelled(participant, {each.participant for each in known}),
                spelled(condition, {each.condition for each in known}),
                teaching_log.KIND,
            )
        except BaseException:
            self._changing = False
            raise
        self._restart()
        return trial

    @method("study.end")
    def end(self) -> Trial:
        """Ends the trial and keeps it. The daemon restarts on its own store, with the robot
        disabled."""
        if not self._active:
            raise TuteeError("no_trial", "No trial is under way.")
        self._check_idle()
        self._trials.end()
        self._changing = True
        self._restart()
        return self._active

    @method("study.list")
    async def list_all(self) -> TrialList:
        """Every trial, oldest first."""
        return TrialList(self._active, await asyncio.to_thread(self._trials.all))

    @method("study.report")
    async def report(self, study: Name | None = None) -> list[TeachingSummary]:
        """The results of each trial of a study. By default, of all trials and of all other
        teachers."""
        await self._service.log.flush()

        def count() -> list[TeachingSummary]:
            trials = self._trials.all()
            chosen = study and spelled(study, {trial.study for trial in trials})
            rows = [
                structs.replace(
                    summarise(trial.participant, self._log(trial)),
                    study=trial.study,
                    condition=trial.condition,
                    trial=trial.trial,
                )
                for trial in trials
                if chosen in (None, trial.study)
            ]
            if study and not rows:
                raise TuteeError("unknown_study", f"No trial belongs to a study called {study}.")
            return rows if study else rows + summarise_by_teacher(self._log(None))

        return await asyncio.to_thread(count)

    @method("study.export")
    async def export(self, participant: Name) -> ParticipantData:
        """One participant's trials, log and records. `study.read` gives each trial's store."""
        await self._service.log.flush()
        person = Erasure(participant)

        def gather() -> ParticipantData:
            trials = [self._ended(t) for t in self._trials.all() if person.concerns(t.participant)]
            outside = [note for note in self._log(None) if person.concerns(note.teacher)]
            with closing(Store(self._trials.own_store)) as store:
                records = person.own_records(store)
            if not (trials or outside or any(records.values())):
                raise _unknown(participant)
            logs = {trial.trial: self._log(trial) for trial in trials}
            return ParticipantData(trials, logs | {"": outside}, records)

        return await asyncio.to_thread(gather)

    @method("study.read")
    async def read(self, trial: Name, offset: Offset) -> Chunk:
        """A chunk of the store of a trial that has ended; empty at its end."""

        def chunk() -> bytes:
            with self._trials.store_of(self._ended(self._trials.find(trial))).open("rb") as file:
                return os.pread(file.fileno(), CHUNK, offset)

        return Chunk(await asyncio.to_thread(chunk))

    @method("study.erase")
    async def erase(self, participant: Name) -> Erased:
        """Deletes, for good, a participant's trials, log, feedback and calibrations, and takes
        their name off whatever else they taught."""
        if self._active:
            raise TuteeError("in_trial", "End the trial that is under way first.")
        self._check_idle()
        service, storage, erasure = self._service, self._service.core.storage, Erasure(participant)
        if erasure.concerns(service.core.teachers.current):
            service.core.teachers.take_over(None)
        await service.tasks.registry.erase_teacher(erasure.concerns)
        await service.log.flush()
        async with storage.lock:
            storage.apply(await storage.on_disk(erasure.erase_from, storage.store))
        trials = await asyncio.to_thread(self._erase_from_copies, erasure)
        if not (trials or erasure.found):
            raise _unknown(participant)
        return Erased(trials)

    def _erase_from_copies(self, erasure: Erasure) -> int:
        theirs = [trial for trial in self._trials.all() if erasure.concerns(trial.participant)]
        for trial in theirs:
            self._trials.erase(trial)
        for path in self._trials.copies():
            with closing(Store(path, keep_old=False)) as store:
                erasure.erase_from(store)
        return len(theirs)

    def _ended(self, trial: Trial) -> Trial:
        if trial == self._active:
            raise TuteeError("in_trial", "That trial is under way. End it first.")
        return trial

    def _log(self, trial: Trial | None) -> list[teaching_log.LogEntry]:
        path = self._trials.store_of(trial) if trial else self._trials.own_store
        with closing(Store(path, keep_old=False)) as db:
            return teaching_log.read_log(db)

    def _check_idle(self) -> None:
        service = self._service
        is_active = (
            service.arm.executor.current
            or service.arm.executor.paused
            or service.arm.control.condition.state == "guiding"
        )
        if self._changing or is_active or service.skills.recorder.progress.state != "none":
            raise TuteeError(
                "busy", "The robot is at work. Stop it, and finish any recording, first."
            )


def _unknown(participant: str) -> TuteeError:
    return TuteeError("unknown_participant", f"Nothing is kept about {participant}.")
