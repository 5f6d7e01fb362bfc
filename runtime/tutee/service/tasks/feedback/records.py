"""What is stored of a task's feedback. Each key begins with the task's own key."""

from typing import Literal

from msgspec import Struct, field

from tutee.feedback.agent import AgentSettings, Transition
from tutee.feedback.episode_planning import EpisodeOutline
from tutee.feedback.teacher_feedback import Signal
from tutee.service.core.storage import Storage

ChoiceKind = Literal["demonstration", "correction", "comparison", "tie"]


class FeedbackSetup(Struct, frozen=True):
    settings: AgentSettings
    unattended: bool = False  # it may try things while nobody watches
    on: bool = True


class EpisodeChoice(Struct, frozen=True):
    """Episodes, each as the sums of its features, with the better one first. There are none
    for a demonstration that came with its rewards, since then there is no reward to infer."""

    kind: ChoiceKind
    episodes: list[list[float]]
    teacher: str
    outline: EpisodeOutline | None = None  # of a demonstration
    steps: list[Transition] = []  # of a demonstration whose actions were given


class SavedExperience(Struct):
    """What the task found out by itself. It is saved every few seconds, and never undone."""

    ranges: dict[str, tuple[float, float]]  # under which the cells were numbered
    cells: bytes  # int32
    values: bytes  # float64, a row for each cell
    return_scale: float = field(name="unit")
    transition_count: int = field(name="lived")
    silent_episodes: int = field(name="silent")
    episodes: list[list[float]]
    transitions: list[Transition] = field(name="moves")


class FeedbackRecords:
    """Owns the stored entries of every task's feedback."""

    def __init__(self, storage: Storage) -> None:
        self.setups = storage.entries("feedback setup", FeedbackSetup)
        self.signals = storage.entries("feedback signal", Signal)
        self.choices = storage.entries("feedback choice", EpisodeChoice)
        self.experience = storage.entries("feedback experience", SavedExperience, autosaved=True)
        self.all = (self.setups, self.signals, self.choices, self.experience)
