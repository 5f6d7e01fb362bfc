import numpy as np
import pytest

from tests.world.refusals import refused
from tutee.world import Scene
from tutee.world.scene import MAX_OBSTACLES, Obstacle


@pytest.fixture
def scene():
    scene = Scene(lower=(None, None, 0), upper=(1, None, None))
    scene.add_obstacle("vase", Obstacle.checked("vase", (0.5, 0, 0.3), 0.1))
    return scene


def test_a_removed_obstacle_is_gone(scene):
    scene.remove_obstacle("vase")
    assert scene.describe() == {"lower": [None, None, 0], "upper": [1, None, None], "obstacles": {}}
    with refused("unknown_obstacle"):
        scene.remove_obstacle("vase")


def test_nan_is_refused(scene):
    with refused("bad_input"):
        scene.add_obstacle("ghost", Obstacle.checked("ghost", (0, 0, 0), np.nan))
    with refused("bad_input"):
        Scene(lower=(0, 0, np.nan))


def test_obstacles_are_bounded(scene):
    for number in range(MAX_OBSTACLES - 1):
        scene.add_obstacle(str(number), Obstacle.checked(str(number), (0, 0, 0), 1))
    scene.add_obstacle("vase", Obstacle.checked("vase", (0, 0, 0), 1))
    with refused("full"):
        scene.add_obstacle("one more", Obstacle.checked("one more", (0, 0, 0), 1))
