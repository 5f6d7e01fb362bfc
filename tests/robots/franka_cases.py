"""Conformance, and what only the Franka does. test_franka.py runs this in a namespace."""

import signal

import numpy as np
import pytest

from tests.daemon import wait_for
from tests.robots.test_conformance import *  # noqa: F403


def swing(daemon):
    return daemon.under_way("robot.move", positions=daemon.positions + np.eye(7)[0], speed=4)


def test_it_is_told_its_settings_and_left_alone_while_it_is_disabled(rig):
    rig.daemon("robot.disable")
    rig.assert_still()
    facts = rig.ask("facts")
    assert not facts["controlled"]
    assert facts["payload"] == 0.02
    assert "33.0, 33.0, 33.0, 20.0" in facts["thresholds"]
    assert rig.daemon.tool[:3] == pytest.approx(facts["tool"][12:15], abs=1e-3)


def test_the_loop_runs_on_through_a_grasp_of_bounded_force(rig):
    rig.grip(1)
    before = rig.daemon.status["loop"]["ticks"]
    assert rig.grip(0)["grip"] == "empty"
    assert rig.daemon.status["loop"]["ticks"] - before > 200
    assert rig.ask("facts")["force"] == 15


def test_a_stop_halts_a_grasp_that_has_passed_its_target(rig):
    rig.grip(1)
    assert 0.1 < rig.stop_in_mid_stroke(goal=0.49, below=0.46) < 0.46


def test_enable_recovers_from_a_reflex_in_which_the_robot_rejects_a_stop(rig):
    control = rig.daemon.status["processes"]["control"]
    started = swing(rig.daemon)
    rig.ask("hinder", "kReflex")
    assert "cartesian_reflex" in rig.daemon.finish(started)["reason"]
    assert rig.daemon("robot.enable")["state"] == "holding"
    assert rig.daemon.status["processes"]["control"] == control
    rig.assert_still()


def test_enable_recovers_once_the_stop_button_is_released(rig):
    rig.ask("hinder", "kUserStopped")
    wait_for(lambda: rig.daemon.state == "fault")
    for text in (rig.daemon.status["reason"], str(rig.daemon.refusal("robot.enable"))):
        assert all(cause in text for cause in ("stop button", "Programming", "Watchman"))
    rig.ask("hinder", None)
    assert rig.daemon("robot.enable")["state"] == "holding"


def test_torques_never_step_by_more_than_the_robot_allows(rig):
    swing(rig.daemon)
    rig.daemon("robot.stop")
    rig.daemon("robot.guide")
    assert 0 < rig.ask("facts")["torque_step"] < 1


def test_a_pulled_cable_is_a_fault(rig):
    rig.server.send_signal(signal.SIGSTOP)
    wait_for(lambda: rig.daemon.state == "fault")
    rig.server.send_signal(signal.SIGCONT)
    rig.enable_soon()
    rig.assert_still()
