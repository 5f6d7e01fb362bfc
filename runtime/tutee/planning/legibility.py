"""Legible reaches (Dragan, Lee and Srinivasa, 2013), which show early where they are going.

An observer expects efficient motion, so they believe in each goal as far as the motion so far is
on the cheapest way to it. The cost is the squared speed, summed over a reach of fixed duration.
A path's legibility is their belief in the true goal, with early moments counting most.
"""

import itertools

import numpy as np

from tutee.arrays import Array, softmax

SAMPLES = 41  # along a path
MIN_REACH = 0.01  # metres; a shorter one is straight
SLOPPINESS = 0.35  # of the reach: the detour that makes a goal √e times less likely
MAX_LENGTH = 1.25  # times the straight way; a longer detour would only puzzle the observer
LENGTH_COST = 0.1  # of legibility, for each straight way's worth of extra length
SIDEWAYS = np.linspace(-0.5, 0.5, 11)  # a control point's offsets, as shares of the reach
UPWARD = (0.0, 0.2, 0.4)

_TIME = np.linspace(0, 1, SAMPLES)


def beliefs(paths: Array, goals: Array) -> Array:
    """(..., SAMPLES - 1, goals) along paths (..., SAMPLES, 3), up to the moment before the end."""
    left = np.square(paths[..., :-1, None, :] - goals).sum(axis=-1) / (1 - _TIME[:-1, None])
    reach = np.square(paths[..., -1, :] - paths[..., 0, :]).sum(axis=-1)[..., None, None]
    log_odds = (left[..., :1, :] - left) / (2 * SLOPPINESS**2 * reach + 1e-12)
    return softmax(log_odds)


def legibility(paths: Array, others: Array) -> Array:
    """From 0 to 1, for paths that all end at one goal. `others` are (goals, 3)."""
    goals = np.vstack([paths.reshape(-1, 3)[-1], others])
    return np.asarray(np.average(beliefs(paths, goals)[..., 0], axis=-1, weights=1 - _TIME[:-1]))


def legible_paths(start: Array, goal: Array, others: Array) -> Array:
    """(paths, SAMPLES, 3), the most legible first and the straight one last. They bow to the side
    or upwards, and never below the straight line."""
    way = goal - start
    length, straight = float(np.linalg.norm(way)), start + np.outer(_TIME, way)
    if length < MIN_REACH:
        return straight[None]
    side = np.cross([0, 0, 1], way) if np.hypot(*way[:2]) > 1e-6 else np.array([0.0, 1, 0])
    across = np.cross(side, [0, 0, 1])
    # A reach from above is steep, so it can bow in any level direction.
    is_steep = abs(way[2]) > np.hypot(*way[:2])
    axes = np.array([side, across if is_steep else [0, 0, 1]])
    axes *= length / np.linalg.norm(axes, axis=1, keepdims=True)
    offsets = np.array([*itertools.product(SIDEWAYS, SIDEWAYS if is_steep else UPWARD)]) @ axes
    # Cubic Bézier curves, whose second control point has all of the first's offset, or less.
    early, late = 3 * _TIME * (1 - _TIME) ** 2, 3 * _TIME**2 * (1 - _TIME)
    bows = [np.einsum("t,pk->ptk", early + share * late, offsets) for share in (0, 0.5, 1)]
    paths = straight + np.concatenate(bows)
    lengths = np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(axis=1) / length
    gains = legibility(paths, others) - legibility(straight, others) - LENGTH_COST * (lengths - 1)
    better = [i for i in np.argsort(-gains) if gains[i] > 1e-3 and lengths[i] <= MAX_LENGTH]
    return np.concatenate([paths[better], straight[None]])
