"""Bends and the practice search, without a daemon."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.via_point import PATH, PLANNER, TAUGHT, new_search, via_point
from tutee.feedback.advice import DIRECTIONS, deformation_for
from tutee.feedback.deformation import PHASES, free_share, path_points
from tutee.feedback.trial_search import MAX_PACE, TrialSearch


@given(st.sampled_from(sorted(DIRECTIONS)), st.floats(0, 1), st.floats(0.005, 0.05))
def test_advice_shifts_the_tool_there_without_turning_it(change, phase, metres):
    kinematics = PLANNER.kinematics
    bent = deformation_for(TAUGHT, change, phase, metres).apply(TAUGHT, TAUGHT, kinematics)
    moved = path_points(bent, "tool", kinematics) - PATH
    wanted = metres * np.array(DIRECTIONS[change])
    np.testing.assert_allclose(moved[round(200 * phase)], wanted, atol=0.05 * metres)
    assert np.abs(moved[np.abs(PHASES - phase) > 0.27]).max() < 1e-4
    turns = [kinematics.forward(each.positions)[:, 3:] for each in (bent, TAUGHT)]
    assert np.abs((turns[0] * turns[1]).sum(axis=1)).min() > 0.9999


@settings(max_examples=15)
@given(st.integers(0, 1000), st.lists(st.none() | st.floats(-1e9, 1e9), min_size=2, max_size=4))
def test_no_cost_takes_a_trial_past_the_radius_or_moves_a_grasp(seed, costs):
    grasping = TAUGHT.replace(gripper=np.interp(TAUGHT.time, [0.9, 1.1], [1, 0]))
    search, rng = (
        TrialSearch("cost", free_share(grasping), 0.05, pace=True),
        np.random.default_rng(seed),
    )
    for cost in costs:
        deformation = search.deformation(trial := search.suggest(10, rng))
        assert np.linalg.norm(deformation.offsets, axis=1).max() <= 0.05 + 1e-12
        assert not deformation.offsets[[0, *range(91, 110), -1]].any()
        assert np.abs(np.log(deformation.slowness)).max() <= np.log(MAX_PACE) + 1e-12
        search.tell(trial, cost)
    assert 0 <= search.best() < len(costs)


@pytest.mark.parametrize("trouble", ["noise", "collisions"])
def test_it_finds_a_via_point_despite(trouble):
    rng, search, costs = np.random.default_rng(0), new_search("cost"), []
    cost = via_point(rng)
    for left in range(30, 0, -1):
        costs.append(cost(PATH + search.deformation(trial := search.suggest(left, rng)).offsets))
        extra = 0.05 * rng.normal() if trouble == "noise" else 1e6 * (costs[-1] > 1.2)
        search.tell(trial, costs[-1] + extra)
    assert costs[search.best()] < 0.15


def test_it_finds_a_quicker_pace():
    rng, search = np.random.default_rng(0), TrialSearch("cost", free_share(TAUGHT), 0.05, pace=True)
    for left in range(20, 0, -1):
        trial = search.suggest(left, rng)
        search.tell(trial, search.deformation(trial).slowness.mean())
    assert search.scores[search.best()] < 0.8


def test_when_the_skill_itself_failed_it_looks_near_but_not_at_it():
    def nearest(failures):
        rng = np.random.default_rng(0)
        search = TrialSearch("rating", free_share(TAUGHT), 1, failures=failures)
        for left in range(6, 0, -1):
            search.tell(search.suggest(left, rng), None)
        return min(np.abs(search.deformation(each).offsets).max() for each in search.trials[1:])

    assert nearest([np.zeros((len(PHASES), 3))]) > 0.3 > nearest([])
