"""Sentences that teach: guiding, recording, naming and forgetting."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from tutee.protocol.methods import MotionToken
from tutee.service.arm.commands import ArmCommands
from tutee.service.arm.control import Control
from tutee.service.arm.places import NamedPlaces
from tutee.service.core.history import History
from tutee.service.core.questions import Question
from tutee.service.dialogue.handlers.objects import follows
from tutee.service.dialogue.new_names import NewNames
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.service.dialogue.vocabulary import KnownNames
from tutee.service.plans.commands import PlanCommands
from tutee.service.skills.commands import SkillCommands
from tutee.service.skills.recorder import Recorder
from tutee.speech.language import Intent, intents

HOLD_TIMEOUT = 60.0  # seconds for which a recording waits for someone to hold the arm


class _PendingRecording(NamedTuple):
    """A recording that was asked for, and begins once someone holds the arm."""

    repeating: str | None
    until: float


@dataclass
class TeachingHandler:
    """Owns which skill "again" would record another demonstration of."""

    reply: ReplyTexts
    asking: DialogueQuestions
    names: KnownNames
    control: Control
    arm: ArmCommands
    recorder: Recorder
    skills: SkillCommands
    places: NamedPlaces
    plan_commands: PlanCommands
    phrasings: Phrasings
    history: History
    naming: NewNames
    _taught: str | None = None  # the skill just taught, until something is run
    _repeating: str | None = None  # the skill that this recording is another demonstration of
    _waiting: _PendingRecording | None = None

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        recording = self.recorder.progress.state != "none"
        waiting, self._waiting = self._waiting, None
        match intent:
            case intents.ConfirmHolding() if waiting and time.monotonic() < waiting.until:
                await self.arm.guide(True, token=origin.token)
                return await self._record(origin.token, waiting.repeating)
            case intents.Guide() | intents.ConfirmHolding():
                await self.arm.guide(isinstance(intent, intents.ConfirmHolding), token=origin.token)
                return self.reply("guiding")
            case intents.Record():
                return await self._record(origin.token, None)
            case intents.Again() if recording:
                await self.recorder.cancel()
                return await self._record(origin.token, self._repeating)
            case intents.Again() if self._taught:
                return await self._record(origin.token, self._taught)
            case intents.Keyframe():
                self.recorder.keyframe()
                return self.reply("keyframe")
            case intents.Finish():
                self._end_recording()
                name = self._repeating
                return await self._save(name) if name else self.reply("ask_name")
            case intents.NameSkill(name):
                return await self._name(name, origin)
            case intents.Discard() if recording:
                self._end_recording()
                await self.recorder.cancel()
                return self.reply("discarded")
            case intents.Discard():
                if (taught := self.history.just_taught) is None:
                    raise self.reply.refusal("nothing_to_discard")
                return await self._undo(taught)
            case intents.Undo():
                return await self._undo(None)
            case intents.RememberPlace(name):
                known = await self.names.check(name, place=True)
                notes = (await self.places.remember(known or name)).notes
                if not known:
                    self.naming.note_new(name, "place", origin)
                return self.reply("place_known", name=known or name).followed_by(*notes)
            case intents.Spell(name):
                response = await self.naming.respell(name)
                self._taught = self._taught if self._taught in self.names.skills.entries else None
                return response
            case intents.AddPhrasing(phrase, name):
                known = await self.names.check(phrase, phrasing=True)
                if known not in (None, name) and phrase not in self.phrasings.entries:
                    raise self.reply.refusal("name_taken", name=phrase)
                await self.phrasings.add(phrase, name)
                return self.reply("phrasing_known", phrase=phrase, name=name)
            case intents.Remove(name, of):
                await self._remove(name, of)
                return self.reply("forgotten", name=name)
        if intent.moves and not isinstance(intent, intents.Gripper):
            self._taught = None
        return None

    def end_guiding(self, token: MotionToken) -> None:
        """The person who guides is the one who speaks, so asking for motion ends the guiding."""
        if self.control.condition.state == "guiding":
            if self.recorder.progress.state == "on":
                raise self.reply.refusal("already_recording")
            self.control.check(token)
            self.control.brake("the guiding ended, for a motion")

    async def _undo(self, change: int | None) -> Response:
        self._taught = None
        return self.reply("undone", change=(await self.history.undo(change)).change)

    async def _record(self, token: MotionToken, repeating: str | None) -> Response:
        if self.recorder.progress.state != "none":
            raise self.reply.refusal("already_recording")
        if self.control.condition.state not in ("guiding", "moving"):  # moving: teleoperation
            self._waiting = _PendingRecording(repeating, time.monotonic() + HOLD_TIMEOUT)
            await self.arm.guide(token=token)
            self._waiting = None
        self.recorder.start()
        self._repeating = repeating
        return self.reply("recording_again" if repeating else "recording")

    def _end_recording(self) -> None:
        self.recorder.end()
        if self.control.condition.state == "guiding":
            self.control.brake("the recording ended")

    async def _name(self, name: str, origin: Origin) -> Response:
        self._end_recording()
        known = await self.names.check(name)
        if known in self.plan_commands.entries:
            raise self.reply.refusal("name_taken", name=name)
        if known is None:
            saved = await self._save(name)
            self.naming.note_new(name, "skill", origin)
            return saved
        if known == self._repeating:
            return await self._save(known)
        progress = self.recorder.progress
        text = self.reply("add_or_replace", name=known).reply
        return self.asking.ask(
            Question(text=text, reason=f"{known} is a skill already.", options=("add", "replace")),
            lambda answer: self._save(known, replace=answer == "replace"),
            lambda: None if self.recorder.progress is progress else "the recording has gone",
            may_move=False,
        )

    async def _save(self, name: str, replace: bool = False) -> Response:
        taught = await self.recorder.finish(name, replace)
        self._taught, self._repeating = taught.skill, None
        await self.control.settle()
        learned = self.reply("learned", name=taught.skill)
        return learned.followed_by(*follows(self.reply, taught.frames), *taught.notes)

    async def _remove(self, name: str, of: str | None) -> None:
        is_own_name = self.plan_commands.knows(name) or name in self.places.entries
        if of is None and not is_own_name:
            await self.phrasings.forget(name)
        elif of == "places" or (of is None and not self.plan_commands.knows(name)):
            await self.places.forget(name)
        elif of == "macros" or (of is None and name in self.plan_commands.entries):
            await self.plan_commands.forget(name)
        else:
            await self.skills.forget(name)
