"""The outcome check and the confidence, by Meta-World's own success test at the end of each run.

Each task is taught twice, from three demonstrations. Each time, the nearest demonstration is
replayed in eight new placements, and in half of them it is told places that are up to 10 cm wrong.
So many of those runs end close to the test's threshold, which tutee is never told. The first lesson
is also played 14 times by tutee itself, which learns its confidence from its own verdicts.
"""

import os
import pickle
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from benchmarks.harness import Figure
from benchmarks.jobs._calibration import calibration_figures
from benchmarks.jobs.metaworld import PYTHON, ROOT
from benchmarks.jobs.outcomes import error_figures
from tutee.motion.outcome import Ending, learn_outcome
from tutee.tasks.familiarity import Outcome, Situation, success_chance


def endings(half):
    environment = os.environ | {"MUJOCO_GL": "disable", "PYTHONPATH": str(ROOT / "runtime")}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "endings.pickle"
        command = [PYTHON, "-m", "benchmarks.jobs._metaworld_endings", half, file]
        subprocess.run(command, cwd=ROOT, env=environment, check=True)
        return pickle.loads(file.read_bytes())


def forecasts(demos, frames, outcome, runs):
    def situation(motion):
        return Situation(objects={name: motion.objects[name] for name in frames})

    taught, past = [situation(demo) for demo in demos], []
    for run, passed in runs:
        yield success_chance(situation(run), taught, past), passed[-1]
        past.append(Outcome(situation(run), outcome.check(Ending.of(run)).achieved is not False))


def figures_of(half, tasks):
    counts, said, had_passed = defaultdict(Counter), [], Counter()
    for task, lessons in tasks.items():
        for demos, frames, replays, own in lessons:
            outcome = learn_outcome(demos, frames)
            untracked = [demo.replace(objects=demo.objects) for demo in demos]
            for name, learned, runs in (
                ("own runs", outcome, own),
                ("replays", outcome, replays),
                ("replays, one demonstration", learn_outcome(demos[:1], frames), replays),
                ("replays, first poses only", learn_outcome(untracked, frames), replays),
            ):
                for run, passed in runs:
                    achieved = learned.check(Ending.of(run)).achieved
                    counts[name][task, passed[-1], achieved] += 1
                    if learned is outcome and not passed[-1] and achieved is not False:
                        had_passed[any(passed)] += 1
            if own and frames:
                said.append(list(forecasts(demos, frames, outcome, own)))
    for name, each in counts.items():
        yield from error_figures(f"{half}, {name}", each)
    name = f"{half}: failures reported done that had passed the test at an earlier step"
    yield Figure(name, had_passed[True], detail=f"of {had_passed.total()}, in own runs and replays")
    yield from calibration_figures(half, said)


def figures():
    if not PYTHON.exists():
        pytest.skip("Meta-World is not installed. Run `make bench AREA=jobs`.")
    for half in ("design", "held out"):
        yield from figures_of(half, endings(half))
