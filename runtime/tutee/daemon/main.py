"""Starts the service, runs it until a signal comes, and ends it with the arm at rest."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import AsyncExitStack, suppress

from tutee.api.dispatch import Dispatcher
from tutee.api.ping import Ping
from tutee.api.server import Server
from tutee.config.places import Places
from tutee.config.settings import Settings
from tutee.control.child import LONGEST_EXIT
from tutee.control.handle import Condition, Control
from tutee.daemon import home
from tutee.daemon.backups import Backups
from tutee.daemon.disk import Disk
from tutee.daemon.faults import Faults
from tutee.daemon.logs import logging_to_stderr
from tutee.daemon.notify import allow_for_connecting, feed_watchdog, notify
from tutee.daemon.status import Introspection
from tutee.daemon.studies import Studies
from tutee.daemon.wiring import Parts
from tutee.errors import TuteeError
from tutee.protocol.methods import methods_of
from tutee.store.restoring import open_stores
from tutee.store.trials import Trials
from tutee.teaching.archive import Archive
from tutee.teaching.events import Events

log = logging.getLogger(__name__)


def run(places: Places, settings: Settings) -> None:
    os.umask(0o077)
    # A worker's Python would otherwise hold the GIL for 5 ms each time that a request needs it.
    sys.setswitchinterval(1e-4)
    lock = home.claim(places)
    with logging_to_stderr():
        while asyncio.run(_serve(places, settings, lock)):
            gc.unfreeze()


async def _serve(places: Places, settings: Settings, lock: int) -> bool:
    """Whether to start again, on a restored store or a study trial's."""
    ending, restarting = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)

    async with AsyncExitStack() as cleanup:
        trials = Trials(places.store)
        archive = Archive.of(*open_stores(trials), events := Events())
        cleanup.push_async_callback(archive.close)
        control = Control(settings, lock)
        cleanup.push_async_callback(control.close)
        faults, disk = Faults(control, places.faults), Disk(places.data)
        await control.start()
        parts = Parts(settings, control, archive, events, places=places)
        cleanup.push_async_callback(parts.close)
        await parts.start()
        parts.warnings.append(lambda: disk.warning)

        backups = Backups(parts, places.store, restarting.set)
        cleanup.callback(backups.close)
        about = Introspection(parts, backups, faults, Studies(parts, trials, restarting.set))
        methods = about.methods
        methods |= methods_of([Ping(about.boot_id)])
        dispatcher = Dispatcher(methods, about.boot_id, archive.requests)
        server = Server(places, settings.api.listen, dispatcher, control.child.link)
        control.on_change.append(lambda _: server.set_link(control.child.link))
        control.on_stop.append(server.note_stop)
        cleanup.callback(server.close)
        events.listeners.append(server.publish)
        control.on_change.append(_report)

        chores = (faults.serve(), disk.serve(), feed_watchdog(control), *parts.background())
        tasks = [asyncio.create_task(work) for work in (ending.wait(), restarting.wait(), *chores)]
        gc.collect()
        gc.freeze()  # later collections pass over what start-up made, and so stay short
        log.info("Ready at %s, with the %s disabled", places.api_socket, control.robot.model)
        notify("READY=1")
        _report(control.condition)
        try:
            for ended in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
            if ending.is_set():
                notify("STOPPING=1")
            with suppress(TuteeError, TimeoutError):  # control ends by itself in any case
                await asyncio.wait_for(_come_to_rest(parts), LONGEST_EXIT)
        finally:
            for task in tasks:
                task.cancel()
    if ending.is_set():
        return False
    log.info("Starting again, on another store")
    allow_for_connecting()
    return True


def _report(condition: Condition) -> None:
    state, reason = condition
    if state == "fault":
        log.error("The robot has a fault: %s", reason)
    else:
        log.info("The robot is %s: %s", state, reason)
    notify(f"STATUS={state}: {' '.join(reason.split())}")


async def _come_to_rest(parts: Parts) -> None:
    """Brakes while the service is still there to tell clients how their runs ended."""
    run = parts.runs.current
    await parts.arm.disable()
    if run:
        await run.ended.wait()
    await asyncio.sleep(0.01)  # for those replies to go out
