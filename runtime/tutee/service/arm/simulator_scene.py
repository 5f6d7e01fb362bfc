"""Publishes the scene of a simulator, such as MuJoCo, and rearranges it on request."""

from contextlib import suppress
from itertools import islice
from typing import Annotated

from msgspec import Meta

from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name, Pose
from tutee.robots.simulated_scene import Layout, Poses
from tutee.service.arm.control import Control, SimulatorPoses
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.events import Events
from tutee.world import poses
from tutee.world.objects import MAX_ENTRIES, Sighting
from tutee.world.scene import LARGEST

REFRESHED = 4  # objects that are published in each frame though they have not moved
STILL = 1e-5  # metres, or parts of a quaternion

Objects = Annotated[dict[Name, Pose], Meta(max_length=MAX_ENTRIES)]


class SimulatorScene:
    """Owns what it last published of each object, the oldest first.

    Objects are published as `fixed`, since the simulator never loses sight of one. They are
    forgotten when it ends. A client that publishes one of their names takes that object over.
    If the robot sees the scene through a simulated camera, none is published.
    """

    def __init__(
        self, control: Control, surroundings: Surroundings, events: Events, has_camera: bool
    ) -> None:
        self._control, self._surroundings, self._has_camera = control, surroundings, has_camera
        self._published: dict[str, Sighting] = {}
        self._layout: Layout | None = None
        events.subscribe(SimulatorPoses, lambda event: self._show(event.poses))
        self._show(control.object_poses)

    @method("sim.reset")
    async def reset(self, objects: Objects | None = None, *, token: MotionToken) -> None:
        """Stops the arm, and resets it and a MuJoCo scene. `objects` sets other poses by name, in
        the form that `world.get` returns. It replies when the objects are at rest."""
        wanted = self._checked(objects or {})
        async with self._control.disabled(token):
            # A camera or a client may know what the fingers held by a name of its own.
            held = {carried.name} if (carried := self._surroundings.scene.carried) else set()
            now = await self._control.arrange_scene(wanted, reset=True)
            self._clear(now.keys() | self._published.keys() | held)
            self._show(now)

    @method("sim.place")
    async def place(self, objects: Objects) -> Poses:
        """Moves objects of a MuJoCo scene to these poses at once, even during a run. Gives the
        true poses of all of them."""
        return await self._control.arrange_scene(self._checked(objects), reset=False)

    def _checked(self, objects: dict[str, list[float]]) -> Poses:
        if not (layout := self._control.started.scene):
            raise TuteeError(
                "unsupported",
                f"The {self._control.robot.model} has no scene to set. The mujoco driver has one, "
                "and the built-in arm has `sim.table`.",
            )
        for name, pose in objects.items():
            if name not in layout.objects:
                raise InputError(
                    f"The scene has no object called {name}. It has: "
                    f"{', '.join(layout.objects) or 'none'}.",
                    "missing_object",
                )
            if max(map(abs, pose[:3])) > LARGEST:
                raise InputError(f"{name} needs a place x y z within {LARGEST:g}, in metres.")
        return {n: poses.as_pose(pose, f"The pose of {n}").tolist() for n, pose in objects.items()}

    def _show(self, now: Poses | None) -> None:
        """`now` is None when there is no simulator."""
        layout = self._control.started.scene
        if now is None or layout is not self._layout:
            self._clear(set(self._published))
        if now is None or layout is None:
            return
        if not self._layout:
            self._layout = layout
            self._surroundings.set_simulated_obstacles(layout.obstacles)
        if self._has_camera:
            return
        oldest = set(islice(self._published, REFRESHED))
        for name in filter(now.__contains__, layout.objects):
            before, present = self._published.get(name), self._surroundings.world.objects.get(name)
            if present and present is not before:
                self._published.pop(name, None)
                continue
            has_moved = not (present and before) or _differ(before.pose.tolist(), now[name])
            if has_moved or name in oldest:
                with suppress(InputError):  # clients have filled the world
                    self._publish(name, now[name], layout, has_moved)

    def _publish(self, name: str, pose: list[float], layout: Layout, has_moved: bool) -> None:
        surroundings, thing = self._surroundings, layout.objects[name]
        if has_moved and thing.obstacles:
            placed = {key: shape.moved(pose) for key, shape in thing.obstacles.items()}
            surroundings.set_simulated_obstacles(placed)
        surroundings.publish(
            name,
            pose if has_moved else self._published[name].pose.tolist(),
            attributes=thing.attributes,
            fixed=True,
            size=thing.size,
            hollow=thing.hollow,
            symmetry=thing.symmetry,
        )
        self._published.pop(name, None)
        self._published[name] = surroundings.world.objects[name]

    def _clear(self, names: set[str]) -> None:
        for name in names & self._surroundings.world.objects.keys():
            self._surroundings.forget(name)
        if self._layout:
            self._surroundings.clear_simulated_obstacles()
        self._published, self._layout = {}, None


def _differ(first: list[float], second: list[float]) -> bool:
    return any(abs(a - b) > STILL for a, b in zip(first, second, strict=True))
