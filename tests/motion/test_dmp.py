import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BSpline, make_lsq_spline

from tests.support.demos import arc, distance, minimum_jerk, peak, real_set, shown
from tutee._native.spline import fit_spline, sample_spline
from tutee.errors import InputError
from tutee.motion import Trajectory, fit

PHASES = np.linspace(0, 1, 600)


def test_splines_agree_with_scipy():
    points = np.random.default_rng(0).normal(size=(20, 3))
    values = BSpline(np.arange(-3, 21) / 17, points, 3)(PHASES)
    assert sample_spline(points, PHASES) == pytest.approx(values)
    assert fit_spline(PHASES, values, 20, np.zeros(3)) == pytest.approx(points, abs=1e-2)


@pytest.mark.parametrize("searches", [0, 20])
def test_pruning_leaves_the_least_squares_fit_on_so_many_bases(searches):
    values = (minimum_jerk(10 * PHASES - 2) + np.sin(3 * PHASES))[:, None]
    points = fit_spline(PHASES, values, 103, np.zeros(1), 16, searches)
    knots = (1 + np.flatnonzero(np.abs(np.diff(points[:, 0], 4)) > 1e-10)) / 100
    assert len(knots) == 16 - 4
    pinned = np.where(np.isin(PHASES, [0, 1]), 1e3, 1)
    exact = make_lsq_spline(PHASES, values, np.r_[[0] * 4, knots, [1] * 4], w=pinned)(PHASES)
    assert sample_spline(points, PHASES) == pytest.approx(exact, abs=1e-5)
    even = sample_spline(fit_spline(PHASES, values, 16, np.zeros(1)), PHASES)
    assert np.abs(exact - values).max() < 0.1 * np.abs(even - values).max()


@pytest.mark.parametrize("name", ["condor_iiwa", "helloworld", "panda_symbol17", "robottasks9"])
@pytest.mark.parametrize("options", [{}, {"n_basis": 50}])
def test_real_recordings_are_followed_closely(name, options):
    for demo in real_set(name):
        skill = fit([demo], "dmp", **options)
        played = skill.rollout()
        assert distance(played, demo) < 0.002
        assert skill.report.error < 0.001 * skill.report.size
        assert np.linalg.norm(played.positions[-1] - demo.positions[-1]) < 1e-3 * skill.report.size


def test_a_long_recording_gets_the_bases_it_needs():
    time = np.arange(60_000) / 200
    demo = Trajectory(time, np.sin(5 * time) * np.sin(np.pi * time / 300) ** 2)
    assert distance(fit([demo]).rollout(dt=0.005), demo) < 5e-4


@pytest.mark.parametrize("model", ["dmp", "gmr", "ds"])
def test_a_quick_intricate_motion_is_not_smoothed_away(model):
    demo = shown(lambda s: (s, 0.1 * np.sin(40 * np.pi * s)), seconds=1, rate=4000)
    assert distance(fit([demo], model).rollout(dt=1 / 4000), demo) < 0.02


@pytest.mark.parametrize("model", ["dmp", "gmr"])
def test_a_long_recording_cut_off_in_motion_is_eased_only_at_its_very_ends(model):
    time = np.arange(20_001) / 100
    demo = Trajectory(time, np.column_stack([np.sin(time), np.cos(0.7 * time)]))
    played = fit([demo], model).rollout(dt=0.01).positions
    assert played[35:-35] == pytest.approx(demo.positions[35:-35], abs=0.02)
    assert played[1] == pytest.approx(played[0], abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"n_basis": 50}, {"n_basis": 300}])
def test_a_gap_in_the_recording_is_bridged_without_swinging(options):
    time = np.arange(1500) / 250
    positions = minimum_jerk(time / 1.5) + minimum_jerk((time - 4.5) / 1.5)
    demo = Trajectory(time, positions + np.random.default_rng(0).normal(0, 1e-3, 1500))
    played = fit([demo[(time < 1.5) | (time > 4.5)]], "dmp", **options).rollout()
    assert played.positions[1500:4500] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rate", [30, 100])
@pytest.mark.parametrize("bases", [None, 50, 500])
@pytest.mark.parametrize("seed", range(4))
def test_a_slow_noisy_sensor_causes_no_shaking(rate, bases, seed):
    truth = arc(seconds=4, rate=rate)
    noise = np.random.default_rng(seed).normal(0, 0.005, truth.positions.shape)
    played = fit([truth.replace(positions=truth.positions + noise)], n_basis=bases).rollout()
    assert distance(played, truth) < 0.004
    assert peak(played) < 1.3 * peak(truth)


@pytest.mark.parametrize("bases", [4, 5, 7, 10, 15])
def test_far_too_few_bases_cause_no_jolt(bases):
    assert peak(fit([arc()], n_basis=bases).rollout()) < 6 * peak(arc())


def test_a_wild_sample_is_ignored():
    demo = arc()
    demo.positions[[100, 300], 1] = 6.28, -3
    assert distance(fit([demo]).rollout(), arc()) < 1e-3


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    samples=st.integers(2, 200),
    scale=st.sampled_from([0, 1e-6, 1, 1e6]),
    bases=st.sampled_from([None, 4, 7, 50, 500]),
)
def test_any_recording_gives_a_motion_of_its_own_size(samples, scale, bases):
    random = np.random.default_rng(samples)
    walk = scale * random.normal(size=(samples, 2)).cumsum(axis=0)
    demo = Trajectory(random.uniform(0.005, 0.05, samples).cumsum(), walk)
    path = fit([demo], "dmp", n_basis=bases).rollout().positions
    assert (np.abs(path - walk.mean(axis=0)) <= 1.5 * np.ptp(walk, axis=0)).all()


@pytest.mark.parametrize(
    ("demos", "options", "message"),
    [
        ([], {}, "one or more"),
        (arc(), {}, "a list"),
        ([np.zeros((9, 2))], {}, "Trajectory"),
        ([arc()], {"model": "net"}, "no model 'net'"),
        ([arc()], {"model": "dmp", "bases": 9}, "It takes: n_basis"),
        ([arc()], {"n_basis": 2.5}, "whole number"),
        ([arc(), arc(names=["a", "b"])], {}, "same joints"),
        ([arc().replace(time=arc().time * 1e9)], {}, "nanoseconds"),
        ([arc()[:1]], {}, "fewer than two"),
        ([Trajectory([0, 1], np.zeros((2, 99)))], {}, "transposed"),
    ],
)
def test_what_cannot_be_fitted_is_refused(demos, options, message):
    with pytest.raises(InputError, match=message):
        fit(demos, **options)


def test_keyframes_replace_the_way_that_the_teacher_wandered():
    time = np.linspace(0, 6, 1501)
    marks = np.array([[0, 0], [1, 0.5], [1.5, -0.2], [2, 0]])
    positions = np.column_stack([np.interp(time, [0, 2, 4, 6], column) for column in marks.T])
    positions += 0.8 * np.sin(1.5 * np.pi * time)[:, None]
    demo = Trajectory(time + 9, positions, gripper=time < 2.5, keyframes=[11, 13, 13.001])
    played = fit([demo]).rollout()
    assert played.positions[::2000] == pytest.approx(marks, abs=2e-3)
    assert (np.diff(played.positions[:, 0]) > -1e-5).all()
    assert np.ptp(played.positions[:, 1]) < 0.705
    assert peak(played) < 3
    closing = played.positions[(played.gripper > 0.01) & (played.gripper < 0.99)]
    assert np.abs(closing - marks[2]).max() < 2e-3
    assert played.positions[2050, 0] > played.positions[1950, 0] + 0.02  # no stop without a grasp


def test_keyframes_on_another_clock_are_refused():
    with pytest.raises(InputError, match="own clock"):
        fit([arc(keyframes=[1.8e9])])


def test_a_few_samples_are_waypoints():
    played = fit([Trajectory([0, 2], [[0, 1], [1, -1]])]).rollout()
    assert distance(played, shown(lambda s: (s, 1 - 2 * s))) < 1e-3
