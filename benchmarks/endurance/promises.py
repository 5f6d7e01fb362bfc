"""Random requests, stops, pauses, undos, freezes, kills and failed writes from several clients,
with the promises of safety.md checked after each. Each seed has a daemon and a simulated arm."""

import os
from concurrent.futures import ProcessPoolExecutor

from benchmarks.endurance._size import SHARE
from benchmarks.harness import Figure
from tests.support.stateful import run_trial

STEPS, STEPS_EACH = 100_000, 2500


def failure_of(seed):
    try:
        run_trial(seed, STEPS_EACH)
    except AssertionError as error:
        return str(error)
    return None


def figures():
    seeds = range(100, 100 + max(1, round(SHARE * STEPS / STEPS_EACH)))
    with ProcessPoolExecutor(2 * os.cpu_count()) as pool:  # most of a step is waiting
        failures = list(filter(None, pool.map(failure_of, seeds)))
    for failure in failures:
        print(failure)
    name = f"broken promises in {len(seeds) * STEPS_EACH:,} steps"
    yield Figure(name, len(failures), at_most=0, detail=f"{len(seeds)} seeds")
