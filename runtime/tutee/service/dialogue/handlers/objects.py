"""Sentences that say which objects a skill follows."""

from collections.abc import Sequence
from dataclasses import dataclass

from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.service.plans.grounding import Grounding
from tutee.service.skills.frame_choice import FrameChoice, objects_in_words
from tutee.speech.language import Intent, intents


@dataclass
class ObjectHandler:
    reply: ReplyTexts
    grounding: Grounding
    frames: FrameChoice

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.Follow(first, second, third, name):
                objects = [self._one(words) for words in (first, second, third) if words]
                version = await self.frames.follow(name, objects)
            case intents.Ignore(words, name):
                version = await self.frames.ignore(name, [self._one(words)])
            case _:
                return None
        followed = objects_in_words(version.skill.frames)
        return self.reply("now_follows", name=version.name, objects=followed)

    def _one(self, words: str) -> str:
        """An object that is out of sight is taken by its name."""
        found = self.grounding.candidates(words) or [words]
        if len(found) > 1:
            raise self.reply.refusal("several_fit", target=words, options=", ".join(found))
        return found[0]


def follows(reply: ReplyTexts, frames: Sequence[str]) -> list[str]:
    """The sentence that names a skill's objects, if it has any."""
    return [reply("follows", objects=objects_in_words(frames)).reply] if frames else []
