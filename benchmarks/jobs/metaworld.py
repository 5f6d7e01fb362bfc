"""Meta-World 3.1.2's fifty simulated tasks, by their own success test at any step.

The teacher is each task's scripted expert, until ten steps after it succeeds. A demonstration is
its commanded position and gripper, and the places of the objects and the goal. Each task has four
lessons, each played in five new placements. Every other task in alphabetical order, from the first,
was used in design, and the rest were held out. `rollout` and the baselines get only the objects'
first places. A run that follows them gets their tracks, and the hand's place at each step.
"""

import json
import os
import subprocess
from pathlib import Path
from statistics import mean

import pytest

from benchmarks.harness import Figure, sample

ROOT = Path(__file__).parents[2]
PYTHON = Path(os.environ.get("TUTEE_METAWORLD", ROOT / ".venv/metaworld")) / "bin/python"
# The figure, its method, its number of demonstrations, and its target.
ROWS = [
    ("three demonstrations, `rollout` alone", "rollout", 3, 93),
    ("three demonstrations, objects followed", "closed-loop", 3, 97),
    ("one demonstration, objects followed", "closed-loop", 1, 88),
    ("the nearest of three demonstrations, shifted by the objects", "nearest", 3, None),
    ("TP-GMM of three demonstrations", "tp-gmm", 3, None),
]
WEAK = 80  # per cent, under which a task is named


def run(method, demos):
    command = [PYTHON, "-m", "benchmarks.jobs._metaworld_runs", method, f"--demos={demos}"]
    command += [f"--lessons={sample(4)}", f"--episodes={sample(5)}"]
    environment = os.environ | {"MUJOCO_GL": "disable", "PYTHONPATH": str(ROOT / "runtime")}
    lines = subprocess.check_output([*command, "--tasks=all"], cwd=ROOT, env=environment)
    return [json.loads(line) for line in lines.splitlines()]


def figures():
    if not PYTHON.exists():
        pytest.skip("Meta-World is not installed. Run `make bench AREA=jobs`.")
    for name, method, demos, target in ROWS:
        tasks = run(method, demos)
        rates = {each["task"]: 100 * mean(each[method]) for each in tasks}
        design, held_out = (
            mean(rates[each["task"]] for each in tasks if each["is_design"] == wanted)
            for wanted in (True, False)
        )
        detail = f"design {design:.1f}%, held out {held_out:.1f}%"
        if target and (
            weak := [f"{task} {rate:.0f}%" for task, rate in rates.items() if rate < WEAK]
        ):
            detail += f"; {', '.join(weak)}"
        yield Figure(name, mean(rates.values()), "%", at_least=target, detail=detail)
