"""A skill of the built-in arm that ought to pass through a via-point, for practice to improve."""

import numpy as np

from tests.daemon import sweep
from tutee.feedback.deformation import free_share, path_points
from tutee.feedback.trial_search import TrialSearch
from tutee.motion import Trajectory
from tutee.planning import Planner
from tutee.robots.builtin import BuiltinArm
from tutee.service.skills.practice.sessions import MARGIN

RADIUS = 0.08  # metres
PLANNER = Planner(BuiltinArm(BuiltinArm.Settings()).robot)
TAUGHT = Trajectory(**sweep(2.0, (0.9, 0.2, -0.2, 0.1, 0, 0.3)))
PATH = path_points(TAUGHT, "tool", PLANNER.kinematics)


def new_search(judge):
    return TrialSearch(judge, free_share(TAUGHT), MARGIN * RADIUS)


def via_point(rng):
    """The cost of a tool's path, as a share of the taught one's: the squared miss of a point at
    its moment, and a little for straying anywhere."""
    moment, direction = rng.integers(60, 140), rng.normal(size=3)
    shift = rng.uniform(0.4, 0.8) * RADIUS * direction / np.linalg.norm(direction)

    def cost(path):
        miss, strays = path[moment] - PATH[moment] - shift, np.square(path - PATH).sum(axis=1)
        return (miss @ miss + 0.02 * strays.mean()) / (shift @ shift)

    return cost
