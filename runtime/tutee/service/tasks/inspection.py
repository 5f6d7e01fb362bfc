"""Reports on a task: how it is doing, what it would do, and where it is unsure."""

import asyncio
from collections import Counter
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct, structs

from tutee.errors import InputError
from tutee.feedback.task_policy import TaskPolicy
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.core.names import look_up
from tutee.service.tasks.autonomous_tasks import AutonomousTasks
from tutee.service.tasks.decisions import Decided
from tutee.service.tasks.feedback.registry import FeedbackRegistry
from tutee.service.tasks.records import Reading, State
from tutee.service.tasks.registry import TaskRegistry
from tutee.tasks import Arbiter
from tutee.tasks.decision import Action, Value
from tutee.tasks.features import State as AnyState
from tutee.tasks.learning_curves import Period

PLOTTED = 500  # examples on a map


class TaskSummary(Struct, kw_only=True):
    task: str
    features: list[str]
    actions: list[str]  # or the outputs, if it is continuous
    motions: list[str]
    continuous: bool
    running: bool
    activity: str  # what it is waiting for, or why it was suspended
    watched: bool


class DecisionCounts(Struct):
    decisions: int
    questions: int
    checks: int
    answers: int
    corrections: int
    autonomy: float
    error: float  # of autonomous actions: the share corrected or, if more, expected to be wrong


class PastDecision(Decided, kw_only=True):
    at: float  # Unix time
    answer: Action | None  # the teacher's answer, approval or correction


class TaskReport(TaskSummary, kw_only=True):
    max_error: float
    tolerance: float | list[float] | None
    learner: str
    gate: str
    teacher: str
    learning: bool
    examples: int
    relevance: dict[str, float]
    matters: dict[str, bool]
    total: DecisionCounts
    history: list[DecisionCounts]  # oldest first
    recent: list[PastDecision]  # as they were first made, oldest first


class Guess(Struct):
    action: Action | None
    confidence: float
    ask: bool  # it would ask, and not act; spot checks are left out


class MapPoint(Struct):
    x: Value
    y: Value
    action: Action


class DecisionMap(Struct):
    x: str
    y: str
    xs: list[Value]
    ys: list[Value]
    actions: list[list[Action | None]]  # a row for each of ys
    confidence: list[list[float]]
    asks: list[list[bool]]
    held: dict[str, Value | None]  # the other features
    examples: list[MapPoint]


class _PolicySnapshot(NamedTuple):
    """A task's policy and gate as they stand, for use on a thread."""

    arbiter: Arbiter
    watched: bool
    feedback: TaskPolicy | None

    def guess(self, state: AnyState) -> Guess:
        decision = self.arbiter.preview(state, self.watched)
        if self.feedback:
            decision = self.feedback.revise(decision)
        return Guess(decision.action, decision.confidence, decision.ask)

    def taught_states(self) -> list[tuple[Value, ...]]:
        signals = self.feedback.agent.feedback_model.signals if self.feedback else []
        judged = [signal.shares[-1].state for signal in signals]
        return [example.state for example in self.arbiter.examples] + judged

    def relevance(self) -> dict[str, float]:
        if self.arbiter.examples or not self.feedback:
            return self.arbiter.relevance
        irrelevance = self.feedback.agent.feedback_model.landmarks.irrelevance
        return dict(zip(self.arbiter.features, (1 - irrelevance).tolist(), strict=True))


class TaskInspection:
    def __init__(
        self, tasks: TaskRegistry, feedback: FeedbackRegistry, autonomous: AutonomousTasks
    ) -> None:
        self._tasks, self._feedback, self._autonomous = tasks, feedback, autonomous

    @method("task.list", Access.VIEW)
    def list_all(self) -> list[TaskSummary]:
        """Every task, by name."""
        return [TaskSummary(**self._outline(name)) for name in sorted(self._tasks.sessions)]

    @method("task.show", Access.VIEW)
    async def show(
        self, task: Name, recent: Annotated[int, Meta(ge=1, le=1000)] = 10
    ) -> TaskReport:
        """Autonomy, error and questions over time, which features matter, and recent decisions."""
        session = self._tasks.find(task)
        async with session.ready():
            arbiter, definition = session.arbiter, session.definition
            history, decisions = arbiter.history, list(session.recent.values())[-recent:]
            standing = {example.id for example in arbiter.examples}  # an undo takes one away
            answers = {key: e.action for key, e in session.answers.items() if e.id in standing}
            return TaskReport(
                **self._outline(session.name),
                max_error=definition.max_error,
                tolerance=definition.tolerance,
                learner=definition.learner,
                gate=definition.gate,
                teacher=session.teacher,
                learning=session.learning.is_running,
                examples=len(arbiter.examples),
                relevance=arbiter.relevance,
                matters=definition.matters,
                total=_counts(history.total),
                history=[_counts(period) for period in history.periods],
                recent=[
                    PastDecision(
                        **structs.asdict(Decided.of(session.name, each)),
                        at=session.decided_at[each.id],
                        answer=answers.get(each.id),
                    )
                    for each in decisions
                ],
            )

    @method("task.predict", Access.VIEW)
    async def predict(
        self, task: Name, states: Annotated[list[State], Meta(max_length=100_000)]
    ) -> list[Guess]:
        """The best guess in each state, and whether `task.decide` would ask there. This asks
        nothing, moves nothing and is not counted as a decision."""
        preview = await self._preview(task)
        return await asyncio.to_thread(lambda: [preview.guess(state) for state in states])

    @method("task.map", Access.VIEW)
    async def map(
        self,
        task: Name,
        x: Name | None = None,
        y: Name | None = None,
        size: Annotated[int, Meta(ge=2, le=100)] = 32,
        held: dict[Name, Reading] | None = None,
    ) -> DecisionMap:
        """The guess and its confidence on a grid over two features, by default those that matter
        most. The others are `held` at the given values, or else at typical ones."""
        return await asyncio.to_thread(_map, await self._preview(task), x, y, size, held or {})

    async def _preview(self, task: str) -> _PolicySnapshot:
        session = self._tasks.find(task)
        if feedback := self._feedback.of(session):
            await feedback.ready(refitted=True)
        async with session.ready():
            return _PolicySnapshot(
                session.arbiter, session.watched, feedback.policy if feedback else None
            )

    def _outline(self, name: str) -> dict[str, Any]:
        session = self._tasks.sessions[name]
        definition, activity = session.definition, self._autonomous.activity(session)
        return {
            "task": name,
            "features": definition.features,
            "actions": definition.actions,
            "motions": definition.motions,
            "continuous": definition.is_continuous,
            "running": activity.running,
            "activity": activity.reason,
            "watched": session.watched,
        }


def _counts(period: Period) -> DecisionCounts:
    counts = (period.decisions, period.questions, period.checks, period.answers, period.corrections)
    return DecisionCounts(*counts, period.autonomy, period.error)


def _map(
    preview: _PolicySnapshot, x: str | None, y: str | None, size: int, held: dict[str, Reading]
) -> DecisionMap:
    features, states = preview.arbiter.features, preview.taught_states()
    examples, relevance = preview.arbiter.examples, preview.relevance()
    if len(features) < 2 or not states:
        raise InputError(
            "A map needs two features, and an example or a verdict. Teach the task first.", "no_map"
        )
    x, y = (name and look_up(name, features, "feature") for name in (x, y))
    held = {look_up(name, features, "feature"): value for name, value in held.items()}
    spare = (f for f in sorted(features, key=lambda f: -relevance[f]) if f not in (x, y))
    x, y = x or next(spare), y or next(spare)
    if x == y:
        raise InputError(f"x and y are both {x}. Give two different features.")

    examples = examples[:: len(examples) // PLOTTED + 1]
    states = states[:: len(states) // PLOTTED + 1]
    columns = dict(zip(features, zip(*states, strict=True), strict=True))
    others = {f: held.get(f, _typical(columns[f])) for f in features if f not in (x, y)}
    xs, ys = _axis(columns[x], size), _axis(columns[y], size)
    rows = [[preview.guess(others | {x: across, y: up}) for across in xs] for up in ys]
    actions = [[guess.action for guess in row] for row in rows]
    confidence = [[guess.confidence for guess in row] for row in rows]
    asks = [[guess.ask for guess in row] for row in rows]
    i, j = features.index(x), features.index(y)
    points = [MapPoint(each.state[i], each.state[j], each.action) for each in examples]
    return DecisionMap(x, y, xs, ys, actions, confidence, asks, others, points)


def _axis(values: tuple[Value, ...], size: int) -> list[Value]:
    if not isinstance(values[0], float):
        return sorted(set(values))
    low, high = np.min(values), np.max(values)
    margin = 0.05 * (high - low) or 0.5
    return list(np.linspace(low - margin, high + margin, size).tolist())


def _typical(values: tuple[Value, ...]) -> Value:
    if isinstance(values[0], float):
        return float(np.median(np.array(values)))
    return Counter(values).most_common(1)[0][0]
