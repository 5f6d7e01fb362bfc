from types import SimpleNamespace

import numpy as np
import pytest

from tests.robots import namespace
from tutee.errors import InputError
from tutee.robots import Reading, make_driver

pytest.importorskip("pylibfranka")


def test_it_has_no_default_address():
    with pytest.raises(InputError, match="host"):
        make_driver({"driver": "franka"})


def test_a_pylibfranka_that_aborts_in_a_reflex_is_refused(monkeypatch):
    monkeypatch.setattr("tutee.robots.franka.version", lambda _: "0.21.2")
    with pytest.raises(InputError, match=r"0\.21\.3"):
        make_driver({"driver": "franka", "host": "127.0.0.1"})


def test_braking_keeps_under_the_speed_that_the_robot_allows_near_its_stops():
    # libfranka's curve for each joint: speed <= sqrt(slope * distance to the stop) - offset.
    slope = np.array([12, 5.17, 7, 8, 34, 11, 34])
    offset = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])
    low_stop = np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196])
    high_stop = np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196])
    limits = make_driver({"driver": "franka", "host": "127.0.0.1"}).robot.limits
    speeds = np.linspace(0, limits.velocity, 200)
    braking = speeds**2 / (2 * np.array(limits.acceleration))
    for margin in (high_stop - limits.upper, limits.lower - low_stop):
        assert (speeds < np.sqrt(slope * (margin + braking)) - offset).all()


def test_effort_is_the_torque_on_the_arm_where_libfranka_gives_the_opposite():
    driver, reading = make_driver({"driver": "franka", "host": "127.0.0.1"}), Reading(7)
    state = SimpleNamespace(robot_mode=None, q=[0.0] * 7, tau_ext_hat_filtered=[2.0] * 7)
    driver._arm = SimpleNamespace(read_once=lambda: state)
    assert driver.read(reading)
    assert reading.effort == [-2.0] * 7


def test_a_simulator_that_copies_the_joints_torque_gives_no_effort():
    driver, reading = make_driver({"driver": "franka", "host": "127.0.0.1"}), Reading(7)
    state = SimpleNamespace(q=[0.0] * 7, tau_J=[2.0] * 7, tau_ext_hat_filtered=[2.0] * 7)
    driver._control = SimpleNamespace(readOnce=lambda: (state, 0.001))
    assert driver.read(reading)
    assert np.isnan(reading.effort).all()


def test_another_tool_is_another_identity():
    table = {"driver": "franka", "host": "127.0.0.1"}
    tools = ({}, {"hand": False}, {"tool": [0, 0, 0.2]})
    assert len({make_driver(table | tool).robot.identity for tool in tools}) == 3


@pytest.mark.timeout(600)
def test_against_franky_sim_in_a_network_of_its_own():
    namespace.run_cases("franka")
