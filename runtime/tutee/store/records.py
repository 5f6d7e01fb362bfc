"""What goes into a store and comes out of it, and the checksum that each stored row carries."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

Blobs = Literal["demos", "versions"]
ChangeKind = Literal["teach", "edit", "remove", "answer", "feedback", "leading", "undo", "redo"]

STREAMED: tuple[ChangeKind, ...] = ("answer", "feedback", "leading")
# The kinds of entry that describe the room as it is today. No undo, trial or restore changes them.
SURROUNDINGS = ("obstacle", "frame", "camera", "camera_source")


class Edit(NamedTuple):
    kind: str
    key: str
    body: bytes | None  # None removes the entry
    undoable: bool = True


class Blob(NamedTuple):
    table: Blobs
    number: int
    parts: Sequence[bytes | memoryview]  # joining them would hold the GIL


class Label(NamedTuple):
    """What the journal says of a change."""

    summary: str  # completes "Undid ..."
    kind: ChangeKind = "edit"
    subject: str = ""  # the name of the skill, task or other thing
    teacher: str = ""


class Change(Struct, frozen=True):
    """One change, or a series of `count` streamed ones."""

    id: int
    at: float  # Unix time
    kind: ChangeKind
    subject: str
    summary: str
    teacher: str
    count: int = 1
    undone: bool = False


def checksum(name: str, parts: Iterable[bytes | memoryview] = ()) -> int:
    """CRC-32 of a row's name and contents. zlib releases the GIL for large parts."""
    value = zlib.crc32(name.encode())
    for part in parts:
        value = zlib.crc32(part, value)
    return value
