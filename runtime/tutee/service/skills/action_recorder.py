"""Records each action of the arm, commanded or guided, with the world before and after it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import numpy as np
from msgspec import Struct

from tutee._native.state_machine import State
from tutee.errors import InputError, TuteeError
from tutee.motion import Trajectory
from tutee.planning import Planner
from tutee.plans import steps as s
from tutee.plans.action_recognition import recognise_actions
from tutee.plans.learning import MAX_EVENTS
from tutee.plans.situation import Event, Pause, Situation
from tutee.plans.waits import PauseTracker
from tutee.service.arm.moves import PlaceReached
from tutee.service.arm.state import Ticks
from tutee.service.core.events import Events
from tutee.service.skills.affordances import AffordanceMemory
from tutee.service.skills.invocation import SkillInvocation
from tutee.service.skills.preparation import as_tool_poses
from tutee.service.skills.recorder import rows_of
from tutee.service.skills.relative_motions import RelativeMotions
from tutee.service.skills.situation_observer import SituationObserver

RATE = 100  # rows a second, while the arm is guided
LOOK_EVERY = 0.05  # seconds, meanwhile
MAX_RECORDS = 20_000  # a quarter of an hour of guiding
BREAK = 0.5  # seconds without a row that end a stretch of guiding


class ActionRecord(Struct, omit_defaults=True):
    """An action, or a moment of guiding. `scene` is the world before the one, or at the other."""

    at: float
    scene: Situation
    action: s.Action | None = None
    after: Situation | None = None  # None: as the next record finds it
    rows: bytes = b""  # time, gripper and positions, as little-endian float64
    pause: Pause = Pause()  # before the action


Transcript = Sequence[ActionRecord]


class ActionRecorder:
    """Owns the open transcripts, and adds to each. Every aimed skill also teaches affordances."""

    def __init__(
        self,
        planner: Planner,
        observer: SituationObserver,
        relative_motions: RelativeMotions,
        affordances: AffordanceMemory,
        events: Events,
    ) -> None:
        self._planner, self._observer, self._events = planner, observer, events
        self._relative_motions, self._affordances = relative_motions, affordances
        self._transcripts: list[list[ActionRecord]] = []
        self._rows: list[np.ndarray] = []
        self._looked_at, self._gripper = 0.0, math.nan
        self._pause = PauseTracker(time.monotonic(), {})
        self._is_moving = False
        self._set_off_at: float | None = None  # of the last motion since the pause began
        events.subscribe(Ticks, self._watch)
        events.subscribe(PlaceReached, lambda reached: self.record(s.GoTo(reached.place)))

    def start(self, earlier: Transcript = ()) -> Transcript:
        """A transcript that grows until it is given to `stop`."""
        self._begin_pause()
        self._transcripts.append(list(earlier))
        return self._transcripts[-1]

    def stop(self, transcript: Transcript) -> None:
        self._transcripts = [each for each in self._transcripts if each is not transcript]
        if not self._transcripts:
            self._rows = []  # or they would begin the next transcript

    @asynccontextmanager
    async def recording(self, invocations: list[SkillInvocation]) -> AsyncIterator[None]:
        """Goes around each motion that plays."""
        target = invocations[-1].request.at or next(iter(invocations[-1].targets), None)
        if not target and not self._transcripts:
            yield
            return
        before, pause = self._observer.observe(), self._pause_until(time.monotonic())
        *firsts, last = (
            s.Run(each.version.name, each.request.speed, 1, target) for each in invocations
        )
        try:
            yield
        except TuteeError as error:
            if error.code == "missed_grasp":
                await self._affordances.learn_from([Event(last, before, before)])
            raise
        await self._observer.catch_up()
        after = self._observer.observe()
        for action in firsts:
            self._add(ActionRecord(time.monotonic(), before, action, before, pause=pause))
            pause = Pause()
        self._add(ActionRecord(time.monotonic(), before, last, after, pause=pause))
        await self._affordances.learn_from([Event(last, before, after)])

    def record(self, action: s.Action) -> None:
        """An action that is no skill. One that moves the arm is recorded as it arrives."""
        if self._transcripts:
            now, scene = time.monotonic(), self._observer.observe()
            has_moved = isinstance(action, s.GoTo | s.Move | s.Touch)
            pause = self._pause_until(self._set_off_at or now if has_moved else now)
            after = scene if isinstance(action, s.Wait | s.SetSignal) else None
            self._add(ActionRecord(now, scene, action, after, pause=pause))

    def _pause_until(self, at: float) -> Pause:
        self._pause.see(at, self._observer.features())
        return self._pause.until(at)

    def _begin_pause(self) -> None:
        self._pause = PauseTracker(time.monotonic(), self._observer.features())
        self._set_off_at = None

    async def events(self, transcript: Transcript) -> list[Event]:
        """What was done: as commanded, or as recognised where the arm was guided."""
        if len(transcript) >= MAX_RECORDS:
            raise InputError("That demonstration is too long. Show it in parts.", "too_large")
        await self._observer.catch_up()
        records = [*transcript, ActionRecord(time.monotonic(), self._observer.observe())]
        events: list[Event] = []
        stretch: list[ActionRecord] = []
        for index, record in enumerate(records):
            if stretch and (not record.rows or abs(record.at - stretch[-1].at) > BREAK):
                events += await self._recognised(
                    [*stretch, ActionRecord(stretch[-1].at, record.scene)]
                )
                stretch = []
            if record.rows:
                stretch.append(record)
            elif record.action:
                after = record.after or records[index + 1].scene
                events.append(Event(record.action, record.scene, after, record.pause))
        if len(events) > MAX_EVENTS:
            raise InputError(f"That is over {MAX_EVENTS} steps. Show it in parts.", "too_large")
        return events

    async def _recognised(self, stretch: list[ActionRecord]) -> list[Event]:
        joints = self._planner.robot.joints
        rows = np.frombuffer(b"".join(n.rows for n in stretch), "<f8").reshape(-1, 2 + len(joints))
        if rows[-1, 0] - rows[0, 0] < BREAK:
            return []
        shown = Trajectory(rows[:, 0], rows[:, 2:], joints, gripper=rows[:, 1])
        scenes = [(record.at, record.scene) for record in stretch]
        skills = await self._relative_motions.known_skills()
        events = await asyncio.to_thread(
            lambda: recognise_actions(shown, as_tool_poses(shown, self._planner), scenes, skills)
        )
        await self._affordances.learn_from(events)
        return events

    def _add(self, record: ActionRecord) -> None:
        self._begin_pause()
        for transcript in self._transcripts:
            if len(transcript) < MAX_RECORDS:
                transcript.append(record)
                self._events.publish(record)

    def _watch(self, ticks: Ticks) -> None:
        now = float(ticks.time[-1])
        was, self._gripper = self._gripper, float(ticks.gripper_command[-1])
        if not self._transcripts:
            return
        self._pause.see(now, self._observer.features())
        if ticks.moving.any() and not self._is_moving:
            self._set_off_at = now
        self._is_moving = bool(ticks.moving[-1])
        is_new = math.isfinite(self._gripper) and self._gripper != was
        if is_new and (ticks.state == State.HOLDING).all():
            self.record(s.Gripper(self._gripper))
        if len(guided := ticks[ticks.state == State.GUIDING]):
            joints = len(self._planner.robot.joints)
            self._rows.append(rows_of(guided)[:, : 2 + joints])
        if self._rows and (now - self._looked_at > LOOK_EVERY or not len(guided)):
            every = max(1, round(self._planner.robot.rate_hz / RATE))
            rows = np.concatenate(self._rows)[::every].astype("<f8").tobytes()
            self._looked_at, self._rows = now, []
            self._add(ActionRecord(self._looked_at, self._observer.observe(), rows=rows))
