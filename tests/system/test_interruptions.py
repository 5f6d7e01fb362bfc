"""Pauses, stops and a lost camera in the middle of other things, through the real daemon."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE, JOINTS, Daemon, wait_for
from tests.support.tabletop import ARM, LIFT, TAUGHT_AT, dip, item, joints_at
from tests.system.test_force import HOME, TABLE, wipe
from tests.system.test_motion import camera, teach_reaching

FAR_AWAY = np.array([0.3, -0.5, 0])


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
    for each in shared("skill.list"):
        shared("skill.forget", skill=each["skill"])
    shared.run("robot.move", positions=HOME_POSE, speed=4)
    return shared


def summary(robot, started):
    return robot("run.get", run=started["run"], ticks=False)


def pause(robot, started):
    robot("run.pause")
    wait_for(lambda: summary(robot, started)["paused"])


def hurry(robot, started):
    wait_for(lambda: robot.state == "moving" or summary(robot, started)["cause"])
    robot("run.speed", speed=10)
    return robot.finish(started)


def await_stale(robot, name):
    wait_for(lambda: robot("world.get")["objects"][name]["stale"])
