"""The speech process. Vosk can abort its host, so it has one to itself."""

import os
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from tutee.errors import TuteeError
from tutee.processes.channel import Channel
from tutee.speech import messages
from tutee.speech.audio import FRAME_SECONDS
from tutee.speech.heard import Heard
from tutee.speech.language import Language, Vocabulary
from tutee.speech.listener import Listener
from tutee.speech.messages import Order, Played, Settings, Status
from tutee.speech.microphone import Microphone
from tutee.speech.model_folder import check_model
from tutee.speech.recogniser import Model
from tutee.speech.wav import Wav

_HEARTBEAT = 0.25  # seconds
_RETRY = 1.0  # seconds between looks for a missing model or microphone


@dataclass
class _File:
    number: int
    listener: Listener  # its own, so that the microphone still hears a stop
    steps: Iterator[list[Heard]]
    unanswered: int = 0


class Worker:
    def __init__(
        self, settings: Settings, orders: queue.SimpleQueue[Order], service: Channel
    ) -> None:
        self._settings, self._orders, self._send = settings, orders, service.send
        self._language = Language(settings.sentences_file, settings.wake_word)
        self._vocabulary = Vocabulary()
        self._model: Model | None = None
        self._live: Listener | None = None
        self._microphone: Microphone | None = None
        self._flowing = False
        self._clocks: deque[tuple[float, float]] = deque(maxlen=2000)  # the audio's; the daemon's
        self._file: _File | None = None
        self._fault = TuteeError("no_model", "")
        self._windows: dict[str, float] = {}  # a kind of intent: when its window closes
        self._speaking: str | None = None
        self._next_try = self._next_beat = 0.0
        self._failed_model: tuple[int, float] | None = None
        self._reported = Status()

    def run(self) -> None:
        while True:
            if time.monotonic() > self._next_try:
                self._mend()
                self._next_try = time.monotonic() + _RETRY
            playing = self._file is not None and not self._file.unanswered
            self._obey(0 if playing or self._microphone else _HEARTBEAT)
            self._listen(0 if playing or not self._orders.empty() else FRAME_SECONDS * 2)
            self._play()
            self._report(self._status())

    def _mend(self) -> None:
        try:
            if self._live is None:
                self._load()
            wanted = self._settings.microphone
            if self._live and self._microphone is None and wanted is not None:
                self._microphone = Microphone(wanted)
        except TuteeError as fault:
            self._fault = fault

    def _load(self) -> None:
        folder = Path(self._settings.model)
        check_model(folder)
        version = folder.stat().st_ino, folder.stat().st_ctime
        if version != self._failed_model:  # loading is too dear to repeat in vain
            self._failed_model = version
            self._report(Status(loading=True, problem="The speech model is loading."))
            self._model = Model(folder)
            self._start_afresh()

    def _start_afresh(self) -> None:
        self._live = self._new_listener()
        self._clocks.clear()
        self._live.set_speaking(self._speaking)

    def _new_listener(self) -> Listener:
        if self._model is None:
            raise self._fault
        listener = Listener(self._model, self._language, self._vocabulary)
        for kind, closes in self._windows.items():
            listener.open_window([kind], closes - time.monotonic())
        return listener

    def _obey(self, timeout: float) -> None:
        try:
            order = self._orders.get(timeout=timeout)
        except queue.Empty:
            return
        listeners = filter(None, [self._live, self._file.listener if self._file else None])
        match order:
            case messages.Learn(vocabulary):
                self._vocabulary = vocabulary
                for listener in listeners:
                    listener.set_vocabulary(vocabulary)
            case messages.OpenWindow(kinds, seconds):
                self._windows |= dict.fromkeys(kinds, time.monotonic() + seconds)
                for listener in listeners:
                    listener.open_window(kinds, seconds)
            case messages.Speaking(text):
                self._speaking = text
                if self._live:  # a file cannot hold the robot's voice
                    self._live.set_speaking(text)
            case messages.Play():
                self._begin(order)
            case messages.Proceed(number) if self._file and self._file.number == number:
                self._file.unanswered -= 1

    def _listen(self, timeout: float) -> None:
        if self._microphone is None or self._live is None:
            return
        try:
            audio = self._microphone.read(timeout)
        except TuteeError as fault:
            lost, self._microphone, self._flowing, self._fault = (
                self._microphone,
                None,
                False,
                fault,
            )
            self._report(self._status())  # first, since closing a lost device can hang
            lost.close()
            self._start_afresh()  # half a sentence must not be finished when the device returns
            return
        self._flowing |= bool(audio.size)
        results = self._live.feed(audio)
        self._clocks.append((self._live.now, time.monotonic()))
        for heard in results:
            self._send(structs.replace(heard, said_at=self._clock_at(heard.began)))

    def _clock_at(self, seconds: float) -> float:
        """When the microphone took in that moment of sound. Sound is only ever read late, so the
        least delay since just before then is the truest."""
        return seconds + min(clock - audio for audio, clock in self._clocks if audio > seconds - 1)

    def _begin(self, order: messages.Play) -> None:
        try:
            listener = self._new_listener()
            self._file = _File(order.number, listener, listener.play(Wav(order.wav)))
        except TuteeError as fault:
            self._send(Played(order.number, refusal=(fault.code, str(fault))))

    def _play(self) -> None:
        if self._file is None or self._file.unanswered:
            return
        results = next(self._file.steps, None)
        for heard in results or []:
            self._send(Played(self._file.number, heard))
            self._file.unanswered += 1
        if results is None:
            self._send(Played(self._file.number))
            self._file = None

    def _status(self) -> Status:
        if self._live is None:
            return Status(problem=str(self._fault))
        missing = self._microphone is None and self._settings.microphone is not None
        return Status(
            model=self._settings.model,
            microphone=self._microphone.name if self._microphone and self._flowing else None,
            problem=str(self._fault) if missing else None,
            unknown_names=self._live.unknown_names,
        )

    def _report(self, status: Status) -> None:
        if status != self._reported or time.monotonic() > self._next_beat:
            self._reported, self._next_beat = status, time.monotonic() + _HEARTBEAT
            self._send(status)


def _read_orders(service: Channel, orders: queue.SimpleQueue[Order]) -> None:
    try:
        while True:
            orders.put(service.receive(Order))
    finally:
        os._exit(0)  # the service has gone


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the service's to handle
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    service = Channel()
    settings = service.receive_settings(Settings)
    orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
    threading.Thread(target=_read_orders, args=[service, orders], daemon=True).start()
    Worker(settings, orders, service).run()
