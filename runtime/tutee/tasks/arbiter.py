"""Act when sure, ask when not, and learn from the answer."""

import copy
import math
import random
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from tutee.errors import InputError
from tutee.extras import require
from tutee.tasks.actions import Actions, ContinuousActions, NamedActions
from tutee.tasks.committee import Committee
from tutee.tasks.decision import Action, Decision, Example, Value
from tutee.tasks.example_table import MAX_APPROVALS
from tutee.tasks.features import Features, State
from tutee.tasks.fitted_policy import Assessment, FittedPolicy
from tutee.tasks.gates import GATES, GateResult, GateState, Review
from tutee.tasks.learners import SKLEARN_LEARNERS, Learner, SklearnLearner
from tutee.tasks.learning_curves import DecisionHistory
from tutee.tasks.reasons import explain, explain_no_guess
from tutee.tasks.training import PendingChanges, PolicyTrainer
from tutee.tasks.tuning import POLICY

_MAX_RECENT = 1024  # decisions that are remembered in full


class Progress(msgspec.Struct):
    """All that an arbiter knows besides its examples. It stays small, and msgspec encodes it."""

    next_id: int = 1
    first_id: int = 0  # older examples were set aside when the teacher or the world changed
    noticed_id: int = 0  # the answer that showed the change
    gate: GateState = msgspec.field(default_factory=GateState)
    history: DecisionHistory = msgspec.field(default_factory=DecisionHistory)
    matters: dict[str, bool] = {}  # as the teacher said
    approvals: list[Example] = []  # the latest doubtful actions that a watching teacher let pass


@dataclass(slots=True)
class _DecisionRecord:
    """A recent decision, and what has become of it."""

    decision: Decision
    assessment: Assessment | None = None
    result: GateResult | None = None
    answer: Example | None = None
    watched: bool = False
    approved: bool = False


class Arbiter:
    """Learns a decision task while working at it.

    features   names; the values may be numbers in any units, booleans or categories (text)
    actions    names or, with `tolerance`, the names of continuous outputs
    watched    a teacher corrects every wrong action, so silence is approval
    max_error  the share of autonomous actions that may be wrong
    tolerance  how far a continuous output may be from the teacher's; one value, or one each
    learner    "committee", "gmm", "neighbours", "tree", "svm", or a `Learner`
    gate       "budget" or "2009"
    progress   from `progress()`, to carry on after a restart; then `replay` the examples

    It owns the examples, the fitted policy, the gate and the recent decisions.
    Any thread may call any method, and nothing but `learn` waits for learning.
    """

    def __init__(
        self,
        features: Sequence[str],
        actions: Sequence[str],
        seed: int = 0,
        watched: bool = False,
        max_error: float = 0.02,
        *,
        tolerance: ArrayLike | None = None,
        learner: str | Learner = "committee",
        gate: str = "budget",
        progress: Progress | None = None,
    ) -> None:
        if not 0 < max_error < 1:
            raise InputError(f"max_error is {max_error}. Give a share, such as 0.02 for 2%.")
        if gate not in GATES:
            raise InputError(f"There is no gate {gate!r}. Use one of {', '.join(GATES)}.")
        self._features = Features(features)
        self._actions: Actions = (
            NamedActions(actions) if tolerance is None else ContinuousActions(actions, tolerance)
        )
        self.features, self.actions = self._features.names, self._actions.names
        self._progress = copy.deepcopy(progress) if progress else Progress()
        self._gate = GATES[gate](max_error, self._progress.gate)
        self._trainer = PolicyTrainer(self._actions, self._choose_learner(learner, seed), seed)
        self._random = random.Random(f"{seed} {self._progress.next_id}")
        self._watched = watched
        self._examples: dict[int, Example] = {}
        self._pending = PendingChanges()
        self._policy: FittedPolicy | None = None
        self._recent: dict[int, _DecisionRecord] = {}
        self._awaiting_approval: _DecisionRecord | None = None  # the last watched action
        self._lock, self._learning = threading.RLock(), threading.Lock()

    # Deciding

    def decide(
        self, state: State, revise: Callable[[Decision], Decision] | None = None
    ) -> Decision:
        """Whether to act in `state`, which is a sequence in the features' order or a mapping.

        `revise` may put another decision in its place, which then earns the gate no trust.
        """
        values = self._features.read(state)
        with self._lock:
            self._take_silence_as_approval()
            record = self._evaluate(values, self._new_id(), self._watched)
            if revise and (revised := revise(record.decision)) is not record.decision:
                record = _DecisionRecord(revised)
            decision = record.decision
            self._recent[decision.id] = record
            if len(self._recent) > _MAX_RECENT:
                del self._recent[next(iter(self._recent))]
            period = self._progress.history.count_decision()
            period.questions += decision.ask
            period.checks += decision.cause == "check"
            if record.result and not decision.ask:
                record.watched = self._watched
                period.expected_errors += 0 if record.watched else record.result.risk
                self._awaiting_approval = record if record.watched else None
        return decision

    def preview(self, state: State, watched: bool) -> Decision:
        """What `decide` would give, spot checks aside. Its id is 0, and it changes nothing."""
        return self._evaluate(self._features.read(state), 0, watched).decision

    def predict(self, states: Iterable[State]) -> list[Action | None]:
        """The best guess in each state; None where `decide` would have none. Changes nothing."""
        return [action for action, _ in self.estimate(states)]

    def estimate(self, states: Iterable[State]) -> list[tuple[Action | None, float]]:
        """As `predict`, with each guess's confidence."""
        rows, policy = [self._features.read(state) for state in states], self._policy
        if not policy or not rows:
            return [(None, 0.0)] * len(rows)
        table = np.array([policy.features.encode(values) for values in rows], np.float64)
        whole = ~np.isnan(table.sum(axis=1))
        guesses = iter(policy.predict(table[whole]) if whole.any() else ())
        return [next(guesses) if usable else (None, 0.0) for usable in whole.tolist()]

    def read(self, state: State) -> tuple[Value | None, ...]:
        """A state as plain values in the features' order; None for what is missing."""
        return self._features.read(state)

    @property
    def watched(self) -> bool:
        return self._watched

    @watched.setter
    def watched(self, watched: bool) -> None:
        with self._lock:
            self._watched = watched
            if not watched:
                self._awaiting_approval = None

    # Teaching. Each method learns before it returns, unless it is told `learn=False`.

    def answer(self, decision: Decision, action: Any, *, learn: bool = True) -> Example | None:
        """The reply to a question, or a correction. It replaces an earlier one to that decision.

        Returns the new example, or None if the state had a missing value and teaches nothing.
        """
        action = self._actions.read(action)
        values = self._features.read(decision.state)
        example = None
        with self._lock:
            record = self._recent.get(decision.id)
            if record is None or record.decision != decision:
                record = _DecisionRecord(decision)
            if None not in values:
                self._features.add_categories([cast(tuple[Value, ...], values)])
                example = Example(self._new_id(), cast(tuple[Value, ...], values), action)
            agreed = (decision.ask and action in decision.options) or (
                decision.action is not None and self._actions.agree(action, decision.action)
            )
            if record is self._awaiting_approval:
                self._awaiting_approval = None
            if record.approved:
                self._pending.withdrawn.add(decision.id)
            if record.answer:
                self._withdraw(record.answer.id)
            else:
                period = self._progress.history.periods[-1]
                period.answers += 1
                period.corrections += not (decision.ask or agreed)
                period.expected_errors += record.watched and not agreed
                self._review(record, agreed)
            if example:
                record.answer = example
                self._add(
                    [example], expected=agreed and decision.confidence > POLICY.expected_above
                )
        self._maybe_learn(learn)
        return example

    def teach(
        self, states: Iterable[State], actions: Iterable[Any], *, learn: bool = True
    ) -> list[Example]:
        """Adds labelled rows: all of them, or none if any cannot be used."""
        values, labels = [self._features.read(state) for state in states], list(actions)
        if len(values) != len(labels):
            raise InputError(
                f"There are {len(values)} states and {len(labels)} actions. Give one for each."
            )
        for number, row in enumerate(values, 1):
            if None in row:
                raise InputError(
                    f"Row {number} has no value for {self.features[row.index(None)]}. "
                    "Fill it in, or leave the row out."
                )
        whole = cast(list[tuple[Value, ...]], values)
        labels = [self._actions.read(label) for label in labels]
        with self._lock:
            self._features.add_categories(whole)
            examples = [Example(self._new_id(), *row) for row in zip(whole, labels, strict=True)]
            self._add(examples)
        self._maybe_learn(learn)
        return examples

    def undo(self, example: int | None = None, *, learn: bool = True) -> Example:
        """Withdraws the example with this id, or else the latest."""
        with self._lock:
            example = next(reversed(self._examples), None) if example is None else example
            if example not in self._examples:
                raise InputError("There is no such example. It may have been undone already.")
            withdrawn = self._examples[example]
            self._withdraw(example)
            if self._progress.first_id <= example <= self._progress.noticed_id:
                self.reinstate(learn=False)  # the change was a mistake
        self._maybe_learn(learn)
        return withdrawn

    def set_matters(self, feature: str, matters: bool, *, learn: bool = True) -> None:
        """The answer to "does this matter?". One that does not is left out of learning."""
        if feature not in self.features:
            raise InputError(
                f"{feature!r} is not a feature. Use one of {', '.join(self.features)}."
            )
        with self._lock:
            declared = self._progress.matters | {feature: bool(matters)}
            if len(declared) == len(self.features) and not any(declared.values()):
                raise InputError(f"{feature} is the only feature left. At least one must matter.")
            self._progress.matters, self._pending.urgent = declared, True
        self._maybe_learn(learn)

    def reinstate(self, *, learn: bool = True) -> None:
        """Takes back the examples that were set aside when it noticed a change."""
        with self._lock:
            self._progress.noticed_id = 0
            self._start_from(0)
        self._maybe_learn(learn)

    def change_teacher(self) -> None:
        """Someone else is teaching now: nobody is watching, and trust has to be earned again."""
        with self._lock:
            self.watched = False
            self._gate.state = GateState()

    @property
    def needs_learning(self) -> bool:
        return self._pending.urgent

    def learn(self) -> None:
        """Learns all that is new, mostly without the GIL, and then swaps the model in."""
        with self._learning:
            with self._lock:
                pending, self._pending = self._pending, PendingChanges()
                features = copy.copy(self._features)
                declared = {self.features.index(f): it for f, it in self._progress.matters.items()}
            policy = self._trainer.learn(pending, features, declared)
            with self._lock:
                if not self._pending.from_scratch:
                    self._policy = policy

    # Looking in, and surviving a restart

    @property
    def examples(self) -> list[Example]:
        with self._lock:
            return list(self._examples.values())

    @property
    def set_aside(self) -> int:
        """How many examples are from before a change, and are not in use."""
        with self._lock:
            return sum(number < self._progress.first_id for number in self._examples)

    @property
    def history(self) -> DecisionHistory:
        with self._lock:
            return copy.deepcopy(self._progress.history)

    @property
    def relevance(self) -> dict[str, float]:
        """How much each feature affects the action: 1 for the most, and 0 if it is ignored."""
        policy = self._policy
        values = policy.relevance.tolist() if policy else [1.0] * len(self.features)
        return dict(zip(self.features, values, strict=True))

    @property
    def unreviewed(self) -> list[Decision]:
        """Recent decisions with a guess that nobody has answered or approved, oldest first."""
        with self._lock:
            records = self._recent.values()
            return [
                record.decision
                for record in records
                if record.assessment and not (record.answer or record.approved)
            ]

    def progress(self) -> Progress:
        with self._lock:
            table = self._policy.table if self._policy else None
            approvals = table.examples[~table.answered].tolist() if table else []
            approvals.extend(self._pending.approvals.values())
            approvals = [each for each in approvals if each.id not in self._pending.withdrawn]
            current = msgspec.structs.replace(self._progress, gate=self._gate.state, approvals=[])
            return msgspec.structs.replace(
                copy.deepcopy(current), approvals=approvals[-MAX_APPROVALS:]
            )

    def replay(self, examples: Iterable[Example], *, learn: bool = True) -> None:
        """Takes back stored examples, which keep their ids."""
        with self._lock:
            fresh = sorted((e for e in examples if e.id not in self._examples), key=lambda e: e.id)
            approvals, self._progress.approvals = self._progress.approvals, []
            self._features.add_categories([example.state for example in fresh + approvals])
            self._progress.next_id = max([self._progress.next_id] + [e.id + 1 for e in fresh])
            self._pending.approvals |= {example.id: example for example in approvals}
            # One whose withdrawal has not been learned yet is still with the learner.
            kept = {each.id: each for each in fresh if each.id in self._pending.withdrawn}
            self._pending.withdrawn -= kept.keys()
            self._examples |= kept
            self._add([each for each in fresh if each.id not in kept])
        self._maybe_learn(learn)

    def _choose_learner(self, learner: str | Learner, seed: int) -> Learner:
        if not isinstance(learner, str):
            return learner
        if learner == "committee":
            return Committee(seed)
        if learner not in SKLEARN_LEARNERS:
            known = ", ".join(("committee", *SKLEARN_LEARNERS))
            raise InputError(f"There is no learner {learner!r}. Use one of {known}.")
        if isinstance(self._actions, ContinuousActions):
            raise InputError(f'{learner!r} learns named actions only. Use "committee".')
        require("sklearn", f"The learner {learner!r}")
        return SklearnLearner(learner, seed)

    def _evaluate(
        self, values: tuple[Value | None, ...], number: int, watched: bool
    ) -> _DecisionRecord:
        """A `number` of 0 makes it a preview."""
        policy = self._policy
        row = policy.features.encode(values) if policy else []
        if policy is None or math.isnan(sum(row)):
            cause, reason = explain_no_guess(self.features, values, row, taught=policy is not None)
            return _DecisionRecord(
                Decision(None, 0.0, True, reason, cause, state=values, id=number)
            )
        assessment = policy.assess(row)
        if number:
            if isinstance(self._actions, NamedActions):
                self._actions.count_guess(assessment.action)
            result = self._gate.decide(assessment, policy, watched, self._random.random())
        else:
            result = self._gate.judge(assessment, policy, watched)
        decision = Decision(
            assessment.action,
            1 - result.risk,
            result.cause != "sure",
            explain(result, assessment, policy, self.features, values),
            result.cause,
            assessment.nearest,
            assessment.options,
            values,
            number,
        )
        return _DecisionRecord(decision, assessment, result)

    def _take_silence_as_approval(self) -> None:
        record, self._awaiting_approval = self._awaiting_approval, None
        if record is None or record.assessment is None:
            return
        record.approved = True
        self._review(record, agreed=True)
        decision, approvals = record.decision, self._pending.approvals
        # An approval does not say which option was best, nor where in the tolerance the truth lay.
        if decision.options or isinstance(self._actions, ContinuousActions):
            return
        if (
            record.assessment.confidence < POLICY.approval_below
            or self._random.random() < POLICY.approval_sample
        ):
            state = cast(tuple[Value, ...], decision.state)
            approvals[decision.id] = Example(decision.id, state, record.assessment.action)
            if len(approvals) > MAX_APPROVALS:
                del approvals[next(iter(approvals))]

    def _review(self, record: _DecisionRecord, agreed: bool) -> None:
        if not (record.assessment and record.result and self._policy):
            return
        if self._gate.review(
            Review(
                record.decision.id,
                record.assessment,
                record.result,
                agreed,
                self._policy.training_errors.share,
            )
        ):
            self._progress.noticed_id = self._progress.next_id - 1
            self._start_from(self._gate.state.suspect_from)

    def _start_from(self, first_id: int) -> None:
        self._progress.first_id, self._policy = first_id, None
        valid = [example for example in self._examples.values() if example.id >= first_id]
        self._pending = PendingChanges(valid, from_scratch=True, urgent=True)

    def _add(self, examples: list[Example], expected: bool = False) -> None:
        self._examples |= {example.id: example for example in examples}
        pending = self._pending
        pending.answers += [each for each in examples if each.id >= self._progress.first_id]
        are_many = len(pending.answers) > POLICY.max_unlearned * len(self._examples)
        pending.urgent |= not expected or are_many

    def _withdraw(self, example: int) -> None:
        if self._examples.pop(example, None):
            self._pending.withdrawn.add(example)
            self._pending.urgent = True

    def _maybe_learn(self, wanted: bool) -> None:
        if wanted and self.needs_learning:
            self.learn()

    def _new_id(self) -> int:
        self._progress.next_id += 1
        return self._progress.next_id - 1
