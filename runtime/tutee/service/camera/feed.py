"""Keeps the camera process told of the arm, and publishes what it sees as any client would."""

import logging
import time
from collections import Counter
from contextlib import suppress
from typing import Annotated, NamedTuple, TypeVar, cast

import numpy as np
from msgspec import Meta, Struct

from tutee.errors import InputError, TuteeError
from tutee.planning import Planner
from tutee.processes.supervisor import Supervisor
from tutee.protocol.methods import Access, method
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.storage import Storage
from tutee.vision import messages
from tutee.vision.messages import (
    Calibration,
    CameraProcessSettings,
    DoubtReport,
    Placement,
    Seen,
    Sightings,
    StoredView,
)
from tutee.vision.process_handler import CameraProcess

log = logging.getLogger(__name__)

ARM_PERIOD = 0.1  # seconds between two `ArmState`s
LOAD = 0.05  # metres round the tool, in which a closed gripper may hold something of no known size
CAMERA = "camera"  # the kind of its placement, and the key of that and of its source
SLOW = (
    "A frame took {:.1f} s, so things go stale between frames. Close other programs, or take "
    "things off the table."
)

T = TypeVar("T")
File = Annotated[bytes, Meta(max_length=16 << 20)]


class DoubtsSeen(NamedTuple):
    doubts: list[DoubtReport]


class CameraStatus(Struct):
    problem: str  # "" while all is well
    is_on: bool
    is_starting: bool
    size: tuple[int, int] | None
    frames: int
    seconds: float | None  # that the last frame took
    calibration: Calibration | None
    is_bumped: bool
    things: dict[str, int]  # the views of each
    knows_table: bool
    seen: list[Seen]


class CameraFeed:
    """Owns the camera process, its stored calibration and lessons, and what it last saw."""

    def __init__(
        self,
        settings: CameraProcessSettings,
        control: Control,
        executor: Executor,
        planner: Planner,
        surroundings: Surroundings,
        supervisor: Supervisor,
        storage: Storage,
        events: Events,
        background: Background,
    ) -> None:
        self.process = CameraProcess(supervisor, settings, self._configuration, self._receive)
        self._placements = storage.own.entries(CAMERA, Placement)  # trials share the room
        self._sources = storage.own.entries("camera_source", str)
        self._named_source = settings.camera.source
        self.lessons = storage.entries("view", StoredView)  # by a number that gives their order
        self._control, self._executor, self._planner = control, executor, planner
        self._surroundings, self._events = surroundings, events
        self._storage, self._background = storage.own, background
        self._last = Sightings(-np.inf, [], [])
        self._missing_since: dict[str, float] = {}
        self._is_outdated = False
        for entries in (self._placements, self._sources, self.lessons):
            entries.watch(lambda _: self.outdate())
        if self.source is not None:
            try:
                self.process.start()
            except TuteeError as error:
                log.warning("%s", error)

    @property
    def source(self) -> int | str | None:
        """The one in the settings, or else the one that was chosen."""
        return self._sources.get(CAMERA) if self._named_source is None else self._named_source

    async def choose(self, source: str | None) -> None:
        if source is not None:
            self.process.start()
        await self._storage.commit("", self._sources.edit(CAMERA, source, undoable=False))

    @property
    def _calibration(self) -> Calibration | None:
        return placement.calibration if (placement := self._placements.get(CAMERA)) else None

    async def place(self, placement: Placement) -> None:
        await self._storage.commit("", self._placements.edit(CAMERA, placement, undoable=False))

    def outdate(self) -> None:
        """The process is told all that is stored, before it is next asked anything."""
        self._is_outdated = True

    def update(self) -> None:
        if not self.process.is_started:
            return
        if self._is_outdated:
            self.process.configure()
        now, control = self._control.latest, self._control
        spheres = [*control.body.placed_spheres([*now.measured, now.opening]).values()]
        if now.is_closed:  # what it holds is not where the table would put it
            carried = self._surroundings.scene.carried
            radius = np.linalg.norm(carried.box.size) if carried else LOAD
            spheres.append(np.r_[self._planner.kinematics.forward(now.measured)[:3], radius][None])
        data = np.vstack(spheres).astype(np.float32).tobytes()
        self.process.send(messages.ArmState(data, control.appearance, time.monotonic()))

    async def ask(self, work: messages.Work, result: type[T]) -> T:
        self.process.start()
        self.update()
        return cast(T, await self.process.ask(work, result))

    @method("camera.status", Access.VIEW)
    def status(self) -> CameraStatus:
        """What the camera sees, what it has learned, and any problem that it has."""
        now, calibration = self.process.status, self._calibration
        tables = (each for each in self.lessons.values() if not each.name)
        is_fresh = time.monotonic() - self._last.at <= self._surroundings.world.max_age
        is_slow = (now.seconds or 0) > self._surroundings.world.max_age / 2
        return CameraStatus(
            now.problem or (SLOW.format(now.seconds) if is_slow else ""),
            self.process.is_started,
            self.process.is_started and self.process.is_starting(),
            now.size,
            now.frames,
            now.seconds,
            calibration,
            now.is_bumped,
            Counter(each.name for each in self.lessons.values() if each.name),
            any(each.calibration == calibration for each in tables),
            self._last.seen if is_fresh else [],
        )

    @method("camera.see", Access.SENSE)
    async def see(self, image: File, depth: File | None = None) -> list[Seen]:
        """Processes one JPEG or PNG image as if the camera had taken it, and returns the objects
        that it published. `depth` is a 16-bit PNG in millimetres, or the bytes of float32
        metres."""
        return await self.ask(messages.See(image, depth, time.monotonic()), list[Seen])

    @method("camera.picture")
    async def picture(self, marked: bool = False) -> bytes:
        """The last frame as JPEG, for operators only. If `marked`, it shows what was found."""
        return await self.ask(messages.GetPicture(marked), bytes)

    def _configuration(self) -> messages.Configure:
        self._is_outdated = False
        order = sorted(self.lessons, key=int)
        placement = self._placements.get(CAMERA)
        return messages.Configure(
            placement, self._last.seen, order, dict(self.lessons), self.source
        )

    def _receive(self, news: Sightings | Placement) -> None:
        if isinstance(news, Sightings):
            self._publish(news)
        elif news.calibration == self._calibration:
            self._background.start("Saving the camera's landmarks", self.place(news))

    def _publish(self, sightings: Sightings) -> None:
        surroundings, before, self._last = self._surroundings, self._last, sightings
        carried = surroundings.scene.carried
        for seen in sightings.seen:
            if not (seen.is_hidden and carried and carried.name == seen.name):
                with suppress(InputError):  # clients have filled the world
                    surroundings.publish(
                        seen.name,
                        seen.pose,
                        attributes=seen.attributes or None,
                        age=time.monotonic() - sightings.at,
                        size=seen.size,
                        hollow=seen.hollow,
                        symmetry=seen.symmetry,
                    )
        surroundings.world.note_frame((each.name for each in sightings.seen), sightings.at)
        self._forget_missing(before, sightings)
        self._events.publish(DoubtsSeen(sightings.doubts))

    def _forget_missing(self, before: Sightings, now: Sightings) -> None:
        """A stale thing would stay in the arm's way. But a run may need to know where it was."""
        surroundings, seen = self._surroundings, {each.name for each in now.seen}
        missing = {each.name: now.at for each in before.seen} | self._missing_since
        self._missing_since = {name: at for name, at in missing.items() if name not in seen}
        if not (self._executor.current or self._executor.paused or surroundings.scene.carried):
            for name, since in list(self._missing_since.items()):
                if now.at - since > messages.FORGET_AFTER:
                    del self._missing_since[name]
                    if name in surroundings.world.objects:
                        surroundings.forget(name)
