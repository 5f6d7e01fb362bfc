"""Several demonstrations of one motion: real sets, and simulated teachers."""

from functools import cache

import numpy as np

from tests.support.demos import real_set
from tutee.motion import POSE_NAMES, Trajectory
from tutee.motion.curves import ease
from tutee.world import poses

LETTERS = [f"helloworld/{letter}" for letter in "dehlorw"]
TASKS = [
    f"robottasks9/{task}"
    for task in (
        *("bottle2shelf", "matfolding", "obstaclerotate", "openbox", "pan2stove"),
        *("platestandingtolying", "pouring", "scoop", "wineglass"),
    )
]
REAL_SETS = [*LETTERS, *TASKS, "panda_symbol17"]
HOME = np.array([0.3, 0, 0.5, 0, 1, 0, 0])
GRASP = np.array([-0.04, 0, 0.06, 0, 1, 0, 0])  # the tool, seen from the object


@cache
def real(name):
    return real_set(name)


def distances(points, path):
    """From each point to the nearest sample of the path."""
    points, path = points - path[0], path - path[0]
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ path.T + (path**2).sum(axis=1)
    return np.sqrt(squares.min(axis=1).clip(0))


def taught(shape, seed, seconds=3.0, rate=100, noise=2e-4, **extras):
    """`shape(u)` for u from 0 to 1, from rest to rest, with a teacher's uneven timing."""
    random = np.random.default_rng(seed)
    time = np.arange(0, seconds * random.uniform(0.85, 1.15), 1 / rate)
    u = time / time[-1]
    positions = shape(ease(u + random.uniform(-0.08, 0.08) * np.sin(np.pi * u)))
    return Trajectory(time, positions + random.normal(0, noise, positions.shape), **extras)


def detour(sideways, up=0.0):
    """Half a metre along x, bulging round something in the middle."""
    return lambda u: np.column_stack([0.5 * u, *np.outer([sideways, up], np.sin(np.pi * u) ** 2)])


def on_table(x, y, yaw=0.0):
    return np.array([x, y, 0, *poses.from_rotation_vectors([0, 0, yaw])])


def fetch(objects, seed, grasp=None, rest=0.4, start=HOME):
    """From home, down onto the cup, and on to the plate if there is one, or else back home."""
    random = np.random.default_rng(seed)
    grasp = poses.compose(objects["cup"], GRASP) if grasp is None else grasp
    release = poses.compose(objects["plate"], GRASP) if "plate" in objects else HOME
    above = grasp + np.array([0, 0, 0.12, 0, 0, 0, 0])
    stops = np.array([start, above, grasp, grasp, above, release, release])
    stamps = np.cumsum([0, *np.array([2, 1, rest, 1, 2, 0.4]) * random.uniform(0.7, 1.3, 6)])
    time = np.arange(0, stamps[-1], 0.01)
    shares = ease((time[:, None] - stamps[:-1]) / np.diff(stamps))
    positions = stops[0] + shares @ np.diff(poses_without_flips(stops), axis=0)
    positions[:, :3] += np.outer(
        np.sin(np.pi * shares[:, [0, 4]]).sum(axis=1), random.normal(0, 0.01, 3)
    )
    positions[:, :3] += random.normal(0, 3e-4, (len(time), 3))
    gripper = 1 - shares[:, 2] + shares[:, 5]
    return Trajectory(time, positions, POSE_NAMES, gripper=gripper, objects=objects)


def poses_without_flips(path):
    return np.hstack([path[:, :3], poses.continuous(path[:, 3:])])


def tracked(demo, carried="cup"):
    """With a track for each object. The carried one goes with the tool while it is held."""
    tracks = {name: np.tile(pose, (len(demo), 1)) for name, pose in demo.objects.items()}
    steps = np.diff(demo.positions[:, :3], axis=0) * (demo.gripper[1:, None] < 0.5)
    tracks[carried][1:, :3] += steps.cumsum(axis=0)
    return demo.replace(objects=tracks)


def through(*stops, objects, seconds=1.0):
    """The tool, pointing down, from home through these x y z, with a rest at each."""
    stops = np.array([HOME[:3], *stops])
    time = np.arange(0, seconds * (len(stops) - 1), 0.01)
    places = stops[0] + ease(time[:, None] / seconds - np.arange(len(stops) - 1)) @ np.diff(
        stops, axis=0
    )
    positions = np.hstack([places, np.tile(HOME[3:], (len(time), 1))])
    return Trajectory(time, positions, POSE_NAMES, objects=objects)
