"""The built-in simulated arm."""

import math
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from tutee._native.clock import Clock
from tutee._native.loop import Loop
from tutee._native.simulator import Simulator
from tutee.config.settings import Section
from tutee.robots.bodies.builtin import builtin_body
from tutee.robots.description import Limits, Robot
from tutee.robots.driver import Driver, Report
from tutee.world.body import Body

MODEL = "built-in arm"
JOINTS = 6

Angle = Annotated[float, Meta(ge=-math.tau, le=math.tau)]


class BuiltinArm(Driver):
    class Settings(Section, frozen=True):
        start: Annotated[list[Angle], Meta(min_length=JOINTS, max_length=JOINTS)] = field(
            default_factory=lambda: [0.0, -1.2, 1.0, -0.5, 0.3, 0.0]
        )

    def __init__(self, settings: Settings) -> None:
        self.robot = Robot(
            model=MODEL,
            joints=[f"j{i}" for i in range(JOINTS)],
            limits=Limits(
                lower=[-math.tau] * JOINTS,
                upper=[math.tau] * JOINTS,
                velocity=[3.0] * JOINTS,
                acceleration=[20.0] * JOINTS,
                jerk=[2000.0] * JOINTS,
            ),
            rate_hz=1000,
            urdf=Path(__file__).with_suffix(".urdf").read_text(),
            tool="tool",
            lag=0.01,
            tolerance=0.03,
            floats=True,
            has_gripper=True,
            simulated=True,
        )
        self.simulator = Simulator(settings.start, 1 / self.robot.rate_hz, self.robot.lag)

    def body(self) -> Body:
        return builtin_body(self.robot.kinematics())

    def run(self, loop: Loop, clock: Clock, report: Report) -> None:
        self.simulator.run(loop, clock)
