"""The camera process: it reads frames at a steady rate, and does what the service asks between."""

import math
import os
import select
import signal
import time
from contextlib import suppress

import cv2
from msgspec import structs

from tutee.errors import TuteeError
from tutee.processes.channel import Channel
from tutee.vision import messages, model
from tutee.vision.frames import decode_frame
from tutee.vision.messages import CameraProcessSettings, Reply, Request, Status, Work
from tutee.vision.perception import Perception
from tutee.vision.sources import FrameSource, SimulationState, open_source

HEARTBEAT = 0.5  # seconds
REOPEN_AFTER = 1.5  # seconds; longer than objects stay fresh, so that a loss always shows
RECENT = 5.0  # seconds for which a frame of `camera.see` serves for a lesson or a calibration
NICENESS = 5  # so that it yields to the service and to listening
NO_SOURCE = "No [camera] source is set, so frames come only from `camera.see`."


class CameraWorker:
    """Owns the source, the status, and a copy of the stored lessons."""

    def __init__(self, channel: Channel, settings: CameraProcessSettings) -> None:
        self._channel, self._settings = channel, settings
        self._perception, self._simulation = Perception(settings, channel.send), SimulationState()
        self._source: FrameSource | None = None
        self._status = Status("" if self._has_source else NO_SOURCE)
        self._status.lacks_model = settings.camera.model is True and not model.is_installed()
        self._told: messages.Configure | None = None  # until it has been followed
        self._given_at = -math.inf  # when it finished with the last frame of `camera.see`
        self._lessons: dict[str, messages.StoredView] = {}

    @property
    def _has_source(self) -> bool:
        return self._settings.camera.source is not None

    def run(self) -> None:
        due = time.monotonic() + HEARTBEAT  # the service's first messages come before that
        while True:
            if select.select([self._channel.socket], [], [], max(due - time.monotonic(), 0))[0]:
                self._handle(self._channel.receive(Request))
            else:
                due = time.monotonic() + self._tick()
                self._channel.send(self._status)

    def _tick(self) -> float:
        """Gives the seconds from its start to the next."""
        self._status.lacks_model = self._status.lacks_model and not model.is_installed()
        if self._has_source:
            try:
                self._read()
            except TuteeError as error:
                self._status.problem = str(error)
                return REOPEN_AFTER
            with suppress(TuteeError):  # the status says why
                self._look()
        return 1 / self._settings.camera.rate if self._has_source else HEARTBEAT

    def _handle(self, request: Request) -> None:
        match request:
            case messages.Configure():
                self._told, known = request, self._lessons | request.lessons
                self._lessons = {key: known[key] for key in request.order}
                if request.source != self._settings.camera.source:
                    self._change_source(request.source)
            case messages.ArmState(spheres, simulation, at):
                self._perception.arm.append(spheres)
                self._simulation.data, self._simulation.at = simulation, at
            case messages.Ask(number, work):
                try:
                    self._channel.send(Reply(number, self._do(work)))
                except TuteeError as error:
                    self._channel.send(Reply(number, refusal=(error.code, str(error))))

    def _do(self, work: Work) -> object:
        perception = self._perception
        match work:
            case messages.See(image, depth, at):
                perception.keep(decode_frame(image, depth, at))
                try:
                    return self._look().seen
                finally:
                    self._given_at = time.monotonic()
            case messages.Learn(name, pixel):
                self._follow_configuration()
                self._refresh()
                return perception.learn(name, pixel)
            case messages.Settle(doubt, name):
                return perception.settle(doubt, name)
            case messages.GetPicture(marked):
                return perception.picture(marked)
            case messages.FindTag(since, is_first):
                self._refresh()
                if not perception.frame or perception.frame.at < since:
                    raise TuteeError("no_frame", "No frame has come since the arm stopped.")
                return perception.calibration_tag(is_first)
            case messages.FitCalibration(views):
                return perception.fit(views)

    def _refresh(self) -> None:
        """Makes sure that the last frame shows the table as it is now."""
        if self._has_source:
            self._read()
        elif time.monotonic() - self._given_at > RECENT:
            raise TuteeError("no_frame", f"There is no recent frame. {NO_SOURCE}")

    def _read(self) -> None:
        try:
            self._source = self._source or open_source(self._settings, self._simulation)
            self._perception.keep(self._source.read())
        except TuteeError:
            self._close_source()
            raise

    def _close_source(self) -> None:
        if self._source:
            self._source.close()
        self._source = self._perception.frame = None

    def _change_source(self, source: int | str | None) -> None:
        self._close_source()
        camera = structs.replace(self._settings.camera, source=source)
        self._settings = structs.replace(self._settings, camera=camera)
        self._status.problem = "" if self._has_source else NO_SOURCE

    def _follow_configuration(self) -> None:
        """A missing model leaves it to be tried again, since it may be installed meanwhile."""
        if self._told:
            self._perception.configure(self._told, [*self._lessons.values()])
            self._told = None

    def _look(self) -> messages.Sightings:
        status, perception, began = self._status, self._perception, time.monotonic()
        assert perception.frame
        status.size, status.frames, status.problem = perception.frame.size, status.frames + 1, ""
        try:
            self._follow_configuration()
        except TuteeError as error:  # tags are still found
            status.problem = str(error)
        try:
            self._channel.send(sightings := perception.look())
        except TuteeError as error:
            status.problem = str(error)
            raise
        finally:
            status.seconds, status.is_bumped = time.monotonic() - began, perception.is_bumped
            self._channel.send(status)
        return sightings


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(NICENESS)
    cv2.setNumThreads(1)
    channel = Channel()
    with suppress(EOFError, ConnectionError):
        CameraWorker(channel, channel.receive_settings(CameraProcessSettings)).run()
    os._exit(0)  # a renderer or a device may hang as it is released
