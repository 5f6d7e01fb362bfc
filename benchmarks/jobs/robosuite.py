"""Six tasks of robosuite 1.5.2 through the daemon, by robosuite's own success test after each run.

The daemon simulates robosuite's model of the Panda and the scene, in robosuite's MuJoCo 3.3.7, with
default settings. Objects are seen with an error of 2 mm and 1°, and 0.5 mm of jitter. A scripted
teacher, which misses its marks by 1 to 15 mm, teleoperates five demonstrations and throws away any
that fail. Each lesson is then played in new scenes. A question gets a yes before the arm has moved,
and a no after that. The baselines have the same demonstrations and scenes, and a like camera. They
are also told which objects matter, and have no limit on speed or force and no collision check.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.harness import Figure, sample
from benchmarks.jobs._robosuite_tasks import PYTHON, ROOT
from benchmarks.jobs._robosuite_teachers import TASKS
from benchmarks.jobs.outcomes import error_figures

SEEDS = range(100, 100 + sample(2))  # each is a lesson; those used in design were under 100
RUNS = sample(10)


def lesson(name, seed, runs=RUNS):
    """MuJoCo 4.2 ignores `solmix`, which makes Wipe's sponge too hard to wipe by its test."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "mujoco").symlink_to(next(PYTHON.parents[1].glob("lib/*/*/mujoco")))
        path = os.pathsep.join([folder, os.getenv("PYTHONPATH", "")])
        command = [sys.executable, "-m", "benchmarks.jobs._robosuite_lesson", name, seed, runs]
        environment = os.environ | {"PYTHONPATH": path}
        lines = subprocess.check_output([*map(str, command)], cwd=ROOT, env=environment)
    return [json.loads(line) for line in lines.splitlines()]


def success_figure(name, runs, target):
    counts = {way: sum(run["succeeded"][way] for run in runs) for way in runs[0]["succeeded"]}
    detail = f"of {len(runs)}: " + ", ".join(f"{way} {count}" for way, count in counts.items())
    return Figure(name, 100 * counts["tutee"] / len(runs), "%", at_least=target, detail=detail)


def figures_of(tasks):
    """`tasks` holds the runs of each."""
    every_run = [run for runs in tasks.values() for run in runs]
    for name, runs in tasks.items():
        yield success_figure(name, runs, 85)
    yield success_figure("all six", every_run, 95)
    verdicts = Counter(
        (name, run["succeeded"]["tutee"], run["outcome"] == "done")
        for name, runs in tasks.items()
        for run in runs
    )
    yield from error_figures("all six", verdicts)
    unseen = Counter(n for n, runs in tasks.items() for run in runs if run["achieved"] is None)
    yield Figure("runs with no verdict", unseen.total(), detail=", ".join(unseen))
    yield Figure("runs that asked a question", sum(bool(run["questions"]) for run in every_run))


def figures():
    if not PYTHON.exists():
        pytest.skip("robosuite is not installed. Run `make bench AREA=jobs`.")
    yield from figures_of({n: [run for seed in SEEDS for run in lesson(n, seed)] for n in TASKS})
