"""Reads a plan back, and changes it as the teacher says."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct, structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.action_runner import MAX_ACTIONS
from tutee.plans.doubts import Doubt, question_about, worth_asking
from tutee.plans.edits import Amendment, How, PlacementCorrection, StepEdit, amended, unsaid
from tutee.plans.graph import PlanGraph, graph_of
from tutee.plans.things import tokens
from tutee.plans.wording import Wording
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.arm.control import Control
from tutee.service.core.storage import Storage
from tutee.service.plans.commands import PlanCommands, as_steps
from tutee.service.plans.library import PlanLibrary
from tutee.service.plans.runner import PlanRunner
from tutee.service.skills.situation_observer import SituationObserver

MAX_AMENDMENTS = 200

Steps = Annotated[list[s.Step], Meta(max_length=MAX_ACTIONS)]


class PlanSummary(Struct):
    plan: str
    words: str  # the plan, read back
    question: str | None  # what it would like to be told next
    question_id: str | None  # if that is an open question, for `question.answer`
    doubt: Doubt | None = None  # that the open question is about


class PlanDetails(PlanSummary, kw_only=True):
    steps: list[s.Step]
    graph: PlanGraph
    recoveries: list[str]
    demonstrations: int
    examples: int
    doubts: list[Doubt]  # all that its demonstrations leave open
    unsettled: list[str]  # the questions that `plan.ask` has left


@dataclass(eq=False)
class PlanEditor:
    """`plan` may be left out for the plan that was last defined, taught or run."""

    _library: PlanLibrary
    _commands: PlanCommands
    _runner: PlanRunner
    _control: Control
    _observer: SituationObserver
    _storage: Storage
    _say: Wording

    @property
    def is_correctable(self) -> bool:
        return bool(self._runner.last_handled) and self._library.has_last

    def read(self, plan: str | None = None) -> PlanSummary:
        name = self._library.find(plan)
        steps, question = self._library.steps[name], None
        if gap := unsaid(steps):
            question = self._say(
                "ask_otherwise", condition=self._say.condition(s.opposite(gap[1].condition))
            )
        return PlanSummary(
            name, self._say("plan", name=name, steps=self._say.steps(steps)), question, None
        )

    @method("plan.get", Access.VIEW)
    def get(self, plan: Name | None = None) -> PlanDetails:
        """A plan in words, as steps and as a graph, with the recoveries that it has been shown."""
        summary = self.read(plan)
        steps, training = self._library.steps[summary.plan], self._library.training(summary.plan)
        say = self._say
        recoveries = [
            say(
                "recovery",
                about=each.about if isinstance(each.about, str) else say.condition(each.about),
                cause=each.cause,
                steps=say.steps(each.steps),
            )
            for each in training.recoveries
        ]
        return PlanDetails(
            *structs.astuple(summary),
            steps=steps,
            graph=graph_of(steps, say),
            recoveries=recoveries,
            demonstrations=len(training.demos),
            examples=len(training.examples),
            doubts=list(training.doubts),
            unsettled=[
                question_about(d, say)[0] for d in worth_asking(training.doubts, training.answers)
            ],
        )

    @method("plan.edit")
    async def edit(
        self, steps: Steps, how: How = "after", step: Name | None = None, plan: Name | None = None
    ) -> PlanSummary:
        """Inserts steps before or after one `step`, or replaces it. Identify it by its number or
        its skill; the default is the whole plan. To remove a step, replace it with no steps."""
        return await self._amend(self._library.find(plan), StepEdit(as_steps(steps), how, step))

    @method("plan.otherwise")
    async def otherwise(self, steps: Steps, plan: Name | None = None) -> PlanSummary:
        """Gives the steps for the first `if` that has no `otherwise`. An empty list means do
        nothing."""
        name = self._library.find(plan)
        if not (gap := unsaid(self._library.steps[name])):
            raise InputError(f"Nothing in {name} has been left unsaid.", "nothing_unsaid")
        filled = structs.replace(gap[1], otherwise=as_steps(steps))
        return await self._amend(name, StepEdit((filled,), "replace", gap[0]))

    @method("plan.correct")
    async def correct(
        self,
        things: Name | None = None,
        to: Name | None = None,
        relation: s.Relation = "on",
        plan: Name | None = None,
    ) -> PlanSummary:
        """Changes a plan so that these `things` go `to` that object, or are left alone if there is
        no `to`. The default is objects like the last one handled. A running plan stops."""
        name, runner = self._library.find(plan), self._runner
        work = runner.open_run()
        if runner.is_running:
            self._control.stop()
        things = things or (str(runner.last_handled) if runner.last_handled else "")
        if not tokens(things) or (to and not tokens(to)):
            raise InputError(
                "Which things do you mean, and where do they go?", "nothing_to_correct"
            )
        correction = PlacementCorrection(things, s.Which(to) if to else None, relation)
        summary = await self._amend(name, correction)
        if work and name in work.plans:
            await runner.amend_rest(work, lambda rest: amended(rest, correction, self._kinds(name)))
        return summary

    async def _amend(self, name: str, amendment: Amendment) -> PlanSummary:
        async with self._storage.lock:
            training = self._library.training(name)
            old = self._library.steps[self._library.find(name)]
            steps = amended(old, amendment, self._kinds(name))
            if training.demos or training.examples:
                kinds = training.kinds
                # A kind that has been named is familiar.
                if isinstance(amendment, PlacementCorrection):
                    said = (amendment.things, amendment.other.words if amendment.other else "")
                    kinds = tuple({*kinds, *(words.split()[-1] for words in said if words)})
                amendments = (*training.amendments, amendment)[-MAX_AMENDMENTS:]
                training = structs.replace(training, amendments=amendments, kinds=kinds)
            await self._commands.store(f"changing {name}", name, steps, training)
        return self.read(name)

    def _kinds(self, name: str) -> set[str]:
        return {*self._library.training(name).kinds, *self._observer.observe().kinds}
