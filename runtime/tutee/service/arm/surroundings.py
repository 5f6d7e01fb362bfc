"""What clients say of the world: objects, features, cameras and obstacles."""

import asyncio
import copy
import math
import time
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from tutee.arrays import Array
from tutee.config.settings import WorkspaceSettings
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Number, Point, Pose
from tutee.service.core.events import Events
from tutee.service.core.names import check_plain
from tutee.service.core.storage import Storage
from tutee.world import BASE, Scene, World, poses
from tutee.world.scene import Obstacle

DRIFT, TURN = 0.01, 0.1  # metres and radians by which an object may differ and not have moved

Attributes = Annotated[Mapping[Name, bool | int | Number | Name], Meta(max_length=16)]
Features = Annotated[dict[Name, bool | Number | Name], Meta(max_length=256)]
Points = Annotated[list[Point], Meta(min_length=3, max_length=10_000)]
Age = Annotated[float, Meta(ge=0, le=3600)]


class Sphere(Struct):
    centre: list[float]
    radius: float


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
        unstored: dict[str, Sphere],
        storage: Storage,
        events: Events,
    ) -> None:
        self.world = World()
        x, y = workspace.x or (None, None), workspace.y or (None, None)
        self.scene = Scene((x[0], y[0], workspace.floor), (x[1], y[1], workspace.ceiling))
        self._events = events
        self._storage = storage = storage.own  # a study trial is in the same room
        self._obstacles = storage.entries("obstacle", Sphere)
        self._frames = storage.entries("frame", list[float])
        self._unstored = unstored
        self._pending: dict[str, Sphere] = {}  # obstacles whose requests wait for the disk
        self._writing = asyncio.Lock()
        for entries, follow in ((self._obstacles, self._place), (self._frames, self._place_frame)):
            entries.watch(follow)
            for name in entries:
                follow(name)
        for name in unstored:
            self._place(name)

    def locate(self, name: str, steady_since: float = math.inf) -> Array:
        return self.world.locate(name, time.monotonic(), steady_since=steady_since)

    def snapshot(self) -> Snapshot:
        return Snapshot(self.scene, self.world.visible(time.monotonic()))

    def differs_from(self, before: Snapshot) -> bool:
        scene, objects = self.snapshot()
        return (
            scene.describe() != before.scene.describe()
            or objects.keys() != before.objects.keys()
            or any(moved(pose, objects[name]) for name, pose in before.objects.items())
        )

    @method("world.publish", Access.SENSE)
    def publish(
        self,
        name: Name,
        pose: Pose,
        frame: Name = BASE,
        attributes: Attributes | None = None,
        fixed: bool = False,
        age: Age = 0.0,
    ) -> None:
        """Says where an object was `age` seconds ago. It goes stale in 1 s, unless `fixed`."""
        check_plain(name, frame)
        seen_at = time.monotonic() - age
        words = None if attributes is None else {k: _worded(v) for k, v in attributes.items()}
        self.world.publish(name, pose, seen_at, frame=frame, attributes=words, fixed=fixed)
        if frame in self.world.frames and age < self.world.max_age:
            self._events.publish(ObjectSeen(name, self.world.locate(name, seen_at)))

    @method("world.forget", Access.SENSE)
    def forget(self, name: Name) -> None:
        """Removes an object."""
        self.world.forget(name)

    @method("world.point", Access.SENSE)
    def point(self, place: Point, frame: Name = BASE) -> None:
        """Says where a person is pointing, which gives "this one" a meaning for five seconds."""
        self.world.point_at(place, time.monotonic(), frame=frame)

    @method("world.features", Access.SENSE)
    def set_features(self, values: Features, fixed: bool = False) -> None:
        """Publishes numbers, truths and categories for tasks. They go stale as objects do."""
        self.world.set_features(values, time.monotonic(), fixed=fixed)

    @method("world.calibrate", Access.SENSE)
    async def calibrate(self, frame: Name, in_frame: Points, in_base: Points) -> Calibrated:
        """Places a camera's frame, from points that were measured both in it and in the base."""
        result = World().calibrate(frame, in_frame, in_base, time.monotonic())
        await self.set_frame(frame, result.pose.tolist())
        return Calibrated(*result)

    @method("world.frame", Access.SENSE)
    async def set_frame(self, frame: Name, pose: Pose) -> None:
        """Places a camera's frame whose pose in the base is known."""
        check_plain(frame)
        async with self._writing:
            trial = World()
            trial.frames = dict(self.world.frames)
            trial.set_frame(frame, pose, time.monotonic())  # refuses a bad one before it is stored
            await self._storage.commit("", self._frames.edit(frame, pose, undoable=False))

    @method("world.obstacle", Access.SENSE)
    async def add_obstacle(
        self, name: Name, centre: Point, radius: Number, keep: bool = True
    ) -> None:
        """Adds or moves a sphere that the tool must keep out of. A motion that would hit it stops.

        It outlasts a restart, unless `keep` is false, as suits one that a sensor keeps moving.
        """
        check_plain(name)
        copy.copy(self.scene).add_obstacle(
            name, Obstacle.checked(name, centre, radius)
        )  # refuses a bad one
        # The arm keeps out of it at once, since the disk may be busy for seconds.
        sphere = self._pending[name] = Sphere(centre, radius)
        self._place(name)
        try:
            async with self._writing:
                if keep or name in self._obstacles:
                    edit = self._obstacles.edit(name, sphere if keep else None, undoable=False)
                    await self._storage.commit("", edit)
                self._unstored.pop(name, None)
                if not keep:
                    self._unstored[name] = sphere
        finally:
            if self._pending.get(name) is sphere:  # unless a later request has moved it
                del self._pending[name]
                self._place(name)

    @method("world.clear", Access.SENSE)
    async def remove_obstacle(self, name: Name) -> None:
        """Removes an obstacle."""
        copy.copy(self.scene).remove_obstacle(name)  # refuses an unknown one
        async with self._writing:
            if name in self._obstacles:
                await self._storage.commit("", self._obstacles.edit(name, None, undoable=False))
            self._unstored.pop(name, None)
            self._place(name)

    @method("world.get", Access.VIEW)
    def describe(self) -> dict[str, Any]:
        """The objects, features, frames, obstacles and the workspace's bounds."""
        return self.world.describe(time.monotonic()) | self.scene.describe()

    def _place(self, name: str) -> None:
        scene = copy.copy(self.scene)
        if (
            sphere := self._pending.get(name)
            or self._unstored.get(name)
            or self._obstacles.get(name)
        ):
            scene.add_obstacle(name, Obstacle.checked(name, sphere.centre, sphere.radius))
        elif name in scene.obstacles:
            scene.remove_obstacle(name)
        before, self.scene = self.scene, scene
        self._events.publish(SceneChanged(before, scene))

    def _place_frame(self, name: str) -> None:
        self.world.set_frame(name, self._frames[name], time.monotonic())
