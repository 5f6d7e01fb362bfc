"""The whole arm among obstacles and objects, through the daemon."""

import time

import numpy as np
import pytest

from tests.daemon import HOME_POSE, Daemon, wait_for
from tests.planning.test_collision import COLLISIONS, KINEMATICS, TURN, joints_at, line, scene_of
from tutee import TuteeError
from tutee.planning.scene_model import with_opening

ON_THE_WAY = KINEMATICS.forward(HOME_POSE + 0.3 * TURN)[:3]
GOAL = HOME_POSE + 0.6 * TURN


@pytest.fixture(scope="module")
def shared():
    with Daemon("[workspace]\nfloor = 0.0") as daemon:
        daemon("robot.enable")
        yield daemon


@pytest.fixture
def robot(shared):
    world = shared("world.get")
    for name in world["obstacles"]:
        shared("world.clear", name=name)
    for name in world["objects"]:
        shared("world.forget", name=name)
    shared("robot.gripper", opening=1)
    shared.run("robot.move", positions=HOME_POSE, speed=4)
    return shared


def assert_clear(run, scene):
    assert not COLLISIONS.model(scene).collides(with_opening(np.array(run["measured"]), 1)).any()


def test_a_move_goes_round_an_object_and_asks_before_a_wide_detour(robot):
    robot("world.publish", name="cup", pose=ON_THE_WAY - [0, 0, 0.06], size=[0.08] * 3)
    run = robot.run("robot.move", positions=GOAL, speed=4)
    assert "round the object cup" in run["notes"][0]
    assert_clear(run, scene_of(cup={"centre": ON_THE_WAY - [0, 0, 0.02], "size": [0.08] * 3}))

    robot("world.forget", name="cup")
    wall = {"centre": ON_THE_WAY, "size": [0.4, 0.02, 0.5], "rotation": [0.99, 0, 0, 0.14]}
    robot("world.obstacle", name="wall", **wall)
    started = robot("robot.move", positions=HOME_POSE, speed=4)
    assert "round the obstacle wall" in robot.question()["text"]
    robot.assert_still(0.1)
    robot.answer("yes")
    run = robot.finish(started)
    assert run["outcome"] == "done"
    assert_clear(run, scene_of(wall=wall))


def test_a_stream_stops_short_of_a_box_and_can_leave_it(robot):
    box = {"centre": ON_THE_WAY, "size": [0.2, 0.02, 0.2], "rotation": [0.99, 0, 0, 0.14]}
    robot("world.obstacle", name="box", **box)
    opened = robot("stream.start", timeout=1)

    def aim(positions):
        return robot("stream.target", stream=opened["stream"], positions=positions)["blocked"]

    assert "would hit the obstacle box" in wait_for(lambda: aim(GOAL))
    for _ in range(30):
        aim(GOAL)
        time.sleep(0.01)
    wait_for(lambda: not aim(HOME_POSE) and np.abs(robot.positions - HOME_POSE).max() < 0.01)
    robot("stream.end", stream=opened["stream"])
    run = robot.finish(opened)
    assert run["outcome"] == "done"
    assert_clear(run, scene_of(box=box))


def test_a_load_that_the_hand_hides_is_not_taken_for_the_place_where_it_is_put(robot):
    robot.run("robot.move", positions=joints_at(0.6, 0, 0.015), speed=4)
    robot("world.publish", name="rod", pose=[0.6, 0, 0], size=[0.02, 0.02, 0.03])
    robot("robot.gripper", opening=0)
    wait_for(lambda: robot("world.get")["objects"]["rod"]["age"] > 1)
    robot("record.start")
    robot.run("robot.nudge", offset=[0, 0, 0.1], speed=4)
    robot("robot.gripper", opening=1)
    robot("world.publish", name="rod", pose=[0.6, 0, 0.1], size=[0.02, 0.02, 0.03])
    demo = robot("demo.get", demo=robot("record.finish", skill="shelve")["demo"])
    assert demo["objects"]["rod"][:3] == pytest.approx([0.6, 0, 0], abs=2e-3)
    robot("world.forget", name="rod")


def test_what_is_carried_is_checked_until_it_is_let_go(robot):
    robot.run("robot.move", positions=joints_at(0.6, 0, 0.015), speed=4)
    robot("world.publish", name="rod", pose=[0.6, 0, 0], size=[0.02, 0.02, 0.03])
    robot("robot.gripper", opening=0)
    assert robot("world.get")["carried"] == "rod"
    assert "carried rod would go below" in str(robot.refusal("robot.nudge", offset=[0, 0, -0.012]))
    for offset in ([0, 0, 0.03], [0, 0.05, 0], [0, 0, -0.03]):
        robot.run("robot.nudge", offset=offset, speed=4)
    robot("robot.gripper", opening=1)
    assert robot("world.get")["carried"] is None
    refusals = []
    for offset in ([0.06, 0, 0], [0, 0.06, 0]):
        try:
            robot.run("robot.nudge", offset=offset, speed=4)
            robot.run("robot.nudge", offset=-np.array(offset), speed=4)
        except TuteeError as error:
            refusals.append(str(error))
    assert len(refusals) == 1  # it leaves between the fingers, and not through one
    assert "finger would hit the object rod" in refusals[0]


def test_fingers_that_never_open_half_way_let_go_and_take_again(robot):
    robot.run("robot.move", positions=joints_at(0.6, 0, 0.015), speed=4)
    robot("world.publish", name="rod", pose=[0.6, 0, 0], size=[0.02, 0.02, 0.03], fixed=True)
    for opening, carried in ((0, "rod"), (0.45, None), (0, "rod")):
        robot("robot.gripper", opening=opening)
        assert robot("world.get")["carried"] == carried
        until = {"kind": "holding", "negated": not carried}
        waited = robot("macro.do", steps=[{"kind": "wait", "condition": until}])
        assert robot.finish(waited)["outcome"] == "done"
    robot("robot.gripper", opening=1)


def test_a_wipe_and_a_place_that_were_shown_may_touch_the_floor(robot):
    path = line((0.6, 0, 0.04), (0.6, 0, -0.003), (0.6, 0.08, -0.003))[::4]
    robot.run("robot.move", positions=path[0], speed=4)
    assert "floor" in str(robot.refusal("robot.move", positions=path[-1]))
    robot("robot.guide")
    robot("record.start")
    robot.guide_along({"time": np.linspace(0, 1, len(path)), "positions": path})
    robot("record.finish", skill="wipe")
    robot("place.remember", place="end")
    robot("robot.stop")
    robot.run("skill.play", skill="wipe")
    robot.run("robot.nudge", offset=[0, 0, 0.05], speed=4)
    robot.run("place.go", place="end", speed=4)
    robot.run("robot.nudge", offset=[0, 0, 0.05], speed=4)
    robot("world.obstacle", name="coin", centre=[0.6, 0.08, 0], radius=0.05, length=0.004)
    assert "coin" in str(robot.refusal("skill.play", skill="wipe"))


def test_obstacles_of_each_shape_outlast_a_restart(robot):
    shapes = {
        "box": {"centre": [1, 1, 1], "size": [0.1, 0.2, 0.3], "rotation": [0, 1, 0, 0]},
        "pole": {"centre": [1, -1, 1], "radius": 0.1, "length": 0.5},
    }
    for name, shape in shapes.items():
        robot("world.obstacle", name=name, **shape)
    for bad in ({}, {"length": 1}, {"radius": 1, "size": [1, 1, 1]}, {"size": [1, 0, 1]}):
        assert (
            robot.refusal("world.obstacle", name="box", centre=[0, 0, 0], **bad).code == "bad_input"
        )
    robot.restart()
    assert robot("world.get")["obstacles"] == shapes
    robot("robot.enable")
