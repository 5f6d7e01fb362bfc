"""Learns a plan from all that was shown of it, and asks about what that leaves open."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from tutee.errors import InputError
from tutee.plans.doubts import NO_ANSWERS, Doubt, next_to_ask, question_about
from tutee.plans.edits import amended
from tutee.plans.goals import Goal, GoalExample, GoalQuestion
from tutee.plans.learning import LearnedPlan, is_early, learn_plan
from tutee.plans.situation import Event
from tutee.plans.wording import Wording
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.questions import YES_NO, Answer, Question, Questions
from tutee.service.core.storage import Storage
from tutee.service.plans.commands import PlanCommands
from tutee.service.plans.editor import PlanEditor, PlanSummary
from tutee.service.plans.library import PlanLibrary, PlanTraining, packed, unpacked
from tutee.service.skills.situation_observer import SituationObserver
from tutee.store import ChangeKind, Edit

MAX_QUESTIONS = 10  # in a row

Query = GoalQuestion | Doubt


class _Asking(NamedTuple):
    plan: str
    query: Query
    question: Question
    result: asyncio.Future[None]


class PlanLearner:
    """Owns the open question about a plan."""

    def __init__(
        self,
        library: PlanLibrary,
        commands: PlanCommands,
        editor: PlanEditor,
        observer: SituationObserver,
        storage: Storage,
        questions: Questions,
        say: Wording,
    ) -> None:
        self._library, self._commands, self._editor = library, commands, editor
        self._observer, self._storage, self._questions = observer, storage, questions
        self._say = say
        self._asking: _Asking | None = None

    @property
    def open_question(self) -> Question | None:
        asking = self._asking
        return (
            asking.question if asking and asking.question in self._questions.list_open() else None
        )

    @method("plan.ask")
    async def ask(self, plan: Name | None = None) -> PlanSummary:
        """Returns a plan in words, with its open question. If no question is open, it asks about
        the next doubt, if there is one."""
        name = self._library.find(plan)
        if self.open_question and self._asking and self._asking.plan == name:
            return self._summary(name)
        training = self._library.training(name)
        query: Query | None = next_to_ask(training.doubts, training.answers)
        if training.examples and not query:
            _, query = await self._study(training)
        return self.read_back(name, query)

    @method("plan.infer_goal")
    async def infer_goal(self, plan: Name) -> PlanSummary:
        """Replaces a demonstrated plan's steps with their goal, so that the plan can use any
        suitable skill. It asks if the goal is unclear."""
        async with self._storage.lock:
            name = self._library.find(plan)
            training = self._library.training(name)
            if not training.demos and not training.examples:
                raise InputError(f"{name} was said, and never shown. Show it first.", "no_change")
            examples = (*training.examples, *map(packed, _ends(training)))
            training = structs.replace(training, demos=(), examples=examples)
            query = await self.learn(f"inferring the goal of {name}", name, training)
        return self.read_back(name, query)

    async def learn(
        self,
        summary: str,
        name: str,
        training: PlanTraining,
        *also: Edit,
        kind: ChangeKind = "edit",
    ) -> Query | None:
        """Stores the plan, and gives what to ask next. The caller holds the storage's lock."""
        (steps, doubts, end, states), query = await self._study(training)
        training = structs.replace(training, doubts=doubts, end=end, states=states)
        for amendment in training.amendments:
            with suppress(InputError):  # an edit that no longer fits is dropped
                steps = amended(steps, amendment, training.kinds)
        await self._commands.store(summary, name, steps, training, *also, kind=kind)
        return query

    async def _study(self, training: PlanTraining) -> tuple[LearnedPlan, Query | None]:
        around, answers = self._observer.observe(), training.answers

        def work() -> tuple[LearnedPlan, Query | None]:
            if not training.examples:
                demos = unpacked(training.demos, list[Event])
                plan = learn_plan(demos, answers, self._say)
                return plan, next_to_ask(
                    plan.doubts, answers, is_early(demos) and answers == NO_ANSWERS
                )
            examples = [*unpacked(training.examples, GoalExample), *_ends(training)]
            goal = Goal(examples, training.verdicts, around, answers, self._say)
            return goal.plan, goal.query() or next_to_ask(goal.plan.doubts, answers)

        return await asyncio.to_thread(work)

    def read_back(self, name: str, query: Query | None) -> PlanSummary:
        """The plan in words. It asks the `query`, in place of any open question."""
        if self._asking:
            self._asking.result.cancel()
            self._asking = None
        if query:
            self._ask(name, query, MAX_QUESTIONS)
        return self._summary(name)

    def _summary(self, name: str) -> PlanSummary:
        summary = self._editor.read(name)
        if asking := self._asking:
            summary.question, summary.question_id = asking.question.text, asking.question.question
            summary.doubt = None if isinstance(asking.query, GoalQuestion) else asking.query
        return summary

    def _ask(self, name: str, query: Query, left: int) -> None:
        """Silence ends the questions. The likeliest plan then stands, with its doubts."""
        training = self._library.training(name)

        def changed() -> str | None:
            return None if self._library.training(name) is training else f"{name} has changed"

        async def learn_from(answer: Answer) -> None:
            further: Query | None = query  # again, if the answer will not do
            try:
                answered = _with_answer(training, query, answer)
                async with self._storage.lock:
                    if changed():
                        return
                    further = await self.learn(f"answering about {name}", name, answered)
            finally:
                is_free = not self.open_question and (further is not query or not changed())
                if further and left > 1 and is_free:
                    self._ask(name, further, left - 1)

        options: tuple[str, ...]
        if isinstance(query, GoalQuestion):
            text, options, confidence = query.text, YES_NO, 1 - query.doubt
        else:
            (text, options), confidence = question_about(query, self._say), None
        reason = self._say("ambiguous", name=name)
        question = Question(text=text, reason=reason, options=options, confidence=confidence)
        result = self._questions.ask(question, learn_from, changed, may_move=False)
        self._asking = _Asking(name, query, question, result)


def _with_answer(training: PlanTraining, query: Query, answer: Answer) -> PlanTraining:
    if isinstance(query, GoalQuestion):
        return structs.replace(
            training, verdicts=(*training.verdicts, query.verdict(answer == "yes"))
        )
    return structs.replace(training, answers=training.answers.with_answer(query, answer))


def _ends(training: PlanTraining) -> list[GoalExample]:
    return [
        GoalExample(events[0].before, events[-1].after)
        for events in unpacked(training.demos, list[Event])
    ]
