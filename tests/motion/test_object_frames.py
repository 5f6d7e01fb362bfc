import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.object_demos import GRASP, HOME, fetch, on_table
from tutee.errors import InputError
from tutee.motion import Skill, fit
from tutee.world import poses

CUPS = [
    on_table(*at)
    for at in ((0.4, -0.2, -0.5), (0.6, -0.15, 0.3), (0.45, 0.2, 0.7), (0.65, 0.25, 0))
]
FIFTH = on_table(0.52, 0.33, -0.8)


def anywhere(random):
    return on_table(*random.uniform([0.3, -0.35, -0.9], [0.7, 0.35, 0.9]))


def lessons(cups=CUPS):
    return [fetch({"cup": cup}, seed) for seed, cup in enumerate(cups)]


def assert_grasps(path, target, metres=0.002):
    """The tool is at the target when the gripper is half closed."""
    apart, angle = poses.distance(path.positions[np.argmax(path.gripper < 0.5)], target)
    assert apart < metres
    assert angle < 0.01


@pytest.mark.parametrize("model", ["gmr", "hmm"])
def test_a_cup_in_four_places_is_reached_in_a_fifth(model):
    skill = Skill.from_bytes(fit(lessons(), model).to_bytes())
    assert (skill.frames, skill.report.set_aside) == (["cup"], [])
    path = skill.rollout(objects={"cup": FIFTH})
    assert_grasps(path, poses.compose(FIFTH, GRASP))
    assert path.positions[[0, -1]] == pytest.approx(np.array([HOME, HOME]), abs=0.002)
    assert np.abs(np.diff(path.positions[:, :3], 2, axis=0)).max() / 1e-6 < 3


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_two_objects_count_in_turn_and_distractors_never(seed):
    random = np.random.default_rng(seed)

    def scene():
        fixed = on_table(0.5, 0) + np.pad(random.normal(0, 0.001, 3), (0, 4))
        return {name: anywhere(random) for name in ("cup", "plate", "ball", "pen")} | {"box": fixed}

    skill = fit([fetch(scene(), seed + i) for i in range(4)], "gmr")
    assert (sorted(skill.frames), skill.report.set_aside) == (["cup", "plate"], [])
    path = skill.rollout(objects=(new := scene()))
    assert_grasps(path, poses.compose(new["cup"], GRASP), 0.003)
    assert poses.distance(path.positions[-1], poses.compose(new["plate"], GRASP))[0] < 0.003


def test_another_start_or_goal_does_not_spoil_the_grasp():
    elsewhere = poses.compose(on_table(0.1, -0.1, 0.4), HOME)
    path = fit(lessons(), "gmr").rollout(elsewhere, elsewhere, objects={"cup": FIFTH})
    assert path.positions[[0, -1]] == pytest.approx(np.array([elsewhere, elsewhere]))
    assert_grasps(path, poses.compose(FIFTH, GRASP))


def test_the_turn_of_a_round_object_is_ignored_if_the_teacher_ignored_it():
    def straight(cup):
        return poses.compose(on_table(*cup[:2]), GRASP)

    skill = fit([fetch({"cup": cup}, i, straight(cup)) for i, cup in enumerate(CUPS)], "gmr")
    assert_grasps(skill.rollout(objects={"cup": FIFTH}), straight(FIFTH))


@pytest.mark.parametrize("count", [2, 4])
def test_an_object_that_never_turned_still_turns_the_grasp(count):
    skill = fit(lessons([on_table(*cup[:2]) for cup in CUPS[:count]]), "gmr")
    assert_grasps(skill.rollout(objects={"cup": FIFTH}), poses.compose(FIFTH, GRASP))


def test_the_sign_of_an_objects_quaternion_means_nothing():
    flip = np.repeat([1, -1], [3, 4])
    skill = fit(lessons([CUPS[0] * flip, *CUPS[1:]]), "gmr")
    assert_grasps(skill.rollout(objects={"cup": FIFTH * flip}), poses.compose(FIFTH, GRASP))


def test_a_cup_that_stood_still_is_followed_and_a_ball_that_moved_is_not():
    random = np.random.default_rng(0)
    demos = [fetch({"cup": CUPS[0], "ball": anywhere(random)}, seed) for seed in range(4)]
    assert fit(demos, "gmr").frames == ["cup"]


@pytest.mark.parametrize("fault", ["missed", "unseen"])
def test_a_demonstration_that_missed_the_cup_or_lacks_it_is_set_aside(fault):
    bad = fetch({"cup": on_table(0.5, 0)}, 9, poses.compose(on_table(0.5, 0.15), GRASP))
    skill = fit([*lessons(), bad if fault == "missed" else bad.replace(objects={})], "gmr")
    assert [each.index for each in skill.report.set_aside] == [4]
    assert_grasps(skill.rollout(objects={"cup": FIFTH}), poses.compose(FIFTH, GRASP))


def test_a_missing_object_is_named():
    random = np.random.default_rng(1)
    demos = [fetch({"cup": cup, "plate": anywhere(random)}, 0) for cup in CUPS]
    with pytest.raises(InputError, match="for plate"):
        fit(demos, "gmr").program(objects={"cup": FIFTH})
