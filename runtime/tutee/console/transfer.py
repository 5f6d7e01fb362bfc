"""Import, export and the calibration tag, by the command line's own verbs in a scratch folder.

They run in a process of their own, so that reading a large file cannot hold up a stop.
"""

import asyncio
import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from aiohttp.web import FileField

from tutee.errors import InputError, TuteeError

# Files that stand alone. A bag's folder or a data set can name other files on this computer.
IMPORTS = (
    *(".tutee", ".csv", ".tsv", ".txt", ".dat", ".log", ".traj", ".npy", ".npz", ".mat", ".h5"),
    *(".hdf5", ".yaml", ".yml", ".json", ".jsonl", ".mcap", ".bag", ".db3"),
)
EXPORTS = (".tutee", ".csv", ".mcap")
IMPORT_OPTIONS = ("units", "columns", "rate", "gripper")
MAX_FILES = 200
LONGEST_TEXT = 100


class FileTransfer:
    def __init__(self, address: str, key: Path | None) -> None:
        self._tutee = [sys.executable, "-P", "-m", "tutee", f"--connect={address}"]
        self._tutee += [f"--key={key}"] if key else []
        self._turn = asyncio.Lock()

    async def import_files(self, given: Mapping[str, str], files: Sequence[FileField]) -> Any:
        """`given` has the `skill`, any of `IMPORT_OPTIONS`, and `replace` if that is wanted."""
        if not 0 < len(files) <= MAX_FILES:
            raise InputError(f"Choose from 1 to {MAX_FILES} files.")
        options = [f"--{name}={_text(given[name])}" for name in IMPORT_OPTIONS if given.get(name)]
        options += ["--replace"] * ("replace" in given)
        skill = _text(given.get("skill", ""))
        with TemporaryDirectory() as folder:
            copies = {Path(folder, f"{i}{_suffix(file)}"): file for i, file in enumerate(files)}
            for path, file in copies.items():
                with path.open("wb") as copy:
                    await asyncio.to_thread(shutil.copyfileobj, file.file, copy)
            reply, warnings = await self._run("import", options, skill, *copies)

        def as_chosen(message: str) -> str:
            for path, file in copies.items():
                message = message.replace(str(path), file.filename)
            return message

        if error := reply.get("error"):
            raise TuteeError(error["code"], as_chosen(error["message"]))
        return reply | {"notes": [*map(as_chosen, warnings), *reply["notes"]]}

    async def export(self, skill: str, suffix: str) -> bytes:
        if suffix not in EXPORTS:
            raise InputError(f"A skill is exported as one of {', '.join(EXPORTS)}.")
        with TemporaryDirectory() as folder:
            path = Path(folder, f"skill{suffix}")
            reply, _ = await self._run("export", [], _text(skill), path)
            if error := reply.get("error"):
                raise TuteeError(error["code"], error["message"])
            return await asyncio.to_thread(path.read_bytes)

    async def calibration_tag(self) -> bytes:
        """As SVG, at the size that this computer's settings give."""
        with TemporaryDirectory() as folder:
            path, pipe = Path(folder, "tag.svg"), asyncio.subprocess.PIPE
            command = [*self._tutee, "camera", "tag", f"--file={path}"]
            process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
            _, problem = await process.communicate()
            if process.returncode:
                raise TuteeError("failed", problem.decode().strip().removeprefix("tutee: "))
            return path.read_bytes()

    async def _run(
        self, verb: str, options: list[str], *arguments: str | Path
    ) -> tuple[dict[str, Any], list[str]]:
        """What the verb printed, and its warnings."""
        command = [*self._tutee, verb, "--json", *options, "--", *arguments]
        pipe = asyncio.subprocess.PIPE
        async with self._turn:
            process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
            printed, warnings = await process.communicate()
        if not printed:
            raise TuteeError("failed", f"The {verb} broke off. Run `tutee {verb}` to see why.")
        lines = warnings.decode().splitlines()
        return json.loads(printed), [line.removeprefix("tutee: ") for line in lines]


def _suffix(file: FileField) -> str:
    if (suffix := PurePath(file.filename).suffix.lower()) not in IMPORTS:
        raise InputError(
            f"{file.filename} is none of {', '.join(IMPORTS)}. `tutee import` reads more kinds."
        )
    return suffix


def _text(text: str) -> str:
    if len(text) > LONGEST_TEXT or not text.isprintable():
        raise InputError(f"A name or an option has at most {LONGEST_TEXT} printable characters.")
    return text
