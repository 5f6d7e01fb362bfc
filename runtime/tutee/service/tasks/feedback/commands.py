"""The wire methods for feedback on single actions: verdicts, hints, words and rewards."""

import time
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.feedback import Method
from tutee.feedback.agent import AgentSettings, check_actions
from tutee.feedback.state_encoding import Range, missing_range
from tutee.feedback.tabular_learners import Advise
from tutee.feedback.word_meanings import MAX_WORDS, Word
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Fraction, Id, Name, Number
from tutee.service.core.names import look_up, spelled
from tutee.service.core.storage import Entries, Storage
from tutee.service.core.teachers import Teachers
from tutee.service.tasks.feedback.preferences import RewardWeight, weights_of
from tutee.service.tasks.feedback.records import FeedbackSetup
from tutee.service.tasks.feedback.registry import FeedbackRegistry
from tutee.service.tasks.feedback.session import FeedbackSession
from tutee.service.tasks.records import State
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import TaskSession

SURE, LIKELY = 0.95, 0.7  # the confidences at which it says so of a word's meaning

Lag = Annotated[float, Meta(ge=0, le=30)]
Ranges = Annotated[dict[Name, tuple[Number, Number]], Meta(max_length=256)]


class WordMeaning(Struct):
    word: str
    teacher: str
    action: str | None  # nil while it cannot tell
    confidence: float
    heard: int
    text: str


class FeedbackReport(Struct, kw_only=True):
    task: str
    actions: list[str]
    settings: AgentSettings
    unattended: bool
    exploring: bool
    given: dict[str, dict[str, int]]  # by teacher, then by kind
    consistency: float | None  # as Advise estimates it
    meanings: list[WordMeaning]
    reward: list[RewardWeight]


class FeedbackCommands:
    def __init__(
        self,
        tasks: TaskRegistry,
        registry: FeedbackRegistry,
        setups: Entries[FeedbackSetup],
        storage: Storage,
        teachers: Teachers,
    ) -> None:
        self._tasks, self._registry, self._setups = tasks, registry, setups
        self._storage, self._teachers = storage, teachers

    @property
    def words(self) -> list[str]:
        sessions = self._registry.sessions.values()
        return sorted({word for each in sessions for _, word in each.word_meanings.words})

    @method("feedback.start")
    async def start(
        self,
        task: Name,
        method: Method | None = None,
        ranges: Ranges | None = None,
        unattended: bool | None = None,
        delay: tuple[Lag, Lag] | None = None,
        weight: Annotated[float, Meta(ge=0, le=1e6)] | None = None,
        decay: Fraction | None = None,
        discount: Fraction | None = None,
        randomness: Fraction | None = None,
    ) -> None:
        """Lets a task learn from feedback, or changes how it does. It tries uncertain actions only
        while it is watched, or if it is `unattended` and has no motions. `ranges` gives the lowest
        and highest usual value of each numeric feature."""
        session = self._tasks.find(task)
        definition = session.definition
        if definition.is_continuous:
            raise InputError(f"{session.name} has continuous actions. Teach it with task.lead.")
        check_actions(len(definition.actions))
        if unattended and definition.motions:
            raise InputError(
                f"{session.name} moves the arm, so it tries things only while someone watches. "
                "Use `tutee task watch`."
            )
        if delay and delay[0] > delay[1]:
            raise InputError(f"The delay is {list(delay)}. Give the shortest, then the longest.")
        ranges = {look_up(k, definition.features, "feature"): v for k, v in (ranges or {}).items()}
        for name, (low, high) in ranges.items():
            if not high - low > 1e-12:
                raise InputError(f"The range of {name} is {low} to {high}. Give the lower first.")
        changes: dict[str, object] = {"method": method, "delay": delay, "weight": weight}
        changes |= {"decay": decay, "discount": discount, "randomness": randomness}
        await session.load()
        async with self._storage.lock:
            session.check_exists()
            if feedback := self._registry.of(session):
                await feedback.flush()
            before = self._setups.get(definition.key) or FeedbackSetup(AgentSettings())
            settings = structs.replace(
                before.settings,
                ranges=_completed(before.settings.ranges | ranges, session),
                **{name: value for name, value in changes.items() if value is not None},
            )
            setup = FeedbackSetup(settings, before.unattended if unattended is None else unattended)
            edit = self._setups.edit(definition.key, setup)
            summary = f"letting {session.name} learn from feedback"
            await self._storage.commit(summary, edit, subject=session.name)
        self._registry.find(task).used_at = time.monotonic()

    async def start_from_cases(self, task: str) -> None:
        """For a sentence, which gives no ranges. Only a case tells which features are numbers."""
        session = self._tasks.find(task)
        await session.load()
        if not (
            session.recent or session.arbiter.examples or session.definition.key in self._setups
        ):
            raise InputError(
                f"I have seen no case of {session.name}, so I do not know the range of its "
                "numbers. Let it decide two different cases first, or give the ranges with "
                "`tutee feedback start`."
            )
        await self.start(task)

    @method("feedback.stop")
    async def stop(self, task: Name | None = None) -> None:
        """The task decides from its examples alone again. Its feedback is kept for a new start."""
        async with self._storage.lock:
            feedback = self._registry.find(task)
            await feedback.flush()
            setup = structs.replace(feedback.setup, on=False)
            edit = self._setups.edit(feedback.task.definition.key, setup)
            summary = f"ending feedback for {feedback.name}"
            await self._storage.commit(summary, edit, subject=feedback.name)

    @method("feedback.give")
    async def give(
        self,
        value: Annotated[float, Meta(ge=-1, le=1)],
        task: Name | None = None,
        decision: Id | None = None,
        ago: Lag = 0.0,
        *,
        token: MotionToken,
    ) -> None:
        """Gives a verdict from -1 (bad) to 1 (good) on one `decision`. Without a decision, it is
        shared among the actions just before it. `ago` is how many seconds ago it was given."""
        await self._registry.find(task).give_verdict(value, token.asked_at - ago, decision)

    @method("feedback.hint")
    async def hint(
        self,
        actions: Annotated[list[Name], Meta(min_length=1, max_length=64)],
        task: Name | None = None,
    ) -> None:
        """Narrows the task's next decision to these actions, and teaches them. Nothing moves."""
        feedback = self._registry.find(task)
        known, named = feedback.actions, {spelled(action, feedback.actions) for action in actions}
        if unknown := sorted(named - set(known)):
            raise InputError(f"{unknown[0]} is not an action. Use one of {', '.join(known)}.")
        feedback.cue(hint=tuple(sorted(map(known.index, named))))

    @method("feedback.signal")
    async def signal(self, word: Name, task: Name | None = None) -> None:
        """A word or a gesture's name, before a decision. The task works out what it means."""
        feedback = self._registry.find(task)
        await feedback.ready()
        said, known = self._word(word), feedback.word_meanings.words
        if said not in known and len(known) >= MAX_WORDS:
            raise InputError(
                f"{feedback.name} has heard {MAX_WORDS} words. Use one of those.", "too_large"
            )
        feedback.cue(word=said[1])

    @method("feedback.meaning", Access.VIEW)
    async def meaning(self, word: Name, task: Name | None = None) -> WordMeaning:
        """What the task thinks that the current teacher means by a word."""
        feedback = self._registry.find(task)
        await feedback.ready()
        if (said := self._word(word)) not in feedback.word_meanings.words:
            raise TuteeError(
                "unknown_word", f"I have not heard you say {said[1]} before an action."
            )
        return _meaning(feedback, said)

    @method("feedback.reward")
    def reward(
        self,
        task: Name,
        reward: Number = 0.0,
        done: bool = False,
        truncated: bool = False,
        state: State | None = None,
    ) -> None:
        """The environment's reward for the last action. `done` or `truncated` ends the episode,
        in `state` if that is given."""
        feedback = self._registry.find(task)
        final = None if state is None else feedback.read(state)
        feedback.agent.reward(reward)
        if done or truncated:
            feedback.end_episode(final, done)

    @method("feedback.list", Access.VIEW)
    def list_all(self) -> list[str]:
        """The tasks that learn from feedback."""
        return sorted(feedback.name for feedback in self._registry.sessions.values())

    @method("feedback.show", Access.VIEW)
    async def show(self, task: Name | None = None) -> FeedbackReport:
        """A task's feedback settings, each teacher's feedback and words, and the learned reward."""
        feedback = self._registry.find(task)
        await feedback.ready()
        table = feedback.agent.feedback_model.table
        return FeedbackReport(
            task=feedback.name,
            actions=feedback.actions,
            settings=feedback.setup.settings,
            unattended=feedback.setup.unattended,
            exploring=feedback.may_explore,
            given=feedback.learner.count_given(),
            consistency=table.consistency if isinstance(table, Advise) else None,
            meanings=[_meaning(feedback, word) for word in feedback.word_meanings.words],
            reward=weights_of(feedback),
        )

    def _word(self, word: str) -> Word:
        return self._teachers.current, spelled(word, ()).casefold()


def _meaning(feedback: FeedbackSession, said: Word) -> WordMeaning:
    word_meanings, (teacher, word) = feedback.word_meanings, said
    chances = word_meanings.meaning(said)
    confidence, heard = float(chances.max()), int(word_meanings.heard[word_meanings.words[said]])
    if confidence < LIKELY:
        action, text = None, f"I cannot tell yet what {word} means."
    else:
        action = feedback.actions[int(np.argmax(chances))]
        text = f"I {'am sure' if confidence >= SURE else 'think'} that {word} means {action}."
    return WordMeaning(word, teacher, action, confidence, heard, text)


def _completed(given: Mapping[str, Range], session: TaskSession) -> dict[str, Range]:
    """Adds the ranges of the other numbers, from the task's examples and recent decisions."""
    states = [decision.state for decision in session.recent.values()]
    states += [example.state for example in session.arbiter.examples[-1000:]]
    ranges = dict(given)
    for name, column in zip(session.definition.features, zip(*states, strict=True), strict=False):
        if name not in given and (seen := {v for v in column if isinstance(v, float)}):
            if len(seen) == 1:
                raise missing_range(name)
            ranges[name] = min(seen), max(seen)
    return ranges
