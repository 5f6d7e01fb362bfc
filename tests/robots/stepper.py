"""A polled driver and the native loop with no clock: each test says when they tick."""

import numpy as np

from tests.support.lockstep import Lockstep
from tutee._native.clock import Clock
from tutee._native.loop import Loop
from tutee._native.shared_memory import SIZE, Link
from tutee.config.settings import LimitSettings
from tutee.planning import Planner
from tutee.robots import make_driver


class Stepper(Lockstep):
    def __init__(self, **table):
        self.driver = make_driver(table)
        self.robot = self.driver.robot.tightened(LimitSettings())
        self.planner = Planner(self.robot)
        self.link = Link(bytearray(SIZE))
        self.loop = Loop(self.link, self.robot, self.planner.kinematics.chain, 0.5)
        self.clock = Clock(self.link, 1 / self.robot.rate_hz, is_real=False)
        self.check = self.driver.reading_check()
        self.history = []
        self.driver.connect()
        self.run(1)

    def run(self, ticks):
        for _ in range(ticks):
            self.link.beat()
            self.driver.run_tick(self.loop, self.clock, self.check)
        self.history.append(self.link.samples())
        return self.last

    @property
    def commanded(self):
        return np.concatenate(self.history)["commanded"][:, : len(self.robot.joints)]

    @property
    def measured(self):
        return np.concatenate(self.history)["measured"][:, : len(self.robot.joints)]
