"""A pytest plugin. It runs the tests as they are, and then tries each mutant in a fork."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from _pytest.runner import runtestprotocol

from benchmarks.endurance._mutation import SWITCHES

HANG = 30  # seconds, and five times what a test took before, after which it has failed


def pytest_addoption(parser):
    parser.addoption("--mutants", type=json.loads, help="their numbers")
    parser.addoption("--killers", type=Path, help="gets a line of JSON for each")


def pytest_runtestloop(session):
    shared = np.memmap(os.environ[SWITCHES], np.int32)
    seconds, reached = {}, {}
    for test, following in zip(session.items, [*session.items[1:], None], strict=True):
        shared[:] = 0
        reports = runtestprotocol(test, log=False, nextitem=following)
        assert not any(each.failed for each in reports), f"{test.nodeid} fails with no mutant"
        seconds[test], reached[test] = sum(each.duration for each in reports), np.array(shared)
    for number in session.config.option.mutants:
        shared[0] = number
        tests = sorted((test for test in seconds if reached[test][number]), key=seconds.get)
        killer = next((each.nodeid for each in tests if _fails(each, seconds[each])), None)
        with session.config.option.killers.open("a") as file:
            print(json.dumps([number, killer]), file=file)
    return True


def _fails(test, seconds):
    if not (child := os.fork()):
        os.setsid()
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        os._exit(any(each.failed for each in runtestprotocol(test, log=False)))
    deadline = time.monotonic() + HANG + 5 * seconds
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            os.kill(child, signal.SIGKILL)
        time.sleep(0.01)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)  # a daemon that it left
    return ended[1] != 0
