"""What is stored of a skill: its demonstrations, how it is fitted, and each fitted version."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from tutee.formats.skill_file import EffortSource, ToldForce
from tutee.motion import Skill, Trajectory, fit
from tutee.planning.taught_contacts import TaughtContact
from tutee.protocol.types import Number

FRANKA = "Franka FR3"  # as in its identity
HIDDEN_FORCE = (
    'Guiding by hand hides force, so it does not press. If it should, say "press with ten newtons".'
)
Space = Literal["auto", "joints", "pose"]
Span = tuple[Number, Number]  # seconds from a demonstration's beginning
Options = dict[str, int | Number]


class Demo(Struct, kw_only=True):
    """A demonstration as it was given. It never changes."""

    trajectory: memoryview  # see formats.packed
    robot: str = ""  # the identity of the robot that it was recorded on, if known
    teacher: str = ""
    at: float  # Unix time
    grasped: bool | None = None  # whether the gripper closed on something, where that is sensed
    orientation: list[float] | None = None  # that the tool keeps, if only x y z were given
    derived: bool = False  # an edited copy of another; see revisions.py
    touched: list[TaughtContact] | None = (
        None  # by the arm as it was recorded; nil if that was not noted
    )
    effort: EffortSource = "unchecked"

    def teaches_force(self, uses_unchecked: bool) -> bool:
        """A Franka senses in its joints, so a hand cancels the force. And 0.1.0 stored its effort
        with the opposite sign."""
        may = self.effort == "guided" or (self.effort == "unchecked" and uses_unchecked)
        return self.effort == "sensed" or (may and FRANKA not in self.robot)


class DemoUse(Struct, frozen=True):
    """How a skill uses one demonstration."""

    demo: int
    left_out: bool = False
    span: Span | None = None
    failed: bool = False  # it is fitted only if all of them failed; practice keeps away from it


class FitSettings(Struct, frozen=True):
    """Which demonstrations a skill is fitted to, and how."""

    uses: tuple[DemoUse, ...] = ()
    model: str = "auto"
    options: Options = {}
    space: Space = "auto"
    force: ToldForce = field(default_factory=ToldForce)
    frames: tuple[str, ...] | None = None  # the objects to follow; nil if the fit is to find them

    def fit(self, demos: Sequence[Trajectory]) -> Skill:
        frames = self.frames if demos[0].is_pose else None
        return fit(demos, self.model, frames=frames, **self.options)


class DemoEnd(Struct):
    """Where one demonstration ended, and where the objects were."""

    goal: list[float]
    objects: dict[str, list[float]]


class Fit(Struct, kw_only=True):
    """One version of a skill. It never changes."""

    skill: bytes
    settings: FitSettings = field(name="recipe")
    demos: list[int]  # in the order that the skill's report counts them
    ends: list[DemoEnd] = field(name="taught")
    robots: list[str]
    posture: list[float] | None  # the joints at the start, if they were recorded
    expects_grasp: bool
    notes: list[str]
    change: str = ""  # what made this version
    touched: list[TaughtContact] = []  # in the demonstrations on this arm
    all_touches_noted: bool = False
    scenes: list[dict[str, list[float]]] = []  # its frames' poses in each of `demos`
    has_unchecked_effort: bool = True  # that could teach force; 0.1.0 did not say
    hides_force: bool = False  # it was guided by hand along a surface, and was told no force

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, HIDDEN_FORCE] if self.hides_force else self.notes
