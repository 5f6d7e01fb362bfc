"""A scripted teacher with a person's faults: it misses its marks, wavers, hurries and dawdles."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.world import poses

Call = Callable[..., Any]  # a wire method's name and parameters, to its result

RATE = 50  # samples a second
SPEED, TURN_SPEED = 0.25, 1.2  # m/s and rad/s, on average
GRIP_TIME = 0.6  # seconds
CARELESS, CAREFUL = 0.015, 0.002  # metres: the standard deviation of a miss, along each axis
TURN_ERROR = 4.0  # radians for each metre of that, about z; a third as much about x and y
TREMOR = 0.0004  # metres
BEHIND, ARRIVED, LEVER = 0.06, 0.003, 0.1  # metres from the arm to its target; those in a radian
LOOK_EVERY, PATIENCE = 5, 1.0  # samples; seconds for which the teacher waits for the arm


class Mark(NamedTuple):
    """A pose that the teacher aims the tool at, and what the gripper then does."""

    pose: Array
    error: float = CARELESS
    gripper: float | None = None
    speed: float = 1.0  # of the way there, as a share of the usual


class Performance(NamedTuple):
    time: Array
    poses: Array
    gripper: Array


def pointing_down(place: ArrayLike, yaw: float = 0.0) -> Array:
    """At no yaw, a Franka's fingers close along y."""
    return np.append(place, poses.multiply(poses.from_rotation_vectors([0, 0, yaw]), [0, 1, 0, 0]))


def yaw_of(pose: Array, period: float = 2 * np.pi, near: float = 0.0) -> float:
    """Of the turns that are `period` apart, the one nearest to `near`."""
    x, y, _ = poses.rotate(pose[3:], [1, 0, 0])
    return float(near + (np.arctan2(y, x) - near + period / 2) % period - period / 2)


def pick_and_place(thing: Array, target: Array, grasp: float, release: float) -> list[Mark]:
    """Both look the same each quarter turn. The tool is these heights above their bases."""

    def over(pose: Array, height: float) -> Array:
        return pointing_down(np.add(pose[:3], [0, 0, height]), yaw_of(pose, np.pi / 2))

    return [
        Mark(over(thing, 0.12), 0.005),
        Mark(over(thing, grasp), CAREFUL, gripper=0, speed=0.6),
        Mark(over(thing, 0.17)),
        Mark(over(target, 0.17)),
        Mark(over(target, release), CAREFUL, gripper=1, speed=0.6),
        Mark(over(target, 0.16), 0.005),
    ]


def perform(
    start: Array, marks: Sequence[Mark], random: np.random.Generator, opening: float = 1.0
) -> Performance:
    """The tool's way from the pose `start` through the marks."""
    pace = random.uniform(0.8, 1.25)
    parts, gripper = [np.tile(start, (RATE // 5, 1))], [opening] * (RATE // 5)
    for mark in marks:
        here, miss = parts[-1][-1], mark.error * np.clip(random.normal(size=(3, 3)), -2, 2)
        tilt = poses.from_rotation_vectors(TURN_ERROR * miss[1] * [1 / 3, 1 / 3, 1])
        turn = poses.multiply(poses.multiply(tilt, mark.pose[3:]), poses.conjugate(here[3:]))
        turn = poses.to_rotation_vectors(turn if turn[0] >= 0 else -turn)
        way = mark.pose[:3] + miss[0] - here[:3]
        seconds = max(np.linalg.norm(way) / SPEED, np.linalg.norm(turn) / TURN_SPEED) / mark.speed
        count = round(RATE * (0.3 + seconds) * pace * random.uniform(0.85, 1.15))
        phase = np.linspace(0, 1, count)[:, None]
        share = phase**3 * (10 - 15 * phase + 6 * phase**2)  # of minimum jerk
        places = here[:3] + share * way + np.sin(np.pi * share) * miss[2]
        parts.append(
            np.c_[places, poses.multiply(poses.from_rotation_vectors(share * turn), here[3:])]
        )
        gripper += [opening] * count
        if mark.gripper is not None:
            before, after = round(RATE * random.uniform(0.15, 0.4)), round(RATE * GRIP_TIME)
            gripper += [opening] * before + [opening := mark.gripper] * after
            parts.append(np.tile(parts[-1][-1], (before + after, 1)))
    path = np.vstack(parts)
    tremor = gaussian_filter1d(random.normal(size=(len(path), 3)), RATE / 10, axis=0)
    path[:, :3] += TREMOR * (tremor - tremor[0]) / tremor.std()
    return Performance(np.arange(len(path), dtype=float) / RATE, path, np.array(gripper))


def teleoperate(
    call: Call, performance: Performance, clock: Callable[[], float] = time.monotonic
) -> dict[str, float]:
    """Streams the performance, at the pace of `clock`. Gives when each thing blocked it.

    The teacher watches the arm. It waits for one that is far behind, and grips once it has arrived.
    """
    opened, blocked = call("stream.start", timeout=1), dict[str, float]()

    def send(row: int) -> None:
        target = {
            "pose": performance.poses[row].tolist(),
            "gripper": float(performance.gripper[row]),
        }
        try:
            reply = call("stream.target", stream=opened["stream"], **target)
        except TuteeError as error:  # a busy computer can hold the teacher up past the timeout
            if (
                error.code != "unknown_stream"
                or call("run.wait", run=opened["run"])["cause"] != "stale"
            ):
                raise
            opened.update(call("stream.start", timeout=1))
            return
        blocked.setdefault(reply["blocked"].partition(", with the tool")[0], row / RATE)

    def wait_until_within(metres: float, row: int) -> None:
        for _ in range(round(PATIENCE * RATE)):
            away, turn = poses.distance(call("robot.describe")["pose"], performance.poses[row])
            if away + LEVER * turn < metres:
                return
            send(row)
            time.sleep(1 / RATE)

    for row in in_real_time(performance, linger=0.4, clock=clock):
        if row and performance.gripper[row] != performance.gripper[row - 1]:
            wait_until_within(ARRIVED, row - 1)
        elif row % LOOK_EVERY == 0:
            wait_until_within(BEHIND, row)
        send(row)
    call("stream.end", stream=opened["stream"])
    call("run.wait", run=opened["run"])
    return {why: at for why, at in blocked.items() if why}


def in_real_time(
    performance: Performance, linger: float, clock: Callable[[], float] = time.monotonic
) -> Iterator[int]:
    """Each row in turn. A teacher who is held up goes on from there, and skips nothing."""
    due, last = clock(), len(performance.time) - 1
    for row in range(last + round(linger * RATE)):
        due = max(due + 1 / RATE, clock() - 1 / RATE)
        while (early := due - clock()) > 0:
            time.sleep(max(early, 0.002))
        yield min(row, last)
