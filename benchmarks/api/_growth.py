"""Timing each feature at a usual size and at ten times that."""

import time

from benchmarks.harness import Figure, duration, median_seconds
from tests.daemon import Daemon

MAX_GROWTH = 15


def growth(*areas):
    """An area takes a daemon and a scale, and yields names and works. Its docstring is its size."""
    for area in areas:
        usual, large = timed(area, 1), timed(area, 10)
        for (name, before), after in zip(usual.items(), large.values(), strict=True):
            detail = f"{duration(before)}, then {duration(after)}"
            name = f"{area.__doc__}: {name}"
            yield Figure(name, after / before, "×", at_most=MAX_GROWTH, detail=detail)


def timed(area, scale):
    with Daemon() as daemon:
        daemon.client.timeout = 120
        return {name: median_seconds(work, repeats=3)[0] for name, work in area(daemon, scale)}


def call(daemon, method, /, **params):
    return f"`{method}`", lambda: daemon(method, **params)


def command(daemon, *words):
    verb = " ".join(word for word in words[:2] if str(word).isalpha() and word != "it")
    return f"`tutee {verb}`", lambda: daemon.cli(*words, check=True)


def undone(daemon, name, work):
    def both():
        work()
        daemon("history.undo")

    return f"{name}, undone", both


def stopped(daemon, name, work):
    def both():
        work()
        daemon("robot.stop")
        while daemon.status["run"] or daemon.state != "holding":
            time.sleep(0.001)

    daemon("robot.enable")
    return f"{name}, stopped", both
