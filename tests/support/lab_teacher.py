"""Teaches a lab job, answers the learner's questions, and tries the plan on new scenes."""

from collections import Counter

import numpy as np

from tests.support.plan_simulator import AskedError
from tutee.errors import TuteeError
from tutee.plans.doubts import NO_ANSWERS, Limit, Rivals, next_to_ask
from tutee.plans.learning import is_early, learn_plan

MAX_ANSWERS = 3
IMAGINED = 6  # scenes in which the teacher thinks a plan through


def taught(job, rng):
    """The plan after three demonstrations and the answers, and the questions on the way. Those
    that come before the third demonstration are counted, and not answered."""
    demos, answers = job.demonstrations(rng), NO_ANSWERS
    early = (
        next_to_ask(learn_plan(demos[:n]).doubts, answers, is_early(demos[:n])) for n in (1, 2)
    )
    asked, plan = [doubt for doubt in early if doubt], learn_plan(demos)
    for _ in range(MAX_ANSWERS):
        if not (doubt := next_to_ask(plan.doubts, answers)):
            break
        asked.append(doubt)
        answers = answers.with_answer(doubt, _answer(job, demos, answers, doubt))
        plan = learn_plan(demos, answers)
    return plan, asked


def _answer(job, demos, answers, doubt):
    """A limit that the job has, or the option whose plan does the job best."""
    if isinstance(doubt, Limit):
        return next((each for each in job.limits if doubt.low <= each <= doubt.high), "no")

    def score(option):
        plan = learn_plan(demos, answers.with_answer(doubt, option))._replace(doubts=())
        return outcomes(job, plan, np.random.default_rng(0), IMAGINED)["right"]

    if isinstance(doubt, Rivals):
        return max((str(number + 1) for number in range(len(doubt.choices))), key=score)
    return "yes" if score("yes") == IMAGINED else "no"


def outcomes(job, plan, rng, scenes):
    """How many runs were "right", "asked", ended as "missed", or were done and "wrong"."""
    return Counter(_outcome(job, plan, job.bench(rng, 1)) for _ in range(scenes))


def _outcome(job, plan, bench):
    try:
        bench.run_learned(plan)
    except (AskedError, TuteeError):
        return "wrong" if bench.damage else "asked"
    if bench.check.achieved is False and not bench.damage:
        return "missed"
    return "right" if job.complete(bench) else "wrong"
