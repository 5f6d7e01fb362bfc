"""Opens a data folder's stores, and replaces them in steps that a crash cannot leave half done.

`stage` checks a backup and lays it beside the store. `take_staged`, while the store is closed,
moves the old one into backups/ and the new one in. Nothing that is replaced is deleted.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from tutee.config.files import move_durably
from tutee.errors import InputError, TuteeError
from tutee.store import backup_file
from tutee.store.checking import damage_in
from tutee.store.copies import connect_to_existing, kept_copy
from tutee.store.database import Store
from tutee.store.errors import DamagedStoreError, DamageError, store_errors
from tutee.store.records import SURROUNDINGS, Edit
from tutee.store.salvage import salvage, sound_entries
from tutee.store.trials import Trial, Trials


class Repaired(NamedTuple):
    store: Path
    damage: str
    kept: Path  # the damaged file
    lost: list[str]  # as far as it can be named


def open_stores(trials: Trials) -> tuple[Store, Store | None]:
    """The robot's own store, and that of the trial which is under way."""
    take_staged(trials.own_store)
    own = Store(trials.own_store)
    if not (trial := trials.active):
        return own, None
    if not (path := trials.store_of(trial)).exists():
        raise DamagedStoreError(path, "it is missing")
    theirs = Store(path, keep_old=False)
    for kind in SURROUNDINGS:  # a trial that began under format 1 kept them itself
        if bodies := theirs.entries(kind):
            own.commit([Edit(kind, *entry) for entry in bodies.items()])
            theirs.commit([Edit(kind, key, None) for key in bodies])
    return own, theirs


def stage(backup: Path, store: Path, check: Callable[[Store], None] = lambda _: None) -> Path:
    """Takes the file `backup` away, and returns where the present store will be kept."""
    try:
        with store_errors(store), TemporaryDirectory(prefix=".trials-", dir=store.parent) as folder:
            try:
                enclosed = backup_file.unpack(backup, Path(folder))
                with closing(Store(backup, keep_old=False)) as opened:
                    check(opened)
            except DamagedStoreError as error:
                raise _unusable(f"it is damaged: {error.damage}") from None
            except (TuteeError, msgspec.DecodeError, TypeError) as error:
                if getattr(error, "code", "") == "disk_full":
                    raise
                raise _unusable(str(error).replace(str(backup), "it").rstrip(".")) from None
            _add_trials(enclosed, Trials(store))
            move_durably(backup, _staged(store))
            return _kept(store)
    finally:
        backup.unlink(missing_ok=True)


def take_staged(store: Path) -> None:
    if not (staged := _staged(store)).exists():
        return
    with store_errors(store):
        if store.exists():
            facts = staged.stat()
            _carry_surroundings(store, staged)
            os.utime(staged, ns=(facts.st_atime_ns, facts.st_mtime_ns))  # for `_kept`
        _set_aside(store, _kept(store))
        move_durably(staged, store)


def repair(store: Path) -> list[Repaired]:
    """Replaces each damaged store of a data folder by what is sound in it. No daemon may run."""
    trials, repaired = Trials(store), []
    with store_errors(store):
        for record in trials.unreadable():
            kept = trials.set_aside(record.parent)
            repaired.append(Repaired(record, "it cannot be read", kept, ["the trial"]))
        trials.end_if_missing()
        for path in [store] * store.exists() + [*trials.stores()]:
            if damage := damage_in(path):
                lost = salvage(path, new := path.with_name("repaired.sqlite"))
                kept = kept_copy(store, f"damaged-{datetime.now():%Y%m%d-%H%M%S.%f}")
                with suppress(FileNotFoundError):  # a crash must not leave the place empty
                    os.link(path, kept)
                _set_aside(path, kept, ("-shm", "-wal"))
                move_durably(new, path)
                repaired.append(Repaired(path, damage, kept, lost))
    return repaired


def _carry_surroundings(old: Path, new: Path) -> None:
    """The backup's obstacles or frames are used only if the old store never had any, or in place
    of those that cannot be read."""
    with closing(Store(new)) as restored:
        try:
            with closing(Store(old, keep_old=False)) as replaced:
                edits = [
                    Edit(kind, *entry)
                    for kind in SURROUNDINGS
                    if kind in replaced.kinds()
                    for entry in (
                        dict.fromkeys(restored.entries(kind)) | replaced.entries(kind)
                    ).items()
                ]
        except TuteeError:
            sound = sound_entries(old).items()
            edits = [Edit(*place, body) for place, body in sound if place[0] in SURROUNDINGS]
        restored.commit(edits)


def _set_aside(store: Path, kept: Path, suffixes: tuple[str, ...] = ("-shm", "-wal", "")) -> None:
    with (
        suppress(sqlite3.DatabaseError, DamageError, OSError, UnicodeDecodeError),
        closing(connect_to_existing(store)) as db,
    ):
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # so that the kept file is whole by itself
    for suffix in suffixes:
        if (old := Path(f"{store}{suffix}")).exists():
            move_durably(old, Path(f"{kept}{suffix}"))


def _add_trials(enclosed: dict[backup_file.Owner, Path], trials: Trials) -> None:
    """Adds those that are missing or damaged. A sound one that is here may have gone further."""
    for record in trials.unreadable():
        trials.set_aside(record.parent)
    for path, owner in trials.stores().items():
        if damage_in(path):
            trials.set_aside(path.parent if isinstance(owner, Trial) else path)
    for owner, unpacked in enclosed.items():
        path = trials.snapshot_of(owner) if isinstance(owner, str) else trials.store_of(owner)
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            move_durably(unpacked, path)
        if isinstance(owner, Trial):
            trials.register(owner)
    trials.end_if_missing()


def _staged(store: Path) -> Path:
    return store.with_name("restored.sqlite")


def _kept(store: Path) -> Path:
    """The name comes from the staged file, and so is the same after a crash."""
    staged_at = datetime.fromtimestamp(_staged(store).stat().st_mtime)
    return kept_copy(store, f"replaced-{staged_at:%Y%m%d-%H%M%S.%f}")


def _unusable(reason: str) -> InputError:
    return InputError(
        f"This backup cannot be used: {reason}. The store is as it was. Give another file that "
        "`tutee backup` made.",
        "bad_backup",
    )
