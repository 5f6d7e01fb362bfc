"""Sentences that teach: guiding, recording, naming and forgetting."""

import time
from typing import NamedTuple

from tutee.errors import TuteeError
from tutee.protocol.methods import MotionToken
from tutee.service.arm.commands import ArmCommands
from tutee.service.arm.places import NamedPlaces
from tutee.service.core.history import History
from tutee.service.core.questions import Question
from tutee.service.dialogue.turn import Context, Origin, Response
from tutee.service.dialogue.vocabulary import Phrasings
from tutee.service.plans.macros import Macros
from tutee.service.skills.commands import SkillCommands
from tutee.speech.language import Intent, intents

PATIENCE = 60.0  # seconds


class _Waiting(NamedTuple):
    """A recording that was asked for, and begins once someone holds the arm."""

    repeating: str | None
    until: float


class Lesson:
    def __init__(
        self,
        context: Context,
        arm: ArmCommands,
        skills: SkillCommands,
        places: NamedPlaces,
        macros: Macros,
        phrasings: Phrasings,
        history: History,
    ) -> None:
        self._context, self._reply = context, context.reply
        self._control, self._arm, self._recorder = context.control, arm, context.recorder
        self._skills, self._places, self._macros = skills, places, macros
        self._phrasings, self._history = phrasings, history
        self._taught: str | None = None  # the skill just taught, until something is run
        self._repeating: str | None = None  # the skill that this recording is another take of
        self._waiting: _Waiting | None = None

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        recording = self._recorder.progress.state != "none"
        waiting, self._waiting = self._waiting, None
        match intent:
            case intents.Holding() if waiting and time.monotonic() < waiting.until:
                await self._guide(origin.token, holding=True)
                return await self._record(origin.token, waiting.repeating)
            case intents.Guide() | intents.Holding():
                await self._guide(origin.token, holding=isinstance(intent, intents.Holding))
                return self._reply("guiding")
            case intents.Record():
                return await self._record(origin.token, None)
            case intents.Again() if recording:
                await self._recorder.cancel()
                return await self._record(origin.token, self._repeating)
            case intents.Again() if self._taught:
                return await self._record(origin.token, self._taught)
            case intents.Keyframe():
                self._recorder.keyframe()
                return self._reply("keyframe")
            case intents.Finish():
                self._end_take()
                return (
                    await self._keep(self._repeating)
                    if self._repeating
                    else self._reply("ask_name")
                )
            case intents.Name(name):
                return await self._name(name)
            case intents.Discard() if recording:
                self._end_take()
                await self._recorder.cancel()
                return self._reply("discarded")
            case intents.Discard():
                if (taught := self._history.just_taught) is None:
                    raise self._context.refusal("nothing_to_discard")
                return await self._undo(taught)
            case intents.Undo():
                return await self._undo(None)
            case intents.RememberPlace(name):
                name = await self._context.checked(name, place=True) or name
                await self._places.remember(name)
                return self._reply("place_known", name=name)
            case intents.Phrasing(phrase, name):
                known = await self._context.checked(phrase, phrasing=True)
                if known not in (None, name) and phrase not in self._phrasings.entries:
                    raise self._context.refusal("name_taken", name=phrase)
                await self._phrasings.add(phrase, name)
                return self._reply("phrasing_known", phrase=phrase, name=name)
            case intents.Remove(name, of):
                await self._remove(name, of)
                return self._reply("forgotten", name=name)
        if intent.moves and not isinstance(intent, intents.Gripper):
            self._taught = None
        return None

    async def _undo(self, change: int | None) -> Response:
        self._taught = None
        return self._reply("undone", change=(await self._history.undo(change)).change)

    async def _guide(self, token: MotionToken, holding: bool = False) -> None:
        try:
            await self._arm.guide(holding, token=token)
        except TuteeError as error:
            raise (
                self._context.refusal(error.code) if error.code == "hold_the_arm" else error
            ) from None

    async def _record(self, token: MotionToken, repeating: str | None) -> Response:
        if self._recorder.progress.state != "none":
            raise self._context.refusal("already_recording")
        if self._control.condition.state not in ("guiding", "moving"):  # moving: teleoperation
            self._waiting = _Waiting(repeating, time.monotonic() + PATIENCE)
            await self._guide(token)
            self._waiting = None
        self._recorder.start()
        self._repeating = repeating
        return self._reply("recording_again" if repeating else "recording")

    def _end_take(self) -> None:
        self._recorder.end()
        if self._control.condition.state == "guiding":
            self._control.brake("the recording ended")

    async def _name(self, name: str) -> Response:
        self._end_take()
        known = await self._context.checked(name)
        if known in self._macros.entries:
            raise self._context.refusal("name_taken", name=name)
        if known is None or known == self._repeating:
            return await self._keep(known or name)
        progress = self._recorder.progress
        text = self._context.language.reply("add_or_replace", name=known)
        return self._context.ask(
            Question(text=text, reason=f"{known} is a skill already.", options=("add", "replace")),
            lambda answer: self._keep(known, replace=answer == "replace"),
            lambda: None if self._recorder.progress is progress else "the recording has gone",
            may_move=False,
        )

    async def _keep(self, name: str, replace: bool = False) -> Response:
        taught = await self._recorder.finish(name, replace)
        self._taught, self._repeating = taught.skill, None
        await self._control.settle()
        return Response(" ".join([self._reply("learned", name=taught.skill).reply, *taught.notes]))

    async def _remove(self, name: str, of: str | None) -> None:
        is_own_name = self._macros.knows(name) or name in self._places.entries
        if of is None and not is_own_name:
            await self._phrasings.forget(name)
        elif of == "places" or (of is None and not self._macros.knows(name)):
            await self._places.forget(name)
        elif of == "macros" or (of is None and name in self._macros.entries):
            await self._macros.forget(name)
        else:
            await self._skills.forget(name)
