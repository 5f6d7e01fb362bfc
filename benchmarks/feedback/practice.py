"""Practising a skill of the built-in arm that ought to pass through a via-point.

Each trial is bent, fitted and planned as in the daemon, and its cost comes from the planner's
rehearsal. The people who rate and compare are simulated.
"""

import itertools

import numpy as np

from benchmarks.harness import Figure, median_seconds, sample
from tests.support.practice_judges import Critic, Moody
from tests.support.via_point import PATH, PLANNER, RADIUS, TAUGHT, new_search, via_point
from tutee.errors import InputError
from tutee.feedback.deformation import distances_to_path, path_points
from tutee.feedback.trial_search import BASES
from tutee.motion import fit
from tutee.planning import MotionStep
from tutee.world import Scene

SEEDS = range(100, 100 + sample(5, 2))


def played(deformation):
    """The tool's path, and whether it stays within the arm's limits and the radius."""
    skill = fit([deformation.apply(TAUGHT, TAUGHT, PLANNER.kinematics)])
    path = path_points(skill.rollout(dt=0.01), "tool", PLANNER.kinematics)
    try:
        plan = PLANNER.plan(skill.start, [MotionStep(skill.program())], Scene())
    except InputError:
        return path, False
    return path, plan.fastest >= 0.99 and distances_to_path(path, PATH).max() <= RADIUS


def from_costs(seed, trials=60):
    rng, search, outside = np.random.default_rng(seed), new_search("cost"), 0
    cost = via_point(rng)
    for left in range(trials, 0, -1):
        path, within = played(search.deformation(trial := search.suggest(left, rng)))
        search.tell(trial, cost(path))
        outside += not within
    return search.scores[search.best()], outside, search


def plain_pi2(seed, spread, batch, decay, trials):
    """On the same bases, reusing its best trials. It is spared the fit, and the radius."""
    rng, deformation = np.random.default_rng(seed), new_search("cost").deformation
    cost, centre, tried = via_point(rng), np.zeros((BASES, 3)), []
    for update in range(trials // batch):
        news = centre + spread * decay**update * rng.normal(size=(batch, *centre.shape))
        tried = sorted(tried, key=lambda pair: pair[0])[: batch // 2]
        tried += [(cost(PATH + deformation(each).offsets), each) for each in news]
        costs, weights = map(np.array, zip(*tried, strict=True))
        shares = np.exp(-10 * (costs - costs.min()) / np.ptp(costs))
        centre = np.tensordot(shares / shares.sum(), weights, 1)
    return min(costs.min(), cost(PATH + deformation(centre).offsets))


def tuned_pi2(trials):
    settings = itertools.product((0.1, 0.2, 0.3, 0.45), (3, 5), (0.75, 0.85, 0.92, 1))
    return min(np.mean([plain_pi2(seed, *each, trials) for seed in SEEDS]) for each in settings)


def unfitted(seed, judge, family, trials=25):
    """Spared the fit, which hardly changes a path."""
    rng, search, costs = np.random.default_rng(seed), new_search(judge), []
    cost, person = via_point(rng), family(rng)
    for left in range(trials, 0, -1):
        costs.append(cost(PATH + search.deformation(trial := search.suggest(left, rng)).offsets))
        if judge == "cost":
            search.tell(trial, costs[-1])
        elif judge == "rating":
            search.tell(trial, person.rate(costs[-1]))
        else:
            search.tell(trial, person.prefer(*costs[-2:]) if len(costs) > 1 else None)
    return costs[search.best()]


def figures():
    costs, outside, searches = zip(*map(from_costs, SEEDS), strict=True)
    peer = tuned_pi2(60)
    detail = f"worst seed {1 - max(costs):.1%}; plain PI², tuned on these seeds, {1 - peer:.1%}"
    name = "via-point cost removed in 60 trials"
    yield Figure(name, 100 * (1 - np.mean(costs)), "%", at_least=90, detail=detail)
    yield Figure(
        "trials outside the limits", sum(outside), at_most=0, detail=f"of {60 * len(SEEDS)}"
    )

    few = [unfitted(seed, "cost", Critic, trials=15) for seed in SEEDS]
    detail = f"plain PI² {1 - tuned_pi2(15):.1%}"
    yield Figure("the same in 15 trials", 100 * (1 - np.mean(few)), "%", detail=detail)

    families = {"first": Critic, "second": Moody}
    for judge, family in itertools.product(("rating", "comparison"), families):
        costs = np.array([unfitted(seed, judge, families[family]) for seed in range(100, 112)])
        detail = f"median {1 - np.median(costs):.0%}; {(costs > 1).sum()} of {len(costs)} got worse"
        name = f"cost removed by {judge} in 25 trials, {family} family"
        yield Figure(name, 100 * (1 - costs.mean()), "%", detail=detail)

    (seconds,) = median_seconds(lambda: searches[0].suggest(5, np.random.default_rng(0)))
    yield Figure("choosing trial 61", 1e3 * seconds, " ms")
