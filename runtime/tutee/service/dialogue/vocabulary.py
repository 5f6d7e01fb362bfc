"""The names that can be said: all that has been taught, and the people's own words for it."""

import msgspec

from tutee.errors import InputError
from tutee.plans.situation import appearance_of
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Text
from tutee.service.core.names import look_up
from tutee.service.core.storage import Storage
from tutee.service.plans.macros import Macros
from tutee.service.skills.library import SkillLibrary
from tutee.speech.language import Vocabulary
from tutee.store import Edit, Store
from tutee.world import World

MOST_REMEMBERED = 100  # kinds of thing, and words for each; likewise for features


class Phrasings:
    def __init__(self, storage: Storage, library: SkillLibrary, macros: Macros) -> None:
        self.entries = storage.entries("phrasing", str)
        self._storage, self._skills, self._macros = storage, library.entries, macros.entries

    @method("phrasing.add")
    async def add(self, phrase: Text, means: Name) -> None:
        """Makes a phrase another way to ask for a skill or a macro."""
        names = {*self._skills, *self._macros}
        name, phrase = look_up(means, names, "skill"), " ".join(phrase.casefold().split())
        if not phrase or phrase in names - {name}:
            raise InputError(f"{phrase!r} is empty, or is a name already.", "name_taken")
        await self._storage.commit(
            f"the phrase {phrase}", self.entries.edit(phrase, name), kind="teach"
        )

    @method("phrasing.list", Access.VIEW)
    def list_all(self) -> dict[str, str]:
        """Each phrase, and the skill or macro that it means."""
        return dict(self.entries)

    @method("phrasing.forget")
    async def forget(self, phrase: Text) -> None:
        """Removes a phrase."""
        phrase = look_up(phrase, self.entries, "phrasing")
        edit = self.entries.edit(phrase, None)
        await self._storage.commit(f"forgetting the phrase {phrase}", edit, kind="remove")

    def follow_rename(self, old: str, new: str) -> list[Edit]:
        return [
            self.entries.edit(phrase, new) for phrase, name in self.entries.items() if name == old
        ]


class Sights:
    """The words for what has been in view, so that a plan can speak of a thing that is not now."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._kinds: dict[str, list[str]] = {}
        self._features: dict[str, list[str]] = {}

    def objects(self) -> dict[str, list[str]]:
        present = {}
        for name, seen in self._world.objects.items():
            kind, *traits = appearance_of(name, tuple(seen.attributes.items())).traits
            present[name] = traits
            _remember(self._kinds, kind, traits)
        return present | self._kinds

    def features(self) -> dict[str, list[str]]:
        for name, reading in self._world.features.items():
            _remember(
                self._features, name, [reading.value] if isinstance(reading.value, str) else []
            )
        return dict(self._features)


def _remember(memory: dict[str, list[str]], name: str, words: list[str]) -> None:
    if name in memory or len(memory) < MOST_REMEMBERED:
        memory[name] = [*dict.fromkeys([*memory.get(name, []), *words])][:MOST_REMEMBERED]


def stored_vocabulary(store: Store) -> Vocabulary:
    """For listening with no daemon."""
    return Vocabulary(
        skills=[*store.entries("skill")],
        macros=[*store.entries("macro")],
        places=[*store.entries("place")],
        tasks=[*store.entries("task")],
        phrasings={p: msgspec.msgpack.decode(n) for p, n in store.entries("phrasing").items()},
    )
