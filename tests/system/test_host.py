"""The unit, its installation into a scratch root, systemd's notices, the log and the doctor."""

import json
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path

import pytest

from tests.daemon import HOME_POSE, TUTEE, Daemon, sweep, wait_for
from tutee.daemon.logs import BURST, PERIOD, JournalFormat, RateLimit
from tutee.store import Store

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
UNIT = Path(__file__).parents[2] / "systemd" / "tutee.service"


def assert_sound_and_confined(unit):
    def analyze(*words):
        return subprocess.run(["systemd-analyze", *words, unit], capture_output=True, text=True)

    verified = analyze("verify", "--recursive-errors=no")
    assert (verified.returncode, verified.stderr) == (0, "")
    report = analyze("security", "--offline=true").stdout
    assert float(re.search(r"Overall exposure level .*: (\d+\.\d)", report)[1]) <= 3


@needs_systemd
def test_the_unit_is_sound_and_confined():
    assert_sound_and_confined(UNIT)


@needs_systemd
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to another user")
def test_installing_brings_everything_along_and_never_replaces_the_services_own(tmp_path):
    with Daemon(tcp=True) as daemon:
        daemon("demo.add", skill="pour", **sweep())
        (daemon.home / "vosk-model").mkdir()
        (daemon.home / "vosk-model" / "part").write_text("model")
        (daemon.home / "arm.json").write_text("offsets")
        daemon.configure('[robot]\ndriver = "so101"\ncalibration = "arm.json"\nport = "/dev/null"')
        daemon.environment.pop("TUTEE_VOSK_MODEL", None)
        first = daemon.cli("service", "install", "--root", tmp_path)
        daemon("skill.forget", skill="pour")
        second = daemon.cli("service", "install", "--root", tmp_path)
    assert (first.stderr, second.stderr) == ("", "")
    assert "microphone" in first.stdout
    assert "Kept the service's own skills" in second.stdout

    unit = tmp_path / "etc/systemd/system/tutee.service"
    assert f'ExecStart="{sys.executable}"' in unit.read_text()
    assert (unit.parent / "multi-user.target.wants" / unit.name).is_symlink()
    assert_sound_and_confined(unit)
    robot = tomllib.loads((tmp_path / "etc/tutee/tutee.toml").read_text())["robot"]
    assert Path(f"{tmp_path}{robot['calibration']}").read_text() == "offsets"
    assert robot["port"] == "/dev/null"

    data = tmp_path / "var/lib/tutee"
    user = int(re.search(r"^tutee:x:(\d+)", (tmp_path / "etc/passwd").read_text(), re.M)[1])
    for path in (data, *data.rglob("*")):
        assert (path.stat().st_uid, path.stat().st_mode & 0o077) == (user, 0), path
    assert (data / "vosk-model/part").read_text() == "model"
    assert "operator" in (data / "keys/admitted.json").read_text()
    with closing(Store(data / "store.sqlite")) as store:
        assert store.entries("skill").keys() == {"pour"}


def test_the_watchdog_is_fed_only_while_ticks_advance():
    address = f"@tutee-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address.replace("@", "\0"))

        def notices(seconds):
            manager.settimeout(seconds)
            with suppress(TimeoutError):
                while True:
                    yield from manager.recv(4096).decode().splitlines()

        with Daemon(NOTIFY_SOCKET=address, WATCHDOG_USEC="500000") as daemon:
            assert "READY=1" in notices(20)
            assert "WATCHDOG=1" in notices(20)
            frozen = daemon.status["processes"]["control"]
            list(notices(0.001))
            os.kill(frozen, signal.SIGSTOP)
            # Control is given up after a second, in which there would be twenty feeds.
            meanwhile = takewhile(lambda notice: "STATUS=fault" not in notice, notices(20))
            assert list(meanwhile).count("WATCHDOG=1") < 10
            assert "WATCHDOG=1" in notices(20)
            assert daemon.status["processes"]["control"] != frozen


def test_sigterm_to_every_process_brakes_and_ends_cleanly():
    with Daemon() as daemon:
        daemon("robot.enable")
        daemon.under_way("robot.move", positions=HOME_POSE + 1, speed=0.3)
        processes = [pid for pid in daemon.status["processes"].values() if pid]
        for pid in processes:
            os.kill(pid, signal.SIGTERM)
        assert daemon.process.wait(30) == 0
        wait_for(lambda: not any(Path(f"/proc/{pid}").exists() for pid in processes))
        assert not (daemon.home / "api.sock").exists()


def test_a_flood_of_one_message_is_cut_short_and_counted():
    def record(at, line=1):
        facts = {"msg": "two\nlines", "levelno": logging.ERROR, "created": at, "lineno": line}
        return logging.makeLogRecord(facts)

    limit = RateLimit()
    assert sum(limit.filter(record(0)) for _ in range(BURST + 5)) == BURST
    assert limit.filter(record(1, line=2))
    assert limit.filter(later := record(PERIOD))
    assert JournalFormat().format(later) == "<3>two\\nlines (5 like this were left out)"


def findings(done):
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    assert all(each["remedy"] for each in report["checks"] if each["verdict"] in ("warn", "fail"))
    return {each["check"]: each["verdict"] for each in report["checks"]}


def test_the_doctor_passes_a_sound_daemon_from_near_and_far():
    with Daemon(tcp=True) as daemon:
        near = findings(daemon.cli("doctor", "--json"))
        remote = "--key", daemon.key("viewer"), "--connect", daemon.tcp_address
        far = findings(daemon.cli(*remote, "doctor", "--json"))
    assert {near[name] for name in ("sockets", "config", "driver", "store")} == {"ok"}
    assert (far["sockets"], far["driver"], far["store"]) == ("ok", "ok", "skip")
    assert "fail" not in (*near.values(), *far.values())


def test_the_doctor_names_each_fault_without_a_daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("h")
    (home / "tutee.toml").write_text('[robot]\ndriver = "none"\n[speech]\nmicrophone = "no such"')
    (home / "store.sqlite").write_text("damaged")
    environment = {**os.environ, "TUTEE_HOME": str(home), "TUTEE_VOSK_MODEL": ""}
    found = findings(
        subprocess.run([*TUTEE, "doctor", "--json"], env=environment, capture_output=True)
    )
    assert found["driver"] == found["store"] == "fail"
    assert found["sockets"] == found["model"] == found["microphone"] == "warn"
    assert {found["realtime"], found["jitter"]} <= {"ok", "warn"}
