"""Ten jobs of a floating hand in MuJoCo, each taught by three sloppy scripted demonstrations.

While the skill plays, someone slides its first object or its target by 5 cm in half a second, or
the load slips by 12 mm along the fingers. Each job has three lessons with two episodes each, and is
judged by its own physical test. The camera is exact, or it gives 12.5 frames a second, 80 ms late,
with 2 mm and 0.03 rad of noise on each axis and any of a symmetric object's turns. "Without" plays
the same skill in the same episode from the first sighting alone. The jobs were used in design.
Costs are CPU time.
"""

import time
from functools import cache
from itertools import product

import numpy as np

from benchmarks.harness import Figure, duration
from tests.support.moving_jobs import EXACT, JITTERY, Camera, play, sideways, slid, taught
from tests.support.outcome_jobs import DESIGN, SET_ASIDE
from tutee.motion.curves import lengths
from tutee.world import poses

JOBS = DESIGN | SET_ASIDE
CARRIES = ["bin", "stack", "peg", "bottle"]
LESSONS, EPISODES = 3, 2
SLIDE, SLIP = 0.05, 0.012  # metres
CAMERAS = {"exact poses": EXACT, "a jittery camera": JITTERY}


def nothing(scene, random):
    return lambda physics, phase: None


def first_slid(scene, random):
    """A drawer's travel is judged from where it was slid to, so the scene is changed too."""
    name, offset = next(iter(scene)), sideways(random, SLIDE)
    scene[name] = scene[name] + np.r_[offset, 0, 0, 0, 0]
    return slid(name, offset, 0.05, 0.5)


def target_slid(scene, random):
    return slid(list(scene)[1], sideways(random, SLIDE), 0.45, 0.5)


def load_slips(scene, random):
    name = next(iter(scene))
    along_fingers = poses.rotate(scene[name][3:], [random.choice([-SLIP, SLIP]), 0, 0])
    return slid(name, along_fingers, 0.5, 0.2)


DISTURBANCES = {
    "undisturbed": (nothing, JOBS),
    "first object slid": (first_slid, JOBS),
    "target slid": (target_slid, [*CARRIES, "push"]),
    "load slips": (load_slips, CARRIES),
}


@cache
def skill_for(name, lesson):
    return taught(JOBS[name], np.random.default_rng(lesson))


def episodes(disturbance, names, camera, follows):
    """Each one's job, whether it succeeded, and the commanded poses."""
    for name, lesson, episode in product(names, range(LESSONS), range(EPISODES)):
        job, skill = JOBS[name], skill_for(name, lesson)
        random = np.random.default_rng([100, lesson, episode])
        scene = job.scene(random)
        first = dict(scene)
        disturb = disturbance(scene, random)
        ending, commands = play(job, skill, first, disturb, random, camera, follows)
        yield name, job.succeeded(scene, ending), commands


def shaking(runs):
    """The root mean square of the commands' second differences."""
    return np.sqrt(np.mean([np.mean(lengths(np.diff(c[:, :3], 2, axis=0)) ** 2) for *_, c in runs]))


def step_seconds(dt, camera):
    """The mean and the 99th percentile, for a cube that is carried to a bin which keeps moving."""
    skill, random, taken = skill_for("bin", 0), np.random.default_rng(0), []
    scene = JOBS["bin"].scene(random)
    run, seen = skill.closed_loop(scene), scene
    while not run.done:
        if len(taken) % round(1 / camera.hertz / dt) == 0:
            seen = {name: camera.noisy(pose, random) for name, pose in scene.items()}
        before, began = run.position, time.process_time()
        run.step(dt, seen)
        taken.append(time.process_time() - began)
        scene["cube"][:3] += (run.gripper < 0.5) * (run.position - before)[:3]
        scene["bin"][0] += 0.02 * dt * (run.phase < 0.6)
    return np.mean(taken), np.quantile(taken, 0.99)


def figures():
    undisturbed = []
    for (what, (disturbance, names)), (how, camera) in product(
        DISTURBANCES.items(), CAMERAS.items()
    ):
        runs = list(episodes(disturbance, names, camera, follows=True))
        without = np.mean([ok for _, ok, _ in episodes(disturbance, names, camera, follows=False)])
        failed = [name for name, ok, _ in runs if not ok]
        detail = f"of {len(runs)}; without {without:.0%}"
        detail += "".join(f"; {name} failed {failed.count(name)}" for name in dict.fromkeys(failed))
        yield Figure(f"{what}, {how}", 100 - 100 * len(failed) / len(runs), "%", detail=detail)
        undisturbed += [runs] * (disturbance is nothing)

    exact, jittery = undisturbed
    yield Figure("acceleration with jitter, against none", shaking(jittery) / shaking(exact), "×")
    steps = [sum(len(commands) for *_, commands in runs) for runs in undisturbed]
    yield Figure("duration with jitter, against none", steps[1] / steps[0], "×")
    for hertz in (1000, 25):
        mean, worst = step_seconds(1 / hertz, Camera(25, 0.002, 0.03))
        detail = f"99th percentile {duration(worst)}"
        yield Figure(f"a step at {hertz} Hz, among two objects", 1e6 * mean, " µs", detail=detail)
