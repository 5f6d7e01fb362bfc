import numpy as np
import pytest

from tests.plans.test_learning import carry, row
from tests.support.plan_jobs import JOBS
from tests.support.plan_simulator import Bench, completes, demonstrations
from tutee.errors import InputError
from tutee.plans.affordances import Affordances, AffordanceTrial, TargetFeatures, trial_of
from tutee.plans.goals import Goal, GoalExample
from tutee.plans.wording import worded


def ends(events):
    return GoalExample(events[0].before, events[-1].after)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_goal_seen_only_before_and_after_is_reached_from_new_arrangements(job):
    rng = np.random.default_rng(1)
    demos = demonstrations(job, rng)
    steps = Goal([ends(events) for events in demos]).steps
    known = Affordances(trial_of(event) for events in demos for event in events)
    assert all(completes(job, steps, job.scene(rng, 1), affordances=known) for _ in range(10))


@pytest.mark.parametrize(
    ("belongs", "words"), [("red", "red thing"), ("block", "block"), ("red block", "red block")]
)
def test_questions_tell_the_hypotheses_apart(belongs, words):
    example = ends(Bench(row("red block", "bin")).show(carry(("red block", "bin"))))
    around = Bench(row("red cup", "blue block", "blue cup", "red pen")).observe()
    goal, asked = Goal([example], around=around), 0
    while query := goal.query():
        goal.tell(query.verdict(belongs in query.text))
        asked += 1
    assert worded(goal.steps) == f"for each {words}, put it on the bin"
    assert asked <= 3


def test_it_asks_about_things_that_it_has_only_imagined():
    example = ends(Bench(row("red block", "blue cup", "bin")).show(carry(("red block", "bin"))))
    assert Goal([example]).query().text == "Should a blue block be on the bin?"


def test_an_example_in_which_nothing_was_put_anywhere_is_refused():
    scene = Bench(row("block", "bin")).observe()
    with pytest.raises(InputError, match="Nothing has been put"):
        Goal([GoalExample(scene, scene)])


def test_affordances_find_the_cause_and_are_unsure_after_one_trial():
    def trial(shape, colour):
        return AffordanceTrial(
            "push", TargetFeatures((shape, colour)), "rolls" if shape == "ball" else "slides"
        )

    known = Affordances(trial(s, c) for s in ("ball", "box") for c in ("red", "blue", "white"))
    assert known.predict("push", TargetFeatures(("ball", "green")))["rolls"] > 0.85
    assert known.is_hopeless("push", "rolls", TargetFeatures(("box", "green")))
    assert known.predict("pull", TargetFeatures(("ball",))) == {}

    once = Affordances(
        [AffordanceTrial("pick", TargetFeatures(("cup",)), e) for e in ("held", "nothing")]
    )
    assert not once.is_hopeless("pick", "held", TargetFeatures(("cup",)))
