"""Speaks replies and questions, and says when an answer or feedback needs no wake word."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from tutee.service.arm.executor import Executor
from tutee.service.arm.run import RunSummary
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import Question, QuestionClosed
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.turn import MICROPHONE, ReplyTexts, Responded, Response
from tutee.service.skills.practice.runner import Practised
from tutee.service.tasks.decisions import Decided
from tutee.service.tasks.feedback.session import FeedbackGiven
from tutee.speech.heard import ANSWERS, FEEDBACK, STEPS
from tutee.speech.language import intents
from tutee.speech.process_handler import SpeechProcess
from tutee.speech.speaker import Speaker

TEACHER_TIMEOUT = 300.0  # seconds after their last sentence or answer, until a teacher has left
QUESTION_DELAY = 0.2  # seconds in which a client may answer before a question is spoken


class SpokenReply(Broadcast):
    topic = "speech.reply"
    reply: str


@dataclass
class SpeechOutput:
    """Owns the ids of the runs that sentences started, and when a teacher was last active."""

    reply: ReplyTexts
    asking: DialogueQuestions
    speaker: Speaker
    process: SpeechProcess
    executor: Executor
    events: Events
    is_watched: Callable[[], bool]
    _runs: set[str] = field(default_factory=set)
    _teacher_active_at: float = -math.inf

    def subscribe(self) -> None:
        self.events.subscribe(Responded, self._on_response)
        self.events.subscribe(Question, self._on_question)
        self.events.subscribe(QuestionClosed, self._on_question_closed)
        self.events.subscribe(FeedbackGiven, lambda _: self._note_teacher())
        self.events.subscribe(Decided, self._on_decision)
        self.events.subscribe(Practised, self._on_practised)
        self.events.subscribe(RunSummary, self._on_run)

    def _say(self, response: Response) -> None:
        if response.run:
            self._runs.add(response.run)
        on_spoken = None
        if response.question:
            self.asking.last_spoken = response.question
            on_spoken = partial(self.asking.questions.mark_shown, response.question, MICROPHONE)
        is_question = response.expects_answer or response.expects_step or bool(response.question)
        answers = (*ANSWERS, *STEPS) if response.expects_step else ANSWERS
        self.speaker.say(response.reply, question=is_question, answers=answers, on_spoken=on_spoken)

    def _on_response(self, event: Responded) -> None:
        if event.turn is None:
            self.events.publish(SpokenReply(event.response.reply))
        elif not event.turn.refused:
            self._note_teacher()
            if isinstance(event.turn.intent, intents.Stop):
                self.speaker.interrupt()
        self._say(event.response)

    def _on_question(self, question: Question) -> None:
        def say_if_open() -> None:
            if question.question != self.asking.last_spoken and self.asking.find(question.question):
                self._say(Response.asking(question))

        asyncio.get_running_loop().call_later(QUESTION_DELAY, say_if_open)

    def _on_question_closed(self, closed: QuestionClosed) -> None:
        if not closed.lapsed:
            self._note_teacher()
        if closed.question == self.asking.last_spoken:
            self.speaker.interrupt()
            self.process.open_window(ANSWERS, 0)

    def _on_decision(self, _: Decided) -> None:
        """With no teacher present, a "good" nearby is only talk."""
        if self.is_watched() or time.monotonic() < self._teacher_active_at + TEACHER_TIMEOUT:
            self.process.open_window(FEEDBACK)

    def _on_practised(self, practised: Practised) -> None:
        if self.executor.current:  # its last trial has ended
            self._on_response(Responded(Response(practised.text)))

    def _on_run(self, run: RunSummary) -> None:
        if run.has_ended and run.run in self._runs:
            self._runs.remove(run.run)
            asked = self.asking.current()  # about a failure, which it tells of too
            if run.went_wrong and not (asked and asked.run == run.run):
                response = self.reply("unfinished", name=run.what, reason=run.reason)
                self._on_response(Responded(response))

    def _note_teacher(self) -> None:
        self._teacher_active_at = time.monotonic()
