"""Answers needed, errors made and questions asked, with scripted teachers.

Errors are pooled over the seeds. A baseline that never becomes competent is charged only the
answers that it had; the arbiter would be charged every step.
"""

import functools
import statistics

from benchmarks.arbiter.baseline import Baseline
from benchmarks.harness import Figure, sample, spread
from tests.support.decision_tasks import DESIGN, LATER
from tests.support.decision_teaching import STEPS, run_lesson
from tests.support.unseen_tasks import UNSEEN
from tutee.tasks import Arbiter

TASKS = DESIGN + LATER
SEEDS = range(101, 101 + sample(3, 2))  # none was used in design
SLIPS = 0.1


@functools.cache
def held_out(task):
    return task.held_out(1800)


@functools.cache
def ours(task, watched, slips):
    return [
        run_lesson(
            Arbiter(task.features, task.actions, seed, watched),
            task,
            seed,
            watched=watched,
            slips=slips,
            held_out=held_out(task) if watched else None,
        )
        for seed in SEEDS
    ]


def answers(task, slips):
    """The arbiter's and the baseline's, until competent."""
    options = {"watched": True, "slips": slips, "held_out": held_out(task), "stop_early": True}
    theirs = [run_lesson(Baseline(seed), task, seed, **options) for seed in SEEDS]
    return (
        statistics.geometric_mean(run.competent_after or STEPS for run in ours(task, True, slips)),
        statistics.geometric_mean(run.competent_after or run.answers for run in theirs),
    )


def error(runs):
    return 100 * sum(run.wrong for run in runs) / sum(run.steps - run.asked for run in runs)


def asking(runs):
    return 100 * statistics.mean(run.asked / run.steps for run in runs)


def by_task(values):
    return ", ".join(f"{task.name} {value:.2g}" for task, value in values.items())


def at_first_sight():
    """On the tasks that played no part in design, seed by seed."""
    ratios = {}
    for task in UNSEEN:
        options = {"watched": True, "held_out": held_out(task), "stop_early": True}
        ratios[task] = []
        for seed in SEEDS:
            mine = run_lesson(
                Arbiter(task.features, task.actions, seed, True), task, seed, **options
            )
            theirs = run_lesson(Baseline(seed), task, seed, **options)
            ratios[task].append(
                (mine.competent_after or STEPS) / (theirs.competent_after or theirs.answers)
            )
    means = {task: statistics.geometric_mean(each) for task, each in ratios.items()}
    seeds = [statistics.geometric_mean(each) for each in zip(*ratios.values(), strict=True)]
    name = "answers until competent against the 2009 method, on five unseen tasks"
    detail = f"by seed {spread(seeds)}. {by_task(means)}"
    return Figure(name, statistics.geometric_mean(seeds), "×", at_most=0.4, detail=detail)


def figures():
    yield at_first_sight()
    for slips, teacher in ((0.0, "right labels"), (SLIPS, "10% wrong labels")):
        counts = {task: answers(task, slips) for task in TASKS}
        ratios = {task: mine / theirs for task, (mine, theirs) in counts.items()}
        mine, theirs = map(statistics.geometric_mean, zip(*counts.values(), strict=True))
        detail = f"{mine:.0f} answers; the 2009 method {theirs:.0f}. {by_task(ratios)}"
        name = f"answers until competent against the 2009 method, {teacher}"
        yield Figure(name, mine / theirs, "×", at_most=0.5, detail=detail)
        later = statistics.geometric_mean(ratios[task] for task in LATER)
        yield Figure("the same, on the two tasks written after the learner", later, "×")

    for watched, slips, who in (
        (True, 0.0, "watched"),
        (True, SLIPS, "watched, 10% wrong labels"),
        (False, 0.0, "nobody correcting"),
    ):
        errors = {task: error(ours(task, watched, slips)) for task in TASKS}
        name = f"wrong autonomous actions on the worst task, {who}"
        yield Figure(name, max(errors.values()), "%", at_most=2, detail=by_task(errors))

    asked = {task: asking(ours(task, False, 0.0)) for task in TASKS}
    name = "steps that ask, nobody correcting"
    yield Figure(name, statistics.mean(asked.values()), "%", at_most=20, detail=by_task(asked))
