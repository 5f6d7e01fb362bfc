"""The world model and the gripper, as the situation that plans look at."""

import asyncio
import math
import time

import numpy as np

from tutee._native.driver_io import Grip
from tutee.arrays import Array
from tutee.plans.relative_motion import TOUCH
from tutee.plans.situation import Situation
from tutee.plans.things import Footprint, Thing
from tutee.service.arm.control import Control
from tutee.service.arm.gripper import Grasp
from tutee.service.core.events import Events
from tutee.world import Kinematics, World, poses
from tutee.world.objects import Value

JITTER, TURN_JITTER = 0.001, 0.05  # metres, radians
POLL = 0.01  # seconds
CATCH_UP = 0.5  # seconds for which a camera is given to see what has just been done


class SituationObserver:
    """Owns what the gripper last closed at."""

    def __init__(
        self, control: Control, kinematics: Kinematics, world: World, events: Events
    ) -> None:
        self._control, self._kinematics, self._world = control, kinematics, world
        self._things: dict[str, Thing] = {}
        self._taken: tuple[str, Thing] | None = None  # what the gripper last closed at
        self._has_let_go = False  # perhaps without opening half way
        self._scene = Situation({})
        events.subscribe(Grasp, self._note_grasp)

    def observe(self) -> Situation:
        """What is stale is left out, but for a thing that the gripper hides by holding it."""
        now, world = time.monotonic(), self._world
        self._things = things = {
            name: self._thing(name, pose) for name, pose in world.visible(now).items()
        }
        held = self._held()
        if held and held not in things and self._taken:
            things = things | {held: self._taken[1]}
        is_blind = min(self._ages(), default=0) > world.max_age
        if (scene := Situation(things, held, self.features(), is_blind)) != self._scene:
            self._scene = scene  # otherwise the old one, which has worked out what is on what
        return self._scene

    def features(self) -> dict[str, Value]:
        now, world = time.monotonic(), self._world
        return {
            name: reading.value
            for name, reading in world.features.items()
            if reading.fixed or now - reading.at <= world.max_age
        }

    def _held(self) -> str | None:
        now = self._control.latest
        if self._has_let_go or not now.is_closed or now.grip == Grip.EMPTY:
            return None
        # A camera may lag, or lose sight of it. The fingers know better, where they can tell.
        name = self._taken[0] if self._taken else None
        if name in self._world.objects and (now.grip == Grip.GRASPED or name not in self._things):
            return name
        return self._at_tool()

    async def catch_up(self) -> None:
        """Waits a little, until what is in view has been seen again."""
        since = time.monotonic()
        while (waited := time.monotonic() - since) < CATCH_UP and any(
            waited <= age <= self._world.max_age for age in self._ages()
        ):
            await asyncio.sleep(POLL)

    def _ages(self) -> list[float]:
        now = time.monotonic()
        return [now - seen.at for seen in self._world.objects.values() if not seen.fixed]

    def _thing(self, name: str, pose: Array) -> Thing:
        """The same record for as long as it stays put, which keeps a long recording small."""
        old, seen, footprint = self._things.get(name), self._world.objects[name], None
        if seen.size:
            x, y, _ = poses.rotate(pose[3:], [1, 0, 0])
            yaw = TURN_JITTER * round(math.atan2(y, x) / TURN_JITTER)
            footprint = Footprint(seen.size[0], seen.size[1], yaw, seen.hollow)
        x, y, z = pose[:3].tolist()
        new = Thing((x, y, z), seen.attributes, footprint)
        is_same = old and (old.attributes, old.footprint) == (new.attributes, new.footprint)
        return old if old and is_same and math.dist(old.place, new.place) < JITTER else new

    def _at_tool(self) -> str | None:
        if not self._things:
            return None
        tool = self._kinematics.forward(self._control.latest.measured)[:3]
        away = np.linalg.norm([thing.place for thing in self._things.values()] - tool, axis=1)
        return list(self._things)[away.argmin()] if away.min() <= TOUCH else None

    def _note_grasp(self, grasp: Grasp) -> None:
        if grasp.stage in ("closed", "released"):
            self._taken, self._has_let_go = None, grasp.stage == "released"
            scene = self.observe()
            if grasp.stage == "closed" and (name := self._at_tool()):
                self._taken = name, scene.things[name]
