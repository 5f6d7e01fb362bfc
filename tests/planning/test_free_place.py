import numpy as np
import pytest

from tutee.planning.free_place import is_inside, shift_to_free_place
from tutee.world import poses
from tutee.world.scene import Box

CUBE, NO_HAND = (0.04,) * 3, np.zeros((0, 4))


def within(container, x, y, z=0.005):
    return Box(tuple(poses.compose(container.pose, [x, y, z, 1, 0, 0, 0])), CUBE)


def turned_bin(side, yaw=0.0):
    return Box((0.5, 0.1, 0, *poses.from_rotation_vectors([0, 0, yaw])), (side, side, 0.06), True)


@pytest.mark.parametrize("seed", range(20))
def test_a_load_goes_into_the_container_and_into_nothing_there(seed):
    random = np.random.default_rng(seed)
    container = turned_bin(side := random.uniform(0.1, 0.3), random.uniform(-3, 3))
    places = random.uniform(-1, 1, (random.integers(1, 6), 2)) * (side / 2 - 0.025)
    contents, load = [within(container, *place) for place in places], within(container, 0, 0)
    shift = shift_to_free_place(load, NO_HAND, container, contents)
    x, y, z = poses.transform(poses.invert(container.pose), load.pose[:3] + shift)
    assert max(abs(x), abs(y)) < side / 2 - 0.02
    assert z > 0.045 or np.abs(places - (x, y)).max(axis=1).min() > 0.03


def test_the_fingers_need_room_too_and_a_full_bin_is_filled_upwards():
    container = turned_bin(0.16)
    load = within(container, 0, 0)
    fingers = np.array([[0.5, 0.1 + side, 0.02, 0.01] for side in (-0.04, 0.04)])
    x, y, z = np.abs(shift_to_free_place(load, fingers, container, [load]))
    assert (x > 0.04, y < 0.01, z) == (True, True, 0)
    pile = [load, within(container, 0, 0, 0.045)]
    assert shift_to_free_place(load, fingers, turned_bin(0.1), pile) == pytest.approx([0, 0, 0.084])


def test_what_is_beside_a_container_or_under_it_is_not_inside():
    container = turned_bin(0.16)
    assert not is_inside(within(container, 0.1, 0), container)
    assert not is_inside(within(container, 0, 0, -0.04), container)
