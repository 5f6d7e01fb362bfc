"""What is stored of a task's feedback. Keys begin with the task's own, so they go when it does."""

from typing import Literal

from msgspec import Struct

from tutee.feedback.signals import Signal
from tutee.feedback.trainee import Move, Settings
from tutee.service.core.storage import Storage

Chosen = Literal["demonstration", "correction", "comparison", "tie"]


class Setup(Struct, frozen=True):
    settings: Settings
    unattended: bool = False  # it may try things while nobody watches
    on: bool = True


class Choice(Struct, frozen=True):
    """Episodes, each as the sums of its features, with the better one first."""

    kind: Chosen
    episodes: list[list[float]]
    teacher: str


class Experience(Struct):
    """What the task found out by itself. It is saved every few seconds, and never undone."""

    ranges: dict[str, tuple[float, float]]  # under which the cells were numbered
    cells: bytes  # int32
    values: bytes  # float64, a row for each cell
    unit: float
    lived: int
    silent: int
    episodes: list[list[float]]
    moves: list[Move]


class Records:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.setups = storage.entries("feedback setup", Setup)
        self.signals = storage.entries("feedback signal", Signal)
        self.choices = storage.entries("feedback choice", Choice)
        self.experience = storage.entries("feedback experience", Experience, autosaved=True)
