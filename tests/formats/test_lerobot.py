"""The data sets are made here, in LeRobot's layouts and with its conversions of servo steps."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from tests.formats.motions import (
    JOINTS,
    OPENING,
    PLACES,
    POSITIONS,
    TIME,
    TURNS,
    assert_pose,
    assert_same,
    numbered,
)
from tutee.errors import InputError
from tutee.formats import RecordingWarning, read_trajectories, read_trajectory

MOTORS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]
RANGES = np.array([2600, 2350, 2200, 2320, 4095])
STEPS = np.rint(POSITIONS[:, :5] * 200)  # from the middle of each range
DEGREES, NORMALISED = STEPS * 360 / 4095, STEPS * 200 / RANGES


def data_set(root, values, names, version="v3.0", robot="so101_follower", tasks=(0, 0, 0)):
    state = {"dtype": "float32", "shape": [values.shape[1]], "names": names}
    features = {"observation.state": state, "timestamp": {"dtype": "float32", "names": None}}
    info = {"codebase_version": version, "robot_type": robot, "fps": 50, "features": features}
    (root / "meta").mkdir()
    (root / "meta/info.json").write_text(json.dumps(info))
    (chunk := root / "data/chunk-000").mkdir(parents=True)
    rows = pa.array(values.tolist(), pa.list_(pa.float32(), values.shape[1]))
    columns = {"observation.state": rows, "timestamp": TIME.astype("f4")}
    episodes = [
        pa.table(columns | {"episode_index": [i] * len(TIME), "task_index": [task] * len(TIME)})
        for i, task in enumerate(tasks)
    ]
    if version == "v3.0":
        pq.write_table(pa.concat_tables(episodes), chunk / "file-000.parquet")
    else:
        for index, episode in enumerate(episodes):
            pq.write_table(episode, chunk / f"episode_{index:06d}.parquet")
    return root


def so101(root, joints, version="v3.0"):
    names = [f"{motor}.pos" for motor in [*MOTORS, "gripper"]]
    return data_set(root, np.column_stack([joints, 100 * OPENING]), names, version)


def assert_episodes(episodes):
    assert len(episodes) == 3
    for episode in episodes:
        assert episode.names == MOTORS
        assert_allclose(episode.time, TIME, atol=1e-6)
        assert_allclose(episode.positions, np.radians(DEGREES), atol=1e-6)
        assert_allclose(episode.gripper, OPENING, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_episodes_in_degrees(tmp_path, version):
    assert_episodes(read_trajectories(so101(tmp_path, DEGREES, version), "deg"))


@pytest.mark.parametrize("units", [None, "rad", "deg"])
def test_normalised_values_pass_as_no_angle(tmp_path, units):
    with pytest.raises(InputError, match=r"normalised.*--calibration"):
        read_trajectories(so101(tmp_path, NORMALISED), units)


def test_the_calibration_file_undoes_the_normalisation(tmp_path):
    motors = {
        motor: {"id": 1, "drive_mode": 0, "range_min": 0, "range_max": int(span)}
        for motor, span in zip(MOTORS, RANGES, strict=True)
    }
    (calibration := tmp_path / "arm.json").write_text(json.dumps(motors))
    assert_episodes(read_trajectories(so101(tmp_path, NORMALISED), calibration=calibration))


def test_degrees_that_cannot_be_confirmed_are_warned_of(tmp_path):
    with pytest.warns(RecordingWarning, match="normalised"):
        read_trajectories(so101(tmp_path, 50 * POSITIONS[:, :5]), "deg")


def test_one_episode_of_an_arm_in_radians(tmp_path):
    data_set(tmp_path, POSITIONS, {"motors": JOINTS}, "v2.0", "ur5")
    assert_same(read_trajectory(tmp_path / "data/chunk-000/episode_000001.parquet"))


def test_an_unfinished_download_says_so(tmp_path):
    (so101(tmp_path, DEGREES) / "data/chunk-000/file-000.parquet").write_text("version 1")
    with pytest.raises(InputError, match="fetch it again"):
        read_trajectories(tmp_path, "deg")


OLD_DEGREES = DEGREES * [1, -1, 1, 1, 1] + [0, 90, 90, 0, 0]
OLD_NAMES = [f"main_{motor}" for motor in [*MOTORS, "gripper"]]


@pytest.mark.parametrize("units", [None, "deg"])
def test_the_old_calibration_is_converted(tmp_path, units):
    data_set(tmp_path, np.column_stack([OLD_DEGREES, 100 * OPENING]), OLD_NAMES, "v2.1", "so100")
    with pytest.warns(RecordingWarning, match="before LeRobot changed its calibration"):
        assert_episodes(read_trajectories(tmp_path, units))


def test_todays_values_under_the_old_names_are_not_converted(motion, tmp_path):
    folded = DEGREES + np.array([0, -85, 80, 0, 0])
    data_set(tmp_path, np.column_stack([folded, 100 * OPENING]), OLD_NAMES)
    assert_allclose(motion(tmp_path, units="deg", episodes="0").positions, np.radians(folded), 1e-5)


def test_an_old_calibration_with_no_known_conversion_is_refused(tmp_path):
    data_set(tmp_path, np.column_stack([OLD_DEGREES, OPENING]), OLD_NAMES, "v2.0", "koch")
    with pytest.raises(InputError, match="other zeros"):
        read_trajectories(tmp_path, "deg")


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_tasks_are_listed_and_chosen(recordings, tmp_path, version):
    data_set(tmp_path, POSITIONS, JOINTS, version, "ur5", tasks=[0, 1, 0])
    tasks = [{"task_index": 0, "task": "Pour the tea"}, {"task_index": 1, "task": "Wipe up"}]
    if version == "v2.1":
        (tmp_path / "meta/tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    else:  # pandas saves them with the text as the index
        table = pa.Table.from_pylist(tasks).rename_columns(["task_index", "__index_level_0__"])
        pq.write_table(table, tmp_path / "meta/tasks.parquet")
    with pytest.raises(InputError, match=r"--task.*Pour the tea' \(2 episodes\).*Wipe up"):
        recordings(tmp_path)
    for options in ({"task": 0}, {"task": "pour"}, {"episodes": "0,2"}):
        assert [each.episode for each in recordings(tmp_path, **options)] == [0, 2]


@pytest.mark.parametrize("names", [None, ["state"], {"motors": numbered("motor_{}", 7)}])
def test_a_pose_with_no_names_is_not_taken_for_joints(motion, tmp_path, names):
    data_set(tmp_path, np.hstack([PLACES, TURNS.as_quat()]), names, robot=None)
    with pytest.raises(InputError, match="--columns"):
        motion(tmp_path)
    assert_pose(motion(tmp_path, columns="x,y,z,qx,qy,qz,qw", episodes="1"))
