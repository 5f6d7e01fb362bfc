"""The force limit, in lock-step with MuJoCo arms whose effort is noisy, biased and late."""

from itertools import islice

import numpy as np
import pytest

from tests.daemon import HOME_POSE
from tests.support.contact_arms import (
    HEAVY,
    LIGHT,
    SEVEN,
    STIFF,
    TIP,
    ContactArm,
    InLockstep,
    surface,
)
from tests.support.contact_cases import (
    against_post,
    nudge,
    over_table,
    putting_down,
    sliding_into_wall,
    touch,
)
from tests.support.crashes import CRASHES, Crash, free_goals, judge
from tests.support.lockstep import J0, enabled
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State

X, Y, Z = STIFF.place


def crashing(case, design=STIFF, **options):
    loop = InLockstep(case.arm(design, **options))
    nudge(loop, case.offset, case.move_speed(loop.arm))
    return loop


def run_until(loop, is_over):
    for _ in range(1000):
        if is_over(tick := loop.run(2)):
            return tick
    raise AssertionError("it never came to that")


@pytest.mark.parametrize(
    ("design", "case"), [(STIFF, CRASHES[0]), (STIFF, CRASHES[1]), (SEVEN, CRASHES[2])]
)
def test_a_crash_ends_with_no_force_a_little_way_back(design, case):
    loop = crashing(case, design, floats=True)
    assert loop.run_to_rest() == (State.HOLDING, Event.COLLIDED)
    loop.run(round(0.3 / loop.dt))
    outcome = judge(loop.arm)
    assert outcome.noticed <= design.delay + 2 * loop.dt
    assert outcome.peak < case.most_peak
    assert outcome.later == 0
    assert 0.002 < outcome.retreat < 0.01
    loop.assert_within_limits()


def test_a_stop_ends_the_back_off():
    loop = crashing(Crash(0.15, 10e3))
    run_until(loop, lambda tick: tick["backing_off"] and loop.loop.command.stiffness == 1)
    loop.link.stop()
    stopped_at = loop.commanded[-1]
    assert loop.run_to_rest() == (State.HOLDING, Event.STOPPED)
    before, after = loop.planner.kinematics.forward([stopped_at, loop.commanded[-1]])[:, :3]
    assert np.linalg.norm(after - before) < 0.0015


@pytest.mark.parametrize("share", [1, 0.6])
def test_the_upper_arm_feels_a_post(share):
    loop = against_post(STIFF, 1, share, speed=0.3 * share**2)
    assert loop.ending == (State.HOLDING, Event.COLLIDED)
    peaks = loop.arm.log["peak"]
    assert peaks.max() < 45
    assert peaks[-1] < 10


def test_an_arm_that_slides_into_a_wall_leaves_the_table_too():
    loop = sliding_into_wall(STIFF, 2e4, force=30)
    assert loop.ending == (State.HOLDING, Event.COLLIDED)
    assert loop.arm.log["peak"][-1] < 10


def test_an_arm_with_the_default_limits_brakes_harder_only_in_a_collision():
    loop = crashing(CRASHES[1], HEAVY)
    assert loop.run_to_rest() == (State.HOLDING, Event.COLLIDED)
    assert judge(loop.arm).peak < CRASHES[1].most_peak
    accelerations = np.abs(np.diff(loop.commanded[1:], 2, axis=0)).max(axis=1) / loop.dt**2
    before = loop.ticks["held"].argmax() - 3
    assert accelerations[:before].max() <= 4 < accelerations.max() <= 10


def test_a_long_guarded_move_creeps_on_an_arm_that_is_slow_to_change_its_pace():
    loop = over_table(LIGHT, 75e3, gap=0.015)
    assert touch(loop, 5) == Event.TOUCHED
    assert loop.arm.log["peak"].max() < 10


@pytest.mark.parametrize(("early", "ending"), [(0.005, Event.ARRIVED), (0.03, Event.COLLIDED)])
def test_a_load_may_land_a_little_early(early, ending):
    loop = putting_down(SEVEN, 0.5, early)
    assert loop.ending == (State.HOLDING, ending)
    assert loop.last["wrench"][2] < 20


@pytest.mark.parametrize(
    ("force", "floats", "ending"),
    [
        (lambda moved: [30, 0, 0], True, Event.TAKEN),
        (lambda moved: [30, 0, 0], False, Event.PUSHED),
        (lambda moved: [0, 0, -35], True, Event.PUSHED),  # a guided arm would fall under a weight
        (lambda moved: -1000 * moved, True, Event.COLLIDED),  # a passive hand is like a wall
        (lambda moved: -15000 * moved, True, Event.COLLIDED),  # and a jam is no pull
    ],
)
def test_only_a_force_that_stays_takes_the_arm(force, floats, ending):
    loop = InLockstep(ContactArm(floats=floats))
    nudge(loop, [0, 0.2, 0])
    loop.run(150)
    caught_at = loop.arm.place
    loop.arm.hand = lambda arm: force(arm.place - caught_at)
    assert run_until(loop, lambda tick: tick["state"] != State.MOVING)["cause"] == ending


def test_a_holding_arm_never_yields():
    loop = InLockstep(ContactArm(floats=True))
    loop.arm.hand = lambda _: [100, 0, 0]
    assert loop.run(300)["wrench"][0] == pytest.approx(100, abs=3)
    assert loop.ending == (State.HOLDING, Event.ENABLED)
    assert not np.ptp(loop.commanded[-300:], axis=0).any()


def test_a_stream_may_press_up_to_the_limit_however_slowly():
    loop = over_table(STIFF, 2e4, gap=0.001, force=40)
    loop.stream(patience=0.25)
    start, down = loop.commanded[-1], loop.arm.solve((X, Y, Z - 0.01)) - loop.commanded[-1]
    for share in np.linspace(0, 1, 150):
        loop.link.order(Opcode.RETARGET, values=(start + share * down).tolist())
        if loop.run(5)["state"] != State.MOVING:
            break
    assert loop.ending[1] == Event.COLLIDED
    assert 32 < loop.arm.log["peak"].max() <= 40


def test_a_guarded_move_settles_on_its_force_and_small_steps_cannot_pass_the_limit():
    loop = over_table(STIFF, 75e3, force=45)
    assert touch(loop, 15) == Event.TOUCHED
    assert loop.arm.log["force"][-1][2] == pytest.approx(15, abs=1.5)
    assert loop.arm.log["force"][:, 2].max() < 20
    endings = []
    while Event.COLLIDED not in endings and len(endings) < 6:
        nudge(loop, [0, 0, -0.0005])
        endings.append(loop.run_to_rest()[1])
    assert (endings[0], endings[-1]) == (Event.ARRIVED, Event.COLLIDED)
    assert loop.arm.log["peak"].max() < 45 * 1.03


def test_what_the_fingers_carry_is_no_touch():
    loop = InLockstep(ContactArm(gripper=True))
    loop.order(Opcode.GRIP, 0)
    loop.arm.hand = lambda _: [0, 0, -6]
    loop.run(100)
    loop.load(
        loop.planner.move_through(np.array([loop.commanded[-1], loop.arm.solve((X, Y, Z + 0.015))]))
    )
    assert loop.order(Opcode.PLAY, values=[1, 5, 0, 0, 1])
    assert loop.run_to_rest() == (State.HOLDING, Event.ARRIVED)


def test_picking_up_and_putting_down_is_no_collision():
    box = '<freejoint/><geom type="box" size="0.02 0.02 0.02" mass="3"/>'
    scene = f'<body name="object" pos="{X} {Y} {Z - 0.03}">{box}</body>'
    scene += surface(75e3, (X, Y, Z - 0.05))
    tool = TIP.replace("mass", 'contype="0" mass')
    loop = InLockstep(ContactArm(STIFF, scene, tool, place=(X, Y, Z - 0.008), gripper=True))
    for opening, lift in ((0, 0.1), (0, -0.1), (1, 0.05)):
        loop.order(Opcode.GRIP, opening)
        loop.run(150)
        nudge(loop, [0, 0, lift], 2)
        assert loop.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert np.abs(loop.ticks["wrench"][:, 2]).max() > 25
    assert np.abs(loop.last["wrench"][:3]).max() < 3


def test_fast_motion_with_a_load_and_skipped_commands_is_no_collision():
    loop = InLockstep(ContactArm(load=2))
    loop.skips = lambda tick: tick % 97 == 0 or tick % 401 < 8
    for goal in islice(free_goals(STIFF), 4):
        loop.move(goal, 4)
        assert loop.run_to_rest() == (State.HOLDING, Event.ARRIVED)


def test_an_arm_without_effort_tells_a_wall_by_its_position():
    class Numb(ContactArm):
        def state(self):
            return super().state() | {"effort": None}

    loop = InLockstep(Numb(STIFF, surface(75e3, (X, Y, Z - 0.004)), tolerance=0.01, lag=0.03))
    nudge(loop, [0, 0, -0.04], 0.5)
    assert loop.run_to_rest() == (State.HOLDING, Event.COLLIDED)
    assert loop.arm.log["peak"][-1] == 0


@pytest.mark.parametrize("fault", ["missing", "frozen", "zeros"])
def test_effort_that_is_lost_is_a_fault_for_this_motion_and_the_next(fault):
    loop = InLockstep(arm := ContactArm())
    nudge(loop, [0, 0.1, 0], 0.2)
    loop.run(30)
    state = arm.state
    effort = {"missing": None, "frozen": state()["effort"], "zeros": [0.0] * 6}[fault]
    arm.state = lambda: state() | {"effort": effort}
    assert loop.run_to_rest() == (State.FAULT, Event.EFFORT_LOST)
    assert loop.order(Opcode.ENABLE)
    stopped_at = arm.place
    loop.load(loop.planner.move_through(loop.commanded[-1] + np.outer([0, 0.1], J0)))
    loop.order(Opcode.PLAY, values=[1])
    assert loop.run_to_rest() == (State.FAULT, Event.EFFORT_LOST)
    assert np.linalg.norm(arm.place - stopped_at) < 1e-3


def test_an_arm_that_was_zeroed_while_pressing_can_leave_and_finds_its_true_zero():
    loop = over_table(STIFF, 1e4, gap=-0.006)
    assert loop.arm.log["force"][-1][2] > 35
    nudge(loop, [0, 0, 0.12], 0.7)
    assert loop.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert np.abs(loop.last["wrench"][:3]).max() < 3


def test_a_very_slow_hold_is_noticed_long_before_the_tolerance():
    loop = enabled()
    loop.move(HOME_POSE + 0.1 * J0, speed=0.01)
    loop.run(20_000)
    assert 0.002 < loop.speeds[-1] < 0.01
    loop.push(10, loop.measured[-1])
    assert loop.run_to_rest() == (State.HOLDING, Event.HELD)
    assert loop.robot.tolerance / 4 < np.abs(loop.commanded - loop.measured)[1:].max() < 0.02
