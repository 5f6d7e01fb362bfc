"""The names that can be said: all that has been taught, and what has been seen."""

import asyncio
from dataclasses import dataclass, field

import msgspec

from tutee.errors import InputError
from tutee.plans.things import appearance_of
from tutee.protocol.methods import Access, method
from tutee.service.arm.places import NamedPlaces
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.plans.commands import PlanCommands
from tutee.service.skills.library import SkillLibrary
from tutee.service.tasks.feedback.commands import FeedbackCommands
from tutee.service.tasks.supervision import Supervision
from tutee.speech.language import Language, Vocabulary
from tutee.store import Store
from tutee.world import World

MAX_REMEMBERED = 100  # kinds of thing, and words for each; likewise for features


class ExampleSentences(msgspec.Struct):
    topic: str
    does: str
    sentences: list[str]


@dataclass
class KnownNames:
    """Owns the words for what has been in view, so that a plan can speak of what is not now."""

    language: Language
    skills: SkillLibrary
    plan_commands: PlanCommands
    places: NamedPlaces
    phrasings: Phrasings
    world: World
    tasks: Supervision
    feedback: FeedbackCommands
    _kinds: dict[str, list[str]] = field(default_factory=dict)
    _features: dict[str, list[str]] = field(default_factory=dict)

    @method("speech.vocabulary", Access.VIEW)
    def vocabulary(self) -> Vocabulary:
        """The names that sentences can use."""
        objects = {}
        for name, seen in self.world.objects.items():
            kind, *objects[name] = appearance_of(name, tuple(seen.attributes.items())).traits
            _remember(self._kinds, kind, objects[name])
        for name, reading in self.world.features.items():
            words = [reading.value] if isinstance(reading.value, str) else []
            _remember(self._features, name, words)
        return Vocabulary(
            skills=list(self.skills.entries),
            macros=list(self.plan_commands.entries),
            places=list(self.places.entries),
            objects=objects | self._kinds,
            features=dict(self._features),
            tasks=list(self.tasks.names),
            answers=list(self.tasks.action_names),
            signals=self.feedback.words,
            phrasings=dict(self.phrasings.entries),
        )

    @method("speech.examples", Access.VIEW)
    def examples(self) -> list[ExampleSentences]:
        """What can be said: examples of each kind of sentence."""
        kinds = self.language.sentences.intents.values()
        return [
            ExampleSentences(each.topic, each.does, each.examples)
            for each in kinds
            if each.examples
        ]

    async def check(self, name: str, **kind: bool) -> str | None:
        """Refuses a new name that would confuse. Returns what it names already, if anything."""
        return await asyncio.to_thread(self.language.check_name, name, self.vocabulary(), **kind)

    async def check_respelling(self, old: str, new: str, is_place: bool) -> None:
        """The same, for a name that may well sound like the one that it replaces."""
        now, sorts = self.vocabulary(), ["places"] if is_place else ["skills", "macros"]
        others = {sort: [name for name in getattr(now, sort) if name != old] for sort in sorts}
        rest = msgspec.structs.replace(now, **others)
        if await asyncio.to_thread(self.language.check_name, new, rest, place=is_place):
            raise InputError(self.language.reply("name_taken", name=new), "name_taken")


def _remember(memory: dict[str, list[str]], name: str, words: list[str]) -> None:
    if name in memory or len(memory) < MAX_REMEMBERED:
        memory[name] = [*dict.fromkeys([*memory.get(name, []), *words])][:MAX_REMEMBERED]


def stored_vocabulary(store: Store) -> Vocabulary:
    """For listening with no daemon."""
    return Vocabulary(
        skills=[*store.entries("skill")],
        macros=[*store.entries("macro")],
        places=[*store.entries("place")],
        tasks=[*store.entries("task")],
        phrasings={p: msgspec.msgpack.decode(n) for p, n in store.entries("phrasing").items()},
    )
