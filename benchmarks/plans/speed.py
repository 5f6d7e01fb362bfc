"""Among 100 objects: learning from three demonstrations, and choosing each step, in CPU time."""

import gc
import time

import msgspec
import numpy as np

from benchmarks.harness import Figure
from tests.support.lab_jobs import Household, Lathe, Rows, Tolerance, fixture, some
from tests.support.plan_jobs import Sorting, TableSetting, laid_out, thing
from tests.support.plan_simulator import Bench
from tutee.plans.learning import learn_plan
from tutee.plans.situation import Event
from tutee.plans.table import Item


class Timed(Bench):
    """Times all that the executor does between two steps, looking at the new scene included."""

    def __init__(self, items):
        super().__init__(items)
        self.gaps, self._since = [], time.process_time()

    async def act(self, step, actions):
        self.gaps.append(time.process_time() - self._since)
        await super().act(step, actions)
        self.forget_scene()
        self._since = time.process_time()


def sorting(rng):
    return Sorting().scene(rng, 0, blocks=97)


def banquet(rng):
    described = [thing(rng, "mat", width="0.12") for _ in range(25)]
    described += [thing(rng, kind) for kind in ("plate", "fork", "cup") for _ in range(25)]
    return laid_out(rng, described, gap=0.3)


def lathe(rng):
    fixtures = [fixture("lathe"), fixture("tray"), {"kind": "button"}]
    return laid_out(rng, fixtures + some(rng, "blank", 75, 75) + some(rng, "spanner", 22, 22))


def weighing(rng):
    parts = [thing(rng, "part", weight=f"{each:.4f}") for each in rng.uniform(0.2, 0.8, 98)]
    return laid_out(rng, [fixture("bin", label="good"), fixture("bin", label="scrap"), *parts])


def boxes(rng):
    return [Item("mark", (-5, -1), {"kind": "mark"}), *laid_out(rng, some(rng, "box", 99, 99))]


def figures():
    rng = np.random.default_rng(5)
    for name, job, scene in (
        ("sorting", Household(Sorting()), sorting),
        ("table-setting", Household(TableSetting()), banquet),
        ("machine tending", Lathe(), lathe),
        ("a tolerance", Tolerance(), weighing),
        ("rows", Rows(), boxes),
    ):
        *benches, bench = [kind(scene(rng)) for kind in (Bench, Bench, Bench, Timed)]
        for each in (*benches, bench):
            job.equip(each, rng)
        demos = [each.show(job.teach(each, rng)) for each in benches]
        # As from the store: with nothing yet worked out about any scene.
        demos = msgspec.msgpack.decode(msgspec.msgpack.encode(demos), type=list[list[Event]])
        began = time.process_time()
        plan = learn_plan(demos)
        seconds, detail = time.process_time() - began, f"{sum(map(len, demos))} steps were shown"
        yield Figure(f"learning {name}", seconds, " s", at_most=1, detail=detail)

        gc.collect()  # or what the simulated teaching left would be charged to one step
        bench.answers = [True] * 9
        bench.run(plan.steps, doubts=plan.doubts, affordances=bench.affordances)
        assert bench.asked or job.complete(bench)
        median, slow = 1e3 * np.percentile(bench.gaps, [50, 99])
        detail = f"99th percentile; median {median:.2g} ms"
        yield Figure(f"choosing a step of {name}", slow, " ms", at_most=10, detail=detail)
