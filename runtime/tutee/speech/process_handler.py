"""The service's side of the speech process. Nothing here blocks, or loads Vosk."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from msgspec import structs

from tutee.errors import TuteeError
from tutee.processes.child import Child
from tutee.processes.supervisor import ProcessHandler, Supervisor
from tutee.processes.table import SPEECH
from tutee.speech import messages
from tutee.speech.heard import WINDOW, Heard
from tutee.speech.language import Vocabulary
from tutee.speech.messages import FileResult, Report, Request, SpeechProcessSettings, Status
from tutee.speech.wav import check_wav

_MAX_WAITING_FILES = 8
_STARTING = Status(loading=True, problem="The speech process is starting.")
_OVERLOADED = "The speech process has fallen behind. The computer is overloaded."
_CLOSED = "The speech process is not running."
_LOST = (
    "The speech process crashed or froze, and is being restarted. If that goes on, run "
    "`tutee voice install` again."
)


class SpeechProcess(ProcessHandler):
    """Owns the speech process's status, what a replacement must be told, and the queue of files.

    `on_heard` gets what the microphone hears. `on_hearing` is called whenever `status.hearing`
    changes, and when the process is lost.
    """

    config = SPEECH

    def __init__(
        self,
        supervisor: Supervisor,
        settings: SpeechProcessSettings,
        on_heard: Callable[[Heard], object],
        on_hearing: Callable[[Status], object] = lambda status: None,
    ) -> None:
        self._supervisor, self._settings = supervisor, settings
        self._on_heard, self._on_hearing = on_heard, on_hearing
        self.status = _STARTING
        self._vocabulary = Vocabulary()
        self._speaking: str | None = None
        self._child: Child | None = None
        self._is_loading = True
        self._not_restarting = asyncio.Event()
        self._file_lock = asyncio.Lock()
        self._waiting_files = self._file_number = 0
        self._file_results: asyncio.Queue[FileResult] = asyncio.Queue()

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def start(self) -> None:
        """The model loads in the background."""
        self._supervisor.start(self)

    async def close(self) -> None:
        self._forget_child(_CLOSED)
        self._not_restarting.set()  # so that a waiting file is refused
        await self._supervisor.stop(self)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        if vocabulary != self._vocabulary:
            self._vocabulary = vocabulary
            self._send(messages.SetVocabulary(vocabulary))

    def open_window(self, kinds: Iterable[str], seconds: float = WINDOW) -> None:
        """Intents of these kinds (ANSWERS, FEEDBACK) need no wake word for a while. 0 closes it."""
        self._send(messages.OpenWindow(list(kinds), seconds))

    def set_speaking(self, text: str | None) -> None:
        """What the robot begins to say aloud, or None once it has finished."""
        self._speaking = text
        self._send(messages.SetSpeaking(text))

    async def hear(self, wav: bytes, on_heard: Callable[[Heard], Awaitable[object]]) -> None:
        """Listens to a WAV file as if it came from the microphone, but as fast as it can.

        The file waits for `on_heard` after each result, so a name that is taught in one sentence
        is known in the next.
        """
        check_wav(wav)
        if self._waiting_files >= _MAX_WAITING_FILES:
            raise TuteeError("busy", "Too many sound files are waiting. Send this one later.")
        self._waiting_files += 1
        try:
            async with self._file_lock:
                await self._not_restarting.wait()
                await self._recognise_file(wav, on_heard)
        finally:
            self._waiting_files -= 1

    def spawn(self) -> Child:
        self._child, self._is_loading = Child(SPEECH, self._settings, Report, self._receive), True
        self._send(messages.SetVocabulary(self._vocabulary))
        self._send(messages.SetSpeaking(self._speaking))
        self._not_restarting.set()
        return self._child

    def is_starting(self) -> bool:
        return self._is_loading

    def on_lost(self, cause: str) -> None:
        problem = _LOST if self._child else f"The speech process {cause}."
        self._not_restarting.clear()
        self._forget_child(problem)
        self._set_status(Status(problem=problem), is_lost=True)

    def on_overloaded(self) -> None:
        if not self._is_loading:
            self._set_status(structs.replace(self.status, microphone=None, problem=_OVERLOADED))

    async def _recognise_file(
        self, wav: bytes, on_heard: Callable[[Heard], Awaitable[object]]
    ) -> None:
        if self._child is None:
            raise TuteeError("speech_lost", _CLOSED)
        self._file_number += 1
        self._file_results = asyncio.Queue()
        self._send(messages.HearFile(self._file_number, wav))
        while (result := await self._file_results.get()).heard:
            await on_heard(result.heard)
            self._send(messages.ContinueFile(result.number))
        if result.refusal:
            raise TuteeError(*result.refusal)

    def _receive(self, report: Report) -> None:
        if isinstance(report, Status):
            self._is_loading = report.loading
            self._set_status(report)
        elif isinstance(report, Heard):
            self._on_heard(report)
        elif report.number == self._file_number:
            self._file_results.put_nowait(report)

    def _forget_child(self, reason: str) -> None:
        self._child = None
        self._file_results.put_nowait(
            FileResult(self._file_number, refusal=("speech_lost", reason))
        )

    def _set_status(self, status: Status, is_lost: bool = False) -> None:
        was_hearing, self.status = self.status.hearing, status
        if status.hearing != was_hearing or is_lost:
            asyncio.get_running_loop().call_soon(self._on_hearing, status)

    def _send(self, request: Request) -> None:
        if self._child:
            self._child.send(request)
