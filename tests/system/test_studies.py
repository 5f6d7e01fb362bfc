"""Trials and reports, through the real daemon. The participants are scripted."""

import csv
import json
import shutil
import signal
import zipfile

from tests.daemon import sweep

SLY = "=1+1<script>"


def skills(daemon):
    return [each["skill"] for each in daemon("skill.list")]


def test_trials_are_apart_and_are_reported_exported_and_erased(daemon, tmp_path):
    daemon("teacher.set", teacher="experimenter")
    daemon("demo.add", skill="given", **sweep(0.3))
    daemon.output("study", "begin", "pouring", SLY, "voice")
    assert daemon.refusal("history.undo").code == "nothing_to_undo"
    daemon("robot.enable")
    daemon("robot.guide")
    daemon("record.start")
    daemon.guide_along(sweep(0.4))
    daemon("record.finish", skill="theirs")
    daemon("robot.stop")
    daemon.run("skill.play", skill="theirs")
    declined = daemon("skill.play", skill="theirs", goal=[1, 0, 0, 0, 0, 0])
    daemon.answer("no")
    daemon.finish(declined)
    daemon("study.rate", scale="trust", value=4)
    daemon.restart(signal.SIGKILL)
    assert (daemon.status["teacher"], skills(daemon)) == (SLY, ["given", "theirs"])
    daemon.output("study", "end")
    assert skills(daemon) == ["given"]

    daemon("demo.add", skill="later", **sweep(0.3))
    daemon("world.obstacle", name="new lamp", centre=[1, 1, 1], radius=0.1)
    daemon.output("study", "begin", "Pouring", "p2", "console")
    assert (skills(daemon), list(daemon("world.get")["obstacles"])) == (["given"], ["new lamp"])
    daemon("task.create", task="sort", features=["size"], actions=["small", "large"])
    daemon(
        "task.teach",
        task="sort",
        states=[[n] for n in range(40)],
        actions=["small"] * 20 + ["large"] * 20,
    )
    daemon("task.watch")
    acted = [
        d for n in range(10) if not (d := daemon("task.decide", task="sort", state=[n]))["ask"]
    ]
    daemon("task.answer", task="sort", action="large", decision=acted[-1]["decision"])
    daemon.output("study", "end")

    first, second = json.loads(daemon.output("report", "pouring", "--json", "--out", tmp_path))
    counted = ("demonstrations", "questions", "runs", "success_rate", "ratings")
    assert [first[key] for key in counted] == [1, 1, 1, 1, {"trust": 4}]
    assert first["teaching_seconds"] > 0.4
    assert (second["actions"], second["corrections"]) == (len(acted), 1)
    assert second["success_rate"] == (len(acted) - 1) / len(acted)
    page = (tmp_path / "report.html").read_text()
    assert ("<script>" in page, "<svg" in page) == (False, True)
    with (tmp_path / "summary.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["teacher"] == f"'{SLY}"
    assert "experimenter" in daemon.output("report")

    daemon.output("study", "export", SLY, tmp_path / "one.zip")
    assert f"{first['trial']}.sqlite" in zipfile.ZipFile(tmp_path / "one.zip").namelist()
    daemon.output("study", "erase", SLY, "--yes")
    assert [row["teacher"] for row in daemon("study.report", study="pouring")] == ["p2"]
    kept = (file for file in daemon.home.rglob("*") if file.is_file())
    assert not [file for file in kept if SLY.encode() in file.read_bytes()]


def test_erasing_reaches_what_was_taught_outside_a_trial(daemon, tmp_path):
    daemon("demo.add", skill="given", teacher="colleague", **sweep(0.3))
    daemon("teacher.set", teacher="Zed-07")
    theirs = daemon("demo.add", skill="theirs", **sweep(0.3))
    daemon("teacher.note", covariates={"years of zither": 3})
    daemon("task.create", task="side", features=["lit"], actions=["left", "right"])
    daemon("feedback.start", task="side", unattended=True)
    daemon("feedback.signal", word="zigzag")
    decided = daemon("task.decide", task="side", state=[True])
    daemon("feedback.give", value=1, decision=decided["decision"])
    daemon("robot.enable")
    practice = daemon("practice.start", skill="theirs", judge="rating", trials=2)
    daemon.answer("3")
    daemon("robot.stop")
    daemon.finish(practice)
    daemon.output("study", "begin", "pouring", "p2", "voice")  # copies all of that, twice
    daemon.output("study", "end")

    assert daemon.cli("study", "export", "zed-07", tmp_path / "zed.zip").returncode == 0
    exported = zipfile.ZipFile(tmp_path / "zed.zip").read("participant.json")
    assert b"zither" in exported
    assert b"zigzag" in exported
    assert daemon("study.erase", participant="zed-07") == {"trials": 0}
    assert (daemon("teacher.list"), daemon("feedback.show")["given"]) == ([], {})
    assert daemon("demo.get", demo=theirs["demo"])["teacher"] == ""
    assert daemon("demo.get", demo=theirs["demo"] - 1)["teacher"] == "colleague"
    assert daemon.refusal("study.erase", participant="zed-07").code == "unknown_participant"
    assert "side" in daemon("history.undo")["change"]
    daemon.restart()
    kept = b"".join(file.read_bytes() for file in daemon.home.rglob("*") if file.is_file())
    assert [word for word in (b"Zed-07", b"zither", b"zigzag") if word in kept] == []


def test_a_backup_during_a_trial_holds_the_robots_own_store_and_the_trial(daemon, tmp_path):
    daemon("demo.add", skill="own", **sweep(0.3))
    daemon.output("study", "begin", "lifting", "p9", "voice")
    daemon("study.rate", scale="trust", value=4)
    daemon.output("backup", tmp_path / "saved")
    assert daemon.refusal("restore.begin").code == "in_trial"
    daemon.output("study", "end")

    daemon.end()
    shutil.rmtree(daemon.home / "studies")
    daemon.output("restore", tmp_path / "saved")
    daemon.start()
    assert daemon("skill.get", skill="own")
    assert [row["ratings"] for row in daemon("study.report", study="lifting")] == [{"trust": 4}]
    daemon.output("backup", tmp_path / "again")
