"""What users stored with release 0.1.0 opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.daemon import Daemon
from tests.data import outside
from tutee.store import Store
from tutee.store.checking import damage_in


@pytest.fixture(scope="module")
def released():
    return outside("../released/df38883")


def copy_home(released, home):
    shutil.copytree(released / "home", home, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for folder in (home, *filter(lambda path: path.is_dir(), home.rglob("*"))):
        folder.chmod(0o700)


def assert_same_skill(daemon, name, expected):
    facts = daemon("skill.get", skill=name)
    for frame in facts["frames"]:  # it was read back with its object where that path ends
        shown = daemon("demo.get", demo=facts["demos"][0]["demo"])
        pose = np.array(shown["objects"][frame])
        pose[:3] += np.array(expected["path"])[:3, -1] - shown["positions"][-1][:3]
        daemon("world.publish", name=frame, pose=pose, fixed=True)
    preview = daemon("skill.preview", skill=name)
    for key in ("model", "locked", "frames", "duration"):
        assert facts[key] == expected[key], name
    times = np.linspace(0, preview["time"][-1], len(expected["path"][0]))
    path = [np.interp(times, preview["time"], each) for each in np.transpose(preview["positions"])]
    np.testing.assert_allclose(path, expected["path"], atol=1e-3, err_msg=name)
    assert [each["left_out"] for each in facts["demos"]] == expected["left out"]
    for use, demo in zip(facts["demos"], expected["demos"], strict=True):
        given = daemon("demo.get", demo=use["demo"], samples=len(demo["positions"]))
        assert (given["names"], given["positions"]) == (demo["names"], demo["positions"])


def assert_whole(daemon, released):
    expected, world = json.loads((released / "read_back.json").read_text()), daemon("world.get")
    assert daemon("place.list") == expected["places"]
    assert daemon("macro.list") == expected["macros"]
    assert daemon("phrasing.list") == expected["phrasings"]
    assert world["frames"] == expected["frames"]
    assert expected["obstacles"]["lamp"].items() <= world["obstacles"]["lamp"].items()
    assert daemon("feedback.show", task="grade")["given"] == expected["feedback"]
    assert daemon("teacher.show", teacher="night shift")["covariates"] == expected["teacher"]
    assert [each["participant"] for each in daemon("study.list")["trials"]] == expected["trials"]
    assert daemon("study.report")[0]["teacher"] == "p07"
    for key, value in expected.items():
        match key.partition(" "):
            case "skill", _, name:
                assert_same_skill(daemon, name, value)
            case "plan", _, name:
                assert value.items() <= daemon("plan.get", plan=name).items()
            case "task", _, name:
                examples = daemon("task.examples", task=name)
                assert [{k: each[k] for k in ("state", "action")} for each in examples] == value
    assert daemon("history.undo")["change"] == "forgetting forgotten"
    assert daemon("skill.get", skill="forgotten")
    assert [c["count"] for c in daemon("history.list") if c["kind"] == "feedback"] == [40]


def test_a_home_opens_and_its_study_goes_on(released):
    daemon = Daemon()
    copy_home(released, daemon.home)
    with daemon:
        assert_whole(daemon, released)
        assert damage_in(daemon.home / "backups" / "format-1.sqlite") is None
        study = daemon("study.list")["trials"][0]["study"]
        assert daemon.cli("study", "begin", study, "p08", "voice").returncode == 0
        assert "lamp" in daemon("world.get")["obstacles"]
        assert daemon.cli("backup", daemon.home / "again").returncode == 0


def test_a_backup_and_a_skill_file_open(released, daemon):
    assert daemon.cli("restore", released / "lab.backup").returncode == 0
    assert_whole(daemon, released)
    assert daemon.cli("import", "copy", released / "approach.tutee").returncode == 0
    copy, original = (daemon("skill.preview", skill=name) for name in ("copy", "approach"))
    np.testing.assert_allclose(copy["positions"], original["positions"], atol=0.01)


def test_undone_changes_can_be_redone_and_runs_stay_with_their_versions(released, tmp_path):
    shutil.copyfile(released / "home" / "store.sqlite", path := tmp_path / "store")
    with closing(sqlite3.connect(path)) as db, db:  # as that release's undo left it
        db.execute("UPDATE changes SET undone = 1 WHERE id > 79")
        trials = {body for (body,) in db.execute("SELECT body FROM entries WHERE kind = 'trials'")}
    with closing(Store(path)) as store:
        for summary in ("teaching forgotten", "forgetting forgotten"):
            assert store.reverse(store.plan_redo()).summary == f"redoing {summary}"
        assert all(map(str.isdecimal, store.entries("trials")))
        assert set(store.entries("trials").values()) == trials
