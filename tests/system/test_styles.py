"""MIND MELD, through the daemon, with simulated teachers."""

import json
import time
from pathlib import Path

import numpy as np
import pytest

from tests.daemon import Daemon, wait_for
from tests.support.labelling_teachers import RATE, delayed, driving

TIME = np.arange(30 * RATE) / RATE


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as running:
        yield running


def create(daemon, task):
    daemon("task.create", task=task, features=["bend"], actions=["steer"], tolerance=0.05)


def run(seed, gain=1.0, late=0.0, noise=0.01):
    rng = np.random.default_rng(seed)
    right = driving(30, rng)
    given = gain * delayed(right, late) + noise * rng.normal(size=right.shape)
    return {"time": TIME, "right": right, "given": given}


def label_errors(daemon, task):
    """In these tasks, the right answer is the state."""
    examples = daemon("task.examples", task=task, limit=10_000)
    return np.array([each["action"] - each["state"][0] for each in examples])


def teach(daemon, task, teacher, recorded):
    states, given = recorded["right"].tolist(), recorded["given"]
    return daemon(
        "teacher.teach", task=task, teacher=teacher, time=TIME, states=states, given=given
    )


def test_a_lone_teacher_is_described_and_the_task_learns_what_they_meant(daemon, tmp_path):
    create(daemon, "lane")
    known, file = run(0, gain=1.8, late=0.4), tmp_path / "run.csv"
    rows = np.column_stack(list(known.values()))
    np.savetxt(file, rows, delimiter=";", header="Time;Right steer;Steer", comments="")
    done = daemon.cli("teacher", "calibrate", "lane", file, "--teacher", "Ada")
    assert done.returncode == 0, done.stderr
    shown = daemon.cli("teacher", "show", "ada").stdout
    assert "over-corrects" in shown
    assert "late by 0.4" in shown

    assert teach(daemon, "lane", "Ada", run(1, gain=1.8, late=0.4))["corrected"]
    assert daemon("task.decide", task="lane", state=[0.3])["guess"] == pytest.approx(0.3, abs=0.04)

    daemon("teacher.forget", teacher="Ada")
    assert not teach(daemon, "lane", "Ada", run(1, gain=1.8))["corrected"]


def test_labels_that_correction_does_not_help_are_left_alone(daemon):
    create(daemon, "exact")
    described = daemon("teacher.calibrate", task="exact", teacher="Bo", **run(0, noise=0))
    assert (described["style"], described["corrected"]) == (["accurate"], [])
    teach(daemon, "exact", "Bo", run(1, noise=0))
    assert not label_errors(daemon, "exact").any()


def test_streamed_labels_are_corrected_and_the_command_is_not(daemon):
    create(daemon, "live")
    daemon("teacher.set", teacher="Cy")
    daemon("teacher.calibrate", task="live", **run(0, gain=2))
    began = time.monotonic()
    while (now := time.monotonic() - began) < 3:
        right = 0.3 + 0.1 * np.sin(now)
        steered = daemon("task.steer", task="live", state=[right], lead=2 * right)
        time.sleep(0.01)
    assert steered["command"] == pytest.approx([2 * right])
    wait_for(lambda: len(label_errors(daemon, "live")) > 25)
    assert np.median(np.abs(label_errors(daemon, "live"))) < 0.03


def test_a_style_is_carried_to_a_task_once_others_have_done_both(daemon):
    create(daemon, "car")
    create(daemon, "arm")
    daemon("teacher.calibrate", task="car", teacher="new", **run(9, gain=2.1, late=0.5))
    for seed, (gain, late) in enumerate([(0.6, 0.1), (1, 0.6), (1.5, 0.2), (2.4, 0.3), (2, 0.7)]):
        assert [each["task"] for each in daemon("teacher.show", teacher="new")["tasks"]] == ["car"]
        daemon("teacher.note", teacher=f"t{seed}", covariates={"gaming": seed})
        for task in ("car", "arm"):
            daemon("teacher.calibrate", task=task, teacher=f"t{seed}", **run(seed, gain, late))
    carried = daemon("teacher.show", teacher="new")["tasks"][1]
    assert (carried["task"], carried["carried_from"]) == ("arm", "car")
    recorded = run(10, gain=2.1, late=0.5)
    assert teach(daemon, "arm", "new", recorded)["corrected"]
    assert label_errors(daemon, "arm").std() < 0.4 * np.std(recorded["given"] - recorded["right"])


def test_a_teacher_who_has_improved_is_no_longer_corrected_until_calibrated_again(daemon):
    create(daemon, "later")
    daemon("teacher.calibrate", task="later", teacher="Ed", **run(0, gain=2, late=0.5))
    with daemon.client.events("teacher.outdated") as told:
        taught = teach(daemon, "later", "Ed", run(1, gain=1.2, late=0.1))
        assert "calibrate them again" in told.get(20)[1]["text"]
    assert (taught["corrected"], bool(taught["outdated"])) == (False, True)
    assert "Calibrate again" in daemon.cli("teacher", "show", "ed").stdout
    again = daemon("teacher.calibrate", task="later", teacher="Ed", **run(2, gain=1.2, late=0.1))
    assert again["embedding"]["delay"] == pytest.approx(0.1, abs=0.03)
    assert teach(daemon, "later", "Ed", run(3, gain=1.2, late=0.1))["corrected"]


def test_a_network_is_trained_on_the_lab_outside_the_daemon_and_serves_newcomers(daemon):
    def calibrate(teacher, seed):
        """They all let go of a large command, which no simulated family does."""
        recorded = run(seed, gain=1.5, late=0.2)
        recorded["given"] *= np.abs(recorded["given"]) < 0.8
        return daemon("teacher.calibrate", task="lab", teacher=teacher, **recorded)

    create(daemon, "lab")
    assert "calibrate" in str(daemon.refusal("teacher.runs", task="lab"))
    for seed in range(3):
        calibrate(f"member {seed}", seed)
    before = calibrate("newcomer", 9)["error_left"]["steer"]
    daemon("teacher.forget", teacher="newcomer")
    done = daemon.cli("teacher", "train", "lab", "--json")
    assert (done.returncode, "100%" in done.stderr) == (0, True), done.stderr
    assert json.loads(done.stdout)["error_left"] < 0.9
    assert calibrate("newcomer", 9)["error_left"]["steer"] < before
    assert "torch" not in Path(f"/proc/{daemon.status['processes']['service']}/maps").read_text()
    assert "Train it again" in str(daemon.refusal("teacher.network", task="lab", network=b"\0\0"))
    for _ in range(2):
        daemon("history.undo")
    assert calibrate("newcomer", 9)["error_left"]["steer"] == before


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"time": TIME / 10}, "needs 20 s"),
        ({"time": TIME * 1000}, "in seconds"),
        ({"time": TIME[::-1].copy()}, "go back"),
        ({"right": np.zeros(len(TIME))}, "varies"),
        ({"given": np.full(len(TIME), np.nan)}, "finite"),
        ({"given": np.zeros((len(TIME), 2))}, "each of steer"),
    ],
)
def test_a_calibration_that_says_nothing_is_refused(daemon, changes, words):
    create(daemon, task := words)
    refusal = daemon.refusal("teacher.calibrate", task=task, teacher="Di", **run(0) | changes)
    assert words in str(refusal)
    assert "Di" not in daemon("teacher.list")
