"""Recordings reach a running daemon as the motion that they show."""

import json
import re

import numpy as np
import pytest

from tests.daemon import JOINTS, Daemon, sweep
from tests.data import outside
from tests.formats.motions import as_csv, numbered
from tutee.formats import read_trajectory
from tutee.motion import POSE_NAMES


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as running:
        yield running


def test_what_a_client_sends_is_checked_for_jumps(daemon):
    demo = sweep(start=np.array([0.1, -1.2, 1, -0.5, 0.3, 3]))
    true = demo["positions"]
    demo["positions"] = (true + np.pi) % (2 * np.pi) - np.pi
    demo["positions"][:3] = 0
    notes = " ".join(daemon("demo.add", skill="sent", **demo)["notes"])
    assert "3 samples were left out" in notes
    assert "j5 wraps" in notes
    facts = daemon("skill.get", skill="sent")
    assert [*facts["start"], *facts["goal"]] == pytest.approx([*true[0], *true[-1]], abs=0.01)
    demo["positions"][50:, 1] += 1
    assert daemon.refusal("demo.add", skill="sent", **demo).code == "jump"


START, GOAL = [0.1, -1.2, 1, -0.5, 0.3, 0], [0.7, -0.9, 1.3, -0.8, 0.5, 0.4]


def imported(daemon, name, *options):
    done = daemon.cli("import", "it", outside(f"misread/{name}"), "--replace", *options)
    assert done.returncode == 0, done.stderr
    return daemon("skill.get", skill="it"), done.stderr


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("zeros-a.csv", "3 samples were left out"),
        ("names-ignored-a.csv", ""),
        ("gripper-sense-a.csv", "assumed to be 0 when closed"),
        ("euler-a.csv", ""),
        ("echo-two-publishers-a.csv", ""),
        ("sparse-rows-a.csv", "wrench"),
        ("yaskawa-a.csv", ""),
        ("yaml-a.yaml", ""),
    ],
)
def test_published_kinds_of_log_give_their_motion(daemon, name, told):
    facts, warnings = imported(daemon, name)
    assert [*facts["start"], *facts["goal"]] == pytest.approx(START + GOAL, abs=0.01)
    assert told in warnings if told else not warnings


def test_a_wrapped_joint_goes_the_short_way(daemon):
    facts, _ = imported(daemon, "wrap-a.csv")
    assert [facts["start"][5], facts["goal"][5]] == pytest.approx([2.9, 3.5], abs=0.01)


def test_one_of_two_tasks_is_chosen(daemon):
    assert len(imported(daemon, "two-tasks-a", "--task", "1")[0]["demos"]) == 3


def test_a_tcp_pose_is_a_pose(daemon):
    facts, _ = imported(daemon, "tcp-as-joints-a.csv")
    assert facts["names"] == list(POSE_NAMES)
    assert facts["start"][:3] == pytest.approx([0.45, -0.1, 0.3], abs=0.002)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pose-as-7-joints-a.txt", "--columns t,x,y,z,qx,qy,qz,qw"),
        ("two-tasks-a", "--task"),
        ("name-count-a", "names and positions differ in number"),
        ("libfranka-a.csv", "7 joints for 6"),
    ],
)
def test_what_is_in_doubt_is_refused(daemon, name, message):
    done = daemon.cli("import", "doubt", outside(f"misread/{name}"))
    assert done.returncode
    assert message in done.stderr


def test_a_lone_symbol_in_a_table_of_examples(daemon):
    assert not daemon.cli("task", "import", "sort", outside("misread/utf8-a.csv")).returncode
    assert "A→B" in daemon("task.show", task="sort")["actions"]


def test_a_dry_run_explains_and_adds_nothing(daemon, tmp_path):
    demo = sweep()
    positions = np.vstack([[demo["positions"][0]] * 100, demo["positions"]])
    time = np.arange(len(positions)) / 100
    path = tmp_path / "take.csv"
    path.write_text(as_csv(("t", time), (numbered("q{}"), positions), ("q0_vel", time)))
    told = daemon.cli("import", "dry", path, "--dry-run").stdout
    assert re.search(r"t +time\n +q0 +joint j0\n.*q0_vel +left out: not a position", told, re.S)
    (found,) = json.loads(daemon.cli("import", "dry", path, "--dry-run", "--json").stdout)[
        "recordings"
    ]
    assert [found["begins"]["time"], found["ends"]["time"]] == pytest.approx([1, 2], abs=0.1)
    assert found["ends"]["positions"] == pytest.approx(positions[-1], abs=0.01)
    assert daemon.refusal("skill.get", skill="dry").code == "unknown_skill"
    alone = daemon.cli("import", "dry", path, "--dry-run", "--connect", tmp_path)
    assert "The motion begins" in alone.stdout, alone.stderr


def test_a_wrench_is_stored_as_effort_and_exported(daemon, tmp_path):
    demo = sweep()
    path = tmp_path / "press.csv"
    path.write_text(
        as_csv(("t", demo["time"]), (JOINTS, demo["positions"]), ("fz", 5 + demo["time"]))
    )
    number = json.loads(daemon.cli("import", "press", path, "--json").stdout)["demo"]
    effort = np.array(daemon("demo.get", demo=number)["effort"])
    assert np.abs(effort[:, 1]).min() > 0.1
    assert effort[:, 0] == pytest.approx(0, abs=1e-9)  # an upward force cannot turn the base
    for name in ("out.csv", "out.mcap", "out.tutee"):
        one = ["--demo", number] * (name != "out.tutee")
        assert not daemon.cli("export", "press", tmp_path / name, *one).returncode
        assert read_trajectory(tmp_path / name).effort == pytest.approx(effort)


def test_takes_on_either_side_of_pi_are_not_averaged_a_turn_apart(daemon):
    for turn in (3.1, -3.12):
        taught = daemon("demo.add", skill="seam", **sweep(start=np.array([*START[:5], turn])))
    assert "j5 was moved by a whole turn" in " ".join(taught["notes"])
    facts = daemon("skill.get", skill="seam")
    assert [facts["start"][5], facts["goal"][5]] == pytest.approx([3.13, 3.43], abs=0.02)
