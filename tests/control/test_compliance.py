"""Learned force in the real loop, on simulated arms in lock-step, judged by MuJoCo's forces."""

import numpy as np
import pytest

from tests.support.contact_arms import InLockstep
from tests.support.contact_cells import ARMS, Cell, robot_of
from tests.support.contact_runs import (
    finish,
    guided_force,
    is_inserted,
    is_opened,
    learned,
    lessons,
    start,
    taught,
    trial,
    wiping_error,
)
from tests.support.contact_tasks import LATCHED_DRAWER, TASKS, X, Y, Z
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.errors import TuteeError
from tutee.formats.skill_file import ToldForce
from tutee.planning.plan import JointGoal
from tutee.service.arm.state import Ticks
from tutee.service.arm.way_back import resume_position

ARM = "soft"  # which has the lowest rate, and so costs least


def pressing(skill=None, **limits):
    """A wipe in mid-stroke, on a table that is 8 mm low."""
    rig = InLockstep(Cell(ARMS[ARM], TASKS["line wipe"], shift=-0.008 * Z), **limits)
    rig.plan = start(rig, skill or taught(ARM, "line wipe"))
    while rig.run(10)["leg"] < rig.plan.legs - 1 or rig.last["phase"] < 0.7:
        assert rig.last["state"] == State.MOVING
    return rig


def normal_forces(rig, since):
    return np.array(rig.arm.log[since:])[:, 5]


@pytest.mark.parametrize("placement", [{"shift": 0.01 * Z}, {"tilt": np.radians(3) * X}])
def test_a_wipe_holds_its_force_wherever_the_table_is(placement):
    run = trial(ARM, "line wipe", **placement)
    error, peak = wiping_error(ARM, "line wipe", run.places, run.forces)
    assert run.ending == Event.ARRIVED
    assert error < 2.5
    assert peak < 1.5
    assert run.places[-1, 2] == pytest.approx(0.06, abs=0.004)  # back on its path


def test_friction_on_a_wall_is_not_taken_for_a_contact_on_a_link():
    assert trial(ARM, "wall wipe", shift=0.01 * X).ending == Event.ARRIVED


def test_it_gives_up_30_mm_past_the_taught_surface():
    run = trial(ARM, "line wipe", fixture="")
    assert run.ending == Event.NO_CONTACT
    assert -0.031 < run.places[:, 2].min() < -0.027


def test_a_pause_and_a_stop_keep_the_offset():
    rig = pressing()
    since, force = len(rig.arm.log), normal_forces(rig, -1)[0]
    rig.order(Opcode.PAUSE)
    assert finish(rig) == Event.PAUSED
    held = rig.commanded[-1]
    rig.run(50)
    assert (rig.commanded[-50:] == held).all()
    assert rig.order(Opcode.RESUME, values=[1])
    rig.run(30)
    rig.link.stop()
    assert finish(rig) == Event.STOPPED
    assert np.abs(normal_forces(rig, since) - force).max() < 4
    assert rig.play(JointGoal(rig.commanded[0]))
    assert finish(rig) == Event.ARRIVED
    rig.assert_within_limits()


def pause_and_lift(rig, plan):
    """Gives the joints from which the motion may go on."""
    rig.order(Opcode.PAUSE)
    assert finish(rig) == Event.PAUSED
    paused = Ticks(rig.ticks, rig.joints).at(-1)
    above = rig.planner.kinematics.forward(paused.commanded) + 0.04 * np.eye(7)[2]
    assert rig.play(rig.planner.move_tool(paused.commanded, above), slot=1)
    assert finish(rig) == Event.ARRIVED
    now = Ticks(rig.ticks, rig.joints).at(-1)
    return resume_position(plan, paused, now, rig.planner.kinematics)


def test_a_press_that_was_lifted_lands_again_but_only_from_straight_above():
    rig = pressing()
    since, force = len(rig.arm.log), normal_forces(rig, -1)[0]
    clear = pause_and_lift(rig, rig.plan)
    for goal in (clear + 0.01 * np.eye(rig.joints)[0], clear):
        assert rig.play(JointGoal(goal), slot=1)
        assert finish(rig) == Event.ARRIVED
        assert rig.order(Opcode.RESUME, values=[1]) == (goal is clear)
    lifted = len(rig.arm.log)
    assert finish(rig) == Event.ARRIVED
    assert normal_forces(rig, since).max() < 1.5 * force
    places = np.array(rig.arm.log[lifted:])[:, :3]
    before_landing = places[: np.argmax(normal_forces(rig, lifted) > force / 2), :2]
    assert np.ptp(before_landing, axis=0).max() < 0.003  # it left no stretch unwiped
    rig.assert_within_limits()


def test_an_insertion_that_was_left_does_not_go_on():
    rig = InLockstep(Cell(ARMS[ARM], TASKS["round peg"], shift=0.003 * Y))
    plan = start(rig, taught(ARM, "round peg"))
    assert any(rig.run(10)["wrench"][2] > 6 for _ in range(300))
    with pytest.raises(TuteeError, match="paused during an insertion"):
        pause_and_lift(rig, plan)


def test_a_skill_stays_under_the_force_limit():
    rig = pressing(force=24)
    assert finish(rig) == Event.ARRIVED
    assert 16 < normal_forces(rig, 0).max() < 22


def test_a_skill_that_begins_on_the_table_is_led_to_it_and_can_be_told_its_force():
    demos = []
    for demo, log in lessons(ARM, "line wipe"):
        rows = log[:, 5] > 8
        demos.append({"names": demo["names"], **{k: demo[k][rows] for k in ("time", "positions")}})
    skill = learned(demos, Cell(ARMS[ARM], TASKS["line wipe"]).robot, force=ToldForce(10))
    run = trial(ARM, "line wipe", skill, shift=0.01 * Z)
    assert run.ending == Event.ARRIVED
    assert np.median(run.forces[run.phases > 0, 2]) == pytest.approx(10, abs=1)
    assert run.forces[:, 2].max() < 15


def test_a_peg_finds_its_hole_and_is_not_done_without_one():
    run = trial(ARM, "round peg", shift=0.003 * Y, tilt=np.radians(1) * X)
    assert is_inserted(run)
    assert run.peak < 35
    run = trial(ARM, "round peg", fixture=TASKS["round peg"].without_hole)
    touching = np.flatnonzero(run.forces[:, 2] > 3)
    assert run.ending == Event.JAMMED
    assert touching[-1] - touching[0] < 10.5 * ARMS[ARM].rate_hz
    assert np.linalg.norm(run.places[touching, :2], axis=1).max() < 0.005
    assert run.peak < 35


def test_a_peg_that_was_shown_without_force_finds_its_hole_once_it_is_told_the_depth():
    shown = [demo | {"effort": None} for demo, _ in lessons(ARM, "round peg")]
    skill = learned(shown, robot_of(ARMS[ARM]), force=ToldForce(10, insertion=0.025))
    run = trial(ARM, "round peg", skill, shift=0.002 * Y)
    assert is_inserted(run)
    assert run.peak < 35


def test_a_door_is_followed_and_is_not_done_if_it_is_missed():
    run = trial(ARM, "door", shift=0.01 * Y)
    assert is_opened(run)
    assert run.peak < 2 * guided_force(ARM, "door")
    assert trial(ARM, "door", fixture="").ending == Event.NO_CONTACT
    locked = TASKS["door"].fixture.replace('range="0 2"', 'range="0 0.001"')
    run = trial(ARM, "door", fixture=locked)
    assert run.ending == Event.COLLIDED
    assert np.linalg.norm(run.forces[-1]) < 2 * guided_force(ARM, "door")


def test_a_door_that_falls_open_is_one_guide_and_is_held_back():
    (guide,) = taught(ARM, "oven door").contacts
    assert (guide.kind, guide.pull > 3) == ("follow", True)
    assert is_opened(trial(ARM, "oven door", shift=0.01 * Y))


def test_a_sprung_lever_is_kept_down_while_its_drawer_is_pulled(monkeypatch):
    monkeypatch.setitem(TASKS, "latched drawer", LATCHED_DRAWER)
    run = trial(ARM, "latched drawer")
    assert is_opened(run)
    shown = np.mean([log[-1, 2] for _, log in lessons(ARM, "latched drawer")])
    assert run.places[-1, 2] == pytest.approx(shown, abs=0.005)


def test_it_gives_way_where_the_demonstrations_differ_and_only_there():
    cell = Cell(ARMS[ARM], TASKS["line wipe"], fixture="")
    home, kinematics = cell.positions, cell.robot.kinematics()
    time = np.linspace(0, 8, 200)
    way = (1 - np.cos(np.pi * time / 8)) / 2
    demos = []
    for bulge in (0.02, 0.03, 0.04):
        path = np.tile(kinematics.forward(home), (len(time), 1))
        path[:, 1] += 0.4 * way
        path[:, 0] += bulge * np.sin(2 * np.pi * (way - 0.5).clip(0)) ** 2
        joints = kinematics.follow(path, home)[0]
        demos.append({"names": kinematics.joints, "time": time, "positions": joints})
    skill = learned(demos, cell.robot)

    def commands(push):
        rig = InLockstep(cell := Cell(ARMS[ARM], TASKS["line wipe"], fixture=""))
        start(rig, skill)
        cell.push = push * X
        assert finish(rig) == Event.ARRIVED
        places = kinematics.forward(rig.commanded)[:, :3] - kinematics.forward(home)[:3]
        return np.interp([0.1, 0.3, 0.4], places[:, 1], places[:, 0])

    agreed, differed, end = commands(14) - commands(0)
    assert abs(agreed) < 5e-4
    assert differed > 0.005
    assert abs(end) < 2e-4
