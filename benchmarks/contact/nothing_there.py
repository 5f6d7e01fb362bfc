"""Every task with its table, door or hole taken away, and every peg on a plate with no hole.
Simulated as for `contact.wiping`, with the arms taking turns.
"""

from itertools import cycle

import numpy as np

from benchmarks.harness import Figure
from tests.support.contact_cells import ARMS
from tests.support.contact_runs import lessons, trial
from tests.support.contact_tasks import TASKS
from tutee._native.state_machine import Event


def search(arm, task):
    """Whether it was done; and its millimetres from the taught hole, newtons and seconds."""
    run = trial(arm, task, fixture=TASKS[task].without_hole)
    touching = np.flatnonzero(run.forces[:, 2] > 3)
    hole = np.mean([log[-1, :2] for _, log in lessons(arm, task)], axis=0)
    furthest = np.linalg.norm(run.places[touching, :2] - hole, axis=1).max()
    seconds = np.ptp(touching) / ARMS[arm].rate_hz
    return run.ending == Event.ARRIVED, 1000 * furthest, run.peak, seconds


def figures():
    arms = cycle(ARMS)
    done = [trial(next(arms), task, fixture="").ending == Event.ARRIVED for task in TASKS]
    yield Figure("done with nothing there", sum(done), at_most=0, detail=f"of {len(done)}")
    pegs = [task for task in TASKS if "peg" in task]
    done, *bounds = zip(*(search(next(arms), task) for task in 2 * pegs), strict=True)
    yield Figure("done with no hole", sum(done), at_most=0, detail=f"of {len(done)}")
    rows = ("furthest", " mm", 5), ("greatest force", " N", 35), ("longest", " s", 10)
    for (name, unit, most), values in zip(rows, bounds, strict=True):
        yield Figure(f"those searches: {name}", max(values), unit, at_most=most)
