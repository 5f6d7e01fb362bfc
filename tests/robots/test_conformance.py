"""What every driver must do, through the real daemon. Each test leaves the arm for the next."""

import time

import numpy as np
import pytest

from tests.daemon import assert_within_limits, smooth, wait_for
from tests.robots.rigs import Hardware, Served
from tutee import TuteeError


def nearby(rig, size):
    """A pose in which every joint differs by up to `size`, towards the middle of its range."""
    here, limits = rig.daemon.positions, rig.daemon.status["robot"]["limits"]
    inward = np.where(here > np.add(limits["lower"], limits["upper"]) / 2, -1, 1)
    return here + size * inward * np.linspace(1, 0.5, len(here))


def test_it_starts_without_its_robot_and_says_why(started):
    if isinstance(started, Hardware):
        assert started.at_start["state"] == "fault"
        assert any(word in started.at_start["reason"] for word in ("Switch", "Plug", "Start"))
    else:
        assert started.at_start["state"] == "disabled"
    assert started.daemon.refusal("robot.move", positions=started.daemon.positions)


def test_enabling_holds_the_measured_pose(rig):
    rig.daemon("robot.disable")
    rig.assert_still()
    moved = nearby(rig, 0.25)
    rig.carry(moved)
    wait_for(lambda: rig.is_at(moved))
    assert rig.daemon("robot.enable")["state"] == "holding"
    rig.let_go()
    time.sleep(0.2)
    assert rig.is_at(moved)


def test_it_tracks_within_the_limits_and_never_seems_held(rig):
    goal, status = nearby(rig, 0.2), rig.daemon.status
    run = rig.daemon.run("robot.move", positions=goal, speed=4)
    dt = 1 / status["loop"]["rate_hz"]
    assert_within_limits(run["commanded"], status["robot"]["limits"], dt)
    wait_for(lambda: rig.is_at(goal))
    tool = rig.kinematics.forward(run["commanded"])[:, :3]
    if isinstance(rig, Hardware):
        assert np.linalg.norm(np.diff(tool, axis=0), axis=1).max() / dt <= 0.25
    speeds = np.abs(np.diff(np.array(run["commanded"])[:, 0]))
    dips = (np.maximum.accumulate(speeds) - speeds)[: speeds.argmax()]
    assert dips.max() < 0.01 * speeds.max(), "it slowed down as if for a hand"


def test_a_guided_motion_is_recorded_and_played(rig):
    daemon, start, end = rig.daemon, rig.daemon.positions, nearby(rig, 0.05 + 3 * rig.accuracy)
    daemon("robot.guide", holding=True)
    daemon("record.start")
    for share in smooth(np.linspace(0, 1, 30)):
        rig.push(start + share * (end - start))
        time.sleep(0.02)
    wait_for(lambda: rig.is_at(end))
    rig.let_go()
    daemon("robot.stop")
    daemon("record.finish", skill="reach")
    wait_for(lambda: daemon.state == "holding")

    # A starved simulator moves slowly and in fits, which would take long to play as it was shown.
    daemon("skill.fit", skill="reach", model="dmp", options={"n_basis": 8})
    measured = np.array(daemon.run("skill.play", skill="reach", duration=0.5)["measured"])
    assert np.abs(measured - start).max(axis=1).min() < 0.01 + rig.accuracy
    assert np.abs(measured[-1] - end).max() < 0.01 + rig.accuracy


def test_the_gripper_tells_grasped_from_empty_and_keeps_its_grip(rig):
    daemon = rig.daemon
    if rig.can_obstruct:
        rig.obstruct(True)
        held = rig.grip(0)
        assert held["grip"] == "grasped"
        daemon("robot.stop")
        daemon("robot.disable")
        rig.assert_still()
        assert daemon.status["robot"]["gripper"] == pytest.approx(held["gripper"], abs=0.02)
        assert daemon.status["robot"]["grip"] == "grasped"
        daemon("robot.enable")
        assert rig.grip(1)["gripper"] > 0.95
        rig.obstruct(False)
    else:
        shut = rig.grip(0)
        assert shut["gripper"] < 0.05
        assert shut["grip"] == ("empty" if rig.senses_grip else "unknown")
        assert rig.grip(1)["gripper"] > 0.95


def test_a_stop_halts_closing_fingers(rig):
    if not isinstance(rig, Served):
        pytest.skip("these fingers are too quick to be caught in mid-stroke")
    rig.grip(1)
    assert 0.1 < rig.stop_in_mid_stroke(goal=0, below=0.9) < 0.9
    assert rig.grip(0)["grip"] == "empty"
    assert rig.grip(1)["gripper"] > 0.95


def test_a_skill_from_elsewhere_asks_first_and_a_missed_grasp_fails_it(rig):
    if not rig.senses_grip:
        pytest.skip("this gripper senses no grasp")
    daemon, start, t = rig.daemon, rig.daemon.positions, np.linspace(0, 0.3, 31)
    daemon(
        "demo.add",
        skill="pick",
        names=daemon.status["robot"]["joints"],
        time=t,
        positions=start + np.outer(smooth(t / 0.3), nearby(rig, 0.03) - start),
        gripper=(t < 0.1).astype(float),
    )
    started = daemon("skill.play", skill="pick")
    if isinstance(rig, Hardware):
        assert "slowly" in daemon.question()["text"]
        assert rig.is_at(start)
        daemon.answer(True)
    run = daemon.finish(started)
    assert run["outcome"] != "done"
    assert "closed on nothing" in run["reason"]


def test_it_follows_a_stream_and_stops_when_that_goes_stale(rig):
    daemon, goal = rig.daemon, nearby(rig, 0.15)
    stream = daemon("stream.start", timeout=0.4)

    def has_followed():
        try:
            daemon("stream.target", stream=stream["stream"], positions=goal)
        except TuteeError:  # on a busy machine, this test itself can be too late
            assert "stale" in daemon.finish(stream)["reason"]
            stream.update(daemon("stream.start", timeout=0.4))
            return False
        return np.abs(daemon.positions - goal).max() < 0.02 + rig.accuracy

    wait_for(has_followed)
    assert "stale" in daemon.finish(stream)["reason"]
    assert daemon.state == "holding"


def test_stop_ends_a_move_and_holds(rig):
    goal = nearby(rig, 0.8)
    started = rig.daemon.under_way("robot.move", positions=goal, speed=3)
    rig.daemon("robot.stop")
    run = rig.daemon.finish(started)
    assert (run["outcome"], rig.daemon.state) == ("stopped", "holding")
    wait_for(lambda: rig.is_at(run["commanded"][-1]))
    rig.assert_still()
    assert not rig.is_at(goal)


def test_a_crash_is_a_collision_and_its_effort_acts_on_the_arm(rig):
    """The wall pushes the first joint towards higher angles, so its effort is positive."""
    daemon = rig.daemon
    rig.build_wall()
    start = daemon.positions
    daemon("record.start")
    goal = start - 0.3 * np.eye(len(start))[0]
    run = daemon.finish(daemon("robot.move", positions=goal))
    effort = daemon("demo.get", demo=daemon("record.finish", skill="crash")["demo"])["effort"]
    force = daemon.status["robot"]["force"]
    rig.remove_wall()
    assert (run["outcome"], run["cause"], run["went_wrong"]) == ("stopped", "collision", True)
    assert np.max(effort, axis=0)[0] > 10 * -np.min(effort, axis=0)[0] >= 0
    assert np.linalg.norm(force) < 2
    assert np.array(run["commanded"])[-1, 0] > np.array(run["measured"])[:, 0].min()


def test_a_lost_link_is_a_stated_fault_and_enable_recovers(rig):
    daemon = rig.daemon
    started = daemon.under_way("robot.move", positions=nearby(rig, 0.8), speed=3)
    rig.cut()
    run = daemon.finish(started)
    assert run["outcome"] == "fault"
    assert run["reason"]
    if isinstance(rig, Hardware):
        assert daemon.refusal("robot.enable").code == "fault"
    rig.mend()
    assert daemon("robot.enable")["state"] == "holding"
    rig.assert_still()
    daemon.run("robot.move", positions=nearby(rig, 0.02), speed=4)


def test_hardware_has_a_floor_though_its_config_names_none(rig):
    floor = rig.daemon("world.get")["lower"][2]
    assert floor == (None if rig.daemon.status["robot"]["simulated"] else 0)
