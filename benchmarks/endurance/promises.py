"""Random requests, stops, pauses, undos, freezes, kills and failed writes from several clients,
with the promises of safety.md checked after each. Among the requests are crashes, guarded moves,
wipes and skills whose target goes out of sight. Each seed has a daemon and a simulated arm,
and the first few also take spoken orders, answers and stops."""

import os
from concurrent.futures import ProcessPoolExecutor

from benchmarks.harness import Figure, sample
from tests.support.stateful import run_trial

STEPS, SEEDS, LISTENING = 100_000, 24, 4


def effective_steps(seed, steps):
    """None if a promise was broken."""
    try:
        return run_trial(seed, steps, listens=seed < LISTENING).effective.total()
    except AssertionError as error:
        print(error, flush=True)
        return None


def figures():
    seeds = range(sample(SEEDS))
    steps = -(-STEPS // SEEDS)
    with ProcessPoolExecutor(3 * os.cpu_count()) as pool:  # most of a step is waiting
        counts = list(pool.map(effective_steps, seeds, [steps] * len(seeds)))
    total = len(seeds) * steps
    detail = f"{len(seeds)} seeds; {sum(filter(None, counts)) / total:.0%} of the steps took effect"
    yield Figure(
        f"broken promises in {total:,} steps", counts.count(None), at_most=0, detail=detail
    )
