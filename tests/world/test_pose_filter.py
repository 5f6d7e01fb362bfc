import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.object_demos import on_table
from tutee.world import World, poses
from tutee.world.pose_filter import PoseFilter

PLACE = on_table(0.5, 0.1, 0.3)


def jittered(pose, random):
    turn = poses.from_rotation_vectors(random.normal(0, 0.03, 3))
    return np.r_[random.normal(pose[:3], 0.003), poses.multiply(turn, pose[3:])]


@pytest.mark.parametrize("seed", range(3))
def test_jitter_is_averaged_and_a_move_is_followed_at_once(seed):
    random = np.random.default_rng(seed)
    steady = PoseFilter(jittered(PLACE, random))
    changes = [steady.add(jittered(PLACE, random)) for _ in range(100)]
    metres, radians = poses.distance(steady.pose, PLACE)
    assert (metres < 0.003, radians < 0.03, sum(changes[40:]) < 6) == (True, True, True)
    for _ in range(2):
        steady.add(jittered(on_table(0.54, 0.1, 0.3), random))
    assert steady.pose[0] == pytest.approx(0.54, abs=0.008)


def test_exact_sightings_are_followed_exactly():
    steady = PoseFilter(PLACE, sightings=[PLACE] * 10)
    for step in range(1, 20):
        steady.add(pose := on_table(0.5 + 0.002 * step, 0.1, 0.3 + 0.02 * step))
        assert steady.pose == pytest.approx(pose)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(yaw=st.floats(-7, 7), near=st.floats(-7, 7), symmetry=st.integers(0, 8))
def test_the_nearest_equivalent_turn_looks_the_same_and_none_is_nearer(yaw, near, symmetry):
    pose, near = on_table(1, 2, yaw), on_table(0, 0, near)
    found = poses.nearest_equivalent(pose, near, symmetry)
    assert found[:3] == pytest.approx(pose[:3])
    if symmetry != 1:
        assert poses.distance(found, near)[1] <= (np.pi / symmetry if symmetry else 0) + 1e-6
    turns = poses.distance(found, pose)[1] * symmetry / (2 * np.pi)
    assert turns == pytest.approx(round(turns), abs=1e-6)


def test_a_symmetric_object_that_is_seen_in_another_of_its_turns_has_not_jumped():
    world, random = World(), np.random.default_rng(0)
    for frame in range(30):
        pose = jittered(on_table(0.5, 0.1, np.pi / 2 * random.integers(4)), random)
        world.publish("cube", pose, frame / 30, symmetry=4, size=[0.04] * 3)
    world.locate("cube", 1, steady_since=0)
    assert world.steady("cube", 1)[:3] == pytest.approx([0.5, 0.1, 0], abs=0.002)
    assert world.box("cube").pose[:3] == pytest.approx([0.5, 0.1, 0], abs=0.002)
