from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.floating_hand import at
from tests.support.outcome_jobs import DESIGN, SET_ASIDE
from tutee.motion.outcome import Ending, learn_outcome
from tutee.motion.outcome.ending import TOOL
from tutee.motion.tracks import ObjectShape
from tutee.world import poses


@cache
def taught(job, count=3, tracked=True):
    random, job = np.random.default_rng(0), DESIGN[job]
    demos = [job.demonstrate(random).recorded(random, job.shapes, tracked) for _ in range(count)]
    return learn_outcome(demos)


def check(job, start, end, outcome=None, names=None, **more):
    tool = {TOOL: at(0.45, 0.1, 0.2)}
    shapes = {name: ObjectShape(**shape) for name, shape in DESIGN[job].shapes.items()}
    ending = Ending(start | tool, tool | end, shapes, **more)
    return (outcome or taught(job)).check(ending, names)


@pytest.mark.parametrize("job", ["bin", "stack", "lift", "push"])
@pytest.mark.parametrize(("count", "tracked"), [(3, True), (1, False)])
def test_it_agrees_with_physics(job, count, tracked):
    outcome, random, job = taught(job, count, tracked), np.random.default_rng(1), DESIGN[job]
    truths = []
    for mishap in ("none", "take", "put", "drop", "put", "drop"):
        episode = job.attempt(scene := job.scene(random), random, mishap)
        verdict = outcome.check(Ending.of(episode.recorded(random, job.shapes)))
        truths.append(bool(job.succeeded(scene, episode)))
        assert verdict.achieved is truths[-1], (mishap, verdict)
    assert set(truths) == {True, False}


@settings(max_examples=15)
@given(*[st.floats(-1, 1)] * 4)
def test_anywhere_in_the_bin_counts_wherever_the_bin_is_and_nowhere_else(x, y, yaw, across):
    scene = {"cube": at(0.3, -2), "bin": at(x, y, 0, 3 * yaw)}
    for offset, achieved in ((0.045 * across, True), (np.copysign(0.095, across), False)):
        cube = poses.compose(scene["bin"], at(offset, 0.03))
        assert check("bin", scene, {"cube": cube}).achieved is achieved


@pytest.mark.parametrize(
    ("cube", "cause", "text"),
    [
        (at(0.4, -0.2), "missed_grasp", "The cube was not picked up."),
        (at(0.4, -0.1), "missed_goal", "The cube was dropped on the way."),
        (at(0.53, 0.2), "missed_goal", "The cube is beside the bin by 4 cm, and not in it."),
        (at(0.46, 0.2, 0.06), "missed_goal", "The cube sticks out of the bin by 4 cm."),
    ],
)
def test_it_says_what_went_wrong(cube, cause, text):
    scene, let_go = {"cube": at(0.4, -0.2), "bin": at(0.4, 0.2)}, (np.array([0.48, 0.2, 0.1]),)
    assert check("bin", scene, {"cube": cube}, let_go=let_go)[:3] == (False, cause, text)


def test_a_drawer_is_judged_from_its_own_start_whichever_way_it_faces():
    def pulled(by):
        start = at(0.1, 0.6, yaw=2)
        return check("drawer", {"drawer": start}, {"drawer": poses.compose(start, at(-by, 0))})

    assert pulled(0.11).achieved
    assert pulled(0.14).achieved
    assert pulled(0.05).text.startswith("The drawer moved 5 cm, and not 1")
    assert pulled(0).text == "The drawer did not move."


def test_what_was_not_seen_again_is_neither_success_nor_failure():
    scene = {"cube": at(0.4, -0.2), "bin": at(0.4, 0.2)}
    assert check("bin", scene, {"bin": scene["bin"]}).achieved is None
    assert check("lift", scene, {}).achieved is None
    assert check("lift", scene, {}, holding=True).achieved is True


def test_other_objects_can_stand_in():
    scene = {"cube": at(0.4, -0.2), "bin": at(0.4, 0.2), "egg": at(0.6, -0.2), "cup": at(0.6, 0.2)}
    names = {"cube": "egg", "bin": "cup"}
    assert check("bin", scene, {"egg": at(0.61, 0.2, 0.02)}, names=names).achieved
    assert "egg" in check("bin", scene, {"egg": at(0.4, 0.2)}, names=names).text


def test_a_bystander_that_moves_by_itself_is_no_part_of_the_outcome():
    random, job = np.random.default_rng(2), DESIGN["bin"]
    episode = job.demonstrate(random)
    episode.tracks["cup"][:, 1] += np.linspace(0, 0.2, len(episode.time))
    assert learn_outcome([episode.recorded(random)]).objects == {"cube", "bin"}


def test_fingers_that_only_push_are_not_expected_to_hold_anything():
    assert not taught("push").may_grasp
    assert taught("drawer").may_grasp


def test_a_gripper_that_closes_as_it_arrives_is_taken_to_hold_the_thing_where_it_arrived():
    random, job = np.random.default_rng(0), DESIGN["lift"]
    episode = job.demonstrate(random)
    early = np.append(episode.gripper[18:], np.zeros(18))
    demo = episode._replace(gripper=early).recorded(random, tracked=False)
    (goal,) = learn_outcome([demo]).goals
    assert goal.shown[0].end["cube"][:3] == pytest.approx(episode.ends["cube"][:3], abs=0.015)


def test_a_knob_that_was_turned_as_far_the_other_way_has_failed():
    random, start = np.random.default_rng(0), {"knob": at(0.4, 0), TOOL: at(0.45, 0.1, 0.2)}
    outcome = learn_outcome([SET_ASIDE["knob"].demonstrate(random).recorded(random)])
    right, wrong = (Ending(start, start | {"knob": at(0.4, 0, 0, yaw)}) for yaw in (1.5, -1.5))
    assert outcome.check(right).achieved
    assert outcome.check(wrong).text == "The knob turned 86 degrees the wrong way."
