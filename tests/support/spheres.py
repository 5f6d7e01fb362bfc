"""Plain geometry on a `Body` and its spheres, written apart from the collision kernel."""

import numpy as np
from scipy.spatial import KDTree


def contains(spheres, points):
    """Whether each point is in some sphere. A fourth coordinate makes all the radii equal."""
    largest = spheres[:, 3].max()
    tree = KDTree(np.column_stack([spheres[:, :3], np.sqrt(largest**2 - spheres[:, 3] ** 2)]))
    return tree.query(np.column_stack([points, np.zeros(len(points))]))[0] <= largest + 1e-9


def surface_points(spheres, count=3000):
    """Points on the spheres, whether or not another sphere hides them."""
    random = np.random.default_rng(0)
    chosen, ways = random.choice(spheres, count), random.normal(size=(count, 3))
    return chosen[:, :3] + chosen[:, 3:] * ways / np.linalg.norm(ways, axis=1, keepdims=True)


def points_on(triangles, count=3000):
    """Every corner, and points scattered on the faces."""
    random = np.random.default_rng(0)
    weights = random.dirichlet([0.5] * 3, count)
    scattered = np.einsum("nc,ncd->nd", weights, random.choice(triangles, count))
    return np.vstack([np.unique(triangles.reshape(-1, 3), axis=0), scattered])


def touching(body, positions):
    """The names of the pairs of parts that must keep apart, and do not."""
    placed = list(body.placed_spheres(positions).values())
    pairs = [(i, j) for i, j in body.pairs if _overlap(placed[i], placed[j])]
    return [(body.parts[i].name, body.parts[j].name) for i, j in pairs]


def _overlap(first, second):
    low, high = (second[:, :3] - second[:, 3:]).min(0), (second[:, :3] + second[:, 3:]).max(0)
    first = first[np.linalg.norm(first[:, :3] - first[:, :3].clip(low, high), axis=1) < first[:, 3]]
    gaps = np.linalg.norm(first[:, None, :3] - second[:, :3], axis=2) - first[:, 3:] - second[:, 3]
    return bool((gaps < 0).any())
