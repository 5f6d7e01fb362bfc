"""What every open page is told: frames of the robot's status, the world, and the events."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event
from typing import Any

import msgspec

from tutee.console.relay import ClientPool, RelayClient
from tutee.errors import TuteeError

FRAME = 1 / 33  # seconds
WORLD_EVERY = 4  # frames
SILENCE = 1.5  # seconds without a status, after which the page says so
RETRY = 0.3
BACKLOG = 500  # events for one page; a slower page misses the oldest
SPEECH_TOPICS = ("speech.turn", "speech.reply")
REMEMBERED = 100  # of those, for a page that opens later


class Outbox:
    """Owns one page's unsent messages. A slow page skips frames, and never falls behind."""

    def __init__(self) -> None:
        self._events: deque[bytes] = deque(maxlen=BACKLOG)
        self._latest: dict[str, bytes] = {}
        self._filled = asyncio.Event()

    def put(self, topic: str, message: bytes) -> None:
        if topic in ("frame", "world"):
            self._latest[topic] = message
        else:
            self._events.append(message)
        self._filled.set()

    async def take(self) -> list[bytes]:
        await self._filled.wait()
        self._filled.clear()
        messages = [*self._latest.values(), *self._events]
        self._latest.clear()
        self._events.clear()
        return messages


class Broadcaster:
    """Owns the pages' outboxes and the recent conversation. It polls only while a page is open."""

    def __init__(self, connect: Callable[[], RelayClient]) -> None:
        self._connect = connect
        self._outboxes: set[Outbox] = set()
        self._opened = asyncio.Event()
        self._conversation: deque[object] = deque(maxlen=REMEMBERED)

    @contextmanager
    def subscribe(self) -> Iterator[Outbox]:
        outbox = Outbox()
        outbox.put("conversation", _message("conversation", list(self._conversation)))
        self._outboxes.add(outbox)
        self._opened.set()
        try:
            yield outbox
        finally:
            self._outboxes.remove(outbox)

    async def serve(self) -> None:
        pool, closing = ClientPool(self._connect), Event()
        listening = asyncio.to_thread(self._listen, asyncio.get_running_loop(), closing)
        try:
            await asyncio.gather(self._watch(pool), listening)
        finally:
            closing.set()
            pool.close()

    async def _watch(self, pool: ClientPool) -> None:
        due = time.monotonic()
        for number in count():
            if not self._outboxes:
                self._opened.clear()
                await self._opened.wait()
            try:
                self._frame(await self._ask(pool, "daemon.status"))
                if number % WORLD_EVERY == 0:
                    self._publish("world", await self._ask(pool, "world.get"))
            except TuteeError as error:
                self._frame(None, str(error))
                await asyncio.sleep(RETRY)
            due = max(due + FRAME, time.monotonic())
            await asyncio.sleep(due - time.monotonic())

    async def _ask(self, pool: ClientPool, method: str) -> Any:
        asking = asyncio.create_task(pool.call(method))
        while not (await asyncio.wait([asking], timeout=SILENCE))[0]:
            self._frame(None, "The daemon is not answering.")
        return asking.result()

    def _listen(self, loop: asyncio.AbstractEventLoop, closing: Event) -> None:
        while not closing.is_set():
            # The frames say what is wrong.
            with suppress(TuteeError), self._connect() as daemon, daemon.events() as events:
                while not closing.is_set():
                    if event := events.get(RETRY):
                        loop.call_soon_threadsafe(self._publish, *event)
            closing.wait(RETRY)

    def _frame(self, status: dict[str, Any] | None, problem: str = "") -> None:
        self._publish("frame", {"status": status, "problem": problem})

    def _publish(self, topic: str, event: object) -> None:
        if topic in SPEECH_TOPICS:
            self._conversation.append(event)
        message = _message(topic, event)
        for outbox in self._outboxes:
            outbox.put(topic, message)


def _message(topic: str, event: object) -> bytes:
    return msgspec.json.encode({"topic": topic, "event": event})
