"""Recording a demonstration. It goes to disk as it is made, so a crash loses under a second."""

import asyncio
import logging
import time
from itertools import count

import numpy as np
from msgspec import Struct, field

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.formats.packed import pack_view
from tutee.motion import POSE_NAMES, Trajectory
from tutee.protocol import MAX_SAMPLES
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Text
from tutee.service.arm.control import Control
from tutee.service.arm.gripper import Gripper
from tutee.service.arm.state import Ticks
from tutee.service.arm.surroundings import ObjectSeen, Surroundings
from tutee.service.core.autosave import Autosave
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.names import check_plain
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.skills.fitting import Demo
from tutee.service.skills.library import SkillLibrary, Taught
from tutee.store import Edit

log = logging.getLogger(__name__)

SAVE_EVERY = 0.4  # seconds
HEAD = "head"
FULL = f"It ended by itself at {MAX_SAMPLES} samples."


class Head(Struct, kw_only=True):
    """All of a recording but its rows, which are: time, gripper, positions, effort."""

    names: list[str]
    robot: str
    teacher: str
    objects: dict[str, list[float]]
    source: str | None  # the tracked object that is recorded in place of the arm
    at: float = field(default_factory=time.time)
    keyframes: list[float] = []
    grasped: bool | None = None


class RecordingStatus(Broadcast):
    topic = "recording"
    state: str  # "none", "on", or "ended" while it waits for a name
    samples: int = 0
    problem: str = ""


class Take:
    def __init__(self, head: Head) -> None:
        self.head = head
        self.blocks: list[Array] = []
        self.saved = 0  # of the blocks
        self.progress = RecordingStatus("on")

    def add(self, rows: Array) -> None:
        self.blocks.append(rows[: MAX_SAMPLES - self.progress.samples])
        self.progress.samples += len(self.blocks[-1])

    def demo(self) -> Demo:
        head, width = self.head, len(self.head.names)
        if not self.progress.samples:
            raise InputError("Nothing has been recorded yet.", "no_motion")
        rows = np.concatenate(self.blocks)
        gripper, positions, effort = rows[:, 1], rows[:, 2 : 2 + width], rows[:, 2 + width :]
        trajectory = Trajectory(
            rows[:, 0] - rows[0, 0],
            positions,
            head.names,
            gripper=None if np.isnan(gripper).all() else gripper,
            effort=None if np.isnan(effort).all() else effort,
            objects=head.objects,
            keyframes=[max(0, at - rows[0, 0]) for at in head.keyframes],
        )
        return Demo(
            trajectory=pack_view(trajectory),
            robot=head.robot,
            teacher=head.teacher,
            at=head.at,
            grasped=head.grasped,
        )


def rows_of(ticks: Ticks) -> Array:
    # A gripper that has closed on something reads as ajar, and would play back with no force.
    gripper = np.where(np.isnan(ticks.gripper_command), ticks.gripper, ticks.gripper_command)
    return np.column_stack([ticks.time, gripper, ticks.measured, ticks.effort])


class Recorder:
    def __init__(
        self,
        control: Control,
        gripper: Gripper,
        surroundings: Surroundings,
        library: SkillLibrary,
        storage: Storage,
        teachers: Teachers,
        events: Events,
        background: Background,
    ) -> None:
        self._control, self._surroundings = control, surroundings
        self._library, self._storage, self._events = library, storage, events
        self._gripper, self._teachers = gripper, teachers
        self._head = storage.entries("draft", Head)
        self._rows = storage.entries("draft rows", bytes)
        self._take: Take | None = None
        self._autosave = Autosave("The recording", SAVE_EVERY, self._save)
        events.subscribe(Ticks, self._add_ticks)
        events.subscribe(ObjectSeen, self._add_sighting)
        background.on_close(self._autosave.close)

    @property
    def progress(self) -> RecordingStatus:
        return self._take.progress if self._take else RecordingStatus("none")

    @method("record.start")
    def start(self, teacher: Text = "", source: Name | None = None) -> None:
        """Records the arm, however it is moved; or, with `source`, a tracked hand or object."""
        if self._take:
            raise TuteeError(
                "recording", "There is a recording already. Finish it with a name, or cancel it."
            )
        check_plain(teacher)
        if source:
            self._surroundings.locate(source)
        robot = self._control.robot
        objects = self._surroundings.snapshot().objects
        head = Head(
            names=list(POSE_NAMES) if source else robot.joints,
            robot="" if source else robot.identity,
            teacher=teacher or self._teachers.current,
            objects={name: pose.tolist() for name, pose in objects.items() if name != source},
            source=source,
        )
        self._take = Take(head)
        self._announce()

    @method("record.keyframe")
    def keyframe(self) -> None:
        """Marks the present pose. A recording with keyframes plays straight through those."""
        take = self._current()
        if take.progress.state != "on":
            raise TuteeError("not_recording", "The recording has ended. Name it, or cancel it.")
        take.head.keyframes.append(time.monotonic())

    @method("record.end")
    def end(self) -> None:
        """Stops sampling. The recording waits for `record.finish` or `record.cancel`."""
        self._current().progress.state = "ended"
        self._announce()

    @method("record.finish")
    async def finish(self, skill: Name, replace: bool = False) -> Taught:
        """Adds the recording to a skill, and refits that. If this fails, the recording is kept."""
        self.end()
        async with self._autosave.lock:
            demo = await asyncio.to_thread(self._current().demo)
            taught = await self._library.add(skill, [demo], *self._erasure(), replace=replace)
            self._take = None
        self._announce()
        return taught

    @method("record.cancel")
    async def cancel(self) -> None:
        """Throws the recording away."""
        async with self._autosave.lock:
            self._current()
            await self._storage.commit("", *self._erasure())
            self._take = None
        self._announce()

    async def _save(self) -> None:
        take = self._take
        if not take or take.saved == len(take.blocks):
            return
        block = np.concatenate(take.blocks[take.saved :])
        take.blocks[take.saved :] = [block]
        edits = (
            self._head.edit(HEAD, take.head, undoable=False),
            self._rows.edit(f"{take.saved:08}", block.astype("<f8").tobytes(), undoable=False),
        )
        try:
            await self._storage.commit("", *edits)
        except TuteeError as error:
            take.progress.problem = str(error)
            raise
        take.saved += 1
        take.progress.problem = FULL if take.progress.samples == MAX_SAMPLES else ""

    async def recover(self) -> None:
        """Turns a recording that was cut off into a skill called "recovered"."""
        if HEAD not in self._head:
            return
        take = self._take = Take(self._head[HEAD])
        width = 2 + 2 * len(take.head.names)
        for key in sorted(self._rows):
            take.add(np.frombuffer(self._rows[key], "<f8").reshape(-1, width))
        take.saved = len(take.blocks)
        names = ("recovered" if n == 1 else f"recovered {n}" for n in count(1))
        try:
            taught = await self.finish(next(filter(self._library.names.is_free, names)))
            log.warning("A recording was cut off. It is now the skill %r", taught.skill)
        except TuteeError as error:
            if error.code == "no_motion":
                await self.cancel()
            else:
                take.progress.problem = f"It was cut off by a restart, and cannot be used: {error}"

    def _current(self) -> Take:
        if not self._take:
            raise TuteeError("not_recording", "Nothing is being recorded. Start recording first.")
        return self._take

    def _erasure(self) -> list[Edit]:
        return [
            entries.edit(key, None, undoable=False)
            for entries in (self._head, self._rows)
            for key in entries
        ]

    def _add_ticks(self, ticks: Ticks) -> None:
        if (take := self._take) and take.progress.state == "on" and not take.head.source:
            self._add(take, rows_of(ticks))
            if (stage := self._gripper.stage) in ("grasped", "empty"):
                take.head.grasped = take.head.grasped or stage == "grasped"

    def _add_sighting(self, seen: ObjectSeen) -> None:
        if (take := self._take) and take.progress.state == "on" and take.head.source == seen.name:
            no_effort = [np.nan] * len(seen.pose)
            self._add(take, np.array([[time.monotonic(), np.nan, *seen.pose, *no_effort]]))

    def _add(self, take: Take, rows: Array) -> None:
        take.add(rows)
        self._autosave.mark()
        if take.progress.samples == MAX_SAMPLES:
            take.progress.problem = FULL
            self.end()

    def _announce(self) -> None:
        self._events.publish(self.progress)
