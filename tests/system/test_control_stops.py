"""What the control process does at a stop, a pause or a freeze, through the real daemon."""

import os
import signal
import time
from contextlib import contextmanager, suppress
from threading import Thread

import numpy as np
import pytest

from tests.daemon import HOME_POSE, JOINTS, Daemon, assert_within_limits, smooth, sweep, wait_for
from tutee import Client, TuteeError
from tutee.robots import make_driver

FAR = HOME_POSE + np.array([3.0, 0, 0, 0, 0, 0])
KINEMATICS = make_driver({"driver": "builtin"}).robot.kinematics()


@contextmanager
def frozen(process_id):
    os.kill(process_id, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process_id, signal.SIGCONT)


def opening(daemon):
    return daemon.status["robot"]["gripper"]


def interrupt_closing(daemon, close, interrupt):
    """Interrupts the first half of a stroke. That is brief, so it may take several tries."""
    for _ in range(20):
        daemon("robot.stop")
        daemon("robot.enable")
        daemon("robot.gripper", opening=1)
        started = close()
        deadline = time.monotonic() + 2
        while opening(daemon) > 0.98 and time.monotonic() < deadline:
            pass
        with suppress(TuteeError):  # it is over already
            interrupt()
            if 0.5 < opening(daemon) < 1:
                return started
    raise AssertionError("the fingers were never caught in time")


def close_in_the_background(daemon):
    def close():
        with Client(daemon.home, timeout=20) as client, suppress(TuteeError):
            client.call("robot.gripper", opening=0)

    Thread(target=close).start()


def test_control_that_was_frozen_in_a_motion_does_not_carry_on(robot):
    control = robot.status["processes"]["control"]
    started = robot.under_way("robot.move", positions=FAR, speed=0.5)
    with frozen(control):
        time.sleep(0.8)
        frozen_at = robot.positions
    run = robot.finish(started)
    assert run["outcome"] == "fault"
    assert "control process" in run["reason"]
    if robot.status["processes"]["control"] == control:  # on a slow machine, it was replaced
        assert np.abs(robot.positions - frozen_at).max() < 0.02
    wait_for(lambda: robot.state != "moving")
    robot.assert_still()


def test_a_motion_that_was_asked_of_frozen_control_never_begins(robot):
    control = robot.status["processes"]["control"]
    os.kill(control, signal.SIGSTOP)
    thaw = Thread(target=lambda: (time.sleep(1.0), os.kill(control, signal.SIGCONT)))
    thaw.start()
    with suppress(TuteeError):
        assert robot.finish(robot("robot.move", positions=FAR))["outcome"] != "done"
    thaw.join()
    assert np.abs(robot.positions - HOME_POSE).max() < 1e-6


def test_a_stop_halts_closing_fingers(robot):
    interrupt_closing(robot, lambda: close_in_the_background(robot), lambda: robot("robot.stop"))
    time.sleep(0.4)
    assert opening(robot) > 0.4


def test_a_silent_service_halts_closing_fingers():
    def silence():
        with frozen(daemon.process.pid):
            time.sleep(0.4)

    with Daemon("[control]\nwatchdog = 0.05") as daemon:
        for _ in range(20):
            # So short a watchdog also fires of itself on a busy machine.
            with suppress(TuteeError):
                interrupt_closing(daemon, lambda: close_in_the_background(daemon), silence)
                break
        wait_for(lambda: daemon.state == "fault")
        assert 0.5 < opening(daemon) < 1


def test_a_pause_holds_a_skills_fingers_and_resuming_closes_them(robot):
    demo = sweep(1.5)
    robot("demo.add", skill="pick", **demo, gripper=np.where(demo["time"] < 0.3, 1.0, 0.0))
    started = interrupt_closing(
        robot, lambda: robot("skill.play", skill="pick"), lambda: robot("run.pause")
    )
    wait_for(lambda: robot.state == "holding")
    time.sleep(0.3)
    assert opening(robot) > 0.4
    robot("run.resume")
    assert robot.finish(started)["outcome"] == "done"
    wait_for(lambda: opening(robot) < 0.05)


@pytest.mark.parametrize("method", ["robot.stop", "robot.disable"])
def test_a_level_wipe_that_is_stopped_stays_above_the_table(robot, method):
    share = smooth(np.linspace(0, 1, 200))
    poses = np.tile(KINEMATICS.forward(HOME_POSE), (200, 1))
    poses[:, 0] -= np.sign(poses[0, 0]) * 0.3 * np.sin(np.pi * share)
    joints, _ = KINEMATICS.follow(poses, HOME_POSE)
    robot("demo.add", skill="wipe", names=JOINTS, time=np.linspace(0, 1, 200), positions=joints)
    whole = KINEMATICS.forward(robot.run("skill.play", skill="wipe")["commanded"])[:, 2]
    for delay in (0.05, 0.15, 0.45):
        robot("robot.enable")
        robot.run("robot.move", positions=HOME_POSE, speed=2)
        started = robot.under_way("skill.play", skill="wipe")
        time.sleep(delay)
        robot(method)
        commanded = robot.finish(started)["commanded"]
        assert_within_limits(commanded, robot.status["robot"]["limits"])
        heights = KINEMATICS.forward(commanded)[:, 2]
        assert whole.min() - 1e-3 < heights.min() <= heights.max() < whole.max() + 1e-3
