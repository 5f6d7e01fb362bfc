"""The .tutee file, which carries a skill to another robot as the demonstrations to fit it from."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from tutee.errors import InputError
from tutee.formats.options import check_size, reading
from tutee.formats.trajectory_bytes import pack, unpack
from tutee.formats.writing import save
from tutee.motion.trajectory import Trajectory

FORMAT, VERSION = "tutee skill", 2
Finite = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]

# Where a demonstration's effort came from.
#   sensed     as docs/force.md defines it: from a client, a file, or an arm that was steered
#   guided     from an arm that was guided by hand, which may hide the force
#   rough      from a driver that only estimates it
#   unchecked  stored by tutee 0.1.0
EffortSource = Literal["sensed", "guided", "rough", "unchecked"]

READ_WHOLE = (
    "A skill file is read whole, so leave out --episodes and --span. After importing it, leave out "
    "or trim a demonstration in the console, or with demo.edit."
)


class ToldForce(msgspec.Struct, frozen=True):
    """What a skill was told of its force."""

    newtons: Annotated[float, msgspec.Meta(ge=0, le=1e4)] | None = None  # 0: it does not press
    scale: Annotated[float, msgspec.Meta(ge=1e-3, le=1e3)] = 1.0  # from "harder" and "gentler"
    direction: tuple[Finite, Finite, Finite] | None = None  # if it is not to find that itself
    uses_unchecked: bool = False  # whether such effort may teach it
    insertion: Annotated[float, msgspec.Meta(ge=0.005, le=0.2)] | None = None  # metres into a hole


class DemoDetails(msgspec.Struct):
    """What shapes a demonstration's part in a skill, beside its samples."""

    failed: bool = False
    robot: Annotated[str, msgspec.Meta(max_length=1000)] = ""  # that it was recorded on, if known
    grasped: bool | None = None
    # That the tool keeps, if the demonstration has only x y z.
    orientation: Annotated[list[Finite], msgspec.Meta(min_length=4, max_length=4)] | None = None
    effort: EffortSource = "sensed"


class Fitted(msgspec.Struct):
    """The model that played on the robot that exported it."""

    robot: str
    model: bytes  # see `Skill.to_bytes`
    ends: list[
        tuple[list[Finite], dict[str, list[Finite]]]
    ]  # each demonstration's goal and objects


class Exported(msgspec.Struct):
    demos: list[DemoDetails]
    locked: bool = False
    fitted: Fitted | None = None
    force: ToldForce | None = None
    frames: Annotated[list[str], msgspec.Meta(max_length=20)] | None = None  # if it was told them


@dataclass(frozen=True)
class SkillFile:
    """`options` are those of the fit, and `robot` describes the one it was taught on."""

    name: str
    model: str
    options: dict[str, Any]
    robot: dict[str, Any]
    demonstrations: list[Trajectory]
    exported: Exported | None = None  # version 1 has none


class _Heading(msgspec.Struct):
    """What every version begins with."""

    format: str
    version: int


class _Contents(_Heading, forbid_unknown_fields=True):
    name: str
    model: str
    options: dict[str, Any]
    robot: dict[str, Any]
    demonstrations: list[msgspec.Raw]
    exported: Exported | None = None


class _Sealed(_Heading, forbid_unknown_fields=True):
    """From version 2, which wraps version 1's map."""

    sha256: bytes
    contents: msgspec.Raw


def write_skill(path: str | os.PathLike[str], skill: SkillFile) -> None:
    packed = [msgspec.Raw(pack(demonstration)) for demonstration in skill.demonstrations]
    contents = _Contents(
        FORMAT, VERSION, skill.name, skill.model, skill.options, skill.robot, packed, skill.exported
    )
    encoded = msgspec.msgpack.encode(contents)
    sealed = _Sealed(FORMAT, VERSION, hashlib.sha256(encoded).digest(), msgspec.Raw(encoded))

    def write(folder: Path) -> Path:
        (folder / "new").write_bytes(msgspec.msgpack.encode(sealed))
        return folder / "new"

    save(Path(path), write)


def read_skill(path: str | os.PathLike[str]) -> SkillFile:
    with reading(path):
        return load(Path(path))


def load(path: Path) -> SkillFile:
    check_size(path.stat().st_size)
    data = path.read_bytes()
    try:
        heading = msgspec.msgpack.decode(data, type=_Heading)
        if heading.format != FORMAT or not 1 <= heading.version <= VERSION:
            raise InputError(
                f"It is version {heading.version} of {heading.format!r}, and this tutee reads "
                f"up to version {VERSION} of {FORMAT!r}. Update tutee, or export the skill as CSV.",
                code="unknown_version",
            )
        if heading.version > 1:
            sealed = msgspec.msgpack.decode(data, type=_Sealed)
            if hashlib.sha256(data := bytes(sealed.contents)).digest() != sealed.sha256:
                raise msgspec.DecodeError("it does not match its checksum")
        contents = msgspec.msgpack.decode(data, type=_Contents)
        if contents.exported and len(contents.exported.demos) != len(contents.demonstrations):
            raise msgspec.DecodeError("it does not describe each demonstration")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"It is damaged, or no skill file ({error}). Export it again.") from None
    demonstrations = [unpack(bytes(packed)) for packed in contents.demonstrations]
    return SkillFile(
        contents.name,
        contents.model,
        contents.options,
        contents.robot,
        demonstrations,
        contents.exported,
    )
