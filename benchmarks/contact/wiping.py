"""Wiping, learned from three demonstrations by a scripted teacher, on a surface that is then 10 mm
nearer, 10 mm further, or tilted by 3°. Five simulated arms with noisy, delayed effort and the
bridge's default limits run in lock-step with the real loop. The forces are MuJoCo's own.
"""

import numpy as np

from benchmarks.contact._trials import by_arm, direction, groups
from benchmarks.harness import Figure
from tests.support.contact_runs import trial, wiping_error
from tests.support.contact_tasks import TASKS
from tutee._native.state_machine import Event


def placements(normal, random):
    yield from ({"shift": sign * 0.01 * normal} for sign in (1, -1))
    yield from ({"tilt": np.radians(3) * direction(random, normal)} for _ in range(2))


def figures():
    random = np.random.default_rng(0)
    for group, pairs in groups("wipe").items():
        errors, peaks, unfinished = [], [], []
        for arm, task in pairs:
            for seed, placement in enumerate(placements(TASKS[task].normal, random), 10):
                run = trial(arm, task, seed=seed, **placement)
                if run.ending != Event.ARRIVED:
                    unfinished.append(f"{task} on {arm}: {run.ending.name.lower()}")
                    continue
                error, peak = wiping_error(arm, task, run.places, run.forces)
                errors.append((arm, error))
                peaks.append((arm, peak))
        detail = "; ".join([f"of {4 * len(pairs)}", *unfinished])
        yield Figure(f"{group}: wipes not done", len(unfinished), at_most=0, detail=detail)
        for name, values, unit, most in (
            ("rms error", errors, " N", 2.5),
            ("peak", peaks, "×", 1.5),
        ):
            detail = by_arm(values, lambda each: f"{max(each):.2g}")
            worst = max(value for _, value in values)
            yield Figure(f"{group}: worst {name}", worst, unit, at_most=most, detail=detail)
