"""Decision tasks with scripted teachers.

A world is a generator: it yields a state, and is sent the action that was carried out.
"""

import csv
import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.data import outside


@dataclass(frozen=True)
class Task:
    name: str
    width: int
    actions: tuple[str, ...]
    world: Callable  # random -> a generator of (state, the right action)

    @property
    def features(self):
        return [f"f{i}" for i in range(self.width)]

    def held_out(self, count=1500):
        """States from the teacher's own work, and their right actions."""
        world = self.world(np.random.default_rng(9999), held_out=True)
        pairs = [next(world)]
        while len(pairs) < count:
            pairs.append(world.send(pairs[-1][1]))
        states, actions = zip(*pairs, strict=True)
        return np.array(states), np.array(actions)


def task(width, *actions):
    return lambda world: Task(world.__name__.replace("_", " "), width, actions, world)


def rotation(width, seed):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(width, width)))[0]


@task(4, "forward", "left", "right")
def lane_driving(random, held_out=False):
    """Five lanes, the outer two being verges. The state is the lane and three gaps ahead."""
    lane, gaps = 2, np.array([9.0, *random.uniform(3, 40, 3), 9.0])
    while True:
        left, ahead, right = (
            min(gaps[i], 25) if 0 <= i < 5 else 0 for i in range(lane - 1, lane + 2)
        )
        if lane in (0, 4):
            home = right if lane == 0 else left
            best = ("right" if lane == 0 else "left") if home > 10 else "forward"
        elif ahead < 8 and max(left, right) > ahead + 2:
            best = "left" if left >= right else "right"
        else:
            best = "forward"
        action = yield [float(lane), float(left), float(ahead), float(right)], best
        lane = min(max(lane + {"left": -1, "right": 1}.get(action, 0), 0), 4)
        gaps[1:4] -= random.uniform(1, 4, 3)
        gaps[1:4] = np.where(gaps[1:4] < 0, random.uniform(5, 35, 3), gaps[1:4])


@task(4, "left", "right")
def balancing(random, held_out=False):
    """A pole on a cart, pushed one way or the other every 20 ms."""
    while True:
        x, v, angle, spin = random.uniform(-1, 1, 4) * [1.0, 0.5, 0.1, 0.3]
        for _ in range(60):
            lean = 0.05 * x + 0.12 * v + 2.0 * angle + 0.4 * spin
            action = yield [x, v, angle, spin], "right" if lean > 0 else "left"
            sine, cosine = np.sin(angle), np.cos(angle)
            push = ((10 if action == "right" else -10) + 0.05 * spin**2 * sine) / 1.1
            turn = (9.8 * sine - cosine * push) / (0.5 * (4 / 3 - cosine**2 / 11))
            x, v = x + 0.02 * v, v + 0.02 * (push - turn * cosine / 22)
            angle, spin = angle + 0.02 * spin, spin + 0.02 * turn + random.normal(0, 0.03)
            if abs(angle) > 0.4:
                break


@functools.cache
def sonar_log():
    with outside("tasks/wall_following/sensor_readings_4.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    return np.array([row[:4] for row in rows], float), [row[4] for row in rows]


def follow_wall(random, held_out, mixing):
    """The log in time order, from anywhere in it. Every third row is held out."""
    states, actions = sonar_log()
    rows = np.flatnonzero((np.arange(len(actions)) % 3 == 0) == held_out)
    while True:
        for row in np.roll(rows, random.integers(len(rows))):
            yield (states[row] @ mixing).tolist(), actions[row]


TURNS = ("Move-Forward", "Sharp-Right-Turn", "Slight-Left-Turn", "Slight-Right-Turn")


@task(4, *TURNS)
def wall_following(random, held_out=False):
    return follow_wall(random, held_out, np.eye(4))


@task(4, *TURNS)
def wall_following_rotated(random, held_out=False):
    return follow_wall(random, held_out, rotation(4, 1))


@task(8, "reach", "approach", "retreat")
def reaching(random, held_out=False):
    """Rings about the arm's shoulder, in millimetres and metres, among five useless features."""
    while True:
        x, y, z = random.uniform(-1, 1, 3)
        radius = np.sqrt((x - 0.1) ** 2 + y**2 + 0.4 * z**2)
        best = "retreat" if radius < 0.5 else "reach" if radius < 0.95 else "approach"
        yield [1000 * x, y, 100 * z, *(random.normal(size=5) * [1, 50, 1e-3, 7, 1e4])], best


@task(7, "small", "large", "heavy", "reject")
def sorting(random, held_out=False):
    """Parts by size and density. One in twenty-five is hot, and rejected."""
    while True:
        length, width = random.uniform(20, 120), random.uniform(0.01, 0.06)
        mass, heat = random.lognormal(5, 0.5), random.normal(300, 6)
        best = "large" if length * width > 2.4 else "small"
        best = "reject" if heat > 310.5 else "heavy" if mass > 230 else best
        yield [length, width, mass, heat, *random.uniform(0, 255, 3)], best


@task(4, "left", "straight", "right")
def winding_road(random, held_out=False):
    """Keeping to a wavy line, with the axes turned and two useless features."""
    mixing = rotation(2, 5)
    while True:
        place = random.uniform(-1, 1, 2)
        offset = place[1] - 0.4 * np.sin(4.5 * place[0])
        best = "left" if offset > 0.3 else "right" if offset < -0.3 else "straight"
        yield [*(place @ mixing * [30, 0.2]), *random.normal(size=2)], best


DESIGN = [
    lane_driving,
    balancing,
    wall_following,
    wall_following_rotated,
    reaching,
    sorting,
    winding_road,
]

# These two were written after the learner, and have since been used to tune it.


@task(9, "pinch", "wrap", "suction", "refuse")
def grasp_choice(random, held_out=False):
    """Ratios and products in mixed units, three useless features, and a rare refusal."""
    while True:
        diameter, height = random.uniform(10, 110), random.uniform(0.02, 0.25)
        mass, friction = random.lognormal(-1.2, 0.6), random.uniform(0.2, 1.0)
        flatness, tilt = random.beta(2, 2), random.normal(0, 12)
        if mass / friction > 2.2:
            best = "refuse"
        elif flatness > 0.65 + (tilt / 45) ** 2:
            best = "suction"
        else:
            best = "pinch" if diameter < 35 + 150 * height else "wrap"
        extras = random.uniform(0, 1, 3) * [24, 1e5, 0.01]
        yield [diameter, height, mass, friction, flatness, tilt, *extras], best


@task(5, "ahead", "port", "starboard", "brake")
def docking(random, held_out=False):
    """A boat steers for a berth in a current. Its position is in a turned frame, in centimetres."""
    mixing = rotation(2, 7)
    while True:
        place = np.array([-random.uniform(4, 9), random.uniform(-4, 4)])
        heading, speed = random.uniform(-1.2, 1.2), random.uniform(0.2, 0.8)
        for _ in range(25):
            off_course = np.arctan2(-place[1], -place[0]) - heading
            if speed**2 > 0.25 * np.hypot(*place):
                best = "brake"
            else:
                best = (
                    "port" if off_course > 0.25 else "starboard" if off_course < -0.25 else "ahead"
                )
            state = [*(100 * place @ mixing), np.degrees(heading), speed, random.normal(12, 0.3)]
            action = yield state, best
            heading += {"port": 0.3, "starboard": -0.3}.get(action, 0) + random.normal(0, 0.2)
            speed = max(speed + {"brake": -0.2, "ahead": 0.1}.get(action, 0), 0.1)
            place = place + 0.5 * speed * np.array([np.cos(heading), np.sin(heading)])
            if place[0] > -1:
                break


LATER = [grasp_choice, docking]
