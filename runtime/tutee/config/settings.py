"""The configuration file. An unknown key is an error, so that a typo cannot lift a limit."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, field, structs

from tutee.config.folders import CONFIG_FOLDER, Folders, own_folders
from tutee.errors import InputError

LONGEST_FILE = 1_000_000  # characters

Metres = Annotated[float, Meta(ge=-100, le=100)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Edge = Annotated[float, Meta(ge=0.002, le=2)]  # metres
Side = Annotated[int, Meta(ge=120, le=4096)]  # pixels
Span = tuple[Metres, Metres]


class Section(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """A table of the file. Drivers derive their own settings from it."""


class ControlSettings(Section, frozen=True):
    priority: Annotated[int, Meta(ge=0, le=99)] = 80
    cpu: Annotated[int, Meta(ge=0)] | None = None
    watchdog: Annotated[float, Meta(ge=0.05, le=2)] = 0.5


class LimitSettings(Section, frozen=True):
    """Those of the joints can only tighten what the driver allows."""

    lower: list[Metres] | None = None
    upper: list[Metres] | None = None
    velocity: Positive | list[Positive] | None = None
    acceleration: Positive | list[Positive] | None = None
    jerk: Positive | list[Positive] | None = None
    tool_speed: Positive | None = None
    stream_speed: Positive | None = None
    force: Positive | None = None
    contact_force: Positive | None = None


class WorkspaceSettings(Section, frozen=True):
    floor: Metres | None = None
    ceiling: Metres | None = None
    x: Span | None = None
    y: Span | None = None

    def for_robot(self, simulated: bool) -> "WorkspaceSettings":
        """Unless told otherwise, a real arm is taken to stand on the table that it works at."""
        return self if simulated or self.floor is not None else structs.replace(self, floor=0.0)


class ApiSettings(Section, frozen=True):
    listen: Annotated[str, Meta(pattern=r"^tcp://.+:\d{1,5}$")] | None = None


class SpeechSettings(Section, frozen=True):
    enabled: bool = True
    model: str | None = None
    transcriber: str | bool = True
    embeddings: str | bool = True
    microphone: str | bool = True
    wake_word: str = "robot"
    sentences: str | None = None
    command: list[str] | None = None

    def model_folder(self, folders: Folders) -> Path:
        if named := os.environ.get("TUTEE_VOSK_MODEL"):
            return Path(named).absolute()
        return folders.locate(self.model) if self.model else folders.data / "vosk-model"

    def transcriber_choice(self, folders: Folders) -> str | bool:
        return _located(self.transcriber, folders)

    def embeddings_choice(self, folders: Folders) -> str | bool:
        return _located(self.embeddings, folders)

    def sentences_file(self, folders: Folders) -> Path | None:
        return folders.locate(self.sentences) if self.sentences else None

    @property
    def microphone_name(self) -> str | None:
        """Part of a device's name, "" for the default device, or None for none."""
        if isinstance(self.microphone, str):
            return self.microphone
        return "" if self.microphone else None


class TagSettings(Section, frozen=True):
    number: Annotated[int, Meta(ge=1, le=10_000)]
    edge: Edge | None = None
    size: tuple[Edge, Edge, Edge] | None = None  # of the thing, whose top the tag is the middle of


class CameraSettings(Section, frozen=True):
    source: Annotated[int, Meta(ge=0, le=255)] | str | None = None
    devices: str = "/dev/v4l/by-id"  # the folder in which `camera.choose` finds cameras
    size: tuple[Side, Side] = (640, 480)
    rate: Annotated[float, Meta(ge=2, le=30)] = 4.0  # frames a second, at most
    depth: bool = False  # of a MuJoCo camera
    table: Metres | None = None
    model: str | bool = True
    tag_family: str = "APRILTAG_36h11"
    tag_edge: Edge = 0.05
    tags: dict[Annotated[str, Meta(min_length=1, max_length=100)], TagSettings] = {}

    def __post_init__(self) -> None:
        if len({tag.number for tag in self.tags.values()}) < len(self.tags):
            raise ValueError("two of its `tags` have the same number")

    @property
    def simulated(self) -> str | None:
        """The name of its camera in the robot's MuJoCo model."""
        kind, colon, name = str(self.source).partition(":")
        return name if colon and kind == "mujoco" else None

    def located(self, folders: Folders) -> "CameraSettings":
        source = self.source
        if isinstance(source, str) and self.simulated is None:
            source = str(folders.locate(source))
        return structs.replace(self, source=source, model=_located(self.model, folders))


def _located(model: str | bool, folders: Folders) -> str | bool:
    return str(folders.locate(model)) if isinstance(model, str) else model


class Settings(Section, frozen=True):
    robot: dict[str, Any] = field(default_factory=dict)  # `driver`, and that driver's own keys
    control: ControlSettings = field(default_factory=ControlSettings)
    limits: LimitSettings = field(default_factory=LimitSettings)
    workspace: WorkspaceSettings = field(default_factory=WorkspaceSettings)
    api: ApiSettings = field(default_factory=ApiSettings)
    speech: SpeechSettings = field(default_factory=SpeechSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)

    def simulated(self) -> "Settings":
        """With the built-in arm. Another's keys, limits, workspace and camera do not apply."""
        if self.robot.get("driver", "builtin") == "builtin":
            return structs.replace(self, robot={**self.robot, "driver": "builtin"})
        others = {"limits": LimitSettings(), "workspace": WorkspaceSettings()}
        return structs.replace(self, robot={"driver": "builtin"}, camera=CameraSettings(), **others)


S = TypeVar("S", bound=Section)


def parse_section(values: dict[str, Any], section: type[S], where: str) -> S:
    try:
        return msgspec.convert(values, section)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("Object contains", "there is an")
        inner = (each.type for each in structs.fields(section) if f"`$.{each.name}" in str(error))
        table = next((each for each in inner if hasattr(each, "__struct_fields__")), section)
        keys = ", ".join(table.__struct_fields__)
        raise InputError(
            f"In {where}: {problem}. The keys there are: {keys}.", "bad_config"
        ) from None


def read_toml(path: Path) -> dict[str, Any]:
    """Raises InputError, which leaves it to the caller to name the file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_FILE + 1)
        if len(text) <= LONGEST_FILE:
            return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror}). Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not TOML in UTF-8 ({error}). Mend it and save it again.") from None
    raise InputError("it is over 1 MB, so it is probably some other file.")


def load_settings(path: Path, required: bool = False) -> Settings:
    if not required and not path.exists():
        return Settings()
    try:
        values = read_toml(path)
    except InputError as error:
        raise InputError(f"{path}: {error}", "bad_config") from None
    return parse_section(values, Settings, str(path))


def own_settings(config: Path | None = None) -> Settings:
    """From the usual tutee.toml, or from `config`, at whose folder relative paths then start."""
    if config is None:
        return load_settings(own_folders().config_file)
    os.environ[CONFIG_FOLDER] = str(config.absolute().parent)
    return load_settings(config, required=True)
