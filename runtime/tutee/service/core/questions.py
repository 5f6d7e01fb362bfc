"""The one way to ask, and to act on the answer. The first answer wins, and silence is none."""

import asyncio
import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Coroutine, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

import msgspec

from tutee.errors import DeclinedError, InputError, TuteeError
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Name, Number, Vector
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events

LIFETIME = 60.0  # seconds
RECHECK = 0.1  # seconds between looks at the open questions' premises
YES_NO = ("yes", "no")

T = TypeVar("T")
Answer = bool | Name | Number | Vector
Premise = Callable[[], str | None]  # says what has changed, once something has
OnAnswer = Callable[[Any], Coroutine[Any, Any, T]]


class Question(Broadcast, kw_only=True):
    topic = "question.asked"
    question: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))
    text: str
    reason: str
    options: Sequence[str] = YES_NO  # empty where the answer is numbers
    confidence: float | None = None
    run: str | None = None
    task: str | None = None
    lapses_at: float = 0.0  # on the daemon's clock
    replaces: str | None = None  # a question that just went unanswered, and may be taken for it

    @classmethod
    def because(cls, reason: str, asking: str, **fields: Any) -> Self:
        """A question whose text begins with its reason."""
        return cls(text=f"{reason} {asking}", reason=reason, **fields)


class QuestionClosed(Broadcast):
    topic = "question.closed"
    question: str
    answer: Answer | None
    lapsed: str | None  # why there is no answer


class LapsedError(DeclinedError):
    def __init__(self, why: str) -> None:
        super().__init__(f"The question lapsed: {why}.")
        self.why = why


@dataclass
class _Open:
    question: Question
    on_answer: OnAnswer[Any]
    premise: Premise
    may_move: bool
    result: asyncio.Future[Any]
    shown_to: dict[Hashable, float] = field(default_factory=dict)  # when, by sender
    opened_at: float = field(default_factory=time.monotonic)


class _Closed(NamedTuple):
    at: float
    question: Question
    may_move: bool
    answered_by: Hashable  # a sender who had not been shown it; None if it lapsed


class Questions:
    """Owns the open questions, and remembers those that someone may still be about to answer."""

    def __init__(self, events: Events, background: Background) -> None:
        self.last_asked_at = -math.inf
        self._events, self._background = events, background
        self._open: dict[str, _Open] = {}
        self._closed: deque[_Closed] = deque(maxlen=100)
        # When each sender's question closed without them.
        self._missed_at: dict[Hashable, float] = {}
        self._checking: asyncio.Task[None] | None = None

    def ask(
        self,
        question: Question,
        on_answer: OnAnswer[T],
        premise: Premise = lambda: None,
        *,
        may_move: bool,
        shown_to: Hashable = None,
    ) -> asyncio.Future[T]:
        """Opens the question at once. Whoever answers it gets a reply when `on_answer` is done.

        The future gives what that returned or raised, or else LapsedError. It need not be awaited,
        and cancelling it withdraws the question. If the answer `may_move` the arm, a stop ends it.
        `shown_to` is the sender who gets it as the reply to their request.
        """
        self._recheck()
        question.replaces = self._mistaken_for(question, may_move, shown_to)
        self.last_asked_at = time.monotonic()
        question.lapses_at = self.last_asked_at + LIFETIME
        result = asyncio.get_running_loop().create_future()
        entry = _Open(question, on_answer, premise, may_move, result)
        if shown_to:
            entry.shown_to[shown_to] = -math.inf  # a sound file may hold the request and the answer
            self.forget_missed(shown_to)
        self._open[question.question] = entry
        result.add_done_callback(lambda _: self._finish(entry))
        if not self._checking or self._checking.done():
            self._checking = self._background.start("Checking the questions", self._keep_checking())
        self._events.publish(question)
        return result

    def withdraw(self, question: str, why: str) -> None:
        """Lets a question lapse, if it is open."""
        if entry := self._open.pop(question, None):
            self._closed.append(_Closed(time.monotonic(), entry.question, entry.may_move, None))
            self._note_missed(entry.shown_to)
            for other in (each.question for each in self._open.values()):
                if not other.replaces and _are_alike(entry.question, other):
                    other.replaces = question
            if not entry.result.done():
                entry.result.set_exception(LapsedError(why))
            self._events.publish(QuestionClosed(question, None, why))

    def withdraw_about_motion(self, why: str) -> None:
        for question, entry in list(self._open.items()):
            if entry.may_move:
                self.withdraw(question, why)

    def mark_shown(self, question: str, to: Hashable) -> None:
        if entry := self._open.get(question):
            entry.shown_to.setdefault(to, time.monotonic())
            self.forget_missed(to)

    def forget_missed(self, sender: Hashable) -> None:
        """They have moved on from any question of theirs that closed without them."""
        self._missed_at.pop(sender, None)

    def meant_by(self, token: MotionToken, among: Sequence[Question]) -> Question | None:
        """The question that an answer without an id is for; None if it may be for another."""
        if time.monotonic() - self._missed_at.get(token.sender, -math.inf) < LIFETIME:
            return None
        entries = [self._open[each.question] for each in among]
        if shown := [
            each for each in entries if each.shown_to.get(token.sender, math.inf) < token.asked_at
        ]:
            return shown[-1].question
        # The same words may stand for different motions.
        distinct = {
            each.question.question if each.may_move else each.question.text for each in entries
        }
        if len(distinct) == 1 and not among[-1].replaces:
            return among[-1] if entries[-1].opened_at < token.asked_at else None
        return None

    @method("question.list", Access.VIEW)
    def list_open(self) -> list[Question]:
        """The open questions, oldest first."""
        self._recheck()
        return [each.question for each in self._open.values()]

    @method("question.answer")
    async def answer(
        self, question: Name, answer: Answer, *, token: MotionToken | None = None
    ) -> None:
        """Answers with one of the question's options; true and false mean yes and no."""
        await self.answer_and_act(question, answer, token.sender if token else None)

    async def answer_and_act(self, question: str, answer: Answer, sender: Hashable) -> Any:
        """What the question's `on_answer` returns."""
        self._recheck()
        if not (entry := self._open.get(question)):
            raise TuteeError(
                "unknown_question",
                f"Question {question} is not open: it was answered, or it lapsed. Ask again.",
            )
        answer = _as_option(answer, entry.question.options) if entry.question.options else answer
        del self._open[question]
        self._note_missed(entry.shown_to.keys() - {sender})
        if sender and entry.shown_to and sender not in entry.shown_to:
            self._closed.append(_Closed(time.monotonic(), entry.question, entry.may_move, sender))
        self._events.publish(QuestionClosed(question, answer, None))
        acting = self._background.start("Acting on an answer", entry.on_answer(answer))
        acting.add_done_callback(lambda _: _pass_on(acting, entry.result))
        return await asyncio.shield(acting)

    async def _keep_checking(self) -> None:
        while self._open:
            await asyncio.sleep(RECHECK)
            self._recheck()

    def _recheck(self) -> None:
        for question, entry in list(self._open.items()):
            if entry.result.cancelled():
                self.withdraw(question, "it was withdrawn")
            elif time.monotonic() > entry.question.lapses_at:
                self.withdraw(question, "nobody answered in time")
            elif change := entry.premise():
                self.withdraw(question, change)

    def _note_missed(self, senders: Iterable[Hashable]) -> None:
        now = time.monotonic()
        recent = {sender: at for sender, at in self._missed_at.items() if now - at < LIFETIME}
        self._missed_at = recent | dict.fromkeys(senders, now)

    def _mistaken_for(self, question: Question, may_move: bool, asker: Hashable) -> str | None:
        """Someone may still be about to answer a question that has just lapsed, or that the asker
        of this one has just answered for them. The same words may stand for different motions."""
        for at, earlier, might_have_moved, answered_by in reversed(self._closed):
            if answered_by:
                is_other = answered_by == asker and at > self.last_asked_at
            else:
                is_other = may_move or might_have_moved or earlier.text != question.text
            if is_other and _are_alike(earlier, question) and time.monotonic() - at < LIFETIME:
                return earlier.question
        return None

    def _finish(self, entry: _Open) -> None:
        if entry.result.cancelled():
            self.withdraw(entry.question.question, "it was withdrawn")
        else:
            entry.result.exception()  # or asyncio would log a lapse that nobody awaits


async def as_given(answer: T) -> T:
    """The `on_answer` of an asker that only awaits the answer."""
    return answer


def _are_alike(earlier: Question, later: Question) -> bool:
    """Whether an answer to the earlier could pass for one to the later."""
    return bool({*earlier.options} & {*later.options}) or not later.options


def _as_option(answer: Answer, options: Sequence[str]) -> str:
    said = ("yes" if answer else "no") if isinstance(answer, bool) else str(answer).strip()
    said = said.removesuffix(".0") if isinstance(answer, float) else said  # a rating of 4
    matches = [each for each in options if each.casefold() == said.casefold()]
    if not matches:
        raise InputError(f"The answer must be one of: {', '.join(options)}.", "bad_answer")
    return said if said in options else matches[0]


def _pass_on(acting: asyncio.Task[T], result: asyncio.Future[T]) -> None:
    if result.done():
        return
    if acting.cancelled():
        result.cancel()
    elif error := acting.exception():
        result.set_exception(error)
    else:
        result.set_result(acting.result())
