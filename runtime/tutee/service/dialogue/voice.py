"""The dialogue's ears and mouth: what is heard goes in, and replies and questions are spoken."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated

from msgspec import Meta, field, structs

from tutee.config.places import Places
from tutee.config.settings import SpeechSettings
from tutee.errors import TuteeError
from tutee.processes.supervisor import Supervisor
from tutee.protocol.methods import Access, MotionToken, method
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import RunSummary
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast
from tutee.service.core.questions import Question, QuestionClosed
from tutee.service.dialogue.conversation import Conversation, TurnTaken
from tutee.service.dialogue.turn import Announcement, Context, Response, Turn
from tutee.service.skills.practice.practising import Practised
from tutee.service.tasks.decisions import Decided
from tutee.service.tasks.feedback.session import FeedbackGiven
from tutee.speech.heard import ANSWERS, FEEDBACK, Heard
from tutee.speech.language import Vocabulary, intents
from tutee.speech.messages import Settings, Status
from tutee.speech.process import SpeechProcess
from tutee.speech.speaker import Speaker

MICROPHONE = "microphone"  # the sender of all that is heard
REFRESH = 0.25  # seconds between looks at the vocabulary
LESSON_LASTS = 300.0  # seconds after a teacher last spoke to the robot, or answered it
HESITATION = 0.2  # seconds in which a client may answer before a question is spoken


class Reply(Broadcast):
    topic = "speech.reply"
    reply: str


class SpeechStatus(Broadcast):
    topic = "speech.status"
    model: str | None = None
    microphone: str | None = None
    problem: str | None = None
    unknown_names: dict[str, str] = field(default_factory=dict)


class Voice:
    def __init__(
        self,
        settings: SpeechSettings,
        places: Places,
        context: Context,
        conversation: Conversation,
        executor: Executor,
        background: Background,
        supervisor: Supervisor,
        is_autonomous: Callable[[], bool],
        is_watched: Callable[[], bool],
    ) -> None:
        self._settings, self._context, self._conversation = settings, context, conversation
        self._executor, self._events, self._background = executor, context.events, background
        self._is_autonomous, self._is_watched = is_autonomous, is_watched
        sentences = settings.sentences_file(places)
        self._speech = SpeechProcess(
            supervisor,
            Settings(
                str(settings.model_folder(places)),
                settings.microphone_name,
                settings.wake_word,
                str(sentences) if sentences else None,
            ),
            lambda heard: background.start(
                "A spoken instruction", self._heard(heard, MotionToken(heard.said_at, MICROPHONE))
            ),
            self._hearing_changed,
        )
        self._speaker = Speaker(self._speech, settings.command if settings.enabled else [])
        self._runs_by_word: set[str] = set()  # whose failures are worth saying
        self._relies_on: tuple[int | None, str | None] | None = None  # the listener, and the run
        self._taught_at = -math.inf
        events = context.events
        events.subscribe(TurnTaken, lambda taken: self._answer(*taken))
        events.subscribe(Announcement, lambda announcement: self._announce(*announcement))
        events.subscribe(Question, self._put_soon)
        events.subscribe(QuestionClosed, self._drop_question)
        events.subscribe(FeedbackGiven, self._note_teaching)
        events.subscribe(Practised, self._tell_practised)
        events.subscribe(Decided, self._listen_for_feedback)
        events.subscribe(RunSummary, self._tell_failure)

    @property
    def status(self) -> SpeechStatus:
        if not self._settings.enabled:
            return SpeechStatus(problem="Listening is off: [speech] enabled is false.")
        now = self._speech.status
        problem = now.problem or self._speaker.problem
        return SpeechStatus(now.model, now.microphone, problem, now.unknown_names)

    @method("speech.hear")
    async def hear(
        self, wav: Annotated[bytes, Meta(min_length=1)], *, token: MotionToken
    ) -> list[Turn]:
        """The contents of a WAV file, sent through the microphone's own path."""
        if not self._settings.enabled:
            raise TuteeError("unsupported", "Listening is off. Set [speech] enabled to true.")
        turns, control, token = [], self._context.control, token._replace(sender=MICROPHONE)

        async def take(heard: Heard) -> None:
            nonlocal token
            is_own_stop = isinstance(heard.intent, intents.Stop) and not control.has_revoked(token)
            if turn := await self._heard(heard, token):
                turns.append(turn)
            if is_own_stop:  # what follows it in the file was said after it
                token = token._replace(asked_at=time.monotonic())

        self._refresh()
        await self._speech.hear(wav, take)
        return turns

    @method("speech.vocabulary", Access.VIEW)
    def vocabulary(self) -> Vocabulary:
        """The names that sentences can use."""
        return self._context.vocabulary()

    async def start(self) -> None:
        self._background.every(REFRESH, "Updating the vocabulary", self._keep_up)
        self._background.on_close(self._speech.close)
        self._background.on_close(self._speaker.close)
        if self._settings.enabled:
            self._refresh()
            self._speech.start()

    def _keep_up(self) -> None:
        self._refresh()
        if self._relies_on and self._relies_on[0] != self._speech.pid:
            self._hearing_lost()

    def _refresh(self) -> None:
        self._speech.set_vocabulary(self._context.vocabulary())

    async def _heard(self, heard: Heard, token: MotionToken) -> Turn | None:
        turn = await self._conversation.hear(heard, token)
        run = self._executor.current
        if turn and not turn.refused and (turn.moves or turn.run):
            self._relies_on = self._speech.pid, run.summary.run if run else None
        return turn

    def _hearing_changed(self, status: Status) -> None:
        self._events.publish(self.status)
        if not status.hearing:
            self._hearing_lost()

    def _hearing_lost(self) -> None:
        """Someone who started a motion by voice counts on stopping it by voice."""
        relied, self._relies_on = self._relies_on, None
        under_way = {
            run.summary.run for run in (self._executor.current, self._executor.paused) if run
        }
        if relied and (relied[1] in under_way or self._is_autonomous()):
            response = self._context.reply("hearing_lost")
            if self._executor.current:
                self._executor.current.summary.notes.append(response.reply)
            self._context.control.stop()
            self._announce(response)

    def _answer(self, turn: Turn, response: Response) -> None:
        if not turn.refused:
            self._taught_at = time.monotonic()
        # Misheard speech can come out as any word at all, so it is not put on others' screens.
        is_garbled = turn.at is not None and turn.refused == "not_understood"
        self._events.publish(structs.replace(turn, text="") if is_garbled else turn)
        self._refresh()
        if isinstance(turn.intent, intents.Stop):
            self._speaker.interrupt()
        self._say(response)

    def _announce(self, response: Response) -> None:
        self._events.publish(Reply(response.reply))
        self._say(response)

    def _say(self, response: Response) -> None:
        if response.run:
            self._runs_by_word.add(response.run)
        on_spoken = None
        if response.question:
            self._context.put = response.question
            on_spoken = partial(self._context.questions.mark_shown, response.question, MICROPHONE)
        is_question = response.asks or bool(response.question)
        self._speaker.say(response.reply, question=is_question, on_spoken=on_spoken)

    def _put_soon(self, question: Question) -> None:
        asyncio.get_running_loop().call_later(HESITATION, self._put, question)

    def _drop_question(self, closed: QuestionClosed) -> None:
        if not closed.lapsed:
            self._note_teaching(closed)
        if closed.question == self._context.put:
            self._speaker.interrupt()
            self._speech.open_window(ANSWERS, 0)

    def _note_teaching(self, _event: object) -> None:
        self._taught_at = time.monotonic()

    def _tell_practised(self, practised: Practised) -> None:
        if self._executor.current:  # its last trial has ended
            self._announce(Response(practised.text))

    def _listen_for_feedback(self, _acted: Decided) -> None:
        if self._is_lesson_on():
            self._speech.open_window(FEEDBACK)

    def _tell_failure(self, run: RunSummary) -> None:
        if run.has_ended:
            if run.run in self._runs_by_word and run.went_wrong:
                self._announce(self._context.reply("unfinished", name=run.what, reason=run.reason))
            self._runs_by_word.discard(run.run)

    def _is_lesson_on(self) -> bool:
        """Otherwise a task works alone, and a "good" nearby is only talk."""
        return self._is_watched() or time.monotonic() < self._taught_at + LESSON_LASTS

    def _put(self, question: Question) -> None:
        if (
            question.question != self._context.put
            and question in self._context.questions.list_open()
        ):
            self._say(Response(question.text, question=question.question))
