"""What the planner is given, and what it returns."""

from dataclasses import dataclass

from tutee.arrays import Array
from tutee.world import Scene

STEP = 0.004  # seconds between the samples of a planned path


@dataclass(frozen=True)
class MotionStep:
    """A program to play. Where a pose leaves a choice, the joints come nearest to `posture`."""

    program: Array
    is_pose: bool = False
    speed: float = 1.0
    posture: Array | None = None


@dataclass(frozen=True)
class Leg:
    """A step at a speed that keeps the limits, between known joint positions."""

    step: MotionStep
    start: Array
    end: Array
    seconds: float  # at the step's speed
    blend: float = 0.0  # seconds at each end that another leg may overlap


@dataclass(frozen=True)
class MotionPlan:
    motion: Array  # the motion buffer that control plays
    legs: int
    scene: Scene  # that it was checked against
    path: Array  # (samples, joints), one each STEP of the motion's clock
    fastest: float  # the greatest pace that keeps the limits
    slowed: float = 1.0  # how many times longer the steps take than was asked
    retargets: tuple[tuple[float, Array], ...] = ()  # the motion's clock, and the new goal

    @property
    def seconds(self) -> float:
        return len(self.path) * STEP / min(1, self.fastest)

    def rest(self, clock: float) -> Array:
        """The path from that time of the motion's clock on."""
        return self.path[min(int(clock / STEP), len(self.path) - 1) :]
