"""The data that a fitted skill consists of, and its form as bytes."""

import zlib
from itertools import pairwise
from typing import Annotated, Any

import msgspec
import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.contacts import Contact
from tutee.motion.handling import Handling
from tutee.motion.program import MAX_DIMENSIONS
from tutee.motion.tracks import ObjectShape

FORMAT = "tutee skill"
VERSION = 1

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e100)]


class SetAside(msgspec.Struct, frozen=True):
    """A demonstration that the fit did not use, by its index in the list given to `fit`."""

    index: int
    reason: str
    object: str | None = None  # that it goes round the other way, if that is the reason


class FitReport(msgspec.Struct, frozen=True):
    """How a fit went. Distances are root mean squares, in the demonstrations' units."""

    model: str
    demonstrations: int  # given, whether used or not
    size: float  # the diagonal of the box that holds the path
    error: float  # between the skill and the demonstrations that it used
    spread: float  # between those demonstrations and their mean
    set_aside: list[SetAside]


class Lesson(msgspec.Struct, kw_only=True):
    """What a model learned, in canonical coordinates. Each table has its own even phases."""

    duration: Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)]
    path: Array  # (phases, dimensions) the motion as taught; its ends are the start and the goal
    parameters: dict[str, Array]  # the model's own
    error: Amount
    gripper: Array | None = None  # (phases,)
    spread: Array | None = None  # (phases, dimensions) standard deviations
    set_aside: list[SetAside] = []
    frames: list[str] = []  # the objects whose poses a run needs
    other_frames: list[str] | None = None  # that fit nearly as well, if the choice is in doubt
    contacts: list[Contact] = []  # in order of phase
    handlings: list[Handling] = []  # of the frames that were seen to move, in order of phase
    shapes: dict[str, ObjectShape] = {}  # of the frames, where the demonstrations gave them


class SkillRecord(msgspec.Struct):
    model: str
    names: Annotated[list[str], msgspec.Meta(min_length=1, max_length=MAX_DIMENSIONS)]
    demonstrations: int
    lesson: Lesson


class _Envelope(msgspec.Struct):
    format: str
    version: int
    checksum: int
    record: bytes


def encode(record: SkillRecord) -> bytes:
    content = msgspec.msgpack.encode(record, enc_hook=_pack_array)
    return msgspec.msgpack.encode(_Envelope(FORMAT, VERSION, zlib.crc32(content), content))


def decode(data: bytes) -> SkillRecord:
    """A record whose shared tables have sound shapes. The model checks its own parameters."""
    try:
        envelope = msgspec.msgpack.decode(data, type=_Envelope)
        require(envelope.format == FORMAT, "it is some other kind of file")
        require(
            envelope.version == VERSION,
            f"it has format version {envelope.version}, and this tutee reads {VERSION}",
        )
        require(envelope.checksum == zlib.crc32(envelope.record), "its checksum is wrong")
        record = msgspec.msgpack.decode(envelope.record, type=SkillRecord, dec_hook=_unpack_array)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _unusable(str(error)) from error
    lesson, width = record.lesson, len(record.names)
    require(len(set(record.names)) == width, "two columns have one name")
    for table, row in ((lesson.path, (width,)), (lesson.spread, (width,)), (lesson.gripper, ())):
        if table is not None:
            require(table.size > 1 and table.shape[1:] == row and len(table) > 1, "a table is cut")
    require(all(each.is_sound for each in lesson.contacts), "a contact's tables do not match")
    require(all(each.is_sound for each in lesson.handlings), "an object's motion is cut")
    require({each.name for each in lesson.handlings} <= {*lesson.frames}, "an object is unknown")
    ordered = all(one.end <= other.begin for one, other in pairwise(lesson.contacts))
    require(ordered, "its contacts overlap")
    return record


def require(condition: object, fault: str) -> None:
    """Refuses a stored skill unless `condition` holds."""
    if not condition:
        raise _unusable(fault)


def _unusable(fault: str) -> InputError:
    return InputError(
        f"This is not a usable skill: {fault}. It may be damaged, or from another program or "
        "version. Export it again, or fit it again from its demonstrations."
    )


def _pack_array(array: Array | np.generic) -> object:
    if isinstance(array, np.generic):
        return array.item()
    return array.shape, array.astype("<f8").tobytes()


def _unpack_array(_: type, packed: Any) -> Array:
    shape, content = packed
    array = np.frombuffer(content, "<f8").reshape(shape).astype(np.float64)
    if not np.isfinite(array).all():
        raise ValueError("an array does not hold finite numbers")
    return array
