"""How soon the daemon answers and brakes: idle, while it fits, and in a crowd."""

import statistics
import threading
import time
from contextlib import contextmanager

import msgpack
import numpy as np
import psutil

from benchmarks.harness import Figure, duration
from tests.daemon import HOME_POSE, Daemon, sweep
from tests.support.raw_clients import STATUS, ask, dealer, elsewhere
from tutee import Client

CROWDED = 3.0  # seconds


def figures():
    with Daemon(tcp=True) as daemon:
        local = f"ipc://{daemon.home}/api.sock"
        yield round_trip(daemon, local)
        daemon("robot.enable")
        yield stop_during_a_fit(daemon)
        yield from in_a_crowd(daemon, "the local socket", local)
        yield from in_a_crowd(daemon, "TCP", daemon.tcp_address, daemon.key("operator"))
        yield stop_during_the_largest_messages(local)


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def round_trip(daemon, address):
    def exchange(socket):
        socket.send(STATUS)
        socket.recv()

    bare = f"ipc://{daemon.home}/echo.sock"
    with elsewhere("echo", bare, 60), dealer(address) as ours, dealer(bare) as theirs:
        times = {ours: [], theirs: []}
        for socket in (ours, theirs) * 10:
            times[socket] += [timed(exchange, socket) for _ in range(500)]
    status, echo = map(statistics.median, times.values())
    detail = f"{duration(status)}; echo {duration(echo)}"
    name = "`daemon.status` round trip, over a bare ZeroMQ echo"
    return Figure(name, status / echo, "×", at_most=3, detail=detail)


@contextmanager
def fitting(daemon):
    for bend in np.linspace(0.2, 0.3, 5):
        daemon("demo.add", skill="long", **sweep(10, (0.4, bend, -0.2, 0.1, 0, 0.3), rate=1000))
    done = threading.Event()

    def fit():
        with Client(daemon.home) as client:
            while not done.is_set():
                client.call("skill.fit", skill="long", model="gmr")

    (thread := threading.Thread(target=fit)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def stop_during_a_fit(daemon):
    delays = []
    with fitting(daemon), Client(daemon.home) as client:
        for trial in range(40):
            run = client.call("robot.move", positions=HOME_POSE + (-1) ** trial)["run"]
            time.sleep(0.05 + trial * 37e-6)  # so that stops fall all over a tick
            sent = time.monotonic()
            client.call("robot.stop")
            delays.append(client.call("run.wait", run=run)["braked_at"] - sent)
    name = "`robot.stop` sent, to braking begun, during a fit"
    detail = f"median of {len(delays)}; worst {duration(max(delays))}"
    return Figure(name, statistics.median(delays) * 1e3, " ms", at_most=3, detail=detail)


def in_a_crowd(daemon, where, address, key=None):
    service = psutil.Process(daemon.process.pid)
    before, delays = service.memory_info().rss, []
    with dealer(address, key) as socket, elsewhere("crowd", address, CROWDED, key) as crowd:
        until = time.monotonic() + CROWDED
        while time.monotonic() < until:
            delays.append(timed(ask, socket, "robot.stop"))
            time.sleep(0.01)
        grown = (service.memory_info().rss - before) / 1e6
        rate = int(crowd.stdout.readline()) / CROWDED
    assert daemon.state == "holding"
    name = f"50 clients on {where}, one flooding and one never reading"
    stop, worst = statistics.median(delays) * 1e3, f"worst {duration(max(delays))}"
    yield Figure(f"{name}: stop answered", stop, " ms", at_most=10, detail=f"median; {worst}")
    detail = f"`daemon.status`; memory grew {grown:.1f} MB"
    yield Figure("the same: requests a second", rate, at_least=5000, detail=detail)


def stop_during_the_largest_messages(address):
    shown = {key: np.asarray(value).tolist() for key, value in sweep(599, rate=1000).items()}
    delays = []
    with dealer(address) as teacher, dealer(address) as socket:

        def meanwhile(method, **params):
            teacher.send(msgpack.packb({"method": method, "params": params}), copy=False)
            while not teacher.poll(2):
                delays.append(timed(ask, socket, "robot.stop"))
            return msgpack.unpackb(teacher.recv())["result"]

        meanwhile("demo.get", demo=meanwhile("demo.add", skill="longest", **shown)["demo"])
    name = "slowest answer to a stop while a ten-minute demonstration is added and read back"
    detail = f"median {duration(statistics.median(delays))}"
    return Figure(name, max(delays) * 1e3, " ms", detail=detail)
