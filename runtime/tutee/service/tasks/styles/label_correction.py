"""Corrects a teacher's labels on their way to a continuous task's learner.

What a teacher commands is never changed; only what is learned from it.
"""

import asyncio
import logging
import time as clock
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.feedback.teacher_model import MAX_DELAY, RATE
from tutee.motion.curves import interpolate
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.background import Background
from tutee.service.tasks.examples import MAX_ROWS
from tutee.service.tasks.records import State
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import STORE_AFTER, TaskSession
from tutee.service.tasks.styles.change_detection import ChangeDetection
from tutee.service.tasks.styles.profiles import (
    FOR_NAMED,
    GAP,
    TeacherProfiles,
    read_labels,
    segments,
)
from tutee.tasks import Decision

log = logging.getLogger(__name__)

CONTEXT = 3 * RATE  # labels that are kept after they were taught, as context for the next


class RunTaught(Struct):
    examples: int
    corrected: bool
    outdated: str | None  # how the teacher has changed, if they need a new calibration


class StreamedLabel(NamedTuple):
    at: float
    decision: Decision
    given: list[float]


class _LabelQueue(NamedTuple):
    labels: list[StreamedLabel]
    job: asyncio.Task[None]


class LabelCorrection:
    """Owns the streamed labels that are waiting to be corrected, and the job that teaches them."""

    def __init__(
        self,
        tasks: TaskRegistry,
        profiles: TeacherProfiles,
        changes: ChangeDetection,
        background: Background,
    ) -> None:
        self._tasks, self._profiles, self._background = tasks, profiles, background
        self._changes = changes
        self._streams: dict[tuple[TaskSession, str], _LabelQueue] = {}  # by task and teacher
        background.on_close(lambda: asyncio.gather(*(each.job for each in self._streams.values())))

    @method("teacher.teach")
    async def teach(
        self,
        task: Name,
        time: Array,
        states: Annotated[list[State], Meta(min_length=1, max_length=MAX_ROWS)],
        given: Array,
        teacher: Name | None = None,
    ) -> RunTaught:
        """Teaches a continuous task from a recorded run, with the teacher's labels corrected."""
        session = self._tasks.find_continuous(task, FOR_NAMED)
        name = self._profiles.named(teacher)
        given = read_labels("given", session, time, given)
        if len(states) != len(time):
            raise InputError(
                f"There are {len(states)} states, and {len(time)} times. Give one each."
            )
        outdated = await self._changes.check(session, name, time, states, given)
        labels = await self._corrected(session, name, time, given)
        if not len(rows := np.flatnonzero(np.isfinite(labels[:, 0]))):
            raise InputError(f"That run is shorter than {name}'s delay.", "too_short")
        examples = await session.teach([states[row] for row in rows], labels[rows].tolist())
        await session.learning.wait()
        return RunTaught(len(examples), labels is not given, outdated)

    async def _corrected(
        self, session: TaskSession, teacher: str, time: Array, given: Array
    ) -> Array:
        """NaN at the end of each segment, where a late teacher's labels never came."""
        applied = await self._profiles.style_for(teacher, session.definition.key)
        rest = np.array(session.definition.rest_command)
        if not applied or applied.outdated or not any((style := applied.style).helps):
            return given

        def correct() -> Array:
            labels = given.copy()
            for rows, even, values in segments(time, given - rest):
                corrected = rest + interpolate(time[rows], even, style.correct(values))
                labels[rows] = np.where(style.helps, corrected, given[rows])
                labels[rows][time[rows] > time[rows][-1] - style.lateness / RATE] = np.nan
            return labels

        return await asyncio.to_thread(correct)

    def defer(self, session: TaskSession, decision: Decision, given: list[float]) -> bool:
        """Keeps a streamed label, to correct and teach it later. False if no style applies."""
        teacher = self._profiles.current
        if not self._profiles.source(teacher, session.definition.key):
            return False
        if (session, teacher) not in self._streams:
            job = self._background.start("Correcting labels", self._follow(session, teacher))
            self._streams[session, teacher] = _LabelQueue([], job)
        self._streams[session, teacher].labels.append(
            StreamedLabel(clock.monotonic(), decision, given)
        )
        return True

    async def _follow(self, session: TaskSession, teacher: str) -> None:
        """Teaches each label once those that come after it are in, until the teacher lets go."""
        stream, taught = self._streams[session, teacher].labels, 0
        try:
            while taught < len(stream):
                await asyncio.sleep(STORE_AFTER)
                labels, now = list(stream), clock.monotonic()
                time = np.array([label.at for label in labels])
                due = len(labels) if now - time[-1] > GAP else int((time < now - MAX_DELAY).sum())
                given = np.array([label.given for label in labels])
                if due > taught:
                    states = [label.decision.state for label in labels[taught:due]]
                    new = time[taught:due], states, given[taught:due]
                    await self._changes.check(session, teacher, *new, is_streamed=True)
                corrected = await self._corrected(session, teacher, time, given)
                await self._teach(session, labels[taught:due], corrected[taught:due])
                taught = min(due, CONTEXT)
                del stream[: due - taught]
        except TuteeError as error:
            log.warning("What %s showed was not stored: %s", teacher, error)
        finally:
            del self._streams[session, teacher]

    async def _teach(
        self, session: TaskSession, labels: list[StreamedLabel], corrected: Array
    ) -> None:
        async with session.ready(up_to_date=False):
            pairs = zip(labels, corrected, strict=True)
            heard = [
                session.answer_unstored(each.decision, x.tolist())
                for each, x in pairs
                if np.isfinite(x[0])
            ]
        if examples := [example for example in heard if example]:
            session.streamed.add(*examples)
            await session.streamed.try_flush()
