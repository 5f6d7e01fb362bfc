import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.object_demos import detour, distances, real, taught
from tutee._native.dtw import warp
from tutee.errors import InputError
from tutee.motion import Trajectory, align


def least_cost(a, b):
    """The whole table, one anti-diagonal at a time."""
    table = np.full((len(a) + 1, len(b) + 1), np.inf)
    table[0, 0] = 0
    for diagonal in range(len(a) + len(b) - 1):
        i = np.arange(max(0, diagonal - len(b) + 1), min(len(a), diagonal + 1))
        j = diagonal - i
        before = np.min([table[i, j], table[i, j + 1], table[i + 1, j]], axis=0)
        table[i + 1, j + 1] = before + ((a[i] - b[j]) ** 2).sum(axis=1)
    return table[-1, -1]


def path_cost(a, b):
    first, last, cost = warp(a.T, b.T)
    assert (first[0], last[-1]) == (0, len(b) - 1)
    assert set(first[1:] - last[:-1]) <= {0, 1}
    walked = sum(((b[first[i] : last[i] + 1] - a[i]) ** 2).sum() for i in range(len(a)))
    assert walked == pytest.approx(cost)
    return cost


@given(st.integers(1, 60), st.integers(1, 60), st.integers(1, 9))
def test_short_sequences_get_the_best_path(n, m, dimensions):
    random = np.random.default_rng([n, m])
    a, b = random.normal(size=(n, dimensions)), random.normal(size=(m, dimensions))
    assert path_cost(a, b) == pytest.approx(least_cost(a, b))


@given(st.integers(129, 3000), st.integers(129, 3000))
def test_long_sequences_get_a_whole_path(n, m):
    random = np.random.default_rng([n, m])
    assert path_cost(random.normal(size=(n, 2)).cumsum(axis=0), random.normal(size=(m, 2))) > 0


@pytest.mark.parametrize("name", ["helloworld/d", "robottasks9/scoop", "panda_symbol17"])
def test_coarse_to_fine_loses_nothing_on_real_recordings(name):
    a, b = (demo.positions[:: len(demo) // 1000] for demo in real(name)[3:5])
    assert path_cost(a, b) <= 1.001 * least_cost(a, b)


def test_very_different_timing_and_pauses_come_together():
    demos = real("panda_symbol17")
    aligned = align(demos)
    assert all(np.array_equal(each.time, aligned[0].time) for each in aligned)
    assert aligned[0].duration == pytest.approx(np.mean([demo.duration for demo in demos]))
    assert np.std([each.positions for each in aligned], axis=0).max() < 0.008
    for demo, each in zip(demos, aligned, strict=True):
        assert distances(demo.positions[::50], each.positions[::4]).max() < 0.002


def test_columns_keep_their_order_and_dirt_is_cleaned():
    first, second = (taught(detour(0.1), seed, names="abc") for seed in range(2))
    second.positions[40] = np.nan
    aligned = align([first, Trajectory(second.time + 1e9, second.positions[:, ::-1], "cba")])
    assert aligned[1].names == list("cba")
    assert np.abs(aligned[0].positions - aligned[1].positions[:, ::-1]).max() < 0.004


def test_nothing_to_align_is_refused():
    with pytest.raises(InputError, match="list"):
        align([])
