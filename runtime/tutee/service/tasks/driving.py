"""Continuous tasks, in which a streaming teacher and the policy take turns at the wheel."""

import math
import time
from collections.abc import Callable
from weakref import WeakKeyDictionary

from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Number, Vector
from tutee.service.arm.control import Stopped
from tutee.service.core.events import Events
from tutee.service.tasks import readings
from tutee.service.tasks.pupil import Pupil
from tutee.service.tasks.records import State
from tutee.service.tasks.roster import Roster
from tutee.tasks import Decision
from tutee.tasks.handover import Handover, Source
from tutee.world import World

STALE = 0.25  # seconds after which a teacher has let go
ABANDONED = 1.0  # seconds without a step, after which the command starts again from rest
LONGEST_STEP = 0.1  # seconds of a hand-over that may pass in one step
EXAMPLE_EVERY = 0.05  # seconds; closer ones would be all but the same


class Steered(Struct):
    command: Array
    source: Source
    decision: int
    confidence: float
    ask: bool  # it wants the teacher to take over
    reason: str


class _Wheel:
    def __init__(self, rest: list[float]) -> None:
        self.rest, self.handover = rest, Handover(rest)
        self.teacher: list[float] | None = None
        self.led_at = self.stepped_at = self.taught_at = -math.inf


class Driving:
    def __init__(
        self,
        roster: Roster,
        world: World,
        relabel: Callable[[Pupil, Decision, list[float]], bool],
        events: Events,
    ) -> None:
        """`relabel` returns True if it takes a teacher's command, to correct and teach it later."""
        self._roster, self._world = roster, world
        self._relabel = relabel
        self._wheels: WeakKeyDictionary[Pupil, _Wheel] = WeakKeyDictionary()
        events.subscribe(Stopped, lambda _: self._wheels.clear())

    @method("task.lead")
    def lead(self, task: Name, action: Number | Vector) -> None:
        """A streaming teacher's command for a continuous task. It holds for a quarter second."""
        pupil = self._roster.find(task)
        wheel, command = self._wheel(pupil), action if isinstance(action, list) else [action]
        if len(command) != len(wheel.rest):
            raise InputError(f"Give one number for each of {', '.join(pupil.definition.actions)}.")
        wheel.teacher, wheel.led_at = command, time.monotonic()

    @method("task.steer")
    async def steer(
        self, task: Name, state: State | None = None, lead: Number | Vector | None = None
    ) -> Steered:
        """One step of a continuous task. `command` is the teacher's while they lead (here, or with
        `task.lead`), the policy's while it is sure, and otherwise rest, with no jump between."""
        pupil = self._roster.find(task)
        if lead is not None:
            self.lead(task, lead)
        async with pupil.attentive(up_to_date=False):
            wheel, now, features = self._wheel(pupil), time.monotonic(), pupil.definition.features
            if now - wheel.stepped_at > ABANDONED:
                wheel.handover, wheel.stepped_at = Handover(wheel.rest), now
            teacher = wheel.teacher if now - wheel.led_at < STALE else None
            if teacher is not None:
                pupil.expect_no_approval()
            decision = pupil.decide(
                readings.read(self._world, features) if state is None else state
            )
            if teacher is not None and now - wheel.taught_at >= EXAMPLE_EVERY:
                wheel.taught_at = now
                is_relabelled = self._relabel(pupil, decision, teacher)
                if not is_relabelled and (example := pupil.hear(decision, teacher)):
                    pupil.led.add(example)
        dt, wheel.stepped_at = min(now - wheel.stepped_at, LONGEST_STEP), now
        command = wheel.handover.step(dt, decision, teacher)
        source, confidence = wheel.handover.source, decision.confidence
        return Steered(command, source, decision.id, confidence, decision.ask, decision.reason)

    def _wheel(self, pupil: Pupil) -> _Wheel:
        definition = pupil.definition
        if definition.tolerance is None:
            raise InputError(f"{pupil.name} has named actions. Use task.decide and task.answer.")
        if pupil not in self._wheels:
            self._wheels[pupil] = _Wheel(definition.rest or [0.0] * len(definition.actions))
        return self._wheels[pupil]
