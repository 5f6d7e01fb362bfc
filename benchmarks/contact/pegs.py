"""Round and square pegs with no chamfer, 3 mm and 1° from where three demonstrations showed the
hole. The clearance is 0.5 to 1 mm across the whole width. Simulated as for `contact.wiping`.
"""

import numpy as np

from benchmarks.contact._trials import TRIALS, by_arm, direction, groups, successes
from benchmarks.harness import Figure
from tests.support.contact_runs import is_inserted, trial
from tests.support.contact_tasks import Z


def figures():
    random = np.random.default_rng(0)
    for group, pairs in groups("peg").items():
        inserted, gentle, peaks = [], [], []
        for arm, task in pairs:
            for seed in range(10, 10 + TRIALS):
                shift, tilt = 0.003 * direction(random, Z), np.radians(1) * direction(random, Z)
                run = trial(arm, task, seed=seed, shift=shift, tilt=tilt)
                inserted.append((arm, is_inserted(run)))
                gentle.append((arm, is_inserted(run) and run.peak < 35))
                peaks.append((arm, run.peak))
        for name, results, least in (("inserted", inserted, None), ("and under 35 N", gentle, 98)):
            share = 100 * np.mean([went_well for _, went_well in results])
            detail = by_arm(results, successes)
            yield Figure(f"{group}: {name}", share, "%", at_least=least, detail=detail)
        detail = by_arm(peaks, lambda each: f"{max(each):.0f}")
        yield Figure(f"{group}: greatest force", max(p for _, p in peaks), " N", detail=detail)
