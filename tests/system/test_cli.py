"""The `tutee` command, as a user types it."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from tests.daemon import HOME_POSE, JOINTS, TUTEE, Daemon, sweep, wait_for
from tutee import cli
from tutee.cli.common import TOPICS
from tutee.formats import read_trajectory

ROOT = Path(__file__).parents[2]


def save(path, demo):
    rows = np.column_stack([demo["time"], demo["positions"]])
    np.savetxt(path, rows, delimiter=",", header=",".join(["t", *JOINTS]), comments="")
    return path


def demo(option):
    told = subprocess.run([*TUTEE, "demo", option], capture_output=True, text=True, check=False)
    assert told.returncode == 0, told.stdout + told.stderr
    return told.stdout


def test_the_demo_without_physics_tells_its_story():
    told = demo("--builtin")
    for words in ("one GMR skill", "The run is done", "The run is stopped", "Run wave anyway?"):
        assert words in told


@pytest.mark.timeout(400)
def test_the_demo_gets_the_cube_into_the_bin():
    told = demo("--no-camera")
    endings = re.findall(r"The run is (\w+)\..*\n.*the cube is (in|not in) the bin", told)
    done = "done", "in"
    assert endings == [done, done, ("stopped", "not in"), done, ("declined", "not in")], told
    assert "collided" in told
    assert "Go round it" in told


def commands(group):
    for command in group.commands.values():
        yield from commands(command) if hasattr(command, "commands") else [command]


def examples(page):
    """The words of each `tutee` command in a page's shell blocks."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = "".join(blocks).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tutee ")]


def test_every_command_has_help_and_a_heading():
    assert all(command.help for command in commands(get_command(cli.load())))
    modules = {path.stem for path in Path(cli.__file__).parent.glob("[a-z]*.py")} - {"common"}
    assert modules == {module for listed in TOPICS.values() for module in listed}


def test_the_examples_of_first_use_backups_and_keys_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    with Daemon(tcp=True) as daemon:
        backups = [
            words for words in examples("docs/service.md") if words[0] not in ("doctor", "metrics")
        ]
        for words in (*examples("README.md"), *backups, *examples("docs/remote.md")):
            if words[0] == "--connect":
                words = ["status", "--connect", daemon.tcp_address, "--key", "laptop.key"]
            if words[0] != "console":  # which does not end
                done = daemon.cli(*words)
                assert done.returncode == 0, (words, done.stderr)


def test_configure_writes_a_file_once_and_paths_follow_it(tmp_path):
    def tutee(home, *words):
        environment = os.environ | {"TUTEE_HOME": str(tmp_path / home)}
        return subprocess.run([*TUTEE, *words], env=environment, capture_output=True, text=True)

    assert tutee("lab", "configure", "so101").returncode == 0
    assert "File exists" in tutee("lab", "configure", "builtin").stderr
    refused = tutee("other", "run", "--config", tmp_path / "lab/tutee.toml")
    assert f"{tmp_path}/lab/so101.json" in refused.stderr


def test_a_leftover_recording_is_never_filed_unasked(robot):
    assert "Nothing" in robot.cli("record", "still", "--seconds", "0.1", "--no-guide").stderr
    robot("robot.guide")
    robot("record.start")
    robot.guide_along(sweep(0.5))
    assert "tutee keep" in robot.cli("record", "other").stderr
    assert "to wave" in robot.cli("keep", "wave").stdout


def test_import_show_play_export_forget_and_undo(robot, tmp_path):
    def tutee(*words):
        done = robot.cli(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    files = [save(tmp_path / f"{take}.csv", sweep(0.5 + take / 10)) for take in range(2)]
    assert "Added 2 demonstrations to wave" in tutee("import", "wave", *files)
    assert "fit error" in tutee("show", "wave", "--plot", tmp_path / "wave.png")
    assert (tmp_path / "wave.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(tutee("play", "wave", "--json"))["outcome"] == "done"
    assert "It is wave." in tutee("recognise", files[0])

    tutee("export", "wave", tmp_path / "wave.mcap")
    assert read_trajectory(tmp_path / "wave.mcap").positions[-1] == pytest.approx(
        robot.positions, abs=1e-3
    )
    tutee("export", "wave", tmp_path / "wave.tutee")
    assert "--force" in robot.cli("export", "wave", tmp_path / "wave.tutee").stderr
    with Daemon() as other:
        assert other.cli("import", "hello", tmp_path / "wave.tutee").returncode == 0
        assert other("skill.get", skill="hello")["goal"] == robot("skill.get", skill="wave")["goal"]

    tutee("forget", "wave")
    assert not any(each["plays"] for each in robot("skill.versions", skill="wave"))
    assert tutee("undo") == "Undid forgetting wave.\n"
    assert "holding" in tutee("status")


def test_record_guides_the_arm_until_enter(robot):
    command = [*TUTEE, "record", "wave"]
    with subprocess.Popen(command, env=robot.environment, stdin=subprocess.PIPE) as recording:
        wait_for(lambda: robot.status["recording"]["state"] == "on")
        robot.guide_along(sweep(0.5))
        recording.communicate(b" \n")  # the space bar closes the gripper
    assert (recording.returncode, robot.state, len(robot("skill.list"))) == (0, "holding", 1)
    assert robot.status["robot"]["gripper"] < 0.1


def test_ctrl_c_stops_the_arm(robot):
    command = [*TUTEE, "move", *map(str, HOME_POSE - 3 * np.eye(6)[0]), "--speed", "0.2"]
    with subprocess.Popen(command, env=robot.environment, stdout=subprocess.PIPE) as moving:
        wait_for(lambda: np.abs(robot.positions - HOME_POSE).max() > 0.01)
        moving.send_signal(signal.SIGINT)
        assert moving.communicate()[0].startswith(b"Stopped.")
    assert (moving.returncode, robot.state) == (1, "holding")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[limits]\nvelocty = 1", "velocty"),
        ("[limits]\nvelocity = nan", "limits.velocity"),
        ("[limits]\nupper = [1, 2]", "6 joints"),
        ("[robot]\nstrat = 1", "strat"),
        ("[workspace]\nfloor = 1\nceiling = 0", "empty"),
        ("limits = [", "TOML"),
        ("[control]\npriorty = 1", "priority, cpu, watchdog"),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, config, words):
    (tmp_path / "bad.toml").write_text(config)
    daemon = Daemon()
    refused = daemon.cli("run", "--sim", "--config", tmp_path / "bad.toml")
    daemon.home.joinpath("log").touch()
    daemon.__exit__()
    assert (refused.returncode, "Traceback" in refused.stderr) == (1, False)
    assert words in refused.stderr
