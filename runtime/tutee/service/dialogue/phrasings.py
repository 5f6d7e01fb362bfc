"""Phrases that people have taught as other ways to ask for a skill, a macro or another order."""

from tutee.errors import InputError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Text
from tutee.service.core.names import look_up
from tutee.service.core.storage import Storage
from tutee.service.plans.commands import PlanCommands
from tutee.service.skills.library import SkillLibrary
from tutee.store import Edit

MAX_LEARNED_WORDS = 40


class Phrasings:
    """Owns the stored phrases. Each means a name, or a sentence such as "go to sink"."""

    def __init__(
        self, storage: Storage, library: SkillLibrary, plan_commands: PlanCommands
    ) -> None:
        self.entries = storage.entries("phrasing", str)
        self._storage, self._skills, self._plans = storage, library.entries, plan_commands.entries
        self._say = plan_commands.say

    @method("phrasing.add")
    async def add(self, phrase: Text, means: Name) -> None:
        """Makes a phrase another way to ask for a skill or a plan."""
        names = {*self._skills, *self._plans}
        name, phrase = look_up(means, names, "skill"), " ".join(phrase.casefold().split())
        if not phrase or phrase in names - {name}:
            raise InputError(f"{phrase!r} is empty, or is a name already.", "name_taken")
        await self.keep(phrase, name)

    async def learn(self, phrase: str, meaning: str) -> None:
        """Keeps words that someone has confirmed, unless they are a name or very long."""
        is_name = phrase in self._skills or phrase in self._plans
        if not is_name and 0 < len(phrase.split()) <= MAX_LEARNED_WORDS:
            await self.keep(phrase, meaning)

    async def keep(self, phrase: str, meaning: str) -> None:
        edit = self.entries.edit(phrase, meaning)
        await self._storage.commit(f"the phrase {phrase}", edit, kind="teach")

    @method("phrasing.list", Access.VIEW)
    def list_all(self) -> dict[str, str]:
        """Each phrase, and the name or the sentence that it means."""
        return dict(self.entries)

    @method("phrasing.forget")
    async def forget(self, phrase: Text) -> None:
        """Removes a phrase."""
        phrase = look_up(phrase, self.entries, "phrasing")
        edit = self.entries.edit(phrase, None)
        await self._storage.commit(f"forgetting the phrase {phrase}", edit, kind="remove")

    def follow_rename(self, old: str, new: str) -> list[Edit]:
        meanings = {phrase: self._renamed(each, old, new) for phrase, each in self.entries.items()}
        return [self.entries.edit(phrase, each) for phrase, each in meanings.items() if each]

    def _renamed(self, meaning: str, old: str, new: str) -> str | None:
        """None unless the meaning is that skill, alone or aimed at an object."""
        if meaning in self._skills or meaning in self._plans:
            return new if meaning == old else None
        before, marker, after = self._say("run_at", skill=old, thing="\0").partition("\0")
        if not (marker and meaning.startswith(before) and meaning.endswith(after)):
            return None
        thing = meaning.removeprefix(before).removesuffix(after)
        return self._say("run_at", skill=new, thing=thing)
