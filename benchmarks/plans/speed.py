"""Among 100 objects: learning from three demonstrations, and choosing each next step."""

import time

import numpy as np

from benchmarks.harness import Figure
from tests.support.plan_jobs import Sorting, TableSetting, laid_out, thing
from tests.support.plan_simulator import Bench
from tutee.plans.learning import learn


class Timed(Bench):
    """Times all that the executor does between two steps, looking at the new scene included."""

    def __init__(self, items):
        super().__init__(items)
        self.gaps, self._since = [], time.perf_counter()

    async def act(self, step, actions):
        self.gaps.append(time.perf_counter() - self._since)
        await super().act(step, actions)
        self.forget_scene()
        self._since = time.perf_counter()


def sorting(rng):
    return Sorting().scene(rng, 0, blocks=97)


def banquet(rng):
    described = [thing(rng, "mat", width="0.12") for _ in range(25)]
    described += [thing(rng, kind) for kind in ("plate", "fork", "cup") for _ in range(25)]
    return laid_out(rng, described, gap=0.3)


def figures():
    rng = np.random.default_rng(5)
    for name, job, scene in (
        ("sorting", Sorting(), sorting),
        ("table-setting", TableSetting(), banquet),
    ):
        demos = [
            Bench(items).show(job.teach(items, rng)) for items in (scene(rng) for _ in range(3))
        ]
        began = time.perf_counter()
        steps = learn(demos)
        seconds, detail = time.perf_counter() - began, f"{sum(map(len, demos))} steps were shown"
        yield Figure(f"learning {name} among 100 objects", seconds, " s", at_most=1, detail=detail)

        bench = Timed(items := scene(rng))
        assert job.complete(bench.run(steps, affordances=bench.affordances).table, items)
        median, slow = 1e3 * np.percentile(bench.gaps, [50, 99])
        detail = f"99th percentile; median {median:.2g} ms"
        yield Figure(f"choosing a step of {name} among 100", slow, " ms", at_most=10, detail=detail)
