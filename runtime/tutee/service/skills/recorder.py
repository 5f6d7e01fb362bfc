"""Recording a demonstration. It goes to disk as it is made, so a crash loses under a second."""

import asyncio
import logging
import time
from itertools import count

import numpy as np
from msgspec import Struct, field

from tutee._native.state_machine import State
from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.formats.skill_file import EffortSource
from tutee.formats.trajectory_bytes import pack_view
from tutee.motion import POSE_NAMES, ObjectShape, Trajectory
from tutee.planning import Planner
from tutee.planning.collision import Circumstances
from tutee.planning.taught_contacts import touches
from tutee.protocol import MAX_SAMPLES
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Text
from tutee.service.arm.control import Control
from tutee.service.arm.gripper import Gripper
from tutee.service.arm.state import Ticks
from tutee.service.arm.streaming import Showing
from tutee.service.arm.surroundings import ObjectSeen, Surroundings
from tutee.service.core.autosave import Autosave
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.names import check_plain
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.skills.library import SkillLibrary, SkillTaught
from tutee.service.skills.records import Demo
from tutee.service.skills.sightings import SightingLog
from tutee.store import Edit
from tutee.world.objects import MAX_ENTRIES

log = logging.getLogger(__name__)

SAVE_EVERY = 0.4  # seconds
HEADER = "head"
FULL = f"It ended by itself at {MAX_SAMPLES} samples."


class RecordingHeader(Struct, kw_only=True):
    """All of a recording but its rows, which are: time, gripper, positions, effort."""

    names: list[str]
    robot: str
    teacher: str
    objects: dict[str, list[float]]  # each as it was first seen, in the order of their numbers
    shapes: dict[str, ObjectShape] = {}
    source: str | None  # the tracked object that is recorded in place of the arm
    at: float = field(default_factory=time.time)
    keyframes: list[float] = []
    grasped: bool | None = None
    effort: EffortSource = "unchecked"


class RecordingStatus(Broadcast):
    topic = "recording"
    state: str  # "none", "on", or "ended" while it waits for a name
    samples: int = 0
    problem: str = ""


class OpenRecording:
    """Owns the rows and sightings recorded so far, and how many are on disk."""

    def __init__(self, header: RecordingHeader, given: Circumstances | None = None) -> None:
        self.header = header
        self.given = given  # in which the arm began; unknown after a restart
        self.blocks: list[Array] = []
        self.saved = 0  # of the blocks
        self.sightings = SightingLog()
        self.progress = RecordingStatus("on")

    def add(self, rows: Array) -> None:
        self.blocks.append(rows[: MAX_SAMPLES - self.progress.samples])
        self.progress.samples += len(self.blocks[-1])

    def demo(self, planner: Planner) -> Demo:
        header, width = self.header, len(self.header.names)
        if not self.progress.samples:
            raise InputError("Nothing has been recorded yet.", "no_motion")
        rows = np.concatenate(self.blocks)
        gripper, positions, effort = rows[:, 1], rows[:, 2 : 2 + width], rows[:, 2 + width :]
        trajectory = Trajectory(
            rows[:, 0] - rows[0, 0],
            positions,
            header.names,
            gripper=None if np.isnan(gripper).all() else gripper,
            effort=None if np.isnan(effort).all() else effort,
            objects=header.objects,
            tracks=self.sightings.tracks(list(header.objects), rows[:, 0]),
            shapes=header.shapes,
            keyframes=[max(0, at - rows[0, 0]) for at in header.keyframes],
        )
        return Demo(
            trajectory=pack_view(trajectory),
            robot=header.robot,
            teacher=header.teacher,
            at=header.at,
            grasped=header.grasped,
            touched=touches(planner, positions, gripper, self.given) if self.given else None,
            effort=header.effort,
        )


def rows_of(ticks: Ticks, sags: bool = False) -> Array:
    # A gripper that has closed on something reads as ajar, and would play back with no force.
    gripper = np.where(np.isnan(ticks.gripper_command), ticks.gripper, ticks.gripper_command)
    # An arm that sags gets back to where it was only by the command that took it there.
    is_driven = sags & np.isin(ticks.state, (State.HOLDING, State.MOVING))
    positions = np.where(is_driven[:, None], ticks.commanded, ticks.measured)
    return np.column_stack([ticks.time, gripper, positions, ticks.effort])


class Recorder:
    """Owns the one recording, from `start` until `finish` or `cancel`, and its copy on disk."""

    def __init__(
        self,
        control: Control,
        gripper: Gripper,
        planner: Planner,
        surroundings: Surroundings,
        library: SkillLibrary,
        storage: Storage,
        teachers: Teachers,
        events: Events,
        background: Background,
    ) -> None:
        self._control, self._surroundings = control, surroundings
        self._library, self._storage, self._events = library, storage, events
        self._gripper, self._planner, self._teachers = gripper, planner, teachers
        self._header = storage.entries("draft", RecordingHeader)
        self._rows = storage.entries("draft rows", bytes)
        self._sightings = storage.entries("draft sightings", bytes)
        self._recording: OpenRecording | None = None
        self._autosave = Autosave("The recording", SAVE_EVERY, self._save)
        events.subscribe(Ticks, self._add_ticks)
        events.subscribe(ObjectSeen, self._add_sighting)
        background.on_close(self._autosave.close)

    @property
    def progress(self) -> RecordingStatus:
        return self._recording.progress if self._recording else RecordingStatus("none")

    @method("record.start")
    def start(self, teacher: Text = "", source: Name | None = None) -> None:
        """Starts recording the arm, however it is moved. With `source`, it records that tracked
        hand or object instead."""
        if self._recording:
            raise TuteeError(
                "recording", "There is a recording already. Finish it with a name, or cancel it."
            )
        check_plain(teacher)
        if source:
            self._surroundings.locate(source)
        robot = self._control.robot
        header = RecordingHeader(
            names=list(POSE_NAMES) if source else robot.joints,
            robot="" if source else robot.identity,
            teacher=teacher or self._teachers.current,
            objects={},
            source=source,
            effort="sensed" if robot.effort_teaches else "rough",
        )
        given = Circumstances(self._surroundings.scene, self._control.latest.opening)
        self._recording = OpenRecording(header, None if source else given)
        for name, pose in self._surroundings.snapshot().objects.items():
            if name != source:
                self._track(self._recording, name, pose)
        if not source:
            self._note_load(header)
        self._announce()

    @method("record.keyframe")
    def keyframe(self) -> None:
        """Marks the present pose. A recording with keyframes plays straight through those."""
        recording = self._current()
        if recording.progress.state != "on":
            raise TuteeError("not_recording", "The recording has ended. Name it, or cancel it.")
        recording.header.keyframes.append(time.monotonic())

    @method("record.end")
    def end(self) -> None:
        """Stops sampling. The recording waits for `record.finish` or `record.cancel`."""
        self._current().progress.state = "ended"
        self._announce()

    @method("record.finish")
    async def finish(self, skill: Name, replace: bool = False) -> SkillTaught:
        """Adds the recording to a skill, and refits that. If this fails, the recording is kept."""
        self.end()
        async with self._autosave.lock:
            demo = await asyncio.to_thread(self._current().demo, self._planner)
            taught = await self._library.add(skill, [demo], *self._removal(), replace=replace)
            self._recording = None
        self._announce()
        return taught

    @method("record.cancel")
    async def cancel(self) -> None:
        """Throws the recording away."""
        async with self._autosave.lock:
            self._current()
            await self._storage.commit("", *self._removal())
            self._recording = None
        self._announce()

    async def _save(self) -> None:
        recording = self._recording
        if not recording or recording.saved == len(recording.blocks):
            return
        block = np.concatenate(recording.blocks[recording.saved :])
        recording.blocks[recording.saved :] = [block]
        key, sightings = f"{recording.saved:08}", recording.sightings.unsaved()
        edits = [
            self._header.edit(HEADER, recording.header, undoable=False),
            self._rows.edit(key, block.astype("<f8").tobytes(), undoable=False),
        ]
        if len(sightings):
            edits.append(self._sightings.edit(key, sightings.tobytes(), undoable=False))
        try:
            await self._storage.commit("", *edits)
        except TuteeError as error:
            recording.progress.problem = str(error)
            raise
        recording.saved += 1
        recording.sightings.saved += len(sightings)
        recording.progress.problem = FULL if recording.progress.samples == MAX_SAMPLES else ""

    async def recover(self) -> None:
        """Turns a recording that was cut off into a skill called "recovered"."""
        if HEADER not in self._header:
            return
        recording = self._recording = OpenRecording(self._header[HEADER])
        width = 2 + 2 * len(recording.header.names)
        for key in sorted(self._rows):
            recording.add(np.frombuffer(self._rows[key], "<f8").reshape(-1, width))
        recording.saved = len(recording.blocks)
        recording.sightings = SightingLog(
            b"".join(self._sightings[k] for k in sorted(self._sightings))
        )
        names = ("recovered" if n == 1 else f"recovered {n}" for n in count(1))
        try:
            taught = await self.finish(next(filter(self._library.names.is_free, names)))
            log.warning("A recording was cut off. It is now the skill %r", taught.skill)
        except TuteeError as error:
            if error.code == "no_motion":
                await self.cancel()
            else:
                recording.progress.problem = (
                    f"It was cut off by a restart, and cannot be used: {error}"
                )

    def _current(self) -> OpenRecording:
        if not self._recording:
            raise TuteeError("not_recording", "Nothing is being recorded. Start recording first.")
        return self._recording

    def _removal(self) -> list[Edit]:
        return [
            entries.edit(key, None, undoable=False)
            for entries in (self._header, self._rows, self._sightings)
            for key in entries
        ]

    def _add_ticks(self, ticks: Ticks) -> None:
        if (
            (recording := self._recording)
            and recording.progress.state == "on"
            and not recording.header.source
        ):
            self._add(recording, rows_of(ticks, self._control.robot.sag > 0))
            if recording.header.effort == "sensed" and (ticks.state == State.GUIDING).any():
                recording.header.effort = "guided"
            if (stage := self._gripper.stage) in ("grasped", "empty"):
                recording.header.grasped = recording.header.grasped or stage == "grasped"

    def _note_load(self, header: RecordingHeader) -> None:
        """The hand hides what it holds. Its first pose must not be where it is seen once let go."""
        carried, surroundings = self._surroundings.scene.carried, self._surroundings
        if carried and carried.name not in header.objects and len(header.objects) < MAX_ENTRIES:
            placed = self._planner.collisions.carrying.released(
                surroundings.scene, self._control.latest.measured
            )
            header.objects[carried.name] = list(placed.objects[carried.name].pose)
            header.shapes[carried.name] = ObjectShape.of(surroundings.world.objects[carried.name])

    def _add_sighting(self, seen: ObjectSeen) -> None:
        if not (recording := self._recording) or recording.progress.state != "on":
            return
        if seen.name != recording.header.source:
            self._track(recording, seen.name, seen.pose)
        else:
            no_effort = [np.nan] * len(seen.pose)
            self._add(recording, np.array([[time.monotonic(), np.nan, *seen.pose, *no_effort]]))

    def _track(self, recording: OpenRecording, name: str, pose: Array) -> None:
        header, world = recording.header, self._surroundings.world
        if name not in header.objects and len(header.objects) >= MAX_ENTRIES:
            return
        seen = world.objects[name]
        header.objects.setdefault(name, pose.tolist())
        if seen.size or seen.symmetry != 1:
            header.shapes[name] = ObjectShape.of(seen)
        lasts = np.inf if seen.fixed else world.max_age
        recording.sightings.add(list(header.objects).index(name), seen.at, lasts, pose)

    def _add(self, recording: OpenRecording, rows: Array) -> None:
        recording.add(rows)
        self._autosave.mark()
        if recording.progress.samples == MAX_SAMPLES:
            recording.progress.problem = FULL
            self.end()

    def _announce(self) -> None:
        self._events.publish(Showing(self.progress.state == "on"))
        self._events.publish(self.progress)
