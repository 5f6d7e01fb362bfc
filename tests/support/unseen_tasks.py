"""Five decision tasks that are kept out of design. Only the benchmarks' final figures use them.

Never tune the arbiter on these. If one is studied to mend it, move it to `decision_tasks`.
"""

import numpy as np

from tests.support.decision_tasks import task


@task(6, "work", "finish", "charge")
def charging(random, held_out=False):
    """A mobile robot goes to its dock while its battery can still get it there."""
    while True:
        charge, metres = random.uniform(5, 100), random.uniform(2, 120)
        load, queue = random.uniform(0, 30), float(random.poisson(3))
        spare = charge - 0.25 * metres * (1 + load / 40)
        best = "charge" if spare < 12 else "finish" if spare < 35 and queue < 4 else "work"
        yield [charge, metres, load, queue, random.normal(21, 2), random.uniform(0, 24)], best


@task(6, "push", "search", "back off")
def inserting(random, held_out=False):
    """A peg goes into a hole, by the forces at the wrist."""
    while True:
        offset, depth = random.normal(0, 1.2, 2), 0.0
        for _ in range(12):
            side = 4 * offset + random.normal(0, 0.8, 2)
            down = 4 + 3 * np.hypot(*offset) * random.uniform(0.3, 2) + random.exponential(3)
            best = "back off" if down > 15 else "search" if np.hypot(*side) > 4 else "push"
            state = [*side, down, depth, random.normal(0, 0.02), random.normal(35, 1)]
            action = yield state, best
            offset = offset * (0.7 if action == "search" else 1) + random.normal(0, 0.3, 2)
            depth += {"push": 0.002, "back off": -0.001}.get(action, 0)


@task(7, "full speed", "slow", "halt")
def giving_way(random, held_out=False):
    """Keeps its distance from a person, by how fast the two are closing."""
    while True:
        gap, walking, own = random.uniform(0.2, 3.5), random.normal(0.3, 0.6), random.uniform(0, 1)
        margin = gap - 0.6 * max(walking, 0) - 0.5 * own**2
        best = "halt" if margin < 0.5 else "slow" if margin < 1.4 else "full speed"
        others = random.uniform(-180, 180), random.normal(1.7, 0.1), random.lognormal(6, 0.5)
        yield [1000 * gap, walking, own, *others, float(random.integers(3))], best


@task(8, "leave", "pick", "discard")
def harvesting(random, held_out=False):
    """Fruit by its colour under changing light, and by its firmness."""
    while True:
        ripeness, light = random.uniform(0, 1), random.uniform(0.6, 1.4)
        red, green = light * (80 + 140 * ripeness), light * (190 - 120 * ripeness)
        firmness = 9 - 4 * ripeness + random.normal(0, 1.5)
        best = "discard" if firmness < 4.8 else "pick" if red > 1.2 * green else "leave"
        blue, width = light * random.normal(50, 8), random.normal(0.06, 0.008)
        yield [red, green, blue, firmness, width, *random.uniform(-1, 1, 3)], best


@task(6, "left arm", "right arm", "both", "drive closer")
def choosing_an_arm(random, held_out=False):
    """A robot with two arms, and a thing on the table before it."""
    while True:
        ahead, across = random.uniform(0.2, 0.95), random.uniform(-0.6, 0.6)
        yaw, mass = random.uniform(-90, 90), random.lognormal(0, 0.7)
        if np.hypot(ahead, abs(across) - 0.2) > 0.8:
            best = "drive closer"
        elif mass * ahead > 1.0:
            best = "both"
        else:
            best = "left arm" if across + yaw / 600 > 0 else "right arm"
        yield [ahead, across, yaw, mass, random.normal(0.75, 0.03), random.uniform(0, 1)], best


UNSEEN = [charging, inserting, giving_way, harvesting, choosing_an_arm]
