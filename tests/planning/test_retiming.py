"""Moves are as quick as their limits allow, and skills are slowed only where a limit binds."""

from dataclasses import replace

import numpy as np
import pytest
import ruckig
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from tests.daemon import HOME_POSE, JOINTS, smooth
from tests.support.demos import derivative
from tests.support.lockstep import BUILTIN, J0, enabled
from tests.support.random_stops import furthest_from, wiggle
from tutee.config.settings import LimitSettings
from tutee.motion import POSE_NAMES, Trajectory, fit, roll_out
from tutee.planning import STEP, MotionStep, Planner
from tutee.planning.retiming import TUNING
from tutee.world import Scene

SEEDS = st.integers(0, 2**32 - 1)
SHARES = np.array(TUNING.shares)
few = settings(max_examples=12)


def random_planner(rng, tool_speed=None):
    velocity = rng.uniform(0.5, 3, 6)
    acceleration = velocity * rng.uniform(2, 6.5, 6)
    jerk = acceleration * rng.uniform(15, 100)
    limits = LimitSettings(
        velocity=velocity.tolist(), acceleration=acceleration.tolist(), jerk=jerk.tolist()
    )
    return Planner(structs.replace(BUILTIN.tightened(limits), tool_speed=tool_speed))


def limits_of(robot):
    return np.array([robot.limits.velocity, robot.limits.acceleration, robot.limits.jerk])


def shares_used(path, robot):
    """Of the velocity, acceleration and jerk limits."""
    peaks = [np.abs(derivative(path, STEP, order)).max(axis=0) for order in (1, 2, 3)]
    return (peaks / limits_of(robot)).max(axis=1)


def tool_speeds(planner, path):
    return np.linalg.norm(np.diff(planner.kinematics.forward(path)[:, :3], axis=0), axis=1) / STEP


def ruckig_seconds(start, goal, limits):
    request = ruckig.InputParameter(len(start))
    request.current_position, request.target_position = list(start), list(goal)
    request.max_velocity, request.max_acceleration, request.max_jerk = limits.tolist()
    trajectory = ruckig.Trajectory(len(start))
    ruckig.Ruckig(len(start)).calculate(request, trajectory)
    return trajectory.duration


def plan_of(planner, *steps):
    return planner.plan(HOME_POSE, steps, Scene())


def flick(**extras):
    """Six seconds of slow motion, with a flick of the wrist in the middle that is too fast."""
    time = np.linspace(0, 6, 1500)
    positions = HOME_POSE + np.outer(smooth(time / 6), J0)
    positions[:, 5] += 1.5 * smooth(np.clip((time - 2.8) / 0.4, 0, 1))
    return Trajectory(time, positions, JOINTS, **extras)


@few
@given(SEEDS, st.sampled_from([0.3, 1, 2, 4]))
def test_a_move_is_straight_keeps_its_shares_and_is_as_quick_as_ruckig_on_that_line(seed, speed):
    rng = np.random.default_rng(seed)
    planner, line = random_planner(rng), rng.uniform(-1, 1, 6) * 10 ** rng.uniform(-2, 0)
    plan = plan_of(planner, planner.move_through(np.array([HOME_POSE, HOME_POSE + line]), speed))
    shares = np.minimum(TUNING.move_share * speed ** np.arange(1, 4), SHARES)
    assert (shares_used(plan.path, planner.robot) < 1.02 * shares).all()
    assert furthest_from(plan.path, HOME_POSE + np.outer([0, 1], line)) < 1e-9
    assert plan.path[-1] == pytest.approx(HOME_POSE + line, abs=1e-9)
    on_line = (shares[:, None] * limits_of(planner.robot) / np.abs(line)).min(axis=1)
    assert plan.seconds < 1.06 * ruckig_seconds([0], [1], on_line[:, None]) + 2 * STEP


@pytest.mark.parametrize("distance", [0, 1e-12, 1e-5])
def test_a_move_that_goes_nowhere_is_soon_over(distance):
    planner = Planner(BUILTIN)
    pose = planner.kinematics.forward(goal := HOME_POSE + distance * J0)
    for step in (
        planner.move_through(np.array([HOME_POSE, goal])),
        planner.move_tool(HOME_POSE, pose),
    ):
        assert plan_of(planner, step).seconds < 0.1


@few
@given(SEEDS, st.sampled_from([0, 1e-3, 0.02, 0.3]))
def test_a_route_stays_as_near_its_lines_and_corners_as_it_is_told(seed, deviation):
    rng = np.random.default_rng(seed)
    planner = random_planner(rng, rng.choice([None, 0.25]))
    lines = rng.normal(0, 0.2, (4, 6)) * rng.choice([0, 0.02, 1, 1, 1], (4, 1))
    waypoints = HOME_POSE + np.cumsum([np.zeros(6), *lines], axis=0)
    plan = plan_of(planner, planner.move_through(waypoints, deviation=deviation))
    assert furthest_from(plan.path, waypoints) < deviation + 1e-9
    assert furthest_from(waypoints, plan.path) < deviation + 1e-4
    assert shares_used(plan.path, planner.robot).max() < 1.05 * TUNING.move_share
    assert tool_speeds(planner, plan.path).max() <= (planner.robot.tool_speed or np.inf)


def test_a_route_with_room_does_not_stop_at_its_corners():
    planner = Planner(BUILTIN)
    waypoints = HOME_POSE + np.tril(np.full((4, 6), 0.6), -1)
    exact, rounded = (plan_of(planner, planner.move_through(waypoints, 1, x)) for x in (0, 0.1))
    speeds = np.linalg.norm(derivative(rounded.path, STEP, 1), axis=1)[50:-50]
    assert speeds.min() > 0.5
    assert rounded.seconds < exact.seconds - 0.3


@pytest.mark.parametrize("speed", [0.5, 1, 4])
def test_a_tool_move_cruises_at_its_cap(speed):
    planner = Planner(BUILTIN)
    goal = planner.kinematics.forward(HOME_POSE) + 0.3 * np.eye(7)[1]
    plan, cap = plan_of(planner, planner.move_tool(HOME_POSE, goal, speed)), 0.2 * speed
    assert 0.97 * cap < tool_speeds(planner, plan.path).max() < 1.001 * cap
    assert speed > 1 or plan.seconds < 1.12 * 0.3 / cap
    assert (shares_used(plan.path, BUILTIN) < 1.01 * SHARES).all()
    assert np.ptp(planner.kinematics.forward(plan.path)[:, [0, 2]], axis=0).max() < 2e-5


@few
@given(SEEDS, st.booleans(), st.sampled_from(["dmp", "gmr", "ds"]))
def test_a_skill_keeps_its_path_and_every_limit_and_is_never_faster_than_asked(seed, pose, model):
    rng = np.random.default_rng(seed)
    planner, speed = random_planner(rng, rng.choice([None, 0.25])), 10 ** rng.uniform(-0.3, 1)
    demo = wiggle(rng, HOME_POSE, 0.03 if pose else 0.3)
    if pose:
        demo = demo.replace(positions=planner.kinematics.forward(demo.positions), names=POSE_NAMES)
    program = fit([demo], model).program(start=demo.positions[0])
    plan = plan_of(planner, MotionStep(program, pose, speed))
    assert (pace := min(plan.fastest, 1)) > 0.95
    assert (shares_used(plan.path, planner.robot) * pace ** np.arange(1, 4) < 1.02 * SHARES).all()
    assert tool_speeds(planner, plan.path).max() <= (planner.robot.tool_speed or np.inf)
    taught = roll_out(program, dt=0.002)
    path = planner.kinematics.forward(plan.path) if pose else plan.path
    columns = slice(3 if pose else 6)
    assert furthest_from(path[:: len(path) // 50, columns], taught.positions[:, columns]) < 3e-4
    middle = plan.phases[(plan.phases > 0.15) & (plan.phases < 0.85)]  # its ends are eased
    assert (
        0 < np.diff(middle).min() <= np.diff(middle).max() < 1.01 * speed * STEP / taught.duration
    )


def test_a_skill_is_slowed_only_where_it_is_too_fast_and_grips_where_it_was_taught():
    skill = fit([flick(gripper=np.clip(np.linspace(21, -9, 1500), 0, 1))], "dmp")
    arm, step = enabled(), MotionStep(skill.program(start=HOME_POSE))
    plan = arm.load(step)
    assert 1.02 < plan.slowed < 1.1
    rates = np.diff(plan.phases) * skill.duration / STEP
    is_far = np.abs(np.abs(plan.phases[1:] - 0.5) - 0.28) < 0.18
    assert rates[is_far] == pytest.approx(1, abs=0.01)
    assert rates.min() < 0.5

    arm.play(step)
    arm.run_to_rest()
    arm.assert_within_limits()
    taught = roll_out(step.program)
    closes = arm.commanded[np.argmax(arm.ticks["gripper_command"] < 0.5)]
    assert closes == pytest.approx(taught.positions[np.argmax(taught.gripper < 0.5)], abs=2e-3)


def test_a_goal_that_moves_is_reached_evenly_however_the_skill_is_timed():
    planner = Planner(BUILTIN)
    plan = plan_of(planner, MotionStep(fit([flick()], "dmp").program(start=HOME_POSE)))
    goal = plan.path[-1] + 0.5 * np.eye(6)[2]
    moved = planner.recheck(replace(plan, retargets=((1.0, goal),)), 1.0)
    assert moved.path[-1] == pytest.approx(goal)
    assert moved.fastest > 0.99
    assert np.abs(derivative(moved.path, STEP, 2)[:, 2]).max() < 0.2


def test_a_blend_does_not_slow_the_legs_that_it_joins():
    planner, there = Planner(BUILTIN), HOME_POSE + 2 * J0
    out = planner.move_through(np.array([HOME_POSE, there]), 4)
    for goal in (HOME_POSE, there + 2 * J0, there + np.eye(6)[2]):
        on = planner.move_through(np.array([there, goal]), 4)
        both = plan_of(planner, out, on)
        assert both.fastest > 0.99
    apart = plan_of(planner, out).seconds + planner.plan(there, [on], Scene()).seconds
    assert both.seconds < apart - 0.1


@pytest.mark.parametrize("pace", [1, 0.2])
def test_poses_that_pass_a_singularity_play_as_they_were_rehearsed(pace):
    time = np.linspace(0, 1, 200)
    joints = HOME_POSE + np.outer(smooth(time), [0.3, 0, 0, 0, -0.6, 0])  # the wrist straightens
    arm = enabled()
    poses = arm.planner.kinematics.forward(joints)
    step = MotionStep(fit([Trajectory(time, poses, POSE_NAMES)], "gmr").program(poses[0]), True)
    plan = arm.load(step)
    arm.play(step, pace=pace)
    arm.run_to_rest()
    assert furthest_from(arm.commanded[1::50], plan.path) < 1e-3
