"""The control process. The service starts it with a shared memory file and a socket."""

import gc
import mmap
import queue
import signal
import socket
import sys
import threading
from contextlib import suppress

import msgspec

from tutee._native.clock import Clock
from tutee._native.loop import Loop
from tutee._native.shared_memory import SIZE, Link
from tutee.config.settings import Settings
from tutee.control import realtime
from tutee.control.body_loading import load_body
from tutee.control.messages import (
    Arrange,
    ControlStarted,
    DriverHealth,
    Loading,
    ObjectPoses,
    Refused,
    Report,
    encode_body,
)
from tutee.control.scene_feed import feed_scene
from tutee.errors import TuteeError
from tutee.processes.channel import Channel
from tutee.robots import make_driver


def listen(loop: Loop, service: Channel, requests: queue.SimpleQueue[Arrange]) -> None:
    """Queues the service's requests. Brakes and exits on a signal, or when the service has closed
    its socket or died."""
    # A native loop never returns to the interpreter, where Python's signal handlers run.
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.detach())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    def watch_signals() -> None:
        signals.recv(1)
        loop.exiting = True

    def watch_service() -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    requests.put(service.receive(Arrange))
        finally:
            loop.exiting = True

    for watch in (watch_signals, watch_service):
        threading.Thread(target=watch, daemon=True).start()


def main(service: Channel) -> None:
    def send(report: Report) -> None:
        try:
            with sending:
                service.send(report)
        except OSError:
            if not isinstance(report, ObjectPoses):
                print(f"control, with the service gone: {report}", file=sys.stderr)

    sending, requests = threading.Lock(), queue.SimpleQueue[Arrange]()
    settings = service.receive_settings(Settings)
    memory_fd, _lock_fd = service.fds
    link = Link(mmap.mmap(memory_fd, SIZE))
    link.prefault()
    try:
        driver = make_driver(settings.robot)
        robot = driver.robot.tightened(settings.limits)
        body = load_body(driver, heartbeat=lambda: send(Loading()))
        loop = Loop(link, robot, robot.kinematics().chain, settings.control.watchdog)
        listen(loop, service, requests)
        gc.collect()
        gc.freeze()
        control = settings.control
        if driver.may_overrun:
            control = msgspec.structs.replace(control, priority=0)
        locked, fifo = realtime.lock_memory(), realtime.claim_cpu(control)
    except TuteeError as error:
        send(Refused(error.code, str(error)))
        return
    lacks_rights = control.priority and not (fifo and locked)
    advice = realtime.ADVICE if lacks_rights else ""
    layout = scene.layout if (scene := driver.scene) else None
    if scene:
        send(ObjectPoses(scene.poses(), scene.appearance()))
    send(ControlStarted(robot, fifo, locked, advice, encode_body(body), layout))
    if scene:
        threading.Thread(target=feed_scene, args=(scene, requests, send), daemon=True).start()
    driver.run(loop, Clock(link, 1 / robot.rate_hz), lambda *health: send(DriverHealth(*health)))


main(Channel())
