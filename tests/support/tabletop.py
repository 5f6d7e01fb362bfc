"""The built-in arm at its table, in the real daemon, with a simulated hand to guide it."""

import threading
import time
from importlib.resources import files

import msgspec
import numpy as np

from tests.daemon import JOINTS, Daemon, smooth, wait_for
from tutee import Client
from tutee.plans.table import Item
from tutee.world import Kinematics

ARM = Kinematics(files("tutee.robots").joinpath("builtin.urdf").read_text(), JOINTS, "tool")
DOWN = ARM.forward(np.zeros(6))[3:]
LIFT = np.array([0, 0, 0.1])
TAUGHT_AT = np.array([0.5, 0.0, 0.02])


def joints_at(place):
    return ARM.solutions(np.r_[place, DOWN], np.array([0, -0.8, 0, -0.8, 0, 0]))[0]


def through(places, seconds, rate=100):
    """The joints (samples, 6) of a tool that rests at each place, and takes `seconds` between."""
    share = smooth(np.linspace(0, 1, round(seconds * rate)))[:, None]
    path = np.vstack([a + share * (b - a) for a, b in zip(places, places[1:], strict=False)])  # noqa: RUF007
    return ARM.follow(np.c_[path, np.tile(DOWN, (len(path), 1))], joints_at(path[0]))[0]


def dip(offset, opening):
    """The parameters of `demo.add` for: down to an object, grip or let go there, and up."""
    low = TAUGHT_AT + offset
    positions = through([low + LIFT, low, low, low + LIFT], 0.33)
    time = np.arange(len(positions)) / 100
    gripper = np.where(time < 0.36, 1 - opening, opening)
    objects = {"sample": TAUGHT_AT, "near": (0.4, -0.15, 0.02), "far": (0.68, 0.15, 0.02)}
    return {
        "names": JOINTS,
        "time": time,
        "positions": positions,
        "gripper": gripper,
        "objects": objects,
    }


def item(name, x, y, **attributes):
    """`name` is a kind, perhaps after a colour or before a number."""
    *colour, kind = name.rstrip("0123456789").split()
    attributes |= {"kind": kind} | ({"colour": colour[0]} if colour else {})
    return Item(name, (x, y), attributes, hollow=kind in ("bin", "tray"))


class Tabletop(Daemon):
    def __init__(self):
        super().__init__(f"[robot]\nstart = {joints_at(TAUGHT_AT + LIFT).tolist()}")

    def teach_skills(self):
        """Each is shown once, at one object."""
        self("robot.enable")
        self("demo.add", skill="pick", **dip((0, 0, 0), 0))
        self("demo.add", skill="place", **dip((0, 0, 0.06), 1))
        return self

    def lay(self, *items):
        self("sim.table", items=msgspec.to_builtins(items))

    def place_of(self, name):
        return np.array(self("world.get")["objects"][name]["pose"][:3])

    def is_on(self, name, other):
        offset = self.place_of(name) - self.place_of(other)
        return np.hypot(*offset[:2]) < 0.01 and offset[2] > 0

    def say(self, text):
        """The reply, once any run that it started has ended well."""
        reply = self("speech.say", text=text)
        assert not reply.get("refused"), reply
        if reply.get("run"):
            self.see_through(reply)
        return reply

    def see_through(self, started):
        """Waits for a run that must go well, and must ask nothing."""

        def ended():
            run = self("run.get", run=started["run"], ticks=False)
            assert not run["question"], self("question.list")
            time.sleep(0.04)
            return run["outcome"] not in ("waiting", "running") and run

        run = wait_for(ended, 120)
        assert run["outcome"] == "done", run["reason"]
        return run

    def move(self, name, to, skill="place", speed=3):
        self.run("skill.play", skill="pick", at=name, speed=speed)
        self.run("skill.play", skill=skill, at=to, speed=speed)

    def carry_by_hand(self, name, other):
        for low, opening in ((self.place_of(name), 0), (self.place_of(other) + [0, 0, 0.06], 1)):  # noqa: RUF005
            self._guide_through([self.tool[:3], low + LIFT, low])
            self("robot.gripper", opening=opening)
            self._guide_through([low, low + LIFT])

    def _guide_through(self, places):
        positions = through(places, 0.2, rate=50)
        self.guide_along({"time": np.arange(len(positions)) / 50, "positions": positions})


class SignalledMachine:
    """A client that works on what is on its `place` for a while, once it sees the `start` signal.
    It publishes `finished` all the time, and clears that only after a lag."""

    def __init__(self, daemon, place, seconds):
        self.worked = []  # only those that stayed in it to the end
        self._client, self._place, self._seconds = Client(daemon.home, timeout=20), place, seconds
        self._is_closed, self._has_finished = False, threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._signals = self._client.events("signal").__enter__()
        self._publish(False, 0)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_closed = True
        self._thread.join()
        self._signals.__exit__()
        self._client.close()

    def wait(self):
        assert self._has_finished.wait(20)
        self._has_finished.clear()

    def _run(self):
        finished = False
        while not self._is_closed:
            self._publish(finished, 0)
            if (event := self._signals.get(0.05)) and event[1]["on"]:
                load = self._load()
                self._publish(finished, self._seconds / 2)
                self._publish(False, self._seconds / 2)
                self.worked += load if load == self._load() else []
                self._publish(finished := True, 0)
                self._has_finished.set()

    def _publish(self, finished, seconds):
        end = time.monotonic() + seconds
        self._client.call("world.features", {"values": {"finished": finished}, "fixed": True})
        while time.monotonic() < end:
            time.sleep(0.05)
            self._publish(finished, 0)

    def _load(self):
        places = {
            n: each["pose"][:3] for n, each in self._client.call("world.get")["objects"].items()
        }
        offsets = {name: np.subtract(place, places[self._place]) for name, place in places.items()}
        return [
            name for name, (x, y, z) in offsets.items() if np.hypot(x, y) < 0.02 and 0 < z < 0.06
        ]
