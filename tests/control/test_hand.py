"""What the tick does when a hand holds the arm, pulls it away or lets it go."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE
from tests.support.lockstep import BACK, FAR, J0, Lockstep, dashing, enabled
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State


def test_a_brief_hold_pauses_the_phase_and_the_run_goes_on():
    arm = dashing(speed=1)
    arm.run(1500)
    arm.push(0.8, arm.measured[-1])
    phase = arm.run(400)["phase"]
    assert arm.run(350)["phase"] == phase > 0
    assert arm.last["held"]
    assert abs(arm.commanded[-1, 5] - arm.measured[-1, 5]) < 1e-9  # it leans only along its path
    assert arm.commanded[-1, 1] > arm.measured[-1, 1]
    assert np.abs(arm.last["effort"][:6]).max() > 1
    assert np.abs(arm.commanded - arm.measured)[1:].max() < 0.08
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)


def test_an_arm_caught_at_speed_does_not_lunge_when_let_go():
    arm = dashing(speed=4)
    arm.push(0.6, arm.measured[-1])
    arm.run(550)
    assert np.abs(arm.commanded[-1] - arm.measured[-1]).max() < 0.035
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert np.abs(np.diff(arm.measured, axis=0)).max() / 0.001 < 3
    arm.assert_within_limits()


def test_an_arm_that_is_let_go_returns_gently_to_its_path():
    arm = dashing(speed=4)
    arm.run(200)
    arm.push(0.7, arm.measured[-1])
    arm.run(700)
    let_go = len(arm.commanded)
    assert not arm.run(1500)["held"]
    returning = np.concatenate(arm.history)["held"][let_go:] == 1
    assert 0.3 < np.median(arm.speeds[let_go - 1 :][returning]) < 0.5
    assert arm.speeds[let_go - 1 :][returning].max() < 0.7


@pytest.mark.parametrize("goal", [FAR, BACK])
@pytest.mark.parametrize("speed", [0.2, 1, 4])
def test_a_long_hold_ends_the_run_and_letting_go_moves_nothing(speed, goal):
    arm = dashing(speed, goal)
    arm.run(round(1000 / speed))
    arm.push(4, held_at := arm.measured[-1])
    arm.run(2000)
    assert arm.ending == (State.HOLDING, Event.HELD)
    arm.run(3000)
    assert np.abs(arm.measured[-1] - held_at).max() < 0.005
    arm.assert_within_limits()
    assert arm.move(HOME_POSE, 4)
    assert not arm.run(1)["held"]


def test_an_arm_that_is_caught_as_it_stops_does_not_lunge_when_let_go():
    arm = enabled()
    for goal, after in ((FAR, 0), (BACK, 40)):
        arm.move(goal, speed=4)
        arm.run(700)
        arm.link.stop()
        arm.run(after)
        arm.tick(1000, held_at := arm.measured[-1])
        assert arm.ending == (State.HOLDING, Event.STOPPED)
        assert np.abs(arm.commanded[-1] - held_at).max() < 0.001
    arm.assert_within_limits()


def test_a_stop_gives_way_to_a_light_hold_unless_the_readings_have_ended():
    for is_silent in (False, True):
        arm = enabled()
        arm.stream()
        arm.tick(600, HOME_POSE + 0.04 * J0)
        arm.tick(100, held_at := arm.commanded[-1] + 0.02 * J0)
        arm.link.stop()
        arm.tick(90 if is_silent else 500, None if is_silent else held_at)
        assert arm.ending == (State.HOLDING, Event.STOPPED)
        assert (np.abs(arm.commanded[-1] - held_at).max() > 0.01) == is_silent


def test_at_speed_it_brakes_before_it_yields():
    arm = dashing(speed=4)
    arm.run(200)
    arm.push(2, arm.measured[-1] - 0.5 * J0)
    assert arm.run_to_rest() == (State.GUIDING, Event.TAKEN)
    ticks = np.concatenate(arm.history)
    assert np.ptp(ticks[ticks["state"] == State.MOVING]["clock"][-2:]) < 1e-5


def test_a_stop_does_not_follow_an_arm_that_sags():
    arm = dashing(speed=1)
    arm.link.stop()
    stopped_at = arm.commanded[-1]
    for _ in range(100):
        arm.tick(10, arm.commanded[-1] - 0.05 * J0)
    assert arm.ending == (State.HOLDING, Event.STOPPED)
    assert np.abs(arm.commanded[-1] - stopped_at).max() < 0.1


def test_an_arm_that_is_held_beyond_its_range_still_comes_to_rest():
    arm = dashing(1, HOME_POSE + 0.3 * J0, floats=False, upper=[0.31] + [3.0] * 5)
    arm.push(5, HOME_POSE + 0.5 * J0)
    assert arm.run_to_rest() == (State.HOLDING, Event.HELD)  # one that would drop never yields
    arm.assert_within_limits()


def test_a_hold_begins_at_the_tolerance_and_ends_at_half_of_it():
    arm = enabled()
    arm.stream()
    held = [arm.tick(600, HOME_POSE + off * J0)["held"] for off in (0.02, 0.035)]
    assert held == [False, True]
    for _ in range(100):
        arm.tick(10, arm.commanded[-1] + 0.02 * J0)
    assert arm.last["cause"] == Event.HELD


@pytest.mark.parametrize("pull", [0.3, -0.3])
@pytest.mark.parametrize("joint", [0, 5])
def test_it_yields_to_a_hand_that_pulls_it_away(joint, pull):
    arm = dashing(speed=1)
    arm.push(2, pulled_to := arm.measured[-1] + pull * np.eye(6)[joint])
    assert arm.run_to_rest() == (State.GUIDING, Event.TAKEN)
    arm.run(3000)
    assert np.abs(arm.measured[-1] - pulled_to).max() < 1e-3


def test_a_simulated_hand_lets_go_when_the_arm_takes_over():
    arm = Lockstep()
    for takes_over in (lambda: arm.order(Opcode.ENABLE), lambda: arm.move(FAR)):
        arm.push(5, HOME_POSE)
        assert takes_over()
        assert arm.loop.command.hand is None
    arm.push(5, HOME_POSE)
    arm.link.stop()
    arm.run_to_rest()
    assert arm.loop.command.hand is not None


@pytest.mark.parametrize(("ticks", "ending"), [(900, Event.ARRIVED), (1400, Event.HELD)])
def test_the_hold_of_a_slow_motion_is_timed_from_its_beginning(ticks, ending):
    arm = enabled()
    arm.move(HOME_POSE + np.array([0.3, 0, 0, 0, 0, 0]), speed=0.075)
    while arm.run(100)["measured"][0] < 0.1:
        pass
    assert 0.025 < arm.speeds[-1] < 0.06  # rad/s, so that the hold shows after half a second
    arm.push(ticks / 1000, arm.measured[-1])
    assert arm.run_to_rest() == (State.HOLDING, ending)
