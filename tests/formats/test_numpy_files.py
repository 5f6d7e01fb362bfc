import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.formats.motions import JOINTS, OPENING, POSITIONS, TIME, assert_same
from tutee.errors import InputError
from tutee.formats import read_trajectories, read_trajectory

TABLE = np.column_stack([TIME + 5, POSITIONS])


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (TABLE, {}),
        (TABLE[:, ::-1].astype("f4"), {"columns": [*JOINTS[::-1], "t"]}),
        (np.degrees(POSITIONS), {"rate": 50, "units": "deg"}),
        (np.rec.fromarrays(TABLE.T, names=["Time", *JOINTS]), {}),
    ],
)
def test_one_array(tmp_path, array, options):
    np.save(tmp_path / "take.npy", array)
    assert_same(read_trajectory(tmp_path / "take.npy", **options))


@pytest.mark.parametrize(
    "arrays",
    [
        {"time": TIME, "positions": POSITIONS},
        {"t": TIME[:, None], "q": POSITIONS, "qd": -POSITIONS, "take": 3, "remark": "good"},
        {"timestamps": TIME, "qpos": POSITIONS[:, ::-1], "qvel": POSITIONS, "names": JOINTS[::-1]},
    ],
)
def test_named_arrays(tmp_path, arrays):
    np.savez_compressed(tmp_path / "take.npz", gripper=OPENING, **arrays)
    trajectory = read_trajectory(tmp_path / "take.npz")
    assert_same(trajectory)
    assert_allclose(trajectory.gripper, OPENING)


def test_a_stack_is_several_demonstrations(tmp_path):
    np.save(tmp_path / "takes.npy", [TABLE] * 3)
    assert [len(take) for take in read_trajectories(tmp_path / "takes.npy")] == [60] * 3
    with pytest.raises(InputError, match="3 demonstrations"):
        read_trajectory(tmp_path / "takes.npy")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{"time": 1}]), "pickled"),
        (TIME, r"shape \(60,\)"),
        (np.zeros((0, 7)), "no array of numbers"),
        (np.column_stack([np.tanh(8 * TIME - 5), TIME]), "moves like a joint"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, array, message):
    np.save(tmp_path / "take.npy", array)
    with pytest.raises(InputError, match=message):
        read_trajectory(tmp_path / "take.npy")
