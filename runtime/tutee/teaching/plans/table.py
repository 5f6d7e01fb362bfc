"""The built-in arm's table: it follows the arm's ticks, and publishes as a perfect camera would."""

from contextlib import suppress
from typing import Annotated

import numpy as np
from msgspec import Meta

from tutee._native.signals import Grip
from tutee.control.handle import Ticks
from tutee.errors import InputError, TuteeError
from tutee.plans.table import Item, Table
from tutee.protocol.methods import method
from tutee.robots.builtin import MODEL
from tutee.teaching.performance import Stage
from tutee.world.objects import MAX_ENTRIES

CLOSED = 0.5  # as in simulator.pyx


class SimulatedTable:
    def __init__(self, stage: Stage) -> None:
        self._control, self._surroundings = stage.control, stage.surroundings
        self._kinematics = stage.planner.kinematics
        self._table = Table([])
        self._closed = False
        stage.control.on_ticks.append(self._follow)

    @method("sim.table")
    def lay(self, items: Annotated[list[Item], Meta(max_length=MAX_ENTRIES)]) -> None:
        """Clears the built-in arm's table, and puts these on it. They appear in `world.get`."""
        if self._control.robot.model != MODEL:
            raise TuteeError("unsupported", f"Only the {MODEL} has a simulated table.")
        table, world = Table(items), self._surroundings.world
        if len(table.items.keys() | (world.objects.keys() - self._table.items)) > MAX_ENTRIES:
            raise InputError(f"The world holds {MAX_ENTRIES} objects. Give fewer.", "full")
        for name in self._table.items.keys() & world.objects.keys():
            world.forget(name)
        if self._table.items:
            self._control.child.link.simulate_grip(Grip.UNKNOWN)
        self._table, self._closed = table, self._control.latest["gripper"] <= CLOSED
        for name in table.items:
            self._publish(name)

    def _follow(self, ticks: Ticks) -> None:
        table = self._table
        if not table.items:
            return
        closed = ticks["gripper"] <= CLOSED
        for index in np.flatnonzero(np.diff(closed, prepend=self._closed)):
            held, tool = table.held, self._tool(ticks[index])
            if closed[index]:
                table.close(tool)
            elif held:
                table.carry(tool)
                table.open()
                self._publish(held)
        self._closed = closed[-1]
        if table.held:
            table.carry(self._tool(ticks[-1]))
            self._publish(table.held)
        if self._closed and ticks[-1]["grip"] == Grip.UNKNOWN:
            self._control.child.link.simulate_grip(Grip.GRASPED if table.held else Grip.EMPTY)

    def _tool(self, tick: Ticks) -> list[float]:
        joints = tick["measured"][: len(self._control.robot.joints)]
        return [*self._kinematics.forward(joints)[:3].tolist()]

    def _publish(self, name: str) -> None:
        """After the first time, it keeps any attributes that a client has since changed."""
        is_new = name not in self._surroundings.world.objects
        attributes = self._table.items[name].attributes if is_new else None
        with suppress(InputError):  # a client has forgotten it, and filled the world
            place = list(self._table.places[name])
            self._surroundings.publish(name, place, attributes=attributes, fixed=True)
