"""Prints a line of JSON for each task: which episodes each method succeeded in.

It runs in Meta-World's environment, as `python -m benchmarks.jobs._metaworld_runs --help`.
"""

import argparse
import json
from functools import partial

import numpy as np

from benchmarks.jobs._baselines import NearestDemonstration, TpGmm
from benchmarks.jobs._metaworld_tasks import STEP, TASKS, Task
from tutee.motion import fit

GROUPS = {"design": TASKS[::2], "held-out": TASKS[1::2], "all": TASKS}
FIRST_SEED = 1000  # of the episodes; the demonstrations' seeds begin at 0


def open_loop(learn, demos, has_tracks=False):
    learned = learn(demos if has_tracks else [demo.replace(objects=demo.objects) for demo in demos])

    def commands(task):
        path = learned.rollout(objects=task.objects, dt=STEP)
        # A skill whose gripper never acts leaves it as it is.
        gripper = np.full(len(path), demos[0].gripper[0]) if path.gripper is None else path.gripper
        return zip(path.positions[:, :3], gripper, strict=True)

    return commands


def closed_loop(demos, has_tracks=True):
    skill = fit(demos if has_tracks else [demo.replace(objects=demo.objects) for demo in demos])

    def commands(task):
        run = skill.closed_loop(task.objects)
        while True:
            yield run.position[:3], demos[0].gripper[0] if np.isnan(run.gripper) else run.gripper
            if run.done:
                return
            run.step(STEP, task.objects, task.hand)

    return commands


# Each learns from demonstrations, and returns what gives the commands for a task just reset.
METHODS = {
    "rollout": partial(open_loop, fit),
    "rollout-tracks": partial(open_loop, fit, has_tracks=True),
    "closed-loop": closed_loop,
    "closed-loop-untracked": partial(closed_loop, has_tracks=False),
    "nearest": partial(open_loop, NearestDemonstration),
    "tp-gmm": partial(open_loop, TpGmm),
}


def successes(task, method, demos, lessons, episodes):
    """Each lesson has demonstrations and episodes of its own."""
    shown = task.demonstrations(demos * lessons)
    for lesson in range(lessons):
        commands = METHODS[method](shown[lesson * demos :][:demos])
        for episode in range(episodes):
            task.reset(FIRST_SEED + 100 * lesson + episode)
            yield int(task.succeeds(commands(task)))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("methods", nargs="+", choices=METHODS)
    parser.add_argument("--tasks", nargs="+", default=["design"], choices=[*GROUPS, *TASKS])
    parser.add_argument("--demos", type=int, default=3)
    parser.add_argument("--lessons", type=int, default=4)
    parser.add_argument("--episodes", type=int, default=5, help="for each lesson")
    given = parser.parse_args()
    for name in (name for each in given.tasks for name in GROUPS.get(each, [each])):
        task, sizes = Task(name), (given.demos, given.lessons, given.episodes)
        results = {method: list(successes(task, method, *sizes)) for method in given.methods}
        print(
            json.dumps({"task": name, "is_design": name in GROUPS["design"]} | results), flush=True
        )


if __name__ == "__main__":
    main()
