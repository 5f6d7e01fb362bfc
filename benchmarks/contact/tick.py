"""A whole tick of a pose skill that presses on a tilted surface, with the collision check among 20
obstacles, on the built-in arm in lock-step. It is the median of 40 batches of 40 ticks.
"""

import numpy as np

from benchmarks.harness import Figure
from benchmarks.loop.tick import allocations, run_batches
from tests.daemon import HOME_POSE
from tests.support.contact_runs import start
from tests.support.lockstep import enabled
from tests.support.monitored import COLLISIONS, clutter
from tutee._native.collision_monitor import put_model
from tutee.motion import POSE_NAMES, Trajectory, fit
from tutee.planning.scene_model import with_opening


def pressing():
    arm = enabled()
    time = np.linspace(0, 14, 701)
    path = np.tile(arm.planner.kinematics.forward(HOME_POSE), (len(time), 1))
    path[:, 1] += np.interp(time, [1.5, 14], [0, 0.15])
    path[:, 2] -= np.interp(time, [0, 1], [0, 0.02])
    effort = np.outer(np.interp(time, [1, 1.5], [0, 20]), np.eye(7)[2])
    normal = np.array([0, np.sin(0.05), np.cos(0.05)])
    arm.link.simulate_surfaces([(path[50, :3].tolist(), normal.tolist(), 20_000)])
    plan = start(arm, fit([Trajectory(time, path, POSE_NAMES, effort=effort)]))
    scene = clutter(COLLISIONS, with_opening(plan.path[::20], 1), 20)
    put_model(arm.link, COLLISIONS.model(scene).checker(), False)
    assert arm.run(5000)["wrench"][2] > 15
    return arm


def figures():
    yield Figure("a whole tick", np.median(run_batches(pressing(), 40)), " µs", at_most=15)
    script = f"from {__name__} import *\nrun_batches(pressing(), {{}})"
    few, many = allocations(script.format(10)), allocations(script.format(90))
    detail = f"{many - few:+} calls of malloc for 3200 more ticks"
    yield Figure("allocations in it", round(abs(many - few) / 3200, 2), at_most=0, detail=detail)
