"""Passes what the speech process hears to the conversation, and stops the arm if hearing fails."""

import time
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, field

from tutee.config.folders import Folders
from tutee.config.settings import SpeechSettings
from tutee.errors import TuteeError
from tutee.processes.supervisor import Supervisor
from tutee.protocol.methods import MotionToken, method
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.dialogue.conversation import Conversation
from tutee.service.dialogue.turn import MICROPHONE, Responded, Turn
from tutee.speech.heard import Heard
from tutee.speech.language import intents
from tutee.speech.messages import SpeechProcessSettings, Status
from tutee.speech.process_handler import SpeechProcess
from tutee.speech.speaker import Speaker

VOCABULARY_PERIOD = 0.25  # seconds between updates of the speech process's vocabulary


class SpeechStatus(Broadcast):
    topic = "speech.status"
    model: str | None = None
    microphone: str | None = None
    problem: str | None = None
    unknown_names: dict[str, str] = field(default_factory=dict)
    transcriber: bool = False


class SpeechInput:
    """Owns the speech process and its speaker, and knows which motion was started by voice."""

    def __init__(
        self,
        settings: SpeechSettings,
        folders: Folders,
        conversation: Conversation,
        control: Control,
        executor: Executor,
        supervisor: Supervisor,
        background: Background,
        events: Events,
        is_autonomous: Callable[[], bool],
    ) -> None:
        self._conversation, self._control, self._executor = conversation, control, executor
        self._background, self._events, self._is_autonomous = background, events, is_autonomous
        own = SpeechProcessSettings.of(settings, folders)
        self.process = SpeechProcess(supervisor, own, self._on_heard, self._on_hearing)
        self.speaker = Speaker(self.process, settings.command if settings.enabled else [])
        self._is_on, self._has_ordered_motion = settings.enabled, False
        self._ordered_run: str | None = None
        self._hearing_losses = 0
        background.every(VOCABULARY_PERIOD, "Updating the vocabulary", self._update_vocabulary)
        events.subscribe(Turn, lambda _: self._update_vocabulary())
        background.on_close(self.process.close)
        background.on_close(self.speaker.close)
        if settings.enabled:
            self._update_vocabulary()
            self.process.start()

    @property
    def status(self) -> SpeechStatus:
        if not self._is_on:
            return SpeechStatus(problem="Listening is off: [speech] enabled is false.")
        now = self.process.status
        problem = now.problem or self.speaker.problem
        return SpeechStatus(now.model, now.microphone, problem, now.unknown_names, now.transcriber)

    @method("speech.hear")
    async def hear(
        self, wav: Annotated[bytes, Meta(min_length=1)], *, token: MotionToken
    ) -> list[Turn]:
        """Processes the contents of a WAV file as if the microphone had heard it."""
        if not self._is_on:
            raise TuteeError("unsupported", "Listening is off. Set [speech] enabled to true.")
        turns, token = [], token._replace(sender=MICROPHONE)

        async def on_heard(heard: Heard) -> None:
            nonlocal token
            was_valid = not self._control.has_revoked(token)
            if turn := await self._take_turn(heard, token):
                turns.append(turn)
            if was_valid and isinstance(heard.intent, intents.Stop):
                token = token._replace(asked_at=time.monotonic())  # the rest was said after it

        self._update_vocabulary()
        await self.process.hear(wav, on_heard)
        return turns

    def _update_vocabulary(self) -> None:
        self.process.set_vocabulary(self._conversation.vocabulary())

    def _on_heard(self, heard: Heard) -> None:
        """The token dates from when the sentence began, so any stop since then revokes it."""
        token = MotionToken(heard.said_at, MICROPHONE)
        self._background.start("A spoken instruction", self._take_turn(heard, token))

    async def _take_turn(self, heard: Heard, token: MotionToken) -> Turn | None:
        losses = self._hearing_losses
        turn = await self._conversation.hear(heard, token)
        if turn and not turn.refused and (turn.moves or turn.run):
            run = self._executor.current
            self._has_ordered_motion, self._ordered_run = True, run.summary.run if run else None
            if self._hearing_losses != losses:  # while the motion was being planned
                self._stop_ordered_motion()
        return turn

    def _on_hearing(self, status: Status) -> None:
        self._events.publish(self.status)
        if not status.hearing:
            self._hearing_losses += 1
            self._stop_ordered_motion()

    def _stop_ordered_motion(self) -> None:
        """Someone who started a motion by voice counts on stopping it by voice."""
        was_ordered, self._has_ordered_motion = self._has_ordered_motion, False
        current = self._executor.current
        runs = [run.summary.run for run in (current, self._executor.paused) if run]
        if was_ordered and (self._ordered_run in runs or self._is_autonomous()):
            response = self._conversation.reply("hearing_lost")
            if current:
                current.summary.notes.append(response.reply)
            self._control.stop()
            self._events.publish(Responded(response))
