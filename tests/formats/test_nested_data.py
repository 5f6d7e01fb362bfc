"""YAML, JSON, HDF5 and MATLAB files, laid out as the tools that write them do."""

import json
import sys

import h5py
import numpy as np
import pytest
import scipy.io
import yaml
from numpy.testing import assert_allclose

from tests.formats.motions import (
    ARM,
    JOINTS,
    OPENING,
    PLACES,
    POSITIONS,
    TIME,
    TURNS,
    assert_pose,
    assert_same,
)
from tutee.errors import InputError
from tutee.formats import match_joints

T, Q = TIME.tolist(), POSITIONS.tolist()
ROTVEC = np.hstack([PLACES, TURNS.as_rotvec()])


def trajectory(keys=("sec", "nanosec"), rows=Q):
    def at(t):
        return dict(zip(keys, divmod(round(t * 1e9), 10**9), strict=True)) if keys else t

    points = [
        {"positions": q[::-1], "velocities": q, "effort": [], "time_from_start": at(t)}
        for t, q in zip(T, rows, strict=True)
    ]
    header = {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": "base"}
    return {"header": header, "joint_names": JOINTS[::-1], "points": points}


PLAN = {
    "joint_trajectory": trajectory(),
    "multi_dof_joint_trajectory": {"joint_names": [], "points": []},
}
START = {"joint_state": {"name": JOINTS, "position": Q[0]}}
DOCUMENTS = {
    "ROS 2": trajectory(),
    "ROS 1": trajectory(("secs", "nsecs")),
    "seconds": trajectory(()),
    "goal": {"goal": {"trajectory": trajectory(), "goal_time_tolerance": {"sec": 0}}},
    "RobotTrajectory": PLAN,
    "DisplayTrajectory": {"model_id": "ur", "trajectory": [PLAN], "trajectory_start": START},
    "records": [{"t": t, "q": q} for t, q in zip(T, Q, strict=True)],
    "flat records": [
        {"time": t, **dict(zip(JOINTS, q, strict=True))} for t, q in zip(T, Q, strict=True)
    ],
    "nested records": {
        "robot": "ur5",
        "frames": [
            {"timestamp": t, "joints": dict(zip(JOINTS, q, strict=True)), "tcp_pose": p}
            for t, q, p in zip(T, Q, ROTVEC.tolist(), strict=True)
        ],
    },
    "named in each record": [
        {
            "t": t,
            "joints": [
                {"name": n, "position": x} for n, x in zip(JOINTS[::-1], q[::-1], strict=True)
            ],
        }
        for t, q in zip(T, Q, strict=True)
    ],
    "arrays": {"times": T, "joint_names": JOINTS, "positions": Q},
    "columns": {"t": T, **dict(zip(JOINTS, POSITIONS.T.tolist(), strict=True))},
    "pandas": {
        k: dict(enumerate(x))
        for k, x in zip(["t", *JOINTS], [T, *POSITIONS.T.tolist()], strict=True)
    },
    "rows": np.column_stack([TIME, POSITIONS]).tolist(),
    "rate": {"fps": 50, "waypoints": Q},
    "dt": {"dt": 0.02, "joints": JOINTS, "waypoints": Q},
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_yaml_and_json(motion, kind):
    assert_same(motion(json.dumps(DOCUMENTS[kind]), "take.json"))
    assert_same(motion(yaml.dump(DOCUMENTS[kind], Dumper=yaml.CSafeDumper), "take.yaml", arm=ARM))


@pytest.mark.parametrize("count", [2, 6])
@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: {"waypoints": rows},
        lambda rows: {"joint_names": JOINTS, "waypoints": rows},
        lambda rows: {"waypoints": [{"name": f"p{i}", "joints": q} for i, q in enumerate(rows)]},
        lambda rows: {"waypoints": {f"stop {i}": q for i, q in enumerate(rows)}},
        lambda rows: [{"positions": q} for q in rows],
    ],
)
def test_waypoints_without_times_are_timed_by_distance(recordings, form, count):
    (found,) = recordings(json.dumps(form(Q[::10][:count])), "a.json")
    assert_allclose(match_joints(found.trajectory, JOINTS).positions, Q[::10][:count])
    assert found.trajectory.keyframes == tuple(found.trajectory.time)
    assert "no times" in found.notes[0]


def test_waypoints_that_are_poses(motion):
    poses = [
        {
            "time": t,
            "position": dict(zip("xyz", p, strict=True)),
            "orientation": dict(zip("xyzw", q, strict=True)),
        }
        for t, p, q in zip(T, PLACES.tolist(), TURNS.as_quat().tolist(), strict=True)
    ]
    assert_pose(motion(json.dumps({"waypoints": poses}), "take.json"))


def test_named_trajectories_are_tasks_and_listed_ones_are_episodes(recordings):
    other = trajectory(rows=(-POSITIONS).tolist())
    assert len(recordings(json.dumps({"demos": [trajectory(), other]}), "a.json")) == 2
    named = json.dumps({"place": other, "pick": trajectory()})
    with pytest.raises(InputError, match=r"--task.*'place'.*'pick'"):
        recordings(named, "a.json")
    assert_same(recordings(named, "a.json", task="pick")[0].trajectory)
    with pytest.raises(InputError, match="segment 1"):
        recordings(json.dumps({"trajectory": [PLAN, PLAN]}), "a.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("points: [1, 2", "not valid YAML.*line"),
        ("", "no array"),
        ("colour: red", "no array"),
        ("[{t: 0, q: [1, 2]}, {t: 1, q: [1, 3]}, {q: [1, 4]}]", "Waypoint 3 lacks"),
        ("- " * 50_000, "nested too deeply|nesting depth"),
        (
            "a0: &a0 [1, 1]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25)),
            "ten million",
        ),
        ("a: &a [*a, *a]", "nested too deeply|not valid"),
        (json.dumps(trajectory() | {"joint_names": JOINTS[:5]}), "5 names for 6 positions"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_says_why(motion, text, message):
    with pytest.raises(InputError, match=message):
        motion(text, "take.yaml")


@pytest.fixture
def hdf5(tmp_path):
    def save(arrays, attributes=()):
        with h5py.File(tmp_path / "set.hdf5", "w") as file:
            file.update(arrays)
            for (group, key), value in dict(attributes).items():
                file[group].attrs[key] = value
        return tmp_path / "set.hdf5"

    return save


def demos(observations, count=12):
    steps = {"actions": np.ones((60, 7)), "states": np.ones((60, 45)), "rewards": OPENING}
    steps |= {"obs/agentview_image": np.zeros((60, 4, 4, 3), "u1")}
    steps |= {f"{k}/{name}": x for name, x in observations.items() for k in ("obs", "next_obs")}
    return {f"data/demo_{i}/{key}": x for i in range(count) for key, x in steps.items()}


FINGERS = np.outer(OPENING, [0.04, -0.04])
ROBOSUITE = {
    "object": np.ones((60, 10)),
    "robot0_eef_pos": PLACES,
    "robot0_eef_quat": TURNS.as_quat(),
    "robot0_gripper_qpos": FINGERS,
}
SINES = {"robot0_joint_pos_sin": np.sin(POSITIONS), "robot0_joint_pos_cos": np.cos(POSITIONS)}
LIBERO = {"ee_pos": PLACES, "ee_ori": ROTVEC[:, 3:], "ee_states": ROTVEC, "gripper_states": FINGERS}


@pytest.mark.parametrize(
    ("observations", "check"),
    [
        (
            ROBOSUITE | SINES | {"robot0_joint_pos": POSITIONS, "robot0_joint_vel": POSITIONS},
            assert_same,
        ),
        (ROBOSUITE | SINES, assert_same),
        (ROBOSUITE, assert_pose),
        (LIBERO | {"joint_states": POSITIONS}, assert_same),
        (LIBERO, assert_pose),
    ],
)
def test_robomimic_and_libero(recordings, hdf5, observations, check):
    environment = json.dumps({"env_kwargs": {"control_freq": 50}})
    arrays = demos(observations) | {"mask/train": [b"demo_0", b"demo_1"]}
    path = hdf5(arrays, {("data", "env_args"): environment, ("data", "total"): 720})
    found = recordings(path, episodes="2,9-11")
    assert [(each.episode, each.notes) for each in found] == [(n, []) for n in (2, 9, 10, 11)]
    check(found[0].trajectory)
    assert_allclose(found[0].trajectory.gripper, OPENING)


def test_objects_are_read_by_name_or_from_within_an_array(recordings, hdf5):
    cube = np.hstack([PLACES + 0.1, TURNS.as_quat()])
    seen = ROBOSUITE | {"robot0_joint_pos": POSITIONS, "bin_to_robot0_eef_pos": -PLACES}
    seen |= {"object": np.hstack([PLACES, cube]), "bin_pos": 2 * PLACES}
    path = hdf5(demos(seen, 1))
    demo = recordings(path, objects="cube=object[3], bin", rate=50)[0].trajectory
    assert_pose(demo)
    assert_allclose(demo.tracks["cube"], cube[:, [0, 1, 2, 6, 3, 4, 5]])
    assert_allclose(demo.objects["bin"], [*2 * PLACES[0], 1, 0, 0, 0])
    for missing in ("cup", "cup=object[8]"):
        with pytest.raises(InputError, match="No columns hold a pose"):
            recordings(path, objects=missing)
    for unnamed in ("", "=cube"):
        with pytest.raises(InputError, match="has no name"):
            recordings(path, objects=unnamed)


def test_raw_robomimic_states_name_the_way_out(recordings, hdf5):
    with pytest.raises(InputError, match="dataset_states_to_obs"):
        recordings(hdf5({"data/demo_0/states": np.ones((60, 45))}))


def test_aloha(motion, hdf5):
    def episode(*arms):
        qpos = np.column_stack([part for arm in arms for part in (arm, OPENING)])
        seen = {"qpos": qpos, "qvel": qpos, "effort": qpos, "images/top": np.ones((60, 2, 2, 3))}
        return hdf5(
            {"action": -qpos} | {f"observations/{k}": x for k, x in seen.items()},
            {("/", "sim"): True},
        )

    assert_same(motion(episode(POSITIONS)))
    path = episode(-POSITIONS, POSITIONS)
    with pytest.raises(InputError, match="--joints"):
        motion(path)
    for options in ({"joints": "right"}, {"columns": ["_"] * 7 + [*JOINTS, "gripper"]}):
        assert_same(found := motion(path, **options))
        assert_allclose(found.gripper, OPENING)


def test_droids_gripper_is_zero_when_open(motion, hdf5):
    state = {
        "joint_positions": POSITIONS,
        "cartesian_position": ROTVEC,
        "gripper_position": 1 - OPENING,
    }
    arrays = {
        f"{k}/{n}": x for n, x in state.items() for k in ("action", "observation/robot_state")
    }
    found = motion(
        hdf5(arrays | {"observation/timestamp/control/step_start": 1.7e12 + 1000 * TIME})
    )
    assert_same(found)
    assert_allclose(found.gripper, OPENING, atol=1e-9)


def test_hdf5_never_reads_another_file(motion, hdf5, tmp_path):
    other = hdf5({"q": POSITIONS}).rename(tmp_path / "other.h5")
    with pytest.raises(InputError, match="shape"):
        motion(hdf5({"t": TIME, "q": h5py.ExternalLink(other, "q")}))


def test_without_h5py_the_extra_is_named(motion, hdf5, monkeypatch):
    path = hdf5({"t": TIME, "q": POSITIONS})
    assert_same(motion(path))
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"tutee\[hdf5\]"):
        motion(path)


def save_version_73(path, variables):
    """HDF5 after a 512-byte header, with arrays transposed, and cells as references."""

    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for key, each in value.items():
                put(item, key, each)
        elif isinstance(value, str):
            item, kind = (
                group.create_dataset(name, data=np.uint16([[ord(c)] for c in value])),
                "char",
            )
        elif value.dtype == object:
            store = group.file.require_group("#refs#")
            references = [[put(store, f"r{id(value)}{i}", x).ref] for i, x in enumerate(value)]
            item, kind = group.create_dataset(name, data=references, dtype=h5py.ref_dtype), "cell"
        else:
            item, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def cell(*items):
    array = np.empty(len(items), object)
    array[:] = [None] * len(items)
    for index, item in enumerate(items):
        array[index] = item
    return array


@pytest.mark.parametrize("save", [scipy.io.savemat, save_version_73], ids=["5", "7.3"])
@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({"t": TIME, "q": POSITIONS, "qd": -POSITIONS}, 1),
        ({"time": TIME[:, None], "q": POSITIONS.T[::-1], "joint_names": cell(*JOINTS[::-1])}, 1),
        ({"M": np.column_stack([TIME, POSITIONS])}, 1),
        ({"log": {"Fs": np.array(50.0), "theta": POSITIONS.T, "remark": "good"}}, 1),
        ({"out": {"time": TIME, "signals": {"values": POSITIONS, "label": "arm"}}}, 1),
        ({"demos": cell(*[{"t": TIME, "pos": POSITIONS.T, "vel": POSITIONS.T}] * 3)}, 3),
        ({"t": TIME, "q": np.dstack([POSITIONS] * 3)}, 3),
    ],
)
def test_matlab(recordings, tmp_path, save, variables, count):
    save(tmp_path / "take.mat", variables)
    found = recordings(tmp_path / "take.mat")
    assert len(found) == count
    assert_same(found[-1].trajectory)


def test_a_pose_is_no_joints_in_any_container(motion, hdf5, tmp_path):
    arrays = {"t": TIME, "actual_TCP_pose": ROTVEC}
    np.savez(tmp_path / "a.npz", **arrays)
    scipy.io.savemat(tmp_path / "a.mat", arrays)
    for path in (tmp_path / "a.npz", tmp_path / "a.mat", hdf5(arrays)):
        assert_pose(motion(path))
    np.savez(tmp_path / "a.npz", tcp_pose=ROTVEC)
    assert_pose(motion(tmp_path / "a.npz", rate=50))
    np.savez(tmp_path / "a.npz", t=TIME, readings=POSITIONS)
    with pytest.raises(InputError, match="--joints"):
        motion(tmp_path / "a.npz")
