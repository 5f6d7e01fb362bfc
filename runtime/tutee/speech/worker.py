"""The speech process. Vosk can abort its host, so it has one to itself.

What needs NumPy is imported once there is a model, which saves 20 MB on a robot that has none.
"""

from __future__ import annotations

import os
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from tutee.errors import TuteeError
from tutee.processes.channel import Channel
from tutee.speech import messages
from tutee.speech.heard import Heard
from tutee.speech.language import Language, Vocabulary
from tutee.speech.messages import FileResult, Request, SpeechProcessSettings, Status
from tutee.speech.model_folder import check_model

if TYPE_CHECKING:
    from tutee.speech.listener import Listener
    from tutee.speech.microphone import Microphone
    from tutee.speech.recogniser import SpeechModel

_HEARTBEAT_PERIOD = 0.25  # seconds
_SOUND_TIMEOUT = 0.04  # seconds: two frames
_RETRY_PERIOD = 1.0  # seconds between looks for a missing model or microphone


@dataclass
class _File:
    number: int
    listener: Listener  # its own, so that the microphone still hears a stop
    steps: Iterator[list[Heard]]
    unanswered: int = 0


class SpeechWorker:
    """Owns the model, the microphone and its listener, and the file that is being heard."""

    def __init__(
        self,
        settings: SpeechProcessSettings,
        requests: queue.SimpleQueue[Request],
        service: Channel,
    ) -> None:
        self._settings, self._requests, self._send = settings, requests, service.send
        self._language = Language(settings.sentences_file, settings.wake_word)
        self._vocabulary = Vocabulary()
        self._model: SpeechModel | None = None
        self._listener: Listener | None = None
        self._microphone: Microphone | None = None
        self._has_sound = False
        self._clocks: deque[tuple[float, float]] = deque(maxlen=2000)  # the audio's; the daemon's
        self._file: _File | None = None
        self._error = TuteeError("no_model", "")
        self._windows: dict[str, float] = {}  # a kind of intent: when its window closes
        self._speaking: str | None = None
        self._next_try = self._next_heartbeat = 0.0
        self._failed_model: tuple[int, float] | None = None
        self._reported = Status()

    def run(self) -> None:
        while True:
            if time.monotonic() > self._next_try:
                self._open_what_is_missing()
                self._next_try = time.monotonic() + _RETRY_PERIOD
            is_file_ready = self._file is not None and not self._file.unanswered
            self._handle_request(0 if is_file_ready or self._microphone else _HEARTBEAT_PERIOD)
            self._read_microphone(
                0 if is_file_ready or not self._requests.empty() else _SOUND_TIMEOUT
            )
            self._step_file()
            self._report(self._status())

    def _open_what_is_missing(self) -> None:
        try:
            if self._listener is None:
                self._load()
            wanted = self._settings.microphone
            if self._listener and self._microphone is None and wanted is not None:
                from tutee.speech.microphone import Microphone

                self._microphone = Microphone(wanted)
        except TuteeError as error:
            self._error = error

    def _load(self) -> None:
        folder = Path(self._settings.model)
        check_model(folder)
        version = folder.stat().st_ino, folder.stat().st_ctime
        if version != self._failed_model:  # loading is too slow to repeat in vain
            self._failed_model = version
            self._report(Status(loading=True, problem="The speech model is loading."))
            from tutee.speech.recogniser import SpeechModel

            self._model = SpeechModel(folder, self._settings.transcriber)
            self._reset_listener()

    def _reset_listener(self) -> None:
        self._listener = self._new_listener()
        self._clocks.clear()
        self._listener.set_speaking(self._speaking)

    def _new_listener(self) -> Listener:
        if self._model is None:
            raise self._error
        from tutee.speech.listener import Listener

        listener = Listener(self._model, self._language, self._vocabulary)
        for kind, closes in self._windows.items():
            listener.open_window([kind], closes - time.monotonic())
        return listener

    def _handle_request(self, timeout: float) -> None:
        try:
            request = self._requests.get(timeout=timeout)
        except queue.Empty:
            return
        listeners = filter(None, [self._listener, self._file.listener if self._file else None])
        match request:
            case messages.SetVocabulary(vocabulary):
                self._vocabulary = vocabulary
                for listener in listeners:
                    listener.set_vocabulary(vocabulary)
            case messages.OpenWindow(kinds, seconds):
                self._windows |= dict.fromkeys(kinds, time.monotonic() + seconds)
                for listener in listeners:
                    listener.open_window(kinds, seconds)
            case messages.SetSpeaking(text):
                self._speaking = text
                if self._listener:  # a file cannot hold the robot's voice
                    self._listener.set_speaking(text)
            case messages.HearFile():
                self._open_file(request)
            case messages.ContinueFile(number) if self._file and self._file.number == number:
                self._file.unanswered -= 1

    def _read_microphone(self, timeout: float) -> None:
        if self._microphone is None or self._listener is None:
            return
        try:
            audio = self._microphone.read(timeout)
        except TuteeError as error:
            lost = self._microphone
            self._microphone = None
            self._has_sound = False
            self._error = error
            self._report(self._status())  # first, since closing a lost device can hang
            lost.close()
            self._reset_listener()  # half a sentence must not be finished when the device returns
            return
        self._has_sound |= bool(audio.size)
        results = self._listener.feed(audio)
        self._clocks.append((self._listener.now, self._microphone.read_until))
        for heard in results:
            self._send(structs.replace(heard, said_at=self._clock_at(heard.began)))

    def _clock_at(self, seconds: float) -> float:
        """When the microphone took in that moment of sound. Sound only ever arrives late, so the
        least delay since just before then is the truest."""
        return seconds + min(clock - audio for audio, clock in self._clocks if audio > seconds - 1)

    def _open_file(self, request: messages.HearFile) -> None:
        from tutee.speech.wav import Wav

        try:
            wav, listener = Wav(request.wav), self._new_listener()
            self._file = _File(request.number, listener, listener.feed_file(wav))
        except TuteeError as error:
            self._send(FileResult(request.number, refusal=(error.code, str(error))))

    def _step_file(self) -> None:
        if self._file is None or self._file.unanswered:
            return
        results = next(self._file.steps, None)
        for heard in results or []:
            self._send(FileResult(self._file.number, heard))
            self._file.unanswered += 1
        if results is None:
            self._send(FileResult(self._file.number))
            self._file = None

    def _status(self) -> Status:
        if self._listener is None:
            return Status(problem=str(self._error))
        missing = self._microphone is None and self._settings.microphone is not None
        return Status(
            model=self._settings.model,
            transcriber=bool(self._model and self._model.transcriber),
            microphone=self._microphone.name if self._microphone and self._has_sound else None,
            problem=str(self._error) if missing else None,
            unknown_names=self._listener.unknown_names,
        )

    def _report(self, status: Status) -> None:
        if status != self._reported or time.monotonic() > self._next_heartbeat:
            self._reported, self._next_heartbeat = status, time.monotonic() + _HEARTBEAT_PERIOD
            self._send(status)


def _read_requests(service: Channel, requests: queue.SimpleQueue[Request]) -> None:
    try:
        while True:
            requests.put(service.receive(Request))
    finally:
        os._exit(0)  # the service has gone


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the service's to handle
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    service = Channel()
    settings = service.receive_settings(SpeechProcessSettings)
    requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=[service, requests], daemon=True).start()
    SpeechWorker(settings, requests, service).run()
