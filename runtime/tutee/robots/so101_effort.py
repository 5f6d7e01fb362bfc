"""A rough estimate of the outside torque on an SO-101's joints, from its servos' load."""

import math
from itertools import accumulate

from tutee._native.driver_io import Command, Mode
from tutee.robots.so101_servos import ServoState

# Both kinds of STS3215 stall at about this much for each volt: 1.9 N·m at 7.4 V, and 2.9 at 12.
TORQUE_PER_VOLT = 0.25
FRICTION = 0.15  # N·m in the gears
# What a moving joint may spend on itself: 2.9 N·m at its free speed of 4.7 rad/s, and a margin.
DRAG = 0.8  # N·m·s/rad
INERTIA = 0.25  # N·m at the acceleration limit
# The torque of each link's weight about its own joint is a·cos(pitch) + b·sin(pitch), where the
# links beyond it hang from its end. For the upper arm, forearm and hand, from the drawings' masses.
WEIGHTS = ((0.086, 0.402), (0.336, 0.012), (0.117, 0.002))  # N·m


class EffortEstimate:
    """Owns the last command. The load is the motor's duty, and so includes friction and drag.
    Whatever those could explain is left out, so a light touch reads as nothing."""

    def __init__(self) -> None:
        self._goals: list[float] | None = None
        self._speeds: list[float] = []  # rad/s; they fall slowly, as the arm trails its command

    def note(self, command: Command) -> None:
        is_driven = command.mode in (Mode.HOLD, Mode.TRACK)
        self._goals = command.positions if is_driven else None
        before = self._speeds or command.velocities
        self._speeds = [
            max(abs(now), 0.9 * then) for now, then in zip(command.velocities, before, strict=True)
        ]

    def estimate(self, positions: list[float], states: list[ServoState]) -> list[float]:
        """Zero while the servos follow no command, when their load says nothing."""
        if self._goals is None:
            return [0.0] * len(positions)
        efforts = []
        for position, state, goal, speed, weight in zip(
            positions, states, self._goals, self._speeds, _weights(positions), strict=True
        ):
            # A proportional servo pulls towards its goal, whichever way it is mounted.
            motor = math.copysign(state.load * state.volts * TORQUE_PER_VOLT, goal - position)
            effort = -motor - weight
            unsure = FRICTION + DRAG * speed + INERTIA * min(10 * speed, 1)
            if state.load < abs(weight) / (state.volts * TORQUE_PER_VOLT + 1e-9):
                unsure += abs(weight)  # stiff gears can carry the arm with the motor off
            efforts.append(math.copysign(max(abs(effort) - unsure, 0), effort))
        return efforts


def _weights(positions: list[float]) -> list[float]:
    """The torque of the arm's own weight on each joint."""
    pitches = accumulate(positions[1:4])
    own = [a * math.cos(p) + b * math.sin(p) for (a, b), p in zip(WEIGHTS, pitches, strict=True)]
    return [0.0, sum(own), sum(own[1:]), own[2], 0.0]
