"""What the benchmarks of learned force share."""

from itertools import product

import numpy as np

from benchmarks.harness import sample
from tests.support.contact_cells import ARMS, DESIGN_ARMS
from tests.support.contact_tasks import DESIGN_TASKS, TASKS

TRIALS = sample(8)  # for each arm and task


def groups(kinds):
    """The design pairs of arm and task, and the pairs in which either was set aside."""
    pairs = list(product(ARMS, (task for task in TASKS if task.endswith(kinds))))
    design = [(arm, task) for arm, task in pairs if arm in DESIGN_ARMS and task in DESIGN_TASKS]
    return {"design": design, "set aside": [pair for pair in pairs if pair not in design]}


def direction(random, normal=None):
    """A random unit vector; across `normal`, if that is given."""
    vector = random.normal(size=3)
    if normal is not None:
        vector -= normal * (vector @ normal)
    return vector / np.linalg.norm(vector)


def by_arm(results, summary):
    """`results` are (arm, value) pairs."""
    arms = dict.fromkeys(arm for arm, _ in results)
    return ", ".join(f"{a} {summary([v for arm, v in results if arm == a])}" for a in arms)


def successes(values):
    return f"{sum(values)}/{len(values)}"
