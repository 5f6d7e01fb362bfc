"""Sets tutee up as a system service, and brings along what a user has taught and configured."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import tutee
from tutee.config.files import replace_file
from tutee.config.folders import SYSTEM, Folders
from tutee.config.settings import Settings, load_settings
from tutee.errors import TuteeError
from tutee.speech.hub_models import EMBEDDINGS, TRANSCRIBER
from tutee.store.copies import snapshot
from tutee.vision.model import DINO

NAME = "tutee"  # of the unit, the user and the group
UNIT_FILE = Path("/etc/systemd/system/tutee.service")
USERS_FILE = Path("/etc/sysusers.d/tutee.conf")
COMMAND = "ExecStart=/usr/bin/env tutee run"
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # from the service, by its unit


class Person(NamedTuple):
    """Whoever asked for the installation."""

    name: str | None  # None for root, who needs no group
    home: Path
    folders: Folders


class Account(NamedTuple):
    user: int
    group: int
    groups: list[int]


class Installer:
    """`root` is / on a running system. Each step yields lines that say what it did."""

    def __init__(self, root: Path, person: Person) -> None:
        self._root, self._person = root, person
        self._system = Folders(*map(self._under_root, SYSTEM))

    def install(self) -> Iterator[str]:
        try:
            settings = load_settings(self._person.folders.config_file)
            yield from self._add_unit_and_user()
            account = self._account()
            yield from self._bring_configuration(settings, account)
            yield from self._bring_data(settings, account)
        except OSError as error:
            raise TuteeError("not_installed", f"The installation stopped: {error}.") from None
        yield self._try_microphone(account)

    def _add_unit_and_user(self) -> Iterator[str]:
        users = files(__package__).joinpath("tutee.conf").read_text()
        for path, text in ((UNIT_FILE, unit_for_this_python()), (USERS_FILE, users)):
            self._under_root(path).parent.mkdir(parents=True, exist_ok=True)
            self._under_root(path).write_text(text)
            self._under_root(path).chmod(0o644)
        member = f"m {self._person.name} {NAME}\n" if self._person.name else ""
        run("systemd-sysusers", f"--root={self._root}", "-", stdin=users + member)
        run("systemctl", f"--root={self._root}", "enable", UNIT_FILE.name)
        yield f"Installed {UNIT_FILE}, which starts at boot, and the user {NAME}."
        if self._person.name:
            yield f"Added {self._person.name} to the group {NAME}. That holds from the next login."

    def _bring_configuration(self, settings: Settings, account: Account) -> Iterator[str]:
        theirs, ours = self._person.folders, self._system
        ours.config.mkdir(exist_ok=True)
        ours.config.chmod(0o755)
        if ours.config_file.exists():
            yield f"Kept {SYSTEM.config_file} as it is."
            return
        if not theirs.config_file.exists():
            yield f"Set up the robot in {SYSTEM.config_file}; the service needs one to start."
            return
        text = theirs.config_file.read_text(encoding="utf-8-sig")
        named = {f"robot.{key}": value for key, value in settings.robot.items() if key != "driver"}
        named |= {
            "speech.model": settings.speech.model,
            "speech.transcriber": settings.speech.transcriber,
            "speech.embeddings": settings.speech.embeddings,
            "speech.sentences": settings.speech.sentences,
            "camera.model": settings.camera.model,
            "camera.source": settings.camera.source,
        }
        for key, value in named.items():
            source = self._private_file(value) if isinstance(value, str) else None
            if source and source.suffix == ".xml":  # a MuJoCo model, which includes other files
                yield f"Put {source} and its meshes under /opt, and name it so in {key}."
            elif source:
                copy = SYSTEM.config / key / source.name
                _copy(source, self._under_root(copy))
                _hand_over(self._under_root(copy.parent), 0, account.group, 0o750)
                for quoted in (json.dumps(value, ensure_ascii=False), f"'{value}'"):
                    text = text.replace(quoted, json.dumps(str(copy), ensure_ascii=False))
                yield f"Copied {source} to {copy}."
        replace_file(ours.config_file, text.encode())
        _hand_over(ours.config_file, 0, account.group, 0o750)
        yield f"Copied {theirs.config_file} to {SYSTEM.config_file}."

    def _private_file(self, value: str) -> Path | None:
        """The file or folder that a setting names, if the service would not find it as it is."""
        path = self._person.folders.config / value
        if value.startswith("~/"):
            path = self._person.home / value[2:]
        is_public = Path(value).is_absolute() and not _is_hidden(path)
        return path if value and not is_public and (path.is_file() or path.is_dir()) else None

    def _bring_data(self, settings: Settings, account: Account) -> Iterator[str]:
        theirs, ours = self._person.folders, self._system
        ours.data.parent.mkdir(parents=True, exist_ok=True)
        ours.data.mkdir(mode=0o700, exist_ok=True)
        os.chown(ours.data, account.user, account.group)
        wanted = {
            "skills": (theirs.store, ours.store),
            "study trials": (theirs.data / "studies", ours.data / "studies"),
            "keys": (theirs.keys, ours.keys),
            "speech model": (settings.speech.model_folder(theirs), ours.data / "vosk-model"),
        }
        hub = Path(os.environ.get("HF_HUB_CACHE") or self._person.home / ".cache/huggingface/hub")
        models = {"transcriber": TRANSCRIBER, "embeddings": EMBEDDINGS, "camera model": DINO}
        for what, model in models.items():
            wanted[what] = hub / model.cache_name, ours.data / model.cache_name
        if settings.speech.model:  # that one came with the configuration
            del wanted["speech model"]
        for what, (source, destination) in wanted.items():
            if os.path.lexists(destination):
                yield f"Kept the service's own {what}."
            elif source.exists():
                # Made where only root can write, and moved in whole.
                with TemporaryDirectory(prefix=".tutee-", dir=ours.data.parent) as scratch:
                    copy = Path(scratch, destination.name)
                    (snapshot if source == theirs.store else _copy)(source, copy)
                    _hand_over(copy, account.user, account.group, 0o700)
                    copy.rename(destination)
                yield f"Copied the {what} from {source}."

    def _try_microphone(self, account: Account) -> str:
        sound = {name: value for name, value in os.environ.items() if name.startswith("ALSA_")}
        with suppress(OSError, ValueError, LookupError, subprocess.TimeoutExpired):
            done = subprocess.run(
                [sys.executable, "-P", "-m", "tutee", "doctor", "--only", "microphone", "--json"],
                user=account.user,
                group=account.group,
                extra_groups=account.groups,
                env={"TUTEE_HOME": str(self._system.config), **sound},
                cwd="/",
                capture_output=True,
                timeout=60,
            )
            found = json.loads(done.stdout)["checks"][-1]
            return (
                f"The microphone, as the user {NAME}: {found['finding']} {found['remedy']}".strip()
            )
        return (
            f"The microphone could not be tried as the user {NAME}, who cannot run this Python "
            "outside the service. Run `tutee doctor` once the service is up."
        )

    def _account(self) -> Account:
        def rows(name: str) -> list[list[str]]:
            return [
                line.split(":") for line in (self._root / "etc" / name).read_text().splitlines()
            ]

        for name, _, user, group, *_ in (row for row in rows("passwd") if row[0] == NAME):
            groups = [int(row[2]) for row in rows("group") if name in row[-1].split(",")]
            return Account(int(user), int(group), groups)
        raise TuteeError(
            "not_installed", f"A user {NAME} exists, but is not one of this machine's."
        )

    def _under_root(self, path: Path) -> Path:
        return self._root / path.relative_to("/")


def unit_for_this_python() -> str:
    """The unit hides home folders, but for the parts that this Python is made of."""
    parts = {Path(sys.prefix), Path(sys.base_prefix), Path(tutee.__file__).parent.parent}
    parts |= {part.resolve() for part in parts}
    lines = [f"ExecStart={_quoted(sys.executable)} -P -m tutee run"]
    lines += [f"BindReadOnlyPaths={_quoted(part)}" for part in sorted(parts) if _is_hidden(part)]
    unit = files(__package__).joinpath("tutee.service").read_text()
    return unit.replace(COMMAND, "\n".join(lines))


def run(*command: str, stdin: str = "") -> None:
    if not shutil.which(command[0]):
        raise TuteeError("not_installed", f"There is no {command[0]}. The service needs systemd.")
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise TuteeError("not_installed", f"`{' '.join(command)}` failed: {done.stderr.strip()}")


def _quoted(path: str | Path) -> str:
    return json.dumps(str(path), ensure_ascii=False).replace("%", "%%")


def _is_hidden(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in HIDDEN)


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, dirs_exist_ok=True)
    else:
        shutil.copyfile(source, destination)


def _hand_over(top: Path, user: int, group: int, mode: int) -> None:
    for path in (top, *(top.rglob("*") if top.is_dir() else ())):
        os.chown(path, user, group)
        path.chmod(mode if path.is_dir() else mode & 0o666)
