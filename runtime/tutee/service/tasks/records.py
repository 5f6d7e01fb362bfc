"""What is stored of a task, and the types in which clients speak of one."""

from typing import Annotated

from msgspec import Meta, Raw, Struct, msgpack

from tutee.protocol.types import Name, Number, Vector
from tutee.service.core.storage import Storage
from tutee.tasks import Example, Progress

Reading = bool | float | Name | None  # nil and NaN both mean that it is missing
State = (
    Annotated[list[Reading], Meta(max_length=256)]
    | Annotated[dict[Name, Reading], Meta(max_length=1024)]
)
GivenAction = Name | Number | Vector | dict[Name, Number]

unpack_lesson = msgpack.Decoder(list[Example]).decode


class Definition(Struct, frozen=True, kw_only=True):
    key: str  # of its other entries, so that a later task of the same name inherits none
    features: list[str]
    actions: list[str]
    motions: list[str]  # the actions that the daemon carries out
    tolerance: float | list[float] | None
    rest: list[float] | None
    max_error: float
    learner: str
    gate: str
    seed: int
    matters: dict[str, bool] = {}


class Notebook(Struct):
    """What changes with every decision. It is saved every few seconds, and never undone."""

    progress: Progress
    teacher: str = ""


class Records:
    """A lesson is the examples of one answer or import. It stays packed until it is learned."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.definitions = storage.entries("task", Definition)
        self.notebooks = storage.entries("task notebook", Notebook, autosaved=True)
        self.lessons = storage.entries("task lesson", Raw)
