"""Keeps the spheres of meshes in the user's cache folder, under a hash of what they cover."""

import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from tutee.arrays import Array

VERSION = b"1"  # changes with the way that meshes are read or covered


def spheres(content: Iterable[bytes], cover: Callable[[], Array]) -> Array:
    """What `cover` returns. A cache that is damaged or cannot be written only costs time."""
    import hashlib  # 4 MB, which an arm with no meshes does without

    key = hashlib.sha256(VERSION)
    for data in content:
        key.update(len(data).to_bytes(8))
        key.update(data)
    path = _folder() / key.hexdigest()
    with suppress(OSError, zlib.error, ValueError):
        return np.frombuffer(zlib.decompress(path.read_bytes())).reshape(-1, 4)
    covered = cover()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(zlib.compress(covered.tobytes(), level=0))  # for its length and checksum
    return covered


def _folder() -> Path:
    if of_service := os.environ.get("CACHE_DIRECTORY"):  # set by systemd
        return Path(of_service, "spheres")
    import platformdirs

    return platformdirs.user_cache_path("tutee") / "spheres"
