"""Six tasks of robosuite 1.5.2 through the daemon, by robosuite's own success test after each run.

The daemon simulates robosuite's own model of the Panda and the scene, with every setting at its
default. Objects are seen with an error of 2 mm and 1°, and 0.5 mm of jitter. A scripted teacher that
misses its marks by 1 to 15 mm teleoperates five demonstrations, and throws away any that fail. Each
lesson is then played in new scenes. A question gets a yes before the arm has moved, and a no after
that. The baselines have the same demonstrations, scenes and camera. They are also told which objects
matter, and play with no limit on speed or force and no collision check.
"""

import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

import numpy as np
import pytest

from benchmarks.harness import Figure
from benchmarks.jobs._baselines import NearestDemonstration, TpGmm
from benchmarks.jobs._robosuite_tasks import PYTHON, Task, TaskDaemon
from benchmarks.jobs._robosuite_teachers import TASKS
from benchmarks.jobs.outcomes import error_figures
from tests.support.sloppy_teacher import RATE
from tutee.motion import POSE_NAMES, Trajectory
from tutee.world import poses

SEEDS, DEMOS, MOST_TRIES, RUNS = (100, 101), 5, 12, 10  # each seed is a lesson
BASELINES = {"nearest demonstration": NearestDemonstration, "TP-GMM": TpGmm}


class Baselines:
    """Owns what each has learned. They see a symmetric object in the turn that suits the hand."""

    def __init__(self, task, recorded):
        self._task, self._names = task, TASKS[task.name][1]
        demos = [self._as_poses(each) for each in recorded]
        self._learned = {name: learn(demos) for name, learn in BASELINES.items()}

    def successes(self):
        """In the task's present scene."""
        for name, learned in self._learned.items():
            self._task.reset()
            seen = self._task.camera.poses()
            objects = {n: self._turned(n, seen[n], poses.IDENTITY) for n in self._names}
            yield name, self._task.follows(learned.rollout(objects, 1 / RATE))

    def _as_poses(self, demo):
        tool = self._task.kinematics.forward(demo["positions"])
        tool[:, 3:] = poses.continuous(tool[:, 3:]) * np.sign(tool[0, 4] + tool[0, 5])
        objects = {}
        for name in self._names:
            pose = np.array(demo["objects"][name])
            at = tool[poses.distance(tool, pose)[0].argmin()]
            objects[name] = self._turned(name, pose, poses.compose(at, poses.invert(tool[0])))
        gripper = demo["gripper"] or np.ones(len(tool))
        return Trajectory(demo["time"], tool, POSE_NAMES, gripper=gripper, objects=objects)

    def _turned(self, name, pose, near):
        pose = poses.nearest_equivalent(pose, near, self._task.camera.layout.objects[name].symmetry)
        return np.append(pose[:3], pose[3:] * np.copysign(1, pose[3:] @ near[3:]))


def lesson(name, seed, runs=RUNS):
    """For each scene: tutee's run, and whether each method succeeded."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Task(name, Path(folder), seed) as task,
        TaskDaemon(task) as daemon,
    ):
        random, demos = np.random.default_rng(seed), []
        for _ in range(MOST_TRIES):
            if len(demos) < DEMOS and (taught := daemon.teach(random)):
                demos.append(daemon("demo.get", demo=taught["demo"], samples=500))
        baselines = Baselines(task, demos)
        for _ in range(runs):
            run, succeeded = daemon.play()
            yield run, {"tutee": succeeded, **dict(baselines.successes())}


def figures_of(results):
    """`results` holds, for each task, what its lessons gave."""
    everything = [each for runs in results.values() for each in runs]
    for name, runs, target in [*((*each, 85) for each in results.items()), ("all", everything, 95)]:
        counts = {m: sum(succeeded[m] for _, succeeded in runs) for m in ("tutee", *BASELINES)}
        detail = f"of {len(runs)}: " + ", ".join(f"{m} {count}" for m, count in counts.items())
        yield Figure(name, 100 * counts["tutee"] / len(runs), "%", at_least=target, detail=detail)
    verdicts = Counter(
        (name, succeeded["tutee"], run["outcome"] == "done" and run["achieved"])
        for name, runs in results.items()
        for run, succeeded in runs
    )
    yield from error_figures("all", verdicts)
    asked = mean(bool(run["questions"]) for run, _ in everything)
    yield Figure("runs that asked a question", 100 * asked, "%")


def figures():
    if not PYTHON.exists():
        pytest.skip("robosuite is not installed. Run `make bench AREA=jobs`.")
    yield from figures_of({n: [run for seed in SEEDS for run in lesson(n, seed)] for n in TASKS})
