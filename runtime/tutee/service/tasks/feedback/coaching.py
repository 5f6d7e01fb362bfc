"""What a teacher says to a task that learns by trying: verdicts, hints and words of their own."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.feedback import Method
from tutee.feedback.lexicon import MOST_WORDS, Word
from tutee.feedback.space import Span, missing_range
from tutee.feedback.tables import Advise
from tutee.feedback.trainee import Settings, check_actions
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Fraction, Id, Name, Number
from tutee.service.core.names import look_up, spelled
from tutee.service.tasks.feedback.preferring import Preferences, Weight, weights_of, whole
from tutee.service.tasks.feedback.records import Setup
from tutee.service.tasks.feedback.trainer import Trainer
from tutee.service.tasks.feedback.trainers import Trainers
from tutee.service.tasks.pupil import Pupil
from tutee.service.tasks.records import State

LISTENS = 60.0  # seconds after a task was last used
SURE, LIKELY = 0.95, 0.7

Lag = Annotated[float, Meta(ge=0, le=30)]
Ranges = Annotated[dict[Name, tuple[Number, Number]], Meta(max_length=256)]


class Meaning(Struct):
    word: str
    teacher: str
    action: str | None  # nil while it cannot tell
    confidence: float
    heard: int
    text: str


class Report(Struct, kw_only=True):
    task: str
    actions: list[str]
    settings: Settings
    unattended: bool
    exploring: bool
    given: dict[str, dict[str, int]]  # by teacher, then by kind
    consistency: float | None  # as Advise estimates it
    meanings: list[Meaning]
    reward: list[Weight]


class Feedback:
    def __init__(self, trainers: Trainers, preferences: Preferences) -> None:
        self._trainers = trainers
        self.compare = preferences.compare

    @property
    def listening(self) -> bool:
        trainers = self._trainers.all.values()
        return any(time.monotonic() - trainer.used_at < LISTENS for trainer in trainers)

    @property
    def words(self) -> list[str]:
        lexicons = (trainer.trainee.tuition.lexicon for trainer in self._trainers.all.values())
        return sorted({word for lexicon in lexicons for _, word in lexicon.words})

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
        """Lets a task learn from feedback, or changes how. It tries actions only while it is
        watched or, if it has no motions, `unattended`. `ranges` has each number's low and high."""
        pupil, records = self._trainers.roster.find(task), self._trainers.records
        definition = pupil.definition
        if definition.tolerance is not None:
            raise InputError(f"{pupil.name} has continuous actions. Teach it with task.lead.")
        check_actions(len(definition.actions))
        if unattended and definition.motions:
            raise InputError(
                f"{pupil.name} moves the arm, so it tries things only while someone watches. "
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
        await pupil.load()
        async with records.storage.lock:
            pupil.check_exists()
            if trainer := self._trainers.all.get(definition.key):
                await trainer.flush()
            before = records.setups.get(definition.key) or Setup(Settings())
            settings = structs.replace(
                before.settings,
                ranges=_completed(before.settings.ranges | ranges, pupil),
                **{name: value for name, value in changes.items() if value is not None},
            )
            setup = Setup(settings, before.unattended if unattended is None else unattended)
            edit = records.setups.edit(definition.key, setup)
            summary = f"letting {pupil.name} learn from feedback"
            await records.storage.commit(summary, edit, subject=pupil.name)
        self._trainers.find(task).used_at = time.monotonic()

    @method("feedback.stop")
    async def stop(self, task: Name | None = None) -> None:
        """The task decides from its examples alone again. Its feedback is kept for a new start."""
        records = self._trainers.records
        async with records.storage.lock:
            trainer = self._trainers.find(task)
            await trainer.flush()
            setup = structs.replace(trainer.setup, on=False)
            edit = records.setups.edit(trainer.pupil.definition.key, setup)
            name = trainer.pupil.name
            await records.storage.commit(f"ending feedback for {name}", edit, subject=name)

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
        """A verdict from -1, bad, to 1, good. It is about one `decision`, or else is shared among
        the actions that came a reaction time before it was given, `ago` seconds back."""
        await self._trainers.find(task).judge(value, token.asked_at - ago, decision)

    @method("feedback.hint")
    async def hint(
        self,
        actions: Annotated[list[Name], Meta(min_length=1, max_length=64)],
        task: Name | None = None,
    ) -> None:
        """Narrows the task's next decision to these actions, and teaches them. Nothing moves."""
        trainer = self._trainers.find(task)
        known = trainer.pupil.definition.actions
        named = {spelled(action, known) for action in actions}
        if unknown := sorted(named - set(known)):
            raise InputError(f"{unknown[0]} is not an action. Use one of {', '.join(known)}.")
        trainer.cue(hint=tuple(sorted(map(known.index, named))))

    @method("feedback.signal")
    async def signal(self, word: Name, task: Name | None = None) -> None:
        """A word or a gesture's name, before a decision. The task works out what it means."""
        trainer = self._trainers.find(task)
        await trainer.ready()
        said, known = self._word(word), trainer.trainee.tuition.lexicon.words
        if said not in known and len(known) >= MOST_WORDS:
            raise InputError(
                f"{trainer.pupil.name} has heard {MOST_WORDS} words. Use one of those.", "too_large"
            )
        trainer.cue(word=said[1])

    @method("feedback.meaning", Access.VIEW)
    async def meaning(self, word: Name, task: Name | None = None) -> Meaning:
        """What the task thinks that the current teacher means by a word."""
        trainer = self._trainers.find(task)
        await trainer.ready()
        if (said := self._word(word)) not in trainer.trainee.tuition.lexicon.words:
            raise TuteeError(
                "unknown_word", f"I have not heard you say {said[1]} before an action."
            )
        return _meaning(trainer, said)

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
        trainer = self._trainers.find(task)
        final = None if state is None else whole(trainer, state)
        trainer.trainee.reward(reward)
        if done or truncated:
            trainer.end_episode(final, done)

    @method("feedback.list", Access.VIEW)
    def list_all(self) -> list[str]:
        """The tasks that learn from feedback."""
        return sorted(trainer.pupil.name for trainer in self._trainers.all.values())

    @method("feedback.show", Access.VIEW)
    async def show(self, task: Name | None = None) -> Report:
        """A task's settings, who has told it what, what words mean, and the reward it learned."""
        trainer = self._trainers.find(task)
        await trainer.ready()
        memory, tuition = trainer.memory, trainer.trainee.tuition
        given: dict[str, dict[str, int]] = {}
        records = [(each.teacher, str(each.kind)) for each in memory.stored_signals()]
        records += [(each.teacher, each.kind) for each in memory.stored_choices()]
        for (teacher, kind), number in Counter(records).items():
            given.setdefault(teacher, {})[kind] = number
        return Report(
            task=trainer.pupil.name,
            actions=trainer.pupil.definition.actions,
            settings=trainer.setup.settings,
            unattended=trainer.setup.unattended,
            exploring=trainer.may_explore,
            given=given,
            consistency=tuition.table.consistency if isinstance(tuition.table, Advise) else None,
            meanings=[_meaning(trainer, word) for word in tuition.lexicon.words],
            reward=weights_of(trainer),
        )

    def _word(self, word: str) -> Word:
        return self._trainers.teachers.current, spelled(word, ()).casefold()


def _meaning(trainer: Trainer, said: Word) -> Meaning:
    lexicon, (teacher, word) = trainer.trainee.tuition.lexicon, said
    chances = lexicon.meaning(said)
    confidence, heard = float(chances.max()), int(lexicon.heard[lexicon.words[said]])
    if confidence < LIKELY:
        return Meaning(
            word, teacher, None, confidence, heard, f"I cannot tell yet what {word} means."
        )
    action = trainer.pupil.definition.actions[int(np.argmax(chances))]
    text = f"I {'am sure' if confidence >= SURE else 'think'} that {word} means {action}."
    return Meaning(word, teacher, action, confidence, heard, text)


def _completed(given: Mapping[str, Span], pupil: Pupil) -> dict[str, Span]:
    """With the other numbers' ranges taken from the task's examples and recent decisions."""
    states = [decision.state for decision in pupil.recent.values()]
    states += [example.state for example in pupil.arbiter.examples[-1000:]]
    ranges = dict(given)
    for name, column in zip(pupil.definition.features, zip(*states, strict=True), strict=False):
        if name not in given and (seen := {v for v in column if isinstance(v, float)}):
            if len(seen) == 1:
                raise missing_range(name)
            ranges[name] = min(seen), max(seen)
    return ranges
