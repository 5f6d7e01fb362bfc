"""Makes the daemon's folders, and makes sure that it has them to itself."""

import fcntl
import os
import time
from contextlib import suppress

from tutee.config.folders import Folders
from tutee.errors import TuteeError

HANDOVER = 2.0  # seconds for which a daemon that has died may have left its arm braking


def claim(folders: Folders) -> int:
    """The descriptor of a lock that the kernel frees, however its holders end."""
    try:
        for folder in (folders.data, folders.sockets):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(folders.data / "daemon.lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise TuteeError(
            "bad_config",
            f"{error.filename}: {error.strerror}. Set TUTEE_HOME to a writable folder.",
        ) from None
    deadline = time.monotonic() + HANDOVER
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                holder = os.pread(lock, 20, 0).decode().strip()
                raise TuteeError(
                    "already_running",
                    f"Another tutee daemon (process {holder}) is already running in "
                    f"{folders.data}. Stop that one, or give this one its own TUTEE_HOME.",
                ) from None
            time.sleep(0.02)
    with suppress(OSError):  # the lock holds even where the disk has no room for the number
        os.pwrite(lock, f"{os.getpid():<20}".encode(), 0)
    return lock
