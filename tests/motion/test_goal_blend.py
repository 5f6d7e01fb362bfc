"""Several demonstrations: blending by goal, and the choice that "auto" makes."""

import numpy as np
import pytest

from tests.support.demos import arc, distance, minimum_jerk, peak, real_set, shown
from tutee.motion import POSE_NAMES, Skill, Trajectory, fit


def throw(reach, **options):
    """The farther, the higher: which no single primitive would guess."""
    return arc(0.3 * reach**2, reach, **options)


def test_a_taught_goal_gets_its_own_demonstration_and_one_between_gets_a_mixture():
    skill = Skill.from_bytes(fit([throw(0.5), throw(1.5), throw(1.0)]).to_bytes())
    assert (skill.model, skill.report.set_aside) == ("dmp", [])
    assert distance(skill.rollout(), throw(1.0)) < 0.005
    for reach in (0.5, 0.6, 0.75, 1.0, 1.4, 1.5):
        assert distance(skill.rollout(goal=[reach, 0]), throw(reach)) < 0.02
    assert skill.rollout(goal=[3, 0]).positions[:, 1].max() == pytest.approx(0.675, abs=0.01)


def test_different_timing_does_not_blur_the_shape():
    def hook(reach, lag):
        time = np.linspace(0, 1, 600)
        s = minimum_jerk(time + lag * np.sin(np.pi * time))
        return Trajectory(3 * time, np.column_stack([reach * s, 0.3 * np.sin(np.pi * s) ** 6]))

    played = fit([hook(0.8, 0.15), hook(1.2, -0.15)]).rollout(goal=[1, 0])
    assert played.positions[:, 1].max() == pytest.approx(0.3, abs=0.01)
    assert peak(played) < 2 * peak(hook(1.2, -0.15))


def test_ways_round_opposite_sides_are_never_mixed():
    skill = fit([arc(0.3, 0.8), arc(-0.3, 1.2)])
    for reach in np.linspace(0.8, 1.2, 9):
        assert np.abs(skill.rollout(goal=[reach, 0]).positions[:, 1]).max() > 0.29


def test_tries_at_one_goal_are_averaged_without_the_outlier():
    skill = fit([arc(0.29), arc(-0.4), arc(0.3), arc(0.31)], "dmp")
    assert [each.index for each in skill.report.set_aside] == [1]
    assert distance(skill.rollout(), arc(0.3)) < 0.003
    assert skill.spread([0, 0.5])[:, 1] == pytest.approx([0, 0.008], abs=0.002)


def test_an_outlier_is_found_among_those_of_its_own_goal():
    demos = [throw(0.5), throw(1), throw(1), throw(1.5), arc(-0.4), throw(0.5)]
    assert [each.index for each in fit(demos).report.set_aside] == [4]


def test_the_gripper_stays_in_step():
    demos = [throw(reach) for reach in (0.6, 1.2)]
    demos = [d.replace(gripper=d.positions[:, 0] > 0.7 * d.positions[-1, 0]) for d in demos]
    played = fit(demos).rollout(goal=[1, 0])
    assert played.positions[np.argmax(played.gripper > 0.5), 0] == pytest.approx(0.7, abs=0.02)


def test_auto_takes_the_model_that_an_option_belongs_to():
    assert fit([arc()]).model == fit([arc(), arc()], n_basis=30).model == "dmp"
    assert fit([arc(), arc()]).model == fit([arc()], n_components=5).model == "gmr"


def test_auto_does_not_take_one_stray_ending_for_another_goal():
    skill = fit([arc(0.3), arc(0.31), arc(0.9, -1), arc(0.29)])
    assert (skill.model, [each.index for each in skill.report.set_aside]) == ("gmr", [2])


@pytest.mark.parametrize(("moves_along", "model", "frames"), [(1, "gmr", ["cup"]), (0, "dmp", [])])
def test_auto_follows_an_object_only_if_it_explains_the_goals(moves_along, model, frames):
    def fetch(x, y):
        cup = [0.5 + moves_along * x, moves_along * y, 0, 1, 0, 0, 0]
        return shown(
            lambda s: ((0.5 + x) * s, y * s, 0.3 * (1 - s**3), 1, 0, 0, 0),
            names=POSE_NAMES,
            objects={"cup": cup},
        )

    skill = fit([fetch(x, y) for x in (-0.1, 0.1) for y in (-0.2, 0.2)])
    assert (skill.model, skill.frames) == (model, frames)


@pytest.mark.parametrize("name", ["panda_symbol17", "helloworld/w", "robottasks9/matfolding"])
def test_real_repetitions_are_one_motion(name):
    demos = real_set(name)
    regression, blend = fit(demos), fit(demos, "dmp")
    assert regression.model == "gmr"
    assert blend.report.error < 1.5 * regression.report.error
