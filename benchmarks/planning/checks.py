"""One check of a whole arm against itself and a problem's obstacles, judged by coal on the meshes.

Each arm takes 500 positions in each of 20 scenes. Half are uniform, and half lie round the goal,
where the arm is close to things. Times are the processor's, and the best of three. MuJoCo runs
`mj_kinematics` and `mj_collision` on the same positions, less the cost of the calls from Python.
"""

import time

import numpy as np

from benchmarks.harness import Figure, duration, speedup
from benchmarks.planning._arms import ARMS, loaded
from benchmarks.planning._peers import mujoco_check_seconds
from tests.support.planning_problems import random_positions, set_obstacles

SCENES, POSITIONS = 20, 500
CLEAR = 0.010  # metres


def best_seconds(work, positions):
    times = []
    for _ in range(3):
        began = time.process_time()
        work(positions)
        times.append(time.process_time() - began)
    return min(times)


def figures(names=ARMS):
    for name in names:
        scene, oracle, problems = loaded(name)
        random = np.random.default_rng(0)
        hits = missed = alarms = far_alarms = 0
        ours, coal, mujoco = np.zeros((3, 2))  # uniform, and round the goal
        for problem in problems[:: len(problems) // SCENES][:SCENES]:
            for checker in (scene, oracle):
                set_obstacles(checker, problem["obstacles"])
            uniform = random_positions(oracle, random, POSITIONS // 2)
            near = random.normal(problem["goal"], 0.1, uniform.shape).clip(
                oracle.lower, oracle.upper
            )
            for kind, q in enumerate((uniform, near)):
                began = time.process_time()
                truth = oracle.collides(q)
                coal[kind] += time.process_time() - began
                found = scene.collides(q)
                hits, missed = hits + truth.sum(), missed + (truth & ~found).sum()
                alarms += (found & ~truth).sum()
                far_alarms += np.count_nonzero(oracle.collides(q[found & ~truth], CLEAR) == 0)
                ours[kind] += best_seconds(scene.collides, q)
                if name == "Panda":
                    mujoco[kind] += mujoco_check_seconds(ARMS[name](), problem["obstacles"], q)
        total = SCENES * POSITIONS
        ours, coal, mujoco = (seconds / (total / 2) for seconds in (ours, coal, mujoco))
        free = total - hits
        yield Figure(f"{name}: collisions missed", missed, at_most=0, detail=f"of {hits}")
        detail = f"of {free} free positions; {100 * alarms / free:.1f}% at any clearance"
        yield Figure(
            f"{name}: false alarms with over 10 mm clear",
            100 * far_alarms / free,
            "%",
            at_most=0.1,
            detail=detail,
        )
        detail = f"coal {duration(coal.mean())}"
        yield Figure(f"{name}: one check", 1e6 * ours.mean(), " µs", at_most=5, detail=detail)
        if name == "Panda":
            for kind, where in enumerate(("uniform", "round the goal")):
                yield speedup(f"Panda: one check, {where}", ours[kind], "MuJoCo", mujoco[kind], 2)
