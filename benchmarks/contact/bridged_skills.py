"""One task of each kind, taught by `demo.add` and played through the daemon and the bridge in real
time, on the arm "usual" with a declared lag that is the bridge's default.
"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import Figure
from tests.support.contact_arms import bridged
from tests.support.contact_cells import ARMS, Cell
from tests.support.contact_runs import guided_force, lessons, wiping_error
from tests.support.contact_tasks import TASKS, X, Y, Z

ARM = "usual"


def played(task, **placement):
    """The run, and the true places and forces."""
    cell = Cell(replace(ARMS[ARM], declared_lag=0.05), TASKS[task], **placement)
    shown = lessons(ARM, task)  # before the arm needs this process to answer the bridge
    with bridged(cell) as daemon:
        for demo, _ in shown:
            daemon("demo.add", skill="it", **demo)
        run = daemon.finish(daemon("skill.play", skill="it"))
    return run, *np.hsplit(np.array(cell.log), 2)


def figures():
    run, places, forces = played("line wipe", shift=-0.005 * Z, tilt=np.radians(3) * X)
    error, peak = wiping_error(ARM, "line wipe", places, forces)
    yield Figure("wiping: rms error", error, " N", at_most=2.5, detail=run["outcome"])
    yield Figure("wiping: peak", peak, "×", at_most=1.5)
    run, places, forces = played("round peg", shift=0.003 * Y, tilt=np.radians(1) * X)
    detail = f"{run['outcome']}, {-1000 * places[-1, 2]:.0f} mm deep"
    yield Figure("peg: peak", np.linalg.norm(forces, axis=1).max(), " N", at_most=35, detail=detail)
    run, _, forces = played("door", shift=0.01 * Y)
    peak = np.linalg.norm(forces, axis=1).max() / guided_force(ARM, "door")
    yield Figure("door: peak", peak, "×", at_most=2, detail=run["outcome"])
