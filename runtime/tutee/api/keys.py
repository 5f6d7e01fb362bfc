"""Who may come in over TCP, and what each may do.

Keys are managed through files that only the daemon's own user can touch, never through the API.
"""

import fcntl
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import zmq
from zmq.utils import z85

from tutee.config.files import replace_file
from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import Access, Method

log = logging.getLogger(__name__)

Role = Literal["operator", "sensor", "viewer"]
HEX_KEY = "[0-9a-f]{64}"


class Key(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    role: Role
    public: Annotated[str, msgspec.Meta(pattern=f"^{HEX_KEY}$")]

    def may_call(self, method: Method) -> bool:
        if self.role == "operator" or method.access == Access.STOP:
            return True
        if self.role == "viewer":
            return method.access == Access.VIEW
        views_world = method.access == Access.VIEW and method.name.startswith("world.")
        return views_world or method.access == Access.SENSE

    @property
    def may_watch(self) -> bool:
        return self.role != "sensor"


class Keyring:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._secret_file, self.list_file = folder / "server.secret", folder / "admitted.json"
        self._stamp: tuple[int, ...] | None = None
        self._admitted: dict[str, Key] = {}

    def server_secret(self) -> bytes:
        """It is made when first asked for."""
        with self._locked():
            if not self._secret_file.exists():
                replace_file(self._secret_file, z85.decode(zmq.curve_keypair()[1]).hex().encode())
            text = self._secret_file.read_text(errors="replace").strip()
        if not re.fullmatch(HEX_KEY, text):
            raise TuteeError(
                "bad_key",
                f"{self._secret_file} is damaged. Remove it, and give each client a new key.",
            )
        return bytes.fromhex(text)

    def server_public(self) -> str:
        public: bytes = z85.decode(zmq.curve_public(z85.encode(self.server_secret())))
        return public.hex()

    def keys(self) -> list[Key]:
        with self._locked():
            return self._read()

    def admit(self, key: Key) -> None:
        with self._locked():
            keys = self._read()
            for other in keys:
                if key.name == other.name or key.public == other.public:
                    raise InputError(
                        f"That name or key is admitted already, as {other.name} ({other.role}). "
                        "Revoke that first, or make another.",
                        "name_taken",
                    )
            self._write([*keys, key])

    def revoke(self, name: str) -> None:
        with self._locked():
            keys = self._read()
            kept = [key for key in keys if name not in (key.name, key.public)]
            if kept == keys:
                raise InputError(
                    f"No key is admitted as {name!r}. `tutee keys list` shows them.", "unknown_key"
                )
            self._write(kept)

    def admitted(self) -> dict[str, Key]:
        """By public key, as the file stands now. The same object for as long as it is unchanged."""
        try:
            facts = self.list_file.stat()
            stamp: tuple[int, ...] = (facts.st_ino, facts.st_ctime_ns, facts.st_size)
        except OSError:
            stamp = ()
        if stamp != self._stamp:
            self._stamp, self._admitted = stamp, {}
            try:
                self._admitted = {key.public: key for key in self._read()}
            except (TuteeError, OSError) as error:
                log.error("No key is admitted: %s", error)
        return self._admitted

    def _read(self) -> list[Key]:
        try:
            return msgspec.json.decode(self.list_file.read_bytes(), type=list[Key])
        except FileNotFoundError:
            return []
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise TuteeError(
                "bad_key", f"{self.list_file} is damaged: {error}. Remove it, and admit anew."
            ) from None

    def _write(self, keys: list[Key]) -> None:
        replace_file(self.list_file, msgspec.json.format(msgspec.json.encode(keys)))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = os.open(self._folder, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
            finally:
                os.close(lock)
        except OSError as error:
            raise TuteeError(
                "bad_key",
                f"The keys in {self._folder} cannot be used: {error.strerror}. Only the daemon's "
                "own user may; for the system service, use sudo.",
            ) from None
