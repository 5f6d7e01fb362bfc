"""How long skills and moves take, beside toppra and Ruckig under the same shares of the limits.

Skills are fitted to real recordings, and rehearsed on simulated arms with each driver's limits.
Only those that a limit slows are counted. toppra gets the same path, speed ceiling and tool speed,
and no jerk limit. Ruckig keeps the jerk limit, but need not keep to the straight line.
"""

import time
from dataclasses import replace

import numpy as np
import toppra

from benchmarks.harness import Figure
from benchmarks.planning import _pace_cases as cases
from tests.daemon import HOME_POSE
from tests.planning.test_retiming import SHARES, limits_of, ruckig_seconds, shares_used
from tests.support.lockstep import BUILTIN
from tutee.errors import InputError
from tutee.motion import start_controller
from tutee.planning import STEP, Planner
from tutee.planning.rehearsal import rehearse_step, with_joint_path
from tutee.planning.retiming import ORDERS, TUNING, Retimer
from tutee.world import Scene

GRID = 3000  # toppra's points
UNLIMITED = 1e7


def toppra_seconds(case):
    """The taught clock and the tool's travel are two more joints, with only a velocity limit."""
    kinematics, duration = case.robot.kinematics(), start_controller(case.step.program).duration
    step = with_joint_path(case.step, case.start, kinematics)
    sampled = replace(step, speed=duration / (GRID * STEP))
    path = rehearse_step(sampled, case.start, kinematics).path
    clock = np.linspace(0, duration, len(path))
    steps = np.linalg.norm(np.diff(kinematics.forward(path)[:, :3], axis=0), axis=1)
    columns = np.column_stack([path, clock, np.append(0, np.cumsum(steps))])
    velocity, acceleration, _ = SHARES[:, None] * limits_of(case.robot)
    tool_speed = TUNING.shares[0] * (case.robot.tool_speed or UNLIMITED)
    constraints = [
        toppra.constraint.JointVelocityConstraint(np.r_[velocity, case.step.speed, tool_speed]),
        toppra.constraint.JointAccelerationConstraint(np.r_[acceleration, UNLIMITED, UNLIMITED]),
    ]
    problem = toppra.algorithm.TOPPRA(
        constraints, toppra.SplineInterpolator(clock, columns), clock, solver_wrapper="seidel"
    )
    rates = problem.compute_parameterization(0, 0)[1]
    return float(np.sum(2 * np.diff(clock) / (rates[1:] + rates[:-1])))


def timed(work, *arguments):
    """Its result, and the best of three CPU times in milliseconds."""
    times = []
    for _ in range(3):
        began = time.process_time()
        result = work(*arguments)
        times.append(1000 * (time.process_time() - began))
    return result, min(times)


def measure_skill(case):
    """Times toppra's; the same if it were slowed evenly; limits used; seconds; milliseconds."""
    retimer = Retimer(case.robot, kinematics := case.robot.kinematics())
    leg, milliseconds = timed(retimer.leg, case.step, case.start)
    if leg.step.speed > case.step.speed / 1.01:
        return None
    taught = rehearse_step(replace(case.step, speed=1), case.start, kinematics).path
    evenly, best = len(taught) * STEP / retimer.fastest_paces(taught)[0], toppra_seconds(case)
    used = (shares_used(leg.path, case.robot) / SHARES).max()
    return leg.seconds / best, evenly / best, used, leg.seconds, milliseconds


def skill_figures(name, folders):
    measured = {False: [], True: []}
    for case in cases.skills(folders):
        try:
            if row := measure_skill(case):
                measured[case.step.is_pose].append(row)
        except InputError:  # the fitted poses leave the arm's reach
            continue
    for is_pose, rows in measured.items():
        title = f"skills in {'tool' if is_pose else 'joint'} space, {name}"
        ratio, evenly, used, seconds, milliseconds = np.transpose(rows)
        over = f"{title}: duration over toppra's"
        detail = f"slowed evenly, {np.median(evenly):.2f}×"
        yield Figure(f"{over}, median", np.median(ratio), "×", None, 1.15, detail)
        detail = f"{(ratio <= 1.15).sum()} of {len(rows)} meet it"
        yield Figure(f"{over}, worst", ratio.max(), "×", None, 1.15, detail)
        yield Figure(f"{title}: most of any share used", used.max(), "×", None, 1.01)
        detail = f"median, for {np.median(seconds):.1f} s; worst {milliseconds.max():.0f} ms"
        yield Figure(f"{title}: time to retime", np.median(milliseconds), " ms", detail=detail)


def move_figures(name, seed):
    rows = []
    for robot, start, goal, speed in cases.moves(seed):
        planner = Planner(robot)
        step, milliseconds = timed(planner.move_through, np.array([start, goal]), speed)
        path = rehearse_step(step, start, planner.kinematics).path
        shares = np.minimum(TUNING.move_share * speed**ORDERS, SHARES[:, None])
        limits = shares * limits_of(robot)
        seconds = start_controller(step.program).duration / step.speed
        best = ruckig_seconds(start, goal, limits)
        rows.append((seconds / best, (shares_used(path, robot) / shares[:, 0]).max(), milliseconds))
    ratio, used, milliseconds = np.transpose(rows)
    detail = f"the worst of {len(rows)}; median {np.median(ratio):.3f}"
    yield Figure(f"moves, {name}: duration over Ruckig's", ratio.max(), "×", None, 1.1, detail)
    yield Figure(f"moves, {name}: most of any share used", used.max(), "×", None, 1.01)
    yield Figure(f"moves, {name}: time to retime", np.median(milliseconds), " ms", detail="median")


def tool_move_figure():
    planner, here = Planner(BUILTIN), HOME_POSE
    goal = planner.kinematics.forward(here) + np.array([0, 0.3, 0, 0, 0, 0, 0])
    seconds = planner.plan(here, [planner.move_tool(here, goal)], Scene()).seconds
    detail = f"at the speed cap throughout, {0.3 / TUNING.tool_limits[0]:g} s"
    return Figure("a straight tool move of 30 cm", seconds, " s", detail=detail)


def figures():
    yield from skill_figures("tuned on", cases.TUNED_ON)
    yield from skill_figures("set aside", cases.SET_ASIDE)
    yield from move_figures("tuned on", seed=0)
    yield from move_figures("set aside", seed=1)
    yield tool_move_figure()
