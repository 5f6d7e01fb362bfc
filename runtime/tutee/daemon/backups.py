"""Backing up and restoring a live store. The contents travel over the API, in chunks."""

import asyncio
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.wiring import Service
from tutee.store.backup_file import back_up
from tutee.store.errors import store_errors
from tutee.store.restoring import stage

CHUNK = 2**20
ABANDONED = 120.0  # seconds without a chunk, after which a transfer's file is deleted

Offset = Annotated[int, Meta(ge=0, le=2**50)]


class TransferBegun(Struct):
    transfer: str
    size: int


class Chunk(Struct):
    data: bytes


class Restored(Struct):
    kept: str  # the old store, within the daemon's data folder


class Transfer:
    """A scratch file on its way out or in. Beginning one ends the one before."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.lock = asyncio.Lock()
        self._token: str | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self.end()

    def begin(self) -> TransferBegun:
        self._token = secrets.token_hex(16)
        self.renew(self._token)
        return TransferBegun(self._token, self.file.stat().st_size)

    def renew(self, token: str) -> None:
        if token != self._token:
            raise TuteeError(
                "unknown_transfer", "This transfer has lapsed, or another has begun. Start again."
            )
        if self._expiry:
            self._expiry.cancel()
        self._expiry = asyncio.get_running_loop().call_later(ABANDONED, self.end)

    def end(self) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._token = None
        with suppress(FileNotFoundError):
            # Freeing a large file takes long, and happens when its last descriptor closes.
            descriptor = os.open(self.file, os.O_RDONLY)
            self.file.unlink()
            asyncio.get_running_loop().run_in_executor(None, os.close, descriptor)


class Backups:
    def __init__(self, service: Service, own_store: Path, restart: Callable[[], None]) -> None:
        self._service, self._store, self._restart = service, own_store, restart
        self._out = Transfer(self._store.with_name("backup.part"))
        self._in = Transfer(self._store.with_name("restore.part"))

    def close(self) -> None:
        self._out.end()
        self._in.end()

    @method("backup.begin")
    async def begin_backup(self) -> TransferBegun:
        """Copies the store and every study trial, to be fetched with `backup.read`."""
        async with self._out.lock:
            self._out.end()
            await asyncio.to_thread(back_up, self._store, self._out.file)
            return self._out.begin()

    @method("backup.read", Access.VIEW)
    async def read(self, transfer: Name, offset: Offset) -> Chunk:
        """Returns a chunk of the backup. Reading past its end returns nothing, and deletes the
        copy."""
        async with self._out.lock:
            self._out.renew(transfer)
            if not (data := await asyncio.to_thread(self._read, offset)):
                self._out.end()
            return Chunk(data)

    @method("restore.begin")
    async def begin_restore(self) -> TransferBegun:
        """Starts a restore. Send the backup with `restore.write`. The robot must be disabled."""
        async with self._in.lock:
            self._check_idle()
            self._in.end()
            with store_errors(self._store):
                self._in.file.touch()
            return self._in.begin()

    @method("restore.write")
    async def write(self, transfer: Name, offset: Offset, data: bytes) -> None:
        """Takes the next chunk of the backup."""
        async with self._in.lock:
            self._in.renew(transfer)
            try:
                await asyncio.to_thread(self._append, offset, data)
            except TuteeError:
                self._in.end()
                raise

    @method("restore.finish")
    async def finish(self, transfer: Name) -> Restored:
        """Verifies the backup, and restarts the daemon with it. The old store is kept."""
        async with self._in.lock:
            self._in.renew(transfer)
            self._check_idle()
            try:
                check = self._service.core.storage.check
                kept = await asyncio.to_thread(stage, self._in.file, self._store, check)
            finally:
                self._in.end()
        self._restart()
        return Restored(str(kept.relative_to(self._store.parent)))

    def _check_idle(self) -> None:
        if self._service.core.storage.store.path != self._store:
            raise TuteeError("in_trial", "A trial is under way. End it with `tutee study end`.")
        if self._service.arm.control.condition.is_enabled:
            raise TuteeError("enabled", "Restoring restarts the daemon. Run `tutee disable` first.")
        if self._service.skills.recorder.progress.state != "none":
            raise TuteeError("recording", "There is a recording. Finish it, or cancel it, first.")

    def _read(self, offset: int) -> bytes:
        with store_errors(self._store), self._out.file.open("rb") as file:
            return os.pread(file.fileno(), CHUNK, offset)

    def _append(self, offset: int, data: bytes) -> None:
        with store_errors(self._store), self._in.file.open("ab") as file:
            if offset != file.tell():
                raise InputError(f"The next chunk belongs at {file.tell()}. Start again.")
            file.write(data)
