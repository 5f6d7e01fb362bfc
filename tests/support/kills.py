"""Kills one of a daemon's processes, and counts what was lost and what moved."""

import random
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import psutil

from tests.daemon import HOME_POSE, sweep, wait_for
from tutee import Client, TuteeError


@dataclass
class Tally:
    acknowledged: dict = field(default_factory=dict)  # demo: (skill, its last position)
    lost: set = field(default_factory=set)
    motions: int = 0
    replacements: list = field(default_factory=list)  # seconds


def kill_one(daemon, victim, rng, tally):
    daemon("robot.enable")
    pids, known = daemon.status["processes"], set(tally.acknowledged)
    control = psutil.Process(pids["control"])
    away = np.sign(HOME_POSE - daemon.positions + 1e-9)
    daemon("robot.move", positions=HOME_POSE + away, speed=0.3)
    with teaching(daemon, random.Random(rng.random()), tally.acknowledged):
        time.sleep(rng.uniform(0, 0.5))
        psutil.Process(pids[victim]).kill()
        killed_at = time.monotonic()
        if victim != "service":
            wait_for(lambda: is_replaced(daemon.status, victim, pids[victim]), 120)
            tally.replacements.append(time.monotonic() - killed_at)
    if victim == "speech":  # a client asked for the motion, so it goes on until it is stopped
        daemon("robot.disable")
    elif victim == "service":
        wait_for(lambda: has_ended(control))  # which it does only once the arm is at rest
        daemon.restart()
    before = daemon.positions
    time.sleep(0.2)
    tally.motions += daemon.state != "disabled" or np.abs(daemon.positions - before).max() > 2e-3
    check_nothing_lost(daemon, tally.acknowledged.keys() - known, tally)


def is_replaced(status, child, old):
    is_ready = status["speech"]["model"] if child == "speech" else status["state"] == "disabled"
    return status["processes"][child] not in (old, None) and is_ready


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def teaching(daemon, rng, acknowledged):
    done, prefix = threading.Event(), f"{rng.getrandbits(32):x}"

    def teach():
        with Client(daemon.home, timeout=1) as client, suppress(TuteeError):
            for number in count():
                if done.wait(rng.uniform(0, 0.05)):
                    return
                shown = sweep(0.5, [rng.uniform(0.1, 0.4) for _ in range(6)])
                taught = client.call("demo.add", skill=f"{prefix} {number // 3}", **shown)
                acknowledged[taught["demo"]] = taught["skill"], shown["positions"][-1].tolist()

    (thread := threading.Thread(target=teach)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def check_nothing_lost(daemon, demos, tally):
    for demo in demos:
        skill, last = tally.acknowledged[demo]
        try:
            is_used = demo in [each["demo"] for each in daemon("skill.get", skill=skill)["demos"]]
            is_kept = is_used and daemon("demo.get", demo=demo)["positions"][-1] == last
        except TuteeError:
            is_kept = False
        if not is_kept:
            tally.lost.add(demo)
