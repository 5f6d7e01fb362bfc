"""Faults that users meet in other motion libraries. Every model has to get them right."""

import numpy as np
import pytest

from tests.support.demos import arc, derivative, distance, minimum_jerk, peak, shown, turn
from tutee.errors import InputError
from tutee.motion import MODELS, POSE_NAMES, Trajectory, fit, trim_idle
from tutee.world import poses

ONCE = sorted(set(MODELS) - {"rhythmic"})  # the models of a motion that happens once


@pytest.fixture(params=ONCE)
def model(request):
    return request.param


def same_as_clean(model, spoiled, tolerance=0.003):
    assert distance(fit([spoiled], model).rollout(), fit([arc()], model).rollout()) < tolerance


@pytest.mark.parametrize("origin", [5.0, 1.8e9])
def test_time_need_not_start_at_zero(model, origin):
    same_as_clean(model, arc().replace(time=arc().time + origin))


def test_equal_stamps_and_a_nan_are_cleaned(model):
    demo = arc()
    demo.time[200:203] = demo.time[200]
    demo.positions[300, 1] = np.nan
    same_as_clean(model, demo)


def test_a_mostly_broken_recording_is_refused(model):
    demo = arc()
    demo.positions[100:, 0] = np.nan
    with pytest.raises(InputError, match=r"401 of .* 501 samples hold NaN"):
        fit([demo], model)


def test_the_sample_rate_may_drop(model):
    same_as_clean(model, arc()[np.r_[0:250, 250:501:5]])


def test_a_nearly_closed_arc_is_not_magnified(model):
    skill = fit([shown(lambda s: (0.3 * s, 0.2 * np.sin(np.pi * s) + 0.001 * s))], model)
    path = skill.rollout(goal=skill.goal + np.array([0, 0.05])).positions
    assert 0.2 < path[:, 1].max() <= 0.25
    assert path[-1] == pytest.approx([0.3, 0.051], abs=3e-4)


def test_a_nearer_goal_is_not_overshot(model):
    demo = shown(lambda s: (minimum_jerk(2 * s - 1), s))  # the first joint moves late
    joint = fit([demo], model).rollout(goal=[0.3, 1]).positions[:, 0]
    assert joint.min() > -0.003
    assert joint.max() < 0.303
    assert joint[-1] == pytest.approx(0.3, abs=1e-3)


def test_a_closed_shape_is_kept(model):
    circle = shown(lambda s: (np.cos(2 * np.pi * s), np.sin(2 * np.pi * s)))
    assert distance(fit([circle], model).rollout(), circle) < 0.01


@pytest.mark.parametrize("when", [0.1, 1.0, 1.9, 2.5])
@pytest.mark.parametrize("goal", [[1.4, 0.3], [-2.0, 0.0]])
def test_the_goal_may_move_during_a_run(model, when, goal):
    controller, path = fit([arc()], model).controller(), []
    while len(path) <= when * 1000 or not controller.done:
        if len(path) == round(when * 1000):
            controller.set_goal(goal)
        path.append(controller.position)
        controller.step(0.001)
    assert controller.position == pytest.approx(goal, abs=1e-3)
    acceleration = derivative(np.array([*path, controller.position]), 0.001, 2)
    assert np.abs(acceleration).max() < 2 * peak(arc())
    assert np.abs(np.diff(acceleration, axis=0)).max() < 0.2 * peak(arc())


@pytest.mark.parametrize("degrees", [185, 400])
def test_a_long_turn_with_flipping_signs_goes_the_way_it_was_shown(model, degrees):
    demo = turn(degrees)
    demo.positions[np.random.default_rng(0).random(len(demo)) < 0.3, 3:] *= -1
    turns = fit([demo], model).rollout().positions[:, 3:]
    steps = poses.to_rotation_vectors(poses.multiply(turns[1:], poses.conjugate(turns[:-1])))
    assert np.degrees(steps.sum(axis=0)) == pytest.approx(degrees * np.array([0.6, 0, 0.8]), abs=2)
    assert np.linalg.norm(turns, axis=1) == pytest.approx(1)


def test_position_and_orientation_keep_in_step(model):
    def shape(s):
        half_angle = 0.7 * minimum_jerk(2 * s - 1)
        return 0.4 * s, 0, 0, np.cos(half_angle), 0, 0, np.sin(half_angle)

    path = fit([shown(shape, names=POSE_NAMES)], model).rollout(duration=5).positions
    assert path[:, 6] == pytest.approx(shape(path[:, 0] / 0.4)[6], abs=0.015)


def test_a_new_duration_and_a_coarse_step_rescale_the_path(model):
    skill = fit([arc()], model)
    slow = skill.rollout(duration=3 * skill.duration, dt=1 / 60)
    assert distance(skill.rollout(), slow.replace(time=slow.time / 3)) < 1e-3
    assert slow.duration == pytest.approx(3 * skill.rollout().duration, rel=0.02)


def test_it_plays_as_long_as_it_was_shown(model):
    assert fit([arc(seconds=4.7)], model).rollout().duration == pytest.approx(4.7, abs=0.002)


@pytest.mark.parametrize("noise", [0, 0.001, 0.005])
def test_idle_ends_are_trimmed_and_inner_pauses_kept(noise):
    time = np.arange(11_000) / 1000
    positions = (minimum_jerk((time - 3) / 1.5) + minimum_jerk((time - 6.5) / 1.5)) / 2
    positions += np.random.default_rng(0).normal(0, noise, len(time))
    trimmed = trim_idle(Trajectory(time, positions))
    assert trimmed.time[0] == 0
    assert trimmed.duration == pytest.approx(5, abs=0.35)
    assert fit([trimmed]).rollout().positions[[0, -1], 0] == pytest.approx([0, 1], abs=0.005)


@pytest.mark.parametrize(
    ("name", "options"), [*((name, {}) for name in ONCE), ("dmp", {"n_basis": 500})]
)
def test_sensor_noise_causes_no_shaking(name, options):
    truth = arc(rate=1000)
    noise = np.random.default_rng(0).normal(0, 0.005, truth.positions.shape)
    played = fit([truth.replace(positions=truth.positions + noise)], name, **options).rollout()
    assert distance(played, fit([truth], name).rollout()) < 0.005
    assert peak(played) < 2 * peak(truth)


def test_a_paused_run_waits_and_does_not_lunge(model):
    held, free = (fit([arc()], model).controller() for _ in range(2))
    for dt in [0.01] * 80 + [0] * 500 + [0.01]:
        held.step(dt)
    for _ in range(81):
        free.step(0.01)
    assert held.position == pytest.approx(free.position, abs=1e-12)


def test_constant_duplicated_and_huge_columns(model):
    demo = shown(lambda s: (s, s, 0.7, 3000 * np.sin(np.pi * s)))
    misses = fit([demo], model).rollout(dt=0.004).positions - demo.positions
    assert (np.abs(misses).max(axis=0) < [0.02, 0.02, 1e-6, 60]).all()


def test_past_the_end_it_holds_the_goal(model):
    controller = fit([arc()], model).controller()
    for _ in range(1000):
        controller.step(0.1)
    assert controller.done
    assert controller.position == pytest.approx([1, 0], abs=1e-3)
    assert not controller.velocity.any()


@pytest.mark.parametrize("rate", [20, 1000])
def test_500_bases(rate):
    played = fit([arc(rate=rate)], "dmp", n_basis=500).rollout()
    assert distance(played, arc()) < 3e-4
    assert peak(played) < 1.2 * peak(arc())
