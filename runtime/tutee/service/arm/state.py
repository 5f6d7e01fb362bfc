"""What the control process reports: the robot's state in one tick, and a batch of ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tutee._native.driver_io import Grip
from tutee._native.state_machine import Event, State
from tutee.arrays import Array
from tutee.service.core.events import Broadcast
from tutee.world.body import CLOSED_BELOW

Mask = NDArray[np.bool_]
Activity = Literal["disabled", "holding", "guiding", "moving", "fault"]


class RobotCondition(Broadcast):
    """The robot's state as users see it."""

    topic = "state"
    state: Activity
    reason: str  # what led to it

    @property
    def is_enabled(self) -> bool:
        return self.state not in ("disabled", "fault")


@dataclass(frozen=True, slots=True)
class RobotState:
    time: float  # on the daemon's clock
    commanded: Array  # (joints,)
    measured: Array
    wrench: Array | None  # of contact on the tool, in the base frame; None if it is not sensed
    gripper: float  # the measured opening, from 0 to 1; NaN if there is no gripper
    gripper_command: float  # NaN until one is given
    grip: Grip
    state: State
    cause: Event  # that led to the state
    leg: int  # of the motion
    phase: float  # of the leg
    clock: float  # seconds into the motion
    stops: int  # how many control has seen
    accepted: bool  # the last order was carried out
    healthy: bool  # the driver has no fault, and a recent reading
    held: bool  # a hand, or something else, keeps the arm off its path
    backing_off: bool  # from an unexpected contact

    @property
    def opening(self) -> float:
        """Of the gripper, for collision checks. One that is not sensed counts as open."""
        return 1.0 if math.isnan(self.gripper) else min(max(self.gripper, 0.0), 1.0)

    @property
    def is_closed(self) -> bool:
        """Fingers that hold something wide are closed too."""
        return (
            self.gripper < CLOSED_BELOW
            or self.gripper_command < CLOSED_BELOW
            or self.grip == Grip.GRASPED
        )


class Ticks:
    """Consecutive ticks, as columns. Control publishes each batch of them as an event."""

    def __init__(self, samples: NDArray[Any], joints: int) -> None:
        self._samples, self._joints = samples, joints  # of shared_memory.pxd's Sample

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        return cls(np.concatenate([each._samples for each in batches]), batches[0]._joints)

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, rows: slice | Mask) -> "Ticks":
        return Ticks(self._samples[rows], self._joints)

    def at(self, row: int) -> RobotState:
        tick, joints = self._samples[row], self._joints
        return RobotState(
            float(tick["time"]),
            tick["commanded"][:joints].copy(),
            tick["measured"][:joints].copy(),
            None if np.isnan(tick["effort"][0]) else tick["wrench"].copy(),
            float(tick["gripper"]),
            float(tick["gripper_command"]),
            Grip(tick["grip"]),
            State(tick["state"]),
            Event(tick["cause"]),
            int(tick["leg"]),
            float(tick["phase"]),
            float(tick["clock"]),
            int(tick["stops"]),
            bool(tick["accepted"]),
            bool(tick["healthy"]),
            bool(tick["held"]),
            bool(tick["backing_off"]),
        )

    @property
    def time(self) -> Array:
        return self._samples["time"]

    @property
    def commanded(self) -> Array:
        return self._samples["commanded"][:, : self._joints]

    @property
    def measured(self) -> Array:
        return self._samples["measured"][:, : self._joints]

    @property
    def effort(self) -> Array:
        return self._samples["effort"][:, : self._joints]

    @property
    def gripper(self) -> Array:
        return self._samples["gripper"]

    @property
    def gripper_command(self) -> Array:
        return self._samples["gripper_command"]

    @property
    def state(self) -> NDArray[np.int32]:
        return self._samples["state"]

    @property
    def leg(self) -> NDArray[np.int32]:
        return self._samples["leg"]

    @property
    def orders(self) -> NDArray[np.int64]:
        """How many control has taken."""
        return self._samples["orders"]

    @property
    def stops(self) -> NDArray[np.int64]:
        return self._samples["stops"]

    @property
    def healthy(self) -> Mask:
        return self._samples["healthy"].astype(bool)

    @property
    def held(self) -> Mask:
        return self._samples["held"].astype(bool)

    @property
    def backing_off(self) -> Mask:
        return self._samples["backing_off"].astype(bool)

    @property
    def moving(self) -> Mask:
        """Braking counts."""
        return (self.state >= State.MOVING) & (self.state <= State.FAILING)

    @property
    def braking(self) -> Mask:
        return (self.state >= State.STOPPING) & (self.state <= State.FAILING)


def is_braking(state: State) -> bool:
    return State.STOPPING <= state <= State.FAILING
