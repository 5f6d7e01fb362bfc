"""The native loop and the built-in arm with no clock: each test says when they tick."""

import numpy as np
from msgspec import structs

from tests.daemon import HOME_POSE, assert_within_limits
from tutee._native.clock import Clock
from tutee._native.loop import Loop
from tutee._native.shared_memory import SIZE, Link, Opcode
from tutee._native.simulator import Simulator
from tutee._native.state_machine import Event, State
from tutee.config.settings import LimitSettings
from tutee.planning import Planner
from tutee.robots import make_driver
from tutee.world import Scene

FAR = HOME_POSE + np.array([2.0, 0.5, -0.5, 1, 0, 0])
BACK = 2 * HOME_POSE - FAR
BUILTIN = make_driver({"driver": "builtin"}).robot
J0 = np.eye(6)[0]


class Lockstep:
    """A subclass with another `robot` overrides `simulate`."""

    def __init__(self, start=None, floats=True, booted=True, rate_hz=1000, robot=None, **limits):
        builtin = BUILTIN.tightened(LimitSettings(**limits))
        self.robot = robot or structs.replace(builtin, floats=floats, rate_hz=rate_hz)
        self.dt, self.joints = 1 / self.robot.rate_hz, len(self.robot.joints)
        self.simulator = Simulator(start or HOME_POSE, self.dt, self.robot.lag)
        self.limits = structs.asdict(self.robot.limits)
        self.planner = Planner(self.robot)
        self.link = Link(bytearray(SIZE))
        self.loop = Loop(self.link, self.robot, self.planner.kinematics.chain, 0.5)
        self.clock = Clock(self.link, self.dt, is_real=False)
        self.history = []
        if booted:
            self.run(1)

    def run(self, ticks, heartbeat=True):
        """Returns the last of them."""
        batch = round(0.1 / self.dt)
        for done in range(0, ticks, batch):
            if heartbeat:
                self.link.beat()
            self.simulate(min(batch, ticks - done))
            self.history.append(self.link.samples())
        return self.last

    def simulate(self, ticks):
        self.simulator.run(self.loop, self.clock, ticks)

    def tick(self, ticks, positions=None):
        """With no simulator: the arm reads as at these positions, or is silent."""
        if positions is not None:
            self.loop.reading.positions = positions
        for _ in range(ticks):
            self.link.beat()
            self.loop.tick(self.clock.wait(), positions is not None)
        self.history.append(self.link.samples())
        return self.last

    def freeze(self, seconds):
        """Time passes with no tick."""
        for _ in range(round(seconds / self.dt)):
            self.clock.wait()

    def order(self, opcode, *arguments, **named):
        self.link.order(opcode, *arguments, **named)
        return bool(self.run(1)["accepted"])

    def push(self, seconds, positions):
        self.link.push_hand(positions, seconds)
        self.run(1)

    def load(self, *steps, slot=0):
        plan = self.planner.plan(self.commanded[-1], steps, Scene())
        self.link.put_motion(slot, plan.motion)
        return plan

    def play(self, *steps, slot=0, pace=None):
        plan = self.load(*steps, slot=slot)
        return self.order(Opcode.PLAY, values=[pace or min(1, plan.fastest)], slot=slot)

    def move(self, goal, speed=1.0, **options):
        return self.play(
            self.planner.move_through(np.array([self.commanded[-1], goal]), speed), **options
        )

    def stream(self, patience=0):
        self.link.put_motion(0, self.planner.stream(self.commanded[-1], 0.2, None).motion)
        return self.order(Opcode.PLAY, patience, [1])

    def run_to_rest(self):
        for _ in range(600):
            if not State.MOVING <= self.run(100)["state"] <= State.FAILING:
                return self.ending
        raise AssertionError("the arm never came to rest")

    def assert_within_limits(self):
        states = np.concatenate(self.history)["state"]
        driven = (states != State.DISABLED) & (states != State.FAULT)
        assert_within_limits(self.commanded[driven], self.limits, self.dt)

    @property
    def last(self):
        return next(ticks for ticks in reversed(self.history) if len(ticks))[-1]

    @property
    def ending(self):
        return State(self.last["state"]), Event(self.last["cause"])

    @property
    def commanded(self):
        return np.concatenate([ticks["commanded"][:, : self.joints] for ticks in self.history])

    @property
    def ticks(self):
        return np.concatenate(self.history)

    @property
    def speeds(self):
        """Of the fastest joint's command, at each tick."""
        return np.abs(np.diff(self.commanded, axis=0)).max(axis=1) / self.dt

    @property
    def measured(self):
        return np.concatenate([ticks["measured"][:, : self.joints] for ticks in self.history])


def enabled(**options):
    arm = Lockstep(**options)
    assert arm.order(Opcode.ENABLE)
    return arm


def dashing(speed=4, goal=FAR, **options):
    arm = enabled(**options)
    assert arm.move(goal, speed)
    arm.run(500)
    return arm
