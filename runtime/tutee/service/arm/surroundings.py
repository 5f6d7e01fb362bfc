"""What clients say of the world: objects, features, cameras and obstacles."""

import asyncio
import copy
import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from tutee.arrays import Array
from tutee.config.settings import WorkspaceSettings
from tutee.errors import InputError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Number, Point, Pose
from tutee.service.core.events import Events
from tutee.service.core.names import check_plain
from tutee.service.core.storage import Storage
from tutee.text import the
from tutee.world import BASE, Scene, World, poses
from tutee.world.scene import Box, Carried, Obstacle

DRIFT, TURN = 0.01, 0.1  # metres and radians by which an object may differ and not have moved

Attributes = Annotated[Mapping[Name, bool | int | Number | Name], Meta(max_length=16)]
Features = Annotated[dict[Name, bool | Number | Name], Meta(max_length=256)]
Points = Annotated[list[Point], Meta(min_length=3, max_length=10_000)]
Rotation = Annotated[list[Number], Meta(min_length=4, max_length=4)]
Symmetry = Annotated[int, Meta(ge=0, le=360)]
Age = Annotated[float, Meta(ge=0, le=3600)]


class Calibrated(Struct):
    pose: Array
    residual: float


class ObjectSeen(NamedTuple):
    name: str
    pose: Array  # in the base frame


class SceneChanged(NamedTuple):
    before: Scene
    now: Scene


class Snapshot(NamedTuple):
    scene: Scene
    objects: dict[str, Array]


def moved(before: Array, now: Array) -> bool:
    metres, radians = poses.distance(before, now)
    return bool(metres > DRIFT or radians > TURN)


def _worded(value: bool | float | str) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


class Surroundings:
    """Owns the world and the scene. `scene` is replaced whenever it changes, so a plan can tell
    whether it is still good. `unstored` holds the obstacles that are not on disk; the daemon keeps
    it through a restore or a study trial."""

    def __init__(
        self,
        workspace: WorkspaceSettings,
        unstored: dict[str, Obstacle],
        storage: Storage,
        events: Events,
    ) -> None:
        self.world = World()
        x, y = workspace.x or (None, None), workspace.y or (None, None)
        self.scene = Scene((x[0], y[0], workspace.floor), (x[1], y[1], workspace.ceiling))
        self._events = events
        self._storage = storage = storage.own  # a study trial is in the same room
        self._obstacles = storage.entries("obstacle", Obstacle)
        self._frames = storage.entries("frame", list[float])
        self._unstored = unstored
        self._simulated: dict[str, Obstacle] = {}  # a client's obstacle of the same name hides one
        self.held_item: str | None = None  # from the built-in arm's table, where nothing has a size
        self._pending: dict[str, Obstacle] = {}  # obstacles whose requests wait for the disk
        self._writing = asyncio.Lock()
        for entries, follow in ((self._obstacles, self._place), (self._frames, self._place_frame)):
            entries.watch(follow)
            for name in entries:
                follow(name)
        for name in unstored:
            self._place(name)

    def locate(self, name: str, steady_since: float = math.inf) -> Array:
        return self.world.locate(name, time.monotonic(), steady_since=steady_since)

    def set_objects(self, objects: dict[str, Box], carried: Carried | None) -> None:
        self._replace_scene(self.scene.with_objects(objects, carried))

    def set_simulated_obstacles(self, shapes: dict[str, Obstacle]) -> None:
        """Adds or moves these, as far as there is room."""
        self._simulated |= shapes
        with suppress(InputError):
            self._place(*shapes)

    def clear_simulated_obstacles(self) -> None:
        names, self._simulated = list(self._simulated), {}
        self._place(*names)

    def simulated_obstacles(self) -> list[str]:
        """Those that no client has declared."""
        shapes = self._simulated.items()
        return [name for name, shape in shapes if self.scene.obstacles.get(name) is shape]

    def snapshot(self) -> Snapshot:
        return Snapshot(self.scene, self.world.visible(time.monotonic()))

    def change_since(self, before: Snapshot) -> str | None:
        """The first, in words."""
        scene, objects = self.snapshot()
        for name, pose in before.objects.items():
            if name not in objects:
                return f"{the(name)} is out of sight"
            if moved(pose, objects[name]):
                return f"{the(name)} has moved"
        if new := sorted(objects.keys() - before.objects.keys()):
            return f"{the(new[0])} has come into view"
        return "an obstacle differs" if scene.describe() != before.scene.describe() else None

    @method("world.publish", Access.SENSE)
    def publish(
        self,
        name: Name,
        pose: Pose,
        frame: Name = BASE,
        attributes: Attributes | None = None,
        fixed: bool = False,
        age: Age = 0.0,
        size: Point | None = None,
        hollow: bool | None = None,
        symmetry: Symmetry | None = None,
    ) -> None:
        """Reports where an object was `age` seconds ago. The pose becomes stale in 1 s, unless it
        is `fixed`. A `size` makes the object a box that the arm avoids, with the pose at the centre
        of its bottom; a `hollow` box is open at the top. `symmetry` is how many rotations about z
        look the same, or 0 for a round object. These three are kept until they are replaced."""
        check_plain(name, frame)
        seen_at = time.monotonic() - age
        words = None if attributes is None else {k: _worded(v) for k, v in attributes.items()}
        self.world.publish(
            name,
            pose,
            seen_at,
            frame=frame,
            attributes=words,
            fixed=fixed,
            size=size,
            hollow=hollow,
            symmetry=symmetry,
        )
        if self.scene.objects or self.scene.carried or self.world.objects[name].size:
            self._place_objects([name])
        if frame in self.world.frames and age < self.world.max_age:
            self._events.publish(ObjectSeen(name, self.world.locate(name, seen_at)))

    @method("world.forget", Access.SENSE)
    def forget(self, name: Name) -> None:
        """Removes an object."""
        self.world.forget(name)
        self._place_objects([])

    @method("world.point", Access.SENSE)
    def point(self, place: Point, frame: Name = BASE) -> None:
        """Says where a person is pointing. For five seconds, "this one" means the object there."""
        self.world.point_at(place, time.monotonic(), frame=frame)

    @method("world.features", Access.SENSE)
    def set_features(self, values: Features, fixed: bool = False) -> None:
        """Publishes numbers, booleans and categories for tasks and plans. They become stale after a
        second, unless they are `fixed`."""
        self.world.set_features(values, time.monotonic(), fixed=fixed)

    @method("world.calibrate", Access.SENSE)
    async def calibrate(self, frame: Name, in_frame: Points, in_base: Points) -> Calibrated:
        """Computes a camera frame's pose from points measured both in it and in the base frame."""
        result = World().calibrate(frame, in_frame, in_base, time.monotonic())
        await self.set_frame(frame, result.pose.tolist())
        return Calibrated(*result)

    @method("world.frame", Access.SENSE)
    async def set_frame(self, frame: Name, pose: Pose) -> None:
        """Sets a camera frame's pose in the base frame."""
        check_plain(frame)
        async with self._writing:
            trial = World()
            trial.frames = dict(self.world.frames)
            trial.set_frame(frame, pose, time.monotonic())  # refuses a bad one before it is stored
            await self._storage.commit("", self._frames.edit(frame, pose, undoable=False))

    @method("world.obstacle", Access.SENSE)
    async def add_obstacle(
        self,
        name: Name,
        centre: Point,
        radius: Number | None = None,
        keep: bool = True,
        size: Point | None = None,
        length: Number | None = None,
        rotation: Rotation | None = None,
    ) -> None:
        """Adds or moves a shape that the arm must keep out of. A motion that would hit it stops.

        It is a sphere (`radius`), a box (`size`, its full edges) or a cylinder (`radius` and
        `length`, along its z). It outlasts a restart, unless `keep` is false, as suits one that a
        sensor keeps moving.
        """
        check_plain(name)
        shape = Obstacle.checked(name, centre, radius, size, length, rotation)
        copy.copy(self.scene).add_obstacle(name, shape)  # refuses one too many
        # The arm keeps out of it at once, since the disk may be busy for seconds.
        self._pending[name] = shape
        self._place(name)
        try:
            async with self._writing:
                if keep or name in self._obstacles:
                    edit = self._obstacles.edit(name, shape if keep else None, undoable=False)
                    await self._storage.commit("", edit)
                self._unstored.pop(name, None)
                if not keep:
                    self._unstored[name] = shape
        finally:
            if self._pending.get(name) is shape:  # unless a later request has moved it
                del self._pending[name]
                self._place(name)

    @method("world.clear", Access.SENSE)
    async def remove_obstacle(self, name: Name) -> None:
        """Removes an obstacle."""
        copy.copy(self.scene).remove_obstacle(name)  # refuses an unknown one
        if name in self.simulated_obstacles():
            raise InputError(f"{name} is part of the simulator's model. Remove it from that file.")
        async with self._writing:
            if name in self._obstacles:
                await self._storage.commit("", self._obstacles.edit(name, None, undoable=False))
            self._unstored.pop(name, None)
            self._place(name)

    @method("world.get", Access.VIEW)
    def describe(self) -> dict[str, Any]:
        """The objects, features, frames, obstacles, the workspace's bounds and what is carried."""
        carried = {"carried": self.scene.carried.name if self.scene.carried else self.held_item}
        return self.world.describe(time.monotonic()) | self.scene.describe() | carried

    def _place(self, *names: str) -> None:
        scene = copy.copy(self.scene)
        sources = self._pending, self._unstored, self._obstacles, self._simulated
        try:
            for name in names:
                if shape := next((each[name] for each in sources if name in each), None):
                    scene.add_obstacle(name, shape)
                elif name in scene.obstacles:
                    scene.remove_obstacle(name)
        finally:
            self._replace_scene(scene)

    def _place_objects(self, names: Iterable[str]) -> None:
        """Brings these objects' boxes up to date. One that has gone stale stays where it was."""
        world, before, carried = self.world, self.scene.objects, self.scene.carried
        carried = carried if carried and carried.name in world.objects else None
        boxes = {name: box for name, box in before.items() if name in world.objects}
        for name in names:
            box = None if carried and carried.name == name else world.box(name)
            if not box:
                boxes.pop(name, None)
            elif name not in boxes or not box.is_like(boxes[name]):
                boxes[name] = box
        if boxes != before or carried != self.scene.carried:
            self.set_objects(boxes, carried)

    def _replace_scene(self, scene: Scene) -> None:
        before, self.scene = self.scene, scene
        self._events.publish(SceneChanged(before, scene))

    def _place_frame(self, name: str) -> None:
        self.world.set_frame(name, self._frames[name], time.monotonic())
        self._place_objects([n for n, seen in self.world.objects.items() if seen.frame == name])
