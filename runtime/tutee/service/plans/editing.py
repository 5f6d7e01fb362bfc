"""What a teacher says about a plan: edits, corrections, and when to continue."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans import wording
from tutee.plans.edits import Correction, How, corrected, edited, unsaid
from tutee.plans.graph import Graph, graph_of
from tutee.plans.interpreter import MOST_ACTIONS, Checkpoint
from tutee.plans.recovery import Failure, recovery_from
from tutee.plans.situation import tokens
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Name
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Started
from tutee.service.core.names import look_up
from tutee.service.plans.arm_actions import LESSON
from tutee.service.plans.library import Edit, Job, PlanLibrary, Unfinished
from tutee.service.plans.macros import Macros, as_steps
from tutee.service.plans.runner import Runner
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.situations import Situations

MOST_RECOVERIES = 50  # of one plan
MOST_AMENDMENTS = 200

Steps = Annotated[list[s.Step], Meta(max_length=MOST_ACTIONS)]


class Told(Struct):
    plan: str
    words: str  # the plan, read back
    question: str | None  # what it would like to be told next
    question_id: str | None  # if that is an open question, for `question.answer`


class Details(Told):
    steps: list[s.Step]
    graph: Graph
    recoveries: list[str]
    demonstrations: int
    examples: int


def amended(steps: s.Steps, job: Job) -> s.Steps:
    """Newly learned steps, with what the teacher has said. An edit that no longer fits lapses."""
    for amendment in job.amendments:
        with suppress(InputError):
            steps = _amended(steps, amendment, job.kinds)
    return steps


def _amended(
    steps: Sequence[s.Step], amendment: Edit | Correction, kinds: Collection[str]
) -> s.Steps:
    if isinstance(amendment, Correction):
        return corrected(steps, amendment, kinds)
    return edited(steps, amendment.steps, amendment.how, amendment.step)


class PlanEditor:
    """`plan` may be left out for the plan that was last defined, taught or run."""

    def __init__(
        self,
        library: PlanLibrary,
        macros: Macros,
        runner: Runner,
        control: Control,
        executor: Executor,
        situations: Situations,
        actions: ActionRecorder,
    ) -> None:
        self._library, self._macros, self._runner = library, macros, runner
        self._control, self._executor = control, executor
        self._situations, self._actions = situations, actions

    @property
    def can_resume(self) -> bool:
        return self._runner.can_resume

    @property
    def is_correctable(self) -> bool:
        return bool(self._runner.handled) and self._library.last in self._library.steps

    def read(self, plan: str | None = None) -> Told:
        name = self._name(plan)
        steps, question = self._library.steps[name], None
        if gap := unsaid(steps):
            question = f"What should I do if {wording.condition(s.opposite(gap[1].condition))}?"
        return Told(name, f"To {name}: {wording.worded(steps)}.", question, None)

    @method("plan.get", Access.VIEW)
    def get(self, plan: Name | None = None) -> Details:
        """A macro in words, as steps and as a graph, with the recoveries that it has been shown."""
        told = self.read(plan)
        steps, job = self._library.steps[told.plan], self._job(told.plan)
        recoveries = [
            f"{each.about} ({each.cause}): {wording.worded(each.steps)}" for each in job.recoveries
        ]
        counts = len(job.demos), len(job.examples)
        return Details(
            told.plan, told.words, told.question, None, steps, graph_of(steps), recoveries, *counts
        )

    @method("plan.edit")
    async def edit(
        self, steps: Steps, how: How = "after", step: Name | None = None, plan: Name | None = None
    ) -> Told:
        """Puts steps before, after or in place of one `step`, given by number or by its skill;
        with none, of the whole plan. To remove a step, replace it with no steps."""
        return await self._amend(self._name(plan), Edit(as_steps(steps), how, step))

    @method("plan.otherwise")
    async def otherwise(self, steps: Steps, plan: Name | None = None) -> Told:
        """Says what to do in the first branch that was left unsaid. No steps means nothing."""
        name = self._name(plan)
        if not (gap := unsaid(self._library.steps[name])):
            raise InputError(f"Nothing in {name} has been left unsaid.", "nothing_unsaid")
        filled = structs.replace(gap[1], otherwise=as_steps(steps))
        return await self._amend(name, Edit((filled,), "replace", gap[0]))

    @method("plan.correct")
    async def correct(
        self,
        things: Name | None = None,
        to: Name | None = None,
        relation: s.Relation = "on",
        plan: Name | None = None,
    ) -> Told:
        """From now on such `things` go `to` that one; with no `to`, they are left alone. With no
        `things`, it means those like the one last handled. A running plan stops."""
        name, runner = self._name(plan), self._runner
        work = runner.unfinished if runner.is_running or runner.can_resume else None
        if runner.is_running:
            self._control.stop()
        things = things or (str(runner.handled) if runner.handled else "")
        if not tokens(things) or (to and not tokens(to)):
            raise InputError(
                "Which things do you mean, and where do they go?", "nothing_to_correct"
            )
        correction = Correction(things, s.Which(to) if to else None, relation)
        told = await self._amend(name, correction)
        if work and name in work.plans:
            rest = [step for n, step in s.numbered(work.steps) if not _is_over(step, work, n)]
            steps = _amended(rest, correction, self._kinds(name))
            checkpoint = Checkpoint(chosen=work.checkpoint.chosen)
            self._actions.transcripts.pop(LESSON, None)
            plans = self._library.as_they_are(work.plans)
            await runner.keep(
                structs.replace(work, steps=steps, plans=plans, checkpoint=checkpoint)
            )
        return told

    @method("plan.resume")
    async def resume(self, *, token: MotionToken) -> Started:
        """Goes on with the plan that was stopped, even by a restart. If it was in trouble, what
        has been shown since becomes its way to recover."""
        if not (work := self._runner.unfinished) or not self.can_resume:
            raise TuteeError("nothing_to_resume", "No plan is waiting to be continued.")
        await self._executor.claim_arm(token)
        if failure := self._runner.failure:
            await self._keep_lesson(work, failure)
        return await self._runner.resume(token, work, is_meant=bool(failure))

    async def _keep_lesson(self, work: Unfinished, failure: Failure) -> None:
        if events := await self._actions.events(list(self._actions.transcripts[LESSON])):
            recovery = recovery_from(failure, events)
            async with self._library.storage.lock:
                if (name := next(iter(work.plans), "")) in self._library.steps:
                    job, steps = self._job(name), self._library.steps[name]
                    recoveries = (*job.recoveries, recovery)[-MOST_RECOVERIES:]
                    job = structs.replace(job, recoveries=recoveries)
                    summary = f"showing {name} how to recover"
                    await self._library.save(summary, name, steps, job, kind="teach")
            if recovery.finish:
                work.checkpoint.skip(failure)
        self._actions.transcripts.pop(LESSON, None)

    async def _amend(self, name: str, amendment: Edit | Correction) -> Told:
        async with self._library.storage.lock:
            job = self._job(name)
            steps = _amended(self._library.steps[self._name(name)], amendment, self._kinds(name))
            if job.demos or job.examples:
                kinds = job.kinds
                if isinstance(amendment, Correction):  # what has been spoken of is no stranger
                    said = (amendment.things, amendment.other.words if amendment.other else "")
                    kinds = tuple({*kinds, *(words.split()[-1] for words in said if words)})
                amendments = (*job.amendments, amendment)[-MOST_AMENDMENTS:]
                job = structs.replace(job, amendments=amendments, kinds=kinds)
            await self._macros.store(f"changing {name}", name, steps, job)
        return self.read(name)

    def _name(self, plan: str | None) -> str:
        if not (name := plan or self._library.last):
            raise InputError("Which plan do you mean? Say its name.", "unknown_macro")
        return look_up(name, self._library.steps, "macro")

    def _kinds(self, name: str) -> set[str]:
        in_view = self._situations.observe().appearances.values()
        return {*self._job(name).kinds, *(appearance.kind for appearance in in_view)}

    def _job(self, name: str) -> Job:
        return self._library.jobs.get(name, Job())


def _is_over(step: s.Step, work: Unfinished, number: str) -> bool:
    """A loop that moves things is never over: it looks again, and skips what is done."""
    return work.checkpoint[number].done and not (isinstance(step, s.Each) and s.lifts(step))
