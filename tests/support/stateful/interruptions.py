"""Actions that cut motion short: stops, pauses, faults and obstacles."""

import os
import signal
import time
from contextlib import nullcontext, suppress

import numpy as np

from tests.daemon import HOME_POSE, frozen, full_disk
from tests.support.stateful.actions import action, is_enabled, is_free, is_under_way
from tests.support.stateful.observer import PATIENCE, WATCHDOG
from tests.support.stateful.trial import (
    GRIPPING,
    MICROPHONE,
    Trial,
)
from tests.support.tabletop import ARM


class Interruptions(Trial):
    @action(200, lambda seen: not is_enabled(seen), 0.01)
    def enable(self):
        self.seen.may_be_enabled = True
        return self.call("robot.enable") and not is_enabled(self.seen)

    @action(25, lambda seen: seen.run, 0.2)
    def stop(self):
        had_run, chance = bool(self.seen.run), self.rng.random()
        if chance < 0.7:
            assert (
                self.call("robot.stop", client=self.rng.choice([*self.clients, self.viewer])) == {}
            )
        elif chance < 0.99:
            assert self.call("speech.say", text="stop")
        elif not self.say(MICROPHONE, "stop"):
            return False
        self.expect_stop()
        if self.rng.random() < 0.2:
            self.watch()
        return had_run

    @action(2, is_enabled)
    def disable(self):
        if disabled := self.call("robot.disable"):
            self.seen.may_be_enabled = False
            self.expect_stop()
        return disabled

    @action(8, is_free)
    def stop_behind_a_queue(self):
        """A request waits behind its sender's others, or behind a stall, as a stop comes."""
        heard = ("speech.hear", {"wav": self.sounds["do wave"]})
        method, params = heard if self.rng.random() < 0.03 else self.motion()
        filler = {"id": 0, "method": "world.features", "params": {"values": {"y": 1}}}
        requests = [filler] * self.rng.choice([0, 3, 100])
        requests.append({"id": 1, "method": method, "params": params})
        with frozen(self.daemon.process.pid, 0.02) if self.rng.random() < 0.3 else nullcontext():
            tracker = self.send(*requests)
        tracker.wait(PATIENCE)  # not during the stall, when the kernel may take no more
        self.call("robot.stop")
        stopped_at = time.monotonic()
        result = self.receive(len(requests))[1].get("result")
        for started in (result or ()) if method == heard[0] else [result]:
            self.note_reply(None, started, method in GRIPPING)
        self.shown.pop(MICROPHONE, None)
        self.expect_stop(stopped_at)
        return True

    @action(25, is_under_way)
    def pause(self):
        seen, key = self.seen, self.seen.run.get("run")
        if self.call("run.pause") is None:
            return False
        if not seen.is_autonomous:
            seen.wait_until(lambda: seen.is_idle)
            outcome = self.own.call("run.get", run=key, ticks=False)["outcome"]
            assert outcome != "done", "a paused run went on to its end"
            if self.rng.random() < 0.3:
                self.watch()
        return True

    @action(50, lambda seen: seen.run.get("paused"), 0.02)
    def resume(self):
        if is_resumed := self.call("run.resume") is not None:
            self.seen.permit(gripper=True)
        return is_resumed

    @action(4, is_under_way)
    def stall(self):
        """Of either process, for less than the watchdog allows."""
        pid = self.seen.status["processes"][self.rng.choice(["service", "control"])]
        with suppress(ProcessLookupError), frozen(pid, self.rng.uniform(0.02, 0.2)):
            pass
        return self.seen.is_under_way

    @action(0.5, lambda seen: is_enabled(seen) and (seen.run or seen.is_autonomous), 0)
    def freeze(self):
        """For longer than the watchdog allows. That is a stop."""
        which = self.rng.choice(["service", "control"])
        # A control process that is frozen for much longer is replaced.
        with suppress(ProcessLookupError), frozen(self.seen.status["processes"][which], 0):
            if which == "control":
                self.let_the_service_look()
            time.sleep(WATCHDOG + 0.1)
            if which == "control":
                self.let_the_service_look()
        self.let_the_service_look()
        self.expect_stop()
        return True

    def let_the_service_look(self):
        for _ in range(3):
            self.own.call("daemon.status")
            time.sleep(0.005)

    @action(0.1, is_enabled, 0)
    def kill_control(self):
        self.free_disk()
        os.kill(before := self.seen.status["processes"]["control"], signal.SIGKILL)
        self.seen.wait_until(lambda: self.seen.status["processes"]["control"] != before)
        self.expect_stop()
        return True

    @action(0.08)
    def restart(self):
        self.free_disk()
        before = self.stored
        self.daemon.restart(self.rng.choice([signal.SIGKILL, signal.SIGTERM]))
        self.connect()
        self.daemon("teacher.set", teacher="first")
        assert self.stored == before, "a restart changed what was acknowledged"
        self.check_nothing_lost(self.taught[-5:])
        return True

    @action(1.5)
    def fill_disk(self):
        """It stays full for some steps, whatever is under way."""
        self.disk.enter_context(full_disk(self.daemon))
        self.seen.is_disk_full = True
        return True

    @action(15, lambda seen: seen.is_disk_full, 0)
    def free_disk(self):
        self.disk.close()
        self.seen.is_disk_full = False
        return True

    # Obstacles.

    @action(4, lambda seen: not seen.is_covered, 0)
    def cover(self):
        """An obstacle appears on the arm. Until a yes, or until it goes, the arm stays put."""
        seen, centre = self.seen, ARM.forward(HOME_POSE)[:3] + np.array([0, 0, 0.3])
        assert (
            self.call("world.obstacle", name="person", centre=centre, radius=0.8, keep=False) == {}
        )
        seen.expect_cover()
        return True

    @action(30, lambda seen: seen.is_covered, 0)
    def uncover(self):
        assert self.call("world.clear", name="person") == {}
        self.seen.is_covered = False
        if not self.seen.is_idle or self.seen.is_autonomous:
            self.seen.permit()
        return True
