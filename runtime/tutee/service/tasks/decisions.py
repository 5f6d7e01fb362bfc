"""One decision: act if sure, and otherwise ask. Without an answer, nothing is done."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Name
from tutee.service.arm.executor import Executor
from tutee.service.arm.recent_runs import RecentRuns
from tutee.service.arm.run import RunSummary
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.plans.commands import PlanCommands
from tutee.service.tasks import world_features
from tutee.service.tasks.feedback.registry import FeedbackRegistry
from tutee.service.tasks.questions import TaskQuestion, TaskQuestions
from tutee.service.tasks.records import State
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import TaskSession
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

    @classmethod
    def of(cls, task: str, decision: Decision) -> "Decided":
        return cls(
            task=task,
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
class ActionTaken:
    session: TaskSession
    decision: Decision
    action: Action
    at: float = field(default_factory=time.monotonic)  # when it began, and later when it ended


class Decisions:
    """Makes decisions and acts on them. Owns the last action taken, which a teacher may correct."""

    def __init__(
        self,
        tasks: TaskRegistry,
        feedback: FeedbackRegistry,
        questions: TaskQuestions,
        executor: Executor,
        runs: RecentRuns,
        plan_commands: PlanCommands,
        world: World,
        events: Events,
        background: Background,
    ) -> None:
        self.last: ActionTaken | None = None
        self._tasks, self._feedback, self._questions = tasks, feedback, questions
        self._executor, self._runs, self._plan_commands = executor, runs, plan_commands
        self._world, self._events, self._background = world, events, background

    @method("task.decide")
    async def decide(
        self, task: Name, state: State | None = None, wait: bool = False, *, token: MotionToken
    ) -> Decided:
        """Decides in `state`, or else on the world's features. `action` is what to do, and the
        daemon starts it if it is a motion. When unsure it opens a question and `action` is nil;
        with `wait`, it replies once the question has closed, and acts on the answer."""
        session = self._tasks.find(task)
        if session.definition.motions:
            await session.load()
            await self._executor.claim_arm(token)
        async with self.ready(session) as decide:
            features = session.definition.features
            decision = decide(
                world_features.read(self._world, features) if state is None else state
            )
        self._questions.note_reply(session, token.sender, decision)
        result = await self.resolve(session, decision, token, wait, from_world=state is None)
        await self.act(session, decision, result, token)
        return result

    @asynccontextmanager
    async def ready(self, session: TaskSession) -> AsyncIterator[Callable[[State], Decision]]:
        """Gives the function that decides, by the task's examples and by any feedback."""
        await session.load()
        if feedback := self._feedback.of(session):
            await feedback.ready()
        async with session.ready():
            feedback = self._feedback.of(session)  # it may have been started or stopped meanwhile
            yield partial(session.decide, revise=feedback.revise if feedback else None)

    async def resolve(
        self,
        session: TaskSession,
        decision: Decision,
        token: MotionToken,
        wait: bool,
        from_world: bool,
    ) -> Decided:
        """What to do, if anything, having asked if need be."""
        result = Decided.of(session.name, decision)
        if not decision.ask:
            return result
        text = f"With {session.describe(decision)}, what should I do?"
        asked, arbiter = TaskQuestion.about(session, decision, text), session.arbiter
        if not wait:
            result.question = asked.id if self._questions.open(asked) else None
            return result
        result.question = asked.id
        if from_world:
            asked.premise = partial(
                world_features.what_changed, self._world, arbiter.features, result.state
            )
        if not await self._questions.wait(asked, token):
            result.lapsed = asked.withdrawn
        elif from_world and not world_features.still_holds(self._world, arbiter, result.state):
            result.lapsed = "the features have changed, or gone stale"
        else:
            result.action, result.by = asked.answer, "teacher"
        return result

    async def act(
        self, session: TaskSession, decision: Decision, result: Decided, token: MotionToken
    ) -> asyncio.Task[RunSummary] | None:
        """Publishes the result's action for a client or, if it is a motion, starts it and returns
        the job that waits for its end."""
        if (action := result.action) is None:
            return None
        motion, taken = None, ActionTaken(session, decision, action)
        if isinstance(action, str) and action in session.definition.motions:
            try:
                result.run = (await self._plan_commands.start_named(action, token=token)).run
            except BaseException:
                session.cancel_approval()
                raise
            ending = self._follow_motion(taken, result, result.run)
            motion = self._background.start("Following an action", ending)
        else:
            self._events.publish(result)
        self.last = taken
        if feedback := self._feedback.of(session):
            feedback.begin_action(decision, action)
        return motion

    async def _follow_motion(self, taken: ActionTaken, result: Decided, run: str) -> RunSummary:
        summary = await self._runs.wait(run)
        taken.at = time.monotonic()
        if feedback := self._feedback.of(taken.session):
            feedback.end_motion(taken.decision, taken.at)
        if summary.outcome == "done":
            self._events.publish(result)
        else:
            taken.session.cancel_approval()
        return summary
