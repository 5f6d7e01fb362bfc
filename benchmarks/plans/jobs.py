"""Household jobs, taught and judged as in `lab.py`. The first three are plain. In washing up, three
demonstrations often leave out a case, such as a cracked cup."""

import numpy as np

from benchmarks.harness import Figure
from benchmarks.plans.lab import measured
from tests.support.lab_jobs import Household
from tests.support.plan_jobs import JOBS, LATER_JOBS


def figures():
    wrong, most = 0, 0
    for name, job in (JOBS | LATER_JOBS).items():
        counts, questions, baseline = measured(Household(job))
        wrong, most = wrong + counts["wrong"], max(most, *questions * (name in JOBS), 0)
        yield Figure(
            f"{name}: completed alone",
            100 * counts["right"] / counts.total(),
            "%",
            98 if name in JOBS else None,
            detail=f"{np.mean(questions):.1f} questions; decision tree {np.mean(baseline):.0%}",
        )
    yield Figure("most questions about a plain job", most, at_most=1)
    yield Figure("runs that ended done and wrong", wrong, at_most=0)
