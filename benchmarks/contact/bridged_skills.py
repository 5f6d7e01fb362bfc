"""Tasks of each kind, taught by `demo.add` and played through the daemon and the bridge in real
time, on the arm "usual" with the bridge's default settings.
"""

import numpy as np

from benchmarks.harness import Figure
from tests.support.contact_arms import bridged
from tests.support.contact_cells import ARMS, Cell
from tests.support.contact_runs import guided_force, lessons, wiping_error
from tests.support.contact_tasks import TASKS, X, Y, Z

ARM = "usual"


def played(task, **placement):
    """The run's cause, the true places and forces, and the simulation."""
    cell = Cell(ARMS[ARM], TASKS[task], **placement)
    shown = lessons(ARM, task)  # before the arm needs this process to answer the bridge
    with bridged(cell) as daemon:
        for demo, _ in shown:
            daemon("demo.add", skill="it", **demo)
        run = daemon("run.wait", run=daemon("skill.play", skill="it")["run"])
    return run["cause"], *np.hsplit(np.array(cell.log), 2), cell


def wipes():
    for name, placement in {
        "10 mm higher": {"shift": 0.01 * Z},
        "10 mm lower": {"shift": -0.01 * Z},
        "tilted by 3°": {"tilt": np.radians(3) * X},
    }.items():
        cause, places, forces, _ = played("rubbing wipe", **placement)
        error, peak = wiping_error(ARM, "rubbing wipe", places, forces)
        yield Figure(f"a table {name}: rms error", error, " N", at_most=2.5, detail=cause)
        yield Figure("the same: peak", peak, "×", at_most=1.5)


def pegs():
    for task, shift, axis in (("tight peg", Y, X), ("wide peg", -X, X), ("computed peg", -Y, Y)):
        cause, places, _, cell = played(task, shift=0.003 * shift, tilt=np.radians(1) * axis)
        detail = f"{cause}, {-1000 * places[-1, 2]:.0f} mm deep"
        yield Figure(f"{task}: peak", cell.peak, " N", at_most=35, detail=detail)


def guides():
    for task, shift in (("door", Y), ("heavy drawer", Z)):
        cause, *_, cell = played(task, shift=0.01 * shift)
        detail = f"{cause}, {cell.opened / TASKS[task].opens:.0%} open"
        peak = cell.peak / guided_force(ARM, task)
        yield Figure(f"{task}: peak", peak, "×", at_most=2, detail=detail)


def nothing_there():
    cases = ("rubbing wipe", ""), ("tight peg", TASKS["tight peg"].without_hole)
    causes = [played(task, fixture=fixture)[0] for task, fixture in cases]
    yield Figure(
        "no table, no hole: done", causes.count("done"), at_most=0, detail=", ".join(causes)
    )


def figures():
    for part in (wipes, pegs, guides, nothing_there):
        yield from part()
