"""Demonstrations for tests, and ways to compare motions."""

import numpy as np

from tests.data import outside
from tutee.motion import POSE_NAMES, Trajectory
from tutee.motion.curves import interpolate, rms_distance, size_of
from tutee.world import poses


def minimum_jerk(share):
    u = np.clip(share, 0, 1)
    return u**3 * (10 - 15 * u + 6 * u**2)


def shown(shape, seconds=2.0, rate=250, names=None, **extras):
    """A demonstration whose columns are `shape(s)`, as s goes from rest at 0 to rest at 1."""
    time = np.linspace(0, seconds, round(seconds * rate) + 1)
    columns = np.broadcast_arrays(*shape(minimum_jerk(time / seconds)))
    return Trajectory(time, np.column_stack(columns), names, **extras)


def arc(height=0.3, reach=1.0, **options):
    return shown(lambda s: (reach * s, height * np.sin(np.pi * s)), **options)


def turn(degrees, axis=(0.6, 0.0, 0.8), **options):
    """A pose that moves along x while it turns, from an orientation that is nothing special."""
    first = poses.from_rotation_vectors([0.4, -2.0, 0.7])

    def shape(s):
        turns = poses.from_rotation_vectors(np.outer(np.radians(degrees) * s, axis))
        return 0.3 * s, 0.1, 0.2, *poses.multiply(turns, first).T

    return shown(shape, names=POSE_NAMES, **options)


def real_set(name):
    """Every recording under one folder of the real motions."""
    demos = []
    for path in sorted(outside(f"motion/{name}").rglob("*.csv")):
        header, *rows = path.read_text().splitlines()
        table = np.loadtxt(rows, delimiter=",")
        demos.append(Trajectory(table[:, 0], table[:, 1:], header.split(",")[1:]))
    return demos


def distance(played, demo):
    """The root mean square distance at equal times, as a share of the demonstration's size."""
    misses = interpolate(demo.time, played.time, played.positions) - demo.positions
    return rms_distance(misses) / size_of(demo.positions)


def derivative(positions, dt, order):
    """Differences of a motion that stands still before and after."""
    return np.diff(np.pad(positions, ((order, order), (0, 0)), "edge"), order, axis=0) / dt**order


def peak(trajectory, order=2):
    return np.abs(derivative(trajectory.positions, trajectory.time[1], order)).max()
