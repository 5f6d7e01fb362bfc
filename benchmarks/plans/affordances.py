"""An action's effect on unseen things, after 30 trials on random ones. Picking and placing happen
on the simulated table. Pushing follows a rule with two causes, and one trial in 20 goes astray."""

import numpy as np

from benchmarks.harness import Figure
from tests.support.plan_jobs import thing
from tests.support.plan_simulator import Bench
from tutee.plans.affordances import Affordances, AffordanceTrial, TargetFeatures
from tutee.plans.situation import Situation
from tutee.plans.table import Item
from tutee.plans.things import Thing

TRIALS, UNSEEN, LEARNERS = 30, 50, 10


def random_thing(rng):
    kind, material = rng.choice(["block", "cup", "ball", "can"]), rng.choice(["wood", "metal"])
    numbers = {"width": f"{rng.uniform(0.03, 0.12):.3f}", "weight": f"{rng.uniform(0, 2):.2f}"}
    return thing(rng, str(kind), material=str(material), **numbers)


def on_the_table(skill):
    def trial(rng, _):
        items = [
            Item("target", (0.5, 0), random_thing(rng)),
            Item("load", (0, 0), thing(rng, "pen")),
        ]
        bench = Bench(items + [Item("lid", (0.5, 0))] * (skill == "pick" and rng.random() < 0.2))
        if skill == "place":
            bench.do("pick", "load")
        bench.do(skill, "target")
        return bench.trials[-1]

    return trial


def push(rng, is_teaching):
    attributes = random_thing(rng)
    is_heavy = float(attributes["weight"]) > 1.3
    effect = "rolls" if attributes["kind"] == "ball" else "nothing" if is_heavy else "slides"
    if is_teaching and rng.random() < 0.05:
        effect = str(rng.choice(["rolls", "nothing", "slides"]))
    return AffordanceTrial(
        "push",
        TargetFeatures.of(Situation({"target": Thing((0, 0, 0), attributes)}), "target"),
        effect,
    )


def figures():
    for name, trial in {
        "pick": on_the_table("pick"),
        "place": on_the_table("place"),
        "push": push,
    }.items():
        right, commonest = [], []
        for seed in range(LEARNERS):
            rng = np.random.default_rng([4, seed])
            trials = [trial(rng, True) for _ in range(TRIALS)]
            known, effects = Affordances(trials), [each.effect for each in trials]
            for unseen in (trial(rng, False) for _ in range(UNSEEN)):
                chances = known.predict(name, unseen.case)
                right.append(max(chances, key=chances.get) == unseen.effect)
                commonest.append(max(sorted(effects), key=effects.count) == unseen.effect)
        detail = f"the commonest effect {100 * np.mean(commonest):.0f}%"
        yield Figure(
            f"effect of {name} on unseen things", 100 * np.mean(right), "%", 90, detail=detail
        )
