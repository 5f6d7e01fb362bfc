"""The two models that track a mean: GMR and the HMM."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.object_demos import REAL_SETS, detour, distances, real, taught
from tutee.motion import Skill, Trajectory, align, fit
from tutee.motion.curves import ease

both = pytest.mark.parametrize("model", ["gmr", "hmm"])


def funnel(model):
    """The starts are scattered, and all pass through one slot."""
    shapes = [
        lambda u, y=y: np.column_stack([u, y * np.clip(1 - 2 * u, 0, 1) ** 2])
        for y in np.linspace(-0.15, 0.15, 5)
    ]
    return fit([taught(shape, seed) for seed, shape in enumerate(shapes)], model)


@both
@pytest.mark.parametrize("name", REAL_SETS)
def test_it_follows_the_mean_of_real_demonstrations(model, name):
    demos = real(name)
    skill = fit(demos, model)
    mean = np.mean([each.positions for each in align(demos)], axis=0)[:: len(demos[0]) // 1000]
    path = skill.rollout(dt=skill.duration / 1000).positions
    assert skill.report.set_aside == []
    assert distances(mean[::5], path).max() < 0.02 * skill.report.size
    assert distances(path[::5], mean).mean() < 0.004 * skill.report.size


@both
def test_it_is_firm_and_corrects_where_the_demonstrations_agree(model):
    skill = funnel(model)
    controller, firmness = skill.controller(), []
    while not controller.done:
        controller.step(0.01)
        firmness.append(controller.firmness)
    assert 0 < firmness[0] < 0.2 < 0.95 < firmness[-1] <= 1
    path = skill.rollout(start=[0, 0.1]).positions
    assert path[0] == pytest.approx([0, 0.1])
    assert path[path[:, 0] < 0.05, 1].min() > 0.05
    assert np.abs(path[path[:, 0] > 0.55, 1]).max() < 0.003


@both
@given(start=st.none() | st.tuples(st.floats(-0.2, 0.2), st.floats(-0.2, 0.2)))
def test_it_is_smooth_from_rest_to_rest(model, start):
    path = np.pad(funnel(model).rollout(start=start).positions, ((3, 3), (0, 0)), mode="edge")
    assert np.abs(np.diff(path, 2, axis=0)).max() / 1e-6 < 5
    assert np.abs(np.diff(path, 3, axis=0)).max() / 1e-9 < 300


@both
def test_it_holds_the_goal_past_the_end_and_survives_saving(model):
    skill = Skill.from_bytes(funnel(model).to_bytes())
    controller = skill.controller()
    for dt in (0, 1, 0, 100, 1e6):
        controller.step(dt)
    assert controller.done
    assert controller.position == pytest.approx([1, 0], abs=1e-3)


@both
def test_constant_duplicated_and_huge_columns_give_the_clean_fit(model):
    def awkward(demo):
        x, y = demo.positions.T
        return Trajectory(demo.time, np.column_stack([x, y, 0 * x + 7, y, 1000 * x]))

    demos = real("helloworld/e")
    plain = fit(demos, model).rollout().positions
    path = fit([awkward(demo) for demo in demos], model).rollout().positions
    assert distances(path[:, :2], plain).max() < 0.2  # centimetres, of a letter 16 across
    assert path[:, 2] == pytest.approx(7)
    assert path[:, 4] == pytest.approx(1000 * path[:, 0], rel=1e-3)


@both
def test_a_long_winding_motion_keeps_its_detail(model):
    def coil(u):
        return np.column_stack([u, 0.1 * np.sin(60 * u), 0.1 * np.cos(60 * u)])

    path = fit([taught(coil, seed, seconds=60) for seed in range(3)], model).rollout(dt=0.02)
    assert distances(path.positions, coil(np.linspace(0, 1, 4000))).max() < 0.004


@both
@pytest.mark.parametrize("positions", [[[1.0], [1.0]], [[0.0], [1.0]], [[0, 0], [1, 2], [0, 0.0]]])
@pytest.mark.parametrize("copies", [1, 3])
def test_the_barest_recordings_play(model, positions, copies):
    path = fit([Trajectory(range(len(positions)), positions)] * copies, model).rollout().positions
    assert path[[0, -1]] == pytest.approx(np.array(positions)[[0, -1]], abs=1e-9)


@both
def test_a_wait_that_all_show_is_kept_with_the_grasp_in_it(model):
    def waiting(arrival):
        time = np.arange(0, 8, 0.01)
        way = ease(time / arrival) + ease((time - arrival - 3) / (5 - arrival))
        return Trajectory(time, detour(0.1)(way / 2), gripper=1 - ease(2 * (time - arrival - 1)))

    path = fit([waiting(arrival) for arrival in (1.5, 2, 2.5)], model).rollout(dt=0.01)
    there = np.linalg.norm(path.positions - [0.25, 0.1, 0], axis=1) < 0.001
    assert there.sum() > 300
    assert there[(path.gripper > 0.02) & (path.gripper < 0.98)].all()


@both
def test_many_joints_lose_no_accuracy(model):
    demos = [taught(lambda u: np.sin(np.outer(u, np.linspace(1, 3, 30))), i) for i in range(2)]
    report = fit(demos, model).report
    assert report.error < 0.003 * report.size


def test_the_covariance_is_that_of_the_demonstrations():
    early, late = funnel("gmr").covariance([0.02, 0.9])
    assert np.sqrt(early[1, 1]) == pytest.approx(0.106, rel=0.1)
    assert np.sqrt(late[1, 1]) < 0.002


def test_the_size_is_as_asked_or_grows_with_the_motion():
    demos = [taught(detour(0.1), seed) for seed in range(3)]
    assert len(fit(demos, "gmr", n_components=4).mixture.weights) == 4
    line = Trajectory([0, 3], [0, 1])
    assert len(fit([line], "gmr").mixture.weights) < len(fit(demos, "gmr").mixture.weights)


def test_fitting_needs_neither_scipy_nor_scikit_learn():
    code = (
        "import sys; from tutee.motion import *;"
        "fit([Trajectory([0, 1, 2], [0, 1, 3])] * 2, 'gmr').rollout();"
        "assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
