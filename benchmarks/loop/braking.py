"""Stops at random moments of simulated motions, beside braking each joint alone.

The arm has the built-in arm's links, and the limits and rate of each of four drivers. Distances are
those of the command.
"""

import numpy as np

from benchmarks.harness import Figure
from tests.control.test_braking import fuzz_braking
from tests.support.random_stops import ABRUPT_STREAM, ARMS, KINDS, RandomMotion

MOTIONS, STOPS = 15, 4  # of each kind on each arm; of each motion
GROUPS = (  # a name, its kinds, and the targets in millimetres and times
    ("skills, chains, tool moves and retargets", [k for k in KINDS if k != "stream"], 0.5, 1.15),
    ("streams", ["stream"], 2, 1.15),
    ("streams that reverse harder than the limits allow", [ABRUPT_STREAM], None, None),
)


def stops(kinds):
    """An array (stops, along the path or alone, the fields of Stop)."""
    motions = (
        RandomMotion(seed, kind, **options)
        for options in ARMS.values()
        for kind in kinds
        for seed in range(MOTIONS)
    )
    return np.array([motion.stop() for motion in motions for _ in range(STOPS)])


def figures():
    for name, kinds, most_mm, most_times in GROUPS:
        measured = stops(kinds)
        ms, mm = 1000 * measured[..., 0], 1000 * measured[..., 2]
        detail = f"the worst of {len(mm)}; each joint alone {mm[:, 1].max():.2g} mm"
        yield Figure(f"{name}: tool off its path", mm[:, 0].max(), " mm", None, most_mm, detail)
        extra = ms[:, 0] - ms[:, 1]
        detail = f"of the mean; median {np.median(extra):.0f} ms more, worst {extra.max():.0f}"
        ratio = ms[:, 0].sum() / ms[:, 1].sum()
        yield Figure(f"{name}: time to stop", ratio, "×", None, most_times, detail)

    broken = ticks = 0
    for seed in range(1000):
        try:
            ticks += fuzz_braking(seed)
        except AssertionError:
            broken += 1
    detail = f"random arms; {ticks / 1e6:.1f} million ticks"
    yield Figure("limits broken, or no rest, in 1000 wild stops", broken, at_most=0, detail=detail)
