"""Pauses, stops and a lost camera in the middle of other things, through the real daemon."""

from contextlib import suppress

import msgspec
import numpy as np
import pytest

from tests.daemon import HOME_POSE, Daemon, wait_for
from tests.support.builtin_wipe import HOME, TABLE, wipe
from tests.support.tabletop import ARM, LIFT, TAUGHT_AT, dip, item, joints_at
from tests.system.test_motion import teach_reaching
from tutee import TuteeError
from tutee.robots import make_driver

FAR_AWAY = np.array([0.3, -0.5, 0])
BODY = make_driver({"driver": "builtin"}).body()
LEFT = np.array([0, 0.02, 0])
TURN = np.eye(6)[0]
GOAL = HOME_POSE + 0.6 * TURN
WALL = {"centre": ARM.forward(GOAL)[:3], "size": [0.4, 0.02, 0.5], "rotation": [0.96, 0, 0, 0.29]}


@pytest.fixture(scope="module")
def shared():
    with Daemon() as daemon:
        daemon("robot.enable")
        yield daemon


@pytest.fixture
def robot(shared):
    shared("robot.stop")
    shared("sim.surfaces", surfaces=[])
    shared("sim.table", items=[])
    for name in shared("world.get")["objects"]:
        shared("world.forget", name=name)
    for name in shared("world.get")["obstacles"]:
        shared("world.clear", name=name)
    for each in shared("skill.list"):
        shared("skill.forget", skill=each["skill"])
    shared("robot.gripper", opening=1)
    shared.run("robot.move", positions=HOME_POSE, speed=4)
    return shared


def summary(robot, started):
    return robot("run.get", run=started["run"], ticks=False)


def pause(robot, started):
    robot("run.pause")
    wait_for(lambda: summary(robot, started)["paused"])


def lose_sight_of(robot, name, place):
    robot("world.publish", name=name, pose=place, age=5)


def test_a_wipe_that_is_paused_and_lifted_lands_again(robot):
    robot("demo.add", skill="wipe", **wipe())
    robot("sim.surfaces", surfaces=[{"point": [*HOME[:2], TABLE - 0.003]}])
    started = robot("skill.play", skill="wipe", speed=0.2)
    wait_for(lambda: robot.status["robot"]["force"][2] > 20)
    pause(robot, started)
    robot.run("robot.nudge", offset=[0, 0, 0.03], speed=4)
    robot("run.resume")
    robot.answer("yes")
    wait_for(lambda: robot.status["robot"]["force"][2] > 20 or summary(robot, started)["cause"])
    robot("robot.stop")
    run = robot.finish(started)
    assert run["cause"] == "stopped", run["reason"]
    assert ARM.forward(run["measured"])[:, 2].min() > TABLE - 0.003 - 0.004  # 40 N


@pytest.mark.parametrize("trouble", ["last seen", "jumped"])
def test_a_resume_does_not_move_towards_a_target_that_has_gone(robot, trouble):
    robot("world.publish", name="cup", pose=(cup := teach_reaching(robot)), fixed=True)
    started = robot("skill.play", skill="reach", speed=0.02)
    wait_for(lambda: summary(robot, started)["phase"])
    pause(robot, started)
    ticks = len(robot("run.get", run=started["run"])["time"])
    if trouble == "jumped":
        robot("world.publish", name="cup", pose=cup + np.array([0.06, 0, 0]), fixed=True)
    else:
        lose_sight_of(robot, "cup", cup)
    robot("run.resume")
    assert "the scene has changed: the cup" in robot.question()["text"]
    robot.answer("yes")
    assert trouble in robot.question()["text"]
    assert len(robot("run.get", run=started["run"])["time"]) == ticks


def test_a_yes_to_a_detour_starts_nothing_towards_a_target_that_has_gone(robot):
    robot("world.publish", name="cup", pose=(cup := teach_reaching(robot)), fixed=True)
    robot.run("robot.move", positions=GOAL + 0.3 * TURN, speed=4)
    robot("world.obstacle", name="wall", keep=False, **WALL)
    started = robot("skill.play", skill="reach")
    assert "round the obstacle wall" in robot.question()["text"]
    lose_sight_of(robot, "cup", cup)
    robot.answer("yes")
    assert "last seen" in robot.question()["text"]
    robot("world.publish", name="cup", pose=cup, fixed=True)
    robot.answer("yes")
    assert "round the obstacle wall" in robot.question()["text"]  # it has planned afresh
    assert summary(robot, started)["began_at"] is None


def picking(robot, speed, phase):
    robot("demo.add", skill="pick", **dip((0, 0, 0), 0))
    robot.run("robot.move", positions=joints_at(TAUGHT_AT + LIFT), speed=4)
    robot("world.publish", name="sample", pose=TAUGHT_AT, fixed=True)
    started = robot("skill.play", skill="pick", speed=speed)
    wait_for(lambda: summary(robot, started)["phase"] > phase)
    return started


def test_a_target_under_the_hand_may_be_hidden_but_not_gone(robot):
    started = picking(robot, speed=0.01, phase=0.001)
    lose_sight_of(robot, "sample", TAUGHT_AT)
    phase = summary(robot, started)["phase"]
    wait_for(lambda: summary(robot, started)["phase"] > phase + 0.003)
    robot("world.forget", name="sample")
    assert "last seen" not in robot.question()["text"]


def test_a_target_that_is_in_the_hand_may_be_gone(robot):
    started = picking(robot, speed=0.4, phase=0.7)
    robot("world.forget", name="sample")
    assert wait_for(lambda: summary(robot, started)["cause"]) == "done"


@pytest.mark.parametrize("is_on_the_arm", [False, True])
def test_an_obstacle_that_appears_stops_a_move_before_it_gets_there(robot, is_on_the_arm):
    started = robot("robot.move", positions=GOAL, speed=0.01)
    centre = ARM.forward(HOME_POSE if is_on_the_arm else GOAL)[:3]
    robot("world.obstacle", name="ball", centre=centre, radius=0.05, keep=False)
    assert wait_for(lambda: summary(robot, started)["cause"]) == "obstacle"
    assert ("is where the arm is" in summary(robot, started)["reason"]) == is_on_the_arm


def test_an_obstacle_on_the_arm_ends_a_wait(robot):
    started = robot("macro.do", steps=[{"kind": "wait", "seconds": 50}])
    robot("world.obstacle", name="ball", centre=FAR_AWAY, radius=0.05, keep=False)
    assert summary(robot, started)["outcome"] == "running"
    robot("world.obstacle", name="ball", centre=HOME[:3], radius=0.05, keep=False)
    assert "is where the arm is" in summary(robot, started)["reason"]


def test_an_obstacle_that_comes_during_a_question_is_left_slowly_and_only_after_a_yes(robot):
    started = robot("macro.do", steps=[{"kind": "move", "direction": "right", "distance": 0.26}])
    assert "long way" in robot.question()["text"]
    robot("world.obstacle", name="ball", centre=HOME[:3] + LEFT, radius=0.05, keep=False)
    robot.answer("yes")
    assert "Go slowly out" in robot.question()["text"]
    robot.answer("yes")
    tool = ARM.forward(robot.finish(started)["commanded"])[:, :3]
    speeds = 1000 * np.linalg.norm(np.diff(tool, axis=0), axis=1)
    assert speeds[np.linalg.norm(tool[1:] - HOME[:3], axis=1) < 0.005].max() < 0.05
    assert speeds.max() > 0.06


def test_an_obstacle_that_only_grazes_the_arm_does_not_stop_a_stream(robot):
    opened = robot("stream.start", timeout=1)

    def is_over_or_there():
        with suppress(TuteeError):  # a loaded machine has let it go stale
            robot("stream.target", stream=opened["stream"], positions=HOME_POSE + 0.2 * TURN)
            return robot.positions[0] > 0.19
        return True

    wait_for(is_over_or_there)
    spheres = np.vstack([*BODY.placed_spheres([*robot.positions, 1]).values()])
    *top, radius = spheres[np.argmax(spheres[:, 0] + spheres[:, 3])]  # the furthest forward
    centre = top + (radius + 0.02 - 0.006) * np.eye(3)[0]
    robot("world.obstacle", name="ball", centre=centre, radius=0.02, keep=False)
    assert "ball" not in robot.finish(opened)["reason"]


@pytest.mark.parametrize("widest", [1.0, 0.49])  # the load holds the fingers at 0.4
def test_a_load_that_a_stop_left_in_the_gripper_is_not_dropped_unasked(robot, widest):
    shown = dip((0, 0, 0), 0)
    robot("demo.add", skill="pick", **shown | {"gripper": widest * shown["gripper"]})
    robot.run("robot.move", positions=joints_at(TAUGHT_AT), speed=4)
    robot("sim.table", items=msgspec.to_builtins([item("cube", 0.5, 0), item("can", 0.5, 0.06)]))
    robot("robot.gripper", opening=0)
    wait_for(lambda: robot.status["robot"]["grip"] == "grasped")
    started = robot("robot.nudge", offset=LIFT, speed=0.01)
    robot("robot.stop")
    robot.finish(started)
    robot("skill.play", skill="pick", at="can")
    assert "still holds something" in robot.question()["text"]
    robot.answer("no")
    assert robot.status["robot"]["gripper"] < 0.5
