"""Practice: one run that plays variations of a skill, asks how each went, and keeps the best."""

import asyncio
import secrets
import time
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from tutee.arrays import Array
from tutee.errors import DeclinedError, InputError, TuteeError
from tutee.feedback.deformation import OffsetSpace
from tutee.feedback.surrogate import ScoreKind
from tutee.planning import Planner
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Name, Speed
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Run, Started
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import YES_NO, OnAnswer, Question, as_given
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.skills.invocation import SkillInvocation, SkillRequest
from tutee.service.skills.library import SkillLibrary
from tutee.service.skills.playback import Playback
from tutee.service.skills.practice.sessions import PracticeSession, TrialGenerator
from tutee.service.skills.preparation import evenly
from tutee.service.skills.revisions import Revision

MAX_TRIALS = 200  # in a session
SESSIONS_KEPT = 100
TRIALS = {"cost": 60, "rating": 25, "comparison": 25}  # by default
SAMPLES = 1000  # of a trial's path, at most
POLL = 0.005  # seconds

TrialCount = Annotated[int, Meta(ge=2, le=MAX_TRIALS)]
Asking = Literal["ready", ScoreKind]
SCORES: dict[ScoreKind, dict[str, float | None]] = {
    "cost": {},
    "rating": {**{str(stars): stars for stars in range(1, 6)}, "skip": None},
    "comparison": {"first": -1, "second": 1, "same": 0, "skip": None},
}
QUESTIONS: dict[Asking, str] = {
    "ready": "Ready for trial {}?",
    "cost": "What did trial {} cost?",
    "rating": "How good was trial {}, from 1 to 5?",
    "comparison": "Which of the last two was better, the first or the second?",
}


class PlayedTrial(Struct):
    """A trial as it was measured, without the way to its start."""

    time: Array
    positions: Array
    tool: Array  # x y z


class TrialJudged(Broadcast):
    topic = "practice.trial"
    skill: str
    trial: int


class Practised(Broadcast):
    topic = "practice.finished"
    skill: str
    version: int | None  # the new one; nil if no trial was clearly better
    trials: int
    best: int  # counting from 1, which is the skill as it was
    text: str


class PracticeStatus(Struct, kw_only=True):
    session: PracticeSession | None  # its trials have no weights here
    running: bool
    run: str | None
    asking: Asking | None
    question: str | None
    played: PlayedTrial | None
    result: Practised | None


class Practice:
    """Owns the stored sessions, and the run, last trial and result of the newest."""

    def __init__(
        self,
        executor: Executor,
        planner: Planner,
        library: SkillLibrary,
        playback: Playback,
        storage: Storage,
        teachers: Teachers,
        events: Events,
    ) -> None:
        self._asking: Asking | None = None
        self._executor, self._planner = executor, planner
        self._library, self._playback = library, playback
        self._storage, self._teachers, self._events = storage, teachers, events
        self._entries = storage.entries("practice", PracticeSession)
        self._run: Run | None = None
        self._session: PracticeSession | None = None
        self._played: PlayedTrial | None = None
        self._result: Practised | None = None

    @property
    def practising(self) -> str | None:
        """The skill, while its trials go on."""
        run = self._run
        is_live = run and not run.task.done()
        return self._session.skill if is_live and self._session else None

    @method("practice.start")
    async def start(
        self,
        skill: Name,
        judge: ScoreKind = "comparison",
        trials: TrialCount | None = None,
        vary: OffsetSpace = "tool",
        pace: bool = False,
        radius: Annotated[float, Meta(ge=0.002, le=0.5)] | None = None,
        reset: Name | bool | None = None,
        speed: Speed = 1.0,
        *,
        token: MotionToken,
    ) -> Started:
        """Plays variations of a skill within `radius` of its path, asks about each, and keeps the
        best. On a real arm, each trial waits for a yes. To avoid that, set `reset` to a skill that
        puts the objects back, or to true if none is needed. False makes a simulated arm wait
        too."""
        version = await self._library.version(skill)
        session = PracticeSession(
            skill=version.name,
            version=version.number,
            at=time.time(),
            judge=judge,
            vary=vary,
            pace=pace,
            radius=radius,
        )
        return await self._begin(token, secrets.token_hex(4), session, trials, reset, speed)

    @method("practice.resume")
    async def resume(
        self,
        trials: TrialCount | None = None,
        reset: Name | bool | None = None,
        speed: Speed = 1.0,
        *,
        token: MotionToken,
    ) -> Started:
        """Adds trials to the last practice, if it was cut short or found nothing better."""
        return await self._begin(token, *self._latest(), trials, reset, speed)

    @method("practice.finish")
    async def finish(self) -> Practised:
        """Ends practice now, or after a stop, and keeps the best trial so far."""
        if self.practising and self._run:
            self._run.task.cancel()
            await self._run.ended.wait()
        if result := self._result:  # unless it has been undone since
            entry = self._library.entries.get(result.skill)
            if entry and result.version in (None, entry.version):
                return result
        return await self._keep(await self._generator_for(self._latest()[1]))

    @method("practice.get", Access.VIEW)
    async def get(self, wait: bool = False) -> PracticeStatus:
        """The progress of practice, with the last trial's path. With `wait`, it replies when there
        is a question for `question.answer`, or when practice has ended."""
        while wait and self.practising and self._run and not self._run.summary.question:
            await asyncio.sleep(POLL)
        session = self._session
        if not session or (session.trials and not self.practising):  # the store is newer
            session = max(self._entries.values(), key=lambda s: s.at, default=None)
        if session:
            trials = [structs.replace(trial, weights=b"") for trial in session.trials]
            session = structs.replace(session, trials=trials)
        summary = self._run.summary if self._run else None
        return PracticeStatus(
            session=session,
            running=bool(self.practising),
            run=summary.run if summary else None,
            asking=self._asking,
            question=summary.question if summary else None,
            played=self._played,
            result=self._result,
        )

    async def _begin(
        self,
        token: MotionToken,
        key: str,
        session: PracticeSession,
        trials: int | None,
        reset: str | bool | None,
        speed: float,
    ) -> Started:
        count = min(trials or TRIALS[session.judge], MAX_TRIALS - len(session.trials))
        if count < 1:
            raise InputError(f"It has had {MAX_TRIALS} trials. Start practice afresh.", "too_large")
        if isinstance(reset, str):
            reset = self._library.find(reset)[0]
        elif reset is None:
            reset = self._planner.robot.simulated
        generator = await self._generator_for(session)
        script = partial(self._practise, key, generator, count, reset, speed)
        return await self._executor.start(token, f"practising {session.skill}", script)

    async def _practise(
        self,
        key: str,
        generator: TrialGenerator,
        count: int,
        reset: str | bool,
        speed: float,
        run: Run,
    ) -> None:
        session = generator.session
        if self._run and self._run is self._executor.paused:
            self._executor.abort(self._run, "Another practice took its place.")
        self._run, self._session, self._played, self._result = run, session, None, None
        reset_skill = [await self._library.version(reset)] if isinstance(reset, str) else []
        with run.assuming(partial(self._library.outdated, generator.original, *reset_skill)):
            for done in range(count):
                candidates = await asyncio.to_thread(generator.candidates, count - done)
                if not reset:
                    await self._ask(run, "ready")
                elif isinstance(reset, str) and session.trials:
                    await self._playback.play(run, [SkillRequest(reset)])
                weights = await self._play_one(run, generator, candidates, speed)
                record = partial(self._record, key, generator, weights)
                if done or session.judge != "comparison":
                    await self._ask(run, session.judge, record)
                else:
                    await record("skip")  # there is nothing yet to compare it with
        run.summary.notes.append((await self._keep(generator)).text)

    async def _play_one(
        self, run: Run, generator: TrialGenerator, candidates: list[Array], speed: float
    ) -> Array:
        """Plays the first of the candidates that the fit and the planner accept."""
        original, planner = generator.original, self._planner
        request = SkillRequest(original.name, speed=speed)
        self._check_unchanged(generator.session)
        run.trace.clear()  # the run shows one trial at a time
        run.summary.notes.clear()
        for weights in candidates:
            try:
                version = original
                if weights.any():
                    draft = await asyncio.to_thread(generator.draft, weights, "")
                    version = original._replace(skill=draft.version.skill)
                trial = SkillInvocation(request, version, planner, may_bend=False)
                await self._playback.play_trial(run, trial)
                break
            except InputError:
                if run.trace.length or weights is candidates[-1]:
                    raise
        measured = run.trace.columns()[1][-run.trace.of_last_leg :]
        rows = evenly(SAMPLES, len(measured))
        tool = planner.kinematics.forward(measured[rows])[:, :3]
        self._played = PlayedTrial(rows / planner.robot.rate_hz, measured[rows], tool)
        return weights

    async def _ask(self, run: Run, asking: Asking, on_answer: OnAnswer[object] = as_given) -> None:
        assert self._session
        question = Question(
            text=QUESTIONS[asking].format(len(self._session.trials) + 1),
            reason=f"I am practising {self._session.skill}.",
            options=YES_NO if asking == "ready" else tuple(SCORES[asking]),
        )
        self._asking = asking
        try:
            await self._executor.ask(run, question, on_answer=on_answer)
        finally:
            self._asking = None

    async def _record(
        self, key: str, generator: TrialGenerator, weights: Array, answer: Any
    ) -> None:
        generator.tell(weights, _score(generator.session.judge, answer), self._teachers.current)
        await self._save(key, generator.session)

    async def _save(self, key: str, session: PracticeSession) -> None:
        others = sorted(self._entries.keys() - {key}, key=lambda each: -self._entries[each].at)
        changes = {key: session} | dict.fromkeys(others[SESSIONS_KEPT - 1 :])
        edits = (self._entries.edit(*change, undoable=False) for change in changes.items())
        await self._storage.note(*edits)
        self._events.publish(TrialJudged(session.skill, len(session.trials)))

    async def _keep(self, generator: TrialGenerator) -> Practised:
        name, trials = generator.session.skill, generator.session.trials
        best, taught = await generator.keep_best()
        text, version = f"No trial was clearly better, so {name} stays as it was.", None
        if taught:
            text = " ".join([f"{name} now plays as in trial {best + 1}.", *taught.notes])
            version = taught.version
        self._result = Practised(name, version, len(trials), best + 1, text)
        self._events.publish(self._result)
        return self._result

    def _latest(self) -> tuple[str, PracticeSession]:
        key = max(self._entries, key=lambda each: self._entries[each].at, default=None)
        if key is None or (self._session and not self._session.trials):
            raise TuteeError("no_practice", "No trial has been judged yet. Start practice first.")
        session = self._entries[key]
        skill = self._library.name_of(session.version) or session.skill  # it may be renamed
        return key, structs.replace(session, skill=skill, trials=list(session.trials))

    async def _generator_for(self, session: PracticeSession) -> TrialGenerator:
        self._check_unchanged(session)
        version = await self._library.version(session.skill)
        revision = await Revision.of(version, self._library, self._planner)
        seed = len(self._library.find(version.name)[1].versions)
        return await asyncio.to_thread(TrialGenerator, session, revision, self._planner, seed)

    def _check_unchanged(self, session: PracticeSession) -> None:
        if not self._library.plays(session.skill, session.version):
            raise DeclinedError(f"{session.skill} has changed since practice began. Start afresh.")


def _score(judge: ScoreKind, answer: Any) -> float | None:
    if judge != "cost":
        return SCORES[judge][answer]
    if isinstance(answer, list) and len(answer) == 1:
        (answer,) = answer
    if answer != "skip" and not isinstance(answer, float):
        raise DeclinedError(f"A cost is one number, not {answer!r}. Resume practice to go on.")
    return None if answer == "skip" else float(answer)
