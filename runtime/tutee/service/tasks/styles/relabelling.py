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
from tutee.feedback.styles import LATEST, RATE
from tutee.motion.chart import interpolate
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.background import Background
from tutee.service.core.names import spelled
from tutee.service.tasks.examples import MAX_ROWS
from tutee.service.tasks.pupil import STORE_AFTER, Pupil
from tutee.service.tasks.records import State
from tutee.service.tasks.styles.faculty import GAP, Faculty, read_labels, rest_of, stretches
from tutee.tasks import Decision

log = logging.getLogger(__name__)

CONTEXT = 3 * RATE  # labels that are kept after they were taught, to make sense of the next


class Relabelled(Struct):
    examples: int
    corrected: bool


class Label(NamedTuple):
    at: float
    decision: Decision
    given: list[float]


class Relabelling:
    def __init__(self, faculty: Faculty, background: Background) -> None:
        self._faculty = faculty
        self._streams: dict[tuple[Pupil, str], list[Label]] = {}
        self._following: set[asyncio.Task[None]] = set()
        self._background = background
        background.on_close(lambda: asyncio.gather(*self._following))

    @method("teacher.teach")
    async def teach(
        self,
        task: Name,
        time: Array,
        states: Annotated[list[State], Meta(min_length=1, max_length=MAX_ROWS)],
        given: Array,
        teacher: Name | None = None,
    ) -> Relabelled:
        """Teaches a continuous task from a recorded run, with the teacher's labels corrected."""
        pupil, name = self._faculty.continuous(task), self._faculty.named(teacher)
        given = read_labels("given", pupil, time, given)
        if len(states) != len(time):
            raise InputError(
                f"There are {len(states)} states, and {len(time)} times. Give one each."
            )
        labels = await self._corrected(pupil, name, time, given)
        if not len(rows := np.flatnonzero(np.isfinite(labels[:, 0]))):
            raise InputError(f"That run is shorter than {name}'s delay.", "too_short")
        examples = await pupil.teach([states[row] for row in rows], labels[rows].tolist())
        await pupil.learned()
        return Relabelled(len(examples), labels is not given)

    async def _corrected(self, pupil: Pupil, teacher: str, time: Array, given: Array) -> Array:
        """NaN at the end of each stretch, where a late teacher's labels never came."""
        fitting, rest = await self._faculty.fitting(teacher, pupil.definition.key), rest_of(pupil)
        if not fitting or not any((style := fitting.style).helps):
            return given

        def correct() -> Array:
            labels = given.copy()
            for rows, even, values in stretches(time, given - rest):
                corrected = rest + interpolate(time[rows], even, style.correct(values))
                labels[rows] = np.where(style.helps, corrected, given[rows])
                labels[rows][time[rows] > time[rows][-1] - style.lateness / RATE] = np.nan
            return labels

        return await asyncio.to_thread(correct)

    def take(self, pupil: Pupil, decision: Decision, given: list[float]) -> bool:
        faculty = self._faculty
        teacher = faculty.teachers.current and spelled(faculty.teachers.current, faculty.profiles)
        if not faculty.source(teacher, pupil.definition.key):
            return False
        if (pupil, teacher) not in self._streams:
            following = self._background.start("Correcting labels", self._follow(pupil, teacher))
            self._following.add(following)
            following.add_done_callback(self._following.discard)
        self._streams.setdefault((pupil, teacher), []).append(
            Label(clock.monotonic(), decision, given)
        )
        return True

    async def _follow(self, pupil: Pupil, teacher: str) -> None:
        """Teaches each label once those that come after it are in, until the teacher lets go."""
        stream, taught = self._streams[pupil, teacher], 0
        try:
            while taught < len(stream):
                await asyncio.sleep(STORE_AFTER)
                labels, now = list(stream), clock.monotonic()
                time = np.array([label.at for label in labels])
                due = len(labels) if now - time[-1] > GAP else int((time < now - LATEST).sum())
                given = np.array([label.given for label in labels])
                corrected = await self._corrected(pupil, teacher, time, given)
                await self._teach(pupil, labels[taught:due], corrected[taught:due])
                taught = min(due, CONTEXT)
                del stream[: due - taught]
        except TuteeError as error:
            log.warning("What %s showed was not stored: %s", teacher, error)
        finally:
            del self._streams[pupil, teacher]

    async def _teach(self, pupil: Pupil, labels: list[Label], corrected: Array) -> None:
        async with pupil.attentive(up_to_date=False):
            pairs = zip(labels, corrected, strict=True)
            heard = [
                pupil.hear(each.decision, x.tolist()) for each, x in pairs if np.isfinite(x[0])
            ]
        if examples := [example for example in heard if example]:
            pupil.led.add(*examples)
            await pupil.led.try_flush()
