"""What the planner is given, and what it returns."""

from dataclasses import dataclass, field

import numpy as np

from tutee._native.contact_table import encode
from tutee.arrays import Array
from tutee.planning.collision import Circumstances
from tutee.planning.freedom import Freedom
from tutee.planning.routing import Route
from tutee.planning.scene_model import Contacts, SceneElement

STEP = 0.004  # seconds between the samples of a planned path


@dataclass(frozen=True)
class Bend:
    """A smooth change to a step's path, which takes it round something."""

    points: Array  # (points, joints) a cubic B-spline of offsets, by phase
    avoids: SceneElement
    metres: float  # the furthest that it moves the tool


@dataclass(frozen=True)
class MotionStep:
    """A program to play. Where a pose leaves a choice, the joints come nearest to `posture`."""

    program: Array
    is_pose: bool = False
    speed: float = 1.0
    posture: Array | None = None
    joint_path: Array | None = None  # a spline that follows its poses; see motion_buffer.pxd
    freedom: Freedom | None = None  # within which the planner may bend it, if it is blocked
    bend: Bend | None = None
    excused: Contacts = field(default_factory=dict)  # overlaps that are no collision


@dataclass(frozen=True)
class JointGoal:
    """Joint positions to reach gently, by a way round whatever blocks the straight one."""

    positions: Array
    speed: float = 1.0
    excused: Contacts = field(default_factory=dict)


@dataclass(frozen=True)
class Leg:
    """A step from known joint positions, timed to keep the limits. Its speed is the mean."""

    step: MotionStep
    path: Array  # (samples, joints), one each STEP, if it played alone
    blend: float = 0.0  # the most seconds, at each end, that another leg may overlap
    overlap: float = 0.0  # seconds before its end at which the next leg begins
    gripper: Array | None = None  # (samples,) that it commands; NaN for nothing

    @property
    def start(self) -> Array:
        return np.asarray(self.path[0])

    @property
    def end(self) -> Array:
        return np.asarray(self.path[-1])

    @property
    def seconds(self) -> float:
        return (len(self.path) - 1) * STEP


@dataclass(frozen=True)
class MotionPlan:
    motion: Array  # the motion buffer that control plays
    legs: int
    given: Circumstances  # that it was checked in
    path: Array  # (samples, joints), one each STEP of the motion's clock
    fastest: float  # the greatest pace that keeps the limits
    slowed: float = 1.0  # how many times longer the steps take than was asked
    retargets: tuple[tuple[float, Array], ...] = ()  # the motion's clock, and the new goal
    correction: Array | None = None  # that it plays with; see motion_buffer.pxd
    step_legs: tuple[int, ...] = ()  # the index of the leg that each step became
    # (samples,) the last leg's own phase along `path`, and 0 before that leg
    phases: Array = field(default_factory=lambda: np.zeros(1))
    gripper: Array = field(default_factory=lambda: np.full(1, np.nan))  # (samples,) as in a Leg
    fastest_from: Array | None = None  # (samples,) as `fastest`, for what is left of the path
    overlaps: Contacts = field(default_factory=dict)  # that the check allowed
    is_stream: bool = False  # then its path is only where it begins
    widest_route: Route | None = None  # the one with the greatest detour
    bends: tuple[Bend | None, ...] = ()  # of each step
    contact_table: Array = field(default_factory=lambda: encode({}))  # see contact_table.pxd

    @property
    def seconds(self) -> float:
        return len(self.path) * STEP / min(1, self.fastest)

    @property
    def max_pace_rate(self) -> float:
        """By how much its pace may change in a second."""
        return float(self.motion[0])

    def fastest_at(self, clock: float) -> float:
        """Once a place that had to be slow has passed, it may go as planned again."""
        if self.fastest_from is None or self.fastest >= 1:
            return self.fastest
        return min(float(self.fastest_from[self.rest(clock).start]), 1)

    def rest(self, clock: float) -> slice:
        """The samples from that time of the motion's clock on."""
        return slice(min(int(clock / STEP), len(self.path) - 1), None)
