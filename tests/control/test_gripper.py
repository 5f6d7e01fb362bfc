"""Every kind of stop halts the fingers, and none loosens a grip."""

from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.daemon import HOME_POSE, sweep
from tests.support.lockstep import FAR, enabled
from tutee._native.driver_io import Grip
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.motion import Trajectory, fit
from tutee.planning import MotionStep


class Fingers:
    """A position servo that never reports a grasp, and keeps its goal when it is given none."""

    def __init__(self, speed=0.5, width=0.0, period=1, delay=0, noise=0.0):
        self.arm = enabled()
        self.speed, self.width, self.period, self.noise = speed, width, period, noise
        self.opening = self.goal = 1.0
        self.in_transit = deque([1.0] * delay)
        self.random, self.count = np.random.default_rng(0), 0

    def run(self, ticks, heartbeat=True):
        arm = self.arm
        for _ in range(ticks):
            if heartbeat:
                arm.link.beat()
            if self.count % self.period == 0:
                arm.loop.reading.gripper = self.opening + self.noise * self.random.uniform(-1, 1)
            arm.loop.reading.positions = arm.loop.command.positions
            arm.loop.tick(arm.clock.wait(), True)
            self.in_transit.append(arm.loop.command.gripper)
            if not np.isnan(goal := self.in_transit.popleft()):
                self.goal = goal
            self.move(0.001)
            self.count += 1
        arm.history.append(arm.link.samples())

    def move(self, seconds):
        most = self.speed * seconds
        self.opening += min(max(max(self.goal, self.width) - self.opening, -most), most)

    def send(self, opening, ticks):
        self.arm.link.order(Opcode.GRIP, opening)
        self.run(ticks)

    def interrupt(self, how):
        if how == "stop":
            self.arm.link.stop()
        elif how == "freeze":
            self.arm.freeze(0.26)
            self.move(0.26)
        elif how == "silence":
            self.run(501, heartbeat=False)
        else:
            self.arm.link.order(Opcode[how])


INTERRUPTIONS = {
    "stop": (State.HOLDING, Event.ENABLED),
    "HOLD_GRIPPER": (State.HOLDING, Event.ENABLED),
    "DISABLE": (State.DISABLED, Event.DISABLE_ASKED),
    "silence": (State.FAULT, Event.SERVICE_LOST),
    "freeze": (State.FAULT, Event.CONTROL_FROZE),
}


@pytest.mark.parametrize("how", INTERRUPTIONS)
@pytest.mark.parametrize("goal", [0, 1])
def test_moving_fingers_halt(how, goal):
    fingers = Fingers()
    fingers.send(1 - goal, 2100)
    fingers.send(goal, 300)
    fingers.interrupt(how)
    interrupted_at = fingers.opening
    fingers.run(1500)
    assert fingers.opening == pytest.approx(interrupted_at, abs=0.025)
    assert fingers.arm.ending == INTERRUPTIONS[how]


@given(
    how=st.sampled_from(sorted(INTERRUPTIONS)),
    speed=st.floats(1, 5),
    width=st.floats(0.05, 0.99),
    period=st.sampled_from([1, 20, 100]),
    delay=st.sampled_from([0, 30]),
    noise=st.sampled_from([0, 0.008]),
    pressed_for=st.integers(0, 400),
)
def test_fingers_that_have_met_something_keep_pressing(how, pressed_for, **gripper):
    fingers = Fingers(**gripper)
    fingers.send(0, 1)
    while fingers.opening > fingers.width + 1e-9:
        fingers.run(1)
    fingers.run(pressed_for)
    fingers.interrupt(how)
    fingers.run(500)
    assert fingers.goal == 0


def test_fingers_that_met_something_during_a_freeze_keep_pressing():
    fingers = Fingers(speed=2, width=0.5)
    fingers.send(0, 100)
    fingers.interrupt("freeze")
    fingers.run(500)
    assert (fingers.opening, fingers.goal) == (pytest.approx(0.5), 0)


def test_an_object_that_gives_or_slips_after_a_stop_is_still_gripped():
    fingers = Fingers(speed=4, width=0.6)
    fingers.send(0, 110)
    fingers.interrupt("stop")
    for width in (*np.linspace(0.6, 0.55, 20), 0.4):
        fingers.width = width
        fingers.run(100)
    assert (fingers.opening, fingers.goal) == (pytest.approx(0.4), 0)


def test_fingers_that_are_slow_to_start_still_halt():
    fingers = Fingers(delay=150)
    fingers.send(0, 5)
    fingers.interrupt("stop")
    fingers.run(1500)
    assert fingers.opening > 0.95


def test_a_grip_order_finishes_what_was_held():
    arm = enabled()
    arm.order(Opcode.GRIP, 0)
    arm.run(100)
    assert arm.order(Opcode.HOLD_GRIPPER)
    assert 0.55 < arm.run(400)["gripper"] < 0.6
    arm.order(Opcode.GRIP, 0)
    assert arm.run(400)["gripper"] == 0


@pytest.mark.parametrize(("opening", "grip"), [(0, Grip.GRASPED), (1, Grip.MOVING)])
def test_a_stop_neither_loosens_a_grasp_nor_trusts_an_opening_that_is_not_reported(opening, grip):
    arm = enabled()
    arm.order(Opcode.GRIP, opening)
    arm.loop.reading.gripper, arm.loop.reading.grip = 0.4, grip
    arm.link.stop()
    assert arm.tick(500, HOME_POSE)["gripper_command"] == opening


@pytest.mark.parametrize("openings", [(1, 0), (0, 1)])
@pytest.mark.parametrize("moment", [0.3, 0.5, 0.97])
def test_a_pause_holds_a_skills_gripper_and_resuming_finishes_its_movement(openings, moment):
    demo = sweep(1)
    gripper = np.interp(demo["time"], [moment - 0.05, moment + 0.02], openings)
    arm = enabled()
    arm.order(Opcode.GRIP, openings[0])
    arm.run(300)
    arm.play(MotionStep(fit([Trajectory(**demo, gripper=gripper)], "dmp").program(start=HOME_POSE)))
    while abs(arm.run(1)["gripper"] - openings[0]) < 0.1:
        pass
    paused_at = arm.last["gripper"]
    arm.order(Opcode.PAUSE)
    assert arm.run(1500)["gripper"] == pytest.approx(paused_at, abs=0.035)
    assert arm.ending == (State.HOLDING, Event.PAUSED)
    assert arm.order(Opcode.RESUME, values=[1])
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert arm.run(300)["gripper"] == pytest.approx(openings[1], abs=0.02)


@pytest.mark.parametrize("stopped", [False, True])
def test_resuming_finishes_an_ordered_grip_unless_a_stop_has_voided_it(stopped):
    arm = enabled()
    arm.move(FAR, 4)
    arm.order(Opcode.GRIP, 0)
    arm.run(50)
    arm.order(Opcode.PAUSE)
    arm.run_to_rest()
    assert (held_at := arm.last["gripper"]) > 0.7
    if stopped:
        arm.link.stop()
    arm.order(Opcode.RESUME, values=[1])
    assert arm.run(400)["gripper"] == (held_at if stopped else 0)
