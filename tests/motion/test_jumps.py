import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.daemon import smooth
from tests.data import outside
from tutee.errors import InputError
from tutee.motion import POSE_NAMES, Trajectory, repair_jumps
from tutee.motion.jumps import on_same_turn
from tutee.world.poses import from_rotation_vectors

START, CHANGE = (
    np.array([0.1, -1.2, 1.0, -0.5, 0.3, 2.9]),
    np.array([0.6, 0.3, 0.3, -0.3, 0.2, 0.6]),
)


def motion(samples=60, seconds=3.0, start=START, change=CHANGE):
    time = np.linspace(0, seconds, samples)
    return time, start + smooth(time / seconds)[:, None] * change


def repaired(time, positions, *limits, names=None):
    trajectory, notes = repair_jumps(Trajectory(time, positions, names), *limits)
    assert repair_jumps(trajectory, *limits)[1] == []
    return trajectory, " ".join(notes)


@pytest.mark.parametrize("samples", [12, 60, 3000])
@pytest.mark.parametrize("noise", [0, 0.003])
def test_a_joint_that_crosses_pi_is_unwound(samples, noise):
    time, true = motion(samples)
    true += np.random.default_rng(0).normal(0, noise, true.shape)
    trajectory, notes = repaired(time, (true + np.pi) % (2 * np.pi) - np.pi)
    assert_allclose(trajectory.positions, true)
    assert "j5 wraps" in notes


def test_angles_from_0_to_360_come_into_the_arms_range():
    time, true = motion(start=START - [0.3, 0, 0, 0, 0, 2])
    assert_allclose(repaired(time, true % (2 * np.pi), -3, 3)[0].positions, true)
    assert_allclose(repaired(time, true % (2 * np.pi))[0].positions, true)


@settings(max_examples=150, derandomize=True)
@given(
    spans=st.lists(st.tuples(st.integers(0, 99), st.integers(1, 4)), min_size=1, max_size=3),
    value=st.sampled_from([0.0, -3.0, 32767.0]),
    joints=st.sampled_from([slice(None), slice(1, 2)]),
)
def test_dropouts_are_left_out_wherever_they_are(spans, value, joints):
    time, true = motion(300)
    bad = np.zeros(300, bool)
    for first, count in spans:
        bad[3 * first : 3 * first + count] = True
    positions = true.copy()
    positions[bad, joints] = value
    trajectory, notes = repaired(time, positions)
    assert_allclose(trajectory.positions, true[~bad])
    assert "left out" in notes


@pytest.mark.parametrize("bad", [slice(0, 45), slice(0, None, 3), slice(20, 35), slice(50, None)])
def test_zeros_are_left_out_however_many(bad):
    time, positions = motion()
    positions[bad] = 0
    assert_array_equal(repaired(time, positions)[0].time, np.delete(time, bad))


def test_a_frozen_reading_is_left_out():
    time, positions = motion(300)
    positions[120:180] = positions[119]
    trajectory, notes = repaired(time, positions)
    assert_array_equal(trajectory.time, np.delete(time, slice(120, 180)))
    assert "freezes" in notes


def test_a_pose_that_drops_to_the_origin_is_left_out():
    time, path = motion()
    poses = np.hstack([path[:, :3] / 3, from_rotation_vectors(path[:, 3:])])
    poses[30:, 3:] *= -1  # the same rotation
    assert repaired(time, poses, names=POSE_NAMES)[1] == ""
    poses[10:14] = [0, 0, 0, 1, 0, 0, 0]
    assert len(repaired(time, poses, names=POSE_NAMES)[0]) == 56


def test_a_jump_that_stays_is_refused():
    time, positions = motion()
    with pytest.raises(InputError, match=r"j[05] jumps .* at 3.05 s"):
        repaired(np.append(time, time + 3.05), np.vstack([positions, positions]))
    with pytest.raises(InputError, match="jumps"):
        repaired(np.arange(3000) / 20, np.tile(positions, (50, 1)))
    positions[25:, 2] += 0.4
    with pytest.raises(InputError, match="j2 jumps"):
        repaired(time, positions)


@pytest.mark.parametrize(
    ("time", "positions"),
    [
        motion(seconds=0.06),
        motion(start=0 * START),
        motion(4, 0.03, start=0 * START, change=5 * CHANGE),
        (motion()[0], motion()[1].round(1)),
        (motion()[0], np.degrees(motion()[1]).round()),
        tuple(np.delete(part, slice(15, 45), axis=0) for part in motion()),
        ([0, 3], [[3.1], [-3.1]]),
    ],
    ids=["fast", "from zero", "waypoints", "rounded", "degrees", "gap", "a slow whole turn"],
)
def test_what_an_arm_can_do_is_unchanged(time, positions):
    trajectory, notes = repaired(time, positions)
    assert_array_equal(trajectory.positions, positions)
    assert notes == ""


def test_real_demonstrations_are_unchanged():
    for folder, scale in (("robottasks9", 0.01), ("condor_iiwa", 1), ("panda_symbol17", 1)):
        for path in outside(f"motion/{folder}").rglob("*.csv"):
            table = np.loadtxt(path, delimiter=",", skiprows=1)
            table[:, 1:4] *= scale
            names = path.read_text().partition("\n")[0].split(",")[1:]
            assert repaired(table[:, 0], table[:, 1:], names=names)[1] == "", path


@pytest.mark.parametrize(
    ("zeros", "seconds", "pause"),
    [(np.s_[:3], 3, 2), (np.s_[:1], 3, 2), (np.s_[20:23], 30, 0), (np.s_[1::2], 3, 0)],
    ids=["before a pause", "one before a pause", "in a slow log", "every other row"],
)
def test_zeros_are_left_out_whatever_their_times(zeros, seconds, pause):
    time, true = motion(seconds=seconds)
    time[zeros.stop :] += pause
    logged = true.copy()
    logged[zeros] = 0
    trajectory, notes = repaired(time, logged)
    assert_array_equal(trajectory.positions, np.delete(true, zeros, axis=0))
    assert "zero" in notes


def takes(*starts, change=0.3):
    moves = (motion(start=np.array([0.5, at]), change=np.array([0.1, change])) for at in starts)
    return [Trajectory(*move) for move in moves]


@pytest.mark.parametrize(
    ("starts", "limits", "wanted"),
    [
        ([3.1, -3.1, 3.0], (-7, 7), [3.1, 2 * np.pi - 3.1, 3.0]),
        ([3.1, -3.1], (-7, 3.5), [3.1, 2 * np.pi - 3.1]),
        ([3.1, -3.1], (-7, 3.42), [3.1 - 2 * np.pi, -3.1]),
        ([2.0, -2.0], (-7, 7), [2.0, -2.0]),
    ],
)
def test_takes_on_either_side_of_pi_come_onto_one_turn(starts, limits, wanted):
    moved, notes = on_same_turn(takes(*starts), *np.outer(limits, [1, 1]))
    assert_allclose([demo.positions[0] for demo in moved], [[0.5, at] for at in wanted])
    assert len(notes) == (starts != wanted)


def test_takes_that_cannot_share_a_turn_are_refused():
    with pytest.raises(InputError, match="1 and 2 start j1 a whole turn apart"):
        on_same_turn(takes(2.9, -2.9, change=0.05), np.full(2, -3.0), np.full(2, 3.0))
