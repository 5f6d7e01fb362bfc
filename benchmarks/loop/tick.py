"""The cost of a whole tick, and the filter against wild targets and against Ruckig."""

import os
import re
import subprocess
import sys
import time

import numpy as np

from benchmarks.harness import Figure
from tests.control.test_safety_filter import fuzz, stop_against_ruckig
from tests.daemon import HOME_POSE, sweep
from tests.support.lockstep import Lockstep
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import State
from tutee.motion import MODELS, Trajectory, fit
from tutee.planning import MotionStep
from tutee.service.skills.preparation import as_tool_poses

BATCH = 100  # ticks between looks at the clock


def demonstrations(model):
    t = np.linspace(0, 6, 601)
    if model == "rhythmic":
        return [Trajectory(t, HOME_POSE + 0.2 * np.outer(np.sin(np.pi * t), [1, 0.5, 1, 0, 0, 1]))]
    return [
        Trajectory(**sweep(5 + take / 2, change=np.full(6, 0.5 + take / 100))) for take in range(3)
    ]


def playing(model, in_pose):
    arm = Lockstep()
    arm.order(Opcode.ENABLE)
    demos = [
        as_tool_poses(demo, arm.planner) if in_pose else demo for demo in demonstrations(model)
    ]
    options = {"dmp": {"n_basis": 50}, "gmr": {"n_components": 10}}.get(model, {})
    arm.play(MotionStep(fit(demos, model, **options).program(), in_pose))
    return arm


def run_batches(arm, ticks):
    """The microseconds of a tick, in each of 40 batches of that many."""
    times = np.zeros(40)
    for batch in range(len(times)):
        arm.link.beat()
        began = time.perf_counter()
        arm.simulator.run(arm.loop, arm.clock, ticks)
        times[batch] = (time.perf_counter() - began) / ticks * 1e6
    assert arm.loop.state == State.MOVING
    return times


def allocations(script):
    """Calls to malloc, realloc and calloc in a whole process that runs the script."""
    counting = {"LD_PRELOAD": "libmemusage.so", "PYTHONHASHSEED": "0", "PYTHONMALLOC": "malloc"}
    command = ["setarch", "--addr-no-randomize", sys.executable, "-c", script]
    report = subprocess.run(command, env=os.environ | counting, capture_output=True, check=True)
    return sum(map(int, re.findall(rb"alloc\|\S* +(\d+)", report.stderr)))


def figures():
    for name, in_pose, target in (
        ("a whole tick", False, 2),
        ("with inverse kinematics", True, 10),
    ):
        costs = {model: np.median(run_batches(playing(model, in_pose), BATCH)) for model in MODELS}
        detail = ", ".join(f"{model} {cost:.2g}" for model, cost in costs.items())
        yield Figure(
            f"{name}, slowest model", max(costs.values()), " µs", at_most=target, detail=detail
        )
    script = f"from {__name__} import *\nfor m in MODELS: run_batches(playing(m, True), {{}})"
    few, many = allocations(script.format(10)), allocations(script.format(90))
    assert few, "glibc's libmemusage.so counted nothing"
    extra = 80 * 40 * len(MODELS)
    detail = f"{many - few:+} calls of malloc for {extra} more ticks"
    yield Figure(
        "allocations in a tick", round(abs(many - few) / extra, 2), at_most=0, detail=detail
    )

    broken = 0
    for seed in range(500):
        try:
            fuzz(seed, 20_000)
        except AssertionError:
            broken += 1
    detail = "500 random arms of six joints"
    yield Figure("limits broken in 10 million wild ticks", broken, at_most=0, detail=detail)
    ratios = [stop_against_ruckig(seed) for seed in range(500)]
    detail = f"the worst of 500; median {np.median(ratios):.3f}×"
    yield Figure("time to stop, against Ruckig", max(ratios), "×", at_most=1.2, detail=detail)
