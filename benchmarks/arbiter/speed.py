"""How long deciding and learning take, with a teacher who is wrong one time in twenty."""

import itertools
import time

import numpy as np

from benchmarks.harness import Figure
from tests.support.decision_tasks import reaching
from tutee.tasks import Arbiter


def timed(work, *arguments):
    began = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - began


def figure(name, seconds, unit, at_most=None):
    median, tail = np.quantile(seconds, [0.5, 0.95]) * {"µs": 1e6, "ms": 1e3}[unit]
    return Figure(name, median, f" {unit}", at_most=at_most, detail=f"p95 {tail:.3g} {unit}")


def figures():
    for count, decide_limit, answer_limit in ((500, 100, 10), (50_000, 1000, None)):
        random = np.random.default_rng(0)
        states, actions = zip(*itertools.islice(reaching.world(random), count + 500), strict=True)
        actions = [
            random.choice(reaching.actions) if random.random() < 0.075 else a for a in actions
        ]
        arbiter = Arbiter(reaching.features, reaching.actions)
        _, importing = timed(arbiter.teach, states[:count], actions[:count])
        decisions, deciding = zip(*(timed(arbiter.decide, s) for s in states[count:]), strict=True)
        # The least confident, because an answer that was expected is not learnt at once.
        doubtful = np.argsort([decision.confidence for decision in decisions])[:40]
        answering = [timed(arbiter.answer, decisions[i], actions[count + i])[1] for i in doubtful]
        yield figure(f"decide, at {count:,} examples", deciding, "µs", decide_limit)
        yield figure(f"learn from an answer, at {count:,} examples", answering, "ms", answer_limit)
        yield Figure(f"import {count:,} examples", importing, " s")
