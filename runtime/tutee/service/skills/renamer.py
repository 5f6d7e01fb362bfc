"""Renaming a skill, and with it everything that refers to the skill."""

from collections.abc import Callable, Iterable, Sequence

from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.core.names import Named, spelled
from tutee.service.core.storage import Storage
from tutee.service.skills.library import SkillLibrary
from tutee.store import Edit

Follower = Callable[[str, str], Iterable[Edit]]  # of the old name and the new; may refuse


class SkillRenamer:
    def __init__(
        self, library: SkillLibrary, storage: Storage, followers: Sequence[Follower]
    ) -> None:
        self._library, self._storage, self._followers = library, storage, followers

    @method("skill.rename")
    async def rename(self, skill: Name, to: Name) -> Named:
        """Gives a skill another name, in plans and phrasings too."""
        async with self._storage.lock:
            name, entry = self._library.find(skill)
            names, entries = self._library.names, self._library.entries
            to = spelled(to, ()) if names.find(to) == name else names.claim(to)
            notes = names.notes_if_new(to)
            if to != name:
                edits = [entries.edit(name, None), entries.edit(to, entry)]
                edits += [edit for follow in self._followers for edit in follow(name, to)]
                await self._storage.commit(f"renaming {name} to {to}", *edits, subject=to)
        return Named(notes)
