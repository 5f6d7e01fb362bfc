from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.world.refusals import refused
from tutee.planning.collision import check_points
from tutee.world import Scene
from tutee.world.scene import Obstacle


@pytest.fixture
def scene():
    scene = Scene(lower=(None, None, 0), upper=(1, None, None))
    scene.add_obstacle("vase", Obstacle.checked("vase", (0.5, 0, 0.3), 0.1))
    return scene


def test_an_obstacle_between_two_points_is_named_and_placed(scene):
    with refused("collision", r"vase at \(0.500, 0.050, 0.300\)"):
        check_points([[0, 0.05, 0.3], [0.9, 0.05, 0.3]], scene)
    check_points([[0, 0.11, 0.3], [0.9, 0.11, 0.3], [0.9, 0.11, 0.3]], scene)


def test_the_workspace_holds_only_on_the_sides_it_has(scene):
    check_points([[0, 0, 0], [-9, 9, 9]], scene)
    with refused("outside_workspace", "below the floor"):
        check_points([[0, 0, 0.1], [0, 0, -0.01], [0, 0, 0.1]], scene)
    with refused("outside_workspace", "x = 1 m"):
        check_points([[0, 0, 1], [1.1, 0, 1]], scene)


@pytest.mark.parametrize(
    ("heights", "allowed"),
    [
        ([-0.1, -0.1, -0.05, 0.2], True),
        ([-0.1, -0.11, 0.2], False),
        ([-0.1, 0.2, -0.05], False),
        (np.linspace(-0.1, -0.2, 100_000), False),  # each step alone is within the slack
    ],
)
def test_a_tool_below_the_floor_may_only_rise(scene, heights, allowed):
    with nullcontext() if allowed else refused("outside_workspace"):
        check_points(np.outer(heights, [0, 0, 1]), scene)


def test_a_tool_inside_an_obstacle_may_back_out_but_not_push_through(scene):
    check_points([[0.45, 0, 0.3], [0.2, 0, 0.3]], scene)
    with refused("collision"):
        check_points([[0.45, 0, 0.3], [0.8, 0, 0.3]], scene)


@pytest.mark.parametrize(
    ("place", "code"), [((0, 0, -0.01), "outside_workspace"), ((0.5, 0.01, 0.37), "collision")]
)
def test_with_no_slack_a_tool_cannot_creep_deeper(scene, place, code):
    up = np.array([0, 0, 1e-9])
    check_points([place, place, place + up], scene, slack=0)
    with refused(code):
        check_points([place, place - up], scene, slack=0)


@given(st.integers(0, 2**32 - 1))
def test_the_check_agrees_with_dense_sampling(seed):
    points = np.random.default_rng(seed).uniform(-1, 1, (4, 3))
    nearest = np.linalg.norm(np.linspace(points[:-1], points[1:], 2000), axis=2).min()
    assume(np.linalg.norm(points[0]) > 0.5 and abs(nearest - 0.5) > 0.001)
    scene = Scene()
    scene.add_obstacle("ball", Obstacle.checked("ball", (0, 0, 0), 0.5))
    with nullcontext() if nearest > 0.5 else refused("collision"):
        check_points(points, scene)


def test_nan_never_passes(scene):
    with refused("bad_input"):
        check_points([[0, 0, 1], [0, 0, np.nan]], scene)
