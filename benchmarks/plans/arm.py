"""A check on `jobs.py`: a small new scene of each job, through the real daemon and built-in arm."""

import msgspec
import numpy as np

from benchmarks.harness import Figure
from tests.support.plan_jobs import JOBS
from tests.support.plan_simulator import demonstrations
from tests.support.tabletop import Tabletop, dip, item
from tutee.plans.learning import learn
from tutee.plans.table import Table

SCENES = {
    "sorting": [
        item("red bin", 0.42, 0.12, width="0.14"),
        item("green bin", 0.58, 0.12, width="0.14"),
        item("green block", 0.45, -0.08),
        item("red block", 0.57, -0.03),
        item("red cup", 0.36, -0.02),
    ],
    "stacking": [
        item("mat", 0.5, 0.08, width="0.12"),
        item("red block", 0.42, -0.06, width="0.04"),
        item("blue block", 0.52, -0.1, width="0.07"),
        item("white block", 0.6, -0.03, width="0.05"),
    ],
    "table-setting": [
        item("mat", 0.5, 0.04, width="0.12"),
        item("cup", 0.4, -0.1),
        item("fork", 0.5, -0.15),
        item("plate", 0.6, -0.1),
    ],
}


def figures():
    done = []
    with Tabletop() as robot:
        robot.teach_skills()("demo.add", skill="lay left", **dip((0, 0.11, 0.02), 1))
        for name, items in SCENES.items():
            steps = learn(demonstrations(JOBS[name], np.random.default_rng(6)))
            robot("macro.define", macro=name, steps=msgspec.to_builtins(steps))
            robot.lay(*items)
            robot.see_through(robot("macro.play", macro=name))
            table = Table(items)
            table.places = {each.name: robot.place_of(each.name) for each in items}
            done.append(JOBS[name].complete(table, items))
    detail = f"{sum(done)} of {len(done)} scenes"
    yield Figure("completed through the daemon", 100 * np.mean(done), "%", 100, detail=detail)
