"""Jobs learned from three demonstrations, on new scenes. The table and the teacher are simulated,
and skills take no time; `arm.py` checks a few scenes through the real daemon."""

import math

import numpy as np

from benchmarks.harness import Figure
from tests.support.plan_jobs import JOBS, LATER_JOBS
from tests.support.plan_simulator import Bench, completes, demonstrations
from tutee.plans.learning import learn

TEACHERS, SCENES = 10, 100


def replay_completes(job, events, items):
    """Each step goes to whatever is nearest to where its target was."""
    bench = Bench(items)
    for event in events:
        place, places = event.before.things[event.target].place, bench.table.places
        bench.do(event.action.name, min(places, key=lambda name: math.dist(places[name], place)))
    return job.complete(bench.table, items)


def figures():
    for name, job in (JOBS | LATER_JOBS).items():
        ours, replays = [], []
        for seed in range(TEACHERS):
            rng = np.random.default_rng([7, seed])
            demos = demonstrations(job, rng)
            steps, scenes = learn(demos), [job.scene(rng, 1) for _ in range(SCENES)]
            ours.append(100 * np.mean([completes(job, steps, items) for items in scenes]))
            replays.append(
                100 * np.mean([replay_completes(job, demos[0], each) for each in scenes])
            )
        detail = (
            f"worst of {TEACHERS} teachers {min(ours):.0f}%; plain replay {np.mean(replays):.0f}%"
        )
        yield Figure(
            f"{name}: new scenes completed alone",
            np.mean(ours),
            "%",
            95 if name in JOBS else None,
            detail=detail,
        )
