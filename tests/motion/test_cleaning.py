import numpy as np
import pytest

from tests.support.demos import arc, minimum_jerk, real_set, turn
from tutee.errors import InputError
from tutee.motion import Trajectory, clean, fit, plot, trim_idle

TIME = np.arange(2000) / 250
MOVE = minimum_jerk((TIME - 3) / 2)


def test_the_recording_is_left_as_it_was():
    demo = turn(90)
    demo.positions[5, 3:] *= -1
    before = demo.positions.copy()
    assert clean(demo).positions == pytest.approx(turn(90).positions)
    assert np.array_equal(demo.positions, before)


def test_swapped_rows_and_a_wild_stamp_are_mended():
    demo = arc()[np.r_[0:50, 51, 50, 52:501]]
    demo.time[[0, 200, 300]] = -1.8e9, 1e9, -7
    cleaned = clean(demo)
    assert (np.diff(cleaned.time) > 0).all()
    assert len(cleaned) >= 495
    assert cleaned.duration == pytest.approx(1.996)


def test_a_clock_that_was_reset_is_refused():
    with pytest.raises(InputError, match="goes back by 2 s at sample 501"):
        clean(arc()[np.r_[0:501, 0:501]])


def test_gaps_in_the_gripper_are_filled():
    gripper = np.full(501, np.nan)
    assert clean(arc(gripper=gripper)).gripper is None
    gripper[[0, 500]] = 0, 1
    assert clean(arc(gripper=gripper)).gripper == pytest.approx(np.linspace(0, 1, 501))


def test_gripper_actions_at_the_ends_are_kept():
    trimmed = trim_idle(Trajectory(TIME, MOVE, gripper=(TIME < 2) | (TIME > 6)))
    assert trimmed.gripper[[0, len(trimmed) // 2, -1]].tolist() == [1, 0, 1]
    assert trimmed.duration == pytest.approx(4.5, abs=0.05)


def test_keyframes_keep_their_place():
    trimmed = trim_idle(Trajectory(TIME + 100, MOVE, keyframes=[102, 104]))
    assert trimmed.keyframes == pytest.approx([0, 2])


def test_a_turn_counts_beside_centimetres():
    demo = turn(40, seconds=8)[:2000]
    demo.positions[:, 0] = 80 * MOVE
    assert trim_idle(demo).duration > 7


def test_a_recording_in_which_nothing_moves_is_kept_whole():
    noise = np.random.default_rng(0).normal(0, 1e-4, (2000, 3))
    assert len(trim_idle(Trajectory(TIME, noise))) == len(trim_idle(Trajectory(TIME, 0 * noise)))
    assert len(trim_idle(Trajectory(TIME, noise))) == 2000


@pytest.mark.parametrize("name", ["condor_iiwa", "panda_symbol17", "robottasks9"])
def test_trimming_real_recordings_loses_no_motion(name):
    for demo in real_set(name):
        lost = trim_idle(demo).positions[[0, -1]] - demo.positions[[0, -1]]
        assert np.abs(lost).max() < 0.01 * np.linalg.norm(np.ptp(demo.positions, axis=0))


@pytest.mark.parametrize("suffix", ["png", "svg"])
def test_plot_draws_a_picture(tmp_path, suffix):
    demos = [arc(h, names=["lift $", "$\\x$"], gripper=np.linspace(0, 1, 501)) for h in (0.3, 0.33)]
    skill, path = fit(demos), tmp_path / f"arc.{suffix}"
    plot(demos, skill.rollout(), skill.spread(np.linspace(0, 1, 50)), path)
    assert path.read_bytes().startswith(b"\x89PNG" if suffix == "png" else b"<?xml")


@pytest.mark.parametrize("name", ["arc.txt", "missing/arc.png"])
def test_plot_explains_a_bad_path(tmp_path, name):
    with pytest.raises(InputError, match="arc"):
        plot([arc()], arc(), None, tmp_path / name)
