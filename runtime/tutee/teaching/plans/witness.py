"""Sees what is done with the arm, by whomever, and what comes of it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import numpy as np
from msgspec import Struct, structs

from tutee._native.machine import State
from tutee.control.handle import Ticks
from tutee.errors import InputError, TuteeError
from tutee.motion import Trajectory
from tutee.plans import steps as s
from tutee.plans.affordances import REMEMBERED, Affordances, Case, Trial, trial_of
from tutee.plans.learning import MOST_EVENTS
from tutee.plans.reading import events_in
from tutee.plans.situation import Event, Situation
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.teaching.archive import Archive
from tutee.teaching.casting import Cast
from tutee.teaching.lessons import as_pose
from tutee.teaching.performance import Stage
from tutee.teaching.plans.anchoring import Anchoring
from tutee.teaching.plans.senses import Senses
from tutee.teaching.recording import rows_of
from tutee.teaching.repertoire import Repertoire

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
    trials: list[Trial]


class Witness:
    """Adds notes to each list in `transcripts`, and learns affordances from every aimed skill."""

    def __init__(
        self,
        stage: Stage,
        senses: Senses,
        anchoring: Anchoring,
        repertoire: Repertoire,
        archive: Archive,
    ) -> None:
        self.transcripts: dict[str, list[Note]] = {}
        self.on_note: list[Callable[[], None]] = []
        self._control, self._planner = stage.control, stage.planner
        self._senses, self._anchoring = senses, anchoring
        self._skills, self._archive = repertoire.shelf, archive
        self._experience = archive.shelf("trials", Experience)  # by version
        self._rows: list[np.ndarray] = []
        self._looked_at, self._gripper = 0.0, math.nan
        stage.control.on_ticks.append(self._watch)

    @asynccontextmanager
    async def skills(self, casts: list[Cast]) -> AsyncIterator[None]:
        """Goes around each motion that plays."""
        target = casts[-1].request.at or next(iter(casts[-1].targets.values()), None)
        if not target and not self.transcripts:
            yield
            return
        before = self._senses.look()
        *firsts, last = (s.Run(cast.version.name, cast.request.speed, 1, target) for cast in casts)
        try:
            yield
        except TuteeError as error:
            if error.code == "missed_grasp":
                await self._learn_from([Event(last, before, before)])
            raise
        await self._senses.catch_up()
        after = self._senses.look()
        for action in firsts:
            self._add(Note(time.monotonic(), before, action, before))
        self._add(Note(time.monotonic(), before, last, after))
        await self._learn_from([Event(last, before, after)])

    def note(self, action: s.Action) -> None:
        if self.transcripts:
            self._add(Note(time.monotonic(), self._senses.look(), action))

    async def events(self, transcript: list[Note]) -> list[Event]:
        """What was done: as commanded, or as recognised where the arm was guided."""
        if len(transcript) >= MOST_NOTES:
            raise InputError("That demonstration is too long. Show it in parts.", "too_large")
        await self._senses.catch_up()
        notes = [*transcript, Note(time.monotonic(), self._senses.look())]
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
        known = await self._anchoring.handlings() if with_demonstrations else {}
        shown = (handling.trial(name) for name, handling in known.items())
        return Affordances([*filter(None, shown), *trials])

    @method("affordance.predict", Access.VIEW)
    async def predict(self, at: Name) -> dict[str, dict[str, float]]:
        """For each skill that has been aimed at objects, how likely each effect is on this one."""
        affordances, scene = await self.affordances(), self._senses.look()
        if at not in scene.things:
            raise InputError(f"No object called {at} is in view.", "missing_object")
        chances = {name: affordances.predict(name, Case.of(scene, at)) for name in self._skills}
        return {name: effects for name, effects in chances.items() if effects}

    def _trials(self, skill: str) -> list[Trial]:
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
        await self._archive.note(*edits)

    async def _recognised(self, stretch: list[Note]) -> list[Event]:
        joints = self._control.robot.joints
        rows = np.frombuffer(b"".join(n.rows for n in stretch), "<f8").reshape(-1, 2 + len(joints))
        if rows[-1, 0] - rows[0, 0] < BREAK:
            return []
        shown = Trajectory(rows[:, 0], rows[:, 2:], joints, gripper=rows[:, 1])
        scenes = [(note.at, note.scene) for note in stretch]
        skills = await self._anchoring.skills()
        events = await asyncio.to_thread(
            lambda: events_in(shown, as_pose(shown, self._planner), scenes, skills)
        )
        await self._learn_from(events)
        return events

    def _add(self, note: Note) -> None:
        for transcript in self.transcripts.values():
            if len(transcript) < MOST_NOTES:
                transcript.append(note)
                for listener in self.on_note:
                    listener()

    def _watch(self, ticks: Ticks) -> None:
        tick = ticks[-1]
        was, self._gripper = self._gripper, float(tick["gripper_command"])
        if not self.transcripts:
            return
        is_new = math.isfinite(self._gripper) and self._gripper != was
        if is_new and (ticks["state"] == State.HOLDING).all():
            self.note(s.Gripper(self._gripper))
        if len(guided := ticks[ticks["state"] == State.GUIDING]):
            joints = len(self._control.robot.joints)
            self._rows.append(rows_of(guided, joints)[:, : 2 + joints])
        if self._rows and (tick["time"] - self._looked_at > LOOK_EVERY or not len(guided)):
            every = max(1, round(self._control.robot.rate_hz / RATE))
            rows = np.concatenate(self._rows)[::every].astype("<f8").tobytes()
            self._looked_at, self._rows = float(tick["time"]), []
            self._add(Note(self._looked_at, self._senses.look(), rows=rows))
