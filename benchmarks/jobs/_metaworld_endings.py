"""Pickles demonstrations and runs of Meta-World's tasks, to the file that is named.

It runs in Meta-World's environment. `outcomes_metaworld.py` describes the runs.
"""

import itertools
import pickle
import sys
from pathlib import Path

import numpy as np

from benchmarks.jobs._baselines import NearestDemonstration
from benchmarks.jobs._metaworld_tasks import REACH, SETTLING, STEP, TASKS, Task
from tutee.motion import POSE_NAMES, Trajectory, fit

LESSONS, DEMOS, REPLAYS, OWN_RUNS = 2, 3, 8, 14
MISPLACED = 0.1  # metres, at most


class MeasuredTask(Task):
    """Its demonstrations hold where the hand was, as the daemon's do. The command leads that."""

    @property
    def command(self):
        return self.hand[:3]

    def measured(self, count):
        shown = filter(None, map(self._demonstrate, itertools.count()))
        return [Trajectory(**each) for each in itertools.islice(shown, count)]


def run(task, skill, opening, random, is_misled):
    """The run as a trajectory, and whether the task's own test passed at each step."""
    told = task.objects
    if is_misled:
        angle, error = random.uniform(0, 2 * np.pi), random.uniform(0, MISPLACED)
        for name in [name for name in told if random.random() < 0.5] or told:
            told[name][:2] += error * np.array([np.cos(angle), np.sin(angle)])
    path = skill.rollout(objects=told, dt=STEP)
    if path.gripper is None:  # it never acted
        path = path.replace(gripper=np.full(len(path), opening))
    rows = np.minimum(np.arange(min(len(path) + SETTLING, 500)), len(path) - 1)
    places, scenes, passed = [], [], []
    for place, gripper in zip(path.positions[rows, :3], path.gripper[rows], strict=True):
        places.append(task.hand)
        scenes.append(task.objects)
        action = np.append((place - task.command) / REACH, 1 - 2 * gripper)
        passed.append(task.step(action.clip(-1, 1)))
    tracks = {name: np.array([each[name] for each in scenes]) for name in told}
    time = STEP * np.arange(len(rows))
    return Trajectory(time, places, POSE_NAMES, gripper=path.gripper[rows], objects=tracks), passed


def lessons(name):
    """Each one's demonstrations, tutee's frames, the replays, and tutee's own runs."""
    task, random = Task(name), np.random.default_rng(0)
    commanded = task.demonstrations(LESSONS * DEMOS)
    measured = MeasuredTask(name).measured(LESSONS * DEMOS)
    for lesson in range(LESSONS):
        shown = slice(lesson * DEMOS, (lesson + 1) * DEMOS)
        skill, nearest = fit(commanded[shown]), NearestDemonstration(commanded[shown])
        replays, own, opening = [], [], commanded[0].gripper[-1]
        for number in range(REPLAYS):
            task.reset(1000 + 100 * lesson + number)
            replays.append(run(task, nearest, opening, random, is_misled=number % 2))
        for number in range(0 if lesson else OWN_RUNS):
            task.reset(2000 + number)
            own.append(run(task, skill, opening, random, is_misled=False))
        yield measured[shown], skill.frames, replays, own


if __name__ == "__main__":
    half, file = sys.argv[1:]
    tasks = TASKS[half != "design" :: 2]
    Path(file).write_bytes(pickle.dumps({name: list(lessons(name)) for name in tasks}))
