"""Actions that move the arm."""

import time

import numpy as np

from tests.daemon import HOME_POSE
from tests.support.stateful.actions import action, is_free, is_under_way
from tests.support.stateful.observer import HALTING, REACH
from tests.support.stateful.trial import MICROPHONE, Trial


class Motions(Trial):
    @action(150, is_free)
    def move(self):
        method, params = self.motion()
        return self.request_motion(method, **params)

    @action(3, is_free, 0)
    def grip_and_carry(self):
        """Moves, stops and faults must keep the grip."""
        self.seen.permit(arm=False, gripper=True)
        if not self.call("robot.gripper", opening=self.rng.choice([0, 0.4])):
            return False
        self.watch()
        self.request_motion("robot.move", positions=self.near_home(), speed=0.1)
        for interrupt in self.rng.choices([self.stop, self.stop, self.pause, self.disable], k=2):
            self.seen.check()
            interrupt()
        return self.watch()

    @action(1, is_free)
    def speak_an_order(self):
        turn = self.say(MICROPHONE, "do wave")
        self.note_reply(MICROPHONE, turn, gripper=False)
        return turn and turn.get("run")

    @action(15, is_free)
    def start_stream(self):
        client = self.rng.choice(self.clients)
        if opened := self.call("stream.start", client=client, timeout=0.2):
            self.stream = opened
            self.note_reply(client, opened, gripper=False)
            self.steer()
        return opened

    @action(100, lambda seen: seen.run.get("what") == "teleoperation", 0.005)
    def steer(self):
        if self.stream:
            self.seen.permit(arm=False, gripper=True)
            behind_the_post = HOME_POSE + 3 * REACH * np.eye(6)[0]
            positions = behind_the_post if self.rng.random() < 0.2 else self.near_home()
            target = {"positions": positions, "gripper": self.rng.random()}
            return self.call("stream.target", stream=self.stream["stream"], **target)
        return None

    @action(8, is_free)
    def start_task(self):
        client = self.rng.choice(self.clients)
        if started := self.call("task.start", client=client, task="sort"):
            self.shown.pop(client, None)
            self.seen.is_autonomous = True
            self.seen.permit()
            self.sense()
        return started

    @action(60, lambda seen: seen.is_autonomous)
    def sense(self):
        self.call("world.features", values={"x": self.rng.uniform(0, 1.2)})
        return self.seen.is_autonomous

    @action(2, is_free)
    def guide_and_record(self):
        if not self.call("robot.guide"):
            return False
        is_recording = self.call("record.start") is not None
        self.seen.pose = None
        self.call("sim.push", positions=HOME_POSE, seconds=0.03)
        self.let_the_hand_go()
        self.stop()
        self.seen.check()
        if is_recording and self.seen.status["state"] == "holding":
            assert self.seen.status["recording"]["state"] == "on", "a stop ended the recording"
        self.call("record.cancel")
        return True

    def let_the_hand_go(self):
        """Unobserved, since a hand moves a disabled or faulted arm too."""
        first = self.own.call("daemon.status")["loop"]["ticks"]
        while abs(self.own.call("daemon.status")["loop"]["ticks"] - first) < 80:
            time.sleep(0.04)

    @action(10)
    def watch(self):
        self.seen.wait_ticks(HALTING)
        self.seen.check()
        return True

    @action(1.5, is_under_way, 0)
    def let_it_run(self):
        for _ in range(5):
            if self.seen.is_under_way:
                self.seen.wait_ticks(150)
        return True
