"""PlanningScene, judged by coal on the Panda's meshes."""

import numpy as np
import pytest

from tests.support.mesh_oracle import MeshOracle
from tests.support.planning_problems import (
    panda,
    panda_problems,
    random_obstacles,
    random_positions,
    set_obstacles,
)
from tutee.errors import TuteeError
from tutee.planning import PlanningScene


@pytest.fixture(scope="module")
def both():
    return PlanningScene(*panda()), MeshOracle(*panda())


def test_no_collision_is_missed_and_none_is_found_with_5_mm_clear(both):
    scene, oracle = both
    random = np.random.default_rng(0)
    for obstacles in ([], random_obstacles(oracle, random), panda_problems()[200]["obstacles"]):
        for each in both:
            set_obstacles(each, obstacles)
        positions = random_positions(oracle, random, 600)
        truth, found = oracle.collides(positions), scene.collides(positions)
        assert 10 < truth.sum() < 590
        assert found[truth].all()
        assert oracle.collides(positions[found & ~truth], clearance=0.005).all()


@pytest.mark.parametrize("index", [53, 153, 203, 303])
def test_a_route_joins_its_ends_within_the_limits_and_touches_nothing(both, index):
    scene, oracle = both
    problem = panda_problems()[index]
    for each in both:
        set_obstacles(each, problem["obstacles"])
    path = scene.plan(problem["start"], problem["goal"])
    assert path[[0, -1]] == pytest.approx(np.array([problem["start"], problem["goal"]]), abs=1e-6)
    assert ((path >= oracle.lower - 1e-6) & (path <= oracle.upper + 1e-6)).all()
    assert not oracle.path_collides(path, step=0.01)


def test_a_goal_inside_an_obstacle_is_refused_by_name_until_the_scene_is_cleared(both):
    scene, oracle = both
    problem = panda_problems()[0]
    scene.clear()
    scene.add_obstacle("crate", oracle.joint_places(problem["goal"])[-1], size=[0.1, 0.1, 0.1])
    with pytest.raises(TuteeError, match=r"goal, panda_\w+ touches .*crate"):
        scene.plan(problem["start"], problem["goal"])
    scene.clear()
    assert len(scene.plan(problem["start"], problem["goal"])) == 2


def test_a_route_is_refused_for_more_joints_than_the_search_holds(tmp_path):
    joint = (
        '<joint name="{0}" type="continuous"><parent link="{0}"/><child link="{1}"/>'
        '<origin xyz="0.1 0 0"/><axis xyz="0 0 1"/></joint>'
    )
    tip = '<collision><geometry><sphere radius="0.01"/></geometry></collision>'
    joints = "".join(joint.format(i, i + 1) for i in range(24))
    (tmp_path / "snake.urdf").write_text(f'<robot>{joints}<link name="24">{tip}</link></robot>')
    names = [str(i) for i in range(24)]

    scene = PlanningScene(tmp_path / "snake.urdf", names[:23])
    scene.add_obstacle("ball", [2.4, 0, 0], radius=0.05)
    assert len(scene.plan([-0.3] + [0] * 22, [0.3] + [0] * 22)) > 2
    with pytest.raises(TuteeError, match="up to 23 joints"):
        PlanningScene(tmp_path / "snake.urdf", names).plan(np.zeros(24), np.ones(24))
