"""What is stored of a task, and the types in which clients give states and actions."""

from collections.abc import Iterable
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

decode_batch = msgpack.Decoder(list[Example]).decode


class TaskDefinition(Struct, frozen=True, kw_only=True):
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

    @property
    def is_continuous(self) -> bool:
        return self.tolerance is not None

    @property
    def rest_command(self) -> list[float]:
        return self.rest or [0.0] * len(self.actions)

    def own(self, keys: Iterable[str]) -> list[str]:
        """Those of the keys that belong to this task."""
        return [key for key in keys if task_key(key) == self.key]


class SavedProgress(Struct):
    """What changes with every decision. It is saved every few seconds, and never undone."""

    progress: Progress
    teacher: str = ""


class TaskRecords:
    """Owns the tasks' stored entries. A batch is the examples of one answer or import. It stays
    encoded until it is learned."""

    def __init__(self, storage: Storage) -> None:
        self.definitions = storage.entries("task", TaskDefinition)
        self.progress = storage.entries("task notebook", SavedProgress, autosaved=True)
        self.batches = storage.entries("task lesson", Raw)


def task_key(key: str) -> str:
    """Every entry that belongs to a task has the key "<the task's key>[/<a number>]"."""
    return key.partition("/")[0]
