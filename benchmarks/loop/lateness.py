"""Wake-up lateness beside cyclictest, while fits and requests load the machine."""

import shutil
import statistics
import subprocess
import threading
import time

import numpy as np
import pytest

from benchmarks.harness import Figure
from tests.daemon import Daemon, sweep
from tutee import Client

SECONDS, ROUNDS = 6, 5


def load(daemon, until, method, params):
    with Client(daemon.home, timeout=30) as client:
        while time.monotonic() < until:
            client.call(method, params)


def one_round():
    """Both run at once, at the same priority, so that they meet the same load."""
    with Daemon() as daemon:
        if not daemon.status["loop"]["realtime"]:
            pytest.skip("this user may not use SCHED_FIFO")
        for take in range(3):
            daemon("demo.add", skill="wave", **sweep(SECONDS + take, rate=1000))
        daemon("robot.enable")
        daemon("skill.play", skill="wave")
        until = time.monotonic() + SECONDS
        jobs = (("skill.fit", {"skill": "wave"}), ("daemon.status", {}))
        threads = [threading.Thread(target=load, args=(daemon, until, *job)) for job in jobs]
        for thread in threads:
            thread.start()
        command = f"cyclictest -q -m -p 80 -i 1000 -D {SECONDS} -h 5000 --default-system".split()
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        ours = daemon.status["loop"]["late_us"]["p99"]
        for thread in threads:
            thread.join()
    rows = np.loadtxt([line for line in printed.splitlines() if line[:1].isdigit()])
    return ours, rows[np.searchsorted(np.cumsum(rows[:, 1]), 0.99 * rows[:, 1].sum()), 0] + 0.5


def figures():
    if not shutil.which("cyclictest"):
        pytest.skip("cyclictest is in the package rt-tests")
    ours, peer = map(statistics.median, zip(*(one_round() for _ in range(ROUNDS)), strict=True))
    detail = f"{ours:.0f} µs; cyclictest {peer:.0f} µs"
    yield Figure("p99 wake-up lateness under load", ours / peer, "×", at_most=1.5, detail=detail)
