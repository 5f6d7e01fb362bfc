"""The planner with no daemon, and with another router or collision model."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE
from tests.support.lockstep import BUILTIN, J0
from tests.world.refusals import refused
from tutee.errors import InputError
from tutee.planning import Planner
from tutee.world import Scene
from tutee.world.scene import Obstacle

START, GOAL = HOME_POSE + J0, HOME_POSE + 1.2 * J0


def ball_at(joints, radius=0.05):
    scene = Scene()
    scene.add_obstacle(
        "ball", Obstacle.checked("ball", BUILTIN.kinematics().forward(joints)[:3], radius)
    )
    return scene


def test_it_names_the_obstacles_that_the_tool_is_inside():
    planner, scene = Planner(BUILTIN), ball_at(HOME_POSE)
    scene.add_obstacle("far", Obstacle.checked("far", (5, 5, 5), 1))
    assert planner.obstacles_touching(HOME_POSE + 0.01, scene) == ["ball"]
    assert planner.obstacles_touching(START, scene) == []


def test_the_way_to_a_step_is_the_routers_and_is_still_checked():
    over = HOME_POSE + np.array([0.5, -0.4, 0, 0, 0, 0])

    class Detour:
        def route(self, start, goal, scene):
            return np.array([start, over, goal])

    straight, detouring = Planner(BUILTIN), Planner(BUILTIN, router=Detour())
    steps, scene = [straight.move(START, GOAL)], ball_at(HOME_POSE + 0.5 * J0)
    with refused("collision"):
        straight.plan(HOME_POSE, steps, scene)
    plan = detouring.plan(HOME_POSE, steps, scene)
    assert (plan.legs, list(plan.path[-1])) == (2, pytest.approx(GOAL))
    with refused("collision"):
        detouring.plan(HOME_POSE, steps, ball_at(over))


def test_every_plan_passes_the_collision_model():
    class Fence:
        def check(self, path, scene, slack):
            if path[:, 0].max() > 1.1:
                raise InputError("The elbow would hit the fence.", "collision")

    planner = Planner(BUILTIN, collision=Fence())
    assert planner.plan(HOME_POSE, [planner.move(HOME_POSE, START)], Scene()).legs == 1
    with refused("collision", "fence"):
        planner.plan(HOME_POSE, [planner.move(START, GOAL)], Scene())
