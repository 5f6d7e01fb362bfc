"""Tells grasped from empty, for a gripper that senses only its opening."""

from tutee._native.driver_io import Grip

CLOSED = 0.04  # of the stroke; a thinner object cannot be told from none
STALL_TRAVEL, STALL_TIME = 0.005, 0.1  # of the stroke, and seconds


class GraspSense:
    """A gripper that has stalled short of where it was told to close has something in it.

    It owns the opening at which the fingers last moved, and how long ago that was.
    """

    def __init__(self, dt: float) -> None:
        self._dt = dt
        self._stalled_at = self._stalled_for = 0.0

    def __call__(self, opening: float, goal: float, elapsed: float | None = None) -> Grip:
        """Call it once a tick, or else give the seconds `elapsed` since the last call.

        `goal` is NaN until the gripper has been commanded.
        """
        pressing = opening > goal + CLOSED
        if pressing and abs(opening - self._stalled_at) < STALL_TRAVEL:
            self._stalled_for += min(elapsed or self._dt, STALL_TIME)  # one sample is no stall
        else:
            self._stalled_at, self._stalled_for = opening, 0.0
        if pressing:
            return Grip.GRASPED if self._stalled_for > STALL_TIME else Grip.MOVING
        return Grip.EMPTY if goal < CLOSED and opening <= goal + CLOSED else Grip.UNKNOWN
