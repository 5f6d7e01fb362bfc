"""Time counts while a process is frozen, and every timer of the tick runs by the clock."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE
from tests.support.lockstep import FAR, Lockstep, dashing, enabled
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State


@pytest.mark.parametrize("seconds", [0.3, 1.2, 60])
@pytest.mark.parametrize("braking", [False, True])
def test_control_that_was_frozen_in_a_motion_moves_no_further(seconds, braking):
    arm = dashing()
    if braking:
        arm.link.stop()
    frozen_at, count = arm.run(10)["commanded"], len(arm.ticks)
    arm.freeze(seconds)
    arm.run(300)
    assert arm.ending == (State.FAULT, Event.CONTROL_FROZE)
    assert (arm.ticks[count]["commanded"] == frozen_at).all()
    assert np.abs(arm.measured[count:] - frozen_at[:6]).max() < 0.03  # the servos' lag


def test_ordinary_delays_stop_nothing():
    arm = dashing(speed=2)
    for _ in range(10):
        arm.freeze(0.09)
        arm.run(50)
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    arm.assert_within_limits()


@pytest.mark.parametrize("opcode", [Opcode.PLAY, Opcode.GRIP, Opcode.GUIDE_ARM])
def test_orders_that_waited_through_a_freeze_are_void(opcode):
    arm = enabled()
    arm.load(arm.planner.move_through(np.array([HOME_POSE, FAR])))
    for _ in range(3):
        arm.link.order(opcode, 0, [1])
    arm.freeze(1.2)
    assert arm.run(100)["gripper"] == 1
    assert not arm.history[-1]["accepted"].any()
    assert arm.ending == (State.HOLDING, Event.CONTROL_FROZE)
    assert arm.order(opcode, 0, [1])


def test_a_freeze_voids_an_enable_but_never_a_disable():
    arm = enabled()
    arm.link.order(Opcode.DISABLE)
    arm.link.order(Opcode.ENABLE)
    arm.freeze(1.2)
    assert arm.run(10)["state"] == State.DISABLED


def test_a_driver_that_blocks_while_it_connects_is_no_freeze():
    arm = Lockstep()
    arm.link.order(Opcode.ENABLE)
    arm.freeze(5)
    arm.clock.restart()
    assert arm.run(1)["accepted"]
    assert arm.move(FAR)
    arm.freeze(5)
    arm.clock.restart()  # which excuses nothing once the robot is enabled
    assert arm.run_to_rest() == (State.FAULT, Event.CONTROL_FROZE)


def test_a_driver_that_blocks_and_then_fails_is_named_as_the_cause():
    arm = dashing()
    arm.freeze(1)
    arm.loop.failed = True
    assert arm.run_to_rest() == (State.FAULT, Event.DRIVER_FAILED)


@pytest.mark.parametrize(
    ("cause", "seconds"),
    [
        (Event.SERVICE_LOST, 0.5),
        (Event.DRIVER_SILENT, 0.1),
        (Event.STREAM_STALE, 0.25),
        (Event.HELD, 1.0),
    ],
)
def test_a_timer_runs_by_the_clock_when_most_ticks_are_missed(cause, seconds):
    arm = enabled(floats=False)
    arm.stream(patience=0.25 if cause == Event.STREAM_STALE else 0)
    began = arm.last["time"]
    while arm.last["state"] == State.MOVING:
        arm.freeze(0.019)
        if cause in (Event.DRIVER_SILENT, Event.HELD):
            arm.tick(1, HOME_POSE + 0.1 if cause == Event.HELD else None)
        else:
            arm.run(1, heartbeat=cause != Event.SERVICE_LOST)
    assert arm.last["cause"] == cause
    assert seconds - 1e-6 <= arm.last["time"] - began < seconds + 0.05


def test_nothing_starts_while_the_service_is_silent():
    arm = enabled()
    arm.load(arm.planner.move_through(np.array([HOME_POSE, FAR])))
    arm.run(600, heartbeat=False)
    arm.link.order(Opcode.GRIP, 0)
    arm.link.order(Opcode.PLAY, values=[1])
    arm.run(1, heartbeat=False)
    assert arm.run(100)["gripper"] == 1
    assert arm.ending == (State.HOLDING, Event.SERVICE_LOST)
    assert arm.move(FAR)
