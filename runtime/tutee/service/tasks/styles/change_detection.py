"""Checks a teacher's labels against their calibration, and retires one that no longer fits."""

import asyncio
import logging
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.feedback.styles import Style
from tutee.feedback.teacher_model import RATE
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.storage import Storage
from tutee.service.tasks.session import TaskSession
from tutee.service.tasks.styles.profiles import GAP, TeacherProfiles, segments
from tutee.tasks.features import State

log = logging.getLogger(__name__)

KEPT = 60 * RATE  # samples of the latest labels, or all of one recorded run
CHECK_EVERY = 10 * RATE  # streamed samples
SAMPLED = 300  # states, and examples, from which the demand is judged


class CalibrationOutdated(Broadcast):
    topic = "teacher.outdated"
    teacher: str
    task: str
    text: str


class _Recent(NamedTuple):
    style: Style
    time: Array
    states: list[State]
    given: Array
    unchecked: int


class ChangeDetection:
    """Owns the latest labels of each task's last teacher."""

    def __init__(self, profiles: TeacherProfiles, storage: Storage, events: Events) -> None:
        self._profiles, self._storage, self._events = profiles, storage, events
        self._recent: WeakKeyDictionary[TaskSession, _Recent] = WeakKeyDictionary()

    async def check(
        self,
        session: TaskSession,
        teacher: str,
        time: Array,
        states: Sequence[State],
        given: Array,
        is_streamed: bool = False,
    ) -> str | None:
        """Takes new labels, before they are learned. Says how the teacher has changed, if so."""
        key = session.definition.key
        calibration = self._profiles.get(teacher).calibrations.get(key)
        if not (calibration and calibration.corrects):
            return calibration.outdated if calibration else None
        recent = _Recent(calibration.style, time, list(states), given, len(time))
        if (earlier := self._recent.get(session)) and earlier.style is recent.style:
            recent = _joined(earlier, recent, is_streamed)
        is_due = not is_streamed or recent.unchecked >= CHECK_EVERY
        self._recent[session] = recent._replace(unchecked=0) if is_due else recent
        if not (is_due and (change := await asyncio.to_thread(_what_changed, session, recent))):
            return None
        async with self._storage.lock:
            if self._profiles.get(teacher).calibrations.get(key) != calibration:
                return None
            edit = self._profiles.edit(teacher, key, structs.replace(calibration, outdated=change))
            await self._storage.commit(f"retiring the calibration of {teacher}", edit)
        text = (
            f"{teacher} no longer matches their calibration in {session.name}: {change}. "
            "Their labels are not corrected now. Please calibrate them again."
        )
        log.warning("%s", text)
        self._events.publish(CalibrationOutdated(teacher, session.name, text))
        return change


def _joined(earlier: _Recent, new: _Recent, is_streamed: bool) -> _Recent:
    """A recorded run has a clock of its own, and is put after a gap."""
    follows = is_streamed and new.time[0] > earlier.time[-1]
    time = earlier.time + (0 if follows else new.time[0] - earlier.time[-1] - 2 * GAP)
    kept = slice(-max(KEPT, len(new.time)), None)
    return _Recent(
        new.style,
        np.append(time, new.time)[kept],
        (earlier.states + new.states)[kept],
        np.vstack([earlier.given, new.given])[kept],
        earlier.unchecked + new.unchecked,
    )


def _what_changed(session: TaskSession, recent: _Recent) -> str | None:
    rest, read = np.array(session.definition.rest_command), session.arbiter.read
    numbers = [[x if isinstance(x, float) else 0.0 for x in read(each)] for each in recent.states]
    both = np.hstack([recent.given - rest, numbers])
    runs = [np.hsplit(rows, [len(rest)]) for *_, rows in segments(recent.time, both)]
    given, states = [run[0] for run in runs], [run[1] for run in runs]
    return recent.style.what_changed(given, states, _demand(session, recent))


def _demand(session: TaskSession, recent: _Recent) -> float:
    """How much the task's policy would do in these states, against its examples' usual size. On a
    straight road, small labels are no sign of a change."""
    examples, rest = session.arbiter.examples, np.array(session.definition.rest_command)
    guesses = session.arbiter.predict(recent.states[:: len(recent.states) // SAMPLED + 1])
    here = [guess for guess in guesses if guess is not None]
    if len(examples) < SAMPLED or not here:
        return 1.0
    usual = [example.action for example in examples[:: len(examples) // SAMPLED]]
    sizes = [
        np.abs((np.reshape(x, (len(x), -1)) - rest) / recent.style.sizes).mean()
        for x in (here, usual)
    ]
    return float((sizes[0] + 0.01) / (sizes[1] + 0.01))
