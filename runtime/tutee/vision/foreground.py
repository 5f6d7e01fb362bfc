"""Tells things from their surroundings when no empty table was shown.

Surroundings reach the picture's edge. A random walk between patches with like features soon gets
there from grass or a wall, but is held up within a thing.
"""

import cv2
import numpy as np

from tutee.vision.model import WIDTH, Floats

TEMPERATURE = 0.08  # of the cosine between two patches' features
GIVING_UP = 0.003  # the chance at each step, which bounds a walk's length
HELD_UP = 5.0  # times the usual length of a walk, from which a patch is of a thing
STEEPNESS = 8.0  # log odds for a walk that is twice as long as that


def without_surroundings(thing: Floats, features: Floats) -> Floats:
    """Lowers the log odds that pixels are things, in regions that reach the picture's edge."""
    numbers = np.asarray(cv2.connectedComponents((thing > 0).view(np.uint8))[1], np.int32)
    at_edge = np.zeros(numbers.max() + 1, bool)
    at_edge[numbers[[0, -1]]] = at_edge[numbers[:, [0, -1]]] = True
    at_edge[0] = False
    if not at_edge.any() or min(features.shape[1:]) < 3:
        return thing
    odds = STEEPNESS * (cv2.resize(_walks(features[-WIDTH:]), thing.shape[::-1]) / HELD_UP - 1)
    return np.where(at_edge[numbers], np.minimum(thing, odds), thing)


def _walks(features: Floats) -> Floats:
    """The steps from each patch to the edge, over their lower quartile."""
    patches = features.reshape(len(features), -1).T
    patches = patches / np.linalg.norm(patches, axis=1, keepdims=True)
    chances = np.exp((patches @ patches.T - 1) / TEMPERATURE)
    np.fill_diagonal(chances, 0)
    chances /= chances.sum(axis=1, keepdims=True)
    rows, columns = features.shape[1:]
    inner = np.arange(len(patches)).reshape(rows, columns)[1:-1, 1:-1].ravel()
    system = (1 + GIVING_UP) * np.eye(len(inner)) - chances[np.ix_(inner, inner)]
    steps = np.linalg.solve(system, np.ones(len(inner))).reshape(rows - 2, columns - 2)
    return np.pad(steps / np.quantile(steps, 0.25), 1, "edge").astype(np.float32)
