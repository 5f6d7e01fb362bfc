"""A failure in sorting is put right once, and then happens again in new scenes."""

import numpy as np

from benchmarks.harness import Figure
from tests.support.plan_jobs import Sorting, is_at, of_kind, thing
from tests.support.plan_simulator import AskedError, Bench, demonstrations
from tutee.plans.learning import learn
from tutee.plans.recovery import recovery_from
from tutee.plans.table import Item

TEACHERS, REPEATS = 4, 25
TRAY = Item("tray", (0.0, 0.0), {"kind": "tray", "width": "0.14"}, hollow=True)


def scoop(bench, target):
    bench.table.held = target


def lying_out(items):
    bins = [each.at for each in of_kind(items, "bin")]
    return [each for each in of_kind(items, "block") if each.at not in bins]


def covered(items, rng):
    """One or two things lie on some of the blocks."""
    blocks = lying_out(items)[: rng.integers(1, 4)]
    under = blocks + blocks[: rng.integers(2)]
    return [
        *items,
        *(
            Item(f"x_{n}", each.at, thing(rng, rng.choice(["lid", "sponge"])))
            for n, each in enumerate(under)
        ),
    ]


def wide(items, rng):
    blocks = lying_out(items)[: rng.integers(1, 4)]
    return [
        Item(i.name, i.at, i.attributes | {"width": "0.1"}) if i in blocks else i for i in items
    ]


def binless(items, rng):
    colours = rng.choice(["black", "grey"], rng.integers(1, 4))
    return [
        *items,
        *(
            Item(f"block_{800 + n}", (0.0, 0.3 + 0.2 * n), thing(rng, "block", [c]))
            for n, c in enumerate(colours)
        ),
    ]


def uncover(bench, it):
    return [("pick", bench.observe().top_of(it)), ("place", "tray")]


FAILURES = {
    "something lies on it": (covered, uncover),
    "too wide to grasp": (wide, lambda bench, it: [("scoop", it)]),
    "no bin has its colour": (binless, lambda bench, it: [("place", "tray")]),
}


def is_sorted(table, items):
    bins = {each.attributes["colour"]: each.at for each in of_kind(items, "bin")}
    blocks = of_kind(items, "block")
    return all(is_at(table, b.name, bins.get(b.attributes["colour"], TRAY.at)) for b in blocks)


def recovers(spoil, show, seed):
    rng, job = np.random.default_rng([2, seed]), Sorting()
    steps, recoveries, outcomes = learn(demonstrations(job, rng)), [], []
    for _ in range(1 + REPEATS):
        items = spoil([TRAY, *job.scene(rng, 1)], rng)
        bench = Bench(items, skills={"scoop": scoop})
        try:
            outcomes.append(is_sorted(bench.run(steps, recoveries=recoveries).table, items))
        except AskedError:
            outcomes.append(False)
            failure = bench.asked[0]
            recoveries = recoveries or [
                recovery_from(failure, bench.show(show(bench, failure.roles.it)))
            ]
    assert not outcomes[0], "the first one must need the teacher"
    return outcomes[1:]


def figures():
    for name, (spoil, show) in FAILURES.items():
        share = np.mean([recovers(spoil, show, seed) for seed in range(TEACHERS)])
        yield Figure(f"recovered alone after one correction: {name}", 100 * share, "%", 90)
