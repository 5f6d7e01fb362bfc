"""What surrounds a simulated arm: a hand, and the built-in arm's table and surfaces."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field

from tutee._native.driver_io import Grip
from tutee._native.shared_memory import MAX_SURFACES
from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.plans.table import Item, Table
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Point, Seconds, Vector
from tutee.robots.builtin import MODEL
from tutee.service.arm.control import Control
from tutee.service.arm.goals import check_joint_count
from tutee.service.arm.state import Ticks
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.events import Events
from tutee.world import Kinematics
from tutee.world.body import CLOSED_BELOW
from tutee.world.objects import MAX_ENTRIES

DEEPEST = 0.005  # metres by which the tool may be inside a surface as that appears


class Surface(Struct, frozen=True, forbid_unknown_fields=True):
    """An endless plane, which pushes the tool's point out along its normal."""

    point: Point
    normal: Point = field(default_factory=lambda: [0.0, 0.0, 1.0])
    stiffness: Annotated[float, Meta(ge=10, le=1e5)] = 1e4  # N/m

    def clearance(self, place: Sequence[float]) -> float:
        return float(np.subtract(place, self.point) @ self.unit_normal)

    @property
    def unit_normal(self) -> Array:
        normal = np.array(self.normal) / np.abs(self.normal).max()
        return np.asarray(normal / np.linalg.norm(normal))


class Simulation:
    """Owns the table and the surfaces. It follows the ticks, and publishes as a camera would."""

    def __init__(
        self, control: Control, kinematics: Kinematics, surroundings: Surroundings, events: Events
    ) -> None:
        self._control, self._kinematics, self._surroundings = control, kinematics, surroundings
        self._table = Table([])
        self._surfaces: list[Surface] = []
        self._closed = False
        events.subscribe(Ticks, self._follow)

    @method("sim.push")
    def push(self, positions: Vector, seconds: Seconds = 2.0) -> None:
        """Simulates a hand that moves the arm to these positions, and lets go after `seconds`. It
        moves an arm that is guided or disabled, and blocks or drags one that is moving."""
        robot = self._control.robot
        if not robot.simulated:
            raise TuteeError("unsupported", f"The {robot.model} is real. Use your own hand.")
        check_joint_count(positions, robot.joints)
        self._control.simulate_push(positions, seconds)

    @method("sim.table")
    def lay_table(self, items: Annotated[list[Item], Meta(max_length=MAX_ENTRIES)]) -> None:
        """Clears the built-in arm's table, and puts these on it. They appear in `world.get`.

        While it has items, the tool can touch its top.
        """
        self._require_builtin("a simulated table")
        table, world = Table(items), self._surroundings.world
        if len(table.items.keys() | (world.objects.keys() - self._table.items)) > MAX_ENTRIES:
            raise InputError(f"The world holds {MAX_ENTRIES} objects. Give fewer.", "full")
        for name in self._table.items.keys() & world.objects.keys():
            world.forget(name)
        if self._table.items:
            self._control.simulate_grip(Grip.UNKNOWN)
        self._table, self._closed = table, self._control.latest.gripper <= CLOSED_BELOW
        self._surroundings.held_item = None
        for name in table.items:
            self._publish(name)
        self._send_surfaces()

    @method("sim.items", Access.VIEW)
    def list_items(self) -> list[str] | None:
        """The names of the items on the built-in arm's table. Nil for any other arm."""
        return list(self._table.items) if self._control.robot.model == MODEL else None

    @method("sim.put")
    def put_item(self, item: Item) -> None:
        """Puts one item on the built-in arm's table, or moves it. The others stay."""
        self._require_builtin("a simulated table")
        world = self._surroundings.world
        if item.name not in world.objects and len(world.objects) >= MAX_ENTRIES:
            raise InputError(f"The world holds {MAX_ENTRIES} objects. Remove one first.", "full")
        if item.name in world.objects:
            self._surroundings.forget(item.name)
        self._remove(item.name)
        self._table.add(item)
        self._closed = self._control.latest.gripper <= CLOSED_BELOW
        self._publish(item.name)
        self._send_surfaces()

    @method("sim.remove")
    def remove_item(self, name: Name) -> None:
        """Removes an object from the world, and from the built-in arm's table if it is there."""
        self._require_builtin("a simulated table")
        self._surroundings.forget(name)
        self._remove(name)
        self._send_surfaces()

    def _remove(self, name: str) -> None:
        if name == self._table.held:
            self._control.simulate_grip(Grip.UNKNOWN)
        self._table.remove(name)
        self._surroundings.held_item = self._table.held

    @method("sim.surfaces")
    def set_surfaces(
        self, surfaces: Annotated[list[Surface], Meta(max_length=MAX_SURFACES - 1)]
    ) -> None:
        """Replaces the planes that the built-in arm's tool can touch. The planner does not know of
        them. Each has a `point`, and optionally a `normal` (up) and a `stiffness` (10,000 N/m)."""
        self._require_builtin("simulated surfaces")
        tool = self._tool(self._control.latest.measured)
        for surface in surfaces:
            if not any(surface.normal):
                raise InputError("A `normal` is zero. Give one such as [0, 0, 1].", "bad_params")
            if (depth := -surface.clearance(tool)) > DEEPEST:
                raise InputError(
                    f"The tool, at {np.round(tool, 3).tolist()}, would be {depth:.3g} m inside a "
                    "surface. Move the arm, or put the surface further away."
                )
        self._surfaces = surfaces
        self._send_surfaces()

    def _send_surfaces(self) -> None:
        top, tool = Surface([0, 0, 0]), self._tool(self._control.latest.measured)
        has_top = bool(self._table.items) and top.clearance(tool) > -DEEPEST
        surfaces = self._surfaces + [top] * has_top
        self._control.link.simulate_surfaces(
            [(each.point, each.unit_normal.tolist(), each.stiffness) for each in surfaces]
        )

    def _require_builtin(self, what: str) -> None:
        if self._control.robot.model != MODEL:
            raise TuteeError("unsupported", f"Only the {MODEL} has {what}.")

    def _follow(self, ticks: Ticks) -> None:
        table = self._table
        if not table.items:
            return
        closed = ticks.gripper <= CLOSED_BELOW
        for row in np.flatnonzero(np.diff(closed, prepend=self._closed)):
            held, tool = table.held, self._tool(ticks.measured[row])
            if closed[row]:
                table.close(tool)
            elif held:
                table.carry(tool)
                table.open()
                self._publish(held)
        self._closed, self._surroundings.held_item = closed[-1], table.held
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
        item = self._table.items[name]
        attributes = item.attributes if is_new else None
        with suppress(InputError):  # a client has forgotten it, and filled the world
            place = list(self._table.places[name])
            self._surroundings.publish(
                name, place, attributes=attributes, fixed=True, hollow=item.hollow
            )
