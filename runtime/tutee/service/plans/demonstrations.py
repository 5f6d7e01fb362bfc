"""Teaching a job by showing it: step by step or by hand, or by its goal alone."""

import asyncio
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.goals import Goal, GoalExample, GoalQuestion
from tutee.plans.learning import learn
from tutee.plans.situation import Event, Situation
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.arm.executor import Executor
from tutee.service.core.autosave import Autosave
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.names import look_up
from tutee.service.core.questions import Question, Questions
from tutee.service.plans.editing import PlanEditor, Told, amended
from tutee.service.plans.library import Job, PlanLibrary, packed, unpacked
from tutee.service.plans.macros import Macros
from tutee.service.skills.action_recorder import ActionRecorder, Note
from tutee.service.skills.recording import SAVE_EVERY
from tutee.service.skills.situations import Situations
from tutee.store import ChangeKind, Edit

JOB = "job"  # the transcript of a demonstration, and the key of its draft
MOST_SHOWN = 10  # demonstrations of a job, and examples of its goal; older ones give way
MOST_QUESTIONS = 10  # in a row


class Draft(Struct):
    plan: str
    before: Situation
    replace: bool


class Jobs:
    def __init__(
        self,
        library: PlanLibrary,
        macros: Macros,
        plans: PlanEditor,
        executor: Executor,
        situations: Situations,
        actions: ActionRecorder,
        questions: Questions,
        events: Events,
        background: Background,
    ) -> None:
        self._library, self._macros, self._plans = library, macros, plans
        self._storage, self._questions = library.storage, questions
        self._executor, self._situations, self._actions = executor, situations, actions
        self._draft = self._storage.entries("job draft", Draft)
        self._notes = self._storage.entries("job draft notes", bytes)
        self._autosave = Autosave("The job being shown", SAVE_EVERY, self._save)
        self._asking: asyncio.Future[None] | None = None
        blocks = unpacked((self._notes[key] for key in sorted(self._notes)), list[Note])
        self._saved = sum(map(len, blocks))
        if JOB in self._draft:
            self._actions.transcripts[JOB] = [note for block in blocks for note in block]
        events.subscribe(Note, lambda _: self._autosave.mark())
        background.on_close(self._autosave.close)

    @property
    def showing(self) -> str | None:
        return self._draft[JOB].plan if JOB in self._draft else None

    @method("plan.begin")
    async def begin(self, plan: Name, replace: bool = False) -> None:
        """Begins a demonstration of a job. Command its steps, guide the arm through them, or
        only arrange the things by hand, to show its goal. `replace` drops what was shown before."""
        async with self._autosave.lock:
            if self.showing:
                raise TuteeError(
                    "recording", f"{self.showing} is being shown. Finish or cancel it."
                )
            draft = Draft(self._macros.free_name(plan), self._situations.observe(), replace)
            await self._storage.commit("", self._draft.edit(JOB, draft, undoable=False))
            self._actions.transcripts[JOB], self._saved = [], 0

    @method("plan.finish")
    async def finish(self) -> Told:
        """Learns the job from this demonstration and the earlier ones, and reads it back. If this
        fails, the demonstration stays open."""
        async with self._autosave.lock:
            draft = self._current()
            if self._executor.current and not self._executor.current.summary.question:
                raise TuteeError("busy", "The arm is still moving. Wait for it, then finish.")
            events = await self._actions.events(self._actions.transcripts[JOB])
            after = self._situations.observe()
            async with self._storage.lock:
                name = self._macros.free_name(draft.plan)
                job = Job() if draft.replace else self._library.jobs.get(name, Job())
                if events:
                    job = structs.replace(job, demos=(*job.demos, packed(events))[-MOST_SHOWN:])
                else:
                    examples = (*job.examples, packed(GoalExample(draft.before, after)))
                    job = structs.replace(job, examples=examples[-MOST_SHOWN:])
                query = await self._learn(
                    f"showing {name}",
                    name,
                    _among(job, [draft.before, after]),
                    *self._erasure(),
                    kind="teach",
                )
            del self._actions.transcripts[JOB]
        return self._told(name, query)

    @method("plan.cancel")
    async def cancel(self) -> None:
        """Throws the demonstration away."""
        async with self._autosave.lock:
            self._current()
            await self._storage.commit("", *self._erasure())
            del self._actions.transcripts[JOB]

    @method("plan.infer_goal")
    async def infer_goal(self, plan: Name) -> Told:
        """Replaces a demonstrated job's steps by what they were for, so that any skill that can
        serve is used. It asks about what it cannot tell."""
        async with self._storage.lock:
            name = look_up(plan, self._library.steps, "macro")
            job = self._library.jobs.get(name, Job())
            if not job.demos and not job.examples:
                raise InputError(f"{name} was said, and never shown. Show it first.", "no_change")
            job = structs.replace(job, demos=(), examples=(*job.examples, *map(packed, _ends(job))))
            query = await self._learn(f"inferring the goal of {name}", name, job)
        return self._told(name, query)

    async def _learn(
        self, summary: str, name: str, job: Job, *also: Edit, kind: ChangeKind = "edit"
    ) -> GoalQuestion | None:
        """The caller holds the storage's lock."""
        around = self._situations.observe()

        def work() -> tuple[s.Steps, GoalQuestion | None]:
            if not job.examples:
                return learn(unpacked(job.demos, list[Event])), None
            goal = Goal([*unpacked(job.examples, GoalExample), *_ends(job)], job.verdicts, around)
            return goal.steps, goal.query()

        steps, query = await asyncio.to_thread(work)
        await self._macros.store(summary, name, amended(steps, job), job, *also, kind=kind)
        return query

    def _told(self, name: str, query: GoalQuestion | None) -> Told:
        if self._asking:
            self._asking.cancel()
        told = self._plans.read(name)
        if query:
            told.question, told.question_id = query.text, self._ask(name, query, MOST_QUESTIONS)
        return told

    def _ask(self, name: str, query: GoalQuestion, left: int) -> str:
        """Returns the id. Silence ends the questions, and the likeliest goal then stands."""
        job = self._library.jobs.get(name, Job())

        def changed() -> str | None:
            return None if self._library.jobs.get(name) is job else f"{name} has changed"

        async def learn_from(answer: str) -> None:
            verdicts = (*job.verdicts, query.verdict(answer == "yes"))
            async with self._storage.lock:
                if changed():
                    return
                answered = structs.replace(job, verdicts=verdicts)
                further = await self._learn(f"answering about {name}", name, answered)
            if further and left > 1:
                self._ask(name, further, left - 1)

        reason = f"The examples of {name} could mean several things."
        question = Question(text=query.text, reason=reason, confidence=1 - query.doubt)
        self._asking = self._questions.ask(question, learn_from, changed, may_move=False)
        return question.question

    def _current(self) -> Draft:
        if JOB not in self._draft:
            raise TuteeError("not_recording", "No job is being shown. Begin one first.")
        return self._draft[JOB]

    async def _save(self) -> None:
        if notes := self._actions.transcripts.get(JOB, [])[self._saved :]:
            edit = self._notes.edit(f"{self._saved:08}", packed(notes), undoable=False)
            await self._storage.commit("", edit)
            self._saved += len(notes)

    def _erasure(self) -> list[Edit]:
        notes = (self._notes.edit(key, None, undoable=False) for key in self._notes)
        return [self._draft.edit(JOB, None, undoable=False), *notes]


def _ends(job: Job) -> list[GoalExample]:
    return [
        GoalExample(events[0].before, events[-1].after)
        for events in unpacked(job.demos, list[Event])
    ]


def _among(job: Job, scenes: Sequence[Situation]) -> Job:
    """The job, made familiar with these kinds of thing and with where they are."""
    kinds = {
        *job.kinds,
        *(appearance.kind for scene in scenes for appearance in scene.appearances.values()),
    }
    places = [*job.area, *(thing.place for scene in scenes for thing in scene.things.values())]
    area = [bound(places, axis=0).tolist() for bound in (np.min, np.max)] if places else []
    return structs.replace(job, kinds=tuple(sorted(kinds)), area=tuple(map(tuple, area)))
