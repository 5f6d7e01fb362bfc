import numpy as np
import pytest

from tests.support.demos import arc, distance, minimum_jerk
from tutee.errors import InputError
from tutee.motion import POSE_NAMES, Trajectory, fit


def stirring(period=1.3, cycles=5.4, noise=0.0, wander=0.0, offset=0.0, rate=100):
    time = np.arange(0, period * cycles, 1 / rate)
    angle = 2 * np.pi * (time / period + wander * np.sin(2 * np.pi * time / time[-1]) + offset)
    positions = np.column_stack([2 + np.sin(angle), 0.5 * np.sin(2 * angle + 1)])
    positions += np.random.default_rng(0).normal(0, noise, positions.shape)
    return Trajectory(time, positions, gripper=np.cos(angle) > 0)


@pytest.mark.parametrize("period", [0.4, 1.3, 7.0])
@pytest.mark.parametrize("cycles", [1.6, 2, 3.3, 40])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_the_period_is_found(period, cycles, noise):
    skill = fit([stirring(period, cycles, noise)], "rhythmic")
    assert skill.period == pytest.approx(period, rel=0.005)
    assert distance(skill.rollout(), stirring(period, cycles)) < 0.05


def test_noise_causes_no_shaking():
    def jerk(noise):
        path = fit([stirring(noise=noise)], "rhythmic").rollout().positions
        return np.abs(np.diff(path[500:-500], 3, axis=0)).max()

    assert jerk(0.01) < 1.2 * jerk(0)


def test_a_strong_second_harmonic_does_not_halve_the_period():
    time = np.arange(800) / 100
    demo = Trajectory(time, 0.3 * np.sin(2 * np.pi * time) + np.sin(4 * np.pi * time))
    assert fit([demo], "rhythmic").period == pytest.approx(1, rel=0.002)


def test_a_longer_run_keeps_the_tempo_and_the_gripper():
    played = fit([stirring()], "rhythmic").rollout(duration=26, dt=0.01)
    truth = stirring(cycles=20)
    assert played.duration == pytest.approx(26)
    assert played.positions[30:2570] == pytest.approx(truth.positions[30:2570], abs=0.02)
    assert np.abs(played.gripper[:2600] - truth.gripper).mean() < 0.03


def test_an_unsteady_tempo_does_not_shrink_the_cycle():
    played = fit([stirring(cycles=10, wander=0.2, noise=0.01)], "rhythmic").rollout()
    assert np.ptp(played.positions[2000:3600], axis=0) == pytest.approx([2, 1], rel=0.04)


def test_swinging_up_from_rest_does_not_shrink_the_cycle():
    time = np.arange(1000) / 100
    swing = minimum_jerk(time / 1.5) * minimum_jerk((10 - time) / 1.5)
    skill = fit([Trajectory(time, swing * np.sin(5 * time))], "rhythmic")
    assert skill.period == pytest.approx(2 * np.pi / 5, rel=0.005)
    assert np.ptp(skill.rollout().positions) == pytest.approx(2, rel=0.04)


def test_wiping_advances_as_far_however_long_it_goes_on():
    time = np.arange(600) / 100
    skill = fit([Trajectory(time, np.column_stack([time / 3, np.sin(7 * time) / 4]))], "rhythmic")
    assert skill.period == pytest.approx(2 * np.pi / 7, rel=0.005)
    assert np.ptp(skill.rollout(duration=20).positions, axis=0) == pytest.approx([2, 0.5], rel=0.02)


def test_demonstrations_that_begin_at_different_phases_are_averaged_in_step():
    skill = fit([stirring(), stirring(1.25, offset=0.5), stirring(1.35, offset=0.2)], "rhythmic")
    assert np.ptp(skill.rollout().positions, axis=0) == pytest.approx([2, 1], rel=0.02)
    assert skill.report.spread < 0.02


def test_a_pose_can_rock():
    time = np.arange(500) / 100
    half = 0.4 * np.sin(6 * time)
    columns = np.broadcast_arrays(0.3, 0, 0.2, np.cos(half), np.sin(half), 0, 0)
    demo = Trajectory(time, np.column_stack(columns), POSE_NAMES)
    assert distance(fit([demo], "rhythmic").rollout(), demo) < 0.03


def test_a_single_cycle_needs_its_period():
    one = stirring(cycles=1)
    assert np.ptp(fit([one], "rhythmic", period=1.3).rollout(duration=5).positions[:, 0]) > 1.98
    for demo in (one, arc(), arc(0, 0)):
        with pytest.raises(InputError, match="does not repeat"):
            fit([demo], "rhythmic")
