"""Puts a speech model in place: whole and verified, or not at all."""

import hashlib
import http.client
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from tutee.errors import InputError, TuteeError
from tutee.speech.model_folder import PARTS

MODEL_URL = "https://alphacephei.com/vosk/models/vosk-model-small-en-us-0.15.zip"
MODEL_SHA256 = "30f26242c4eb449f948e42cb302dd7a686cb29a3423a8367f99ff41780942498"
MAX_BYTES = 2 << 30  # packed or unpacked; models that take a grammar are under 300 MB
_MAX_FILES = 1000

Progress = Callable[[int, int | None], None]  # bytes so far, and in all if that is known


def install_model(
    destination: Path,
    source: str | Path = MODEL_URL,
    sha256: str | None = None,
    progress: Progress = lambda done, total: None,
) -> None:
    """Installs from a URL, a zip or a folder. A download must match `sha256`."""
    is_url = str(source).startswith(("http://", "https://"))
    sha256 = sha256 or (MODEL_SHA256 if source == MODEL_URL else None)
    if is_url and not sha256:
        raise InputError(f"A download from {source} cannot be verified. Give its SHA-256.")
    if destination.exists() and not _replaceable(destination):
        raise InputError(f"{destination} holds something other than a speech model. Move it away.")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".install-", dir=destination.parent) as name:
            scratch = Path(name)
            if is_url:
                _download(str(source), scratch / "model.zip", progress)
            packed = scratch / "model.zip" if is_url else Path(source)
            if packed.is_dir():
                model = Path(shutil.copytree(_model_in(packed, source), scratch / "new"))
            else:
                _unpack(packed, scratch / "new", sha256)
                model = _model_in(scratch / "new", source)
            if destination.exists():
                destination.rename(scratch / "old")
            model.rename(destination)
    except (OSError, http.client.HTTPException) as error:
        raise TuteeError(
            "install_failed",
            f"The speech model could not be installed from {source}: {error}. Try again, or "
            "fetch the zip by other means and name the file.",
        ) from None


def _replaceable(folder: Path) -> bool:
    usual = {"am", "conf", "graph", "ivector", "README"}
    return folder.is_dir() and (
        (folder / PARTS[0]).exists() or all(part.name in usual for part in folder.iterdir())
    )


def _model_in(folder: Path, source: str | Path) -> Path:
    for candidate in (folder, *sorted(folder.iterdir())):
        if all((candidate / part).is_file() for part in PARTS):
            return candidate
    raise InputError(
        f'{source} holds no Vosk model that takes a grammar. Choose a "small" or "lgraph" one.'
    )


def _download(url: str, path: Path, progress: Progress) -> None:
    with urllib.request.urlopen(url, timeout=30) as response, path.open("wb") as file:
        total, done = response.length, 0
        while block := response.read(1 << 16):
            done += file.write(block)
            if max(done, total or 0) > MAX_BYTES:
                raise InputError(f"{url} is over {MAX_BYTES >> 30} GB. Choose a small model.")
            progress(done, total)
    if total and done < total:
        raise ConnectionError(f"the download broke off after {done} of {total} bytes")


def _unpack(path: Path, folder: Path, sha256: str | None) -> None:
    with path.open("rb") as file:
        if sha256 and (found := hashlib.file_digest(file, "sha256").hexdigest()) != sha256.lower():
            raise InputError(
                f"The model's SHA-256 is {found}, not {sha256}. It is damaged or has been "
                "changed, so nothing was installed. Fetch it again."
            )
        try:
            _extract(file, folder)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(
                f"The model is not a readable zip ({error}). Fetch it again."
            ) from None


def _extract(file: IO[bytes], folder: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        # zipfile never writes more than a member's stated size, and never makes a link.
        if len(members) > _MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
            raise InputError("The zip unpacks to far more than a model. Choose a small model.")
        for member in members:
            if member.filename.startswith("/") or ".." in Path(member.filename).parts:
                raise InputError(f"The zip would write {member.filename}, outside its folder.")
        folder.mkdir()
        archive.extractall(folder)
