"""Kinematics of the built-in arm."""

import numpy as np
import pinocchio as pin

from benchmarks.harness import Figure, median_seconds, speedup
from tests.support.arms import BUILTIN, HOME
from tutee.world import Kinematics

TICKS = 5000


def figures():
    arm, model = Kinematics(BUILTIN), pin.buildModelFromXML(BUILTIN)
    data = model.createData()
    q = HOME + 0.4 * np.sin(np.outer(np.arange(TICKS) / 1000, [1, 2, 1.5, 0.5, 1, 3]))
    path = arm.forward(q)

    def pinocchio():
        for row in q:
            pin.forwardKinematics(model, data, row)

    forward, peer, follow, solve = median_seconds(
        lambda: arm.forward(q),
        pinocchio,
        lambda: arm.follow(path, HOME),
        lambda: arm.solutions(path[-1], HOME),
    )
    yield speedup(f"forward kinematics of {TICKS} samples", forward, "pin in a loop", peer)
    yield Figure("inverse kinematics, one tick", 1e6 * follow / TICKS, " µs", at_most=3)
    yield Figure("every solution for a pose", 1e3 * solve, " ms")
