"""What skills from several demonstrations achieve, and how long they take to learn and to play."""

import tracemalloc
from functools import partial

import numpy as np

from benchmarks.harness import Figure, median_seconds
from tests.support.object_demos import (
    GRASP,
    REAL_SETS,
    TASKS,
    distances,
    fetch,
    on_table,
    real,
    taught,
)
from tutee.motion import Recogniser, fit, recognise
from tutee.world import poses

MODELS = ("gmr", "hmm", "ds")


def dynamical_system():
    random, arrivals, misses, lifted = np.random.default_rng(0), [], [], []
    for name in REAL_SETS:
        skill = fit(real(name)[:-2], "ds")
        lifted += [name] * skill.lifted
        size, dt = skill.report.size, skill.duration / 500
        for demo in real(name)[-2:]:
            path = skill.rollout(demo.positions[0], dt=dt).positions
            misses.append(distances(demo.positions[::10], path).mean() / size)
        for _ in range(100):
            start = skill.goal + random.uniform(-2, 2, len(skill.names)) * size
            if skill.is_pose:
                start[3:] /= np.linalg.norm(start[3:])
            end = skill.rollout(start, dt=10 * dt).positions[-1]
            miss = (
                sum(poses.distance(end, skill.goal))
                if skill.is_pose
                else abs(end - skill.goal).sum()
            )
            arrivals.append(miss < 1e-3 * size)
    detail = f"{len(arrivals)} random starts"
    yield Figure("ds arrivals", 100 * np.mean(arrivals), "%", at_least=100, detail=detail)
    detail = f"of the path's size; worst {max(misses):.1%}; lifted: {', '.join(lifted)}"
    name = "ds distance from unseen demonstrations"
    yield Figure(name, 100 * np.mean(misses), "%", at_most=4, detail=detail)


def recognition():
    known = {name: Recogniser(real(name)[:3]) for name in TASKS}
    unseen = [(name, recognise(demo, known)) for name in TASKS for demo in real(name)[3:]]
    right = np.mean([found.name == name for name, found in unseen])
    detail = f"{len(unseen)} recordings, from three of each task"
    yield Figure("RoboTasks9 recognised", 100 * right, "%", at_least=95, detail=detail)
    fooled = [
        any(other != name and s >= 0.5 for other, s in found.ranking) for name, found in unseen
    ]
    yield Figure("strangers taken for a known skill", 100 * np.mean(fooled), "%")


def object_frames():
    random, misses = np.random.default_rng(0), []

    def scene():
        places = random.uniform([0.3, -0.35, -0.9], [0.7, 0.35, 0.9], (3, 3))
        return {
            name: on_table(*at) for name, at in zip(("cup", "plate", "pen"), places, strict=True)
        }

    for trial in range(30):
        skill, new = fit([fetch(scene(), 4 * trial + i) for i in range(4)], "gmr"), scene()
        path = skill.rollout(objects=new)
        grasp = path.positions[np.argmax(path.gripper < 0.5)]
        misses.append(1000 * poses.distance(grasp, poses.compose(new["cup"], GRASP))[0])
    detail = f"simulated teacher, 30 scenes; worst {max(misses):.2g} mm"
    yield Figure(
        "miss of a cup in a fifth place", np.median(misses), " mm", at_most=2, detail=detail
    )


def ticks():
    for model in MODELS:
        skill = fit(real("robottasks9/pouring"), model)
        (seconds,) = median_seconds(partial(skill.rollout, dt=skill.duration / 20_000), repeats=3)
        yield Figure(f"{model} tick", seconds / 20_000 * 1e6, " µs", at_most=5)


def learning():
    def sweep(u):
        return np.sin(np.outer(u, np.linspace(1, 4, 7)))

    def peak_bytes(work):
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    sets = [[taught(sweep, seed, seconds, 1000) for seed in range(5)] for seconds in (10, 100)]
    for model in MODELS:
        short, long = (partial(fit, demos, model) for demos in sets)
        brief, lengthy = median_seconds(short, long, repeats=3)
        yield Figure(f"{model} fit, five of 10 s at 1 kHz", 1000 * brief, " ms", at_most=300)
        yield Figure(f"{model} fit time, ten times as long", lengthy / brief, "×", at_most=15)
        growth = peak_bytes(long) / peak_bytes(short)
        yield Figure(f"{model} fit memory, ten times as long", growth, "×", at_most=15)


def figures():
    for measure in (dynamical_system, recognition, object_frames, ticks, learning):
        yield from measure()
