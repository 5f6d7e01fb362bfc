"""What surrounds a simulated arm: a hand that pushes it, and the built-in arm's table."""

from contextlib import suppress
from typing import Annotated

import numpy as np
from msgspec import Meta

from tutee._native.driver_io import Grip
from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.planning.carrying import CLOSED
from tutee.plans.table import Item, Table
from tutee.protocol.methods import method
from tutee.protocol.types import Seconds, Vector
from tutee.robots.builtin import MODEL
from tutee.service.arm.control import Control
from tutee.service.arm.goals import check_joint_count
from tutee.service.arm.state import Ticks
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.events import Events
from tutee.world import Kinematics
from tutee.world.objects import MAX_ENTRIES


class Simulation:
    """Owns the table. It follows the arm's ticks, and publishes as a perfect camera would."""

    def __init__(
        self, control: Control, kinematics: Kinematics, surroundings: Surroundings, events: Events
    ) -> None:
        self._control, self._kinematics, self._surroundings = control, kinematics, surroundings
        self._table = Table([])
        self._closed = False
        events.subscribe(Ticks, self._follow)

    @method("sim.push")
    def push(self, positions: Vector, seconds: Seconds = 2.0) -> None:
        """A hand takes the simulated arm to these positions, and lets go after `seconds`.

        It moves an arm that is guided or disabled, and blocks or drags one that is moving.
        """
        robot = self._control.robot
        if not robot.simulated:
            raise TuteeError("unsupported", f"The {robot.model} is real. Use your own hand.")
        check_joint_count(positions, robot.joints)
        self._control.simulate_push(positions, seconds)

    @method("sim.table")
    def lay_table(self, items: Annotated[list[Item], Meta(max_length=MAX_ENTRIES)]) -> None:
        """Clears the built-in arm's table, and puts these on it. They appear in `world.get`."""
        if self._control.robot.model != MODEL:
            raise TuteeError("unsupported", f"Only the {MODEL} has a simulated table.")
        table, world = Table(items), self._surroundings.world
        if len(table.items.keys() | (world.objects.keys() - self._table.items)) > MAX_ENTRIES:
            raise InputError(f"The world holds {MAX_ENTRIES} objects. Give fewer.", "full")
        for name in self._table.items.keys() & world.objects.keys():
            world.forget(name)
        if self._table.items:
            self._control.simulate_grip(Grip.UNKNOWN)
        self._table, self._closed = table, self._control.latest.gripper <= CLOSED
        for name in table.items:
            self._publish(name)

    def _follow(self, ticks: Ticks) -> None:
        table = self._table
        if not table.items:
            return
        closed = ticks.gripper <= CLOSED
        for row in np.flatnonzero(np.diff(closed, prepend=self._closed)):
            held, tool = table.held, self._tool(ticks.measured[row])
            if closed[row]:
                table.close(tool)
            elif held:
                table.carry(tool)
                table.open()
                self._publish(held)
        self._closed = closed[-1]
        if table.held:
            table.carry(self._tool(ticks.measured[-1]))
            self._publish(table.held)
        if self._closed and self._control.latest.grip == Grip.UNKNOWN:
            self._control.simulate_grip(Grip.GRASPED if table.held else Grip.EMPTY)

    def _tool(self, joints: Array) -> list[float]:
        return [*self._kinematics.forward(joints)[:3].tolist()]

    def _publish(self, name: str) -> None:
        """After the first time, it keeps any attributes that a client has since changed."""
        is_new = name not in self._surroundings.world.objects
        attributes = self._table.items[name].attributes if is_new else None
        with suppress(InputError):  # a client has forgotten it, and filled the world
            place = list(self._table.places[name])
            self._surroundings.publish(name, place, attributes=attributes, fixed=True)
