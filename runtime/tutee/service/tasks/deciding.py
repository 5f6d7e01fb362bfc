"""One decision: act if sure, and otherwise ask. Without an answer, nothing is done."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name
from tutee.service.arm.control import Stopped
from tutee.service.arm.executor import Executor
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.plans.macros import Macros
from tutee.service.tasks import readings
from tutee.service.tasks.asking import Asker, Inquiry, situation
from tutee.service.tasks.pupil import Pupil
from tutee.service.tasks.records import State
from tutee.service.tasks.roster import Roster
from tutee.tasks import Decision, Example
from tutee.tasks.decision import Action, Cause, Value
from tutee.world import World


class Decided(Broadcast, kw_only=True):
    topic = "task.acted"
    task: str
    decision: int
    action: Action | None  # what to do now; nil means nothing
    by: Literal["policy", "teacher"] | None
    guess: Action | None
    confidence: float
    ask: bool
    cause: Cause
    reason: str
    state: tuple[Value | None, ...]
    options: tuple[str, ...]
    nearest: tuple[Example, ...]
    question: str | None = None
    lapsed: str | None = None  # why waiting for the answer led to no action
    run: str | None = None


def decided(pupil: Pupil, decision: Decision) -> Decided:
    return Decided(
        task=pupil.name,
        decision=decision.id,
        action=None if decision.ask else decision.action,
        by=None if decision.ask else "policy",
        guess=decision.action,
        confidence=decision.confidence,
        ask=decision.ask,
        cause=decision.cause,
        reason=decision.reason,
        state=decision.state,
        options=decision.options,
        nearest=decision.nearest,
    )


@dataclass
class Deed:
    """A decision that was acted on."""

    pupil: Pupil
    decision: Decision
    action: Action
    at: float = field(default_factory=time.monotonic)


class Deciding:
    def __init__(
        self,
        roster: Roster,
        asker: Asker,
        executor: Executor,
        macros: Macros,
        world: World,
        events: Events,
        background: Background,
    ) -> None:
        self.last: Deed | None = None
        self.on_begun: list[Callable[[Deed], None]] = []
        self.on_ended: list[Callable[[Deed], None]] = []  # of a motion, however it went
        self._roster, self._asker, self._executor, self._macros = roster, asker, executor, macros
        self._world, self._events = world, events
        self._background = background
        events.subscribe(Stopped, self._approve_nothing)

    @method("task.decide")
    async def decide(
        self, task: Name, state: State | None = None, wait: bool = False, *, token: MotionToken
    ) -> Decided:
        """Decides in `state`, or else on the world's features. `action` is what to do, and the
        daemon starts it if it is a motion. When unsure it opens a question and `action` is nil;
        with `wait`, it replies once the question has closed, and acts on the answer."""
        pupil = self._roster.find(task)
        if pupil.definition.motions:
            await pupil.load()
            await self._executor.claim_arm(token)
        async with pupil.attentive():
            features = pupil.definition.features
            decision = pupil.decide(
                readings.read(self._world, features) if state is None else state
            )
        result = await self.settle(pupil, decision, token, wait, from_world=state is None)
        if result.action is not None:
            await self.act(Deed(pupil, decision, result.action), result, token)
        return result

    async def settle(
        self, pupil: Pupil, decision: Decision, token: MotionToken, wait: bool, from_world: bool
    ) -> Decided:
        """What to do, if anything, having asked if need be."""
        result = decided(pupil, decision)
        if decision.ask:
            text = f"With {situation(pupil, decision)}, what should I do?"
            inquiry = Inquiry.about(pupil, decision, text)
            if wait:
                await self._wait_for_answer(inquiry, result, token, from_world)
            elif self._asker.put(inquiry):
                result.question = inquiry.question.question
        return result

    async def _wait_for_answer(
        self, inquiry: Inquiry, result: Decided, token: MotionToken, from_world: bool
    ) -> None:
        arbiter, result.question = inquiry.pupil.arbiter, inquiry.question.question
        if from_world:
            inquiry.premise = partial(
                readings.replaced, self._world, arbiter.features, result.state
            )
        if not await self._asker.wait(inquiry, token):
            result.lapsed = inquiry.withdrawn
        elif from_world and not readings.still_holds(self._world, arbiter, result.state):
            result.lapsed = "the features have changed, or gone stale"
        else:
            result.action, result.by = inquiry.answer, "teacher"

    async def act(self, deed: Deed, result: Decided, token: MotionToken) -> None:
        if isinstance(deed.action, str) and deed.action in deed.pupil.definition.motions:
            try:
                result.run = (await self._macros.start_named(deed.action, token=token)).run
            except BaseException:
                deed.pupil.expect_no_approval()
                raise
            self._background.start(
                "Following an action", self._see_through(deed, result, result.run)
            )
        else:
            self._events.publish(result)
        self.last = deed
        for listener in self.on_begun:
            listener(deed)

    async def _see_through(self, deed: Deed, result: Decided, run: str) -> None:
        outcome = (await self._executor.recent.wait(run)).outcome
        deed.at = time.monotonic()
        for listener in self.on_ended:
            listener(deed)
        if outcome == "done":
            self._events.publish(result)
        else:
            deed.pupil.expect_no_approval()

    def _approve_nothing(self, _stop: Stopped) -> None:
        for pupil in self._roster.pupils.values():
            pupil.expect_no_approval()
