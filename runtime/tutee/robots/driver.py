"""The interface that a robot implements, and the loop that drives it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from tutee._native.clock import Clock
from tutee._native.driver_io import Command, Reading
from tutee._native.loop import Loop
from tutee._native.reading_check import ReadingCheck
from tutee._native.state_machine import State
from tutee.config.folders import own_folders
from tutee.config.settings import Section, parse_section
from tutee.errors import InputError
from tutee.robots.description import Robot
from tutee.robots.simulated_scene import SimulatedScene
from tutee.world import Kinematics
from tutee.world.body import Body
from tutee.world.shapes.cautious import cautious_body

# A driven joint's reading may step by JUMP, plus its top speed over the longest gap in readings.
JUMP, JUMP_TIME = 0.3, 0.1  # radians, seconds


class Report(Protocol):
    def __call__(self, fault: str | None, vitals: dict[str, float] | None = None) -> None:
        """`fault` is "" while the robot is well, and None while connecting, when ticks pause."""


class DriverError(Exception):
    """The robot cannot be driven. The text says why, and what the user can do."""


class Driver(ABC):
    """Made from its `Settings`. The constructor sets `robot`, and touches no hardware."""

    Settings: ClassVar[type[Section]] = Section
    may_overrun: ClassVar[bool] = False  # whether at real-time priority it could starve the machine
    robot: Robot
    scene: SimulatedScene | None = None  # of a simulator that knows what is round the arm

    @abstractmethod
    def run(self, loop: Loop, clock: Clock, report: Report) -> None:
        """Ticks the loop until it has finished."""

    def body(self) -> Body:
        """The arm's shape, in the base frame. It may take seconds, and touches no hardware.

        By default it is a cautious guess from the kinematics.
        """
        return cautious_body(self.robot.kinematics())


class PolledDriver(Driver):
    """A driver whose I/O is Python calls around each tick.

    Whatever one of them raises becomes a fault, and so does an impossible reading: the arm brakes,
    the link is closed, and `tutee enable` connects again.
    """

    keeps_time: ClassVar[bool] = False  # whether `read` blocks until the robot's own tick
    range_margin: ClassVar[float] = 0.1  # of a joint's range, by which a true reading can exceed it
    reading_advice: ClassVar[str] = "Check its sensor, and that the robot reports radians"

    @abstractmethod
    def connect(self) -> None:
        """Reaches the robot and clears its errors, moving nothing. Gives up within seconds."""

    @abstractmethod
    def read(self, reading: Reading) -> bool:
        """Fills in the reading. False if there is none this tick."""

    @abstractmethod
    def write(self, command: Command) -> None:
        """After a fault it is still given the stop, with no `read` in between."""

    @abstractmethod
    def close(self) -> None:
        """Lets go of the link, or of as much as was made. The arm and the grip stay as they are."""

    def vitals(self) -> dict[str, float]:
        """Figures for `tutee status`. Asked once a second, between ticks."""
        return {}

    def run(self, loop: Loop, clock: Clock, report: Report) -> None:
        check = self.reading_check()
        while not loop.finished:
            loop.wants_recovery = False
            try:
                report(None)
                self.connect()
                clock.restart()
                loop.failed = False
                report("")
                self._drive(loop, clock, report, check)
            except Exception as error:  # an SDK may raise anything
                loop.failed = True
                report(describe(error))
                self._brake(loop, clock)
            finally:
                with suppress(Exception):  # the link may be broken already
                    self.close()
            while not (loop.finished or loop.wants_recovery):
                loop.tick(clock.wait(), False)

    def run_tick(self, loop: Loop, clock: Clock, check: ReadingCheck) -> float:
        """Reads the robot, steps the loop and writes its command. Returns the tick's time."""
        reading, command = loop.reading, loop.command
        if self.keeps_time:
            fresh, now = self.read(reading), clock.note()
        else:
            now, fresh = clock.wait(), self.read(reading)
        # The loop would hold the arm at an impossible reading, or retreat to it, and so swing it.
        if fresh and (joint := check.out_of_range(reading)) is not None:
            raise DriverError(
                f"{self.robot.joints[joint]} reads {reading.positions[joint]:.3g}, which is "
                f"outside its range. {self.reading_advice}"
            )
        if fresh and (joint := check.jumped(reading, command)) is not None:
            raise DriverError(
                f"the reading of {self.robot.joints[joint]} jumped to "
                f"{reading.positions[joint]:.3g}, faster than it can move. {self.reading_advice}"
            )
        loop.tick(now, fresh)
        self.write(command)
        return now

    def reading_check(self) -> ReadingCheck:
        """The URDF's ranges are the joints' travel; `Robot.limits` may be narrower."""
        chain = Kinematics(self.robot.urdf, self.robot.joints, self.robot.tool)
        margin = self.range_margin * (chain.upper - chain.lower)
        step = JUMP + JUMP_TIME * np.array(self.robot.limits.velocity)
        return ReadingCheck(chain.lower - margin, chain.upper + margin, step)

    def _drive(self, loop: Loop, clock: Clock, report: Report, check: ReadingCheck) -> None:
        vitals_due = 0.0
        while not (loop.finished or loop.wants_recovery):
            now = self.run_tick(loop, clock, check)
            if now > vitals_due:
                vitals_due = now + 1
                if vitals := self.vitals():
                    report("", vitals)

    def _brake(self, loop: Loop, clock: Clock) -> None:
        while loop.state not in (State.FAULT, State.DISABLED):
            loop.tick(clock.wait(), False)
            with suppress(Exception):  # the link may still carry the stop
                self.write(loop.command)


def describe(error: Exception) -> str:
    text = " ".join(str(error).split()).rstrip(".")
    return text if isinstance(error, DriverError) else f"{type(error).__name__}: {text}"


@contextmanager
def ordinary_priority() -> Iterator[None]:
    """Threads and processes that start inside do not inherit the loop's real-time priority."""
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    try:
        yield
    finally:
        os.sched_setscheduler(0, policy, priority)


def locate(path: str) -> Path:
    """A path from the configuration. A relative one starts at the folder of tutee.toml."""
    return own_folders().locate(path)


def make_driver(table: dict[str, Any]) -> Driver:
    """The driver that a `[robot]` table names, set up from the table's other keys."""
    values = dict(table)
    name = values.pop("driver", None)
    known = entry_points(group="tutee.drivers")
    if not isinstance(name, str) or name not in known.names:
        problem = "No robot is set up" if name is None else f"There is no driver {name!r}"
        raise InputError(
            f"{problem}. Run `tutee run --sim`, or `tutee configure DRIVER`, or set [robot] driver "
            f"in {own_folders().config_file}. There are: {', '.join(sorted(known.names))}.",
            "bad_config",
        )
    try:
        driver_class = known[name].load()
    except ImportError as error:
        raise InputError(
            f"The {name} driver needs {error.name}. Install tutee with its [{name}] extra.",
            "bad_config",
        ) from error
    driver: Driver = driver_class(parse_section(values, driver_class.Settings, "[robot]"))
    return driver
