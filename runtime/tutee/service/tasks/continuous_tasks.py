"""Continuous tasks, in which a streaming teacher and the policy take turns in control."""

import math
import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Number, Vector
from tutee.service.arm.control import Stopped
from tutee.service.core.events import Events
from tutee.service.tasks import world_features
from tutee.service.tasks.records import State
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import TaskSession
from tutee.service.tasks.styles.label_correction import LabelCorrection
from tutee.tasks.handover import Handover, Source
from tutee.world import World

STALE = 0.25  # seconds after which a teacher has let go
ABANDONED = 1.0  # seconds without a step, after which the command starts again from rest
MAX_STEP = 0.1  # seconds of a hand-over that may pass in one step
FOR_NAMED = "Use task.decide and task.answer."
EXAMPLE_EVERY = 0.05  # seconds; closer ones would be nearly the same


class SteeringStep(Struct):
    command: Array
    source: Source
    decision: int
    confidence: float
    ask: bool  # it wants the teacher to take over
    reason: str


@dataclass
class _ContinuousState:
    handover: Handover
    teacher: list[float] | None = None  # their latest command
    led_at: float = -math.inf
    stepped_at: float = -math.inf
    taught_at: float = -math.inf


class ContinuousTasks:
    """Owns each continuous task's hand-over and its teacher's latest command. A stop drops both."""

    def __init__(
        self, tasks: TaskRegistry, correction: LabelCorrection, world: World, events: Events
    ) -> None:
        self._tasks, self._correction, self._world = tasks, correction, world
        self._streams: WeakKeyDictionary[TaskSession, _ContinuousState] = WeakKeyDictionary()
        events.subscribe(Stopped, lambda _: self._streams.clear())

    @method("task.lead")
    def lead(self, task: Name, action: Number | Vector) -> None:
        """Gives the teacher's command for a continuous task. It stays in effect for 0.25 s."""
        session = self._tasks.find_continuous(task, FOR_NAMED)
        stream, command = self._stream(session), action if isinstance(action, list) else [action]
        if len(command) != len(session.definition.actions):
            raise InputError(
                f"Give one number for each of {', '.join(session.definition.actions)}."
            )
        stream.teacher, stream.led_at = command, time.monotonic()

    @method("task.steer")
    async def steer(
        self, task: Name, state: State | None = None, lead: Number | Vector | None = None
    ) -> SteeringStep:
        """One step of a continuous task. `command` comes from the teacher while they send commands
        (in `lead`, or with `task.lead`), or else from the task if it is sure. Otherwise it is the
        `rest` value. Changes between these are blended."""
        session = self._tasks.find_continuous(task, FOR_NAMED)
        if lead is not None:
            self.lead(task, lead)
        async with session.ready(up_to_date=False):
            stream, now, definition = self._stream(session), time.monotonic(), session.definition
            if now - stream.stepped_at > ABANDONED:
                stream.handover, stream.stepped_at = Handover(definition.rest_command), now
            teacher = stream.teacher if now - stream.led_at < STALE else None
            if teacher is not None:
                session.cancel_approval()
            if state is None:
                state = world_features.read(self._world, definition.features)
            decision = session.decide(state)
            if teacher is not None and now - stream.taught_at >= EXAMPLE_EVERY:
                stream.taught_at = now
                is_deferred = self._correction.defer(session, decision, teacher)
                if not is_deferred and (example := session.answer_unstored(decision, teacher)):
                    session.streamed.add(example)
        dt, stream.stepped_at = min(now - stream.stepped_at, MAX_STEP), now
        command = stream.handover.step(dt, decision, teacher)
        source, confidence = stream.handover.source, decision.confidence
        return SteeringStep(command, source, decision.id, confidence, decision.ask, decision.reason)

    def _stream(self, session: TaskSession) -> _ContinuousState:
        if session not in self._streams:
            self._streams[session] = _ContinuousState(Handover(session.definition.rest_command))
        return self._streams[session]
