"""The service's side of the camera process. Nothing here blocks, or loads OpenCV."""

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Any

import msgspec

from tutee.errors import TuteeError
from tutee.processes.child import Child
from tutee.processes.supervisor import ProcessHandler, Supervisor
from tutee.processes.table import CAMERA
from tutee.vision import check_extra, messages
from tutee.vision.messages import (
    CameraProcessSettings,
    Configure,
    Report,
    Request,
    Sightings,
    Status,
    Work,
)

MAX_WAITING = 8  # requests
_LOST = "The camera process crashed or froze, and is being restarted. See the daemon's log."


class CameraProcess(ProcessHandler):
    """Owns the camera process's status, and the requests that await it. It is started when it is
    first needed. `configuration` gives what a new process must be told."""

    config = CAMERA

    def __init__(
        self,
        supervisor: Supervisor,
        settings: CameraProcessSettings,
        configuration: Callable[[], Configure],
        on_news: Callable[[Sightings | messages.Placement], object],
    ) -> None:
        self.status = Status("No [camera] source is set.")
        self.is_started = False
        self._supervisor, self._settings = supervisor, settings
        self._configuration, self._on_news = configuration, on_news
        self._child: Child | None = None
        self._has_reported = False
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._numbers = count()
        self._lessons: dict[str, messages.StoredView] = {}  # that it has

    def start(self) -> None:
        """Raises TuteeError without the extra."""
        if not self.is_started:
            try:
                check_extra()
            except TuteeError as error:
                self.status = Status(str(error))
                raise
            self.is_started, self.status = True, Status("The camera process is starting.")
            self._supervisor.start(self)

    async def close(self) -> None:
        self.on_lost("ended")
        await self._supervisor.stop(self)

    def send(self, request: Request) -> None:
        if self._child:
            self._child.send(request)

    def configure(self) -> None:
        """Tells it all that is stored, but for the lessons that it has."""
        whole, had = self._configuration(), self._lessons
        self._lessons = whole.lessons
        new = {key: each for key, each in whole.lessons.items() if had.get(key) is not each}
        self.send(msgspec.structs.replace(whole, lessons=new))

    async def ask(self, work: Work, result: Any) -> Any:
        """Its answer, as the type `result`."""
        self.start()
        if not self._child:
            raise TuteeError("camera_lost", _LOST)
        if len(self._waiting) >= MAX_WAITING:
            raise TuteeError("busy", "Too many requests await the camera. Send this one later.")
        self._waiting[number := next(self._numbers)] = asyncio.get_running_loop().create_future()
        self.send(messages.Ask(number, work))
        return msgspec.convert(await self._waiting[number], result)

    def spawn(self) -> Child:
        self._child = Child(CAMERA, self._settings, Report, self._receive)
        self._has_reported, self._lessons = False, {}
        self.configure()
        return self._child

    def is_starting(self) -> bool:
        return not self._has_reported

    def on_lost(self, cause: str) -> None:
        self._child, self.status = None, Status(_LOST)
        for number in list(self._waiting):
            self._answer(messages.Reply(number, refusal=("camera_lost", _LOST)))

    def _receive(self, report: Report) -> None:
        self._has_reported = True
        if isinstance(report, Status):
            self.status = report
        elif isinstance(report, messages.Reply):
            self._answer(report)
        else:
            self._on_news(report)

    def _answer(self, reply: messages.Reply) -> None:
        if (waiting := self._waiting.pop(reply.number)).cancelled():
            return
        if reply.refusal:
            waiting.set_exception(TuteeError(*reply.refusal))
        else:
            waiting.set_result(reply.result)
