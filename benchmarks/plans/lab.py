"""Lab jobs, each shown three times by each of five simulated teachers, and run on new
scenes. The table and the machines are simulated. A teacher answers at most three questions: with
the job's own limit, or with the option whose plan does the job best. A run that asks is not
completed alone. The baseline is in `decision_tree.py`, and has no way to ask."""

from collections import Counter

import numpy as np

from benchmarks.harness import Figure, sample
from benchmarks.plans.decision_tree import TreePolicy
from tests.support.further_jobs import FURTHER_JOBS
from tests.support.held_out_jobs import HELD_OUT_JOBS
from tests.support.lab_jobs import LAB_JOBS
from tests.support.lab_teacher import outcomes, taught
from tests.support.late_jobs import LATE_JOBS

TEACHERS, SCENES, BASELINE_SCENES = sample(5), 20, 5
GROUPS = {
    "eight": (LAB_JOBS, 98),
    "four held out": (HELD_OUT_JOBS, 90),
    "fourteen further": (FURTHER_JOBS, 98),
    "twelve latest": (LATE_JOBS, 98),
}


def measured(job):
    """The outcomes of the runs, the questions that each teacher was asked, and the baseline's."""
    counts, questions, baseline = Counter(), [], []
    for seed in range(TEACHERS):
        plan, asked = taught(job, np.random.default_rng([7, seed]))
        counts += outcomes(job, plan, np.random.default_rng([8, seed]), SCENES)
        questions.append(len(asked))
        tree, rng = (
            TreePolicy(job, np.random.default_rng([7, seed])),
            np.random.default_rng([8, seed]),
        )
        benches = (job.bench(rng, 1) for _ in range(BASELINE_SCENES))
        baseline += [tree.run(bench) and job.complete(bench) for bench in benches]
    return counts, questions, baseline


def figures():
    wrong = 0
    for group, (jobs, target) in GROUPS.items():
        total, trees = Counter(), []
        for name, job in jobs.items():
            counts, questions, baseline = measured(job)
            total, trees = total + counts, trees + baseline
            detail = f"{np.mean(questions):.1f} questions; decision tree {np.mean(baseline):.0%}"
            yield Figure(name, 100 * counts["right"] / counts.total(), "%", detail=detail)
        detail = f"of {total.total()} scenes; decision tree {np.mean(trees):.0%}"
        share = 100 * total["right"] / total.total()
        yield Figure(f"the {group}: completed alone", share, "%", target, detail=detail)
        wrong += total["wrong"]
    yield Figure("runs that did damage, or ended done and wrong", wrong, at_most=0)
