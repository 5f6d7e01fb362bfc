"""`PlanningScene.plan` on MotionBenchMaker's 350 Panda problems, and on 100 for each other arm.

Those have random obstacles, and a goal at the end of a random walk that keeps 4 mm clear of them.
So each has a solution, and it is never the straight line. coal checks every path on the meshes each
0.005 rad. A time is the processor's, for the first call after the obstacles were added. OMPL gets
every tenth Panda problem: RRT-Connect and shortcuts over pin and coal, checking each 0.01 rad.
"""

import time

import numpy as np
from ompl import util

from benchmarks.harness import Figure, speedup
from benchmarks.planning._arms import ARMS, loaded
from benchmarks.planning._peers import ompl_route
from tests.support.planning_problems import set_obstacles
from tutee.errors import TuteeError

VAMP_LENGTH = 5.24  # radians, the mean on the Panda's problems


def length(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def route(scene, problem):
    """The waypoints or None, and the processor's seconds."""
    set_obstacles(scene, problem["obstacles"])
    began = time.process_time()
    try:
        path = scene.plan(problem["start"], problem["goal"])
    except TuteeError:
        path = None
    return path, time.process_time() - began


def figures(names=ARMS):
    for name in names:
        scene, oracle, problems = loaded(name)
        paths, seconds = zip(*(route(scene, problem) for problem in problems), strict=True)
        solved = [path for path in paths if path is not None]
        touching = 0
        for problem, path in zip(problems, paths, strict=True):
            set_obstacles(oracle, problem["obstacles"])
            touching += path is not None and oracle.path_collides(path)
        share, detail = 100 * len(solved) / len(problems), f"{len(solved)} of {len(problems)}"
        yield Figure(f"{name}: problems solved", share, "%", at_least=99, detail=detail)
        yield Figure(f"{name}: paths that touch the meshes", touching, at_most=0)
        mean, longest = np.mean([*map(length, solved)]), VAMP_LENGTH if name == "Panda" else None
        yield Figure(f"{name}: mean path", mean, " rad", at_most=longest)
        median, p95 = 1e3 * np.percentile(seconds, [50, 95])
        yield Figure(f"{name}: plan and simplify, median", median, " ms", at_most=5)
        yield Figure(f"{name}: the same, p95", p95, " ms", at_most=50)
        if name == "Panda":
            yield from beside_ompl(oracle, problems[::10], paths[::10], seconds[::10])


def beside_ompl(oracle, problems, our_paths, our_seconds):
    util.RNG.setSeed(1)
    results = []
    for problem in problems:
        set_obstacles(oracle, problem["obstacles"])
        results.append(ompl_route(oracle, problem["start"], problem["goal"]))
    paths, seconds = zip(*results, strict=True)
    yield speedup(
        "Panda: plan and simplify, median", np.median(our_seconds), "OMPL", np.median(seconds), 1000
    )
    both = [pair for pair in zip(our_paths, paths, strict=True) if all(p is not None for p in pair)]
    ours, theirs = np.mean([[*map(length, pair)] for pair in both], axis=0)
    detail = (
        f"{ours:.2f} rad; OMPL {theirs:.2f}, on the {len(both)} of {len(problems)} that both solved"
    )
    yield Figure("Panda: path length beside OMPL's", ours / theirs, "×", detail=detail)
