"""Movement primitives beside movement_primitives, and the time from recordings to a skill."""

import statistics
import tracemalloc
from itertools import repeat

import numpy as np
from movement_primitives.dmp import DMP

from benchmarks.harness import Figure, duration, median_seconds, speedup
from tests.support.demos import distance, minimum_jerk, real_set
from tutee.motion import Trajectory, fit, trim_idle

PEER = "movement_primitives"
PEER_STEPS = ("euler-cython", "rk4-cython")
BASES, STEPS = 50, 1000
SETS = ("robottasks9", "helloworld", "condor_iiwa", "panda_symbol17")


def figures():
    yield from speeds(real_set("robottasks9")[0])
    for name in SETS:
        yield from against_peer(name)
    yield from readiness()


def ours(demo):
    return fit([demo], model="dmp", n_basis=BASES)


def theirs(demo):
    peer = DMP(len(demo.names), demo.duration, demo.duration / STEPS, BASES)
    peer.imitate(demo.time, demo.positions)
    peer.configure(start_y=demo.positions[0], goal_y=demo.positions[-1])
    return peer


def speeds(demo):
    skill, peer, dt = ours(demo), theirs(demo), demo.duration / STEPS
    peer.int_dt = dt  # one integration step per call, as its fastest

    def step_ours():
        step = skill.controller().step
        for _ in repeat(None, STEPS):
            step(dt)

    def step_theirs(method):
        peer.reset()
        position, velocity = demo.positions[0], np.zeros(len(demo.names))
        for _ in repeat(None, STEPS):
            position, velocity = peer.step(position, velocity, step_function=method)

    mine, *peers = median_seconds(step_ours, *(lambda m=m: step_theirs(m) for m in PEER_STEPS))
    yield speedup("DMP step from Python", mine / STEPS, PEER, min(peers) / STEPS, at_least=50)
    mine, *peers = median_seconds(
        lambda: [skill.rollout(dt=dt).duration for _ in range(10)],
        *(lambda m=m: peer.open_loop(step_function=m) for m in PEER_STEPS),
    )
    yield speedup("DMP rollout of 1000 steps", mine / 10, PEER, min(peers), at_least=200)


def against_peer(name):
    demos = real_set(name)
    errors = [
        (distance(ours(d).rollout(), d), distance(Trajectory(*theirs(d).open_loop()), d))
        for d in demos
    ]
    mine, peer = map(statistics.mean, zip(*errors, strict=True))
    detail = f"{mine:.3%} of the path's size; {PEER} {peer:.3%}; {len(demos)} recordings"
    yield Figure(f"DMP error at 50 bases, {name}", mine / peer, "×", at_most=0.1, detail=detail)
    some = demos[:: -(-len(demos) // 9)]
    times = median_seconds(lambda: list(map(ours, some)), lambda: list(map(theirs, some)))
    mine, peer = (seconds / len(some) for seconds in times)
    yield speedup(f"DMP fit, {name}", mine, PEER, peer, at_least=10)


def readiness():
    def ready(demos):
        return fit([trim_idle(demo) for demo in demos]).program()

    def peak_bytes(demos):
        tracemalloc.start()
        ready(demos)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    usual, long = recordings(10), recordings(100)
    short_time, long_time = median_seconds(lambda: ready(usual), lambda: ready(long), repeats=3)
    yield Figure("five 10 s recordings at 1 kHz to a skill", short_time, " s", at_most=0.3)
    detail = duration(long_time)
    yield Figure("ten times the length: time", long_time / short_time, "×", None, 15, detail)
    short_peak, long_peak = peak_bytes(usual), peak_bytes(long)
    detail = f"{long_peak / 1e6:.0f} MB"
    yield Figure("ten times the length: memory", long_peak / short_peak, "×", None, 15, detail)


def recordings(seconds):
    """Five generated tries at one seven-joint motion, whose detail grows with its length."""
    random = np.random.default_rng(0)
    time = np.arange(1000 * seconds) / 1000
    rates, offsets = random.uniform(0.3, 1.5, 7), random.uniform(0, 6, 7)
    demos = []
    for _ in range(5):
        clock = time + random.uniform(-0.4, 0.4) * np.sin(np.pi * time / 5)
        swing = minimum_jerk(clock / 2) * minimum_jerk((seconds - clock) / 2)
        positions = swing[:, None] * np.sin(np.outer(clock, rates) + offsets)
        positions = positions * random.normal(1, 0.02, 7) + clock[:, None] / seconds
        demos.append(Trajectory(time, positions + random.normal(0, 2e-4, positions.shape)))
    return demos
