"""A link's convex pieces hold all of it, and follow its bends."""

import numpy as np
import pytest

from tutee.world.shapes import cover_box, cover_capsule
from tutee.world.shapes.convex_pieces import DIRECTIONS, convex_pieces


def extent(spheres):
    return (DIRECTIONS @ spheres[:, :3].T + spheres[:, 3]).max(axis=1)


def test_a_straight_link_is_one_piece_and_a_bent_one_is_two():
    rod = cover_capsule(0.03, 0.4)
    assert len(convex_pieces(rod)) == 1
    across = np.add(rod[:, [2, 1, 0, 3]], [0.2, 0, 0.2, 0])
    pieces = convex_pieces(np.vstack([rod, across]))
    assert sorted(np.ptp(each[:, :3], axis=0).sum() for each in pieces) == pytest.approx([0.4, 0.4])


@pytest.mark.parametrize("seed", range(5))
def test_the_pieces_reach_as_far_as_the_spheres_in_every_direction(seed):
    random = np.random.default_rng(seed)
    boxes = [cover_box(random.uniform(0.02, 0.1, 3), max_spheres=100) for _ in range(3)]
    spheres = np.vstack([each + np.r_[random.uniform(-0.1, 0.1, 3), 0] for each in boxes])
    assert extent(np.vstack(convex_pieces(spheres))) == pytest.approx(extent(spheres))
