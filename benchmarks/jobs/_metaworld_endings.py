"""Pickles demonstrations and runs of Meta-World's tasks, to the file that is named.

It runs in Meta-World's environment. The runs replay the nearest demonstration, so that they do not
depend on tutee's models, and half of them are told wrongly where the objects are.
"""

import itertools
import pickle
import sys
from pathlib import Path

import numpy as np

from benchmarks.jobs._baselines import NearestDemonstration
from benchmarks.jobs._metaworld_tasks import REACH, SETTLING, STEP, TASKS, Task
from tutee.motion import POSE_NAMES, Trajectory

LESSONS, DEMOS, RUNS = 2, 3, 8
MISPLACED = 0.1  # metres, at most


class MeasuredTask(Task):
    """Its demonstrations hold where the hand was, as the daemon's do. The command leads that."""

    @property
    def command(self):
        return self.hand[:3]

    def measured(self, count):
        shown = filter(None, map(self._demonstrate, itertools.count()))
        return [Trajectory(**each) for each in itertools.islice(shown, count)]


def run(task, skill, random, is_misled):
    """The run as a trajectory, and whether the task's own test passes at its end."""
    told = task.objects
    if is_misled:
        angle, error = random.uniform(0, 2 * np.pi), random.uniform(0, MISPLACED)
        for name in [name for name in told if random.random() < 0.5] or told:
            told[name][:2] += error * np.array([np.cos(angle), np.sin(angle)])
    path = skill.rollout(objects=told, dt=STEP)
    rows = np.minimum(np.arange(min(len(path) + SETTLING, 500)), len(path) - 1)
    places, scenes = [], []
    for place, gripper in zip(path.positions[rows, :3], path.gripper[rows], strict=True):
        places.append(task.hand)
        scenes.append(task.objects)
        has_succeeded = task.step(
            np.append((place - task.command) / REACH, 1 - 2 * gripper).clip(-1, 1)
        )
    tracks = {name: np.array([each[name] for each in scenes]) for name in told}
    time = STEP * np.arange(len(rows))
    return Trajectory(
        time, places, POSE_NAMES, gripper=path.gripper[rows], objects=tracks
    ), has_succeeded


def lessons(name):
    task, random = Task(name), np.random.default_rng(0)
    commanded = task.demonstrations(LESSONS * DEMOS)
    measured = MeasuredTask(name).measured(LESSONS * DEMOS)
    for lesson in range(LESSONS):
        own = slice(lesson * DEMOS, (lesson + 1) * DEMOS)
        skill, runs = NearestDemonstration(commanded[own]), []
        for number in range(RUNS):
            task.reset(1000 + 100 * lesson + number)
            runs.append(run(task, skill, random, is_misled=number % 2))
        yield measured[own], runs


if __name__ == "__main__":
    half, file = sys.argv[1:]
    tasks = TASKS[half != "design" :: 2]
    Path(file).write_bytes(pickle.dumps({name: list(lessons(name)) for name in tasks}))
