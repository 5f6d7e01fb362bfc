"""The arbiter behind the API: a decision over the wire, and the API's ease while it learns."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import Figure
from tests.daemon import Daemon
from tutee import Client

FEATURES, ACTIONS = [f"x{i}" for i in range(8)], ["a", "b", "c", "d"]


def labelled(count, seed):
    states = np.random.default_rng(seed).normal(size=(count, len(FEATURES)))
    choices = 2 * (states[:, 0] + states[:, 1] > 0) + (states[:, 2] > states[:, 3])
    return states.tolist(), [ACTIONS[choice] for choice in choices]


def timed(work, *arguments, **params):
    began = time.perf_counter()
    work(*arguments, **params)
    return time.perf_counter() - began


def slowest_stop_during(daemon, work):
    """The longest that `robot.stop` takes while another client does its work."""
    with ThreadPoolExecutor(1) as pool, Client(daemon.home, timeout=60) as other:
        working, waits = pool.submit(work, other), []
        while not (working.done() and waits):
            waits.append(timed(daemon, "robot.stop"))
            time.sleep(0.002)
        working.result()
    return max(waits)


def figures():
    states, actions = labelled(1000, seed=1)
    with Daemon() as daemon:
        for size in (500, 50_000):
            task, (rows, labels) = str(size), labelled(size, seed=0)
            daemon("task.create", task=task, features=FEATURES, actions=ACTIONS)
            importing = slowest_stop_during(
                daemon,
                lambda other: other.call("task.teach", task=task, states=rows, actions=labels),  # noqa: B023
            )
            times = [timed(daemon, "task.decide", task=task, state=state) for state in states]
            name = f"task.decide over the wire, {size:,} examples"
            yield Figure(name, 1e3 * np.median(times), " ms", at_most=1)
        yield Figure(
            "slowest stop while 50,000 rows are imported", 1e3 * importing, " ms", at_most=100
        )

        times = []

        def keep_correcting(other):
            for state, action in zip(states[:200], actions, strict=False):
                times.append(timed(other.call, "task.decide", task=task, state=state))
                other.call("task.answer", task=task, action=action)

        learning = slowest_stop_during(daemon, keep_correcting)
        yield Figure(
            "slowest stop while it learns, 50,000 examples", 1e3 * learning, " ms", at_most=50
        )
        name = "task.decide while it learns, 50,000 examples, p99"
        yield Figure(name, 1e3 * np.percentile(times, 99), " ms", at_most=50)

        daemon.end()
        yield Figure("start to ready, 50,000 examples", timed(daemon.start), " s", at_most=1.5)
        first = timed(daemon, "task.decide", task=task, state=states[0])
        yield Figure("ready to the first decision, 50,000 examples", first, " s")
