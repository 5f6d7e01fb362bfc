"""The real daemon, in a home of its own, for tests and benchmarks."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from tutee import Client, TuteeError
from tutee.api.keys import Key, Keyring
from tutee.client.credentials import Credentials

JOINTS = [f"j{i}" for i in range(6)]
HOME_POSE = np.array([0.0, -1.2, 1.0, -0.5, 0.3, 0.0])
TUTEE = [sys.executable, "-m", "tutee"]
# A loaded test machine can starve the service for longer than a robot's computer should.
PATIENT = "[control]\nwatchdog = 2.0\n"


def wait_for(condition, seconds=20):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return value


def smooth(u):
    return u**3 * (10 - 15 * u + 6 * u**2)


def sweep(seconds=1.0, change=(0.4, 0.2, -0.2, 0.1, 0, 0.3), start=HOME_POSE, rate=100):
    """The parameters of `demo.add` for a smooth, slightly bowed move."""
    t = np.linspace(0, seconds, round(seconds * rate) + 1)
    share = smooth(t / seconds)[:, None]
    positions = start + share * change + 0.05 * np.sin(np.pi * share) * np.eye(6)[4]
    return {"names": JOINTS, "time": t, "positions": positions}


def assert_within_limits(commanded, limits, dt=0.001):
    commanded = np.asarray(commanded)
    assert (commanded >= limits["lower"]).all()
    assert (commanded <= limits["upper"]).all()
    for order, name in enumerate(("velocity", "acceleration", "jerk"), 1):
        assert (np.abs(np.diff(commanded, order, axis=0)) / dt**order <= limits[name]).all(), name


@contextmanager
def frozen(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
        time.sleep(seconds)
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def full_disk(daemon):
    limit, unlimited = resource.RLIMIT_FSIZE, resource.RLIM_INFINITY
    resource.prlimit(daemon.process.pid, limit, (1000, unlimited))
    try:
        yield
    finally:
        resource.prlimit(daemon.process.pid, limit, (unlimited, unlimited))


def free_tcp_address():
    """On loopback, with a free port whose successor is free too."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, suppress(OSError, OverflowError):
            port = first.getsockname()[1]
            socket.create_server(("127.0.0.1", port + 1)).close()
            return f"tcp://127.0.0.1:{port}"


class Daemon:
    """With `tcp`, it listens on loopback too, and `client` comes in there as an operator."""

    def __init__(self, config="", sim=True, tcp=False, **environment):
        # Not pytest's folder: a socket's path must be short.
        self.home = Path(tempfile.mkdtemp(prefix="tutee-"))
        self.environment = {**os.environ, "TUTEE_HOME": str(self.home), **environment}
        self.environment.pop("MUJOCO_GL")  # that is for the tests' own rendering
        self.arguments = ["run", "--sim"] if sim else ["run"]
        self.process = self.client = None
        self.tcp_address = free_tcp_address() if tcp else None
        self._listens = "TUTEE_VOSK_MODEL" in environment
        self.keyring = Keyring(self.home / "keys")
        self.configure(config)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.end()
        log = self.log
        shutil.rmtree(self.home)
        assert "Traceback" not in log, log

    def configure(self, config):
        if "[speech]" not in config and not self._listens:  # a process less to start
            config += "\n[speech]\nenabled = false"
        if self.tcp_address:
            config += f'\n[api]\nlisten = "{self.tcp_address}"'
        (self.home / "tutee.toml").write_text(config + "\n" + PATIENT * ("[control]" not in config))

    def start(self):
        with (self.home / "log").open("a") as log:
            self.process = subprocess.Popen(
                TUTEE + self.arguments, env=self.environment, stdout=log, stderr=log
            )
        self.client = Client(self.home, timeout=20)
        wait_for(self._is_ready, 60)
        if self.tcp_address:
            self.client.close()
            self.client = self.remote("operator")
        return self

    def key(self, role, name=None):
        """A key file, admitted under `name`, or else its role. With no role it is not admitted."""
        file = self.home / f"{name or role}.key"
        if not file.exists():
            made = Credentials.create(self.keyring.server_public())
            made.save(file)
            if role:
                self.keyring.admit(Key(name or role, role, made.public))
        return file

    def remote(self, role, name=None):
        return Client(self.tcp_address, timeout=20, key=self.key(role, name))

    def end(self, how=signal.SIGTERM):
        if self.client:
            self.client.close()
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(how)
            self.process.wait(30)

    def restart(self, how=signal.SIGTERM):
        self.end(how)
        self.start()

    @property
    def log(self):
        return (self.home / "log").read_text()

    def __call__(self, method, /, **params):
        return self.client.call(method, params)

    def refusal(self, method, /, **params):
        try:
            result = self(method, **params)
        except TuteeError as error:
            return error
        raise AssertionError(f"{method} was not refused: {result}")

    def cli(self, *words, **options):
        command = TUTEE + [str(word) for word in words]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=120, **options
        )

    def output(self, *words):
        """Of a command that must succeed."""
        done = self.cli(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @property
    def status(self):
        return self("daemon.status")

    @property
    def state(self):
        return self.status["state"]

    @property
    def positions(self):
        return np.array(self.status["robot"]["positions"])

    @property
    def tool(self):
        return np.array(self("robot.describe")["pose"])

    def finish(self, started):
        """A run with its ticks, once it has ended."""
        self("run.wait", run=started["run"])
        return self("run.get", run=started["run"])

    def run(self, method, /, **params):
        """A run that must go well."""
        run = self.finish(self(method, **params))
        assert run["outcome"] == "done", run["reason"]
        return run

    def under_way(self, method, /, **params):
        """A run that has visibly begun."""
        before, started = self.positions, self(method, **params)
        wait_for(lambda: np.abs(self.positions - before).max() > 0.02)
        return started

    def question(self):
        return wait_for(lambda: self("question.list"))[0]

    def answer(self, answer):
        self("question.answer", question=self.question()["question"], answer=answer)

    def guide_along(self, demo):
        """A simulated hand takes the arm along a path, in real time."""
        began = time.monotonic()
        for at, positions in zip(demo["time"], demo["positions"], strict=True):
            time.sleep(max(0, began + at - time.monotonic()))
            self("sim.push", positions=positions)
        wait_for(lambda: np.abs(self.positions - positions).max() < 1e-3)

    def assert_still(self, seconds=0.3):
        before = self.positions
        time.sleep(seconds)
        assert np.abs(self.positions - before).max() < 2e-3

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self.status
        except TuteeError:
            return False
