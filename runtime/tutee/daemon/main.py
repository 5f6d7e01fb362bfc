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
from tutee.config.folders import Folders
from tutee.config.settings import Settings
from tutee.daemon import folder_lock
from tutee.daemon.backups import Backups
from tutee.daemon.disk import Disk
from tutee.daemon.fault_recorder import Faults
from tutee.daemon.logs import logging_to_stderr
from tutee.daemon.notify import allow_for_connecting, feed_watchdog, notify
from tutee.daemon.status import StatusReport
from tutee.daemon.studies import Studies
from tutee.errors import TuteeError
from tutee.processes.supervisor import Supervisor
from tutee.processes.table import CONTROL
from tutee.service import wiring
from tutee.service.arm.control import Control, TokensRevoked
from tutee.service.arm.state import RobotCondition
from tutee.service.arm.wiring import Arm
from tutee.service.core import wiring as core_layer
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.storage import Storage
from tutee.store.restoring import open_stores
from tutee.store.trials import Trials
from tutee.text import escaped
from tutee.world.scene import Obstacle

log = logging.getLogger(__name__)


def run(folders: Folders, settings: Settings) -> None:
    os.umask(0o077)
    # A worker's Python would otherwise hold the GIL for 5 ms each time that a request needs it.
    sys.setswitchinterval(1e-4)
    lock = folder_lock.claim(folders)
    unstored_obstacles: dict[str, Obstacle] = {}
    with logging_to_stderr():
        while asyncio.run(_serve(folders, settings, lock, unstored_obstacles)):
            gc.unfreeze()


async def _serve(
    folders: Folders, settings: Settings, lock: int, unstored_obstacles: dict[str, Obstacle]
) -> bool:
    """Whether to start again, on a restored store or a study trial's."""
    ending, restarting = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)

    async with AsyncExitStack() as cleanup:
        trials = Trials(folders.store)
        storage = Storage.of(*open_stores(trials), events := Events())
        cleanup.push_async_callback(storage.close)
        control = Control(settings, lock, events, supervisor := Supervisor())
        cleanup.push_async_callback(control.close)
        core = core_layer.build(settings, folders, events, storage, supervisor)
        cleanup.push_async_callback(core.background.close)
        await control.start()
        service = await wiring.build(
            core, control, unstored_obstacles, in_trial=trials.active is not None
        )

        faults, disk = Faults(control, events, core.background, folders.faults), Disk(folders.data)
        backups = Backups(service, folders.store, restarting.set)
        cleanup.callback(backups.close)
        studies = Studies(service, trials, restarting.set)
        about = StatusReport(service, [lambda: disk.warning, studies.warning])
        core.expose(faults, backups, studies, about, Ping(about.boot_id))
        dispatcher = Dispatcher(core.methods, about.boot_id, storage.requests)
        server = Server(folders, settings.api.listen, dispatcher, control.link)
        cleanup.callback(server.close)
        events.subscribe(Broadcast, lambda event: server.publish(event.topic, event))
        events.subscribe(TokensRevoked, lambda _: server.note_stop())
        events.subscribe(RobotCondition, lambda _: server.set_link(control.link))
        events.subscribe(RobotCondition, _report)

        chores = (control.serve(), disk.serve(), feed_watchdog(control))
        tasks = [asyncio.create_task(work) for work in (ending.wait(), restarting.wait(), *chores)]
        gc.collect()
        gc.freeze()  # later collections pass over what start-up made, and so stay short
        log.info("Ready at %s, with the %s disabled", folders.api_socket, control.robot.model)
        notify("READY=1")
        _report(control.condition)
        try:
            for ended in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
            if ending.is_set():
                notify("STOPPING=1")
            with suppress(TuteeError, TimeoutError):  # control ends by itself in any case
                await asyncio.wait_for(_come_to_rest(service.arm), CONTROL.exit_timeout)
        finally:
            for task in tasks:
                task.cancel()
    if ending.is_set():
        return False
    log.info("Starting again, on another store")
    allow_for_connecting()
    return True


def _report(condition: RobotCondition) -> None:
    state, reason = condition.state, condition.reason
    if state == "fault":
        log.error("The robot has a fault: %s", reason)
    else:
        log.info("The robot is %s: %s", state, reason)
    notify(f"STATUS={state}: {escaped(reason)}")


async def _come_to_rest(arm: Arm) -> None:
    """Brakes while the service is still there to tell clients how their runs ended."""
    run = arm.executor.current
    await arm.control.disable()
    if run:
        await run.ended.wait()
    await asyncio.sleep(0.01)  # for those replies to go out
