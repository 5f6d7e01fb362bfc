"""The rules for a motion, on the built-in arm."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from msgspec import structs

from tests.daemon import HOME_POSE
from tests.world.refusals import refused
from tutee._native.collision import IGNORE
from tutee.config.settings import LimitSettings
from tutee.planning import JointGoal, Planner
from tutee.planning.carrying import CARRIED
from tutee.planning.collision import Circumstances, CollisionError
from tutee.planning.routing import FAR_DETOUR
from tutee.planning.scene_model import ANY_LINK, FLOOR, SceneElement, with_opening
from tutee.planning.stream_check import StreamCheck
from tutee.planning.taught_contacts import excuses, likely_touches, touches
from tutee.robots.builtin import BuiltinArm
from tutee.robots.description import RestRegion
from tutee.world import Scene
from tutee.world.scene import Box, Obstacle

ARM = BuiltinArm(BuiltinArm.Settings())
PLANNER = Planner(ARM.robot, ARM.body())
COLLISIONS, KINEMATICS = PLANNER.collisions, PLANNER.kinematics
DOWN = [0, 1, 0, 0]
TURN = np.eye(6)[0]


def joints_at(x, y, z):
    return KINEMATICS.solutions([x, y, z, *DOWN], HOME_POSE)[0]


def line(*places):
    corners = np.array(places, float)
    points = np.concatenate(np.linspace(corners[:-1], corners[1:], 50, axis=1))
    return KINEMATICS.follow(np.c_[points, np.tile(DOWN, (len(points), 1))], joints_at(*places[0]))[
        0
    ]


def scene_of(floor=None, objects=None, **obstacles):
    scene = Scene(lower=(None, None, floor)).with_objects(objects or {}, None)
    for name, shape in obstacles.items():
        scene.add_obstacle(name, Obstacle.checked(name, **shape))
    return scene


def check(path, scene, gripper=None, **given):
    return COLLISIONS.check(path, gripper, Circumstances(scene, **given))


def test_a_refusal_names_the_link_and_the_thing():
    lamp = {"centre": COLLISIONS.model(Scene()).body.hand_pose(HOME_POSE)[:3] * [0.5, 1, 1]}
    path = np.linspace(HOME_POSE - TURN, HOME_POSE + TURN, 2)
    with refused("collision", "link (forearm|upper.arm) would hit the obstacle lamp"):
        check(path, scene_of(lamp=lamp | {"radius": 0.02, "length": 3}))
    with refused("collision", "would hit the arm's own"):
        check(np.array([HOME_POSE, [0, 0, -2.2, 0, 0, 0]]), Scene())
    elbow_down = np.array([0, -2.4, 2.6, 0, 0, 0])
    assert KINEMATICS.forward(elbow_down)[2] > 0
    with refused("outside_workspace", "link (forearm|upper.arm) would go below the floor"):
        check(np.array([HOME_POSE, elbow_down]), scene_of(floor=0))


@pytest.mark.parametrize(
    ("heights", "is_free"),
    [
        ([-0.02, 0.05], True),
        ([-0.02, -0.01, -0.01], True),
        ([-0.02, -0.03, 0.05], False),
        ([-0.02, -0.005, -0.015], False),
        ([-0.02, 0.05, -0.005], False),
    ],
)
def test_an_arm_that_touches_may_go_no_deeper_and_not_return(heights, is_free):
    path = line(*[(0.6, 0.01 * step, 0.2 + z) for step, z in enumerate(heights)])
    table = scene_of(table={"centre": (0.7, 0, 0.1), "size": (0.4, 1, 0.2)})
    if is_free:
        check(path, table)
    else:
        with refused("collision"):
            check(path, table)


def test_the_small_steps_of_a_stream_do_not_add_up():
    stream, given = StreamCheck(COLLISIONS), Circumstances(scene_of(floor=0.2))
    path = line((0.6, 0, 0.199), (0.6, 0, 0.198))
    with refused("outside_workspace"):
        for here, goal in pairwise(path):
            stream.check(here, goal, given)
    assert KINEMATICS.forward(here)[2] > 0.1988
    stream.check(here, joints_at(0.6, 0, 0.21), given)


def test_what_was_shown_is_excused_only_from_what_it_touched_then():
    wipe = line((0.6, 0, 0.3), (0.6, 0, 0.197), (0.6, 0.3, 0.197), (0.6, 0.3, 0.3))
    excused = excuses(touches(PLANNER, wipe, None, Circumstances(scene_of(floor=0.2))))
    with refused("outside_workspace"):
        check(wipe, scene_of(floor=0.2))
    check(wipe, scene_of(floor=0.2), excused=excused)
    with refused("outside_workspace"):
        check(wipe, scene_of(floor=0.21), excused=excused)
    with refused("collision", "mug"):
        mug = {"centre": (0.6, 0.15, 0.2), "radius": 0.04}
        check(wipe, scene_of(floor=0.2, mug=mug), excused=excused)
    assert {each.thing for each in likely_touches(PLANNER, wipe, None, scene_of(0.2))} == {FLOOR}
    assert not likely_touches(PLANNER, wipe, None, scene_of(0.22))


@pytest.mark.parametrize("widest", [1.0, 0.45])
def test_an_object_is_carried_from_its_grasp_until_it_is_let_go(widest):
    rod = {"rod": Box((0.6, 0, 0.2, 1, 0, 0, 0), (0.4, 0.02, 0.03))}
    path = line(
        *[(0.6, 0, 0.3), (0.6, 0, 0.215), (0.6, 0, 0.3)],
        *[(0.6, 0.3, 0.3), (0.6, 0.3, 0.215), (0.6, 0.3, 0.3)],
    )
    gripper = np.repeat([widest, 0, 0, 0, widest], 50)
    after = check(path, scene_of(0.2, rod), gripper).after.scene
    assert after.carried is None
    assert after.objects["rod"].pose[:3] == pytest.approx((0.6, 0.3, 0.2), abs=1e-3)

    post = {"centre": (0.78, 0.15, 0.25), "radius": 0.01, "length": 0.1}
    check(path, scene_of(0.2, post=post), gripper)
    with pytest.raises(CollisionError, match="The carried rod would hit the obstacle post") as hit:
        check(path, scene_of(0.2, rod, post=post), gripper)
    assert hit.value.pair == (CARRIED, SceneElement("obstacle", "post"))
    wall = {"centre": (0.75, 0.315, 0.22), "size": (0.1, 0.02, 0.04)}  # it is set down only on top
    with refused("collision", "wall"):
        check(path, scene_of(0.2, rod, wall=wall), gripper)


def test_a_rest_pose_excuses_nothing_on_the_far_part_of_the_way_to_it():
    rest = joints_at(0.6, 0.4, -0.01)
    region = RestRegion(list(rest - 0.1), list(rest + 0.1), depth=0.025, folding=0.02)
    collisions = Planner(structs.replace(ARM.robot, rest=region), ARM.body()).collisions
    way, given = [(0.6, -0.4, 0.1), (0.6, 0.4, 0.1), (0.6, 0.4, -0.01)], Circumstances(scene_of(0))
    collisions.check(line(*way), None, given)
    with refused("outside_workspace"):
        collisions.check(line(way[0], (0.6, -0.4, -0.005), *way), None, given)


def box_at(x, y, z, size, hollow=False):
    return Box((x, y, z, 1, 0, 0, 0), size, hollow)


def grasp(scene, *place):
    return COLLISIONS.carrying.grasped(COLLISIONS.model(scene), joints_at(*place))


def test_fingers_do_not_take_what_they_only_stand_on():
    tray = scene_of(0, {"tray": box_at(0.6, 0, 0, (0.3, 0.3, 0.05), hollow=True)})
    assert grasp(tray, 0.6, 0, 0.008).carried is None
    rims = [grasp(tray, *rim, 0.03).carried for rim in ((0.6, 0.145), (0.745, 0))]
    assert "tray" in [carried and carried.name for carried in rims]


def test_an_object_can_be_lifted_from_the_thin_bottom_of_a_bin():
    objects = {
        "bin": box_at(0.6, 0, 0, (0.2, 0.2, 0.1), hollow=True),
        "cube": box_at(0.6, 0, 0.001, (0.03, 0.03, 0.03)),
    }
    path = line((0.6, 0, 0.02), (0.6, 0, 0.019), (0.6, 0, 0.2))
    scene = grasp(scene_of(0, objects), 0.6, 0, 0.02)
    assert scene.carried.name == "cube"
    assert not COLLISIONS.things_around(path[0], Circumstances(scene, opening=0))
    check(path, scene, opening=0)


def test_fingers_are_as_far_apart_as_what_they_hold():
    brick = {"brick": box_at(0.6, 0, 0.2, (0.06, 0.06, 0.03))}
    path, closed = line((0.6, 0, 0.215), (0.6, 0.1, 0.23)), np.zeros(50)
    empty, full = (check(path, scene_of(0.2, each), closed).after for each in ({}, brick))
    assert empty.opening == 0
    assert full.opening == pytest.approx(0.06 / 0.08, abs=0.07)


@pytest.mark.parametrize(("width", "is_free"), [(0.03, True), (0.2, False)])
def test_a_stream_lets_the_fingers_near_only_what_they_could_close_on(width, is_free):
    scene = scene_of(0, {"box": box_at(0.6, 0, 0, (width, width, 0.04))})
    stream, given = StreamCheck(COLLISIONS), Circumstances(scene, opening=0.4)
    path = line((0.6, 0, 0.06), (0.6, 0, 0.025))

    def follow():
        for here, goal in pairwise(path):
            stream.check(here, goal, given)

    if is_free:
        follow()
    else:
        with refused("collision", "finger would hit the object box"):
            follow()


@pytest.mark.parametrize("offset", [*np.eye(3) / 10, *-np.eye(3) / 10])
def test_the_tool_may_leave_the_middle_of_an_obstacle_in_any_direction(offset):
    tool = KINEMATICS.forward(HOME_POSE)
    step = PLANNER.move_tool(HOME_POSE, tool + np.r_[offset, 0, 0, 0, 0])
    scene = scene_of(ball={"centre": tool[:3], "radius": 0.5})
    stream, given = StreamCheck(COLLISIONS), Circumstances(scene)
    for here, goal in pairwise(PLANNER.plan(HOME_POSE, [step], scene).path[::10]):
        stream.check(here, goal, given)
    if offset.sum() > 0:
        with refused("collision", "ball"):
            ahead = scene_of(ball={"centre": tool[:3] + 2 * offset, "radius": 0.25})
            PLANNER.plan(HOME_POSE, [step], ahead)


def test_only_the_step_that_is_aimed_at_an_object_may_touch_it():
    first, second = joints_at(0.6, -0.2, 0.3), joints_at(0.6, 0.2, 0.3)
    scene = scene_of(objects={"jar": box_at(0.63, 0, 0.2, (0.05, 0.05, 0.15))})
    aimed = {(ANY_LINK, SceneElement("object", "jar")): IGNORE}
    there = replace(PLANNER.move_through(np.array([first, second])), excused=aimed)
    PLANNER.plan(first, [there], scene)
    with refused("collision", "jar"):
        PLANNER.plan(first, [there, PLANNER.move_through(np.array([second, first]))], scene)

    narrow = LimitSettings(lower=list(first - 0.01), upper=list(first + 0.01 + TURN))
    stiff = Planner(ARM.robot.tightened(narrow), ARM.body())
    with refused("collision", "jar"):
        stiff.plan(first, [JointGoal(first + 0.7 * TURN, excused=aimed)], scene)


def test_fingers_do_not_open_into_an_obstacle():
    here = joints_at(0.6, 0, 0.3)
    sides = {"a": (0.6, 0.04, 0.3), "b": (0.64, 0, 0.3)}
    posts = {name: {"centre": centre, "radius": 0.01} for name, centre in sides.items()}
    COLLISIONS.check_grip(here, 0.1, Circumstances(scene_of(**posts), opening=0))
    with refused("collision", "finger"):
        COLLISIONS.check_grip(here, 1, Circumstances(scene_of(**posts), opening=0))


def test_a_joint_move_goes_round_a_ball_with_room_to_spare():
    ball = {"centre": KINEMATICS.forward(HOME_POSE + 0.5 * TURN)[:3], "radius": 0.03}
    scene, goal = scene_of(ball=ball), [JointGoal(HOME_POSE + TURN)]
    plan = PLANNER.plan(HOME_POSE, goal, scene)
    assert plan.widest_route.avoids == SceneElement("obstacle", "ball")
    assert 0.02 < plan.widest_route.detour < FAR_DETOUR
    assert plan.path[-1] == pytest.approx(HOME_POSE + TURN)
    model = COLLISIONS.model(scene)
    assert not model.collides(with_opening(plan.path, 1), model.room(0.009)).any()
    assert np.array_equal(PLANNER.plan(HOME_POSE, goal, scene).path, plan.path)
    assert plan.seconds < 1.3 * PLANNER.plan(HOME_POSE, goal, Scene()).seconds


def test_a_straight_move_of_the_tool_never_detours():
    here, ball = joints_at(0.6, 0, 0.3), {"centre": (0.6, 0.15, 0.3), "radius": 0.01}
    step = PLANNER.move_tool(here, np.array([0.6, 0.3, 0.3, *DOWN]))
    with refused("collision", "ball"):
        PLANNER.plan(here, [step], scene_of(ball=ball))


def test_a_goal_with_no_route_is_refused():
    narrow = LimitSettings(lower=list(HOME_POSE - 0.05), upper=list(HOME_POSE + 0.05 + TURN))
    stiff = Planner(ARM.robot.tightened(narrow), ARM.body())
    pole = {"centre": KINEMATICS.forward(HOME_POSE + 0.5 * TURN)[:3], "radius": 0.05, "length": 4}
    with refused("collision", "pole.*no way round"):
        stiff.plan(HOME_POSE, [JointGoal(HOME_POSE + TURN)], scene_of(pole=pole))
