"""One task's part in a lesson: when it may try things, what it did, and what was said of it."""

import math
import time
from collections import deque
from typing import cast

import numpy as np
from msgspec import Struct, structs

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.feedback.rewards import amounts
from tutee.feedback.signals import Share, Signal, Situation, Step, share_out
from tutee.service.core.autosave import Autosave, WriteBuffer
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.teachers import Teachers
from tutee.service.tasks.deciding import Deed
from tutee.service.tasks.feedback.memory import Memory
from tutee.service.tasks.feedback.records import Choice, Records, Setup
from tutee.service.tasks.pupil import RECENT, SAVE_EVERY, Pupil
from tutee.tasks import Decision

CUE_LASTS = 10.0  # seconds for which a hint or a word waits for a decision


class FeedbackGiven(Broadcast):
    topic = "feedback.given"
    task: str
    kind: str
    teacher: str


class Cue(Struct, frozen=True):
    """What was said before an action."""

    hint: tuple[int, ...] = ()
    word: str = ""
    teacher: str = ""
    at: float = -math.inf


class Trainer:
    def __init__(
        self, pupil: Pupil, setup: Setup, records: Records, events: Events, teachers: Teachers
    ) -> None:
        self.pupil, self.setup = pupil, setup
        self.memory = Memory(pupil.definition, setup.settings, records)
        self.trainee = self.memory.trainee
        self.used_at = -math.inf
        self.autosave = Autosave(f"The experience of {pupil.name}", SAVE_EVERY, self._save)
        self._records, self._events, self._teachers = records, events, teachers
        self._steps: deque[Step] = deque(maxlen=RECENT)
        self._cue = Cue()
        self._cued = (0, Cue())  # the decision that took the last one
        self._totals: Array | None = None  # of the episode's features so far
        self._cues = WriteBuffer(f"A hint or word for {pupil.name}", 0, self._save_cues)

    @property
    def may_explore(self) -> bool:
        return self.pupil.watched or (self.setup.unattended and not self.pupil.definition.motions)

    async def ready(self) -> None:
        await self._cues.try_flush()
        await self.memory.ready()

    async def flush(self) -> None:
        await self._cues.flush()
        await self.autosave.flush()

    async def close(self) -> None:
        await self._cues.close()
        await self.autosave.close()

    def revise(self, decision: Decision) -> Decision:
        """Unless it may explore, it acts only where it is sure and no example disagrees."""
        if None in decision.state:
            return decision
        state, actions = cast(Situation, decision.state), self.pupil.definition.actions
        self.used_at, cue = time.monotonic(), self._fresh_cue()
        self._cue, self._cued = Cue(), (decision.id, cue)
        lean = np.zeros(len(actions))
        if (known := self._known(decision)) is not None:
            lean[known] = max(2 * decision.confidence - 1, 0.0)
        word = (self._teachers.current, cue.word)
        chosen = self.trainee.choose(state, self.may_explore, cue.hint, word, lean)
        if chosen == known and decision.cause in ("sure", "check"):
            return decision
        chance = self.trainee.chance_right(state, chosen)
        revised = structs.replace(decision, action=actions[chosen], confidence=chance, options=())
        if 1 - chance <= self.pupil.definition.max_error and known in (None, chosen):
            reason = "Feedback has favoured it in states like this."
            return structs.replace(revised, ask=False, cause="praised", reason=reason)
        if self.may_explore:
            reason = "I am trying it, to learn from the feedback."
            return structs.replace(revised, ask=False, cause="trying", reason=reason)
        if decision.ask:
            return decision
        reason = "The examples and the feedback disagree, and nobody is watching."
        return structs.replace(revised, ask=True, cause="unsure", reason=reason)

    def cue(self, hint: tuple[int, ...] = (), word: str = "") -> None:
        """For the next decision. It is stored with that decision's state."""
        earlier, teacher = self._fresh_cue(), self._teachers.current
        self._cue = Cue(hint or earlier.hint, word or earlier.word, teacher, time.monotonic())
        self.pupil.keep_watch()

    def begin(self, deed: Deed) -> None:
        decision, definition = deed.decision, self.pupil.definition
        if None in decision.state:
            return
        state = cast(Situation, decision.state)
        action = definition.actions.index(cast(str, deed.action))
        cue = self._cued[1] if self._cued[0] == decision.id else Cue()
        lasts = math.inf if deed.action in definition.motions else 0.0
        self._steps.append(Step(state, action, time.monotonic(), cue.word, lasts, decision.id))
        if cue.word:
            known = action if decision.ask or decision.cause in ("sure", "praised") else None
            self._cues.add(self.trainee.word_signal(state, (cue.teacher, cue.word), known))
        if cue.hint:
            shares = tuple(Share(state, each, 1 / len(cue.hint), cue.word) for each in cue.hint)
            self._cues.add(Signal("hint", shares, teacher=cue.teacher))
        self.trainee.did(state, action)
        self._pass_through(state)

    def finish(self, deed: Deed) -> None:
        if step := self._step_of(deed.decision.id):
            step.lasts = deed.at - step.at

    def end_episode(self, state: Situation | None, done: bool) -> None:
        self.trainee.end(state, done)
        self.memory.notice_episode()
        if self._totals is not None:
            if state:
                self._pass_through(state)
            self.add_episode(self._totals.tolist())
        self._totals = None

    def add_episode(self, totals: list[float]) -> None:
        if totals not in self.memory.episodes:
            self.memory.episodes.append(totals)
        self.autosave.mark()

    async def judge(self, value: float, at: float, decision: int | None = None) -> None:
        if decision is None:
            shares = share_out(self._steps, at, self.setup.settings.delay)
        else:
            shares = (step.share(),) if (step := self._step_of(decision)) else ()
        if not shares:
            raise TuteeError(
                "nothing_to_judge",
                f"{self.pupil.name} has no such recent action to judge. Let it act first.",
            )
        self.pupil.keep_watch()
        await self.keep(Signal("verdict", shares, value, self._teachers.current))

    async def keep(self, *records: Signal | Choice) -> None:
        self.pupil.check_exists()
        name, last = self.pupil.name, records[-1]
        await self._records.storage.commit(
            f"a {last.kind} for {name}",
            *map(self.memory.edit, records),
            kind="feedback",
            subject=name,
            teacher=last.teacher,
        )
        for record in records:
            self._events.publish(FeedbackGiven(name, record.kind, record.teacher))

    async def _save_cues(self, signals: list[Signal]) -> None:
        if not self.pupil.removed:
            await self.keep(*signals)

    async def _save(self) -> None:
        if not self.pupil.removed:
            key, experience = self.pupil.definition.key, self.memory.experience()
            edit = self._records.experience.edit(key, experience, undoable=False)
            await self._records.storage.commit("", edit)

    def _known(self, decision: Decision) -> int | None:
        """The action that the task's examples give here, if they reach this far."""
        same = (each.action for each in decision.nearest if each.state == decision.state)
        reaches = decision.cause in ("sure", "check", "unsure")
        action = decision.action if reaches else next(same, None)
        return None if action is None else self.pupil.definition.actions.index(cast(str, action))

    def _fresh_cue(self) -> Cue:
        cue = self._cue
        is_fresh = time.monotonic() - cue.at < CUE_LASTS and cue.teacher == self._teachers.current
        return cue if is_fresh else Cue()

    def _pass_through(self, state: Situation) -> None:
        self._totals = amounts(state) + (0.0 if self._totals is None else self._totals)
        self.autosave.mark()

    def _step_of(self, decision: int) -> Step | None:
        return next((step for step in reversed(self._steps) if step.decision == decision), None)
