from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.object_demos import REAL_SETS, detour, distances, fetch, on_table, real, taught
from tutee.errors import InputError
from tutee.motion import Skill, fit
from tutee.motion.curves import ease


@cache
def arch():
    demos = [taught(detour(0.2 + 0.005 * seed), seed) for seed in range(3)]
    demos = [demo.replace(gripper=ease(demo.positions[:, 0] * 20 - 7)) for demo in demos]
    return Skill.from_bytes(fit(demos, "ds").to_bytes())


@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_it_arrives_from_anywhere_and_the_lyapunov_function_only_falls(start):
    path = arch().rollout(start=start, dt=0.01)
    assert path.positions[0] == pytest.approx(start, abs=1e-9)
    assert path.positions[-1] == pytest.approx(arch().goal, abs=1e-9)
    assert path.duration < 5 * arch().duration
    values = arch().lyapunov(path.positions)
    assert np.diff(values).max() < 1e-12
    assert values[-1] < 1e-18


@given(st.tuples(*[st.floats(-0.2, 0.6)] * 3))
def test_it_is_smooth_from_rest_to_rest(start):
    path = np.pad(arch().rollout(start=start).positions, ((3, 3), (0, 0)), mode="edge")
    assert np.abs(np.diff(path, 2, axis=0)).max() / 1e-6 < 20
    assert np.abs(np.diff(path, 3, axis=0)).max() / 1e-9 < 2000


def test_from_part_way_it_carries_on_along_the_same_path_with_the_gripper_in_step():
    whole = arch().rollout()
    rest = arch().rollout(start=whole.positions[len(whole) // 2])
    assert distances(rest.positions, whole.positions).max() < 1e-3
    assert rest.duration < 0.65 * whole.duration
    assert rest.positions[np.argmax(rest.gripper > 0.5), 0] == pytest.approx(0.375, abs=0.02)


def test_at_the_goal_it_stays_and_a_new_goal_is_reached():
    assert np.ptp(arch().rollout(start=arch().goal).positions, axis=0).max() < 1e-9
    for start in (None, [0.1, 0.1, 0.1]):
        assert arch().rollout(start, [0.6, 0.1, 0]).positions[-1] == pytest.approx([0.6, 0.1, 0])


@pytest.mark.parametrize("name", REAL_SETS)
def test_it_stays_near_unseen_demonstrations(name):
    skill = fit(real(name)[:-3], "ds")
    misses = [
        distances(
            demo.positions[::10],
            skill.rollout(demo.positions[0], dt=skill.duration / 500).positions,
        )
        for demo in real(name)[-3:]
    ]
    assert np.concatenate(misses).mean() < 0.04 * skill.report.size


@cache
def knot():
    """A figure of eight, which crosses itself where it begins and ends."""
    demo = taught(lambda u: np.sin(np.outer(u, [2 * np.pi, 4 * np.pi])) * [0.3, 0.2], 0)
    return Skill.from_bytes(fit([demo], "ds").to_bytes())


@given(st.tuples(*[st.floats(-1, 1)] * 2))
def test_a_path_that_crosses_itself_is_lifted_and_as_stable(start):
    assert knot().lifted
    assert not arch().lifted
    run = knot().controller(start)
    states = [(run.position, run.phase)]
    while not run.done:
        run.step(0.02)
        states.append((run.position, run.phase))
    assert states[0][0] == pytest.approx(start)
    assert run.position == pytest.approx(knot().goal)
    values = knot().lyapunov(*zip(*states, strict=True))
    assert np.diff(values).max() < 1e-12
    assert values[-1] < 1e-18


def test_a_lifted_run_goes_all_the_way_from_near_its_start_and_on_from_part_way():
    whole = knot().rollout(dt=0.005)
    near = knot().rollout(start=[-0.01, -0.01], dt=0.005)
    assert distances(whole.positions, near.positions).max() < 0.015
    rest = knot().rollout(start=whole.positions[np.argmin(whole.positions[:, 0])], dt=0.005)
    assert rest.positions[:, 0].max() < 0.002
    assert distances(rest.positions, whole.positions).max() < 0.005


def test_a_motion_after_an_object_is_refused():
    with pytest.raises(InputError, match="relative to cup"):
        fit([fetch({"cup": on_table(0.5, y)}, 0) for y in (-0.2, 0, 0.2)], "ds")
