"""The stores of study trials. Each trial has a copy of its study's snapshot to itself.

studies/snapshots/HASH.sqlite   the store as it was when a study's first trial began
studies/trials/ID/              trial.json, and the trial's store
studies/active                  the ID of the trial that is under way
"""

import hashlib
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import msgspec

from tutee.config.files import move_durably, replace_file
from tutee.errors import TuteeError
from tutee.store.checking import check
from tutee.store.copies import kept_copy, snapshot
from tutee.store.database import Store
from tutee.store.errors import DamagedStoreError, store_errors
from tutee.store.records import SURROUNDINGS, Edit

Hex = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{1,32}\Z")]


class Trial(msgspec.Struct, frozen=True):
    trial: Hex  # it names a folder
    study: str
    participant: str
    condition: str
    began: float  # Unix time


class Trials:
    """`own_store` is the daemon's, in which a trial changes only the surroundings."""

    def __init__(self, own_store: Path) -> None:
        self.own_store = own_store
        self._folder = own_store.with_name("studies")
        self._pointer = self._folder / "active"

    @property
    def active(self) -> Trial | None:
        if not self._pointer.exists():
            return None
        if not (record := self._active_record()):
            raise DamagedStoreError(self._pointer, "it names no trial")
        return _read(record)

    def all(self) -> list[Trial]:
        return sorted(map(_read, self._records()), key=lambda trial: trial.began)

    def unreadable(self) -> list[Path]:
        """The trial.json files that are damaged."""
        found = []
        for record in self._records():
            try:
                _read(record)
            except DamagedStoreError:
                found.append(record)
        return found

    def find(self, trial: str) -> Trial:
        for each in self.all():
            if each.trial == trial:
                return each
        raise TuteeError("unknown_trial", f"There is no trial {trial}. study.list gives them.")

    def store_of(self, trial: Trial) -> Path:
        return self._folder / "trials" / trial.trial / self.own_store.name

    def begin(self, study: str, participant: str, condition: str, drop: str) -> Trial:
        """Entries of the kind `drop` stay out of the snapshot. If this fails, it leaves nothing."""
        trial = Trial(secrets.token_hex(4), study, participant, condition, time.time())
        store, start = self.store_of(trial), self.snapshot_of(study)
        with store_errors(store), ExitStack() as on_failure:
            on_failure.callback(shutil.rmtree, store.parent, ignore_errors=True)
            store.parent.mkdir(mode=0o700, parents=True)
            if not start.exists():
                on_failure.callback(start.unlink, missing_ok=True)
                self._take_snapshot(start, store.with_name("snapshot"), drop)
            check(start)
            snapshot(start, store)
            with closing(Store(store, keep_old=False)) as theirs:
                theirs.commit(_removals(theirs, SURROUNDINGS))  # they stay in the robot's own store
            self.register(trial)
            replace_file(self._pointer, trial.trial.encode())
            on_failure.pop_all()
        return trial

    def register(self, trial: Trial) -> None:
        """A trial exists from here on, so its store comes first."""
        replace_file(self.store_of(trial).with_name("trial.json"), msgspec.json.encode(trial))

    def end(self) -> None:
        self._pointer.unlink()

    def erase(self, trial: Trial) -> None:
        shutil.rmtree(self.store_of(trial).parent)

    def end_if_missing(self) -> None:
        if self._pointer.exists() and not self._active_record():
            self.end()

    def set_aside(self, damaged: Path) -> Path:
        """Moves a trial's folder, or a snapshot, in among the backups."""
        label = f"damaged-{damaged.stem}-{time.time_ns()}"
        return damaged.rename(kept_copy(self.own_store, label).with_suffix(damaged.suffix))

    def stores(self) -> dict[Path, Trial | str]:
        """Each trial's store with its trial, and each of their snapshots with its study."""
        found: dict[Path, Trial | str] = {}
        for trial in self.all():
            if (start := self.snapshot_of(trial.study)).exists():
                found[start] = trial.study
            found[self.store_of(trial)] = trial
        return found

    def copies(self) -> list[Path]:
        """Every store that began as a copy of the daemon's own."""
        return [*self._folder.glob("snapshots/*.sqlite"), *map(self.store_of, self.all())]

    def snapshot_of(self, study: str) -> Path:
        name = hashlib.sha256(study.encode()).hexdigest()[:16]
        return self._folder / "snapshots" / f"{name}.sqlite"

    def _take_snapshot(self, kept: Path, draft: Path, drop: str) -> None:
        kept.parent.mkdir(mode=0o700, exist_ok=True)
        snapshot(self.own_store, draft)
        with closing(Store(draft)) as store:
            # With no history, a participant's "undo" cannot reach back into it.
            store.purge({}, _removals(store, [drop]))
        move_durably(draft, kept)

    def _records(self) -> list[Path]:
        return list(self._folder.glob("trials/*/trial.json"))

    def _active_record(self) -> Path | None:
        name = self._pointer.read_bytes()
        return next((each for each in self._records() if each.parent.name.encode() == name), None)


def _read(record: Path) -> Trial:
    try:
        trial = msgspec.json.decode(record.read_bytes(), type=Trial)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedStoreError(record, str(error)) from error
    if trial.trial != record.parent.name:
        raise DamagedStoreError(record, "it names another trial")
    return trial


def _removals(store: Store, kinds: Iterable[str]) -> list[Edit]:
    return [Edit(kind, key, None) for kind in kinds for key in store.entries(kind)]
