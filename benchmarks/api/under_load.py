"""How soon a stop brakes, and a move begins, while other processes keep the daemon busy.

A raw client starts a move, waits a random time, and sends `robot.stop`. The figure runs from that
send to the first tick of braking. Beside it, a process that only sleeps for a millisecond at a time
finds the machine's own stalls.
"""

import random
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import msgpack
import numpy as np

from benchmarks.harness import Figure, duration, sample
from tests.daemon import HOME_POSE, Daemon, sweep
from tests.support.raw_clients import STATUS, ask, dealer, elsewhere

STOPS = sample(300)  # under each load
MOVES = 20
LONGEST_LOAD = 300  # seconds
SLEEPER = """
import select, sys, time
print(flush=True)
worst, before = 0, time.monotonic()
while not select.select([sys.stdin], [], [], 0.001)[0]:
    worst, before = max(worst, time.monotonic() - before - 0.001), time.monotonic()
print(worst)
"""


def request(method, **params):
    return msgpack.packb({"method": method, "params": params}, default=np.ndarray.tolist)


def figures():
    with Daemon(tcp=True) as daemon:
        local, tcp = f"ipc://{daemon.home}/api.sock", daemon.tcp_address
        for bend in np.linspace(0.2, 0.3, 5):
            shown = sweep(30, (0.4, bend, -0.2, 0.1, 0, 0.3), rate=1000)
            demo = daemon("demo.add", skill="long", **shown)["demo"]
        daemon("robot.enable")
        preview = [request("skill.preview", skill="long")], 100
        heavy = [request("daemon.describe"), request("skill.compare", skill="long")]
        heavy += [request("demo.get", demo=demo, samples=2000), request("demo.segment", demo=demo)]
        heavy += [request("skill.fit", skill="long")]
        viewers = [(tcp, daemon.key("viewer", f"viewer{i}"), preview) for i in range(3)]
        operator, here = (tcp, daemon.key("operator")), (local, None)
        for name, peers in {
            "a viewer floods previews": viewers[:1],
            "three viewers flood previews": viewers,
            "a local client floods previews": [(*here, preview)],
            "a local client floods other heavy methods": [(*here, (heavy, 100))],
        }.items():
            with loaded(peers):
                yield move_begins(name, operator)
        for name, (stopper, peers) in {
            "nothing else": (here, []),
            "imports of 50,000 rows": (here, [(*here, (rows(), 1))]),
            "imports of ten minutes": (here, [(*here, (longest_demo(), 1))]),
            "imports of ten minutes, all over TCP": (operator, [(*operator, (longest_demo(), 1))]),
            "fits": (here, [(*here, ([request("skill.fit", skill="long", model="gmr")], 1))]),
            "backups": (here, [(*here, ([request("backup.begin")], 1))]),
            "a flood of `daemon.status`": (here, [(*here, ([STATUS], 500))]),
            "three floods of previews, all over TCP": (operator, viewers),
        }.items():
            with loaded(peers):
                yield from stop_brakes(name, stopper)


def rows():
    states = np.random.default_rng(0).normal(size=(50_000, 8))
    features, actions = list("abcdefgh"), np.where(states[:, 0] > 0, "left", "right")
    return [
        request("task.create", task="rows", features=features, actions=["left", "right"]),
        request("task.teach", task="rows", states=states, actions=actions),
        request("task.remove", task="rows"),
    ]


def longest_demo():
    return [
        request("demo.add", skill="longest", **sweep(599, rate=1000)),
        request("skill.forget", skill="longest"),
        request("history.purge"),
    ]


@contextmanager
def loaded(peers):
    with ExitStack() as stack:
        processes = [
            stack.enter_context(elsewhere("repeat", address, LONGEST_LOAD, key, given))
            for address, key, given in peers
        ]
        time.sleep(0.5)
        yield
        assert all(process.poll() is None for process in processes), "a load ended early"


def start_move(socket, number, speed):
    goal = HOME_POSE + 0.5 * (-1) ** number
    reply = ask(socket, "robot.move", positions=goal.tolist(), speed=speed)
    assert "result" in reply, reply
    return reply["result"]["run"]


def move_begins(name, peer):
    delays = []
    with dealer(*peer) as socket:
        for number in range(MOVES):
            ask(socket, "daemon.ping")
            sent = time.monotonic()
            run = start_move(socket, number, 1.0)
            ask(socket, "robot.stop")
            delays.append(ask(socket, "run.wait", run=run)["result"]["began_at"] - sent)
    detail = f"the worst of {MOVES}; median {duration(np.median(delays))}"
    return Figure(f"a move begins while {name}", max(delays) * 1e3, " ms", None, 100, detail)


def stop_brakes(name, peer):
    rng, delays = random.Random(0), []
    command, pipe = [sys.executable, "-c", SLEEPER], subprocess.PIPE
    with dealer(*peer) as socket, subprocess.Popen(command, stdin=pipe, stdout=pipe) as sleeper:
        sleeper.stdout.readline()
        for number in range(STOPS):
            run = start_move(socket, number, 0.3)
            time.sleep(rng.uniform(0.01, 0.05))
            sent = time.monotonic()
            ask(socket, "robot.stop")
            ended = ask(socket, "run.wait", run=run)["result"]
            assert ended["outcome"] == "stopped", ended
            if ended["braked_at"]:  # an arm that had hardly set off has nothing to brake
                delays.append(ended["braked_at"] - sent)
        stall = float(sleeper.communicate()[0])
    p99, worst = np.percentile(delays, 99), max(delays)
    detail = f"of {len(delays)}; median {duration(np.median(delays))}"
    yield Figure(f"a stop brakes during {name}, p99", p99 * 1e3, " ms", at_most=5, detail=detail)
    detail = f"worst {duration(worst)}; the machine's longest stall {duration(stall)}"
    name = "the same: the worst, less the machine's stall"
    yield Figure(name, (worst - stall) * 1e3, " ms", at_most=10, detail=detail)
