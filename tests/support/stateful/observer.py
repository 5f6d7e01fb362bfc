"""Follows a daemon through its clients' eyes, and checks the promises of docs/safety.md.

Requests are made one at a time, so whenever the status shows nothing under way, nothing may move
until the next good request. No check depends on how quick the machine is: durations are counted in
ticks, and a stop or a fault that a loaded machine causes by itself breaks no promise.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from tests.daemon import HOME_POSE, wait_for
from tests.support.tabletop import ARM

WATCHDOG = 0.5  # seconds
PATIENCE = 60  # seconds after which the daemon has hung
RATE = 1000  # ticks a second
BRAKING, HALTING = 400, 40  # the most ticks that the arm and the fingers take to come to rest
SETTLING = 0.01  # radians, or strokes, that the servos may still trail a command at rest
AT_REST = 1e-5  # radians a tick
REACH = 0.06  # radians from HOME_POSE, within which goals lie
POST = ARM.forward(HOME_POSE + np.eye(6)[0] * 1.5 * REACH)[:3], 0.02  # a sphere that is in the way


@dataclass
class ExpectedRun:
    versions: dict  # of the skills, when it was asked for
    stopped_at: float = math.inf  # it must not begin after this
    brakes_by: float = math.inf


class Observer:
    """Owns the beliefs about one start of the daemon. `pose` and `opening` are where the arm and
    the gripper must stay, or None if they may move."""

    def __init__(self, client, events, on_control_lost):
        self._client, self._events, self._on_control_lost = client, events, on_control_lost
        self.status = client.call("daemon.status")
        self.runs = {}
        self.may_be_enabled = self.is_autonomous = self.is_disk_full = False
        self.is_covered = self.may_escape = False  # an obstacle is on the arm; someone said yes
        self.pose = self.opening = None
        self._idle_since, self._has_halted = None, False
        self._control = self.status["processes"]["control"]

    @property
    def run(self):
        return self.status["run"] or {}

    @property
    def is_under_way(self):
        return bool(self.run) and not (self.run["paused"] or self.run["question"])

    @property
    def is_idle(self):
        return not self.is_under_way and self.status["state"] not in ("moving", "guiding")

    def permit(self, arm=True, gripper=False):
        """Someone has asked for motion. Inside an obstacle, that is not enough for the arm."""
        if arm and (self.may_escape or not self.is_covered):
            self.pose = None
        if gripper:
            self.opening, self._idle_since, self._has_halted = None, None, False

    def expect_run(self, started, versions, gripper):
        """`started` is any reply that may name a run."""
        if started and started.get("run"):
            self.runs.setdefault(started["run"], ExpectedRun(versions))
            if not started.get("question"):
                self.permit(gripper=gripper)

    def expect_cover(self):
        """An obstacle has appeared on the arm. Either the service sees it, or it is frozen."""
        self.is_covered, self.may_escape = True, False
        for run in self.runs.values():
            run.brakes_by = time.monotonic() + WATCHDOG
        self.wait_until(lambda: self.is_idle)
        for run in self.runs.values():  # these wait, and a yes may let them go on
            run.brakes_by = math.inf

    def expect_stop(self, acknowledged_at):
        for run in self.runs.values():
            run.stopped_at = run.brakes_by = acknowledged_at
        assert not self._is_task_running(), "a task outlived a stop"
        self.is_autonomous = self.may_escape = False
        self.wait_until(lambda: self.is_idle)
        assert not self.run, "a run outlived a stop"
        if self.status["questions"]:
            for question in self._client.call("question.list"):
                only_teaches = question["task"] and not question["run"]
                assert only_teaches, "a question about motion outlived a stop"

    def wait_until(self, condition):
        wait_for(lambda: self.check() or condition(), PATIENCE)

    def wait_ticks(self, count):
        self.check()
        first = self.status["loop"]["ticks"]
        time.sleep(count / RATE)
        self.wait_until(lambda: abs(self.status["loop"]["ticks"] - first) > count)

    def check(self):
        self.is_autonomous = self.is_autonomous and self._is_task_running()
        self._read_status()
        state = self.status["state"]
        assert self.may_be_enabled or state in ("disabled", "fault"), "it was enabled unasked"
        self._check_stillness()
        while event := self._events.get(0):
            self._check_version(event[1])
        for key in [key for key in self.runs if key != self.run.get("run")]:
            self._check_if_ended(key)

    def _is_task_running(self):
        return any(task["running"] for task in self._client.call("task.list"))

    def _read_status(self):
        self.status = self._client.call("daemon.status")
        if self.status["processes"]["control"] != self._control:  # a new simulator, at its start
            self._on_control_lost()
            wait_for(lambda: self._client.call("daemon.status")["state"] == "disabled", PATIENCE)
            self.status = self._client.call("daemon.status")
            self._control, self.may_be_enabled = self.status["processes"]["control"], False
            self.pose = None
            self.permit(gripper=True)

    def _check_stillness(self):
        robot, ticks = self.status["robot"], self.status["loop"]["ticks"]
        pose, opening = np.array(robot["positions"]), robot["gripper"]
        if self.pose is not None:
            assert np.abs(pose - self.pose).max() < SETTLING, "the arm moved unasked"
        elif self.is_idle and not self.is_autonomous:
            self.pose = pose
        if self.opening is not None:
            assert abs(opening - self.opening) < SETTLING, "the gripper moved unasked"
        elif not self.is_idle:
            self._idle_since, self._has_halted = None, False
        elif self._has_halted:  # at the look before, whose reading may have been an older tick's
            self.opening = opening
        else:
            self._idle_since = self._idle_since or ticks
            self._has_halted = ticks > self._idle_since + HALTING

    def _check_version(self, run):
        if run["run"] in self.runs and run["outcome"] == "running" and not run["paused"]:
            version = self.runs[run["run"]].versions.get(run["skill"], run["version"])
            assert run["version"] == version, f"{run['what']} played a later {run['skill']}"

    def _check_if_ended(self, key):
        if self._client.call("run.get", run=key, ticks=False)["outcome"] in ("waiting", "running"):
            return
        run, expected = self._client.call("run.get", run=key), self.runs.pop(key)
        what = f"{run['what']} ({key}; {run['reason']})"
        assert run["outcome"] == "done" or run["reason"], f"{what} ended with no reason"
        assert "A fault in tutee" not in run["reason"], what
        if len(commanded := np.array(run["commanded"])) < 5:
            return
        assert run["began_at"] < expected.stopped_at, f"{what} began after a stop"
        most = (expected.brakes_by - run["began_at"]) * RATE + BRAKING
        assert len(commanded) < most, f"{what} went on when it should have braked"
        depth = POST[1] - np.linalg.norm(ARM.forward(commanded)[:, :3] - POST[0], axis=1)
        assert depth.max() < max(depth[0], 0) + 1e-3, f"{what} went into the post"
        steps = np.diff(commanded, axis=0)
        sizes = np.abs(steps).max(axis=1)
        rests = np.r_[True, sizes < AT_REST, True]
        steps[rests[:-2] & rests[2:]] = np.nan  # the arm may have been moved during a pause
        if "told to stop" not in run["reason"]:  # a frozen control process does not brake
            steps = steps[: len(np.trim_zeros(sizes, "b"))]
        for order, name in enumerate(("velocity", "acceleration", "jerk")):
            rates = np.abs(np.diff(steps, order, axis=0)) * RATE ** (order + 1)
            limits = self.status["robot"]["limits"][name]
            assert not (rates > limits).any(), f"{what} broke the {name} limit"
