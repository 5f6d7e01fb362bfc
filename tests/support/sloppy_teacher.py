"""A scripted teacher with a person's faults: it misses its marks, wavers, hurries and dawdles."""

import time
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tests.daemon import smooth, wait_for
from tutee.world import poses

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

    pose: np.ndarray
    error: float = CARELESS
    gripper: float | None = None
    speed: float = 1.0  # of the way there, as a share of the usual


class Performance(NamedTuple):
    time: np.ndarray
    poses: np.ndarray
    gripper: np.ndarray


def pointing_down(place, yaw=0.0):
    """At no yaw, a Franka's fingers close along y."""
    return np.array(
        [*place, *poses.multiply(poses.from_rotation_vectors([0, 0, yaw]), [0, 1, 0, 0])]
    )


def yaw_of(pose, period=2 * np.pi, near=0.0):
    """Of the turns that are `period` apart, the one nearest to `near`."""
    x, y, _ = poses.rotate(pose[3:], [1, 0, 0])
    return near + (np.arctan2(y, x) - near + period / 2) % period - period / 2


def perform(start, marks, random, opening=1.0):
    """The tool's way from the pose `start` through the marks."""
    pace = random.uniform(0.8, 1.25)
    path, gripper = [np.tile(start, (RATE // 5, 1))], [opening] * (RATE // 5)
    for mark in marks:
        here, miss = path[-1][-1], mark.error * np.clip(random.normal(size=(3, 3)), -2, 2)
        tilt = poses.from_rotation_vectors(TURN_ERROR * miss[1] * [1 / 3, 1 / 3, 1])
        turn = poses.multiply(poses.multiply(tilt, mark.pose[3:]), poses.conjugate(here[3:]))
        turn = poses.to_rotation_vectors(turn if turn[0] >= 0 else -turn)
        way = mark.pose[:3] + miss[0] - here[:3]
        seconds = max(np.linalg.norm(way) / SPEED, np.linalg.norm(turn) / TURN_SPEED) / mark.speed
        count = round(RATE * (0.3 + seconds) * pace * random.uniform(0.85, 1.15))
        share = smooth(np.linspace(0, 1, count))[:, None]
        places = here[:3] + share * way + np.sin(np.pi * share) * miss[2]
        path.append(
            np.c_[places, poses.multiply(poses.from_rotation_vectors(share * turn), here[3:])]
        )
        gripper += [opening] * count
        if mark.gripper is not None:
            before, after = round(RATE * random.uniform(0.15, 0.4)), round(RATE * GRIP_TIME)
            gripper += [opening] * before + [opening := mark.gripper] * after
            path.append(np.tile(path[-1][-1], (before + after, 1)))
    path = np.vstack(path)
    tremor = gaussian_filter1d(random.normal(size=(len(path), 3)), RATE / 10, axis=0)
    path[:, :3] += TREMOR * (tremor - tremor[0]) / tremor.std()
    return Performance(np.arange(len(path)) / RATE, path, np.array(gripper))


def joints_of(performance, kinematics, start):
    joints, errors = kinematics.follow(performance.poses, start)
    assert errors.max() < 2e-3, "the teacher's way is out of reach"
    return joints


def teleoperate(daemon, performance, clock=time.monotonic):
    """Streams the performance to the arm, at the pace of `clock`. Returns all that blocked it.

    The teacher watches the arm. It waits for one that is far behind, and grips once it has arrived.
    """
    opened, blocked = daemon("stream.start", timeout=1), {}
    assert not opened["question"], daemon("question.list")

    def send(row):
        pose, opening = performance.poses[row].tolist(), float(performance.gripper[row])
        reply = daemon("stream.target", stream=opened["stream"], pose=pose, gripper=opening)
        blocked.setdefault(reply["blocked"].partition(", with the tool")[0], row / RATE)

    def wait_until_within(metres, row):
        for _ in range(round(PATIENCE * RATE)):
            away, turn = poses.distance(daemon.tool, performance.poses[row])
            if away + LEVER * turn < metres:
                return
            send(row)
            time.sleep(1 / RATE)

    for row in _in_real_time(performance, linger=0.4, clock=clock):
        if row and performance.gripper[row] != performance.gripper[row - 1]:
            wait_until_within(ARRIVED, row - 1)
        elif row % LOOK_EVERY == 0:
            wait_until_within(BEHIND, row)
        send(row)
    daemon("stream.end", stream=opened["stream"])
    daemon("run.wait", run=opened["run"])
    return {why: at for why, at in blocked.items() if why}


def guide(daemon, performance, joints):
    """A simulated hand takes the arm through the performance, in real time."""
    daemon("robot.guide")
    opening = performance.gripper[0]
    for row in _in_real_time(performance, linger=0.2):
        daemon("sim.push", positions=joints[row], seconds=5)
        if performance.gripper[row] != opening:
            daemon("robot.gripper", opening=(opening := float(performance.gripper[row])))
    daemon("sim.push", positions=joints[-1], seconds=0.01)
    daemon("robot.stop")
    wait_for(lambda: daemon.state == "holding")


def _in_real_time(performance, linger, clock=time.monotonic):
    """Each row in turn. A teacher who is held up goes on from there, and skips nothing."""
    due, last = clock(), len(performance.time) - 1
    for row in range(last + round(linger * RATE)):
        due = max(due + 1 / RATE, clock() - 1 / RATE)
        while (early := due - clock()) > 0:
            time.sleep(max(early, 0.002))
        yield min(row, last)
