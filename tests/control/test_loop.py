"""The safety promises that the tick itself keeps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.daemon import HOME_POSE, sweep
from tests.support.lockstep import BACK, FAR, Lockstep, dashing, enabled
from tutee._native.driver_io import Mode
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.errors import InputError
from tutee.motion import Trajectory, fit
from tutee.planning import MotionStep
from tutee.world import Scene


def test_nothing_moves_until_it_is_enabled():
    arm = Lockstep()
    arm.run(1)
    assert not arm.move(FAR)
    assert not arm.order(Opcode.GUIDE_ARM)
    assert not arm.order(Opcode.GRIP, 0)
    arm.run(200)
    assert (arm.measured == HOME_POSE).all()


def test_enabling_holds_the_pose_that_the_arm_was_moved_to():
    arm = Lockstep()
    arm.push(5, FAR)
    arm.run(300)  # part of the way
    arm.order(Opcode.ENABLE)
    caught = arm.measured[-1]
    arm.run(500)
    assert np.abs(caught - HOME_POSE).max() > 0.5
    assert np.abs(arm.measured[-1] - caught).max() < 1e-9


def test_a_move_arrives_within_the_limits():
    arm = dashing()
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert np.abs(arm.measured[-1] - FAR).max() < 1e-3
    ticks = np.concatenate(arm.history)
    assert np.abs(ticks[ticks["cause"] == Event.ARRIVED][0]["measured"][:6] - FAR).max() < 2e-4
    assert arm.link.timing()[0] == len(arm.commanded)
    arm.assert_within_limits()


@given(st.integers(1, 880))
def test_a_stop_at_any_moment_brakes_within_the_limits_and_holds(moment):
    arm = enabled()
    arm.move(FAR, speed=4)
    arm.run(moment)
    arm.link.stop()
    assert arm.run(1)["state"] != State.MOVING
    arm.run(170)  # 3 rad/s at 20 rad/s², and the ramps
    assert arm.ending == (State.HOLDING, Event.STOPPED)
    arm.assert_within_limits()


def test_a_stop_voids_orders_that_were_queued_before_it():
    arm = dashing()
    arm.order(Opcode.PAUSE)
    arm.run_to_rest()
    for opcode in (Opcode.RESUME, Opcode.GUIDE_ARM):
        arm.link.order(opcode, values=[1])
    arm.link.stop()
    arm.run(100)
    assert set(arm.history[-1]["state"]) == {State.HOLDING}


def test_a_pause_stays_on_the_path_and_resumes():
    arm = dashing()
    arm.order(Opcode.PAUSE)
    assert arm.run_to_rest() == (State.HOLDING, Event.PAUSED)
    ticks = np.concatenate(arm.history)
    first = ticks[ticks["cause"] == Event.PAUSED][0]
    assert np.abs(first["measured"] - first["commanded"]).max() < 2e-4
    assert arm.order(Opcode.RESUME, values=[0.5])
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    shares = (arm.commanded[1:, :4] - HOME_POSE[:4]) / (FAR - HOME_POSE)[:4]
    assert np.ptp(shares, axis=1).max() < 1e-4
    arm.assert_within_limits()


def test_a_paused_motion_does_not_resume_from_another_pose():
    arm = dashing()
    arm.order(Opcode.PAUSE)
    arm.run_to_rest()
    assert arm.move(HOME_POSE, slot=1)
    arm.run_to_rest()
    assert np.abs(arm.measured[-1] - HOME_POSE).max() < 1e-3
    assert not arm.order(Opcode.RESUME, values=[1])


def test_a_silent_service_ends_in_a_bounded_stop():
    arm = dashing(speed=1)
    arm.run(500 + 170, heartbeat=False)
    assert arm.ending == (State.FAULT, Event.SERVICE_LOST)
    arm.assert_within_limits()


@pytest.mark.parametrize("reading", ["none", "not a number"])
def test_a_silent_driver_ends_in_a_bounded_stop_and_cannot_be_enabled(reading):
    arm, positions = dashing(), None if reading == "none" else [np.nan] * 6
    last = arm.tick(95, positions)
    assert (last["state"], last["held"]) == (State.MOVING, False)
    arm.tick(300, positions)
    arm.link.order(Opcode.ENABLE)
    assert not arm.tick(1, positions)["accepted"]
    assert arm.ending == (State.FAULT, Event.DRIVER_SILENT)
    braking = np.concatenate(arm.history)["state"][1:] == State.FAILING
    assert np.diff(arm.commanded[:, 0])[braking].min() >= 0  # not back to the last reading
    assert np.isfinite(arm.commanded).all()


def test_it_is_enabled_only_from_a_recent_reading_of_a_sound_driver():
    arm = Lockstep(booted=False)

    def enables_after(silent_ticks):
        arm.tick(silent_ticks)
        arm.link.order(Opcode.ENABLE)
        return arm.tick(1)["accepted"]

    assert not enables_after(1)
    assert arm.run(1)["healthy"]
    assert not enables_after(35)
    arm.loop.failed = True
    assert not arm.order(Opcode.ENABLE)
    assert arm.ending == (State.FAULT, Event.DRIVER_FAILED)
    assert arm.order(Opcode.RECOVER)
    assert arm.loop.wants_recovery
    arm.loop.failed = False
    assert enables_after(20)
    assert arm.ending == (State.HOLDING, Event.ENABLED)


@pytest.mark.parametrize("state", [State.DISABLED, State.GUIDING, State.FAULT])
def test_a_free_arm_is_commanded_where_it_is_and_caught_there(state):
    arm = enabled()
    arm.order(Opcode.GRIP, 0.5)
    arm.run(200)
    arm.loop.failed = state == State.FAULT
    arm.order(Opcode.GUIDE_ARM if state == State.GUIDING else Opcode.DISABLE)
    arm.run(1)
    arm.loop.failed = False
    assert arm.tick(2, FAR)["state"] == state
    assert arm.loop.command.positions == list(FAR)
    assert arm.loop.command.mode == (Mode.GUIDE if state == State.GUIDING else Mode.OFF)
    assert np.isnan(arm.last["gripper_command"]) == (state != State.GUIDING)
    arm.link.stop() if state == State.GUIDING else arm.link.order(Opcode.ENABLE)
    assert arm.tick(1, BACK)["state"] == State.HOLDING
    assert arm.loop.command.positions == list(BACK)


def test_a_silent_service_ends_guiding_but_leaves_a_holding_arm_alone():
    arm = enabled()
    assert arm.run(1000, heartbeat=False)["state"] == State.HOLDING
    arm.order(Opcode.GUIDE_ARM)
    arm.run(6000, heartbeat=False)
    assert arm.ending == (State.FAULT, Event.SERVICE_LOST)
    kept = np.concatenate(arm.history)["state"]
    assert (kept == State.FAULT).sum() == 1  # more would lap the ring, and lose what led here
    arm.run(10)
    assert len(arm.history[-1]) == 10


def test_a_target_that_is_not_a_number_is_a_fault():
    arm = enabled()
    steps = (
        arm.planner.move_through(np.array([HOME_POSE, FAR]), 4),
        arm.planner.move_through(np.array([FAR, HOME_POSE + 0.123]), 4),
    )
    motion = arm.planner.plan(HOME_POSE, steps, Scene()).motion
    arm.link.put_motion(0, np.where(motion == 0.123, np.nan, motion))
    assert arm.order(Opcode.PLAY, values=[1])
    assert arm.run_to_rest() == (State.FAULT, Event.BAD_TARGET)
    arm.assert_within_limits()


def test_a_pace_beyond_the_limits_ends_the_run_near_its_path():
    arm = enabled()
    arm.move(FAR, pace=8)
    assert arm.run_to_rest() == (State.HOLDING, Event.LEFT_PATH)
    shares = (arm.commanded[1:, :2] - HOME_POSE[:2]) / (FAR - HOME_POSE)[:2]
    assert 0.02 < np.ptp(shares, axis=1).max() < 0.1
    arm.assert_within_limits()


def test_orders_that_do_not_suit_the_state_are_refused_and_change_nothing():
    arm = enabled()
    assert not any(
        arm.order(opcode, 1, FAR) for opcode in (Opcode.PAUSE, Opcode.PACE, Opcode.RETARGET)
    )
    assert not arm.order(Opcode.GRIP, np.nan)
    assert arm.move(FAR, 4)
    assert not arm.move(BACK, 4, slot=1)
    assert arm.order(Opcode.GRIP, -3)
    assert arm.last["gripper_command"] == 0
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert np.abs(arm.measured[-1] - FAR).max() < 1e-3
    assert not arm.order(Opcode.RESUME, values=[1])
    arm.link.order(Opcode.GRIP, 1)
    arm.link.stop()
    assert (arm.run(1)["accepted"], arm.last["stops"]) == (False, 1)


def test_an_exit_cannot_be_undone_by_an_enable():
    arm = enabled()
    arm.loop.exiting = True
    assert not arm.order(Opcode.ENABLE)
    assert arm.loop.state == State.DISABLED


def test_a_pace_is_kept_from_the_start_and_changes_within_the_limits():
    arm = enabled()
    arm.move(FAR, pace=0.5)
    assert arm.run(999)["clock"] == pytest.approx(0.5)
    assert arm.order(Opcode.PACE, 0)
    assert arm.run(1000)["state"] == State.MOVING  # only a pause gives the arm up
    arm.order(Opcode.PACE, 2)
    before = arm.run(1000)["clock"]
    assert arm.run(100)["clock"] - before == pytest.approx(0.2)
    np.testing.assert_allclose(
        arm.loop.command.velocities, np.diff(arm.commanded[-2:].T)[:, 0] * 1e3, atol=1e-12
    )
    arm.assert_within_limits()


def test_a_skill_sets_the_grip_and_the_stiffness_and_a_stop_is_stiff():
    demos = [sweep(1, [0.4 + spread, 0.2, 0, 0, 0, 0]) for spread in (0, 0.05, -0.05)]
    closing = np.interp(demos[0]["time"], [0.2, 0.4], [1, -0.08])
    skill = fit([Trajectory(**demo, gripper=closing) for demo in demos], "gmr")
    arm = enabled()
    arm.play(MotionStep(skill.program(start=HOME_POSE)))
    last = arm.run(900)
    assert 0 <= last["gripper_command"] < 0.05 < 0.5 < last["phase"]
    assert arm.loop.command.stiffness < 1
    arm.link.stop()
    arm.run(1)
    assert arm.loop.command.stiffness == 1


def test_a_stream_that_goes_stale_stops():
    arm = enabled()
    assert arm.stream(patience=0.25)
    for step in range(1, 20):
        arm.order(Opcode.RETARGET, values=HOME_POSE + 0.01 * step)
        assert arm.run(100)["state"] == State.MOVING
    arm.run(300)
    assert arm.ending == (State.HOLDING, Event.STREAM_STALE)
    assert np.abs(arm.measured[-1] - HOME_POSE - 0.19).max() < 0.01
    arm.stream(patience=0.25)
    assert arm.run(200)["state"] == State.MOVING


@pytest.mark.parametrize("how", ["stop", "disable", "fault", "exit"])
def test_the_arm_stays_up_and_the_grip_is_unchanged(how):
    arm = enabled()
    arm.order(Opcode.GRIP, 0.3)
    arm.move(FAR, speed=4)
    arm.run(500)
    arm.loop.failed, arm.loop.exiting = how == "fault", how == "exit"
    if how == "stop":
        arm.link.stop()
    elif how == "disable":
        arm.order(Opcode.DISABLE)
    arm.run(1000)
    assert arm.loop.finished == (how == "exit")
    assert arm.loop.state == {"stop": State.HOLDING, "fault": State.FAULT}.get(how, State.DISABLED)
    assert arm.last["gripper"] == pytest.approx(0.3)
    assert np.abs(arm.measured[-1] - arm.commanded[-1]).max() < 0.01
    arm.assert_within_limits()


def test_an_arm_outside_its_range_is_enabled_and_moves_only_inward():
    arm = enabled(
        start=[1.5, -1.2, 1, -0.5, 0.3, 0], lower=[-1.0] + [-3.0] * 5, upper=[1.0] + [3.0] * 5
    )
    assert arm.run(100)["measured"][0] == 1.5
    with pytest.raises(InputError, match=r"j0 would reach 1\.6 rad, past its limit of 1"):
        arm.move([1.6, *HOME_POSE[1:]])
    assert arm.move([1.2, *HOME_POSE[1:]])
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
