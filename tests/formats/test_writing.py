import csv
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from tests.formats.motions import OPENING, POSITIONS, TIME
from tutee.errors import InputError
from tutee.formats import (
    SkillFile,
    read_skill,
    read_trajectories,
    read_trajectory,
    ros_bags,
    write_skill,
    write_trajectory,
    writing,
)
from tutee.motion import POSE_NAMES, Trajectory

GAPPY = np.where(TIME[:, None] == TIME[7], np.nan, POSITIONS)
POSES = np.column_stack([POSITIONS, TIME])
AWKWARD = ["=1+1", "-a;=b", '@"c", d', "'e", "Ellbogen ü", "+f"]
FRANKA = [f"fr3_joint{number}" for number in range(1, 7)]
MOTIONS = {
    "franka": Trajectory(TIME, POSITIONS, FRANKA, effort=-POSITIONS),
    "plain": Trajectory(TIME, POSITIONS),
    "slow": Trajectory(TIME * 100, POSITIONS),
    "every channel": Trajectory(TIME, GAPPY, gripper=OPENING / 10, effort=-POSITIONS),
    "pose": Trajectory(TIME, POSES, POSE_NAMES, gripper=OPENING, effort=-POSES),
    "awkward names": Trajectory(TIME, POSITIONS, AWKWARD),
    "wordy names": Trajectory(
        TIME, POSITIONS, ["a (left)", "b_m", "time", "step", "c_target", "2"]
    ),
}


@pytest.mark.parametrize("suffix", [".csv", ".mcap"])
@pytest.mark.parametrize("motion", MOTIONS)
def test_what_is_written_reads_back_the_same(tmp_path, motion, suffix):
    path, written = tmp_path / f"take{suffix}", MOTIONS[motion]
    path.write_text("an older export")
    write_trajectory(path, written)
    read = read_trajectory(path)
    assert_allclose(read.time, written.time, atol=1e-9)
    assert_equal(vars(read) | {"time": None}, vars(written) | {"time": None})
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".csv", ".mcap"])
def test_a_frankas_effort_from_the_first_release_is_left_out(tmp_path, suffix, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr(writing, "effort_label", "{} external effort".format)
        as_released.setattr(ros_bags, "SIGNED", "base")
        write_trajectory(path := tmp_path / f"take{suffix}", MOTIONS["franka"])
    with pytest.warns(match="opposite sign"):
        read = read_trajectory(path)
    assert (read.names, read.effort) == (FRANKA, None)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    write_trajectory(tmp_path / "take.csv", MOTIONS["awkward names"])
    header = next(csv.reader((tmp_path / "take.csv").read_text("utf-8").splitlines()))
    assert len(header) == 7
    assert not [cell for cell in header if cell[0] in "=+-@"]


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "not known"), ("no/a.csv", "be written")])
def test_a_file_that_cannot_be_written_says_why(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_trajectory(tmp_path / name, MOTIONS["plain"])


@pytest.fixture
def skill_file(tmp_path):
    seen = Trajectory(TIME + 9, GAPPY, objects={"cup": POSES[0]}, keyframes=[9.5])
    skill = SkillFile("pour", "dmp", {"n_basis": 30}, {"name": "sim"}, [seen, MOTIONS["pose"]])
    write_skill(tmp_path / "pour.tutee", skill)
    return tmp_path / "pour.tutee", skill


def test_a_skill_file_keeps_everything(skill_file):
    path, written = skill_file
    read = read_skill(path)
    assert vars(read) | {"demonstrations": None} == vars(written) | {"demonstrations": None}
    for demonstrations in (read.demonstrations, read_trajectories(path)):
        assert_equal(list(map(vars, demonstrations)), list(map(vars, written.demonstrations)))


def test_a_newer_or_damaged_skill_file_is_refused(skill_file):
    path, _ = skill_file
    whole = path.read_bytes()
    path.write_bytes(msgspec.msgpack.encode(msgspec.msgpack.decode(whole) | {"version": 3, "x": 1}))
    with pytest.raises(InputError, match="version 3"):
        read_skill(path)
    path.write_bytes(whole[:-9])
    with pytest.raises(InputError, match="damaged"):
        read_skill(path)


def test_importing_the_package_loads_no_reader_library():
    code = "import sys, tutee.formats; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pyarrow", "rosbags", "scipy", "bs4", "h5py", "yaml"}.isdisjoint(loaded)
