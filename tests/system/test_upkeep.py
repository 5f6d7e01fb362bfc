"""Backups, faults and a full disk, on the real daemon."""

import csv
import json
import os
import resource
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.daemon import HOME_POSE, Daemon, sweep, wait_for
from tutee.daemon.fault_recorder import KEPT


@pytest.fixture(scope="module")
def daemon():
    with Daemon(tcp=True) as running:
        yield running


def skills(daemon):
    return {each["skill"] for each in daemon("skill.list")}


def test_a_backup_of_several_chunks_goes_out_and_back_over_tcp(daemon, tmp_path):
    remote = "--key", daemon.key("operator"), "--connect", daemon.tcp_address
    long = daemon("demo.add", skill="before", **(shown := sweep(40, rate=1000)))["demo"]
    assert daemon.cli(*remote, "backup", tmp_path / "saved").returncode == 0
    assert (tmp_path / "saved").stat().st_size > 2**21
    assert "--force" in daemon.cli("backup", tmp_path / "saved").stderr
    daemon("demo.add", skill="after", **sweep())
    daemon("robot.enable")
    assert daemon.refusal("restore.begin").code == "enabled"
    daemon("robot.disable")

    assert daemon.cli(*remote, "restore", tmp_path / "saved").returncode == 0
    assert (skills(daemon), daemon.state) == ({"before"}, "disabled")
    assert np.array_equal(daemon("demo.get", demo=long)["positions"], shown["positions"])
    assert not list(daemon.home.glob("*.part"))

    daemon.end()
    (kept,) = (daemon.home / "backups").iterdir()
    (daemon.home / "store.sqlite").write_text("damaged")
    assert daemon.cli("restore", kept).returncode == 0
    assert skills(daemon.start()) == {"before", "after"}


def test_a_backup_with_a_damaged_skill_is_refused(daemon, tmp_path):
    daemon("demo.add", skill="sound", **sweep())
    daemon.cli("backup", tmp_path / "saved")
    with closing(sqlite3.connect(tmp_path / "saved")) as db:
        db.executescript("UPDATE entries SET body = x'c1' WHERE kind = 'skill'")
    before = daemon.status["boot_id"]
    assert "cannot be used" in daemon.cli("restore", tmp_path / "saved").stderr
    assert (daemon.status["boot_id"], "sound" in skills(daemon)) == (before, True)


def test_a_fault_saves_the_ticks_before_it_and_only_the_latest_are_kept(daemon, tmp_path):
    (folder := daemon.home / "faults").mkdir(exist_ok=True)
    for number in range(KEPT):
        (folder / f"0{number}.csv").touch()
    daemon("robot.enable")
    daemon.under_way("robot.move", positions=HOME_POSE + 1, speed=0.2)
    os.kill(daemon.status["processes"]["control"], signal.SIGKILL)
    (fault,) = wait_for(lambda: daemon("fault.list"))
    assert "control process ended" in fault["reason"]
    assert len(list(folder.glob("*.csv"))) == KEPT
    saved = daemon.cli("faults", fault["fault"], "--json", cwd=tmp_path)
    *_, last = csv.DictReader(
        (tmp_path / json.loads(saved.stdout)["file"]).read_text().splitlines()
    )
    assert (last["state"], float(last["time"])) == ("moving", 0)
    assert float(last["commanded j0"]) > HOME_POSE[0] + 0.02
    assert daemon.refusal("fault.get", fault="../store").code == "unknown_fault"


def test_a_disk_that_takes_no_more_refuses_new_data_and_leaves_stop_working():
    with Daemon() as daemon:
        daemon("demo.add", skill="kept", **sweep())
        limit, unlimited = resource.RLIMIT_FSIZE, resource.RLIM_INFINITY
        resource.prlimit(daemon.process.pid, limit, (1000, unlimited))
        assert daemon.refusal("demo.add", skill="lost", **sweep()).code == "disk_full"
        assert daemon.refusal("backup.begin").code == "disk_full"
        daemon("robot.enable")
        daemon("record.start")
        run = daemon.under_way("robot.move", positions=HOME_POSE + 1, speed=0.2)
        wait_for(lambda: "full" in daemon.status["recording"]["problem"])
        daemon("robot.stop")
        assert daemon.finish(run)["outcome"] == "stopped"
        resource.prlimit(daemon.process.pid, limit, (unlimited, unlimited))
        daemon("record.finish", skill="recorded")
        assert skills(daemon) == {"kept", "recorded"}


def test_metrics_are_read_by_prometheus_own_parser(daemon, tmp_path):
    def read(*options):
        assert daemon.cli("metrics", "--output", tmp_path / "out.prom", *options).returncode == 0
        families = text_string_to_metric_families((tmp_path / "out.prom").read_text())
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    found = read()
    assert found["tutee_up",] == found["tutee_state", daemon.state] == 1
    assert 0 < found["tutee_ticks_total",] <= daemon.status["loop"]["ticks"]
    assert read("--connect", tmp_path) == {("tutee_up",): 0}
