"""Doors and drawers, 10 mm in any direction from where three demonstrations showed them.
Simulated as for `contact.wiping`.
"""

import numpy as np

from benchmarks.contact._trials import TRIALS, by_arm, direction, groups, successes
from benchmarks.harness import Figure
from tests.support.contact_runs import guided_force, is_opened, trial


def figures():
    random = np.random.default_rng(0)
    for group, pairs in groups(("door", "drawer")).items():
        opened, gentle = [], []
        for arm, task in pairs:
            for seed in range(10, 10 + (TRIALS + 1) // 2):
                run = trial(arm, task, seed=seed, shift=0.01 * direction(random))
                opened.append((arm, is_opened(run)))
                gentle.append((arm, is_opened(run) and run.peak < 2 * guided_force(arm, task)))
        rows = ("opened", opened, None), ("and under twice the taught force", gentle, 95)
        for name, results, least in rows:
            share = 100 * np.mean([went_well for _, went_well in results])
            detail = by_arm(results, successes)
            yield Figure(f"{group}: {name}", share, "%", at_least=least, detail=detail)
