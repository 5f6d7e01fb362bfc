"""Turns what can go wrong with a store's file into a refusal that gives the way out."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tutee.errors import TuteeError

# SQLite reports a quota or a limit on file size as a failed write.
NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
NO_ROOM_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Every statement is valid for a sound store, so a plain error means that its schema is not.
CORRUPT = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
REMEDY = (
    "Stop the daemon. Then run `tutee restore BACKUP`, or `tutee repair` to keep all that is sound."
)


class DamageError(Exception):
    """What was read is not what was written. `store_errors` adds the file and the remedy."""


class DamagedStoreError(TuteeError):
    def __init__(self, path: Path, damage: str, remedy: str = REMEDY) -> None:
        super().__init__("bad_store", f"{path} is damaged: {damage}. {remedy}")
        self.damage = damage


@contextmanager
def store_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (DamageError, UnicodeDecodeError) as error:
        raise DamagedStoreError(path, str(error)) from error
    except (sqlite3.DatabaseError, OSError) as error:
        name, number = getattr(error, "sqlite_errorname", ""), getattr(error, "errno", 0)
        if name in NO_ROOM or number in NO_ROOM_ERRNOS:
            raise TuteeError(
                "disk_full",
                f"The disk that holds {path} is full, or takes no more, so nothing new was stored. "
                "Free some space, or forget skills and run `tutee purge`; then try again.",
            ) from error
        if name.startswith(CORRUPT):
            raise DamagedStoreError(path, str(error)) from error
        raise TuteeError(
            "bad_store",
            f"{path} cannot be used: {error}. Check the disk and the file's permissions.",
        ) from error
