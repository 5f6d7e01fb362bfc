"""The name that was just taught, and spelling it anew."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tutee.errors import InputError
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.dialogue.turn import MICROPHONE, Origin, ReplyTexts, Response
from tutee.service.dialogue.vocabulary import KnownNames
from tutee.speech.language import Intent, intents

Kind = Literal["skill", "plan", "place", "thing"]
Rename = Callable[[str, str], Awaitable[object]]  # from the old name to the new


class _NewName(NamedTuple):
    name: str
    kind: Kind
    was_heard: bool


@dataclass
class NewNames:
    """Owns which name a sentence taught last."""

    reply: ReplyTexts
    names: KnownNames
    phrasings: Phrasings
    renames: Mapping[Kind, Rename]
    _last: _NewName | None = None

    async def see(self, intent: Intent, origin: Origin) -> None:
        """Once another name is given, even in vain, a spelling is not meant for the last one."""
        if isinstance(intent, intents.NAME_GIVING) and not isinstance(intent, intents.Spell):
            self._last = None

    def note_new(self, name: str, kind: Kind, origin: Origin) -> None:
        self._last = _NewName(name, kind, origin.token.sender == MICROPHONE)

    async def respell(self, name: str) -> Response:
        if (last := self._last) is None:
            raise self.reply.refusal("nothing_to_spell")
        letters = ", ".join(" ".join(word.upper()) for word in name.split())
        reply = self.reply("respelt", name=name, letters=letters)
        if name == last.name:
            return reply
        if last.kind == "thing":
            views = await self.renames["thing"](last.name, name)
            # With more views, it has joined a thing that was known by that name.
            self._last = last._replace(name=name) if views == 1 else None
            return reply
        is_place = last.kind == "place"
        await self.names.check_respelling(last.name, name, is_place)
        await self.renames[last.kind](last.name, name)
        self._last = _NewName(name, last.kind, was_heard=False)
        if last.was_heard:  # the recogniser will hear it that way again
            with suppress(InputError):  # it sounds just like the new spelling
                await self.names.check(last.name, place=is_place)
                await self.phrasings.keep(last.name, name)
        return reply.followed_by(*self.names.language.name_warnings(name))
