"""The name that was just taught, and spelling it anew."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tutee.errors import InputError
from tutee.service.arm.places import NamedPlaces
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.dialogue.turn import MICROPHONE, Origin, Replies, Response
from tutee.service.dialogue.vocabulary import KnownNames
from tutee.service.skills.renamer import SkillRenamer


class _NewName(NamedTuple):
    name: str
    is_place: bool
    was_heard: bool


@dataclass
class NewNames:
    """Owns which name a sentence taught last."""

    reply: Replies
    names: KnownNames
    places: NamedPlaces
    renamer: SkillRenamer
    phrasings: Phrasings
    _last: _NewName | None = None

    def note_new(self, name: str, origin: Origin, is_place: bool = False) -> None:
        self._last = _NewName(name, is_place, origin.token.sender == MICROPHONE)

    async def respell(self, name: str) -> Response:
        if (last := self._last) is None:
            raise self.reply.refusal("nothing_to_spell")
        if name != last.name:
            await self.names.check_respelling(last.name, name, last.is_place)
            await (self.places.rename if last.is_place else self.renamer.rename)(last.name, name)
            self._last = _NewName(name, last.is_place, was_heard=False)
            if last.was_heard:  # the recogniser will hear it that way again
                with suppress(InputError):  # it sounds just like the new spelling
                    await self.names.check(last.name, place=last.is_place)
                    await self.phrasings.keep(last.name, name)
        letters = ", ".join(" ".join(word.upper()) for word in name.split())
        return self.reply("respelt", name=name, letters=letters)
