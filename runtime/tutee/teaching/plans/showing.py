"""Teaching a job by showing it: step by step or by hand, or by its goal alone."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from msgspec import Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.goals import Example, Goal, Query
from tutee.plans.learning import learn
from tutee.plans.situation import Event, Situation
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.store import ChangeKind, Edit
from tutee.teaching.autosave import Autosave
from tutee.teaching.macros import Macros
from tutee.teaching.names import look_up
from tutee.teaching.plans.body import Limbs
from tutee.teaching.plans.shelves import Job, Shelves, packed, unpacked
from tutee.teaching.plans.telling import Plans, Told, amended
from tutee.teaching.plans.witness import Note
from tutee.teaching.questions import Question, Questions
from tutee.teaching.recording import SAVE_EVERY

JOB = "job"  # the transcript of a demonstration, and the key of its draft
MOST_SHOWN = 10  # demonstrations of a job, and examples of its goal; older ones give way
MOST_QUESTIONS = 10  # in a row


class Draft(Struct):
    plan: str
    before: Situation
    replace: bool


class Jobs:
    def __init__(
        self, shelves: Shelves, macros: Macros, plans: Plans, limbs: Limbs, questions: Questions
    ) -> None:
        self._shelves, self._macros, self._plans = shelves, macros, plans
        self._archive, self._questions = shelves.archive, questions
        self._witness, self._senses, self._runs = limbs.witness, limbs.senses, limbs.runs
        self._draft = self._archive.shelf("job draft", Draft)
        self._notes = self._archive.shelf("job draft notes", bytes)
        self._autosave = Autosave("The job being shown", SAVE_EVERY, self._save)
        self._asking: asyncio.Task[None] | None = None
        blocks = unpacked((self._notes[key] for key in sorted(self._notes)), list[Note])
        self._saved = sum(map(len, blocks))
        if JOB in self._draft:
            self._witness.transcripts[JOB] = [note for block in blocks for note in block]
        self._witness.on_note.append(self._autosave.mark)
        self._questions.before_reply.append(self._answer_stored)
        self._stored: dict[str, asyncio.Event] = {}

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
            draft = Draft(self._macros.free_name(plan), self._senses.look(), replace)
            await self._archive.commit("", self._draft.edit(JOB, draft, undoable=False))
            self._witness.transcripts[JOB], self._saved = [], 0

    @method("plan.finish")
    async def finish(self) -> Told:
        """Learns the job from this demonstration and the earlier ones, and reads it back. If this
        fails, the demonstration stays open."""
        async with self._autosave.lock:
            draft = self._current()
            if self._runs.current and not self._runs.current.summary.question:
                raise TuteeError("busy", "The arm is still moving. Wait for it, then finish.")
            events = await self._witness.events(self._witness.transcripts[JOB])
            after = self._senses.look()
            async with self._archive.lock:
                name = self._macros.free_name(draft.plan)
                job = Job() if draft.replace else self._shelves.jobs.get(name, Job())
                if events:
                    job = structs.replace(job, demos=(*job.demos, packed(events))[-MOST_SHOWN:])
                else:
                    examples = (*job.examples, packed(Example(draft.before, after)))
                    job = structs.replace(job, examples=examples[-MOST_SHOWN:])
                query = await self._learn(
                    f"showing {name}",
                    name,
                    _among(job, [draft.before, after]),
                    *self._erasure(),
                    kind="teach",
                )
            del self._witness.transcripts[JOB]
        return await self._told(name, query)

    @method("plan.cancel")
    async def cancel(self) -> None:
        """Throws the demonstration away."""
        async with self._autosave.lock:
            self._current()
            await self._archive.commit("", *self._erasure())
            del self._witness.transcripts[JOB]

    @method("plan.infer_goal")
    async def infer_goal(self, plan: Name) -> Told:
        """Replaces a demonstrated job's steps by what they were for, so that any skill that can
        serve is used. It asks about what it cannot tell."""
        async with self._archive.lock:
            name = look_up(plan, self._shelves.steps, "macro")
            job = self._shelves.jobs.get(name, Job())
            if not job.demos and not job.examples:
                raise InputError(f"{name} was said, and never shown. Show it first.", "no_change")
            job = structs.replace(job, demos=(), examples=(*job.examples, *map(packed, _ends(job))))
            query = await self._learn(f"inferring the goal of {name}", name, job)
        return await self._told(name, query)

    async def close(self) -> None:
        if self._asking:
            self._asking.cancel()
        await self._autosave.close()

    async def _learn(
        self, summary: str, name: str, job: Job, *also: Edit, kind: ChangeKind = "edit"
    ) -> Query | None:
        """The caller holds the archive's lock."""
        around = self._senses.look()

        def work() -> tuple[s.Steps, Query | None]:
            if not job.examples:
                return learn(unpacked(job.demos, list[Event])), None
            goal = Goal([*unpacked(job.examples, Example), *_ends(job)], job.verdicts, around)
            return goal.steps, goal.query()

        steps, query = await asyncio.to_thread(work)
        await self._macros.store(summary, name, amended(steps, job), job, *also, kind=kind)
        return query

    async def _told(self, name: str, query: Query | None) -> Told:
        if self._asking:
            self._asking.cancel()
        told = self._plans.read(name)
        if query:
            self._asking, told.question = asyncio.create_task(self._ask(name, query)), query.text
            await asyncio.sleep(0)  # so that it is open by the time of the reply
        return told

    async def _ask(self, name: str, query: Query | None) -> None:
        with suppress(TuteeError):  # silence ends the questions, and the likeliest goal stands
            for _ in range(MOST_QUESTIONS):
                if query:
                    query = await self._ask_one(name, query)

    async def _ask_one(self, name: str, query: Query) -> Query | None:
        job = self._shelves.jobs.get(name, Job())
        reason = f"The examples of {name} could mean several things."
        question = Question(text=query.text, reason=reason, confidence=1 - query.doubt)
        self._stored = {question.question: (stored := asyncio.Event())}

        def changed() -> str | None:
            return None if self._shelves.jobs.get(name) is job else f"{name} has changed"

        try:
            answer = await self._questions.ask(question, changed, about_motion=False)
            answered = structs.replace(
                job, verdicts=(*job.verdicts, query.verdict(answer == "yes"))
            )
            async with self._archive.lock:
                return (
                    None
                    if changed()
                    else await self._learn(f"answering about {name}", name, answered)
                )
        finally:
            stored.set()

    async def _answer_stored(self, question: str) -> None:
        if question in self._stored:
            await self._stored[question].wait()

    def _current(self) -> Draft:
        if JOB not in self._draft:
            raise TuteeError("not_recording", "No job is being shown. Begin one first.")
        return self._draft[JOB]

    async def _save(self) -> None:
        if notes := self._witness.transcripts.get(JOB, [])[self._saved :]:
            edit = self._notes.edit(f"{self._saved:08}", packed(notes), undoable=False)
            await self._archive.commit("", edit)
            self._saved += len(notes)

    def _erasure(self) -> list[Edit]:
        notes = (self._notes.edit(key, None, undoable=False) for key in self._notes)
        return [self._draft.edit(JOB, None, undoable=False), *notes]


def _ends(job: Job) -> list[Example]:
    return [
        Example(events[0].before, events[-1].after) for events in unpacked(job.demos, list[Event])
    ]


def _among(job: Job, scenes: Sequence[Situation]) -> Job:
    """The job, made familiar with these kinds of thing and with where they are."""
    kinds = {*job.kinds, *(looks.kind for scene in scenes for looks in scene.looks.values())}
    places = [*job.area, *(thing.place for scene in scenes for thing in scene.things.values())]
    area = [bound(places, axis=0).tolist() for bound in (np.min, np.max)] if places else []
    return structs.replace(job, kinds=tuple(sorted(kinds)), area=tuple(map(tuple, area)))
