"""How many examples a goal takes, such as "every small cup that is not red is in the bin".

Both learners begin with one thing that was put in the bin. One then asks, and is counted until it
stops asking. The other is told of things that its simulated teacher picks. It cannot tell when it
has been told enough, so it is counted only until it is right about all 96 things.
"""

from itertools import product

import numpy as np

from benchmarks.harness import Figure
from tutee.plans import steps as s
from tutee.plans.goals import Goal, GoalAnswer, GoalExample
from tutee.plans.situation import Situation
from tutee.plans.things import Thing

VALUES = {
    "kind": ("block", "cup", "ball", "pen"),
    "colour": ("red", "blue", "green", "white"),
    "size": ("small", "large"),
    "material": ("wooden", "metal", "plastic"),
}
THINGS = {
    f"{number}": Thing((number, 1, 0.02), dict(zip(VALUES, values, strict=True)))
    for number, values in enumerate(product(*VALUES.values()))
}
POOL, BIN = Situation(THINGS), {"bin": Thing((0, 0, 0.02))}
ON_THE_BIN = s.Placed(s.IT, "on", s.Which("bin"))
CONCEPTS = 40


def concept(rng):
    """One to three attributes matter, and the last of several may be an exception."""
    keys = rng.permutation(list(VALUES))[: rng.choice([1, 2, 2, 3])]
    wanted = [(key, rng.choice(VALUES[key]), True) for key in keys]
    if len(keys) > 1 and rng.random() < 0.3:
        wanted[-1] = (*wanted[-1][:2], False)
    return {
        n for n, t in THINGS.items() if all((t.attributes[k] == v) == be for k, v, be in wanted)
    }


def examples_needed(truth, first, choose, stops_when_right):
    """`choose(goal, told)` names the next thing."""
    put_away = {first: Thing((0, 0, 0.03), THINGS[first].attributes)}
    example = GoalExample(Situation(BIN | {first: THINGS[first]}), Situation(BIN | put_away))
    goal, told = Goal([example], around=POOL), [first]

    def is_right():
        return set(POOL.find(goal.steps[0].thing)) == truth

    while not (stops_when_right and is_right()) and (name := choose(goal, told)):
        goal.tell(GoalAnswer(name, THINGS[name], ON_THE_BIN, name in truth))
        told.append(name)
    return len(told), is_right()


def figures():
    rng, results = np.random.default_rng(3), []
    for _ in range(CONCEPTS):
        truth, order = concept(rng), rng.permutation(list(THINGS)).tolist()

        def at_random(_, told, order=order):
            return next((name for name in order if name not in told), None)

        def by_turns(_, told, order=order, truth=truth):
            rest = [name for name in order if name not in told]
            return min(rest, key=lambda name: (name in truth) == len(told) % 2, default=None)

        def asking(goal, _):
            return (query := goal.query()) and query.sample.name

        first = next(name for name in order if name in truth)
        results.append(
            [
                examples_needed(truth, first, way, way is not asking)
                for way in (asking, at_random, by_turns)
            ]
        )
    (asked, right), (passive, _), (balanced, _) = np.mean(results, axis=0)
    detail = f"{asked:.1f} examples; passive {passive:.1f}"
    yield Figure(
        "goal: examples with questions, over passive",
        asked / passive,
        "×",
        at_most=0.5,
        detail=detail,
    )
    detail = f"{asked:.1f} examples; passive {balanced:.1f}"
    yield Figure(
        "the same, if the passive teacher gives yes and no by turns",
        asked / balanced,
        "×",
        detail=detail,
    )
    yield Figure("goal: exactly right when it stops asking", 100 * right, "%")
