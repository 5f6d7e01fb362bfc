"""Sees what is done with the arm, by whomever, and what comes of it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np
from msgspec import Struct, structs

from tutee._native.machine import State
from tutee.errors import InputError, TuteeError
from tutee.motion import Trajectory
from tutee.planning import Planner
from tutee.plans import steps as s
from tutee.plans.action_recognition import recognise_actions
from tutee.plans.affordances import (
    REMEMBERED,
    Affordances,
    AffordanceTrial,
    TargetFeatures,
    trial_of,
)
from tutee.plans.learning import MOST_EVENTS
from tutee.plans.situation import Event, Situation
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.arm.moves import PlaceReached
from tutee.service.arm.state import Ticks
from tutee.service.core.events import Events
from tutee.service.core.storage import Storage
from tutee.service.skills.anchoring import Anchoring
from tutee.service.skills.fitting import as_pose
from tutee.service.skills.invocation import SkillInvocation
from tutee.service.skills.library import SkillLibrary
from tutee.service.skills.recording import rows_of
from tutee.service.skills.situations import Situations

RATE = 100  # rows a second, while the arm is guided
LOOK_EVERY = 0.05  # seconds, meanwhile
MOST_NOTES = 20_000  # a quarter of an hour of guiding
BREAK = 0.5  # seconds without a row that end a stretch of guiding


class Note(Struct, omit_defaults=True):
    """An action, or a moment of guiding. `scene` is the world before the one, or at the other."""

    at: float
    scene: Situation
    action: s.Action | None = None
    after: Situation | None = None  # None: as the next note finds it
    rows: bytes = b""  # time, gripper and positions, as little-endian float64


class Experience(Struct):
    trials: list[AffordanceTrial]


class ActionRecorder:
    """Adds notes to each list in `transcripts`, and learns affordances from every aimed skill."""

    def __init__(
        self,
        planner: Planner,
        situations: Situations,
        anchoring: Anchoring,
        library: SkillLibrary,
        storage: Storage,
        events: Events,
    ) -> None:
        self.transcripts: dict[str, list[Note]] = {}
        self._planner, self._events = planner, events
        self._situations, self._anchoring = situations, anchoring
        self._skills, self._storage = library.entries, storage
        self._experience = storage.entries("trials", Experience)  # by version
        self._rows: list[np.ndarray] = []
        self._looked_at, self._gripper = 0.0, math.nan
        events.subscribe(Ticks, self._watch)
        events.subscribe(PlaceReached, lambda reached: self.note(s.GoTo(reached.place)))

    @asynccontextmanager
    async def recording(self, invocations: list[SkillInvocation]) -> AsyncIterator[None]:
        """Goes around each motion that plays."""
        target = invocations[-1].request.at or next(iter(invocations[-1].targets.values()), None)
        if not target and not self.transcripts:
            yield
            return
        before = self._situations.observe()
        *firsts, last = (
            s.Run(each.version.name, each.request.speed, 1, target) for each in invocations
        )
        try:
            yield
        except TuteeError as error:
            if error.code == "missed_grasp":
                await self._learn_from([Event(last, before, before)])
            raise
        await self._situations.catch_up()
        after = self._situations.observe()
        for action in firsts:
            self._add(Note(time.monotonic(), before, action, before))
        self._add(Note(time.monotonic(), before, last, after))
        await self._learn_from([Event(last, before, after)])

    def note(self, action: s.Action) -> None:
        if self.transcripts:
            self._add(Note(time.monotonic(), self._situations.observe(), action))

    async def events(self, transcript: list[Note]) -> list[Event]:
        """What was done: as commanded, or as recognised where the arm was guided."""
        if len(transcript) >= MOST_NOTES:
            raise InputError("That demonstration is too long. Show it in parts.", "too_large")
        await self._situations.catch_up()
        notes = [*transcript, Note(time.monotonic(), self._situations.observe())]
        events: list[Event] = []
        stretch: list[Note] = []
        for index, note in enumerate(notes):
            if stretch and (not note.rows or abs(note.at - stretch[-1].at) > BREAK):
                events += await self._recognised([*stretch, Note(stretch[-1].at, note.scene)])
                stretch = []
            if note.rows:
                stretch.append(note)
            elif note.action:
                after = note.after or notes[index + 1].scene
                events.append(Event(note.action, note.scene, after))
        if len(events) > MOST_EVENTS:
            raise InputError(f"That is over {MOST_EVENTS} steps. Show it in parts.", "too_large")
        return events

    async def affordances(self, with_demonstrations: bool = True) -> Affordances:
        trials = [trial for name in self._skills for trial in self._trials(name)]
        known = await self._anchoring.relative_motions() if with_demonstrations else {}
        shown = (relative.trial(name) for name, relative in known.items())
        return Affordances([*filter(None, shown), *trials])

    @method("affordance.predict", Access.VIEW)
    async def predict(self, at: Name) -> dict[str, dict[str, float]]:
        """For each skill that has been aimed at objects, how likely each effect is on this one."""
        affordances, scene = await self.affordances(), self._situations.observe()
        if at not in scene.things:
            raise InputError(f"No object called {at} is in view.", "missing_object")
        chances = {
            name: affordances.predict(name, TargetFeatures.of(scene, at)) for name in self._skills
        }
        return {name: effects for name, effects in chances.items() if effects}

    def _trials(self, skill: str) -> list[AffordanceTrial]:
        """They belong to a version: a renamed skill keeps them, and one taught again does not."""
        known = self._experience.get(str(self._skills[skill].version), Experience([]))
        return [t if t.action == skill else structs.replace(t, action=skill) for t in known.trials]

    async def _learn_from(self, events: list[Event]) -> None:
        trials = [t for t in map(trial_of, events) if t and t.action in self._skills]
        edits = []
        for name in {trial.action for trial in trials}:
            kept = [*self._trials(name), *(t for t in trials if t.action == name)][-REMEMBERED:]
            key = str(self._skills[name].version)
            edits.append(self._experience.edit(key, Experience(kept), undoable=False))
        await self._storage.note(*edits)

    async def _recognised(self, stretch: list[Note]) -> list[Event]:
        joints = self._planner.robot.joints
        rows = np.frombuffer(b"".join(n.rows for n in stretch), "<f8").reshape(-1, 2 + len(joints))
        if rows[-1, 0] - rows[0, 0] < BREAK:
            return []
        shown = Trajectory(rows[:, 0], rows[:, 2:], joints, gripper=rows[:, 1])
        scenes = [(note.at, note.scene) for note in stretch]
        skills = await self._anchoring.skills()
        events = await asyncio.to_thread(
            lambda: recognise_actions(shown, as_pose(shown, self._planner), scenes, skills)
        )
        await self._learn_from(events)
        return events

    def _add(self, note: Note) -> None:
        for transcript in self.transcripts.values():
            if len(transcript) < MOST_NOTES:
                transcript.append(note)
                self._events.publish(note)

    def _watch(self, ticks: Ticks) -> None:
        now = float(ticks.time[-1])
        was, self._gripper = self._gripper, float(ticks.gripper_command[-1])
        if not self.transcripts:
            return
        is_new = math.isfinite(self._gripper) and self._gripper != was
        if is_new and (ticks.state == State.HOLDING).all():
            self.note(s.Gripper(self._gripper))
        if len(guided := ticks[ticks.state == State.GUIDING]):
            joints = len(self._planner.robot.joints)
            self._rows.append(rows_of(guided)[:, : 2 + joints])
        if self._rows and (now - self._looked_at > LOOK_EVERY or not len(guided)):
            every = max(1, round(self._planner.robot.rate_hz / RATE))
            rows = np.concatenate(self._rows)[::every].astype("<f8").tobytes()
            self._looked_at, self._rows = now, []
            self._add(Note(self._looked_at, self._situations.observe(), rows=rows))
