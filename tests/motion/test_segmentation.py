from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.object_demos import TASKS, real
from tutee.motion import POSE_NAMES, Trajectory, segment
from tutee.motion.curves import ease
from tutee.world import poses

STROKES = [
    lambda u: np.outer(u, [0.3, 0]),
    lambda u: np.column_stack([np.sin(2 * np.pi * u), 1 - np.cos(2 * np.pi * u)]) * 0.1,
    lambda u: np.column_stack([-0.3 * u, 0.1 * np.sin(np.pi * u)]),
]


def chained(parts, rate=100, noise=0.0, **extras):
    """One recording of (samples, dimensions) parts, each carrying on from the last."""
    steps = np.concatenate([np.diff(part, axis=0) for part in parts])
    positions = steps.cumsum(axis=0) + np.random.default_rng(0).normal(0, noise, steps.shape)
    return Trajectory(np.arange(len(steps)) / rate, positions, **extras)


def cuts(pieces):
    assert all(one.end == other.begin for one, other in pairwise(pieces))
    return [piece.begin for piece in pieces[1:]]


def groups_of(order):
    return [list(dict.fromkeys(order)).index(each) for each in order]


@given(
    st.lists(st.integers(0, 2), min_size=1, max_size=8),
    st.sampled_from([30, 100, 1000]),
    st.sampled_from([0, 1e-4, 5e-4]),
    st.sampled_from([0.3, 2]),
)
def test_pauses_cut_and_repeats_are_grouped(order, rate, noise, pause):
    random, parts = np.random.default_rng(order), []
    for index in order:
        u = ease(np.linspace(0, 1, int(rate * random.uniform(1.2, 2.5))))
        parts += [STROKES[index](u) * random.uniform(0.93, 1.07), np.zeros((int(pause * rate), 2))]
    assert [piece.group for piece in segment(chained(parts, rate, noise))] == groups_of(order)


def test_real_tasks_in_a_row_are_found_and_grouped():
    order = [0, 3, 7, 0, 2, 7, 3]
    parts = []
    for turn, index in enumerate(order):
        parts += [real(TASKS[index])[turn].positions[:, :3], np.zeros((60, 3))]
    assert [piece.group for piece in segment(chained(parts, 60))] == groups_of(order)


def test_a_grasp_cuts_even_without_a_pause():
    time = np.arange(0, 4, 0.01)
    recording = Trajectory(time, STROKES[0](ease(time / 4)), gripper=1 - ease((time - 1.7) / 0.3))
    pieces = segment(recording)
    assert cuts(pieces) == pytest.approx([2], abs=0.1)
    assert [piece.group for piece in pieces] == [0, 1]


@pytest.mark.parametrize("noise", [0, 5e-5])
@pytest.mark.parametrize("change", ["corner", "pace", "arc"])
def test_a_change_of_dynamics_cuts_even_without_a_pause(change, noise):
    u = np.linspace(0, 1, 201)
    then = {"corner": np.outer(u, [0, 0.6]), "pace": np.outer(u, [1.5, 0]), "arc": STROKES[1](u)}
    pieces = segment(chained([np.outer(u, [0.63, 0]), then[change]], noise=noise))
    assert cuts(pieces) == pytest.approx([2], abs=0.1)


def test_wiping_to_and_fro_is_one_piece():
    time = np.arange(0, 10, 0.01)
    assert len(segment(Trajectory(time, 0.2 * np.sin(np.pi * time)))) == 1


def test_turns_on_the_spot_are_cut_too():
    time = np.arange(0, 5, 0.01)
    turns = poses.from_rotation_vectors(np.outer(ease(time / 2) - ease(time / 2 - 1.5), [0, 0, 1]))
    recording = Trajectory(time, np.hstack([0 * turns[:, :3], turns]), POSE_NAMES)
    assert cuts(segment(recording)) == pytest.approx([2.5], abs=0.1)


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_still_recording_is_one_piece(noise):
    assert len(segment(chained([np.zeros((500, 3))], noise=noise))) == 1
