from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tutee.tasks.familiarity import Outcome, Situation, judge_motion, still_relevant
from tutee.tasks.next_demonstration import suggest
from tutee.tasks.ways import best_way
from tutee.world import Scene
from tutee.world.scene import Obstacle


def scene(x, y, z=0.0):
    return Situation(objects={"cube": [x, y, z], "bin": [0.4, -0.4, 0]})


TAUGHT = [scene(0.4, -0.1), scene(0.5, -0.05), scene(0.45, 0.0)]


def judge(request, outcomes=(), taught=TAUGHT):
    return judge_motion(request, taught, outcomes, size=0.5, unit="m")


def runs(count, seed=0):
    """They fail beyond y = 0.1."""
    places = np.random.default_rng(seed).uniform([0.3, -0.15], [0.6, 0.18], (count, 2))
    return [Outcome(scene(x, y), bool(y < 0.1)) for x, y in places]


def test_three_demonstrations_make_the_table_familiar_but_not_a_shelf_or_another_table():
    assert not judge(scene(0.35, 0.15)).ask
    assert judge(scene(0.35, 0.15), taught=TAUGHT[:1]).ask
    assert judge(scene(0.45, 0, 0.15)).cause == judge(scene(0.45, 0.5)).cause == "novel"


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_it_never_asks_in_a_familiar_scene_until_it_has_failed(seed):
    successes = [each for each in runs(seed % 20, seed) if each.succeeded]
    decision = judge(scene(0.35, 0.15), successes)
    assert not decision.ask
    assert 0.5 < decision.confidence < 1


def test_it_learns_where_it_fails_and_asks_only_there():
    bad, good = (judge(scene(0.45, y), runs(30)) for y in (0.16, -0.08))
    assert (bad.ask, bad.cause, good.ask) == (True, "unsure", False)
    assert bad.confidence < 0.3 < 0.9 < good.confidence
    assert f"{bad.confidence:.0%}" in bad.reason


@pytest.mark.parametrize("rate", [0.3, 0.7, 0.95])
def test_where_place_does_not_matter_its_confidence_is_the_rate_of_success(rate):
    random = np.random.default_rng(1)
    outcomes = [Outcome(each.situation, random.random() < rate) for each in runs(100)]
    seen = np.mean([each.succeeded for each in outcomes])
    assert judge(scene(0.42, 0.02), outcomes).confidence == pytest.approx(seen, abs=0.12)


def test_it_notices_when_a_skill_that_worked_stops_working():
    request = TAUGHT[0]
    outcomes = [Outcome(request, True)] * 40
    assert not judge(request, [*outcomes, Outcome(request, False)]).ask
    assert judge(request, outcomes + [Outcome(request, False)] * 4).ask


def test_it_asks_to_be_shown_where_it_fails_and_names_what_stands_there():
    places, thing, chance, text = suggest(TAUGHT, runs(30))
    assert (thing, places["cube"][1] > 0.1, chance < 0.5) == ("cube", True, True)
    assert places["bin"] == pytest.approx([0.4, -0.4, 0])
    assert text.startswith("Show me once with the cube further")
    room = Scene()
    room.add_obstacle("wall", Obstacle((0.45, 0.22, 0.1), size=(0.6, 0.02, 0.2)))
    text = suggest(TAUGHT, runs(30), scene=room).text
    assert text == "Show me once with the cube nearer the wall."


def test_with_no_runs_it_asks_for_somewhere_new():
    place = suggest(TAUGHT[:1]).places["cube"]
    assert 0.05 < np.linalg.norm(place - TAUGHT[0].objects["cube"]) < 0.15


def test_a_demonstration_answers_the_failures_near_it():
    near, far = (Outcome(scene(*at), False, shown=3) for at in ((0.45, 0.16), (0.6, -0.15)))
    assert still_relevant([near, far], [*TAUGHT, scene(0.45, 0.14)]) == [far]


def test_a_demonstration_that_was_given_after_failures_plays_alone_there_until_it_fails_too():
    taught, hard, easy = [*TAUGHT, scene(0.45, 0.15)], scene(0.5, 0.16), scene(0.45, -0.08)
    past = [replace(each, shown=3) for each in runs(30)]
    assert best_way(hard, taught, [each for each in past if each.succeeded]) is None
    assert (best_way(hard, taught, past), best_way(easy, taught, past)) == (3, None)
    assert best_way(hard, taught, past + [Outcome(hard, False, 4, alone=3)] * 3) != 3


def test_one_failure_among_many_successes_changes_no_way():
    past = [Outcome(each.situation, True, 3) for each in runs(20)]
    assert best_way(TAUGHT[0], TAUGHT, [*past, Outcome(TAUGHT[0], False, 3)]) is None
