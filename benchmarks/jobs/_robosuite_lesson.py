"""`python -m benchmarks.jobs._robosuite_lesson TASK SEED RUNS` teaches one task, and plays it.

It prints a line of JSON for each scene: tutee's own verdict, and whether each method succeeded.
"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.jobs._baselines import NearestDemonstration, TpGmm
from benchmarks.jobs._robosuite_tasks import Task, TaskDaemon
from benchmarks.jobs._robosuite_teachers import TASKS
from tutee.demo.teacher import RATE
from tutee.motion import POSE_NAMES, Trajectory
from tutee.world import poses

DEMOS, MAX_TRIES = 5, 12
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
        gripper = np.nan_to_num(np.array(demo["gripper"] or np.ones(len(tool)), float), nan=1)
        return Trajectory(demo["time"], tool, POSE_NAMES, gripper=gripper, objects=objects)

    def _turned(self, name, pose, near):
        pose = poses.nearest_equivalent(pose, near, self._task.camera.layout.objects[name].symmetry)
        return np.append(pose[:3], pose[3:] * np.copysign(1, pose[3:] @ near[3:]))


def lesson(name, seed, runs):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Task(name, Path(folder), seed)) as task,
        TaskDaemon(task) as daemon,
    ):
        random, demos = np.random.default_rng(seed), []
        for _ in range(MAX_TRIES):
            if len(demos) < DEMOS and (taught := daemon.teach(random)):
                demos.append(daemon("demo.get", demo=taught["demo"], samples=500))
        baselines = Baselines(task, demos)
        for _ in range(runs):
            run, succeeded, questions = daemon.play()
            verdict = {key: run[key] for key in ("outcome", "achieved", "reason", "confidence")}
            successes = {"tutee": succeeded, **dict(baselines.successes())}
            yield verdict | {"questions": questions, "succeeded": successes}


if __name__ == "__main__":
    for result in lesson(sys.argv[1], *map(int, sys.argv[2:])):
        print(json.dumps(result), flush=True)
