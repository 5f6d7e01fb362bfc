"""A client's key file: its own pair of keys, and the public key of the one daemon it trusts."""

import json
import os
from pathlib import Path
from typing import NamedTuple, Self

import zmq
from zmq.utils import z85

from tutee.config.files import privately
from tutee.config.folders import own_folders
from tutee.errors import InputError


class Credentials(NamedTuple):
    """Each is 32 bytes, in hex."""

    public: str
    secret: str
    server: str

    @classmethod
    def create(cls, server: str) -> Self:
        public, secret = (z85.decode(key).hex() for key in zmq.curve_keypair())
        return cls(public, secret, hex_key(server))

    @classmethod
    def load(cls, file: str | os.PathLike[str] | None) -> Self:
        """By default from TUTEE_KEY, or else from client.key beside the user's tutee.toml."""
        path = Path(file or os.environ.get("TUTEE_KEY") or own_folders().client_key)
        try:
            with path.open("rb") as opened:
                keys = json.loads(opened.read(1000))
            return cls(*(hex_key(keys[name]) for name in cls._fields))
        except OSError as error:
            problem = f"{path} cannot be read: {error.strerror}"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            problem = f"{path} is not a key file"
        raise InputError(
            f"TCP needs a key, and {problem}. Make one with `tutee keys create`, and name it with "
            "TUTEE_KEY or `tutee --key`.",
            "bad_key",
        )

    def save(self, path: Path) -> None:
        try:
            with open(path, "x", opener=privately) as file:
                json.dump(self._asdict(), file, indent=2)
        except OSError as error:
            raise InputError(f"{path} cannot be made: {error.strerror}. Name another.") from None


def hex_key(text: str) -> str:
    text = text.strip().lower()
    if len(text) != 64 or text.strip("0123456789abcdef"):
        raise InputError("A key is 64 hexadecimal digits. Copy the whole of it.", "bad_key")
    return text
