"""Crashes and free motion for the arms of contact_arms.py, and how MuJoCo's log judges them."""

from dataclasses import dataclass

import numpy as np

from tests.support.contact_arms import ContactArm, surface
from tutee.planning import STEP, Planner
from tutee.world import Scene

APPROACH = 0.08  # metres to the surface. A move of twice this is at its fastest there


@dataclass(frozen=True)
class Crash:
    speed: float  # m/s
    stiffness: float  # N/m
    most_peak: float | None = None  # newtons
    sideways: bool = False  # into a wall, and not down onto a table

    def __str__(self):
        return f"{self.speed:g} m/s on {self.stiffness / 1000:g} N/mm"

    @property
    def offset(self):
        return 2 * APPROACH * np.array([0, 1, 0] if self.sideways else [0, 0, -1])

    def arm(self, design, **options):
        euler = (np.pi / 2 * self.sideways, 0, 0)
        size = (0.1, 0.02, 0.02) if self.sideways else (0.1, 0.1, 0.02)
        scene = surface(self.stiffness, design.place + self.offset / 2, size, euler=euler)
        return ContactArm(design, scene, **options)

    def move_speed(self, arm):
        """The `speed` of a move by `offset` that meets the surface as this crash does."""
        planner, here = Planner(arm.robot), arm.solve(arm.design.place)
        goal = planner.kinematics.forward(here) + np.r_[self.offset, 0, 0, 0, 0]
        path = planner.plan(here, [planner.move_tool(here, goal)], Scene()).path
        steps = np.diff(planner.kinematics.forward(path)[:, :3], axis=0)
        return self.speed / (np.linalg.norm(steps, axis=1).max() / STEP)


CRASHES = [Crash(0.1, 75e3, 140), Crash(0.25, 10e3, 175), Crash(0.25, 75e3, 280)]


@dataclass(frozen=True)
class Outcome:
    speed: float  # m/s, just before
    noticed: float  # seconds from the first touch to the command that softens the arm
    peak: float  # newtons
    later: float  # the most, from 0.5 s after the first touch
    retreat: float  # metres from the first touch to where it ends


def judge(arm):
    log = arm.log
    first = int(np.argmax(log["peak"] > 0))
    assert first > 5, "it touched nothing"
    after, softened = log[first:], log["stiffness"][first:] < 1
    return Outcome(
        speed=np.linalg.norm(log["place"][first - 1] - log["place"][first - 5]) / (4 * arm.dt),
        noticed=softened.argmax() * arm.dt if softened.any() else np.inf,
        peak=after["peak"].max(),
        later=after["peak"][round(0.5 / arm.dt) :].max(),
        retreat=np.linalg.norm(after["place"][-1] - after["place"][0]),
    )


def free_goals(design, seed=0):
    """Endless joint positions all over the arm's reach, a tenth of them with a straight elbow."""
    random, posture = np.random.default_rng(seed), np.array(design.posture)
    while True:
        goal = posture + random.uniform(-1, 1, len(posture)) * random.choice([0.1, 0.5, 1.0])
        goal[posture.argmax()] *= random.random() > 0.1
        yield goal
